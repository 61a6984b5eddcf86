//! The host calls, each on its way through the gate.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_linux::path::is_private;
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::files::{Access, Attributes, Entry, Host, Location};
use delonix_runtime::{Export, HostCall, Phase, stop};

use super::place::LastPath;
use super::{Files, attributes};
use crate::capability::Calls;

fn read<'a>(name: &'static str, subject: &'a str) -> HostCall<'a> {
    HostCall::read(name, subject, Phase::Load)
}

impl Calls<'_, Files> {
    fn last_path(&self) -> Arc<LastPath> {
        match self.gate.export() {
            Export::Desired | Export::Actual => self.scratch.get_or_default(),
            _ => Arc::default(),
        }
    }

    fn folder(
        &mut self,
        call: &'static str,
        of: fn(&Files) -> PathBuf,
    ) -> wasmtime::Result<String> {
        let reply = self.call(read(call, ""), |files| Ok(of(files).to_string_lossy().into_owned()));
        reply?.map_err(|error| stop(delonix_runtime::fault(error)))
    }
}

impl Host for Calls<'_, Files> {
    fn resolve(&mut self, path: String, access: Access) -> Reply<Location> {
        let last = self.last_path();
        self.call(read("files.resolve", &path), |files| files.resolve_after(&path, access, &last))
    }

    fn check_attributes(&mut self, set: Attributes) -> Reply<()> {
        self.call(read("files.check-attributes", ""), |files| files.check_attributes(set))
    }

    fn private_directory(&mut self) -> wasmtime::Result<String> {
        self.folder("files.private-directory", Files::private_directory)
    }

    fn project_data(&mut self) -> wasmtime::Result<String> {
        self.folder("files.project-data", Files::project_data)
    }

    fn user_id(&mut self, name: String) -> Reply<u32> {
        self.call(read("files.user-id", &name), |_| attributes::user_id(&name))
    }

    fn group_id(&mut self, name: String) -> Reply<u32> {
        self.call(read("files.group-id", &name), |_| attributes::group_id(&name))
    }

    fn stat(&mut self, path: String) -> Reply<Option<Entry>> {
        let last = self.last_path();
        self.call(read("files.stat", &path), |files| files.stat(&path, &last))
    }

    fn read(&mut self, path: String) -> Reply<Option<Vec<u8>>> {
        let last = self.last_path();
        self.call(read("files.read", &path), |files| files.read(&path, &last))
    }

    fn read_part(&mut self, path: String, offset: u64, length: u32) -> Reply<Option<Vec<u8>>> {
        self.call(read("files.read-part", &path), |files| files.read_part(&path, offset, length))
    }

    fn is_private(&mut self, path: String) -> Reply<bool> {
        self.call(read("files.is-private", &path), |files| {
            Ok(is_private(&files.place(&path, Access::Read)?.path, &files.run.project))
        })
    }

    fn read_link(&mut self, path: String) -> Reply<Option<String>> {
        self.call(read("files.read-link", &path), |files| files.read_link(&path))
    }

    fn digest(&mut self, path: String) -> Reply<Option<String>> {
        let last = self.last_path();
        self.call(read("files.digest", &path), |files| files.digest(&path, &last))
    }

    fn list(&mut self, path: String) -> Reply<Option<Vec<String>>> {
        self.call(read("files.list", &path), |files| files.list(&path))
    }

    fn write(&mut self, path: String, contents: Vec<u8>, set: Attributes) -> Reply<()> {
        self.call(HostCall::write("files.write", &path), |files| files.write(&path, &contents, set))
    }

    fn copy(&mut self, source: String, path: String, set: Attributes) -> Reply<()> {
        self.call(HostCall::write("files.copy", &path), |files| files.copy(&source, &path, set))
    }

    fn swap(&mut self, path: String, expected: Option<String>, contents: Vec<u8>) -> Reply<bool> {
        let call = HostCall::write("files.swap", &path);
        self.call(call, |files| files.swap(&path, expected.as_deref(), &contents))
    }

    fn append(&mut self, path: String, contents: Vec<u8>) -> Reply<()> {
        self.call(HostCall::write("files.append", &path), |files| files.append(&path, &contents))
    }

    fn link(&mut self, path: String, target: String) -> Reply<()> {
        self.call(HostCall::write("files.link", &path), |files| files.make_link(&path, &target))
    }

    fn make_directory(&mut self, path: String, set: Attributes) -> Reply<()> {
        let call = HostCall::write("files.make-directory", &path);
        self.call(call, |files| files.make_directory(&path, set))
    }

    fn set_attributes(&mut self, path: String, set: Attributes) -> Reply<()> {
        let call = HostCall::write("files.set-attributes", &path);
        self.call(call, |files| files.set_attributes(&path, set))
    }

    fn remove(&mut self, path: String) -> Reply<()> {
        self.call(HostCall::write("files.remove", &path), |files| files.remove(&path))
    }

    fn remove_directory(&mut self, path: String) -> Reply<bool> {
        let call = HostCall::write("files.remove-directory", &path);
        self.call(call, |files| files.remove_directory(&path))
    }

    fn remove_tree(&mut self, path: String) -> Reply<()> {
        self.call(HostCall::write("files.remove-tree", &path), |files| files.remove_tree(&path))
    }
}
