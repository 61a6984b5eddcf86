//! A running `watch`, and the events that it prints.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Project, Run};

const PATIENCE: Duration = Duration::from_secs(60);

/// Killed when dropped. A failing test shows all that it printed.
pub struct Watching {
    process: Child,
    dir: TempDir,
    /// The events that `expect` has given, by their numbers.
    taken: Vec<usize>,
}

impl Project {
    pub fn watch(&self, flags: &str) -> Watching {
        Watching::of(self.command(&format!("watch {flags}")))
    }
}

impl Watching {
    /// Starts `watch`, or another command that prints its events.
    pub fn of(mut command: Command) -> Self {
        let dir = TempDir::new().unwrap();
        let [out, err] = ["out", "err"].map(|name| File::create(dir.path().join(name)).unwrap());
        let process = command.stdout(out).stderr(err).spawn().unwrap();
        Self { process, dir, taken: Vec::new() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// All that it has printed so far.
    pub fn printed(&self) -> Run {
        let read = |name| String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned();
        Run { code: None, stdout: read("out"), stderr: read("err") }
    }

    pub fn events(&self) -> Vec<Value> {
        let lines = self.printed().stdout;
        let whole = lines.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `what` is "EVENT" or "EVENT Kind/name".
    pub fn count(&self, what: &str) -> usize {
        self.events().iter().filter(|event| is(event, what)).count()
    }

    /// Waits for an event, named as for `count`, that no earlier call has given.
    #[track_caller]
    pub fn expect(&mut self, what: &str) -> Value {
        let (number, event) = self.until(what, |watching| {
            let mut events = watching.events().into_iter().enumerate();
            events.find(|(number, event)| is(event, what) && !watching.taken.contains(number))
        });
        self.taken.push(number);
        event
    }

    /// Polls until `find` gives something.
    #[track_caller]
    pub fn until<T>(&mut self, what: &str, mut find: impl FnMut(&Self) -> Option<T>) -> T {
        let began = Instant::now();
        loop {
            let has_ended = self.process.try_wait().unwrap().is_some();
            if let Some(found) = find(self) {
                return found;
            }
            assert!(!has_ended && began.elapsed() < PATIENCE, "waited in vain for {what}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Sends SIGTERM, and does not wait.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Sends SIGTERM, after which it must end well. Gives all that it printed.
    #[track_caller]
    pub fn stop(mut self) -> Run {
        if self.process.try_wait().unwrap().is_none() {
            self.terminate();
        }
        self.expect("stopped");
        Run { code: self.process.wait().unwrap().code(), ..self.printed() }.exits(0)
    }
}

fn is(event: &Value, what: &str) -> bool {
    match what.split_once(' ') {
        Some((name, resource)) => event["event"] == name && event["resource"] == resource,
        None => event["event"] == what,
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("What `watch` printed:\n{}", self.printed().output());
        }
    }
}
