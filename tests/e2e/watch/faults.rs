//! Fault policies, situations and cases.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::{Disks, FAST, cases, configure, disk, linger, project};
use crate::support::{Project, document, file};

fn holding_at(threshold: u32) -> Value {
    let review = json!({ "type": "human-review", "spec": { "ask": "see to ${fault.nodeId}" } });
    let tier = json!({ "threshold": threshold, "reviewNode": review });
    json!([{ "faultTypes": ["PROVISION_FAILED"], "tiers": [tier] }])
}

#[test]
fn three_failures_hold_a_resource_through_a_restart_until_it_is_released() {
    let disks = Disks::start();
    let policy = format!("fault-policy: {}", holding_at(3));
    let project = project(&disks.server, &policy, &[disk("big", 50), disk("small", 1)]);
    let mut watching = project.watch(FAST);
    watching.expect("failed Disk/big");
    watching.expect("failed Disk/big");
    watching.stop();

    // The count goes on where it was.
    let mut watching = project.watch(FAST);
    let case = watching.expect("held Disk/big")["case"].clone();
    assert_eq!((&case["failures"], disks.count("PUT /big")), (&json!(3), 3));
    assert_eq!(case["review"]["ask"], "see to Disk/big");
    watching.stop();

    disks.roomy.store(true, SeqCst);
    let mut watching = project.watch(FAST);
    disks.await_looks(&mut watching, "small", 4);
    project.run("cases").exits(0).says("#1 Disk/big (held)").says("no room");
    project.json("plan").changes(&["held big"]);
    project.run("apply").exits(1).says("is held by case 1");
    project.run("release Disk/small").says("has no open case");
    assert_eq!(disks.count("PUT /big"), 3);

    project.run("release Disk/big").exits(0);
    watching.expect("changed Disk/big");
    assert_eq!(watching.expect("case-closed Disk/big")["case"]["ending"]["how"], "released");
    project.run("cases").exits(0).says("Nothing needs a person");
}

#[test]
fn a_changed_spec_lifts_a_hold_and_the_next_like_case_shows_that_change() {
    let disks = Disks::start();
    let cbr = "cbr:
  features: [{ name: size, source: spec.size, similarity: numeric }]
  outcome-signals:
    worked: '${outcome.succeeded} == true'
    large: '${spec.size} > 10'
    saved: '${result.saved.status} == 200'";
    let sections = format!("fault-policy: {}\n{cbr}", holding_at(100));
    let project = project(&disks.server, &sections, &[disk("a", 50)]);
    configure(&project, |it| it["policies"]["Disk"]["fault-policy"] = holding_at(1));
    let mut watching = project.watch(FAST);
    let case = watching.expect("held Disk/a")["case"].clone();
    assert_eq!(case["attempts"][0]["signals"], json!({ "worked": false, "large": true }));
    watching.printed().says("the outcome signal `saved` of Disk is not evaluated");

    project.declare(&[disk("a", 5)]);
    assert_eq!(watching.expect("case-closed Disk/a")["case"]["ending"]["how"], "spec-changed");
    project.declare(&[disk("a", 5), disk("b", 40)]);
    let similar = watching.expect("held Disk/b")["case"]["similar"][0].clone();
    assert_eq!(similar["ending"]["changes"], json!([{ "field": "size", "from": 50, "to": 5 }]));
    project.run("cases").exits(0).says("#1 Disk/a").says("size: 50 → 5");
}

#[test]
fn a_low_tier_only_tells_and_a_high_one_holds_and_the_case_goes_with_its_document() {
    let other = file("other", "other", "");
    let project = Project::with(&[file("taken", "taken", "ours"), other.clone()]);
    project.write("taken", "somebody else's");
    let tiers = json!([
        { "threshold": 1, "reviewNode": { "type": "notice" } },
        { "threshold": 2, "reviewNode": { "humanGating": true } },
    ]);
    let policy = json!([{ "faultTypes": ["PROVISION_FAILED"], "tiers": tiers }]);
    project.configure(json!({"policies": {"File": {"fault-policy": policy}}}).to_string());
    let mut watching = project.watch(FAST);
    for (failures, held) in [(1, false), (2, true)] {
        let case = watching.expect("case-opened File/taken")["case"].clone();
        assert_eq!(json!([case["id"], case["failures"], case["held"]]), json!([1, failures, held]));
    }
    watching.expect("changed File/other");
    assert_eq!(watching.count("failed File/taken"), 2);
    watching.printed().says("--adopt");

    project.declare(&[other]);
    assert_eq!(watching.expect("case-closed File/taken")["case"]["ending"]["how"], "removed");
    assert_eq!(project.read("taken"), "somebody else's");
}

#[test]
fn a_flapping_resource_raises_its_situation_once() {
    let disks = Disks::start();
    let ras = "ras: { situations: [{ name: flaps, events: [NODE_DRIFTED], chain-mode: { count: 3 }, trigger: create-case }] }";
    let project = project(&disks.server, ras, &[disk("a", 1)]);
    let mut watching = project.watch(FAST);
    watching.expect("changed Disk/a");
    for flaps in 1..=7 {
        disks.resize("a", 9);
        watching.expect("recovered Disk/a");
        disks.await_looks(&mut watching, "a", 1);
        assert_eq!(watching.count("situation"), usize::from(flaps >= 3), "after {flaps}");
    }
    assert_eq!((watching.count("drifted"), watching.count("case-opened")), (7, 1));
    project.run("cases").exits(0).says("Disk/a (open)").says("flaps");
}

#[test]
fn a_rust_kind_declares_its_interval_and_its_policies() {
    let project = Project::with(&[document("Alarm", "a", "")]).with_kind("alarm");
    let mut watching = project.watch("--resync 1h");
    assert_eq!(watching.expect("situation Alarm/a")["situation"], "rings");
    watching.stop().says("it rings").never_says("case-opened");
}

#[test]
fn only_the_latest_closed_cases_are_kept() {
    let names = Vec::from_iter((0..510).map(|number| format!("f{number}")));
    let project = Project::with(&Vec::from_iter(names.iter().map(|it| file(it, it, "ours"))));
    names.iter().for_each(|name| project.write(name, "somebody else's"));
    let settings = json!({ "policies": { "File": { "fault-policy": holding_at(1) } } });
    project.configure(settings.to_string());
    let mut watching = project.watch("");
    watching.expect("held");
    watching.stop();
    assert_eq!(cases(&project, "").len(), 510);
    project.run(&format!("release File/{}", names.join(" File/"))).exits(0);
    assert_eq!((cases(&project, "").len(), cases(&project, "--all").len()), (0, 500));
}

#[test]
fn a_failing_resource_backs_off_and_what_needs_it_waits() {
    let disks = Disks::start();
    let user = file("user, dependsOn: [Disk/big]", "user", "");
    let project = project(&disks.server, "", &[disk("big", 50), user]);
    let mut watching = project.watch(FAST);
    watching.expect("failed Disk/big");
    watching.expect("failed Disk/big");
    linger(300);
    assert!(!project.has("user"));
    disks.roomy.store(true, SeqCst);
    watching.expect("recovered Disk/big");
    watching.expect("changed File/user");
    let puts = disks.server.requests().into_iter().filter(|it| it.method == "PUT");
    let times = Vec::from_iter(puts.map(|it| it.at));
    assert!((times[1] - times[0]).as_secs() >= 1 && (times[2] - times[1]).as_secs() >= 2);
}

#[test]
fn the_failed_retries_of_a_change_are_one_run_in_the_history() {
    let disks = Disks::start();
    let project = project(&disks.server, "", &[disk("big", 50)]);
    let mut watching = project.watch(FAST);
    (0..3).for_each(|_| _ = watching.expect("failed Disk/big"));
    disks.roomy.store(true, SeqCst);
    watching.expect("changed Disk/big");
    let failures = watching.count("failed Disk/big");
    watching.stop();
    let listed = project.json("history").value();
    let runs =
        listed["items"].as_array().unwrap().iter().map(|it| json!([it["result"], it["retries"]]));
    assert_eq!(Value::from_iter(runs), json!([["failed", failures - 1], ["done", 0]]));
    project.run("history").says(&format!("tried {failures} times"));
}
