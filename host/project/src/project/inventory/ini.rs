//! The INI form: `[group]`, `[group:children]` and `[group:vars]`.

use std::collections::BTreeSet;

use delonix_model::Fields;
use serde_json::Value;

use super::{ALL, AnsibleInventory};

pub fn read(text: &str) -> Result<AnsibleInventory, String> {
    let (mut inventory, mut section) = (AnsibleInventory::default(), ("ungrouped", "hosts"));
    let mut declared = BTreeSet::from([ALL, "ungrouped"]);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        } else if let Some(heading) = heading(line) {
            section = heading;
            declared.extend((section.1 != "vars").then_some(section.0));
            inventory.groups.entry(section.0.into()).or_default();
            continue;
        }
        // The line itself may hold a password.
        add(&mut inventory, section, line).map_err(|problem| format!("line {number} {problem}"))?;
    }
    match inventory.groups.keys().find(|it| !declared.contains(it.as_str())) {
        Some(name) => Err(format!("the group `{name}` has no section of hosts or children")),
        None => Ok(inventory),
    }
}

fn heading(line: &str) -> Option<(&str, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    (rest.is_empty() || rest.trim_start().starts_with('#'))
        .then(|| inside.split_once(':').unwrap_or((inside, "hosts")))
}

fn add(
    inventory: &mut AnsibleInventory,
    (group, part): (&str, &str),
    line: &str,
) -> Result<(), String> {
    let pair = |text: &str| {
        let (name, value) = text.split_once('=').ok_or("has what is not NAME=VALUE")?;
        let value = literal(value.trim())
            .ok_or("has a value that only Python can read; move it to group_vars or host_vars")?;
        Ok::<_, &str>((name.trim().to_owned(), value))
    };
    if part == "vars" {
        inventory.groups.entry(group.into()).or_default().vars.extend([pair(line)?]);
        return Ok(());
    }
    let words = shlex::split(line).ok_or("has a quote that is not closed")?;
    match (part, &words[..]) {
        ("hosts", [pattern, vars @ ..]) => inventory.add_hosts(
            group,
            pattern,
            &vars.iter().map(|it| pair(it)).collect::<Result<Fields, _>>()?,
        ),
        ("children", [child]) => {
            inventory.groups.entry(child.clone()).or_default().parents.insert(group.into());
            Ok(())
        }
        ("children", _) => Err("is not the name of a group".into()),
        _ => Err(format!(
            "is in a section of `{part}`, and there are only `hosts`, `children` and `vars`"
        )),
    }
}

/// What Python reads as a literal is that, and all else is text. `None` for one that is too intricate.
fn literal(text: &str) -> Option<Value> {
    // Python passes over a comment, but only after a literal.
    let before_comment = text.split_once('#').map(|it| it.0.trim());
    if let Some(value) = before_comment.and_then(|it| literal(it).filter(|value| value != it)) {
        return Some(value);
    }
    let quoted = ['"', '\''].into_iter().find_map(|it| {
        text.strip_prefix(it)?.strip_suffix(it).filter(|inside| !inside.contains([it, '\\']))
    });
    let as_json = if text.contains(['"', '\\']) { text.into() } else { text.replace('\'', "\"") };
    Some(match (text, quoted, serde_json::from_str(&as_json)) {
        (_, Some(inside), _) => inside.into(),
        ("True" | "False", ..) => (text == "True").into(),
        ("None", ..) => Value::Null,
        ("true" | "false" | "null", ..) => text.into(),
        (.., Ok(value)) => value,
        _ if text.starts_with(['[', '(', '"', '\'']) || text.starts_with("{'") => return None,
        _ => text.into(),
    })
}
