//! One pull's exchange with a registry. Nothing leaves here that does not match its digest.

use std::fmt::Display;
use std::fs::File;
use std::io::{Seek, Write};

use delonix_plan::{Code, Fault, FaultClass};
use futures::StreamExt;
use oci_client::errors::OciDistributionError as Failure;
use oci_client::manifest::{self, OciDescriptor, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::runtime::{Builder, Runtime};

use super::layer::LIMITS;
use super::name::{Name, is_digest};
use super::platform::{self, MANIFEST_TYPES};
use super::{Config, bad, cache, client, digest_of};
use crate::gate::Cancel;
use crate::log::clip;
use crate::node::failed;

const MOST_LAYERS: usize = 256;
const LARGEST_CONFIG: u64 = 4 << 20;
/// An index may list another.
const MOST_INDEXES: usize = 4;
const CONFIG_TYPES: [&str; 2] =
    [manifest::IMAGE_CONFIG_MEDIA_TYPE, manifest::IMAGE_DOCKER_CONFIG_MEDIA_TYPE];

#[derive(Deserialize)]
struct ConfigFile {
    os: Option<String>,
    architecture: Option<String>,
    config: Option<Config>,
}

pub struct Registry<'a> {
    name: &'a Name,
    client: Client,
    auth: RegistryAuth,
    cancel: Cancel,
    /// Its threads are in the network namespace of the one that opened this; the host's are not.
    runtime: Runtime,
}

impl<'a> Registry<'a> {
    pub fn open(name: &'a Name, auth: RegistryAuth, cancel: Cancel) -> Result<Self, Fault> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| failed("start a thread", error))?;
        let client = client::new(name.reference.registry(), false, client::PATIENCE)
            .map_err(|error| cannot_pull(name, client::causes(&*error)))?;
        let this = Self { name, client, auth, cancel, runtime };
        this.ask(this.client.auth(&name.reference, &this.auth, RegistryOperation::Pull))?;
        Ok(this)
    }

    /// The digest that the name stands for, and this machine's manifest with its own digest.
    pub fn manifest(&self) -> Result<(String, String, OciImageManifest), Fault> {
        let (digest, mut found) = self.fetch_manifest(&self.name.reference)?;
        let mut own_digest = digest.clone();
        for _ in 0..MOST_INDEXES {
            let OciManifest::ImageIndex(index) = &found else { break };
            let chosen = platform::choose(&index.manifests).filter(|it| is_digest(it));
            let chosen = chosen.ok_or_else(|| {
                self.bad(format_args!("it has no build for {}", platform::name()))
            })?;
            let reference = self.name.reference.clone_with_digest(chosen.into());
            (own_digest, found) = self.fetch_manifest(&reference)?;
        }
        let OciManifest::Image(manifest) = found else {
            return Err(self.bad(format_args!("its indexes are more than {MOST_INDEXES} deep")));
        };
        self.check(&manifest)?;
        Ok((digest, own_digest, manifest))
    }

    fn fetch_manifest(&self, reference: &Reference) -> Result<(String, OciManifest), Fault> {
        // The client checks the body against the reference's digest.
        let (body, _) =
            self.ask(self.client.pull_manifest_raw(reference, &self.auth, &MANIFEST_TYPES))?;
        let manifest = serde_json::from_slice(&body)
            .map_err(|_| self.bad("its manifest is neither OCI's nor Docker's of schema 2"))?;
        Ok((digest_of(&body), manifest))
    }

    fn check(
        &self,
        OciImageManifest { config, layers, .. }: &OciImageManifest,
    ) -> Result<(), Fault> {
        let bytes = layers.iter().fold(0_u64, |sum, layer| sum.saturating_add(size_of(layer)));
        Err(self.bad(if !CONFIG_TYPES.contains(&&*config.media_type) {
            format!("it is no container image, but {:?}", clip(&config.media_type))
        } else if !layers.iter().chain([config]).all(|blob| is_digest(&blob.digest)) {
            "it has a digest that is not SHA-256".into()
        } else if layers.len() > MOST_LAYERS {
            format!("it has more than {MOST_LAYERS} layers")
        } else if size_of(config) > LARGEST_CONFIG {
            format!("its configuration is larger than {} MiB", LARGEST_CONFIG >> 20)
        } else if bytes > LIMITS.bytes {
            format!("it is larger than {} GiB", LIMITS.bytes >> 30)
        } else {
            return Ok(());
        }))
    }

    pub fn config(&self, manifest: &OciImageManifest) -> Result<Config, Fault> {
        let mut bytes = Vec::new();
        self.fetch_blob(&manifest.config, &mut bytes)?;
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

    /// Fills an empty file, and gives it back to be read.
    pub fn download(&self, blob: &OciDescriptor, mut file: File) -> Result<File, Fault> {
        self.fetch_blob(blob, &mut file)?;
        file.rewind().map_err(|error| failed("read a layer", error))?;
        Ok(file)
    }

    fn fetch_blob(&self, blob: &OciDescriptor, sink: &mut impl Write) -> Result<(), Fault> {
        // By its digest alone: a layer may also list URLs elsewhere.
        let request = self.client.pull_blob_stream(&self.name.reference, blob.digest.as_str());
        let mut chunks = self.ask(request)?.stream;
        let damaged =
            || self.bad(format_args!("the blob {} does not match its digest", blob.digest));
        let (mut left, mut hasher) = (size_of(blob), Sha256::new());
        while left > 0 {
            let chunk = self.wait(chunks.next())?.ok_or_else(damaged)?;
            let chunk = chunk.map_err(|error| cannot_pull(self.name, client::causes(&error)))?;
            left = left.checked_sub(chunk.len() as u64).ok_or_else(damaged)?;
            hasher.update(&chunk);
            sink.write_all(&chunk).map_err(|error| failed("store a layer", error))?;
        }
        let is_whole = blob.digest.strip_prefix("sha256:") == Some(&hex::encode(hasher.finalize()));
        if is_whole { Ok(()) } else { Err(damaged()) }
    }

    pub fn pause(&self) -> Result<(), Fault> {
        self.wait(async { tokio::time::sleep(cache::PAUSE).await })
    }

    pub fn is_cancelled(&self) -> bool {
        self.wait(async {}).is_err()
    }

    fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, Fault> {
        let _inside = self.runtime.enter();
        self.cancel.clone().block_on(future)
    }

    fn ask<T>(&self, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Fault> {
        self.wait(request)?.map_err(|failure| self.explain(&failure))
    }

    fn explain(&self, failure: &Failure) -> Fault {
        if client::is_refusal(failure) {
            let why = match self.auth {
                RegistryAuth::Anonymous => "the registry wants a login",
                _ => "the registry refused the login",
            };
            let help =
                "name a secret with its `username` and `password`, as in an Image's `pullSecret`";
            return cannot_pull(self.name, why).with_help(help);
        }
        let fault = cannot_pull(self.name, client::causes(failure));
        match failure {
            Failure::DigestError(_) => self.bad("its manifest does not match its digest"),
            _ if client::is_unknown(failure) => {
                cannot_pull(self.name, "the registry has no such image")
            }
            _ if client::is_busy(failure) => Fault { class: FaultClass::Transient, ..fault },
            _ => fault,
        }
    }

    fn bad(&self, why: impl Display) -> Fault {
        bad(self.name, why)
    }
}

fn cannot_pull(name: &Name, why: impl Display) -> Fault {
    Fault::failed(Code::TransferFailed, format!("cannot pull {name}: {why}"))
}

/// A negative size is past every limit.
fn size_of(blob: &OciDescriptor) -> u64 {
    blob.size.try_into().unwrap_or(u64::MAX)
}
