//! The host signs in. No OAuth2 server runs here, so that one is scripted.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use super::{agreeable, apply_calls, backwards, plan_calls, project};
use crate::support::scripted::{Reply, Request, Scripted};
use crate::support::served::Served;
use crate::support::servers::{Server, free_port, program};
use crate::support::{Run, document, eventually};

const OAUTH2: &str = "auth: { oauth2: { tokenUrl: /token, clientId: ci, \
    clientSecret: 'a long & secret text', scopes: [read, write] } }";

/// Issues `issued-token-1` and so on. `api` answers all else.
fn issuing(seconds: u64, api: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Scripted {
    let issued = AtomicUsize::new(1);
    Scripted::start(move |request| match request.target.as_str() {
        "/v1/token" => {
            let token = format!("issued-token-{}", issued.fetch_add(1, Ordering::SeqCst));
            Reply::json(200, &json!({ "access_token": token, "expires_in": seconds }))
        }
        _ => api(request),
    })
}

fn echo(request: &Request) -> Reply {
    Reply::with(200, format!("you sent {:?}", request.headers))
}

fn bearers(server: &Scripted) -> Vec<String> {
    let sent = |it: &Request| Some(it.header("authorization")?.strip_prefix("Bearer ")?.into());
    server.requests().iter().filter_map(sent).collect()
}

#[test]
fn one_token_serves_many_requests_and_no_kind_sees_it() {
    let server = issuing(3600, echo);
    let project = project("Caller", &server.url, OAUTH2);
    let run = plan_calls(&project, &["GET /a"; 20]).exits(0).says(&backwards("you sent"));
    run.never_says("issued-token").never_says(&backwards("issued-token"));
    assert_eq!(bearers(&server), ["issued-token-1"; 20]);

    let asked = &server.requests()[0];
    assert_eq!(asked.body, b"grant_type=client_credentials&scope=read+write");
    // `ci:a+long+%26+secret+text`, by section 2.3.1 of RFC 6749.
    assert_eq!(asked.header("authorization"), Some("Basic Y2k6YStsb25nKyUyNitzZWNyZXQrdGV4dA=="));
    assert_eq!(server.count("POST"), 1);
    assert!(!project.has(".delonix"));
}

#[test]
fn a_token_is_renewed_before_it_ends() {
    let server = issuing(1, |_| {
        std::thread::sleep(Duration::from_secs(1));
        Reply::status(200)
    });
    let project = project("Caller", &server.url, &format!("concurrency: 1, {OAUTH2}"));
    plan_calls(&project, &["GET /a", "GET /b"]).exits(0);
    assert_eq!(bearers(&server), ["issued-token-1", "issued-token-2"]);
}

#[test]
fn a_401_brings_one_new_token_for_all_and_no_third() {
    let server = issuing(3600, |request| {
        let is_new = request.header("authorization") == Some("Bearer issued-token-2");
        Reply::status(if is_new && request.target == "/v1/a" { 200 } else { 401 })
    });
    let project = project("Caller", &server.url, OAUTH2);
    apply_calls(&project, &["PUT /a"; 8]).says("gave 200").never_says("gave 401");
    assert_eq!(server.count("POST"), 2);

    plan_calls(&project, &["GET /never"]).says("401");
    assert_eq!([server.count("POST"), server.count("GET")], [4, 2]);
}

#[test]
fn a_refused_sign_in_is_told_without_the_secret_and_not_repeated() {
    let server = Scripted::start(|it| Reply::with(401, [b"no such: ", &it.body[..]].concat()));
    let project = project("Caller", &server.url, &format!("concurrency: 1, {OAUTH2}"));
    let run = plan_calls(&project, &["GET /a"; 5]).exits(1).says("no such").says("`desk`");
    run.never_says("secret+text").never_says("secret text");
    // Once in a header, and once in the form.
    assert_eq!(server.lines(), ["POST /v1/token"; 2]);
}

#[test]
fn a_login_may_give_a_cookie() {
    let server = Scripted::start(|request| match request.method.as_str() {
        "POST" => Reply::status(302)
            .header("location", "/home")
            .header("set-cookie", "theme=dark")
            .header("set-cookie", "sid=a-cookie-of-some-length; HttpOnly"),
        _ => echo(request),
    });
    let login = "url: /login, form: { user: ann, password: { env: WORD } }, cookie: sid";
    let project = project("Caller", &server.url, &format!("auth: {{ login: {{ {login} }} }}"))
        .with_variable("WORD", "p&ss w=rd");
    plan_calls(&project, &["GET /a"]).exits(0).never_says(&backwards("a-cookie"));
    let [login, call] = &server.requests()[..] else { panic!("{:?}", server.lines()) };
    assert_eq!(login.body, b"password=p%26ss+w%3Drd&user=ann");
    assert_eq!(call.header("cookie"), Some("sid=a-cookie-of-some-length"));
}

#[test]
fn a_login_gets_a_token_from_vault() {
    let vault = Served::start("vault");
    vault.ask_vault("POST /sys/auth/userpass", json!({ "type": "userpass" }));
    vault.ask_vault("POST /auth/userpass/users/ann", json!({ "password": "a long password" }));
    let login = "auth: { login: { url: /auth/userpass/login/ann, json: { password: { file: word } }, \
        token: $.auth.client_token, expiresIn: $.auth.lease_duration, header: X-Vault-Token } }";
    let project = project("Caller", &format!("http://127.0.0.1:{}", vault.port), login);
    project.write("word", "a long password\n");
    // The answer has the token itself.
    let run = plan_calls(&project, &["GET /auth/token/lookup-self"; 3]).exits(0);
    run.says(&backwards("userpass-ann")).never_says(&backwards("hvs."));
    let tokens = vault.ask_vault("GET /auth/token/accessors?list=true", json!(null));
    assert_eq!(tokens["data"]["keys"].as_array().unwrap().len(), 2);

    project.write("word", "a wrong password");
    plan_calls(&project, &["GET /sys/mounts"]).exits(1).says("invalid username or password");
}

#[test]
fn a_command_prints_the_token() {
    let server = agreeable();
    let project = project("Caller", &server.url, "auth: { command: [sh, token.sh] }");
    project.write("token.sh", "echo ran >>runs; echo printed-token-1");
    plan_calls(&project, &["GET /a"; 3]).exits(0);
    assert_eq!(bearers(&server), ["printed-token-1"; 3]);
    assert_eq!(project.read("runs"), "ran\n");

    project.write("token.sh", "echo half-a-token; echo not logged in >&2; exit 3");
    plan_calls(&project, &["GET /a"]).exits(1).says("not logged in").never_says("half-a-token");
    project.declare(&[document("File", "f", "path: token.sh, content: x")]);
    project.run("apply --adopt").exits(1).says("DX-3102");
}

#[test]
fn garage_takes_our_signature() {
    let garage = Server::start(|dir, port| {
        let (secret, rpc) = ("0".repeat(64), free_port());
        let settings = format!(
            "metadata_dir = 'meta'\ndata_dir = 'data'\ndb_engine = 'sqlite'\nreplication_factor = 1\n\
             rpc_bind_addr = '127.0.0.1:{rpc}'\nrpc_public_addr = '127.0.0.1:{rpc}'\nrpc_secret = '{secret}'\n\
             [s3_api]\ns3_region = 'here'\napi_bind_addr = '127.0.0.1:{port}'\n"
        );
        fs::write(dir.join("garage.toml"), settings).unwrap();
        let mut garage = program("garage");
        garage.args(["-c", "garage.toml", "server"]);
        garage
    });
    let admin = |words: &str| {
        let mut command = program("garage");
        Run::of(
            command.args(["-c", "garage.toml"]).args(words.split(' ')).current_dir(garage.path("")),
        )
    };
    eventually("Garage's own port", || admin("status").code == Some(0));
    let (node, key, secret) =
        (admin("node id -q").stdout, format!("GK{}", "1".repeat(24)), "2".repeat(64));
    admin(&format!("layout assign -z here -c 1G {}", &node[..16])).exits(0);
    admin("layout apply --version 1").exits(0);
    admin(&format!("key import --yes {key} {secret}")).exits(0);
    admin(&format!("key allow --create-bucket {key}")).exits(0);

    let signed = |secret: &str| {
        format!(
            "concurrency: 1, auth: {{ sigv4: {{ region: here, service: s3, accessKey: {key}, secretKey: '{secret}' }} }}"
        )
    };
    let url = format!("http://{}", garage.address());
    let project = project("Caller", &url, "");
    let connect = |secret: &str| {
        let endpoint = format!("api: {{ url: '{url}', {} }}", signed(secret));
        project.configure(format!(
            "endpoints: {{ {endpoint} }}\ngrants: {{ Caller: {{ http: [api] }} }}"
        ));
    };
    connect(&secret);
    apply_calls(&project, &["PUT /bucket"]).says("gave 200");
    apply_calls(&project, &["PUT /bucket/a%20b/%C3%A9+c.txt"]).says("gave 200");
    plan_calls(&project, &["GET /bucket?prefix=a%20b%2F&list-type=2&x"])
        .exits(0)
        .says(&backwards("a b/é+c.txt"));

    connect(&"3".repeat(64));
    plan_calls(&project, &["GET /bucket?list-type=2"]).says("403");
}
