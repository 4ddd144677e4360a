//! Materials, textures and lights, compiled for the kernels.
//!
//! Internal to Sheaf: this interface may change in any release.
