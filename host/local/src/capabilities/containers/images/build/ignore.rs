//! The patterns of a `.containerignore` or a `.dockerignore`.

use std::path::Path;

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use glob::{MatchOptions, Pattern};

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

pub struct IgnoreRules(Vec<IgnoreRule>);

struct IgnoreRule {
    pattern: Pattern,
    is_exception: bool,
}

impl IgnoreRules {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let lines = text.trim_start_matches('\u{feff}').lines().filter(|it| !it.starts_with('#'));
        let mut rules = Vec::new();
        for line in lines.map(str::trim).filter(|it| !it.is_empty()) {
            let rest = line.strip_prefix('!');
            let parts =
                rest.unwrap_or(line).trim().split('/').filter(|it| !matches!(*it, "" | "."));
            let pattern = Vec::from_iter(parts).join("/").replace("[^", "[!");
            let pattern = Pattern::new(&for_glob(&pattern)).map_err(|error| {
                invalid(format!("its ignore file has the pattern {:?}: {}", clip(line), error.msg))
            })?;
            rules.push(IgnoreRule { pattern, is_exception: rest.is_some() });
        }
        Ok(Self(rules))
    }

    /// The last pattern that matches the path, or a directory above it, decides.
    pub fn leaves_out(&self, path: &Path) -> bool {
        let matches = |rule: &&IgnoreRule| {
            let mut paths = path.ancestors().filter(|it| !it.as_os_str().is_empty());
            paths.any(|it| rule.pattern.matches_with(&it.to_string_lossy(), OPTIONS))
        };
        self.0.iter().rfind(matches).is_some_and(|rule| !rule.is_exception)
    }

    /// If not, nothing below a directory that is left out can come back.
    pub fn has_exceptions(&self) -> bool {
        self.0.iter().any(|rule| rule.is_exception)
    }
}

/// `glob` takes `**` only as a whole name. Docker also takes it at the start of a name, for any
/// depth, and at the end of a pattern, where `*` is enough since a directory takes its files along.
fn for_glob(pattern: &str) -> String {
    let widen = |name: &str| match name.strip_prefix("**") {
        Some(rest) if !rest.is_empty() => format!("**/*{}", rest.trim_start_matches('*')),
        _ => name.to_owned(),
    };
    let mut pattern = Vec::from_iter(pattern.split('/').map(widen)).join("/");
    if pattern.strip_suffix("**").is_some_and(|it| !it.is_empty() && !it.ends_with('/')) {
        pattern.pop();
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_stars_may_be_part_of_a_name() {
        for (pattern, left_out, kept) in [
            ("**.md", ["a.md", "docs/more/a.md"], "a.mdx"),
            ("foo**", ["foo", "food/a/b"], "a/foo"),
            ("docs/**.md", ["docs/a.md", "docs/more/a.md"], "a.md"),
            ("**tmp**", ["tmp", "a/my-tmp-1/b"], "a/tm/p"),
            ("**/a", ["a", "b/a"], "ba"),
        ] {
            let rules = IgnoreRules::parse(pattern).unwrap();
            assert!(left_out.iter().all(|it| rules.leaves_out(Path::new(it))), "{pattern}");
            assert!(!rules.leaves_out(Path::new(kept)), "{pattern}");
        }
    }
}
