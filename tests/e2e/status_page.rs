//! What `watch --listen` serves, to a plain client and to a real browser.

mod tasks;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::support::browser::Browser;
use crate::support::watching::Watching;
use crate::support::{Project, Run, document, file};

const SECRET: &str = "Marked-secret";
const HOLD_AT_TWO: &str = "policies:
  File:
    fault-policy:
      - faultTypes: [PROVISION_FAILED]
        tiers: [{ threshold: 2, reviewNode: { type: human-review } }]
      - { faultTypes: [NODE_DEGRADED], tiers: [] }
";

/// A running `watch`, and where it listens.
pub struct Served(pub Watching, String);

impl Served {
    fn start(project: &Project, address: &str) -> Self {
        Self::with(project, &format!("--resync 300ms --listen {address}"))
    }

    fn with(project: &Project, flags: &str) -> Self {
        Self::of(project.watch(flags))
    }

    pub fn of(mut watching: Watching) -> Self {
        let url = watching.expect("listening")["url"].as_str().unwrap().to_owned();
        Self(watching, url.strip_prefix("http://").unwrap().trim_end_matches('/').into())
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.1)
    }

    /// Waits until the answer holds all of these.
    #[track_caller]
    pub fn shows(&mut self, path: &str, texts: &[&str]) -> String {
        self.0.until(&format!("{texts:?} in {path}"), |_| {
            let answer = ask(&self.1, &format!("GET {path}"), &self.1);
            texts.iter().all(|text| answer.contains(text)).then_some(answer)
        })
    }

    /// The page as Chromium has parsed it.
    fn dom(&self) -> Run {
        let mut browser = Browser::start();
        browser.open(&self.url());
        let stdout =
            browser.evaluate("document.documentElement.outerHTML").as_str().unwrap().into();
        Run { code: Some(0), stdout, stderr: browser.log.join("\n") }
    }
}

/// The whole answer, with its head.
fn ask(address: &str, request: &str, host: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    stream.write_all(format!("{request} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn a_browser_shows_hostile_text_as_text_and_no_route_gives_a_secret_away() {
    let reported = |name| format!("{name}, lifecycle: {{ drift: report }}");
    let project = Project::with(&[
        document("Secret", "db", "fromEnvFile: app.env"),
        file(&reported("config"), "out/config", "user=a\npassword=${secret.db.password}\n"),
        file(&reported("motd"), "out/motd", "Welcome\n"),
        file("walled", "wall/<img src=x onerror=alert(1)>", "${secret.db.password}"),
    ]);
    project.write("app.env", format!("password={SECRET}\n"));
    project.configure(HOLD_AT_TWO);
    project.write("wall", "a file, where a directory should be");
    let mut served = Served::start(&project, "0");
    served.0.expect("changed File/config");
    served.0.expect("changed File/motd");
    served.0.expect("held File/walled");
    project.run("release File/walled").exits(0);
    served.0.expect("held File/walled");
    project.write("out/config", format!("user=b\npassword={SECRET}\n"));
    project.write("out/motd", "</div><script>alert(2)</script>&amp;\u{202e}\n");
    served.shows("/", &["alert(2)", "(sensitive)", "Case 1, File/walled"]);
    project.write("bad.yaml", document("File", "bad", r#"path: a, "<iframe src=x>": 1"#));
    served.shows("/", &["&lt;iframe"]);

    let dom = served.dom();
    let dom = dom.says("wall/&lt;img src=x onerror=alert(1)&gt;").says("&lt;iframe src=x&gt;");
    let dom = dom.says(r"+ &lt;/div&gt;&lt;script&gt;alert(2)&lt;/script&gt;&amp;amp;\u{202e}<");
    let dom = dom.says("<del>− Welcome</del>").says("100% alike: it was released");
    let dom = dom.says(r#"class="edge""#).says(r#"http-equiv="refresh""#).says("<td>watch <small>");
    for node in ["Secret/db: synced", "File/motd: drifted", "File/walled: held"] {
        assert!(dom.stdout.contains(&format!("<title>{node}</title>")), "{}", dom.stdout);
    }
    ["<script", "<img", "<iframe", SECRET, "Content Security Policy"]
        .into_iter()
        .fold(dom, Run::never_says);

    for path in [
        "/",
        "/paused",
        "/page.css",
        "/healthz",
        "/readyz",
        "/metrics",
        "/resources",
        "/graph",
        "/other",
    ] {
        let answer = served.shows(path, &["content-security-policy: default-src 'none';"]);
        assert!(!answer.contains(SECRET), "{answer}");
        assert_eq!(answer.contains("http-equiv"), path == "/");
    }
    for name in ["config", "walled"] {
        assert!(
            !served.shows(&format!("/resource?name=File/{name}"), &["200 OK"]).contains(SECRET)
        );
    }
    served.shows(
        "/metrics",
        &[
            "\ndelonix_resources{stack=\"default\",health=\"drifted\"} 2\n",
            "\ndelonix_resources{stack=\"default\",health=\"held\"} 1\n",
            "\ndelonix_open_cases{stack=\"default\"} 1\n",
            "\ndelonix_events_total{stack=\"default\",event=\"held\"} 2\n",
        ],
    );
    served.0.stop().never_says(SECRET);
}

#[test]
fn it_is_ready_once_everything_loads_and_answers_only_reads_by_a_loopback_name() {
    let project = Project::with(&["kind: [".into()]);
    let mut served = Served::start(&project, ":0");
    assert!(served.1.starts_with("127.0.0.1:"));
    served.shows("/healthz", &["200 OK", "\r\n\r\nok\n"]);
    served.shows("/readyz", &["503 Service Unavailable", "not ready: ", "site.yaml"]);
    project.declare(&[file("a", "out/a", "one")]);
    served.shows("/readyz", &["200 OK", "\r\n\r\nready\n"]);
    served.shows("/metrics", &["version=0.0.4", "\ndelonix_ready{stack=\"default\"} 1\n"]);
    served.shows("/", &["1 resource as declared"]);

    for (request, host, status) in [
        ("GET /", "localhost:8", "200"),
        ("HEAD /metrics", "[::1]", "200"),
        ("GET /", "rebound.test", "421"),
        ("GET /metrics", "localhost.rebound.test:80", "421"),
        ("POST /", "localhost", "405"),
        ("DELETE /other", "localhost", "405"),
        ("GET /../site.yaml", "localhost", "404"),
    ] {
        let answer = ask(&served.1, request, host);
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{request} {host}: {answer}");
        assert_eq!(answer.ends_with("\r\n\r\n"), request.starts_with("HEAD"));
    }
}

#[test]
fn idle_clients_neither_keep_others_out_nor_use_up_the_files_of_the_loop() {
    let project = Project::with(&[file("a", "out/a", "one")]).through(&["prlimit", "--nofile=256"]);
    let mut served = Served::start(&project, "127.0.0.1:0");
    served.0.expect("changed File/a");
    let stall = |_| {
        let mut stream = TcpStream::connect(&served.1).unwrap();
        stream.write_all(b"GET / HTTP/1.1\r\nHo").unwrap();
        stream
    };
    let _idle = Vec::from_iter((0..300).map(stall));
    served.shows("/healthz", &["200 OK"]);
    project.write("out/a", "changed by hand");
    served.0.expect("changed File/a");
    assert_eq!((project.read("out/a").as_str(), served.0.count("failed")), ("one", 0));
    served.0.stop();
}

#[test]
fn an_address_that_cannot_be_had_is_refused_before_any_change() {
    let project = Project::with(&[file("a", "out/a", "one")]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let run = project.run(&format!("watch --listen {}", address.port())).exits(1);
    run.says(&format!("cannot listen on {address}")).says("another port");
    project.run("watch --listen 70000").exits(1).says("a port from 0 to 65535");
    assert!(!project.has("out/a"));
}
