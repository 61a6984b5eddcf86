//! The source of `tests/frozen/1/component`. It must go on compiling as it is.

use std::net::Ipv4Addr;
use std::time::Duration;

use delonix_sdk::containers::{ContainerSpec, Limits, Mount, MountSource, PodSpec, Signal};
use delonix_sdk::files::{Access, Attributes};
use delonix_sdk::firewall::{Filter, Gate, Rule};
use delonix_sdk::links::{Attachment, Device, Ipv4Net, Link};
use delonix_sdk::prelude::*;

const NAME: &str = "all";
const BRIDGE: &str = "all0";
const GATEWAY: Ipv4Addr = Ipv4Addr::new(10, 70, 0, 1);
const ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 70, 0, 2);

/// One of each thing that the host can make.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
struct Everything {
    image: String,
    #[spec(hot)]
    text: String,
}

fn require(holds: bool, what: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::failed(format!("wrong answer from {what}")))
}

fn in_subnet(address: Ipv4Addr) -> Ipv4Net {
    Ipv4Net::new_assert(address, 24)
}

fn bridge() -> Link {
    let mut link = Link::new(BRIDGE, Device::Bridge);
    link.addresses.push(in_subnet(GATEWAY));
    link
}

fn attachment() -> Attachment {
    Attachment::new(NAME, BRIDGE, "all1", in_subnet(ADDRESS))
}

fn rules() -> [Rule; 1] {
    [Filter::new(Gate::Ingress, firewall::Verdict::Deny, BRIDGE).port(4321).into()]
}

fn make_files(text: &str) -> Result<()> {
    let mode = Attributes { mode: Some(0o640), ..Attributes::KEEP };
    files::check_attributes(mode)?;
    files::make_directory("out/memory", Attributes::KEEP)?;
    let memory = mounts::Mount::new(mounts::Source::Tmpfs(None));
    mounts::check("out/memory", &memory)?;
    mounts::put("out/memory", &memory)?;

    let private = format!("{}/text", files::private_directory());
    files::write(&private, text)?;
    files::copy(&private, "out/text", Attributes::KEEP)?;
    files::set_attributes("out/text", mode)?;
    require(files::digest(&private)? == files::digest("out/text")?, "digest")?;
    require(files::stat("out/text")?.is_some_and(|it| it.mode == 0o640), "stat")?;
    require(files::list("out")? == Some(vec!["memory".into(), "text".into()]), "list")?;
    require(files::user_id("root")? == 0 && files::group_id("root")? == 0, "the ids")
}

fn make_network(key: &Key) -> Result<()> {
    let range = Ipv4Net::new_assert(Ipv4Addr::new(10, 70, 0, 0), 16);
    require(links::free_subnet(range, 24, NAME, &[])?.is_some(), "free-subnet")?;
    links::put(&bridge())?;
    firewall::put(NAME, &rules())?;
    dns::serve(BRIDGE)?;
    dns::put(NAME, &dns::NameSet::on([BRIDGE]).name(NAME, [ADDRESS]))?;

    let pool = leases::Pool::of_addresses([ADDRESS..=ADDRESS]);
    leases::check(key, &pool)?;
    leases::put(key, &pool)?;
    require(leases::acquire(key, NAME, None)?.addr() == ADDRESS, "acquire")?;
    require(leases::get(key)? == Some(pool) && leases::list(key)?.len() == 1, "the pool")
}

fn make_pod(image: &str) -> Result<()> {
    let (pod, mut container) = (PodSpec::new(NAME, NAME), ContainerSpec::new("main", image));
    container.command = ["sh", "-c", "cat /text; exec sleep 1000"].map(Into::into).into();
    container.mounts.push(Mount::new(MountSource::Text("running\n".into()), "/text", true));
    containers::check_pull(image, None)?;
    containers::check(&pod, &[container.clone()])?;
    let pulled = containers::pull(image, None)?;
    require(containers::find_image(image)?.is_some_and(|it| it.digest == pulled.digest), "pull")?;
    containers::ensure_pod(&pod)?;
    links::attach(&attachment())?;
    containers::run(NAME, &container)?;
    containers::set_limits(NAME, "main", Limits::default())?;
    let mark = containers::fingerprint(NAME, image)?.map(|it| ("image".into(), it));
    containers::set_labels(NAME, None, &mark.into_iter().collect())?;
    require(containers::send_signal(NAME, "main", Signal::Winch)?, "send-signal")?;
    require(!containers::probe(NAME, 1)?, "probe")
}

fn drift(key: &Key) -> Result<Option<String>> {
    let parts = [
        ("link", links::get(BRIDGE)?.is_some() && links::differs(&bridge())?.is_none()),
        ("interface", links::detached(&attachment())?.is_none()),
        ("rule", firewall::drift(NAME, &rules())?.is_none()),
        ("name", dns::status(BRIDGE)? == Some(dns::Server::Running) && dns::get(NAME)?.is_some()),
        ("lease", leases::find(key, NAME)?.is_some()),
        ("mount", mounts::get("out/memory")?.is_some()),
        ("secret", secrets::get(NAME)?.is_some()),
        ("record", records::list("")?.len() == 1),
        ("pod", containers::get(NAME)?.is_some_and(|it| it.running)),
    ];
    Ok(parts.iter().find(|(_, stands)| !stands).map(|(part, _)| format!("its {part} is gone")))
}

impl Kind for Everything {
    const FACTS: Facts = Facts::primary("Everything", "everythings", "example.org/v1")
        .outputs(&[("registry", "The URL of its endpoint.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let id = files::resolve("out/text", Access::Write)?.id();
        require(context::catalogue()?.is_empty() && context::definitions()?.is_empty(), "context")?;
        Ok(Wanted::new(&document.spec).id(id).output("registry", http::base_url("registry")?))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        links::check(&bridge())?;
        firewall::check(NAME, &rules())?;
        dns::check(BRIDGE)?;
        http::get("registry", "/v2/").send()?.success()?;
        let (Some(image), Some(text)) = (records::get(NAME)?, files::read_text("out/text")?) else {
            return Ok(None);
        };
        let observed = Observed::new(Self { image, text });
        Ok(Some(drift(&target.key)?.into_iter().fold(observed, Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        context::checkpoint("file:out/text")?;
        context::sleep(Duration::from_millis(1));
        context::info(format!("converging at {:?}", context::now()));
        let random = format!("{:?}", context::random(16));
        secrets::put(NAME, [("random".into(), random)].into())?;
        make_files(&change.spec().text)?;
        make_network(&change.target.key)?;
        make_pod(&change.spec().image)?;
        records::put(NAME, &change.spec().image)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        containers::stop(NAME, "main", Duration::ZERO)?;
        containers::remove(NAME, "main", Duration::ZERO)?;
        links::remove("all1")?;
        containers::remove_pod(NAME, Duration::ZERO)?;
        leases::release(&target.key, NAME)?;
        leases::remove(&target.key)?;
        dns::remove(NAME)?;
        dns::stop(BRIDGE)?;
        firewall::remove(NAME)?;
        links::remove(BRIDGE)?;
        mounts::remove("out/memory")?;
        files::remove_directory("out/memory")?;
        files::remove_tree(&format!("{}/text", files::private_directory()))?;
        files::remove("out/text")?;
        secrets::remove(NAME)?;
        records::remove(NAME)
    }
}

impl Admit for Everything {
    fn admit(policy: &Document<Self>, document: &Document<Value>) -> Verdict {
        Verdict::Warn(format!("{} has seen {}", policy.key.name, document.key.name))
    }
}

impl Logs for Everything {
    fn logs(_: &Target<Self>, tail: Option<u32>) -> Result<String> {
        containers::logs(NAME, "main", tail)
    }
}

export_kind!(Everything, admit, logs);
