//! The objects that one process, or a group of replicas, takes.

use std::collections::BTreeSet;

use delonix_model::{Code, Diagnostic, Errors, check_name};
use delonix_project::Catalogue;

use crate::api::short_digest;

#[derive(Clone, Default)]
pub struct Share {
    /// The names of its Kinds; none means all.
    pub only: BTreeSet<String>,
    /// Without one, it takes the objects that name no node.
    pub node: Option<String>,
    /// The namespaces that it serves; none means all.
    pub namespaces: BTreeSet<String>,
}

impl Share {
    /// A Kind may be given by any of its names.
    pub async fn new(
        catalogue: &mut Catalogue,
        kinds: &[String],
        node: Option<String>,
        namespaces: &[String],
    ) -> Result<Self, Errors> {
        if let Some(node) = node.as_ref().filter(|it| !is_label_value(it)) {
            let error = Diagnostic::new(
                Code::Usage,
                format!("no object can be labelled with the node {node:?}"),
            );
            return Err(error
                .help("use up to 63 letters and digits, with `.`, `_` or `-` between them")
                .into());
        }
        let mut only = BTreeSet::new();
        for name in kinds {
            let entry = catalogue.find(name).await?.ok_or_else(|| catalogue.unknown(name))?;
            only.insert(entry.facts().kind.clone());
        }
        Ok(Self { only, node, namespaces: namespaces.iter().cloned().collect() })
    }

    pub fn has_kind(&self, kind: &str) -> bool {
        self.only.is_empty() || self.only.contains(kind)
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.contains(name)
    }

    /// Also the name of its Lease. It stays when a namespace is added, so that the operator with
    /// the longer list waits for the one that it replaces.
    pub fn name(&self) -> String {
        match (&self.node, self.only.is_empty()) {
            (None, true) => "delonix-host".into(),
            _ => format!("delonix-host-{}", short_digest(&(&self.node, &self.only))),
        }
    }
}

fn is_label_value(text: &str) -> bool {
    check_name(text).is_ok() && text.len() <= 63 && text.trim_matches(['.', '_', '-']) == text
}
