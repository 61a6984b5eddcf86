//! The `${…}` that manifests and YAML Kinds share: a reference such as `${root.field[0]["any text"]}`,
//! or an expression over references, which MiniJinja works out.
//!
//! `$${` stands for `${`. `${"$"}` stands for `$`, which is needed just before a reference, and
//! `${""}` for nothing, which makes text of a reference that would otherwise stand alone. Any
//! other text, such as `${HOME}`, is left as it is, unless it is a near miss such as `${vars.port}`.

mod condition;
mod expand;
mod expression;
mod failure;
pub mod jinja;
mod normal;
mod pointer;
mod reference;
mod suggest;
mod template;

pub use condition::Condition;
pub use expand::{
    Output, Problem, Resolve, Resolved, descend, escaped, evaluate, expand, is_open, references,
    settle,
};
pub use expression::Expression;
pub use failure::Failure;
pub use jinja::boolean;
pub use normal::{NormalForm, is_mask, normalise};
pub use pointer::{child_pointer, push_key};
pub use reference::{Reference, Segment, describe, follow};
pub use suggest::suggest;
pub use template::{Part, Template};
