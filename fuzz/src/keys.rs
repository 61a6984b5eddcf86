//! FileKey's edits. The fields: a format, a dotted key, a value in JSON, and the file.

#[path = "../../kinds/file-key/src/format.rs"]
pub mod format;
#[path = "../../kinds/file-key/src/ini.rs"]
mod ini;
#[path = "../../kinds/file-key/src/json.rs"]
mod json;
#[path = "../../kinds/file-key/src/toml.rs"]
mod toml;
#[path = "../../kinds/file-key/src/yaml.rs"]
mod yaml;

use serde_json::Value;

use self::format::{Format, Setting};
use crate::{Target, fields, input};

pub const TARGET: Target = Target {
    name: "keys",
    check,
    seeds: || {
        vec![
            input(&["i", "a.b", "\"x y\"", "z = 1\n[a] ; c\nb = \"2\" # d\n[c]\nz=3\n"]),
            input(&[
                "j",
                "a.b",
                "[1,{\"c\":true}]",
                "{ // c\n\"a\": { \"b\": 1, }, \"z\": [2] }\n",
            ]),
            input(&[
                "t",
                "a.b",
                "{\"c\":1.5}",
                "z = 1979-05-27\n[a] # c\nb = { c = 1 }\n[[d]]\ne.f = 'g'\n",
            ]),
            input(&[
                "y",
                "a.b",
                "\"no\"",
                "---\nz: &z |\n  text\na:\n  # c\n  b:\n  - 1\n  c: { d: *z }\n",
            ]),
        ]
    },
    words: "\"\"\" ' \r \t [[ ]] /* */ // <<: *z &z ? |+ >- ... !!str \\u null inf é",
    longest: 256,
};

/// The keys that no edit of another may change.
const OTHERS: [&[&str]; 3] = [&["z"], &["a", "c"], &["c", "z"]];

fn check(input: &[u8]) {
    let [format, key, value, text] = fields(input);
    let (key, text) =
        (Vec::from_iter(key.split('.')), format!("{}\n", text.trim_end_matches('\n')));
    // The Kind refuses these before it reads a file.
    if key.len() > 32
        || key.iter().any(|it| it.is_empty() || it.contains(['\n', '\r', '\0']))
        || value.contains("null")
    {
        return;
    }
    let Ok(value) = serde_json::from_str::<Value>(&value) else { return };
    let (format, value): (&dyn Format, _) = match &*format {
        "j" => (&json::Json, value),
        "t" => (&toml::Toml, value),
        "y" => (&yaml::Yaml, value),
        // Some read `z: a = 1` as a value of `z`, so the Kind then refuses to speak of `z`.
        _ if key.iter().any(|name| name.contains(':')) => return,
        _ => match ini::check(&key, &value) {
            Ok(text) => (&ini::Ini, text.into()),
            Err(_) => return,
        },
    };
    let get =
        |text: &str, key: &[&str]| format.get(text, key).map(|found| found.map(|it| it.value)).ok();
    let Some(old) = get(&text, &key) else { return };
    let Ok(edited) = format.set(&text, &key, &Setting { value: value.clone(), written: None })
    else {
        return;
    };
    // The Kind writes only an edit that gives the value back.
    if get(&edited, &key) != Some(Some(value)) {
        return;
    }
    let removed = format.remove(&edited, &key).ok();
    if let Some(removed) = removed.as_ref().filter(|_| old.is_none()) {
        assert_eq!(get(removed, &key), Some(None), "it is still in\n{removed}");
    }
    for other in OTHERS.iter().filter(|it| !it.starts_with(&key) && !key.starts_with(it)) {
        let before = get(&text, other).flatten();
        for after in [&edited].into_iter().chain(&removed) {
            assert_eq!(get(after, other).flatten(), before, "{other:?} has changed in\n{after}");
        }
    }
}
