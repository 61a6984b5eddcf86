use delonix_sdk::prelude::*;

/// A line of text shown at login.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
struct Banner {
    /// Where the text is kept.
    path: String,
    #[spec(hot)]
    text: String,
}

impl Kind for Banner {
    const FACTS: Facts = Facts::primary("Banner", "banners", "example.org/v1");

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let path = target.spec.path.clone();
        Ok(files::read_text(&path)?.map(|text| Observed::new(Self { path, text })))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        files::write(&change.spec().path, &change.spec().text)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        files::remove(&target.spec.path)
    }
}

export_kind!(Banner);
