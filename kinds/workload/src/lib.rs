//! The Kind `Workload`.

use delonix_sdk::prelude::*;

/// A Container, a Pod or a VirtualMachine, with its Kind as a field.
#[derive(Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "type": "container", "container": { "image": "localhost/busybox:1" } },
    { "type": "pod", "pod": { "containers": [{ "image": "localhost/busybox:1" }] } },
]))]
struct Workload {
    /// `container`, `pod` or `vm`. `microvm` is not built yet.
    r#type: String,
    /// A Container's spec.
    container: Option<Fields>,
    /// A Pod's spec.
    pod: Option<Fields>,
    /// A VirtualMachine's spec.
    vm: Option<Fields>,
    /// Not built yet.
    microvm: Option<Fields>,
}

impl Lower for Workload {
    const FACTS: Facts = Facts::sugar(
        "Workload",
        "workloads",
        "compute.delonix.io/v1alpha1",
        &["Container", "Pod", "VirtualMachine"],
    )
    .also_accepts(&["delonix.io/v1"])
    .short(&["wl"])
    .domain("compute")
    .namespaced(Namespaced::Always);

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        for document in &documents {
            match document.spec.chosen() {
                Ok((kind, spec)) => lowering.emit(Lowered::in_place_of(document, kind, spec)),
                Err(error) => lowering.reject(&document.key, error),
            }
        }
    }
}

impl Workload {
    fn chosen(&self) -> Result<(&'static str, Fields)> {
        let chosen = self.r#type.as_str();
        let (kind, spec) = match chosen {
            "container" => ("Container", &self.container),
            "pod" => ("Pod", &self.pod),
            "vm" => ("VirtualMachine", &self.vm),
            _ => {
                let is_known = chosen == "microvm";
                let problem = if is_known { "not built yet" } else { "not a type of Workload" };
                return Err(Error::invalid(format!("{chosen:?} is {problem}"))
                    .field("type")
                    .help("write `container`, `pod` or `vm`"));
            }
        };
        let blocks = [
            ("container", &self.container),
            ("pod", &self.pod),
            ("vm", &self.vm),
            ("microvm", &self.microvm),
        ];
        let is_given = |block: &Option<Fields>| block.as_ref().is_some_and(|it| !it.is_empty());
        if let Some((other, _)) = blocks.iter().find(|(name, it)| *name != chosen && is_given(it)) {
            return Err(Error::invalid(format!("`type: {chosen}` does not go with `{other}`"))
                .field(*other)
                .help("take it out, or change `type`"));
        }
        let spec = spec.clone().ok_or_else(|| {
            Error::invalid(format!("`type: {chosen}` needs `{chosen}`"))
                .field("type")
                .help(format!("write a {kind}'s spec under `{chosen}`"))
        })?;
        Ok((kind, spec))
    }
}

export_kind!(lower Workload);
