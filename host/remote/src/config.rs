//! One entry of `machines` in `delonix.yaml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use delonix_local::Grant;
use delonix_model::{Fields, Labels};
use schemars::JsonSchema;
use serde::Deserialize;

/// A machine that documents may name under `machines`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MachineConfig {
    /// Its address as `ssh` takes it: `[USER@]HOST`, or `ssh://[USER@]HOST:PORT`.
    pub ssh: Option<String>,
    /// An inventory's `ansible_ssh_private_key_file`.
    #[serde(skip)]
    pub key_file: Option<String>,
    /// In place of `ssh`: a command to which `sh -c SCRIPT` can be added.
    pub connect: Vec<String>,
    /// Become root there, by a `sudo` that asks for no password.
    pub sudo: Option<bool>,
    /// A delonix-host of this version that runs there; by default, this one.
    pub agent: Option<PathBuf>,
    /// Names and values that selectors match.
    pub labels: Labels,
    /// Values for `${machine.vars.NAME}`.
    pub vars: Fields,
    /// Entries that take the place of the project's `grants` on this machine.
    pub grants: BTreeMap<String, Grant>,
}

impl MachineConfig {
    /// What this entry leaves out is as an inventory has it.
    pub fn over(self, listed: Self) -> Self {
        let has_way = self.ssh.is_some() || !self.connect.is_empty();
        let (ssh, connect) =
            if has_way { (self.ssh, self.connect) } else { (listed.ssh, listed.connect) };
        Self {
            ssh,
            connect,
            key_file: listed.key_file,
            sudo: self.sudo.or(listed.sudo),
            labels: listed.labels.into_iter().chain(self.labels).collect(),
            vars: listed.vars.into_iter().chain(self.vars).collect(),
            ..self
        }
    }

    /// What it runs or signs in with, which no Kind may therefore reach.
    pub fn files_in(&self, project: &Path) -> Vec<PathBuf> {
        let words = self.connect.iter().chain(&self.key_file).map(|word| project.join(word));
        let own = words.filter(|it| it.starts_with(project) && it.is_file());
        own.chain(self.agent.iter().map(|it| project.join(it))).collect()
    }

    pub fn check(&self) -> Result<(), &'static str> {
        let is_odd = |it: &String| {
            it.is_empty()
                || it.starts_with('-')
                || it.contains("@-")
                || it.contains(|c: char| !c.is_ascii_graphic())
        };
        if self.ssh.is_some() != self.connect.is_empty() {
            Err("it needs either `ssh` or `connect`")
        } else if self.ssh.as_ref().is_some_and(is_odd) {
            Err("`ssh` is an address and nothing else; options go in ~/.ssh/config")
        } else {
            Ok(())
        }
    }

    /// The command line that runs a shell script there.
    pub(crate) fn command(&self, script: &str) -> Result<Vec<String>, shlex::QuoteError> {
        let shell = &["sudo", "-n", "-H", "sh", "-c", script]
            [if self.sudo == Some(true) { 0 } else { 3 }..];
        let Some(address) = &self.ssh else {
            return Ok(self
                .connect
                .iter()
                .cloned()
                .chain(shell.iter().map(|&it| it.into()))
                .collect());
        };
        // Nobody could answer the questions of many at once, and a dead peer must not hold a run.
        let options = ["BatchMode=yes", "ConnectTimeout=30", "ServerAliveInterval=15"];
        let words = ["ssh", "-T"].into_iter().chain(options.into_iter().flat_map(|it| ["-o", it]));
        let words = words.chain(self.key_file.iter().flat_map(|it| ["-i", it]));
        Ok(words
            .chain(["--", address])
            .map(Into::into)
            .chain([shlex::try_join(shell.iter().copied())?])
            .collect())
    }
}
