//! `kind test`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use delonix_laws::{
    Ruling, Servers, TITLES, TestBackend, TestCase, TestedKind, TrialResult, check_laws,
    read_cases, suggest,
};
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{Entry, Project};
use serde_json::json;

use super::subject::{NamedKinds, named};
use super::suggest::{hints, resource_name};
use crate::commands::{Context, Exit};
use crate::render;
use crate::render::findings::{self, Results, TestHeading, TestResult};

#[derive(Args)]
pub struct TestArgs {
    /// A Kind's file or a package's folder, or the name of either
    #[arg(value_name = "FILE|DIR|KIND|PACKAGE")]
    subject: String,
    /// Run only this law
    #[arg(long = "law", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=10))]
    laws: Vec<u8>,
    /// Run only the case of this name
    #[arg(long = "case", value_name = "NAME")]
    only_cases: Vec<String>,
    /// The author's cases [default: tests/ beside FILE]
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// An earlier version of the Kind, for law 10
    #[arg(long, value_name = "OLD")]
    upgrade_from: Option<String>,
    /// Use the real server at URL for the endpoint NAME. With no URL, the one in delonix.yaml. It is changed, and cleaned up after
    #[arg(long = "endpoint", value_name = "NAME[=URL]")]
    endpoints: Vec<String>,
    /// Let the Kind change this machine's packages, users, units and the like, as its grant allows. It is cleaned up after
    #[arg(long, conflicts_with_all = ["record", "replay"])]
    this_machine: bool,
    /// In place of the laws: write each field, read it back, and print the hints that are missing
    #[arg(long, requires = "endpoints", conflicts_with_all = ["record", "laws", "only_cases", "upgrade_from", "junit"])]
    suggest: bool,
    /// Keep the exchanges with those servers, less credentials and secrets
    #[arg(long, value_name = "DIR", requires = "endpoints")]
    record: Option<PathBuf>,
    /// Answer requests from what --record has kept
    #[arg(long, value_name = "DIR", conflicts_with = "endpoints")]
    replay: Option<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl TestArgs {
    /// `own` is the folder of one Kind among those of a recording.
    fn backend(&self, project: &Project, own: Option<&str>) -> TestBackend {
        let folder =
            |dir: &PathBuf| own.iter().fold(project.argument_path(dir), |dir, own| dir.join(own));
        let split = |text: &String| {
            text.split_once('=')
                .map_or((text.clone(), None), |(name, url)| (name.into(), Some(url.into())))
        };
        match &self.replay {
            Some(dir) => TestBackend::Replay(folder(dir)),
            None if self.endpoints.is_empty() && !self.this_machine => TestBackend::BuiltIn,
            None => TestBackend::Live {
                urls: self.endpoints.iter().map(split).collect(),
                record: self.record.as_ref().map(folder),
            },
        }
    }

    async fn ready(&self, named: &NamedKinds, entry: &Arc<Entry>) -> Result<TestedKind, Errors> {
        let (project, mut subject) = (
            named.catalogue.project(),
            TestedKind::new(named.catalogue.clone(), entry.clone(), self.this_machine).await?,
        );
        let is_known =
            |it: &&String| it.contains('=') || project.config.endpoints.contains_key(*it);
        if let Some(name) = self.endpoints.iter().find(|it| !is_known(it)) {
            let error =
                Diagnostic::new(Code::Usage, format!("delonix.yaml has no endpoint `{name}`"));
            return Err(error.help("declare it, or give --endpoint NAME=URL").into());
        }
        let backend = self.backend(
            project,
            (entry.package.is_some() || named.entries.len() > 1).then_some(&entry.facts().kind),
        );
        subject.servers = Arc::new(Servers::new(project.clone(), entry.grantee(project), backend)?);
        Ok(subject)
    }
}

pub async fn run(context: &mut Context, args: TestArgs) -> Result<Exit, Errors> {
    let (project, mut all) = (context.project()?, Vec::new());
    let show = |results: Results| {
        if !context.wants_json() {
            render::print(&results.text());
        }
        results
    };
    match named(&project, &args.subject).await {
        Ok(named) if args.suggest => return print_hints(context, &named, &args).await,
        Ok(named) => {
            let mut ready = Vec::new();
            for entry in &named.entries {
                let mut subject = args.ready(&named, entry).await?;
                let cases = cases(&named, &subject, &args)?;
                subject
                    .leave_the_machine(&Vec::from_iter(cases.iter().flat_map(TestCase::documents)))
                    .await?;
                ready.push((entry, subject, cases));
            }
            check_case_names(&args, ready.iter().flat_map(|it| &it.2))?;
            for (entry, mut subject, cases) in ready {
                let own = Some(entry.source.as_str()).filter(|_| named.entries.len() > 1);
                all.push(show(examine(&project, &mut subject, cases, &args, own).await?));
            }
        }
        Err(errors) if errors.iter().any(|error| error.code == Code::BadFacts) => {
            all.push(show(unloadable(&args, &errors)))
        }
        Err(errors) => return Err(errors),
    }
    let failed = Vec::from_iter(
        all.iter().filter(|it| it.count(Ruling::Failed) > 0).map(|it| it.kind.as_str()),
    );
    match &all[..] {
        [only] if context.wants_json() => render::print_json(only),
        _ if context.wants_json() => render::print_json(&json!({ "items": all })),
        [_] => {}
        _ if failed.is_empty() => {
            render::print(&format!("\n{} Kinds, and none failed\n", all.len()))
        }
        _ => render::print(&format!(
            "\n{} Kinds, of which these failed: {}\n",
            all.len(),
            failed.join(", ")
        )),
    }
    if let Some(path) = &args.junit {
        let written =
            findings::junit(&all).and_then(|xml| Ok(std::fs::write(project.dir.join(path), xml)?));
        written.map_err(|error| {
            Diagnostic::new(Code::Usage, format!("cannot write {}: {error}", path.display()))
        })?;
    }
    let owed = all.iter().flat_map(|it| &it.laws).filter(|line| line.finding.is_owed).count();
    if owed > 0 {
        render::say(&format!(
            "error: {owed} of the laws could not run here, so the Kind is not tested\n"
        ));
    }
    Ok(if failed.len() + owed == 0 { Exit::Done } else { Exit::Error })
}

/// Exits with 2 if any hint is missing.
async fn print_hints(
    context: &Context,
    named: &NamedKinds,
    args: &TestArgs,
) -> Result<Exit, Errors> {
    let (mut items, mut exit) = (Vec::new(), Exit::Done);
    for entry in named.entries.iter().filter(|it| it.facts().form.behaviour().is_some()) {
        match suggest(&mut args.ready(named, entry).await?).await {
            Ok(suggestions) if suggestions.is_empty() => {}
            Ok(suggestions) => {
                if !context.wants_json() {
                    render::print(if items.is_empty() { "---\nresources:\n" } else { "" });
                    render::print(&hints(resource_name(entry), &suggestions));
                }
                items.push(json!({ "kind": entry.facts().kind, "suggestions": suggestions }));
            }
            Err(why) => {
                render::say(&format!(
                    "error: {} could not be tried: {}\n",
                    entry.facts().kind,
                    render::clean(&why)
                ));
                exit = Exit::Error;
            }
        }
    }
    if context.wants_json() {
        render::print_json(&json!({ "items": items }));
    } else if items.is_empty() && exit == Exit::Done {
        render::say("No hint is missing.\n");
    }
    Ok(if exit == Exit::Done && !items.is_empty() { Exit::Differences } else { exit })
}

fn cases(
    named: &NamedKinds,
    subject: &TestedKind,
    args: &TestArgs,
) -> Result<Vec<TestCase>, Errors> {
    let project = named.catalogue.project();
    let beside = named.dir.as_ref().map(|dir| dir.join("tests")).filter(|dir| dir.is_dir());
    let is_for = |name: &str| subject.facts().names().any(|own| own.eq_ignore_ascii_case(name));
    let dir = args.cases.as_deref().map(|dir| project.argument_path(dir)).or(beside);
    let cases = dir.map(|dir| read_cases(project, &dir, is_for)).transpose()?.unwrap_or_default();
    let is_lone_file = named.dir.is_some() && named.entries.iter().all(|it| it.package.is_none());
    if args.laws.is_empty() && args.only_cases.is_empty() && cases.is_empty() && is_lone_file {
        render::say("note: found no cases; --cases DIR says where they are\n");
    }
    Ok(cases)
}

fn check_case_names<'a>(
    args: &TestArgs,
    cases: impl Iterator<Item = &'a TestCase>,
) -> Result<(), Diagnostic> {
    let names = Vec::from_iter(cases.map(|case| case.name.as_str()));
    match args.only_cases.iter().find(|name| !names.contains(&name.as_str())) {
        Some(name) => {
            Err(Diagnostic::new(Code::Usage, format!("there is no case {name:?}"))
                .suggest(name, names))
        }
        None => Ok(()),
    }
}

/// `own` is the Kind's file, where the command names more.
async fn examine(
    project: &Arc<Project>,
    subject: &mut TestedKind,
    mut cases: Vec<TestCase>,
    args: &TestArgs,
    own: Option<&str>,
) -> Result<Results, Errors> {
    let mut old = None;
    if let Some(name) = &args.upgrade_from {
        let NamedKinds { catalogue, mut entries, .. } = named(project, name).await?;
        // A Kind that is new in its package has no old version.
        entries.retain(|it| {
            own.is_none() && it.package.is_none() || it.facts().kind == subject.facts().kind
        });
        if let Some(entry) = entries.pop() {
            old.insert(TestedKind::new(catalogue, entry, args.this_machine).await?).servers =
                subject.servers.clone();
        }
    }
    let repeat = |finding: &TrialResult, flag: &str, value: &str| {
        repeat(finding, own.map(|own| [args.subject.as_str(), own]), flag, value)
    };
    let runs_all = args.laws.is_empty() && args.only_cases.is_empty();
    cases.retain(|case| runs_all || args.only_cases.contains(&case.name));

    let mut results = Results { kind: subject.facts().kind.clone(), ..Results::default() };
    if runs_all || !args.laws.is_empty() {
        let only: Vec<_> = args.laws.iter().map(|&law| law.into()).collect();
        let findings = check_laws(subject, old.as_ref(), &only).await;
        results.laws = findings
            .into_iter()
            .map(|(number, finding)| TestResult {
                repeat: repeat(&finding, "--law", &number.to_string()),
                ..law(number, finding)
            })
            .collect();
    }
    for case in cases {
        let finding = case.run(subject).await;
        let repeat = repeat(&finding, "--case", &case.name);
        results.cases.push(TestResult {
            heading: TestHeading::Case { name: case.name },
            finding,
            repeat,
        });
    }
    Ok(results)
}

/// Facts that contradict each other break law 1, and keep the others from running.
fn unloadable(args: &TestArgs, errors: &Errors) -> Results {
    let finding = |number| match number {
        1 => TrialResult::failed(
            errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "),
        ),
        _ => TrialResult::skipped("it needs law 1 to hold"),
    };
    let laws = (1..=TITLES.len()).map(|number| law(number, finding(number))).collect();
    Results { kind: args.subject.clone(), laws, cases: Vec::new() }
}

fn law(number: usize, finding: TrialResult) -> TestResult {
    let title = TITLES.get(number - 1).copied().unwrap_or_default();
    let repeat = repeat(&finding, None, "--law", &number.to_string());
    TestResult { heading: TestHeading::Law { number, title }, finding, repeat }
}

/// The command that was run, narrowed to one failure. `swap` is one of its words, and what takes its place.
fn repeat(
    finding: &TrialResult,
    swap: Option<[&str; 2]>,
    flag: &str,
    value: &str,
) -> Option<String> {
    let mut words = vec!["delonix-host".to_owned()];
    let mut given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let narrows = |word: &str| ["--law", "--case", "--junit", "-o", "--output"].contains(&word);
    while let Some(word) = given.next() {
        if narrows(&word) {
            given.next();
        } else if !word.split_once('=').is_some_and(|(flag, _)| narrows(flag)) {
            words.push(word);
        }
    }
    if let Some([old, new]) = swap
        && let Some(word) = words.iter_mut().find(|word| *word == old)
    {
        *word = new.into();
    }
    words.extend([flag.into(), value.into()]);
    shlex::try_join(words.iter().map(String::as_str))
        .ok()
        .filter(|_| finding.result == Ruling::Failed)
}
