//! Builds every folder of `kinds/`, and `interpreter/`, into components, and gathers `packages/`,
//! for `src/lib.rs`.
//! A packaged crate has no `kinds/`: it carries them ready built, in `prebuilt/`.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: &str = "wasm32-unknown-unknown";
const INTERPRETER: &str = "interpreter.wasm";

struct Kind {
    folder: String,
    component: PathBuf,
    grant: PathBuf,
}

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("error: could not build the stock Kinds: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run() -> Result<()> {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Cargo puts this file in every package that it makes.
    let (kinds, packages) = if package.join("Cargo.toml.orig").exists() {
        let kinds = prebuilt(&package.join("prebuilt"))?;
        fs::copy(package.join("prebuilt").join(INTERPRETER), out.join(INTERPRETER))?;
        (kinds, package.join("prebuilt/packages"))
    } else {
        let root = package.ancestors().nth(2).ok_or("this crate is outside its workspace")?;
        (build(root, &out)?, root.join("packages"))
    };
    fs::write(out.join("packages.rs"), list_packages(&packages, &out)?)?;

    let mut list = String::from("&[\n");
    for Kind { folder, component, grant } in kinds {
        writeln!(
            list,
            "StockKind {{ folder: {folder:?}, component: include_bytes!({component:?}), \
             grant: include_str!({grant:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("kinds.rs"), list + "]")?)
}

/// A package that is a crate too has its component in `out`.
fn list_packages(directory: &Path, out: &Path) -> Result<String> {
    let mut list = String::from("&[\n");
    for name in folders(directory, "package.yaml")? {
        let (folder, mut files) = (directory.join(&name), Vec::new());
        for below in ["", "primitives", "tests"] {
            for entry in fs::read_dir(folder.join(below)).into_iter().flatten() {
                let path = entry?.path();
                if path.extension().is_some_and(|it| it == "yaml" || it == "md" || it == "wasm") {
                    files.push((path.strip_prefix(&folder)?.to_owned(), path));
                }
            }
        }
        if folder.join("Cargo.toml").exists() {
            files.push((format!("{name}.wasm").into(), out.join(format!("package-{name}.wasm"))));
        }
        files.sort();
        writeln!(list, "StockPackage {{ name: {name:?}, files: &[")?;
        for (name, path) in files {
            writeln!(list, "({name:?}, include_bytes!({path:?})),")?;
        }
        list += "] },\n";
    }
    Ok(list + "]")
}

fn prebuilt(directory: &Path) -> Result<Vec<Kind>> {
    println!("cargo::rerun-if-changed=prebuilt");
    let folders = folders(directory, "grant.yaml")
        .map_err(|error| format!("{error}; make the package with `./dev package`"))?;
    let kind = |folder: String| Kind {
        component: directory.join(&folder).join("component.wasm"),
        grant: directory.join(&folder).join("grant.yaml"),
        folder,
    };
    Ok(folders.into_iter().map(kind).collect())
}

fn build(root: &Path, out: &Path) -> Result<Vec<Kind>> {
    for sources in ["common", "interpreter", "kinds", "packages", "sdk", "wit"] {
        println!("cargo::rerun-if-changed={}", root.join(sources).display());
    }
    let packages = folders(&root.join("packages"), "Cargo.toml")?;
    let folders = folders(&root.join("kinds"), "Cargo.toml")?;

    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. The outer cargo locks only TARGET/PROFILE, and
    // beside that every profile shares one build of the guests.
    let target = out.ancestors().nth(4).unwrap_or(out).join("guest");
    let status = Command::new(root.join("scripts/guest-cargo"))
        .current_dir(root)
        .env("GUEST_TARGET_DIR", &target)
        .args(["build", "--locked", "--profile", "guest", "--target", TARGET])
        .args(folders.iter().map(|folder| format!("--package=delonix-kind-{folder}")))
        .args(packages.iter().map(|folder| format!("--package=delonix-package-{folder}")))
        .arg("--package=delonix-interpreter")
        .status()?;
    if !status.success() {
        return Err(format!("scripts/guest-cargo ended with {status}").into());
    }

    let componentise = |package: &str, component: &Path| -> Result<()> {
        let name = format!("delonix_{}.wasm", package.replace('-', "_"));
        let module = fs::read(target.join(TARGET).join("guest").join(name))?;
        let bytes = wit_component::ComponentEncoder::default()
            .validate(true)
            .module(&module)
            .and_then(|mut encoder| encoder.encode())
            .map_err(|error| format!("delonix-{package}: {error:#}"))?;
        Ok(fs::write(component, bytes)?)
    };
    componentise("interpreter", &out.join(INTERPRETER))?;
    for folder in packages {
        componentise(&format!("package-{folder}"), &out.join(format!("package-{folder}.wasm")))?;
    }
    let kind = |folder: String| {
        let component = out.join(format!("{folder}.wasm"));
        componentise(&format!("kind-{folder}"), &component)?;
        Ok(Kind { grant: root.join("kinds").join(&folder).join("grant.yaml"), component, folder })
    };
    folders.into_iter().map(kind).collect()
}

/// The names of the folders in `directory` that hold `file`, sorted.
fn folders(directory: &Path, file: &str) -> Result<Vec<String>> {
    let entries =
        fs::read_dir(directory).map_err(|error| format!("{}: {error}", directory.display()))?;
    let mut folders = Vec::new();
    for entry in entries {
        let entry = entry?;
        if entry.path().join(file).exists() {
            folders.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    folders.sort();
    Ok(folders)
}
