mod guards;
mod operations;
mod properties;

use std::fmt::Debug;
use std::sync::Arc;

use delonix_model::{Code, Fault};
use delonix_runtime::wit::files::Attributes;

use super::{Files, FilesGrant};
use crate::grantee::Grantee;
use crate::tests::Site;

const UNSET: Attributes = Attributes { mode: None, uid: None, gid: None };

fn writing(root: &str) -> FilesGrant {
    FilesGrant { write: vec![root.into()], ..FilesGrant::default() }
}

fn granted(site: &Site, grant: &FilesGrant) -> Files {
    Files::new(Grantee::named("File"), grant.clone(), Arc::clone(&site.run))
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
    site.run.records.list("/parents", "").unwrap().into_iter().map(|(name, _)| name).collect()
}
