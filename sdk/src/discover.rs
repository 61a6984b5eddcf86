use crate::bindings::{discover, reconcile};
use crate::export::{Answer, Reconciles, answer};
use crate::{Kind, Observed, Result};

/// A Kind that answers `delonix-host discover`. Export it with `export_kind!(Name, discover)`.
///
/// Its [`Kind::actual_batch`] is given up to 10,000 targets, so that one listing can answer for all.
pub trait Discover: Kind {
    /// The fields whose values make a good name for a document, outermost first.
    /// With none, its name is what follows the last `/` of its id.
    const NAMED_BY: &'static [&'static str];

    /// All that exists, whoever owns it, each with a spec that describes it as it is.
    fn list() -> Result<Vec<Observed<Self>>>;
}

impl<K: Discover> discover::Guest for Reconciles<K> {
    fn list(_: String) -> Answer<Vec<Answer<discover::Found>>> {
        Ok(answer(K::list)?.into_iter().map(|it| found(Ok(it), K::NAMED_BY)).collect())
    }
}

/// One item of a listing, as the contract has it.
pub fn found<K: Kind>(observed: Result<Observed<K>>, named_by: &[&str]) -> Answer<discover::Found> {
    let reconcile::Observed { fields, id, outputs, owner, extras, .. } =
        answer(|| observed?.into_wire())?;
    let named_by = named_by.iter().map(|&name| name.into()).collect();
    Ok(discover::Found { fields, id, outputs, owner, named_by, extras })
}
