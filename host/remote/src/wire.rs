//! What the controller and the agent say to each other.
//!
//! A frame is a message in JSON and then a body, each after its length. No side waits for one
//! answer before it sends the next message.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use delonix_local::capabilities::http::RelayedRequest;
use delonix_local::capabilities::programs::DeclaredProgram;
use delonix_local::{Authority, GrantedPaths};
use delonix_model::{Change, Document, Operation, Stored, StoredVersion, Target};
use delonix_runtime::{Phase, RuntimeLimits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::facts::MachineIdentity;

pub const LARGEST_PART: u32 = 256 << 20;
/// The two sides must be of one version, so this protocol has none of its own.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub enum ToAgent {
    /// The body is a component.
    Component {
        digest: String,
    },
    Bind {
        binding: u64,
        terms: Box<Terms>,
    },
    Unbind {
        binding: u64,
    },
    /// A part of the project, for one binding to read. The body is a file's contents.
    Source {
        binding: u64,
        path: String,
        mode: u32,
        entry: SourceEntry,
    },
    /// `secrets` are the sensitive texts in it.
    Call {
        call: u64,
        binding: u64,
        request: Box<KindCall>,
        secrets: Vec<String>,
    },
    /// Notes which state a stack's name belongs to there, or with `None` frees it. It is answered as a call is.
    Claim {
        call: u64,
        stack: String,
        owner: Option<String>,
    },
    Cancel {
        call: u64,
    },
    /// The body answers an `Ask`.
    Reply {
        ask: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum FromAgent {
    /// `components` are the digests of those that it has, and `claims` the owners by stack.
    Hello {
        version: String,
        identity: Box<MachineIdentity>,
        components: Vec<String>,
        claims: BTreeMap<String, String>,
    },
    /// The body is what the Kind has answered.
    Answer {
        call: u64,
    },
    Ask {
        ask: u64,
        binding: u64,
        request: Callback,
    },
}

/// What a Kind is bound with.
#[derive(Serialize, Deserialize)]
pub struct Terms {
    pub kind: String,
    pub digest: String,
    pub authority: Authority,
    pub settings: RunSettings,
}

/// What the Kinds of one run share on one machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunSettings {
    /// Those of one number share what they have read of the machine.
    pub number: u64,
    pub stack: String,
    /// What no Kind may reach, beside the agent's own files.
    pub off_limits: Vec<PathBuf>,
    pub limits: RuntimeLimits,
    pub programs: BTreeMap<String, DeclaredProgram>,
    pub granted_paths: GrantedPaths,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum SourceEntry {
    Gone,
    File,
    Directory,
    Link(String),
}

/// One of [`delonix_model::KindHandle`].
#[derive(Serialize, Deserialize)]
pub enum KindCall {
    Desired(Vec<Document>),
    Actual(Vec<Target>),
    Presence(Vec<Target>),
    Upgrade(Vec<(StoredVersion, Stored)>),
    Operate(Target, Operation),
    List,
    Converge(Change, Option<Duration>),
    Remove(Target, Option<Duration>),
}

impl KindCall {
    pub fn phase(&self) -> Phase {
        match self {
            Self::Desired(_) | Self::Upgrade(_) => Phase::Load,
            Self::Operate(_, operation) if operation.writes() => Phase::Change,
            Self::Actual(_) | Self::Presence(_) | Self::Operate(..) | Self::List => Phase::Observe,
            Self::Converge(..) | Self::Remove(..) => Phase::Change,
        }
    }

    pub fn targets(&self) -> &[Target] {
        match self {
            Self::Actual(targets) | Self::Presence(targets) => targets,
            Self::Operate(target, _)
            | Self::Converge(Change { target, .. }, _)
            | Self::Remove(target, _) => std::slice::from_ref(target),
            Self::Desired(_) | Self::Upgrade(_) | Self::List => &[],
        }
    }
}

/// What only the controller has.
#[derive(Serialize, Deserialize)]
pub enum Callback {
    Get { space: String, key: String },
    List { space: String, prefix: String },
    Swap { space: String, key: String, expected: Option<String>, value: Option<String> },
    Secret { name: String },
    Checkpoint { call: u64, id: String },
    Endpoint { name: String },
    Http(RelayedRequest),
}

pub fn json(value: &impl Serialize) -> Vec<u8> {
    // No type here has a map whose keys are not text.
    serde_json::to_vec(value).unwrap_or_default()
}

pub fn frame(message: &impl Serialize, body: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    for part in [&json(message), body] {
        frame.extend(u32::try_from(part.len()).unwrap_or(u32::MAX).to_be_bytes());
        frame.extend(part);
    }
    frame
}

pub async fn read<T: DeserializeOwned>(
    input: &mut (impl AsyncRead + Unpin),
    largest: u32,
) -> io::Result<(T, Vec<u8>)> {
    let message = serde_json::from_slice(&read_part(input, largest).await?);
    // The parser's error would quote what the machine has sent.
    let message = message.map_err(|_| io::Error::other("it sent what is no message"))?;
    Ok((message, read_part(input, largest).await?))
}

async fn read_part(input: &mut (impl AsyncRead + Unpin), largest: u32) -> io::Result<Vec<u8>> {
    let (length, mut part) = (input.read_u32().await?, Vec::new());
    if length > largest {
        return Err(io::Error::other(format!("it sent more than {largest} bytes at once")));
    }
    input.take(length.into()).read_to_end(&mut part).await?;
    if part.len() == length as usize { Ok(part) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
