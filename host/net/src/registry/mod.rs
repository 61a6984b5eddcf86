//! A client of one repository in an OCI registry, for images and for Kinds alike.

mod error;
mod manifest;
mod session;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use delonix_model::digest_of;
pub use oci_spec::distribution::Reference;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION, RANGE};
use reqwest::{Method, StatusCode, Url};
use sha2::{Digest, Sha256};

pub use self::error::{Error, causes};
pub use self::manifest::{Descriptor, MANIFEST_TYPES, Manifest, OCI_MANIFEST};
use self::session::{RegistrySession, body, with_retries};

/// How long a server may be silent.
pub const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    pub user: String,
    pub password: String,
}

#[derive(Default)]
pub struct RegistryAccess {
    pub login: Option<Login>,
    /// Plain HTTP will do beyond loopback too.
    pub plain_http: bool,
    pub pushes: bool,
}

/// Gives nothing that does not match its digest, and tries again where that may help.
pub struct Repository(RegistrySession);

impl Repository {
    pub async fn open(reference: &Reference, access: RegistryAccess) -> Result<Self, Error> {
        RegistrySession::open(reference, access).await.map(Self)
    }

    /// The manifest or index of a tag or a digest, with its digest.
    pub async fn manifest(&self, version: &str) -> Result<(String, Manifest), Error> {
        let bytes = self.manifest_bytes(version).await?;
        Ok((digest_of(&bytes), Manifest::parse(&bytes)?))
    }

    /// The same as the registry has it.
    pub async fn manifest_bytes(&self, version: &str) -> Result<Vec<u8>, Error> {
        let bytes = self.get(&format!("manifests/{version}")).await?;
        if version.contains(':') && version != digest_of(&bytes) {
            return Err(Error::Damaged("its manifest does not match its digest".into()));
        }
        Ok(bytes)
    }

    /// `None` if the registry has no such manifest.
    pub async fn manifest_if_any(&self, version: &str) -> Result<Option<Vec<u8>>, Error> {
        match self.manifest_bytes(version).await {
            Err(Error::Answer { status: StatusCode::NOT_FOUND, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The manifests whose subject has this digest. A registry with no API for that has them under a tag.
    pub async fn referrers(&self, digest: &str) -> Result<Vec<Descriptor>, Error> {
        let index = match self.get(&format!("referrers/{digest}")).await {
            Err(Error::Answer { .. }) => self.manifest_if_any(&digest.replace(':', "-")).await?,
            found => Some(found?),
        };
        Ok(match index.map(|bytes| Manifest::parse(&bytes)) {
            Some(Ok(Manifest::Index { manifests })) => manifests,
            _ => Vec::new(),
        })
    }

    async fn get(&self, path: &str) -> Result<Vec<u8>, Error> {
        let url = self.0.url(path)?;
        let fetch = async || {
            let request = self.0.request(Method::GET, &url);
            body(self.0.send(request.header(ACCEPT, MANIFEST_TYPES.join(", "))).await?).await
        };
        with_retries(fetch).await
    }

    /// Completes a blob in a file that may hold its beginning, and rewinds the file. What has come
    /// stays there if this fails or is dropped.
    pub async fn download(&self, blob: &Descriptor, file: &mut File) -> Result<(), Error> {
        for _ in 0..2 {
            let was_empty = file.metadata()?.len() == 0;
            with_retries(async || self.append(blob, file).await).await?;
            let mut hasher = Sha256::new();
            file.rewind()?;
            io::copy(file, &mut hasher)?;
            if blob.digest.strip_prefix("sha256:") == Some(&hex::encode(hasher.finalize())) {
                return Ok(file.rewind()?);
            }
            file.set_len(0)?;
            if was_empty {
                break;
            }
        }
        Err(Error::Damaged(format!("the blob {} does not match its digest", blob.digest)))
    }

    async fn append(&self, blob: &Descriptor, mut file: &File) -> Result<(), Error> {
        let mut have = file.seek(io::SeekFrom::End(0))?;
        if have >= blob.size {
            return Ok(());
        }
        // By its digest alone: a layer may also list URLs elsewhere.
        let request = self.0.request(Method::GET, &self.0.url(&format!("blobs/{}", blob.digest))?);
        let request =
            if have > 0 { request.header(RANGE, format!("bytes={have}-")) } else { request };
        let mut response = match self.0.send(request).await {
            // What the registry has is shorter than its manifest says, which the digest will show.
            Err(Error::Answer { status: StatusCode::RANGE_NOT_SATISFIABLE, .. }) => return Ok(()),
            response => response?,
        };
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            file.rewind()?;
            have = 0;
        }
        while have < blob.size
            && let Some(chunk) = response.chunk().await?
        {
            file.write_all(&chunk)?;
            have += chunk.len() as u64;
        }
        Ok(())
    }

    /// A blob that fits in memory. The caller bounds its size.
    pub async fn read(&self, blob: &Descriptor) -> Result<Vec<u8>, Error> {
        let (mut file, mut bytes) = (in_memory()?, Vec::new());
        self.download(blob, &mut file).await?;
        io::copy(&mut file, &mut bytes)?;
        Ok(bytes)
    }

    pub async fn push_blob(&self, blob: Bytes) -> Result<(), Error> {
        let uploads = self.0.url("blobs/uploads/")?;
        let upload = async || {
            let begun = self.0.send(self.0.request(Method::POST, &uploads).body("")).await?;
            let place = begun.headers().get(LOCATION).and_then(|it| it.to_str().ok());
            let mut url = (place.and_then(|place| uploads.join(place).ok()))
                .ok_or(Error::Protocol("the registry did not say where to upload".into()))?;
            url.query_pairs_mut().append_pair("digest", &digest_of(&blob));
            let request = self.0.request(Method::PUT, &url).body(blob.clone());
            self.0.send(request.header(CONTENT_TYPE, "application/octet-stream")).await.map(drop)
        };
        with_retries(upload).await
    }

    /// Gives its digest.
    pub async fn push_manifest(&self, tag: &str, manifest: Bytes) -> Result<String, Error> {
        let url = self.0.url(&format!("manifests/{tag}"))?;
        let put = async || {
            let request = self.0.request(Method::PUT, &url).header(CONTENT_TYPE, OCI_MANIFEST);
            self.0.send(request.body(manifest.clone())).await
        };
        with_retries(put).await.map(|_| digest_of(&manifest))
    }
}

fn in_memory() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("blob", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// Its digest if it has one, and else its tag.
pub fn version(reference: &Reference) -> &str {
    reference.digest().or(reference.tag()).unwrap_or("latest")
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
