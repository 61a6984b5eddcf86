//! What `watch` tells its log and its webhook. No sensitive value gets in here.

use delonix_model::{Diagnostic, Key, Remedy};
use delonix_plan::Action;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cases::Case;

#[derive(Clone, Debug, Serialize)]
pub struct Notice {
    pub time: String,
    pub event: Topic,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip)]
    pub remedy: Option<Remedy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub situation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Box<Case>>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Leading,
    Loaded,
    LoadFailed,
    Changed,
    Drifted,
    Failed,
    Recovered,
    Orphaned,
    Held,
    Situation,
    CaseOpened,
    CaseClosed,
    Warning,
    Stopped,
}

impl Notice {
    pub fn new(event: Topic, message: impl Into<String>) -> Self {
        Self {
            time: delonix_model::timestamp(),
            event,
            message: message.into(),
            stack: None,
            resource: None,
            action: None,
            code: None,
            help: None,
            remedy: None,
            situation: None,
            case: None,
        }
    }

    /// `predicate` goes on from the resource's name.
    pub fn about(event: Topic, key: &Key, predicate: impl std::fmt::Display) -> Self {
        Self { resource: Some(key.to_string()), ..Self::new(event, format!("{key} {predicate}")) }
    }

    pub fn of_case(event: Topic, case: &Case, predicate: String) -> Self {
        let (situation, whole) = (case.situation.clone(), Some(case.clone().into()));
        Self { situation, case: whole, ..Self::about(event, &case.resource, predicate) }
    }

    pub fn of_closed(case: &Case) -> Self {
        Self::of_case(
            Topic::CaseClosed,
            case,
            format!("no longer needs a person (case {})", case.id),
        )
    }

    pub fn of_error(event: Topic, error: &Diagnostic) -> Self {
        let place = error.place.as_ref().map(|it| format!("{}:{}: ", it.file, it.line));
        let place = place.filter(|_| event == Topic::LoadFailed).unwrap_or_default();
        Self {
            resource: error.resource.as_ref().map(|key| key.to_string()),
            code: Some(error.code.to_string()),
            help: error.help.clone(),
            remedy: error.remedy,
            ..Self::new(event, place + &error.message)
        }
    }
}
