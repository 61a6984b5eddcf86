//! The Linux machine, as several capabilities need it: namespaces, programs, processes and locks.

mod host_files;
pub mod netfilter;
pub mod node;
pub mod notes;
pub mod path;
pub mod process;
mod read;
pub mod systemd;

pub use self::host_files::{HostFiles, TEMPORARY_PREFIX};
pub use self::node::LinuxHost;
pub use self::read::{read_bytes, read_capped, unreadable};
