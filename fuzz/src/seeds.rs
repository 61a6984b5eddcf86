//! The project's own examples, as the seeds of the targets.

use std::fs;
use std::path::Path;

use serde_json::Value;

/// The text of each YAML file below a folder of the checkout.
pub fn files(folder: &str) -> Vec<String> {
    fn walk(path: &Path) -> Vec<String> {
        let name = path.file_name().unwrap().to_string_lossy();
        if name.ends_with(".yaml") {
            return vec![fs::read_to_string(path).unwrap()];
        } else if name.starts_with('.') || ["node_modules", "target"].contains(&&*name) {
            return Vec::new();
        }
        let entries = fs::read_dir(path).into_iter().flatten();
        entries.flat_map(|entry| walk(&entry.unwrap().path())).collect()
    }
    walk(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder))
}

/// Each text in the examples for which `is_wanted` holds, given its key and itself.
pub fn texts(is_wanted: fn(&str, &str) -> bool) -> Vec<String> {
    let files = [files("examples"), files("packages/gitea")].concat();
    let documents = files.iter().flat_map(|text| crate::documents(text.as_bytes()));
    let mut rest = Vec::from_iter(documents.map(|value| (String::new(), value)));
    let mut found = Vec::new();
    while let Some((key, value)) = rest.pop() {
        match value {
            Value::String(text) if is_wanted(&key, &text) => found.push(text),
            Value::Array(items) => rest.extend(items.into_iter().map(|item| (key.clone(), item))),
            Value::Object(map) => rest.extend(map),
            _ => {}
        }
    }
    found.sort();
    found.dedup();
    found
}
