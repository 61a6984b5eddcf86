//! `~/.pgpass`: lines of `HOST:PORT:DATABASE:USER:PASSWORD`, of which the first that fits counts.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const LARGEST: usize = 1 << 20;

/// As in libpq, a file that others may read is passed over.
pub fn password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    let found = file.metadata().ok()?;
    let is_fit = found.is_file() && found.permissions().mode() & 0o077 == 0;
    let bytes = is_fit.then(|| delonix_linux::read_bytes(file, LARGEST).ok())??;
    String::from_utf8_lossy(&bytes).lines().find_map(|line| in_line(line, wanted))
}

fn in_line(line: &str, wanted: [&str; 4]) -> Option<String> {
    let (mut fields, mut letters) = (vec![String::new()], line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(String::new()),
            '\\' => fields.last_mut()?.push(letters.next().unwrap_or('\\')),
            _ => fields.last_mut()?.push(letter),
        }
    }
    let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
    fields.into_iter().nth(4).filter(|_| fits)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_fits_by_its_fields_or_stars_and_has_escapes() {
        let password = |line| super::in_line(line, ["::1", "5432", "infra", "ci"]);
        assert_eq!(password(r"\:\:1:*:infra:*:a\:b\\c:rest").unwrap(), r"a:b\c");
        for line in ["*:5433:*:*:x", "#*:*:*:*:x", "*:*:*:*", ""] {
            assert_eq!(password(line), None, "{line}");
        }
    }
}
