//! The Kind `Package`.

use delonix_sdk::packages::{self, Installed, Request};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Before, Note, is_false};

/// A package of the machine's apt or dnf. One that was there before us stays when it is no longer declared.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "name": "hello" },
    { "name": "hello", "version": "2.*", "hold": true, "purge": true },
]))]
struct Package {
    /// Its name; by default the document's.
    #[serde(default)]
    name: String,
    /// A `*` stands for any text. If unset, any version will do, and none is upgraded.
    #[spec(hot)]
    version: Option<String>,
    /// Whether upgrades pass it over. Left alone if unset.
    #[spec(hot)]
    hold: Option<bool>,
    /// It is not to be installed.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    absent: bool,
    /// Its removal takes its configuration too, and with some packages that is their data.
    #[spec(hot, write_only)]
    #[serde(default, skip_serializing_if = "is_false")]
    purge: bool,
}

fn id(name: &str) -> String {
    format!("package:{name}")
}

fn fits(pattern: &str, version: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == version,
        Some((start, rest)) => version.strip_prefix(start).is_some_and(|end| {
            (0..=end.len()).any(|at| end.get(at..).is_some_and(|it| fits(rest, it)))
        }),
    }
}

impl Package {
    fn found(&self, installed: Option<&Installed>) -> Self {
        let version = |it: &Installed| {
            self.version
                .clone()
                .filter(|wanted| fits(wanted, &it.version))
                .unwrap_or(it.version.clone())
        };
        Self {
            version: installed.map(version),
            hold: installed.map(|it| it.held),
            absent: installed.is_none(),
            ..self.clone()
        }
    }

    fn brought_note(&self) -> Note {
        Note::of(&format!("brought by {}", self.name))
    }

    /// What came with it, less what is declared itself.
    fn brought(&self) -> Result<Vec<String>> {
        let mut brought = Vec::new();
        for name in self.brought_note().read::<Vec<String>>()?.unwrap_or_default() {
            brought.extend((!Note::of(&id(&name)).exists()?).then_some(name));
        }
        Ok(brought)
    }

    fn install(&self) -> Result<()> {
        let request = Request {
            name: self.name.clone(),
            version: self.version.clone(),
            hold: self.hold,
            extras: String::new(),
        };
        match packages::install(&request)? {
            new if new.is_empty() => Ok(()),
            new => self
                .brought_note()
                .write(&[self.brought_note().read()?.unwrap_or_default(), new].concat()),
        }
    }

    fn uninstall(&self) -> Result<()> {
        packages::remove(&self.name, self.purge, &self.brought()?)?;
        self.brought_note().erase()
    }
}

impl Kind for Package {
    const FACTS: Facts = Facts::primary("Package", "packages", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system")
        .outputs(&[("version", "The version that is installed.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if document.spec.name.is_empty() {
            document.spec.name.clone_from(&document.key.name);
        }
        let package = &document.spec;
        if package.absent && (package.version.is_some() || package.hold.is_some()) {
            return Err(
                Error::invalid("an absent package has no `version` or `hold`").field("absent")
            );
        }
        let wanted = Wanted::new(package).after_every("PackageRepository");
        if !document.is_known("name") {
            return Ok(wanted);
        }
        packages::check(&package.name).map_err(|error| error.field("name"))?;
        Ok(wanted.id(id(&package.name)))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (package, installed) = (&target.spec, packages::get(&target.spec.name)?);
        if installed.is_none() && !(package.absent && target.applied.is_some()) {
            return Ok(None);
        }
        let mut now = package.found(installed.as_ref());
        now.version.take_if(|_| package.absent);
        now.hold.take_if(|_| package.absent);
        let mut found = Before::of(&id(&package.name)).shown(target, &now)?;
        let Some(installed) = installed else { return Ok(Some(found)) };
        let brought =
            if package.absent || !target.is_declared() { package.brought()? } else { Vec::new() };
        let along =
            format!("what came with it goes too, unless it is needed: {}", brought.join(", "));
        if !installed.complete {
            found = found.drift("its installation was cut short");
        } else if !brought.is_empty() && !target.adopted {
            found = if target.is_declared() { found.drift(along) } else { found.stays(along) };
        }
        Ok(Some(found.output("version", installed.version)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (package, installed) = (change.spec(), packages::get(&change.spec().name)?);
        // No version is noted, since a downgrade that nobody asked for could harm its data.
        let now = Self {
            name: package.name.clone(),
            hold: Some(installed.as_ref().is_some_and(|it| it.held)),
            ..Self::default()
        };
        let goal = Before::of(&id(&package.name)).begin(change, &now)?;
        if package.absent {
            return package.uninstall().map(|()| change.applied());
        }
        goal.install()?;
        let installed = packages::get(&package.name)?;
        Ok(change.applied().output("version", installed.map(|it| it.version)))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (package, before) = (&target.spec, Before::of(&id(&target.spec.name)));
        if target.adopted {
            let is_owed =
                package.absent || package.hold.is_some() && packages::get(&package.name)?.is_some();
            before.restored(target)?.filter(|_| is_owed).map(|it| it.install()).transpose()?;
            package.brought_note().erase()?;
        } else if !package.absent {
            package.uninstall()?;
        }
        before.note.erase()
    }
}

impl Discover for Package {
    const NAMED_BY: &[&str] = &["name"];

    fn list() -> Result<Vec<Observed<Self>>> {
        let chosen = packages::list()?.into_iter().filter(|it| !it.automatic);
        Ok(chosen
            .map(|it| {
                Observed::new(Self {
                    name: it.name,
                    hold: it.held.then_some(true),
                    ..Self::default()
                })
            })
            .collect())
    }
}

export_kind!(Package, discover);
