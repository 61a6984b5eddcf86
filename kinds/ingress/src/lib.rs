//! The Kind `Ingress`.

use delonix_sdk::prelude::*;

/// Kubernetes's Ingress, carried out as an HTTPRoute.
#[derive(Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend(
    "examples" = [
        { "defaultBackend": { "service": { "name": "web", "port": { "number": 80 } } } },
        {
            "tls": [{ "hosts": ["shop.example.org"] }],
            "rules": [{
                "host": "shop.example.org",
                "http": { "paths": [{ "path": "/api", "backend": { "service": { "name": "web" } } }] },
            }],
        },
    ],
    "x-delonix-needs" = [{
        "apiVersion": "networking.delonix.io/v1alpha1",
        "kind": "Service",
        "metadata": { "name": "web" },
        "spec": { "selector": { "matchLabels": { "app": "web" } }, "port": 80 },
    }],
))]
struct Ingress {
    /// `delonix` or `caddy`, if it is set.
    ingress_class_name: Option<String>,
    /// The ports that Caddy answers on. If unset, 80; and 443 too if `tls` is set.
    #[serde(default)]
    entrypoints: Vec<Entrypoint>,
    /// Whether the plain entrypoints send each request on to HTTPS, and serve none themselves.
    #[schemars(with = "Option<bool>")]
    redirect_to_https: Option<Value>,
    /// The certificate. All entries must name the same Secret, or none.
    #[serde(default)]
    tls: Vec<Tls>,
    /// The paths of each host.
    #[serde(default)]
    rules: Vec<Rule>,
    /// Where a request goes that no rule takes.
    default_backend: Option<Backend>,
}

// Either value may still hold the text of a reference.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Entrypoint {
    /// A TCP port, on every address of Caddy's machine.
    #[schemars(with = "u16", range(min = 1))]
    port: Value,
    /// Whether it speaks HTTPS.
    #[schemars(with = "Option<bool>")]
    tls: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Tls {
    /// The names that the certificate is for. If unset, those of the rules.
    #[serde(default)]
    hosts: Vec<String>,
    /// A Secret with the keys `tls.crt` and `tls.key`. If unset, Caddy's own authority signs one.
    secret_name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Rule {
    /// The name in the request's `Host`, where a leading `*.` stands for one label. If unset, any.
    host: Option<String>,
    /// Its paths.
    http: Option<Http>,
}

#[derive(Deserialize, JsonSchema)]
struct Http {
    /// The longest that matches wins.
    paths: Vec<Path>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Path {
    /// `/` if unset.
    path: Option<String>,
    /// `ImplementationSpecific` means `Prefix`, which is the default.
    path_type: Option<PathType>,
    /// Where the requests go.
    backend: Backend,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
enum PathType {
    Prefix,
    Exact,
    ImplementationSpecific,
}

#[derive(Deserialize, JsonSchema)]
struct Backend {
    /// A Service, or else a Pod or a Container.
    service: Service,
}

#[derive(Deserialize, JsonSchema)]
struct Service {
    /// `NAME`, or `NAMESPACE/NAME`.
    name: String,
    /// If unset, the Service's `port` or the workload's `expose`.
    port: Option<Port>,
}

#[derive(Deserialize, JsonSchema)]
struct Port {
    /// Its number.
    // It may still hold the text of a reference.
    #[schemars(with = "Option<u16>", range(min = 1))]
    number: Option<Value>,
    /// Not built: ports have no names here.
    name: Option<String>,
}

impl Lower for Ingress {
    const FACTS: Facts =
        Facts::compat("Ingress", "ingresses", "gateway.delonix.io/v1alpha1", &["HTTPRoute"])
            .also_accepts(&["networking.k8s.io/v1", "delonix.io/v1"])
            .short(&["ing"])
            .domain("net-exposure")
            .namespaced(Namespaced::PerDocument)
            .stack_group(&["ingresses", "ingress"]);

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        for document in &documents {
            match check_annotations(&document.metadata).and_then(|()| document.spec.as_route()) {
                Ok(spec) => lowering.emit(Lowered::in_place_of(document, "HTTPRoute", spec)),
                Err(error) => lowering.reject(&document.key, error),
            }
        }
    }
}

/// Another controller's may ask for a login or limit the clients. To ignore that would open the site.
fn check_annotations(metadata: &Fields) -> Result<()> {
    let only_tunes =
        |name: &str| ["-timeout", "-size", "-buffering"].iter().any(|end| name.ends_with(end));
    let all =
        metadata.get("annotations").and_then(Value::as_object).into_iter().flat_map(Fields::keys);
    let theirs = Vec::from_iter(
        all.filter(|it| {
            (it.contains("ingress.kubernetes.io/")
                || it.starts_with("haproxy.org/")
                || it.starts_with("nginx.org/"))
                && !only_tunes(it)
        })
        .map(String::as_str),
    );
    match theirs.is_empty() {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "the annotation `{}` is another controller's, and would not be carried out",
            theirs.join("`, `")
        ))
        .help("take it out if the site is safe without it; `redirectToHttps` gives a redirect")),
    }
}

impl Ingress {
    fn as_route(&self) -> Result<Value> {
        if let Some(class) = &self.ingress_class_name
            && !matches!(&**class, "" | "delonix" | "caddy")
        {
            return Err(Error::invalid(format!("the class {class:?} is another controller's"))
                .field("ingressClassName")
                .help("take it out, or write `delonix`"));
        }
        Ok(json!({
            "entrypoints": (!self.entrypoints.is_empty()).then_some(&self.entrypoints),
            "redirectToHttps": self.redirect_to_https,
            "tls": self.tls()?,
            "rules": self.rules()?,
        }))
    }

    fn tls(&self) -> Result<Value> {
        let Some(Tls { secret_name, .. }) = self.tls.first() else { return Ok(Value::Null) };
        if let Some(at) = self.tls.iter().position(|it| it.secret_name != *secret_name) {
            return Err(Error::invalid("an Ingress has one certificate")
                .field(format!("tls[{at}]"))
                .help("write an Ingress for each Secret: they can share the ports"));
        }
        let hosts: Vec<_> = self.tls.iter().flat_map(|it| &it.hosts).collect();
        Ok(match secret_name {
            Some(name) => json!({ "mode": "secretRef", "secretRef": name }),
            None => json!({ "mode": "selfSigned", "hosts": hosts }),
        })
    }

    fn rules(&self) -> Result<Vec<Value>> {
        let (mut rules, mut takes_all) = (Vec::new(), false);
        for (at, Rule { host, http }) in self.rules.iter().enumerate() {
            let mut paths = Vec::new();
            for (index, it) in http.iter().flat_map(|http| &http.paths).enumerate() {
                let backend =
                    it.backend.lower(&format!("rules[{at}].http.paths[{index}].backend"))?;
                let path = it.path.as_deref().filter(|path| !path.is_empty()).unwrap_or("/");
                let exact = it.path_type == Some(PathType::Exact);
                takes_all |= host.as_ref().is_none_or(String::is_empty) && path == "/" && !exact;
                paths.push(json!({ "path": path, "exact": exact, "backend": backend }));
            }
            rules.extend((!paths.is_empty()).then(|| json!({ "host": host, "paths": paths })));
        }
        if let Some(backend) = self.default_backend.as_ref().filter(|_| !takes_all) {
            rules.push(json!({ "paths": [{ "backend": backend.lower("defaultBackend")? }] }));
        }
        if rules.is_empty() {
            return Err(
                Error::invalid("it routes nothing").help("add `rules` or a `defaultBackend`")
            );
        }
        Ok(rules)
    }
}

impl Backend {
    fn lower(&self, field: &str) -> Result<Value> {
        let Service { name, port } = &self.service;
        if port.iter().flat_map(|port| &port.name).any(|name| !name.is_empty()) {
            return Err(Error::invalid("ports have no names here")
                .field(format!("{field}.service.port.name"))
                .help("write its `number`"));
        }
        Ok(json!({ "service": name, "port": port.as_ref().map(|port| &port.number) }))
    }
}

export_kind!(lower Ingress);
