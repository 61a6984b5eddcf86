use std::marker::PhantomData;
use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::Value;

use crate::bindings::reconcile;
use crate::{Fields, Key, Result, json};

/// What a document asks for: the answer of [`Kind::desired`](crate::Kind::desired).
#[derive(Debug)]
pub struct Wanted<S> {
    pub(crate) fields: Result<Fields>,
    pub(crate) id: Option<String>,
    outputs: Fields,
    after: Vec<Dependency>,
    after_kinds: Vec<Value>,
    before: Vec<Value>,
    claims: Vec<Value>,
    covers: Vec<Value>,
    spec: PhantomData<S>,
}

/// Something to converge first, and to remove last. Its outputs arrive in
/// [`Target::inputs`](crate::Target::inputs).
///
/// ```
/// # use delonix_sdk::prelude::*;
/// # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
/// # struct Backup { volume: String }
/// # impl Kind for Backup {
/// # const FACTS: Facts = Facts::primary("Backup", "backups", "example.org/v1");
/// fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
///     let volume = Key::new("Volume", &document.spec.volume);
///     Ok(Wanted::new(&document.spec).after([Dependency::OneOf(vec![volume])]))
/// }
///
/// fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
///     for input in &change.target.inputs {
///         context::info(format!("{} gives {:?}", input.key.name, input.outputs));
///     }
///     Ok(change.applied())
/// }
/// # fn actual(_: &Target<Self>) -> Result<Option<Observed<Self>>> { todo!() }
/// # fn remove(_: &Target<Self>) -> Result<()> { todo!() }
/// # }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Dependency {
    /// Exactly one of these must be declared, or be in the state.
    OneOf(Vec<Key>),
    /// The first of these that is declared, or in the state. It is an error if none is.
    FirstOf(Vec<Key>),
    /// The document that claims this id, if there is one.
    Claimant(String),
    /// The document that claims this id. It is an error if there is none.
    Maker(String),
    /// Every resource that matches, which may be none.
    Selected {
        /// The Kinds to look among.
        kinds: Vec<String>,
        /// The namespace to look in.
        namespace: Option<String>,
        /// Labels, all of which must match.
        labels: Fields,
    },
}

impl<S: Serialize> Wanted<S> {
    /// A spec in its normal form, with defaults filled in.
    pub fn new(spec: &S) -> Self {
        let fields = json::to_fields(spec);
        Self {
            fields,
            id: None,
            outputs: Fields::new(),
            after: Vec::new(),
            after_kinds: Vec::new(),
            before: Vec::new(),
            claims: Vec::new(),
            covers: Vec::new(),
            spec: PhantomData,
        }
    }

    /// Sets the physical identity, which starts with its type: `file:/etc/motd`.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Adds an output that the document alone decides, so that a plan can show its uses. A `None`
    /// adds nothing. One that only the resource can tell goes in
    /// [`Observed::output`](crate::Observed::output).
    ///
    /// ```
    /// # use delonix_sdk::prelude::*;
    /// # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
    /// # struct Site { host: String }
    /// # impl Kind for Site {
    /// const FACTS: Facts = Facts::primary("Site", "sites", "example.org/v1")
    ///     .outputs(&[("url", "Its address, for `${ref.Site/NAME.url}`.")]);
    ///
    /// fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
    ///     let url = format!("https://{}/", document.spec.host);
    ///     Ok(Wanted::new(&document.spec).output("url", url))
    /// }
    /// # fn actual(_: &Target<Self>) -> Result<Option<Observed<Self>>> { todo!() }
    /// # fn converge(_: &Change<Self>) -> Result<Observed<Self>> { todo!() }
    /// # fn remove(_: &Target<Self>) -> Result<()> { todo!() }
    /// # }
    /// ```
    pub fn output(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.outputs.insert(name.into(), value.into());
        self
    }

    /// Adds dependencies.
    pub fn after(mut self, dependencies: impl IntoIterator<Item = Dependency>) -> Self {
        self.after.extend(dependencies);
        self
    }

    /// Has it come after every resource of another Kind, and go before them. They are not among its
    /// inputs, so this costs the same however many there are. It gives way if one of them depends on this.
    pub fn after_every(mut self, kind: &str) -> Self {
        self.after_kinds.push(kind.into());
        self
    }

    /// Names a resource that this one guards: exactly one of these must be declared. It is made after
    /// this one and removed before it. It is among the inputs, with the outputs that its document
    /// alone decides.
    pub fn before(mut self, one_of: impl IntoIterator<Item = Key>) -> Self {
        let key =
            |it: Key| crate::json!({"kind": it.kind, "namespace": it.namespace, "name": it.name});
        self.before.push(one_of.into_iter().map(key).collect());
        self
    }

    /// Asks for a range of numbers for itself alone. Two resources of a stack whose claims overlap
    /// in one `space` are refused, with `label`, such as "the port 80". The stock Kinds use the
    /// spaces `ipv4`, `tcp-port` and `udp-port`.
    pub fn claim(
        mut self,
        space: &str,
        range: RangeInclusive<u64>,
        label: impl Into<String>,
    ) -> Self {
        let (first, last, label) = (range.start(), range.end(), label.into());
        self.claims
            .push(crate::json!({"space": space, "first": first, "last": last, "label": label}));
        self
    }

    /// Names, by their ids, what it writes or removes besides itself. A stack in which another document
    /// claims one of them is refused. One that ends in `/` stands for all that begin so.
    pub fn covers(mut self, ids: impl IntoIterator<Item = String>) -> Self {
        self.covers.extend(ids.into_iter().map(Value::from));
        self
    }

    pub(crate) fn into_wire(self) -> Result<reconcile::Wanted> {
        let lists = [
            ("afterKinds", self.after_kinds),
            ("before", self.before),
            ("claims", self.claims),
            ("covers", self.covers),
        ];
        let extras: Fields = lists
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|it| (it.0.into(), it.1.into()))
            .collect();
        Ok(reconcile::Wanted {
            fields: json::text(self.fields?),
            id: self.id,
            outputs: json::text(self.outputs),
            after: self.after.into_iter().map(Dependency::into_wire).collect(),
            extras: if extras.is_empty() { String::new() } else { json::text(extras) },
        })
    }
}

impl Dependency {
    fn into_wire(self) -> reconcile::Dependency {
        use reconcile::Dependency as Wire;
        match self {
            Self::OneOf(keys) => Wire::OneOf(keys.into_iter().map(Key::into_wire).collect()),
            Self::FirstOf(keys) => Wire::FirstOf(keys.into_iter().map(Key::into_wire).collect()),
            Self::Claimant(id) => Wire::Claimant(id),
            Self::Maker(id) => Wire::Maker(id),
            Self::Selected { kinds, namespace, labels } => {
                Wire::Selected(reconcile::Selector { kinds, namespace, labels: json::text(labels) })
            }
        }
    }
}
