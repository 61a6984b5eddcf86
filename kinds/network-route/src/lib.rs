//! The Kind `NetworkRoute`.

use delonix_sdk::firewall::{Filter, Gate, Rule, Verdict};
use delonix_sdk::prelude::*;
use delonix_shared_policy::bridge_of;

/// Opens the path from one Network to another, one way. Replies pass, and each workload's policies
/// still hold.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "from": "front", "to": "back" },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "front" } },
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "back" } },
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "side" } },
]))]
struct NetworkRoute {
    /// The Network that starts connections.
    #[schemars(length(min = 1), extend("examples" = ["side"]))]
    from: String,
    /// The Network that takes them.
    #[schemars(length(min = 1), extend("examples" = ["side"]))]
    to: String,
}

impl NetworkRoute {
    /// Also the name of its set of rules.
    fn id(&self) -> String {
        format!("network-route:{}/{}", self.from, self.to)
    }
}

/// `None` while a bridge is not known.
fn rules(target: &Target<NetworkRoute>) -> Result<Option<[Rule; 1]>> {
    let from = bridge_of(&target.spec.from, &target.inputs).map_err(|error| error.field("from"))?;
    let to = bridge_of(&target.spec.to, &target.inputs).map_err(|error| error.field("to"))?;
    let open = |(from, to)| [Filter::new(Gate::Path, Verdict::Allow, to).peer_link(from).into()];
    Ok(from.zip(to).map(open))
}

impl Kind for NetworkRoute {
    const FACTS: Facts =
        Facts::primary("NetworkRoute", "networkroutes", "networking.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .short(&["nr"])
            .domain("net-conn");

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let spec = &document.spec;
        if !document.unknown.is_empty() {
            return Ok(Wanted::new(spec));
        }
        if spec.from == spec.to {
            return Err(Error::invalid(format!("it leads from {} to itself", spec.from))
                .field("to")
                .help("neighbours on one Network need no route"));
        }
        let network = |name| Dependency::OneOf(vec![Key::new("Network", name)]);
        Ok(Wanted::new(spec).id(spec.id()).after([&spec.from, &spec.to].map(network)))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let name = target.spec.id();
        let wanted = if target.is_declared() { rules(target)? } else { None };
        wanted.iter().try_for_each(|rules| firewall::check(&name, rules))?;
        let Some(set) = firewall::get(&name)? else { return Ok(None) };
        let is_stale = wanted.is_some_and(|rules| set.rules != rules);
        let drift = set.damage.or_else(|| is_stale.then(|| "a Network has a new link".into()));
        let observed = Observed::new(target.spec.clone()).owner(&target.stack);
        Ok(Some(drift.into_iter().fold(observed, Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let rules =
            rules(&change.target)?.ok_or_else(|| Error::failed("a Network has no link yet"))?;
        firewall::put(&change.spec().id(), &rules)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        firewall::remove(&target.spec.id())
    }
}

export_kind!(NetworkRoute);
