//! What the kernel holds in our tables, and the commands that change it. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::expr::respell;
use super::frame::{Family, Hook, NftRule, OF_A_SET, TABLE};
use super::script::NftScript;
use super::tag::Tag;

/// What a set is to be. One with no lines is to be gone.
#[derive(Clone, Debug, Default)]
pub struct WantedRules {
    pub comment: String,
    pub lines: Vec<NftRule>,
}

pub type Changes = BTreeMap<Tag, WantedRules>;

#[derive(Debug, Default)]
pub struct Ruleset {
    tables: BTreeMap<Family, Table>,
    pub sets: BTreeMap<Tag, InstalledRules>,
}

#[derive(Debug, Default)]
pub struct InstalledRules {
    pub comment: String,
    pub lines: Vec<NftRule>,
    /// One a line; or none, if we wrote the lines and have not listed them since.
    handles: Vec<u64>,
}

#[derive(Debug, Default)]
struct Table {
    hooks: BTreeMap<String, Hook>,
    /// The chain and handle of each rule that is neither a set's nor the frame's.
    strays: Vec<(String, u64)>,
    is_sound: bool,
}

#[derive(Deserialize)]
pub struct NftListing {
    pub nftables: Vec<NftObject>,
}

#[derive(Deserialize)]
pub struct NftObject {
    chain: Option<NftEntry>,
    rule: Option<NftEntry>,
}

/// A chain or a rule.
#[derive(Default, Deserialize)]
#[serde(default)]
struct NftEntry {
    family: String,
    table: String,
    name: String,
    chain: String,
    handle: u64,
    comment: String,
    expr: Vec<Value>,
    r#type: String,
    hook: String,
    prio: i32,
    policy: String,
}

impl Ruleset {
    /// `families` are those in which our table exists.
    pub fn read(families: &[Family], listed: Vec<NftObject>) -> Self {
        let (mut chains, mut rules) = (Vec::new(), Vec::new());
        for NftObject { chain, rule } in listed {
            chains.extend(chain);
            rules.extend(rule);
        }
        let mut ruleset = Self::default();
        for &family in families {
            let is_ours = |it: &mut NftEntry| it.table == TABLE && it.family == family.name();
            ruleset.read_table(
                family,
                chains.extract_if(.., is_ours),
                rules.extract_if(.., is_ours),
            );
        }
        ruleset
    }

    fn read_table(
        &mut self,
        family: Family,
        chains: impl Iterator<Item = NftEntry>,
        rules: impl Iterator<Item = NftEntry>,
    ) {
        let hook = |NftEntry { name, r#type, hook, prio, policy, .. }| {
            (name, Hook { r#type, hook, prio, policy })
        };
        let mut table = Table { hooks: chains.map(hook).collect(), ..Table::default() };
        let bases = family.bases();
        let is_stage = |chain: &String| {
            chain.starts_with(OF_A_SET) || bases.iter().any(|base| base.stages.contains(chain))
        };
        let mut others = BTreeMap::<_, Vec<_>>::new();
        let mut rules: Vec<_> = rules.collect();
        rules.sort_by(|a, b| a.chain.cmp(&b.chain));
        for NftEntry { chain, handle, comment, mut expr, .. } in rules {
            expr.iter_mut().for_each(respell);
            match (is_stage(&chain), Tag::of(&comment)) {
                (true, Some(tag)) => {
                    let held = self
                        .sets
                        .entry(tag)
                        .or_insert(InstalledRules { comment, ..InstalledRules::default() });
                    held.lines.push(NftRule { family, chain, expr });
                    held.handles.push(handle);
                }
                (true, None) => table.strays.push((chain, handle)),
                (false, _) => others.entry(chain).or_default().push(expr),
            }
        }
        table.is_sound = table.strays.is_empty()
            && bases.iter().all(|base| {
                table.hooks.get(base.name) == Some(&base.hook)
                    && others.get(base.name) == Some(&base.rules())
            });
        self.tables.insert(family, table);
    }

    pub fn lines_of(&self, tag: &Tag) -> &[NftRule] {
        self.sets.get(tag).map_or(&[], |held| &held.lines)
    }

    /// Why the kernel does not do just what these lines say.
    pub fn damage(&self, tag: &Tag, wanted: &[NftRule]) -> Option<String> {
        let held = self.lines_of(tag);
        if held != wanted {
            let fate = if held.is_empty() { "are gone" } else { "were changed" };
            return Some(format!("its firewall rules {fate}"));
        }
        let is_sound =
            |line: &&NftRule| self.tables.get(&line.family).is_some_and(|it| it.is_sound);
        let family = wanted.iter().find(|line| !is_sound(line))?.family.name();
        Some(format!("the chains of the table {family} {TABLE} were changed"))
    }

    /// Whether the lines that these changes take out can be named.
    pub fn has_handles_for(&self, changes: &Changes) -> bool {
        changes.keys().filter_map(|tag| self.sets.get(tag)).all(|held| !held.handles.is_empty())
    }

    /// Makes the changes here, and gives the one transaction that makes them in the kernel.
    pub fn change(&mut self, changes: Changes) -> Vec<Value> {
        let old: Vec<InstalledRules> =
            changes.keys().filter_map(|tag| self.sets.remove(tag)).collect();
        let mut commands = Vec::new();
        for family in Family::ALL {
            let is_here = |line: &&NftRule| line.family == family;
            let kept = self.sets.values().flat_map(|held| &held.lines);
            let new =
                || changes.values().flat_map(|it| it.lines.iter().map(move |line| (it, line)));
            let new = || new().filter(|(_, line)| is_here(line));
            let mut script = NftScript { family, commands: &mut commands };
            if !kept.chain(new().map(|(_, line)| line)).any(|line| is_here(&line)) {
                if self.tables.remove(&family).is_some() {
                    script.table("delete");
                }
                continue;
            }
            let table = self.tables.entry(family).or_default();
            if !table.is_sound {
                script.frame(&table.hooks);
                table.strays.iter().for_each(|(chain, handle)| script.delete_rule(chain, *handle));
                *table = Table { is_sound: true, ..Table::default() };
            }
            let old = || old.iter().flat_map(|held| held.lines.iter().zip(&held.handles));
            let old = || old().filter(|(line, _)| is_here(line));
            old().for_each(|(line, handle)| script.delete_rule(&line.chain, *handle));
            let before = own_chains(old().map(|(line, _)| line));
            let after = own_chains(new().map(|(_, line)| line));
            before.difference(&after).for_each(|chain| script.chain("delete", chain));
            after.iter().for_each(|chain| script.chain("add", chain));
            new().for_each(|(set, line)| {
                script.add_rule(&line.chain, &line.expr, Some(&set.comment))
            });
        }
        let written = changes.into_iter().filter(|(_, wanted)| !wanted.lines.is_empty());
        for (tag, WantedRules { comment, lines }) in written {
            self.sets.insert(tag, InstalledRules { comment, lines, handles: Vec::new() });
        }
        commands
    }
}

/// The chains of their own that these lines stand in or jump to.
fn own_chains<'a>(lines: impl Iterator<Item = &'a NftRule>) -> BTreeSet<&'a str> {
    let named = |line: &'a NftRule| {
        let target = line.expr.last().and_then(|last| last["jump"]["target"].as_str());
        target.into_iter().chain([&*line.chain])
    };
    lines.flat_map(named).filter(|chain| chain.starts_with(OF_A_SET)).collect()
}
