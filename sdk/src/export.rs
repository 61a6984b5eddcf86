//! Joins a Kind to the contract's exports.

use std::cell::LazyCell;
use std::marker::PhantomData;
use std::sync::Once;

use schemars::JsonSchema;

use crate::bindings::{about, lower, reconcile, types, upgrade};
use crate::identity::Origin;
use crate::{
    Change, Document, Error, Facts, Identity, Key, Kind, Lower, Lowering, Observed, Result, Spec,
    Status, Stored, Target, context, schema,
};

/// Makes the crate a component of one Kind: `export_kind!(Banner)` for a [`Kind`], and
/// `export_kind!(lower Stack)` for a [`Lower`]. Optional exports follow the name:
/// `export_kind!(Pod, admit, logs)`. Outside WebAssembly it only checks the type.
#[macro_export]
macro_rules! export_kind {
    (lower $kind:ty) => {
        $crate::export_kind!(@kind $kind, Lower, Lowers, lowering::export_lower);
    };
    (@kind $kind:ty, $trait:ident, $adapter:ident, $($world:ident::$export:ident),*) => {
        // The canonical ABI passes raw pointers.
        #[allow(unsafe_code, dead_code)]
        const _: () = {
            use $crate::__private::describing::exports::delonix::kind::about as __about;

            struct __About;
            type __Adapter = $crate::__private::$adapter<$kind>;

            impl __about::Guest for __About {
                fn describe() -> ::core::result::Result<__about::Facts, __about::Error> {
                    let facts = <$kind as $crate::$trait>::FACTS;
                    Ok($crate::__private::describe::<$kind>(facts, env!("CARGO_PKG_VERSION")))
                }
            }

            #[cfg(target_arch = "wasm32")]
            $crate::__private::describing::export_about!(
                __About with_types_in $crate::__private::describing
            );
            $(
                #[cfg(target_arch = "wasm32")]
                $crate::__private::$world::$export!(
                    __Adapter with_types_in $crate::__private::$world
                );
            )*
        };
    };
    (@admit $kind:ty) => {
        $crate::export_kind!(@also $kind, admitting::export_admit);
    };
    (@logs $kind:ty) => {
        $crate::export_kind!(@also $kind, logging::export_logs);
    };
    (@control $kind:ty) => {
        $crate::export_kind!(@also $kind, controlling::export_control);
    };
    (@exec $kind:ty) => {
        $crate::export_kind!(@also $kind, executing::export_exec);
    };
    (@follow $kind:ty) => {
        $crate::export_kind!(@also $kind, following::export_follow);
    };
    (@rotate $kind:ty) => {
        $crate::export_kind!(@also $kind, rotating::export_rotate);
    };
    (@discover $kind:ty) => {
        $crate::export_kind!(@also $kind, discovering::export_discover);
    };
    (@also $kind:ty, $world:ident::$export:ident) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            type __Adapter = $crate::__private::Reconciles<$kind>;
            $crate::__private::$world::$export!(__Adapter with_types_in $crate::__private::$world);
        };
    };
    ($kind:ty $(, $optional:ident)*) => {
        $crate::export_kind!(
            @kind $kind, Kind, Reconciles, reconciling::export_reconcile, upgrading::export_upgrade
        );
        $($crate::export_kind!(@$optional $kind);)*
    };
}

/// A result as it crosses the contract.
pub type Answer<T> = Result<T, types::Error>;

/// Exports `reconcile` and `upgrade` for a [`Kind`].
pub struct Reconciles<K>(PhantomData<K>);
/// Exports `lower` for a [`Lower`].
pub struct Lowers<K>(PhantomData<K>);

/// The answer of `describe`.
pub fn describe<S: Spec + JsonSchema>(facts: Facts, crate_version: &str) -> about::Facts {
    log_panics();
    facts.to_wire(crate_version, &schema::<S>())
}

impl<K: Kind> reconcile::Guest for Reconciles<K> {
    fn desired(documents: Vec<types::Document>) -> Vec<Answer<reconcile::Wanted>> {
        let schema = LazyCell::new(schema::<K>);
        let desire = |document| {
            let document = Document::<K>::from_wire(document)?;
            let origin = Origin {
                key: document.key.clone(),
                unknown: document.unknown.clone(),
                sensitive: document.sensitive.clone(),
            };
            let mut wanted = K::desired(document)?;
            if let (None, Ok(fields)) = (&wanted.id, &wanted.fields) {
                wanted.id = match K::FACTS.identity {
                    Identity::Fields => origin.id_by_fields(K::FACTS.kind, &schema, fields),
                    Identity::Key => Some(origin.id_by_key(K::FACTS.kind)),
                    Identity::Assigned => None,
                };
            }
            wanted.into_wire()
        };
        documents.into_iter().map(|document| answer(|| desire(document))).collect()
    }

    fn actual(targets: Vec<reconcile::Target>) -> Vec<Answer<Option<reconcile::Observed>>> {
        log_panics();
        if !K::BATCHES {
            let look =
                |it| K::actual(&Target::from_wire(it)?)?.map(Observed::into_wire).transpose();
            return targets.into_iter().map(|target| answer(|| look(target))).collect();
        }
        let mut readable = Vec::new();
        let read = |target| Target::from_wire(target).map(|target| readable.push(target));
        let outcomes: Vec<_> = targets.into_iter().map(read).collect();

        let mut found = K::actual_batch(&readable);
        let (answers, asked) = (found.len(), readable.len());
        if answers != asked {
            // There is no telling which answer belongs to which target.
            found.clear();
        }
        let miscounted = || Error::failed(format!("{answers} answers came for {asked} targets"));
        let mut found = found.into_iter();
        let mut next =
            || found.next().ok_or_else(miscounted)??.map(Observed::into_wire).transpose();
        outcomes.into_iter().map(|outcome| answer(|| outcome.and_then(|()| next()))).collect()
    }

    fn converge(change: reconcile::Change) -> Answer<reconcile::Observed> {
        answer(|| K::converge(&Change::from_wire(change)?)?.into_wire())
    }

    fn presence(targets: Vec<reconcile::Target>) -> Vec<Answer<Status>> {
        let status = |target| answer(|| K::presence(&Target::from_wire(target)?));
        targets.into_iter().map(status).collect()
    }

    fn remove(target: reconcile::Target) -> Answer<()> {
        answer(|| K::remove(&Target::from_wire(target)?))
    }
}

impl<K: Kind> upgrade::Guest for Reconciles<K> {
    fn upgrade(from_version: u32, stored: String) -> Answer<String> {
        answer(|| {
            let mut stored = Stored::from_wire(&stored)?;
            for from in from_version..K::FACTS.stored_version {
                K::upgrade(from, &mut stored)?;
            }
            Ok(stored.into_wire())
        })
    }
}

impl<K: Lower> lower::Guest for Lowers<K> {
    fn lower(
        documents: Vec<types::Document>,
    ) -> Result<Vec<lower::Lowered>, Vec<lower::Rejection>> {
        log_panics();
        let mut lowering = Lowering::default();
        let mut readable = Vec::new();
        for document in documents {
            let key = Key::from_wire(document.key.clone());
            match Document::from_wire(document) {
                Ok(document) => readable.push(document),
                Err(error) => lowering.reject(&key, error),
            }
        }
        K::lower(readable, &mut lowering);
        lowering.into_wire()
    }
}

/// An error as the contract has it.
pub fn into_wire(error: Error) -> types::Error {
    error.0
}

/// Calls into a Kind, with panics logged and its error as the contract has it.
pub fn answer<T>(call: impl FnOnce() -> Result<T>) -> Answer<T> {
    log_panics();
    call().map_err(into_wire)
}

/// A panic reaches the host as a bare trap, so its message is sent ahead.
pub fn log_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            context::warn(format!("panicked: {}", panic.payload_as_str().unwrap_or("no message")));
        }));
    });
}
