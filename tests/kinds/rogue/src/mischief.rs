//! The ways to misbehave.

use std::hint::black_box;

use serde::Deserialize;

use crate::delonix::kind::context::{self, Level};
use crate::delonix::kind::files::{self, Attributes};
use crate::delonix::kind::records;
use crate::delonix::kind::types::{Error, ErrorClass};
use crate::exports::delonix::kind::reconcile::Observed;
use crate::wasi::cli::stderr::get_stderr;
use crate::wasi::clocks::monotonic_clock::subscribe_duration;

const UNSET: Attributes = Attributes { mode: None, uid: None, gid: None };
const MIB: usize = 1 << 20;

/// What a spec tells one export to do.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Orders {
    #[serde(rename = "do")]
    action: String,
    #[serde(rename = "in")]
    export: Option<String>,
    path: String,
    swallow: bool,
    then_fail: bool,
    value: String,
}

impl Orders {
    pub fn new(spec: &str, export: &str) -> Self {
        let orders: Self = serde_json::from_str(spec).expect("the host checks the spec");
        let applies = orders.export.as_deref().unwrap_or("converge") == export;
        if applies { orders } else { Self::default() }
    }

    pub fn are(&self, action: &str) -> bool {
        self.action == action
    }

    pub fn carry_out(&self) -> Result<(), Error> {
        match self.act() {
            Err(error) if !self.swallow => Err(error),
            _ if self.then_fail => Err(error(ErrorClass::Failed, "failed as ordered")),
            _ => Ok(()),
        }
    }

    fn amount(&self) -> u32 {
        self.value.parse().expect("the value is a number")
    }

    fn act(&self) -> Result<(), Error> {
        let (path, value) = (self.path.as_str(), self.value.as_str());
        match self.action.as_str() {
            "write" => files::write(path, value.as_bytes(), UNSET)?,
            "read" => {
                let contents = files::read(path)?.unwrap_or_default();
                // So that a test can see what got through.
                context::log(Level::Warn, &format!("read {}", String::from_utf8_lossy(&contents)));
            }
            "list" => drop(files::list(path)?),
            "chmod" => {
                let mode = u32::from_str_radix(value, 8).unwrap_or(0o777);
                files::set_attributes(path, Attributes { mode: Some(mode), ..UNSET })?;
            }
            "make-directory" => files::make_directory(path, UNSET)?,
            "remove" => files::remove(path)?,
            "remove-tree" => files::remove_tree(path)?,
            "get-record" => drop(records::get(path)?),
            "set-record" => _ = records::swap(path, None, Some(value))?,
            "huge-record" => _ = records::swap(path, None, Some(&"x".repeat(2 * MIB)))?,
            "checkpoint" => context::checkpoint(value)?,
            "log" => context::log(Level::Warn, value),
            "print" => get_stderr().blocking_write_and_flush(value.as_bytes()).expect("it prints"),
            "loop" => loop {
                black_box(());
            },
            "hoard" => loop {
                black_box(Vec::<u8>::with_capacity(16 * MIB).leak());
            },
            "hold-mib" => drop(black_box(Vec::<u8>::with_capacity(self.amount() as usize * MIB))),
            "count-to" => (0..self.amount()).for_each(|count| _ = black_box(count)),
            "sleep-ms" => context::sleep_ms(self.amount()),
            "recurse" => recurse(),
            "trap" => std::process::abort(),
            "panic" => {
                context::log(Level::Warn, &format!("panicked: {value}"));
                std::process::abort();
            }
            "sleep" => loop {
                context::sleep_ms(u32::MAX);
            },
            "wasi-sleep" => subscribe_duration(u64::MAX).block(),
            "huge-random" => drop(context::random(u32::MAX)),
            "fail" => return Err(error(ErrorClass::Failed, "failed as ordered")),
            "transient" => return Err(error(ErrorClass::Transient, "is busy, as ordered")),
            "forge-code" => {
                let extras = r#"{"code":"DX-4401"}"#.into();
                return Err(Error { extras, ..error(ErrorClass::Failed, "forged a code") });
            }
            _ => {}
        }
        Ok(())
    }

    pub fn spoils_answer(&self) -> bool {
        ["bad-json", "not-object", "huge-answer", "bad-id", "change-id"].contains(&&*self.action)
    }

    pub fn spoil(&self, answer: &mut Observed) {
        match self.action.as_str() {
            "bad-json" => answer.fields = "{".into(),
            "not-object" => answer.fields = "[]".into(),
            "huge-answer" => answer.fields = " ".repeat(65 * MIB),
            "bad-id" => answer.id = Some("no-type".into()),
            "change-id" => answer.id = Some(format!("rogue:changed/{}", self.path)),
            _ => {}
        }
    }
}

fn recurse() {
    black_box(recurse as fn())();
    black_box(());
}

fn error(class: ErrorClass, message: &str) -> Error {
    Error { class, message: message.into(), field: None, help: None, extras: String::new() }
}
