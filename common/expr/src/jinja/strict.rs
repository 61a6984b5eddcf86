//! Guards on filters and methods that would take what is undefined for nothing, or take too much memory.

use minijinja::value::{Kwargs, Rest, Value, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, State, filters};
use minijinja_contrib::pycompat;

use super::{shallow, spend, to_json};

/// Each is offered without its `_`, once all that it is given is checked.
const LENIENT: &str = "_chain _escape _join _truncate _zip";

pub fn add(jinja: &mut Environment) {
    jinja.add_filter("_chain", filters::chain);
    jinja.add_filter("_join", filters::join);
    jinja.add_filter("_zip", filters::zip);
    jinja.add_filter("pprint", |state: &mut State, it: &Value| {
        to_json(state, it).map(|_| filters::pprint(it))
    });
    jinja.add_filter("urlencode", |state: &mut State, it: &Value| {
        to_json(state, it).and_then(|_| filters::urlencode(it))
    });
    jinja.add_filter("tojson", tojson);
    jinja.add_filter("_indent", filters::indent);
    jinja.add_filter("indent", indent);
    jinja.add_function("_defined", defined);
    let names = LENIENT.split(' ').map(|inner| (&inner[1..], inner));
    for (name, inner) in names.chain([("e", "_escape")]) {
        jinja.add_filter(name, move |state: &mut State, all: Rest<ValueOrKwargs>| {
            let all = all.into_values();
            require_defined(state, &all).and_then(|()| state.apply_filter(inner, &all))
        });
    }
    jinja.set_unknown_method_callback(|state, value, method, arguments| {
        // `get` may be given an undefined default, as `default` may.
        if method != "get" {
            require_defined(state, arguments)?;
        }
        spend(state, value.as_str().filter(|_| method == "format").map_or(0, padding))?;
        pycompat::unknown_method_callback(state, value, method, arguments)
    });
}

fn require_defined(state: &mut State, arguments: &[Value]) -> Result<(), Error> {
    shallow(state, &arguments.to_vec().into()).map(drop)
}

/// Gives a call's arguments back. It does not look into them, which a loop would pay for each time.
fn defined(state: &mut State, all: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let all = all.into_values();
    let (placed, named): (&[Value], Kwargs) = from_args(&all)?;
    let named = named.args().filter_map(|name| named.peek::<Value>(name).ok());
    for lacking in placed.iter().cloned().chain(named).filter(Value::is_undefined) {
        state.format(lacking)?;
    }
    Ok(all.into())
}

/// MiniJinja's takes no fuel here, and drops a last line break.
fn indent(state: &mut State, all: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let all = all.into_values();
    let text = state.format(all.first().cloned().unwrap_or_default())?;
    let width = |it: &Value| it.as_usize().or_else(|| it.get_attr("width").ok()?.as_usize());
    let width = all.iter().skip(1).filter_map(width).max().unwrap_or(4);
    spend(state, width.saturating_mul(text.split('\n').count()))?;
    let end = if text.ends_with('\n') { "\n" } else { "" };
    state.apply_filter("_indent", &all).map(|it| format!("{it}{end}"))
}

/// MiniJinja's takes its fuel only after it has taken the memory.
fn tojson(
    state: &mut State,
    it: &Value,
    indent: Option<Value>,
    options: Kwargs,
) -> Result<Value, Error> {
    let width = indent.clone().or(options.peek("indent")?).and_then(|it| it.as_usize());
    let length = format!("{:#}", to_json(state, it)?).len();
    spend(state, length.saturating_mul(width.unwrap_or_default()))?;
    filters::tojson(it, indent, options)
}

/// The widths in a format string, such as `{:20}`, for which MiniJinja takes no fuel.
fn padding(format: &str) -> usize {
    let format = format.replace("{{", "");
    let fields = format.split('{').skip(1).filter_map(|it| Some(it.split_once('}')?.0));
    let numbers = fields.flat_map(|field| field.split(|it: char| !it.is_ascii_digit()));
    numbers.filter_map(|it| it.parse().ok()).fold(0, usize::saturating_add)
}
