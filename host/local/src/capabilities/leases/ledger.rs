//! One pool and its leases, as records. Each lease is one record, so that each write is whole.

use std::sync::Mutex;

use delonix_linux::node::{clash, invalid};
use delonix_model::{Code, Fault, Key, Records, clip, locked};
use ipnet::Ipv4Net;

use super::Pool;

/// Where the state keeps pools and leases, one record each.
pub const SPACE: &str = "/leases";
const SHARING: &str = " for ";
const LONGEST_HOLDER: usize = 600;
const MOST_LEASES: usize = 65_536;

/// The state's lock keeps other runs out. This makes the writers of one run take turns.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Debug, PartialEq, PartialOrd, Eq, Ord)]
pub struct Lease {
    pub subnet: Ipv4Net,
    pub kind: String,
    pub holder: String,
}

pub struct PoolLedger<'a> {
    pub records: &'a dyn Records,
    /// The resource that defines the pool.
    pub key: &'a Key,
    /// The Kind that calls.
    pub kind: &'a str,
}

impl PoolLedger<'_> {
    pub fn pool(&self) -> Result<Option<Pool>, Fault> {
        let text = self.records.get(SPACE, &self.pool_record())?;
        text.map(|text| serde_json::from_str(&text).map_err(|_| self.damaged())).transpose()
    }

    pub fn check(&self, pool: &Pool) -> Result<(), Fault> {
        if self.pool()?.is_none_or(|old| old == *pool) {
            return Ok(());
        }
        match self.all()?.into_iter().find(|lease| !pool.holds(lease.subnet)) {
            Some(lease) => Err(clash(format!("cannot shrink while {}", held(&lease)))
                .with_help("keep that in the pool, or first remove what holds it")),
            None => Ok(()),
        }
    }

    pub fn define(&self, pool: &Pool) -> Result<(), Fault> {
        let _turn = locked(&TURN);
        self.check(pool)?;
        // Only dormant leases can be outside it by now.
        for lease in self.all()?.iter().filter(|lease| !pool.holds(lease.subnet)) {
            self.set(&self.lease_record(&lease.kind, &lease.holder), None)?;
        }
        let text = serde_json::to_string(pool).map_err(|_| self.damaged())?;
        self.set(&self.pool_record(), Some(&text))
    }

    pub fn remove(&self) -> Result<(), Fault> {
        let _turn = locked(&TURN);
        self.set(&self.pool_record(), None)
    }

    pub fn acquire(&self, holder: &str, wanted: Option<Ipv4Net>) -> Result<Ipv4Net, Fault> {
        let (key, record) = (self.key, self.own_record(holder)?);
        let _turn = locked(&TURN);
        let pool =
            self.pool()?.ok_or_else(|| invalid(format!("{key} has no pool of addresses")))?;
        if let Some(own) = self.find(holder)?.filter(|own| wanted.is_none_or(|it| it == *own)) {
            return Ok(own);
        }
        let leases = self.all()?;
        if leases.len() >= MOST_LEASES {
            return Err(clash(format!("{key} has {MOST_LEASES} leases, which is the limit")));
        }
        let shared = leases.iter().find(|lease| is_shared(holder, &lease.holder));
        let subnet = match wanted {
            None if let Some(shared) = shared => shared.subnet,
            Some(wanted) if !pool.holds(wanted) => {
                return Err(invalid(format!("{} is not in the pool of {key}", spell(wanted))));
            }
            Some(wanted) => match leases.iter().find(|lease| lease.subnet == wanted) {
                Some(lease) => return Err(clash(format!("in {key}, {}", held(lease)))),
                None => wanted,
            },
            None => pool
                .free(name(holder), leases.iter().map(|it| it.subnet).collect())
                .ok_or_else(|| {
                    clash(format!("{key} has no free address"))
                        .with_help("give it more, or remove something that holds one")
                })?,
        };
        self.set(&record, Some(&subnet.to_string())).map(|()| subnet)
    }

    pub fn find(&self, holder: &str) -> Result<Option<Ipv4Net>, Fault> {
        let text = self.records.get(SPACE, &self.own_record(holder)?)?;
        let subnet = text.map(|text| text.parse().map_err(|_| self.damaged())).transpose()?;
        Ok(self.pool()?.and(subnet))
    }

    pub fn release(&self, holder: &str) -> Result<(), Fault> {
        let _turn = locked(&TURN);
        self.set(&self.own_record(holder)?, None)
    }

    pub fn list(&self) -> Result<Vec<Lease>, Fault> {
        self.pool()?.map_or(Ok(Vec::new()), |_| self.all())
    }

    /// With the dormant ones.
    fn all(&self) -> Result<Vec<Lease>, Fault> {
        let start = format!("lease {} ", self.key);
        let read = |(record, subnet): (String, String)| {
            let (kind, holder) = record.strip_prefix(&start)?.split_once(' ')?;
            Some(Lease { subnet: subnet.parse().ok()?, kind: kind.into(), holder: holder.into() })
        };
        let leases: Option<Vec<_>> =
            self.records.list(SPACE, &start)?.into_iter().map(read).collect();
        let mut leases = leases.ok_or_else(|| self.damaged())?;
        leases.sort_unstable();
        Ok(leases)
    }

    fn pool_record(&self) -> String {
        format!("pool {}", self.key)
    }

    fn lease_record(&self, kind: &str, holder: &str) -> String {
        format!("lease {} {kind} {holder}", self.key)
    }

    fn own_record(&self, holder: &str) -> Result<String, Fault> {
        if holder.len() > LONGEST_HOLDER || holder.contains(char::is_control) {
            return Err(invalid(format!("{:?} cannot name the holder of a lease", clip(holder)))
                .with_help(format!("use one line of at most {LONGEST_HOLDER} bytes")));
        }
        Ok(self.lease_record(self.kind, holder))
    }

    fn set(&self, record: &str, value: Option<&str>) -> Result<(), Fault> {
        let old = self.records.get(SPACE, record)?;
        if old.as_deref() == value || self.records.swap(SPACE, record, old.as_deref(), value)? {
            return Ok(());
        }
        Err(Fault::failed(
            Code::StateUnusable,
            format!("another run changed the leases of {}", self.key),
        ))
    }

    fn damaged(&self) -> Fault {
        Fault::failed(Code::StateUnusable, format!("the leases of {} cannot be read", self.key))
    }
}

/// `NAME for USER` holds what `NAME` holds, or will.
fn is_shared(one: &str, other: &str) -> bool {
    (one.contains(SHARING) || other.contains(SHARING)) && name(one) == name(other)
}

fn name(holder: &str) -> &str {
    holder.split_once(SHARING).map_or(holder, |(name, _)| name)
}

fn held(lease: &Lease) -> String {
    format!("the {} `{}` holds {}", lease.kind, lease.holder, spell(lease.subnet))
}

fn spell(subnet: Ipv4Net) -> String {
    if subnet.prefix_len() == 32 { subnet.addr().to_string() } else { subnet.to_string() }
}

#[cfg(test)]
mod tests;
