//! Guards on filters and methods that would take what is undefined for nothing, or take too much memory.

use minijinja::value::{Kwargs, Rest, Value, ValueOrKwargs};
use minijinja::{Environment, Error, State, filters};
use minijinja_contrib::pycompat;

use super::{shallow, spend, to_json};

/// Each is offered without its `_`, once its arguments are checked.
const LENIENT: &str = "_chain _comment _escape _hash _indent _ipaddr _join _pprint _regex_replace \
    _tojson _truncate _urlencode _zip";

pub fn add(jinja: &mut Environment) {
    jinja.add_filter("_chain", filters::chain);
    jinja.add_filter("_join", filters::join);
    jinja.add_filter("_zip", filters::zip);
    jinja.add_filter("_pprint", |state: &mut State, it: &Value| {
        to_json(state, it).map(|_| filters::pprint(it))
    });
    jinja.add_filter("_urlencode", |state: &mut State, it: &Value| {
        to_json(state, it).and_then(|_| filters::urlencode(it))
    });
    jinja.add_filter("_tojson", tojson);
    let names = LENIENT.split(' ').map(|inner| (&inner[1..], inner));
    for (name, inner) in names.chain([("e", "_escape"), ("ansible.utils.ipaddr", "_ipaddr")]) {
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
