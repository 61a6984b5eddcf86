//! Having the policies judge the documents.

use delonix_model::{Admission, Code, Diagnostic, Document, Fault, HIDDEN, Packed, each_leaf};
use serde_json::Value;

use super::{Assessment, Item, Stage};

impl Assessment {
    /// A policy holds while it is declared, and after that for as long as the state has it.
    pub(super) fn find_policies(&mut self) {
        let is_policy = |item: &Item| item.kind.as_ref().is_some_and(|it| it.admits.is_some());
        self.policies = self.indices(|item| {
            is_policy(item) && !item.is_lookup() && item.rare.moved_to.is_none() && self.stays(item)
        });
    }

    pub(super) async fn admit(&mut self, batch: &[usize]) {
        for policy in self.policies.clone() {
            let Some(kind) = self.items[policy].kind.clone() else { continue };
            let admits = kind.admits.as_deref().unwrap_or_default();
            let is_judged = |index: &usize| {
                let item = &self.items[*index];
                item.declared.is_some()
                    && !item.is_lookup()
                    && item.stage >= Stage::Desired
                    && item.problem.is_none()
                    && *index != policy
                    && admits.iter().any(|kind| kind == "*" || *kind == item.key.kind)
            };
            let judged: Vec<_> = batch.iter().copied().filter(is_judged).collect();
            let documents = judged.iter().map(|&index| self.items[index].masked()).collect();
            let answers = kind.handle.admit(self.items[policy].as_policy(), documents).await;
            for (index, answer) in judged.into_iter().zip(answers) {
                self.take_admission(policy, index, answer);
            }
        }
    }

    fn take_admission(&mut self, policy: usize, index: usize, answer: Result<Admission, Fault>) {
        let (policy, item) = (&self.items[policy].key, &self.items[index]);
        let refusal = match answer {
            Ok(Admission::Allow) => return,
            Ok(Admission::Warn(warning)) => {
                let warning =
                    item.error(Code::PolicyWarned, format!("goes against {policy}: {warning}"));
                return self.warnings.push(warning);
            }
            Ok(Admission::Refuse(fault)) => {
                item.fault(fault, Code::NotAdmitted, &format!("is refused by {policy}"))
            }
            Err(fault) => {
                item.fault(fault, Code::NotAdmitted, &format!("could not be judged by {policy}"))
            }
        };
        self.reject(index, Diagnostic { code: Code::NotAdmitted, ..refusal }.into());
    }
}

impl Item {
    fn with_spec(&self, spec: Packed) -> Document {
        let versions = self.kind.iter().flat_map(|kind| &kind.facts().api_versions);
        Document {
            key: self.key.clone(),
            api_version: versions.take(1).cloned().collect(),
            metadata: self.metadata().to_fields(),
            spec,
            unknown: self.unknown.to_vec(),
            sensitive: self.sensitive.to_vec(),
        }
    }

    fn as_policy(&self) -> Document {
        match (&self.declared, &self.record) {
            (None, Some(record)) => self.with_spec(record.written()),
            _ => self.with_spec(self.wanted.fields.clone()),
        }
    }

    fn masked(&self) -> Document {
        let mut spec = self.wanted.fields.to_value();
        for pointer in &self.sensitive {
            spec.pointer_mut(pointer).into_iter().for_each(mask);
        }
        self.with_spec(serde_json::from_value(spec).unwrap_or_default())
    }
}

/// Keeps the shape, so that the policy can still read the rest.
fn mask(value: &mut Value) {
    each_leaf(value, &mut |leaf| {
        if !leaf.is_null() {
            *leaf = HIDDEN.into();
        }
    });
}
