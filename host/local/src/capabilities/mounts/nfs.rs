//! What mount.nfs would do before it calls the kernel.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::{fs, io};

use delonix_linux::node::{invalid, lacks};
use delonix_model::{Fault, clip};
use delonix_runtime::wit::mounts as wit;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

const VERSIONS: [&str; 5] = ["3", "4", "4.0", "4.1", "4.2"];

#[derive(Clone, Deserialize, Serialize)]
pub struct Nfs(#[serde(with = "NotedExport")] pub wit::Nfs);

/// An export, as a note keeps it.
#[derive(Deserialize, Serialize)]
#[serde(remote = "wit::Nfs")]
struct NotedExport {
    server: String,
    share: String,
    version: Option<String>,
    port: Option<u16>,
    soft: bool,
    no_lock: bool,
    timeout: Option<u32>,
    retries: Option<u32>,
    read_size: Option<u32>,
    write_size: Option<u32>,
    #[serde(skip)]
    extras: String,
}

impl PartialEq for Nfs {
    fn eq(&self, other: &Self) -> bool {
        let as_mounted = |it: &Self| (it.device(), it.0.version.clone(), it.tuning());
        as_mounted(self) == as_mounted(other)
    }
}

impl Nfs {
    pub fn validate(&self) -> Result<(), Fault> {
        let wit::Nfs { server, share, version, .. } = &self.0;
        let is_host = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        Err(invalid(if !(1..=253).contains(&server.len()) || !server.chars().all(is_host) {
            format!("{:?} is not a host name or an IPv4 address", clip(server))
        } else if !share.starts_with('/') || share.len() > 1024 || share.contains(char::is_control)
        {
            format!("{:?} is not an absolute path of at most 1024 bytes", clip(share))
        } else if version.as_deref().is_some_and(|version| !VERSIONS.contains(&version)) {
            format!("the NFS version must be one of {}", VERSIONS.join(", "))
        } else {
            return Ok(());
        }))
    }

    pub fn device(&self) -> String {
        format!("{}:{}", self.0.server, self.0.share)
    }

    /// The kernel tidies the path's slashes.
    pub fn is_device(&self, source: &str) -> bool {
        let share = source.strip_prefix(&self.0.server).and_then(|rest| rest.strip_prefix(':'));
        share.map(Path::new) == Some(Path::new(&self.0.share))
    }

    /// The kernel resolves no name, and tries no version but the one that it is given.
    pub fn mount_with(&self, mount: impl Fn(String) -> Result<(), Errno>) -> io::Result<()> {
        let address = (self.0.server.as_str(), 0).to_socket_addrs()?.find(SocketAddr::is_ipv4);
        let address = address.ok_or_else(|| io::Error::other("the server has no IPv4 address"))?;
        let versions = match self.0.version.as_deref() {
            None | Some("4") => vec!["4.2", "4.1", "4.0"],
            Some(version) => vec![version],
        };
        let (address, tuning) = (address.ip(), self.tuning());
        let options = |version| format!("addr={address},vers={version},proto=tcp{tuning}");
        let mut tries = versions.into_iter().map(options).map(mount);
        let settled = tries.find(|result| *result != Err(Errno::PROTONOSUPPORT));
        Ok(settled.unwrap_or(Err(Errno::PROTONOSUPPORT))?)
    }

    /// Each option with a comma before it.
    fn tuning(&self) -> String {
        let numbers = [
            ("port", self.0.port.map(u32::from)),
            ("timeo", self.0.timeout),
            ("retrans", self.0.retries),
            ("rsize", self.0.read_size),
            ("wsize", self.0.write_size),
        ];
        let mut options = String::from_iter(
            numbers.iter().filter_map(|(name, value)| Some(format!(",{name}={}", (*value)?))),
        );
        options.extend(self.0.soft.then_some(",soft"));
        options.extend(self.0.no_lock.then_some(",nolock"));
        options
    }
}

/// Built in, loaded, or a module that the kernel will load for a mount.
pub fn require_support() -> Result<(), Fault> {
    let mentions = |file: &str, text| fs::read_to_string(file).is_ok_and(|it| it.contains(text));
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    if mentions("/proc/filesystems", "\tnfs\n")
        || mentions(&format!("/lib/modules/{release}/modules.dep"), "/nfs.ko")
    {
        return Ok(());
    }
    Err(lacks(
        "needs NFS, which this kernel does not have",
        "install the kernel's `nfs` module, or boot a kernel that has it",
    ))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use serde_json::json;

    use super::*;

    fn export(server: &str, share: &str) -> Nfs {
        let note = json!({"server": server, "share": share, "soft": false, "no_lock": false});
        Nfs::deserialize(note).unwrap()
    }

    #[test]
    fn an_export_comes_back_from_its_note_and_each_option_tells_it_apart() {
        let note = |nfs: &Nfs| Nfs::serialize(nfs, serde_json::value::Serializer).unwrap();
        let plain = export("a", "/");
        for (field, _) in note(&plain).as_object().unwrap() {
            let with = |value| {
                let mut changed = note(&plain);
                changed[field] = value;
                Nfs::deserialize(changed).ok()
            };
            let other = [json!("3"), json!(3), json!(true)].into_iter().find_map(with).unwrap();
            assert!(other != plain, "{field}");
            assert!(Nfs::deserialize(note(&other)).unwrap() == other, "{field}");
        }
    }

    #[test]
    fn versions_are_tried_newest_first_and_no_text_reaches_the_options() {
        let nfs =
            Nfs(wit::Nfs { soft: true, timeout: Some(30), ..export("127.0.0.1", "/a,suid/").0 });
        let tried = RefCell::new(Vec::new());
        let server = |options: String| {
            let answer = if options.contains("4.2") { Err(Errno::PROTONOSUPPORT) } else { Ok(()) };
            tried.borrow_mut().push(options);
            answer
        };
        nfs.mount_with(server).unwrap();
        let options =
            ["4.2", "4.1"].map(|it| format!("addr=127.0.0.1,vers={it},proto=tcp,timeo=30,soft"));
        assert_eq!(*tried.borrow(), options);
        assert!(nfs.is_device("127.0.0.1:/a,suid") && !nfs.is_device("127.0.0.1:/a"));

        assert!(nfs.validate().is_ok());
        let version = Nfs(wit::Nfs { version: Some("4,suid".into()), ..nfs.0 });
        for bad in
            [version, export("a,b", "/"), export("::1", "/"), export("", "/"), export("a", "b")]
        {
            assert!(bad.validate().is_err());
        }
    }
}
