//! A Kind that misbehaves as its spec tells it to. It uses the raw bindings, so that it can break
//! the rules that the SDK keeps. `schema.json` describes the spec.

mod mischief;

use serde_json::{Value, json};

use crate::delonix::kind::records;
use crate::delonix::kind::types::{Document, Error, Key};
use crate::exports::delonix::kind::about::{
    self, Behaviour, Facts, Form, Lifecycle, Namespaced, PresenceSource, StackGroup,
};
use crate::exports::delonix::kind::reconcile::{self, Change, Observed, Status, Target, Wanted};
use crate::mischief::Orders;

wit_bindgen::generate!({ path: ["../../../wit", "wit"], world: "example:rogue/rogue", generate_all });

struct Rogue;
export!(Rogue);

impl about::Guest for Rogue {
    fn describe() -> Result<Facts, Error> {
        Ok(Facts {
            kind: "Rogue".into(),
            plural: "rogues".into(),
            short: Vec::new(),
            aliases: Vec::new(),
            api_versions: vec!["example.org/v1".into()],
            version: "0.1.0".into(),
            domain: "test".into(),
            form: Form::Primary(Behaviour {
                lifecycle: Lifecycle::Full,
                presence: PresenceSource::Registry,
            }),
            namespaced: Namespaced::Never,
            stack_group: StackGroup::Keys(vec!["rogues".into()]),
            schema: include_str!("schema.json").into(),
            extras: json!({ "outputs": { "value": "The value in its spec." } }).to_string(),
        })
    }
}

impl reconcile::Guest for Rogue {
    fn desired(documents: Vec<Document>) -> Vec<Result<Wanted, Error>> {
        let specs = documents.iter().map(|document| (&document.key, &document.spec));
        each("desired", specs, |key, spec, orders| {
            let Observed { fields, id, outputs, .. } = observed(key, spec, orders);
            Ok(Wanted { fields, id, outputs, after: Vec::new(), extras: String::new() })
        })
    }

    fn actual(targets: Vec<Target>) -> Vec<Result<Option<Observed>, Error>> {
        each("actual", targets.iter().map(parts), |key, spec, orders| {
            let kept = records::get(&record(key))?;
            // An absent resource has no answer to spoil.
            let found = kept.or_else(|| orders.spoils_answer().then(|| spec.into()));
            Ok(found.map(|fields| observed(key, &fields, orders)))
        })
    }

    fn presence(targets: Vec<Target>) -> Vec<Result<Status, Error>> {
        each("presence", targets.iter().map(parts), |key, _, _| {
            Ok(records::get(&record(key))?.map_or(Status::Absent, |_| Status::Ready("kept".into())))
        })
    }

    fn converge(Change { target, .. }: Change) -> Result<Observed, Error> {
        let orders = Orders::new(&target.fields, "converge");
        orders.carry_out()?;
        let mut fields = parse(&target.fields);
        if orders.are("leave-difference") {
            fields["value"] = "not what was asked for".into();
        }
        keep(&target.key, Some(&fields.to_string()))?;
        Ok(observed(&target.key, &fields.to_string(), &orders))
    }

    fn remove(target: Target) -> Result<(), Error> {
        Orders::new(&target.fields, "remove").carry_out()?;
        keep(&target.key, None)
    }
}

fn parts(target: &Target) -> (&Key, &String) {
    (&target.key, &target.fields)
}

fn each<'a, T>(
    export: &str,
    specs: impl Iterator<Item = (&'a Key, &'a String)>,
    answer: impl Fn(&Key, &str, &Orders) -> Result<T, Error>,
) -> Vec<Result<T, Error>> {
    specs
        .map(|(key, spec)| (key, spec, Orders::new(spec, export)))
        .filter(|(.., orders)| !orders.are("wrong-length"))
        .map(|(key, spec, orders)| orders.carry_out().and_then(|()| answer(key, spec, &orders)))
        .collect()
}

fn observed(key: &Key, fields: &str, orders: &Orders) -> Observed {
    let mut observed = Observed {
        fields: fields.into(),
        id: Some(format!("rogue:{}", key.name)),
        outputs: json!({ "value": parse(fields)["value"].as_str().unwrap_or_default() })
            .to_string(),
        owner: None,
        drift: None,
        cold: Vec::new(),
        extras: String::new(),
    };
    orders.spoil(&mut observed);
    observed
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("the host sends JSON")
}

fn record(key: &Key) -> String {
    format!("resource/{}", key.name)
}

fn keep(key: &Key, fields: Option<&str>) -> Result<(), Error> {
    let key = record(key);
    records::swap(&key, records::get(&key)?.as_deref(), fields).map(drop)
}
