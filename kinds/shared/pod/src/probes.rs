//! A container's probes and hooks.

use delonix_sdk::containers::{self, Action, Supervision};
use delonix_sdk::prelude::*;
use delonix_shared_workload::Reader;

use crate::spec::Container;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    #[serde(flatten)]
    handler: Handler,
    /// The time before the first try; 0 if unset.
    #[schemars(range(max = 86400))]
    initial_delay_seconds: Option<u32>,
    /// The time between tries; 10 if unset. It is tried sooner while it has never passed.
    #[schemars(range(min = 1, max = 86400))]
    period_seconds: Option<u32>,
    /// The time for one try; 1 if unset.
    #[schemars(range(min = 1, max = 600))]
    timeout_seconds: Option<u32>,
    /// How many in a row make it pass; 1 if unset.
    #[schemars(range(min = 1, max = 100000))]
    success_threshold: Option<u32>,
    /// How many in a row make it fail; 3 if unset.
    #[schemars(range(min = 1, max = 100000))]
    failure_threshold: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lifecycle {
    /// If it fails, the container is ended.
    post_start: Option<Handler>,
    /// Done before the stop signal, within the grace period.
    pre_stop: Option<Handler>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Handler {
    /// A command that must exit with 0.
    exec: Option<Exec>,
    /// A request whose status must be from 200 to 399.
    http_get: Option<HttpGet>,
    /// A port that must accept a connection.
    tcp_socket: Option<TcpSocket>,
    /// A wait.
    sleep: Option<Sleep>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Exec {
    /// The program and its arguments.
    #[schemars(length(min = 1))]
    command: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HttpGet {
    /// A number, or the name of one of the container's `ports`.
    port: String,
    /// `/` if unset.
    path: Option<String>,
    /// `HTTP` if unset. With `HTTPS` the certificate is not checked.
    scheme: Option<Scheme>,
    /// Headers to send.
    http_headers: Option<Vec<Header>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Scheme {
    Http,
    Https,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Header {
    /// Its name.
    name: String,
    /// Its value.
    value: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct TcpSocket {
    /// A number, or the name of one of the container's `ports`.
    port: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Sleep {
    /// How long.
    seconds: u32,
}

fn millis(seconds: u32) -> u64 {
    u64::from(seconds) * 1000
}

fn port_number(text: &str) -> Result<u16> {
    let refusal = || {
        Error::invalid(format!("{text:?} is not a port"))
            .help("write a number, or the name of one of the container's `ports`")
    };
    text.parse().ok().filter(|port| *port > 0).ok_or_else(refusal)
}

impl Handler {
    /// `None` while its port is not known.
    fn action(&self, field: &str, reader: &Reader) -> Result<Option<Action>> {
        Ok(match (&self.exec, &self.http_get, &self.tcp_socket, &self.sleep) {
            (Some(exec), None, None, None) => Some(Action::Exec(exec.command.clone())),
            (None, Some(get), None, None) => {
                reader.read(field, &get.port, port_number)?.map(|port| Action::Http {
                    port,
                    path: get.path.clone().unwrap_or("/".into()),
                    https: get.scheme == Some(Scheme::Https),
                    headers: get
                        .http_headers
                        .iter()
                        .flatten()
                        .map(|it| (it.name.clone(), it.value.clone()))
                        .collect(),
                })
            }
            (None, None, Some(socket), None) => {
                reader.read(field, &socket.port, port_number)?.map(Action::Tcp)
            }
            (None, None, None, Some(sleep)) => Some(Action::SleepMs(millis(sleep.seconds))),
            _ => {
                return Err(Error::invalid(
                    "it needs one of `exec`, `httpGet`, `tcpSocket` and `sleep`",
                )
                .field(field));
            }
        })
    }
}

impl Container {
    fn handlers(&mut self) -> impl Iterator<Item = &mut Handler> {
        let probes = [&mut self.startup_probe, &mut self.readiness_probe, &mut self.liveness_probe];
        let hooks = self
            .lifecycle
            .iter_mut()
            .flat_map(|it| [&mut it.post_start, &mut it.pre_stop])
            .flatten();
        probes.into_iter().flatten().map(|it| &mut it.handler).chain(hooks)
    }

    /// The normal form keeps no names of ports.
    pub fn number_ports(&mut self) {
        let known = self.ports.clone().unwrap_or_default();
        for Handler { http_get, tcp_socket, .. } in self.handlers() {
            for port in http_get
                .iter_mut()
                .map(|it| &mut it.port)
                .chain(tcp_socket.iter_mut().map(|it| &mut it.port))
            {
                if let Some(found) = known.iter().find(|it| it.name.as_ref() == Some(port)) {
                    *port = found.container_port.to_string();
                }
            }
        }
    }

    pub fn supervision(&self, field: &str, reader: &Reader) -> Result<Supervision> {
        let action = |name, handler: Option<&Handler>| {
            handler.map_or(Ok(None), |it| it.action(&format!("{field}.{name}"), reader))
        };
        let probe = |name, probe: &Option<Probe>| {
            let action = action(name, probe.as_ref().map(|it| &it.handler))?;
            Ok::<_, Error>(action.zip(probe.as_ref()).map(|(action, it)| containers::Probe {
                action,
                delay_ms: millis(it.initial_delay_seconds.unwrap_or(0)),
                period_ms: millis(it.period_seconds.unwrap_or(10)),
                timeout_ms: millis(it.timeout_seconds.unwrap_or(1)),
                successes: it.success_threshold.unwrap_or(1),
                failures: it.failure_threshold.unwrap_or(3),
            }))
        };
        let (mut all, hooks) = (Supervision::default(), self.lifecycle.as_ref());
        all.startup = probe("startupProbe", &self.startup_probe)?;
        all.readiness = probe("readinessProbe", &self.readiness_probe)?;
        all.liveness = probe("livenessProbe", &self.liveness_probe)?;
        all.post_start =
            action("lifecycle.postStart", hooks.and_then(|it| it.post_start.as_ref()))?;
        all.pre_stop = action("lifecycle.preStop", hooks.and_then(|it| it.pre_stop.as_ref()))?;
        Ok(all)
    }
}
