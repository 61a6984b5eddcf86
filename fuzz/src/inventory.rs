//! Ansible's inventories. An input that starts with `all:` is YAML, and any other INI.

use std::fs;
use std::sync::LazyLock;

use delonix_project::{Options, Project};
use tempfile::TempDir;

use crate::Target;

pub const TARGET: Target = Target {
    name: "inventory",
    check,
    seeds: || {
        [
            "lone ansible_ssh_private_key_file=key\n; a\n[web] # b\nweb[09:10].lan:2222 note=\"a b\" tags=\"['x', 1]\"\n",
            "[db]\ndb-[a:c:2] ansible_host=::1 ansible_port=22\n[prod:children]\ndb\n[prod:vars]\nansible_become=yes\n",
            "all:\n  hosts: { 'a[1:2]:22': { ansible_user: b } }\n  vars: { c: '{{ d }}' }\n",
            "all:\n  children:\n    a: { children: { b: { hosts: { c: } } }, vars: { ansible_group_priority: 2 } }\n",
        ]
        .map(Vec::from)
        .into()
    },
    words: ":vars] :children] [all [ungrouped] [0:9] [a:z] [::1] ansible_host= ansible_port= ansible_user= ansible_connection= \
        local ansible_ssh_common_args= ansible_become_user= ansible_group_priority= hosts: children: vars: True None {{ -o \\ ../",
    longest: 256,
};

fn check(input: &[u8]) {
    static DIR: LazyLock<TempDir> = LazyLock::new(|| TempDir::new_in("/dev/shm").unwrap());
    let name = if input.starts_with(b"all:") { "hosts.yml" } else { "hosts" };
    fs::write(DIR.path().join(name), input).unwrap();
    fs::write(DIR.path().join("delonix.yaml"), format!("inventory: {name}")).unwrap();
    let Ok(project) = Project::open(Options { dir: DIR.path().into(), ..Options::default() })
    else {
        return;
    };
    for name in project.config.machines.keys() {
        let key = format!("File/a@{name}").parse::<delonix_model::Key>();
        assert_eq!(
            key.as_ref().ok().and_then(|it| it.machine()),
            Some(&**name),
            "a key can name it"
        );
    }
}
