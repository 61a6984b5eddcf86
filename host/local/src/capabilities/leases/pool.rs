//! The arithmetic of a pool. Nothing here walks through its addresses.

use std::net::Ipv4Addr;
use std::ops::Range;

use delonix_linux::node::invalid;
use delonix_model::Fault;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MOST_SPANS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Pool {
    /// The first and last address of each; sorted, and with gaps between them.
    pub spans: Vec<(Ipv4Addr, Ipv4Addr)>,
    pub prefix: u8,
}

impl Pool {
    pub fn new(mut spans: Vec<(Ipv4Addr, Ipv4Addr)>, prefix: u8) -> Result<Self, Fault> {
        if prefix > 32 {
            return Err(invalid(format!("{prefix} is not the length of an IPv4 prefix")));
        }
        if spans.len() > MOST_SPANS {
            return Err(invalid(format!("a pool has at most {MOST_SPANS} spans of addresses")));
        }
        if let Some((first, last)) = spans.iter().find(|(first, last)| first > last) {
            return Err(invalid(format!("the span {first}-{last} ends before it starts")));
        }
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.0.to_bits() <= kept.1.to_bits().saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Ok(Self { spans, prefix })
    }

    pub fn holds(&self, lease: Ipv4Net) -> bool {
        let within = |&(first, last): &_| first <= lease.network() && lease.broadcast() <= last;
        lease.prefix_len() == self.prefix && lease == lease.trunc() && self.spans.iter().any(within)
    }

    /// The first lease that overlaps nothing in `taken`, from a hash of `seed` on and round again.
    pub fn free(&self, seed: &str, mut taken: Vec<Ipv4Net>) -> Option<Ipv4Net> {
        // All is counted in blocks of one lease each.
        let size = 1_u64 << 32_u8.saturating_sub(self.prefix);
        let number = |address: Ipv4Addr| u64::from(address.to_bits());
        let blocks = |&(first, last): &_| number(first).div_ceil(size)..(number(last) + 1) / size;
        let runs = Vec::from_iter(self.spans.iter().map(blocks).filter(|run| !run.is_empty()));
        let length = |run: &Range<u64>| run.end - run.start;
        let mut skip = hash(seed).checked_rem(runs.iter().map(length).sum())?;
        let later = runs.iter().map(|run| {
            let skipped = skip.min(length(run));
            skip -= skipped;
            run.start + skipped..run.end
        });

        taken.sort_unstable_by_key(Ipv4Net::network);
        let pass = |block, used: &Ipv4Net| {
            let (first, last) = (number(used.network()) / size, number(used.broadcast()) / size);
            if (first..=last).contains(&block) { last + 1 } else { block }
        };
        let block =
            later.chain(runs.iter().cloned()).filter(|run| !run.is_empty()).find_map(|run| {
                Some(taken.iter().fold(run.start, pass)).filter(|block| run.contains(block))
            })?;
        Ipv4Net::new(u32::try_from(block * size).ok()?.into(), self.prefix).ok()
    }
}

/// The same in every release, and on every machine.
pub fn hash(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn a_pool_gives_each_of_its_leases_once_and_then_none(
            ends in prop::collection::vec((0..=255_u8, 0..40_u8), 0..5),
            prefix in 28..=32_u8,
        ) {
            let at = |last| Ipv4Addr::new(255, 255, 255, last);
            let spans = Vec::from_iter(ends.iter().map(|&(first, more)| (at(first), at(first.saturating_add(more)))));
            let is_inside = |last: u8| spans.iter().any(|span| (span.0..=span.1).contains(&at(last)));
            let is_whole = |net: &Ipv4Net| (net.network().octets()[3]..=net.broadcast().octets()[3]).all(is_inside);
            let all = Ipv4Net::new(at(0), 24).unwrap().subnets(prefix).unwrap();
            let expected = BTreeSet::from_iter(all.filter(is_whole));

            let pool = Pool::new(spans.clone(), prefix).unwrap();
            let mut taken = Vec::new();
            while let Some(lease) = pool.free(&taken.len().to_string(), taken.clone()) {
                prop_assert!(pool.holds(lease) && !taken.contains(&lease));
                taken.push(lease);
            }
            prop_assert_eq!(BTreeSet::from_iter(taken), expected);
        }
    }

    #[test]
    fn the_search_leaps_over_what_is_taken() {
        let pool = Pool::new(vec![(Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST)], 32).unwrap();
        let all_but_the_first =
            (0..32).map(|bit| Ipv4Net::new((1_u32 << bit).into(), 32 - bit).unwrap());
        assert_eq!(pool.free("web", all_but_the_first.collect()), "0.0.0.0/32".parse().ok());
    }
}
