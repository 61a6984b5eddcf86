//! The Kind `Image`.

mod build;

use delonix_sdk::prelude::*;

use self::build::Build;

/// A container image, fetched or built into the cache that all the stacks of the machine share.
/// A tag is looked up when the Image is made or changed, and not on every run.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "pull": "localhost/busybox:1" },
    { "pull": "localhost/busybox:2" },
]))]
struct Image {
    /// `[REGISTRY/]NAME[:TAG][@sha256:DIGEST]`. The registry is docker.io unless one is named.
    #[spec(hot, write_only)]
    pull: Option<String>,
    /// The name of a Secret with the registry's `username` and `password`, or with a
    /// `.dockerconfigjson`.
    #[spec(hot, write_only)]
    pull_secret: Option<String>,
    /// In place of `pull`: builds it from a Containerfile, and again when its context changes.
    /// This needs buildah, and `containers.build` in the grant.
    #[spec(hot, write_only)]
    build: Option<Build>,
}

impl Image {
    /// What the cache knows it by.
    fn name(&self, target: &Target<Self>) -> String {
        let tag = self.build.as_ref().map(|build| build.tag(target));
        tag.or_else(|| self.pull.clone()).unwrap_or_default()
    }
}

impl Kind for Image {
    const FACTS: Facts = Facts::primary("Image", "images", "artifact.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["img"])
        .domain("artifact")
        .identity(Identity::Key)
        .no_teardown("other stacks may run the same image")
        .outputs(&[
            ("pull", "Its reference as written, or the tag of its build."),
            ("digest", "The digest that the reference stood for."),
            ("reference", "`REGISTRY/NAME@DIGEST`, which always means this very image."),
        ]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        document.spec.pull.take_if(|name| name.is_empty());
        document.spec.pull_secret.take_if(|name| name.is_empty());
        let Self { pull, pull_secret, build } = &document.spec;
        let (field, name) = match (pull, build) {
            (Some(_), None) => ("pull", pull),
            (None, Some(_)) if pull_secret.is_some() => {
                return Err(Error::invalid("a build has no login for its base images")
                    .field("pullSecret")
                    .help("take it out: it is for `pull`"));
            }
            (None, Some(build)) => ("build.tag", &build.tag),
            _ => return Err(Error::invalid("it needs one of `pull` and `build`, and not both")),
        };
        if document.is_sensitive("build/buildArgs") && build.iter().any(Build::has_arguments) {
            return Err(Error::invalid("a build argument holds a secret")
                .field("build.buildArgs")
                .help("every user could read it in the list of processes, and the image would keep it; give it to the container instead"));
        } else if document.is_known("build/buildArgs") {
            build.iter().try_for_each(|build| build.arguments().map(drop))?;
        }
        let name = name.as_deref().filter(|_| document.is_known(&field.replace('.', "/")));
        if let Some(name) = name.filter(|name| !looks_like_a_reference(name)) {
            return Err(Error::invalid(format!("{name:?} is not the name of an image"))
                .field(field)
                .help("write [REGISTRY/]NAME[:TAG][@sha256:DIGEST]"));
        }
        let secret = pull_secret.iter().filter(|_| document.is_known("pullSecret"));
        let secret = secret.map(|name| Dependency::OneOf(vec![Key::new("Secret", name)]));
        Ok(Wanted::new(&document.spec).after(secret).output("pull", name))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Self { pull, pull_secret, build } = &target.spec;
        // Either may still be the text of a reference to an output.
        if let Some(pull) =
            pull.as_ref().filter(|it| target.is_declared() && looks_like_a_reference(it))
        {
            let secret = pull_secret.as_deref().filter(|name| !name.contains("${"));
            containers::check_pull(pull, secret).map_err(|error| error.field("pull"))?;
        }
        let build = build.as_ref().filter(|_| target.is_declared());
        let source = build.map(|build| build.source(target)).transpose()?;
        // The cache is everyone's, so to find an image there is not to have something to adopt.
        let Some(applied) = &target.applied else { return Ok(None) };
        let applied: Self = serde_json::from_value(applied.clone().into())?;
        let name = applied.name(target);
        let Some(image) = containers::find_image(&name)? else { return Ok(None) };
        let drift = match source {
            Some(None) => Some("an earlier change may alter what it is built from"),
            Some(source) if source != image.source() => Some("what it is built from has changed"),
            _ => None,
        };
        let observed = drift.into_iter().fold(Observed::new(target.spec.clone()), Observed::drift);
        Ok(Some(described(observed, name, image)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (spec, name) = (change.spec(), change.spec().name(&change.target));
        let image = match &spec.build {
            Some(build) => built(build, change).map_err(|error| error.field("build"))?,
            None => containers::pull(&name, spec.pull_secret.as_deref())
                .map_err(|error| error.field("pull"))?,
        };
        Ok(described(change.applied(), name, image))
    }

    fn remove(_: &Target<Self>) -> Result<()> {
        Ok(())
    }
}

/// An update may have been planned for a change that then left the context as it was.
fn built(build: &Build, change: &Change<Image>) -> Result<containers::Image> {
    let spec = build.for_host(&change.target)?;
    if change.current.is_some()
        && let Some(image) = containers::find_image(&spec.tag)?
        && let Some(source) = image.source()
        && containers::source_of(&spec)? == Some(source)
    {
        return Ok(image);
    }
    containers::build(&spec)
}

/// The host parses it in full, once there is a machine to ask.
fn looks_like_a_reference(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@".contains(c))
        && !text.contains("//")
}

fn described(observed: Observed<Image>, name: String, image: containers::Image) -> Observed<Image> {
    observed.output("pull", name).output("digest", image.digest).output("reference", image.pinned)
}

export_kind!(Image);
