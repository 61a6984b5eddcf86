//! Writes the stock Kinds into a directory, laid out as a package's `prebuilt/`.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let usage = || io::Error::other("usage: export-stock DIRECTORY");
    let directory = PathBuf::from(env::args_os().nth(1).ok_or_else(usage)?);
    for kind in delonix_stock::STOCK.kinds {
        let folder = directory.join(kind.folder);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("component.wasm"), kind.component)?;
        fs::write(folder.join("grant.yaml"), kind.grant)?;
    }
    for package in delonix_stock::STOCK.packages {
        for (name, bytes) in package.files {
            let path = directory.join("packages").join(package.name).join(name);
            fs::create_dir_all(path.parent().unwrap_or(&directory))?;
            fs::write(path, bytes)?;
        }
    }
    fs::write(directory.join("interpreter.wasm"), delonix_stock::STOCK.interpreter)
}
