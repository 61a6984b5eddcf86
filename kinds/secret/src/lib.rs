//! The Kind `Secret`.

mod recipe;

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_shared_env_file as env_file;

use self::recipe::Recipe;

type Values = BTreeMap<String, String>;

/// Values that are sealed in the state, for other documents to use as `${secret.NAME.KEY}`.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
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
    /// Random values by key. Each is made once, and again only if its recipe is changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[spec(hot)]
    generate: BTreeMap<String, Recipe>,
}

impl Kind for Secret {
    const FACTS: Facts = Facts::primary("Secret", "secrets", "core.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["sec"])
        .domain("storage")
        .identity(Identity::Key)
        .outputs(&[("keys", "The names of its values.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let has_file = document.is_known("fromEnvFile");
        let mut secret = document.spec;
        if let Some(path) = secret.from_env_file.as_ref().filter(|_| has_file) {
            let read = env_file::read(path).map_err(|error| error.field("fromEnvFile"))?;
            secret.string_data = read.into_iter().chain(secret.string_data).collect();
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
        let Some(mut string_data) = secrets::get(&target.key.name)? else { return Ok(None) };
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
            && let Some(mut noted) = recipe::noted(&target.key.name)?
        {
            generate = generate.keys().filter_map(|key| noted.remove_entry(key)).collect();
        }
        Ok(Some(
            Observed::new(Self { string_data, from_env_file: None, generate }).output("keys", keys),
        ))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (name, secret) = (&change.target.key.name, change.spec());
        let mut stored = secrets::get(name)?.unwrap_or_default();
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
            values.insert(key.clone(), kept.map_or_else(|| recipe.make(), Ok)?);
        }
        // What someone else put there, as in an adopted Kubernetes Secret, stays.
        let applied =
            change.target.applied.iter().flat_map(|it| it.values().filter_map(Value::as_object));
        stored.retain(|key, _| !applied.clone().any(|ours| ours.contains_key(key)));
        stored.extend(values);
        let keys: Vec<_> = stored.keys().cloned().collect();
        secrets::put(name, stored)?;
        recipe::note(name, Some(&secret.generate).filter(|it| !it.is_empty()))?;
        Ok(change.applied().output("keys", keys))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        secrets::remove(&target.key.name)?;
        recipe::note(&target.key.name, None)
    }
}

impl Secret {
    fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<_> =
            self.string_data.keys().chain(self.generate.keys()).map(String::as_str).collect();
        keys.sort_unstable();
        keys
    }
}

export_kind!(Secret);
