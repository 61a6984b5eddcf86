//! Ansible's inventories. An `ssh` that only prints its arguments shows where each host leads.

use serde_json::{Value, json};

use super::{file_on, with_ssh};
use crate::support::{Project, stock};

const INI: &str = r#"
lone ansible_ssh_private_key_file=key
; the front
[web]  # two of them
web[09:10].lan:2222 weight=3 note="a b" # not this
[db]
db-[a:c:2] ansible_host=::1 ansible_port=22 tags="['x', 1]"
[prod:children]
web
db
[prod:vars]
tier = prod
zone='one'
[web:vars]
tier='web' # a comment
ansible_user=deploy
ansible_become=yes
"#;

const YAML: &str = "
all:
  hosts: { lone: { ansible_ssh_private_key_file: key } }
  children:
    prod:
      vars: { tier: prod, zone: one }
      children:
        web:
          hosts: { 'web[09:10].lan:2222': { weight: 3, note: a b } }
          vars: { tier: web, ansible_user: deploy, ansible_become: yes }
        db:
          hosts: { 'db-[a:c:2]': { ansible_host: '::1', ansible_port: 22, tags: [x, 1] } }
";

fn with_inventory(file: &str, text: &str) -> Project {
    let project = Project::with(&[stock(
        "File",
        "f, machines: prod",
        "path: /srv/f, content: '${machine.vars | to_json}'",
    )]);
    project.configure(format!("inventory: {file}\nmachines: {{ db-c: {{ vars: {{ own: 1 }} }} }}"));
    project.write(file, text);
    with_ssh(project, "shift 7; echo \"$*\" | head -1 >&2")
}

#[test]
fn both_forms_give_the_same_machines_with_their_variables_in_ansibles_order() {
    for (file, text) in [
        ("hosts", INI),
        ("hosts.ini", &format!("\u{feff}{}", INI.replace('\n', "\r\n"))),
        ("hosts.yml", YAML),
    ] {
        let project = with_inventory(file, text);
        project.write("group_vars/all.yml", "zone: all\nweight: 1\nurl: 'http://{{ zone }}'");
        project.write("group_vars/db/b.yml", "zone: second");
        project.write("group_vars/db/a.yml", "zone: first");
        project.write("host_vars/web10.lan.yml", "weight: 4\ntls: off\nword: 'no'");
        let rendered = project.json("render").exits(0).says("left out: url").value();
        let vars =
            |it: &Value| serde_json::from_str(it["spec"]["content"].as_str().unwrap()).unwrap();
        assert_eq!(
            Vec::<Value>::from_iter(rendered["items"].as_array().unwrap().iter().map(vars)),
            [
                json!({"tags": ["x", 1], "tier": "prod", "weight": 1, "zone": "second"}),
                json!({"tags": ["x", 1], "tier": "prod", "weight": 1, "zone": "second", "own": 1}),
                json!({"note": "a b", "tier": "web", "weight": 3, "zone": "all"}),
                json!({"note": "a b", "tier": "web", "weight": 4, "zone": "all", "tls": false, "word": "no"}),
            ]
        );
        let listed = project.run("machines").exits(1).says("prod=true,web=true");
        listed
            .says("-- ssh://[::1]:22 sh -c")
            .says("-i key -- lone sh -c")
            .says("-- ssh://deploy@web09.lan:2222 sudo -n");
    }
}

#[test]
fn what_cannot_be_kept_is_refused() {
    for (text, why) in [
        ("a ansible_ssh_common_args='-J b'", "move those options to ~/.ssh/config"),
        ("a ansible_host='{{ b }}'", "write the value out"),
        ("a ansible_host=-oProxyCommand=b", "an address and nothing else"),
        ("a ansible_connection=winrm", "has the connection `winrm`"),
        ("a hunter2", "line 1 has what is not NAME=VALUE"),
        ("a b=(1,2)", "only Python can read"),
        ("a[9:1]", "has a range"),
        ("a[0:99999999999]", "more hosts than the limit"),
        ("[a:children]\nb\n[b:children]\na", "hold each other"),
        ("[a:children]\nwbe", "`wbe` has no section"),
    ] {
        with_inventory("hosts", text).run("validate").exits(1).says(why).never_says("hunter2");
    }
}

#[test]
fn a_group_with_no_hosts_means_no_machine() {
    let project = with_inventory("hosts", &format!("{INI}[cache]\n"));
    project.declare(&[file_on("cache", "a", ""), file_on("'db,!cache'", "b", "")]);
    assert_eq!(project.json("render").exits(0).value()["items"].as_array().unwrap().len(), 2);
}
