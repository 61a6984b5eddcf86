//! Files as people save them give the same result as clean ones, or a message that names the cause.

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, Run, document, file};

const MANIFEST: &str = "\
apiVersion: delonix.io/v1
kind: File
metadata:
  name: a
spec:
  path: olá.txt
  content: |
    ${var.first}
    ${var.second}
---
apiVersion: example.org/v1
kind: Note
metadata:
  name: n
spec:
  name: n
";

const SETTINGS: &str = "\
stack: blog
manifests: [site.yaml]
vars:
  first: ação
grants:
  Note: { http: [api] }
endpoints:
  api: { url: URL }
";

const VARIABLES: &str = "\
second: |
  pão
  água
other:
  key: 1
";

const KIND: &str = "\
plugin:
  type: note
  version: 1
  apiVersion: example.org/v1
  auth: { main: { credentialRef: api } }
spec:
  fields:
    name: { type: string, required: true, immutable: true }
    text:
      type: string
      default: |
        até já
actual-state:
  steps:
    - rest-call: { url: '/notes/${spec.name}', result: got }
    - compare-state:
        absent-when: '${result.got.status} == 404'
        present-when: '${result.got.status} == 200'
    - observe: { fields: { text: '${result.got.body.text}' } }
provisioner:
  provision:
    steps:
      - rest-call: { method: PUT, url: '/notes/${spec.name}', body: { text: '${spec.text}' } }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: '/notes/${spec.name}' }
";

const FILES: [&str; 4] = ["site.yaml", "delonix.yaml", "vars.yaml", "kinds/note.yaml"];
const PLAN: &str = "plan --var-file vars.yaml";

/// A project whose plan depends on each of the four sorts of file.
struct Site {
    project: Project,
    clean: Value,
    _server: Scripted,
}

impl Site {
    fn new() -> Self {
        let (project, server) = (Project::new(), Scripted::start(|_| Reply::status(404)));
        for (path, text) in FILES.iter().zip([MANIFEST, SETTINGS, VARIABLES, KIND]) {
            project.write(path, text.replace("URL", &format!("'{}'", server.url)));
        }
        let run = project.json(PLAN).exits(0).says(r"ação\npão\nágua\n\n").says(r"até já\n");
        Self { clean: run.says("olá.txt").value(), project, _server: server }
    }

    /// Plans with one file saved another way, and puts the clean one back.
    fn plan_with<T: AsRef<[u8]>>(&self, path: &str, save: impl Fn(&str) -> T) -> Run {
        let text = self.project.read(path);
        let saved = save(&text);
        assert_ne!(saved.as_ref(), text.as_bytes());
        self.project.write(path, saved);
        let run = self.project.json(PLAN);
        self.project.write(path, text);
        run
    }

    #[track_caller]
    fn is_the_same<T: AsRef<[u8]>>(&self, path: &str, save: impl Fn(&str) -> T) {
        assert_eq!(self.plan_with(path, save).value(), self.clean, "{path}");
    }

    #[track_caller]
    fn all_are_the_same<T: AsRef<[u8]>>(&self, save: impl Fn(&str) -> T) {
        for path in FILES {
            self.is_the_same(path, &save);
        }
    }

    #[track_caller]
    fn all_are_refused<T: AsRef<[u8]>>(&self, cause: &str, save: impl Fn(&str) -> T) {
        for path in FILES {
            self.plan_with(path, &save).exits(1).says(cause).says(&format!("{path}:"));
        }
    }
}

#[test]
fn a_bom_crlf_and_utf_16_change_nothing() {
    let site = Site::new();
    site.all_are_the_same(|text| format!("\u{feff}{text}"));
    site.all_are_the_same(|text| text.replace('\n', "\r\n"));
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        site.all_are_the_same(|text| {
            let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            text.encode_utf16().flat_map(order).collect::<Vec<_>>()
        });
    }
}

#[test]
fn empty_documents_and_end_markers_change_nothing() {
    let site = Site::new();
    site.all_are_the_same(|text| format!("---\n# nothing\n---\n{text}---\n\n---\n"));
    site.all_are_the_same(|text| format!("%YAML 1.2\n---\n{text}...\n"));
    site.is_the_same("site.yaml", |text| text.replace("---\n", "...\n"));
}

#[test]
fn anchors_and_merge_keys_are_expanded() {
    let site = Site::new();
    for (path, plain, merged) in [
        ("site.yaml", "  name: n\nspec:\n  name: n", "  <<: &n { name: n }\nspec: *n"),
        ("delonix.yaml", "  first: ação", "  base: &b { first: ação }\n  <<: *b"),
        ("vars.yaml", "other:\n  key: 1", "other: &o { second: overridden }\n<<: *o"),
        ("kinds/note.yaml", "{ type: string, required", "{ <<: { type: string }, required"),
    ] {
        site.is_the_same(path, |text| text.replace(plain, merged));
    }
}

#[test]
fn json_is_read_also_with_tabs_and_escapes() {
    let site = Site::new();
    let saved = |value: Value| format!("{value:#}").replace("  ", "\t").replace('ã', r"\u00e3");
    site.is_the_same("vars.yaml", |_| saved(json!({"second": "pão\nágua\n"})));
    site.is_the_same("delonix.yaml", |text| {
        saved(json!({
            "stack": "blog", "manifests": ["site.yaml"], "vars": {"first": "ação"},
            "grants": {"Note": {"http": ["api"]}},
            "endpoints": {"api": {"url": text.split('\'').nth(1)}},
        }))
    });
    let items = site.project.json("render --var-file vars.yaml").exits(0).value()["items"].clone();
    site.is_the_same("site.yaml", |_| {
        saved(json!({"apiVersion": "v1", "kind": "List", "items": items}))
    });
    site.is_the_same("site.yaml", |_| format!("{}\n---\n{}", items[0], items[1]));
    let call = |method| json!({"rest-call": {"method": method, "url": "/notes/${spec.name}", "result": "got"}});
    site.is_the_same("kinds/note.yaml", |_| {
        saved(json!({
            "plugin": {"type": "note", "version": 1, "apiVersion": "example.org/v1", "auth": {"main": {"credentialRef": "api"}}},
            "spec": {"fields": {
                "name": {"type": "string", "required": true, "immutable": true},
                "text": {"type": "string", "default": "até já\n"},
            }},
            "actual-state": {"steps": [
                call("GET"),
                {"compare-state": {"absent-when": "${result.got.status} == 404", "present-when": "${result.got.status} == 200"}},
                {"observe": {"fields": {"text": "${result.got.body.text}"}}},
            ]},
            "provisioner": {"provision": {"steps": [call("PUT")]}, "deprovision": {"steps": [call("DELETE")]}},
        }))
    });
}

#[test]
fn a_list_stands_for_its_items() {
    Site::new().is_the_same("site.yaml", |text| {
        let item = |document: &str| format!("- {}\n", document.trim_end().replace('\n', "\n  "));
        format!(
            "apiVersion: v1\nkind: List\nitems:\n{}",
            text.split("---\n").map(item).collect::<String>()
        )
    });
}

#[test]
fn a_kind_may_be_in_another_letter_case() {
    let site = Site::new();
    site.is_the_same("site.yaml", |text| text.replace("File", "file").replace("Note", "NOTE"));
}

#[test]
fn accents_are_kept_as_typed_whether_composed_or_not() {
    let forms = ["caf\u{e9}", "cafe\u{301}"];
    let project = Project::new();
    for (index, word) in forms.iter().enumerate() {
        let text = file(&format!("f{index}"), "out/WORD", "WORD").replace("WORD", word);
        project.write(&format!("{word}/{word}.yaml"), text);
    }
    project.converge(&format!("-f {} -f {}", forms[0], forms[1]));
    assert_eq!(forms.map(|word| project.read(&format!("out/{word}"))), forms);
}

#[test]
fn a_mode_without_quotes_is_never_misread() {
    let site = Site::new();
    let with = |mode| {
        site.plan_with("site.yaml", |text| {
            text.replace("  path:", &format!("  mode: {mode}\n  path:"))
        })
    };
    with("644").exits(1).says("site.yaml:6:").says("a number is ambiguous");
    assert_eq!(with("0644").exits(0).value(), with("'0644'").value());
}

#[test]
fn a_repeated_key_a_tab_a_fence_and_another_encoding_are_named() {
    let site = Site::new();
    site.all_are_refused("is repeated", |text| format!("{text}again: 1\nagain: 2\n"));
    site.all_are_refused("a tab is used for indentation", |text| {
        format!("{text}more:\n\tkey: 1\n")
    });
    site.all_are_refused("Markdown code fence", |text| format!("```yaml\n{text}```\n"));
    site.all_are_refused("UTF-8", |text| text.chars().map(|c| c as u8).collect::<Vec<_>>());
}

#[test]
fn an_env_file_that_was_saved_empty_is_called_empty() {
    let secret = document("Secret", "s", "fromEnvFile: app.env");
    let project = Project::with(&[secret, file("a", "a", "${secret.s.KEY}")]);
    project.write("app.env", "");
    project.run("plan").exits(1).says("has no key `KEY`; it is empty");
}
