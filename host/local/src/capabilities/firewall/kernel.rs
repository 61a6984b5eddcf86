//! The run's view of the kernel's rules. It is read once, follows our own writes, and is read
//! again only when the kernel's generation shows that someone else has written.

use std::collections::BTreeSet;
use std::sync::Mutex;

use delonix_linux::LinuxHost;
use delonix_linux::netfilter::{Netfilter, TableState};
use delonix_linux::node::require_root;
use delonix_model::Fault;

use super::frame::{self, Family, NftRule, TABLE};
use super::ledger::NotedRules;
use super::machine::FirewallLock;
use super::rule::Port;
use super::ruleset::{Changes, Ruleset};
use super::script::NftScript;
use super::tag::Tag;
use super::withheld::Withheld;
use super::{ledger, machine, nft};

pub struct Kernel {
    netlink: Netfilter,
    /// None while the view is not to be trusted.
    generation: Option<u32>,
    ruleset: Ruleset,
    dormant: Vec<Family>,
    /// The ledger's sets that the kernel does not hold as they were written, once worked out.
    damaged: Option<Changes>,
}

/// Does something with a view that is up to date. Threads take turns.
pub fn with<T>(
    node: &LinuxHost,
    work: impl FnOnce(&mut Kernel) -> Result<T, Fault>,
) -> Result<T, Fault> {
    require_root("use the firewall")?;
    let cache = node.caches.get_or_default::<Mutex<Option<Kernel>>>();
    let mut shared = delonix_model::locked(&cache);
    let kernel = match &mut *shared {
        Some(kernel) => kernel,
        none => none.insert(Kernel {
            netlink: node.enter(Netfilter::open)?,
            generation: None,
            ruleset: Ruleset::default(),
            dormant: Vec::new(),
            damaged: None,
        }),
    };
    kernel.refresh(node)?;
    work(kernel)
}

impl Kernel {
    fn refresh(&mut self, node: &LinuxHost) -> Result<(), Fault> {
        let generation = self.netlink.generation()?;
        if self.generation == Some(generation) {
            return Ok(());
        }
        let (mut active, mut dormant) = (Vec::new(), Vec::new());
        for family in Family::ALL {
            match self.netlink.table(family.number(), TABLE)? {
                TableState::Absent => {}
                TableState::Dormant => dormant.push(family),
                TableState::Active => active.push(family),
            }
        }
        self.ruleset = match nft::read(node, &active) {
            // Another run has removed a table meanwhile.
            Err(_) if self.has_lost_any(&active)? => return self.refresh(node),
            ruleset => ruleset?,
        };
        (self.generation, self.dormant, self.damaged) = (Some(generation), dormant, None);
        Ok(())
    }

    fn has_lost_any(&self, tables: &[Family]) -> Result<bool, Fault> {
        let is_lost = |family: Family| {
            Ok::<_, Fault>(self.netlink.table(family.number(), TABLE)? != TableState::Active)
        };
        tables.iter().try_fold(false, |any, &family| Ok(any || is_lost(family)?))
    }

    pub fn holds(&self, tag: &Tag) -> bool {
        self.ruleset.sets.contains_key(tag)
    }

    pub fn damage(
        &self,
        node: &LinuxHost,
        tag: &Tag,
        lines: &[NftRule],
    ) -> Result<Option<String>, Fault> {
        if let Some(line) = lines.iter().find(|line| self.dormant.contains(&line.family)) {
            return Ok(Some(format!("the table {} {TABLE} is dormant", line.family.name())));
        }
        if let Some(damage) = self.ruleset.damage(tag, lines) {
            return Ok(Some(damage));
        }
        for link in guarded(lines) {
            if machine::routes_loopback(node, &link)? == Some(false) {
                return Ok(Some(format!("{link} no longer takes connections from 127.0.0.1")));
            }
        }
        Ok(None)
    }

    fn find_damaged(&mut self, node: &LinuxHost) -> Result<&Changes, Fault> {
        let mut damaged = Changes::new();
        if self.damaged.is_none() {
            let withheld = Withheld::read(node)?;
            for tag in ledger::tags(node)? {
                let Some(entry) = ledger::read(node, &tag)? else { continue };
                let wanted = entry.wanted(&tag, &withheld);
                if self.damage(node, &tag, &wanted.lines)?.is_some() {
                    damaged.insert(tag, wanted);
                }
            }
        }
        Ok(self.damaged.get_or_insert(damaged))
    }

    /// Until a commit has mended them, they would be worked out again.
    fn take_damaged(&mut self, node: &LinuxHost) -> Result<Changes, Fault> {
        self.find_damaged(node)?;
        Ok(self.damaged.take().unwrap_or_default())
    }

    /// The sets that have the port, or will once they are put back, each with its label.
    pub fn holders(
        &mut self,
        node: &LinuxHost,
        port: Port,
        is_virtual: bool,
    ) -> Result<Vec<(Tag, String)>, Fault> {
        self.find_damaged(node)?;
        let held = self.ruleset.sets.iter().map(|(tag, it)| (tag, &it.comment, &it.lines));
        let lost = self.damaged.iter().flatten().map(|(tag, it)| (tag, &it.comment, &it.lines));
        let takes = |line: &NftRule| {
            (line.chain == frame::BALANCE) == is_virtual
                && line.port().is_some_and(|theirs| theirs.overlaps(port))
        };
        let label = |comment: &str| comment.split_once(' ').unwrap_or_default().1.to_owned();
        let holders = held.chain(lost).filter(|(.., lines)| lines.iter().any(takes));
        Ok(holders.map(|(tag, comment, _)| (tag.clone(), label(comment))).collect())
    }

    /// Waits for other runs' writes, and brings the view up to them.
    pub fn take_turn(&mut self, node: &LinuxHost) -> Result<FirewallLock, Fault> {
        let turn = FirewallLock::take(node)?;
        self.refresh(node)?;
        if !self.dormant.is_empty() {
            let mut commands = Vec::new();
            for &family in &self.dormant {
                NftScript { family, commands: &mut commands }.table("add");
            }
            nft::write(node, commands)?;
            self.refresh(node)?;
        }
        Ok(turn)
    }

    pub fn restore(&mut self, node: &LinuxHost) -> Result<(), Fault> {
        if self.find_damaged(node)?.is_empty() {
            return Ok(());
        }
        self.follow_ledger(node)
    }

    pub fn follow_ledger(&mut self, node: &LinuxHost) -> Result<(), Fault> {
        let _turn = self.take_turn(node)?;
        // Another run may have changed the ledger alone.
        self.damaged = None;
        let damaged = self.take_damaged(node)?;
        self.commit(node, damaged)
    }

    /// Replaces or removes a set, and puts back any other that is damaged. The ledger goes first,
    /// so that a run that is killed leaves damage to be found.
    pub fn write(
        &mut self,
        node: &LinuxHost,
        _: &FirewallLock,
        tag: &Tag,
        entry: Option<&NotedRules>,
    ) -> Result<(), Fault> {
        let (before, withheld) = (ledger::read(node, tag)?, Withheld::read(node)?);
        let wanted = entry.map(|entry| entry.wanted(tag, &withheld)).unwrap_or_default();
        let mut changes = self.take_damaged(node)?;
        changes.remove(tag);

        // A link stops routing loopback addresses before its last guard goes.
        let mut unguarded = guarded(self.ruleset.lines_of(tag));
        unguarded
            .extend(before.iter().flat_map(|entry| guarded(&entry.wanted(tag, &withheld).lines)));
        let others = self.ruleset.sets.iter().filter(|(other, _)| *other != tag);
        let staying = others.flat_map(|(_, held)| &held.lines).chain(&wanted.lines);
        for link in staying.filter_map(NftRule::guarded_link) {
            unguarded.remove(link);
        }
        unguarded.iter().try_for_each(|link| machine::route_loopback(node, link, false))?;

        // Even if its lines were flushed, the last set takes the table with it.
        if wanted.lines.is_empty() || self.damage(node, tag, &wanted.lines)?.is_some() {
            changes.insert(tag.clone(), wanted);
        }
        if entry.is_none() || before.as_ref() != entry {
            ledger::write(node, tag, entry)?;
        }
        // Rules that nft refuses must not stay, or they would fail every later write.
        self.commit(node, changes).or_else(|fault| {
            ledger::write(node, tag, before.as_ref())?;
            Err(fault)
        })
    }

    fn commit(&mut self, node: &LinuxHost, changes: Changes) -> Result<(), Fault> {
        if !changes.is_empty() {
            self.transact(node, changes)?;
        }
        self.damaged = Some(Changes::new());
        Ok(())
    }

    fn transact(&mut self, node: &LinuxHost, changes: Changes) -> Result<(), Fault> {
        if !self.ruleset.has_handles_for(&changes) {
            self.generation = None;
            self.refresh(node)?;
        }
        let links = Vec::from_iter(changes.values().flat_map(|wanted| guarded(&wanted.lines)));
        let commands = self.ruleset.change(changes);
        if commands.is_empty() {
            return Ok(());
        }
        let next = self.generation.take().map(|generation| generation.wrapping_add(1));
        nft::write(node, commands)?;
        self.generation = Some(self.netlink.generation()?).filter(|&now| Some(now) == next);
        links.iter().try_for_each(|link| machine::route_loopback(node, link, true))
    }
}

fn guarded(lines: &[NftRule]) -> BTreeSet<String> {
    lines.iter().filter_map(NftRule::guarded_link).map(Into::into).collect()
}
