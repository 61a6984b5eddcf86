//! The results of `kind test`: for people, as JSON and as JUnit XML.

use delonix_laws::{Ruling, TrialResult};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::clean;
use super::style::{ADDED, CHANGED, ERROR, FAINT, STRONG, paint};

#[derive(Default, Serialize)]
pub struct Results {
    pub kind: String,
    pub laws: Vec<TestResult>,
    pub cases: Vec<TestResult>,
}

/// A law or a case.
#[derive(Serialize)]
pub struct TestResult {
    #[serde(flatten)]
    pub heading: TestHeading,
    #[serde(flatten)]
    pub finding: TrialResult,
    /// The command that repeats a failure.
    pub repeat: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum TestHeading {
    Law { number: usize, title: &'static str },
    Case { name: String },
}

impl Results {
    fn lines(&self) -> impl Iterator<Item = &TestResult> {
        self.laws.iter().chain(&self.cases)
    }

    pub fn count(&self, ruling: Ruling) -> usize {
        self.lines().filter(|line| line.finding.result == ruling).count()
    }

    pub fn text(&self) -> String {
        let [passed, failed, skipped] =
            [Ruling::Passed, Ruling::Failed, Ruling::Skipped].map(|it| self.count(it));
        let lines: String = self.lines().map(TestResult::text).collect();
        format!(
            "{lines}\n{} {passed} passed, {failed} failed, {skipped} skipped\n",
            paint(STRONG, format!("{}:", clean(&self.kind)))
        )
    }
}

pub fn junit(all: &[Results]) -> Result<String, Box<dyn std::error::Error>> {
    let mut report = Report::new(if let [only] = all { &*only.kind } else { "package" });
    for results in all {
        for (name, lines) in [("laws", &results.laws), ("cases", &results.cases)] {
            let mut suite = TestSuite::new(format!("{} {name}", results.kind));
            suite.add_test_cases(lines.iter().map(|line| line.junit(&results.kind)));
            report.add_test_suite(suite);
        }
    }
    Ok(report.to_string()?)
}

impl TestResult {
    fn title(&self) -> String {
        match &self.heading {
            TestHeading::Law { number, title } => format!("law {number}: {title}"),
            TestHeading::Case { name } => format!("case: {}", clean(name)),
        }
    }

    fn details(&self) -> Vec<String> {
        let calls = &self.finding.calls;
        let mut lines = vec![clean(&self.finding.message).into_owned()];
        lines.extend((!calls.is_empty()).then(|| "host calls:".into()));
        lines.extend(calls.iter().map(|call| format!("  {}", clean(call))));
        lines.extend(self.repeat.iter().map(|command| format!("to repeat: {}", clean(command))));
        lines
    }

    fn text(&self) -> String {
        let (title, message) = (self.title(), &self.finding.message);
        let note = if message.is_empty() {
            String::new()
        } else {
            paint(FAINT, format!("  ({})", clean(message)))
        };
        match self.finding.result {
            Ruling::Passed => format!("{}  {title}{note}\n", paint(ADDED, "passed ")),
            Ruling::Skipped => format!("{}  {title}{note}\n", paint(CHANGED, "skipped")),
            Ruling::Failed => {
                let details: String =
                    self.details().iter().map(|line| format!("         {line}\n")).collect();
                format!("{}  {title}\n{details}", paint(ERROR, "FAILED "))
            }
        }
    }

    fn junit(&self, kind: &str) -> TestCase {
        let mut status = match self.finding.result {
            Ruling::Passed => TestCaseStatus::success(),
            Ruling::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Ruling::Skipped => TestCaseStatus::skipped(),
        };
        status
            .set_message(&*clean(&self.finding.message))
            .set_description(self.details().join("\n"));
        let mut case = TestCase::new(self.title(), status);
        case.set_classname(kind);
        case
    }
}
