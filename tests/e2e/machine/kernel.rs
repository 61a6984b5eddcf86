use crate::support::debian::Debian;
use crate::support::stock;

const GRANTS: &str = "grants:
  Sysctl: { sysctl: { names: [vm.swappiness] } }
  KernelModule: { modules: { names: [dummy, sctp] } }
  Mount: { units: { names: ['srv-*'] } }
  Cron: { files: { write: [/etc/cron.d] } }
  File: { files: { write: [/srv] } }";

#[test]
#[ignore = "it needs a kernel of its own: ./dev machine"]
fn settings_hold_now_and_after_a_reboot_and_go_back() {
    assert!(crate::support::debian::is_emulated());
    let Some(debian) = Debian::with(GRANTS) else { return };
    debian.sh("mkdir /var/disk");
    debian.declare(&[
        stock("Sysctl", "vm.swappiness", "value: 7"),
        stock("KernelModule", "dummy", "options: { numdummies: 2 }"),
        stock("Mount", "data", "path: /srv/my data, source: /var/disk, options: [bind]"),
        stock("File", "on-it", "path: /srv/my data/file, content: kept"),
        stock(
            "Cron",
            "at-boot",
            "schedule: '@reboot', command: echo 100% $WHO >/run/ran, env: { WHO: all of it }",
        ),
        stock("KernelModule", "sctp", "blocked: true"),
    ]);
    let now = "sysctl -n vm.swappiness; ls /sys/class/net | grep -c dummy || true; findmnt -no FSTYPE '/srv/my data' || true; ls /sys/module | grep -cx sctp || true";
    let before = debian.sh(now);
    debian.converge("");
    assert_eq!(debian.sh(now), "7\n2\next4\n0");

    debian.reboot();
    assert_eq!(debian.sh(now), "7\n2\next4\n0");
    debian.sh("! modprobe sctp && delonix-host plan --detailed-exitcode");
    assert_eq!(debian.sh("cat /run/ran '/srv/my data/file'"), "100% all of it\nkept");

    debian.json("destroy --yes").exits(0);
    assert_eq!(debian.sh(now), before);
    assert_eq!(
        debian.sh(
            "rmdir '/srv/my data'; find /etc -name '*delonix*' -o -name at-boot -o -name 'srv-*'"
        ),
        ""
    );
}
