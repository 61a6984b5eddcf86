//! `spec.fields`.

use std::collections::BTreeMap;

use delonix_expr::{NormalForm, normalise};
use serde_json::{Map, Number, Value};

use crate::node::{Located, is_name};

pub(crate) const TYPES: [&str; 9] =
    ["string", "integer", "number", "boolean", "enum", "list", "map", "object", "any"];
pub(crate) const ANY_TYPE: [&str; 12] = [
    "type",
    "required",
    "default",
    "description",
    "example",
    "examples",
    "immutable",
    "sensitive",
    "renamedFrom",
    "clearWith",
    "normal",
    "refersTo",
];
/// Each limit, with its keyword in JSON Schema.
const LIMITS: [(&str, &str); 6] = [
    ("min", "minimum"),
    ("max", "maximum"),
    ("minLength", "minLength"),
    ("maxLength", "maxLength"),
    ("minItems", "minItems"),
    ("maxItems", "maxItems"),
];

pub type Fields = BTreeMap<String, Field>;

#[derive(Clone, Debug, Default)]
pub struct Field {
    pub shape: FieldShape,
    pub required: bool,
    pub immutable: bool,
    pub sensitive: bool,
    pub default: Option<Value>,
    pub clear_with: Option<Value>,
    pub examples: Vec<Value>,
    pub normal: Vec<NormalForm>,
    /// What goes into its schema as it is.
    pub(crate) keywords: Map<String, Value>,
    /// Where it is written.
    pub pointer: String,
}

#[derive(Clone, Debug, Default)]
pub enum FieldShape {
    #[default]
    Any,
    /// With its type in JSON Schema.
    Scalar(&'static str),
    List(Box<Field>),
    Map(Box<Field>),
    /// With no fields, any object will do.
    Object(Fields),
}

pub(crate) fn fields(node: &Located) -> Fields {
    let (mut fields, mut old_names) = (Fields::new(), BTreeMap::new());
    for (name, field) in node.entries() {
        if let Some(at) = field.get("renamedFrom")
            && let Some(old) = at.text()
            && (node.value.get(old).is_some() || old_names.insert(old, name).is_some())
        {
            at.error(format!("the name `{old}` is taken by another field"));
        }
        fields.insert(name.into(), Field::read(&field));
    }
    fields
}

/// The keys that only a field of this type takes.
pub(crate) fn own_keys(name: &str) -> &'static [&'static str] {
    match name {
        "string" => &["pattern", "minLength", "maxLength"],
        "integer" | "number" => &["min", "max"],
        "enum" => &["values"],
        "list" => &["item-type", "set", "minItems", "maxItems", "values", "fields"],
        "map" => &["value-type", "values", "fields"],
        "object" => &["fields"],
        _ => &[],
    }
}

impl Field {
    fn read(node: &Located) -> Self {
        if !node.value.is_object() {
            node.mistyped::<()>("a map, such as `{ type: string }`");
            return Self::default();
        }
        let name = node.need("type").and_then(|it| it.one_of("type", &TYPES));
        let own = name.map_or(TYPES.map(own_keys).concat(), |name| own_keys(name).into());
        let what = name.map_or("key".into(), |name| format!("key for the type `{name}` called"));
        node.only(&what, &[&ANY_TYPE[..], &own].concat());

        let mut field = Self::of_type(name.unwrap_or_default(), node);
        field.required = node.flag("required");
        field.immutable = node.flag("immutable");
        field.sensitive = node.flag("sensitive");
        field.default = node.get("default").map(|it| field.typed(it.value));
        field.clear_with = node.raw("clearWith").map(|it| it.value.clone());
        let examples = node.get("examples").map(|it| it.items()).unwrap_or_default();
        let examples = node.get("example").into_iter().chain(examples);
        field.examples = examples.map(|it| field.typed(it.value)).collect();
        field.read_keywords(node);
        if field.clear_with.is_some()
            && (field.required || field.immutable || field.default.is_some())
        {
            let message = "a field that is required, immutable or has a default is never cleared";
            node.key_error("clearWith", message, None);
        }
        field
    }

    /// `node` holds the `values` or `fields` that the type may need.
    fn of_type(name: &str, node: &Located) -> Self {
        let mut field = Self { pointer: node.pointer.clone(), ..Self::default() };
        field.shape = match name {
            "string" | "enum" => FieldShape::Scalar("string"),
            "integer" => FieldShape::Scalar("integer"),
            "number" => FieldShape::Scalar("number"),
            "boolean" => FieldShape::Scalar("boolean"),
            "list" => FieldShape::List(Box::new(Self::element(node, "item-type"))),
            "map" => FieldShape::Map(Box::new(Self::element(node, "value-type"))),
            "object" => {
                FieldShape::Object(node.get("fields").map(|it| fields(&it)).unwrap_or_default())
            }
            _ => FieldShape::Any,
        };
        if name == "enum"
            && let Some(list) = node.need("values")
        {
            let values: Vec<_> = list.items().iter().map(|it| it.value.clone()).collect();
            if list.value.as_array().is_some_and(Vec::is_empty) {
                list.error("an enum needs at least one value");
            }
            if values.iter().all(Value::is_i64) {
                field.shape = FieldShape::Scalar("integer");
            }
            let values = values.iter().map(|it| field.typed(it)).collect();
            field.keywords.insert("enum".into(), values);
        }
        field
    }

    fn element(node: &Located, key: &str) -> Self {
        let Some(written) = node.get(key) else { return Self::default() };
        let element = match written.value.as_str() {
            None => Self::read(&written),
            Some("list") => Self { shape: FieldShape::List(Box::default()), ..Self::default() },
            Some("map") => Self { shape: FieldShape::Map(Box::default()), ..Self::default() },
            Some(_) => Self::of_type(written.one_of("type", &TYPES).unwrap_or_default(), node),
        };
        if element.holds_immutable() {
            written.error("only a whole list or map can be immutable");
        }
        element
    }

    fn read_keywords(&mut self, node: &Located) {
        for (key, keyword) in LIMITS {
            let Some(limit) = node.get(key) else { continue };
            let value = match (key, number(limit.value)) {
                ("min" | "max", number) => number.or_else(|| limit.mistyped("a number")),
                _ => limit.count(0).map(Value::from),
            };
            self.keywords.extend(value.map(|value| (keyword.into(), value)));
        }
        for ((least, low), (most, high)) in [0, 2, 4].map(|at| (LIMITS[at], LIMITS[at + 1])) {
            let limit = |keyword| self.keywords.get(keyword).and_then(Value::as_f64);
            if limit(low).zip(limit(high)).is_some_and(|(low, high)| low > high) {
                node.key_error(most, format!("`{most}` is less than `{least}`"), None);
            }
        }
        for (key, keyword) in [
            ("description", "description"),
            ("pattern", "pattern"),
            ("renamedFrom", "x-delonix-renamed-from"),
        ] {
            let text = node.get(key).and_then(|it| it.text());
            self.keywords.extend(text.map(|text| (keyword.into(), text.into())));
        }
        if let Some(written) = node.get("normal") {
            let forms = "`trimmed`, `case`, `duration`, `number`, `{ prefix: TEXT }`, `{ suffix: TEXT }`, or a list of those";
            self.normal = NormalForm::all_of(written.value)
                .or_else(|| written.refuse(format!("expected {forms}"), None))
                .unwrap_or_default();
            self.keywords.insert("x-delonix-normal".into(), written.value.clone());
        }
        if let Some(written) = node.get("refersTo") {
            match written.text().and_then(|it| it.split_once('.')) {
                Some((kind, output)) if is_name(kind) && is_name(output) => {
                    self.keywords.insert("x-delonix-refers-to".into(), written.value.clone());
                }
                _ => written.error("expected KIND.OUTPUT, such as `ShopShelf.id`"),
            }
        }
        if node.flag("set") {
            self.keywords.insert("x-delonix-set".into(), true.into());
        }
    }

    /// YAML cannot know that `80` is meant as text, or `0.50` as a number.
    fn typed(&self, value: &Value) -> Value {
        match (&self.shape, value) {
            (FieldShape::Scalar("string"), Value::Number(_) | Value::Bool(_)) => {
                value.to_string().into()
            }
            (FieldShape::Scalar("number"), _) => number(value).unwrap_or_else(|| value.clone()),
            (FieldShape::List(item), Value::Array(all)) => {
                all.iter().map(|it| item.typed(it)).collect()
            }
            _ => value.clone(),
        }
    }

    pub(crate) fn holds_immutable(&self) -> bool {
        self.immutable
            || matches!(&self.shape, FieldShape::Object(all) if all.values().any(Self::holds_immutable))
    }

    pub(crate) fn holds_sensitive(&self) -> bool {
        self.sensitive
            || match &self.shape {
                FieldShape::List(item) | FieldShape::Map(item) => item.holds_sensitive(),
                FieldShape::Object(fields) => fields.values().any(Self::holds_sensitive),
                FieldShape::Any | FieldShape::Scalar(_) => false,
            }
    }

    /// Whether it takes any keys, so that others may add their own.
    pub fn is_map(&self) -> bool {
        match &self.shape {
            FieldShape::Object(fields) => fields.is_empty(),
            shape => matches!(shape, FieldShape::Map(_)),
        }
    }

    /// What a setting's field goes back to.
    pub fn reset_value(&self) -> Option<&Value> {
        self.clear_with.as_ref().or(self.default.as_ref())
    }

    /// Whether two values are the same to the server.
    pub fn is_same(&self, one: &Value, other: &Value) -> bool {
        normalise(one, &self.normal) == normalise(other, &self.normal)
    }

    /// Fills in the defaults of what `value` holds.
    pub fn fill(&self, value: &mut Value) {
        match (&self.shape, value) {
            (FieldShape::List(item), Value::Array(all)) => {
                all.iter_mut().for_each(|it| item.fill(it))
            }
            (FieldShape::Map(item), Value::Object(all)) => {
                all.values_mut().for_each(|it| item.fill(it))
            }
            (FieldShape::Object(fields), Value::Object(map)) => {
                for (name, field) in fields {
                    if let Some(default) = &field.default {
                        map.entry(name).or_insert_with(|| default.clone());
                    }
                    map.get_mut(name).into_iter().for_each(|value| field.fill(value));
                }
            }
            _ => {}
        }
    }
}

fn number(value: &Value) -> Option<Value> {
    value.as_number().cloned().or_else(|| value.as_str()?.parse::<Number>().ok()).map(Into::into)
}
