//! The objects of one namespace, as the watches have shown them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Weak};

use delonix_model::{Key, locked};
use tokio::sync::Notify;

use crate::api::Api;
use crate::definition::Served;
use crate::entries::Entries;
use crate::lease::Fence;
use crate::object::Object;
use crate::{Share, api};

pub type Namespaces = Mutex<BTreeMap<String, Arc<Namespace>>>;

/// The objects of one namespace. For those of this share, the status here is newer than the API's.
pub struct Namespace {
    pub name: String,
    pub stack: String,
    pub api: Api,
    pub share: Share,
    pub fence: Fence,
    pub served: Vec<Arc<Served>>,
    pub objects: Mutex<BTreeMap<Key, Object>>,
    /// The Kinds whose objects the operator may not list, and so does not know.
    pub forbidden: Arc<Mutex<BTreeSet<String>>>,
    pub entries: Entries,
    pub has_news: AtomicBool,
    pub wake: Notify,
    pub all: Weak<Namespaces>,
}

impl Namespace {
    pub fn all(&self) -> Vec<Arc<Self>> {
        self.all.upgrade().map(|all| locked(&all).values().cloned().collect()).unwrap_or_default()
    }

    pub fn is_ours(&self, object: &Object) -> bool {
        self.share.has_namespace(&self.name)
            && self.share.has_kind(&object.served.facts.kind)
            && object.node() == self.share.node.as_ref()
    }

    pub fn change<T>(&self, key: &Key, change: impl FnOnce(&mut Object) -> T) -> Option<T> {
        locked(&self.objects).get_mut(key).map(change)
    }

    pub fn tell_news(&self) {
        self.has_news.store(true, SeqCst);
        self.wake.notify_one();
    }

    pub fn take(&self, mut object: Object) {
        let key = object.key();
        let merge = |known: &mut Object| {
            let is_same = known.written.uid == object.written.uid;
            let is_news = known.written != object.written;
            (is_same && (self.is_ours(known) || known.saved == object.saved)).then(|| {
                (known.written, known.has_finalizer) =
                    (object.written.clone(), object.has_finalizer);
                is_news
            })
        };
        if let Some(is_news) = self.change(&key, merge).flatten() {
            if is_news {
                self.tell_news();
            }
            return;
        }
        object.unread_tag =
            object.status.record.as_ref().and_then(|it| it.sealed.as_deref().map(Into::into));
        locked(&self.objects).insert(key, object);
        self.tell_news();
    }

    /// Reads the state Secrets that have not been read yet. What cannot be read must not be taken
    /// for lost, so it fails this namespace's pass, and no other's.
    pub async fn unseal(&self) -> api::Result<()> {
        let unread = |(key, it): (&Key, &Object)| {
            Some((key.clone(), it.unread_tag.clone()?, self.vault(it)))
        };
        let unread = Vec::from_iter(locked(&self.objects).iter().filter_map(unread));
        for (key, tag, vault) in unread {
            // If it is lost, the next change writes what it knows again.
            let hidden = vault.get(&tag).await?;
            self.change(&key, |object| {
                if object.unread_tag.take_if(|unread| *unread == tag).is_some() {
                    object.hidden = hidden;
                }
            });
        }
        Ok(())
    }
}
