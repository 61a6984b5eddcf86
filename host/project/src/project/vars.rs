//! Gathering the variables from `delonix.yaml` and the command line.

use std::collections::BTreeSet;

use delonix_linux::path::is_private;
use delonix_manifest::{Var, Vars};
use delonix_model::{Code, Diagnostic, Errors};
use serde_json::Value;

use super::Project;
use super::setting::Setting;

/// `delonix.yaml`, then each `--var-file`, then each `--var`.
pub fn gather(project: &Project) -> Result<Vars, Errors> {
    // Those that are written in YAML may use others. The rest are data.
    let (mut vars, mut written) = (Vars::default(), BTreeSet::new());
    for (name, value) in &project.config.vars {
        let (var, is_written) = read(project, value).map_err(|problem| {
            Diagnostic::new(Code::BadConfig, format!("the variable `{name}` {problem}"))
                .at(project.config_place(&delonix_expr::child_pointer("/vars", name)))
        })?;
        written.extend(is_written.then(|| name.clone()));
        let environment =
            project.options.env.as_ref().filter(|_| !project.base_vars.contains(name));
        let stray_from = environment.map(|it| format!("the environment `{it}`"));
        vars.0.insert(name.clone(), Var { stray_from, ..var });
    }
    for file in &project.options.var_files {
        let Some(document) = project.read_single(&project.argument_path(file))? else {
            continue;
        };
        let Value::Object(values) = document.value else {
            let message = "a --var-file must be a YAML map, with lines such as `name: value`";
            let place = delonix_model::masked(document.map.value(""));
            return Err(Diagnostic::new(Code::BadConfig, message).at(place).into());
        };
        written.extend(values.keys().cloned());
        values.into_iter().for_each(|(name, value)| vars.set(name, value, &file.to_string_lossy()));
    }
    for (name, text) in &project.options.vars {
        // `--var name=` and `--var name=null` mean that text, not an unset variable.
        let value = Some(delonix_yaml::scalar(text)).filter(|value| !value.is_null());
        vars.set(name.clone(), value.unwrap_or_else(|| text.as_str().into()), "--var");
        written.remove(name);
    }
    vars.interpolate(written, project.config.limits.input().yaml.document_bytes).map_err(
        |(name, why)| {
            let place = project.config_place(&delonix_expr::child_pointer("/vars", &name));
            Diagnostic::new(
                Code::BadConfig,
                format!("the variable `{name}` cannot be filled in: {why}"),
            )
            .at(place.filter(|_| project.config.vars.contains_key(&name)))
        },
    )?;
    Ok(vars)
}

const KEYS: [&str; 5] = ["env", "file", "value", "default", "sensitive"];

/// With whether its value is written there.
fn read(project: &Project, written: &Value) -> Result<(Var, bool), String> {
    // A misspelt `sensitive` must not turn a secret into a plain map.
    let meant = |key: &String| delonix_expr::suggest(key, KEYS);
    let describes = |map: &&serde_json::Map<_, _>| {
        map.keys().any(|key| matches!(key.as_str(), "env" | "file" | "sensitive" | "value"))
            && map.keys().all(|key| KEYS.contains(&key.as_str()) || meant(key).is_some())
    };
    let Some(map) = written.as_object().filter(describes) else {
        return Ok((Var::plain(written.clone()), true));
    };
    if let Some(key) = map.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let near = meant(key).unwrap_or_default();
        return Err(format!("has the unknown key `{key}`; did you mean `{near}`?"));
    }
    let sensitive = match map.get("sensitive") {
        None | Some(Value::Null) => false,
        Some(written) => delonix_expr::boolean(written)
            .ok_or("must have `sensitive: true` or `sensitive: false`")?,
    };
    let setting = match (map.get("env"), map.get("file"), map.get("value")) {
        (Some(Value::String(env)), None, None) => Some(Setting::Env { env: env.clone() }),
        (None, Some(Value::String(file)), None) => Some(Setting::File { file: file.into() }),
        (None, None, _) => None,
        _ => return Err("takes one of `env: NAME`, `file: PATH` and `value`".into()),
    };
    let value = match &setting {
        Some(setting) => project.setting(setting).map(Value::from),
        None => map.get("value").cloned().ok_or_else(|| "give one with --var".into()),
    };
    let is_written = setting.is_none() || value.is_err();
    let value = value.or_else(|problem| map.get("default").cloned().ok_or(problem));
    let file = map.get("file").and_then(Value::as_str).map(|file| project.dir.join(file));
    let is_private = file.as_ref().is_some_and(|file| is_private(file, &project.dir));
    Ok((Var { value, sensitive, is_private, file, ..Var::plain(Value::Null) }, is_written))
}
