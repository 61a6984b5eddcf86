//! The paths and operations of an API.

use std::fmt;

/// Such as `/shelves/{id}/items`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiPath(pub String);

impl fmt::Display for ApiPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

pub fn parameter(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('{'))
}

impl ApiPath {
    pub fn segments(&self) -> Vec<&str> {
        self.0.split('/').filter(|segment| !segment.is_empty()).collect()
    }

    pub fn parameters(&self) -> Vec<&str> {
        self.0.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect()
    }

    /// The parameter that is its last segment.
    pub fn own_parameter(&self) -> Option<&str> {
        parameter(self.segments().last()?)
    }

    /// The same for two paths that differ only in the names of their parameters, or in a last `/`.
    pub fn outline(&self) -> String {
        let plain = |segment| format!("/{}", parameter(segment).map_or(segment, |_| "{}"));
        self.segments().into_iter().map(plain).collect()
    }

    /// Less its last segment.
    pub fn collection(&self) -> Self {
        Self(self.0.trim_end_matches('/').rsplit_once('/').map_or("", |(above, _)| above).into())
    }

    /// As a YAML Kind writes it, with a reference for each parameter.
    pub fn fill(&self, reference: impl Fn(&str) -> String) -> String {
        let mut pieces = self.0.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        let filled = pieces.map(|piece| {
            piece.split_once('}').map_or(piece.into(), |(name, rest)| reference(name) + rest)
        });
        Some(filled.fold(start, |url, piece| url + &piece))
            .filter(|url| !url.is_empty())
            .unwrap_or("/".into())
    }
}

/// The English singular of a word in small letters.
pub fn singular(word: &str) -> String {
    let stem = |ending: &str| word.strip_suffix(ending).filter(|stem| stem.len() > 1);
    if let Some(stem) = stem("ies") {
        format!("{stem}y")
    } else if let Some(stem) = stem("lves") {
        format!("{stem}lf")
    } else if ["sses", "xes", "tches", "nches", "shes", "tuses", "iases"]
        .iter()
        .any(|it| word.ends_with(it))
    {
        stem("es").unwrap_or(word).into()
    } else if ["ss", "us", "is", "ias"].iter().any(|it| word.ends_with(it)) {
        word.into()
    } else {
        stem("s").unwrap_or(word).into()
    }
}
