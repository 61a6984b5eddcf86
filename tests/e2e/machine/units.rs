use crate::support::debian::Debian;
use crate::support::stock;

const GRANTS: &str =
    "grants: { Unit: { units: { names: ['t-*'] } }, Command: { programs: { names: [gate] } } }
programs: { gate: { run: [/usr/bin/test, '!', -e, /run/t-closed] } }";

fn service(command: &str) -> String {
    format!(
        "content: {:?}",
        format!(
            "[Service]\nExecStart=/bin/sh -c '{command}'\n[Install]\nWantedBy=multi-user.target\n"
        )
    )
}

#[test]
fn ten_files_restart_it_once_and_a_restart_that_is_owed_is_made() {
    let Some(debian) = Debian::with(GRANTS) else { return };
    let declare =
        |text: &str| {
            let names = Vec::from_iter((0..10).map(|n| format!("File/f{n}"))).join(", ");
            let counts = service("echo >>/run/t-starts; exec sleep 1d");
            let mut documents = vec![
                stock(
                    "Unit",
                    "t-web, dependsOn: [Command/gate]",
                    &format!("{counts}, state: running, enabled: true, restartOn: [{names}]"),
                ),
                stock("Unit", "t-other", &format!("{}, state: running", service("sleep 1d"))),
                stock("Command", "gate", "program: gate, runOn: [File/f0]"),
            ];
            documents.extend((0..10).map(|n| {
                stock("File", &format!("f{n}"), &format!("path: out/{n}, content: {text}"))
            }));
            debian.declare(&documents);
        };
    let starts = || debian.sh("wc -l </run/t-starts");
    let reloads = || {
        debian
            .sh("journalctl --sync; journalctl -b _PID=1 | grep -c ': Reloading\\.$' || true")
            .parse::<u32>()
            .unwrap()
    };
    declare("one");
    let earlier = reloads();
    debian.converge("");
    assert_eq!((starts(), reloads() - earlier), ("1".into(), 1));

    declare("two");
    assert_eq!(debian.json("plan").exits(0).change("t-web")["action"], "update");
    debian.converge("");
    assert_eq!(starts(), "2");

    declare("three");
    debian.sh("touch /run/t-closed");
    assert_eq!(debian.json("apply").exits(1).change("t-web")["result"], "skipped");
    debian.sh("rm /run/t-closed");
    debian.converge("").changes(&["update gate done", "update t-web done"]);
    assert_eq!(starts(), "3");

    debian.sh("echo by hand >out/3");
    debian.converge("").changes(&["update f3 done", "update t-web done"]);

    // It must not start before the file has gone.
    let sees =
        service("ls $WORK/out >/run/t-saw; exec sleep 1d").replace("$WORK", &debian.sh("pwd"));
    let unit = |on| stock("Unit", "t-web", &format!("{sees}, state: running, restartOn: [{on}]"));
    debian.declare(&[unit("File/f0"), stock("File", "f0", "path: out/0, content: three")]);
    debian.converge("--prune");
    debian.declare(&[unit("")]);
    debian.converge("--prune");
    assert_eq!(debian.sh("cat /run/t-saw"), "");
    debian.json("destroy --yes").exits(0);
    assert_eq!(debian.sh("find /etc/systemd -name 't-*'; systemctl list-units -q 't-*'"), "");
}

#[test]
fn a_unit_that_dies_at_its_start_fails_the_apply_with_its_last_lines() {
    let Some(debian) = Debian::with(GRANTS) else { return };
    let declare = |command| {
        debian.declare(&[stock(
            "Unit",
            "t-dies",
            &format!("{}, state: running, enabled: true", service(command)),
        )])
    };
    declare("echo no such port; sleep 0.2; exit 3");
    debian.json("apply").exits(1).says("no such port");
    declare("sleep 1d");
    debian.converge("");
    debian.json("destroy --yes").exits(0);

    debian.declare(&[stock("Unit", "t-typo", "state: running")]);
    debian.json("plan").exits(1).says("no unit t-typo.service");
}

#[test]
fn what_an_administrator_has_put_beside_a_unit_is_not_overwritten_unasked() {
    let Some(debian) = Debian::with(GRANTS) else { return };
    let idle = service("sleep 1d");
    debian.sh("systemctl mask t-masked");
    debian.declare(&[stock("Unit", "t-masked", &idle)]);
    debian.json("apply --adopt").exits(1).says("systemctl unmask t-masked.service");

    debian.declare(&[stock("Unit", "t-idle", &idle)]);
    debian.converge("");
    let file = "/etc/systemd/system/t-idle.service.d/override.conf";
    debian.write(file, "# theirs");
    debian.declare(&[stock(
        "Unit",
        "t-idle",
        &format!("{idle}, dropIns: {{ override: '# ours' }}"),
    )]);
    debian.json("apply").exits(3).says("the drop-in override");
    debian.converge("--replace Unit/t-idle");
    debian.json("destroy --yes").exits(0);
    assert_eq!(debian.sh(&format!("cat {file}; rm -r /etc/systemd/system/t-*")), "# theirs");
}

#[test]
fn an_operator_stops_starts_enters_and_follows_it() {
    let Some(debian) = Debian::with(GRANTS) else { return };
    let declare = |word: &str| {
        let runs = service(&format!("echo {word}; exec sleep 1d"));
        let spec = format!(
            r#"{runs}, state: running, dropIns: {{ own: "[Service]\nUser=nobody\nPrivateTmp=yes\n" }}"#
        );
        debian.declare(&[stock("Unit", "t-app", &spec)]);
    };
    let state = || debian.sh("systemctl is-active t-app || :");
    declare("one");
    debian.converge("");
    debian.sh("touch /tmp/outside");
    let entered = debian.try_sh(
        "KEY=ours delonix-host exec Unit/t-app -- sh -c 'id -un; echo $KEY; ls /tmp; exit 7'",
    );
    assert_eq!(entered.exits(7).stdout, "nobody\n\n");

    debian.json("stop Unit/t-app").exits(0);
    debian.converge("").changes(&[]);
    assert_eq!(state(), "inactive");
    debian.json("start Unit/t-app").exits(0);
    debian.sh("systemctl stop t-app");
    debian.converge("").changes(&["update t-app done"]);
    debian.json("stop Unit/t-app").exits(0);
    declare("two");
    debian.converge("");
    assert_eq!(state(), "active");

    debian.sh(
        "delonix-host logs --follow Unit/t-app >/run/t-followed 2>&1 & echo $! >/run/t-follower",
    );
    let count = |word| debian.sh("cat /run/t-followed").lines().filter(|it| *it == word).count();
    crate::support::eventually("the earlier lines", || count("two") == 1);
    debian.json("restart Unit/t-app").exits(0);
    crate::support::eventually("the new line", || count("two") == 2);
    assert_eq!(count("one"), 3);
    debian.sh("kill $(cat /run/t-follower)");
    debian.json("destroy --yes").exits(0);
}

#[test]
fn one_that_has_died_is_not_ready_and_is_started_though_it_was_owed_a_restart() {
    let Some(debian) = Debian::with(GRANTS) else { return };
    let declare = |text: &str| {
        let web = service(&format!("grep good {}/conf && exec sleep 1d", debian.sh("pwd")));
        debian.declare(&[
            stock("Unit", "t-web", &format!("{web}, state: running, restartOn: [File/conf]")),
            stock("File", "conf", &format!("path: conf, content: {text}")),
        ]);
    };
    declare("good");
    debian.converge("");
    debian.json("wait").exits(0);
    debian.sh("systemctl stop t-web");
    assert_ne!(debian.json("wait --timeout 1s").says("inactive (dead)").code, Some(0));
    debian.converge("");

    for text in ["bad", "worse"] {
        declare(text);
        debian.json("apply").exits(1).says("DX-6702");
    }
    declare("good again");
    debian.converge("");
    debian.json("destroy --yes").exits(0);
}
