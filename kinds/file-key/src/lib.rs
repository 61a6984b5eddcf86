//! The Kind `FileKey`.

mod format;
mod ini;
mod json;
mod toml;
mod yaml;

use delonix_sdk::prelude::*;
use delonix_shared_edit::EditedFile;
use delonix_shared_machine::check_line;

use format::{Format, Setting};

/// One key of an INI, JSON, TOML or YAML file. The rest of the file and its comments stay as they are.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = ["path", "key"], "x-delonix-reads-fields" = true, "examples" = [
    { "path": "out/daemon.json", "key": "log-opts.max-size", "value": "10m", "create": true },
    { "path": "out/app.toml", "key": "server.port", "value": 8080, "create": true },
    { "path": "out/app.yaml", "key": ["labels", "example.org/team"], "value": "web", "create": true },
    { "path": "out/php.ini", "key": ["Date", "date.timezone"], "value": "UTC", "create": true },
]))]
struct FileKey {
    #[serde(flatten)]
    file: EditedFile,
    /// Its names from the top, joined by dots; or as a list, if a name has a dot. In INI, a section and a key.
    key: KeyPath,
    /// Any value but null. In INI it is text.
    #[spec(hot)]
    value: Value,
    /// By default, what the file's extension says.
    format: Option<FileFormat>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum KeyPath {
    Dotted(String),
    Names(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FileFormat {
    Ini,
    Json,
    Toml,
    Yaml,
}

/// What the file had before us.
#[derive(Serialize, Deserialize)]
struct Replaced {
    setting: Option<Setting>,
    /// How many of the key's parents there were.
    parents: usize,
}

impl FileKey {
    fn names(&self) -> Vec<&str> {
        match &self.key {
            KeyPath::Dotted(key) => key.split('.').collect(),
            KeyPath::Names(names) => names.iter().map(String::as_str).collect(),
        }
    }

    fn part(&self) -> String {
        self.names().join("\n")
    }

    fn format(&self) -> &'static dyn Format {
        match self.format {
            Some(FileFormat::Json) => &json::Json,
            Some(FileFormat::Toml) => &toml::Toml,
            Some(FileFormat::Yaml) => &yaml::Yaml,
            Some(FileFormat::Ini) | None => &ini::Ini,
        }
    }

    fn format_by_extension(&self) -> Result<FileFormat> {
        match self.file.path.rsplit('.').next().unwrap_or_default() {
            "ini" | "cnf" => Ok(FileFormat::Ini),
            "json" | "jsonc" => Ok(FileFormat::Json),
            "toml" => Ok(FileFormat::Toml),
            "yaml" | "yml" => Ok(FileFormat::Yaml),
            _ => Err(Error::invalid("its name does not tell the file's format")
                .field("path")
                .help("set `format` to ini, json, toml or yaml")),
        }
    }

    fn in_file(&self, error: Error) -> Error {
        Error::failed(format!("{}: {error}", self.file.path))
    }

    fn get(&self, text: &str, names: &[&str]) -> Result<Option<Setting>> {
        self.format().get(text, names).map_err(|error| self.in_file(error))
    }

    fn refuse_overlap(&self, target: &Target<Self>) -> Result<()> {
        let names = self.names();
        for input in target.inputs.iter().filter(|_| target.is_declared()) {
            let key = input.outputs.get("key").and_then(Value::as_array);
            if key.is_some_and(|key| names.get(..key.len()).is_some_and(|start| key == start))
                && input.outputs.get("path")
                    == Some(&files::resolve(&self.file.path, files::Access::Read)?.absolute.into())
            {
                let message =
                    format!("FileKey/{} sets all of the map that this key is in", input.key.name);
                return Err(Error::conflict(message).field("key").help("set it there"));
            }
        }
        Ok(())
    }

    /// A dotted key that the file has under a name with a dot would be added a second time.
    fn refuse_split_name(&self, text: &str) -> Result<()> {
        let names = self.names();
        for at in
            (0..names.len().saturating_sub(1)).filter(|_| matches!(self.key, KeyPath::Dotted(_)))
        {
            let rest = names[at..].join(".");
            let meant = [&names[..at], &[&rest]].concat();
            if self.get(text, &meant).is_ok_and(|found| found.is_some()) {
                return Err(Error::conflict(format!(
                    "{} has a key named `{rest}`",
                    self.file.path
                ))
                .field("key")
                .help(format!("write `key: {}`", json!(meant))));
            }
        }
        Ok(())
    }
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(map) => map.values().any(holds_null),
        value => value.is_null(),
    }
}

fn has_keys_beyond(found: &Value, ours: &Value) -> bool {
    let mut entries = found.as_object().into_iter().flatten();
    entries.any(|(key, it)| ours.get(key).is_none_or(|ours| has_keys_beyond(it, ours)))
}

impl Kind for FileKey {
    const FACTS: Facts = Facts::primary("FileKey", "filekeys", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "The file's absolute path."), ("key", "The key's names, as a list.")])
        .identity(Identity::Assigned);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut spec = document.spec.clone();
        if !["path", "validate", "key"].iter().all(|field| document.is_known(field)) {
            return Ok(Wanted::new(&spec));
        }
        let names = spec.names();
        names.iter().try_for_each(|name| check_line("key", name))?;
        if names.is_empty() || names.len() > 32 || names.contains(&"") {
            return Err(
                Error::invalid("`key` has an empty name, none, or more than 32").field("key")
            );
        } else if holds_null(&spec.value) {
            return Err(Error::invalid("`value` cannot hold null").field("value"));
        }
        let format = spec.format.map_or_else(|| spec.format_by_extension(), Ok)?;
        if spec.format_by_extension().is_ok_and(|it| it != format) {
            return Err(
                Error::invalid("`format` is not the one that the file's name says").field("format")
            );
        } else if format == FileFormat::Ini {
            spec.value = ini::check(&names, &spec.value)?.into();
        }
        spec.format = Some(format);
        // Both spellings of one key are the same resource.
        if let KeyPath::Names(names) = &spec.key
            && names.iter().all(|name| !name.contains('.'))
        {
            spec.key = KeyPath::Dotted(names.join("."));
        }
        let (place, names) = (spec.file.locate()?, spec.names());
        let parents = (1..names.len())
            .map(|at| Dependency::Claimant(place.id("key", &names[..at].join("\n"))));
        Ok(place.claim(&spec, "key", &spec.part()).after(parents).output("key", names))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let spec = &target.spec;
        let text = spec.file.read(target)?.unwrap_or_default();
        spec.refuse_overlap(target)?;
        let Some(Setting { value, .. }) = spec.get(&text, &spec.names())? else {
            return if target.is_declared() {
                spec.refuse_split_name(&text).map(|()| None)
            } else {
                Ok(None)
            };
        };
        // The host lets a map have keys of others, and this one is all ours.
        let has_more = value.is_object() && value != spec.value;
        let applied = target.applied.as_ref().and_then(|it| it.get("value"));
        let has_foreign = applied.is_some_and(|ours| has_keys_beyond(&value, ours))
            && has_keys_beyond(&value, &spec.value);
        let mut found = Observed::new(Self { value, ..spec.clone() });
        if has_foreign {
            found = found.loss("its map holds keys that no manifest gave it, which will be lost");
        }
        let found = if has_more { found.drift("the whole value is replaced") } else { found };
        spec.file.remark(target, &spec.file.note(&spec.part())?, "value", found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let (note, names) = (spec.file.note(&spec.part())?, spec.names());
        spec.file.edit(|text| {
            let setting = spec.get(text, &names)?;
            let is_met = setting.as_ref().is_some_and(|it| it.value == spec.value);
            let parents = (1..names.len())
                .filter(|&at| spec.get(text, &names[..at]).is_ok_and(|it| it.is_some()));
            note.begin(change, &Replaced { parents: parents.count(), setting })?;
            if is_met {
                return Ok(text.into());
            }
            let wanted = Setting { value: spec.value.clone(), written: None };
            let edited =
                spec.format().set(text, &names, &wanted).map_err(|error| spec.in_file(error))?;
            match spec.get(&edited, &names)?.is_some_and(|it| it.value == spec.value) {
                true => Ok(edited),
                false => Err(Error::invalid(format!(
                    "{} would not give `value` back as it is",
                    spec.file.path
                ))
                .field("value")),
            }
        })?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let spec = &target.spec;
        let (note, names, format) = (spec.file.note(&spec.part())?, spec.names(), spec.format());
        let replaced = note.read::<Replaced>()?;
        spec.file.undo(&note, |text| match &replaced {
            _ if spec.get(text, &names)?.is_none() => Ok(text.into()),
            Some(Replaced { setting: Some(old), .. }) if target.adopted => {
                format.set(text, &names, old)
            }
            _ if target.adopted => Ok(text.into()),
            _ => {
                let mut text = format.remove(text, &names)?;
                for at in
                    (replaced.as_ref().map_or(names.len(), |it| it.parents + 1)..names.len()).rev()
                {
                    if spec
                        .get(&text, &names[..at])?
                        .is_some_and(|it| it.value.is_null() || it.value == json!({}))
                    {
                        text = format.remove(&text, &names[..at])?;
                    }
                }
                Ok(if spec.file.create && text.trim() == "{}" { String::new() } else { text })
            }
        })
    }
}

export_kind!(FileKey);
