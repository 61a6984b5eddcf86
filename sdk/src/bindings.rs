//! The contract's generated bindings. Each export has a world to itself, so that a component can
//! take `about` with any of the others.

// The canonical ABI passes raw pointers.
#![allow(unsafe_code, missing_docs)]

mod capabilities {
    wit_bindgen::generate!({ path: "wit", world: "capabilities", generate_unused_types: true });
}

macro_rules! world {
    ($name:ident, $interface:ident, $world:literal, $export:literal, $inline:literal) => {
        pub mod $name {
            wit_bindgen::generate!({
                path: "wit",
                inline: $inline,
                world: $world,
                with: { "delonix:kind/types@1.0.0": crate::bindings::types },
                generate_all,
                pub_export_macro: true,
                export_macro_name: $export,
            });
        }
        pub use $name::exports::delonix::kind::$interface;
    };
}

world!(
    describing,
    about,
    "delonix:sdk/describing",
    "export_about",
    "package delonix:sdk; world describing { export delonix:kind/about@1.0.0; }"
);
world!(
    reconciling,
    reconcile,
    "delonix:sdk/reconciling",
    "export_reconcile",
    "package delonix:sdk; world reconciling { export delonix:kind/reconcile@1.0.0; }"
);
world!(
    lowering,
    lower,
    "delonix:sdk/lowering",
    "export_lower",
    "package delonix:sdk; world lowering { export delonix:kind/lower@1.0.0; }"
);
world!(
    upgrading,
    upgrade,
    "delonix:sdk/upgrading",
    "export_upgrade",
    "package delonix:sdk; world upgrading { export delonix:kind/upgrade@1.0.0; }"
);
world!(
    admitting,
    admit,
    "delonix:sdk/admitting",
    "export_admit",
    "package delonix:sdk; world admitting { export delonix:kind/admit@1.0.0; }"
);
world!(
    logging,
    logs,
    "delonix:sdk/logging",
    "export_logs",
    "package delonix:sdk; world logging { export delonix:kind/logs@1.0.0; }"
);
world!(
    discovering,
    discover,
    "delonix:sdk/discovering",
    "export_discover",
    "package delonix:sdk; world discovering { export delonix:kind/discover@1.0.0; }"
);
world!(
    controlling,
    control,
    "delonix:sdk/controlling",
    "export_control",
    "package delonix:sdk; world controlling { export delonix:kind/control@1.0.0; }"
);
world!(
    executing,
    exec,
    "delonix:sdk/executing",
    "export_exec",
    "package delonix:sdk; world executing { export delonix:kind/exec@1.0.0; }"
);
world!(
    following,
    follow,
    "delonix:sdk/following",
    "export_follow",
    "package delonix:sdk; world following { export delonix:kind/follow@1.0.0; }"
);
world!(
    rotating,
    rotate,
    "delonix:sdk/rotating",
    "export_rotate",
    "package delonix:sdk; world rotating { export delonix:kind/rotate@1.0.0; }"
);

pub use capabilities::delonix::kind::*;
