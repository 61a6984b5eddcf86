//! The author's cases, and the files that hold them.

mod expansion;
mod run;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use delonix_model::{Code, Diagnostic, Errors, Fields, Schema, read_typed};
use delonix_plan::Action;
use delonix_project::Project;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::http::{Injection, Stub};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    /// The Kind that the cases are for. They are left out of any other Kind's test.
    plugin: Option<String>,
    /// CaseHub's name for what its tests run on. A throwaway world has both files and HTTP.
    #[serde(rename = "infrastructure")]
    _infrastructure: Option<String>,
    #[serde(default)]
    setup: Setup,
    tests: Vec<TestCase>,
}

/// What all the cases of a file share.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Setup {
    /// Answers that come after a case's own.
    stubs: Vec<Stub>,
    variables: Variables,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Variables {
    /// Values for the fields that a case's spec leaves out.
    spec: Fields,
    /// Unused, since a Kind sees no credential.
    #[serde(rename = "auth")]
    _auth: Fields,
}

impl Setup {
    fn apply_to(&self, mut case: TestCase) -> TestCase {
        case.given.http.extend_from_slice(&self.stubs);
        let own = std::mem::replace(&mut case.spec, self.variables.spec.clone());
        case.spec.extend(own);
        case
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestCase {
    pub name: String,
    #[serde(default)]
    spec: Fields,
    /// What the world holds first.
    #[serde(default)]
    given: Given,
    /// Scripted answers. If a write is among them, the action makes one whatever it finds.
    #[serde(default)]
    expectations: Vec<Stub>,
    #[serde(rename = "fault-injection")]
    fault_injection: Option<Injection>,
    action: CaseAction,
    assert: Assertion,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Given {
    /// Other documents, declared beside the one under test.
    documents: Vec<Value>,
    /// A spec that has been applied already.
    applied: Option<Fields>,
    /// Files by path, written after that.
    files: BTreeMap<String, String>,
    /// Scripted answers to requests.
    http: Vec<Stub>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum CaseAction {
    Provision,
    Deprovision,
    ActualState,
    Validate,
    /// For a module.
    Expand,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(extend("minProperties" = 1))]
struct Assertion {
    provision: Option<CaseEnding>,
    deprovision: Option<CaseEnding>,
    validate: Option<CaseEnding>,
    /// How the resource stands after the action.
    actual_state: Option<ExpectedState>,
    /// What a plan says after the action.
    plan: Option<Action>,
    /// A regular expression, or text, that an error must hold.
    error_matches: Option<String>,
    /// The text of files after the action; null for one that must not exist.
    #[serde(default)]
    files: BTreeMap<String, Option<String>>,
    /// All that a module expands to, each with its `kind`, its name, and whatever else is to be checked.
    documents: Option<Vec<Value>>,
    #[serde(default)]
    outputs: Fields,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CaseEnding {
    Success,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum ExpectedState {
    Present,
    Absent,
    Drifted,
    Unknown,
}

/// The cases for a Kind, from a file or from the YAML files of a directory.
pub fn read_cases(
    project: &Project,
    path: &Path,
    is_for: impl Fn(&str) -> bool,
) -> Result<Vec<TestCase>, Errors> {
    let mut files: Vec<PathBuf> = match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|it| delonix_project::is_yaml(it))
            .collect(),
        Err(_) => vec![path.into()],
    };
    files.sort();
    let schema = Schema::new(schemars::schema_for!(CaseFile).to_value())
        .map_err(|problem| Diagnostic::new(Code::BadValue, problem))?;
    let mut cases = Vec::new();
    for file in files {
        let Some(document) = project.read_single(&file)? else { continue };
        let read = read_typed::<CaseFile>(&schema, document.value);
        let file = read.map_err(|findings| {
            findings.into_iter().map(|it| it.locate(&document.map)).collect::<Errors>()
        })?;
        if file.plugin.as_deref().is_none_or(&is_for) {
            cases.extend(file.tests.into_iter().map(|case| file.setup.apply_to(case)));
        }
    }
    Ok(cases)
}
