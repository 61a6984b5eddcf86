//! One pull's exchange with a registry, from a thread that blocks.

use std::fmt::Display;
use std::fs::File;

use delonix_linux::node::failed;
use delonix_model::{Code, Fault, FaultClass, clip, is_digest};
use delonix_net::registry;
use delonix_net::registry::{Descriptor, Error, Login, Manifest, RegistryAccess, Repository};
use delonix_runtime::Cancel;
use reqwest::StatusCode;
use serde::Deserialize;
use tokio::runtime::{Builder, Runtime};

use super::layer::LIMITS;
use super::name::ImageName;
use super::{ImageConfig, bad, cache, platform};

const MOST_LAYERS: usize = 256;
const LARGEST_CONFIG: u64 = 4 << 20;
/// An index may list another.
const MOST_INDEXES: usize = 4;
const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

#[derive(Deserialize)]
struct ConfigFile {
    os: Option<String>,
    architecture: Option<String>,
    config: Option<ImageConfig>,
}

/// This machine's build of an image.
pub struct Build {
    /// That of the manifest or index that the name stands for.
    pub digest: String,
    /// That of the build's own manifest.
    pub contents: String,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

pub struct ImageRegistry<'a> {
    name: &'a ImageName,
    repository: Repository,
    cancel: Cancel,
    /// Its threads are in the network namespace of the one that opened this; the host's are not.
    runtime: Runtime,
}

impl<'a> ImageRegistry<'a> {
    pub fn open(name: &'a ImageName, login: Option<Login>, cancel: Cancel) -> Result<Self, Fault> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| failed("start a thread", error))?;
        let opening = Repository::open(
            &name.reference,
            RegistryAccess { login, ..RegistryAccess::default() },
        );
        let repository = wait(&runtime, &cancel, opening)?.map_err(|it| explain(name, it))?;
        Ok(Self { name, repository, cancel, runtime })
    }

    pub fn build(&self) -> Result<Build, Fault> {
        let manifest = self.repository.manifest(registry::version(&self.name.reference));
        let (digest, mut found) = self.ask(async {
            manifest.await.map_err(|error| match error {
                Error::Answer { status: StatusCode::NOT_FOUND, .. } => {
                    Error::Protocol("the registry has no such image".into())
                }
                error => error,
            })
        })?;
        let mut contents = digest.clone();
        for _ in 0..MOST_INDEXES {
            let Manifest::Index { manifests } = &found else { break };
            let chosen = platform::choose(manifests).filter(|it| is_digest(it));
            let chosen = chosen.ok_or_else(|| {
                self.bad(format_args!("it has no build for {}", platform::name()))
            })?;
            (contents, found) = self.ask(self.repository.manifest(chosen))?;
        }
        let Manifest::Image { config, layers } = found else {
            return Err(self.bad(format_args!("its indexes are more than {MOST_INDEXES} deep")));
        };
        self.check(&config, &layers)?;
        Ok(Build { digest, contents, config: *config, layers })
    }

    fn check(&self, config: &Descriptor, layers: &[Descriptor]) -> Result<(), Fault> {
        let bytes = layers.iter().fold(0_u64, |sum, layer| sum.saturating_add(layer.size));
        Err(self.bad(if !CONFIG_TYPES.contains(&&*config.media_type) {
            format!("it is no container image, but {:?}", clip(&config.media_type))
        } else if !layers.iter().chain([config]).all(|blob| is_digest(&blob.digest)) {
            "it has a digest that is not SHA-256".into()
        } else if layers.len() > MOST_LAYERS {
            format!("it has more than {MOST_LAYERS} layers")
        } else if config.size > LARGEST_CONFIG {
            format!("its configuration is larger than {} MiB", LARGEST_CONFIG >> 20)
        } else if bytes > LIMITS.bytes {
            format!("it is larger than {} GiB", LIMITS.bytes >> 30)
        } else {
            return Ok(());
        }))
    }

    pub fn config(&self, blob: &Descriptor) -> Result<ImageConfig, Fault> {
        let bytes = self.ask(self.repository.read(blob))?;
        let file: ConfigFile = serde_json::from_slice(&bytes).map_err(|error| {
            self.bad(format_args!("its configuration is not valid: {}", clip(&error.to_string())))
        })?;
        match file.os.zip(file.architecture).map(|(os, machine)| format!("{os}/{machine}")) {
            Some(theirs) if theirs != platform::name() => Err(self.bad(format_args!(
                "it is built for {:?}, and this is {}",
                clip(&theirs),
                platform::name()
            ))),
            _ => Ok(file.config.unwrap_or_default()),
        }
    }

    /// Completes a layer in its file, and gives that back to be read.
    pub fn download(&self, blob: &Descriptor, mut file: File) -> Result<File, Fault> {
        self.ask(self.repository.download(blob, &mut file)).map(|()| file)
    }

    pub fn pause(&self) -> Result<(), Fault> {
        wait(&self.runtime, &self.cancel, async { tokio::time::sleep(cache::PAUSE).await })
    }

    pub fn is_cancelled(&self) -> bool {
        wait(&self.runtime, &self.cancel, async {}).is_err()
    }

    fn ask<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T, Fault> {
        wait(&self.runtime, &self.cancel, request)?.map_err(|error| explain(self.name, error))
    }

    fn bad(&self, why: impl Display) -> Fault {
        bad(self.name, why)
    }
}

fn wait<T>(runtime: &Runtime, cancel: &Cancel, work: impl Future<Output = T>) -> Result<T, Fault> {
    let _inside = runtime.enter();
    cancel.clone().block_on(work)
}

fn explain(name: &ImageName, error: Error) -> Fault {
    let fault = Fault::failed(Code::TransferFailed, format!("cannot pull {name}: {error}"));
    match error {
        Error::Damaged(why) => bad(name, why),
        Error::Refused { .. } => fault.with_help(
            "check the image's name; if it is private, name a secret with its `username` and \
             `password`, as in an Image's `pullSecret`",
        ),
        Error::Connection(error) if delonix_net::tls::is_failure(&error) => {
            fault.with_help("to trust the registry's certificate, name its file in SSL_CERT_FILE")
        }
        _ if error.may_pass() => Fault { class: FaultClass::Transient, ..fault },
        _ => fault,
    }
}
