//! What the model believes of the manifest, the disk and the state.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::support::document;

const PASSWORD: &str = "hunter2-marked";

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub text: String,
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(usize),
    Password,
    /// Of an earlier document, so that there is no cycle.
    DigestOf(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub name: String,
    pub path: String,
    pub content: Content,
    pub mode: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub path: String,
    pub interrupted: bool,
    /// The text that was last applied, unless a change has been begun since.
    pub written: Option<String>,
    /// What an interrupted create was writing. Anything else in its place is a stranger's.
    pub creating: Option<File>,
}

#[derive(Clone, Debug, Default)]
pub struct Kept {
    pub text: Option<String>,
    pub mode: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct World {
    pub documents: Vec<Document>,
    /// How often the Secret has been edited.
    pub password: usize,
    /// Which of those values the state holds, if that is certain.
    pub stored_password: Option<usize>,
    pub disk: BTreeMap<String, File>,
    pub records: BTreeMap<String, Record>,
    /// By the path of each adopted file, what has been kept of it. A kill decides how much that is.
    pub kept: BTreeMap<String, Kept>,
    /// A stranger took the place of an interrupted create. The Kind is not asked to remove that,
    /// so its temporary file and the parents made for it may stay.
    pub may_have_litter: bool,
}

impl World {
    pub fn document(&self, name: &str) -> Option<&Document> {
        self.documents.iter().find(|it| it.name == name)
    }

    /// The name under which the state has a path.
    pub fn holder(&self, path: &str) -> Option<&String> {
        self.records.iter().find(|(_, record)| record.path == path).map(|(name, _)| name)
    }

    /// With each record under the name of the document that has its path. The two trade records.
    pub fn with_moves(&self) -> Self {
        let mut world = self.clone();
        for Document { name, path, .. } in &self.documents {
            if let Some(holder) = world.holder(path).filter(|it| *it != name).cloned() {
                let [theirs, ours] = [&holder, name].map(|it| world.records.remove(it));
                world.records.extend(
                    [(name.clone(), theirs), (holder, ours)]
                        .into_iter()
                        .filter_map(|(name, it)| Some((name, it?))),
                );
            }
        }
        world
    }

    /// Whether a record's file has text that we did not write.
    pub fn holds_foreign_text(&self, name: &str) -> bool {
        let Record { path, written, .. } = &self.records[name];
        let is_rewritten = self.kept.get(path).is_none_or(|kept| kept.text.is_some());
        is_rewritten
            && self.owns(path)
            && written.as_ref().is_some_and(|text| *text != self.disk[path].text)
    }

    /// What the removal of an adopted file leaves.
    pub fn put_back(&self, path: &str, kept: &Kept) -> Option<File> {
        let now = self.disk.get(path);
        let text = kept.text.clone().or(now.map(|it| it.text.clone()))?;
        Some(File { text, mode: kept.mode.or(now.map(|it| it.mode))? })
    }

    /// Whether a file is there, and is the stack's.
    pub fn owns(&self, path: &str) -> bool {
        let (Some(file), Some(name)) = (self.disk.get(path), self.holder(path)) else {
            return false;
        };
        self.records[name].creating.as_ref().is_none_or(|ours| ours == file)
    }

    pub fn wanted(&self, document: &Document) -> File {
        let text = match &document.content {
            Content::Text(number) => format!("text {number}"),
            Content::Password => password(self.password),
            Content::DigestOf(name) => {
                format!("sha256:{}", digest(&self.wanted(self.document(name).unwrap()).text))
            }
        };
        File { text, mode: document.mode }
    }

    /// A document, and all that it refers to, directly or not.
    pub fn lineage<'a>(&'a self, document: &'a Document) -> impl Iterator<Item = &'a Document> {
        std::iter::successors(Some(document), move |it| match &it.content {
            Content::DigestOf(name) => self.document(name),
            _ => None,
        })
    }

    /// What may be in no output and no state: any password so far, or its digest.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        (0..=self.password).map(|it| digest(&password(it))).chain([PASSWORD.into()])
    }

    pub fn manifest(&self) -> Vec<String> {
        let file = |Document { name, path, content, mode }: &Document| {
            let content = match content {
                Content::Text(number) => format!("text {number}"),
                Content::Password => "${secret.vault.password}".into(),
                Content::DigestOf(name) => format!("${{ref.File/{name}.digest}}"),
            };
            document(
                "File",
                name,
                &format!("path: {path}, content: '{content}', mode: '0{mode:o}'"),
            )
        };
        let values = format!("stringData: {{ password: {} }}", password(self.password));
        let mut documents = Vec::from_iter(self.documents.iter().map(file));
        documents.push(document("Secret", "vault", &values));
        // Their order then says nothing of what depends on what.
        documents.sort();
        documents
    }
}

pub fn password(edition: usize) -> String {
    format!("{PASSWORD}-{edition}")
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
