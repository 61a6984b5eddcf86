//! Markup that can be made only of literals and escaped text.

use std::fmt::Display;

use crate::render::clean;

/// The most that is shown of one text.
const MOST_CHARACTERS: usize = 600;

#[derive(Default)]
pub struct Html(String);

/// As `format!`, with every argument escaped unless it is [`Html`]. Attributes must be quoted.
macro_rules! html {
    ($template:literal $(, $part:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::serve::html::Markup;
        // After `concat!`, a template cannot capture a variable, which would not be escaped.
        $crate::serve::html::Html::trusted(format!(concat!($template) $(, $part.markup())*))
    }};
}
pub(super) use html;

impl Html {
    /// For `html!` alone.
    pub fn trusted(markup: String) -> Self {
        Self(markup)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

pub trait Markup {
    fn markup(&self) -> String;
}

impl Markup for Html {
    fn markup(&self) -> String {
        self.0.clone()
    }
}

impl<T: Display> Markup for T {
    fn markup(&self) -> String {
        let text = shorten(&self.to_string(), MOST_CHARACTERS);
        let escapes =
            [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
        escapes.iter().fold(clean(&text).into(), |text, (c, escape)| text.replace(*c, escape))
    }
}

pub fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}

/// At most so many characters of a text, which include where it first differs from another.
pub fn shorten_beside(text: &str, other: &str, most: usize) -> String {
    let shared = text.chars().zip(other.chars()).take_while(|(one, other)| one == other).count();
    let (length, head) = (text.chars().count(), most / 4);
    if length <= most || shared + head < most {
        return shorten(text, most);
    }
    let rest = most - head - 1;
    let from = shared.saturating_sub(rest / 2).min(length - rest);
    let tail = shorten(&String::from_iter(text.chars().skip(from)), rest);
    text.chars().take(head).chain(['…']).chain(tail.chars()).collect()
}

/// Says how many `things` are left out, if any are.
pub fn left_out(all: usize, shown: usize, things: &str) -> Html {
    match all.saturating_sub(shown) {
        0 => Html::default(),
        more => html!(r#"<p class="note">{} left out: {}.</p>"#, things, more),
    }
}
