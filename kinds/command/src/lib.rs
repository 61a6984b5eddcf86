//! The Kind `Command`.

use std::collections::BTreeMap;

use delonix_sdk::files::Access;
use delonix_sdk::prelude::*;
use delonix_sdk::programs::{self, Ending};
use delonix_shared_machine::order;
use delonix_shared_machine::triggers::{self, Revisions};

const SHOWN_LINES: usize = 12;

/// A run of one of the project's `programs`. With neither `creates` nor `unless`, it runs once, and
/// again when its spec changes. Its removal undoes nothing.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "x-delonix-follows-changes" = true, "examples" = [
    { "program": "greet", "parameters": { "name": "first" } },
    { "program": "greet", "parameters": { "name": "second" } },
]))]
#[serde(rename_all = "camelCase")]
struct Command {
    /// The program's name in `delonix.yaml`.
    #[spec(hot)]
    program: String,
    /// A value for each `{name}` of `program` and of `unless`.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    /// It runs whenever nothing is at this path.
    #[spec(hot)]
    creates: Option<String>,
    /// A program that is marked `reads`. It runs whenever that one fails.
    #[spec(hot)]
    unless: Option<String>,
    /// Resources, as `Kind/name`. It also runs after each change of one of them.
    #[spec(hot, set)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    run_on: Vec<String>,
}

/// Kept in the state under the resource's token, which outlasts a rename.
#[derive(Serialize, Deserialize)]
struct LastRun {
    /// False while it runs, and after a failure.
    succeeded: bool,
    revisions: Revisions,
}

fn last_run(target: &Target<Command>) -> Result<Option<LastRun>> {
    Ok(records::get(&target.token)?.map(|text| serde_json::from_str(&text)).transpose()?)
}

impl Command {
    fn run(&self, program: &str) -> Result<Ending> {
        programs::run(program, &Vec::from_iter(self.parameters.clone()))
    }

    fn is_guarded(&self) -> bool {
        self.creates.is_some() || self.unless.is_some()
    }

    /// Why `creates` and `unless` call for a run. Either of them is enough to spare one.
    fn need(&self) -> Result<Option<String>> {
        let mut need = None;
        if let Some(path) = &self.creates {
            let None = files::stat(path)? else { return Ok(None) };
            need = Some(format!("{path} does not exist"));
        }
        if let Some(program) = &self.unless {
            // So that one which a pending package will bring is no error.
            let status = self
                .run(program)
                .map_err(|error| Error::invalid(error.to_string()).field("unless"))?
                .status;
            need = (status != 0).then(|| format!("{program} exits with {status}"));
        }
        Ok(need)
    }

    /// Why it is to run again, other than for a change of its spec.
    fn reason(target: &Target<Self>) -> Result<Option<String>> {
        Ok(match last_run(target)? {
            Some(LastRun { succeeded: false, .. }) => Some("its last run did not succeed".into()),
            Some(last)
                if last.revisions != triggers::revisions(&target.inputs, &target.spec.run_on)
                    && target.is_declared() =>
            {
                Some("one of `runOn` has changed".into())
            }
            _ if target.is_declared() => target.spec.need()?,
            _ => None,
        })
    }

    fn check_programs(&self) -> Result<()> {
        let unless = self
            .unless
            .as_deref()
            .map(programs::describe)
            .transpose()
            .map_err(|error| error.field("unless"));
        let program = programs::describe(&self.program).map_err(|error| error.field("program"));
        let (program, unless) = Error::both(program, unless)?;
        let mut taken = program.parameters;
        match unless {
            Some(unless) if !unless.reads => {
                return Err(Error::invalid("a plan runs `unless`, so it must change nothing")
                    .field("unless")
                    .help("if it does not, declare it with `reads: true`"));
            }
            unless => taken.extend(unless.into_iter().flat_map(|it| it.parameters)),
        }
        let problem =
            if let Some(name) = taken.iter().find(|name| !self.parameters.contains_key(*name)) {
                format!("the parameter `{name}` has no value")
            } else if let Some(name) = self.parameters.keys().find(|name| !taken.contains(name)) {
                format!("the program has no parameter `{name}`")
            } else if let Some((name, _)) =
                self.parameters.iter().find(|(_, it)| it.is_empty() || it.starts_with('-'))
            {
                format!("the parameter `{name}` is empty, or starts with `-`")
            } else {
                return Ok(());
            };
        Err(Error::invalid(problem).field("parameters"))
    }
}

impl Kind for Command {
    const FACTS: Facts = Facts::primary("Command", "commands", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system")
        .identity(Identity::Assigned);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let command = &document.spec;
        let creates = command.creates.as_deref().filter(|_| document.is_known("creates"));
        let creates = creates.map(|path| files::resolve(path, Access::Read)).transpose();
        if document.is_known("program") && document.is_known("unless") {
            command.check_programs()?;
        }
        creates.map_err(|error| error.field("creates"))?;
        Ok(order::last(Wanted::new(command).after(triggers::dependencies(
            &document,
            "runOn",
            &command.run_on,
        )?)))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let command = &target.spec;
        if last_run(target)?.is_none() && !target.adopted {
            let is_done = target.is_declared() && command.is_guarded() && command.need()?.is_none();
            return Ok(is_done.then(|| Observed::new(command.clone())));
        }
        // Nothing tells what it was run with but the state.
        let mut found = Observed::new(command.clone());
        if let Some(applied) = target.applied.clone().filter(|_| !command.is_guarded()) {
            let applied: Self = serde_json::from_value(applied.into())?;
            found = Observed::new(Self {
                program: applied.program,
                parameters: applied.parameters,
                ..command.clone()
            });
        }
        Ok(Some(Self::reason(target)?.into_iter().fold(found, Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (command, target) = (change.spec(), &change.target);
        let revisions = triggers::revisions(&target.inputs, &command.run_on);
        let note = |succeeded| {
            records::put(
                &target.token,
                &json!(LastRun { succeeded, revisions: revisions.clone() }).to_string(),
            )
        };
        let is_new =
            change.changed("program") || change.changed("parameters") || target.interrupted;
        if is_new && !command.is_guarded() || Self::reason(target)?.is_some() {
            note(false)?;
            let Ending { status, output, .. } = command.run(&command.program)?;
            let lines = Vec::from_iter(output.lines());
            let lines = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
            if status != 0 {
                return Err(Error::failed(
                    format!("{} exited with {status}\n{lines}", command.program).trim_end(),
                ));
            } else if let Some(need) = command.need()? {
                return Err(Error::failed(format!(
                    "{} has run, and still {need}",
                    command.program
                )));
            }
            context::info(lines);
        }
        note(true).map(|()| change.applied().id(format!("command:{}", target.token)))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        records::remove(&target.token)
    }
}

export_kind!(Command);
