//! Many machines in one plan. Here a machine is a mount namespace with its own id and /srv.

mod agent;
mod endpoints;
mod example;
mod faults;
mod guards;
mod inventory;
mod made;
mod model;
mod names;
mod showing;
mod ssh;

use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, Run, stock};

const ENTER: &str = r#"
cd "../machines/$1"; shift
[ ! -e down ] || { echo 'No route to host' >&2; exit 255; }
echo $$ >pid
if [ -e tapped ]; then
    rm -f pipe; mkfifo pipe
    tee said <pipe & echo $! >tap
    exec >pipe
fi
DELONIX_DATA=$PWD/data exec unshare --map-root-user --mount sh -ec \
    'mount --bind id /etc/machine-id; mount --bind srv /srv; exec "$@"' sh "$@"
"#;

const GRANTS: &str = "
grants:
  File: { files: { read: [.], write: [/srv, ./out] }, secrets: ['*'] }
  FileLine: { files: { write: [/srv] }, secrets: ['*'] }
  Tree: { files: { read: [./site], write: [/srv] } }
  Command: { programs: { names: [gate] } }
programs:
  gate: { run: [/bin/sh, -c, 'echo >>/srv/runs; while [ -e /srv/wait ]; do sleep 0.05; done; ! [ -e /srv/closed ]'] }
";

struct Fleet(Project);

impl Deref for Fleet {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Fleet {
    /// A machine's role is its name without the digits.
    fn of(names: &[&str]) -> Self {
        let fleet = Self(Project::new());
        fleet.write("enter", ENTER);
        for name in names {
            fleet.put(name, "id", name);
            fleet.put(name, "srv/theirs", "");
        }
        fleet.list(names, "");
        fleet
    }

    /// `more` are further entries.
    fn list(&self, names: &[&str], more: &str) {
        let entry = |name: &&str| {
            let role = name.trim_end_matches(char::is_numeric);
            format!(
                "  {name}: {{ connect: [sh, enter, {name}], labels: {{ role: {role} }}, vars: {{ weight: 2 }} }}\n"
            )
        };
        self.configure(format!(
            "{GRANTS}machines:\n{}{more}",
            String::from_iter(names.iter().map(entry))
        ));
    }

    fn put(&self, machine: &str, path: &str, text: &str) {
        self.write(&format!("../machines/{machine}/{path}"), text);
    }

    fn take(&self, machine: &str, path: &str) {
        std::fs::remove_file(self.path(&format!("../machines/{machine}/{path}"))).unwrap();
    }

    /// A file of a machine's /srv.
    fn on(&self, machine: &str, name: &str) -> Option<String> {
        std::fs::read_to_string(self.path(&format!("../machines/{machine}/srv/{name}"))).ok()
    }
}

/// Has a shell script stand for `ssh`.
fn with_ssh(project: Project, script: &str) -> Project {
    project.write("../bin/ssh", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.path("../bin/ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.root.join("bin").display(), std::env::var("PATH").unwrap());
    project.with_variable("PATH", &path)
}

/// The real `ssh`, with these settings for the user's. It finds those by the account, and not by HOME.
fn with_ssh_config(project: Project, config: &str) -> Project {
    project.write("../ssh_config", config);
    let ssh = crate::support::servers::program("ssh");
    with_ssh(
        project,
        &format!("echo >>../logins\nexec {:?} -F ../ssh_config \"$@\"", ssh.get_program()),
    )
}

/// The File `/srv/NAME`.
fn file_on(machines: &str, name: &str, content: &str) -> String {
    stock(
        "File",
        &format!("{name}, machines: {machines}"),
        &format!("path: /srv/{name}, content: {content:?}"),
    )
}

/// All but `noop`, sorted, each as "ACTION NAME@MACHINE RESULT".
fn changes(run: Run) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        let [action, name, machine, result] =
            ["action", "name", "machine", "result"].map(|key| it[key].as_str().unwrap_or_default());
        format!("{action} {name}@{machine} {result}").trim().to_owned()
    };
    let mut lines = Vec::from_iter(run.value()["changes"].as_array().unwrap().iter().map(line));
    lines.retain(|it| !it.starts_with("noop"));
    lines.sort();
    lines
}
