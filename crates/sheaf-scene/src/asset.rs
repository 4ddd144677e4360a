//! Handles to data that is read on demand.

use std::fmt;
use std::sync::Arc;

use crate::{Diagnostics, Result};

type Loader<T> = dyn Fn(&Diagnostics) -> Result<Arc<T>> + Send + Sync;

/// A mesh or image that can be produced, any number of times and on any thread.
pub struct Asset<T> {
    name: Arc<str>,
    loader: Arc<Loader<T>>,
}

impl<T: Send + Sync + 'static> Asset<T> {
    /// An asset that `load` reads anew each time. `name` is its file.
    pub fn lazy(
        name: impl Into<Arc<str>>,
        load: impl Fn(&Diagnostics) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), loader: Arc::new(move |notes| load(notes).map(Arc::new)) }
    }

    /// An asset that is already in memory. `name` is where it was declared.
    pub fn ready(name: impl Into<Arc<str>>, value: T) -> Self {
        let value = Arc::new(value);
        Self { name: name.into(), loader: Arc::new(move |_| Ok(value.clone())) }
    }

    /// What messages call this asset.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Produces the data.
    pub fn load(&self, diagnostics: &Diagnostics) -> Result<Arc<T>> {
        (self.loader)(diagnostics)
    }
}

impl<T> Clone for Asset<T> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), loader: self.loader.clone() }
    }
}

impl<T> fmt::Debug for Asset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Asset").field(&self.name).finish()
    }
}
