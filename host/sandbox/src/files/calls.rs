//! The host calls, each on its way through the gate.

use super::attributes;
use crate::gate::{Call, Phase, stop};
use crate::store::State;
use crate::wit::Reply;
use crate::wit::files::{Access, Attributes, Entry, Host, Location};

fn read<'a>(name: &'static str, subject: &'a str) -> Call<'a> {
    Call::read(name, subject, Phase::Load)
}

impl Host for State {
    fn resolve(&mut self, path: String, access: Access) -> Reply<Location> {
        self.call(read("files.resolve", &path), |kind| kind.files.resolve(&path, access))
    }

    fn check_attributes(&mut self, set: Attributes) -> Reply<()> {
        self.call(read("files.check-attributes", ""), |kind| kind.files.check_attributes(set))
    }

    fn private_directory(&mut self) -> wasmtime::Result<String> {
        let reply = self.call(read("files.private-directory", ""), |kind| {
            Ok(kind.files.private_directory().to_string_lossy().into_owned())
        });
        reply?.map_err(|error| stop(crate::answer::fault(error)))
    }

    fn user_id(&mut self, name: String) -> Reply<u32> {
        self.call(read("files.user-id", &name), |_| attributes::user_id(&name))
    }

    fn group_id(&mut self, name: String) -> Reply<u32> {
        self.call(read("files.group-id", &name), |_| attributes::group_id(&name))
    }

    fn stat(&mut self, path: String) -> Reply<Option<Entry>> {
        self.call(read("files.stat", &path), |kind| kind.files.stat(&path))
    }

    fn read(&mut self, path: String) -> Reply<Option<Vec<u8>>> {
        self.call(read("files.read", &path), |kind| kind.files.read(&path))
    }

    fn digest(&mut self, path: String) -> Reply<Option<String>> {
        self.call(read("files.digest", &path), |kind| kind.files.digest(&path))
    }

    fn list(&mut self, path: String) -> Reply<Option<Vec<String>>> {
        self.call(read("files.list", &path), |kind| kind.files.list(&path))
    }

    fn write(&mut self, path: String, contents: Vec<u8>, set: Attributes) -> Reply<()> {
        self.call(Call::write("files.write", &path), |kind| kind.files.write(&path, &contents, set))
    }

    fn copy(&mut self, source: String, path: String, set: Attributes) -> Reply<()> {
        self.call(Call::write("files.copy", &path), |kind| kind.files.copy(&source, &path, set))
    }

    fn make_directory(&mut self, path: String, set: Attributes) -> Reply<()> {
        let call = Call::write("files.make-directory", &path);
        self.call(call, |kind| kind.files.make_directory(&path, set))
    }

    fn set_attributes(&mut self, path: String, set: Attributes) -> Reply<()> {
        let call = Call::write("files.set-attributes", &path);
        self.call(call, |kind| kind.files.set_attributes(&path, set))
    }

    fn remove(&mut self, path: String) -> Reply<()> {
        self.call(Call::write("files.remove", &path), |kind| kind.files.remove(&path))
    }

    fn remove_directory(&mut self, path: String) -> Reply<bool> {
        let call = Call::write("files.remove-directory", &path);
        self.call(call, |kind| kind.files.remove_directory(&path))
    }

    fn remove_tree(&mut self, path: String) -> Reply<()> {
        self.call(Call::write("files.remove-tree", &path), |kind| kind.files.remove_tree(&path))
    }
}
