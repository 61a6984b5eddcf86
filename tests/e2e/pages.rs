//! Reads a Markdown page's fenced blocks, and follows them as its reader would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{Project, Run, authored, binary, repository};

pub fn read(page: &str) -> String {
    fs::read_to_string(repository().join(page)).unwrap()
}

/// What follows each opening fence, and the lines inside it.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap())
}

/// A terminal, which stays in the directory that a script leaves it in.
pub struct Terminal<'a> {
    project: &'a Project,
    dir: PathBuf,
}

impl<'a> Terminal<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, dir: project.dir.clone() }
    }

    /// Does what each block's fence says:
    ///
    /// | Fence | The block |
    /// |---|---|
    /// | `sh`, `sh exits=N` | is run, and must exit with 0 or N |
    /// | `sh not-run` | is passed over |
    /// | `text` | must be in the last script's output |
    /// | `LANG file=PATH`, `LANG append=PATH` | is written to that file, or added to it |
    /// | `LANG in=PATH` | must be in that file |
    pub fn follow(&mut self, page: &str) {
        let mut last = None;
        for (fence, body) in blocks(page) {
            let words: Vec<_> = fence.split([' ', '=']).collect();
            match words[..] {
                ["sh"] => last = Some(self.run(body).exits(0)),
                ["sh", "exits", code] => last = Some(self.run(body).exits(code.parse().unwrap())),
                ["sh", "not-run"] => {}
                ["text"] => last = Some(last.unwrap().says(body)),
                [_, "file", path] => self.write(path, body),
                [_, "append", path] => self.write(path, &(self.read(path) + body)),
                [_, "in", path] => assert!(self.read(path).contains(body), "{path} lacks\n{body}"),
                _ => panic!("a block that is neither run, written nor expected: {fence}"),
            }
        }
    }

    pub fn run(&mut self, script: &str) -> Run {
        let last_dir = self.project.root.join("last-dir");
        let folders = binary().parent().map(Path::to_owned).into_iter();
        let path = env::join_paths(folders.chain(env::split_paths(&env::var_os("PATH").unwrap())));
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("trap 'pwd >\"$LAST_DIR\"' EXIT\n{script}")]);
        bash.current_dir(&self.dir).env("LAST_DIR", &last_dir).env("PATH", path.unwrap());
        bash.envs(self.project.command("").get_envs().filter_map(|(name, it)| Some((name, it?))));
        bash.env("CARGO_TARGET_DIR", authored());
        bash.env_remove("DELONIX_HOST").env_remove("DELONIX_LANG");
        bash.env("DOCKER_CONFIG", self.project.root.join("docker"));
        let run = Run::of(&mut bash);
        self.dir = fs::read_to_string(last_dir).unwrap().trim_end().into();
        run
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    fn write(&self, path: &str, lines: &str) {
        fs::write(self.dir.join(path), format!("{lines}\n")).unwrap();
    }
}
