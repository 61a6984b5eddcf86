//! Conditions on labels, as kubectl writes them.

use std::str::FromStr;

use crate::Labels;

#[derive(Clone)]
pub struct Selector(Vec<Term>);

#[derive(Clone)]
struct Term {
    label: String,
    /// `None` stands for any value.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    /// The labels that it speaks of.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|term| &*term.label)
    }

    /// Each label and value that it leaves out by name.
    pub fn exclusions(&self) -> impl Iterator<Item = (&str, &str)> {
        let negated = self.0.iter().filter(|term| term.negated);
        negated.flat_map(|term| term.values.iter().flatten().map(|value| (&*term.label, &**value)))
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|term| term.holds(labels))
    }
}

impl Term {
    fn holds(&self, labels: &Labels) -> bool {
        let is_listed = |value| self.values.as_ref().is_none_or(|values| values.contains(value));
        labels.get(&self.label).is_some_and(is_listed) != self.negated
    }

    fn parse(text: &str) -> Option<Self> {
        let operators =
            [("!=", true), ("==", false), ("=", false), (" notin ", true), (" in ", false)];
        let split = operators
            .iter()
            .find_map(|&(sign, negated)| Some((text.split_once(sign)?, sign, negated)));
        let (label, values, negated) = match split {
            Some(((label, list), sign, negated)) if sign.starts_with(' ') => {
                let list = list.trim().strip_prefix('(')?.strip_suffix(')')?;
                (label, Some(list.split(',').map(|it| it.trim().into()).collect()), negated)
            }
            Some(((label, value), _, negated)) => (label, Some(vec![value.trim().into()]), negated),
            None => (text.trim().trim_start_matches('!'), None, text.trim().starts_with('!')),
        };
        let label = label.trim();
        (!label.is_empty() && !label.starts_with('!') && !label.contains([' ', '(', ')']))
            .then(|| Self { label: label.into(), values, negated })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_list = false;
        let terms = text.split(|c| {
            in_list = (in_list || c == '(') && c != ')';
            c == ',' && !in_list
        });
        let term = |text| {
            Term::parse(text).ok_or_else(|| format!("{text:?} is not a term such as app=web"))
        };
        terms.map(term).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_mean_what_they_mean_to_kubectl() {
        let labels = Labels::from([("app".into(), "web".into())]);
        let holds = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        assert!(
            ["app=web", "app==web", "tier!=db", "app in (db, web),!tier", "tier notin (a)", "app"]
                .into_iter()
                .all(holds)
        );
        assert!(
            !["app=db", "app!=web", "app=web,tier", "!app", "tier in (a,b)"].into_iter().any(holds)
        );
        assert!(
            ["", "=web", "app in web", "!app=web"]
                .iter()
                .all(|text| text.parse::<Selector>().is_err())
        );
    }
}
