//! Writing an object's status and finalizer.

use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Key, Record};
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;

use crate::api::{self, Collection, Result};
use crate::condition::ReadyVerdict;
use crate::names::{FINALIZER, NODE};
use crate::namespace::Namespace;
use crate::object::Object;
use crate::vault::Vault;

impl Namespace {
    pub fn collection(&self, object: &Object) -> Collection {
        self.api.collection(&object.served.api_version, Some(&self.name), &object.served.plural)
    }

    pub fn vault(&self, object: &Object) -> Vault {
        let secrets = self.api.collection("v1", Some(&self.name), "secrets");
        Vault { secrets, name: format!("delonix-state-{}", object.written.uid) }
    }

    /// The object as it is when its turn has come. `None` if it is gone.
    async fn in_turn(&self, key: &Key) -> Result<Option<(Object, OwnedMutexGuard<()>)>> {
        let Some(turn) = self.change(key, |it| it.turn.clone()) else { return Ok(None) };
        let guard = turn.clone().lock_owned().await;
        self.fence.check()?;
        let object = self.change(key, |it| it.clone()).filter(|it| Arc::ptr_eq(&it.turn, &turn));
        Ok(object.map(|object| (object, guard)))
    }

    pub async fn remember(&self, key: &Key, mut record: Option<Record>) -> Result<()> {
        // No change may begin that nothing would remember.
        let if_gone = match record.as_ref().is_some_and(|it| it.intent.is_some()) {
            true => Err(Diagnostic::new(Code::StateUnusable, format!("{key} has been deleted"))),
            false => Ok(()),
        };
        let Some((mut object, _turn)) = self.in_turn(key).await? else { return if_gone };
        let is_first = record.is_some() && object.saved.record.is_none();
        let version = if is_first { Some(self.claim(key, &object).await?) } else { None };

        let (saved, vault) = (object.saved.record.clone().unwrap_or_default(), self.vault(&object));
        let hidden = record.as_mut().and_then(|it| Some(it.sealed.take()?.to_string()));
        if let (Some(record), Some(hidden)) = (&mut record, &hidden) {
            let before = saved.sealed.as_deref().zip(object.hidden.as_deref());
            record.sealed = Some(vault.put(hidden, before, Some(object.reference())).await?.into());
        }
        // Losing such an outcome costs only a look, so it waits to be written with the condition.
        let may_wait = !is_first
            && record.as_ref().is_some_and(|it| {
                it.intent.is_none() && (&it.id, &it.sealed) == (&saved.id, &saved.sealed)
            });
        (object.status.record, object.status.node) = (record, self.share.node.clone());
        if object.current().is_none() {
            object.set_ready(ReadyVerdict::unready("Reconciling", "it is being applied"));
        }
        if !may_wait && !self.save(key, &object, version).await? {
            return vault.remove().await.and(if_gone);
        }
        let is_unused = saved.sealed.is_some() && hidden.is_none();
        let is_deleting = self.change(key, |it| {
            if it.written.uid == object.written.uid {
                (it.status, it.hidden) = (object.status, hidden);
            }
            it.written.is_deleting
        });
        if is_first && is_deleting == Some(true) {
            // There is something to remove after all.
            self.tell_news();
        }
        if is_unused { vault.remove().await } else { Ok(()) }
    }

    /// Gives a version of the object that has the finalizer, and that no other node may take.
    async fn claim(&self, key: &Key, object: &Object) -> Result<Value> {
        let found = match self.add_finalizer(key, object).await? {
            Some(found) => found,
            None => self.collection(object).get(&key.name).await?.unwrap_or_default(),
        };
        let (metadata, status, node) =
            (&found["metadata"], &found["status"], self.share.node.as_deref());
        let is_free = status["scope"].is_null() || status["node"].as_str() == node;
        match is_free && metadata["labels"][NODE].as_str() == node {
            true => Ok(metadata["resourceVersion"].clone()),
            false => {
                Err(Diagnostic::new(Code::StateUnusable, format!("{key} is no longer this node's")))
            }
        }
    }

    /// With a version, only if that is still the object's. False if the object is gone.
    async fn save(&self, key: &Key, object: &Object, version: Option<Value>) -> Result<bool> {
        let (it, status) = (&object.written, object.status.to_json());
        let test =
            |version| json!({"op": "test", "path": "/metadata/resourceVersion", "value": version});
        let mut steps = Vec::from_iter(version.map(test));
        steps.push(match object.status.is_damaged {
            true => {
                json!({"op": "add", "path": "/status/conditions", "value": status["conditions"]})
            }
            false => json!({"op": "add", "path": "/status", "value": status}),
        });
        let patched = self.collection(object).patch(&it.name, &it.uid, true, steps).await?;
        self.change(key, |known| {
            if known.written.uid == it.uid {
                (known.status, known.saved) = (object.status.clone(), object.status.clone());
            }
        });
        Ok(patched.is_some())
    }

    /// Writes the status, with a verdict on this generation, if that differs from what the API has.
    pub async fn report(&self, key: Key, generation: i64, verdict: ReadyVerdict) -> Result<()> {
        let Some((mut object, _turn)) = self.in_turn(&key).await? else { return Ok(()) };
        if object.written.generation == generation && self.is_ours(&object) {
            object.set_ready(verdict);
            if object.status != object.saved {
                self.save(&key, &object, None).await?;
            }
        }
        Ok(())
    }

    /// Gives the object, if it had to be written.
    pub async fn add_finalizer(&self, key: &Key, object: &Object) -> Result<Option<Value>> {
        if object.has_finalizer {
            return Ok(None);
        }
        let (served, it) = (&object.served, &object.written);
        // With its uid, this cannot make the object again.
        let metadata = json!({"name": it.name, "uid": it.uid, "finalizers": [FINALIZER]});
        let part = json!({"apiVersion": served.api_version, "kind": served.facts.kind, "metadata": metadata});
        let found =
            self.collection(object).apply(&format!("{}-finalizer", api::MANAGER), &part).await?;
        self.change(key, |known| known.has_finalizer |= known.written.uid == it.uid);
        Ok(Some(found))
    }

    pub async fn restore_finalizer(&self, key: Key) -> Result<()> {
        let Some((object, _turn)) = self.in_turn(&key).await? else { return Ok(()) };
        self.add_finalizer(&key, &object).await.map(drop)
    }

    /// Lets a deleted object go, unless a change to its resource has begun after all.
    pub async fn remove_finalizer(&self, key: Key, with_record: bool) -> Result<()> {
        let Some((object, _turn)) = self.in_turn(&key).await? else { return Ok(()) };
        if !object.written.is_deleting || !with_record && object.status.record.is_some() {
            return Ok(());
        }
        let (objects, it) = (self.collection(&object), &object.written);
        let found = objects.get(&it.name).await?.unwrap_or_default();
        let finalizers = found["metadata"]["finalizers"].as_array().map_or(&[][..], Vec::as_slice);
        let Some(at) = finalizers.iter().position(|it| it == FINALIZER) else { return Ok(()) };
        let path = format!("/metadata/finalizers/{at}");
        let steps = vec![
            json!({"op": "test", "path": path, "value": FINALIZER}),
            json!({"op": "remove", "path": path}),
        ];
        objects.patch(&it.name, &it.uid, false, steps).await?;
        self.change(&key, |known| known.has_finalizer &= known.written.uid != it.uid);
        // A write that the deletion cut short may have left one that no status names.
        self.vault(&object).remove().await
    }
}
