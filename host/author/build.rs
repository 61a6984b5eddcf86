//! Lists the files of `templates/` and `carried/` for `src/embedded.rs`.
//! `carried/` holds links into the checkout, which cargo turns into copies when it packages.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let (package, mut files) = (variable("CARGO_MANIFEST_DIR")?, Vec::new());
    for folder in ["carried", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
        list(folder.as_ref(), &mut files)?;
    }
    files.sort();
    let row = |file: &PathBuf| format!("({file:?}, include_str!({:?})),\n", package.join(file));
    let rows: String = files.iter().map(row).collect();
    fs::write(variable("OUT_DIR")?.join("files.rs"), format!("&[\n{rows}]"))
}

fn list(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| list(&entry?.path(), files));
    }
    if path.starts_with("carried") || path.extension().is_some_and(|it| it == "tmpl") {
        files.push(path.into());
    }
    Ok(())
}
