use crate::support::debian::Debian;
use crate::support::{Project, stock};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGV4YW1wbGUgZXhhbXBsZSBleGFtcGxlIGV4YW1w";
const GRANT: &str = "{ accounts: { names: ['app*'], groups: ['app*', adm] } }";

#[test]
fn a_user_comes_before_its_files_and_what_was_there_stays() {
    let files = "{ files: { write: [/srv], privileged: true } }";
    let grants = format!(
        "grants: {{ User: {GRANT}, Group: {GRANT}, AuthorizedKey: {GRANT}, File: {files} }}"
    );
    let Some(debian) = Debian::with(&grants) else { return };
    let theirs = "# theirs\nssh-rsa AAAAB3theirs";
    debian.sh(&format!("useradd -m -G staff -s /bin/sh app-old; su app-old -c \"mkdir -m 700 ~/.ssh; printf '{theirs}\n' >~/.ssh/authorized_keys\""));
    let declare = |new: &str| {
        debian.declare(&[
            stock("File", "owned", "path: /srv/owned, owner: app, group: app-team"),
            stock(
                "AuthorizedKey",
                "ci",
                &format!("user: app-old, key: '{KEY} ci', options: ['command=\"a, b\"', restrict]"),
            ),
            stock("User", "app", new),
            stock("User", "app-old", "shell: /bin/bash, groups: [adm], passwordHash: $6$salt$hash"),
            stock("Group", "app-team", "gid: 2600"),
        ]);
    };
    declare("groups: [adm, app-team], uid: 2500");
    debian.converge("--adopt").never_says("$6$salt");
    assert_eq!(
        debian.sh("stat -c %u:%g /srv/owned; id -nG app-old"),
        "2500:2600\napp-old adm staff"
    );
    assert_eq!(
        debian.sh("cat ~app-old/.ssh/authorized_keys"),
        format!("{theirs}\ncommand=\"a, b\",restrict {KEY} ci")
    );
    assert!(debian.sh("delonix-host discover AuthorizedKey").contains("AAAAB3theirs"));

    debian.sh("chmod 777 ~app-old/.ssh ~app-old/.ssh/authorized_keys");
    debian.converge("").changes(&["update ci done"]);
    assert_eq!(debian.sh("cd ~app-old/.ssh; stat -c %a . authorized_keys"), "755\n644");

    declare("groups: [app-team]");
    debian.converge("").changes(&["update app done"]);
    assert_eq!(debian.sh("id -nG app"), "app app-team");
    declare("");
    debian.converge("").changes(&["update app done"]);
    assert_eq!(debian.sh("id -nG app"), "app");

    debian.json("destroy --yes").exits(0);
    assert_eq!(debian.sh("getent passwd app-old | cut -d: -f7; getent shadow app-old | cut -d: -f2; id -nG app-old"), "/bin/sh\n!\napp-old staff");
    assert_eq!(debian.sh("cat ~app-old/.ssh/authorized_keys"), theirs);
    debian.sh("! id app && ! getent group app-team");

    // The home that was kept is its user's again, and no newcomer's.
    debian.sh("chown -R $(($(id -u app-old) + 1)) /home/app");
    debian.declare(&[
        stock("User", "app-new", "removeHome: true"),
        stock("User", "app, dependsOn: [User/app-new]", "removeHome: true"),
    ]);
    debian.converge("");
    assert_eq!(debian.sh("stat -c %U /home/app /home/app-new"), "app\napp-new");
    debian.json("destroy --yes").exits(0);

    // Its directory is the user's to point anywhere.
    debian.sh("mv ~app-old/.ssh ~app-old/moved; ln -s /root/.ssh ~app-old/.ssh");
    debian.declare(&[stock("AuthorizedKey", "ci", &format!("user: app-old, key: {KEY}"))]);
    debian.json("apply").exits(1);
    debian.sh(&format!("! grep -q '{KEY}' /root/.ssh/authorized_keys && userdel -r app-old"));
}

#[test]
fn a_grant_bounds_names_groups_and_homes_and_never_reaches_root() {
    let project = Project::new();
    project
        .configure("grants: { User: { accounts: { names: ['*'], groups: [adm], root: image } } }");
    for (name, spec, why) in [
        ("app", "groups: [sudo]", "put app in the group sudo"),
        ("app", "group: root", "put app in the group root"),
        ("app", "home: /root/.ssh", "the home /root/.ssh"),
        ("app", "comment: \"a\\nb\"", "one line"),
        ("app", "uid: 0", "uid"),
        ("root", "", "number 0"),
        ("app", "name: -o", "account's name"),
    ] {
        project.declare(&[stock("User", name, spec)]);
        project.run("validate").exits(1).says(why);
    }
    if !rustix::process::geteuid().is_root() {
        return;
    }
    project.write("image/etc/passwd", "toor:x:0:0::/root:/bin/sh\n");
    project.write("image/etc/group", "root:x:0:\nadm:x:4:\n");
    project.declare(&[
        stock("User", "toor", "shell: /bin/bash"),
        stock("User", "app", "system: true, groups: [adm]"),
    ]);
    project.run("apply --adopt").exits(1).says("number 0");
    assert!(project.read("image/etc/passwd").starts_with("toor:x:0:0::/root:/bin/sh\napp:"));
    assert!(project.read("image/etc/group").contains("adm:x:4:app\n"));
}
