//! The Kind `FileBlock`.

use std::ops::Range;

use delonix_sdk::prelude::*;
use delonix_shared_edit::{EditedFile, join, lines};
use delonix_shared_machine::check_line;

/// Lines between two markers, in a file that is otherwise not ours. A new block goes at the end.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = ["path"], "x-delonix-reads-fields" = true, "examples" = [
    { "path": "out/hosts", "content": "10.0.0.5 db\n10.0.0.6 cache\n", "create": true },
    { "path": "out/hosts", "content": "10.0.0.7 db\n", "marker": "; {mark} servers", "create": true },
]))]
struct FileBlock {
    #[serde(flatten)]
    file: EditedFile,
    /// The lines.
    #[spec(hot)]
    content: String,
    /// The line before and after them, in which `{mark}` is BEGIN or END. By default `# {mark} delonix NAME`.
    #[serde(default)]
    marker: String,
}

impl FileBlock {
    fn markers(&self) -> [String; 2] {
        ["BEGIN", "END"].map(|mark| self.marker.replace("{mark}", mark))
    }

    /// The lines between the markers.
    fn find(&self, lines: &[String]) -> Result<Option<Range<usize>>> {
        let places = |marker: String| {
            Vec::from_iter((0..lines.len()).filter(|&at| lines[at].trim() == marker.trim()))
        };
        match &self.markers().map(places).each_ref().map(Vec::as_slice) {
            [[], []] => Ok(None),
            [[begin], [end]] if begin < end => Ok(Some(begin + 1..*end)),
            _ => Err(Error::conflict(format!(
                "{} does not have each of its markers once, and in order",
                self.file.path
            ))
            .field("marker")
            .help("mend the file, since it is not known where the block ends")),
        }
    }
}

impl Kind for FileBlock {
    const FACTS: Facts = Facts::primary("FileBlock", "fileblocks", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "The file's absolute path.")])
        .identity(Identity::Assigned);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut spec = document.spec.clone();
        if spec.marker.is_empty() {
            spec.marker = format!("# {{mark}} delonix {}", document.key.name);
        }
        if document.is_known("content") {
            spec.content = join(&lines(&spec.content.replace("\r\n", "\n")));
        }
        if !["path", "validate", "marker"].iter().all(|field| document.is_known(field)) {
            return Ok(Wanted::new(&spec));
        }
        check_line("marker", &spec.marker)?;
        if !spec.marker.contains("{mark}") {
            return Err(Error::invalid(
                "`marker` has no `{mark}`, so its two lines would be the same",
            )
            .field("marker"));
        } else if !matches!(spec.find(&lines(&spec.content)), Ok(None)) {
            return Err(
                Error::invalid("`content` holds one of the block's own markers").field("content")
            );
        }
        Ok(spec.file.locate()?.claim(&spec, "block", &spec.marker))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let spec = &target.spec;
        let lines = lines(&spec.file.read(target)?.unwrap_or_default());
        let Some(block) = spec.find(&lines)? else { return Ok(None) };
        let found = Observed::new(Self {
            content: join(&lines[block]).replace("\r\n", "\n"),
            ..spec.clone()
        });
        spec.file.remark(target, &spec.file.note(&spec.marker)?, "content", found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let (note, content) = (spec.file.note(&spec.marker)?, lines(&spec.content));
        spec.file.edit(|text| {
            let mut lines = lines(text);
            let found = spec.find(&lines)?;
            note.begin(change, &found.clone().map(|block| &lines[block]))?;
            let block = found.unwrap_or_else(|| {
                lines.extend(spec.markers());
                lines.len() - 1..lines.len() - 1
            });
            lines.splice(block, content.iter().cloned());
            Ok(join(&lines))
        })?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let note = target.spec.file.note(&target.spec.marker)?;
        let replaced = note.read::<Option<Vec<String>>>()?.flatten();
        target.spec.file.undo(&note, |text| {
            let mut lines = lines(text);
            match (target.spec.find(&lines)?, &replaced) {
                (Some(block), _) if !target.adopted => _ = lines.drain(block.start - 1..=block.end),
                (Some(block), Some(old)) => _ = lines.splice(block, old.iter().cloned()),
                _ => {}
            }
            Ok(join(&lines))
        })
    }
}

export_kind!(FileBlock);
