//! Swagger 2.0 and OpenAPI 3, read as plain JSON and leniently: few descriptions are valid.

use std::collections::BTreeMap;

use delonix_model::{Code, Diagnostic};
use delonix_yaml::{Source, YamlLimits};
use serde_json::Value;

use super::path::ApiPath;
use super::shape::{ApiShape, resolve};

pub const LARGEST_SPEC: usize = 128 << 20;
pub const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

pub struct ApiSpec {
    root: Value,
    /// What the endpoint's URL ends in.
    pub(super) base: String,
    /// By the outline of each path below the base: that path, and its key in `paths`.
    paths: BTreeMap<String, (ApiPath, String)>,
}

/// One method of one path.
#[derive(Clone, Default)]
pub(super) struct ApiOperation {
    /// In capitals.
    pub method: String,
    pub path: ApiPath,
    pub body: Option<ApiShape>,
    /// The body's, if that is not plain JSON.
    pub media_type: Option<String>,
    pub answer: Option<ApiShape>,
    /// The parameters of its query, each with its schema.
    pub query: BTreeMap<String, Value>,
}

impl ApiSpec {
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let root: Value = match serde_json::from_slice(&bytes) {
            Ok(root) => root,
            Err(_) => {
                let limits = YamlLimits { document_bytes: LARGEST_SPEC, nesting: 128 };
                let first = delonix_yaml::parse(&Source::decode(name, bytes)?, &limits).next();
                first.transpose()?.map(|document| document.value).unwrap_or_default()
            }
        };
        if root.get("openapi").or(root.get("swagger")).is_none() || !root["paths"].is_object() {
            let message = format!(
                "{name} is not Swagger 2.0 or OpenAPI 3: it needs `swagger` or `openapi`, and `paths`"
            );
            return Err(Diagnostic::new(Code::BadSpec, message));
        }
        let server =
            root["basePath"].as_str().or(root["servers"][0]["url"].as_str()).unwrap_or_default();
        let base = server
            .split_once("://")
            .map_or(server, |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
        Ok(Self { base: base.trim_end_matches('/').into(), root, paths: BTreeMap::new() })
    }

    pub(super) fn has_paths_below(&self, path: &str) -> bool {
        let start = format!("{}/", path.trim_end_matches('/'));
        let mut paths = self.root["paths"].as_object().into_iter().flatten();
        self.base.is_empty() && paths.any(|(key, _)| key.starts_with(&start))
    }

    /// Only the paths that start with `base`, less that.
    pub(super) fn below(mut self, base: &str) -> Self {
        let base = base.trim_end_matches('/');
        for (key, item) in self.root["paths"].as_object().into_iter().flatten() {
            let Some(path) = key
                .strip_prefix(base)
                .filter(|rest| rest.starts_with('/'))
                .map(|it| ApiPath(it.into()))
            else {
                continue;
            };
            // Of `/a` and `/a/`, the one that has more.
            let size = |item: &Value| METHODS.iter().filter(|it| item.get(**it).is_some()).count();
            if self
                .paths
                .get(&path.outline())
                .is_none_or(|(_, other)| size(&self.root["paths"][other]) < size(item))
            {
                self.paths.insert(path.outline(), (path, key.clone()));
            }
        }
        self.base += base;
        self
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &ApiPath> {
        self.paths.values().map(|(path, _)| path)
    }

    pub(super) fn has(&self, method: &str, path: &ApiPath) -> bool {
        self.item(path).is_some_and(|(_, item)| item.get(method).is_some())
    }

    fn item<'a>(&'a self, path: &'a ApiPath) -> Option<(&'a ApiPath, &'a Value)> {
        let (own, key) = self.paths.get(&path.outline())?;
        // Paths that differ only in a parameter's name may be different things.
        let is_other = own.0.trim_end_matches('/') != path.0.trim_end_matches('/');
        let base = key.strip_suffix(&own.0).filter(|_| is_other);
        let exact = base.and_then(|base| self.root["paths"].get(format!("{base}{}", path.0)));
        Some(match exact {
            Some(item) => (path, resolve(&self.root, item)),
            None => (own, resolve(&self.root, &self.root["paths"][key])),
        })
    }

    /// The operation keeps the names that `path` has for its parameters.
    pub(super) fn operation(&self, method: &str, path: &ApiPath) -> ApiOperation {
        let mut operation = ApiOperation {
            method: method.to_uppercase(),
            path: path.clone(),
            ..ApiOperation::default()
        };
        let Some((own, item)) = self.item(path) else { return operation };
        let Some(written) = item.get(method.to_lowercase()) else { return operation };
        operation.path.0 =
            path.0.trim_end_matches('/').to_owned() + if own.0.ends_with('/') { "/" } else { "" };

        let (root, mut form) =
            (&self.root, serde_json::json!({ "properties": {}, "required": [] }));
        let listed =
            [item, written].into_iter().flat_map(|it| it["parameters"].as_array()).flatten();
        for parameter in listed.map(|it| resolve(root, it)) {
            let (name, schema) = (
                parameter["name"].as_str().unwrap_or_default(),
                parameter.get("schema").unwrap_or(parameter),
            );
            match parameter["in"].as_str() {
                Some("query") => {
                    _ = operation.query.insert(name.into(), resolve(root, schema).clone())
                }
                Some("body") => operation.body = Some(ApiShape::of(root, schema)),
                Some("formData") => {
                    form["properties"][name] = parameter.clone();
                    if let (Some(required), true) =
                        (form["required"].as_array_mut(), parameter["required"] == true)
                    {
                        required.push(name.into());
                    }
                    (operation.body, operation.media_type) =
                        (Some(ApiShape::of(root, &form)), Some(FORM.into()));
                }
                _ => {}
            }
        }
        if let Some((media_type, schema)) = content(resolve(root, &written["requestBody"])) {
            operation.body = Some(ApiShape::of(root, schema));
            operation.media_type = Some(media_type.to_owned())
                .filter(|it| !it.starts_with("application/json") && !it.contains('*'));
        }
        let answers = written["responses"].as_object().into_iter().flatten();
        let mut successes =
            answers.filter(|(status, _)| status.starts_with('2')).map(|(_, it)| resolve(root, it));
        let schema = successes.find_map(|it| it.get("schema").or_else(|| Some(content(it)?.1)));
        operation.answer = schema.map(|it| ApiShape::of(root, it)).filter(|it| !it.is_vague());
        operation
    }
}

const FORM: &str = "application/x-www-form-urlencoded";

/// The media type that suits best, and its schema. A JSON Patch is a list of operations, and no object.
fn content(message: &Value) -> Option<(&str, &Value)> {
    let rank = |name: &str| match name {
        _ if name.starts_with("application/json") && !name.contains("patch") => Some(0),
        _ if name.contains("json") && !name.contains("json-patch") || name.contains('*') => Some(1),
        FORM => Some(2),
        _ => None,
    };
    let all = message["content"]
        .as_object()?
        .iter()
        .filter_map(|(name, it)| Some((rank(name)?, name, it.get("schema")?)));
    all.min_by_key(|(rank, ..)| *rank).map(|(_, name, schema)| (name.as_str(), schema))
}
