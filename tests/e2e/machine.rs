//! The Kinds that set a machine up, on a real Debian. `./dev machine` runs these in qemu, with the ignored ones.

mod accounts;
mod kernel;
mod kubelet;
mod laws;
mod node;
mod packages;
mod units;

use crate::support::debian::{Debian, is_emulated};
use crate::support::{Project, stock};

const AS_IT_IS: &str = "dpkg-query -W; nft list ruleset; sysctl net.ipv4.conf.all.accept_redirects; \
    systemctl is-active ssh; cat /etc/passwd /etc/group /etc/ssh/sshd_config; \
    find /etc/systemd /etc/sysctl.d /etc/ssh /srv -printf '%p %m %U\\n' | sort";

#[test]
fn the_example_makes_a_web_server_of_a_fresh_debian_and_takes_it_back() {
    let Some(debian) = Debian::fresh("") else { return };
    let example = Project::example("server");
    for file in ["delonix.yaml", "access.yaml", "web.yaml", "site/index.html"] {
        debian.write(file, example.read(file));
    }
    let before = debian.sh(AS_IT_IS);
    let plan = debian.json("plan").exits(0);
    assert_eq!(plan.change("nginx-conf")["action"], "create");
    assert_eq!(plan.change("no-x11")["action"], "adopt");
    assert_eq!(debian.sh(AS_IT_IS), before);

    debian.converge("--adopt");
    if is_emulated() {
        debian.reboot();
        debian.sh("delonix-host plan --detailed-exitcode");
        debian.sh("echo 'pid /run/other.pid; events {} http { server { listen 81; return 200; } }' >/run/other.conf; nginx -c /run/other.conf >/dev/null 2>&1");
        assert!(debian.is_reached_on(80) && !debian.is_reached_on(81));
    }
    assert!(debian.sh("curl -s localhost").contains("It works"));
    assert_eq!(
        debian.sh("stat -c %U /srv/site/index.html ~deploy/.ssh/authorized_keys"),
        "deploy\ndeploy"
    );
    assert!(debian.sh("sshd -T").contains("passwordauthentication no"));
    debian.sh("systemctl is-active site-backup.timer");
    assert!(debian.sh("delonix-host logs Unit/nginx").contains("Started"));

    debian.write("web.yaml", example.read("web.yaml").replace("listen 80", "listn 80"));
    debian.json("apply").exits(1).says("unknown directive");
    debian.sh("grep -q 'listen 80' /etc/nginx/nginx.conf");

    if is_emulated() {
        debian.sh("delonix-host delete HostFirewall/web --yes");
        assert!(debian.is_reached_on(81));
        debian.sh("kill $(cat /run/other.pid)");
    }
    debian.json("destroy --yes").exits(0).says("nginx-common");
    assert_eq!(debian.sh(AS_IT_IS), before);
    debian.sh("test ! -e /etc/nginx && rm -r /home/deploy");
}

#[test]
fn one_denial_gives_all_the_lines_that_the_plan_needs() {
    let project = Project::with(&[
        stock("Package", "nginx", ""),
        stock("Package", "sudo", ""),
        stock("User", "app", "groups: [adm], home: /var/lib/app"),
        stock("Unit", "nginx", ""),
        stock("File", "conf", "path: /etc/app/app.conf, owner: app, validate: check"),
    ]);
    let programs = "programs: { check: { run: [/bin/cat, '{path}'] } }\n";
    project.configure(programs);
    let said = project.run("validate").exits(1).stderr;
    assert_eq!(said.matches("grants:").count(), 1, "{said}");
    let start = said[..said.find("grants:").unwrap()].rfind('\n').unwrap();
    let lines = said[start + 1..].lines().take_while(|line| line.starts_with(' '));
    project.configure(format!("{}\n", Vec::from_iter(lines).join("\n")));
    let indent = project.read("delonix.yaml").find('g').unwrap();
    let grants =
        Vec::from_iter(project.read("delonix.yaml").lines().map(|line| line[indent..].to_owned()));
    project.configure(format!("{programs}{}", grants.join("\n")));
    project.run("validate").exits(0);
}

#[test]
fn the_firewall_leaves_other_tables_and_refuses_to_lock_its_operator_out() {
    let Some(debian) = Debian::with("grants: { HostFirewall: { inbound: true } }") else { return };
    debian.sh("nft 'table ip docker { chain FORWARD { type filter hook forward priority 0; }; }'");
    let others = debian.sh("nft list ruleset");
    debian.declare(&[stock(
        "HostFirewall",
        "web",
        "allow: [{ port: 443, from: [10.1.0.0/16, 'fd00::1'] }]",
    )]);
    let over_ssh = "SSH_CONNECTION=${SSH_CONNECTION:-192.0.2.1 50000 192.0.2.2 22} sh -c 'env -u SSH_CONNECTION delonix-host apply; exit'";
    debian.try_sh(over_ssh).exits(1).says("your next SSH connection");

    // In the guest, all that follows goes over the connection that it would refuse.
    debian.declare(&[stock(
        "HostFirewall",
        "web",
        "allow: [{ port: 443, from: [10.1.0.0/16, 'fd00::1'] }], lockOut: true",
    )]);
    debian.sh(over_ssh);
    assert!(debian.sh("nft list ruleset").contains("ip6 saddr fd00::1 tcp dport 443 accept"));
    debian.sh("nft insert rule inet delonix-host input accept");
    debian.converge("").changes(&["update web done"]);
    debian.json("destroy --yes").exits(0);
    assert_eq!(debian.sh("nft list ruleset"), others);
    debian.sh("nft delete table ip docker");
}

#[test]
fn a_plan_asks_dpkg_and_systemd_once_for_all() {
    let grants =
        "grants: { Package: { packages: { names: ['*'] } }, Unit: { units: { names: ['*'] } } }";
    let Some(debian) = Debian::with(grants) else { return };
    let packages = ["bash", "curl", "dpkg", "tar"].map(|it| stock("Package", it, ""));
    let units = ["cron", "ssh", "systemd-journald"].map(|it| stock("Unit", it, "state: running"));
    debian.declare(&[&packages[..], &units].concat());
    debian.converge("--adopt");

    debian.write(
        "/usr/local/bin/dpkg-query",
        "#!/bin/sh\necho >>/run/asked; exec /usr/bin/dpkg-query \"$@\"",
    );
    debian.sh("chmod +x /usr/local/bin/dpkg-query; systemctl log-level debug");
    debian.sh("delonix-host plan --detailed-exitcode; rm /usr/local/bin/dpkg-query");
    let calls = "systemctl log-level info; journalctl --sync; journalctl -b _PID=1 -o cat";
    let asked = debian.sh(&format!("wc -l </run/asked; {calls} | grep '^Got message' | grep -o 'member=[GL][a-zA-Z]*Unit[a-zA-Z]*'"));
    assert_eq!(asked, "1\nmember=ListUnitsByNames\nmember=ListUnitFilesByPatterns");

    let run = debian.try_sh(
        "mv /run/dbus /run/no-dbus; trap 'mv /run/no-dbus /run/dbus' EXIT; delonix-host plan",
    );
    run.exits(1).says("install the package dbus");
}
