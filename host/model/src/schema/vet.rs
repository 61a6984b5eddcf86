//! Bounds the work that a schema can cause, since a Kind's schema is not trusted.

use serde_json::Value;

use super::graph::{Id, ROOT, SchemaGraph};

/// How deep `$ref`, `allOf` and the like may nest on one value.
const DEEPEST: usize = 16;
/// How many subschemas may apply to one value.
const WIDEST: usize = 2_000;

/// Refuses subschemas that apply themselves, or too many others, to one and the same value.
pub(super) fn check_loops(graph: &SchemaGraph) -> Result<(), String> {
    // After round N, each count takes in N levels. Only a loop or a deep chain keeps them growing.
    let mut counts = vec![1; graph.nodes.len()];
    for _ in 0..=DEEPEST {
        let below = graph.nodes.iter().map(|node| node.in_place().map(|id| counts[id]));
        let next: Vec<_> = below.map(|counts| counts.fold(1, usize::saturating_add)).collect();
        if next.iter().any(|&count| count > WIDEST) {
            return Err(format!("it applies more than {WIDEST} subschemas to one value"));
        }
        if next == counts {
            return Ok(());
        }
        counts = next;
    }
    Err(format!("its `$ref`s make a cycle, or a chain of more than {DEEPEST}"))
}

/// Whether applying the schema costs no more than the size of `value` warrants. Branches that
/// each describe the same field can double the work at every level.
pub(super) fn is_affordable(graph: &SchemaGraph, value: &Value) -> bool {
    let mut budget = size(value).saturating_mul(WIDEST);
    apply(graph, ROOT, value, &mut budget)
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(map) => map.values().map(size).sum(),
        _ => 0,
    }
}

fn apply(graph: &SchemaGraph, id: Id, value: &Value, budget: &mut usize) -> bool {
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    let node = &graph[id];
    let mut apply = |id, value: &Value| apply(graph, id, value, budget);
    node.in_place().all(|id| apply(id, value))
        && match value {
            Value::Array(items) => items.iter().enumerate().all(|(index, item)| {
                node.item(index).iter().chain(&node.loose).all(|&id| apply(id, item))
            }),
            Value::Object(map) => map.iter().all(|(key, item)| {
                let own = node.property(key).or(node.additional);
                own.iter().chain(&node.patterned).chain(&node.loose).all(|&id| apply(id, item))
                    && node.names.is_none_or(|id| apply(id, &Value::Null))
            }),
            _ => true,
        }
}
