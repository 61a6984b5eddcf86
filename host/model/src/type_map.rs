//! Values that are found by their types.

use std::any::Any;
use std::sync::{Arc, Mutex};

use crate::locked;

/// Holds at most one value of each type, so that its owner need not know the types.
#[derive(Default)]
pub struct TypeMap(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl TypeMap {
    pub fn get<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        locked(&self.0).iter().find(|value| value.is::<T>())?.clone().downcast().ok()
    }

    pub fn get_or_default<T: Any + Send + Sync + Default>(&self) -> Arc<T> {
        let mut values = locked(&self.0);
        let found = values.iter().find_map(|value| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Arc::new(T::default());
            values.push(value.clone());
            value
        })
    }

    pub fn insert<T: Any + Send + Sync>(&self, value: T) {
        let mut values = locked(&self.0);
        values.retain(|other| !other.is::<T>());
        values.push(Arc::new(value));
    }
}
