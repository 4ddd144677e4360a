//! Surfaces, closures, lights, cameras and shader bytecode.
//!
//! Internal to Sheaf: this interface may change in any release.

#![no_std]

#[cfg(test)]
extern crate std;

pub mod art;
pub mod camera;
pub mod cells;
pub mod closure;
pub mod cloud;
pub mod filter;
pub mod fixed;
pub mod interior;
pub mod kd;
pub mod lattice;
pub mod light;
pub mod medium;
pub mod motion;
pub mod noise;
pub mod quadric;
pub mod ray;
pub mod shader;
pub mod strand;
pub mod subsurface;
pub mod surface;
pub mod texture;
pub mod view;
