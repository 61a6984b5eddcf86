//! A program as `delonix.yaml` declares it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use delonix_linux::node::invalid;
use delonix_linux::path::normalise;
use delonix_model::{Fault, Period};
use schemars::JsonSchema;
use serde::Deserialize;

use super::interpreter;
use crate::system::tool;

/// A program that Kinds may be granted.
#[derive(Clone, Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeclaredProgram {
    /// Its path and its arguments, in which `{name}` is a parameter and `{{` is a brace.
    #[schemars(length(min = 1))]
    run: Vec<String>,
    /// It changes nothing, so it may run in a plan.
    #[serde(default)]
    pub reads: bool,
    /// It is killed after this long; 1m by default.
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Period>,
    /// Its environment, beside PATH and LC_ALL.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

enum ArgumentPart<'a> {
    Text(&'a str),
    Parameter(&'a str),
}

/// A brace that starts no `{name}` is text, as in `find`'s `{}` and a shell's `${HOME}`.
fn pieces(mut rest: &str) -> Vec<ArgumentPart<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('{') {
        let is_name = |name: &str| {
            name.starts_with(|it: char| it.is_ascii_alphabetic())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
        };
        let named =
            after.split_once('}').filter(|(name, _)| is_name(name) && !before.ends_with('$'));
        pieces.extend([
            ArgumentPart::Text(before),
            named.map_or(ArgumentPart::Text("{"), |it| ArgumentPart::Parameter(it.0)),
        ]);
        rest = named.map_or(after.strip_prefix('{').unwrap_or(after), |it| it.1);
    }
    pieces.push(ArgumentPart::Text(rest));
    pieces
}

fn parameters_in(argument: &str) -> impl Iterator<Item = &str> {
    pieces(argument).into_iter().filter_map(|piece| match piece {
        ArgumentPart::Parameter(name) => Some(name),
        ArgumentPart::Text(_) => None,
    })
}

impl DeclaredProgram {
    pub fn parameters(&self) -> BTreeSet<&str> {
        self.run.iter().flat_map(|argument| parameters_in(argument)).collect()
    }

    /// The arguments that are code: the program, and the script that an interpreter is given.
    fn code(&self) -> impl Iterator<Item = &str> {
        self.run.first().map(String::as_str).into_iter().chain(interpreter::code(&self.run))
    }

    /// Its code that lies in the project, which no Kind may then rewrite.
    pub fn code_in(&self, project: &Path) -> Vec<PathBuf> {
        let paths = self.code().map(|code| normalise(project, code.as_ref()));
        paths.filter(|path| path.starts_with(project) && path.is_file()).collect()
    }

    pub fn check(&self, name: &str) -> Result<(), Fault> {
        let Some(parameter) = self.code().flat_map(parameters_in).next() else {
            return Ok(());
        };
        Err(invalid(format!("the program {name} would run its parameter `{parameter}` as code"))
            .with_help(format!(
                "pass it as an argument: [/bin/sh, -c, 'echo \"$1\"', sh, \"{{{parameter}}}\"]"
            )))
    }

    pub fn command(
        &self,
        name: &str,
        project: &Path,
        given: &[(String, String)],
    ) -> Result<Command, Fault> {
        let value = |parameter: &str| match given.iter().find(|(key, _)| key == parameter) {
            None => Err(invalid(format!("the program {name} needs the parameter `{parameter}`"))),
            Some((_, value))
                if value.is_empty() || value.starts_with('-') || value.contains('\0') =>
            {
                Err(invalid(format!(
                    "the parameter `{parameter}` is empty, starts with `-` or holds a NUL"
                )))
            }
            Some((_, value)) => Ok(value.as_str()),
        };
        let fill = |argument: &String| {
            pieces(argument).into_iter().try_fold(String::new(), |filled, piece| match piece {
                ArgumentPart::Text(text) => Ok(filled + text),
                ArgumentPart::Parameter(parameter) => value(parameter).map(|value| filled + value),
            })
        };
        let filled = self.run.iter().map(fill).collect::<Result<Vec<_>, _>>()?;
        let (program, arguments) = filled
            .split_first()
            .ok_or_else(|| invalid(format!("the program {name} has no path")))?;
        let mut command =
            tool::clean(if program.contains('/') { project.join(program) } else { program.into() });
        command.args(arguments).envs(&self.env).current_dir(project);
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn program(run: &[&str]) -> DeclaredProgram {
        serde_json::from_value(json!({ "run": run })).unwrap()
    }

    #[test]
    fn a_parameter_fills_its_place_in_one_argument() {
        let given = [("a".to_owned(), "x y; {b}".to_owned())];
        let command = program(&["/bin/echo", "--to={a}", "{}", "{{a}", "${a}"]).command(
            "p",
            "/".as_ref(),
            &given,
        );
        assert_eq!(
            Vec::from_iter(command.unwrap().get_args()),
            ["--to=x y; {b}", "{}", "{a}", "${a}"]
        );
        for value in ["-rf", ""] {
            let given = [("a".to_owned(), value.to_owned())];
            assert!(program(&["/bin/rm", "{a}"]).command("p", "/".as_ref(), &given).is_err());
        }
    }

    #[test]
    fn a_script_is_code_whatever_options_it_takes() {
        let program = program(&["python3", "check.py", "-c", "app.conf"]);
        assert!(program.code().any(|it| it == "check.py"));
    }

    #[test]
    fn no_parameter_becomes_code() {
        for run in [
            &["{a}"][..],
            &["/bin/sh", "-ec", "echo {a}"],
            &["env", "bash", "-o", "pipefail", "-c", "echo {a}"],
            &["/usr/bin/python3.11", "{a}"],
            &["python3", "{a}", "-c", "app.conf"],
            &["python3", "-W", "error", "{a}"],
            &["python3", "-c{a}"],
            &["perl", "-I", "lib", "-e", "{a}"],
            &["perl", "-e", "1;", "-e", "{a}"],
            &["perl", "-i.save", "-pe", "{a}"],
            &["perl", "-n", "{a}"],
            &["awk", "-F", ",", "{a}"],
            &["node", "--eval={a}"],
            &["node", "--require", "./setup.js", "{a}"],
            &["bash", "-euo", "pipefail", "{a}"],
            &["bash", "-l", "{a}"],
            &["sudo", "-u", "node", "sh", "-c", "{a}"],
        ] {
            assert!(program(run).check("p").is_err(), "{run:?}");
        }
        for run in [
            &["sh", "-c", "echo \"$1\"", "sh", "{a}"][..],
            &["sh", "-n", "{a}"],
            &["nginx", "-c", "{a}"],
            &["php", "-l", "{a}"],
            &["python3", "tool.py", "-c", "{conf}"],
            &["python3", "-m", "pytest", "-c", "{conf}"],
            &["perl", "-Mstrict", "-ne", "print", "{a}"],
            &["awk", "-F", "{a}", "-v", "b={b}", "-f", "sum.awk", "{c}"],
        ] {
            assert!(program(run).check("p").is_ok(), "{run:?}");
        }
    }
}
