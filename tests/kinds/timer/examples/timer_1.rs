//! Version 1 keeps `every` as it was written.

use delonix_sdk::prelude::*;

#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [{ "file": "backup", "every": "5m", "note": "nightly" }]))]
struct Timer {
    file: String,
    every: String,
    #[spec(hot)]
    note: String,
}

impl Kind for Timer {
    const FACTS: Facts =
        timer::FACTS.version("1.0.0").outputs(&[("every", "Its period, as written.")]);

    fn desired(Document { spec, .. }: Document<Self>) -> Result<Wanted<Self>> {
        Ok(Wanted::new(&spec).id(format!("timer:{}", spec.file)).output("every", spec.every))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let file = target.spec.file.clone();
        Ok(timer::read(&file)?.map(|(every, note)| Observed::new(Self { file, every, note })))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let Self { file, every, note } = change.spec();
        timer::write(file, every, note)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        files::remove(&target.spec.file)
    }
}

export_kind!(Timer);
