//! Several Kinds in one component.

use crate::bindings::{about, context};
use crate::json;

/// Makes the crate a component of several [`Kind`](crate::Kind)s: `export_kinds!(Role, Database)`.
/// With `export_kinds!(Role, Database; discover)`, each is a [`Discover`](crate::Discover) too.
#[macro_export]
macro_rules! export_kinds {
    (@each $($kind:ty),+ => |$this:ident| $body:expr) => {{
        let chosen = $crate::__private::chosen(&[$(<$kind as $crate::Kind>::FACTS.name()),+]);
        $(if chosen == <$kind as $crate::Kind>::FACTS.name() {
            type $this = $kind;
            return $body;
        })+
        ::core::unreachable!()
    }};
    (@forward $kinds:tt $interface:ident $(fn $name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {
        impl $interface::Guest for __Bundle {
            $(fn $name($($argument: $type),*) -> $answer {
                $crate::export_kinds!(@call $kinds $interface $name ($($argument),*))
            })*
        }
    };
    (@call [$($kind:ty),+] $interface:ident $name:ident $arguments:tt) => {
        $crate::export_kinds!(@each $($kind),+ => |This| {
            <$crate::__private::Reconciles<This> as $interface::Guest>::$name $arguments
        })
    };
    (@discover $kinds:tt) => {
        use $crate::__private::discovering::exports::delonix::kind::discover as __discover;
        $crate::export_kinds!(@forward $kinds __discover
            fn list(extras: String) -> __Answer<Vec<__Answer<__discover::Found>>>;
        );
        #[cfg(target_arch = "wasm32")]
        $crate::__private::discovering::export_discover!(__Bundle with_types_in $crate::__private::discovering);
    };
    (@all $kinds:tt $($kind:ty),+; $($optional:ident)?) => {
        // The canonical ABI passes raw pointers.
        #[allow(unsafe_code, dead_code)]
        const _: () = {
            use $crate::__private::describing::exports::delonix::kind::about as __about;
            use $crate::__private::reconciling::exports::delonix::kind::reconcile as __reconcile;
            use $crate::__private::upgrading::exports::delonix::kind::upgrade as __upgrade;

            struct __Bundle;
            type __Answer<T> = ::core::result::Result<T, __about::Error>;

            impl __about::Guest for __Bundle {
                fn describe() -> __Answer<__about::Facts> {
                    let names = [$(<$kind as $crate::Kind>::FACTS.name()),+];
                    $crate::export_kinds!(@each $($kind),+ => |This| {
                        let facts = <This as $crate::Kind>::FACTS;
                        let facts = $crate::__private::describe::<This>(facts, env!("CARGO_PKG_VERSION"));
                        Ok($crate::__private::among(facts, &names))
                    })
                }
            }
            $crate::export_kinds!(@forward $kinds __reconcile
                fn desired(documents: Vec<__reconcile::Document>) -> Vec<__Answer<__reconcile::Wanted>>;
                fn actual(targets: Vec<__reconcile::Target>) -> Vec<__Answer<Option<__reconcile::Observed>>>;
                fn converge(change: __reconcile::Change) -> __Answer<__reconcile::Observed>;
                fn presence(targets: Vec<__reconcile::Target>) -> Vec<__Answer<__reconcile::Status>>;
                fn remove(target: __reconcile::Target) -> __Answer<()>;
            );
            $crate::export_kinds!(@forward $kinds __upgrade
                fn upgrade(from: u32, stored: String) -> __Answer<String>;
            );
            $($crate::export_kinds!(@$optional $kinds);)?

            #[cfg(target_arch = "wasm32")]
            $crate::__private::describing::export_about!(__Bundle with_types_in $crate::__private::describing);
            #[cfg(target_arch = "wasm32")]
            $crate::__private::reconciling::export_reconcile!(__Bundle with_types_in $crate::__private::reconciling);
            #[cfg(target_arch = "wasm32")]
            $crate::__private::upgrading::export_upgrade!(__Bundle with_types_in $crate::__private::upgrading);
        };
    };
    ($($kind:ty),+ $(; $optional:ident)?) => {
        $crate::export_kinds!(@all [$($kind),+] $($kind),+; $($optional)?);
    };
}

/// The one of `names` that this call is for.
pub fn chosen(names: &[&'static str]) -> &'static str {
    let asked = context::kind();
    names.iter().find(|name| Some(**name) == asked.as_deref()).or(names.first()).unwrap_or(&"")
}

/// The facts of one of these Kinds.
pub fn among(facts: about::Facts, names: &[&str]) -> about::Facts {
    let mut extras = json::parse_object(&facts.extras).unwrap_or_default();
    extras.insert("kinds".into(), names.into());
    about::Facts { extras: json::text(extras), ..facts }
}
