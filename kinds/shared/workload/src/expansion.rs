//! `$(NAME)` in a container's command and variables.

use std::collections::BTreeMap;

use delonix_sdk::containers::ContainerSpec;

type Variables = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub enum Expansion {
    #[default]
    None,
    /// Only a name that `env` has is replaced, so a shell's `$(date)` and `$$` stay.
    Plain,
    /// A variable sees those of `envFrom` and those before it in this list, and `$$` is `$`.
    Kubernetes(Vec<String>),
}

impl Expansion {
    /// The values that are `named` in `env`, and those that are `imported` whole, are taken as they are.
    pub fn expand(&self, spec: &mut ContainerSpec, mut named: Variables, imported: Variables) {
        let mut written = std::mem::take(&mut spec.env);
        let mut known = match self {
            Self::None => {
                return spec.env = imported.into_iter().chain(named).chain(written).collect();
            }
            Self::Plain => Expander { written, done: named, escape: "$$" },
            Self::Kubernetes(order) => {
                let mut known =
                    Expander { written: Variables::new(), done: imported.clone(), escape: "$" };
                for name in order {
                    let value =
                        named.remove(name).or_else(|| Some(known.text(&written.remove(name)?)));
                    known.done.extend(value.map(|value| (name.clone(), value)));
                }
                known.done.extend(written);
                known
            }
        };
        for name in Vec::from_iter(known.written.keys().cloned()) {
            known.value(&name);
        }
        for word in spec.entrypoint.iter_mut().flatten().chain(&mut spec.command) {
            *word = known.text(word);
        }
        spec.env = imported.into_iter().chain(known.done).collect();
    }
}

struct Expander {
    /// A variable is in neither while it is being expanded, so one that names itself stays.
    written: Variables,
    done: Variables,
    /// What `$$` gives.
    escape: &'static str,
}

impl Expander {
    fn value(&mut self, name: &str) -> Option<String> {
        if let Some(written) = self.written.remove(name) {
            let value = self.text(&written);
            self.done.insert(name.into(), value);
        }
        self.done.get(name).cloned()
    }

    fn text(&mut self, mut rest: &str) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            let reference = after.strip_prefix('(').and_then(|it| it.split_once(')'));
            let value = reference.and_then(|(name, after)| Some((self.value(name)?, after)));
            let escape = after.strip_prefix('$').map(|after| (self.escape.into(), after));
            let (piece, after) = value.or(escape).unwrap_or(("$".into(), after));
            text.extend([before, &piece]);
            rest = after;
        }
        text + rest
    }
}
