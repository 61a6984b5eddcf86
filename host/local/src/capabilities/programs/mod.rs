//! The `programs` capability: the project declares a program, and a Kind only names it.

mod interpreter;
mod program;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use delonix_linux::node::{failed, invalid};
use delonix_model::{Effects, Fault};
use delonix_runtime::Cancel;
use delonix_runtime::wit::programs::{Candidate, Declared, Ending};
use delonix_runtime::wit::{self, Reply};
use delonix_runtime::{CallState, Component, HostCall};
use rustix::process::{Pid, Signal, kill_process_group};
use wasmtime::component::Linker;

use crate::capabilities::files::Files;
use crate::capability::{Binding, Calls, Capability};
use crate::run_context::RunContext;
use crate::system::tool::{Transcript, last_lines};
use crate::system::{GrantedNames, NamesGrant};

pub use self::program::DeclaredProgram;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The `programs` of `delonix.yaml`.
#[derive(Default)]
pub struct DeclaredPrograms(pub BTreeMap<String, DeclaredProgram>);

pub struct Programs {
    names: GrantedNames,
    declared: Arc<DeclaredPrograms>,
    files: Arc<Files>,
    run: Arc<RunContext>,
}

impl Capability for Programs {
    const INTERFACE: &'static str = "programs";
    const EFFECTS: Effects = Effects::FOLLOWS_INPUTS.union(Effects::CHANGES_SYSTEM);
    const GRANT_ABOUT: Option<&'static str> = Some("Those of the `programs` that it may run.");
    type Grant = NamesGrant;

    fn bind(grant: NamesGrant, binding: &Binding) -> Result<Self, Fault> {
        let (names, run) = (binding.names::<Self>(grant), binding.run.clone());
        Ok(Self { names, declared: run.settings.get_or_default(), files: binding.earlier()?, run })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::programs::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> NamesGrant {
        NamesGrant::example()
    }
}

impl Programs {
    fn find(&self, name: &str) -> Result<&DeclaredProgram, Fault> {
        let program = self.declared.0.get(name).ok_or_else(|| {
            let lines = format!("programs:\n  {name}: {{ run: [/path/to/it, ARGUMENT] }}");
            invalid(format!("names the program {name:?}, which is not declared"))
                .with_help(format!("declare it in delonix.yaml\n{lines}"))
        })?;
        self.names.check("run the program", name)?;
        program.check(name).map(|()| program)
    }

    fn run(
        &self,
        name: &str,
        parameters: &[(String, String)],
        cancel: Cancel,
    ) -> Result<Ending, Fault> {
        let program = self.find(name)?;
        let mut command = program.command(name, &self.run.project, parameters)?;
        let doing = format!("run the program {name}");
        let said = Transcript::of(&mut command).map_err(|error| failed(&doing, error))?;
        let mut child = tokio::process::Command::from(command)
            .spawn()
            .map_err(|error| failed(&doing, error))?;
        let limit = program.timeout.map_or(TIME_LIMIT, |period| period.0);
        let ended = cancel.block_on(async { tokio::time::timeout(limit, child.wait()).await });
        // It has an id only while it runs.
        if let Some(group) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            _ = kill_process_group(group, Signal::KILL);
        }
        let status = ended?.map_err(|_| {
            failed(
                &doing,
                format_args!("it did not end within {}", humantime::format_duration(limit)),
            )
            .with_help(format!("to allow more, set `programs.{name}.timeout` in delonix.yaml"))
        })?;
        let status = status.map_err(|error| failed(&doing, error))?;
        let status = status.code().ok_or_else(|| failed(&doing, status))?;
        let output = said.text().map_err(|error| failed(&doing, error))?;
        Ok(Ending { status, output, extras: String::new() })
    }

    fn validate(
        &self,
        name: &str,
        path: &str,
        candidate: &Candidate,
        cancel: Cancel,
    ) -> Result<(), Fault> {
        self.find(name)?;
        let check = |draft: &Path| {
            let draft = draft.to_string_lossy().into_owned();
            match self.run(name, &[("path".into(), draft.clone())], cancel)? {
                Ending { status: 0, .. } => Ok(()),
                Ending { status, output, .. } => Err(invalid(format!(
                    "{name} refuses the new text, with the status {status}, so {path} stays as it is"
                )).with_help(format!("it said:\n{}", last_lines(&output.replace(&draft, path))))),
            }
        };
        self.files.with_draft(path, candidate, check)?
    }
}

impl wit::programs::Host for Calls<'_, Programs> {
    fn describe(&mut self, name: String) -> Reply<Declared> {
        self.call(HostCall::check("programs.describe", &name), |it| {
            let program = it.find(&name)?;
            let parameters = program.parameters().into_iter().map(Into::into).collect();
            Ok(Declared { parameters, reads: program.reads, extras: String::new() })
        })
    }

    fn run(&mut self, name: String, parameters: Vec<(String, String)>) -> Reply<Ending> {
        let write = HostCall::write("programs.run", &name);
        let call = match self.bound(write)?.declared.0.get(&name).is_some_and(|it| it.reads) {
            true => HostCall::observe("programs.run", &name),
            false => HostCall {
                remedy: Some("if it changes nothing, declare it with `reads: true`"),
                ..write
            },
        };
        let cancel = self.gate.cancel();
        self.call(call, |it| it.run(&name, &parameters, cancel))
    }

    fn validate(&mut self, name: String, path: String, candidate: Candidate) -> Reply<()> {
        let (call, cancel) = (HostCall::write("programs.validate", &name), self.gate.cancel());
        self.call(call, |it| it.validate(&name, &path, &candidate, cancel))
    }
}
