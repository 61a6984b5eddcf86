use delonix_model::{Fields, Lifecycle};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::Consent;
use crate::testing::{fields, marks, seeded};

/// One resource, whose id is its path.
#[derive(Clone, Debug, Default)]
struct Scene {
    wanted: Fields,
    record: Option<Record>,
    machine: Option<Observed>,
    successor: Option<Observed>,
    holder: Option<Holder>,
    moved_from: Option<Key>,
    unknown: Vec<String>,
    source_replaced: bool,
    only_ensures: bool,
}

fn id_of(fields: &Fields) -> Option<delonix_model::ArcStr> {
    Some(format!("file:{}", fields.get("path")?.as_str()?).into())
}

fn found(fields: Fields) -> Option<Observed> {
    Some(Observed { id: id_of(&fields), fields: fields.into(), ..Observed::default() })
}

fn remembered(fields: Fields) -> Option<Record> {
    Some(Record { id: id_of(&fields), applied: Some(fields.into()), ..Record::default() })
}

fn file(path: &str, text: &str) -> Fields {
    fields(json!({"path": path, "text": text}))
}

/// `a` with the text `old` has been applied, and `wanted` is declared.
fn applied(wanted: Fields) -> Scene {
    let old = file("a", "old");
    Scene { wanted, record: remembered(old.clone()), machine: found(old), ..Scene::default() }
}

impl Scene {
    fn plan(&self) -> Verdict {
        let id = id_of(&self.wanted).filter(|_| self.unknown.is_empty());
        let reach = if self.only_ensures {
            LifecycleSupport::EnsurePresent("why".into())
        } else {
            LifecycleSupport::Full
        };
        Declaration {
            stack: "ours",
            reach: &reach,
            rules: Rules { unknown: &self.unknown, ..Rules::plain(&marks()) },
            wanted: &Wanted { fields: self.wanted.clone().into(), id, ..Wanted::default() },
            record: self.record.as_ref(),
            moved_from: self.moved_from.as_ref(),
            observed: self.machine.as_ref(),
            successor: self.successor.as_ref(),
            source_replaced: self.source_replaced,
            is_immutable: false,
            is_unrelated: false,
            holder: &|_| self.holder.clone(),
        }
        .decide()
    }

    /// Carries out the diffs and nothing else, as the most literal Kind would.
    fn apply(&mut self) {
        let verdict = self.plan();
        if verdict.action == Action::Replace {
            (self.record, self.machine) = (None, None);
            return self.apply();
        }
        let mut machine = self.machine.take().unwrap_or_default().fields.open();
        for diff in verdict.diffs {
            let (map, key) = match diff.field.split_once('.') {
                Some((map, key)) => {
                    (machine.entry(map).or_insert(json!({})).as_object_mut().unwrap(), key)
                }
                None => (&mut machine, diff.field.as_str()),
            };
            match diff.to {
                Some(value) => map.insert(key.into(), value),
                None => map.remove(key),
            };
        }
        machine.remove("token");
        (self.machine, self.record) = (found(machine), remembered(self.wanted.clone()));
    }
}

#[test]
fn a_hot_change_updates_and_a_cold_one_replaces() {
    assert_eq!(applied(file("a", "old")).plan().action, Action::Noop);
    assert_eq!(applied(file("a", "new")).plan().action, Action::Update);
    let replace = applied(fields(json!({"path": "b", "zone": "z", "text": "new"}))).plan();
    assert_eq!(replace.action, Action::Replace);
    assert_eq!(replace.explanation(), "`path`, `zone` cannot change in place");
}

#[test]
fn a_replace_checks_its_successor() {
    let taken = Scene { successor: found(file("b", "theirs")), ..applied(file("b", "old")) };
    assert!(taken.plan().adopts);
    let owned = Scene { holder: Some(Holder::Stack("theirs".into())), ..taken };
    assert_eq!(owned.plan().action, Action::Conflict);
}

#[test]
fn a_missing_resource_whose_path_changed_does_not_overwrite_the_new_place() {
    let successor = found(file("b", "theirs"));
    let scene = Scene { machine: None, successor, ..applied(file("b", "old")) };
    assert_eq!(scene.plan().action, Action::Adopt);
}

#[test]
fn another_stacks_stamp_is_a_conflict() {
    let mut scene = applied(file("a", "old"));
    scene.machine.as_mut().unwrap().remarks.owner = Some("theirs".into());
    assert_eq!(scene.plan().action, Action::Conflict);
}

#[test]
fn a_changed_id_is_unknown() {
    let mut scene = applied(file("a", "old"));
    scene.machine.as_mut().unwrap().id = Some("file:other".into());
    assert_eq!(scene.plan().action, Action::Unknown);
}

#[test]
fn a_new_name_alone_is_a_move_on_paper() {
    let moved_from = Some(Key::new("File", None, "old"));
    let verdict = Scene { moved_from, ..applied(file("a", "old")) }.plan();
    assert_eq!((verdict.action, verdict.on_paper), (Action::Move, true));
}

#[test]
fn what_an_interrupted_create_made_is_ours_only_if_it_matches() {
    let wanted = file("a", "mine");
    let intent = Some(Intent::Create(wanted.clone().into()));
    let record = Record { id: id_of(&wanted), intent, ..Record::default() };
    let scene = |text| Scene {
        wanted: wanted.clone(),
        record: Some(record.clone()),
        machine: found(file("a", text)),
        ..Scene::default()
    };
    assert_eq!(scene("mine").plan().action, Action::Update);
    assert_eq!(scene("theirs").plan().action, Action::Adopt);
    assert!(delete("ours", &marks(), &record, scene("theirs").machine.as_ref()).on_paper);
}

#[test]
fn an_unknown_cold_value_is_a_replace_only_when_its_source_is_replaced() {
    let scene = Scene { unknown: vec!["/path".into()], ..applied(file("${ref.A/b.c}", "old")) };
    assert_eq!(scene.plan().action, Action::Update);
    assert_eq!(Scene { source_replaced: true, ..scene }.plan().action, Action::Replace);
}

#[test]
fn a_kind_that_only_ensures_presence_reports_a_difference() {
    let verdict = Scene { only_ensures: true, ..applied(file("a", "new")) }.plan();
    assert_eq!((verdict.action, &*verdict.explanation()), (Action::Unconverged, "why"));
}

fn any_fields() -> impl Strategy<Value = Fields> {
    let word = || prop::sample::select(vec!["a", "b", "c"]).prop_map(Value::from);
    let list = || prop::collection::vec(word(), 0..3).prop_map(Value::from);
    let map = prop::collection::btree_map("[xyz]", word(), 0..3).prop_map(|map| json!(map));
    let maybe = prop::option::of;
    let words = (word(), maybe(word()), maybe(word()), maybe(word()));
    (words, prop::option::of(map), prop::option::of(list()), prop::option::of(list())).prop_map(
        |((path, zone, text, token), env, tags, args)| {
            let mut all = fields(json!({
                "path": path, "zone": zone, "text": text, "token": token,
                "env": env, "tags": tags, "args": args,
            }));
            all.retain(|_, value| !value.is_null());
            all
        },
    )
}

fn any_scene() -> impl Strategy<Value = Scene> {
    let maybe = || prop::option::of(any_fields());
    (any_fields(), maybe(), maybe()).prop_map(|(wanted, applied, mut machine)| {
        // A resource is looked for under its last applied path.
        if let Some(machine) = &mut machine {
            machine.insert("path".into(), applied.as_ref().unwrap_or(&wanted)["path"].clone());
        }
        let (record, machine) = (applied.and_then(remembered), machine.and_then(found));
        Scene { wanted, record, machine, ..Scene::default() }
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn apply_then_plan_has_nothing_to_do(mut scene in any_scene()) {
        scene.apply();
        prop_assert_eq!(scene.plan(), Verdict::new(Action::Noop));
    }

    #[test]
    fn nothing_that_exists_is_taken_over_or_replaced_without_consent(scene in any_scene()) {
        let verdict = scene.plan();
        let key = Key::new("File", None, "a");
        let refused = !Consent::default().refusals(&key, &verdict, &Lifecycle::default()).is_empty();
        let cold = verdict.diffs.iter().any(|diff| !diff.hot);
        prop_assert_eq!(refused, scene.machine.is_some() && (scene.record.is_none() || cold));
    }

    #[test]
    fn a_value_that_was_never_ours_is_never_taken_away(scene in any_scene()) {
        let applied = json!(scene.record.as_ref().map(Record::written));
        for diff in scene.plan().diffs.iter().filter(|diff| diff.to.is_none()) {
            prop_assert!(applied.pointer(&diff.pointer).is_some());
        }
    }
}
