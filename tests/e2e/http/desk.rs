//! A server of tickets, which a test can disturb.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Request, Scripted};

#[derive(Default)]
pub struct State {
    pub tickets: BTreeMap<u64, Value>,
    last_id: u64,
    /// May answer in place of the server, which then does nothing.
    pub instead: Option<fn(&Request) -> Option<Reply>>,
    /// May answer in place of the server, once that has done its work.
    pub afterwards: Option<fn(&Request) -> Option<Reply>>,
}

pub struct Desk {
    pub server: Scripted,
    state: Arc<Mutex<State>>,
}

impl Desk {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Scripted::start(move |request| {
            let mut state = shared.lock().unwrap();
            state.instead.and_then(|instead| instead(request)).unwrap_or_else(|| {
                let reply = state.answer(request);
                state.afterwards.and_then(|afterwards| afterwards(request)).unwrap_or(reply)
            })
        });
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let rest = request.target.strip_prefix("/v1/tickets").unwrap();
        let id = rest.strip_prefix('/').map(|id| id.parse::<u64>().unwrap());
        match (request.method.as_str(), id) {
            ("GET", None) => {
                let token = rest.strip_prefix("?token=").unwrap();
                Reply::json(
                    200,
                    &self.tickets.values().filter(|it| it["token"] == token).cloned().collect(),
                )
            }
            ("POST", None) => {
                self.last_id += 1;
                self.store(self.last_id, request.json(), 201)
            }
            ("GET", Some(id)) if self.tickets.contains_key(&id) => {
                Reply::json(200, &self.tickets[&id])
            }
            ("PUT", Some(id)) if self.tickets.contains_key(&id) => {
                self.store(id, request.json(), 200)
            }
            ("DELETE", Some(id)) if self.tickets.remove(&id).is_some() => Reply::status(204),
            _ => Reply::status(404),
        }
    }

    /// Adds fields and defaults of its own.
    fn store(&mut self, id: u64, mut ticket: Value, status: u16) -> Reply {
        (ticket["id"], ticket["labels"]["queue"]) = (json!(id), json!("inbox"));
        if ticket["title"].is_null() {
            ticket["title"] = json!("Untitled");
        }
        self.tickets.insert(id, ticket);
        Reply::json(status, &self.tickets[&id])
    }
}
