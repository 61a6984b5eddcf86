//! What a run of the binary printed, and checks on that.

use std::process::Command;

use serde_json::Value;

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            // Whether a compile takes long enough to be told of depends on the load.
            stderr: (text(output.stderr).split_inclusive('\n'))
                .filter(|line| !line.contains(": compiling a Kind for its first use"))
                .collect(),
        }
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "no {text:?} in\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "{text:?} is in\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON in\n{}", self.output()))
    }

    /// The entry of `changes` for the resource of that name.
    #[track_caller]
    pub fn change(&self, name: &str) -> Value {
        let changes = self.value()["changes"].as_array().unwrap().clone();
        changes.into_iter().find(|change| change["name"] == name).unwrap()
    }

    /// Checks all changes but `noop`, in any order, each as "ACTION NAME" or "ACTION NAME RESULT".
    #[track_caller]
    pub fn changes(self, expected: &[&str]) -> Self {
        let words = |change: &Value| {
            let words = ["action", "name", "result"].iter().filter_map(|key| change[key].as_str());
            words.collect::<Vec<_>>().join(" ")
        };
        let mut found: Vec<_> =
            self.value()["changes"].as_array().unwrap().iter().map(words).collect();
        found.retain(|line| !line.starts_with("noop"));
        let mut expected = expected.to_vec();
        found.sort();
        expected.sort_unstable();
        assert_eq!(found, expected, "{}", self.stderr);
        self
    }
}
