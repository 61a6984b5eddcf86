//! A file of which several resources each edit a part.

mod text;

use delonix_sdk::files::{Access, EntryType, Location};
use delonix_sdk::prelude::*;
use delonix_sdk::programs::{self, Candidate};
use delonix_shared_machine::{Note, check_validator, digest_of, is_false, order, short_digest};

use text::Style;
pub use text::{join, lines};

const MOST_LINKS: usize = 40;

/// The fields `path`, `create` and `validate`, to flatten into a spec.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
pub struct EditedFile {
    /// The file. A relative path starts at the project, and a symbolic link is followed.
    #[schemars(length(min = 1))]
    pub path: String,
    /// Make the file if it is missing, and then remove it once it is empty again.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    pub create: bool,
    /// One of the project's `programs`, which checks the edited file as `{path}` before it takes the old one's place.
    #[spec(hot)]
    pub validate: Option<String>,
}

/// An edit's place, as `desired` has found it.
pub struct EditPlace {
    location: Location,
    file: Dependency,
}

impl EditPlace {
    /// `part` tells this edit from the file's others of its `sort`.
    pub fn id(&self, sort: &str, part: &str) -> String {
        format!("{sort}:{}#{}", self.location.name, short_digest(part))
    }

    pub fn claim<S: Serialize>(&self, spec: &S, sort: &str, part: &str) -> Wanted<S> {
        let wanted = Wanted::new(spec).id(self.id(sort, part)).after([self.file.clone()]);
        order::at(wanted, &self.location, Vec::new()).output("path", self.location.absolute.clone())
    }
}

impl EditedFile {
    /// For `desired`: puts `path` in its normal form.
    pub fn locate(&mut self) -> Result<EditPlace> {
        let validator = self.validate.as_deref().map(check_validator).transpose();
        let followed = follow(&self.path).map_err(|error| error.field("path"));
        let ((location, exists), _) = Error::both(followed, validator)?;
        self.path.clone_from(&location.name);
        let file = if exists || self.create {
            Dependency::Claimant(location.id())
        } else {
            Dependency::Maker(location.id())
        };
        Ok(EditPlace { location, file })
    }

    /// Where an edit keeps what it has replaced.
    pub fn note(&self, part: &str) -> Result<Note> {
        Ok(Note::on(&files::resolve(&self.path, Access::Read)?, &format!("#{part}")))
    }

    /// It exists if the file was there, empty, before the first edit.
    fn was_empty(&self) -> Result<Note> {
        self.note("\0empty")
    }

    /// For `actual`: the text, in which every line ends in `\n`.
    pub fn read<S>(&self, target: &Target<S>) -> Result<Option<String>> {
        let absolute = files::resolve(&self.path, Access::Read)?.absolute;
        let writes_it_all = |it: &&delonix_sdk::Input| {
            it.outputs.get("path").is_some_and(|path| *path == absolute)
                && it
                    .fields
                    .iter()
                    .any(|field| ["content", "source", "sha256", "absent"].contains(&&**field))
                && !["FileLine", "FileBlock", "FileKey"].contains(&&*it.key.kind)
        };
        if let Some(writer) =
            target.inputs.iter().find(writes_it_all).filter(|_| target.is_declared())
        {
            return Err(Error::conflict(format!(
                "{}/{} writes all of {}, and would undo this edit",
                writer.key.kind, writer.key.name, self.path
            ))
            .field("path")
            .help("make the edit there"));
        }
        Ok(files::read_text(&self.path)?.map(|saved| Style::read(&saved).1))
    }

    /// For `actual`: as [`Note::remark`]. It also hides `field`, which holds text from the file, if
    /// the file is private.
    pub fn remark<S: Serialize>(
        &self,
        target: &Target<S>,
        note: &Note,
        field: &str,
        found: Observed<S>,
    ) -> Result<Observed<S>> {
        let found = if files::is_private(&self.path)? { found.private(&[field]) } else { found };
        note.remark(target, found)
    }

    /// Edits the text. If someone else writes meanwhile, `change` is given theirs, and asked again.
    pub fn edit(&self, mut change: impl FnMut(&str) -> Result<String>) -> Result<()> {
        loop {
            let saved = files::read_text(&self.path)?;
            if saved.is_none() && !self.create {
                return Err(Error::invalid(format!("{} does not exist", self.path))
                    .field("path")
                    .help("to make it, set `create: true`"));
            }
            let (style, text) = Style::read(saved.as_deref().unwrap_or_default());
            let edited = change(&text)?;
            if edited == text {
                return Ok(());
            }
            let contents = style.write(&edited).into_bytes();
            if let Some(program) = &self.validate {
                programs::validate(program, &self.path, &Candidate::Contents(contents.clone()))?;
            }
            if self.create && saved.as_deref() == Some("") {
                self.was_empty()?.write(&())?;
            }
            if files::swap(&self.path, saved.map(digest_of).as_deref(), &contents)? {
                return Ok(());
            }
        }
    }

    /// For `remove`. It does nothing to a file that is gone.
    pub fn undo(&self, note: &Note, change: impl FnMut(&str) -> Result<String>) -> Result<()> {
        if files::stat(&self.path)?.is_some() {
            // The program may have left the project with the resource.
            Self { validate: None, create: true, ..self.clone() }.edit(change)?;
            if self.create && files::stat(&self.path)?.is_some_and(|entry| entry.size == 0) {
                match self.was_empty()? {
                    theirs if theirs.exists()? => theirs.erase()?,
                    _ => files::remove(&self.path)?,
                }
            }
        }
        note.erase()
    }
}

/// A write would replace a link, and not edit its file. Also says whether that file exists.
fn follow(path: &str) -> Result<(Location, bool)> {
    let mut location = files::resolve(path, Access::Write)?;
    for _ in 0..MOST_LINKS {
        match files::stat(&location.name)?.map(|entry| entry.entry_type) {
            Some(EntryType::Symlink) => {}
            found => return Ok((location, found.is_some())),
        }
        let target = files::read_link(&location.name)?.unwrap_or_default();
        let folder = location
            .absolute
            .rsplit_once('/')
            .filter(|_| !target.starts_with('/'))
            .map_or("", |it| it.0);
        location = files::resolve(&format!("{folder}/{target}"), Access::Write)?;
    }
    Err(Error::invalid(format!("{path} is a loop of symbolic links")))
}
