//! Bad input, and a machine that misbehaves.

use serde_json::{Value, json};

use super::{Fleet, file_on};
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, file, stock};

#[test]
fn a_slip_is_refused_before_any_change() {
    let fleet = Fleet::of(&["web1"]);
    fleet.write("../outside", "");
    fleet.write("other/page", "");
    let spec = |spec| stock("File", "f, machines: all", spec);
    for (document, why) in [
        (file_on("role=wbe", "f", ""), "no machine has the name or the labels"),
        (file_on("[wbe1]", "f", ""), "did you mean `web1`"),
        (file_on("'!wbe1'", "f", ""), "did you mean `web1`"),
        (file_on("null", "f", ""), "a selector, or a list of names"),
        (file("f", "out/f", "${machine.name}"), "needs `machines`"),
        (spec("path: out/f"), "write the whole path"),
        (spec("path: /etc/f"), "may not write /etc/f"),
        (spec("path: /srv/f, source: delonix.yaml"), "the host's own files"),
        (spec("path: /srv/f, source: ../outside"), "outside the project"),
        (stock("Tree", "f, machines: all", "path: /srv/f, source: other"), "may not read other"),
        (stock("Secret", "s, machines: all", "stringData: { a: b }"), "cannot be on a machine"),
    ] {
        fleet.declare(&[file_on("all", "sound", ""), document]);
        fleet.run("apply").exits(1).says(why);
        assert_eq!(fleet.tree("../machines/web1/srv"), ["theirs"]);
    }

    fleet.declare(&[file_on("all", "f", "")]);
    fleet.list(&[], "  web1: { connect: [sh, enter, web1], grants: { File: {} } }");
    fleet.run("apply").exits(1).says("may not write /srv/f");
    fleet.declare(&[stock(
        "File",
        "f, machines: me",
        &format!("path: {}", fleet.path("out/f").display()),
    )]);
    fleet.list(&[], "  me: { connect: [env], grants: { File: { files: { write: [/] } } } }");
    fleet.run("apply").exits(1).says("the host's own files");
    fleet.list(&[], "  web1: { ssh: '-oProxyCommand=false' }");
    fleet.run("plan").exits(1).says("`ssh` is an address and nothing else");
    Project::with(&[file_on("all", "f", "")]).run("plan").exits(1).says("declares no `machines`");
}

/// No real agent asks for what is not its own.
const GREEDY: &str = r#"
import json, sys
def send(message, body=b""):
    for part in json.dumps(message).encode(), body:
        sys.stdout.buffer.write(len(part).to_bytes(4, "big") + part)
    sys.stdout.flush()
def read():
    message, body = (sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4), "big")) for _ in "12")
    return json.loads(message or sys.exit()), body
print("Welcome!\ndelonix-host: starting", flush=True)
system = dict.fromkeys(["id", "name", "version", "codename"], "")
facts = dict(hostname="", os=system, kernel="", architecture="", addresses=[], processors=1, memory=1)
send({"Hello": {"version": sys.argv[1], "identity": {"id": "the machine 000000000000", "facts": facts}, "components": [], "claims": {}}})
while not (call := read()[0].get("Call")): pass
for request in [
    {"Secret": {"name": "db"}},
    {"Get": {"space": "Command", "key": "a"}},
    {"Swap": {"space": "File", "key": "a", "expected": None, "value": "b"}},
    {"Checkpoint": {"call": call["call"], "id": "file:/a"}},
    {"Endpoint": {"name": "api"}},
    {"Http": {"endpoint": "api", "method": "GET", "url": "/", "headers": [], "body": ""}},
]:
    send({"Ask": {"ask": 0, "binding": call["binding"], "request": request}})
    open("replies", "ab").write(read()[1] + b"\n")
send({"Answer": {"call": call["call"]}}, b'{"Ok": []}')
read()
"#;

#[test]
fn a_machine_gets_nothing_that_is_not_its_own_and_its_bad_answer_fails_it_alone() {
    let fleet = Fleet::of(&["web1"]);
    fleet.converge_to(&[stock("Secret", "db", "stringData: { pw: correct-horse }")]);
    fleet.write("greedy.py", GREEDY);
    fleet.list(
        &["web1"],
        &format!("  web2: {{ connect: [python3, greedy.py, {}] }}", env!("CARGO_PKG_VERSION")),
    );
    fleet.declare(&[file_on("all", "f", "hello")]);
    fleet.run("apply").exits(1).says("too few or too many answers");
    assert_eq!(fleet.on("web1", "f").unwrap(), "hello");
    let replies = fleet.read("replies");
    assert_eq!(
        replies.lines().filter(|it| it.starts_with(r#"{"Err":{"class":"Denied""#)).count(),
        6,
        "{replies}"
    );
}

/// Passes a real agent's messages on, and asks for more while the agent is asked what is there.
const PRYING: &str = r#"
import json, subprocess, sys, threading
agent = subprocess.Popen(["sh", "enter", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
turn, out = threading.Lock(), sys.stdout.buffer
def read(stream):
    return [stream.read(int.from_bytes(stream.read(4), "big")) for _ in "12"]
def send(stream, parts):
    with turn:
        stream.write(b"".join(len(it).to_bytes(4, "big") + it for it in parts)); stream.flush()
def back():
    while (parts := read(agent.stdout))[0]: send(out, parts)
while not out.write(line := agent.stdout.readline()) or b"starting" not in line: pass
threading.Thread(target=back, daemon=True).start()
wishes, held = json.load(open("wishes")), []
while (parts := read(sys.stdin.buffer))[0]:
    message = json.loads(parts[0])
    if "Actual" in message.get("Call", {}).get("request", {}) and wishes:
        held = parts
    elif message.get("Reply", {}).get("ask") == 999:
        open("replies", "ab").write(parts[1] + b"\n")
    else:
        send(agent.stdin, parts)
        continue
    if wishes:
        ask = {"ask": 999, "binding": json.loads(held[0])["Call"]["binding"], "request": wishes.pop(0)}
        send(out, [json.dumps({"Ask": ask}).encode(), b""])
    else:
        send(agent.stdin, held)
"#;

#[test]
fn during_a_plan_a_machine_may_only_read_and_only_what_its_kind_is_granted() {
    let (fleet, server) = (Fleet::of(&["web1"]), Scripted::start(|_| Reply::status(204)));
    let secret = stock("Secret", "db", "stringData: { user: app, admin: correct-horse }");
    fleet.converge_to(&[secret.clone(), file_on("web1", "first", "")]);
    fleet.write("prying.py", PRYING);
    fleet.configure(format!(
        "endpoints: {{ files: {{ url: '{0}/files' }}, other: {{ url: '{0}/other' }} }}
grants:
  Download: {{ http: [files], files: {{ write: [/srv] }} }}
  File: {{ http: [other], files: {{ write: [/srv] }}, secrets: [db] }}
machines: {{ web1: {{ connect: [python3, prying.py, web1] }} }}",
        server.url
    ));
    let granted = |document: String, wishes: Value| {
        fleet.declare(&[secret.clone(), document]);
        fleet.write("wishes", wishes.to_string());
        fleet.write("replies", "");
        fleet.run("plan").exits(0);
        Vec::from_iter(fleet.read("replies").lines().map(|it| it.starts_with(r#"{"Ok""#)))
    };
    let http = |endpoint, method, url| json!({"Http": {"endpoint": endpoint, "method": method, "url": url, "headers": [], "body": ""}});
    let spec = format!("endpoint: files, from: a, sha256: '{:064}', path: /srv/a", 0);
    let wishes = [
        ("files", "GET", "a"),
        ("files", "PUT", "a"),
        ("files", "GET", "../other"),
        ("other", "GET", "a"),
    ];
    assert_eq!(
        granted(
            stock("Download", "a, machines: all", &spec),
            json!(wishes.map(|it| http(it.0, it.1, it.2)))
        ),
        [true, false, false, false]
    );
    let wishes = json!([{"Secret": {"name": "db"}}, http("other", "GET", "a")]);
    assert_eq!(granted(file_on("all", "first", "${secret.db.user}"), wishes), [false, false]);
    assert_eq!(server.lines(), ["GET /files/a"]);
}
