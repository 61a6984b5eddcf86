//! The Kind `Stack`.

mod groups;

use delonix_sdk::context::Listing;
use delonix_sdk::prelude::*;

/// Many resources in one document. Each key is a Kind's group, such as `files`, and holds a list of
/// items: a `name`, a `spec`, and any other key of `metadata`. An item inherits the Stack's
/// namespace and labels, and its `dependsOn` and `lifecycle` where it sets none.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("examples" = [
    { "files": [{ "name": "motd", "spec": { "path": "out/motd.txt", "content": "hello\n" } }] },
    {
        "volumes": [{ "name": "data", "lifecycle": { "keep": false } }],
        "directories": [{ "name": "logs", "labels": { "tier": "web" }, "spec": { "path": "out/logs" } }],
    },
]))]
struct Stack(Fields);

impl Spec for Stack {}

impl Lower for Stack {
    const FACTS: Facts = Facts::aggregate("Stack", "stacks", "core.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("composition")
        .namespaced(Namespaced::PerDocument)
        .ungrouped("one Stack does not hold another")
        .names_stack();

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        let catalogue = context::catalogue();
        for stack in documents {
            match &catalogue {
                Ok(catalogue) => expand(stack, catalogue, lowering),
                Err(error) => lowering.reject(&stack.key, error.clone()),
            }
        }
    }
}

fn expand(mut stack: Document<Stack>, catalogue: &[Listing], lowering: &mut Lowering) {
    for (group, items) in std::mem::take(&mut stack.spec.0) {
        let found = groups::find(catalogue, &group).and_then(|listing| match items {
            Value::Array(items) => Ok((listing, items)),
            _ => Err(Error::invalid(format!("`{group}` is not a list")).help(SHAPE)),
        });
        let (listing, items) = match found {
            Ok(found) => found,
            Err(error) => {
                lowering.reject(&stack.key, error.field(group));
                continue;
            }
        };
        for (index, item) in items.into_iter().enumerate() {
            match child(&stack, listing, item, &format!("{group}[{index}]")) {
                Ok(child) => lowering.emit(child.at(format!("/{group}/{index}"))),
                Err(error) => lowering.reject(&stack.key, error),
            }
        }
    }
}

const SHAPE: &str = "a group is a list of items, each with a `name` and a `spec`";

fn child(stack: &Document<Stack>, listing: &Listing, item: Value, field: &str) -> Result<Lowered> {
    let malformed = |key: &str, shape: &str| {
        Error::invalid(format!("`{key}` must be {shape}")).field(format!("{field}.{key}"))
    };
    let Value::Object(mut metadata) = item else {
        return Err(Error::invalid("this item is not a map").field(field).help(SHAPE));
    };
    let mut take_text = |key| match metadata.remove(key) {
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(malformed(key, "text").help("put it in quotes")),
        None => Ok(None),
    };
    let nameless = || Error::invalid("this item has no `name`").field(field).help(SHAPE);
    let name = take_text("name")?.ok_or_else(nameless)?;
    let namespace = take_text("namespace")?;
    let spec = match metadata.remove("spec") {
        Some(Value::Object(spec)) => spec,
        Some(_) => return Err(malformed("spec", "a map")),
        None => Fields::new(),
    };
    inherit(&stack.metadata, &mut metadata);

    let inherited = stack.key.namespace.as_deref().filter(|namespace| match listing.namespaced {
        Namespaced::Always => true,
        Namespaced::PerDocument => *namespace != "default",
        Namespaced::Never => false,
    });
    let key = Key::new(&listing.kind, name).in_namespace(namespace.as_deref().or(inherited));
    Ok(Lowered::new(&stack.key, key, spec).metadata(metadata))
}

fn inherit(stack: &Fields, child: &mut Fields) {
    for key in ["labels", "dependsOn", "lifecycle"] {
        match (stack.get(key), child.get_mut(key)) {
            (Some(inherited), None) => drop(child.insert(key.into(), inherited.clone())),
            (Some(Value::Object(inherited)), Some(Value::Object(own))) if key == "labels" => {
                for (label, value) in inherited {
                    own.entry(label).or_insert_with(|| value.clone());
                }
            }
            _ => {}
        }
    }
}

export_kind!(lower Stack);
