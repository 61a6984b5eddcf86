//! Plays seeded histories of edits, outside changes and faults through the binary, and holds each
//! run to a model that shares no code with it.
//!
//! `DELONIX_MODEL_HISTORIES` says how many, and `DELONIX_MODEL_SEED` is the seed of the first.

mod cases;
pub mod dice;
mod events;
mod forecast;
mod history;
mod ownership;
mod site;
mod world;

use std::collections::BTreeMap;

use self::dice::Dice;
use self::forecast::{Order, Verb};
use self::history::History;
use crate::crashes::setting;

const HISTORIES: usize = 4;
const TURNS: usize = 14;

#[test]
fn the_promises_hold_through_random_histories() {
    let (first, histories) =
        (setting("DELONIX_MODEL_SEED", 0), setting("DELONIX_MODEL_HISTORIES", HISTORIES));
    let mut seen = BTreeMap::<&str, usize>::new();
    for seed in first..first + histories {
        play(seed).into_iter().for_each(|what| *seen.entry(what).or_default() += 1);
    }
    println!("{seen:?}");
    // A change to the dice must not leave the usual run with little to check.
    if first == 0 && histories >= HISTORIES {
        let all = "create update move adopt replace delete orphan refusal kill unknown";
        assert_eq!(all.split(' ').find(|what| !seen.contains_key(what)), None, "{seen:?}");
    }
}

/// Gives what the runs came upon.
fn play(seed: usize) -> Vec<&'static str> {
    let mut dice = Dice::new(seed);
    let mut history = History::new(format!("DELONIX_MODEL_SEED={seed} DELONIX_MODEL_HISTORIES=1"));
    history.change(|world| (0..3).for_each(|_| events::add(world, &mut dice)));
    for _ in 0..TURNS {
        for _ in 0..dice.below(4) {
            history.change(|world| events::any(world, &mut dice));
        }
        let order = events::order(history.world(), &mut dice);
        match (dice.below(10), dice.pick(history.world().disk.keys().cloned())) {
            (0..4, _) => history.run_and_kill(&order, dice.below(100)),
            (4..6, Some(path)) => history.run_unable_to_read(&order, &path),
            _ => history.run(&order),
        }
        if history.has_ended {
            return std::mem::take(&mut history.seen);
        }
    }
    history.run(&Order::new(Verb::Destroy));
    std::mem::take(&mut history.seen)
}
