//! The limits on a Kind, and on what it asks of a server.

use std::io::Write;
use std::time::Duration;

use super::{MIB, ONION_GRANT, capped, configure, onion, with_onions};
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, document, guests};

/// Reads the URL that a resource's name gives, and always finds it absent.
const READER: &str = r#"
plugin: { type: page, version: 1, apiVersion: example.org/v1, auth: { api: { credentialRef: api } } }
spec: { fields: { note: { type: string } } }
actual-state:
  steps:
    - rest-call: { url: "/${self.name}", result: found }
    - compare-state: { absent-when: "${result.found.status} == 200", present-when: false }
provisioner:
  provision: { steps: [{ rest-call: { method: PUT, url: / } }] }
  deprovision: { steps: [{ rest-call: { method: DELETE, url: / } }] }
"#;

fn reading(server: &Scripted, name: &str, limits: &str) -> Project {
    let (project, url) = (capped(), &server.url);
    project.write("kinds/page.yaml", READER);
    project.declare(&[document("Page", name, "")]);
    let more =
        format!("endpoints: {{ api: {{ url: '{url}' }} }}, grants: {{ Page: {{ http: [api] }} }}");
    configure(&project, limits, &more);
    project
}

fn rogue(action: &str, amount: usize, limits: &str) -> Project {
    let project = capped().with_kind("rogue");
    project.declare(&[document("Rogue", "r", &format!("do: {action}, value: '{amount}'"))]);
    configure(&project, limits, "");
    project
}

/// A custom section with no name brings it to so many bytes.
fn padded(mut component: Vec<u8>, bytes: usize) -> Vec<u8> {
    let length = bytes - component.len() - 5;
    let leb128 = [0, 7, 14, 21].map(|shift| (length >> shift) as u8 & 0x7F);
    component.extend([0, leb128[0] | 0x80, leb128[1] | 0x80, leb128[2] | 0x80, leb128[3]]);
    component.resize(bytes, 0);
    component
}

#[test]
fn a_component_of_64_mib_runs_and_no_byte_more() {
    let (project, pledge) = (capped(), guests::component("tests/kinds/pledge"));
    project.declare(&[document("Pledge", "p", "")]);
    project.write("kinds/pledge.wasm", padded(pledge.clone(), 64 * MIB));
    project.json("apply").exits(0).changes(&["create p done"]);
    project.write("kinds/pledge.wasm", padded(pledge, 64 * MIB + 1));
    project.run("apply").refused_by("component").says("64.0 MiB");
}

#[test]
fn a_kind_has_256_mib_of_memory() {
    // Its stack and its data take a little.
    rogue("hold-mib", 253, "").converge("");
    rogue("hold-mib", 256, "").run("apply").refused_by("memory").says("256 MiB");
    rogue("hoard", 0, "").run("apply").refused_by("memory");
}

#[test]
fn the_memory_of_lower_grows_with_its_input() {
    let project = with_onions();
    configure(&project, "memory: 4MiB", ONION_GRANT);
    project.declare(&[onion(&format!("filling: {}", "x".repeat(4 * MIB)))]);
    project.run("validate").exits(0);
    // Less text than earns more memory, and more values than fit.
    project.declare(&[onion(&format!("filling: [{}]", "1,".repeat(MIB / 3)))]);
    project.run("validate").refused_by("memory");
}

// The time limits are shown with one piece of work, under the default and under a limit that it
// passes. A unit test of the settings holds the defaults.

#[test]
fn computing_ends_at_its_limit() {
    rogue("count-to", 1 << 29, "").converge("");
    rogue("count-to", 1 << 29, "compute: 40ms")
        .json("apply")
        .refused_by("compute")
        .changes(&["create r failed"]);
}

#[test]
fn a_change_ends_at_its_limit_unless_its_document_allows_more() {
    let project = rogue("sleep-ms", 2000, "change: 1s");
    project.json("apply").refused_by("change").changes(&["create r failed"]);
    let patient = "r, lifecycle: { timeout: 1m }";
    project.converge_to(&[document("Rogue", patient, "do: sleep-ms, value: '2000'")]);
}

#[test]
fn a_request_ends_at_its_limit() {
    let server = Scripted::start(|_| {
        std::thread::sleep(Duration::from_millis(500));
        Reply::with(200, "{}")
    });
    reading(&server, "slow", "").run("plan").exits(0);
    reading(&server, "slow", "request: 50ms").run("plan").refused_by("request");
}

#[test]
fn a_response_of_32_mib_is_read_and_no_byte_more() {
    let text = |bytes: usize| format!("\"{}\"", "x".repeat(bytes - 2)).into_bytes();
    let server = Scripted::start(move |request| match request.target.as_str() {
        "/full" => Reply::with(200, text(32 * MIB)),
        "/over" => Reply::with(200, text(32 * MIB + 1)),
        "/unannounced" => {
            Reply::Raw([b"HTTP/1.1 200 X\r\n\r\n".into(), text(32 * MIB + 1)].concat())
        }
        _ => {
            let mut zip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            zip.write_all(&vec![b'x'; MIB]).unwrap();
            // Its members are 2 GiB together.
            Reply::with(200, zip.finish().unwrap().repeat(2048)).header("content-encoding", "gzip")
        }
    });
    reading(&server, "full", "").json("plan").exits(0).changes(&["create full"]);
    for name in ["over", "unannounced", "zipped"] {
        reading(&server, name, "").run("plan").refused_by("response").says("32 MiB");
    }
}

#[test]
fn a_compile_has_a_time_limit() {
    let project = rogue("nothing", 0, "compile: 1ms");
    let cache = project.root.join("empty-cache");
    let project = project.with_variable("DELONIX_CACHE", cache.to_str().unwrap());
    project.run("plan").refused_by("compile");
}
