//! The Kind `Group`.

use delonix_sdk::accounts;
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Before, is_false};

/// A local group. Its members name it in their own `groups`.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "name": "developers", "gid": 2500 },
    { "name": "backups", "gid": 600, "system": true },
]))]
struct Group {
    /// Its name; by default the document's.
    #[serde(default)]
    name: String,
    /// Its number. The system picks one if unset.
    #[spec(hot)]
    #[schemars(range(min = 1))]
    gid: Option<u32>,
    /// A new group gets a number below those of people.
    #[spec(hot, write_only)]
    #[serde(default, skip_serializing_if = "is_false")]
    system: bool,
}

impl Group {
    fn id(&self) -> String {
        format!("group:{}", self.name)
    }

    fn for_host(&self) -> accounts::Group {
        accounts::Group {
            name: self.name.clone(),
            gid: self.gid,
            system: self.system,
            extras: String::new(),
        }
    }

    fn find(&self) -> Result<Option<Self>> {
        Ok(accounts::get_group(&self.name)?.map(|it| Self {
            name: it.name,
            gid: it.gid,
            system: self.system,
        }))
    }
}

impl Kind for Group {
    const FACTS: Facts = Facts::primary("Group", "groups", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system")
        .outputs(&[("name", "Its name."), ("gid", "Its number.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if document.spec.name.is_empty() {
            document.spec.name.clone_from(&document.key.name);
        }
        let (group, wanted) = (&document.spec, Wanted::new(&document.spec).after_every("Package"));
        if !document.is_known("name") {
            return Ok(wanted);
        } else if !document.is_lookup() {
            accounts::check_group(&group.for_host()).map_err(|error| error.field("name"))?;
        }
        Ok(wanted.id(group.id()).output("name", group.name.clone()).output("gid", group.gid))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let shown =
            |now: Self| Ok(Before::of(&now.id()).shown(target, &now)?.output("gid", now.gid));
        target.spec.find()?.map(shown).transpose()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let group = change.spec();
        let now =
            group.find()?.unwrap_or(Self { name: group.name.clone(), gid: None, system: false });
        accounts::put_group(&Before::of(&group.id()).begin(change, &now)?.for_host())?;
        Ok(change.applied().output("gid", group.find()?.and_then(|it| it.gid)))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (group, before) = (&target.spec, Before::of(&target.spec.id()));
        if !target.adopted {
            accounts::remove_group(&group.name)?;
        } else if let (Some(_), Some(old)) = (group.find()?, before.restored(target)?) {
            accounts::put_group(&old.for_host())?;
        }
        before.note.erase()
    }
}

impl Discover for Group {
    const NAMED_BY: &[&str] = &["name"];

    /// The system's groups and users' own are left out.
    fn list() -> Result<Vec<Observed<Self>>> {
        let (users, mut all) = (accounts::users()?, Vec::new());
        for name in accounts::groups()?.into_iter().filter(|name| !users.contains(name)) {
            let found = accounts::get_group(&name)?.filter(|it| !it.system);
            all.extend(found.map(|it| Observed::new(Self { name, gid: it.gid, system: false })));
        }
        Ok(all)
    }
}

export_kind!(Group, discover);
