//! `examples/fleet`, on four Debians that share a bridge.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::with_ssh_config;
use crate::support::Project;
use crate::support::debian::{Debian, is_emulated};

const NAMES: [&str; 4] = ["lb1", "db1", "web1", "web2"];

#[test]
fn a_new_version_is_rolled_out_with_no_failed_request_and_a_bad_one_stops_at_the_first_machine() {
    let boot = |_| if is_emulated() { None } else { Debian::with("") };
    let Some(machines) = NAMES.map(boot).into_iter().collect::<Option<Vec<_>>>() else { return };
    let balancer = &machines[0];
    balancer.sh(
        "ip link add lan type bridge; ip address add 192.0.2.10/24 dev lan; ip link set lan up",
    );
    for (n, machine) in machines.iter().enumerate().skip(1) {
        let pid = machine.pid();
        balancer.beside(&format!(
            "PATH=$PATH:/usr/sbin; ip link add port{n} master lan up type veth peer name lan netns {pid}"
        ));
        machine.sh(&format!("ip address add 192.0.2.1{n}/24 dev lan; ip link set lan up"));
    }
    // systemd can make no /dev for a unit inside a container.
    machines[1].sh("mkdir /etc/systemd/system/redis-server.service.d; printf '[Service]\\nPrivateDevices=no' >/etc/systemd/system/redis-server.service.d/container.conf");
    let config =
        String::from_iter(machines.iter().zip(NAMES).map(|(it, name)| it.ssh_config(name)));
    let project = with_ssh_config(Project::example("fleet"), &config);
    project.write("../known", format!("* {}", balancer.host_key()));
    project.converge("");
    let page = || balancer.sh("curl -sf localhost; curl -sf localhost");
    assert!(
        page().contains("version 1 on web1") && page().contains("version 1 on web2"),
        "{}",
        page()
    );

    let under_load = |arguments: &str| {
        let stop = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let load = scope.spawn(|| {
                let mut statuses = String::new();
                while !stop.load(Relaxed) {
                    statuses += &balancer
                        .sh("curl -s -o /dev/null -w '%{http_code} ' 'localhost/[1-50]'; echo .");
                }
                statuses
            });
            let run = project.run(arguments);
            stop.store(true, Relaxed);
            let statuses = load.join().unwrap();
            assert!(
                statuses.contains("200")
                    && statuses.replace("200 ", "").trim_matches('.').is_empty(),
                "{statuses}"
            );
            run
        })
    };
    under_load("apply --batch 1 --var version=2")
        .exits(0)
        .says("Batch: web1\n")
        .says("Batch: web2\n");
    assert!(
        page().contains("version 2 on web1") && page().contains("version 2 on web2"),
        "{}",
        page()
    );

    project.write("app.py", "raise SystemExit('broken')");
    under_load("apply --batch 1 --var version=3").exits(1).never_says("Batch: web2");
    assert_eq!(page().matches("version 2 on web2").count(), 2);
}
