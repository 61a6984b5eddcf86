//! The Kind `Cron`.

use std::collections::BTreeMap;

use delonix_sdk::files::{Access, Attributes, Entry};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Kept, check_line, order, recognise};

const NICKNAMES: [&str; 8] =
    ["@reboot", "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const DAYS: &str = "sun mon tue wed thu fri sat";
/// Each field's least and greatest number, and the names that it takes.
const FIELDS: [(u8, u8, &str); 5] =
    [(0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, MONTHS), (0, 7, DAYS)];

/// A job for cron, in a file of its own in /etc/cron.d.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "name": "backup", "schedule": "30 2 * * mon-fri", "command": "tar -czf /var/backups/etc-$(date +%F).tgz /etc" },
    { "name": "report", "schedule": "@daily", "command": "df -h", "user": "nobody", "env": { "MAILTO": "root" } },
]))]
struct Cron {
    /// The file's name; by default the document's. cron passes over a name with a dot.
    #[serde(default)]
    name: String,
    /// Five fields as in crontab(5), or a word such as `@daily`.
    #[spec(hot)]
    schedule: String,
    /// One line for `sh`. A `%` in it is a `%`.
    #[spec(hot)]
    #[schemars(length(min = 1))]
    command: String,
    /// Who runs it.
    #[spec(hot)]
    #[serde(default = "root")]
    user: String,
    /// Its environment.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
}

fn root() -> String {
    "root".into()
}

fn is_word(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
}

/// cron says nothing of a schedule that it cannot read, and never runs the job.
fn is_schedule(schedule: &str) -> bool {
    let is_field = |(field, (least, most, names)): (&str, (u8, u8, &str))| {
        let value = |it: &str| {
            let named = (least..)
                .zip(names.split_whitespace())
                .find(|(_, name)| name.eq_ignore_ascii_case(it));
            it.parse().ok().filter(|it| (least..=most).contains(it)).or(named.map(|it| it.0))
        };
        field.split(',').all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let is_range = match range.split_once('-') {
                // One that runs backwards is empty.
                Some((first, last)) => value(first).zip(value(last)).is_some_and(|it| it.0 <= it.1),
                None => range == "*" || range == part && value(range).is_some(),
            };
            is_range && step.parse::<u8>().is_ok_and(|step| step > 0)
        })
    };
    // `parse` takes a leading `+`, and cron does not.
    NICKNAMES.contains(&schedule)
        || !schedule.contains('+')
            && schedule.split(' ').count() == FIELDS.len()
            && schedule.split(' ').zip(FIELDS).all(is_field)
}

/// cron passes over a file that is another user's, or that others may write.
fn is_trusted(entry: &Entry) -> bool {
    let is_own = entry.uid == 0
        || files::check_attributes(Attributes { uid: Some(entry.uid), ..Attributes::KEEP }).is_ok();
    is_own && entry.mode & 0o022 == 0
}

impl Cron {
    fn path(&self) -> String {
        format!("/etc/cron.d/{}", self.name)
    }

    fn text(&self) -> String {
        let env: String =
            self.env.iter().map(|(name, value)| format!("{name}=\"{value}\"\n")).collect();
        let command = self.command.replace('%', "\\%");
        format!(
            "# Written by delonix-host, which undoes any edit.\n{env}{} {} {command}\n",
            self.schedule, self.user
        )
    }

    fn check(&self) -> Result<()> {
        let invalid = |field, problem: &str| Err(Error::invalid(problem).field(field));
        check_line("command", &self.command)?;
        self.env.values().try_for_each(|value| check_line("env", value))?;
        if !is_word(&self.name, "-_") {
            invalid("name", "cron reads only a file whose name is letters, digits, `-` and `_`")
        } else if !is_schedule(&self.schedule) {
            invalid(
                "schedule",
                "a schedule is minute, hour, day, month and weekday, as in `30 2 * * *`, and a range goes upwards",
            )
        } else if self.command.contains("\\%") {
            invalid("command", "write `%` as it is, with no backslash")
        } else if !is_word(&self.user, "-_.") {
            invalid("user", "it is not a user's name")
        } else if !self.env.iter().all(|(name, value)| is_word(name, "_") && !value.contains('"')) {
            invalid(
                "env",
                "a variable's name is letters, digits and `_`, and cron takes no `\"` in its value",
            )
        } else {
            Ok(())
        }
    }
}

impl Kind for Cron {
    const FACTS: Facts = Facts::primary("Cron", "crons", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system");

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        let job = &mut document.spec;
        if job.name.is_empty() {
            job.name.clone_from(&document.key.name);
        }
        if !document.unknown.is_empty() {
            return Ok(Wanted::new(job));
        }
        job.schedule = Vec::from_iter(job.schedule.split_whitespace()).join(" ");
        job.command = job.command.trim().into();
        job.check()?;
        let location = files::resolve(&job.path(), Access::Write)?;
        let user = files::user_id(&job.user)
            .err()
            .map(|_| Dependency::Maker(format!("user:{}", job.user)));
        Ok(order::last(Wanted::new(job).id(location.id()).after(user)))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let path = target.spec.path();
        let (Some(text), Some(entry)) = (files::read(&path)?, files::stat(&path)?) else {
            return Ok(None);
        };

        let found =
            recognise(target, |job| Ok(job.text().as_bytes() == text && is_trusted(&entry)))?;
        Kept::remark(&path, target, found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (job, path) = (change.spec(), change.spec().path());
        let attributes = Attributes { mode: Some(0o600), ..Attributes::KEEP };
        Kept::around(&path, change, attributes, true, || {
            if files::stat(&path)?.is_some_and(|entry| !is_trusted(&entry)) {
                files::remove(&path)?;
            }
            files::write_with(&path, job.text(), attributes)
        })?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let path = target.spec.path();
        if target.adopted { Kept::of(&path)?.restore() } else { files::remove(&path) }
    }
}

export_kind!(Cron);
