//! From the text of the files to raw documents.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use delonix_model::{ArcStr, Code, Diagnostic, Errors, Key, mask, speaks_of_secrets};
use delonix_yaml::{Source, YamlDocument, YamlNode};
use rayon::prelude::*;
use serde_json::Value;

use crate::budget::{Found, InputBudget, InputLimits, too_many};
use crate::origin::Origin;
use crate::raw::Raw;
use crate::scope::Scope;

/// Fewer documents than this are not worth waking another thread for.
pub(crate) const FEWEST_FOR_A_CORE: usize = 64;

/// What was read, before any Kind has seen it.
#[derive(Clone, Default)]
pub struct Sources {
    pub(crate) documents: Vec<Raw>,
    /// The files, named as the state names them.
    pub files: BTreeSet<String>,
    pub errors: Errors,
}

struct File {
    /// As the state has it.
    name: Option<ArcStr>,
    discreet: bool,
    documents: Vec<Found>,
}

impl File {
    /// Its text has its room already.
    pub fn new(
        source: &Arc<Source>,
        name: Option<ArcStr>,
        budget: &mut InputBudget,
    ) -> Result<Self, Diagnostic> {
        let documents = budget.split(source)?;
        Ok(Self { name, discreet: speaks_of_secrets(source.text()), documents })
    }
}

/// The documents of a run. A list is counted as one until it is read.
struct DocumentCount<'a> {
    count: AtomicUsize,
    limits: &'a InputLimits,
}

impl DocumentCount<'_> {
    fn is_past_limit(&self) -> bool {
        self.count.load(Relaxed) > self.limits.documents
    }

    /// `None` if the document is empty, or there are too many.
    fn read(&self, found: &Found) -> Option<Result<YamlDocument, delonix_yaml::Error>> {
        let outline = match found {
            _ if self.is_past_limit() => return None,
            Ok(part) => part.outline(&self.limits.yaml)?,
            Err(error) => Err(*error.clone()),
        };
        let outline = match outline {
            Ok(outline) => outline,
            Err(error) => return Some(Err(error)),
        };
        if let listed @ 2.. = documents_in(outline.root()) {
            self.count.fetch_add(listed - 1, Relaxed);
        }
        if self.is_past_limit() { None } else { outline.expand() }
    }
}

/// How many `Sources::add` will find.
fn documents_in(node: YamlNode) -> usize {
    let items = match node.get("kind").and_then(YamlNode::text) {
        Some(kind) if is_list(kind) => node.get("items").and_then(YamlNode::items),
        _ => node.items(),
    };
    items.map_or(1, |items| items.map(documents_in).sum())
}

fn is_list(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("list")
}

impl Sources {
    /// The documents of files whose text `budget` has taken, each with its name in the state.
    pub fn add_files(&mut self, read: Vec<(Arc<Source>, Option<ArcStr>)>, mut budget: InputBudget) {
        let files = read.into_iter().map(|(source, name)| File::new(&source, name, &mut budget));
        match files.collect::<Result<_, _>>() {
            Ok(files) => self.parse(budget.limits, files),
            Err(error) => self.errors.push(error),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// Each document as a file of its own, named by its key.
    pub fn given(scope: &Scope, documents: &[(Key, Value)]) -> Self {
        let (mut sources, mut budget) = (Self::default(), InputBudget::new(&scope.limits));
        let mut files = Vec::new();
        for (key, document) in documents {
            let source = Source::decode(&key.to_string(), document.to_string().into());
            let file = source.map_err(Diagnostic::from).and_then(|source| {
                budget.take(source.text().len())?;
                File::new(&source, None, &mut budget)
            });
            match file {
                Ok(file) => files.push(file),
                Err(error) => sources.errors.push(error.of(key)),
            }
        }
        sources.parse(&scope.limits, files);
        sources
    }

    /// On all the cores.
    fn parse(&mut self, limits: &InputLimits, files: Vec<File>) {
        let all = files.iter().flat_map(|file| file.documents.iter().map(move |it| (file, it)));
        let all: Vec<_> = all.collect();
        let tally = DocumentCount { count: all.len().into(), limits };
        let all = all.into_par_iter().with_min_len(FEWEST_FOR_A_CORE);
        let shares = all.fold(Self::default, |mut share, (file, found)| {
            match tally.read(found) {
                None => {}
                Some(Ok(YamlDocument { value, map })) => {
                    share.add(value, Origin::new(map.into(), file.name.clone(), file.discreet));
                }
                Some(Err(error)) if file.discreet => share.errors.push(mask(error.into())),
                Some(Err(error)) => share.errors.push(error.into()),
            }
            share
        });
        let shares: Vec<_> = shares.collect();
        if tally.is_past_limit() {
            return self.errors.push(too_many(limits));
        }
        for share in shares {
            self.documents.extend(share.documents);
            self.errors.extend(share.errors);
        }
    }

    /// Opens up a `List`, as kubectl prints one, and a bare list, as JSON files have.
    fn add(&mut self, mut body: Value, origin: Origin) {
        let is_list = body["kind"].as_str().is_some_and(is_list);
        let (items, at) = match &mut body {
            // A saved plan may well lie in the folder that it was made from.
            Value::Object(saved) if saved.contains_key("delonixPlan") => return,
            Value::Array(items) => (std::mem::take(items), ""),
            Value::Object(list) if is_list => match list.remove("items") {
                Some(Value::Array(items)) => (items, "/items"),
                _ => {
                    let error =
                        Diagnostic::new(Code::BadDocument, "a List needs a list of `items`");
                    return self.errors.push(error.at(origin.value("")));
                }
            },
            _ => return self.documents.push(Raw::new(&body, origin)),
        };
        for (index, item) in items.into_iter().enumerate() {
            self.add(item, origin.item(&format!("{at}/{index}")));
        }
    }
}
