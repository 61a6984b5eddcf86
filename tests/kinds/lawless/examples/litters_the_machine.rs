//! Law 6: `converge` makes one of everything on the machine, and `remove` knows only of the file.

use std::net::Ipv4Addr;

use delonix_sdk::containers::{ContainerSpec, PodSpec};
use delonix_sdk::firewall::{self, Filter, Gate};
use delonix_sdk::links::{Device, Link};
use delonix_sdk::mounts::{Mount, Source};
use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

const LINK: &str = "litter0";
const ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 5, 0, 1);

struct LittersTheMachine;

impl Habits for LittersTheMachine {
    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        let mut link = Link::new(LINK, Device::Bridge);
        link.addresses.push(ADDRESS.into());
        links::put(&link)?;
        let rule = Filter::new(Gate::Ingress, firewall::Verdict::Deny, LINK);
        firewall::put("litter", &[rule.protocol(firewall::Protocol::Tcp).port(4321).into()])?;
        dns::serve(LINK)?;
        dns::put("litter", &dns::NameSet::on([LINK]).name("litter-name", [ADDRESS]))?;

        let pool = Key::new("Note", "example");
        leases::put(&pool, &leases::Pool::of_addresses([ADDRESS..=ADDRESS]))?;
        leases::acquire(&pool, "litter-holder", None)?;
        files::make_directory("litter-mount", files::Attributes::KEEP)?;
        mounts::put("litter-mount", &Mount::new(Source::Tmpfs(None)))?;

        let image = "example.org/any:1";
        containers::pull(image, None)?;
        containers::ensure_pod(&PodSpec::new("litter-pod", "litter-pod"))?;
        containers::run("litter-pod", &ContainerSpec::new("main", image))?;
        note.write()
    }
}

export_kind!(Note<LittersTheMachine>);
