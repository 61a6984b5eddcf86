//! Compose files. The fields: the file, and a `.env`.

#[path = "../../host/cli/src/commands/convert"]
#[allow(dead_code, reason = "the command uses the rest")]
mod convert {
    pub mod compose;
    mod networks;
    mod service;
    mod storage;
    pub mod variables;
}

use std::path::Path;

use delonix_yaml::{Source, YamlLimits};

use self::convert::compose::Compose;
use self::convert::variables::ComposeVariables;
use crate::{Target, documents, fields, input};

pub const TARGET: Target = Target {
    name: "compose",
    check,
    seeds: || {
        [
            "services: { a: { image: 'b:${TAG:-1}', command: sh -c 'c $$d', environment: [E=f, G], ports: ['127.0.0.1:80-81:80-81/udp', { target: 1 }] } }",
            "services: { a: { build: ., volumes: ['v:/a:ro', './b:/b', { type: tmpfs, target: /c, tmpfs: { size: 1m } }] } }\nvolumes: { v: }",
            "services: { a: { image: a, networks: { n: { aliases: [c] } }, depends_on: { b: { condition: service_completed_successfully } } }, b: { image: b } }\nnetworks: { n: { internal: true } }",
            "services: { a: { image: a, secrets: [s], healthcheck: { test: [CMD, a], interval: 1m30s }, deploy: { replicas: 2, resources: { limits: { cpus: 0.5, memory: 1g } } } } }\nsecrets: { s: { file: s } }",
        ]
        .map(|file| input(&[file, "export A='b c' # d\nE=\"f\\n\ng\"\n"]))
        .into()
    },
    words: "entrypoint: env_file: expose: user: restart: labels: cap_add: tmpfs: configs: content: external: ipam: config: subnet: \
        mem_limit: stop_grace_period: start_period: retries: CMD-SHELL NONE published: source: read_only: profiles: name: \
        ${A} ${A:?b} ${A:+b} $$ 99999999999999999999 1e999 -1 é",
    longest: 512,
};

fn check(input: &[u8]) {
    let [file, variables] = fields(input);
    _ = delonix_env_file::parse(".env", variables.as_bytes().into());

    let Ok(source) = Source::decode("compose.yaml", file.as_bytes().into()) else { return };
    let limits = YamlLimits { document_bytes: 1 << 16, ..YamlLimits::default() };
    let Some(Ok(document)) = delonix_yaml::parse(&source, &limits).next() else { return };
    let folder = Path::new("/nonexistent/app");
    let filled = ComposeVariables::beside(folder).unwrap().fill(&document);
    let Some(filled) = filled.ok().filter(|it| it["services"].is_object()) else { return };
    for manifest in Compose::new(filled, folder).convert(false) {
        assert_eq!(
            documents(delonix_yaml::to_string(&manifest).as_bytes()),
            [manifest],
            "it reads back"
        );
    }
}
