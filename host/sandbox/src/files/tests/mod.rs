mod guards;
mod operations;
mod properties;

use std::fmt::Debug;
use std::sync::Arc;

use delonix_plan::{Code, Fault};

use super::{Files, FilesGrant};
use crate::tests::Site;
use crate::wit::files::Attributes;

const UNSET: Attributes = Attributes { mode: None, uid: None, gid: None };

fn writing(root: &str) -> FilesGrant {
    FilesGrant { write: vec![root.into()], ..FilesGrant::default() }
}

fn granted(site: &Site, grant: &FilesGrant) -> Files {
    Files::new("File", grant, Arc::clone(&site.world))
}

/// A Kind that may write in the project.
fn project() -> (Site, Files) {
    let site = Site::new();
    let files = granted(&site, &writing("."));
    (site, files)
}

#[track_caller]
fn code<T: Debug>(result: Result<T, Fault>) -> Code {
    result.unwrap_err().code.unwrap()
}

fn notes(site: &Site) -> Vec<String> {
    site.world.records.list("/parents", "").unwrap().into_iter().map(|(name, _)| name).collect()
}
