//! Machines that the stack itself makes. A File that holds a machine's id stands for a server.

use super::{Fleet, changes, file_on};
use crate::support::{file, stock};

/// It fails once after each new id, as a server does that is still starting.
const BOOT: &str = r#"
cmp -s "$1" ../machines/vm1/id || { cp "$1" ../machines/vm1/id; echo 'Connection refused' >&2; exit 255; }
shift; exec sh enter vm1 "$@"
"#;

fn fleet() -> Fleet {
    let fleet = Fleet::of(&["lb1", "vm1"]);
    fleet.write("boot", BOOT);
    fleet.list(
        &["lb1"],
        "  vm1: { connect: [sh, boot, '${ref.File/server.path}'], vars: { id: first } }",
    );
    fleet
}

#[test]
fn one_apply_makes_a_machine_sets_it_up_and_tells_the_others_of_it() {
    let fleet = fleet();
    fleet.write(
        "pool.j2",
        "{% for it in machines.values() %}{{ it.name }}:{{ it.facts.processors > 0 }} {% endfor %}",
    );
    let declare = |server: String| {
        let after =
            stock("File", "after, machines: lb1, dependsOn: [File/motd]", "path: /srv/after");
        let pool = file_on("lb1", "pool", "${jinja['pool.j2']}");
        fleet.declare(&[server, file_on("vm1", "motd", "${machine.name}"), pool, after]);
    };
    let by_its_entry = "server, forEach: '${machines}', when: '${each.key} == \"vm1\"'";
    declare(file(by_its_entry, "out/first", "${each.value.vars.id}"));
    let plan = fleet.json("plan").exits(0).says("cannot be planned before an apply makes vm1");
    assert_eq!(changes(plan), ["create server@"]);
    assert_eq!(
        changes(fleet.converge("")),
        [
            "create after@lb1 done",
            "create motd@vm1 done",
            "create pool@lb1 done",
            "create server@ done"
        ]
    );
    assert_eq!(fleet.on("lb1", "pool").unwrap().to_lowercase(), "lb1:true vm1:true ");
    fleet.run("machines").exits(0);

    // It is another machine only if the stack has made it again.
    declare(file("server", "out/first", "edited"));
    fleet.run("apply").exits(0);
    fleet.run("plan").exits(1);
    fleet.run("plan").exits(3).says("vm1 now leads to another machine");
    fleet.put("vm1", "srv/motd", "of the image");
    declare(file("server, lifecycle: { replace: allow }", "out/second", "second"));
    fleet.run("apply").exits(3).says("loses all that is on vm1");
    fleet
        .run("apply --replace File/server")
        .exits(1)
        .says("waiting for vm1 to answer: Connection refused")
        .says("--adopt");
    assert_eq!(fleet.on("vm1", "motd").unwrap(), "of the image");
    fleet.take("vm1", "srv/motd");
    fleet.converge("");
    assert_eq!(fleet.on("vm1", "motd").unwrap(), "vm1");

    let told = fleet.run("destroy --yes").exits(0).stderr;
    assert!(
        told.find("File/motd@vm1: done").unwrap() < told.find("File/server: done").unwrap(),
        "{told}"
    );
    declare(file("server", "out/third", "third"));
    fleet.run("apply --batch 1").exits(0);
    assert_eq!(fleet.on("vm1", "motd").unwrap(), "vm1");
}

#[test]
fn an_output_that_is_no_address_or_is_not_there_fails_its_machine_alone() {
    let fleet = fleet();
    let motd = file_on("all", "motd", "hello");
    fleet.declare(&[file("server", "out/a; b", ""), motd.clone()]);
    fleet.run("apply").exits(1).says("which is no address");
    fleet.declare(&[file("sevrer", "out/a", ""), motd]);
    fleet.run("forget File/server").exits(0);
    fleet.run("apply").exits(1).says("did you mean `File/sevrer`");
    assert_eq!([fleet.on("lb1", "motd"), fleet.on("vm1", "motd")], [Some("hello".into()), None]);
    fleet.list(&[], "  vm1: { connect: ['${ref.File/server.path}'] }");
    fleet.run("validate").exits(1).says("no output may choose the program");
}

#[test]
fn watch_sets_up_a_machine_that_it_has_made_and_takes_no_other_for_it() {
    let fleet = fleet();
    fleet.declare(&[file("server", "out/id", "first"), file_on("vm1", "motd", "hello")]);
    let mut watching = fleet.watch("--resync 200ms");
    watching.until("the file", |_| fleet.on("vm1", "motd"));
    fleet.declare(&[file("other", "out/other", "other"), file_on("vm1", "motd", "again")]);
    fleet.list(&["lb1"], "  vm1: { connect: [sh, boot, '${ref.File/other.path}'] }");
    watching
        .until("the refusal", |it| it.printed().output().contains("another machine").then_some(()));
    assert_eq!(fleet.on("vm1", "motd").unwrap(), "hello");
}

#[test]
fn a_machine_is_not_made_again_under_a_protected_resource() {
    let fleet = fleet();
    let data =
        stock("File", "data, machines: vm1, lifecycle: { protect: true }", "path: /srv/data");
    fleet.converge_to(&[file("server", "out/first", "first"), data.clone()]);
    fleet.declare(&[file("server", "out/second", "second"), data]);
    fleet
        .run("apply --replace File/server")
        .exits(3)
        .says("File/data@vm1 on its machine is protected");
    assert!(fleet.has("out/first"));
}
