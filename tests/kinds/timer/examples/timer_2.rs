//! Version 2 renames two fields, keeps `every` in seconds, and has other ids and outputs.

use delonix_sdk::prelude::*;

#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [{ "path": "backup", "every": "5m", "comment": "nightly" }]))]
struct Timer {
    #[spec(renamed_from = "file")]
    path: String,
    every: String,
    #[spec(hot, renamed_from = "note")]
    comment: String,
}

impl Kind for Timer {
    const FACTS: Facts =
        timer::FACTS.version("2.0.0").stored_version(2).outputs(&[("seconds", "Its period.")]);

    fn desired(Document { mut spec, .. }: Document<Self>) -> Result<Wanted<Self>> {
        let seconds = seconds(&spec.every)?;
        spec.every = format!("{seconds}s");
        Ok(Wanted::new(&spec).id(format!("file:{}", spec.path)).output("seconds", seconds))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let path = target.spec.path.clone();
        let Some((every, comment)) = timer::read(&path)? else { return Ok(None) };
        Ok(Some(Observed::new(Self { path, every: format!("{}s", seconds(&every)?), comment })))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let Self { path, every, comment } = change.spec();
        timer::write(path, every, comment)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        files::remove(&target.spec.path)
    }

    /// Fails on its own answer, in which `file` is `path` by the time that it is stored.
    fn upgrade(_: u32, stored: &mut Stored) -> Result<()> {
        let text = |name: &str| {
            let text = stored.applied.get(name).and_then(Value::as_str);
            text.ok_or_else(|| Error::failed(format!("no `{name}` is stored")))
        };
        let seconds = seconds(text("every")?)?;
        stored.id = Some(format!("file:{}", text("file")?));
        stored.applied.insert("every".into(), format!("{seconds}s").into());
        stored.outputs = Fields::from_iter([("seconds".into(), seconds.into())]);
        Ok(())
    }
}

fn seconds(period: &str) -> Result<u64> {
    let count = |unit| period.strip_suffix(unit)?.parse::<u32>().ok().map(u64::from);
    let seconds = count('s').or(count('m').map(|minutes| minutes * 60));
    seconds.ok_or_else(|| Error::invalid(format!("{period:?} is not minutes or seconds")))
}

export_kind!(Timer);
