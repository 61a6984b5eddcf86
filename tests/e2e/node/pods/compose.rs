//! `convert`, and what it prints.

use crate::support::node::{BUSYBOX, Node};
use crate::support::{Project, Run};

const COMPOSE: &str = r#"
name: My Shop
x-base: &base
  image: ${IMAGE:?name one}
  restart: unless-stopped
services:
  web:
    <<: *base
    command: sh -c 'wget -qO /tmp/index.html http://store:81/stock; exec httpd -fp 80 -h /tmp'
    ports: ["${PORT:-8080}:80"]
    networks: [front, back]
    environment:
      PASSWORD: a-${PASSWORD}-b
      VERSION: 1.10
      DEBUG: false
      LITERAL: $${var.x} $$HOME
      PLAIN: $PASSWORD
      SHELLS: $$(DEBUG)
      ABSENT:
    env_file: web.env
    secrets: [token]
    mem_limit: 64m
    user: "1000:1000"
    depends_on:
      db: { condition: service_healthy }
    healthcheck: { test: "wget -qO- http://127.0.0.1/ && test '${PASSWORD}' = \"$$PLAIN\"", interval: 1m30s }
    logging: { driver: syslog }
  db:
    <<: *base
    command: [sh, -c, "sleep 0.5; exec httpd -fp 81 -h /data"]
    networks: { back: { aliases: [store] } }
    volumes: ["data:/data:ro"]
    healthcheck: { test: [CMD, wget, -qO-, "http://127.0.0.1:81/stock"] }
    depends_on:
      fill: { condition: service_completed_successfully }
    ports: ["81"]
  fill:
    image: $IMAGE
    command: cp /stock /data/stock
    configs: [stock]
    volumes: [{ type: volume, source: data, target: /data }]
    network_mode: none
  debug: { image: a, profiles: [tools] }
networks: { front: {}, back: { internal: true } }
volumes: { data: }
secrets: { token: { file: ./token.txt } }
configs: { stock: { content: teapots } }
"#;

fn convert(project: &Project, compose: &str) -> Run {
    project.write("compose.yaml", compose);
    project.write(".env", format!("IMAGE={BUSYBOX}\r\nPASSWORD='correct horse'\r\n"));
    Run::of(project.command("convert").arg(project.path("compose.yaml")))
}

#[test]
fn what_it_prints_runs_and_what_it_leaves_out_is_named() {
    let Some(node) = Node::with_busybox() else { return };
    let project = node.project(&[]);
    project.write("web.env", "FROM_FILE=yes\nOTHER=$HOME\n");
    project.write("token.txt", "the token");
    let run = convert(&project, COMPOSE).exits(0).never_says("correct horse");
    let named =
        Vec::from_iter(run.stdout.lines().filter_map(|it| it.strip_prefix("# Not carried over: ")));
    assert_eq!(
        named,
        [
            "services.debug, which is in a profile",
            "services.db.ports[0]",
            "any variable inside the value of OTHER in web.env",
            "services.web.logging.driver"
        ]
    );
    assert!(named.iter().all(|it| run.stderr.contains(it)), "{}", run.stderr);

    project.declare(&[run.stdout]);
    project.run("plan").exits(1).says("`convert` prints manifests");
    project.converge("-f site.yaml");
    assert_eq!(node.net().get("127.0.0.1:8080", "/").unwrap(), "teapots");
    let inside = |command: &str| {
        project.run(&format!("exec Deployment/my-shop/web -- {command}")).exits(0).stdout
    };
    let environment = inside("env");
    for line in [
        "PASSWORD=a-correct horse-b",
        "VERSION=1.10",
        "DEBUG=false",
        "SHELLS=$(DEBUG)",
        "LITERAL=${var.x} $HOME",
        "FROM_FILE=yes",
    ] {
        assert!(
            environment.lines().any(|it| it == line) && !environment.contains("ABSENT"),
            "{environment}"
        );
    }
    assert_eq!(
        (inside("cat /run/secrets/token"), inside("id -u")),
        ("the token".into(), "1000\n".into())
    );
}

#[test]
fn a_value_that_cannot_be_carried_over_is_named() {
    let project = Project::new();
    // This makes `job` a Job.
    let waits = "b: {image: b, depends_on: {job: {condition: service_completed_successfully}}}";
    for (service, fields, named) in [
        ("a", "scale: two", "scale"),
        ("a", "deploy: {replicas: two}", "deploy.replicas"),
        ("a", "deploy: {replicas: 2}, scale: 3", "scale"),
        ("a", "deploy: {replicas: 2}, scale: 2, privileged: maybe", "privileged"),
        ("a", "mem_limit: [1g]", "mem_limit"),
        ("a", "command: [a, [b]]", "command"),
        ("a", "environment: {A: [b]}", "environment.A"),
        ("a", "healthcheck: {test: [curl, localhost]}", "healthcheck.test"),
        ("a", "depends_on: {b: {restart: true}}", "depends_on.b.restart"),
        ("a", "volumes: [{type: tmpfs, target: /a, read_only: maybe}]", "volumes[0].read_only"),
        ("a", "secrets: [{target: a}]", "secrets[0]"),
        ("job", "scale: 2", "scale"),
        ("job", "restart: 'on-failure:often'", "restart"),
    ] {
        let other = if service == "job" { waits } else { "b: {image: b}" };
        let text = format!("services: {{{service}: {{image: a, {fields}}}, {other}}}");
        let run = convert(&project, &text).exits(0);
        let lines = run.stdout.lines().filter_map(|it| it.strip_prefix("# Not carried over: "));
        assert_eq!(Vec::from_iter(lines), [format!("services.{service}.{named}")], "{fields}");
    }
}

#[test]
fn a_build_becomes_an_image_and_bad_input_is_refused() {
    let project = Project::new();
    let run = convert(
        &project,
        "services:\n  app:\n    build: {context: app, args: {A: 1}, ssh: [default]}\n",
    )
    .exits(0);
    project.declare(&[run.says("services.app.build.ssh").says("A=1").stdout]);
    project.run("validate -f site.yaml").exits(0);
    for (text, words) in [
        ("services: {a: {image: '${NO_SUCH:?needed}'}}", "NO_SUCH is not set: needed"),
        ("services: {a: {image: '${A'}}", "never closed"),
        ("services: {a: {image: '${A/b/c}'}}", "is not a variable"),
        ("kind: Pod", "not a compose file"),
    ] {
        convert(&project, text).exits(1).says(words);
    }
    // Values of the wrong type are named, and are no crash.
    convert(&project, "services: {a: 1, b: {volumes: 1, ports: {a: b}, networks: [[1]], healthcheck: x, deploy: []}}\nvolumes: 3").exits(0);
}
