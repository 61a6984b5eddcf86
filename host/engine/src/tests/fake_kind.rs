//! The Kind Thing. It stands at its `place`, which cannot change, and has a `text`, which can.
//! Its stored version 1 called the text `note`, and had other ids and no outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use delonix_model::*;
use delonix_state::{MemoryStore, Store};
use serde_json::json;

#[derive(Default)]
pub struct FakeMachine {
    /// By place.
    pub things: BTreeMap<String, Packed>,
    /// Such as "create a", for each change that was tried.
    pub calls: Vec<String>,
    /// Places whose reads fail; whose changes fail at once; whose changes fail after their write.
    pub unreadable: BTreeSet<String>,
    pub unwritable: BTreeSet<String>,
    pub interrupted: BTreeSet<String>,
    /// Places with something that no manifest can make again.
    pub with_data: BTreeSet<String>,
}

impl FakeMachine {
    pub fn put(&mut self, place: &str, text: &str) {
        let fields = serde_json::from_value(json!({"place": place, "text": text})).unwrap();
        self.things.insert(place.into(), fields);
    }

    pub fn text(&self, place: &str) -> serde_json::Value {
        self.things[place].to_value()["text"].take()
    }

    fn observe(&self, place: &str) -> Result<Option<Observed>, Fault> {
        if self.unreadable.contains(place) {
            return Err(Fault::new(FaultClass::Failed, "no answer"));
        }
        Ok(self.things.get(place).map(|fields| Observed {
            fields: fields.clone(),
            // Only a look can tell it.
            outputs: serde_json::from_value(json!({"serial": format!("#{place}")})).unwrap(),
            remarks: Remarks {
                loss: self.with_data.contains(place).then(|| "its data will be lost".into()),
                ..Remarks::default()
            }
            .into(),
            ..Observed::default()
        }))
    }
}

struct Thing {
    machine: Arc<Mutex<FakeMachine>>,
    store: Arc<MemoryStore>,
}

fn place(fields: &Packed) -> String {
    fields.to_value()["place"].as_str().unwrap().into()
}

/// The outputs that follow from the fields alone.
fn outputs(fields: &Packed) -> Fields {
    let digest = fields.to_value()["text"].as_str().map(|text| format!("<{text}>"));
    digest.map(|digest| ("digest".into(), digest.into())).into_iter().collect()
}

impl Thing {
    /// Every change of every test is checked for its stored intent.
    fn change(&self, verb: &str, target: &Target, fields: Option<Packed>) -> Attempt<()> {
        let records = self.store.read(&target.stack).unwrap().records;
        let aside =
            [1, 2].map(|n| target.key.with_name(&format!("{}.replaced-{n}", target.key.name)));
        let mut own = records.iter().filter(|(key, _)| *key == target.key || aside.contains(key));
        assert!(own.any(|(_, record)| record.intent.is_some()));
        let (mut machine, place) = (locked(&self.machine), place(&target.fields));
        machine.calls.push(format!("{verb} {place}").to_lowercase());
        let wrote = !machine.unwritable.contains(&place);
        let is_done = wrote && !machine.interrupted.contains(&place);
        match fields {
            _ if !wrote => None,
            Some(fields) => machine.things.insert(place, fields),
            None => machine.things.remove(&place),
        };
        Attempt {
            result: is_done.then_some(()).ok_or(Fault::new(FaultClass::Failed, "no luck")),
            wrote,
        }
    }
}

#[async_trait]
impl KindHandle for Thing {
    async fn desired(&self, documents: Vec<Document>) -> Answers<Wanted> {
        let wanted = |Document { spec, .. }| {
            Ok(Wanted {
                id: Some(format!("thing:{}", place(&spec)).into()),
                outputs: outputs(&spec).into(),
                fields: spec,
                ..Wanted::default()
            })
        };
        documents.into_iter().map(wanted).collect()
    }

    async fn actual(&self, targets: Vec<Target>) -> Answers<Option<Observed>> {
        targets.iter().map(|target| locked(&self.machine).observe(&place(&target.fields))).collect()
    }

    async fn converge(
        &self,
        change: Change,
        _: Option<Duration>,
        _: Checkpoint,
    ) -> Attempt<Observed> {
        let Change { verb, target, .. } = change;
        let Attempt { result, wrote } =
            self.change(&format!("{verb:?}"), &target, Some(target.fields.clone()));
        let found = |()| Ok(locked(&self.machine).observe(&place(&target.fields))?.unwrap());
        Attempt { result: result.and_then(found), wrote }
    }

    async fn remove(&self, target: Target, _: Option<Duration>) -> Attempt<()> {
        self.change("remove", &target, None)
    }

    async fn presence(&self, _: Vec<Target>) -> Answers<Status> {
        unreachable!()
    }

    async fn upgrade(&self, old: Vec<(StoredVersion, Stored)>) -> Answers<Stored> {
        let upgrade = |(_, Stored { applied, .. })| {
            let note = applied.open().remove("note").expect("it is upgraded only once");
            let outputs = outputs(&Fields::from_iter([("text".into(), note)]).into()).into();
            Ok(Stored { id: Some(format!("thing:{}", place(&applied)).into()), applied, outputs })
        };
        old.into_iter().map(upgrade).collect()
    }

    async fn admit(&self, _: Document, _: Vec<Document>) -> Answers<Admission> {
        unreachable!()
    }

    async fn lower(
        &self,
        _: Vec<Document>,
        _: String,
    ) -> Result<Vec<Lowered>, Vec<(Option<Key>, Fault)>> {
        unreachable!()
    }

    async fn list(&self, _: Vec<Awaited>) -> Result<Answers<Found>, Fault> {
        Ok(Vec::new())
    }

    async fn operate(&self, _: Target, _: Operation) -> Result<OperationAnswer, Fault> {
        unreachable!()
    }

    fn check_secret(&self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn may_store_secret(&self, _: &str) -> bool {
        false
    }
}

pub struct FakeKinds(Arc<Kind>);

impl FakeKinds {
    pub fn new(machine: Arc<Mutex<FakeMachine>>, store: Arc<MemoryStore>) -> Self {
        let schema = json!({"type": "object", "required": ["place"], "properties": {
            "place": {"type": "string"}, "extra": {},
            "text": {"type": "string", "x-delonix-hot": true, "x-delonix-renamed-from": "note"},
        }});
        let outputs = json!({"digest": "Its text, in brackets.", "serial": "Its number."});
        let facts = json!({
            "kind": "Thing", "plural": "things", "short": [], "aliases": [], "version": "2.0.0",
            "apiVersions": ["example.org/v1"], "domain": "test", "namespaced": "never",
            "form": {"primary": {"reach": "full", "presence": "derived"}},
            "stackGroup": {"keys": ["things"]}, "schema": schema,
            "extras": {"storedVersion": 2, "outputs": outputs},
        });
        let info = KindInfo {
            facts: serde_json::from_value(facts).unwrap(),
            schema: Schema::new(schema).unwrap().into(),
            digest: String::new(),
            effects: Effects::OUTSIDE_STATE,
            machine: "the fake machine".into(),
            is_away: false,
            endpoints: BTreeMap::new(),
            credential_secrets: BTreeSet::new(),
            awaits: Vec::new(),
            chosen_endpoint: None,
            lists: false,
            admits: None,
            lowers_to: Vec::new(),
            module: None,
            operations: Vec::new(),
            is_interpreted: false,
            is_served: false,
            is_fallible: false,
            goes_by_fields: false,
        };
        Self(Arc::new(Kind::new(info, Thing { machine, store })))
    }
}

#[async_trait]
impl Kinds for FakeKinds {
    async fn find(&mut self, name: &str) -> Result<Option<Arc<Kind>>, Errors> {
        Ok((name == "Thing").then(|| self.0.clone()))
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        Diagnostic::new(Code::UnknownKind, name)
    }

    fn summary(&self) -> String {
        unreachable!()
    }
}
