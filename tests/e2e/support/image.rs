//! Container images that tests build, and push to a real registry.

use std::fs;
use std::io::Write;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};
use tempfile::NamedTempFile;

use super::Run;
use super::servers::program;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

static BUSYBOX: LazyLock<Image> = LazyLock::new(|| {
    let mut busybox = program("busybox");
    let mut tar = Builder::new(Vec::new());
    for (dir, mode) in [("bin", 0o755), ("etc", 0o755), ("root", 0o700), ("tmp", 0o1777)] {
        append(&mut tar, EntryType::Directory, dir, mode, b"");
    }
    let binary = fs::read(busybox.get_program()).unwrap();
    append(&mut tar, EntryType::Regular, "bin/busybox", 0o755, &binary);
    let applets = Run::of(busybox.arg("--list")).exits(0).stdout;
    for applet in applets.lines().filter(|applet| *applet != "busybox") {
        let mut link = header(EntryType::Symlink, 0o777, 0);
        tar.append_link(&mut link, format!("bin/{applet}"), "busybox").unwrap();
    }
    let users = b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n";
    append(&mut tar, EntryType::Regular, "etc/passwd", 0o644, users);
    append(&mut tar, EntryType::Regular, "etc/group", 0o644, b"root:x:0:\nnogroup:x:65534:\n");
    let config = json!({ "Env": ["PATH=/bin"], "Cmd": ["sleep", "86400"] });
    Image { config, layers: Vec::new(), has_history: false }.with_layer(&tar.into_inner().unwrap())
});

#[derive(Clone)]
pub struct Image {
    has_history: bool,
    /// `Cmd`, `Entrypoint`, `Env`, `User` and the like.
    pub config: Value,
    /// The digest of each tar file, and its compressed bytes.
    layers: Vec<(String, Vec<u8>)>,
}

impl Image {
    /// Every applet in /bin, and the users root and nobody. Left to itself, it sleeps.
    pub fn busybox() -> Self {
        BUSYBOX.clone()
    }

    /// With one more layer: any tar file.
    pub fn with_layer(mut self, tar: &[u8]) -> Self {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(tar).unwrap();
        self.layers.push((digest(tar), gzip.finish().unwrap()));
        self
    }

    /// With one more layer of executable files, each a relative path and its text.
    pub fn with_files(self, files: &[(&str, &str)]) -> Self {
        let mut tar = Builder::new(Vec::new());
        for (path, text) in files {
            append(&mut tar, EntryType::Regular, path, 0o755, text.as_bytes());
        }
        self.with_layer(&tar.into_inner().unwrap())
    }

    /// With an entry for each layer, as builders write.
    pub fn with_history(self) -> Self {
        Self { has_history: true, ..self }
    }

    /// Pushes it as `NAME:TAG`, and gives the manifest's digest. `login` is `USER:PASSWORD`.
    pub fn push(&self, registry: &str, name: &str, login: Option<&str>) -> String {
        let (name, tag) = name.split_once(':').unwrap();
        let base = format!("http://{registry}/v2/{name}");
        let send = |method: &str, url: &str, media_type: &str, body: &[u8]| {
            let file = NamedTempFile::new().unwrap();
            fs::write(&file, body).unwrap();
            let mut curl = program("curl");
            curl.args(["-sS", "--fail-with-body", "--noproxy", "*", "-X", method, url]);
            curl.args(["-H", &format!("Content-Type: {media_type}"), "-w", "%header{location}"]);
            curl.args(login.iter().flat_map(|login| ["--user", login]));
            Run::of(curl.arg("--data-binary").arg(format!("@{}", file.path().display()))).exits(0)
        };
        let upload = |media_type: &str, blob: &[u8]| {
            let (bytes, digest) = ("application/octet-stream", digest(blob));
            let place = send("POST", &format!("{base}/blobs/uploads/"), bytes, b"").stdout;
            send("PUT", &format!("{place}&digest={digest}"), bytes, blob);
            json!({ "mediaType": media_type, "digest": digest, "size": blob.len() })
        };
        let (ids, blobs): (Vec<_>, Vec<_>) = self.layers.iter().map(|it| (&it.0, &it.1)).unzip();
        let mut config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "config": self.config,
            "rootfs": { "type": "layers", "diff_ids": ids },
        });
        if self.has_history {
            config["history"] =
                ids.iter().map(|_| json!({ "created": "2020-01-01T00:00:00Z" })).collect();
        }
        let layer = |blob: &Vec<u8>| upload("application/vnd.oci.image.layer.v1.tar+gzip", blob);
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": upload("application/vnd.oci.image.config.v1+json", config.to_string().as_bytes()),
            "layers": blobs.into_iter().map(layer).collect::<Vec<_>>(),
        })
        .to_string();
        send("PUT", &format!("{base}/manifests/{tag}"), MANIFEST, manifest.as_bytes());
        digest(manifest.as_bytes())
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

fn header(entry: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(entry);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

fn append(tar: &mut Builder<Vec<u8>>, entry: EntryType, path: &str, mode: u32, data: &[u8]) {
    tar.append_data(&mut header(entry, mode, data.len()), path, data).unwrap();
}
