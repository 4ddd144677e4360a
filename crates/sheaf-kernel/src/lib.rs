//! Surfaces, closures, lights, cameras and shader bytecode.
//!
//! Internal to Sheaf: this interface may change in any release.
