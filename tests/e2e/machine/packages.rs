use crate::support::debian::Debian;
use crate::support::stock;

const GRANTS: &str = "grants: { Package: { packages: { names: ['t-*'] } }, PackageRepository: { packages: { repositories: [own] } } }";
/// `deb NAME VERSION CONTROL-LINE [POSTINST]`, and `index`.
pub const TOOLS: &str = r#"
deb() {
    d=$(mktemp -d); mkdir -p $d/DEBIAN $d/usr/share /srv/packages; chmod 755 $d; echo $2 >$d/usr/share/$1
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: a test\n%s\n' $1 $2 "$3" >$d/DEBIAN/control
    [ -z "$4" ] || { printf '#!/bin/sh\n%s\n' "$4" >$d/DEBIAN/postinst; chmod 755 $d/DEBIAN/postinst; }
    dpkg-deb -Znone -b $d /srv/packages >/dev/null
}
index() (cd /srv/packages; apt-ftparchive packages . >Packages)
"#;

fn with_packages(packages: &str) -> Option<Debian> {
    let debian = Debian::with(GRANTS)?;
    debian.sh(&format!(
        "rm -rf /srv/packages /var/lib/apt/lists/_srv_packages*; {TOOLS} {packages}; index; : >/var/log/apt/history.log"
    ));
    Some(debian)
}

fn declare(debian: &Debian, packages: &[(&str, &str)]) {
    let repository =
        stock("PackageRepository", "own", "url: 'file:/srv/packages', suites: [./], trusted: true");
    debian.declare(&Vec::from_iter(
        packages.iter().map(|it| stock("Package", it.0, it.1)).chain([repository]),
    ));
}

fn installed(debian: &Debian) -> String {
    debian.sh("dpkg-query -W -f '${db:Status-Abbrev}${Package}=${Version}\n' | grep ' t-' | grep -v ^.[cn] | xargs")
}

#[test]
fn many_go_in_one_transaction_and_none_is_removed_unshown() {
    let many = "for n in $(seq 20); do deb t-$n 1; done";
    let Some(debian) = with_packages(&format!(
        "{many}; deb t-1 2; deb t-app 1 'Depends: t-lib'; deb t-lib 1; deb t-old 1; deb t-rival 1 'Conflicts: t-old'"
    )) else {
        return;
    };
    debian.sh("dpkg -i /srv/packages/t-old_1_all.deb");
    let names = Vec::from_iter((2..=20).map(|n| format!("t-{n}")));
    let mut packages = Vec::from_iter(names.iter().map(|name| (&**name, "")));
    packages.extend([
        ("t-1", "version: '1', hold: true"),
        ("t-app", ""),
        ("t-typo", ""),
        ("t-rival", ""),
    ]);
    declare(&debian, &packages);
    let run = debian.json("apply").exits(1).says("apt would also remove t-old").says("t-typo");
    assert_eq!(run.change("t-app")["result"], "done");
    assert_eq!(debian.sh("grep -c ^Start-Date /var/log/apt/history.log"), "1");

    declare(&debian, &[("t-1", "version: '2'"), ("t-rival", ""), ("t-old", "absent: true")]);
    debian.converge("--prune --adopt").says("t-lib");
    assert_eq!(installed(&debian), "ii t-1=2 ii t-rival=1");
    debian.json("destroy --yes").exits(0);
    assert_eq!(installed(&debian), "ii t-old=1");
    debian.sh("dpkg -P t-old; rm -r /srv/packages");
}

#[test]
fn a_package_that_refuses_to_go_fails_alone() {
    let Some(debian) =
        with_packages("deb t-a 1 'Depends: t-lib'; deb t-lib 1; deb t-stays 1; deb t-z 1")
    else {
        return;
    };
    declare(&debian, &[("t-a", ""), ("t-stays", ""), ("t-z", "")]);
    debian.converge("");
    let script = "/var/lib/dpkg/info/t-stays.prerm";
    debian.sh(&format!("printf '#!/bin/sh\\necho not now; exit 1' >{script}; chmod +x {script}"));
    let run = debian.json("destroy --yes").exits(1).says("not now");
    assert_eq!(
        ["t-a", "t-stays", "t-z"].map(|it| run.change(it)["result"].clone()),
        ["done", "failed", "done"]
    );
    assert!(
        installed(&debian).ends_with("i t-stays=1") && installed(&debian).matches('=').count() == 1
    );
    debian.sh(&format!("rm {script}; delonix-host destroy --yes; rm -r /srv/packages"));
}

#[test]
fn a_run_waits_for_the_lock_and_finishes_what_a_killed_dpkg_left() {
    let kills = "[ -e /run/t-killed ] || { touch /run/t-killed; pkill -KILL -x \"delonix-host|apt-get|dpkg\"; exit 1; }";
    let holds = "touch /run/t-holding; while [ -e /run/t-holding ]; do sleep 0.1; done";
    let Some(debian) = with_packages(&format!(
        "deb t-a 1; deb t-killer 1 '' '{kills}'; deb t-slow 1 '' '{holds}'"
    )) else {
        return;
    };
    declare(&debian, &[("t-a", ""), ("t-killer", "")]);
    assert_ne!(debian.json("apply").code, Some(0));
    assert!(installed(&debian).contains("iF t-killer"));
    debian.converge("");
    assert_eq!(installed(&debian), "ii t-a=1 ii t-killer=1");

    debian.sh("dpkg -i /srv/packages/t-slow_1_all.deb >/dev/null 2>&1 & : >../said
        until [ -e /run/t-holding ]; do kill -0 $!; sleep 0.1; done
        delonix-host destroy --yes >../said 2>&1 & until grep -q waiting ../said; do kill -0 $!; sleep 0.1; done
        rm /run/t-holding; wait $!; dpkg -P t-slow; rm -r /srv/packages");
    assert_eq!(installed(&debian), "");
}

#[test]
fn a_repository_is_trusted_only_under_its_key_and_a_bad_one_is_not_left() {
    let Some(debian) = with_packages("deb t-a 1") else { return };
    let keys = debian.sh("export GNUPGHOME=$(mktemp -d); cd /srv/packages; apt-ftparchive release . >../Release; mv ../Release .
        for name in right wrong; do gpg -q --batch --passphrase '' --quick-gen-key $name ed25519 sign; gpg -a --export $name; echo @; done
        gpg -u right --clearsign -o InRelease Release; gpgconf --kill all");
    let keys = Vec::from_iter(keys.split('@').map(str::trim));
    let signed = |key: &str| {
        stock(
            "PackageRepository",
            "own",
            &format!("url: 'file:/srv/packages', suites: [./], key: {key:?}"),
        )
    };
    debian.declare(&[signed(keys[1]), stock("Package", "t-a", "")]);
    debian.json("apply").exits(1).says("NO_PUBKEY");
    assert_eq!(debian.sh("ls /etc/apt/sources.list.d"), "");
    debian.declare(&[signed(keys[0]), stock("Package", "t-a", "")]);
    debian.converge("");
    debian.json("destroy --yes").exits(0);
    debian.sh("rm -r /srv/packages");
}

#[test]
fn dnf_is_behind_the_same_calls_below_a_root() {
    let grants = GRANTS.replace("packages: {", "packages: { root: /srv/image,");
    let Some(debian) = Debian::with(&grants) else { return };
    debian.sh(r#"mkdir -p /srv/image/etc/dnf/plugins /srv/image/etc/yum.repos.d /srv/rpms
        : >/srv/image/etc/dnf/plugins/versionlock.list
        for it in 't-a 1' 't-a 2' 't-b 1 Requires:t-a'; do
            set -- $it
            printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: -\nLicense: -\nBuildArch: noarch\n%s\n%%description\n%%files\n' $1 $2 "$3" >../spec
            rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' ../spec
        done; createrepo_c -q /srv/rpms"#);
    let installed = || debian.sh("env -i /usr/bin/rpm --root /srv/image -qa | sort | xargs");
    let declare = |a: &str, b: &str| {
        let repository =
            stock("PackageRepository", "own", "url: 'file:///srv/rpms', trusted: true");
        debian.declare(&[repository, stock("Package", "t-a", a), stock("Package", "t-b", b)]);
    };
    declare("version: 1-1, hold: true", "");
    debian.converge("");
    assert_eq!(installed(), "t-a-1-1.noarch t-b-1-1.noarch");
    declare("absent: true", "");
    debian.json("apply").exits(1).says("is needed by");
    declare("version: '2*'", "absent: true");
    debian.converge("");
    assert_eq!(installed(), "t-a-2-1.noarch");
    debian.sh("rm -r /srv/image /srv/rpms");
}
