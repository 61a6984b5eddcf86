use std::fs;
use std::os::unix::fs::PermissionsExt;

use delonix_runtime::wit::files::Access;

use super::*;
use crate::capabilities::files::attributes::with_mode;

#[test]
fn a_denial_gives_the_lines_that_allow_it() {
    let site = Site::new();
    let files = granted(&site, &FilesGrant::default());
    let fault = files.resolve("out/a.txt", Access::Write).unwrap_err();
    assert_eq!(fault.message, "may not write out/a.txt");
    let lines = "to allow it, add to delonix.yaml\ngrants:\n  File:\n    files: { write: [./out] }";
    assert_eq!(fault.help.unwrap(), lines);

    let help = granted(&site, &writing("./out"))
        .read("a, \"b\"\n/c", &Default::default())
        .unwrap_err()
        .help
        .unwrap();
    assert!(help.ends_with(r#"{ write: [./out], read: ["./a, \"b\"\U0000000a"] }"#), "{help}");
}

#[test]
fn links_lead_nowhere_that_is_not_granted() {
    let (site, files) = project();
    site.put("../outside/secret", "kept");
    site.link("door", "../outside");
    site.link("peek", "../outside/secret");
    site.link("dangling", "../outside/not/yet");
    for path in ["door/secret", "door/new/a", "dangling/a", "a/../../outside/secret"] {
        assert_eq!(code(files.write(path, b"", UNSET)), Code::PathDenied, "{path}");
        assert_eq!(code(files.stat(path, &Default::default())), Code::PathDenied, "{path}");
    }
    assert_eq!(code(files.read("peek", &Default::default())), Code::PathDenied);
    assert_eq!(code(files.copy("peek", "loot", UNSET)), Code::PathDenied);
    assert_eq!(code(files.list("door")), Code::PathDenied);
    assert!(files.set_attributes("peek", with_mode(0o777)).is_err());

    files.write("peek", b"mine", UNSET).unwrap();
    files.remove_tree("door").unwrap();
    assert_eq!(site.names("../outside"), ["secret"]);
    assert_eq!(site.text("../outside/secret"), "kept");
}

#[test]
fn a_link_inside_the_grant_is_followed_and_a_loop_is_not_absence() {
    let (site, files) = project();
    site.link("alias", "real/deep");
    site.link("loop", "loop");
    files.write("alias/a", b"x", UNSET).unwrap();
    assert_eq!(files.resolve("./alias//a", Access::Read).unwrap().name, "real/deep/a");
    assert_eq!(site.text("real/deep/a"), "x");
    assert!(
        files.stat("loop/a", &Default::default()).is_err()
            && files.read("loop", &Default::default()).is_err()
    );
}

#[test]
fn host_files_are_out_of_reach_by_every_name() {
    let site = Site::new();
    site.put("config/real.yml", "stack: blog");
    site.link("delonix.yaml", "config/hop");
    site.link("config/hop", "real.yml");
    site.link("kinds/a.wasm", "../build/a.wasm");
    site.link("flat/linked.yaml", "../elsewhere/doc");
    site.link("to-kinds", "kinds");
    site.link("to-config", "delonix.yaml");
    site.put("nested/sub/site.yaml", "");
    fs::hard_link(site.path("config/real.yml"), site.path("twin")).unwrap();
    fs::hard_link(site.path("nested/sub/site.yaml"), site.path("manifest-twin")).unwrap();
    let files = granted(&site, &writing(site.root.to_str().unwrap()));

    for path in [
        "config/real.yml",
        "twin",
        "manifest-twin",
        "kinds/new.wasm",
        "to-kinds/new.wasm",
        "build/a.wasm",
        "elsewhere/doc",
        "keys/deep/state.key",
        ".delonix/state.db",
        "a/.git/hooks/x",
        "flat/new.yaml",
        "flat/new.yaml/a",
        "nested/a/b.yaml",
        ".delonix-new-1",
    ] {
        assert_eq!(code(files.write(path, b"", UNSET)), Code::HostFile, "{path}");
        assert_eq!(code(files.read(path, &Default::default())), Code::HostFile, "{path}");
        assert!(site.run.host_files.holds(path.as_ref()), "{path}");
    }
    assert_eq!(code(files.read("to-config", &Default::default())), Code::HostFile);
    for way in
        [".", "..", "delonix.yaml", "config", "config/hop", "keys/deep", "nested/sub", "../data"]
    {
        assert_eq!(code(files.remove_tree(way)), Code::HostFile, "{way}");
        assert_eq!(code(files.make_directory(way, UNSET)), Code::HostFile, "{way}");
    }
    for path in ["flat/sub/a.yaml", "nested/a.txt", "keys/other", "kinds2/a", ".gitignore"] {
        files.write(path, b"", UNSET).unwrap();
        assert!(!site.run.host_files.holds(path.as_ref()), "{path}");
    }
}

#[test]
fn the_hosts_own_process_is_out_of_reach() {
    let files = granted(&Site::new(), &writing("/proc"));
    assert_eq!(code(files.resolve("/proc/self/status", Access::Read)), Code::HostFile);
}

#[test]
fn a_tree_that_holds_a_host_file_is_left_whole() {
    let (site, files) = project();
    site.put("tree/a", "");
    site.put("tree/repo/.git/HEAD", "");
    assert_eq!(code(files.remove_tree("tree")), Code::HostFile);
    assert_eq!(site.names("tree"), ["a", "repo"]);
}

#[test]
fn private_directories_are_private() {
    let site = Site::new();
    let wide = granted(&site, &writing(".."));
    assert_eq!(wide.private_directory(), site.root.join("data/blog/File"));
    assert!(
        wide.stat("../data/blog/File/a", &Default::default()).unwrap().is_none()
            && !site.path("../data").exists()
    );
    wide.write("../data/blog/File/a", b"", UNSET).unwrap();
    for folder in ["../data", "../data/blog", "../data/blog/File"] {
        assert_eq!(site.path(folder).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    assert_eq!(code(wide.stat("../data/shop/File/a", &Default::default())), Code::PathDenied);
    let help = wide.stat("../data/blog/Volume/a", &Default::default()).unwrap_err().help.unwrap();
    assert!(help.contains("dataOf: [Volume]"), "{help}");

    let sharer = FilesGrant { data_of: vec!["Volume".into()], ..FilesGrant::default() };
    granted(&site, &sharer).write("../data/blog/Volume/a", b"", UNSET).unwrap();
}

#[test]
fn setuid_and_other_owners_need_privilege() {
    let (site, files) = project();
    let stranger = Some(54321);
    for set in [
        with_mode(0o4755),
        with_mode(0o2755),
        Attributes { uid: stranger, ..UNSET },
        Attributes { gid: stranger, ..UNSET },
    ] {
        assert_eq!(code(files.write("a", b"", set)), Code::NotPrivileged);
        assert_eq!(code(files.make_directory("a", set)), Code::NotPrivileged);
    }
    let privileged = granted(&site, &FilesGrant { privileged: true, ..writing(".") });
    privileged.write("a", b"x", with_mode(0o4755)).unwrap();
    assert_eq!(files.stat("a", &Default::default()).unwrap().unwrap().mode, 0o4755);
    assert_eq!(code(files.write("a", b"other code", UNSET)), Code::NotPrivileged);
}

#[test]
fn a_kind_with_a_long_name_has_its_private_directory() {
    let site = Site::new();
    let files =
        Files::new(Grantee::named("CertificateAuthority"), FilesGrant::default(), site.run.clone());
    let note = files.private_directory().join("note");
    assert!(files.policy().allows(&note, delonix_runtime::wit::files::Access::Write));
}
