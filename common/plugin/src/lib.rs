//! The definition of a Kind that is written in YAML: read, checked, and with its compound
//! primitives inlined. The host uses it to find mistakes, and the interpreter to run the steps.

mod call;
mod compiler;
mod definition;
#[cfg(feature = "load")]
mod editor;
mod expr;
mod field;
mod header;
mod identity;
#[cfg(feature = "load")]
mod load;
#[cfg(feature = "load")]
mod module;
mod node;
mod observed;
mod path;
mod pipeline;
mod policies;
mod schema;
mod step;

pub use call::{Call, Find, KeyPart, Next, Paging, Until, Url};
pub use definition::{Definition, FIRST_STORED_VERSION, SUSPENDED};
pub use delonix_expr::{Segment, child_pointer, is_mask, normalise};
#[cfg(feature = "load")]
pub use editor::file_schema;
pub use expr::{Expr, References, Root, Test, TextPiece, Values, as_text};
pub use field::{Field, FieldShape, Fields};
pub use header::{PluginHeader, plural};
#[cfg(feature = "load")]
pub use load::{LARGEST_FILE, Loaded, is_module, load, load_module};
#[cfg(feature = "load")]
pub use module::ModuleDefinition;
pub use node::Mistake;
pub use path::ValuePath;
pub use pipeline::{After, Id, Pipeline, Sending, UpgradeStep};
pub use step::{Observe, OnError, Step, StepAction};
