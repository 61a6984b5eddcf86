//! The contract's generated types.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "
        package delonix:host;
        world any-kind {
            include delonix:kind/kind@1.0.0;
            export delonix:kind/admit@1.0.0;
            export delonix:kind/control@1.0.0;
            export delonix:kind/discover@1.0.0;
            export delonix:kind/exec@1.0.0;
            export delonix:kind/follow@1.0.0;
            export delonix:kind/logs@1.0.0;
            export delonix:kind/lower@1.0.0;
            export delonix:kind/rotate@1.0.0;
            export delonix:kind/upgrade@1.0.0;
        }",
    world: "delonix:host/any-kind",
    imports: { default: trappable },
});

pub use self::delonix::kind::*;
pub use self::exports::delonix::kind::{
    about, admit, control, discover, exec, follow, logs, lower, reconcile, rotate, upgrade,
};

/// What a fallible host call gives: a trap, or else a result that the guest sees.
pub type Reply<T> = wasmtime::Result<Result<T, types::Error>>;
