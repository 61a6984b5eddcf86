//! The `records` capability: a Kind's own key-value registry. It needs no grant.

use std::sync::{Arc, Mutex};

use delonix_model::{Code, Effects, Fault, FaultClass, Records, locked};
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::records::Host;
use delonix_runtime::{CallState, HostCall, MIB, TRANSFER_BYTES, too_large};
use wasmtime::component::Linker;

use crate::capability::{Binding, Calls, Capability};

const KEY_BYTES: u64 = 1024;
const VALUE_BYTES: u64 = MIB;
const COUNT: u64 = 1_000_000;
const TOTAL_BYTES: u64 = 256 * MIB;

/// How much some records take up.
#[derive(Clone, Copy, Default)]
struct Usage {
    count: u64,
    bytes: u64,
}

impl Usage {
    fn of<'a>(records: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        records.into_iter().fold(Self::default(), |sum, (key, value)| Self {
            count: sum.count + 1,
            bytes: sum.bytes + (key.len() + value.len()) as u64,
        })
    }

    fn of_list(records: &[(String, String)]) -> Self {
        Self::of(records.iter().map(|(key, value)| (key.as_str(), value.as_str())))
    }

    fn replacing(self, old: Self, new: Self) -> Self {
        Self {
            count: self.count.saturating_sub(old.count) + new.count,
            bytes: self.bytes.saturating_sub(old.bytes) + new.bytes,
        }
    }

    /// Shrinking is always allowed, so that a full registry can be emptied.
    fn check_growth(self, from: Self) -> Result<(), Fault> {
        if self.count > COUNT.max(from.count) {
            let message = format!("keeps more records than the limit of {COUNT}");
            Err(Fault::failed(Code::AnswerTooLarge, message))
        } else if self.bytes > TOTAL_BYTES.max(from.bytes) {
            Err(too_large("keeps records that together are", TOTAL_BYTES))
        } else {
            Ok(())
        }
    }
}

/// One Kind's records.
pub struct RecordsCapability {
    records: Arc<dyn Records>,
    space: String,
    /// Counted at the first write.
    usage: Mutex<Option<Usage>>,
}

impl Capability for RecordsCapability {
    const INTERFACE: &'static str = "records";
    const EFFECTS: Effects = Effects::empty();
    const GRANT_ABOUT: Option<&'static str> = None;
    const NEEDS_POLLING: bool = false;
    type Grant = ();

    fn bind((): (), binding: &Binding) -> Result<Self, Fault> {
        let (records, space) = (binding.run.records.clone(), binding.grantee.kind.clone());
        Ok(Self { records, space, usage: Mutex::default() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::records::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }
}

impl RecordsCapability {
    fn get(&self, key: &str) -> Result<Option<String>, Fault> {
        check_text("key", key, KEY_BYTES)?;
        self.records.get(&self.space, key)
    }

    fn list(&self, prefix: &str) -> Result<Vec<(String, String)>, Fault> {
        check_text("key", prefix, KEY_BYTES)?;
        let records = self.records.list(&self.space, prefix)?;
        if Usage::of_list(&records).bytes > TRANSFER_BYTES {
            return Err(too_large("asked for a list of records", TRANSFER_BYTES));
        }
        Ok(records)
    }

    fn swap(&self, key: &str, expected: Option<&str>, value: Option<&str>) -> Result<bool, Fault> {
        check_text("key", key, KEY_BYTES)?;
        expected
            .iter()
            .chain(&value)
            .try_for_each(|text| check_text("value", text, VALUE_BYTES))?;
        let [old, new] = [expected, value].map(|text| Usage::of(text.map(|text| (key, text))));
        {
            let mut usage = locked(&self.usage);
            let before = match *usage {
                Some(usage) => usage,
                None => Usage::of_list(&self.records.list(&self.space, "")?),
            };
            *usage = Some(before);
            before.replacing(old, new).check_growth(before).map_err(refusal)?;
        }
        // Not under the lock, so that the store can commit parallel swaps together.
        let swapped = self.records.swap(&self.space, key, expected, value)?;
        if swapped && let Some(usage) = locked(&self.usage).as_mut() {
            *usage = usage.replacing(old, new);
        }
        Ok(swapped)
    }
}

fn check_text(what: &str, text: &str, limit: u64) -> Result<(), Fault> {
    if text.len() as u64 > limit {
        Err(refusal(too_large(&format!("used a record {what}"), limit)))
    } else if text.contains('\0') {
        Err(Fault::new(FaultClass::Invalid, format!("used a record {what} that holds a NUL")))
    } else {
        Ok(())
    }
}

fn refusal(fault: Fault) -> Fault {
    Fault { class: FaultClass::Invalid, ..fault }
}

impl Host for Calls<'_, RecordsCapability> {
    fn get(&mut self, key: String) -> Reply<Option<String>> {
        self.call(HostCall::observe("records.get", &key), |records| records.get(&key))
    }

    fn list(&mut self, prefix: String) -> Reply<Vec<(String, String)>> {
        let call = HostCall::observe("records.list", &prefix);
        self.call(call, |records| records.list(&prefix))
    }

    fn swap(
        &mut self,
        key: String,
        expected: Option<String>,
        value: Option<String>,
    ) -> Reply<bool> {
        self.call(HostCall::write("records.swap", &key), |records| {
            records.swap(&key, expected.as_deref(), value.as_deref())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_registry_can_shrink_and_cannot_grow() {
        let (none, one) = (Usage::default(), Usage::of([("key", "value")]));
        for full in [Usage { count: COUNT, bytes: 99 }, Usage { count: 9, bytes: TOTAL_BYTES + 99 }]
        {
            assert!(full.replacing(none, one).check_growth(full).is_err());
            assert!(full.replacing(one, one).check_growth(full).is_ok());
            assert!(full.replacing(one, none).check_growth(full).is_ok());
        }
    }
}
