//! Service. Its cluster address is a virtual one, and its node is this machine.

use delonix_sdk::prelude::*;

use crate::object::{Object, items};
use crate::workloads::pod_of;

/// Kubernetes's default range.
const FIRST_NODE_PORT: u64 = 30000;
const NODE_PORTS: u64 = 2768;

pub fn selects(service: &Object, workload: &Object) -> bool {
    let has = |(name, value): (&String, &Value)| {
        workload.metadata.get("labels").is_some_and(|it| it[name] == *value)
    };
    let selector = service.spec["selector"]["matchLabels"].as_object();
    matches!(&*workload.kind, "Pod" | "Deployment")
        && workload.origin.namespace == service.origin.namespace
        && selector.is_some_and(|it| it.iter().all(has))
}

pub fn convert(object: &mut Object, others: &[&mut Object]) {
    object.spec["selector"] = json!({ "matchLabels": object.take("spec.selector") });
    let (name, namespace) =
        (object.name.clone(), object.origin.namespace.clone().unwrap_or("default".into()));
    object.spec["aliases"] = ["", ".svc", ".svc.cluster.local"]
        .iter()
        .map(|it| format!("{name}.{namespace}{it}"))
        .collect();
    object.ignore(
        "spec",
        &[
            "externalTrafficPolicy",
            "internalTrafficPolicy",
            "ipFamilyPolicy",
            "clusterIPs",
            "ports.*.appProtocol",
        ],
    );
    object.accept("spec.sessionAffinity", &["None".into()]);
    object.accept("spec.ipFamilies", &[json!(["IPv4"])]);
    object.accept("spec.publishNotReadyAddresses", &[false.into()]);
    let (sort, address) = (object.take("spec.type"), object.take("spec.clusterIP"));

    let members =
        Vec::from_iter(others.iter().filter(|it| selects(object, it)).filter_map(|it| pod_of(it)));
    let (mut ports, mut published) = (Vec::new(), Vec::new());
    for (at, port) in items(&object.take("spec.ports")).enumerate() {
        let inner = match &port["targetPort"] {
            Value::Null => port["port"].as_u64(),
            Value::String(name) => name.parse().ok().or_else(|| numbered(name, &members)),
            number => number.as_u64(),
        };
        let is_known = |name: &String| {
            ["name", "port", "targetPort", "nodePort", "protocol"].contains(&&**name)
        };
        object.refused.extend(
            port.as_object()
                .into_iter()
                .flat_map(|it| it.keys())
                .filter(|it| !is_known(it))
                .map(|it| format!("spec.ports[{at}].{it}")),
        );
        let Some((outer, inner)) = port["port"].as_u64().zip(inner) else {
            object.refused.push(format!("spec.ports[{at}] (its members have no one such port)"));
            continue;
        };
        let protocol = port["protocol"].as_str().unwrap_or("TCP");
        if at == 0 {
            object.spec["port"] = inner.into();
        }
        ports.push(format!("{outer}:{inner}/{protocol}"));
        let chosen = || {
            let hash = format!("{namespace}/{name}:{outer}")
                .bytes()
                .fold(0, |hash, byte| (hash * 31 + u64::from(byte)) % NODE_PORTS);
            FIRST_NODE_PORT + hash
        };
        let node_port = port["nodePort"].as_u64().or_else(|| (sort == "NodePort").then(chosen));
        let on_machine = node_port.into_iter().chain((sort == "LoadBalancer").then_some(outer));
        published.extend(on_machine.map(|it| format!("{it}:{inner}/{protocol}")));
    }
    if !matches!(sort.as_str(), None | Some("ClusterIP" | "NodePort" | "LoadBalancer")) {
        object.refused.push("spec.type".into());
    }
    object.spec["publish"] = Some(published).filter(|it| !it.is_empty()).into();
    match address.as_str().unwrap_or_default() {
        // It is only a name, and any port will do.
        "None" => return object.spec["port"] = object.spec["port"].as_u64().unwrap_or(80).into(),
        "" => object.spec["pool"] = object.chosen("pool"),
        _ => object.spec["vip"] = address,
    }
    (object.spec["type"], object.spec["ports"]) = ("VirtualIP".into(), ports.into());
}

/// With no probe, a Deployment then waits until it listens where a Service sends its traffic.
pub fn expose(workload: &mut Object, services: &[&mut Object]) {
    let ports =
        services.iter().filter(|it| selects(it, workload)).flat_map(|it| items(&it.spec["ports"]));
    let port = ports
        .filter_map(|it| it.as_str()?.strip_suffix("/TCP")?.split_once(':')?.1.parse::<u16>().ok())
        .next();
    if workload.kind == "Deployment" {
        workload.spec["template"]["expose"] = port.into();
    }
}

/// The number that all the members give a name.
fn numbered(name: &str, pods: &[&Value]) -> Option<u64> {
    let ports =
        pods.iter().flat_map(|pod| items(&pod["containers"])).flat_map(|it| items(&it["ports"]));
    let mut numbers = ports.filter(|it| it["name"] == name).map(|it| it["containerPort"].as_u64());
    let first = numbers.next()?;
    first.filter(|_| numbers.all(|it| it == first))
}
