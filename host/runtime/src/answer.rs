//! What a Kind answers, checked and put in the host's types.

use std::collections::BTreeMap;

use delonix_model::{
    Admission, Behaviour, Code, Dependency, Document, Extras, Facts, Fault, FaultClass, Fields,
    Form, Key, LifecycleSupport, Lowered, Namespaced, Observed, Packed, PresenceSource, Range,
    Remarks, StackGroup, Status, Stored, ThinVec, Wanted, clip,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::inspect::bad_facts;
use crate::wit::types::ErrorClass;
use crate::wit::{about, admit, lower, reconcile, types};

const LONGEST_ID: usize = 8192;

pub fn bad(what: impl AsRef<str>) -> Fault {
    Fault::failed(Code::BadAnswer, clip(&format!("answered with {}", what.as_ref())))
        .with_help("this is a bug in the Kind")
}

pub fn fault(error: types::Error) -> Fault {
    Fault {
        class: match error.class {
            ErrorClass::Invalid => FaultClass::Invalid,
            ErrorClass::Denied => FaultClass::Denied,
            ErrorClass::Transient => FaultClass::Transient,
            ErrorClass::Conflict => FaultClass::Conflict,
            ErrorClass::Failed => FaultClass::Failed,
        },
        code: passed_code(&error.extras),
        message: clip(&error.message),
        field: error.field.as_deref().map(clip),
        help: error.help.as_deref().map(clip),
        remedy: None,
    }
}

/// Only a limit, a denial, a host call's failure or the need of a replace: a Kind must not pass for the host.
fn passed_code(extras: &str) -> Option<Code> {
    let extras: Value = serde_json::from_str(extras).ok()?;
    let number = extras.get("code")?.as_str()?.strip_prefix("DX-")?.parse().ok()?;
    use Code::{
        BadEndpoint, BadImage, BadResponse, NeedsReplace, NoResponse, NodeFailed, NodeLacks,
    };
    let of_calls =
        [BadEndpoint, NoResponse, BadResponse, NodeLacks, NodeFailed, BadImage, NeedsReplace];
    Code::from_number(number)
        .filter(|code| (2000..4000).contains(&number) || of_calls.contains(code))
}

pub fn wanted(wanted: reconcile::Wanted, spec: &str) -> Result<Wanted, Fault> {
    let extras = &mut extras(&wanted.extras)?;
    let before: Vec<Vec<Key>> = extra(extras, "before", "is not a list of lists of keys")?;
    Ok(Wanted {
        fields: packed_like("fields", &wanted.fields, Some(spec))?,
        id: wanted.id.map(id).transpose()?.map(Into::into),
        outputs: packed("outputs", &wanted.outputs)?,
        after: wanted.after.into_iter().map(dependency).collect::<Result<_, _>>()?,
        after_kinds: extra(extras, "afterKinds", "is not a list of names")?,
        before: before.into_iter().map(Dependency::OneOf).collect(),
        claims: claims(extras)?,
        covers: extra(extras, "covers", "is not a list of ids")?,
    })
}

fn extras(json: &str) -> Result<Fields, Fault> {
    if json.is_empty() { Ok(Fields::new()) } else { object("extras", json) }
}

/// The default if it is left out. `flaw` says what is wrong with one that cannot be read.
fn extra<T: DeserializeOwned + Default>(
    extras: &mut Fields,
    name: &str,
    flaw: &str,
) -> Result<T, Fault> {
    let Some(value) = extras.remove(name) else { return Ok(T::default()) };
    serde_json::from_value(value).map_err(|_| bad(format!("`{name}` that {flaw}")))
}

fn claims(extras: &mut Fields) -> Result<ThinVec<Range>, Fault> {
    let flaw = "are not `{space, first, last, label}`";
    let claims: Vec<Range> = extra(extras, "claims", flaw)?;
    if claims.iter().any(|it| it.first > it.last) {
        return Err(bad(format!("`claims` that {flaw}")));
    }
    Ok(claims.into_iter().map(|it| Range { label: clip(&it.label), ..it }).collect())
}

pub fn admission(verdict: admit::Verdict) -> Admission {
    match verdict {
        admit::Verdict::Allow => Admission::Allow,
        admit::Verdict::Warn(warning) => Admission::Warn(clip(&warning)),
        admit::Verdict::Refuse(error) => Admission::Refuse(fault(error)),
    }
}

fn dependency(dependency: reconcile::Dependency) -> Result<Dependency, Fault> {
    use reconcile::Dependency as Sent;
    Ok(match dependency {
        Sent::OneOf(keys) => Dependency::OneOf(keys.into_iter().map(key).collect()),
        Sent::FirstOf(keys) => Dependency::FirstOf(keys.into_iter().map(key).collect()),
        Sent::Claimant(claimed) => Dependency::Claimant(id(claimed)?),
        Sent::Maker(made) => Dependency::Maker(id(made)?),
        Sent::Selected(reconcile::Selector { kinds, namespace, labels }) => {
            let labels = serde_json::from_str(&labels)
                .map_err(|_| bad("`labels` that are not a JSON object of strings"))?;
            Dependency::Selected { kinds, namespace, labels }
        }
    })
}

pub fn observed(
    observed: reconcile::Observed,
    asked: Option<&reconcile::Target>,
) -> Result<Observed, Fault> {
    let extras = &mut extras(&observed.extras)?;
    let mut texts = |name| {
        let all: BTreeMap<String, String> = extra(extras, name, "is not a map of texts")?;
        Ok::<_, Fault>(all.into_iter().map(|(field, text)| (field, clip(&text))).collect())
    };
    let (losses, unread) = (texts("losses")?, texts("unread")?);
    let remarks = Remarks {
        owner: observed.owner.as_deref().map(clip),
        drift: observed.drift.as_deref().map(clip),
        cold: observed.cold,
        loss: extras.get("loss").and_then(Value::as_str).map(clip),
        stays: extras.get("stays").and_then(Value::as_str).map(clip),
        losses,
        unread,
        private: extra(extras, "private", "is not a list of fields")?,
    };
    Ok(Observed {
        fields: packed_like("fields", &observed.fields, asked.map(|it| &*it.fields))?,
        id: observed.id.map(id).transpose()?.map(Into::into),
        outputs: packed_like("outputs", &observed.outputs, asked.map(|it| &*it.outputs))?,
        remarks: remarks.into(),
    })
}

pub fn found(found: crate::wit::discover::Found) -> Result<delonix_model::Found, Fault> {
    let crate::wit::discover::Found { fields, id, outputs, owner, named_by, extras } = found;
    let seen =
        reconcile::Observed { fields, id, outputs, owner, drift: None, cold: Vec::new(), extras };
    Ok(delonix_model::Found { observed: observed(seen, None)?, named_by })
}

pub fn status(status: reconcile::Status) -> Status {
    match status {
        reconcile::Status::Ready(detail) => Status::Ready(clip(&detail)),
        reconcile::Status::Pending(detail) => Status::Pending(clip(&detail)),
        reconcile::Status::Absent => Status::Absent,
        reconcile::Status::Declarative => Status::Declarative,
    }
}

pub fn stored(json: String) -> Result<Stored, Fault> {
    let stored: Stored = serde_json::from_value(object("upgrade", &json)?.into())
        .map_err(|_| bad("JSON in `upgrade` that is not `{id, applied, outputs}`"))?;
    stored.id.as_deref().map_or(Ok(()), check_id)?;
    Ok(stored)
}

pub type Rejections = Vec<(Option<Key>, Fault)>;

pub fn lowering(
    answer: Result<Vec<lower::Lowered>, Vec<lower::Rejection>>,
) -> Result<Vec<Lowered>, Rejections> {
    match answer {
        Ok(documents) => documents.into_iter().map(lowered).collect(),
        Err(none) if none.is_empty() => Err(vec![(None, bad("a refusal that gives no reason"))]),
        Err(rejections) => Err(rejections
            .into_iter()
            .map(|one| (Some(key(one.origin)), fault(one.error)))
            .collect()),
    }
}

fn lowered(
    lower::Lowered { document, origins, at }: lower::Lowered,
) -> Result<Lowered, Rejections> {
    let origins: Vec<Key> = origins.into_iter().map(key).collect();
    let blame = |fault| vec![(origins.first().cloned(), fault)];
    let document = Document {
        key: key(document.key),
        api_version: document.api_version,
        metadata: packed("metadata", &document.metadata).map_err(blame)?.open(),
        spec: packed("spec", &document.spec).map_err(blame)?,
        unknown: document.unknown,
        sensitive: document.sensitive,
    };
    Ok(Lowered { document, origins, at })
}

pub fn facts(facts: about::Facts) -> Result<Facts, Fault> {
    let schema: Fields = serde_json::from_str(&facts.schema)
        .map_err(|error| bad_facts(&format!("its schema is not a JSON object: {error}")))?;
    let extras = match facts.extras.as_str() {
        "" => Extras::default(),
        extras => serde_json::from_str(extras)
            .map_err(|error| bad_facts(&format!("its extras are malformed: {error}")))?,
    };
    Ok(Facts {
        kind: facts.kind,
        plural: facts.plural,
        short: facts.short,
        aliases: facts.aliases,
        api_versions: facts.api_versions,
        version: facts.version,
        domain: facts.domain,
        form: match facts.form {
            about::Form::Primary(primary) => Form::Primary(behaviour(primary)),
            about::Form::Sunset(sunset) => {
                Form::Sunset { successor: sunset.successor, behaviour: behaviour(sunset.behaviour) }
            }
            about::Form::Sugar(kinds) => Form::Sugar(kinds),
            about::Form::Compat(kinds) => Form::Compat(kinds),
            about::Form::Aggregate => Form::Aggregate,
        },
        namespaced: match facts.namespaced {
            about::Namespaced::Never => Namespaced::Never,
            about::Namespaced::Always => Namespaced::Always,
            about::Namespaced::PerDocument => Namespaced::PerDocument,
        },
        stack_group: match facts.stack_group {
            about::StackGroup::Keys(keys) => StackGroup::Keys(keys),
            about::StackGroup::Ungrouped(reason) => StackGroup::Ungrouped(clip(&reason)),
        },
        schema: schema.into(),
        extras,
    })
}

fn behaviour(behaviour: about::Behaviour) -> Behaviour {
    Behaviour {
        reach: match behaviour.lifecycle {
            about::Lifecycle::Full => LifecycleSupport::Full,
            about::Lifecycle::NoTeardown(reason) => LifecycleSupport::NoTeardown(clip(&reason)),
            about::Lifecycle::EnsurePresent(reason) => {
                LifecycleSupport::EnsurePresent(clip(&reason))
            }
        },
        presence: match behaviour.presence {
            about::PresenceSource::Registry => PresenceSource::Registry,
            about::PresenceSource::Derived => PresenceSource::Derived,
            about::PresenceSource::Declarative => PresenceSource::Declarative,
        },
    }
}

fn key(types::Key { kind, namespace, name }: types::Key) -> Key {
    Key::new(&kind, namespace.as_deref(), &name)
}

/// The message never quotes the text, which may hold a secret.
fn object(what: &str, json: &str) -> Result<Fields, Fault> {
    match serde_json::from_str(json) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(bad(format!("JSON in `{what}` that is not an object"))),
        Err(error) => Err(bad(format!("broken JSON in `{what}`: {error}"))),
    }
}

fn packed(what: &str, json: &str) -> Result<Packed, Fault> {
    Packed::checked(&object(what, json)?)
        .ok_or_else(|| bad(format!("`{what}` of more than {} levels", Packed::MOST_LEVELS)))
}

/// An answer mostly repeats what was `sent`, and then need not be parsed.
fn packed_like(what: &str, json: &str, sent: Option<&str>) -> Result<Packed, Fault> {
    if sent == Some(json) { Ok(Packed::from_text(json)) } else { packed(what, json) }
}

fn id(id: String) -> Result<String, Fault> {
    check_id(&id).map(|()| id)
}

pub fn check_id(id: &str) -> Result<(), Fault> {
    if id.len() > LONGEST_ID || id.contains('\0') {
        return Err(bad(format!("an id that holds a NUL or is longer than {LONGEST_ID} bytes")));
    }
    match id.split_once(':') {
        Some((of_type, rest)) if delonix_model::check_name(of_type).is_ok() && !rest.is_empty() => {
            Ok(())
        }
        _ => Err(bad(format!("the id {id:?}, which is not TYPE:NAME, such as `file:a.txt`"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::question;

    #[test]
    fn a_guest_can_pass_on_only_limits_and_denials() {
        let passed = |code| fault(question::wit_error(Fault::failed(code, ""))).code;
        for code in [Code::PathDenied, Code::HostFile, Code::AnswerTooLarge] {
            assert_eq!(passed(code), Some(code));
        }
        for code in [Code::Usage, Code::Locked, Code::Trapped, Code::Interrupted] {
            assert_eq!(passed(code), None);
        }
    }

    #[test]
    fn an_upgrade_must_give_back_the_applied_fields_and_a_sound_id() {
        assert!(stored(r#"{"applied": {}, "id": null, "later": 1}"#.into()).is_ok());
        for wrong in ["", "[]", "{}", r#"{"applied": 1}"#, r#"{"applied": {}, "id": "bare"}"#] {
            assert_eq!(stored(wrong.into()).unwrap_err().code, Some(Code::BadAnswer), "{wrong}");
        }
    }

    #[test]
    fn an_id_starts_with_its_type() {
        assert!(check_id("file:/etc/a:b").is_ok());
        for id in ["", "motd", ":motd", "file:", "/etc/a:b", "file:\0"] {
            assert_eq!(check_id(id).unwrap_err().code, Some(Code::BadAnswer), "{id:?}");
        }
    }
}
