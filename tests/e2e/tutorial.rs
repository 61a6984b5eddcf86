//! Follows `docs/authoring/tutorial.md` by its code blocks. `sh` is run, and must succeed unless it is
//! `sh fails`; one with `file=PATH` is written there; `text` must be in the last command's output.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::servers::Server;
use crate::support::{Project, Run, authored, binary, repository};

/// The words after each opening fence, and the lines inside it.
fn blocks(page: &str) -> impl Iterator<Item = (Vec<&str>, &str)> {
    let fenced = page.split("\n```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap());
    fenced.map(|(words, body)| (words.split(' ').collect(), body))
}

/// A terminal, which stays in the directory that a script leaves it in.
struct Terminal<'a> {
    project: &'a Project,
    dir: PathBuf,
}

impl Terminal<'_> {
    fn run(&mut self, script: &str) -> Run {
        let last_dir = self.project.root.join("last-dir");
        let folders = binary().parent().map(Path::to_owned).into_iter();
        let path = env::join_paths(folders.chain(env::split_paths(&env::var_os("PATH").unwrap())));
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("trap 'pwd >\"$LAST_DIR\"' EXIT\n{script}")]);
        bash.current_dir(&self.dir).env("LAST_DIR", &last_dir).env("PATH", path.unwrap());
        bash.envs(self.project.command("").get_envs().filter_map(|(name, it)| Some((name, it?))));
        bash.env("CARGO_TARGET_DIR", authored()).env_remove("DELONIX_HOST");
        bash.env("DOCKER_CONFIG", self.project.root.join("docker"));
        let run = Run::of(&mut bash);
        self.dir = fs::read_to_string(last_dir).unwrap().trim_end().into();
        run
    }
}

#[test]
fn the_tutorial_leads_from_nothing_to_a_pushed_kind() {
    let (project, registry) = (Project::new(), Server::registry(None));
    let page = fs::read_to_string(repository().join("docs/authoring/tutorial.md")).unwrap();
    let page = page.replace("localhost:5000", &registry.address());
    assert!(page.split("oci://").skip(1).all(|rest| rest.starts_with(&registry.address())));

    let mut terminal = Terminal { project: &project, dir: project.dir.clone() };
    let mut last = None;
    for (words, body) in blocks(&page) {
        match words[..] {
            ["sh"] => last = Some(terminal.run(body).exits(0)),
            ["sh", "fails"] => last = Some(terminal.run(body).exits(101)),
            ["text"] => last = Some(last.unwrap().says(body)),
            [_, file] if file.starts_with("file=") => {
                fs::write(terminal.dir.join(&file["file=".len()..]), format!("{body}\n")).unwrap();
            }
            _ => panic!("a block that is neither run, written nor expected: {words:?}"),
        }
    }
    assert!(project.read("allowlist/src/lib.rs").lines().count() < 60);
    assert!(project.read("site/delonix.lock").contains(&registry.address()));
    assert_eq!(project.read("site/out/mail.allow"), "relay.example\nbackup.example");
    project.run("-C site plan --detailed-exitcode").exits(0);

    let script = "cd ../allowlist; DELONIX_HOST=/missing/delonix-host cargo test";
    terminal.run(script).exits(101).says("cannot run /missing/delonix-host");
}
