//! What every document has around its spec: `apiVersion`, `kind` and `metadata`.

use std::sync::LazyLock;

use delonix_model::{
    Code, Diagnostic, Errors, Facts, Key, Metadata, Namespaced, Schema, SchemaFinding, check_name,
    read_typed,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::origin::Origin;
use crate::raw::Raw;

const KEYS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];

/// A document's `metadata`, once `forEach` and `when` have been carried out.
#[derive(Deserialize, JsonSchema)]
pub struct Heading {
    /// Up to 253 letters, digits, `.`, `_` and `-`.
    name: String,
    /// For a Kind that is namespaced.
    namespace: Option<String>,
    #[serde(flatten)]
    rest: Metadata,
}

static HEADING: LazyLock<Result<Schema, String>> =
    LazyLock::new(|| Schema::new(schemars::schema_for!(Heading).to_value()));

pub(crate) fn is_heading_key(key: &str) -> bool {
    ["forEach", "when", "requires"].contains(&key)
        || HEADING.as_ref().is_ok_and(|it| it.json()["properties"].get(key).is_some())
}

#[derive(Clone)]
pub(crate) struct Envelope {
    pub kind: String,
    pub api_version: Option<String>,
    pub metadata: Value,
    pub spec: Value,
}

impl Envelope {
    /// Takes the body of `raw` apart.
    pub fn open(body: Value, raw: &mut Raw) -> Result<Self, Errors> {
        let Value::Object(mut body) = body else {
            let message = "a document must be a map, with `apiVersion`, `kind` and `metadata`";
            return Err(bad(message).at(raw.origin.value("")).into());
        };
        let [api_version, kind, metadata, spec] =
            KEYS.map(|key| body.remove(key).filter(|value| !value.is_null()));
        // With no `spec` the other keys are the spec, unless one is a misspelling.
        let complete = api_version.is_some() && kind.is_some() && metadata.is_some();
        let stray = |key: &&String| {
            spec.is_some()
                || delonix_expr::suggest(key, if complete { &KEYS[3..] } else { &KEYS }.to_vec())
                    .is_some_and(|near| !complete || near.eq_ignore_ascii_case(key))
        };
        let unknown = |key: &String| {
            Diagnostic::new(Code::UnknownField, format!("a document has no field `{key}`"))
                .at(raw.origin.key(&delonix_expr::child_pointer("", key)))
                .help(match key.as_str() {
                    "name" | "namespace" | "labels" | "annotations" | "dependsOn" | "lifecycle"
                    | "forEach" | "when" | "requires" | "machines" => "it goes under `metadata`",
                    "status" => {
                        "if this is for a cluster, make it the `spec` of a KubernetesObject"
                    }
                    "plugin" | "actual-state" | "provisioner" => {
                        "this is a Kind, and no manifest; name the manifests with -f, or move it to kinds/ or modules/"
                    }
                    _ => "the Kind's own fields go under `spec`; check the indentation",
                })
                .suggest(key, KEYS)
        };
        let strays: Errors = body.keys().filter(stray).map(unknown).collect();
        if !strays.is_empty() {
            return Err(strays);
        }
        let needs = |key: &str, what: &str| {
            bad(format!("a document needs `{key}`, {what}")).at(raw.origin.key(&format!("/{key}")))
        };
        let Some(Value::String(kind)) = kind else {
            let error = needs("kind", "the name of its Kind");
            let help = if body.contains_key("services") {
                "if this is a compose file, `convert` prints manifests for it; name those with -f"
            } else {
                "if this file is no manifest, move it to a subfolder, or list the others under `manifests` in delonix.yaml"
            };
            let is_foreign = metadata.is_none() || body.contains_key("services");
            return Err(if is_foreign { error.help(help) } else { error }.into());
        };
        let Some(metadata @ Value::Object(_)) = metadata else {
            return Err(needs("metadata", "a map with its `name`").into());
        };
        let api_version = api_version.map(|v| v.as_str().map_or_else(|| v.to_string(), Into::into));
        let spec = match spec {
            Some(spec @ Value::Object(_)) => spec,
            Some(Value::String(reference)) if reference.starts_with("${") => reference.into(),
            Some(_) => return Err(needs("spec", "if it has one, to be a map").into()),
            None => {
                raw.origin = raw.origin.clone().with_bare_spec();
                Value::Object(body)
            }
        };
        Ok(Self { kind, api_version, metadata, spec })
    }
}

/// Which of its Kind's apiVersions the document has. A lowered document may leave it empty.
pub(crate) fn api_version(
    written: Option<String>,
    facts: &Facts,
    raw: &Raw,
) -> Result<u16, Diagnostic> {
    let (kind, versions) = (&facts.kind, &facts.api_versions);
    if let Some((known, _)) = (0..=u16::MAX).zip(versions).find(|it| Some(it.1) == written.as_ref())
    {
        return Ok(known);
    }
    let message = match written {
        Some(version) if version.is_empty() && raw.depth > 0 => return Ok(0),
        Some(version) => format!("{kind} does not have the apiVersion `{version}`"),
        None => "a document needs `apiVersion`".into(),
    };
    let help = format!("{kind} takes {}", versions.join(" and "));
    Err(bad(message).at(raw.origin.value("/apiVersion")).help(help))
}

pub(crate) fn heading(
    metadata: Value,
    facts: &Facts,
    raw: &Raw,
) -> Result<(Key, Metadata), Errors> {
    let origin = &raw.origin;
    let schema = HEADING.as_ref().map_err(bad)?;
    let Heading { name, namespace, rest } = read_typed(schema, metadata).map_err(|findings| {
        findings.into_iter().map(|found| located(found, origin, "/metadata")).collect::<Errors>()
    })?;
    let at = |field: &str| origin.value(&format!("/metadata/{field}"));
    check_name(&name).map_err(|problem| bad(problem).at(at("name")))?;
    if let Some(namespace) = &namespace {
        check_name(namespace).map_err(|problem| bad(problem).at(at("namespace")))?;
    }
    let namespace = namespace.filter(|namespace| namespace != Key::DEFAULT_NAMESPACE);
    let namespace = match (facts.namespaced, namespace) {
        (Namespaced::Always, None) => Some(Key::DEFAULT_NAMESPACE.into()),
        (Namespaced::Never, Some(_)) => {
            let error = bad(format!("{} is not namespaced", facts.kind)).at(at("namespace"));
            return Err(error.help("take `namespace` out").into());
        }
        (_, namespace) => namespace,
    };
    let key = Key::new(&facts.kind, namespace.as_deref(), &name);
    match &raw.instance {
        Some(instance) => {
            Ok(instance.enrol(&key, rest).map_err(|problem| bad(problem).at(at("name")))?)
        }
        None => Ok((key, rest)),
    }
}

/// A schema's finding about the part of a document at `part`.
pub(crate) fn located(finding: SchemaFinding, origin: &Origin, part: &str) -> Diagnostic {
    let pointer = format!("{part}{}", finding.pointer);
    let place = if finding.on_key { origin.key(&pointer) } else { origin.value(&pointer) };
    Diagnostic { help: finding.help, ..Diagnostic::new(finding.code, finding.message).at(place) }
}

fn bad(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::BadDocument, message)
}
