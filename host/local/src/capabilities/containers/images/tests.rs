use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use delonix_model::digest_of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

use super::ImageConfig;
use super::cache::{ImageCache, PAUSE};
use super::layer::{LIMITS, LayerLimits, Unpacker};

const TIME: i64 = 1_000_000_000;

/// Each line is `TYPE PATH [TEXT OR TARGET]`. Names go in unchecked.
fn layer(lines: &[impl AsRef<str>]) -> Vec<u8> {
    let mut tar = Builder::new(Vec::new());
    for line in lines {
        let words = Vec::from_iter(line.as_ref().split(' ').chain([""]));
        let (of_type, mode) = match words[0] {
            "file" => (EntryType::Regular, 0o644),
            "setuid" => (EntryType::Regular, 0o4755),
            "dir" => (EntryType::Directory, 0o1770),
            "symlink" => (EntryType::Symlink, 0o777),
            "link" => (EntryType::Link, 0o777),
            "fifo" => (EntryType::Fifo, 0o666),
            _ => (EntryType::Char, 0o666),
        };
        let data = if of_type.is_file() { words[2] } else { "" };
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..words[1].len()].copy_from_slice(words[1].as_bytes());
        header.set_link_name_literal(if of_type.is_file() { "" } else { words[2] }).unwrap();
        header.set_entry_type(of_type);
        header.set_mode(mode);
        header.set_uid(rustix::process::geteuid().as_raw().into());
        header.set_gid(rustix::process::getegid().as_raw().into());
        header.set_mtime(TIME as u64);
        header.set_size(data.len() as u64);
        header.set_cksum();
        tar.append(&header, data.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn unpack(root: &Path, limits: LayerLimits, layers: &[Vec<u8>]) -> io::Result<()> {
    let mut unpacker = Unpacker::new(root, limits)?;
    layers.iter().try_for_each(|layer| unpacker.apply(&layer[..], &|| false))
}

fn walk(top: &Path) -> Vec<PathBuf> {
    let is_directory = top.symlink_metadata().unwrap().is_dir();
    let children = is_directory.then(|| fs::read_dir(top).unwrap()).into_iter().flatten();
    children.flat_map(|entry| walk(&entry.unwrap().path())).chain([top.into()]).collect()
}

/// Everything but directories, with a file's text or a link's target.
fn unpacked(layers: &[Vec<u8>]) -> Vec<String> {
    let scratch = TempDir::new().unwrap();
    let root = scratch.path().join("root");
    unpack(&root, LIMITS, layers).unwrap();
    let line = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().display();
        match path.read_link() {
            Ok(target) => Some(format!("{name} -> {}", target.display())),
            Err(_) => Some(format!("{name} {}", fs::read_to_string(&path).ok()?)),
        }
    };
    let mut lines = Vec::from_iter(walk(&root).into_iter().filter_map(line));
    lines.sort();
    lines
}

#[test]
fn links_lead_where_they_would_for_the_container() {
    let base = layer(&[
        "dir ./",
        "dir usr/lib",
        "symlink lib usr/lib",
        "symlink var/run /run",
        "symlink up ../../..",
        "file etc/a old",
        "link etc/b /etc/a",
        "symlink etc/c a",
        "char dev/null",
    ]);
    let next = layer(&[
        "file lib/x 1",
        "file var/run/pid 2",
        "file /up/y 3",
        "file etc/a new",
        "file etc/c own",
    ]);
    let expected = [
        "etc/a new",
        "etc/b old",
        "etc/c own",
        "lib -> usr/lib",
        "run/pid 2",
        "up -> ../../..",
        "usr/lib/x 1",
        "var/run -> /run",
        "y 3",
    ];
    assert_eq!(unpacked(&[base, next]), expected);
}

#[test]
fn a_whiteout_hides_earlier_layers_and_never_its_own() {
    let base = layer(&[
        "file a/old 1",
        "file a/sub/old 1",
        "file b/x 1",
        "file c 1",
        "symlink d kept",
        "file kept/x 1",
        "file e/x 1",
    ]);
    let next = layer(&[
        "file a/sub/new 2",
        "file a/.wh..wh..opq",
        "file a/late 2",
        "file .wh.b",
        "file c 2",
        "file .wh.c",
        "file .wh.d",
        "file e 2",
        "file nowhere/.wh.x",
    ]);
    assert_eq!(unpacked(&[base, next]), ["a/late 2", "a/sub/new 2", "c 2", "e 2", "kept/x 1"]);
}

#[test]
fn modes_and_times_are_the_layers() {
    let scratch = TempDir::new().unwrap();
    let root = scratch.path().join("root");
    let layers = [
        layer(&["dir a", "setuid a/su x", "fifo a/pipe"]),
        layer(&["file a/b/c", "link a/d a/su"]),
    ];
    unpack(&root, LIMITS, &layers).unwrap();
    let found = |path| root.join(path).metadata().map(|it| (it.mode(), it.mtime())).unwrap();
    assert_eq!(
        ["a", "a/su", "a/pipe"].map(found),
        [0o41770, 0o104755, 0o10666].map(|mode| (mode, TIME))
    );
    assert_eq!((found("").0, found("a/b").0), (0o40755, 0o40755));
}

#[test]
fn a_layer_may_be_compressed_in_several_pieces() {
    let plain = layer(&["file a 1", "file b 2"]);
    let (mut gzip, mut zstd) = (Vec::new(), Vec::new());
    for piece in plain.chunks(700) {
        let mut encoder = flate2::write::GzEncoder::new(&mut gzip, flate2::Compression::fast());
        encoder.write_all(piece).unwrap();
        encoder.finish().unwrap();
        zstd.extend(compress_to_vec(piece, CompressionLevel::Fastest));
        zstd.extend([0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 9, 9]);
    }
    for packed in [plain, gzip, zstd] {
        assert_eq!(unpacked(&[packed]), ["a 1", "b 2"]);
    }
}

#[test]
fn a_layer_that_is_malformed_or_past_a_limit_is_refused() {
    let mut long_name = Builder::new(Vec::new());
    long_name.append_data(&mut Header::new_gnu(), "a".repeat(2 << 20), &b""[..]).unwrap();
    let deep = layer(&[
        format!("symlink a {}", "d/".repeat(49)),
        format!("symlink a/a {}", "d/".repeat(49)),
        format!("symlink a/a/a {}", "d/".repeat(49)),
        "file a/a/a/x".into(),
    ]);
    for (layer, limits, why) in [
        (layer(&["file a/../../x"]), LIMITS, "may not hold `..`"),
        (layer(&["link a ../x"]), LIMITS, "may not hold `..`"),
        (layer(&["file a/.wh..."]), LIMITS, "whiteout of no name"),
        (layer(&["symlink . /"]), LIMITS, "root must be a directory"),
        (layer(&["symlink a a", "file a/x"]), LIMITS, "symbolic links"),
        (layer(&["file a 12345"])[..514].to_vec(), LIMITS, "ends in the middle"),
        (
            layer(&["file a 123", "file b 123"]),
            LayerLimits { bytes: 5, ..LIMITS },
            "unpacks to more than",
        ),
        (layer(&["file a/b/c/d"]), LayerLimits { entries: 3, ..LIMITS }, "more than 3 entries"),
        (long_name.into_inner().unwrap(), LIMITS, "header is larger"),
        (deep, LIMITS, "directories deep"),
    ] {
        let error =
            unpack(&TempDir::new().unwrap().path().join("root"), limits, &[layer]).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
}

#[test]
fn pulls_of_one_image_take_turns_and_clear_up_after_a_killed_one() {
    let node = TempDir::new().unwrap();
    let (cache, digest, builds) =
        (ImageCache::new(node.path()), digest_of("a"), AtomicUsize::new(0));
    for killed in [&digest, &digest_of("b")] {
        fs::create_dir_all(node.path().join("images/work").join(&killed[7..]).join("root/half"))
            .unwrap();
    }
    let waits = AtomicUsize::new(0);
    let pause = || {
        waits.fetch_add(1, Ordering::SeqCst);
        std::thread::sleep(PAUSE);
        Ok(())
    };
    let fill = || {
        cache.fill(&digest, &pause, |work| {
            builds.fetch_add(1, Ordering::SeqCst);
            while waits.load(Ordering::SeqCst) + builds.load(Ordering::SeqCst) < 2 {
                std::thread::sleep(PAUSE);
            }
            unpack(&work.root, LIMITS, &[layer(&["file whole"])]).unwrap();
            Ok(ImageConfig::default())
        })
    };
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| fill().unwrap()))));
    assert_eq!(builds.into_inner(), 1);
    assert_eq!(walk(&node.path().join("images/work")).len(), 1);
    let root = node.path().join("images/contents").join(&digest[7..]).join("root");
    assert_eq!(walk(&root), [root.join("whole"), root]);
}

/// Entries over a few names, so that they meet. `OUT` is the directory beside the root.
fn entries() -> impl Strategy<Value = Vec<String>> {
    let of = |words: &'static [&str]| prop::sample::select(words);
    let types = of(&["file", "setuid", "dir", "symlink", "symlink", "link", "fifo"]);
    let parents = of(&["", "", "a/", "b/", "a/b/", "a/out/", "OUT/", "../out/"]);
    let names = of(&["a", "b", "kept", ".wh.kept", ".wh.a", ".wh.out", ".wh..wh..opq"]);
    let targets = of(&[
        "..",
        "../out",
        "../out/kept",
        "OUT",
        "OUT/kept",
        "OUT/..",
        "a",
        "a/kept",
        "b/out/kept",
    ]);
    let entry = (types, parents, names, targets).prop_map(|(a, b, c, d)| format!("{a} {b}{c} {d}"));
    prop::collection::vec(entry, 1..24)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_layer_changes_anything_outside_its_root(entries in entries()) {
        let scratch = TempDir::new().unwrap();
        // Deep, so that a chain of `..` that did get out would do its harm in the scratch directory.
        let [root, out] = ["root", "out"].map(|name| scratch.path().join("d/".repeat(12) + name));
        fs::create_dir_all(&out).unwrap();
        fs::write(out.join("kept"), "kept").unwrap();
        let mut unpacker = Unpacker::new(&root, LIMITS).unwrap();
        let outside = || {
            let paths = walk(scratch.path()).into_iter().filter(|path| !path.starts_with(&root));
            BTreeMap::from_iter(paths.map(|path| {
                let it = path.symlink_metadata().unwrap();
                (path, (it.mode(), it.nlink(), it.len(), it.mtime(), it.ctime_nsec()))
            }))
        };
        let before = outside();
        // A layer for each, so that a refusal does not spare the rest.
        for entry in entries {
            _ = unpacker.apply(&layer(&[entry.replace("OUT", out.to_str().unwrap())])[..], &|| false);
        }
        prop_assert_eq!(outside(), before);
    }
}
