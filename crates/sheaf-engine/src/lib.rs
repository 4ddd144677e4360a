//! Batches, sorting, workers and iterations.
//!
//! Internal to Sheaf: this interface may change in any release.
