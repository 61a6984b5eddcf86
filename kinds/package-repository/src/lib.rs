//! The Kind `PackageRepository`.

use delonix_sdk::packages::{self, Repository};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{is_false, recognise};

/// A source of packages, for apt or dnf. Its index is fetched when it is added or changed.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "url": "file:/srv/packages", "suites": ["./"], "trusted": true },
    { "url": "file:///srv/packages/", "suites": ["./"], "trusted": true },
]))]
struct PackageRepository {
    /// Its name on the machine; by default the document's.
    #[serde(default)]
    name: String,
    /// Where it is.
    #[spec(hot)]
    url: String,
    /// For apt: such as `bookworm`, or `./` for a flat repository.
    #[spec(hot)]
    #[serde(default)]
    suites: Vec<String>,
    /// For apt; `main` by default, unless the repository is flat.
    #[spec(hot)]
    #[serde(default)]
    components: Vec<String>,
    /// The armoured OpenPGP key that signs it. With apt, it is trusted for this repository alone.
    #[spec(hot)]
    key: Option<String>,
    /// Check no signature, in place of `key`.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    trusted: bool,
}

impl PackageRepository {
    fn for_host(&self) -> Repository {
        Repository {
            name: self.name.clone(),
            url: self.url.clone(),
            suites: self.suites.clone(),
            components: self.components.clone(),
            key: self.key.clone(),
            extras: String::new(),
        }
    }
}

impl Kind for PackageRepository {
    const FACTS: Facts =
        Facts::primary("PackageRepository", "packagerepositories", "system.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .domain("system");

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        let repository = &mut document.spec;
        if repository.name.is_empty() {
            repository.name.clone_from(&document.key.name);
        }
        if repository.components.is_empty()
            && repository.suites.iter().any(|suite| !suite.ends_with('/'))
        {
            repository.components.push("main".into());
        }
        if repository.key.is_some() == repository.trusted {
            return Err(
                Error::invalid("it needs either its `key`, or `trusted: true`").field("key")
            );
        } else if document.unknown.is_empty() {
            packages::check_repository(&repository.for_host())?;
        }
        Ok(Wanted::new(repository))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let has = |it: &Self| packages::has_repository(&it.for_host());
        has(&target.spec)?.map(|_| recognise(target, |it| Ok(has(it)? == Some(true)))).transpose()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        packages::put_repository(&change.spec().for_host()).map(|()| change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        packages::remove_repository(&target.spec.name)
    }
}

export_kind!(PackageRepository);
