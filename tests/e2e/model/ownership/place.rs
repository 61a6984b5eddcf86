//! Where the objects are, on a disk or a server, and how a run there is disturbed.

use std::fs;
use std::process::Stdio;

use super::server::{KIND, Mishap, Server};
use crate::crashes::tracer::Trace;
use crate::model::dice::Dice;
use crate::support::Project;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub id: String,
    pub key: String,
    pub text: String,
}

pub type Objects = Vec<Object>;

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub is_files: bool,
    /// A change of key is a replace.
    pub has_fixed_keys: bool,
    /// No two objects can have one key: on a server, a second POST gives the first object.
    pub has_unique_keys: bool,
}

pub struct Place {
    pub project: Project,
    traits: Traits,
    server: Option<Server>,
}

impl Place {
    pub fn new(dice: &mut Dice) -> Self {
        let sorts =
            [(true, true, true), (false, true, true), (false, true, false), (false, false, true)];
        let (is_files, has_fixed_keys, has_unique_keys) = dice.pick(sorts).unwrap();
        let server = (!is_files).then(|| Server::start(has_unique_keys));
        let project = Project::new();
        if let Some(server) = &server {
            project.write("kinds/thing.yaml", KIND.replace("FIXED", &has_fixed_keys.to_string()));
            let endpoint = format!("endpoints: {{ api: {{ url: '{}' }} }}", server.url());
            project.configure(endpoint + "\ngrants: { Thing: { http: [api] } }");
        }
        Self { project, traits: Traits { is_files, has_fixed_keys, has_unique_keys }, server }
    }

    pub fn traits(&self) -> Traits {
        self.traits
    }

    pub fn objects(&self) -> Objects {
        let file = |key: String| Object {
            text: self.project.read(&format!("out/{key}")),
            id: key.clone(),
            key,
        };
        let files = || {
            self.project
                .tree("out")
                .into_iter()
                .filter(|it| !it.starts_with('.'))
                .map(file)
                .collect()
        };
        self.server.as_ref().map_or_else(files, Server::objects)
    }

    pub fn make(&self, key: &str, text: &str) {
        match &self.server {
            Some(server) => server.make(key, text),
            None => self.project.write(&format!("out/{key}"), text),
        }
    }

    /// Gives the exit status, which a run that was killed lacks, and what it printed.
    pub fn apply(&self, flags: &str, dice: Option<&mut Dice>) -> (Option<i32>, String) {
        let arguments = format!("apply{flags}");
        let mut mishap = None;
        match (dice, &self.server) {
            (Some(dice), Some(_)) => {
                mishap = Some((dice.pick(Mishap::ALL).unwrap(), dice.below(3)))
            }
            (Some(dice), None) if self.project.run(&format!("plan{flags}")).stderr.is_empty() => {
                let instant = 1 + dice.below(24);
                let trace = Trace::of(&self.project, &arguments, instant);
                return ((!trace.was_killed).then_some(0), format!("killed at call {instant}\n"));
            }
            _ => {}
        }
        let log = self.project.root.join("log");
        let file = fs::File::create(&log).unwrap();
        let mut command = self.project.command(&arguments);
        command.stdout(file.try_clone().unwrap()).stderr(Stdio::from(file));
        let mut start = || command.spawn().unwrap();
        let mut run = match &self.server {
            Some(server) => server.serve(mishap, start),
            None => start(),
        };
        let code = run.wait().unwrap().code();
        self.server.iter().for_each(Server::settle);
        (code, format!("{}{mishap:?}\n", fs::read_to_string(log).unwrap()))
    }
}
