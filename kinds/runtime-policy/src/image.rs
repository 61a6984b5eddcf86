//! As much of an image's reference as a policy judges.

const DOCKER_HUB: &str = "docker.io";

pub struct Reference {
    /// `REGISTRY/NAME`, written out.
    repository: String,
    /// Its tag is `latest` or left out, and no digest pins it.
    pub is_latest: bool,
}

impl Reference {
    pub fn new(text: &str) -> Self {
        let (name, digest) = text.split_once('@').map_or((text, None), |it| (it.0, Some(it.1)));
        let (registry, path) =
            name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or((DOCKER_HUB, name));
        let (path, tag) = path.split_once(':').unwrap_or((path, "latest"));
        let registry = canonical(registry);
        let library = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
        let repository = format!("{registry}/{library}{path}");
        Self { repository, is_latest: tag == "latest" && digest.is_none() }
    }

    /// Only whole steps match, so that `example.org` lets in neither `example.org.test` nor
    /// `example.org:5000`.
    pub fn is_below(&self, prefix: &str) -> bool {
        let rest = self.repository.strip_prefix(prefix);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// The normal form of `REGISTRY[/PATH]`, if that is what the text is.
pub fn prefix(text: &str) -> Option<String> {
    let mut steps = text.strip_suffix('/').unwrap_or(text).split('/');
    let is_plain = |step: &str, others: &str| {
        step.starts_with(|first: char| first.is_ascii_alphanumeric())
            && step.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(it))
    };
    let registry = steps.next().filter(|host| is_host(host) && is_plain(host, ".-:"))?;
    steps.try_fold(canonical(registry), |prefix, step| {
        is_plain(step, "._-").then(|| format!("{prefix}/{step}"))
    })
}

/// Any other first step is a user of Docker Hub.
fn is_host(step: &str) -> bool {
    step.contains(['.', ':']) || step == "localhost"
}

fn canonical(registry: &str) -> String {
    match registry.to_ascii_lowercase() {
        legacy if legacy == "index.docker.io" => DOCKER_HUB.into(),
        registry => registry,
    }
}
