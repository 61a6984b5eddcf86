//! The limits on what a run reads.

use std::fs::File;

use super::{MIB, capped, capped_at, configure, onion, with_onions};
use crate::support::{Run, document, file};

/// A document that a comment brings to so many bytes.
fn padded(name: &str, bytes: usize) -> String {
    let document = file(name, name, "");
    format!("{document}#{}\n", "x".repeat(bytes - document.len() - 2))
}

/// A document of 64 KiB, and as much again for each alias.
fn aliased(name: &str, aliases: usize) -> String {
    let list = format!("[&a {}{}]", "x".repeat(MIB / 16), ", *a".repeat(aliases));
    document("Onion", name, &format!("filling: {list}"))
}

#[test]
fn a_run_reads_256_mib_and_no_byte_more() {
    let project = capped();
    for name in (0..16).map(|number| format!("f{number}")) {
        project.write(&format!("{name}.yaml"), padded(&name, 16 * MIB));
    }
    assert_eq!(project.json("plan").exits(0).value()["changes"].as_array().unwrap().len(), 16);
    project.write("more.yaml", "\n");
    project.run("plan").refused_by("manifests");
}

#[test]
fn a_file_or_a_stream_larger_than_the_memory_is_refused() {
    let project = capped();
    File::create(project.path("site.yaml")).unwrap().set_len(2048 * MIB as u64).unwrap();
    project.run("plan").refused_by("manifests").says("256.0 MiB");
    let stream = File::open(project.path("site.yaml")).unwrap();
    Run::of(project.command("plan -f -").stdin(stream)).refused_by("manifests");
}

#[test]
fn aliases_and_copies_count_towards_the_size_of_a_run() {
    let project = capped();
    project.declare(&Vec::from_iter((0..100).map(|number| aliased(&format!("o{number}"), 250))));
    project.run("plan").refused_by("manifests").says("aliases");

    configure(&project, "manifests: 100KiB", "");
    let copies = |count| {
        let metadata = format!("'f${{each.key}}', forEach: {:?}", vec![0; count]);
        [file(&metadata, "f${each.key}", &"x".repeat(10_000))]
    };
    project.declare(&copies(10));
    project.run("plan").exits(0);
    project.declare(&copies(11));
    project.run("plan").refused_by("manifests").says("copies");
}

#[test]
fn a_document_of_16_mib_is_applied_and_no_byte_more() {
    let project = capped();
    let content = "x".repeat(16 * MIB - file("f", "f", "").len());
    project.declare(&[file("f", "f", &content)]);
    project.run("apply").exits(0);
    assert!(project.read("f") == content);
    project.declare(&[file("f", "f", &(content + "x"))]);
    project.run("apply").refused_by("document").says("16 MiB");
}

#[test]
fn aliases_count_towards_the_size_of_a_document() {
    let project = with_onions();
    project.declare(&[aliased("o", 254)]);
    project.run("validate").exits(0);
    project.declare(&[aliased("o", 255)]);
    project.run("validate").refused_by("document");

    let doubling = (1..50).map(|level| format!("&a{level} [*a{0}, *a{0}], ", level - 1));
    project.declare(&[onion(&format!("filling: [&a0 [], {}]", String::from_iter(doubling)))]);
    project.run("validate").refused_by("document");
}

#[test]
fn references_count_towards_the_size_of_a_document_whenever_they_are_filled_in() {
    let project = capped();
    for sensitive in [false, true] {
        let text = format!("{{ value: {}, sensitive: {sensitive} }}", "x".repeat(1000));
        configure(&project, "document: 10KiB", &format!("vars: {{ text: {text} }}"));
        project.declare(&[file("f", "f", &"${var.text}".repeat(10))]);
        project.run("plan").exits(0);
        project.declare(&[file("f", "f", &"${var.text}".repeat(11))]);
        project.run("plan").refused_by("document");
    }
}

#[test]
fn a_dense_document_is_refused_before_it_fills_the_memory() {
    let (project, dense) = (capped_at(192), "1,".repeat(MIB));
    let too_deep = "[".repeat(64) + &"]".repeat(64);
    for (text, limit) in [
        (format!("[{dense}]"), "documents"),
        (format!("kind: List\nitems: [{}]", "{a},".repeat(MIB)), "documents"),
        (format!("a: &a [{dense}]\nb: [*a, *a, *a]"), "document"),
        (format!("a: [{dense}]\nb: {too_deep}"), "nesting"),
    ] {
        project.write("site.yaml", text);
        project.run("plan").refused_by(limit);
    }
}

#[test]
fn a_document_has_at_most_one_value_for_every_four_bytes_of_its_limit() {
    let project = with_onions();
    let refusal = |count: usize| {
        project.declare(&[onion(&format!("filling: [{}]", "1,".repeat(count)))]);
        project.run("validate").stderr
    };
    configure(&project, "document: 4KiB", "");
    assert!(refusal(1024).contains("the document has more than 1024 values"));
    assert!(!refusal(1000).contains("values"));
}

#[test]
fn a_million_documents_and_one_are_refused() {
    let project = capped();
    project.write("site.yaml", "--- a\n".repeat(1_000_001));
    project.run("plan").refused_by("documents").says("more than 1000000");
}

#[test]
fn documents_are_counted_after_lists_copies_and_lowering() {
    let project = capped();
    configure(&project, "documents: 3", "");
    let items = |count, more: &str| {
        let item =
            |n| format!("{{ {}, spec: {{ path: f{n} }} }},", more.replace('N', &format!("f{n}")));
        String::from_iter((0..count).map(item))
    };
    let copies = |count, more: &str| {
        file(
            &format!("'f${{each.key}}', forEach: {:?}, {more}", vec![0; count]),
            "f${each.key}",
            "",
        )
    };
    let whole = "apiVersion: delonix.io/v1, kind: File, metadata: { name: N }";
    let ways: [&dyn Fn(usize) -> String; 5] = [
        &|count| (0..count).map(|n| file(&format!("f{n}"), &format!("f{n}"), "")).collect(),
        &|count| format!("kind: List\nitems: [{}]", items(count, whole)),
        &|count| document("Stack", "s", &format!("files: [{}]", items(count, "name: N"))),
        &|count| copies(count, ""),
        &|count| copies(count + 1, "when: '${each.key} != 0'"),
    ];
    for way in ways {
        project.declare(&[way(3)]);
        assert_eq!(project.json("plan").exits(0).value()["changes"].as_array().unwrap().len(), 3);
        project.declare(&[way(4)]);
        project.run("plan").refused_by("documents");
    }
}

#[test]
fn lists_and_maps_nest_64_deep() {
    let project = with_onions();
    // The document and its spec are two levels.
    let nested = |levels: usize| {
        [onion(&format!("filling: {}{}", "[".repeat(levels - 2), "]".repeat(levels - 2)))]
    };
    project.converge_to(&nested(64));
    for levels in [65, MIB] {
        project.declare(&nested(levels));
        project.run("plan").refused_by("nesting").says("64");
    }
}

#[test]
fn a_document_is_lowered_8_times() {
    let project = with_onions();
    project.converge_to(&[onion("layers: 8")]);
    assert_eq!(project.read("core"), "peeled");
    project.declare(&[onion("layers: 9")]);
    project.run("plan").refused_by("lowering").says("more than 8");
}

#[test]
fn every_other_file_is_refused_unread_past_its_limit() {
    for (name, command) in [
        ("delonix.yaml", "plan"),
        ("delonix.lock", "plan"),
        ("saved", "apply --plan saved"),
        ("vars.yaml", "plan --var-file vars.yaml"),
        ("kinds/big.yaml", "plan"),
        ("app.env", "plan"),
        (".delonix/state.key", "apply"),
    ] {
        let project = capped();
        project.declare(&[document("Secret", "s", "fromEnvFile: app.env")]);
        project.write("app.env", "a=b");
        project.write(name, "");
        std::fs::File::create(project.path(name)).unwrap().set_len(4 << 30).unwrap();
        let run = project.run(command).exits(1);
        assert!(
            run.output().contains("too large") || run.output().contains("larger than"),
            "{name}: {run:?}"
        );
    }
}
