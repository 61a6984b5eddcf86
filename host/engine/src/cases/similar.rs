//! Finding the earlier cases that are most like a new one.

use std::collections::HashSet;

use delonix_model::{Feature, Similarity};
use serde_json::Value;

use super::{Case, Precedent};

const SHOWN: usize = 3;

/// Among those of its Kind. Of two that are as alike, the later comes first.
pub fn precedents(case: &Case, past: &[Case], features: &[Feature]) -> Vec<Precedent> {
    let describe = |other: &Case| {
        Some(Precedent {
            id: other.id,
            resource: other.resource.to_string(),
            similarity: (similarity(case, other, features) * 100.0).round() / 100.0,
            failure: other.failure.clone(),
            ending: other.ending.clone()?,
        })
    };
    let kin = past.iter().filter(|other| other.resource.kind == case.resource.kind);
    let mut found: Vec<_> = kin.filter_map(describe).filter(|it| it.similarity > 0.0).collect();
    found.sort_by(|a, b| b.similarity.total_cmp(&a.similarity).then(b.id.cmp(&a.id)));
    found.truncate(SHOWN);
    found
}

/// The mean over the features, with the words of the failure as one more.
fn similarity(one: &Case, other: &Case, features: &[Feature]) -> f64 {
    let likeness = |feature: &Feature| {
        let [a, b] = [one, other].map(|it| it.subject.features.get(&feature.name));
        match (feature.similarity, a.and_then(Value::as_f64), b.and_then(Value::as_f64)) {
            _ if a == b => 1.0,
            (Similarity::Numeric, Some(a), Some(b)) => {
                (1.0 - (a - b).abs() / a.abs().max(b.abs())).max(0.0)
            }
            _ => 0.0,
        }
    };
    let [a, b] = [one, other].map(|it| HashSet::<_>::from_iter(it.failure.split_whitespace()));
    let words = a.intersection(&b).count() as f64 / a.union(&b).count().max(1) as f64;
    (features.iter().map(likeness).sum::<f64>() + words) / (features.len() + 1) as f64
}
