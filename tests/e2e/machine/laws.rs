//! The laws, for the Kinds that change a system, and two more. They take too long for CI.

use super::packages::TOOLS;
use crate::support::debian::Debian;

const SETTINGS: &str = "
programs: { greet: { run: [/bin/echo, '{name}'] } }
grants:
  Package: { packages: { names: [hello] } }
  PackageRepository: { packages: { repositories: ['*'] } }
  User: { accounts: { names: [deploy, app], groups: [adm, staff] } }
  Group: { accounts: { names: [developers, backups] } }
  AuthorizedKey: { accounts: { names: [deploy] } }
  Unit: { units: { names: [idle.service] } }
  Mount: { units: { names: ['srv-*'] } }
  Sysctl: { sysctl: { names: ['net.*'] } }
  KernelModule: { modules: { names: [dummy, udf] } }
  HostFirewall: { inbound: true }
  Command: { programs: { names: [greet] } }";

fn keeps_the_laws(kind: &str) {
    let Some(debian) = Debian::with(SETTINGS) else { return };
    debian.sh(&format!("{TOOLS} deb hello 2.1; index; echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list.d/own.list"));
    debian.sh(if kind == "package" { "true" } else { "rm /etc/apt/sources.list.d/own.list" });
    let run = debian.json(&format!("kind test {} --this-machine", kind.replace('_', "")));
    debian.sh("rm -rf /etc/apt/sources.list.d/own.list /srv/packages /srv/scratch /srv/cache-1");
    crate::laws::were_kept(run);
}

macro_rules! kinds {
    ($($kind:ident)*) => {$(
        #[test]
        #[ignore = "slow: ./dev machine"]
        fn $kind() {
            keeps_the_laws(stringify!($kind));
        }
    )*};
}

kinds!(authorized_key command file_key group host_firewall mount package package_repository sysctl tree unit user);

#[test]
#[ignore = "it needs a kernel of its own: ./dev machine"]
fn kernel_module() {
    assert!(crate::support::debian::is_emulated());
    keeps_the_laws("kernel_module");
}
