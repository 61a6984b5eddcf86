//! The ports at which a Service is reached, and the one that it checks.

use std::net::Ipv4Addr;

use delonix_sdk::firewall::Protocol;
use delonix_sdk::prelude::*;
use delonix_shared_workload::Reader;
use delonix_shared_workload::values::Port;

use crate::Service;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Readiness {
    /// A member is sent traffic only while its `port` accepts a connection.
    #[serde(default)]
    tcp: Tcp,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Tcp {
    /// The time between tries; 2 if unset.
    #[schemars(range(min = 1))]
    interval_seconds: Option<u32>,
    /// The time for one; 500 if unset.
    #[schemars(range(min = 1))]
    timeout_milliseconds: Option<u32>,
    /// How many in a row let a member in; 1 if unset.
    #[schemars(range(min = 1))]
    success_threshold: Option<u32>,
    /// How many in a row take it out; 2 if unset.
    #[schemars(range(min = 1))]
    failure_threshold: Option<u32>,
}

impl Readiness {
    pub fn check(&self, addresses: Vec<Ipv4Addr>, port: u16) -> dns::Check {
        dns::Check {
            addresses,
            port,
            period_ms: u64::from(self.tcp.interval_seconds.unwrap_or(2)) * 1000,
            timeout_ms: self.tcp.timeout_milliseconds.unwrap_or(500).into(),
            successes: self.tcp.success_threshold.unwrap_or(1),
            failures: self.tcp.failure_threshold.unwrap_or(2),
        }
    }
}

impl Service {
    /// Those of its virtual address.
    pub fn ports(&self, reader: &Reader) -> Result<Vec<Port>> {
        let same = |protocol| Port { address: None, outer: self.port, inner: self.port, protocol };
        let read = |text: &str| match text.parse::<Port>()? {
            Port { address: Some(_), .. } => {
                Err(Error::invalid(format!("{text:?} names an address"))
                    .help("write PORT:MEMBER_PORT"))
            }
            port => Ok(port),
        };
        self.ports.as_ref().map_or(Ok([Protocol::Tcp, Protocol::Udp].map(same).into()), |all| {
            reader.list("ports", all, read)
        })
    }

    /// Those of the machine.
    pub fn published(&self, reader: &Reader) -> Result<Vec<Port>> {
        let read = |text: &str| match text.parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}:{}", self.port).parse(),
            Err(_) => text.parse(),
        };
        reader.list("publish", self.publish.as_deref().unwrap_or_default(), read)
    }
}
