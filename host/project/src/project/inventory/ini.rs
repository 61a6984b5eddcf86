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
        text.split_once('=')
            .map(|(name, it)| (name.trim().to_owned(), literal(it.trim())))
            .ok_or("has what is not NAME=VALUE")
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

/// What Python reads as a literal is that, and all else is text.
fn literal(text: &str) -> Value {
    let quoted = ['"', '\''].into_iter().find_map(|it| {
        text.strip_prefix(it)?.strip_suffix(it).filter(|inside| !inside.contains([it, '\\']))
    });
    match (text, quoted) {
        (_, Some(inside)) => inside.into(),
        ("True" | "False", _) => (text == "True").into(),
        ("None", _) => Value::Null,
        ("true" | "false" | "null", _) => text.into(),
        _ => serde_json::from_str(text)
            .or_else(|_| serde_json::from_str(&text.replace('\'', "\"")))
            .unwrap_or(text.into()),
    }
}
