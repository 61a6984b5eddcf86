//! What the two Tickets in `examples/` share. A ticket's id is assigned by its server.

/// Defines and exports the Kind. Unless it is `careful`, it takes a resource with no id as absent.
#[macro_export]
macro_rules! ticket {
    (careful: $careful:literal) => {
        use delonix_sdk::prelude::*;

        #[derive(Serialize, Deserialize, JsonSchema, Spec)]
        #[schemars(extend("examples" = [
            { "name": "leak", "title": "A leak", "labels": { "room": "attic" }, "pin": "first-pin" },
            { "name": "draught", "title": "A draught", "labels": { "room": "hall" }, "pin": "other-pin" },
        ]))]
        struct Ticket {
            name: String,
            #[spec(hot)]
            title: Option<String>,
            #[spec(hot)]
            labels: Option<std::collections::BTreeMap<String, String>>,
            #[spec(hot)]
            #[spec(sensitive)]
            pin: Option<String>,
        }

        impl Kind for Ticket {
            const FACTS: Facts =
                Facts::primary("Ticket", "tickets", "example.org/v1").identity(Identity::Assigned);

            fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
                Self::actual_batch(std::slice::from_ref(target)).remove(0)
            }

            fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
                let answers = http::send_all(targets.iter().map($crate::lookup));
                let read = |(target, answer): (&Target<Self>, Result<http::Response>)| {
                    let found = $crate::found(target, answer?)?;
                    found.filter(|_| $careful || target.id.is_some()).map($crate::observed).transpose()
                };
                targets.iter().zip(answers).map(read).collect()
            }

            fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
                $crate::observed($crate::save(&change.target, change.merged()?)?)
            }

            fn remove(target: &Target<Self>) -> Result<()> {
                let Some(path) = $crate::path(target) else { return Ok(()) };
                http::delete("api", path).send()?.found().map(drop)
            }
        }

        export_kind!(Ticket);
    };
}

use delonix_sdk::prelude::*;
use serde::de::DeserializeOwned;

pub fn path<S>(target: &Target<S>) -> Option<String> {
    let id = target.id.as_ref()?.strip_prefix("ticket:")?;
    Some(format!("/tickets/{}", http::segment(id)))
}

pub fn lookup<S>(target: &Target<S>) -> http::Request {
    match path(target) {
        Some(path) => http::get("api", path),
        None => http::get("api", "/tickets").query("token", &target.token),
    }
}

pub fn found<S>(target: &Target<S>, response: http::Response) -> Result<Option<Value>> {
    match target.id {
        Some(_) => response.found()?.map(|response| response.json()).transpose(),
        None => Ok(response.success()?.json::<Vec<Value>>()?.pop()),
    }
}

pub fn save<S>(target: &Target<S>, mut fields: Fields) -> Result<Value> {
    fields.insert("token".into(), json!(target.token));
    let request = match path(target) {
        Some(path) => http::put("api", path),
        None => http::post("api", "/tickets"),
    };
    request.json(&fields).send()?.success()?.json()
}

pub fn observed<S: Serialize + DeserializeOwned>(ticket: Value) -> Result<Observed<S>> {
    let id = format!("ticket:{}", ticket["id"]);
    Ok(Observed::new(serde_json::from_value(ticket)?).id(id))
}
