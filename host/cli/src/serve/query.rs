//! What a page is asked for, and links to the pages.

use delonix_model::Key;

/// An empty text asks for anything.
#[derive(Clone, Default, PartialEq)]
pub struct Query {
    pub stack: String,
    /// Words that a resource's name must hold.
    pub search: String,
    pub kind: String,
    pub health: String,
    /// Of one resource, as `Kind/name`.
    pub name: String,
    /// From 0. The URL counts from 1.
    pub page: usize,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let mut query = Self::default();
        for (key, value) in form_urlencoded::parse(text.as_bytes()) {
            let value = value.trim().to_owned();
            match &*key {
                "stack" => query.stack = value,
                "q" => query.search = value,
                "kind" => query.kind = value,
                "health" => query.health = value,
                "name" => query.name = value,
                "page" => query.page = value.parse::<usize>().unwrap_or(1).saturating_sub(1),
                _ => {}
            }
        }
        query
    }

    pub fn of_stack(stack: &str) -> Self {
        Self { stack: stack.into(), ..Self::default() }
    }

    pub fn takes_stack(&self, stack: Option<&str>) -> bool {
        self.stack.is_empty() || stack == Some(&self.stack)
    }

    /// A relative URL, so that a proxy may serve the pages below any path.
    pub fn link(&self, path: &str) -> String {
        let page = if self.page == 0 { String::new() } else { (self.page + 1).to_string() };
        let pairs = [
            ("stack", &self.stack),
            ("q", &self.search),
            ("kind", &self.kind),
            ("health", &self.health),
            ("name", &self.name),
            ("page", &page),
        ];
        let mut query = form_urlencoded::Serializer::new(String::new());
        match query.extend_pairs(pairs.into_iter().filter(|it| !it.1.is_empty())).finish() {
            query if query.is_empty() => path.into(),
            query => format!("{path}?{query}"),
        }
    }
}

pub fn resource_link(stack: &str, key: &Key) -> String {
    Query { name: key.to_string(), ..Query::of_stack(stack) }.link("resource")
}
