//! The YAML form: a map of groups, each with `hosts`, `children` and `vars`.

use delonix_expr::child_pointer;
use delonix_model::Fields;
use delonix_yaml::YamlDocument;
use serde_json::Value;

use super::AnsibleInventory;

/// Ansible reads YAML 1.1, in which `yes`, `off` and `True` are booleans unless they have quotes.
pub fn value_of(YamlDocument { mut value, map }: YamlDocument) -> Value {
    let mut pending = vec![(String::new(), &mut value)];
    while let Some((at, value)) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(
                items.iter_mut().enumerate().map(|(index, it)| (format!("{at}/{index}"), it)),
            ),
            Value::Object(entries) => {
                pending.extend(entries.iter_mut().map(|(key, it)| (child_pointer(&at, key), it)))
            }
            _ if !["yes", "on", "true", "no", "off", "false"]
                .iter()
                .any(|word| value.as_str().is_some_and(|it| it.eq_ignore_ascii_case(word))) => {}
            _ => match map.span(&at).and_then(|span| map.source().text().get(span)) {
                Some("yes" | "Yes" | "YES" | "on" | "On" | "ON" | "True" | "TRUE") => {
                    *value = true.into()
                }
                Some("no" | "No" | "NO" | "off" | "Off" | "OFF" | "False" | "FALSE") => {
                    *value = false.into()
                }
                _ => {}
            },
        }
    }
    value
}

pub fn read(top: &Value) -> Result<AnsibleInventory, String> {
    let mut inventory = AnsibleInventory::default();
    if top.get("plugin").is_some_and(Value::is_string) {
        return Err("`plugin` asks for a dynamic inventory; save what `ansible-inventory --list --yaml` prints".into());
    }
    map(top, "the whole")?.iter().try_for_each(|(name, group)| add(&mut inventory, name, group))?;
    Ok(inventory)
}

fn map(value: &Value, what: &str) -> Result<Fields, String> {
    match value {
        Value::Null => Ok(Fields::new()),
        Value::Object(map) => Ok(map.clone()),
        _ => Err(format!("{what} is not a map")),
    }
}

fn add(inventory: &mut AnsibleInventory, name: &str, group: &Value) -> Result<(), String> {
    inventory.groups.entry(name.into()).or_default();
    for (part, entries) in map(group, &format!("the group `{name}`"))? {
        if !["hosts", "children", "vars"].contains(&&*part) {
            return Err(format!(
                "the group `{name}` has `{part}`, and there are only `hosts`, `children` and `vars`"
            ));
        }
        for (key, value) in map(&entries, &format!("`{part}` of the group `{name}`"))? {
            match &*part {
                "hosts" => inventory
                    .add_hosts(name, &key, &map(&value, &format!("the host {key}"))?)
                    .map_err(|it| format!("the host {key} {it}"))?,
                "children" => {
                    inventory.groups.entry(key.clone()).or_default().parents.insert(name.into());
                    add(inventory, &key, &value)?;
                }
                _ => _ = inventory.groups.entry(name.into()).or_default().vars.insert(key, value),
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use delonix_yaml::Source;
    use serde_json::json;

    #[test]
    fn a_boolean_of_yaml_1_1_is_one_unless_it_has_quotes() {
        let source =
            Source::decode("vars.yml", b"[True, FALSE, yes, Off, 'True', tRue]".into()).unwrap();
        let document = delonix_yaml::parse(&source, &Default::default()).next().unwrap().unwrap();
        assert_eq!(super::value_of(document), json!([true, false, true, false, "True", "tRue"]));
    }
}
