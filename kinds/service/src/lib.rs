//! The Kind `Service`.

mod endpoint;
mod members;
mod ports;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use delonix_sdk::prelude::*;

use delonix_shared_workload::{self as workload, Reader, values};

use self::endpoint::Endpoint;
use self::ports::Readiness;

/// One name for the ready Pods, Containers and replicas of Deployments that a selector picks in its namespace:
/// `NAME.NAMESPACE.delonix.internal`, answered on every Network of the stack.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "selector": { "matchLabels": { "app": "web" } }, "port": 80 },
    {
        "selector": { "matchLabels": { "app": "api" } },
        "port": 8080,
        "type": "VirtualIP",
        "vip": "10.96.0.10",
    },
]))]
struct Service {
    /// Which workloads are its members.
    #[spec(hot, write_only)]
    selector: Selector,
    /// The port on which its members listen.
    #[spec(hot, write_only)]
    #[schemars(range(min = 1))]
    port: u16,
    /// With `DNS` the name answers with the members' addresses. With `VirtualIP` it answers with
    /// `vip`, where each new TCP or UDP connection to `port` goes to the next member.
    #[serde(default)]
    r#type: Type,
    /// For a `VirtualIP`: a private IPv4 address, outside the subnet of every Network.
    vip: Option<String>,
    /// For a `VirtualIP`, in place of `vip`: the IPPool to lease one from.
    pool: Option<String>,
    /// For a `VirtualIP`: its ports, each `PORT:MEMBER_PORT[/udp]`. If unset, `port` for TCP and UDP.
    #[spec(hot, write_only)]
    ports: Option<Vec<String>>,
    /// Ports of the machine that lead to its members: `8080`, on 127.0.0.1, or `[ADDRESS:]PORT:MEMBER_PORT[/udp]`.
    #[spec(hot, write_only)]
    publish: Option<Vec<String>>,
    /// More names for it, each whole.
    #[spec(hot, write_only)]
    aliases: Option<Vec<String>>,
    /// A check of its members, beside their own probes.
    #[spec(hot, write_only)]
    readiness: Option<Readiness>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Selector {
    /// The labels that a member has, all of them.
    match_labels: BTreeMap<String, String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Type {
    #[default]
    #[serde(rename = "DNS")]
    Dns,
    #[serde(rename = "VirtualIP")]
    VirtualIp,
}

impl Kind for Service {
    const FACTS: Facts = Facts::primary("Service", "services", "networking.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["svc"])
        .domain("net-conn")
        .namespaced(Namespaced::Always)
        .outputs(&[
            ("name", "Its name in DNS."),
            ("members", "The addresses of its running members."),
            workload::ROUTED,
            ("ports", "The members' port for each of its own that differs."),
            ("port", "The port on which they listen."),
            ("vip", "Its virtual address, if it has one."),
        ])
        .columns(&["vip", "port"]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (reader, Document { key, spec, .. }) = (Reader::of(&document), document);
        let name = name_of(&key);
        if !dns::is_name(&name) {
            return Err(Error::invalid(format!("{name} cannot be a name in DNS"))
                .help("each part between dots has 1 to 63 letters, digits, `-` and `_`"));
        } else if spec.selector.match_labels.is_empty() {
            return Err(Error::invalid("its selector has no labels")
                .field("selector.matchLabels")
                .help("name a label of its members, such as `app: web`"));
        }
        let labels = spec.selector.match_labels.iter();
        let labels = labels.map(|(name, value)| (name.clone(), json!(value))).collect();
        let kinds = members::KINDS.map(String::from).into();
        let networks = vec!["Network".into()];
        let wanted = Wanted::new(&spec)
            .id(format!("service:{name}"))
            .after([
                Dependency::Selected { kinds, namespace: key.namespace, labels },
                Dependency::Selected { kinds: networks, namespace: None, labels: Fields::new() },
            ])
            .after(spec.pool().map(|pool| Dependency::OneOf(vec![pool])))
            .output("name", name)
            .output("port", spec.port)
            .output("vip", spec.vip.clone());
        spec.check_type()?;
        spec.ports(&reader)?;
        reader.list("aliases", spec.aliases.as_deref().unwrap_or_default(), values::dns_name)?;
        let wanted =
            spec.published(&reader)?.iter().fold(wanted, |wanted, port| port.claim(wanted));
        let Some(vip) = spec.written_vip()? else { return Ok(wanted) };
        let number = u32::from(vip).into();
        Ok(wanted.claim("ipv4", number..=number, format!("the virtual address {vip}")))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let endpoint = Endpoint::of(target, held_vip(target)?)?;
        let Endpoint { name, names, rules, vip, .. } = &endpoint;
        if target.is_declared() {
            names.links.iter().try_for_each(|link| dns::check(link))?;
            if !rules.is_empty() {
                firewall::check(name, rules)?;
            }
        }
        let is_leased = target.spec.pool.is_some() && vip.is_some();
        let drift = match dns::get(name)? {
            None if !is_leased => return Ok(None),
            None => Some("its name is gone".into()),
            Some(_) if target.spec.pool.is_some() && !is_leased => Some("its lease is gone".into()),
            Some(found) if found.links != names.links => Some("the Networks have changed".into()),
            Some(found) if found != *names => Some("its members have changed".into()),
            Some(_) if endpoint.members.are_changing => Some("it follows its members".into()),
            Some(_) if !rules.is_empty() => firewall::drift(name, rules)?,
            Some(_) => None,
        };
        let observed = endpoint.output(Observed::new(target.spec.clone()).owner(&target.stack));
        Ok(Some(drift.into_iter().fold(observed, Observed::drift)))
    }

    // The rules come last and go first, since the lease or the name is what shows that it exists.
    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let vip = match change.spec().pool() {
            Some(pool) => Some(leases::acquire(&pool, &holder(&change.target.key), None)?.addr()),
            None => change.spec().written_vip()?,
        };
        let endpoint = Endpoint::of(&change.target, vip)?;
        if endpoint.members.selected == 0 {
            let name = holder(&change.target.key);
            context::warn(format!("the selector of {name} matches no workload in its namespace"));
        }
        dns::put(&endpoint.name, &endpoint.names)?;
        if has_rules(&change.target) {
            firewall::put(&endpoint.name, &endpoint.rules)?;
        }
        Ok(endpoint.output(change.applied()))
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        let Endpoint { name, names, members, .. } = Endpoint::of(target, held_vip(target)?)?;
        let running = members.running.len().saturating_sub(members.idle);
        let count = format!("{running}/{} members", members.selected);
        Ok(match dns::get(&name)? {
            None => Status::Absent,
            Some(found) if found != names => Status::Pending(format!("{count}, not yet applied")),
            Some(_) if members.selected == 0 => {
                Status::Ready(format!("{count}: its selector matches nothing"))
            }
            Some(_) if running == 0 => Status::Pending(count),
            Some(_) => Status::Ready(count),
        })
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let name = name_of(&target.key);
        if has_rules(target) {
            firewall::remove(&name)?;
        }
        dns::remove(&name)?;
        target.spec.pool().map_or(Ok(()), |pool| leases::release(&pool, &holder(&target.key)))
    }
}

impl Service {
    fn check_type(&self) -> Result<()> {
        let (field, message, help) = match (&self.r#type, &self.vip, &self.pool) {
            (Type::Dns, Some(_), _) => ("vip", "only a VirtualIP has a `vip`", "set its `type`"),
            (Type::Dns, _, Some(_)) => ("pool", "only a VirtualIP has a `pool`", "set its `type`"),
            (Type::Dns, ..) if self.ports.is_some() => {
                ("ports", "only a VirtualIP has `ports`", "set its `type`")
            }
            (Type::VirtualIp, None, None) => (
                "type",
                "a VirtualIP needs a `vip` or a `pool`",
                "add one, such as `vip: 10.96.0.10`",
            ),
            (_, Some(_), Some(_)) => ("pool", "it has both a `vip` and a `pool`", "take one out"),
            _ => return Ok(()),
        };
        Err(Error::invalid(message).field(field).help(help))
    }

    fn written_vip(&self) -> Result<Option<Ipv4Addr>> {
        let refusal =
            |text| Error::invalid(format!("{text:?} is not an IPv4 address")).field("vip");
        self.vip.as_ref().map(|text| text.parse().map_err(|_| refusal(text))).transpose()
    }

    fn pool(&self) -> Option<Key> {
        self.pool.as_ref().map(|name| Key::new("IPPool", name))
    }
}

/// Whether it has firewall rules, or may have had. One with none needs no grant of the firewall.
fn has_rules(target: &Target<Service>) -> bool {
    target.spec.r#type == Type::VirtualIp
        || target.spec.publish.is_some()
        || target.was_applied("publish")
        || target.interrupted
}

fn held_vip(target: &Target<Service>) -> Result<Option<Ipv4Addr>> {
    match target.spec.pool() {
        Some(pool) => Ok(leases::find(&pool, &holder(&target.key))?.map(|lease| lease.addr())),
        None => target.spec.written_vip(),
    }
}

fn holder(key: &Key) -> String {
    format!("{}/{}", key.namespace.as_deref().unwrap_or("default"), key.name).to_lowercase()
}

fn name_of(key: &Key) -> String {
    dns::qualified(&key.name, key.namespace.as_deref())
}

export_kind!(Service);
