//! One transaction for many resources, in which one bad order fails alone.

use std::collections::BTreeSet;

use delonix_linux::node::failed;
use delonix_model::Fault;

use super::manager::{Inventory, Order, PackageManager};

/// For each order, the packages that came along.
pub fn run(
    manager: &dyn PackageManager,
    orders: &[Order],
) -> Result<Vec<Result<Vec<String>, Fault>>, Fault> {
    manager.take_turn()?;
    let before = manager.inventory()?;
    let mut failures = vec![None; orders.len()];
    let due = |failures: &[Option<Fault>]| {
        let sound = orders.iter().zip(failures).filter(|(_, failure)| failure.is_none());
        Vec::from_iter(sound.map(|(order, _)| order).filter(|order| !order.is_met(&before)))
    };
    let is_install = |order: &Order| matches!(order, Order::Install(_));
    let dry_run = |orders: &[&Order]| {
        if orders.is_empty() { Ok(()) } else { manager.dry_run(orders, &before) }
    };

    let mut checked = dry_run(&due(&failures));
    if checked.is_err() && due(&failures).into_iter().any(is_install) {
        // One source that is down does not keep the others from being read.
        manager.refresh(None).unwrap_or_else(|fault| {
            tracing::warn!("{}; {}", fault.message, fault.help.unwrap_or_default())
        });
        checked = dry_run(&due(&failures));
    }
    if checked.is_err() {
        // Removals are tried together, since one may need another to go.
        let removals = Vec::from_iter(due(&failures).into_iter().filter(|it| !is_install(it)));
        let refused = dry_run(&removals).err();
        let allowed = if refused.is_none() { &removals[..] } else { &[] };
        for (order, failure) in orders.iter().zip(&mut failures).filter(|it| !it.0.is_met(&before))
        {
            *failure = match is_install(order) {
                true => dry_run(&[allowed, &[order]].concat()).err(),
                false => refused.as_ref().and_then(|_| dry_run(&[order]).err()),
            };
        }
        checked = dry_run(&due(&failures));
    }
    let due = due(&failures);
    let committed = match checked {
        Ok(()) if due.is_empty() => Ok(()),
        Ok(()) => manager.commit(&due, &before),
        refused => refused,
    };
    // dpkg stops at a package that refuses to go, so the others are tried alone.
    let mut removed = BTreeSet::new();
    let is_owed = |it: &&&Order| committed.is_err() && due.len() > 1 && !is_install(it);
    let owed = Vec::from_iter(due.iter().filter(is_owed));
    // Twice, since one may have to go before another.
    for &&order in owed.iter().chain(&owed) {
        if !removed.contains(order.name()) && alone(manager, order).is_ok() {
            removed.insert(order.name());
        }
    }

    let after = manager.inventory()?;
    set_holds(manager, orders, &before, &after)?;
    let is_extra =
        |name: &&String| !before.contains_key(*name) && orders.iter().all(|it| it.name() != *name);
    let came_along = Vec::from_iter(after.keys().filter(is_extra).cloned());
    let outcome = |(order, failure): (&Order, Option<Fault>)| match (failure, order, &committed) {
        (Some(fault), ..) => Err(fault),
        (_, Order::Install(_), _) if order.is_met(&before) => Ok(Vec::new()),
        (_, Order::Install(_), _) if order.is_met(&after) => Ok(came_along.clone()),
        _ if removed.contains(order.name()) => Ok(Vec::new()),
        (.., Err(fault)) => Err(fault.clone()),
        (_, Order::Remove { name, .. }, _) if !after.contains_key(name) => Ok(Vec::new()),
        _ => Err(failed(
            format_args!("change {}", order.name()),
            "the package manager left it otherwise",
        )),
    };
    Ok(orders.iter().zip(failures).map(outcome).collect())
}

fn alone(manager: &dyn PackageManager, order: &Order) -> Result<(), Fault> {
    let now = manager.inventory()?;
    if order.is_met(&now) {
        return Ok(());
    }
    manager.dry_run(&[order], &now)?;
    manager.commit(&[order], &now)
}

/// A change of version lifts a hold, so one that no order speaks of is put back.
fn set_holds(
    manager: &dyn PackageManager,
    orders: &[Order],
    before: &Inventory,
    after: &Inventory,
) -> Result<(), Fault> {
    for held in [true, false] {
        let is_due = |order: &&Order| {
            let (Order::Install(request), Some(found)) = (order, after.get(order.name())) else {
                return false;
            };
            found.held != held
                && request.hold.or(before.get(order.name()).map(|it| it.held)) == Some(held)
        };
        let names = Vec::from_iter(orders.iter().filter(is_due).map(Order::name));
        if !names.is_empty() {
            manager.set_held(&names, held)?;
        }
    }
    Ok(())
}
