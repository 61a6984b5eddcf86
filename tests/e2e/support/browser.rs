//! Chromium, driven over its DevTools pipe. What is evaluated in a page is not held by its policy.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::eventually;
use super::servers::program;

/// Ended when dropped.
pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    /// What it has logged of its pages, such as a breach of their policy.
    pub log: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]);
        command.arg(program("chromium").get_program()).arg("--remote-debugging-pipe");
        command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args(["--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server"]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.env("XDG_CONFIG_HOME", profile.path());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, answers, session: Value::Null, log: Vec::new(), _profile: profile };
        let target =
            browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attach = json!({ "targetId": target, "flatten": true });
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        browser.call("Log.enable", json!({}));
        browser.resize(1280);
        browser
    }

    /// Null if the call fails, as while a page is being replaced.
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": parameters });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            assert_ne!(self.answers.read_until(0, &mut bytes).unwrap(), 0, "the browser has ended");
            let mut message: Value = serde_json::from_slice(&bytes[..bytes.len() - 1]).unwrap();
            self.log.extend(message["params"]["entry"]["text"].as_str().map(Into::into));
            if message["id"] == 1 {
                return message["result"].take();
            }
        }
    }

    /// Below 500 pixels it is a phone.
    pub fn resize(&mut self, width: u32) {
        let metrics =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500 });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let parameters = json!({ "expression": script, "returnByValue": true });
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
    }

    /// Runs a script that leads to another page, and gives that page's text.
    #[track_caller]
    pub fn leave_by(&mut self, script: &str) -> String {
        let left = self.evaluate(&format!("window.left = true; {script}; true"));
        assert_eq!(left, true, "{script} failed in\n{}", self.evaluate("document.body.innerText"));
        let mut text = Value::Null;
        eventually("the next page", || {
            text = self.evaluate(
                "!window.left && document.readyState == 'complete' && document.body.innerText",
            );
            text.is_string()
        });
        text.as_str().unwrap().into()
    }

    pub fn open(&mut self, url: &str) -> String {
        self.leave_by(&format!("location.href = {url:?}"))
    }

    /// Follows the first visible link whose text holds this.
    #[track_caller]
    pub fn click(&mut self, text: &str) -> String {
        let is_meant = format!("it => it.checkVisibility() && it.textContent.includes({text:?})");
        self.leave_by(&format!("[...document.links].find({is_meant}).click()"))
    }

    /// Fills in the page's form, and presses its button.
    #[track_caller]
    pub fn submit(&mut self, fields: &[(&str, &str)]) -> String {
        let fill = fields
            .iter()
            .map(|(name, value)| format!("document.forms[0][{name:?}].value = {value:?};"));
        self.leave_by(&format!(
            "{} document.querySelector('button').click()",
            String::from_iter(fill)
        ))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends, with all its processes, once its pipe is closed.
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
