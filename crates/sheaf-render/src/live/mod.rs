//! A render that someone watches and steers, or a file that they look at: all of `sheaf view` but its server and its page.
//!
//! One thread owns the engine, and takes [commands](Command) between short passes. What it has to show it puts on a [`Board`], from
//! which any thread develops pictures.
//!
//! Internal to Sheaf: this module may change in any release.

mod board;
mod darkroom;
mod lamps;
mod navigation;
mod planes;
mod session;
mod watcher;

pub use self::board::{Board, Status};
pub use self::darkroom::{Darkroom, Look};
pub use self::session::{Change, Command, Session};
