//! Closures: the scattering models, and the sum of them that a surface is.

mod description;

pub use description::{Closure, Coat, MAX_CLOSURES, Model, Register};
