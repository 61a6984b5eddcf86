//! A lowered document becomes a child object, owned by its origins.

use std::collections::{BTreeMap, HashMap, HashSet};

use delonix_model::Key;
use delonix_watch::{Child, Problems};
use serde_json::{Value, json};

use crate::api::{self, short_digest};
use crate::condition::ReadyVerdict;
use crate::names::{ADOPT, DEPENDS_ON, LIFECYCLE, NODE, REPLACE};
use crate::namespace::Namespace;
use crate::object::Object;

/// Of a child as it was last sent.
const DIGEST: &str = "delonix.io/digest";

pub type Objects = BTreeMap<Key, Object>;
/// A parent's children, each with its digest.
pub type Family = Vec<(Key, String)>;

/// Applies the children that differ, and deletes those that no parent gives any more. A parent that
/// is `rejected` keeps what it has.
pub async fn keep_children(
    namespace: &Namespace,
    all: &Objects,
    children: Vec<Child>,
    rejected: &mut Problems,
) -> HashMap<Key, Family> {
    let parents = Vec::from_iter(all.iter().filter(|(_, it)| it.lowers() && namespace.is_ours(it)));
    let lasting = parents
        .iter()
        .filter(|it| !it.1.written.is_deleting)
        .map(|it| (it.0.clone(), Family::new()));
    let (mut families, mut wanted) = (HashMap::<_, _>::from_iter(lasting), HashSet::new());
    for child in children {
        let is_root = |key: &&Key| families.contains_key(*key);
        let parents = Vec::from_iter(
            child.origins.iter().filter(is_root).filter_map(|it| all.get_key_value(it)),
        );
        let kept = keep_child(namespace, all, &child, &parents).await;
        for (parent, _) in parents {
            match &kept {
                Ok(kept) => families.entry(parent.clone()).or_default().push(kept.clone()),
                Err(problem) => {
                    _ = rejected.insert(parent.clone(), format!("{}: {problem}", child.key))
                }
            }
        }
        wanted.extend(kept.map(|it| it.0));
    }
    let is_sure =
        |(key, it): &(&Key, &Object)| !rejected.contains_key(*key) && !it.written.leaves_children;
    let sure = HashMap::<_, _>::from_iter(
        parents.into_iter().filter(is_sure).map(|(key, it)| (&it.written.uid, key)),
    );
    for (key, object) in all {
        let it = &object.written;
        if let Some(&parent) = it.owners.first().and_then(|uid| sure.get(uid))
            && it.owners.iter().all(|uid| sure.contains_key(uid))
            && it.annotations.contains_key(DIGEST)
            && !(it.is_deleting || wanted.contains(key))
            && let Err(error) = namespace.collection(object).delete_object(&it.name, &it.uid).await
        {
            rejected
                .insert(parent.clone(), format!("{key} could not be deleted: {}", error.message));
        }
    }
    families
}

async fn keep_child(
    namespace: &Namespace,
    all: &Objects,
    child: &Child,
    parents: &[(&Key, &Object)],
) -> Result<(Key, String), String> {
    let served = namespace
        .served
        .iter()
        .find(|it| it.facts.kind == child.key.kind)
        .ok_or("its Kind cannot be a custom resource")?;
    if child
        .key
        .namespace
        .as_ref()
        .is_some_and(|it| *it != namespace.name && it != Key::DEFAULT_NAMESPACE)
    {
        return Err("it is in another namespace than its origin".into());
    }
    let key = served.key(&namespace.name, &child.key.name);

    let (mut labels, mut annotations) =
        (child.metadata.labels.clone(), child.metadata.annotations.clone());
    labels.remove(NODE);
    labels.extend(namespace.share.node.clone().map(|node| (NODE.into(), node)));
    annotations.insert(LIFECYCLE.into(), json!(child.metadata.lifecycle).to_string());
    annotations.insert(DEPENDS_ON.into(), child.metadata.depends_on.join(","));
    annotations
        .retain(|name, value| !matches!((&**name, &**value), (LIFECYCLE, "{}") | (DEPENDS_ON, "")));
    // Only a person gives consent, on the origin.
    for consent in [ADOPT, REPLACE] {
        annotations.remove(consent);
        annotations.extend(
            parents.iter().all(|it| it.1.allows(consent)).then(|| (consent.into(), "true".into())),
        );
    }
    let owners = Vec::from_iter(parents.iter().map(|it| it.1.reference()));
    let spec = without_nulls(child.spec.clone());
    let digest = short_digest(&(&labels, &annotations, &owners, &spec));
    if let Some(Object { written, .. }) = all.get(&key) {
        if !parents.iter().any(|it| written.owners.contains(&it.1.written.uid)) {
            return Err("an object of that name exists, and is not its origin's".into());
        } else if written.is_deleting
            || written.annotations.get(DIGEST) == Some(&digest) && written.spec == spec
        {
            return Ok((key, digest));
        }
    }
    annotations.insert(DIGEST.into(), digest.clone());
    let metadata = json!({"name": key.name, "labels": labels, "annotations": annotations, "ownerReferences": owners});
    let object = json!({"apiVersion": served.api_version, "kind": key.kind, "metadata": metadata, "spec": spec});
    let send = async {
        namespace.fence.check()?;
        for (key, parent) in parents {
            if namespace.change(key, |it| it.has_finalizer) != Some(true) {
                namespace.add_finalizer(key, parent).await?;
            }
        }
        namespace
            .api
            .collection(&served.api_version, Some(&namespace.name), &served.plural)
            .apply(api::MANAGER, &object)
            .await
    };
    send.await.map(|_| (key, digest)).map_err(|error| error.message)
}

/// The API drops them, and a null field is an unset one.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(map) => map
            .into_iter()
            .filter(|it| !it.1.is_null())
            .map(|(key, it)| (key, without_nulls(it)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        value => value,
    }
}

/// A parent is ready when all its children are, as it last gave them.
pub fn verdict(family: &Family, all: &Objects) -> ReadyVerdict {
    let mut verdict = ReadyVerdict::ready("Synced", format!("{} children are ready", family.len()));
    for (key, digest) in family {
        let child = all.get(key).filter(|it| {
            !it.written.is_deleting && it.written.annotations.get(DIGEST) == Some(digest)
        });
        match child.and_then(Object::current).filter(|it| it.reason != "Reconciling") {
            Some(it) if it.is_true() => {}
            Some(it) => {
                return ReadyVerdict::unready("ChildNotReady", format!("{key}: {}", it.message));
            }
            None => {
                verdict = ReadyVerdict::unready("Reconciling", "its children are being applied")
            }
        }
    }
    verdict
}
