use std::fmt;

use crate::bindings::types;
pub use crate::bindings::types::ErrorClass;

/// The result of a Kind's method, or of a call to the host.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in which field, and what to do about it. An error from the host keeps its
/// class, code and help when it is passed on.
#[derive(Clone, Debug)]
pub struct Error(pub(crate) types::Error);

impl Error {
    fn new(class: ErrorClass, message: String) -> Self {
        Self(types::Error { class, message, field: None, help: None, extras: String::new() })
    }

    /// The document is wrong. Trying again cannot help.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Invalid, message.into())
    }

    /// Trying again may help.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Transient, message.into())
    }

    /// Someone else holds or changed the resource.
    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Conflict, message.into())
    }

    /// From `converge`: the server has refused to make this change in place. The host then replaces
    /// the resource, if that is allowed.
    pub fn needs_replace(message: impl Into<String>) -> Self {
        let mut error = Self::failed(message);
        error.0.extras = r#"{"code":"DX-4202"}"#.into();
        error
    }

    /// Anything else.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Failed, message.into())
    }

    /// Names the field of `spec` at fault, such as `ports[0]`, so that the host can point at it.
    pub fn field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(field.into());
        self
    }

    /// Says what the user can do about it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Says that its field is below another, such as `template`.
    pub fn below(mut self, parent: &str) -> Self {
        self.0.field =
            Some(self.0.field.map_or(parent.into(), |field| format!("{parent}.{field}")));
        self
    }

    /// Both values, or the first error. Of two denials it keeps the help of both, so that the
    /// operator learns at once all that the grant lacks.
    pub fn both<A, B>(first: Result<A>, second: Result<B>) -> Result<(A, B)> {
        match (first, second) {
            (Err(mut first), Err(second))
                if first.class() == ErrorClass::Denied && second.class() == ErrorClass::Denied =>
            {
                let helps = [first.0.help, second.0.help].into_iter().flatten();
                first.0.help = helps.reduce(|first, second| first + "\n" + &second);
                Err(first)
            }
            (first, second) => Ok((first?, second?)),
        }
    }

    /// What sort of error this is.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::failed(error.to_string())
    }
}
