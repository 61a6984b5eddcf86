//! A value of the file that knows where it stands, so that reading it can report a mistake.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use delonix_expr::{child_pointer, describe, suggest};
use serde_json::Value;

const MOST_PROBLEMS: usize = 100;
/// Bytes that may be read in all. Primitives can multiply a small file.
const BUDGET: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    /// Which document: the Kind's own is 0.
    pub file: usize,
    pub pointer: String,
    pub on_key: bool,
    pub message: String,
    pub help: Option<String>,
}

#[derive(Default)]
pub struct Log {
    problems: RefCell<Vec<Mistake>>,
    spent: Cell<usize>,
}

impl Log {
    pub fn problems(&self) -> Vec<Mistake> {
        self.problems.take()
    }

    fn has_bad_key(&self, file: usize, pointer: &str) -> bool {
        self.problems
            .borrow()
            .iter()
            .any(|it| it.on_key && (it.file, &*it.pointer) == (file, pointer))
    }

    fn is_full(&self) -> bool {
        self.problems.borrow().len() >= MOST_PROBLEMS || self.spent.get() > BUDGET
    }
}

/// What the references in a value can see.
#[derive(Clone, Default)]
pub struct VisibleNames<'a> {
    pub arguments: Rc<BTreeMap<&'a str, Located<'a>>>,
    /// The slot of each result.
    pub results: BTreeMap<&'a str, usize>,
    pub item: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Written,
    /// A parameter that was given no argument.
    Unset,
    /// A parameter of a primitive that is checked with no call. Nothing is wrong with it.
    Unknown,
}

#[derive(Clone)]
pub struct Located<'a> {
    pub value: &'a Value,
    pub file: usize,
    pub pointer: String,
    pub scope: Rc<VisibleNames<'a>>,
    pub standing: Standing,
    log: &'a Log,
}

impl<'a> Located<'a> {
    pub fn root(value: &'a Value, file: usize, log: &'a Log) -> Self {
        let (pointer, scope) = Default::default();
        Self { value, file, pointer, scope, standing: Standing::Written, log }
    }

    pub fn scoped(&self, scope: VisibleNames<'a>) -> Self {
        Self { scope: Rc::new(scope), ..self.clone() }
    }

    pub fn stand_in(&self, standing: Standing) -> Self {
        Self { value: &Value::Null, standing, ..self.clone() }
    }

    /// False once so much has been read, or found wrong, that reading must stop.
    pub fn spend(&self) -> bool {
        self.charge(32 + self.pointer.len() + self.value.as_str().map_or(0, str::len))
    }

    /// The same, for work that is worth reading so many bytes.
    pub fn charge(&self, cost: usize) -> bool {
        let spent = self.log.spent.get().saturating_add(cost);
        if spent > BUDGET {
            let node = Self { standing: Standing::Written, ..self.clone() };
            node.error("the Kind is too large, with its primitives inlined and its paths parsed");
        }
        self.log.spent.set(spent);
        !self.log.is_full()
    }

    /// A value that is one `${param.NAME}` is its argument, where the caller wrote it.
    fn child(&self, key: &str, value: &'a Value) -> Option<Self> {
        let pointer = child_pointer(&self.pointer, key);
        let name = value.as_str().and_then(|it| it.strip_prefix("${param.")?.strip_suffix('}'));
        let child = match name.and_then(|name| self.scope.arguments.get(name)) {
            Some(argument) => argument.clone(),
            None => Self { value, pointer, scope: self.scope.clone(), ..*self },
        };
        child.spend().then_some(child)
    }

    /// The value of a key, even a null one.
    pub fn raw(&self, key: &str) -> Option<Self> {
        self.child(key, self.value.get(key)?)
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.raw(key).filter(|it| !it.value.is_null() || it.standing == Standing::Unknown)
    }

    pub fn need(&self, key: &str) -> Option<Self> {
        let found = self.get(key);
        // A misspelt key, or a value of the wrong type, has an error already.
        let is_reported = || match self.value {
            Value::Object(map) => {
                let is_misspelt = |it: &String| {
                    let pointer = child_pointer(&self.pointer, it);
                    suggest(it, [key]).is_some() && self.log.has_bad_key(self.file, &pointer)
                };
                !map.contains_key(key) && map.keys().any(is_misspelt)
            }
            other => !other.is_null(),
        };
        if found.is_none() && !is_reported() {
            self.report(true, format!("`{key}` is missing"), None);
        }
        found
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let map = self.value.as_object();
        if map.is_none() && !self.value.is_null() {
            self.mistyped::<()>("a map");
        }
        let entry = |(key, value): (&'a String, _)| Some((key.as_str(), self.child(key, value)?));
        map.into_iter().flatten().map_while(entry).collect()
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.value.as_array().or_else(|| self.mistyped("a list"));
        let items = items.into_iter().flatten().enumerate();
        items.map_while(|(index, item)| self.child(&index.to_string(), item)).collect()
    }

    /// Reports each key that is not one of `known`. `what` is what a key is called here.
    pub fn only(&self, what: &str, known: &[&str]) -> &Self {
        for (key, _) in self.entries().into_iter().filter(|(key, _)| !known.contains(key)) {
            let help = hint(key, known.iter().copied());
            self.key_error(key, format!("there is no {what} `{key}`"), help);
        }
        self
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().or_else(|| self.mistyped("text"))
    }

    pub fn flag(&self, key: &str) -> bool {
        let read = |node: Self| node.value.as_bool().or_else(|| node.mistyped("true or false"));
        self.get(key).and_then(read).unwrap_or_default()
    }

    pub fn count(&self, least: u64) -> Option<u64> {
        let count = self.value.as_u64().filter(|&count| count >= least);
        count.or_else(|| self.refuse(format!("expected a whole number from {least}"), None))
    }

    pub fn duration(&self) -> Option<Duration> {
        let duration = self.value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        let duration = duration.filter(|it| it.as_secs_f64() <= 365.0 * 24.0 * 3600.0);
        duration.or_else(|| {
            self.refuse("expected a duration, such as `30s` or `5m`, of at most a year", None)
        })
    }

    pub fn one_of(&self, what: &str, known: &[&str]) -> Option<&'a str> {
        let word = self.text()?;
        known.contains(&word).then_some(word).or_else(|| self.unknown(what, word, known.to_vec()))
    }

    pub fn unknown<'k, T>(
        &self,
        what: &str,
        word: &str,
        known: impl IntoIterator<Item = &'k str> + Clone,
    ) -> Option<T> {
        if self.log.is_full() {
            return None;
        }
        self.refuse(format!("there is no {what} `{word}`"), hint(word, known))
    }

    pub fn mistyped<T>(&self, wanted: &str) -> Option<T> {
        self.refuse(format!("expected {wanted}, not {}", describe(self.value)), None)
    }

    /// Reports a mistake, and gives `None`.
    pub fn refuse<T>(&self, message: impl Into<String>, help: Option<String>) -> Option<T> {
        self.report(false, message.into(), help);
        None
    }

    /// Whether anything has been found wrong so far, here or elsewhere.
    pub fn has_problems(&self) -> bool {
        !self.log.problems.borrow().is_empty()
    }

    pub fn error(&self, message: impl Into<String>) {
        self.report(false, message.into(), None);
    }

    pub fn key_error(&self, key: &str, message: impl Into<String>, help: Option<String>) {
        let at = Self { pointer: child_pointer(&self.pointer, key), ..self.clone() };
        at.report(true, message.into(), help);
    }

    fn report(&self, on_key: bool, message: String, help: Option<String>) {
        if self.standing == Standing::Unknown || self.log.is_full() {
            return;
        }
        let pointer = self.pointer.clone();
        let problem = Mistake { file: self.file, pointer, on_key, message, help };
        let mut problems = self.log.problems.borrow_mut();
        // A primitive's mistake is met at each of its calls.
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }
}

/// The nearest of the `known` words, else all of them if they are few.
pub fn hint<'k>(word: &str, known: impl IntoIterator<Item = &'k str> + Clone) -> Option<String> {
    let near = suggest(word, known.clone()).map(|near| format!("did you mean `{near}`?"));
    let all: Vec<_> = known.into_iter().take(25).map(|word| format!("`{word}`")).collect();
    near.or_else(|| (1..25).contains(&all.len()).then(|| format!("use one of {}", all.join(", "))))
}

/// Whether a reference can spell this name with no quotes.
pub fn is_name(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}
