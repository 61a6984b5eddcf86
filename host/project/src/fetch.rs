//! Reading one document from the server of an endpoint, with that endpoint's credential.

use std::sync::Arc;

use delonix_local::capabilities::http::{self, BaseUrl, Url};
use delonix_model::{Code, Diagnostic, Errors};

use crate::project::Project;
use crate::session::Session;

/// `place` is `ENDPOINT:/PATH`, or a URL. A description often lies beside its API and not below
/// it, so the path starts at the server's root.
pub async fn fetch(project: &Arc<Project>, place: &str) -> Result<Vec<u8>, Errors> {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin().ascii_serialization());
    let names = || project.config.endpoints.keys();
    let of = |name: &str| project.endpoint(name, None).map(|it| it.policy.base.to_string());
    let (name, target) = match place.split_once(':') {
        Some((_, rest)) if rest.starts_with("//") => {
            (names().find(|name| of(name).is_ok_and(|it| origin(&it) == origin(place))), place)
        }
        Some((endpoint, path)) => (names().find(|name| *name == endpoint), path),
        None => (None, place),
    };
    let unknown = || {
        Diagnostic::new(Code::Usage, "no endpoint of delonix.yaml is on that server")
            .help("declare one, or download the file")
    };
    let name = name.ok_or_else(unknown)?;
    let root = origin(&of(name)?).and_then(|it| BaseUrl::parse(&it).ok());
    let endpoint = Arc::new(project.endpoint(name, None)?.widened(root.ok_or_else(unknown)?));

    let session = Session::of_stock(project.clone()).await?;
    let answer = http::request(session.run_context(), &endpoint, "GET", target, Vec::new()).await;
    answer.map_err(|fault| {
        let message = format!("cannot fetch {place}: {}", fault.message);
        session.stack.scrub(vec![Diagnostic {
            help: fault.help,
            ..Diagnostic::new(Code::TransferFailed, message)
        }])
    })
}
