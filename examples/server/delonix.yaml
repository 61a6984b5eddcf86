stack: server

vars:
  # Put your own public key here, or pass `--var deployKey="$(cat ~/.ssh/id_ed25519.pub)"`.
  deployKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGV4YW1wbGUgZXhhbXBsZSBleGFtcGxlIGV4YW1w example

programs:
  nginx-test: { run: [/usr/sbin/nginx, -t, -q, -c, "{path}"], reads: true }
  sshd-test: { run: [/usr/sbin/sshd, -t, -f, "{path}"], reads: true }

grants:
  Package:
    packages: { names: [nginx] }
  User:
    accounts: { names: [deploy], groups: [www-data] }
  AuthorizedKey:
    accounts: { names: [deploy] }
  File:
    files: { write: [/etc/nginx] }
    programs: { names: [nginx-test] }
  FileLine:
    files: { write: [/etc/ssh] }
    programs: { names: [sshd-test] }
  Tree:
    files: { read: [./site], write: [/srv], privileged: true }
  Unit:
    units: { names: [nginx.service, ssh.service, "site-backup.*"] }
  Sysctl:
    sysctl: { names: ["net.ipv4.conf.*"] }
  HostFirewall:
    inbound: true
