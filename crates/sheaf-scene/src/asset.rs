//! Handles to data that is read on demand.

use std::fmt;
use std::sync::Arc;

use crate::{Diagnostics, Result};

type Loader<T> = dyn Fn(&Diagnostics) -> Result<Arc<T>> + Send + Sync;

/// A mesh or image that can be produced, any number of times and on any thread.
pub struct Asset<T> {
    name: Arc<str>,
    loader: Arc<Loader<T>>,
    key: Option<Arc<str>>,
    weight: u64,
    pixels: u64,
    is_ready: bool,
}

impl<T: Send + Sync + 'static> Asset<T> {
    /// An asset that `load` reads anew each time. `name` is its file.
    pub fn lazy(
        name: impl Into<Arc<str>>,
        load: impl Fn(&Diagnostics) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let loader = Arc::new(move |notes: &Diagnostics| load(notes).map(Arc::new));
        Self { name: name.into(), loader, key: None, weight: 0, pixels: 0, is_ready: false }
    }

    /// An asset that is already in memory. `name` is where it was declared.
    pub fn ready(name: impl Into<Arc<str>>, value: T) -> Self {
        let value = Arc::new(value);
        Self {
            name: name.into(),
            loader: Arc::new(move |_| Ok(value.clone())),
            key: None,
            weight: 0,
            pixels: 0,
            is_ready: true,
        }
    }

    /// Promises that every asset with this `key` gives the same data, in this run and in any later
    /// one, so that what was built from it can be found in the cache without reading it again.
    pub fn keyed(self, key: impl Into<Arc<str>>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// What [`Self::keyed`] was given.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Says about how many bytes of memory loading it takes at most, the result included.
    pub fn weighing(self, weight: u64) -> Self {
        Self { weight, ..self }
    }

    /// What [`Self::weighing`] was given, or 0.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// About the memory that it holds all the time.
    pub fn held(&self) -> u64 {
        u64::from(self.is_ready) * self.weight
    }

    /// Says that it is an image of about so many pixels.
    pub fn covering(self, pixels: u64) -> Self {
        Self { pixels, ..self }
    }

    /// What [`Self::covering`] was given, or 0.
    pub fn pixels(&self) -> u64 {
        self.pixels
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
        Self {
            name: self.name.clone(),
            loader: self.loader.clone(),
            key: self.key.clone(),
            weight: self.weight,
            pixels: self.pixels,
            is_ready: self.is_ready,
        }
    }
}

impl<T> fmt::Debug for Asset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Asset").field(&self.name).finish()
    }
}
