//! The grant of `http` and of `sql`, and how its denial reads.

use std::collections::{BTreeMap, BTreeSet};

use delonix_model::{Code, Fault, FaultClass, clip};
use delonix_runtime::Component;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::grantee::{Grantee, yaml_text};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum EndpointGrant {
    /// Endpoints that the Kind calls by their own names.
    Names(Vec<String>),
    /// Endpoints by the Kind's names for them.
    Renamed(BTreeMap<String, String>),
}

impl Default for EndpointGrant {
    fn default() -> Self {
        Self::Names(Vec::new())
    }
}

impl EndpointGrant {
    /// The Kind's name for each endpoint, and its name in `delonix.yaml`.
    pub fn pairs(&self) -> BTreeMap<&str, &str> {
        match self {
            Self::Names(names) => names.iter().map(|name| (&**name, &**name)).collect(),
            Self::Renamed(names) => names.iter().map(|(own, name)| (&**own, &**name)).collect(),
        }
    }

    pub(crate) fn example(component: &Component) -> Self {
        let named = component.facts().extras.endpoints.clone();
        // A Kind in YAML always says what it calls its endpoints.
        let is_unknown = named.is_empty() && component.definitions().is_empty();
        Self::Names(if is_unknown { vec!["ENDPOINT".into()] } else { named })
    }

    /// Their names in `delonix.yaml`.
    pub fn endpoints(&self) -> Vec<String> {
        self.pairs().into_values().map(Into::into).collect()
    }

    pub(super) fn denial(
        &self,
        grantee: &Grantee,
        interface: &str,
        asked: &str,
        declared: &BTreeSet<String>,
    ) -> Fault {
        let asked = clip(asked);
        let mut pairs = self.pairs();
        let is_granted = pairs.insert(&asked, &asked) == Some(&asked);
        let is_list = pairs.iter().all(|(own, name)| own == name);
        let item = |(own, name): (&&str, &&str)| match is_list {
            true => yaml_text(name),
            false => format!("{}: {}", yaml_text(own), yaml_text(name)),
        };
        let items = pairs.iter().map(item).collect::<Vec<_>>().join(", ");
        let grant = if is_list { format!("[{items}]") } else { format!("{{ {items} }}") };
        let name = yaml_text(&asked);
        let other = declared.first().filter(|_| !declared.contains(&asked));
        let hint =
            other.map(|it| format!(" # or {{ {name}: {} }}, for one that is there", yaml_text(it)));
        let mut help = match is_granted {
            true => "to allow it, add to delonix.yaml".to_owned(),
            false => grantee.offer(interface, grant + &hint.unwrap_or_default()),
        };
        if !declared.contains(&asked) {
            help += &format!("\nendpoints:\n  {name}:\n    url: ");
            help += match interface {
                "sql" => "postgres://USER@HOST/DATABASE",
                _ => "https://example.org/api # its URL; for a cluster, `kubeconfig: PATH` instead",
            };
        }
        let fault = Fault::failed(Code::EndpointDenied, format!("may not use the endpoint {name}"));
        Fault { class: FaultClass::Denied, ..fault.with_help(help) }
    }
}
