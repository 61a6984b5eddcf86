//! The Kind `Image`.

use delonix_sdk::prelude::*;

/// A container image, fetched into the cache that all the stacks of the machine share.
/// A tag is looked up when the Image is made or changed, and not on every run.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "pull": "localhost/busybox:1" },
    { "pull": "localhost/busybox:2" },
]))]
struct Image {
    /// `[REGISTRY/]NAME[:TAG][@sha256:DIGEST]`. The registry is docker.io unless one is named.
    #[spec(hot)]
    pull: String,
    /// The name of a Secret with the registry's `username` and `password`, or with a
    /// `.dockerconfigjson`.
    #[spec(hot)]
    pull_secret: Option<String>,
}

impl Kind for Image {
    const FACTS: Facts = Facts::primary("Image", "images", "artifact.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["img"])
        .domain("artifact")
        .identity(Identity::Key)
        .no_teardown("other stacks may run the same image")
        .outputs(&[
            ("pull", "Its reference, as written."),
            ("digest", "The digest that the reference stood for."),
            ("reference", "`REGISTRY/NAME@DIGEST`, which always means this very image."),
        ]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        document.spec.pull_secret.take_if(|name| name.is_empty());
        let Self { pull, pull_secret } = &document.spec;
        let is_known = document.is_known("pull");
        if is_known && !looks_like_a_reference(pull) {
            return Err(Error::invalid(format!("{pull:?} is not the name of an image"))
                .field("pull")
                .help("write [REGISTRY/]NAME[:TAG][@sha256:DIGEST]"));
        }
        let secret = pull_secret.iter().filter(|_| document.is_known("pullSecret"));
        let secret = secret.map(|name| Dependency::OneOf(vec![Key::new("Secret", name)]));
        let wanted = Wanted::new(&document.spec).after(secret);
        Ok(wanted.output("pull", is_known.then_some(pull.as_str())))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Self { pull, pull_secret } = &target.spec;
        // Either may still be the text of a reference to an output.
        if target.is_declared() && looks_like_a_reference(pull) {
            let secret = pull_secret.as_deref().filter(|name| !name.contains("${"));
            containers::check_pull(pull, secret).map_err(|error| error.field("pull"))?;
        }
        // The cache is everyone's, so to find an image there is not to have something to adopt.
        let Some(applied) = &target.applied else { return Ok(None) };
        let applied: Self = serde_json::from_value(applied.clone().into())?;
        let cached = containers::find_image(&applied.pull)?;
        Ok(cached.map(|image| described(Observed::new(applied), image)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let Self { pull, pull_secret } = change.spec();
        let image = containers::pull(pull, pull_secret.as_deref());
        Ok(described(change.applied(), image.map_err(|error| error.field("pull"))?))
    }

    fn remove(_: &Target<Self>) -> Result<()> {
        Ok(())
    }
}

/// The host parses it in full, once there is a machine to ask.
fn looks_like_a_reference(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@".contains(c))
        && !text.contains("//")
}

fn described(observed: Observed<Image>, image: containers::Image) -> Observed<Image> {
    observed.output("digest", image.digest).output("reference", image.pinned)
}

export_kind!(Image);
