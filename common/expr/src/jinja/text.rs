//! Filters of text and paths: Ansible's, and those where MiniJinja differs from Jinja.

use std::path::PathBuf;

use minijinja::value::{Kwargs, Rest, Value};
use minijinja::{Environment, State, filters};

use super::filters::{Filtered, parsed_text, text};
use super::refusal;

pub fn add(jinja: &mut Environment) {
    jinja.add_filter("basename", |path: &str| path.rsplit('/').next().map(str::to_owned));
    jinja.add_filter("dirname", |path: &str| {
        path.rfind('/').map_or("", |at| &path[..at.max(1)]).to_owned()
    });
    jinja.add_filter("path_join", |parts: Vec<String>| {
        PathBuf::from_iter(parts).display().to_string()
    });
    jinja.add_filter("splitext", |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        let (stem, extension) =
            path.split_at(path.len() - name.rfind('.').map_or(0, |at| name.len() - at));
        Value::from_iter([stem, extension])
    });
    jinja.add_filter("comment", comment);
    jinja.add_filter("_truncate", minijinja_contrib::filters::truncate);
    jinja.add_function("joiner", minijinja_contrib::globals::joiner);
    jinja.add_filter("_escape", |state: &mut State, it: &Value| {
        let escaped = state.apply_filter("_html", std::slice::from_ref(it))?.to_string();
        Filtered::Ok(
            escaped.replace("&#x2f;", "/").replace("&#x27;", "&#39;").replace("&quot;", "&#34;"),
        )
    });
    jinja.add_test("version", version);

    jinja.add_filter("_html", filters::escape);
}

/// For expressions. These would make the word `None` of a null.
pub(crate) fn refuse_nulls(jinja: &mut Environment) {
    jinja.add_filter("_lower", filters::lower);
    jinja.add_filter("_replace", filters::replace);
    jinja.add_filter("_trim", filters::trim);
    jinja.add_filter("_upper", filters::upper);
    for name in ["_lower", "_replace", "_trim", "_upper"] {
        jinja.add_filter(&name[1..], move |state: &mut State, all: Rest<Value>| {
            match all.first() {
                Some(it) if it.is_none() => {
                    Err(refusal("text is needed, and this is null; `default(…, true)` covers that"))
                }
                _ => state.apply_filter(name, &all),
            }
        });
    }
}

fn comment(
    state: &mut State,
    value: &Value,
    style: Option<&str>,
    options: Kwargs,
) -> Filtered<String> {
    let (start, mark, end) = match style.unwrap_or("plain") {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*\n", " * ", "\n */"),
        "xml" => ("<!--\n", " - ", "\n-->"),
        _ => return Err(refusal("`comment` takes plain, erlang, c, cblock or xml")),
    };
    let mark = options.get::<Option<&str>>("decoration")?.unwrap_or(mark);
    options.assert_all_used()?;
    let text = format!("\n{}\n", parsed_text(state, value)?);
    super::spend(state, mark.len().saturating_mul(text.matches('\n').count()))?;
    let line = |it: &str| if it.is_empty() { mark.trim_end().into() } else { [mark, it].concat() };
    Ok([start, &Vec::from_iter(text.split('\n').map(line)).join("\n"), end].concat())
}

/// Compares runs of digits as numbers, as Ansible's loose versions do.
fn version(state: &mut State, value: &Value, other: &Value, sign: Option<&str>) -> Filtered<bool> {
    let mut parts = |value| {
        let text = text(state, value)?;
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let runs = runs.map(String::from_utf8_lossy).filter(|it| it != ".");
        Ok::<_, minijinja::Error>(Value::from_iter(
            runs.map(|it| it.parse::<u64>().map_or_else(|_| Value::from(&*it), Value::from)),
        ))
    };
    let both = [parts(value)?, parts(other)?];
    match sign.unwrap_or("eq") {
        "=" => state.perform_test("eq", &both),
        "<>" => state.perform_test("ne", &both),
        sign => state.perform_test(sign, &both),
    }
}
