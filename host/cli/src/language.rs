//! The language of what people read. In `language/`, a line is `English => translation`.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{LazyLock, OnceLock};

use clap::ValueEnum;
use delonix_plan::Reason;

const WORDS: &str = include_str!("language/words.pt.txt");

static CHOSEN: OnceLock<Language> = OnceLock::new();

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Language {
    #[default]
    En,
    Pt,
}

impl Language {
    /// The locale has no say, since scripts read the output.
    pub fn choose(flag: Option<&str>) {
        let inherited = || {
            let tag = std::env::var("DELONIX_LANG").ok()?;
            Self::from_str(tag.split(['_', '-', '.']).next()?, true).ok()
        };
        let named = flag.and_then(|flag| Self::from_str(flag, true).ok());
        _ = CHOSEN.set(named.or_else(inherited).unwrap_or_default());
    }

    pub fn current() -> Self {
        CHOSEN.get().copied().unwrap_or_default()
    }
}

fn pairs(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter_map(|line| line.split_once(" => "))
}

/// Takes a literal, so that a test can find it and ask for its translation.
pub fn tr(english: &'static str) -> &'static str {
    static PORTUGUESE: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| pairs(WORDS).collect());
    match Language::current() {
        Language::En => english,
        Language::Pt => PORTUGUESE.get(english).copied().unwrap_or(english),
    }
}

/// Puts a value in the place of a phrase's `{}`.
pub fn fill(phrase: &str, value: impl Display) -> String {
    phrase.replacen("{}", &value.to_string(), 1)
}

/// A verdict's reasons as one sentence. `None` for none.
pub fn reasons(reasons: &[Reason]) -> Option<String> {
    match Language::current() {
        Language::En => Reason::join(reasons),
        Language::Pt => reasons.iter().map(in_portuguese).reduce(|all, next| all + "; " + &next),
    }
}

/// What a Kind or an error says stays in English.
fn in_portuguese(reason: &Reason) -> String {
    match reason {
        Reason::ColdFields(fields) => format!("não é possível mudar {fields} no lugar"),
        Reason::UnknownColdFields(fields) => {
            format!("uma substituição, se {fields} vier a diferir")
        }
        Reason::ServerRefuses => "o seu servidor não o consegue mudar no lugar".into(),
        Reason::NewId(id) => format!("a alteração faz dele outro recurso, {id}"),
        Reason::ListShifted => "uma entrada saiu da lista, e outra entrou".into(),
        Reason::MovedFrom(old) => format!("era {old}"),
        Reason::Interrupted => "uma alteração anterior foi interrompida".into(),
        Reason::Missing => "desapareceu".into(),
        Reason::Undeclared => "já não está declarado".into(),
        Reason::AlreadyGone => "já não existe".into(),
        Reason::Kept => "é apenas esquecido, por causa de `lifecycle.keep`".into(),
        Reason::NotWhatWeMade => "é apenas esquecido: o que lá está não é o que criámos".into(),
        Reason::MadeFirst => "o novo é criado primeiro".into(),
        Reason::Deposed => "um novo toma o seu lugar".into(),
        Reason::LookedUp => "é apenas lido".into(),
        Reason::LookedUpLater => "é apenas lido, durante o apply".into(),
        Reason::NoLongerOwned => "é esquecido, e passa a ser apenas lido".into(),
        Reason::OwnedByStack(stack) => format!("pertence à stack `{stack}`"),
        Reason::Loss(loss) => format!("há perda de dados: {loss}"),
        Reason::Other(text) => text.clone(),
    }
}

#[cfg(test)]
mod tests;
