//! It checks nothing beforehand, so that each refusal is that of the call which would do the harm.

use delonix_sdk::firewall::{Backend, Filter, Gate, Protocol, Rule, Verdict};
use delonix_sdk::links::{Device, Link};
use delonix_sdk::prelude::*;

/// A bridge, and rules.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
struct Fence {
    bridge: String,
    /// The bridge's own, with its prefix.
    address: String,
    /// Each is one of `shut LINK`, `mute LINK`, `open LINK FROM`, `publish LINK PORT ADDRESS` and
    /// `balance LINK VIRTUAL ADDRESS…`. Backends listen on port 80.
    #[serde(default)]
    #[spec(hot)]
    rules: Vec<String>,
}

fn parse<T: std::str::FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| Error::invalid(format!("cannot read {word:?}")))
}

fn rule(text: &str) -> Result<Rule> {
    let protocol = Protocol::Tcp;
    let backend = |link: &str, address: &str| {
        parse(address).map(|address| Backend { link: link.into(), address, port: 80 })
    };
    Ok(match Vec::from_iter(text.split(' '))[..] {
        ["shut", link] => Filter::new(Gate::Path, Verdict::Fallback, link).into(),
        ["mute", link] => Filter::new(Gate::Egress, Verdict::Deny, link).into(),
        ["open", link, from] => {
            Filter::new(Gate::Path, Verdict::Allow, link).peer_link(from).into()
        }
        ["publish", link, port, to] => {
            Rule::Publish { protocol, address: None, port: parse(port)?, to: backend(link, to)? }
        }
        ["balance", link, address, ref to @ ..] => {
            let to = to.iter().map(|to| backend(link, to)).collect::<Result<_>>()?;
            Rule::Balance { protocol, address: parse(address)?, port: 80, to }
        }
        _ => return Err(Error::invalid(format!("cannot read {text:?}"))),
    })
}

impl Kind for Fence {
    const FACTS: Facts = Facts::primary("Fence", "fences", "example.org/v1");

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        Ok(Wanted::new(&document.spec).id(format!("fence:{}", document.key.name)))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some(set) = firewall::get(&target.key.name)? else { return Ok(None) };
        let observed = Observed::new(serde_json::from_str(&set.memo)?);
        Ok(Some(set.damage.into_iter().fold(observed, Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let mut bridge = Link::new(&spec.bridge, Device::Bridge);
        (bridge.addresses, bridge.forwarding) = (vec![parse(&spec.address)?], true);
        links::put(&bridge)?;
        let rules = spec.rules.iter().map(|text| rule(text)).collect::<Result<Vec<_>>>()?;
        firewall::put_with_memo(&change.target.key.name, &rules, &serde_json::to_string(spec)?)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        firewall::remove(&target.key.name)?;
        links::remove(&target.spec.bridge)
    }
}

export_kind!(Fence);
