//! Bringing the application's archive to its pods.

use delonix_sdk::prelude::*;

use crate::check;
use crate::parts::{self, Parts};

const UNPACK: &str = include_str!("unpack.sh");
/// On each node. Below it: namespace, Suite, digest.
const NODE_CACHE: &str = "/var/lib/delonix/artifacts";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    /// The HTTP or HTTPS address of a tar archive, plain or packed with gzip or xz.
    url: String,
    /// `sha256:` and the archive's digest, which is checked before it is unpacked.
    digest: String,
    /// Where the processes find it; `/app` by default.
    mount_path: Option<String>,
    /// The image that unpacks it; `alpine:3.22` by default.
    image: Option<String>,
    /// The certificate, as PEM, of a private authority that signed the server's.
    ca: Option<String>,
    /// Keep it on one ReadWriteMany volume, and not on every node.
    shared: Option<Shared>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Shared {
    /// The size of the claim; `1Gi` by default.
    storage: Option<String>,
    /// The class of the claim; by default the cluster's.
    storage_class: Option<String>,
}

/// What a process's pod needs to see the artifact.
pub struct Mount {
    pub volume: Value,
    pub mount: Value,
    pub unpacker: Option<Value>,
}

impl Artifact {
    pub fn add(&self, parts: &mut Parts) -> Result<Mount> {
        let (path, image) = (
            self.mount_path.as_deref().unwrap_or("/app"),
            self.image.as_deref().unwrap_or("alpine:3.22"),
        );
        check::path(path, "artifact.mountPath")?;
        check::image(image, "artifact.image")?;
        let (digest, name) = (self.digest()?, format!("{}-artifact", parts.suite));
        let confined = json!({ "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true });
        let unpacker = json!({
            "command": ["sh", "-c", UNPACK],
            "env": [
                parts::variable("ARTIFACT_URL", self.url()?),
                parts::variable("ARTIFACT_CA", self.ca()?),
                parts::variable("ARTIFACT_SHA256", digest),
                parts::variable("ARTIFACT_CACHE", "/cache"),
            ],
            "securityContext": confined,
            "volumeMounts": [{ "name": "artifact", "mountPath": "/cache" }],
        });
        let unpacker = parts::container("unpack", image, None, unpacker);
        let mut mount = json!({ "name": "artifact", "mountPath": path, "readOnly": true });

        if let Some(Shared { storage, storage_class }) = &self.shared {
            let size = storage.as_deref().unwrap_or("1Gi");
            check::size(size, "artifact.shared.storage")?;
            storage_class
                .iter()
                .try_for_each(|it| check::object_name(it, "artifact.shared.storageClass"))?;
            let claim = parts::claim("ReadWriteMany", size, storage_class.as_deref());
            parts.object("PersistentVolumeClaim", &name, claim).local();
            mount["subPath"] = digest.into();
            let volume =
                json!({ "name": "artifact", "persistentVolumeClaim": { "claimName": name } });
            return Ok(Mount { volume, mount, unpacker: Some(unpacker) });
        }

        let cache = format!("{NODE_CACHE}/{}/{}", parts.namespace, parts.suite);
        let on_node = |path: &str, needs: &str| json!({ "name": "artifact", "hostPath": { "path": path, "type": needs } });
        // A DaemonSet restarts a container that exits, so the work is done before one that idles.
        let idle = json!({ "command": ["sleep", "2147483647"], "securityContext": confined });
        let pod = json!({
            "initContainers": [unpacker],
            "containers": [parts::container("idle", image, None, idle)],
            "volumes": [on_node(&cache, "DirectoryOrCreate")],
            "terminationGracePeriodSeconds": 1,
        });
        let spec = parts::workload(&parts.selector("cache", "artifact"), pod);
        parts.object("DaemonSet", &name, json!({ "spec": spec })).local();
        // The kubelet holds a pod back until its `Directory` is there.
        Ok(Mount {
            volume: on_node(&format!("{cache}/{digest}"), "Directory"),
            mount,
            unpacker: None,
        })
    }

    fn digest(&self) -> Result<&str> {
        let is_whole = |hex: &&str| {
            hex.len() == 64 && hex.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        };
        self.digest.strip_prefix("sha256:").filter(is_whole).ok_or_else(|| {
            Error::invalid(format!("{:?} is not a digest", self.digest))
                .field("artifact.digest")
                .help("write `sha256:` and the 64 digits that sha256sum prints")
        })
    }

    fn ca(&self) -> Result<&str> {
        let Some(ca) = &self.ca else { return Ok("") };
        if ca.contains("-----BEGIN CERTIFICATE-----") || ca.starts_with("${") {
            return Ok(ca);
        }
        Err(Error::invalid("the artifact's `ca` is not a certificate")
            .field("artifact.ca")
            .help("give the PEM text itself, and not the name of a file"))
    }

    fn url(&self) -> Result<&str> {
        let url = &self.url;
        let starts_well = ["http://", "https://", "${"].iter().any(|it| url.starts_with(it));
        // Kubernetes would rewrite `$(` and `$$` in a variable's value.
        if starts_well
            && !url.contains(char::is_whitespace)
            && !url.contains("$(")
            && !url.contains("$$")
        {
            return Ok(url);
        }
        Err(Error::invalid("the artifact's URL cannot be used")
            .field("artifact.url")
            .help("start it with http:// or https://, and write a space as %20 and a `$` as %24"))
    }
}
