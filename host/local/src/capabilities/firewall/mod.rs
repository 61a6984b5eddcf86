//! The `firewall` capability: each Kind's named sets of typed rules, composed into one table of
//! nftables with fixed stages, and a twin of it in the bridge family.
//!
//! `rule`, `grant`, `translate` and `ruleset` decide, and do no I/O. `kernel` carries it out.

mod expr;
pub(crate) mod foreign;
mod frame;
mod grant;
mod kernel;
mod ledger;
mod machine;
mod nft;
mod rule;
mod ruleset;
mod script;
mod tag;
#[cfg(test)]
mod tests;
mod translate;
mod wire;
pub(crate) mod withheld;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use delonix_linux::LinuxHost;
use delonix_linux::node::{clash, invalid, require_root};
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::{Reply, firewall as wit};
use delonix_runtime::{CallState, Component, HostCall, too_large};
use wasmtime::component::Linker;

pub use self::frame::NftRule;
pub use self::grant::FirewallGrant;
use self::kernel::Kernel;
use self::ledger::NotedRules;
pub use self::rule::{
    Backend, Filter, FilterStage, Port, Protocol, Purpose, Rule, RuleVerdict, validate,
};
pub use self::tag::Tag;
pub use self::translate::lines;
use self::withheld::Withheld;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;

const LONGEST_NAME: usize = 1024;
const LARGEST_MEMO: u64 = 1 << 20;

/// Puts back the rules that were last set on this node, where the kernel no longer has them.
pub fn restore(node: &LinuxHost) -> Result<(), Fault> {
    kernel::with(node, |kernel| kernel.restore(node))
}

/// Brings the rules up to a change of what is withheld.
pub fn follow_withheld(node: &LinuxHost) -> Result<(), Fault> {
    kernel::with(node, |kernel| kernel.follow_ledger(node))
}

/// The firewall as one Kind may use it.
pub struct Firewall {
    grantee: Grantee,
    grant: FirewallGrant,
    run: Arc<RunContext>,
}

impl Capability for Firewall {
    const INTERFACE: &'static str = "firewall";
    const EFFECTS: Effects = Effects::KERNEL
        .union(Effects::OUTSIDE_STATE)
        .union(Effects::FOLLOWS_INPUTS)
        .union(Effects::FATAL_CONFLICTS)
        .union(Effects::NEEDS_ISOLATION);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The stages and links for which it may set firewall rules.");
    type Grant = FirewallGrant;

    fn bind(grant: FirewallGrant, binding: &Binding) -> Result<Self, Fault> {
        Ok(Self { grantee: binding.grantee.clone(), grant, run: binding.run.clone() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::firewall::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> FirewallGrant {
        FirewallGrant::example()
    }

    fn test_grant(_: FirewallGrant) -> FirewallGrant {
        FirewallGrant::for_tests()
    }
}

impl Firewall {
    fn tag(&self, name: &str) -> Result<Tag, Fault> {
        match name.len() {
            1..=LONGEST_NAME => Ok(Tag::new(&self.run.stack, &self.grantee.kind, name)),
            _ => Err(invalid(format!("the name of a set of rules has 1 to {LONGEST_NAME} bytes"))),
        }
    }

    /// Every check but that of ports, which needs the kernel's rules.
    fn admit(&self, rules: Vec<wit::Rule>, purpose: Purpose) -> Result<Vec<Rule>, Fault> {
        let node = &self.run.node;
        let rules = rules.into_iter().map(wire::from_wit).collect::<Result<Vec<_>, _>>()?;
        rule::validate(&rules, purpose)?;
        self.grant.check(&self.grantee, &rules)?;
        require_root("use the firewall")?;
        if !rules.is_empty() {
            nft::program()?;
        }
        let between_neighbours = rules.iter().flat_map(|rule| match rule {
            Rule::Filter(Filter { link, local: Some(_), .. }) => vec![&**link],
            Rule::Balance(..) => rule.links(),
            _ => Vec::new(),
        });
        for link in BTreeSet::from_iter(between_neighbours) {
            machine::require_filtering(node, link)?;
        }
        if purpose == Purpose::Write {
            let mut backends = rules.iter().flat_map(Rule::backends);
            backends.try_for_each(|backend| machine::require_on_link(node, backend))?;
        }
        Ok(rules)
    }

    /// A port that the set has already is not in question.
    fn check_ports(&self, kernel: &mut Kernel, tag: &Tag, rules: &[Rule]) -> Result<(), Fault> {
        let node = &self.run.node;
        let ports = |rules: &[Rule]| {
            Vec::from_iter(rules.iter().filter_map(|rule| match rule {
                Rule::Publish(port, _) => Some((*port, false)),
                Rule::Balance(port, _) => Some((*port, true)),
                _ => None,
            }))
        };
        let mut wanted = ports(rules);
        if !wanted.is_empty() {
            let had = ledger::read(node, tag)?.map(|entry| ports(&entry.rules)).unwrap_or_default();
            wanted.retain(|port| !had.contains(port));
        }
        for (port, is_virtual) in wanted {
            for (holder, label) in kernel.holders(node, port, is_virtual)? {
                if holder != *tag && !self.is_sibling(tag, &holder)? {
                    return Err(clash(format!("{port} is taken by another stack: {label}"))
                        .with_help("choose another, or take it out of that stack"));
                }
            }
            if !is_virtual {
                machine::require_unused(node, port)?;
            }
        }
        Ok(())
    }

    /// Whether a set is of this stack, whose claims the engine keeps apart. Another project may
    /// use the same name for its stack; a project that is no longer there has moved.
    fn is_sibling(&self, ours: &Tag, other: &Tag) -> Result<bool, Fault> {
        let is_ours = |entry: NotedRules| {
            let project = Path::new(&entry.project);
            project == self.run.project || !project.exists()
        };
        Ok(other.shares_stack_with(ours)
            && ledger::read(&self.run.node, other)?.is_some_and(is_ours))
    }

    fn check(&self, name: &str, rules: Vec<wit::Rule>) -> Result<(), Fault> {
        let (tag, rules) = (self.tag(name)?, self.admit(rules, Purpose::Check)?);
        kernel::with(&self.run.node, |kernel| self.check_ports(kernel, &tag, &rules))
    }

    fn get(&self, name: &str) -> Result<Option<wit::RuleSet>, Fault> {
        let (node, tag) = (&self.run.node, self.tag(name)?);
        kernel::with(node, |kernel| {
            let (rules, memo) = match ledger::read(node, &tag)? {
                Some(entry) => (entry.rules, entry.memo),
                None if kernel.holds(&tag) => Default::default(),
                None => return Ok(None),
            };
            let damage = kernel.damage(
                node,
                &tag,
                &translate::lines(&tag, &rules, &Withheld::read(node)?.beside(&tag)),
            )?;
            let rules = rules.into_iter().map(wire::to_wit).collect();
            Ok(Some(wit::RuleSet { rules, memo, damage, extras: String::new() }))
        })
    }

    fn put(&self, name: &str, rules: Vec<wit::Rule>, memo: String) -> Result<(), Fault> {
        if memo.len() as u64 > LARGEST_MEMO {
            return Err(too_large("kept a memo", LARGEST_MEMO));
        }
        let (node, tag) = (&self.run.node, self.tag(name)?);
        let rules = self.admit(rules, Purpose::Write)?;
        // With no grant it could still fill the disk with memos.
        if self.grant.stages.is_empty() && !memo.is_empty() {
            let enough = FirewallGrant::example();
            return Err(self.grantee.denial("use the firewall", Self::INTERFACE, &enough));
        }
        let label = format!("{} {} {name}", self.run.stack, self.grantee.kind);
        let project = self.run.project.to_string_lossy().into();
        let entry = (!rules.is_empty() || !memo.is_empty()).then_some(NotedRules {
            label,
            project,
            rules,
            memo,
        });
        kernel::with(node, |kernel| {
            let turn = kernel.take_turn(node)?;
            entry.iter().try_for_each(|entry| self.check_ports(kernel, &tag, &entry.rules))?;
            kernel.write(node, &turn, &tag, entry.as_ref())
        })
    }
}

impl wit::Host for Calls<'_, Firewall> {
    fn check(&mut self, name: String, rules: Vec<wit::Rule>) -> Reply<()> {
        let call = HostCall::observe("firewall.check", &name);
        self.call(call, |firewall| firewall.check(&name, rules))
    }

    fn get(&mut self, name: String) -> Reply<Option<wit::RuleSet>> {
        let call = HostCall::observe("firewall.get", &name);
        self.call(call, |firewall| firewall.get(&name))
    }

    fn put(&mut self, name: String, rules: Vec<wit::Rule>, memo: String) -> Reply<()> {
        self.call(HostCall::write("firewall.put", &name), |firewall| {
            firewall.put(&name, rules, memo)
        })
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        let call = HostCall::write("firewall.remove", &name);
        self.call(call, |firewall| firewall.put(&name, Vec::new(), String::new()))
    }
}
