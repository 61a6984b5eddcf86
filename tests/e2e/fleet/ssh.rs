//! A real Debian, behind its own sshd and sudo.

use super::{file_on, with_ssh_config};
use crate::support::debian::Debian;
use crate::support::{Project, stock};

#[test]
fn a_fresh_debian_is_set_up_over_ssh_and_an_unknown_host_key_is_refused() {
    let Some(debian) = Debian::fresh("") else { return };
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
    let project = with_ssh_config(project, &debian.ssh_config("debian"));
    project.run("plan").exits(1).says("Host key verification failed");

    project.write("../known", format!("debian {}", debian.host_key()));
    project.run("discover Package --machine web1").exits(0).says("name: curl").says("- web1");
    project.write("../logins", "");
    project.run("apply").exits(0);
    assert_eq!(
        (debian.sh("curl -s localhost:81"), project.read("../logins")),
        ("bookworm".into(), "\n".into())
    );
    let cache = || {
        debian
            .sh("cd /root/.cache/delonix-host; stat -c '%a %i' . agents/*/agent components/*; ls sources")
    };
    let before = cache();
    project.run("plan --detailed-exitcode").exits(0);
    project.run("logs Unit/nginx@web1").exits(0).says("Started");
    project.run("stop Unit/nginx").exits(0).says("Unit/nginx@web1");
    debian.sh("! curl -s localhost:81");
    project.run("restart Unit/nginx@web1").exits(0);
    let mut entered = project.command("exec Unit/nginx@web1 -- sh -c");
    let entered =
        crate::support::Run::of(entered.args(["id -un; echo \"$0\"; exit 7", "it's $HOME; `x`"]));
    assert!(entered.exits(7).stdout.ends_with("root\nit's $HOME; `x`\n"));
    project.run("destroy --yes").exits(0);
    debian.sh("! test -e /usr/sbin/nginx");
    crate::support::eventually("the agent to end", || {
        debian.try_sh("pgrep -f '/agent[s]/'").code == Some(1)
    });
    assert!(before.starts_with("700") && before.starts_with(&cache()), "{before}");

    // With `hostKey`, that is the only key: the known hosts count for nothing.
    project.write(
        "modules/server.yaml",
        "plugin: { type: server, version: 1 }
spec: { fields: { key: { type: string } } }
resources: [{ apiVersion: delonix.io/v1, kind: File, metadata: { name: disk }, spec: { path: out/disk } }]
outputs: { address: debian, hostKey: '${spec.key}', disk: '${ref.File/disk.digest}' }",
    );
    project.configure(
        "machines: { web1: { ssh: 'root@${ref.Server/a.address}', hostKey: '${ref.Server/a.hostKey}' } }
grants: { File: { files: { write: [./out, /srv] } } }",
    );
    let apply_with = |key: &str| {
        let server = format!(
            "{{ apiVersion: plugins.delonix.io/v1alpha1, kind: Server, metadata: {{ name: a }}, spec: {{ key: '{key}' }} }}\n"
        );
        project.declare(&[server, file_on("web1", "hello", "there")]);
        project.run("apply")
    };
    apply_with(&debian.sh("cat /root/.ssh/authorized_keys"))
        .exits(1)
        .says("Host key verification failed");
    apply_with("* ssh-ed25519 AAAA").exits(1).says("`hostKey` is one public key");
    project.write("../known", "");
    apply_with(&debian.host_key()).exits(0);
    assert_eq!(
        (debian.sh("cat /srv/hello"), project.read("../known")),
        ("there".into(), "".into())
    );
    project.run("destroy --yes").exits(0);
}
