//! What `--listen` serves.

mod address;
mod diff;
mod excerpt;
mod graph;
mod html;
mod items;
mod layers;
mod list;
mod listener;
mod metrics;
mod overview;
mod page;
mod query;
mod resource;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{RawQuery, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use delonix_model::{Diagnostic, locked, timestamp};
use delonix_watch::{Health, WatchStatus};
use serde::Serialize;

pub use self::address::ListenAddress;
use self::listener::BoundedListener;
use self::query::Query;
use crate::render::{self, clean};

type Shared = Arc<Mutex<WatchStatus>>;
type Answer = (StatusCode, String);
type Statuses = Arc<dyn Fn() -> Vec<Shared> + Send + Sync>;

const HTML: &str = "text/html; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
const POLICY: &str = "default-src 'none'; style-src 'self'; base-uri 'none'; form-action 'self'; \
                      frame-ancestors 'none'";
/// The least time for which an answer is used again.
const FRESH: Duration = Duration::from_millis(250);

#[derive(Serialize)]
struct Listening {
    time: String,
    event: &'static str,
    message: String,
    url: String,
}

/// Listens, says where, and goes on serving in the background.
pub async fn start(
    address: &ListenAddress,
    statuses: impl Fn() -> Vec<Arc<Mutex<WatchStatus>>> + Send + Sync + 'static,
) -> Result<(), Diagnostic> {
    let (listener, local) = address.bind().await?;
    let statuses: Statuses = Arc::new(statuses);
    let style = ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("page.css"));
    let routes = Router::new()
        .route("/", cached(&statuses, HTML, |all, query| overview::render(all, query, true)))
        .route("/paused", cached(&statuses, HTML, |all, query| overview::render(all, query, false)))
        .route("/graph", cached(&statuses, HTML, overview::graph_alone))
        .route("/resources", cached(&statuses, HTML, list::render))
        .route("/resource", cached(&statuses, HTML, resource::render))
        .route("/page.css", get(style))
        .route("/healthz", get("ok\n"))
        .route("/readyz", cached(&statuses, TEXT, |all, _| readiness(all)))
        .route(
            "/metrics",
            cached(&statuses, METRICS, |all, _| (StatusCode::OK, metrics::render(all))),
        )
        .fallback((
            StatusCode::NOT_FOUND,
            "there are /, /resources, /healthz, /readyz and /metrics\n",
        ))
        .layer(from_fn_with_state(local.ip().to_canonical().is_loopback(), guard));
    tokio::spawn(axum::serve(BoundedListener::new(listener), routes).into_future());
    let url = format!("http://{local}/");
    let message = format!("listening on {url}");
    render::print_json_line(&Listening { time: timestamp(), event: "listening", message, url });
    Ok(())
}

/// However many ask, one answer is made at a time, off the loop's threads, and shared by those
/// who ask the same. No client is waited for with a status locked.
fn cached(
    statuses: &Statuses,
    content_type: &'static str,
    make: fn(&[Shared], &Query) -> Answer,
) -> MethodRouter {
    let kept = Arc::new(tokio::sync::Mutex::new(None::<(Instant, Query, StatusCode, Bytes)>));
    let statuses = statuses.clone();
    get(move |RawQuery(query)| async move {
        let query = Query::parse(&query.unwrap_or_default());
        let mut kept = kept.lock_owned().await;
        let answer = tokio::task::spawn_blocking(move || {
            let began = Instant::now();
            kept.take_if(|(stale_at, asked, ..)| *stale_at <= began || *asked != query);
            let (.., status, body) = kept.get_or_insert_with(|| {
                let (status, body) = make(&statuses(), &query);
                (began + FRESH.max(began.elapsed() * 10), query, status, body.into())
            });
            (*status, [(header::CONTENT_TYPE, content_type)], body.clone())
        });
        answer.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}

async fn guard(State(is_loopback): State<bool>, request: Request, next: Next) -> Response {
    // Another site's name can be made to resolve to loopback, and its scripts could then read this.
    let is_foreign = |host: &HeaderValue| !host.to_str().is_ok_and(address::names_loopback);
    let mut response =
        if is_loopback && request.headers().get_all(header::HOST).iter().any(is_foreign) {
            let text = "this server listens on loopback: ask for it as localhost or 127.0.0.1\n";
            (StatusCode::MISDIRECTED_REQUEST, text).into_response()
        } else if [Method::GET, Method::HEAD].contains(request.method()) {
            next.run(request).await
        } else {
            let allowed = [(header::ALLOW, "GET, HEAD")];
            (StatusCode::METHOD_NOT_ALLOWED, allowed, "this server is read-only\n").into_response()
        };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        // A connection's time is limited, and a second request might be cut short.
        (header::CONNECTION, "close"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn readiness(statuses: &[Shared]) -> Answer {
    let reason = |status: &Shared| {
        let status = locked(status);
        let why = match (status.problems.first(), &status.stack) {
            _ if status.is_ready() => return None,
            (Some(problem), _) => clean(&problem.message).into_owned(),
            (None, None) => "nothing has loaded yet".into(),
            (None, Some(_)) => {
                let pending = status.count(Health::Pending);
                format!("{pending} of {} resources not looked at yet", status.resources.len())
            }
        };
        let stack = status.stack.as_ref().map(|it| format!("stack {it}: ")).unwrap_or_default();
        Some(format!("not ready: {stack}{why}\n"))
    };
    match statuses.iter().filter_map(reason).collect::<String>() {
        reasons if reasons.is_empty() => (StatusCode::OK, "ready\n".into()),
        reasons => (StatusCode::SERVICE_UNAVAILABLE, reasons),
    }
}

/// A variant's name, as the JSON output has it.
fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}
