//! What `watch` does about a Kind's failures: fault policies, situations, and what makes cases alike.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Extras, Key, Period};

/// How `watch` treats one Kind. Each part takes the place of the Kind's own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policies {
    /// How often its resources are looked at.
    #[serde(rename = "resyncInterval")]
    pub resync_interval: Option<Period>,
    /// When failures in a row open a case, and hold the resource.
    #[serde(rename = "fault-policy")]
    #[schemars(extend("x-delonix-renamed-from" = "faultPolicy"))]
    pub fault_policy: Option<Vec<FaultPolicy>>,
    /// Patterns of events that call for attention.
    pub ras: Option<Ras>,
    /// What makes one case like another.
    pub cbr: Option<Cbr>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FaultPolicy {
    pub fault_types: Vec<FaultType>,
    /// Only these Kinds; by default, the one that the policy belongs to.
    #[serde(default)]
    pub node_types: Vec<String>,
    /// A name for the policy, which its cases show.
    pub namespace: Option<String>,
    pub tiers: Vec<Tier>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FaultType {
    ProvisionFailed,
    DeprovisionFailed,
    NodeDegraded,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Tier {
    /// The number of failures in a row.
    pub threshold: NonZeroU32,
    pub review_node: Review,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Review {
    /// `human-review` holds the resource.
    pub r#type: Option<String>,
    /// Which changes wait for `release`.
    human_gating: Option<WrittenGating>,
    /// What the case says. It may use `${fault.nodeId}`, `${fault.type}` and `${fault.detail}`.
    pub spec: Value,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum WrittenGating {
    Switch(bool),
    Named(Gating),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Gating {
    #[default]
    None,
    ProvisionOnly,
    DeprovisionOnly,
    All,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ras {
    pub situations: Vec<Situation>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Situation {
    pub name: String,
    pub events: Vec<Happening>,
    /// Older events do not count; 10m by default.
    pub correlation_window: Option<Period>,
    pub chain_mode: Chain,
    pub trigger: Trigger,
    #[serde(default)]
    pub trigger_mode: TriggerMode,
    /// Resources with the same key are counted together; by default each is counted alone.
    #[serde(default)]
    pub correlation_key: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub enum Happening {
    #[serde(rename = "NODE_FAULTED")]
    Faulted,
    #[serde(rename = "NODE_DRIFTED")]
    Drifted,
    #[serde(rename = "NODE_RECOVERED")]
    Recovered,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Chain {
    /// So many events in a row.
    Streak(NonZeroU32),
    /// So many events within the window.
    Count(NonZeroU32),
    /// The share of the last looks that gave an event.
    Rate(Rate),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Rate {
    Share(#[schemars(range(min = 0, max = 1))] f64),
    #[serde(rename_all = "kebab-case")]
    Of {
        #[schemars(range(min = 0, max = 1))]
        threshold: f64,
        /// The number of looks; 10 by default.
        window_size: Option<NonZeroU32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    CreateCase,
    EmitEvent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TriggerMode {
    #[default]
    FireOnce,
    Repeating,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Cbr {
    pub features: Vec<Feature>,
    /// Conditions, by name, that are noted with each attempt.
    pub outcome_signals: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    pub name: String,
    /// A field, such as `spec.region`.
    #[schemars(pattern(r"^spec\."))]
    pub source: String,
    #[serde(default)]
    pub similarity: Similarity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Similarity {
    #[default]
    Categorical,
    Numeric,
}

/// With no policy for their type, so many failures in a row open a case, and hold nothing.
const DEFAULT_THRESHOLD: u32 = 5;

impl Policies {
    /// Those that a Kind declares.
    pub fn of(extras: &Extras) -> Result<Self, serde_json::Error> {
        serde_json::from_value(json!({
            "resyncInterval": extras.resync_interval, "fault-policy": extras.fault_policy,
            "ras": extras.ras, "cbr": extras.cbr,
        }))
    }

    pub fn over(self, base: Self) -> Self {
        Self {
            resync_interval: self.resync_interval.or(base.resync_interval),
            fault_policy: self.fault_policy.or(base.fault_policy),
            ras: self.ras.or(base.ras),
            cbr: self.cbr.or(base.cbr),
        }
    }

    pub fn situations(&self) -> &[Situation] {
        self.ras.as_ref().map_or(&[], |ras| &ras.situations)
    }

    /// The highest tier that `count` failures in a row have reached, with its policy's name.
    pub fn tier(
        &self,
        key: &Key,
        fault: FaultType,
        count: u32,
    ) -> Option<(u32, Review, Option<String>)> {
        let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
        let covers = |policy: &&FaultPolicy| {
            let is_ours = |name: &String| plain(name) == plain(&key.kind);
            policy.fault_types.contains(&fault)
                && (policy.node_types.is_empty() || policy.node_types.iter().any(is_ours))
        };
        let mut policies = self.fault_policy.iter().flatten().filter(covers).peekable();
        if policies.peek().is_none() {
            return (count >= DEFAULT_THRESHOLD)
                .then(|| (DEFAULT_THRESHOLD, Review::default(), None));
        }
        let tiers = policies.flat_map(|it| it.tiers.iter().map(move |tier| (it, tier)));
        let reached = tiers.filter(|(_, tier)| tier.threshold.get() <= count);
        let (policy, tier) = reached.max_by_key(|(_, tier)| tier.threshold)?;
        Some((tier.threshold.get(), tier.review_node.clone(), policy.namespace.clone()))
    }
}

impl Situation {
    /// Beside other events, a recovery is listed as what ends them.
    pub fn counts(&self, event: Happening) -> bool {
        let is_recovery = |it: &Happening| *it == Happening::Recovered;
        self.events.contains(&event)
            && (!is_recovery(&event) || self.events.iter().all(is_recovery))
    }
}

impl Review {
    pub fn gating(&self) -> Gating {
        match self.human_gating {
            Some(WrittenGating::Named(gating)) if gating != Gating::None => gating,
            Some(WrittenGating::Switch(true)) => Gating::All,
            _ if self.r#type.as_deref() == Some("human-review") => Gating::All,
            _ => Gating::None,
        }
    }
}

impl Gating {
    pub fn holds(self, is_removal: bool) -> bool {
        self == Self::All
            || self == if is_removal { Self::DeprovisionOnly } else { Self::ProvisionOnly }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_human_review_holds_and_its_gating_says_only_which_changes() {
        let gating = |written| {
            let review = json!({"type": "human-review", "humanGating": written});
            serde_json::from_value::<Review>(review).unwrap().gating()
        };
        assert_eq!([json!(null), json!(false), json!("NONE")].map(gating), [Gating::All; 3]);
        assert_eq!(gating(json!("PROVISION_ONLY")), Gating::ProvisionOnly);
    }

    #[test]
    fn a_type_of_fault_that_no_policy_names_keeps_the_default() {
        let policy = json!({"faultTypes": ["PROVISION_FAILED"], "tiers": [{"threshold": 9, "reviewNode": {}}]});
        let policies: Policies = serde_json::from_value(json!({"fault-policy": [policy]})).unwrap();
        let tier = |fault| policies.tier(&Key::new("File", None, "a"), fault, 5).map(|it| it.0);
        assert_eq!(
            (tier(FaultType::ProvisionFailed), tier(FaultType::NodeDegraded)),
            (None, Some(5))
        );
    }
}
