//! Modules: the project's own in `modules/`, and strangers' in `kinds/`.

use std::path::{Path, PathBuf};

use delonix_model::{
    Code, Diagnostic, Errors, Extras, Facts, Form, Module, Namespaced, StackGroup, digest_of,
};
use delonix_plugin::{ModuleDefinition, plural};
use delonix_runtime::Component;

use super::Catalogue;
use crate::files::{YAML, is_module, list};

impl Catalogue {
    /// The folder may hold manifests too, as it could before there were modules.
    pub(super) fn module_files(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        let dir = self.project.modules_dir();
        let files = if dir.is_dir() { list(&dir, Some(YAML))? } else { Vec::new() };
        Ok(files.into_iter().filter(|path| is_module(path)).collect())
    }

    /// `near` is the directory of the file, if it is one.
    pub(super) fn load_module(
        &self,
        source: &str,
        bytes: &[u8],
        near: Option<&Path>,
    ) -> Result<Component, Errors> {
        let locate = |error| Diagnostic { code: Code::BadDefinition, ..Diagnostic::from(error) };
        let (definition, file) = delonix_plugin::load_module(source, bytes)
            .map_err(|errors| errors.into_iter().map(locate).collect::<Errors>())?;
        let facts = facts(definition);
        if let Some(problem) = facts.problems().first() {
            return Err(Diagnostic::new(
                Code::BadFacts,
                format!("cannot load {source}: {problem}"),
            )
            .into());
        }
        let real = |dir: &Path| dir.canonicalize().ok();
        let is_trusted =
            near.and_then(real).is_some_and(|dir| Some(dir) == real(&self.project.modules_dir()));
        let module = Module { body: file.value, map: file.map.into(), is_trusted };
        Ok(self.interpreter.module(digest_of(bytes), facts, module))
    }
}

fn facts(definition: ModuleDefinition) -> Facts {
    let (schema, header) = (definition.schema(), definition.header);
    let mut group = plural(&header.kind);
    group.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    let group =
        if group.eq_ignore_ascii_case(&header.plural) { group } else { header.plural.clone() };
    Facts {
        domain: header.api_version.split('/').next().unwrap_or_default().into(),
        kind: header.kind,
        plural: header.plural,
        short: header.short,
        aliases: header.aliases,
        api_versions: vec![header.api_version],
        version: header.version,
        form: Form::Sugar(definition.kinds),
        namespaced: Namespaced::Never,
        stack_group: StackGroup::Keys(vec![group]),
        schema,
        extras: Extras {
            outputs: definition.outputs.into_iter().map(|name| (name, String::new())).collect(),
            ..Extras::default()
        },
    }
}
