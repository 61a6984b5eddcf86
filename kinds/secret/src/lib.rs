//! The Kind `Secret`.

mod recipe;

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_sdk::{Rotate, environment};
use delonix_shared_env_file as env_file;

use self::recipe::Recipe;

type Values = BTreeMap<String, String>;

/// What comes before the name in an id.
const ID: &str = "secret:";

/// Values that are sealed in the state, for other documents to use as `${secret.NAME.KEY}`.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-delonix-renames" = true, "examples" = [
    { "stringData": { "password": "correct-horse" }, "generate": { "token": { "length": 32 } } },
    { "stringData": { "password": "battery-staple", "user": "the-application" } },
    { "generate": { "token": { "length": 12, "charset": "hex" } } },
]))]
struct Secret {
    /// Values by key. They stand in the manifest in the clear, unless they are references.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[spec(hot, sensitive)]
    string_data: Values,
    /// A file of `KEY=value` lines. A key of `stringData` wins over one in the file.
    #[spec(hot, write_only)]
    from_env_file: Option<String>,
    /// Environment variables of the run: a list of names, or a name for each key. It wins over the file, and needs an `environment` grant.
    #[spec(hot, write_only)]
    from_env: Option<Variables>,
    /// Random values by key. Each is made once, and again only if its recipe is changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[spec(hot)]
    generate: BTreeMap<String, Recipe>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Variables {
    Names(Vec<String>),
    ByKey(Values),
}

impl Variables {
    fn read(&self) -> Result<Values> {
        let read = |(key, name): (&String, &String)| match environment::get(name)? {
            Some(value) => Ok((key.clone(), value)),
            None => Err(Error::invalid(format!("the variable {name} is not set"))),
        };
        match self {
            Self::Names(names) => names.iter().zip(names).map(read).collect(),
            Self::ByKey(names) => names.iter().map(read).collect(),
        }
    }
}

impl Kind for Secret {
    const FACTS: Facts = Facts::primary("Secret", "secrets", "core.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["sec"])
        .domain("storage")
        .identity(Identity::Key)
        .outputs(&[("keys", "The names of its values.")])
        .columns(&["keys"]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (has_file, has_variables) =
            (document.is_known("fromEnvFile"), document.is_known("fromEnv"));
        let mut secret = document.spec;
        if let Some(variables) = secret.from_env.as_ref().filter(|_| has_variables) {
            let read = variables.read().map_err(|error| error.field("fromEnv"))?;
            secret.string_data = read.into_iter().chain(secret.string_data).collect();
        }
        if let Some(path) = secret.from_env_file.as_ref().filter(|_| has_file) {
            let read = env_file::read(path).map_err(|error| error.field("fromEnvFile"))?;
            secret.string_data = read.into_iter().chain(secret.string_data).collect();
        }
        if let Some(key) = secret.keys().into_iter().find(|it| is_previous(it)) {
            return Err(Error::invalid(format!("`{key}` ends as the keys of rotated values do")));
        }
        for (key, recipe) in &secret.generate {
            let field = format!("generate.{key}");
            recipe.alphabet().map_err(|error| error.field(&field))?;
            if secret.string_data.contains_key(key) {
                return Err(
                    Error::invalid(format!("`{key}` is both given and generated")).field(field)
                );
            }
        }
        Ok(Wanted::new(&secret).output("keys", secret.keys()))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some((name, mut string_data)) = stored(target)? else { return Ok(None) };
        string_data.retain(|key, _| !is_previous(key));
        let keys: Vec<_> = string_data.keys().cloned().collect();
        // A value does not show its recipe, so that is the one that it was made with.
        let mut generate = match &target.applied {
            Some(applied) => applied
                .get("generate")
                .map(BTreeMap::deserialize)
                .and_then(|it| it.ok())
                .unwrap_or_default(),
            None => target.spec.generate.clone(),
        };
        generate.retain(|key, _| string_data.remove(key).is_some());
        if target.interrupted
            && let Some(mut noted) = recipe::noted(name)?
        {
            generate = generate.keys().filter_map(|key| noted.remove_entry(key)).collect();
        }
        let is_given = |key: &String| target.spec.string_data.contains_key(key);
        let loss = match (generate.is_empty(), string_data.keys().all(is_given)) {
            (false, _) => Some("its generated values will be lost"),
            (_, false) => Some("the values that others put in it will be lost"),
            (true, true) => None,
        };
        let dropped =
            generate.keys().find(|key| !target.spec.generate.contains_key(*key) && !is_given(key));
        let dropped = dropped.map(|key| format!("the generated value of `{key}` will be lost"));
        let found =
            Observed::new(Self { string_data, from_env_file: None, from_env: None, generate });
        let found = dropped.into_iter().fold(found, |found, it| found.loss_in("generate", it));
        Ok(Some(loss.into_iter().fold(found.output("keys", keys), Observed::loss)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (name, secret) = (&change.target.key.name, change.spec());
        let mut stored = stored(&change.target)?.map(|(_, values)| values).unwrap_or_default();
        let mut values = secret.string_data.clone();
        let mut unchanged = secret.generate.clone();
        unchanged.retain(|key, _| {
            !change.changed(&format!("generate/{}", key.replace('~', "~0").replace('/', "~1")))
        });
        if !stored.is_empty() && unchanged.len() < secret.generate.len() {
            recipe::note(name, Some(&unchanged))?;
        }
        for (key, recipe) in &secret.generate {
            let kept = stored.remove(key).filter(|_| unchanged.contains_key(key));
            let previous = stored.remove_entry(&secrets::previous(key));
            values.extend(previous.filter(|_| kept.is_some()));
            values.insert(key.clone(), kept.map_or_else(|| recipe.make(), Ok)?);
        }
        // What someone else put there, as in an adopted Kubernetes Secret, stays.
        let applied =
            change.target.applied.iter().flat_map(|it| it.values().filter_map(Value::as_object));
        stored.retain(|key, _| {
            !is_previous(key) && !applied.clone().any(|ours| ours.contains_key(key))
        });
        stored.extend(values);
        let keys: Vec<_> = stored.keys().filter(|it| !is_previous(it)).cloned().collect();
        secrets::put(name, stored)?;
        recipe::note(name, Some(&secret.generate).filter(|it| !it.is_empty()))?;
        former_name(&change.target).map_or(Ok(()), remove)?;
        Ok(change.applied().id(format!("{ID}{name}")).output("keys", keys))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        former_name(target).into_iter().chain([&*target.key.name]).try_for_each(remove)
    }
}

impl Rotate for Secret {
    fn rotate(target: &Target<Self>, key: &str) -> Result<()> {
        let recipe = target.spec.generate.get(key).ok_or_else(|| {
            Error::invalid(format!("`{key}` is not in its `generate`"))
                .help("change a given value where it is given")
        })?;
        let (name, mut values) =
            stored(target)?.ok_or_else(|| Error::failed("it is gone").help("run `apply`"))?;
        let previous = values.insert(key.into(), recipe.make()?);
        values.extend(previous.map(|value| (secrets::previous(key), value)));
        secrets::put(name, values)
    }
}

fn is_previous(key: &str) -> bool {
    key.ends_with(&secrets::previous(""))
}

/// The name that it still has in the store, if its document has been renamed.
fn former_name(target: &Target<Secret>) -> Option<&str> {
    target.id.as_ref()?.strip_prefix(ID).filter(|name| *name != target.key.name)
}

/// Its values, and the name that they are under. A rename writes the new name before it removes
/// the old, so both are there only if that was interrupted, or if the new name is another's.
fn stored(target: &Target<Secret>) -> Result<Option<(&str, Values)>> {
    let get = |name| Ok::<_, Error>(secrets::get(name)?.map(|values| (name, values)));
    let own = get(target.key.name.as_str())?;
    match (former_name(target).map(get).transpose()?.flatten(), own) {
        (Some(_), Some((name, _))) if !target.interrupted => {
            Err(Error::conflict(format!("there is another secret named {name}")))
        }
        (former, own) => Ok(own.or(former)),
    }
}

fn remove(name: &str) -> Result<()> {
    secrets::remove(name)?;
    recipe::note(name, None)
}

impl Secret {
    fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<_> =
            self.string_data.keys().chain(self.generate.keys()).map(String::as_str).collect();
        keys.sort_unstable();
        keys
    }
}

export_kind!(Secret, rotate);
