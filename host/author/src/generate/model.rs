//! What is known of one type of resource, on its way to becoming a Kind.

use std::collections::BTreeMap;

use delonix_model::Fields;
use serde_json::Value;

use super::hints::ResourceHints;
use super::path::ApiPath;
use super::shape::ApiShape;
use super::spec::ApiOperation;

#[derive(Default)]
pub struct ApiResource {
    /// As hints name it, such as `Widget`.
    pub name: String,
    pub kind: String,
    pub kebab: String,
    pub hints: ResourceHints,
    pub item: ApiPath,
    pub create: ApiOperation,
    pub read: Option<ApiOperation>,
    pub update: Option<ApiOperation>,
    pub delete: Option<ApiOperation>,
    pub list: Option<ApiOperation>,
    /// Where the object is in an answer, with dots. Empty if it is the answer.
    pub envelope: String,
    /// The same for a request.
    pub wrapper: Option<String>,
    /// The object as it is read, if the description says.
    pub shown: Option<ApiShape>,
    /// The property that holds the id which the server assigns.
    pub id: Option<String>,
    /// The field that each parameter of its paths is. That of the id is not among them.
    pub parameters: BTreeMap<String, String>,
    /// The fields that tell it from its siblings.
    pub key: Vec<String>,
    pub fields: BTreeMap<String, ApiField>,
    pub listing: Option<ApiListing>,
    /// Its place among all, and our field for each parameter of its item's path.
    pub parent: Option<(usize, Vec<String>)>,
    pub guesses: Vec<String>,
}

#[derive(Clone, Default)]
pub struct ApiField {
    /// As a YAML Kind has it, with up to three examples. The third is for a resource that others need.
    pub definition: Fields,
    /// Where it is in the object, with dots, and `[]` for each item of a list. `None` if it is never read back.
    pub read_as: Option<String>,
    /// The expression that a request has for it, where that is not its value.
    pub sent_as: Option<Value>,
    pub in_create: bool,
    pub in_update: bool,
    /// The name of the schema of the object that it is read back as.
    pub shown_as: Option<String>,
}

/// How its listing is read.
#[derive(Default)]
pub struct ApiListing {
    pub paginate: Fields,
    pub query: Fields,
    /// The parameters that narrow it, each with the field that gives its value.
    pub filter: BTreeMap<String, String>,
    /// Its items are names, and no objects.
    pub has_names: bool,
    /// An item has all the fields that a read gives.
    pub is_whole: bool,
}

impl ApiField {
    pub fn is(&self, mark: &str) -> bool {
        self.definition.get(mark).is_some_and(|it| *it == true)
    }

    pub fn mark(&mut self, key: &str, value: impl Into<Value>) {
        self.definition.insert(key.into(), value.into());
    }

    /// The Kind and the output.
    pub fn refers_to(&self) -> Option<(&str, &str)> {
        self.definition.get("refersTo")?.as_str()?.split_once('.')
    }
}

impl ApiResource {
    /// The fields that a path's parameters are.
    pub fn fields_in(&self, path: &ApiPath) -> Vec<String> {
        path.parameters().into_iter().filter_map(|it| self.parameters.get(it).cloned()).collect()
    }

    /// The path that says whose child it is.
    pub fn home(&self) -> ApiPath {
        let own = self.list.as_ref().map(|it| it.path.clone());
        own.into_iter()
            .chain([self.create.path.clone(), self.item.clone()])
            .find(|it| !self.fields_in(it).is_empty())
            .unwrap_or_default()
    }

    /// The output by which a child's path names it.
    pub fn handle(&self) -> Option<&str> {
        let own = self.item.own_parameter()?;
        Some(self.parameters.get(own).map_or("id", String::as_str))
    }

    pub fn guess(&mut self, what: impl Into<String>) {
        self.guesses.push(what.into());
    }
}
