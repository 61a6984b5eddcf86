//! A service's networks, names and ports.

use serde_json::{Value, json};

use super::compose::{Compose, is_true, list, pairs, take, take_switch, text};
use super::service::ComposeService;

impl Compose {
    pub fn networks(&mut self, service: &mut ComposeService, pod: &mut Value) {
        let hosts = pairs(service.take("extra_hosts")).into_iter().map(|(name, address)| {
            match (text(&address), name.split_once(':')) {
                (None, Some((name, address))) => (name.to_owned(), address.to_owned()),
                (address, _) => (name.clone(), address.unwrap_or_default()),
            }
        });
        let (hosts, others): (Vec<_>, Vec<_>) =
            hosts.partition(|it| it.1.parse::<std::net::Ipv4Addr>().is_ok());
        self.left_out
            .extend(others.iter().map(|it| format!("{}.extra_hosts.{}", service.path, it.0)));
        pod["hostAliases"] = hosts
            .iter()
            .map(|(name, address)| json!({ "ip": address, "hostnames": [name] }))
            .collect();
        if let Some(mode) = self.read(service, "network_mode", |it| {
            matches!(it, "host" | "none").then(|| it.to_owned())
        }) {
            pod["network"] = mode.into();
            return;
        }
        let mut written = pairs(service.take("networks"));
        if written.is_empty() {
            written.push(("default".into(), Value::Null));
        }
        // The first has the default route and the published ports.
        written.sort_by_key(|it| is_true(&self.peek("networks", &it.0)["internal"]));
        let (mut names, mut aliases) = (Vec::new(), list(service.take("container_name")));
        for (name, mut own) in written {
            aliases.extend(list(take(&mut own, "aliases")));
            self.name_rest(&format!("{}.networks.{name}", service.path), &own);
            names.push(self.network(&name));
        }
        pod[if names.len() == 1 { "network" } else { "networks" }] =
            if let [one] = &names[..] { json!(one) } else { json!(names) };
        pod["networkAlias"] = aliases.into();
        let ports = list(service.take("ports")).into_iter().enumerate();
        pod["ports"] = ports
            .filter_map(|(at, port)| self.port(&format!("{}.ports[{at}]", service.path), port))
            .collect();
    }

    /// Gives its name here, where all the projects of a machine share the names.
    fn network(&mut self, written: &str) -> String {
        let (name, mut declared) =
            (format!("{}-{written}", self.project), self.peek("networks", written));
        take(&mut declared, "name");
        declared.get_mut("driver").filter(|it| *it == "bridge").map(Value::take);
        let [subnet, gateway] = ["subnet", "gateway"]
            .map(|it| declared.pointer_mut(&format!("/ipam/config/0/{it}")).map(Value::take));
        self.declare("Network", &name, json!({ "subnet": subnet, "gateway": gateway }));
        if take_switch(&mut declared, "internal") {
            self.declare("NetworkPolicy", &name, json!({ "scope": "network", "target": name, "direction": "egress", "defaultPolicy": "deny" }));
        }
        self.name_rest(&format!("networks.{written}"), &declared);
        name
    }

    fn port(&mut self, path: &str, mut port: Value) -> Option<String> {
        let short = text(&port).or_else(|| {
            let [address, outer, inner, protocol, ..] =
                ["host_ip", "published", "target", "protocol", "mode", "name", "app_protocol"]
                    .map(|it| text(&take(&mut port, it)));
            Some(format!(
                "{}{}:{}/{}",
                address.map(|it| it + ":").unwrap_or_default(),
                outer?,
                inner?,
                protocol.unwrap_or("tcp".into())
            ))
        });
        // A port that Docker would pick, or IPv6.
        let short = short
            .filter(|it| it.contains(':') && !it.contains("::") && !it.starts_with(['[', ':']));
        self.left_out.extend(short.is_none().then(|| path.into()));
        short
    }
}
