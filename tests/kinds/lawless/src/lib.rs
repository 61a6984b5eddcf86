//! A Kind that keeps the laws. Each file in `examples/` is a component of it with one bad habit.

use std::marker::PhantomData;

use delonix_sdk::prelude::*;

pub const FACTS: Facts = Facts::primary("Note", "notes", "example.org/v1");

/// A text in a file.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[serde(bound = "")]
#[schemars(bound = "", extend("examples" = [
    { "path": "monday", "text": "water the plants", "password": "first-secret" },
    { "path": "tuesday", "text": "feed the cat" },
]))]
pub struct Note<H> {
    pub path: String,
    #[spec(hot)]
    pub text: String,
    #[spec(hot, sensitive, write_only)]
    password: Option<String>,
    #[serde(skip)]
    habits: PhantomData<H>,
}

/// The defaults are the good ones.
pub trait Habits: Sized {
    const FACTS: Facts = FACTS;

    fn desired(note: Note<Self>) -> Wanted<Note<Self>> {
        Wanted::new(&note)
    }

    fn read(note: &Note<Self>) -> Result<Option<String>> {
        files::read_text(&note.path)
    }

    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        note.write()
    }

    fn presence(note: &Note<Self>) -> Result<Status> {
        note.status()
    }

    fn remove(note: &Note<Self>) -> Result<()> {
        files::remove(&note.path)
    }
}

impl<H> Note<H> {
    pub fn write(&self) -> Result<()> {
        files::write(&self.path, &self.text)
    }

    pub fn status(&self) -> Result<Status> {
        Ok(files::stat(&self.path)?.map_or(Status::Absent, |_| Status::Ready("written".into())))
    }
}

impl<H: Habits> Kind for Note<H> {
    const FACTS: Facts = H::FACTS;

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        Ok(H::desired(document.spec))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let path = target.spec.path.clone();
        let found = |text| Self { path, text, password: None, habits: PhantomData };
        Ok(H::read(&target.spec)?.map(found).map(Observed::new))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        H::converge(change.spec(), change.action)?;
        Ok(change.applied())
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        H::presence(&target.spec)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        H::remove(&target.spec)
    }
}

pub fn random_name() -> String {
    context::random(8).iter().map(|byte| format!("{byte:02x}")).collect()
}
