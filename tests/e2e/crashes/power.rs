//! Power cuts: a guest is killed during an apply, and its disk loses what was not synced.
//!
//! `DELONIX_POWER_CUTS` says how many.

mod disk;
mod guest;

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use self::guest::Guest;
use super::setting;
use crate::model::dice::Dice;
use crate::support::{document, file};

/// A project lives through so many editions, so that its first apply is cut too.
const EDITIONS: usize = 5;

/// Each edition adds some, drops some and rewrites the rest.
fn paths(edition: usize) -> Vec<String> {
    (0..8)
        .filter(|n| !(n + edition).is_multiple_of(4))
        .map(|n| format!("out/{}/{n}", n % 3))
        .collect()
}

/// It takes several of the disk's blocks.
fn digest_of(edition: usize) -> String {
    hex::encode(Sha256::digest(String::from_iter((edition..=3000).map(|n| format!("{n}\n")))))
}

fn declare(guest: &mut Guest, edition: usize) {
    let copy = |path: &String| {
        document("File", &path.replace('/', "-"), &format!("path: {path}, source: text"))
    };
    let secret = [
        document("Secret", "db", "generate: { password: { length: 24 } }"),
        file("login", "out/login", "${secret.db.password}"),
    ];
    let site = String::from_iter(paths(edition).iter().map(copy).chain(secret));
    guest.sh(&format!("seq {edition} 3000 >text; cat >site.yaml <<'END' && sync\n{site}END"));
}

/// By path, the digest of each managed file.
fn look(guest: &mut Guest) -> BTreeMap<String, String> {
    let listing = guest.sh("sha256sum out/*/? out/login 2>/dev/null; true");
    listing
        .lines()
        .filter_map(|line| line.split_once("  "))
        .map(|(digest, path)| (path.into(), digest.into()))
        .collect()
}

/// Finishes the apply that was cut. `password` is the digest that it had, if it was ever written.
fn recover(guest: &mut Guest, edition: usize, password: &mut Option<String>) {
    let mut left = look(guest);
    let written = left.remove("out/login");
    assert!(password.is_none() || written == *password, "the password's file has changed");
    let whole = [digest_of(edition), digest_of(edition.saturating_sub(1))];
    assert!(left.values().all(|it| whole.contains(it)), "a file is torn or empty: {left:#?}");
    let kept = |path: &&String| edition > 0 && paths(edition - 1).contains(path);
    assert_eq!(
        paths(edition).iter().filter(kept).find(|it| !left.contains_key(*it)),
        None,
        "it is lost"
    );

    guest.sh("delonix-host apply --prune && delonix-host plan --prune --detailed-exitcode");
    let mut now = look(guest);
    *password = now.remove("out/login");
    assert!(written.is_none() || written == *password, "the password was made again");
    assert_eq!(
        now,
        BTreeMap::from_iter(paths(edition).into_iter().map(|it| (it, digest_of(edition))))
    );
    assert_eq!(guest.sh("find out -name '.*'"), "", "it has left litter");
}

#[test]
#[ignore = "./dev soak power"]
fn after_a_power_cut_no_file_is_torn_and_the_next_apply_finishes() {
    let (mut guest, mut dice) = (Guest::boot(), Dice::new(setting("DELONIX_CRASH_SEED", 0)));
    // A rehearsal compiles the Kinds, and counts what each edition asks of the disk.
    guest.enter("rehearsal");
    let requests = Vec::from_iter((0..EDITIONS).map(|edition| {
        declare(&mut guest, edition);
        guest.count_requests("delonix-host apply --prune")
    }));
    guest.keep_memory();

    let (mut cuts, mut password) = (0, None);
    for turn in 0.. {
        let (project, edition) = (format!("project-{}", turn / EDITIONS), turn % EDITIONS);
        password.take_if(|_| edition == 0);
        guest.enter(&project);
        declare(&mut guest, edition);
        let instant = dice.below(requests[edition] * 21 / 20);
        println!(
            "{project}, edition {edition}: cut at request {instant} of about {}",
            requests[edition]
        );
        let has_ended = guest.cut_power("delonix-host apply --prune", instant, &mut dice);
        guest.enter(&project);
        if has_ended {
            // What a run has reported is on the disk.
            guest.sh("delonix-host plan --prune --detailed-exitcode");
        }
        recover(&mut guest, edition, &mut password);
        cuts += usize::from(!has_ended);
        if cuts == setting("DELONIX_POWER_CUTS", 100) {
            return println!("{cuts} cuts during applies, and {} just after", turn + 1 - cuts);
        }
    }
}
