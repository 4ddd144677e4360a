//! Pixel sums, image files and image comparison.
//!
//! Internal to Sheaf: this interface may change in any release.
