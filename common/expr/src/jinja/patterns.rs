//! Ansible's filters and tests of regular expressions.

use minijinja::value::{Kwargs, Rest, Value, ValueOrKwargs, from_args};
use minijinja::{Environment, State};
use regex::{Captures, Regex, RegexBuilder};

use super::filters::{Filtered, parsed_text, text};
use super::{refusal, spend};

pub fn add(jinja: &mut Environment) {
    jinja.add_filter("regex_escape", regex::escape);
    jinja.add_filter("regex_findall", regex_findall);
    jinja.add_filter("regex_replace", regex_replace);
    jinja.add_filter("regex_search", regex_search);
    for (name, start) in [("match", r"\A"), ("search", ""), ("regex", "")] {
        jinja.add_test(
            name,
            move |state: &mut State, it: &Value, pattern: &str, options: Kwargs| {
                let regex = regex(state, &format!("{start}(?:{pattern})"), &options)?;
                text(state, it).map(|text| regex.is_match(&text))
            },
        );
    }
}

/// The first match, or a list of the groups that are asked for.
fn regex_search(
    state: &mut State,
    value: &Value,
    pattern: &str,
    rest: Rest<ValueOrKwargs>,
) -> Filtered {
    let rest = rest.into_values();
    let (wanted, options): (&[Value], Kwargs) = from_args(&rest)?;
    let (text, regex) = (text(state, value)?, regex(state, pattern, &options)?);
    let Some(groups) = regex.captures(&text) else { return Ok(().into()) };
    let group = |name: &Value| {
        let mut found = String::new();
        groups.expand(&with_dollar_groups(&name.to_string()), &mut found);
        spend(state, found.len()).map(|()| found)
    };
    if wanted.is_empty() { Ok(groups[0].into()) } else { wanted.iter().map(group).collect() }
}

fn regex_findall(state: &mut State, value: &Value, pattern: &str, options: Kwargs) -> Filtered {
    let (text, regex) = (parsed_text(state, value)?, regex(state, pattern, &options)?);
    let found = |groups: Captures| {
        let group = |at| Value::from(groups.get(at).map_or("", |it| it.as_str()));
        spend(state, groups.len().saturating_mul(64 + groups[0].len()))?;
        Ok(if groups.len() <= 2 {
            group(groups.len() - 1)
        } else {
            (1..groups.len()).map(group).collect()
        })
    };
    regex.captures_iter(&text).map(found).collect()
}

fn regex(state: &State, pattern: &str, options: &Kwargs) -> Filtered<Regex> {
    let flag = |name| options.get::<Option<bool>>(name).map(Option::unwrap_or_default);
    let mut builder = RegexBuilder::new(pattern);
    builder
        .case_insensitive(flag("ignorecase")?)
        .multi_line(flag("multiline")?)
        .size_limit(1 << 20);
    options.assert_all_used()?;
    // Compiling one takes as long as a few hundred steps.
    state.consume_fuel(200 + pattern.len() as u64)?;
    builder.build().map_err(|why| {
        let message = "it is not a regular expression that we take".into();
        refusal(crate::Failure { message, detail: Some(why.to_string()), ..Default::default() })
    })
}

fn regex_replace(
    state: &mut State,
    value: &Value,
    pattern: &str,
    replacement: Option<&str>,
    options: Kwargs,
) -> Filtered<String> {
    let most = options.get::<Option<usize>>("count")?.filter(|&it| it > 0).unwrap_or(usize::MAX);
    let (text, regex) = (parsed_text(state, value)?, regex(state, pattern, &options)?);
    let replacement = with_dollar_groups(replacement.unwrap_or_default());
    let (mut replaced, mut end) = (String::new(), 0);
    for groups in regex.captures_iter(&text).take(most) {
        let whole = groups.get_match();
        spend(state, replacement.len().saturating_mul(1 + whole.len()))?;
        replaced += &text[end..whole.start()];
        groups.expand(&replacement, &mut replaced);
        end = whole.end();
    }
    Ok(replaced + &text[end..])
}

/// From Python's `\1` and `\g<name>` to `${1}` and `${name}`.
fn with_dollar_groups(replacement: &str) -> String {
    let (replacement, mut translated) = (replacement.replace('$', "$$"), String::new());
    let mut rest = replacement.as_str();
    while let Some((before, after)) = rest.split_once('\\') {
        let digits = after.find(|it: char| !it.is_ascii_digit()).unwrap_or(after.len()).min(2);
        let named = after.strip_prefix("g<").and_then(|it| it.split_once('>'));
        let (piece, after) = match (named, after.split_at_checked(1)) {
            (Some((name, after)), _) => (format!("${{{name}}}"), after),
            _ if digits > 0 => (format!("${{{}}}", &after[..digits]), &after[digits..]),
            (_, Some(("n", after))) => ("\n".into(), after),
            (_, Some(("t", after))) => ("\t".into(), after),
            (_, Some(("\\", after))) => ("\\".into(), after),
            _ => ("\\".into(), after),
        };
        translated.extend([before, &piece]);
        rest = after;
    }
    translated + rest
}
