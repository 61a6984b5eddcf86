//! A definition's facts.

use delonix_plugin::Definition;
use delonix_sdk::__private::camel_case;
use delonix_sdk::__private::describing::exports::delonix::kind::about::{
    Behaviour, Facts, Form, Lifecycle, Namespaced, PresenceSource, StackGroup,
};

pub fn facts(definition: &Definition) -> Facts {
    let header = definition.header.clone();
    let behaviour = Behaviour { lifecycle: Lifecycle::Full, presence: PresenceSource::Registry };
    Facts {
        stack_group: StackGroup::Keys(vec![camel_case(&header.kind, &header.plural)]),
        domain: header.api_version.split('/').next().unwrap_or_default().into(),
        kind: header.kind,
        plural: header.plural,
        short: header.short,
        aliases: header.aliases,
        api_versions: vec![header.api_version],
        version: header.version,
        form: Form::Primary(behaviour),
        namespaced: Namespaced::Never,
        schema: definition.schema().to_string(),
        extras: definition.extras().to_string(),
    }
}
