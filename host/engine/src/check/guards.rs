//! Refusals that need no look at the machine, and so come before any Kind is asked.

use std::collections::{BTreeMap, BTreeSet};

use delonix_model::{Code, Diagnostic, Errors};

use crate::link::{Linked, astray};
use crate::request::{Goal, Request};

/// For ids that were recorded on another machine, or for another endpoint. Each place is told once.
pub fn strayed(linked: &Linked) -> Errors {
    let mut told = BTreeSet::new();
    let refusals = linked.resources.iter().filter_map(|(resource, record)| {
        let record = record.as_ref()?;
        let refusal = astray(&linked.graph.stack, resource, record)?;
        told.insert((&resource.key.kind, &record.scope)).then_some(refusal)
    });
    refusals.collect()
}

/// Why what is not declared may not be removed: an orphan may only look like one.
pub fn unsafe_removal(linked: &Linked, request: &Request) -> Errors {
    let graph = &linked.graph;
    if request.prune && !graph.any_given {
        let error = Diagnostic::new(Code::UnsafePrune, "--prune was given no documents");
        error.help("to remove everything that the stack owns, use `destroy`").into()
    } else if request.prune {
        unread_files(linked, |file| format!("add `-f {file}`, or delete that file"))
    } else if request.goal == Goal::Nothing && !graph.files_read.is_empty() {
        unread_files(linked, |_| {
            "`destroy` takes the whole stack; to do that, leave `-f` out".into()
        })
    } else {
        Errors::new()
    }
}

fn unread_files(linked: &Linked, help: impl Fn(&str) -> String) -> Errors {
    let mut unread = BTreeMap::new();
    for (resource, record) in linked.graph.undeclared.iter().map(|&index| &linked.resources[index])
    {
        let record = record.as_ref().filter(|_| !resource.is_foreign);
        let file = record.and_then(|record| linked.graph.unread_file(record));
        unread.extend(file.map(|file| (file, &resource.key)));
    }
    let refuse = |(file, key)| {
        let problem = format!("would be removed, but it came from {file}, which was not read");
        Diagnostic::about(key, Code::UnsafePrune, problem).help(help(file))
    };
    unread.into_iter().map(refuse).collect()
}
