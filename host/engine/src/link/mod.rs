//! The first stage: setting the documents beside the state. It calls no Kind.

mod by_id;
mod home;
mod instances;
mod names;
mod resource;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use delonix_manifest::{Late, Manifests};
use delonix_model::{Code, Diagnostic, Errors, Key, KeyParts, Kinds, Record};
use delonix_state::Snapshot;

pub(crate) use self::by_id::ById;
pub(crate) use self::home::{astray, real};
use self::instances::Instances;
use self::names::Names;
pub use self::resource::Resource;
use crate::request::{Goal, Request};
use crate::stack::Stack;

/// Every resource that is declared or remembered, with its record.
pub(crate) struct Linked {
    pub graph: Graph,
    /// Resources refer to each other by their places here, in all stages.
    pub resources: Vec<(Box<Resource>, Option<Box<Record>>)>,
    /// Why some documents are missing.
    pub errors: Errors,
    /// Those whose records were brought up to date, and those that `--rehome` changed.
    pub upgraded: Vec<usize>,
    pub rehomed: Vec<usize>,
}

/// What is known of the resources as a whole. It stays as [`link`] made it.
pub(crate) struct Graph {
    pub stack: Arc<Stack>,
    pub names: Names,
    pub instances: Instances,
    /// The documents whose copies are not known yet.
    pub late: Vec<Late>,
    /// What the state has of the outputs of lookups and instances.
    pub published: HashMap<Key, Record>,
    /// By the name of a secret, the resources that may store it.
    pub keepers: HashMap<String, Vec<usize>>,
    /// The stack that holds each id that is not ours.
    pub other_stacks: ById<String>,
    /// Those that have a record and no document.
    pub undeclared: Vec<usize>,
    pub files_read: BTreeSet<String>,
    /// Whether the files held any document.
    pub any_given: bool,
    /// Some documents did not load, so a name that is missing may be one of theirs.
    pub incomplete: bool,
    /// What is not declared is to be removed.
    pub prune: bool,
    /// How many names were looked for in vain.
    misses: AtomicUsize,
}

pub(crate) async fn link(
    stack: Arc<Stack>,
    kinds: &mut dyn Kinds,
    manifests: Manifests,
    snapshot: Snapshot,
    request: &Request,
) -> Result<Linked, Errors> {
    let mut graph = Graph {
        stack: stack.clone(),
        names: Names::default(),
        instances: Instances::new(manifests.instances),
        late: manifests.late,
        published: HashMap::new(),
        keepers: HashMap::new(),
        other_stacks: ById::default(),
        undeclared: Vec::new(),
        misses: AtomicUsize::new(0),
        files_read: manifests.files,
        any_given: manifests.any_given,
        incomplete: !manifests.errors.is_empty(),
        prune: (request.prune || request.goal == Goal::Nothing) && !request.offline,
    };
    let mut resources = Vec::with_capacity(manifests.documents.len());
    for declared in manifests.documents {
        let (key, kind) = (declared.key.clone(), Some(declared.kind.clone()));
        graph.instances.add_member(&declared.origins, resources.len());
        let resource =
            Resource { key, kind, declared: Some(declared), is_foreign: false, was_owned: false };
        graph.add(&resource, resources.len());
        resources.push((Box::new(resource), None));
    }
    let (mut upgraded, mut rehomed) = (Vec::new(), Vec::new());
    for (key, mut record) in snapshot.records {
        if record.unowned {
            graph.published.insert(key, *record);
            continue;
        }
        let index = graph.names.exact(&key).unwrap_or(resources.len());
        if index == resources.len() {
            let is_foreign = manifests.doomed.as_ref().is_some_and(|it| !it.contains(&key));
            let resource = Resource {
                kind: kinds
                    .find(&key.kind)
                    .await?
                    .and_then(|kind| Some(kind.of_key(&key)?.of_record(&record))),
                key,
                declared: None,
                is_foreign,
                was_owned: false,
            };
            graph.add(&resource, index);
            graph.undeclared.push(index);
            resources.push((Box::new(resource), None));
        }
        let (resource, stored) = &mut resources[index];
        if resource.is_lookup() {
            resource.was_owned = true;
            continue;
        } else if let Some(kind) = &resource.kind
            && !kind.endpoints.is_empty()
            && (record.endpoints.is_empty() || record.scope != kind.scope(None))
            && kind.is_home_of(&record)
        {
            *record = kind.at_home(&record);
            upgraded.push(index);
        }
        if request.rehome
            && let Some(at_home) = home::rehomed(&stack, resource, &record)
        {
            *record = at_home;
            rehomed.push(index);
        }
        if let Some((applied, declared)) = record.applied.as_mut().zip(resource.declared.as_ref()) {
            applied.share_with(&declared.spec);
        }
        *stored = Some(record);
    }
    (0..resources.len()).for_each(|index| _ = localise_move(&graph, &mut resources, index));
    for claim in snapshot.claims {
        graph.other_stacks.insert(&claim.scope, &claim.id, claim.stack);
    }
    Ok(Linked { graph, resources, errors: manifests.errors, upgraded, rehomed })
}

/// A member's `movedFrom` means its own earlier name, if the state knows that, and else a name in
/// the stack.
fn localise_move(
    graph: &Graph,
    resources: &mut [(Box<Resource>, Option<Box<Record>>)],
    index: usize,
) -> Option<()> {
    let (resource, record) = &resources[index];
    let declared = resource.declared.as_ref()?;
    let local = declared.instance.as_ref()?.global_name(declared.metadata.moved_from.as_ref()?);
    let former = graph.names.find(&local.parse().ok()?, Some(&resource.key));
    let is_made = record.as_ref().is_some_and(|it| it.metadata.moved_from.as_ref() == Some(&local));
    if is_made || former.is_some_and(|it| it != index && resources[it].1.is_some()) {
        resources[index].0.declared.as_mut()?.metadata.moved_from = Some(local);
    }
    Some(())
}

impl Graph {
    /// Whether a later plan of this run may have a resource of this name.
    pub fn may_come(&self, key: &Key) -> bool {
        self.is_on_unmade(key) || self.late.iter().any(|it| it.may_give(key))
    }

    pub fn is_on_unmade(&self, key: &Key) -> bool {
        self.stack.scope.is_on_unmade(key)
    }

    /// Whether some documents or machines wait for an apply.
    pub fn is_partial(&self) -> bool {
        !self.late.is_empty() || !self.stack.scope.unmade().is_empty()
    }

    pub fn add(&mut self, resource: &Resource, index: usize) {
        let KeyParts { namespace, name, .. } = &*resource.key;
        self.names.add(&resource.key, resource.kind.as_deref(), index);
        if self.stack.scope.serves_strangers && namespace.is_some() {
            self.names.home.clone_from(namespace);
        }
        if resource.kind.as_ref().is_some_and(|kind| kind.handle.may_store_secret(name)) {
            self.keepers.entry(name.clone()).or_default().push(index);
        }
    }

    /// For a name with no machine that means nothing else: its copies on all, or their members.
    pub fn copies(&self, written: &Key, user: Option<&Key>) -> Vec<usize> {
        let is_taken = written.machine().is_some()
            || self.names.find(written, user).is_some()
            || self.instances.find_for(written, user.and_then(Key::machine)).is_some();
        let copy = |machine: &String| {
            let key = written.on(Some(machine));
            self.instances
                .find(&key)
                .map_or_else(|| Vec::from_iter(self.names.find(&key, user)), |it| it.1.into())
        };
        self.names.machines.iter().filter(|_| !is_taken).flat_map(copy).collect()
    }

    /// The resource that a name on the command line means. `known` are the names of all.
    pub fn lookup<'a>(
        &self,
        written: &Key,
        known: impl Iterator<Item = &'a Key>,
    ) -> Result<usize, Diagnostic> {
        self.names.find(written, None).ok_or_else(|| {
            let error = Diagnostic::new(Code::Usage, format!("there is no resource {written}"));
            self.suggest(written, known, error)
        })
    }

    /// Adds a "did you mean" for a name that was not found.
    pub fn suggest<'a>(
        &self,
        written: &Key,
        known: impl Iterator<Item = &'a Key>,
        error: Diagnostic,
    ) -> Diagnostic {
        // Bounded, or many mistakes among many resources would take quadratic time.
        let is_shown = !self.incomplete && self.misses.fetch_add(1, Relaxed) < 20;
        let known = Vec::from_iter(known.take(if is_shown { 20_000 } else { 0 }));
        if let Some(elsewhere) = known.iter().find(|it| {
            it.kind == written.kind && it.name == written.name && it.namespace != written.namespace
        }) {
            return error.help(format!("did you mean `{elsewhere}`?"));
        }
        let known = Vec::from_iter(known.into_iter().map(Key::to_string));
        error.suggest(&written.to_string(), known.iter().map(String::as_str))
    }

    /// The manifest that may still declare what looks like an orphan.
    pub fn unread_file<'a>(&self, record: &'a Record) -> Option<&'a str> {
        let file = record.file.as_deref()?;
        let is_gone = || matches!(self.stack.scope.dir.join(file).try_exists(), Ok(false));
        (!self.files_read.contains(file) && !is_gone()).then_some(file)
    }
}
