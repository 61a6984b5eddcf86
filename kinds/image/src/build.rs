//! An Image that is built on the machine.

use delonix_sdk::containers::BuildSpec;
use delonix_sdk::prelude::*;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    /// The name that it gets on this machine. If unset, `localhost/STACK/NAME`.
    pub tag: Option<String>,
    /// The directory to build from. A relative one starts at the project.
    #[serde(default = "project")]
    #[schemars(length(min = 1))]
    context: String,
    /// Relative to the context. If unset, `Containerfile`, `Delonixfile` or `Dockerfile`.
    #[schemars(length(min = 1))]
    file: Option<String>,
    /// The stage to build. If unset, the last.
    target: Option<String>,
    /// Values for its `ARG`s, each as `NAME=VALUE`. The image may keep them, so a secret is refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    build_args: Vec<String>,
    /// Whether a build runs every step, and reuses no layer of an earlier one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    no_cache: bool,
}

fn project() -> String {
    ".".into()
}

impl Build {
    pub fn has_arguments(&self) -> bool {
        !self.build_args.is_empty()
    }

    pub fn arguments(&self) -> Result<Vec<(String, String)>> {
        let split = |(index, text): (usize, &String)| match text.split_once('=') {
            Some((name, value)) => Ok((name.into(), value.into())),
            None => Err(Error::invalid("a build argument has no value")
                .field(format!("build.buildArgs[{index}]"))
                .help("write NAME=VALUE")),
        };
        self.build_args.iter().enumerate().map(split).collect()
    }

    /// Whether the host can be asked about it: a value may still be the text of a reference.
    pub fn is_known(&self) -> bool {
        let mut texts =
            [&self.tag, &self.file, &self.target].into_iter().flatten().chain([&self.context]);
        !texts.any(|it| it.contains("${"))
            && self.arguments().is_ok_and(|all| all.iter().all(|it| !it.0.contains("${")))
    }

    pub fn tag<S>(&self, target: &Target<S>) -> String {
        let own = || format!("localhost/{}/{}", target.stack, target.key.name).to_ascii_lowercase();
        self.tag.clone().unwrap_or_else(own)
    }

    pub fn for_host<S>(&self, target: &Target<S>) -> Result<BuildSpec> {
        Ok(BuildSpec {
            tag: self.tag(target),
            context: self.context.clone(),
            file: self.file.clone(),
            stage: self.target.clone(),
            arguments: self.arguments()?,
            no_cache: self.no_cache,
            extras: String::new(),
        })
    }

    /// The digest of all that it is built from. `None` while an earlier step may yet change that.
    pub fn source<S>(&self, target: &Target<S>) -> Result<Option<String>> {
        if !self.is_known() {
            return Ok(None);
        }
        let source =
            containers::source_of(&self.for_host(target)?).map_err(|it| it.field("build"))?;
        if target.inputs.iter().any(|it| it.will_change || it.will_be_made) {
            return Ok(None);
        }
        let file = self.file.as_deref().unwrap_or("Containerfile");
        source.map(Some).ok_or_else(|| {
            Error::invalid(format!("the context {} is not there, or has no {file}", self.context))
                .field("build")
                .help("if another resource makes it, name that in `metadata.dependsOn`")
        })
    }
}
