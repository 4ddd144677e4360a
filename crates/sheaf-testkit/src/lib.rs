//! Statistical tests for samplers.
//!
//! Internal to Sheaf: this interface may change in any release.

mod chi_square;
mod integrate;
mod random;
#[cfg(test)]
mod tests;

pub use chi_square::{ChiSquare, bonferroni};
pub use integrate::{integrate_rectangle, integrate_sphere};
pub use random::Random;
