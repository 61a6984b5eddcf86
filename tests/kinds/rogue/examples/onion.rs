//! A Kind that is lowered as many times as it has `layers`, and then is a File. Its `filling` is
//! only there to be large or deep.
#![no_main]

use serde_json::{Value, json};

use crate::delonix::kind::types::{Document, Error, Key};
use crate::exports::delonix::kind::about::{self, Facts, Form, Namespaced, StackGroup};
use crate::exports::delonix::kind::lower::{self, Lowered, Rejection};

wit_bindgen::generate!({ path: "../../../wit", world: "lowering", generate_all });

struct Onion;
export!(Onion);

impl about::Guest for Onion {
    fn describe() -> Result<Facts, Error> {
        let fields = json!({ "layers": { "type": "integer" }, "filling": {} });
        Ok(Facts {
            kind: "Onion".into(),
            plural: "onions".into(),
            short: Vec::new(),
            aliases: Vec::new(),
            api_versions: vec!["example.org/v1".into()],
            version: "0.1.0".into(),
            domain: "test".into(),
            form: Form::Aggregate,
            namespaced: Namespaced::Never,
            stack_group: StackGroup::Keys(vec!["onions".into()]),
            schema: json!({ "type": "object", "properties": fields }).to_string(),
            extras: String::new(),
        })
    }
}

impl lower::Guest for Onion {
    fn lower(documents: Vec<Document>) -> Result<Vec<Lowered>, Vec<Rejection>> {
        Ok(documents.into_iter().map(peel).collect())
    }
}

fn peel(onion: Document) -> Lowered {
    let spec: Value = serde_json::from_str(&onion.spec).expect("the host sends JSON");
    let (kind, spec) = match spec["layers"].as_u64().unwrap_or(1) {
        ..=1 => ("File", json!({ "path": "core", "content": "peeled" })),
        layers => ("Onion", json!({ "layers": layers - 1 })),
    };
    let origins = vec![onion.key.clone()];
    let key = Key { kind: kind.into(), namespace: None, name: format!("in-{}", onion.key.name) };
    let document = Document { key, api_version: String::new(), spec: spec.to_string(), ..onion };
    Lowered { document, origins, at: None }
}
