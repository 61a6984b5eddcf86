//! A real Debian, behind its own sshd and sudo.

use std::os::unix::fs::PermissionsExt;

use crate::support::debian::Debian;
use crate::support::{Project, stock};

#[test]
fn a_fresh_debian_is_set_up_over_ssh_and_an_unknown_host_key_is_refused() {
    let Some(debian) = Debian::with("") else { return };
    debian.sh("apt-get -qq update; apt-get -qq install sudo; useradd -m -p '*' deploy; cp -r /root/.ssh ~deploy; chown -R deploy ~deploy
        echo 'deploy ALL=NOPASSWD: ALL' >/etc/sudoers.d/deploy
        echo 'echo Welcome' >~deploy/.bashrc; usermod -s /bin/bash deploy");
    let project = Project::with(&[
        stock("Package", "nginx, machines: all", ""),
        stock(
            "File",
            "site, machines: all",
            "path: /etc/nginx/conf.d/site.conf, content: 'server { listen 81; return 200 ${machine.facts.os.codename}; }'",
        ),
        stock("Unit", "nginx, machines: all", "state: running, reloadOn: [File/site]"),
    ]);
    project.configure(
        "machines: { web1: { ssh: deploy@debian, sudo: true } }
grants:
  Package: { packages: { names: [nginx, curl] } }
  File: { files: { write: [/etc/nginx] } }
  Unit: { units: { names: [nginx.service] } }",
    );
    // ssh finds its user's settings by the account, and not by HOME.
    let (ssh, known) = debian.ssh_command();
    project.write(
        "../bin/ssh",
        format!("#!/bin/sh\necho >>../logins\nexec {ssh} -o UserKnownHostsFile=../known \"$@\"\n"),
    );
    std::fs::set_permissions(project.path("../bin/ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.root.join("bin").display(), std::env::var("PATH").unwrap());
    let project = project.with_variable("PATH", &path);
    project.run("plan").exits(1).says("Host key verification failed");

    project.write("../known", known);
    project.run("discover Package --machine web1").exits(0).says("name: curl").says("- web1");
    project.write("../logins", "");
    project.run("apply").exits(0);
    assert_eq!(
        (debian.sh("curl -s localhost:81"), project.read("../logins")),
        ("bookworm".into(), "\n".into())
    );
    let cache = || {
        debian
            .sh("cd /root/.cache/delonix-host; stat -c '%a %i' . agents/* components/*; ls sources")
    };
    let before = cache();
    project.run("plan --detailed-exitcode").exits(0);
    project.run("logs Unit/nginx@web1").exits(0).says("Started");
    project.run("destroy --yes").exits(0);
    debian.sh("! test -e /usr/sbin/nginx");
    crate::support::eventually("the agent to end", || {
        debian.try_sh("pgrep -f '/agent[s]/'").code == Some(1)
    });
    assert!(before.starts_with("700") && before.starts_with(&cache()), "{before}");
}
