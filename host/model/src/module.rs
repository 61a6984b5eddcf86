//! A Kind that is made of other Kinds.

use std::sync::Arc;

use delonix_yaml::SourceMap;
use serde_json::Value;

/// A module's file. The host expands its instances itself, so it has no code.
pub struct Module {
    /// With `resources`, and perhaps `outputs` and `requires`.
    pub body: Value,
    pub map: Arc<SourceMap>,
    /// It lies in `modules/`, and may do all that a manifest may. Any other sees only its inputs
    /// and its members, and needs `lowersTo`.
    pub is_trusted: bool,
}
