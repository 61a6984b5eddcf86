//! The Kind `User`.

use delonix_sdk::accounts;
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Before, Note, is_false, order};

/// A local user. What is unset is left alone, or gets the system's default.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "name": "deploy", "shell": "/bin/bash", "groups": ["adm"], "comment": "Deployments", "passwordHash": "!", "removeHome": true },
    { "name": "app", "uid": 650, "system": true, "shell": "/bin/false", "groups": ["staff"], "comment": "The application" },
]))]
#[serde(rename_all = "camelCase")]
struct User {
    /// Its name; by default the document's.
    #[serde(default)]
    name: String,
    /// Its number.
    #[spec(hot)]
    #[schemars(range(min = 1))]
    uid: Option<u32>,
    /// Its primary group. A new user gets one of its own name.
    #[spec(hot)]
    group: Option<String>,
    /// Further groups. It leaves one that is taken out of this list, and stays in any other.
    #[spec(hot, set)]
    #[serde(default)]
    groups: Vec<String>,
    /// Its login shell.
    #[spec(hot)]
    shell: Option<String>,
    /// Its home. It is made with the user, and a change here does not move it.
    #[spec(hot)]
    home: Option<String>,
    /// Its full name or purpose.
    #[spec(hot)]
    comment: Option<String>,
    /// As `openssl passwd -6` prints it, or `!` for none.
    #[spec(hot, sensitive)]
    #[schemars(pattern(r"^[$!*]"))]
    password_hash: Option<String>,
    /// A new user gets a number below those of people, no login shell, and no home unless one is named.
    #[spec(hot, write_only)]
    #[serde(default, skip_serializing_if = "is_false")]
    system: bool,
    /// Its removal deletes its home too, if that is still the one that it was made with.
    #[spec(hot, write_only)]
    #[serde(default, skip_serializing_if = "is_false")]
    remove_home: bool,
}

impl User {
    fn id(&self) -> String {
        format!("user:{}", self.name)
    }

    fn for_host(&self) -> accounts::User {
        let Self { name, uid, group, groups, shell, home, comment, password_hash, system, .. } =
            self.clone();
        accounts::User {
            name,
            uid,
            group,
            groups,
            shell,
            home,
            comment,
            password_hash,
            system,
            extras: String::new(),
        }
    }

    fn find(&self) -> Result<Option<Self>> {
        Ok(accounts::get_user(&self.name)?.map(|found| {
            let accounts::User { uid, group, groups, shell, home, comment, password_hash, .. } =
                found;
            Self { uid, group, groups, shell, home, comment, password_hash, ..self.clone() }
        }))
    }

    /// `userdel` takes the group of the user's name too, so one that was there before is noted.
    fn own_group(&self) -> Note {
        Note::of(&format!("the group of {}", self.name))
    }

    fn first_home(&self) -> Note {
        Note::of(&format!("the home of {}", self.name))
    }

    fn with_outputs(self, found: Observed<Self>) -> Observed<Self> {
        found.output("uid", self.uid).output("home", self.home)
    }
}

fn applied_groups(target: &Target<User>) -> Vec<String> {
    let applied = target.applied.as_ref().and_then(|it| it.get("groups").cloned());
    applied.and_then(|groups| serde_json::from_value(groups).ok()).unwrap_or_default()
}

impl Kind for User {
    const FACTS: Facts = Facts::primary("User", "users", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system")
        .outputs(&[("name", "Its name."), ("uid", "Its number."), ("home", "Its home.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if document.spec.name.is_empty() {
            document.spec.name.clone_from(&document.key.name);
        }
        document.spec.groups.sort();
        document.spec.groups.dedup();
        let user = &document.spec;
        let groups = user.groups.iter().chain(&user.group).chain([&user.name]);
        let wanted = order::after_all(Wanted::new(user), &["Package", "Mount"])
            .after(groups.map(|name| Dependency::Claimant(format!("group:{name}"))));
        if !document.is_known("name") {
            return Ok(wanted);
        } else if !document.is_lookup() {
            let is_known = ["group", "groups", "shell", "home", "comment"]
                .iter()
                .all(|field| document.is_known(field));
            let known = if is_known { user.for_host() } else { accounts::User::named(&user.name) };
            accounts::check_user(&accounts::User { password_hash: None, ..known })?;
        }
        let wanted = wanted.id(user.id()).output("name", user.name.clone());
        Ok(wanted.output("uid", user.uid).output("home", user.home.clone()))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let user = &target.spec;
        let Some(mut now) = user.find()? else {
            for group in user
                .groups
                .iter()
                .chain(&user.group)
                .filter(|it| target.applied.is_none() && **it != user.name)
            {
                accounts::get_group(group)?.ok_or_else(|| {
                    Error::invalid(format!("there is no group {group}"))
                        .help("declare it, as a Group")
                })?;
            }
            return Ok(None);
        };
        if user.password_hash.is_some() && now.password_hash.is_none() {
            return Err(Error::failed("only root can read a password's hash")
                .help("run delonix-host with sudo"));
        }
        now.password_hash
            .take_if(|_| user.password_hash.is_none() && !target.was_applied("passwordHash"));
        now.groups.retain(|group| {
            target.is_lookup()
                || user.groups.contains(group)
                || applied_groups(target).contains(group)
        });
        let found = Before::of(&user.id()).shown(target, &now)?.private(&["passwordHash"]);
        Ok(Some(now.with_outputs(found)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (user, found) = (change.spec(), change.spec().find()?);
        if found.is_none()
            && let Some(group) = accounts::get_group(&user.name)?
        {
            user.own_group().begin(change, &group.gid)?;
        }
        // A password that is taken out must not go on working.
        let new =
            Self { name: user.name.clone(), password_hash: Some("!".into()), ..Self::default() };
        let goal = Before::of(&user.id()).begin(change, &found.unwrap_or(new))?;
        let leave = Vec::from_iter(
            applied_groups(&change.target).into_iter().filter(|it| !user.groups.contains(it)),
        );
        accounts::put_user(&Self { groups: user.groups.clone(), ..goal }.for_host(), &leave)?;
        let now = user.find()?.unwrap_or_default();
        user.first_home().begin(change, &now.home)?;
        Ok(now.with_outputs(change.applied()))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (user, before) = (&target.spec, Before::of(&target.spec.id()));
        if !target.adopted {
            let home = user.find()?.and_then(|it| it.home);
            let is_first =
                user.first_home().read::<Option<String>>()?.is_none_or(|first| first == home);
            accounts::remove_user(&user.name, user.remove_home && is_first)?;
            if let (Some(gid), None) = (user.own_group().read()?, accounts::get_group(&user.name)?)
            {
                accounts::put_group(&accounts::Group {
                    name: user.name.clone(),
                    gid,
                    system: false,
                    extras: String::new(),
                })?;
            }
        } else if let (Some(_), Some(old)) = (user.find()?, before.restored(target)?) {
            let leave =
                Vec::from_iter(user.groups.iter().filter(|it| !old.groups.contains(it)).cloned());
            accounts::put_user(&Self { groups: Vec::new(), ..old }.for_host(), &leave)?;
        }
        user.own_group().erase()?;
        user.first_home().erase()?;
        before.note.erase()
    }
}

impl Discover for User {
    const NAMED_BY: &[&str] = &["name"];

    /// The system's users are left out, and so are passwords.
    fn list() -> Result<Vec<Observed<Self>>> {
        let mut all = Vec::new();
        for name in accounts::users()? {
            let Some(found) = accounts::get_user(&name)?.filter(|it| !it.system) else { continue };
            let accounts::User { uid, groups, shell, home, .. } = found;
            let (group, comment) =
                (found.group.filter(|it| *it != name), found.comment.filter(|it| !it.is_empty()));
            all.push(Observed::new(Self {
                name,
                uid,
                group,
                groups,
                shell,
                home,
                comment,
                ..Self::default()
            }));
        }
        Ok(all)
    }
}

export_kind!(User, discover);
