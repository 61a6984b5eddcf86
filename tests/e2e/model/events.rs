//! What happens between two runs, and which run comes next. There are few names, paths and texts,
//! so that they often meet.

use super::dice::Dice;
use super::forecast::{Order, Verb};
use super::world::{Content, Document, File, World};

const NAMES: [&str; 7] = ["ann", "bob", "cat", "dan", "eve", "fay", "gus"];
/// Strangers write in the first four. The parents of the rest are the host's to make and remove.
const PATHS: [&str; 7] = ["a", "b", "shared/c", "shared/d", "deep/e", "deep/er/f", "deep/er/g"];
const MODES: [u32; 3] = [0o600, 0o640, 0o644];

pub fn any(world: &mut World, dice: &mut Dice) {
    let Some(at) = dice.pick(0..world.documents.len()) else { return add(world, dice) };
    match dice.below(20) {
        0..4 => add(world, dice),
        4..6 => remove(world, at),
        6..8 => rename(world, dice, at),
        8..10 => world.documents[at].content = content(&world.documents[..at], dice),
        10 => world.documents[at].mode = mode(dice),
        11..13 => {
            if let Some(path) = free_path(world, dice) {
                world.documents[at].path = path;
            }
        }
        13..15 => {
            let other = dice.below(world.documents.len());
            let path = world.documents[other].path.clone();
            world.documents[other].path = std::mem::replace(&mut world.documents[at].path, path);
        }
        15 => world.password += 1,
        16 => {
            if let Some(path) = dice.pick(world.disk.keys().cloned()) {
                world.disk.remove(&path);
            }
        }
        _ => intrude(world, dice),
    }
}

pub fn add(world: &mut World, dice: &mut Dice) {
    if let (Some(name), Some(path)) = (free_name(world, dice), free_path(world, dice)) {
        let (content, mode) = (content(&world.documents, dice), mode(dice));
        world.documents.push(Document { name, path, content, mode });
    }
}

fn remove(world: &mut World, at: usize) {
    let gone = world.documents.remove(at);
    redirect(world, gone.name, &gone.content);
}

fn rename(world: &mut World, dice: &mut Dice, at: usize) {
    if let Some(name) = free_name(world, dice) {
        let old = std::mem::replace(&mut world.documents[at].name, name.clone());
        redirect(world, old, &Content::DigestOf(name));
    }
}

fn redirect(world: &mut World, name: String, instead: &Content) {
    let old = Content::DigestOf(name);
    for document in world.documents.iter_mut().filter(|it| it.content == old) {
        document.content = instead.clone();
    }
}

/// Someone else writes a file, or changes the mode of one of ours.
fn intrude(world: &mut World, dice: &mut Dice) {
    let paths = PATHS[..4].iter().map(|it| it.to_string()).chain(world.disk.keys().cloned());
    let path = dice.pick(paths).unwrap();
    let in_doubt = world.holder(&path).is_some_and(|name| world.records[name].creating.is_some());
    world.may_have_litter |= in_doubt;
    let text = match dice.below(3) {
        // A stranger's copy of a password is beyond what the host can know to hide.
        0 if world.owns(&path) && !in_doubt => world.disk[&path].text.clone(),
        1 => format!("text {}", dice.below(3)),
        _ => "someone else's".into(),
    };
    world.disk.insert(path, File { text, mode: mode(dice) });
}

fn free_name(world: &World, dice: &mut Dice) -> Option<String> {
    dice.pick(NAMES.into_iter().filter(|name| world.document(name).is_none())).map(String::from)
}

fn free_path(world: &World, dice: &mut Dice) -> Option<String> {
    let is_free = |path: &&str| world.documents.iter().all(|it| it.path != *path);
    dice.pick(PATHS.into_iter().filter(is_free)).map(String::from)
}

fn content(earlier: &[Document], dice: &mut Dice) -> Content {
    match (dice.below(5), dice.pick(earlier)) {
        (0, _) => Content::Password,
        (1 | 2, Some(source)) => Content::DigestOf(source.name.clone()),
        _ => Content::Text(dice.below(3)),
    }
}

fn mode(dice: &mut Dice) -> u32 {
    MODES[dice.below(MODES.len())]
}

/// Most allow nearly all, or a history would be refused from some turn on.
pub fn order(world: &World, dice: &mut Dice) -> Order {
    let verb = match dice.below(12) {
        0 => return Order::new(Verb::Destroy),
        1 | 2 => Verb::Plan,
        _ => Verb::Apply,
    };
    let odds = if dice.one_in(3) { 2 } else { 12 };
    let mut some = || {
        let names = world.documents.iter().map(|it| it.name.clone());
        Vec::from_iter(names.filter(|_| !dice.one_in(odds)))
    };
    let (replace, adopt) = (some(), some());
    Order { verb, replace, adopt, adopt_all: dice.one_in(6), prune: !dice.one_in(3) }
}
