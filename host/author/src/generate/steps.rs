//! The file of a resource's Kind.

use std::collections::BTreeMap;

use serde_json::Value;

use super::emit::{Emitted, written};
use super::hints::{Hints, WriteMode};
use super::links;
use super::model::{ApiField, ApiResource};
use super::path::ApiPath;
use super::spec::ApiOperation;

const FOUND: &str = "result.it";

/// What a resource's fields are called in the Kind that is being written. `None` is for its own.
type Renames<'a> = Option<&'a BTreeMap<String, String>>;
/// Stands for its id among those.
const ID: &str = "{id}";

pub fn definition(
    resource: &ApiResource,
    all: &[ApiResource],
    package: &str,
    hints: &Hints,
) -> Emitted {
    let secrets = resource
        .outputs()
        .into_iter()
        .filter(|name| delonix_model::is_secret_name(name) || resource.hints.issued.contains(name));
    let fields = resource.fields.iter().map(|(name, field)| (name.clone(), field.written()));
    written! {
        "plugin": written! {
            "type": &*resource.kebab,
            "version": hints.version.as_deref().unwrap_or("0.1.0"),
            "description": resource.hints.description.clone().unwrap_or(format!("What the API has at {}.", resource.item)),
            "auth": written! { "api": written! { "credentialRef": package } },
            "setting": resource.hints.setting.then_some(Value::from(true)),
            "sensitiveOutputs": Vec::from_iter(secrets),
            "after": Vec::from_iter(resource.after(all).into_iter().chain(resource.hints.after.iter().cloned().map(Into::into))),
            "needs": links::needs(resource, all),
        },
        "spec": Emitted::Map(vec![("fields".into(), Emitted::Map(fields.collect()))]),
        "actual-state": written! { "steps": resource.reading() },
        "provisioner": resource.provisioner(),
        "list": resource.listing_steps(all, None).map(|steps| Emitted::Map(vec![("steps".into(), Emitted::List(steps))])),
    }
}

fn spec(field: &str) -> String {
    format!("${{spec.{field}}}")
}

/// The reference to what a `readAs` names below `root`.
fn read(root: &str, path: &str) -> String {
    match path.split_once("[].") {
        _ if path.contains("${") => path.replace("${it", &format!("${{{root}")),
        Some((list, key)) => {
            format!("${{{root}.{list} | default([], true) | map(attribute='{key}') | list}}")
        }
        None if path == "." => format!("${{{root}}}"),
        None => format!("${{{root}.{path}}}"),
    }
}

impl ApiField {
    fn written(&self) -> Emitted {
        let mut definition = self.definition.clone();
        definition.remove("needed");
        if let Some(Value::Array(examples)) = definition.get_mut("examples") {
            examples.truncate(2);
        }
        for key in ["item-type", "value-type"] {
            if let Some(inner) =
                definition.get_mut(key).filter(|it| it.as_object().is_some_and(|it| it.len() == 1))
            {
                *inner = inner["type"].take();
            }
        }
        definition.retain(|key, value| {
            key != "examples" || value.as_array().is_some_and(|it| !it.is_empty())
        });
        Value::from(definition).into()
    }
}

impl ApiResource {
    fn url(&self, path: &ApiPath, renames: Renames) -> String {
        path.fill(|parameter| match self.parameters.get(parameter) {
            Some(field) => spec(renames.and_then(|it| it.get(field)).unwrap_or(field)),
            None if self.fields_in(&self.item).is_empty() => "${self.id}".into(),
            None => "${self.localId}".into(),
        })
    }

    /// An id that the server assigns may be unique only among siblings, so it starts with the parents.
    fn id_from(&self, root: &str) -> String {
        let own = self.id.as_ref().map(|id| read(root, id));
        let parts = Vec::from_iter(self.fields_in(&self.item).iter().map(|it| spec(it)).chain(own));
        if parts.is_empty() { "setting".into() } else { parts.join("/") }
    }

    fn after(&self, all: &[ApiResource]) -> Option<Emitted> {
        let (parent, fields) =
            self.parent.as_ref().filter(|(parent, _)| all[*parent].id.is_none())?;
        let id = Vec::from_iter(fields.iter().map(|it| spec(it))).join("/");
        Some(written! { "kind": &*all[*parent].kind, "id": id })
    }

    /// Beside its id and its key, the texts that only the server sets, unless they tell the time.
    fn outputs(&self) -> Vec<String> {
        let is_fit = |(name, shape): &(&String, &super::shape::ApiShape)| {
            let is_time = shape.text("format").starts_with("date")
                || ["created", "updated", "modified"]
                    .iter()
                    .any(|it| name.to_lowercase().contains(it));
            !self.fields.contains_key(*name)
                && (shape.type_name == "string"
                    && !is_time
                    && super::definition::is_field_name(name)
                    || *name == "id")
        };
        let usual = || {
            self.shown
                .iter()
                .flat_map(|it| &it.properties)
                .filter(is_fit)
                .map(|(name, _)| name.clone())
                .collect()
        };
        let mut names: Vec<String> = self.hints.outputs.clone().unwrap_or_else(usual);
        names.extend(
            self.hints
                .issued
                .iter()
                .chain(&self.key)
                .cloned()
                .chain(self.id.as_ref().map(|_| "id".into())),
        );
        names.sort();
        names.dedup();
        names
    }

    fn list_call(&self, renames: Renames) -> Option<Vec<(String, Emitted)>> {
        let (list, listing) = self.list.as_ref().zip(self.listing.as_ref())?;
        let map = |fields: &delonix_model::Fields| {
            Some(Value::from(fields.clone())).filter(|_| !fields.is_empty()).into()
        };
        Some(vec![
            ("url".into(), self.url(&list.path, renames).into()),
            ("query".into(), map(&listing.query)),
            ("paginate".into(), map(&listing.paginate)),
        ])
    }

    fn reading(&self) -> Vec<Emitted> {
        let (is_whole, list) = (
            self.listing.as_ref().is_some_and(|it| it.is_whole),
            self.list_call(None).map(Emitted::map),
        );
        let has_names = self.listing.as_ref().is_some_and(|it| it.has_names) && self.read.is_none();
        let shown = |name: &String| {
            Some((
                if has_names { ".".into() } else { self.fields[name].read_as.clone()? },
                spec(name).into(),
            ))
        };
        let key = Emitted::map(self.key.iter().filter_map(shown));
        let filter = Emitted::map(
            self.listing
                .iter()
                .flat_map(|it| &it.filter)
                .map(|(parameter, field)| (parameter.clone(), spec(field).into())),
        );
        let find = |when: Option<&str>, list: Option<Emitted>, gets: bool| {
            let list = list.filter(|_| !matches!(key, Emitted::Nothing));
            let get = self.read.as_ref().filter(|_| gets);
            written! { "find": written! {
                "when": when,
                "filter": list.as_ref().filter(|_| self.id.is_some() || get.is_none()).map(|_| filter.clone()),
                "list": list,
                "get": get.map(|it| written! { "url": self.url(&it.path, None) }),
                "at": get.filter(|_| !self.envelope.is_empty()).map(|_| format!("$.{}", self.envelope)),
                "absent": get.map(|_| Vec::from_iter(self.hints.absent.iter().map(|&it| Value::from(it)))),
                "id": self.id.as_deref(),
                "match": key.clone(),
                "result": "it",
            } }
        };
        let mut steps = match self.id.is_some() && !is_whole {
            true => vec![
                find(Some("${self.id} == null"), list, false),
                written! { "observe": written! { "when": "${result.it} != null", "id": self.id_from(FOUND) } },
                find(Some("${self.id} != null"), None, true),
            ],
            false => vec![find(None, list.filter(|_| is_whole), true)],
        };
        // The path says which one it is.
        let is_read =
            |(name, _): &(&String, &ApiField)| self.parameters.values().all(|it| it != *name);
        let fields = self.fields.iter().filter(is_read).filter_map(|(name, it)| {
            Some((name.clone(), read(FOUND, it.read_as.as_ref()?).into()))
        });
        let output = |name: String| {
            let value = match self.fields.get(&name) {
                Some(field)
                    if is_read(&(&name, field)) || !has_names && field.read_as.is_some() =>
                {
                    read(FOUND, field.read_as.as_ref()?)
                }
                Some(_) => spec(&name),
                None if self.hints.issued.contains(&name) => return None,
                None => read(FOUND, self.id.as_ref().filter(|_| name == "id").unwrap_or(&name)),
            };
            Some((name, value.into()))
        };
        steps.extend([
            written! { "compare-state": written! { "absent-when": "${result.it} == null", "present-when": "${result.it} != null" } },
            written! { "observe": written! {
                "id": self.id_from(FOUND),
                "fields": Emitted::map(fields),
                "outputs": Emitted::map(self.outputs().into_iter().filter_map(output)),
                "loss": self.hints.loses.as_deref(),
            } },
        ]);
        steps
    }

    fn write_mode(&self) -> WriteMode {
        let is_put = self.update.as_ref().is_some_and(|it| it.method == "PUT");
        self.hints.write.unwrap_or(if is_put && self.read.is_some() && self.wrapper.is_none() {
            WriteMode::ReadFirst
        } else if is_put {
            WriteMode::Replace
        } else {
            WriteMode::Merge
        })
    }

    fn call(
        &self,
        operation: &ApiOperation,
        is_sent: fn(&ApiField) -> bool,
    ) -> Vec<(String, Emitted)> {
        let fields = self.fields.iter().filter(|(_, it)| is_sent(it)).map(|(name, it)| {
            (name.clone(), it.sent_as.clone().map_or(spec(name).into(), Into::into))
        });
        let body = Emitted::map(
            fields
                .chain(self.hints.constants.clone().into_iter().map(|(key, it)| (key, it.into()))),
        );
        vec![
            ("method".into(), operation.method.as_str().into()),
            ("url".into(), self.url(&operation.path, None).into()),
            ("headers".into(), written! { "Content-Type": operation.media_type.as_deref() }),
            (
                "body".into(),
                self.wrapper.iter().fold(body, |body, key| Emitted::map([(key.clone(), body)])),
            ),
        ]
    }

    fn updating(&self, when: Option<String>) -> Vec<Emitted> {
        let Some(update) = &self.update else { return Vec::new() };
        let (mut steps, mut call) = (Vec::new(), self.call(update, |it| it.in_update));
        call.insert(0, ("when".into(), when.clone().into()));
        if let Some(read) = self.read.as_ref().filter(|_| {
            self.write_mode() == WriteMode::ReadFirst && self.fields.values().any(|it| it.in_update)
        }) {
            steps.push(written! { "rest-call": written! { "when": when, "url": self.url(&read.path, None), "must-succeed": Value::from(true), "result": "now" } });
            let taken = update.body.as_ref().filter(|it| !it.properties.is_empty());
            let is_refused = |name: &&String| {
                taken
                    .is_some_and(|it| it.properties.get(*name).is_none_or(|it| it.flag("readOnly")))
            };
            let refused = self.shown.iter().flat_map(|it| it.properties.keys()).filter(is_refused);
            call.extend([
                ("base".into(), format!("${{{}}}", self.inside("result.now.body")).into()),
                ("without".into(), Vec::from_iter(refused.cloned()).into()),
            ]);
        }
        steps.push(written! { "rest-call": Emitted::map(call) });
        steps
    }

    fn inside(&self, body: &str) -> String {
        if self.envelope.is_empty() { body.into() } else { format!("{body}.{}", self.envelope) }
    }

    fn provisioner(&self) -> Emitted {
        let (mut call, made) =
            (self.call(&self.create, |it| it.in_create), self.inside("result.made.body"));
        let issued = Emitted::map(
            self.hints.issued.iter().map(|name| (name.clone(), read(&made, name).into())),
        );
        let observe =
            written! { "id": self.id.as_ref().map(|_| self.id_from(&made)), "outputs": issued };
        if !matches!(observe, Emitted::Nothing) {
            call.extend([
                ("must-succeed".into(), Value::from(true).into()),
                ("result".into(), "made".into()),
            ]);
        }
        let mut creating =
            vec![written! { "rest-call": Emitted::map(call) }, written! { "observe": observe }];
        creating.retain(|step| !matches!(step, Emitted::Nothing));
        // Only an update can set these.
        let later = Vec::from_iter(
            self.fields
                .iter()
                .filter(|(_, it)| it.in_update && !it.in_create)
                .map(|(name, _)| format!("{} != null", spec(name))),
        );
        if !later.is_empty() {
            creating.extend(self.updating((later.len() <= 4).then(|| later.join(" or "))));
        }
        let is_same_call = self
            .update
            .as_ref()
            .is_some_and(|it| it.method == self.create.method && it.path == self.create.path);
        let send = match self.write_mode() {
            WriteMode::Merge => "declared",
            WriteMode::Changes => "changed",
            WriteMode::Replace | WriteMode::ReadFirst => "all",
        };
        let updating = self.updating(None);
        let delete = self.delete.as_ref().map(|it| written! { "rest-call": written! { "method": &*it.method, "url": self.url(&it.path, None) } });
        written! {
            "provision": written! { "send": (self.hints.setting && is_same_call && send == "all").then_some(send), "steps": creating },
            "update": written! { "send": (!updating.is_empty()).then_some(send), "steps": updating },
            "deprovision": written! { "steps": Vec::from_iter(delete) },
        }
    }

    /// The steps that name each one, after those that name its parents. `None` if it cannot be listed.
    fn listing_steps(&self, all: &[ApiResource], renames: Renames) -> Option<Vec<Emitted>> {
        let renamed =
            |field: &str| renames.map_or(Some(field.to_owned()), |it| it.get(field).cloned());
        let path = if self.hints.setting { &self.item } else { &self.list.as_ref()?.path };
        let known = self.fields_in(path);
        let mut steps = match &self.parent {
            _ if !self.hints.within.is_empty() => {
                Vec::from_iter(self.hints.within.iter().cloned().map(Emitted::from))
            }
            _ if known.is_empty() => Vec::new(),
            Some((parent, fields)) if fields.len() == known.len() => {
                let parent = &all[*parent];
                let theirs = parent
                    .item
                    .parameters()
                    .into_iter()
                    .map(|it| parent.parameters.get(it).map_or(ID.into(), String::clone));
                // A grandparent's field that this Kind lacks cannot be passed down.
                let renames = theirs
                    .zip(fields)
                    .map(|(theirs, ours)| Some((theirs, renamed(ours)?)))
                    .collect::<Option<BTreeMap<_, _>>>()?;
                parent.listing_steps(all, Some(&renames))?
            }
            _ => return None,
        };
        if self.hints.setting {
            return Some(steps).filter(|_| renames.is_none());
        }
        known.iter().try_for_each(|field| renamed(field).map(drop))?;
        let has_names = self.listing.as_ref()?.has_names;
        let mut given = BTreeMap::new();
        for field in
            self.fields_in(&self.item).iter().chain(&self.key).filter(|it| !known.contains(it))
        {
            let path = if has_names {
                "."
            } else {
                self.fields[field].read_as.as_deref().unwrap_or(field)
            };
            given.extend(renamed(field).map(|name| (name, read("item", path).into())));
        }
        let own_id = self.id.as_ref().filter(|_| renames.is_none()).map(|_| self.id_from("item"));
        given.extend(
            self.id
                .as_ref()
                .zip(renames.and_then(|it| it.get(ID)))
                .map(|(id, field)| (field.clone(), read("item", id).into())),
        );
        let call = self.list_call(renames)?.into_iter().chain([("result".into(), "all".into())]);
        let when = self.hints.listed_when.as_deref();
        steps.extend([
            written! { "rest-call": Emitted::map(call) },
            written! { "expand": written! { "for-each": "${result.all.body}", "when": when, "id": own_id, "spec": Emitted::map(given) } },
        ]);
        Some(steps)
    }
}
