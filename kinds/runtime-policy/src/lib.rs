//! The Kind `RuntimePolicy`. The host asks it about each workload; its record only shows
//! what is in force.

mod image;

use delonix_sdk::prelude::*;

use self::image::Reference;

/// Either is as good as being privileged.
const PRIVILEGED_CAPABILITIES: [&str; 2] = ["ALL", "SYS_ADMIN"];

/// Limits on what the stack's Pods and Containers may ask for.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "mode": "enforce", "denyPrivileged": true, "denyHostNetwork": true },
    { "mode": "warn", "denyLatestTag": true, "allowedRegistries": ["registry.example.org"] },
]))]
struct RuntimePolicy {
    /// What becomes of a workload that breaks it.
    #[serde(default)]
    #[spec(hot)]
    mode: Mode,
    /// No privileged container, none without seccomp, and none that adds `SYS_ADMIN` or `ALL`.
    #[serde(default)]
    #[spec(hot)]
    deny_privileged: bool,
    /// No workload on the machine's own network.
    #[serde(default)]
    #[spec(hot)]
    deny_host_network: bool,
    /// No image whose tag is `latest` or left out, unless a digest pins it.
    #[serde(default)]
    #[spec(hot)]
    deny_latest_tag: bool,
    /// Where images may come from, each `REGISTRY` or `REGISTRY/PATH`. If empty, from anywhere.
    #[serde(default)]
    #[spec(hot, set)]
    allowed_registries: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Mode {
    /// The run stops before any change.
    #[default]
    Enforce,
    /// The run goes on, with a warning.
    Warn,
}

impl Kind for RuntimePolicy {
    const FACTS: Facts =
        Facts::primary("RuntimePolicy", "runtimepolicies", "security.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .domain("compute")
            .identity(Identity::Key)
            .no_teardown("deleting a file must never lift a policy; `forget` lifts it");

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let is_known = document.is_known("allowedRegistries");
        let mut policy = document.spec;
        for (at, entry) in policy.allowed_registries.iter_mut().enumerate().filter(|_| is_known) {
            *entry = image::prefix(entry).ok_or_else(|| {
                Error::invalid(format!("{entry:?} is not a registry"))
                    .field(format!("allowedRegistries[{at}]"))
                    .help("write HOST[:PORT][/PATH], as in docker.io/library or localhost:5000")
            })?;
        }
        Ok(Wanted::new(&policy))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some(record) = records::get(&target.key.name)? else { return Ok(None) };
        Ok(Some(Observed::new(serde_json::from_str(&record)?)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        records::put(&change.target.key.name, &serde_json::to_string(change.spec())?)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        records::remove(&target.key.name)
    }
}

impl Admit for RuntimePolicy {
    fn admit(policy: &Document<Self>, document: &Document<Value>) -> Verdict {
        let breaches = policy.spec.breaches(policy.is_known("allowedRegistries"), document);
        let Some((field, _)) = breaches.first() else { return Verdict::Allow };
        let reasons: Vec<_> = breaches.iter().map(|(_, reason)| reason.as_str()).collect();
        match policy.spec.mode {
            Mode::Warn => Verdict::Warn(reasons.join("; ")),
            Mode::Enforce => {
                Verdict::Refuse(Error::invalid(reasons.join("; ")).field(field).help(format!(
                    "change it or the policy; to lift the policy, delete its document and run \
                         `delonix-host forget RuntimePolicy/{}`",
                    policy.key.name
                )))
            }
        }
    }
}

impl RuntimePolicy {
    /// Each with the field at fault.
    fn breaches(
        &self,
        knows_registries: bool,
        document: &Document<Value>,
    ) -> Vec<(String, String)> {
        let (top, spec) =
            document.spec.get("template").map_or(("", &document.spec), |it| ("template/", it));
        let mut breaches = Vec::new();
        if self.deny_host_network && spec["network"] == "host" {
            breaches.push((
                format!("{top}network").replace('/', "."),
                "it is on the machine's own network".into(),
            ));
        }
        // A Container is its own one container.
        let list = |name| {
            items(&spec[name]).enumerate().map(move |(at, it)| (format!("{top}{name}/{at}/"), it))
        };
        let listed = list("initContainers").chain(list("containers"));
        for (at, container) in listed.chain([(String::new(), spec)]) {
            let mut breach = |field: &str, reason| {
                breaches.push((format!("{at}{field}").replace('/', "."), reason));
            };
            if let Some((field, reason)) = privilege(container).filter(|_| self.deny_privileged) {
                breach(field, reason);
            }
            let image = container["image"].as_str();
            let Some(image) = image.filter(|_| document.is_known(&format!("{at}image"))) else {
                continue;
            };
            let (reference, allowed) = (Reference::new(image), &self.allowed_registries);
            if self.deny_latest_tag && reference.is_latest {
                breach(
                    "image",
                    format!("the image {image} needs a digest, or a tag other than `latest`"),
                );
            }
            let is_allowed = allowed.is_empty() || allowed.iter().any(|it| reference.is_below(it));
            if knows_registries && !is_allowed {
                breach("image", format!("the image {image} is not from {}", allowed.join(" or ")));
            }
        }
        breaches
    }
}

fn privilege(container: &Value) -> Option<(&'static str, String)> {
    let (field, switch, added) = match container.get("securityContext") {
        Some(it) => ("securityContext", &it["privileged"], &it["capabilities"]["add"]),
        None => ("privileged", &container["privileged"], &container["capAdd"]),
    };
    let capability =
        items(added).filter_map(Value::as_str).find(|name| PRIVILEGED_CAPABILITIES.contains(name));
    if *switch == true {
        Some((field, "it is privileged".into()))
    } else if container["securityContext"]["seccompProfile"]["type"] == "Unconfined" {
        Some((field, "it has no seccomp filter".into()))
    } else if items(&container["securityOpt"]).any(|option| option == "seccomp=unconfined") {
        Some(("securityOpt", "it has no seccomp filter".into()))
    } else {
        capability.map(|name| (field, format!("it adds the capability {name}")))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

export_kind!(RuntimePolicy, admit);
