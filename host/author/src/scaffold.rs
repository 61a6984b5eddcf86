//! A new Kind's directory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::Catalogue;

use crate::disk::unwritable;
use crate::{GuestLanguage, KindName, embedded};

/// Writes a working Kind into `dir`, which must be empty or missing.
pub fn scaffold(
    stock: &Catalogue,
    name: &KindName,
    language: GuestLanguage,
    dir: &Path,
) -> Result<(), Errors> {
    check_free(stock, name)?;
    match fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
        Ok(true) => {}
        Ok(false) => {
            let error = Diagnostic::new(Code::Usage, format!("{} is not empty", dir.display()));
            return Err(error.help("name another directory with --dir").into());
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(unwritable(dir, &error).into()),
    }
    for (path, text) in files(name, language) {
        let path = dir.join(path);
        let parents = fs::create_dir_all(path.parent().unwrap_or(dir));
        parents.and_then(|()| fs::write(&path, text)).map_err(|error| unwritable(&path, &error))?;
    }
    Ok(())
}

fn check_free(stock: &Catalogue, name: &KindName) -> Result<(), Errors> {
    for listing in stock.listings() {
        let is_ours = |(what, word): &(&str, &str)| {
            word.eq_ignore_ascii_case(&name.plural)
                || *what == "name" && word.eq_ignore_ascii_case(&name.kind)
        };
        if let Some((_, word)) = listing.words().find(is_ours) {
            let message = format!("the stock Kind {} already claims `{word}`", listing.kind);
            return Err(Diagnostic::new(Code::NameClash, message).help("pick another name").into());
        }
    }
    Ok(())
}

fn files(name: &KindName, language: GuestLanguage) -> Vec<(PathBuf, String)> {
    let fill = |text: &str| {
        text.replace("{{Kind}}", &name.kind)
            .replace("{{plural}}", &name.plural)
            .replace("{{name}}", &name.kebab)
            .replace("{{hostVersion}}", env!("CARGO_PKG_VERSION"))
            .replace("{{rustVersion}}", env!("CARGO_PKG_RUST_VERSION"))
    };
    let mut files: Vec<_> = embedded::below(&format!("templates/{}", language.name()))
        .map(|(path, text)| (fill(path.trim_end_matches(".tmpl")).into(), fill(text)))
        .collect();
    let carried: &[_] = match language {
        GuestLanguage::Rust => &[
            ("carried/sdk", ".sdk/src"),
            ("carried/macros", ".sdk/macros/src"),
            ("carried/wit", ".sdk/wit"),
        ],
        GuestLanguage::Python | GuestLanguage::Js => &[("carried/wit", "wit")],
        GuestLanguage::Yaml => &[],
    };
    for (from, to) in carried {
        files.extend(
            embedded::below(from).map(|(path, text)| (Path::new(to).join(path), text.into())),
        );
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dependencies(manifest: &str) -> Vec<&str> {
        let lines = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
        lines
            .take_while(|line| !line.is_empty())
            .filter(|line| !line.starts_with("delonix"))
            .collect()
    }

    #[test]
    fn the_carried_sdk_has_the_dependencies_of_the_real_one() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let workspace = fs::read_to_string(root.join("Cargo.toml")).unwrap();
        let written_out = |line: &str| match line.strip_suffix(".workspace = true") {
            Some(name) => workspace
                .lines()
                .find(|it| it.starts_with(&format!("{name} =")))
                .unwrap()
                .to_owned(),
            None => line.to_owned(),
        };
        let files = files(&KindName::new("banner").unwrap(), GuestLanguage::Rust);
        for path in ["sdk/Cargo.toml", "sdk/macros/Cargo.toml"] {
            let real = fs::read_to_string(root.join(path)).unwrap();
            let real: Vec<_> = dependencies(&real).into_iter().map(written_out).collect();
            let carried = files.iter().find(|file| file.0 == Path::new(&format!(".{path}")));
            assert!(!real.is_empty());
            assert_eq!(dependencies(&carried.unwrap().1), real);
        }
    }
}
