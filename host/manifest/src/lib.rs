//! From the text of manifests to checked documents: parse, fill in, check, lower.

mod budget;
mod declared;
mod envelope;
mod expand;
mod load;
mod lower;
mod origin;
mod parse;
mod raw;
mod repeat;
mod scope;
mod sensitive;
mod unquoted;
mod vars;

pub use self::budget::{InputBudget, InputLimits};
pub use self::declared::{Declared, quoted};
pub use self::envelope::Heading;
pub use self::expand::variable;
pub use self::load::Manifests;
pub use self::parse::Sources;
pub use self::scope::Scope;
pub use self::sensitive::{marked, marked_pointers, names_and_keys};
pub use self::vars::{Var, Vars};
