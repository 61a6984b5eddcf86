//! Jinja files, with our edits to their source and our filters.

use delonix_expr::jinja::{self, rewrite};
use minijinja::machinery::tokenize;
use serde_json::json;

use crate::Target;

pub const TARGET: Target = Target {
    name: "templates",
    check,
    seeds: || {
        [
            "{% for a in list if a is not none %}{{ loop.index ~ a | string | regex_replace('(a)', '\\\\1') }}\n{% endfor %}",
            "{% set n = namespace(a=[]) %}{% set n.a = n.a + [map | combine({'c': 1}) | to_json] %}{{ n.a | join(',') }}",
            "{% set a = [] %}{{ a.append(text * 2) }}{{ '%s' % a }}{{ map.b.c | default(7 // 2 ** 2) }}{{ net | ipaddr('network') }}",
            "{% macro m(a) %}{{ a | ansible.builtin.b64encode }}{% endmacro %}{{ m(text) if text is version('1.2', '<') else text.split('.') }}",
            "{{ text | ansible\n.builtin\n.quote }}",
        ]
        .map(Vec::from)
        .into()
    },
    words: "{{ }} {% %} {# #} -%} |to_yaml |from_json |from_yaml |to_nice_json |dict2items |items2dict |flatten |zip( |product( |unique |sort \
        |map( |select( |selectattr( |regex_search( |regex_findall( |ipaddr( |ipmath( |ipsubnet( |int |float |bool |hash( |quote |indent( |center( \
        |batch( |slice( |format( |round( |ternary( |comment |basename |b64decode |subelements( |groupby( |replace( |truncate( |wordwrap( \
        range( .update( .extend( .format( .items() [::-1] ** // 99999999999 -1 0.5 é",
    longest: 256,
};

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let tokens = Vec::from_iter(tokenize(&text, false, Default::default()).map_while(Result::ok));
    let rewritten = rewrite::template(&text, &tokens);
    assert_eq!(
        rewritten.matches('\n').count(),
        text.matches('\n').count(),
        "each line keeps its number"
    );

    let mut environment = jinja::environment();
    environment.set_fuel(Some(20_000));
    let values = json!({ "text": "1.10", "net": "10.0.0.5/24", "list": [1, "a", null], "map": { "a": { "b": 1 } } });
    _ = environment.render_str(&rewritten, jinja::from_json(&values));
}
