//! The contract's exports. `export_kind!` would need the facts to be constant.

// The canonical ABI passes raw pointers.
#![allow(unsafe_code, dead_code)]

use delonix_sdk::__private::describing::exports::delonix::kind::about;
use delonix_sdk::__private::discovering::exports::delonix::kind::discover;
use delonix_sdk::__private::reconciling::exports::delonix::kind::reconcile::{
    self, Change, Document, Error, Observed, Status, Target, Wanted,
};
use delonix_sdk::__private::upgrading::exports::delonix::kind::upgrade::Guest as Upgrades;
use delonix_sdk::__private::{Reconciles, found, into_wire};
use delonix_sdk::Stored;

use crate::{AnySpec, definition, describe, list, upgrade};

struct Interpreter;
type Sdk = Reconciles<AnySpec>;

impl about::Guest for Interpreter {
    fn describe() -> Result<about::Facts, Error> {
        definition().map(describe::facts).map_err(into_wire)
    }
}

impl reconcile::Guest for Interpreter {
    fn desired(documents: Vec<Document>) -> Vec<Result<Wanted, Error>> {
        Sdk::desired(documents)
    }

    fn actual(targets: Vec<Target>) -> Vec<Result<Option<Observed>, Error>> {
        Sdk::actual(targets)
    }

    fn converge(change: Change) -> Result<Observed, Error> {
        Sdk::converge(change)
    }

    /// In one batch, so that a shared listing is read once.
    fn presence(targets: Vec<Target>) -> Vec<Result<Status, Error>> {
        let status = |found: Option<Observed>| match found.map(|found| found.drift) {
            None => Status::Absent,
            Some(None) => Status::Ready("present".into()),
            Some(Some(drift)) => Status::Pending(drift),
        };
        Sdk::actual(targets).into_iter().map(|found| found.map(status)).collect()
    }

    fn remove(target: Target) -> Result<(), Error> {
        Sdk::remove(target)
    }
}

impl Upgrades for Interpreter {
    fn upgrade(from: u32, stored: String) -> Result<String, Error> {
        let mut stored = Stored::from_wire(&stored).map_err(into_wire)?;
        definition()
            .and_then(|it| upgrade::upgrade(it, from as usize, &mut stored))
            .map_err(into_wire)?;
        Ok(stored.into_wire())
    }
}

impl discover::Guest for Interpreter {
    fn list(_: String) -> Result<Vec<Result<discover::Found, Error>>, Error> {
        let definition = definition().map_err(into_wire)?;
        let named_by = definition.list.as_ref().map(|it| it.expanded()).unwrap_or_default();
        let all = list::all(definition).map_err(into_wire)?;
        Ok(all.into_iter().map(|it| found(it, &named_by)).collect())
    }
}

#[cfg(target_arch = "wasm32")]
delonix_sdk::__private::discovering::export_discover!(
    Interpreter with_types_in delonix_sdk::__private::discovering
);
#[cfg(target_arch = "wasm32")]
delonix_sdk::__private::describing::export_about!(
    Interpreter with_types_in delonix_sdk::__private::describing
);
#[cfg(target_arch = "wasm32")]
delonix_sdk::__private::reconciling::export_reconcile!(
    Interpreter with_types_in delonix_sdk::__private::reconciling
);
#[cfg(target_arch = "wasm32")]
delonix_sdk::__private::upgrading::export_upgrade!(
    Interpreter with_types_in delonix_sdk::__private::upgrading
);
