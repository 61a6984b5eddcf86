#![cfg(test)]

use delonix_expr::Segment::{Field, Index};
use delonix_expr::{
    Output, Part, Problem, Reference, Resolved, Template, expand, follow, references, suggest,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const ROOTS: &[&str] = &["var", "ref", "template"];

/// Resolves the roots that `known` has, and leaves the others for later.
fn stage(mut value: Value, known: &Value, output: Output) -> Result<Value, Vec<Problem>> {
    let problems = expand(&mut value, ROOTS, output, 10_000, &mut |reference, _| {
        let Some(root) = known.get(&reference.root) else { return Ok(Resolved::Later) };
        Ok(match (reference.root.as_str(), follow(root, &reference.path)?) {
            ("template", Value::String(text)) => Resolved::Template(Template::parse(text, ROOTS)?),
            (_, value) => Resolved::Value(value.clone()),
        })
    });
    if problems.is_empty() { Ok(value) } else { Err(problems) }
}

fn known() -> Value {
    json!({
        "var": {"port": 80, "list": [1], "none": null, "sly": "${var.port}", "a.b": "x"},
        "template": {"t": "p=${var.port}", "loop": "${template.loop}"},
    })
}

#[test]
fn references_are_filled_in_and_other_text_stays() {
    for (text, expected) in [
        ("${var.port}", json!(80)),
        ("${var.list}", json!([1])),
        (":${var.port}/${var.list[0]}", json!(":80/1")),
        ("${var['a.b']}${var[\"a.b\"]}", json!("xx")),
        ("${HOME} ${var} ${other.x} $$ ${", json!("${HOME} ${var} ${other.x} $$ ${")),
        ("$${var.port} $${HOME}", json!("${var.port} ${HOME}")),
        ("${\"$\"}${var.port}", json!("$80")),
        ("${var.port}${\"\"}", json!("80")),
        ("${var.sly}", json!("${var.port}")),
        ("<${template.t}>", json!("<p=80>")),
        ("at ${ref.File/a.path}", json!("at ${ref.File/a.path}")),
    ] {
        assert_eq!(stage(json!({text: text}), &known(), Output::Text), Ok(json!({text: expected})));
    }
}

#[test]
fn an_expression_is_worked_out_as_ansible_would() {
    let known = json!({"var": {
        "port": 80, "my-hosts": ["b", "a", "b"], "ip": {"a": "10.0.0.1", "80": "web"}, "key": "a",
        "base": {"x": {"y": 1}, "l": [1]}, "top": {"x": {"z": 2}, "l": [2]}, "net": "10.1.0.0/16",
        "sly": "${var.port} {{ 1 }}",
    }});
    for (text, expected) in [
        ("var.port + 1", json!(81)),
        (r#""" ~ (var.port - 1)"#, json!("79")),
        (r#"var.my-hosts | unique | sort | map("upper") | join(",")"#, json!("A,B")),
        ("var.my-hosts | select('match', 'a') | list", json!(["a"])),
        ("var.my-hosts[-1] ~ var.my-hosts[1:] | length", json!("b2")),
        ("var.no.deep | default('d')", json!("d")),
        (r#""tls" if var.port == 443 else "plain""#, json!("plain")),
        (r#""tls" if var.port == 443"#, json!(null)),
        ("var.ip[var.key].split('.')[3] | int", json!(1)),
        ("var.ip[var.port]", json!("web")),
        ("var.ip.${var.key}", json!("10.0.0.1")),
        ("var.base | combine(var.top) | to_json", json!(r#"{"l": [2], "x": {"z": 2}}"#)),
        (
            "var.base | combine(var.top, recursive=true, list_merge='append')",
            json!({"x": {"y": 1, "z": 2}, "l": [1, 2]}),
        ),
        ("var.base.x | dict2items", json!([{"key": "y", "value": 1}])),
        ("var.ip | dict2items | items2dict == var.ip", json!(true)),
        ("var.base | to_yaml | from_yaml | to_json | from_json == var.base", json!(true)),
        (r#""é" | to_json"#, json!(r#""\u00e9""#)),
        (r#""a-b" | regex_replace('(.)-(?P<r>.)', '\g<r>$\1')"#, json!("b$a")),
        (r#""hi" | b64encode ~ ("aGk=" | b64decode)"#, json!("aGk=hi")),
        (r#""abc" | hash"#, json!("a9993e364706816aba3e25717850c26c9cd0d89d")),
        (r#""abc" | hash('md5')"#, json!("900150983cd24fb0d6963f7d28e17f72")),
        (r#""it's" | quote ~ ("a/b" | quote)"#, json!(r#"'it'"'"'s'a/b"#)),
        (r#""Yes" | bool and not "off" | bool"#, json!(true)),
        (r#"" A\nB " | trim | lower | indent(2)"#, json!("a\n  b")),
        (r#""a\nb\n" | indent(2)"#, json!("a\n  b\n")),
        (r#""a\n\nb" | comment"#, json!("#\n# a\n#\n# b\n#")),
        (r#""a" | comment('cblock')"#, json!("/*\n *\n * a\n *\n */")),
        (r#""a=1 b=2" | regex_search('(\w)=(\d)', '\2', '\1')"#, json!(["1", "a"])),
        (r#""a=1 b=2" | regex_findall('(\w)=(\d)')"#, json!([["a", "1"], ["b", "2"]])),
        (r#""a/b.tar.gz" | splitext + ".rc" | splitext"#, json!(["a/b.tar", ".gz", ".rc", ""])),
        (r#""1.10" is version('1.9', '>') and "1.0" is version('1.0.0', 'lt')"#, json!(true)),
        (r#""%s:%d" % (var.key, var.port) ~ "/%s" % var.key | upper ~ "!""#, json!("a:80/A!")),
        (r#""A" | regex_search('a', ignorecase=true)"#, json!("A")),
        (r#""/'" | e"#, json!("/&#39;")),
        ("var.base.l | product([2, 3])", json!([[1, 2], [1, 3]])),
        ("var.port + 1 > 80 and not (var.port < 9 or 1 < var.port < 2)", json!(true)),
        (r#""y" if "False" or (not "x") else "no" or "n""#, json!("no")),
        ("var.net | nthhost(258)", json!("10.1.1.2")),
        ("var.net | ansible.utils.nthhost(-2)", json!("10.1.255.254")),
        ("var.net | ipsubnet(24, 3)", json!("10.1.3.0/24")),
        ("var.net | cidrsubnet(4, 1) | ipaddr('netmask')", json!("255.255.240.0")),
        (r#""fd00::/48" | ipsubnet(64, 1)"#, json!("fd00:0:0:1::/64")),
        ("var.sly ~ '}'", json!("${var.port} {{ 1 }}}")),
        (r#""none" if var.port else ref.File/a.path"#, json!("none")),
    ] {
        assert_eq!(
            stage(json!(format!("${{{text}}}")), &known, Output::Text),
            Ok(expected),
            "{text}"
        );
    }
}

#[test]
fn an_expression_that_cannot_be_worked_out_says_why() {
    let long = format!("${{var.port{}}}", " + 1".repeat(100_000));
    for (text, cause) in [
        ("${var.prot + 1}", "did you mean `port`?"),
        ("${var.prot | upper}", "did you mean `port`?"),
        ("${var.port ~ [var.prot] | to_json}", "did you mean `port`?"),
        (r#"${"a" if "2" > var.port}"#, "have no order"),
        (r#"${"a" if (var.port and "no")}"#, "text that reads as false"),
        (r#"${"a" if var.prot > 1}"#, "did you mean `port`?"),
        (r#"${"" or [{}] | map(attribute="a") | join}"#, "undefined"),
        (r#"${"" or none | trim}"#, "this is null"),
        ("${var.port ? 1 : 2}", "`A if CONDITION else B`"),
        ("${var.port +}", "unexpected"),
        ("${var.port | nope}", "nope"),
        ("${ref.File/a.path | nope}", "no filter `nope`"),
        ("${var.port ~ port}", "`port` is undefined"),
        ("${var.list[first] | default(1)}", "`first` is undefined"),
        ("${var.port if true else port}", "`port` is undefined"),
        (r#"${"" ~ [[1]] | tojson(999999999)}"#, "limit of 2000000 steps"),
        (r#"${"a" | indent(999999999, true)}"#, "limit of 2000000 steps"),
        (r#"${"{:999999999}".format(1)}"#, "limit of 2000000 steps"),
        (r#"${"a" | indent(width=999999999.0)}"#, "limit of 2000000 steps"),
        (r#"${"" ~ [[1]] | tojson(indent=999999999.0)}"#, "limit of 2000000 steps"),
        (r#"${"10.0.0.0/24" | nthhost(256)}"#, "no such host"),
        (r#"${"a" * 99999999 * 99}"#, "limit of 2000000 steps"),
        (r#"${"" or [[[0] * 9999] * 9999] * 9999}"#, "limit of 2000000 steps"),
        (&long, "limit of 1000 words"),
    ] {
        let problems = stage(json!(text), &known(), Output::Text).unwrap_err();
        assert!(problems[0].failure.to_string().contains(cause), "{text:.60}: {problems:.300?}");
    }
}

#[test]
fn no_filter_takes_what_is_undefined_for_nothing() {
    for code in [
        "var.prot | e",
        "var.prot | escape",
        "var.prot | urlencode",
        "{'a': var.prot} | urlencode",
        "[var.prot] | tojson",
        "var.prot | pprint",
        "var.prot | truncate",
        "[1] | zip(var.prot) | list",
        "var.prot | chain([1]) | list",
        "[1, 2] | join(var.prot)",
        "'a' | regex_replace('a', var.prot)",
        "'a' | hash(var.prot)",
        "'a' | indent(var.prot)",
        "'a' | comment(var.prot)",
        "'10.0.0.1' | ipaddr(var.prot)",
        "'{}'.format(var.prot)",
        "var.prot | indent",
        "var.prot | ipaddr",
        "var.prot | hash",
        "var.prot | comment",
        "1.5 | round(var.prot)",
        "'a b' | split(var.prot) | first",
        "'a' | trim(var.prot)",
        "[1] | sort(attribute=var.prot) | first",
        "[1] | flatten(levels=var.prot) | first",
        "[1] | batch(2, var.prot) | first | first",
        "[['a']] | map('join', var.prot) | first",
        "'1' is version('1', var.prot)",
        "'1' is not version('1', var.prot)",
        "range(2, var.prot) | last",
        "'%s' % var.prot",
        "'%s' % (var.prot)",
    ] {
        let problems = stage(json!(format!("${{\"\" ~ ({code})}}")), &known(), Output::Text);
        let problem = problems.expect_err(code).remove(0).failure;
        assert!(problem.to_string().contains("did you mean `port`?"), "{code}: {problem}");
    }
    let given =
        r#"${"a b" | urlencode ~ "<" | e ~ {"a": [1]} | tojson ~ [1] | zip([2]) | first | join}"#;
    let made = stage(json!(given), &known(), Output::Text);
    assert_eq!(made, Ok(json!(r#"a%20b&lt;{"a": [1]}12"#)));
    let unread =
        "${var.port | ternary([1, 2] | sort(reverse=true) | join(), var.prot) | d(var.prot)}";
    assert_eq!(stage(json!(unread), &known(), Output::Text), Ok(json!("21")));
}

#[test]
fn a_problem_has_its_pointer_and_cause() {
    for (text, cause) in [
        ("${var.prot}", "did you mean `port`?"),
        ("${var.list[1]}", "no item [1] in a list of 1"),
        ("${var.port.x}", "no `x` in a number"),
        ("a${var.list}", "`${var.list}` is a list"),
        ("a${var.none}", "is null"),
        ("${var.port", "closing `}`"),
        ("${var.}", "a name must follow"),
        ("${var[port]}", "`port` is undefined"),
        ("${var.port + _0}", "`_0` is undefined"),
        ("${var[\"port]}", "quote is not closed"),
        ("${template.loop}", "includes itself"),
    ] {
        let problems = stage(json!({"a/b": [text]}), &known(), Output::Text).unwrap_err();
        assert_eq!((problems.len(), problems[0].pointer.as_str()), (1, "/a~1b/0"));
        assert!(problems[0].failure.to_string().contains(cause), "{problems:?}");
    }
}

#[test]
fn expansion_stops_at_its_limit_even_if_it_comes_to_nothing() {
    let levels = (1..12).map(|n| (format!("t{n}"), format!("${{template.t{}}}", n - 1).repeat(9)));
    let templates = Value::from_iter(levels.chain([("t0".into(), String::new())]));
    let known = json!({"template": templates, "var": {"big": "x".repeat(6000)}});
    for text in ["${template.t11}", "${var.big}"] {
        let problems = stage(json!([text, text, text]), &known, Output::Text).unwrap_err();
        assert!(matches!(problems[..], [Problem { too_large: true, .. }]), "{problems:?}");
    }
}

#[test]
fn a_template_that_includes_itself_in_many_expressions_fails_at_the_first() {
    let text = "${template.t | trim}".repeat(4);
    let problems =
        stage(json!("${template.t | trim}"), &json!({"template": {"t": text}}), Output::Text);
    let message = &problems.unwrap_err()[0].failure.message;
    assert!(message.contains("includes itself"), "{message}");
}

#[test]
fn a_template_stage_escapes_only_what_would_be_misread() {
    let value = json!(["${HOME} $${HOME} ${var.sly}", "${ref.a}"]);
    let expected = json!(["${HOME} ${HOME} $${var.port}", "${ref.a}"]);
    assert_eq!(stage(value, &known(), Output::Template), Ok(expected));
}

#[test]
fn an_expression_that_waits_does_not_turn_into_text() {
    for text in ["${ref.trim()}", "${ref[1:]}"] {
        let waiting = stage(json!(text), &known(), Output::Template).unwrap();
        assert!(delonix_expr::is_open(&waiting, ROOTS), "{waiting}");
    }
}

#[test]
fn references_are_listed_with_their_pointers() {
    let mut found = Vec::new();
    let value = json!({"a": ["${ref.File/index.html[0]} $${var.no}", "${var.broken"]});
    references(&value, ROOTS, &mut |reference, at| found.push((reference.clone(), at.to_owned())));
    let path = vec![Field("File/index".into()), Field("html".into()), Index(0)];
    assert_eq!(found, [(Reference { root: "ref".into(), path }, "/a/0".into())]);
}

#[test]
fn only_a_near_word_is_suggested() {
    let known = ["path", "content", "dependsOn", "x"];
    assert_eq!(suggest("contnet", known), Some("content"));
    assert_eq!(suggest("DEPENDS_ON", known), Some("dependsOn"));
    assert_eq!(suggest("owner", known), None);
    assert_eq!(suggest("y", known), None);
}

fn text_of(pieces: &'static str) -> impl Strategy<Value = String> {
    let piece = prop::sample::select(pieces.split(' ').collect::<Vec<_>>());
    prop::collection::vec(piece, 0..5).prop_map(|pieces| pieces.concat())
}

fn hostile() -> impl Strategy<Value = String> {
    text_of(r#"$ $ { ${ $${ } " \ é ref .a} ref.a} ${ref.a} ${var.a} ${"$"} ${""} "$"}"#)
}

fn hostile_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        6 => hostile().prop_map(Value::from),
        1 => hostile().prop_map(|text| json!({&text: [text]})),
        1 => Just(json!(7)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn several_stages_equal_one(
        text in text_of(r#"$ { ${ $${ ref.a} ${"$"} ${""} ${var.a} ${var.b} ${ref.a} ${template.t} ${var.a~ref.a} ${ref.a|default(var.no)} ${ref[var.k]} ${var.m[ref.k]} ${template.t~var.b}"#),
        template in text_of("$ { ${var.a} ${ref.a}"),
        (a, b, output) in (hostile_value(), hostile_value(), hostile_value()),
    ) {
        let early = json!({"var": {"a": a, "b": b, "k": "a", "m": {"k": b}}, "template": {"t": template}});
        let mut all = early.clone();
        all["ref"] = json!({"a": output, "k": "k"});
        let staged = stage(json!(text), &early, Output::Template)
            .and_then(|value| stage(value, &early, Output::Template))
            .and_then(|value| stage(value, &all, Output::Template))
            .and_then(|value| stage(value, &all, Output::Text));
        prop_assert_eq!(staged.ok(), stage(json!(text), &all, Output::Text).ok());
    }

    #[test]
    fn a_template_prints_as_text_that_parses_back(
        (before, key, after) in (hostile(), hostile(), hostile()),
    ) {
        let reference = Reference { root: "var".into(), path: vec![Field(key), Index(3)] };
        let parts = vec![Part::Text(before), Part::Reference(reference), Part::Text(after)];
        let template = Template { parts };
        prop_assert_eq!(Template::parse(&template.to_string(), ROOTS), Ok(template));
    }
}
