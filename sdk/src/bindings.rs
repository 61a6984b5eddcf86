//! The contract's generated bindings. Each export has a world to itself, so that a component can
//! take `about` with any of the others.

// The canonical ABI passes raw pointers.
#![allow(unsafe_code, missing_docs)]

mod capabilities {
    wit_bindgen::generate!({ path: "wit", world: "capabilities", generate_unused_types: true });
}

pub mod describing {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world describing { export delonix:kind/about@1.0.0; }",
        world: "delonix:sdk/describing",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_about",
    });
}

pub mod reconciling {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world reconciling { export delonix:kind/reconcile@1.0.0; }",
        world: "delonix:sdk/reconciling",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_reconcile",
    });
}

pub mod lowering {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world lowering { export delonix:kind/lower@1.0.0; }",
        world: "delonix:sdk/lowering",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_lower",
    });
}

pub mod upgrading {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world upgrading { export delonix:kind/upgrade@1.0.0; }",
        world: "delonix:sdk/upgrading",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_upgrade",
    });
}

pub mod admitting {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world admitting { export delonix:kind/admit@1.0.0; }",
        world: "delonix:sdk/admitting",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_admit",
    });
}

pub mod logging {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world logging { export delonix:kind/logs@1.0.0; }",
        world: "delonix:sdk/logging",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_logs",
    });
}

pub mod discovering {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package delonix:sdk; world discovering { export delonix:kind/discover@1.0.0; }",
        world: "delonix:sdk/discovering",
        with: { "delonix:kind/types@1.0.0": crate::bindings::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_discover",
    });
}

pub use admitting::exports::delonix::kind::admit;
pub use capabilities::delonix::kind::*;
pub use describing::exports::delonix::kind::about;
pub use discovering::exports::delonix::kind::discover;
pub use logging::exports::delonix::kind::logs;
pub use lowering::exports::delonix::kind::lower;
pub use reconciling::exports::delonix::kind::reconcile;
pub use upgrading::exports::delonix::kind::upgrade;
