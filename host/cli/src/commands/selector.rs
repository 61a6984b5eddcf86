//! Picking resources as kubectl does: by name, namespace and labels.

use clap::Args;
use delonix_model::{Key, Labels, Selector};

#[derive(Args)]
pub struct Pick {
    /// A Kind by its name, plural or short name; or Kind/name
    #[arg(value_name = "KIND")]
    pub kind: String,
    /// Only those with these names
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// The namespace [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// Only those with these labels, such as `app=web,tier!=db`, `tier in (a,b)`, `app` or `!app`
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
}

impl Pick {
    /// Takes `Kind/name` apart.
    pub fn normalised(mut self) -> Self {
        if let Ok(key) = self.kind.parse::<Key>() {
            (self.kind, self.namespace) =
                (key.kind.clone(), key.namespace.clone().or(self.namespace));
            self.names.insert(0, key.name.clone());
        }
        self
    }

    pub fn takes(&self, key: &Key, labels: &Labels) -> bool {
        let [wanted, own] = [&self.namespace, &key.namespace]
            .map(|it| it.as_deref().unwrap_or(Key::DEFAULT_NAMESPACE));
        (self.all_namespaces || wanted == own)
            && (self.names.is_empty() || self.names.iter().any(|name| is_called(key, name)))
            && self.selector.iter().all(|it| it.matches(labels))
    }
}

/// A name with no machine means its copies too.
pub fn is_called(key: &Key, name: &str) -> bool {
    key.name == name || key.own_name() == name
}
