//! Symbolic links. Where one leads is checked when it is followed.

use std::io;
use std::path::Path;

use delonix_linux::path::{follow, normalise};
use delonix_model::{Fault, FaultClass};
use delonix_runtime::wit::files::Access;
use rustix::fs::{FileType, readlinkat, symlinkat};

use super::place::{leaf, sync};
use super::temporary::WriteClaim;
use super::{Files, temporary};

/// The paths of all the project's `files` grants, as they are written.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct GrantedPaths(pub(crate) Vec<String>);

impl Files {
    pub(super) fn read_link(&self, path: &str) -> Result<Option<String>, Fault> {
        let place = self.place(path, Access::Read)?;
        self.expect("read the link", &place, &[FileType::Symlink])?;
        let (Some(parent), Some(_)) = (&place.parent, place.found) else { return Ok(None) };
        let target = readlinkat(parent, leaf(&place.path), Vec::new())
            .map_err(|error| self.failed("read the link", &place.path, error))?;
        let target = target.into_string();
        target.map(Some).map_err(|_| self.failed("read the link", &place.path, "it is not UTF-8"))
    }

    pub(super) fn make_link(&self, path: &str, target: &str) -> Result<(), Fault> {
        let place = self.place(path, Access::Write)?;
        self.expect("make the link", &place, &[FileType::RegularFile, FileType::Symlink])?;
        if target.is_empty() || target.contains('\0') {
            return Err(Fault::new(
                FaultClass::Invalid,
                "a link needs a target, with no NUL in it",
            ));
        } else if let Some(granted) = self.grant_behind(&place.path) {
            let cause = format!("the grant of {granted} would then reach wherever it leads");
            let fault = self.in_the_way("make the link", &place.path, cause);
            return Err(fault.with_help("grant the directory above the link instead"));
        }
        let _claim = WriteClaim::new(&place.path);
        let layout = self.layout();
        let parent = layout.make_parents(&place.path)?;
        let draft = temporary::name_for(&place.path);
        let make = || {
            temporary::clear(&parent, &place.path)?;
            symlinkat(target, &parent, &draft)?;
            parent.rename(&draft, &parent, leaf(&place.path))?;
            io::Result::Ok(sync(&parent)?)
        };
        make().map_err(|error| {
            temporary::clear(&parent, &place.path).ok();
            layout.prune(&place.path).ok();
            self.failed("make the link", &place.path, error)
        })
    }

    /// A granted path that is reached by way of `link`.
    fn grant_behind(&self, link: &Path) -> Option<String> {
        if self.policy().is_data_folder(link) {
            return Some("a private directory".into());
        }
        let all = self.run.settings.get_or_default::<GrantedPaths>();
        let is_behind = |granted: &&String| {
            let written = normalise(&self.run.project, granted.as_ref());
            let (real, links) = follow(&written);
            links.iter().chain(&real).chain([&written]).any(|it| it.starts_with(link))
        };
        all.0.iter().chain(&self.grant.read).chain(&self.grant.write).find(is_behind).cloned()
    }
}
