//! The names of resources, as references and documents write them.

use delonix_expr::{Part, Segment, Template};
use delonix_model::Key;

/// Each way to read the path of `${ref.Kind/name.OUTPUT}`, where a name may hold dots: the longest
/// name first, and last the one that leaves no output.
pub fn keys_and_paths(path: &[Segment]) -> impl Iterator<Item = (Key, &[Segment])> + Clone {
    fn field(segment: &Segment) -> Option<&str> {
        if let Segment::Field(field) = segment { Some(field) } else { None }
    }
    let fields: Vec<&str> = path.iter().map_while(field).take(128).collect();
    let lengths = (1..fields.len()).rev().chain([fields.len()]);
    lengths
        .filter_map(move |length| Some((fields[..length].join(".").parse().ok()?, &path[length..])))
}

/// The names that a document's `name` may come to, once it is filled in.
#[derive(Clone)]
pub(crate) struct NamePattern {
    start: String,
    /// `None` if it has nothing to fill in.
    end: Option<String>,
}

impl NamePattern {
    pub fn new(written: &str, roots: &[&str]) -> Self {
        let parts = Template::parse(written, roots).unwrap_or_default().parts;
        let text = |part: Option<&Part>| match part {
            Some(Part::Text(text)) => text.clone(),
            _ => String::new(),
        };
        let is_fixed = matches!(parts[..], [Part::Text(_)]);
        Self { start: text(parts.first()), end: (!is_fixed).then(|| text(parts.last())) }
    }

    pub fn fits(&self, name: &str) -> bool {
        let rest = name.strip_prefix(&self.start);
        rest.is_some_and(|rest| {
            self.end.as_ref().map_or(rest.is_empty(), |end| rest.ends_with(end))
        })
    }
}
