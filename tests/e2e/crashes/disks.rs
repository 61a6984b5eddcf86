//! Disks that are full, and states that may not be written.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::campaign::Step::{self, Create, Destroy, Replace, Update};
use super::{STATE, files};
use crate::support::node::Node;
use crate::support::{Project, Run};

const PAGE: u64 = 4096;

/// A project on a node, with a small tmpfs for one of its folders.
struct Cramped {
    project: Project,
    /// The project's directory, with that mount.
    seen: PathBuf,
    ballast: PathBuf,
}

impl Cramped {
    fn new(node: &Node, folder: &str) -> Self {
        let project = node.adopt(files::project());
        let path = project.path(folder);
        node.sh(&format!("mkdir {path:?}; mount -t tmpfs -o size=1m,mode=755 small {path:?}"))
            .exits(0);
        Self { seen: node.path(&project.dir), ballast: node.path(path.join("ballast")), project }
    }

    /// Runs a command with only so many pages free.
    fn with_room(&self, pages: u64, command: &str) -> Run {
        let mut ballast = File::create(&self.ballast).unwrap();
        while ballast.write_all(&[0; PAGE as usize]).is_ok() {}
        ballast.set_len(ballast.metadata().unwrap().len() - pages * PAGE).unwrap();
        drop(ballast);
        let run = self.project.run(command);
        fs::remove_file(&self.ballast).unwrap();
        run
    }

    fn look(&self) -> Vec<String> {
        files::look(&self.seen).into_iter().map(|thing| thing.what).collect()
    }

    /// Declares a stage, and gives the command that leads to it.
    fn aim_at(&self, stage: Step) -> &'static str {
        self.project.declare(&files::site(stage));
        if stage == Destroy { "destroy --yes" } else { "apply" }
    }

    /// Goes through the site's life with more and more room, until every step has enough. A run
    /// that has not must say so, and the next must finish its job.
    fn squeeze(&self, stride: usize, complaint: &str) -> usize {
        let stages = [Create, Update, Replace, Destroy].map(|stage| {
            self.project.run(self.aim_at(stage)).exits(0);
            (stage, self.look())
        });
        let mut failures = 0;
        for pages in (0..).step_by(stride) {
            let earlier = failures;
            for (stage, expected) in &stages {
                println!("{stage:?} with {pages} pages");
                let command = self.aim_at(*stage);
                let run = self.with_room(pages, command);
                if run.code != Some(0) {
                    failures += 1;
                    run.exits(1).says(complaint);
                    let is_known = |it: &String| stages.iter().any(|(_, all)| all.contains(it));
                    let is_file = |it: &String| it.contains(" bytes");
                    let mut torn = self.look().into_iter().filter(is_file);
                    assert_eq!(torn.find(|it| !is_known(it)), None);
                    self.project.run(command).exits(0);
                }
                assert_eq!(self.look(), *expected);
            }
            if failures == earlier {
                break;
            }
        }
        failures
    }
}

#[test]
fn a_full_disk_under_the_state_fails_the_run_and_loses_nothing() {
    let Some(node) = Node::new() else { return };
    assert!(Cramped::new(&node, ".delonix").squeeze(9, "is full") >= 12);
}

#[test]
fn a_full_disk_under_the_files_leaves_each_whole_and_no_litter() {
    let Some(node) = Node::new() else { return };
    assert!(Cramped::new(&node, "out").squeeze(1, "No space left") >= 6);
}

#[test]
fn a_read_only_state_can_be_planned_against_and_stops_any_change() {
    let project = files::project().without_root();
    project.converge_to(&files::site(Create));
    let set_mode = |path: &str, mode| {
        fs::set_permissions(project.path(path), Permissions::from_mode(mode)).unwrap();
    };
    let everything = || {
        (
            files::look(&project.dir),
            project.tree(".delonix"),
            fs::read(project.path(STATE)).unwrap(),
        )
    };
    project.declare(&files::site(Update));
    for (file, folder) in [(0o400, 0o500), (0o600, 0o500), (0o400, 0o700)] {
        set_mode(STATE, file);
        set_mode(".delonix", folder);
        let before = everything();
        project.run("plan --detailed-exitcode").exits(2).says("update File/note");
        for command in ["apply", "destroy --yes"] {
            project.run(command).exits(1).says("DX-6401");
        }
        assert!(everything() == before, "{file:o} in {folder:o}: {:?}", project.tree(".delonix"));
    }
    set_mode(STATE, 0o600);
    project.converge("");
}
