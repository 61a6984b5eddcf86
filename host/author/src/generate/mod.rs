//! `kind generate`: a package of YAML Kinds from an OpenAPI description.
//!
//! `spec` and `shape` read the description, `resources` finds what can be managed, `fields` and
//! `listing` work out each one, `links` ties them together, and `steps` writes their files.

mod definition;
mod emit;
mod examples;
mod fields;
mod folder;
mod hints;
mod identity;
mod links;
mod listing;
mod model;
mod path;
mod resources;
mod shape;
mod spec;
mod steps;

use std::collections::BTreeMap;

use delonix_model::{Code, Diagnostic};
use serde::Serialize;

pub use self::folder::write;
pub use self::hints::Hints;
pub use self::spec::{ApiSpec, LARGEST_SPEC};

/// The same input gives the same files.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Generated {
    /// The text of each Kind, by its file's name.
    #[serde(skip)]
    pub files: BTreeMap<String, String>,
    pub kinds: Vec<GeneratedKind>,
    pub left_out: Vec<Omission>,
    /// What the endpoint's URL must end in.
    pub base: String,
}

#[derive(Serialize)]
pub struct GeneratedKind {
    pub kind: String,
    pub path: String,
    /// What the description does not say, and no hint did.
    pub guesses: Vec<String>,
}

#[derive(Serialize)]
pub struct Omission {
    pub path: String,
    pub reason: String,
}

/// `package` is the name of the package, and of the endpoint that its Kinds call. `path` is that of
/// the endpoint's URL, if it has one yet.
pub fn generate(
    spec: ApiSpec,
    package: &str,
    path: &str,
    hints: &Hints,
) -> Result<Generated, Diagnostic> {
    let is_repeated = hints.base.is_empty() && spec.has_paths_below(path);
    let spec = spec.below(if is_repeated { path } else { &hints.base });
    let (mut resources, mut left_out) = resources::find(&spec, package, hints)?;
    links::link(&mut resources);
    let (mut files, mut kinds) = (BTreeMap::new(), Vec::new());
    for resource in &resources {
        let (file, path) = (format!("{}.yaml", resource.kebab), resource.item.to_string());
        let text = steps::definition(resource, &resources, package, hints).to_string();
        match delonix_plugin::load((&file, text.as_bytes()), &[])
            .err()
            .and_then(|it| it.into_iter().next())
        {
            None => {
                files.insert(file, text);
                kinds.push(GeneratedKind {
                    kind: resource.kind.clone(),
                    path,
                    guesses: resource.guesses.clone(),
                });
            }
            Some(error) if hints.names(&resource.name) => {
                let error = Diagnostic::from(error);
                let message =
                    format!("with its hints, {} would not load: {}", resource.kind, error.message);
                return Err(Diagnostic { code: Code::BadSpec, message, ..error });
            }
            Some(error) => left_out.push(Omission {
                path,
                reason: format!("its Kind would not load: {}", error.message),
            }),
        }
    }
    Ok(Generated { files, kinds, left_out, base: spec.base })
}
