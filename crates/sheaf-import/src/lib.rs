//! Readers of scene, mesh and image files.
//!
//! Internal to Sheaf: this interface may change in any release.
