//! One entry of `machines` in `delonix.yaml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use delonix_local::Grant;
use delonix_model::{Fields, Labels};
use schemars::JsonSchema;
use serde::Deserialize;

/// What a pinned key is listed under, whatever the address.
const KEY_ALIAS: &str = "delonix-machine";

/// A machine that documents may name under `machines`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct MachineConfig {
    /// Its address as `ssh` takes it: `[USER@]HOST`, or `ssh://[USER@]HOST:PORT`. It may hold `${ref.Kind/name.OUTPUT}`.
    pub ssh: Option<String>,
    /// The only public key that its sshd may have, as `TYPE BASE64`, in place of your known hosts. It may be an output.
    pub host_key: Option<String>,
    /// An inventory's `ansible_ssh_private_key_file`.
    #[serde(skip)]
    pub key_file: Option<String>,
    /// In place of `ssh`: a command to which `sh -c SCRIPT` can be added. Its arguments may hold outputs.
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
        } else if self.host_key.is_some() && self.ssh.is_none() {
            Err("`hostKey` needs `ssh`")
        } else if self.host_key.is_some() && self.known_hosts().is_none() {
            Err("`hostKey` is one public key, such as `ssh-ed25519 AAAA…`")
        } else {
            Ok(())
        }
    }

    /// The file that lists its `hostKey`, and no other.
    pub(crate) fn known_hosts(&self) -> Option<String> {
        let key = self.host_key.as_deref().map(str::trim).filter(|it| !it.contains('\n'))?;
        let mut words = key.split_ascii_whitespace();
        let (algorithm, encoded) = (words.next()?, words.next()?);
        // The key's own encoding starts with the length of its type's name.
        encoded.starts_with("AAAA").then(|| format!("{KEY_ALIAS} {algorithm} {encoded}\n"))
    }

    /// The command line that runs a shell script there.
    pub(crate) fn command(
        &self,
        script: &str,
        known_hosts: Option<&Path>,
        terminal: bool,
    ) -> Result<Vec<String>, shlex::QuoteError> {
        let sudo = if self.sudo == Some(true) { &["sudo", "-n", "-H"][..] } else { &[] };
        let shell = sudo.iter().copied().chain(["sh", "-c", script]);
        let Some(address) = &self.ssh else {
            return Ok(self.connect.iter().cloned().chain(shell.map(Into::into)).collect());
        };
        // Nobody could answer the questions of many at once, and a dead peer must not hold a run.
        let mut options = Vec::from(
            ["BatchMode=yes", "ConnectTimeout=30", "ServerAliveInterval=15"].map(Into::into),
        );
        if let Some(file) = known_hosts {
            // ssh takes an option's first value. A shared connection would skip the check.
            options.extend([
                format!("UserKnownHostsFile=\"{}\"", file.display()),
                format!("HostKeyAlias={KEY_ALIAS}"),
                "GlobalKnownHostsFile=/dev/null".into(),
                "StrictHostKeyChecking=yes".into(),
                "NoHostAuthenticationForLocalhost=no".into(),
                "VerifyHostKeyDNS=no".into(),
                "ControlPath=none".into(),
            ]);
        }
        let mut words = vec!["ssh".to_owned(), if terminal { "-t" } else { "-T" }.into()];
        words.extend(options.into_iter().flat_map(|it: String| ["-o".into(), it]));
        words.extend(self.key_file.iter().flat_map(|it| ["-i".into(), it.clone()]));
        words.extend(["--".into(), address.clone(), shlex::try_join(shell)?]);
        Ok(words)
    }
}
