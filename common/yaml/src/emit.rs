//! Writes block YAML that readers of YAML 1.1 and 1.2 take the same way.

use serde_json::{Map, Value};

/// A longer key needs `? `: YAML allows 1024 characters.
const LONGEST_KEY: usize = 1000;

/// One document, which ends with a line break.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, 0);
    out
}

/// Writes from where `out` stands. Further lines are indented by `indent`.
fn write(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                start_line(out, indent);
                out.push_str("- ");
                write(out, item, indent + 2);
            }
        }
        Value::Object(map) if !map.is_empty() => write_map(out, map, indent),
        Value::String(text) if suits_block(text) => write_block(out, text, indent.max(2)),
        Value::String(text) => out.extend([&inline(text), "\n"]),
        // YAML 1.1 takes `1e+21` for text.
        Value::Number(number) if number.is_f64() && !number.to_string().contains('.') => {
            out.push_str(&format!("!!float {number}\n"));
        }
        _ => out.push_str(&format!("{value}\n")),
    }
}

fn write_map(out: &mut String, map: &Map<String, Value>, indent: usize) {
    for (key, value) in map {
        start_line(out, indent);
        let key = inline(key);
        if key.len() > LONGEST_KEY {
            out.extend(["? ", &key, "\n"]);
            start_line(out, indent);
        } else {
            out.push_str(&key);
        }
        out.push_str(match value {
            Value::Array(items) if !items.is_empty() => ":\n",
            Value::Object(map) if !map.is_empty() => ":\n",
            _ => ": ",
        });
        write(out, value, indent + 2);
    }
}

/// Indents, unless the line has begun with `- `.
fn start_line(out: &mut String, indent: usize) {
    if out.ends_with('\n') {
        out.extend(std::iter::repeat_n(' ', indent));
    }
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.lines().any(|line| line.ends_with([' ', '\t']))
        && text.chars().all(|c| is_printable(c) || matches!(c, '\n' | '\t'))
}

fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(match text.len() - text.trim_end_matches('\n').len() {
        0 => "|-\n",
        1 => "|\n",
        _ => "|+\n",
    });
    for line in text.lines() {
        if !line.is_empty() {
            start_line(out, indent);
        }
        out.extend([line, "\n"]);
    }
}

fn inline(text: &str) -> String {
    if suits_plain(text) {
        return text.into();
    }
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if is_printable(c) => out.push(c),
            _ => out.push_str(&format!("\\u{:04X}", u32::from(c))),
        }
    }
    out + "\""
}

fn suits_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    // No number, time or date of either version holds any other letter, or a slash.
    let is_numeric = |c: char| c.is_ascii_hexdigit() || "xXoOtTzZ_+-.:, ".contains(c);
    let starts_well = match text.chars().next() {
        Some('0'..='9') => !text.chars().all(is_numeric),
        Some('.') => text.starts_with("./") || text.starts_with("../"),
        Some(first) => first.is_alphabetic() || matches!(first, '/' | '$'),
        None => false,
    };
    starts_well
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
}

/// Not a control, a line break of YAML 1.1, or a character that reorders text on a terminal.
fn is_printable(c: char) -> bool {
    !c.is_control()
        && !matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        && !matches!(c, '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}
