//! `kind test`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use delonix_laws::{
    Ruling, Servers, TITLES, TestBackend, TestCase, TestedKind, TrialResult, check_laws, read_cases,
};
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{Catalogue, Project};

use crate::commands::{Context, Exit, named_kind};
use crate::render;
use crate::render::findings::{Results, TestHeading, TestResult};

#[derive(Args)]
pub struct TestArgs {
    /// A Kind's file, or the name of a loaded Kind
    #[arg(value_name = "FILE|KIND")]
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
    /// Use the real server at URL for the endpoint NAME. It is changed, and cleaned up after
    #[arg(long = "endpoint", value_name = "NAME=URL", value_parser = named_url)]
    endpoints: Vec<(String, String)>,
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

fn named_url(text: &str) -> Result<(String, String), &'static str> {
    let (name, url) = text.split_once('=').ok_or("write it as NAME=URL")?;
    Ok((name.into(), url.into()))
}

impl TestArgs {
    fn backend(&self, project: &Project) -> TestBackend {
        let record = self.record.as_ref().map(|dir| project.argument_path(dir));
        match &self.replay {
            Some(dir) => TestBackend::Replay(project.argument_path(dir)),
            None if self.endpoints.is_empty() => TestBackend::BuiltIn,
            None => TestBackend::Live { urls: self.endpoints.clone(), record },
        }
    }
}

pub async fn run(context: &mut Context, args: TestArgs) -> Result<Exit, Errors> {
    let project = context.project()?;
    let results = match load(&project, &args.subject).await {
        Ok(mut subject) => {
            let servers =
                Servers::new(project.clone(), &subject.facts().kind, args.backend(&project));
            subject.servers = Arc::new(servers?);
            examine(&project, &mut subject, &args).await?
        }
        Err(errors) if errors.iter().any(|error| error.code == Code::BadFacts) => {
            unloadable(&args, &errors)
        }
        Err(errors) => return Err(errors),
    };
    if context.wants_json() {
        render::print_json(&results);
    } else {
        render::print(&results.text());
    }
    if let Some(path) = &args.junit {
        let written =
            results.junit().and_then(|xml| Ok(std::fs::write(project.dir.join(path), xml)?));
        written.map_err(|error| {
            Diagnostic::new(Code::Usage, format!("cannot write {}: {error}", path.display()))
        })?;
    }
    let owed = results.laws.iter().filter(|line| line.finding.is_owed).count();
    if owed > 0 {
        render::say(&format!(
            "error: {owed} of the laws could not run here, so the Kind is not tested\n"
        ));
    }
    Ok(if results.count(Ruling::Failed) + owed == 0 { Exit::Done } else { Exit::Error })
}

async fn load(project: &Arc<Project>, name: &str) -> Result<TestedKind, Errors> {
    let path = project.argument_path(name.as_ref());
    if path.is_file() || name.contains(['/', '.']) {
        // The project's other Kinds may be needed beside it, but need not be in order.
        let (catalogue, _) = Catalogue::salvage(project.clone(), &Default::default()).await?;
        let entry = Arc::new(catalogue.load_file(&path).await?);
        return TestedKind::new(catalogue, entry).await;
    }
    let mut catalogue = Catalogue::open(project.clone()).await?;
    let entry = named_kind(&mut catalogue, name).await?;
    TestedKind::new(catalogue, entry).await
}

async fn examine(
    project: &Arc<Project>,
    subject: &mut TestedKind,
    args: &TestArgs,
) -> Result<Results, Errors> {
    let old = match &args.upgrade_from {
        Some(old) => {
            let mut old = load(project, old).await?;
            old.servers = subject.servers.clone();
            Some(old)
        }
        None => None,
    };
    let file = Some(project.argument_path(args.subject.as_ref())).filter(|file| file.is_file());
    let beside = file
        .as_deref()
        .and_then(Path::parent)
        .map(|dir| dir.join("tests"))
        .filter(|dir| dir.is_dir());
    let is_for = |name: &str| subject.facts().names().any(|own| own.eq_ignore_ascii_case(name));
    let mut cases = match args.cases.as_deref().map(|dir| project.argument_path(dir)).or(beside) {
        Some(dir) => read_cases(project, &dir, is_for)?,
        None => Vec::new(),
    };
    if let Some(name) =
        args.only_cases.iter().find(|name| cases.iter().all(|case| case.name != **name))
    {
        let error = Diagnostic::new(Code::Usage, format!("there is no case {name:?}"));
        return Err(error.suggest(name, cases.iter().map(|case| case.name.as_str())).into());
    }
    subject.leave_the_machine(&Vec::from_iter(cases.iter().flat_map(TestCase::documents))).await?;
    let runs_all = args.laws.is_empty() && args.only_cases.is_empty();
    if runs_all && cases.is_empty() && file.is_some() {
        render::say("note: found no cases; --cases DIR says where they are\n");
    }
    cases.retain(|case| runs_all || args.only_cases.contains(&case.name));

    let mut results = Results { kind: subject.facts().kind.clone(), ..Results::default() };
    if runs_all || !args.laws.is_empty() {
        let only: Vec<_> = args.laws.iter().map(|&law| law.into()).collect();
        let findings = check_laws(subject, old.as_ref(), &only).await;
        results.laws = findings.into_iter().map(|(number, finding)| law(number, finding)).collect();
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
    let repeat = repeat(&finding, "--law", &number.to_string());
    TestResult { heading: TestHeading::Law { number, title }, finding, repeat }
}

/// The command that was run, narrowed to one failure.
fn repeat(finding: &TrialResult, flag: &str, value: &str) -> Option<String> {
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
    words.extend([flag.into(), value.into()]);
    shlex::try_join(words.iter().map(String::as_str))
        .ok()
        .filter(|_| finding.result == Ruling::Failed)
}
