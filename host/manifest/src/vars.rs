//! The values of `${var.NAME}`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use delonix_expr::{Failure, Output, Reference, Resolved, Segment, escaped, expand, follow};
use delonix_model::{Code, Diagnostic, each_leaf};
use serde_json::Value;

const LONGEST_CHAIN: usize = 32;

#[derive(Clone)]
pub struct Var {
    /// The error says why there is none, which matters only if the variable is used.
    pub value: Result<Value, String>,
    pub sensitive: bool,
    /// It comes from a file that others may not read.
    pub is_private: bool,
    pub file: Option<PathBuf>,
    /// What set it, if `vars` at the top of delonix.yaml does not declare it.
    pub stray_from: Option<String>,
    pub is_used: Arc<AtomicBool>,
}

#[derive(Clone, Default)]
pub struct Vars(pub BTreeMap<String, Var>);

impl Vars {
    /// A variable stays sensitive, wherever its value comes from.
    pub fn set(&mut self, name: String, value: Value, source: &str) {
        let stray = || Var { stray_from: Some(source.into()), ..Var::plain(Value::Null) };
        self.0.entry(name).or_insert_with(stray).value = Ok(value);
    }

    /// Another variable that `name` may be a typo for. Two that differ in their digits are both meant.
    pub(crate) fn nearest(&self, name: &str) -> Option<&str> {
        let stem = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        let others = self
            .0
            .iter()
            .filter(|(other, var)| var.stray_from.is_none() && stem(other) != stem(name));
        delonix_expr::suggest(name, others.map(|(other, _)| other.as_str()))
    }

    pub(crate) fn is_used(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|var| var.is_used.load(Ordering::Relaxed))
    }

    pub fn get(&self, name: &str) -> Result<&Var, Failure> {
        let found = self.0.get(name).inspect(|var| var.is_used.store(true, Ordering::Relaxed));
        let found = found.ok_or_else(|| {
            let terms = name.rsplit_once('-').filter(|(first, _)| self.0.contains_key(*first));
            if let Some((first, number)) = terms.filter(|it| it.1.parse::<u64>().is_ok()) {
                return format!(
                    "there is no variable `{name}`; to subtract, write `{first} - {number}`"
                );
            }
            match delonix_expr::suggest(name, self.0.keys().map(String::as_str)) {
                Some(near) => format!("there is no variable `{name}`; did you mean `{near}`?"),
                None => format!(
                    "there is no variable `{name}`; set it under `vars` in delonix.yaml, or with \
                     `--var {name}=VALUE`"
                ),
            }
        });
        found.map_err(Failure::unset)
    }

    /// The variable that `${var…}` names, and the part of its value that the path leads to.
    pub fn find(&self, reference: &Reference) -> Result<(&Var, &Value), Failure> {
        let Some((Segment::Field(name), path)) = reference.path.split_first() else {
            return Err("a variable is written ${var.NAME}".into());
        };
        let var = self.get(name)?;
        let value = var
            .value
            .as_ref()
            .map_err(|why| Failure::unset(format!("`{name}` has no value: {why}")))?;
        Ok((var, follow(value, path)?))
    }

    /// Fills in the variables that these variables use. An error comes with the name of one.
    pub fn interpolate(
        &mut self,
        mut written: BTreeSet<String>,
        most_bytes: usize,
    ) -> Result<(), (String, String)> {
        while let Some(name) = written.first().cloned() {
            let done = self.interpolate_one(&mut vec![name.clone()], &mut written, most_bytes);
            done.map_err(|why| (name, why.message))?;
        }
        Ok(())
    }

    /// `chain` ends with the variable, and holds those that wait for it.
    fn interpolate_one(
        &mut self,
        chain: &mut Vec<String>,
        pending: &mut BTreeSet<String>,
        most_bytes: usize,
    ) -> Result<(), Failure> {
        let name = chain.last().cloned().unwrap_or_default();
        if chain[..chain.len() - 1].contains(&name) {
            return Err(format!("variables use each other: {}", chain.join(" uses ")).into());
        } else if chain.len() > LONGEST_CHAIN {
            return Err(format!("variables use each other more than {LONGEST_CHAIN} deep").into());
        }
        let Some(mut var) = self.0.get(&name).filter(|_| pending.remove(&name)).cloned() else {
            return Ok(());
        };
        let Ok(mut value) = var.value.clone() else { return Ok(()) };
        // Any other text stays exactly as it is, with its `$${`.
        each_leaf(&mut value, &mut |leaf| {
            if leaf.as_str().is_some_and(|text| {
                !["${var.", "${var[", "${\""].iter().any(|it| text.contains(it))
            }) {
                *leaf = escaped(leaf.take());
            }
        });
        let mut resolve = |reference: &Reference, _: &str| {
            chain.push(reference.fields().next().unwrap_or_default().into());
            let done = self.interpolate_one(chain, pending, most_bytes);
            chain.pop();
            done?;
            let (used, value) = self.find(reference)?;
            var.sensitive |= used.sensitive;
            var.is_private |= used.is_private;
            Ok(Resolved::Value(value.clone()))
        };
        let problems = expand(&mut value, &["var"], Output::Text, most_bytes, &mut resolve);
        // An unset variable matters only if this one is used, and must not hide an error.
        var.value = match problems.into_iter().max_by_key(|it| !it.failure.is_unset) {
            None => Ok(value),
            Some(problem) if problem.failure.is_unset => Err(problem.failure.message),
            Some(problem) => return Err(problem.failure),
        };
        self.0.insert(name, var);
        Ok(())
    }

    pub fn sensitive_values(&self) -> impl Iterator<Item = &Value> {
        self.0.values().filter(|var| var.sensitive).filter_map(|var| var.value.as_ref().ok())
    }

    /// Each variable that is set but not declared, and whose name is close to another's, with the
    /// error that it is if no document uses it.
    pub(crate) fn strays(&self) -> impl Iterator<Item = (&str, Diagnostic)> {
        self.0.iter().filter_map(|(name, var)| {
            let (source, near) = (var.stray_from.as_ref()?, self.nearest(name)?);
            let message = format!("{source} sets `{name}`, which nothing declares or uses");
            let help =
                format!("did you mean `{near}`? If not, declare it under `vars` in delonix.yaml");
            Some((name.as_str(), Diagnostic::new(Code::MisspeltVariable, message).help(help)))
        })
    }
}

impl Var {
    pub fn plain(value: Value) -> Self {
        Self {
            value: Ok(value),
            sensitive: false,
            is_private: false,
            file: None,
            stray_from: None,
            is_used: Arc::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_reported_whatever_follows_the_reference_to_it() {
        for text in ["${var.b} ${var.missing}", "${var.b} ${var.c}", "${var.b} ${var.b}"] {
            let mut vars = Vars::default();
            for (name, value) in [("a", text), ("b", "${var.b}"), ("c", "c")] {
                vars.set(name.into(), value.into(), "a test");
            }
            let written = vars.0.keys().cloned().collect();
            let (_, why) = vars.interpolate(written, 1 << 10).unwrap_err();
            assert!(why.ends_with("each other: a uses b uses b"), "{text}: {why}");
        }
    }
}
