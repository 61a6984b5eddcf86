//! The Kind `FileLine`.

use delonix_sdk::prelude::*;
use delonix_shared_edit::{EditedFile, join, lines};
use delonix_shared_machine::{Note, check_line};
use regex_lite::Regex;

/// One line of a file that is otherwise not ours. Its removal puts back the line that it replaced.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = ["path"], "x-delonix-reads-fields" = true, "examples" = [
    { "path": "out/sshd_config", "line": "PermitRootLogin no", "match": "^#?PermitRootLogin ", "create": true },
    { "path": "out/sshd_config", "line": "PermitRootLogin prohibit-password", "match": "^#?PermitRootLogin ", "create": true },
]))]
struct FileLine {
    #[serde(flatten)]
    file: EditedFile,
    /// The line, without its end.
    #[spec(hot)]
    #[schemars(length(min = 1))]
    line: String,
    /// A regular expression for the line that it replaces. A comment is taken only if no other line matches.
    #[serde(rename = "match")]
    pattern: Option<String>,
    /// A regular expression. A new line goes before the first that matches, and else at the end.
    #[spec(hot)]
    before: Option<String>,
}

fn compile(field: &str, pattern: Option<&str>) -> Result<Option<Regex>> {
    let invalid =
        |error| Error::invalid(format!("`{field}` is no regular expression: {error}")).field(field);
    pattern.map(Regex::new).transpose().map_err(invalid)
}

fn bare(line: &str) -> &str {
    line.strip_suffix('\r').unwrap_or(line)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';']) || line.trim_start().starts_with("//")
}

fn replace(line: &mut String, text: &str) {
    line.replace_range(..bare(line).len(), text);
}

/// The wanted line, or the one last applied.
fn is_ours(target: &Target<FileLine>, line: &str) -> bool {
    bare(line) == target.spec.line
        || target
            .applied
            .as_ref()
            .is_some_and(|it| it.get("line").is_some_and(|it| it == bare(line)))
}

/// The place of the line that is ours, or is to be.
fn find(target: &Target<FileLine>, lines: &[String]) -> Result<Option<usize>> {
    let pattern =
        compile("match", target.spec.pattern.as_deref())?.filter(|_| target.is_declared());
    let matches = |line: &str| {
        is_ours(target, line) || pattern.as_ref().is_some_and(|it| it.is_match(bare(line)))
    };
    let all = Vec::from_iter((0..lines.len()).filter(|&at| matches(&lines[at])));
    let mut active =
        all.iter().copied().filter(|&at| !is_comment(&lines[at]) || is_ours(target, &lines[at]));
    let Some(first) = active.next() else { return Ok(all.first().copied()) };
    // To change one and leave the other would look right, and perhaps do nothing.
    match active
        .find(|&at| bare(&lines[at]) != target.spec.line || bare(&lines[first]) != target.spec.line)
    {
        Some(other) if pattern.is_some() => {
            let message = format!(
                "`match` fits the lines {} and {} of {}",
                first + 1,
                other + 1,
                target.spec.file.path
            );
            Err(Error::conflict(message)
                .field("match")
                .help("make it fit only one, or take one of them out"))
        }
        _ => Ok(Some(first)),
    }
}

impl FileLine {
    /// While a line of this text is some FileLine's, it holds the `part` of that one.
    fn mark(&self, line: &str) -> Result<Note> {
        self.file.note(&format!("\n{line}"))
    }

    /// The `part` of another FileLine that has written this line.
    fn rival(&self, line: &str) -> Result<Option<String>> {
        Ok(self.mark(line)?.read::<String>()?.filter(|part| part != self.part()))
    }

    fn clash(&self, rival: &str) -> Error {
        Error::conflict(format!(
            "`match` fits the line of {} that the FileLine for `{rival}` has written",
            self.file.path
        ))
        .field("match")
        .help("the two would undo each other; if that one has left the manifests, keep its `line` or its `match` for one apply")
    }

    fn part(&self) -> &str {
        self.pattern.as_ref().unwrap_or(&self.line)
    }
}

impl Kind for FileLine {
    const FACTS: Facts = Facts::primary("FileLine", "filelines", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "The file's absolute path.")])
        .identity(Identity::Assigned);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut spec = document.spec.clone();
        let part = if spec.pattern.is_some() { "match" } else { "line" };
        if !["path", "validate", "before", part].iter().all(|field| document.is_known(field)) {
            return Ok(Wanted::new(&spec));
        }
        // As a block scalar of YAML ends.
        spec.line = spec.line.trim_end_matches('\n').into();
        check_line("line", &spec.line)?;
        compile("match", spec.pattern.as_deref())?;
        compile("before", spec.before.as_deref())?;
        Ok(spec.file.locate()?.claim(&spec, "line", spec.part()))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let spec = &target.spec;
        let lines = lines(&spec.file.read(target)?.unwrap_or_default());
        let mut found = find(target, &lines)?.map(|at| bare(&lines[at]));
        // After an edit of `match` it is no stranger's, and goes before this one is made.
        if target.applied.is_none()
            && found == Some(&spec.line)
            && spec.mark(&spec.line)?.exists()?
        {
            found = None;
        }
        let Some(line) = found.filter(|line| !is_comment(line) || is_ours(target, line)) else {
            return Ok(None);
        };
        if target.applied.is_some()
            && !is_ours(target, line)
            && let Some(rival) = spec.rival(line)?
        {
            return Err(spec.clash(&rival));
        }
        let mut found = Observed::new(Self { line: line.into(), ..spec.clone() });
        let copies = lines.iter().filter(|line| is_ours(target, line)).count();
        if copies > 1 && target.applied.is_some() && !target.adopted {
            found = found.loss("someone has added the same line again, and that may be lost too");
        }
        spec.file.remark(target, &spec.file.note(spec.part())?, "line", found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let (note, before) =
            (spec.file.note(spec.part())?, compile("before", spec.before.as_deref())?);
        spec.file.edit(|text| {
            let mut lines = lines(text);
            let found = find(&change.target, &lines)?;
            let mut replaced = found.map(|at| bare(&lines[at]).to_owned());
            if let Some(line) = &replaced
                && let Some(rival) = spec.rival(line)?
            {
                // The same line is taken over, as after a rename.
                if *line != spec.line {
                    return Err(spec.clash(&rival));
                }
                replaced = spec.file.note(&rival)?.read()?.flatten();
            }
            note.begin(change, &replaced)?;
            spec.mark(&spec.line)?.write(&spec.part())?;
            let anchor = lines
                .iter()
                .position(|line| before.as_ref().is_some_and(|it| it.is_match(bare(line))));
            match found {
                Some(at) => replace(&mut lines[at], &spec.line),
                None => lines.insert(anchor.unwrap_or(lines.len()), spec.line.clone()),
            }
            Ok(join(&lines))
        })?;
        let old = change.target.applied.as_ref().and_then(|it| it.get("line")?.as_str());
        if let Some(old) = old.filter(|old| *old != spec.line) {
            spec.mark(old)?.erase()?;
        }
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let note = target.spec.file.note(target.spec.part())?;
        if target.spec.rival(&target.spec.line)?.is_some() {
            return note.erase();
        }
        target.spec.mark(&target.spec.line)?.erase()?;
        let replaced = note.read::<Option<String>>()?;
        target.spec.file.undo(&note, |text| {
            let mut lines = lines(text);
            match (lines.iter().position(|line| is_ours(target, line)), &replaced) {
                (Some(at), Some(Some(old))) => replace(&mut lines[at], old),
                _ if !target.adopted || replaced.is_some() => {
                    lines.retain(|line| !is_ours(target, line))
                }
                _ => {}
            }
            Ok(join(&lines))
        })
    }
}

export_kind!(FileLine);
