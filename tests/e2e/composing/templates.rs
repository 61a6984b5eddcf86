//! Jinja files, and variables that use variables.

use super::secret;
use crate::support::{Project, document, file};

fn rendering(template: &str, settings: &str) -> Project {
    let project = Project::with(&[file("conf", "conf", r#"${jinja["templates/conf.j2"]}"#)]);
    project.write("templates/conf.j2", template);
    project.configure(settings);
    project
}

#[test]
fn a_template_written_for_ansible_renders_as_it_does_there() {
    let template = "\
{% extends 'base.j2' %}\r
{% block body %}\r
{% from 'macros/server.j2' import server %}
# {{ ansible_managed }}
{% for name, host in hosts.items() %}
  {{ server(name, host) }}
{% endfor %}
{{ tls.cert.path | default('no tls') }}{% if hosts['c'].port is not defined %}, no c{% endif %}

{{ url.split('/')[2] }} {{ var.debug }} [{{ nothing }}] {{ hosts.keys() | list }}
{% include 'tail.j2' %}
{% endblock %}
";
    let vars = "vars: { hosts: { a: { port: 81 }, b: {} }, host: example.org, debug: true, \
        nothing: null, url: 'https://${var.host}/' }";
    let project = rendering(template, vars);
    project.write("templates/base.j2", "{% block body %}{% endblock %}\nend\n");
    let server =
        "{% macro server(name, it) %}server {{ name }}:{{ it.get('port', 80) }};{% endmacro %}";
    project.write("templates/macros/server.j2", server);
    project.write("templates/tail.j2", "${var.host} stays\n");
    project.converge("");
    let expected = "# Ansible managed\n  server a:81;\n  server b:80;\nno tls, no c\n\
        example.org True [] ['a', 'b']\n${var.host} stays\nend\n";
    assert_eq!(project.read("conf"), expected);

    project.write(
        "templates/conf.j2",
        "#jinja2: lstrip_blocks: True\n  {% if debug %}\n{% set ns = namespace(all=[]) %}\
        {% set ns.all = ns.all + ['x'] -%}\n{{ ns.all | join }}\n  {% endif %}\n",
    );
    project.converge("");
    assert_eq!(project.read("conf"), "x\n");
}

/// The expected texts are those of ansible-core 2.18.
#[test]
fn ansibles_idioms_give_what_they_give_there() {
    let project =
        rendering("", "vars: { l: [a, b], lines: \"a\\nb\\n\", users: [{ n: u, keys: [k] }] }");
    for (template, expected) in [
        ("{% for a in l %}{{ a }}{% endfor %}\n", "ab\n"),
        ("x\n{{ lines }}\n", "x\na\nb\n"),
        ("a\n\n", "a\n\n"),
        (
            "{% set all = [] %}{% set by = {} %}{% for a in l if a > 'a' %}{% set _ = all.append(a) %}\
             {{ by.update({a: 1}) }}{% endfor %}{{ all + ['c'] }} {{ by.items() | list | length }}",
            "['b', 'c'] 1",
        ),
        ("{% for u, k in users | subelements('keys') %}{{ u.n ~ k }}{% endfor %}", "uk"),
        ("{{ 'a b' | ansible.builtin.quote }}", "'a b'"),
    ] {
        project.write("templates/conf.j2", template);
        project.converge("");
        assert_eq!(project.read("conf"), expected);
    }
}

#[test]
fn an_error_points_at_the_templates_own_line() {
    let project = rendering("one\n{% include 'part.j2' %}\n", "vars: { hosts: [a] }");
    for (part, said) in [
        ("\n\n{{ hots }}", "did you mean `hosts`?"),
        ("\n\n{% if hots %}{% endif %}", "did you mean `hosts`?"),
        ("\n\n{% if hots > 1 %}{% endif %}", "did you mean `hosts`?"),
        ("\n\n{% if 'off' %}{% endif %}", "reads as false"),
        ("\n\n{% for x in %}", "unexpected"),
        ("\n\n{{ ref('File/none').path }}", "File/none"),
        ("\n\n{% include '../delonix.yaml' %}", "the host's own files"),
        (
            "\n\n{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "limit of 2000000 steps",
        ),
    ] {
        project.write("templates/part.j2", part);
        project.run("validate").exits(1).says(said).says("templates/part.j2:3").says("site.yaml:");
    }
    let nested = "{% set ns = namespace(x=0) %}{% for a in range(999) %}{% for b in range(199) %}\
        {% set ns.x = [ns.x] %}{% endfor %}{% endfor %}{{ ns.x }}";
    let circular = "{% set ns = namespace() %}{% set ns.x = ns %}{{ ns }}";
    let growing = "{% set m = {} %}{% for a in range(99999) %}{% for k in m %}\
        {{ m.update({k ~ 'x': 1}) }}{% break %}{% endfor %}{{ m.update({a: 1}) }}{% endfor %}";
    for endless in ["{% include 'part.j2' %}", nested, circular, growing] {
        project.write("templates/part.j2", endless);
        project.run("validate").exits(1).says("limit");
    }
}

#[test]
fn outputs_and_secrets_become_dependencies_whatever_their_names_are_made_of() {
    let template = "{% for name in names %}{{ ref('File/' ~ name).digest[:9] }} {% endfor %}\
        {{ secret('db').password }} {{ each.value }}";
    let project = rendering(template, "vars: { names: [a, b] }");
    let conf = file("conf, forEach: [x]", "conf", r#"${jinja["templates/conf.j2"]}"#);
    project.declare(&[conf, file("a", "a", "1"), file("b", "b", "2"), secret("db")]);
    project.converge("").never_says("correct-horse");
    assert_eq!(project.read("conf"), "sha256:6b sha256:d4 correct-horse-battery x");
    assert_eq!(project.mode("conf"), 0o600);
    project.run("delete File b").exits(3).says("still needed by File/conf");

    project.configure("vars: { names: [conf] }");
    project.run("validate").exits(1).says("depends on itself");
    project.configure("{ vars: { names: [] }, grants: { File: { files: { write: [.] } } } }");
    project.run("validate").exits(1).says("db").never_says("correct-horse");
}

#[test]
fn what_is_made_of_a_secret_is_sensitive_in_errors_too() {
    let project = Project::new().with_variable("PIN", "73914628");
    project.configure(
        "vars: { pin: { env: PIN, sensitive: true }, doubled: '${var.pin | int * 2}', m: {} }",
    );
    project.declare(&[file("a", "a", "${var.doubled} ${var.pin | b64encode | reverse}")]);
    project.converge("-v").says("(sensitive)").never_says("147829256").never_says("=gjM2QTM5MzN");
    assert_eq!((project.read("a"), project.mode("a")), ("147829256 =gjM2QTM5MzN".into(), 0o600));
    for spec in [
        r#"path: a, content: '${"" ~ (var.pin | int + 1) // 0}'"#,
        "path: a, content: '${var.m[var.pin | reverse]}'",
        "path: a, mode: '${var.pin | reverse}'",
    ] {
        project.declare(&[document("File", "a", spec)]);
        project.run("plan").exits(1).never_says("73914629").never_says("82641937");
    }
}

#[test]
fn variables_use_variables_but_data_is_never_filled_in() {
    let project = Project::with(&[file("a", "a", "${var.url} ${var.raw} ${var.shell}")])
        .with_variable("RAW", "${var.host}");
    project.configure("vars: { url: '${var.host}:${var.port + 1}', host: a, port: 1, raw: { env: RAW }, shell: '$${HOME}' }");
    project.converge("--var host=${var.port}");
    assert_eq!(project.read("a"), "${var.port}:2 ${var.host} $${HOME}");
    project.configure("vars: { a: '${var.b}', b: '${var.a}' }");
    project.run("validate").exits(1).says("a uses b uses a");
}

#[test]
fn watch_follows_a_template_what_it_includes_and_a_module() {
    let project = rendering("{% include 'part.j2' %}", "");
    project.write("templates/part.j2", "one");
    project.write("modules/site.yaml", super::modules::SITE);
    project.write("more.yaml", super::instance("Site", "blog", ""));
    let mut watching = project.watch("--resync 1h");
    let mut await_text = |path: &str, text: &str| {
        watching.until(text, |_| (project.has(path) && project.read(path) == text).then_some(()));
    };
    await_text("conf", "one");
    project.write("templates/part.j2", "two");
    await_text("conf", "two");
    project.write("modules/site.yaml", super::modules::SITE.replace("80", "81"));
    await_text("out/blog.conf", "listen 81\n");
}

#[test]
fn a_name_that_is_made_of_a_secret_is_not_quoted() {
    let vars = "vars: { token: { value: Hunter-22-x, sensitive: true } }";
    let project = rendering("{{ ref('File/' ~ token | lower).path }}", vars);
    project.run("plan").exits(1).says("conf.j2:1").never_says("hunter-22");
}

#[test]
fn a_minus_with_no_spaces_is_explained() {
    let project = Project::with(&[file("a", "a", "${var.n-1}")]);
    project.configure("vars: { n: 2 }");
    project.run("validate").exits(1).says("to subtract, write `n - 1`");
}

#[test]
fn a_misspelt_variable_is_found_after_a_value_that_is_not_known_yet() {
    let project = rendering("{{ secret('db').password }} {{ prot }}", "vars: { port: 80 }");
    project.write("db.yaml", document("Secret", "db", "generate: { password: { length: 20 } }"));
    project.run("validate").exits(1).says("did you mean `port`?");
    let setting = "{% if secret('db').password %}{% set prot = port %}{% endif %}{{ prot }}";
    project.write("templates/conf.j2", setting);
    project.converge("");
    assert_eq!(project.read("conf"), "80");
}

#[test]
fn a_name_leads_out_of_a_linked_folder_as_it_does_in_a_shell() {
    let project = rendering("{% include 'current/../part.j2' %}", "{}");
    project.write("shared/v2/unused", "");
    project.write("shared/part.j2", "beside the target");
    project.write("templates/part.j2", "beside the link");
    std::os::unix::fs::symlink("../shared/v2", project.path("templates/current")).unwrap();
    project.converge("");
    assert_eq!(project.read("conf"), "beside the target");
}

#[test]
fn a_misspelt_argument_does_not_count_as_left_out() {
    let project = rendering("", "vars: { digits: 1 }");
    for template in [
        "{{ 1.25 | round(digit) }}",
        "{{ 1.25 | ansible.builtin.round(precision=digit) }}",
        "{% filter indent(digit) %}a{% endfilter %}",
        "{% for n in range(3, digit) %}{{ n }}{% endfor %}",
    ] {
        project.write("templates/conf.j2", template);
        project.run("validate").exits(1).says("did you mean `digits`?");
    }
    project.write(
        "templates/conf.j2",
        "{% macro m(it) %}{{ it | default(1.34 | round(digits)) }}{% endmacro %}{{ m(digit) }}\
         {% if digits is not in([2]) and not (digits is eq(2)) %}!{% endif %}",
    );
    project.converge("");
    assert_eq!(project.read("conf"), "1.3!");
}
