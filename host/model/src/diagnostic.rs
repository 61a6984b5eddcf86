//! An error or a warning: what, where, and what to do.

use std::collections::HashMap;
use std::fmt;

use delonix_yaml::{Place, SourceMap};

use crate::code::Remedy;
use crate::{Code, Fault, FaultClass, Key, SchemaFinding};

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    pub resource: Option<Box<Key>>,
    pub place: Option<Box<Place>>,
    pub help: Option<String>,
    /// What the help asks for, where a front end has to act on that or word it anew.
    pub remedy: Option<Remedy>,
}

/// All the errors of a run, which are reported together.
pub type Errors = Vec<Diagnostic>;

impl Diagnostic {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            resource: None,
            place: None,
            help: None,
            remedy: None,
        }
    }

    /// `predicate` goes on from the resource's name: "may not write /etc".
    pub fn about(key: &Key, code: Code, predicate: impl fmt::Display) -> Self {
        Self::new(code, format!("{key} {predicate}")).of(key)
    }

    /// A Kind's failure. `code` and `doing` serve where the host does not know the cause.
    pub fn from_fault(key: &Key, fault: Fault, code: Code, doing: &str) -> Self {
        let denied = fault.class == FaultClass::Denied;
        let code = fault.code.unwrap_or(if denied { Code::Denied } else { code });
        let message = match denied && fault.code.is_some_and(Code::is_denial) {
            true => format!("{key} {}", fault.message),
            false => format!("{key} {doing}: {}", fault.message),
        };
        Self { help: fault.help, remedy: fault.remedy, ..Self::new(code, message).of(key) }
    }

    pub fn of(self, key: &Key) -> Self {
        Self { resource: Some(Box::new(key.clone())), ..self }
    }

    pub fn at(self, place: impl Into<Option<Place>>) -> Self {
        Self { place: place.into().map(Box::new), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), remedy: None, ..self }
    }

    /// `help` words the remedy for the command line.
    pub fn advise(self, remedy: Remedy, help: impl Into<String>) -> Self {
        Self { remedy: Some(remedy), ..self.help(help) }
    }

    /// The message, with "it" for the resource that it begins with.
    pub fn as_reason(&self) -> String {
        let name = self.resource.as_ref().map(|key| format!("{key} "));
        let predicate = name.and_then(|name| self.message.strip_prefix(&name));
        predicate.map_or_else(|| self.message.clone(), |predicate| format!("it {predicate}"))
    }

    /// What it shares with every error of the same cause: itself, less its resource and that one's
    /// paths. `None` if it is about no resource.
    pub fn cause(&self) -> Option<(Code, String)> {
        let key = self.resource.as_ref()?.to_string();
        let help = self.help.as_deref().unwrap_or_default().replace(&key, "");
        let text = format!("{} {help}", self.message.replace(&key, ""));
        let server = |url: &str| url.splitn(4, '/').take(3).collect::<String>();
        let is_url = |word: &&str| word.starts_with("http://") || word.starts_with("https://");
        let is_path = |word: &str| word.contains('/') && !word.contains(['"', '{', '<']);
        let words = text.split_whitespace();
        // A help that names a path holds for that path alone.
        let is_particular = help.contains('/');
        let general = |word: &str| match word {
            _ if is_url(&word) => server(word),
            _ if !is_particular && is_path(word) => String::new(),
            _ => word.into(),
        };
        Some(match words.clone().find(is_url) {
            // One server that is down fails requests in several ways.
            Some(url) if self.code == Code::NoResponse => (self.code, server(url)),
            _ => (self.code, Vec::from_iter(words.map(general)).join(" ")),
        })
    }

    /// Puts together those of one cause, where the first of them stood.
    pub fn by_cause<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<Vec<&'a Self>> {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for diagnostic in all {
            let place = match diagnostic.cause() {
                Some(cause) => *places.entry(cause).or_insert(groups.len()),
                None => groups.len(),
            };
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(diagnostic);
        }
        groups
    }

    /// Adds a "did you mean" if one of the `known` words is near.
    pub fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match delonix_expr::suggest(word, known) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self,
        }
    }
}

impl From<Diagnostic> for Errors {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

impl From<delonix_yaml::Error> for Diagnostic {
    fn from(error: delonix_yaml::Error) -> Self {
        let (code, help) = match error.limit {
            Some(limit) => (Code::InputTooLarge, Some(raise_limit(limit))),
            None => (Code::BadYaml, error.help),
        };
        Self { help, ..Self::new(code, error.message).at(error.place) }
    }
}

impl SchemaFinding {
    /// For a finding about a whole YAML document.
    pub fn locate(self, map: &SourceMap) -> Diagnostic {
        let place = if self.on_key { map.key(&self.pointer) } else { map.value(&self.pointer) };
        Diagnostic { help: self.help, ..Diagnostic::new(self.code, self.message).at(place) }
    }
}

/// The help that goes with a refusal at a limit.
pub fn raise_limit(limit: &str) -> String {
    format!("to allow more, set `limits.{limit}` in delonix.yaml")
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

/// Fails if there is any.
pub fn refuse_any(errors: Errors) -> Result<(), Errors> {
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
