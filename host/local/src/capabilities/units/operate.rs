//! What a unit has printed, and the way to run a command beside it.

use std::os::unix::fs::MetadataExt;

use delonix_linux::node::{self, invalid};
use delonix_model::Fault;
use delonix_runtime::Entrance;
use serde::Deserialize;

use super::Units;
use crate::system::tool;

const MOST_LINES: u32 = 10_000;

#[derive(Deserialize)]
struct JournalEntry {
    #[serde(rename = "__CURSOR")]
    cursor: String,
    #[serde(rename = "MESSAGE")]
    message: Message,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Message {
    Text(String),
    Bytes(Vec<u8>),
}

impl Units {
    fn journal(&self, name: &str, options: &[&str]) -> Result<String, Fault> {
        self.allow(name)?;
        let mut journal = tool::command("journalctl")?;
        journal.args(["--quiet", &format!("--unit={name}")]).args(options);
        Ok(String::from_utf8_lossy(&node::run(&mut journal, &[])?).into_owned())
    }

    pub(super) fn logs(&self, name: &str, tail: Option<u32>) -> Result<String, Fault> {
        self.allow(name)?;
        // Lines may still be on their way. Only root may ask for this.
        _ = node::run(tool::command("journalctl")?.arg("--sync"), &[]);
        self.journal(name, &["--output=cat", &format!("--lines={}", tail.unwrap_or(MOST_LINES))])
    }

    /// The cursor is empty while the unit has printed nothing.
    pub(super) fn logs_after(
        &self,
        name: &str,
        cursor: Option<String>,
        tail: Option<u32>,
    ) -> Result<(String, String), Fault> {
        let tail = tail.filter(|_| cursor.is_none());
        let range = match cursor.as_deref() {
            // One at least, for its cursor.
            None | Some("") => format!("--lines={}", tail.unwrap_or(MOST_LINES).max(1)),
            Some(cursor) => format!("--after-cursor={cursor}"),
        };
        let entries =
            self.journal(name, &["--output=json", "--output-fields=MESSAGE", "--all", &range])?;
        let (mut text, mut next) = (String::new(), cursor.unwrap_or_default());
        for JournalEntry { cursor, message } in
            entries.lines().filter_map(|it| serde_json::from_str(it).ok())
        {
            let bytes = match message {
                Message::Text(text) => text.into_bytes(),
                Message::Bytes(bytes) => bytes,
            };
            text.extend(
                [&*String::from_utf8_lossy(&bytes), "\n"].into_iter().filter(|_| tail != Some(0)),
            );
            next = cursor;
        }
        Ok((text, next))
    }

    /// In the namespaces of its main process, as that one's user, and with none of the operator's variables.
    pub(super) fn entrance(&self, name: &str) -> Result<Entrance, Fault> {
        self.allow(name)?;
        node::require_root("enter a unit")?;
        let shown = node::run(
            tool::command("systemctl")?.args(["show", "--property=MainPID", "--value", "--", name]),
            &[],
        )?;
        let pid: u32 = String::from_utf8_lossy(&shown).trim().parse().unwrap_or_default();
        let owner = std::fs::metadata(format!("/proc/{pid}"))
            .map_err(|_| invalid(format!("{name} has no process")))?;
        let nsenter = node::program("nsenter", "util-linux")?.display().to_string();
        let ids = [
            format!("--target={pid}"),
            format!("--setuid={}", owner.uid()),
            format!("--setgid={}", owner.gid()),
        ];
        let path = format!("PATH={}", tool::PATH);
        let words = |terminal| {
            let start = ["env", "-i", path.as_str(), terminal, &nsenter, "--all", "--root", "--wd"]
                .map(String::from);
            [&start[..], &ids, &["--".into()]].concat()
        };
        Ok(Entrance { plain: words("TERM=dumb"), with_terminal: words("TERM=xterm") })
    }
}
