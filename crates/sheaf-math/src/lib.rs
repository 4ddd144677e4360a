//! SIMD lanes, vectors, transcendentals and samplers.
//!
//! Internal to Sheaf: this interface may change in any release.
