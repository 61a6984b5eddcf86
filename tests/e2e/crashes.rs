use std::process::Stdio;

use crate::support::{Project, eventually, file};

const COUNT: usize = 200;

fn site(folder: &str) -> Vec<String> {
    let one = |n| {
        file(
            &format!("f{n}, lifecycle: {{replace: allow}}"),
            &format!("out/{folder}/{}/{n}", n % 7),
            "x",
        )
    };
    (0..COUNT).map(one).collect()
}

fn files(project: &Project, folder: &str) -> usize {
    let groups =
        (0..7).filter_map(|group| project.path(&format!("out/{folder}/{group}")).read_dir().ok());
    groups.map(Iterator::count).sum()
}

fn kill_when(project: &Project, arguments: &str, due: impl Fn() -> bool) {
    let mut run =
        project.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually(arguments, || due() || run.try_wait().unwrap().is_some());
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn killed_in_a_create_a_replace_or_a_destroy_the_next_run_finishes_with_no_flag() {
    for progress in [1, 60, 130] {
        let project = Project::with(&site("old"));
        kill_when(&project, "apply", || files(&project, "old") >= progress);
        project.converge("");
        assert_eq!(files(&project, "old"), COUNT);

        project.declare(&site("new"));
        kill_when(&project, "apply", || files(&project, "old") <= COUNT - progress);
        project.converge("");
        assert_eq!((files(&project, "new"), project.has("out/old")), (COUNT, false));

        kill_when(&project, "destroy --yes", || files(&project, "new") <= COUNT - progress);
        project.run("destroy --yes").exits(0);
        assert!(!project.has("out"), "{:?}", project.tree("out"));
    }
}

#[test]
fn what_a_killed_create_made_is_destroyed() {
    let project = Project::with(&site("old"));
    kill_when(&project, "apply", || files(&project, "old") >= 50);
    project.run("destroy --yes").exits(0);
    assert!(!project.has("out"), "{:?}", project.tree("out"));
}
