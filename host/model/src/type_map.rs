//! Values that are found by their types.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use crate::locked;

/// Holds at most one value of each type, so that its owner need not know the types.
#[derive(Default)]
pub struct TypeMap(Mutex<FrozenTypeMap>);

/// A [`TypeMap`] that no longer changes, so that many threads can read it with no lock.
#[derive(Default)]
pub struct FrozenTypeMap(Vec<Box<dyn Any + Send + Sync>>);

impl FrozenTypeMap {
    pub fn get<T: Any>(&self) -> Option<&Arc<T>> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }
}

impl TypeMap {
    pub fn get<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        locked(&self.0).get().cloned()
    }

    pub fn get_or_default<T: Any + Send + Sync + Default>(&self) -> Arc<T> {
        let mut values = locked(&self.0);
        values.get().cloned().unwrap_or_else(|| {
            let value = Arc::new(T::default());
            values.0.push(Box::new(value.clone()));
            value
        })
    }

    pub fn insert<T: Any + Send + Sync>(&self, value: T) {
        let values = &mut locked(&self.0).0;
        values.retain(|other| !other.is::<Arc<T>>());
        values.push(Box::new(Arc::new(value)));
    }

    pub fn freeze(self) -> FrozenTypeMap {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
