//! An Image that is built, by a real buildah.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;

use crate::support::image::Image;
use crate::support::node::{BUSYBOX, Node};
use crate::support::servers::program;
use crate::support::{Project, document, eventually, file};

const GRANT: &str =
    "grants: { Image: { containers: { registries: ['*'], build: true }, files: { read: [.] } } }";

fn node() -> Option<Node> {
    let node = Node::new()?;
    node.serve("busybox:1", &Image::busybox().with_history());
    symlink(program("buildah").get_program(), node.bin.join("buildah")).unwrap();
    // Buildah notes in /var/lib/containers where it has seen each layer.
    node.sh("mount -t tmpfs none /var/lib").exits(0);
    Some(node)
}

fn image(build: &str) -> String {
    document("Image", "app", &format!("build: {{ {build} }}"))
}

fn granted(node: &Node, documents: &[String]) -> Project {
    let project = node.project(documents);
    project.configure(GRANT);
    project
}

/// A path in the image that was last built.
fn built(node: &Node, project: &Project, path: &str) -> PathBuf {
    let digest = project.output("Image/app", "digest");
    node.data.join(".node/images/contents").join(&digest[7..]).join("root").join(path)
}

#[test]
fn an_image_is_built_again_only_when_its_context_changes_and_its_container_follows() {
    let Some(node) = node() else { return };
    let before = node.snapshot();
    let web = document("Container", "web", "image: '${ref.Image/app.reference}', network: none");
    let project = granted(&node, &[image("context: app"), web]);
    let steps = r#"RUN cat /proc/sys/kernel/random/uuid >/early
        COPY . /app
        CMD ["sh", "-c", "trap exit TERM; sleep 600 & wait"]"#;
    project.write("app/Containerfile", format!("FROM {BUSYBOX}\n{steps}"));
    project.write("app/.dockerignore", "# scratch\n**/*.log\n/cache/\n!cache/kept\n");
    for name in ["page", "deep/a.log", "cache/lost", "cache/kept"] {
        project.write(&format!("app/{name}"), "one");
    }
    project.run("plan").exits(0);
    assert!(!node.data.join(".node").exists());
    project.converge("");
    let inside = |command: &str| project.run(&format!("exec Container/web -- {command}")).exits(0);
    assert_eq!(inside("cat /app/page").stdout, "one");
    inside("find /app").says("cache/kept").never_says("lost").never_says("a.log");
    assert!(project.output("Image/app", "reference").starts_with("localhost/default/app@sha256:"));
    let early = inside("cat /early").stdout;

    for (name, text) in [("page", "one"), ("deep/a.log", "two"), ("cache/new", "two")] {
        project.write(&format!("app/{name}"), text);
    }
    project.run("plan --detailed-exitcode").exits(0);

    project.write("app/page", "two");
    project.run("plan").exits(0).says("what it is built from has changed").says("web");
    project.converge("--replace Container/web");
    assert_eq!(inside("cat /app/page").stdout, "two");
    assert_eq!(inside("cat /early").stdout, early, "the layers before the change are used again");

    fs::set_permissions(project.path("app/page"), PermissionsExt::from_mode(0o700)).unwrap();
    project.run("plan --detailed-exitcode").exits(2);
    fs::remove_dir_all(project.path("app")).unwrap();
    project.run("plan").exits(1).says("the context app is not there");
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert!(node.data.join(".node/builds/store").exists());
    project.run("image prune").exits(0).says("localhost/default/app");
    assert_eq!(fs::read_dir(node.data.join(".node/builds")).unwrap().count(), 0);
}

#[test]
fn a_build_takes_a_file_a_stage_and_arguments_and_waits_for_what_writes_its_context() {
    let Some(node) = node() else { return };
    let text = r#"a, "b" $(c) --d=e"#;
    let site = |page: &str, note: &str, more: &str| {
        let build = format!(
            "tag: 'app:dev', context: app, file: ../steps, buildArgs: ['TEXT={text}'], {more}"
        );
        let metadata = "app, dependsOn: [File/page, File/note]";
        let image = document("Image", metadata, &format!("build: {{ {build} }}"));
        [image, file("page", "app/page", page), file("note", "note", note)]
    };
    let project = granted(&node, &site("one", "one", "target: first, noCache: true"));
    let steps = r#"ARG TEXT
        RUN printf %s "$TEXT" >/text; cat /proc/sys/kernel/random/uuid >/once
        COPY page /
        FROM scratch
        COPY --from=first /text /copied"#;
    project.write("steps", format!("FROM {BUSYBOX} AS first\n{steps}"));
    project.converge("");
    let read = |path| fs::read_to_string(built(&node, &project, path)).unwrap();
    assert_eq!((read("text"), read("page")), (text.into(), "one".into()));
    assert_eq!(project.output("Image/app", "pull"), "app:dev");

    let once = read("once");
    project.converge_to(&site("one", "two", "target: first, noCache: true"));
    assert_eq!(read("once"), once);
    project.converge_to(&site("two", "two", "target: first, noCache: true"));
    assert_eq!(read("page"), "two");
    assert_ne!(read("once"), once);

    project.converge_to(&site("two", "two", "")).changes(&["update app done"]);
    assert_eq!(read("copied"), text);
    assert!(!built(&node, &project, "page").exists());

    project.converge_to(&[document("Image", "app", &format!("pull: '{BUSYBOX}'"))]);
    assert!(built(&node, &project, "bin/sh").symlink_metadata().is_ok());
}

#[test]
fn the_context_leaves_out_the_hosts_own_files() {
    let Some(node) = node() else { return };
    let secret = document("Secret", "login", "stringData: { password: opensesame }");
    let project = granted(&node, std::slice::from_ref(&secret)).applied();
    project.write("Containerfile", "FROM scratch\nCOPY . /");
    project.write("src/main.c", "");
    project.write("src/.git/config", "");
    fs::hard_link(project.path("delonix.yaml"), project.path("src/hard")).unwrap();
    symlink("../delonix.yaml", project.path("src/soft")).unwrap();
    project.converge_to(&[secret, image("")]);
    let found = node.sh(&format!(
        "cd {}; find . -mindepth 1 | LC_ALL=C sort",
        built(&node, &project, "").display()
    ));
    assert_eq!(found.exits(0).stdout, "./Containerfile\n./src\n./src/main.c\n./src/soft\n");
    assert!(!built(&node, &project, "src/soft").exists());

    for (build, refusal) in [
        ("context: .delonix", "the host's own files"),
        ("file: delonix.yaml", "the host's own files"),
        ("context: ..", "may not read"),
    ] {
        project.declare(&[image(build)]);
        project.run("plan").exits(1).says(refusal);
    }
}

#[test]
fn a_build_needs_its_grant_and_a_failure_keeps_the_last_image() {
    let Some(node) = node() else { return };
    let project = node.project(&[image("context: app")]);
    project.write("app/Containerfile", format!("FROM {BUSYBOX}\nRUN touch /good"));
    project.run("apply").exits(1).says("may not build images").says("build: true");
    project.configure(GRANT.replace("[.]", "[other]"));
    project.run("plan").exits(1).says("may not read app/Containerfile").says("./app]");
    project.configure(GRANT);
    project.converge("");

    project.write("app/Containerfile", format!("FROM {BUSYBOX}\nRUN echo $((6 * 7))nd; exit 3"));
    project.run("apply").exits(1).says("could not build").says("42nd");
    assert!(built(&node, &project, "good").exists());

    // That buildah has the base image already does not stand in for the grant.
    project.write("app/Containerfile", format!("FROM {BUSYBOX}\nRUN touch /better"));
    project.configure(GRANT.replace("'*'", "localhost"));
    project.run("apply").exits(1).says("`containers.registries`");
    project.configure(GRANT.replace("'*'", "localhost, '127.0.0.1:5000'"));
    project.converge("");
    assert!(built(&node, &project, "better").exists());

    for (build, refusal) in [
        ("context: app, target: 'a b'", "is not the name of a stage"),
        ("context: app, buildArgs: ['=1']", "cannot be a build argument"),
        ("context: app, file: gone", "has no gone"),
        ("context: app, tag: app", "may not use images from docker.io"),
    ] {
        project.declare(&[image(build)]);
        project.run("plan").exits(1).says(refusal);
    }
    project.declare(&[image("context: app")]);
    fs::remove_file(node.bin.join("buildah")).unwrap();
    node.hide("buildah");
    project.run("plan").exits(1).says("apt-get install buildah");
}

#[test]
fn a_build_ends_with_a_run_that_is_killed_or_out_of_time() {
    let Some(node) = node() else { return };
    let project = granted(&node, &[image("context: app")]);
    project.write("app/Containerfile", format!("FROM {BUSYBOX}\nRUN sleep 617"));
    let runs = |words: &str| node.processes().iter().any(|it| it.command.contains(words));
    let mut apply =
        project.command("apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the step", || runs("sleep 617"));
    apply.kill().unwrap();
    apply.wait().unwrap();
    eventually("its end", || !runs("sleep 617") && !runs("buildah") && !runs("apply"));

    project.configure(format!("{GRANT}\nlimits: {{ change: 3s }}"));
    project.run("apply").exits(1).says("limits");
    eventually("its end", || !runs("sleep 617") && !runs("buildah"));

    project.configure(GRANT);
    project.write("app/Containerfile", format!("FROM {BUSYBOX}\nRUN touch /done"));
    project.converge("");
    assert!(built(&node, &project, "done").exists());
    node.sh("cat /proc/mounts").never_says(".node");
}

#[test]
fn a_base_with_no_history_builds_with_no_cache() {
    let Some(node) = node() else { return };
    let base = node.serve("bare:1", &Image::busybox());
    let project = granted(&node, &[image("context: app, noCache: true")]);
    project.write("app/Containerfile", format!("FROM {base}\nRUN touch /one\nRUN touch /two"));
    project.converge("");
    assert!(["one", "two"].iter().all(|it| built(&node, &project, it).exists()));
}

#[test]
fn a_wrong_build_fails_validation() {
    for (spec, refusal) in [
        ("", "one of `pull` and `build`"),
        ("pull: a, build: {}", "one of `pull` and `build`"),
        ("pullSecret: login, build: {}", "a build has no login"),
        ("build: { buildArgs: [HOME] }", "write NAME=VALUE"),
        ("build: { tag: 'a b' }", "is not the name of an image"),
    ] {
        Project::with(&[document("Image", "app", spec)]).run("validate").exits(1).says(refusal);
    }
}

#[test]
fn a_secret_is_no_build_argument() {
    let login = document("Secret", "login", "stringData: { token: hunter2hunter2 }");
    let project = Project::with(std::slice::from_ref(&login)).applied();
    project.declare(&[login, image("buildArgs: ['TOKEN=${secret.login.token}']")]);
    project.run("plan").exits(1).says("holds a secret").never_says("hunter2");
}
