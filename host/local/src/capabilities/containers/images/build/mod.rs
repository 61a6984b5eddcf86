//! Building an image from a Containerfile, into the cache that pulls fill.

mod buildah;
mod context;
mod dir;
mod ignore;
mod layout;

use std::path::Path;
use std::time::Duration;

use delonix_linux::node::{invalid, require_root};
use delonix_model::{Fault, clip};
use delonix_runtime::Cancel;
use delonix_runtime::wit::containers::BuildSpec;

use self::buildah::Buildah;
use self::context::BuildContext;
use self::dir::BuildDir;
pub(super) use self::dir::clear;
use super::Image;
use super::cache::{CachedImage, ImageCache};
use super::name::ImageName;
use crate::capabilities::containers::Containers;

impl Containers {
    /// A digest of all that a build would be given. It writes nothing.
    pub(crate) fn source_of(
        &self,
        spec: &BuildSpec,
        cancel: &Cancel,
    ) -> Result<Option<String>, Fault> {
        self.check_build(spec)?;
        let context = BuildContext::open(&self.files, spec)?;
        context.map(|context| context.digest(None, &|| is_cancelled(cancel))).transpose()
    }

    pub(crate) fn build(&self, spec: &BuildSpec, cancel: &Cancel) -> Result<Image, Fault> {
        let (name, buildah) = self.check_build(spec)?;
        let context = BuildContext::open(&self.files, spec)?.ok_or_else(|| {
            invalid(format!("the context {} is not there, or has no Containerfile", spec.context))
        })?;
        let node = &self.run.node;
        let build_dir = BuildDir::lock(node, &|| pause(cancel))?;
        // Of the copy, so that it is true of the image even if a file changes meanwhile.
        let source = context.digest(Some(&build_dir), &|| is_cancelled(cancel))?;
        node.enter(|| buildah.build(&build_dir, spec, &self.grant.registries, &|| pause(cancel)))?;
        let cache = ImageCache::new(&node.dir);
        let digest = layout::unpack(&build_dir.layout(), &cache, &name, &|| pause(cancel))?;
        let (contents, source) = (digest.clone(), Some(source));
        cache.name(&name, &CachedImage { digest, contents, imported: false, source })
    }

    fn check_build(&self, spec: &BuildSpec) -> Result<(ImageName, Buildah), Fault> {
        if !self.grant.build {
            return Err(self.denied("build images", |grant| grant.build = true));
        }
        let name = ImageName::parse(&spec.tag)?;
        if name.reference.digest().is_some() {
            return Err(
                invalid("an image has no digest until it is built").with_help("write NAME:TAG")
            );
        }
        self.allow_image(&spec.tag)?;
        let is_name = |name: &str| {
            !name.is_empty()
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it))
        };
        for (name, value) in &spec.arguments {
            if !is_name(name) || value.contains('\0') {
                return Err(invalid(format!("{:?} cannot be a build argument", clip(name)))
                    .with_help(
                        "its name is letters, digits and `_-.`, and its value holds no NUL",
                    ));
            }
        }
        if let Some(stage) = spec.stage.as_ref().filter(|it| !is_name(it)) {
            return Err(invalid(format!("{:?} is not the name of a stage", clip(stage))));
        }
        if self.run.is_away && Path::new(&spec.context).is_relative() {
            return Err(invalid("has a relative context, and a machine has no project").with_help(
                "put the context on the machine, as with a Tree, and write its whole path",
            ));
        }
        require_root("build images")?;
        Ok((name, Buildah::find()?))
    }
}

fn is_cancelled(cancel: &Cancel) -> bool {
    cancel.clone().block_on(async {}).is_err()
}

/// Fails once the caller has stopped waiting.
fn pause(cancel: &Cancel) -> Result<(), Fault> {
    std::thread::sleep(Duration::from_millis(20));
    cancel.clone().block_on(async {})
}
