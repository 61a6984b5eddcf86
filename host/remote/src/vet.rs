//! Making a machine's answers safe to use. A Kind there names things as if it were alone.

use std::path::Path;

use delonix_model::{
    Code, Dependency, Document, Fault, Key, Observed, Wanted, check_name, clip, on_machine,
    project_path,
};
use delonix_runtime::check_id;

pub fn bad_answer(what: &str) -> Fault {
    Fault::failed(Code::BadAnswer, format!("got {what} from its machine"))
}

pub fn observed(mut found: Observed) -> Result<Observed, Fault> {
    found.id.as_deref().map(check_id).transpose()?;
    if found.remarks != Default::default() {
        let remarks = &mut *found.remarks;
        let texts = [&mut remarks.owner, &mut remarks.drift, &mut remarks.loss, &mut remarks.stays]
            .into_iter()
            .flatten();
        texts
            .chain(remarks.losses.values_mut())
            .chain(remarks.unread.values_mut())
            .for_each(|it| *it = clip(it));
    }
    Ok(found)
}

/// `document` is the one that it answers, with the key of its copy. `sources` are its files of the project.
pub fn wanted(
    mut wanted: Wanted,
    document: &Document,
    sources: &[String],
) -> Result<Wanted, Fault> {
    let machine = document.key.machine();
    wanted.id.as_deref().map(check_id).transpose()?;
    for kind in &mut wanted.after_kinds {
        check_name(kind).map_err(|_| bad_answer("a bad name of a Kind"))?;
        *kind = on_machine(kind, machine).into();
    }
    for claim in &mut wanted.claims {
        (claim.space, claim.label) = (on_machine(&claim.space, machine).into(), clip(&claim.label));
    }
    // It is told the outputs of what it depends on, so beyond its machine the document must name that.
    let mut texts = Vec::new();
    delonix_model::each_leaf(&mut document.spec.to_value(), &mut |it| {
        texts.extend(it.as_str().map(str::to_owned))
    });
    let is_named =
        |key: &Key| texts.iter().any(|text| text.split(['/', ':']).any(|word| word == key.name));
    let keys = |keys: &[Key]| {
        let sound = keys.iter().filter(|key| key.to_string().parse().as_ref() == Ok(*key));
        sound.map(|key| if is_named(key) { key.clone() } else { key.on(machine) }).collect()
    };
    let is_anothers_source = |id: &str| {
        let is_related = |path: &Path| {
            sources.iter().any(|it| path.starts_with(it) || Path::new(it).starts_with(path))
        };
        project_path(id).is_some_and(|path| !is_related(path.as_ref()))
    };
    let confine = |dependency: &Dependency| match dependency {
        Dependency::OneOf(all) => Dependency::OneOf(keys(all)),
        Dependency::FirstOf(all) => Dependency::FirstOf(keys(all)),
        Dependency::Claimant(id) | Dependency::Maker(id) if is_anothers_source(id) => {
            Dependency::OneOf(Vec::new())
        }
        // The engine looks for these only on the same machine, and for a source in the project.
        Dependency::Claimant(_) | Dependency::Maker(_) | Dependency::Selected { .. } => {
            dependency.clone()
        }
    };
    Ok(Wanted {
        after: wanted.after.iter().map(confine).collect(),
        before: wanted.before.iter().map(confine).collect(),
        ..wanted
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_machine_can_depend_only_on_its_own_and_on_what_its_document_names() {
        let keys = |all: &[&str]| Vec::from_iter(all.iter().map(|it| it.parse().unwrap()));
        let document = Document {
            key: "Unit/app@web1".parse().unwrap(),
            api_version: String::new(),
            metadata: Default::default(),
            spec: json!({"restartOn": ["File/conf@db1"], "secrets": ["ours"]})
                .as_object()
                .unwrap()
                .into(),
            unknown: Vec::new(),
            sensitive: Vec::new(),
        };
        let asked = keys(&["File/conf@db1", "Secret/ours", "Secret/theirs", "File/key@db1"]);
        let answer = Wanted { after: [Dependency::OneOf(asked)].into(), ..Wanted::default() };
        let left = keys(&["File/conf@db1", "Secret/ours", "Secret/theirs@web1", "File/key@web1"]);
        assert_eq!(*wanted(answer, &document, &[]).unwrap().after, [Dependency::OneOf(left)]);
    }
}
