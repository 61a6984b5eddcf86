use std::path::{Path, PathBuf};

use delonix_linux::path::{is_within, normalise};
use delonix_runtime::wit::files::Access;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::capabilities::files::policy::PathPolicy;

fn paths(names: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(names), 1..5).prop_map(|parts| parts.join("/"))
}

fn normal_paths() -> impl Strategy<Value = PathBuf> {
    paths(&["a", "ab", "..", ".", ""]).prop_map(|path| normalise(Path::new("/"), path.as_ref()))
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_root_covers_whole_names_only(path in normal_paths(), root in normal_paths()) {
        prop_assert_eq!(is_within(&path, &root), path.starts_with(&root));
    }

    #[test]
    fn write_implies_read_and_never_the_reverse(path in normal_paths(), root in normal_paths()) {
        let data_root = PathBuf::from("/a/ab");
        let reaches = path.starts_with(&root)
            && (!path.starts_with(&data_root) || root.starts_with(&data_root));
        let writer = PathPolicy { read: vec![], write: vec![root.clone()], data_root: data_root.clone() };
        let reader = PathPolicy { read: vec![root], write: vec![], data_root };
        let ask = |policy: &PathPolicy| [Access::Read, Access::Write].map(|to| policy.allows(&path, to));
        prop_assert_eq!([ask(&writer), ask(&reader)], [[reaches, reaches], [reaches, false]]);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn nothing_outside_the_grant_is_read_or_changed(
        calls in vec((0..6, paths(&["a", "..", "..", "up", "out", "outside", "secret", "project"])), 30),
    ) {
        let (site, files) = project();
        site.put("../outside/secret", "kept");
        site.link("up", "..");
        site.link("out", "up/outside");
        site.link("secret", "out/secret");
        for (call, path) in calls {
            // Stay inside the temporary directory, whatever the outcome.
            if !is_within(&normalise(&site.run.project, path.as_ref()), &site.root) {
                continue;
            }
            match call {
                0 => drop(files.write(&path, b"mine", UNSET)),
                1 => drop(files.make_directory(&path, UNSET)),
                2 => drop(files.remove(&path)),
                3 => drop(files.remove_tree(&path)),
                _ => prop_assert_ne!(files.read(&path, &Default::default()).ok().flatten(), Some(b"kept".to_vec())),
            }
        }
        prop_assert_eq!(site.names(".."), ["outside", "project"]);
        prop_assert_eq!(site.names("../outside"), ["secret"]);
        prop_assert_eq!(site.text("../outside/secret"), "kept");
    }

    #[test]
    fn removing_all_that_was_made_in_any_order_leaves_nothing(
        made in vec((paths(&["a", "b"]), any::<bool>()), 1..8)
            .prop_flat_map(|made| (Just(made.clone()), Just(made).prop_shuffle())),
    ) {
        let (site, files) = project();
        for (path, is_directory) in made.0 {
            match is_directory {
                true => files.make_directory(&path, UNSET).unwrap(),
                false => files.write(&format!("{path}/file"), b"", UNSET).unwrap(),
            }
        }
        for (path, is_directory) in made.1 {
            match is_directory {
                true => _ = files.remove_directory(&path).unwrap(),
                false => files.remove(&format!("{path}/file")).unwrap(),
            }
        }
        prop_assert!(site.names(".").is_empty() && notes(&site).is_empty());
    }
}
