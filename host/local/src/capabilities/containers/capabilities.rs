//! Linux's capabilities, named without `CAP_`.

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use delonix_runtime::wit::containers::Security;

/// The set that images are built to expect: Docker's.
pub const DEFAULT: [&str; 14] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "NET_RAW",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// In the kernel's order, so that a place here is a bit's number.
const ALL: &str = "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP \
    LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER \
    SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE \
    SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP \
    MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF \
    CHECKPOINT_RESTORE";

/// `cap_net_admin` is `NET_ADMIN`.
pub fn plain(name: &str) -> String {
    let name = name.to_ascii_uppercase();
    name.strip_prefix("CAP_").unwrap_or(&name).into()
}

/// Those that a container asks for. "All" is all that this process could pass on.
pub fn of(security: &Security) -> Result<Vec<&'static str>, Fault> {
    let (added, dropped) =
        (known(&security.add_capabilities)?, known(&security.drop_capabilities)?);
    let has = |list: &[String], name: &str| list.iter().any(|it| it == name);
    let wants_all = security.privileged || has(&added, "ALL");
    let held = rustix::thread::capabilities(None).map_or(0, |sets| sets.permitted.bits());
    let wanted = ALL.split(' ').enumerate().filter(|&(bit, name)| {
        let by_default = wants_all && (held == 0 || held >> bit & 1 == 1)
            || DEFAULT.contains(&name) && !has(&dropped, "ALL");
        has(&added, name) || by_default && (security.privileged || !has(&dropped, name))
    });
    Ok(wanted.map(|(_, name)| name).collect())
}

fn known(names: &[String]) -> Result<Vec<String>, Fault> {
    let known = |name: &String| match plain(name) {
        plain if plain == "ALL" || ALL.split(' ').any(|it| it == plain) => Ok(plain),
        _ => Err(invalid(format!("`{}` is not a capability", clip(name)))
            .with_help("use a name from capabilities(7), such as NET_ADMIN, or ALL")),
    };
    names.iter().map(known).collect()
}
