//! Statistical tests for samplers.
//!
//! Internal to Sheaf: this interface may change in any release.
