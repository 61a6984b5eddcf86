//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{Fields, Marks, Schema};

pub fn fields(value: Value) -> Fields {
    serde_json::from_value(value).unwrap()
}

/// `path` and `zone` are cold; the others are hot.
pub fn marks() -> Marks {
    let schema = json!({"type": "object", "properties": {
        "path": {}, "zone": {},
        "text": {"x-delonix-hot": true},
        "args": {"x-delonix-hot": true},
        "env": {"x-delonix-hot": true},
        "tags": {"x-delonix-hot": true, "x-delonix-set": true},
        "token": {"x-delonix-hot": true, "writeOnly": true},
    }});
    Schema::new(schema).unwrap().marks().clone()
}

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..Config::default()
    }
}
