//! The shape of a definition's file, for editors. The compiler checks much more.

use delonix_yaml::{Error, Source, YamlLimits};
use serde_json::Value;

/// A JSON Schema. One that lists fields takes no others.
pub fn file_schema() -> Result<Value, Box<Error>> {
    let source = Source::decode("editor.yaml", include_str!("editor.yaml").into())?;
    let document = delonix_yaml::parse(&source, &YamlLimits::default()).next().transpose()?;
    Ok(document.map(|it| it.value).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::compiler::compound;
    use crate::{call, definition, field, header, policies, step};

    #[test]
    fn the_schema_lists_the_keys_that_the_compiler_takes() {
        let schema = super::file_schema().unwrap();
        let of_fields =
            [&field::ANY_TYPE[..], &field::TYPES.map(field::own_keys).concat()].concat();
        for (pointer, keys) in [
            (
                "",
                &[&definition::SECTIONS[..], &["primitive", "resources", "outputs", "requires"]]
                    .concat()[..],
            ),
            ("/properties/plugin", &header::KEYS),
            ("/properties/provisioner", &definition::CHANGES),
            ("/$defs/field", &of_fields),
            ("/$defs/primitive", &compound::KEYS),
            ("/$defs/situation", &policies::SITUATION),
            ("/$defs/common", &step::COMMON),
            ("/$defs/step", &[&step::BUILT_IN[..], &step::SHADOWABLE].concat()),
            ("/$defs/step/properties/find", &call::FIND),
            ("/$defs/step/properties/rest-call", &call::PARAMETERS),
            ("/$defs/step/properties/compare-state", &step::VERDICTS),
        ] {
            let listed = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
            let listed: BTreeSet<_> = listed.keys().map(String::as_str).collect();
            assert_eq!(listed, keys.iter().copied().collect(), "{pointer}");
        }
    }
}
