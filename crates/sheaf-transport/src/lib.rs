//! The integrator, as stages over a path record.
//!
//! Internal to Sheaf: this interface may change in any release.
