use std::fs;

use delonix_model::FaultClass;
use delonix_runtime::TRANSFER_BYTES;
use rustix::fs::{CWD, FileType, Mode};

use super::*;
use crate::capabilities::files::attributes::{group_id, user_id, with_mode};
use crate::capabilities::files::temporary;

fn mode(files: &Files, path: &str) -> u32 {
    files.stat(path, &Default::default()).unwrap().unwrap().mode
}

#[test]
fn what_is_written_is_read_back_and_keeps_its_mode() {
    let (_site, files) = project();
    assert_eq!(files.read("d/a", &Default::default()).unwrap(), None);
    files.write("d/a", b"", with_mode(0o666)).unwrap();
    files.write("d/a", b"abc", UNSET).unwrap();
    files.copy("d/a", "d/b", UNSET).unwrap();
    assert_eq!(files.read("d/b", &Default::default()).unwrap().unwrap(), b"abc");
    let digest = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(files.digest("d/b", &Default::default()).unwrap().unwrap(), digest);
    assert_eq!(files.list("d").unwrap().unwrap(), ["a", "b"]);
    assert_eq!(["d", "d/a", "d/b"].map(|path| mode(&files, path)), [0o755, 0o666, 0o644]);
    for set in [0, 0o640] {
        files.set_attributes("d/a", with_mode(set)).unwrap();
        assert_eq!(mode(&files, "d/a"), set);
    }
}

#[test]
fn what_is_in_the_way_is_a_conflict() {
    let (site, files) = project();
    site.put("directory/file", "");
    rustix::fs::mknodat(CWD, site.path("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    for result in [
        files.read("pipe", &Default::default()).map(drop),
        files.digest("pipe", &Default::default()).map(drop),
        files.write("pipe", b"", UNSET),
        files.set_attributes("pipe", with_mode(0o777)),
        files.write("directory", b"", UNSET),
        files.write("directory/file/below/a", b"", UNSET),
        files.remove("directory"),
        files.make_directory("directory/file", UNSET),
    ] {
        assert_eq!(result.unwrap_err().class, FaultClass::Conflict);
    }
    assert!(notes(&site).is_empty());
}

#[test]
fn bad_paths_and_huge_files_are_refused() {
    let (site, files) = project();
    for path in ["", "a\0b", &"a".repeat(256), &"a/".repeat(3000)] {
        assert_eq!(files.write(path, b"", UNSET).unwrap_err().class, FaultClass::Invalid);
    }
    files.write(&"a".repeat(255), b"", UNSET).unwrap();
    fs::File::create(site.path("huge")).unwrap().set_len(TRANSFER_BYTES + 1).unwrap();
    assert_eq!(code(files.read("huge", &Default::default())), Code::AnswerTooLarge);
}

#[test]
fn a_leftover_is_hidden_and_then_cleared() {
    let (site, files) = project();
    let leftover = format!("d/{}", temporary::name_for("a".as_ref()).display());
    site.put(&leftover, "half");
    assert!(files.list("d").unwrap().unwrap().is_empty());
    files.write("d/a", b"whole", UNSET).unwrap();
    assert_eq!(site.names("d"), ["a"]);
    site.put(&leftover, "half");
    files.remove("d/a").unwrap();
    assert!(site.names("d").is_empty());
}

#[test]
fn only_parents_that_the_host_made_are_pruned() {
    let (site, files) = project();
    fs::create_dir(site.path("theirs")).unwrap();
    files.write("theirs/x/y/a", b"", UNSET).unwrap();
    files.write("theirs/x/b", b"", UNSET).unwrap();
    assert_eq!(notes(&site), ["theirs/x", "theirs/x/y"]);
    fs::remove_dir_all(site.path("theirs/x/y")).unwrap();
    files.remove("theirs/x/b").unwrap();
    files.remove("theirs/x/y/a").unwrap();
    assert!(site.names("theirs").is_empty() && notes(&site).is_empty());
}

#[test]
fn a_declared_directory_stays_until_it_is_removed_and_empty() {
    let (site, files) = project();
    files.write("d/a", b"", UNSET).unwrap();
    files.make_directory("d", with_mode(0o777)).unwrap();
    files.remove("d/a").unwrap();
    assert_eq!(mode(&files, "d"), 0o777);
    files.write("d/a", b"", UNSET).unwrap();
    assert!(!files.remove_directory("d").unwrap());
    files.remove("d/a").unwrap();
    assert!(site.names(".").is_empty());
}

#[test]
fn pruning_stops_at_the_grant() {
    let site = Site::new();
    let files = granted(&site, &writing("above/root"));
    files.write("above/root/tree/sub/a", b"", UNSET).unwrap();
    files.remove_tree("above/root/tree").unwrap();
    assert!(site.names("above").is_empty());
    assert_eq!(notes(&site), ["above"]);
}

#[test]
fn parallel_writes_and_removals_do_not_race() {
    let (site, files) = project();
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let files = &files;
            scope.spawn(move || {
                // Two threads to a file, and all in one directory.
                let path = format!("a/b/{}", thread / 2);
                for _ in 0..25 {
                    files.write(&path, b"whole", UNSET).unwrap();
                    assert!(
                        files
                            .read(&path, &Default::default())
                            .unwrap()
                            .is_none_or(|read| read == b"whole")
                    );
                    files.remove(&path).unwrap();
                }
            });
        }
    });
    assert!(site.names(".").is_empty() && notes(&site).is_empty());
}

#[test]
fn owners_are_found_by_name_or_number() {
    assert_eq!([user_id("root"), group_id("root"), user_id("54321")], [Ok(0), Ok(0), Ok(54321)]);
    for name in ["", "no-such-user", "4294967295", "99999999999", "-1", "a\0"] {
        assert!(user_id(name).is_err(), "{name:?}");
    }
}
