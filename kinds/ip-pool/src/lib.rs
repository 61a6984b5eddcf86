//! The Kind `IPPool`: a pool of `leases`, and nothing on the machine.

use delonix_sdk::leases::Pool;
use delonix_sdk::prelude::*;
use delonix_shared_addresses::{Span, numbers, span, spell};

/// Addresses that other resources take leases from. It cannot shrink, or be removed, under a lease.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(rename = "IPPool", extend("examples" = [
    { "addresses": ["10.96.0.0/24"] },
    { "addresses": ["10.97.0.10-10.97.0.19", "10.97.0.99"] },
]))]
struct IpPool {
    /// Each is one address, `FIRST-LAST`, or a subnet with its first and last address.
    #[spec(hot)]
    #[schemars(length(min = 1, max = 1024))]
    addresses: Vec<String>,
    /// `local`, the default: the pool puts no address on a link, and announces none. `l2` is not built.
    #[spec(hot)]
    announce: Option<String>,
}

impl IpPool {
    /// Sorted and joined, as the host keeps them.
    fn pool(&self) -> Result<Pool> {
        let read = |(index, text): (usize, &String)| {
            span(text).map_err(|error| error.field(format!("addresses[{index}]")))
        };
        let mut spans: Vec<Span> =
            self.addresses.iter().enumerate().map(read).collect::<Result<_>>()?;
        spans.sort_by_key(|span| *span.start());
        spans.dedup_by(|next, kept| {
            let touches = *numbers(next).start() <= numbers(kept).end() + 1;
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        Ok(Pool::of_addresses(spans))
    }

    fn of(pool: &Pool) -> Self {
        Self { addresses: pool.spans.iter().map(spell).collect(), announce: None }
    }
}

impl Kind for IpPool {
    const FACTS: Facts = Facts::primary("IPPool", "ippools", "networking.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("net-conn");

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if let Some(how) = document.spec.announce.take()
            && document.is_known("announce")
            && !matches!(&*how, "" | "local")
        {
            return Err(Error::invalid(format!("announcing by {how:?} is not built"))
                .field("announce")
                .help("write `local`, and route the addresses to this machine yourself"));
        }
        if !document.is_known("addresses") {
            return Ok(Wanted::new(&document.spec));
        }
        let pool = document.spec.pool()?;
        Ok(pool.spans.iter().fold(Wanted::new(&Self::of(&pool)), |wanted, span| {
            wanted.claim("ipv4", numbers(span), format!("the addresses {}", spell(span)))
        }))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some(found) = leases::get(&target.key)? else { return Ok(None) };
        // The addresses cannot be read while a reference among them is not known.
        if target.is_declared()
            && !target.ignores("addresses")
            && let Ok(wanted) = target.spec.pool()
        {
            leases::check(&target.key, &wanted).map_err(|error| error.field("addresses"))?;
        }
        Ok(Some(Observed::new(Self::of(&found))))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        leases::put(&change.target.key, &change.spec().pool()?)?;
        Ok(change.applied())
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        let Some(pool) = leases::get(&target.key)? else { return Ok(Status::Absent) };
        let size: u64 = pool.spans.iter().map(numbers).map(|it| it.end() - it.start() + 1).sum();
        Ok(Status::Ready(format!("{} of {size} leased", leases::list(&target.key)?.len())))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        if let Some(lease) = leases::list(&target.key)?.first() {
            let (kind, holder, address) = (&lease.kind, &lease.holder, lease.subnet.addr());
            return Err(Error::conflict(format!(
                "cannot be removed while the {kind} `{holder}` holds {address}"
            ))
            .help("first remove what holds it"));
        }
        leases::remove(&target.key)
    }
}

export_kind!(IpPool);
