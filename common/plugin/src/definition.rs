//! A whole file.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::compiler::{Compiler, Section};
use crate::field::{self, Field, FieldShape, Fields};
use crate::header::{PluginHeader, kind_name};
use crate::node::{Located, Log, Mistake, VisibleNames, hint};
use crate::pipeline::{After, Id, Pipeline, Sending, UpgradeStep};
use crate::{identity, schema};

/// The field that `suspend` and `resume` add.
pub const SUSPENDED: &str = "suspended";
/// In version 1, an id rested on the marked fields alone.
pub const FIRST_STORED_VERSION: usize = 2;
pub(crate) const SECTIONS: [&str; 10] = [
    "plugin",
    "spec",
    "actual-state",
    "provisioner",
    "list",
    "upgrade",
    "primitives",
    "fault-policy",
    "cbr",
    "ras",
];
pub(crate) const CHANGES: [&str; 5] = ["provision", "update", "suspend", "resume", "deprovision"];

#[derive(Debug)]
pub struct Definition {
    pub header: PluginHeader,
    /// An object of all the fields.
    pub spec: Field,
    pub id: Id,
    /// A field is immutable because of the steps, and not by its mark.
    pub infers_identity: bool,
    pub after: Vec<After>,
    /// The entries of `plugin.auth` that the steps use.
    pub endpoints: BTreeMap<String, String>,
    pub actual: Pipeline,
    pub provision: Pipeline,
    pub update: Option<Pipeline>,
    pub deprovision: Pipeline,
    pub list: Option<Pipeline>,
    /// The first takes what is stored from version [`FIRST_STORED_VERSION`] to the next.
    pub upgrades: Vec<UpgradeStep>,
    /// `suspend` and `resume`.
    pub suspension: Option<[Pipeline; 2]>,
    pub outputs: BTreeSet<String>,
    /// The outputs that hold a sensitive field, or are listed as sensitive.
    pub sensitive_outputs: BTreeSet<String>,
    pub policies: Map<String, Value>,
    /// How many results and items a run can hold.
    pub slots: usize,
    /// The other documents whose primitives it calls.
    pub borrows: BTreeSet<usize>,
}

impl Definition {
    /// `shared` are the files of compound primitives, which count from 1 in a [`Mistake`].
    pub fn read(own: &Value, shared: &[Value]) -> Result<Self, Vec<Mistake>> {
        let (definition, problems) = Self::salvage(own, shared);
        if problems.is_empty() { Ok(definition) } else { Err(problems) }
    }

    /// As much as could be read, and what is wrong with the rest.
    pub(crate) fn salvage(own: &Value, shared: &[Value]) -> (Self, Vec<Mistake>) {
        let log = Log::default();
        let root = Located::root(own, 0, &log);
        let plugin = root.only("section", &SECTIONS).need("plugin");
        let header = plugin.as_ref().map(PluginHeader::read).unwrap_or_default();
        let provisioner = root.need("provisioner");
        let fields = fields(&root, provisioner.as_ref());

        let mut compiler = Compiler::new(&fields, &header.endpoints);
        for (index, file) in shared.iter().enumerate() {
            let file = Located::root(file, index + 1, &log);
            let primitive = file.only("section", &["primitive"]).need("primitive");
            primitive.into_iter().for_each(|node| compiler.define_named(node));
        }
        root.get("primitives").inspect(|all| compiler.define_own(all));
        let listed = |key| {
            plugin.as_ref().and_then(|it| it.get(key)).map(|it| it.items()).unwrap_or_default()
        };
        let after = listed("after").iter().filter_map(|entry| compiler.after(entry)).collect();

        let mut results = VisibleNames::default();
        let actual = root.need("actual-state");
        let actual = actual.map(|it| compiler.pipeline(&it, Section::Read, &mut results));
        let [provision, update, suspend, resume, deprovision] = CHANGES.map(|key| {
            let all = provisioner.as_ref()?;
            let is_needed = key == "provision" || key == "deprovision" && !header.is_setting;
            let node = if is_needed { all.need(key) } else { all.get(key) }?;
            let section = if key == "deprovision" { Section::Remove } else { Section::Change };
            Some(compiler.pipeline(&node, section, &mut results))
        });
        let list = root.get("list").map(|it| compiler.pipeline(&it, Section::List, &mut results));
        let upgrades = root
            .get("upgrade")
            .iter()
            .flat_map(Located::items)
            .map(|it| compiler.upgrade(&it))
            .collect();
        let actual = actual.unwrap_or_default();
        let (id, mut outputs) = (compiler.id(), compiler.outputs());
        if suspend.is_some() && !actual.fields().contains(SUSPENDED) {
            outputs.insert(SUSPENDED.into());
        }
        let mut sensitive_outputs = compiler.sensitive_outputs();
        sensitive_outputs
            .extend(listed("sensitiveOutputs").iter().filter_map(|it| output(it, &outputs)));
        let mut endpoints = header.endpoints.clone();
        endpoints.retain(|name, _| compiler.used_endpoints.contains(name));
        let called = compiler.called.iter().filter_map(|name| compiler.primitives.get(name));
        let borrows = called.map(|it| it.node.file).filter(|&file| file > 0).collect();
        let (slots, policies) = (compiler.slots.len(), compiler.policies(&root, results));
        compiler.check_uncalled();

        let deprovision = deprovision.unwrap_or_default();
        let mut spec = Field { shape: FieldShape::Object(fields.clone()), ..Field::default() };
        let infers_identity = identity::infer(&mut spec, &actual, &deprovision);
        if header.is_setting {
            check_resettable(&root, &spec, &actual);
        }
        let definition = Self {
            list,
            upgrades,
            header: header.clone(),
            provision: provision.unwrap_or_default(),
            suspension: suspend.zip(resume).map(Into::into),
            spec,
            deprovision,
            id,
            infers_identity,
            after,
            endpoints,
            actual,
            update,
            outputs,
            sensitive_outputs,
            policies,
            slots,
            borrows,
        };
        (definition, log.problems())
    }

    pub fn fields(&self) -> impl Iterator<Item = (&String, &Field)> {
        let fields = match &self.spec.shape {
            FieldShape::Object(fields) => Some(fields),
            _ => None,
        };
        fields.into_iter().flatten()
    }

    pub fn schema(&self) -> Value {
        let read: Vec<_> = self.actual.observes.iter().map(|it| &it.fields).collect();
        let mut schema = schema::spec(&self.spec, &read);
        schema::name(&mut schema, &self.header);
        schema
    }

    /// The `extras` of its facts.
    pub fn extras(&self) -> Value {
        let outputs: Map<_, _> = self.outputs.iter().map(|it| (it.clone(), "".into())).collect();
        let mut extras = Value::from(self.policies.clone());
        extras["outputs"] = outputs.into();
        extras["sensitiveOutputs"] = json!(self.sensitive_outputs);
        extras["endpoints"] = json!(self.endpoints.values().collect::<BTreeSet<_>>());
        extras["storedVersion"] = (FIRST_STORED_VERSION + self.upgrades.len()).into();
        extras["lists"] = self.list.is_some().into();
        extras["resyncInterval"] = json!(self.header.resync_interval);
        extras
    }
}

fn check_resettable(root: &Located, spec: &Field, actual: &Pipeline) {
    let (FieldShape::Object(fields), Some(written)) =
        (&spec.shape, root.get("spec").and_then(|it| it.get("fields")))
    else {
        return;
    };
    let read = actual.fields();
    for (name, field) in fields {
        if !field.immutable && field.reset_value().is_none() && read.contains(name.as_str()) {
            let help = "give it a `clearWith` or a `default`";
            written.key_error(
                name,
                format!("nothing says what the setting's `{name}` is reset to"),
                Some(help.into()),
            );
        }
    }
}

fn output(node: &Located, known: &BTreeSet<String>) -> Option<String> {
    let name = node.text()?;
    known.get(name).cloned().or_else(|| {
        let help = hint(name, known.iter().map(String::as_str));
        node.refuse(format!("no `observe` gives the output `{name}`"), help)
    })
}

fn fields(root: &Located, provisioner: Option<&Located>) -> Fields {
    let written =
        root.need("spec").and_then(|it| it.only("key of `spec`", &["fields"]).get("fields"));
    let mut fields = written.as_ref().map(field::fields).unwrap_or_default();
    let Some(provisioner) = provisioner else { return fields };
    provisioner.only("key of `provisioner`", &CHANGES);
    if provisioner.get("suspend").or(provisioner.get("resume")).is_some() {
        provisioner.need("suspend").and(provisioner.need("resume"));
        let keywords =
            [("description".into(), "Whether it is paused.".into())].into_iter().collect();
        let (shape, default) = (FieldShape::Scalar("boolean"), Some(false.into()));
        let field = Field { shape, default, keywords, ..Field::default() };
        if let (Some(_), Some(written)) = (fields.insert(SUSPENDED.into(), field), written) {
            written.key_error(SUSPENDED, "`suspend` and `resume` add this field themselves", None);
        }
    }
    fields
}

impl<'a> Compiler<'a> {
    fn pipeline(
        &mut self,
        node: &Located<'a>,
        section: Section,
        results: &mut VisibleNames<'a>,
    ) -> Pipeline {
        self.section = section;
        let (mut scope, earlier) = (VisibleNames::default(), self.observes.len());
        let keys: &[_] = if section == Section::Change { &["steps", "send"] } else { &["steps"] };
        let list = node.only("key", keys).need("steps");
        let send =
            node.get("send").and_then(|it| it.one_of("choice", &["all", "declared", "changed"]));
        let send = send.map(|it| match it {
            "all" => Sending::All,
            "declared" => Sending::Declared,
            _ => Sending::Changed,
        });
        let mut steps = list.as_ref().map(|it| self.steps(it, &mut scope)).unwrap_or_default();
        if matches!(section, Section::Change | Section::Remove) {
            self.fail_unjudged(&mut steps);
        }
        let is_whole =
            list.is_some_and(|it| it.value.as_array().map(Vec::len) == Some(steps.len()));
        if section == Section::Read && !self.compares && is_whole {
            node.key_error("steps", "`actual-state` needs a `compare-state` step", None);
        }
        results.results.extend(scope.results);
        let observes = self.observes.iter().skip(earlier).map(|(it, _)| it.clone()).collect();
        Pipeline { steps, observes, send }
    }

    fn upgrade(&mut self, node: &Located<'a>) -> UpgradeStep {
        self.section = Section::Upgrade;
        const KEYS: [&str; 3] = ["id", "fields", "outputs"];
        node.only("key", &KEYS);
        KEYS[1..].iter().filter_map(|key| node.get(key)).for_each(|map| _ = map.entries());
        let [id, fields, outputs] = KEYS.map(|key| self.optional(node, key));
        UpgradeStep { id, fields, outputs }
    }

    fn after(&mut self, node: &Located<'a>) -> Option<After> {
        if node.value.is_string() {
            return kind_name(node).map(After::Every);
        }
        let kind = kind_name(&node.only("key", &["kind", "id", "name"]).need("kind")?)?;
        match (node.get("id"), node.get("name")) {
            (None, None) => Some(After::Every(kind)),
            (Some(id), None) => Some(After::Id(kind, self.expr(&id))),
            (None, Some(name)) => Some(After::Name(kind, self.expr(&name))),
            (Some(_), Some(name)) => name.refuse("give an `id` or a `name`, not both", None),
        }
    }
}
