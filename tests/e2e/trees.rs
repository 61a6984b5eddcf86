//! Tree and Download.

use std::fs;

use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, file, stock};

#[test]
fn a_tree_follows_its_source_and_leaves_or_puts_back_what_is_others() {
    let project = Project::with(&[stock("Tree", "www", "path: out/www, source: src")]);
    project.sh("mkdir -p src/a out/www; echo 1 >src/a/b; echo 2 >src/run; chmod 755 src/run; ln -s run src/link; echo theirs | tee out/www/run out/www/other");
    project.converge("--adopt");
    assert_eq!((project.read("out/www/link"), project.mode("out/www/run")), ("2\n".into(), 0o755));

    project.sh("rm -r src/a; echo file >src/a; echo drift >out/www/run");
    project.converge("");
    assert_eq!(
        (project.tree("out/www").join(" "), project.read("out/www/run")),
        ("a link other run".into(), "2\n".into())
    );
    project.run("destroy --yes").exits(0);
    assert_eq!(
        (project.tree("out/www").join(" "), project.read("out/www/run")),
        ("other run".into(), "theirs\n".into())
    );

    project.converge("--adopt");
    project.declare(&[stock("Tree", "www", "path: out/www, source: src, prune: true")]);
    project.run("plan").says("`prune` removes other");
    project.converge("--adopt");
    assert!(!project.has("out/www/other"));
    fs::rename(project.path("src"), project.path("moved")).unwrap();
    project.run("apply").exits(1);
    project.run("destroy --yes").exits(0);
    assert_eq!(project.tree("out/www").join(" "), "other run");
}

#[test]
fn a_link_that_others_have_retargeted_outlasts_its_tree() {
    let project = Project::with(&[stock("Tree", "www", "path: out/www, source: src")]);
    project.sh("mkdir src; ln -s 'a x' src/edited; ln -s 'a x' src/same");
    project.converge("");
    project.sh("ln -sfn 'b x' out/www/edited");
    project.run("destroy --yes").exits(0).says("was edited");
    assert_eq!(project.sh("ls out/www"), "edited\n");
}

#[test]
fn an_edited_file_outlasts_its_place_in_the_source_unless_the_tree_prunes() {
    for (prune, left) in [(false, "d/edited\nnew\n"), (true, "new\n")] {
        let spec = format!("path: out/www, source: src, prune: {prune}");
        let project = Project::with(&[stock("Tree", "www", &spec)]);
        project.sh("mkdir -p src/d; echo ours | tee src/d/edited src/d/same");
        project.converge("");
        project.sh("echo theirs >out/www/d/edited; rm -r src/d; touch src/new");
        project.converge("");
        assert_eq!(project.sh("find out/www -type f -printf '%P\\n' | sort"), left);
    }
}

#[test]
fn prune_leaves_a_pipe_and_the_directory_that_holds_it() {
    let project = Project::with(&[stock("Tree", "www", "path: out/www, source: src, prune: true")]);
    project.sh("mkdir src; touch src/a");
    project.converge("");
    project.sh("cd out/www; mkdir run; mkfifo run/pipe; touch r run/other");
    project.converge("");
    assert_eq!(project.sh("cd out/www; echo * run/*"), "a run run/pipe\n");
}

#[test]
fn a_tree_does_not_undo_what_another_document_declares() {
    for (prune, kind, spec, is_refused) in [
        (true, "Directory", "path: out/www/uploads", true),
        (true, "File", "path: out/www/uploads/a, content: a", true),
        (true, "File", "path: out/www2, content: a", false),
        (false, "File", "path: out/www/sub/conf, content: mine", true),
        (false, "FileLine", "path: out/www/sub/conf, line: mine", true),
        (false, "Symlink", "path: out/www/sub/conf, target: a", true),
        (false, "Tree", "path: out/www/sub, source: src/sub", true),
        (false, "Tree", "path: out/www/more, source: src/sub", false),
        (false, "File", "path: out/www/sub/other, content: a", false),
    ] {
        let tree = format!("path: out/www, source: src, prune: {prune}");
        let project = Project::with(&[stock("Tree", "www", &tree), stock(kind, "other", spec)]);
        project.write("src/sub/conf", "theirs\n");
        if is_refused {
            project.write("out/www/uploads/photo", "data");
            project.run("apply --adopt").exits(1).says("DX-1210").says("would undo");
            assert_eq!(project.sh("find out -type f"), "out/www/uploads/photo\n", "{spec}");
        } else {
            project.converge("");
        }
    }
}

#[test]
fn a_download_does_not_undo_an_edit_of_what_it_has_unpacked() {
    let project = Project::new();
    project.sh("mkdir served; echo theirs >conf; tar -cf served/a.tar conf");
    let edit = |name| [stock("FileLine", "e", &format!("path: {name}, line: a, create: true"))];
    let _server = download(&project, "a.tar", "path: out/tool, unpack: true");
    project.write("more.yaml", edit("out/tool/own").concat());
    project.converge("");
    project.write("more.yaml", edit("out/tool/conf").concat());
    project.run("plan").exits(1).says("Download/it would undo FileLine/e");
}

#[test]
fn a_download_is_a_path_of_the_machine_whichever_server_it_comes_from() {
    let project = Project::with(&[file("old", "out/tool", "mine")]);
    project.write("served/tool", "theirs");
    project.converge("");
    let _server = download(&project, "tool", "path: out/tool");
    project.write("more.yaml", file("old", "out/tool", "mine"));
    project.run("plan").exits(1).says("DX-1210");

    fs::remove_file(project.path("more.yaml")).unwrap();
    project.converge("--prune --adopt");
    assert_eq!(project.read("out/tool"), "theirs");

    let mirror = download(&project, "tool", "path: out/tool");
    project.run("plan --detailed-exitcode").exits(0);
    assert_eq!(mirror.count("GET"), 0);
}

/// Serves the project's `served/`, and declares a Download of one file there.
fn download(project: &Project, name: &str, spec: &str) -> Scripted {
    let folder = project.path("served");
    let server = Scripted::start(move |request| {
        Reply::with(200, fs::read(folder.join(&request.target[1..])).unwrap())
    });
    project.configure(format!("endpoints: {{ files: {{ url: '{}' }} }}\ngrants: {{ Download: {{ http: [files], files: {{ write: [./out] }} }} }}", server.url));
    let sha256 = &project.sh(&format!("sha256sum served/{name}"))[..64];
    project.declare(&[stock(
        "Download",
        "it",
        &format!("endpoint: files, from: {name}, sha256: '{sha256}', {spec}"),
    )]);
    server
}

#[test]
fn a_download_is_checked_unpacked_and_mended_and_no_plan_fetches() {
    let project = Project::new();
    project.sh("mkdir -p served v1/bin; echo tool >v1/bin/tool; chmod 755 v1/bin/tool; ln -s bin/tool v1/link; tar -cf served/a.tar v1; tar -czf served/a.tgz v1; python3 -m zipfile -c served/a.zip v1");
    for name in ["a.tar", "a.tgz", "a.zip"] {
        let server = download(&project, name, "path: out/tool, unpack: true, strip: 1");
        project.run("plan").exits(0);
        assert_eq!(server.count("GET"), 0);
        project.converge("");
        project.write("out/tool/bin/tool", "drift");
        project.converge("").changes(&["update it done"]);
        assert_eq!(
            (project.read("out/tool/link"), project.mode("out/tool/bin/tool")),
            ("tool\n".into(), 0o755)
        );
        project.run("destroy --yes").exits(0);
        assert!(!project.has("out/tool"));
    }
    let _server = download(&project, "a.tgz", "path: out/file");
    project.write("served/a.tgz", "tampered");
    project.run("apply").exits(1).says("nothing was written");
    assert!(!project.has("out/file"));
}

#[test]
fn an_upgrade_leaves_an_edited_file_that_the_new_archive_lacks() {
    let project = Project::new();
    project.sh("mkdir served; touch conf old new; tar -cf served/1 conf old; tar -cf served/2 new");
    let _server = download(&project, "1", "path: out/app, unpack: true");
    project.converge("");
    project.write("out/app/conf", "theirs");
    let _server = download(&project, "2", "path: out/app, unpack: true");
    project.converge("").says("conf was edited");
    assert_eq!(project.tree("out/app"), ["conf", "new"]);
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read("out/app/conf"), "theirs");
}

#[test]
fn every_frame_of_a_zstd_archive_is_unpacked() {
    const SKIPPABLE: &[u8] = &[0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7];
    // A frame's header, and that of its only block: 1024 bytes as they are.
    const HEADERS: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, 0x01, 0x20, 0];
    let project = Project::new();
    project.sh("mkdir served; echo 1 >a; echo 2 >b; tar -cf a.tar a b");
    let tar = fs::read(project.path("a.tar")).unwrap();
    for before in [&SKIPPABLE[..0], SKIPPABLE] {
        let frames = tar.chunks(1024).flat_map(|part| [before, HEADERS, part].concat());
        fs::write(project.path("served/a.tzst"), Vec::from_iter(frames)).unwrap();
        let _server = download(&project, "a.tzst", "path: out/both, unpack: true");
        project.converge("");
        assert_eq!(project.read("out/both/b"), "2\n");
        project.run("destroy --yes").exits(0);
    }
}

#[test]
fn no_entry_of_an_archive_leaves_its_target() {
    for archive in [
        "tar -cPf ../served/a --transform 's,^,../,' f",
        "tar -cPf ../served/a $PWD/f",
        "ln -s ../.. l; tar -cf ../served/a f l",
        "ln -s . l; ln -s l/.. m; tar -cf ../served/a l m",
        "ln -s . l; tar -cf ../served/a l l/f",
    ] {
        let project = Project::new();
        project.sh(&format!("mkdir served in; cd in; touch f; {archive}"));
        let _server = download(&project, "a", "path: out/target, unpack: true");
        project.run("apply").exits(1).says("leads out of");
        assert!(!project.has("out"), "{archive}");
    }
}
