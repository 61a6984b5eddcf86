//! What a Kind is called. For a stock Kind that is known without compiling it.

use std::collections::HashMap;

use delonix_model::{Facts, Namespaced, StackGroup, Stock, StockKind};
use serde::{Deserialize, Serialize};

/// One item of `catalogue` in `wit/context.wit`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub kind: String,
    plural: String,
    short: Vec<String>,
    aliases: Vec<String>,
    api_versions: Vec<String>,
    namespaced: Namespaced,
    stack_group: StackGroup,
}

impl Listing {
    pub fn of(facts: &Facts) -> Self {
        Self {
            kind: facts.kind.clone(),
            plural: facts.plural.clone(),
            short: facts.short.clone(),
            aliases: facts.aliases.clone(),
            api_versions: facts.api_versions.clone(),
            namespaced: facts.namespaced,
            stack_group: facts.stack_group.clone(),
        }
    }

    /// By folder.
    pub(super) fn of_stock(stock: &Stock) -> HashMap<&'static str, Self> {
        let with_folder = |listing: Self| {
            Some((stock.kinds.iter().find(|it| is_folder_of(it, &listing.kind))?.folder, listing))
        };
        stock.listing.lines().flat_map(serde_json::from_str).filter_map(with_folder).collect()
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.words().any(|(what, word)| what == "name" && word.eq_ignore_ascii_case(name))
    }

    /// Its names and its Stack groups, each after what it is.
    pub fn words(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let names = [&self.kind, &self.plural].into_iter().chain(&self.short).chain(&self.aliases);
        let groups = self.stack_group.keys().iter().map(|key| ("Stack group", key.as_str()));
        names.map(|name| ("name", name.as_str())).chain(groups)
    }

    /// The words that both claim, each after what it is.
    pub(super) fn shared_with(&self, other: &Self) -> Vec<(&'static str, &str)> {
        let is_shared = |(what, word): &(&str, &str)| {
            other.words().any(|it| it.0 == *what && it.1.eq_ignore_ascii_case(word))
        };
        self.words().filter(is_shared).collect()
    }
}

pub(super) fn is_folder_of(stock: &StockKind, kind: &str) -> bool {
    stock.folder.replace('-', "").eq_ignore_ascii_case(kind)
}
