//! What goes wrong, in words for the scene's author.
//!
//! Invariant: both types are opaque, so their wording may change and the interface not.

use std::fmt::{self, Display};

/// Why a scene cannot be rendered or a file written. It names the file or the setting at fault.
#[derive(Clone, Debug)]
pub struct Error(pub(crate) sheaf_scene::Error);

impl Error {
    /// Whether the fault is in an [`Options::set`](crate::Options::set), and not in a file.
    pub fn is_usage(&self) -> bool {
        self.0.is_usage()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

/// Something that was ignored, approximated or repaired. It prints as a place and a message.
#[derive(Clone, Debug)]
pub struct Diagnostic(pub(crate) sheaf_scene::Diagnostic);

impl Diagnostic {
    /// That of the shading faults of an `object`.
    pub(crate) fn of_fault((object, fault): (&String, &sheaf_engine::Fault)) -> Self {
        let sheaf_engine::Fault { material, pixel: [x, y], is_seen, .. } = fault;
        let (place, cause) = match &**object {
            "" if material.is_empty() => ("film".into(), "light is not a number".into()),
            _ => (
                object.clone(),
                format!("the material {material} gives a value that is not a finite number"),
            ),
        };
        let place_in_frame = if *is_seen { "at" } else { "on the paths of" };
        let message = format!(
            "{cause}, first {place_in_frame} pixel {x},{y}; `--outputs faults` marks where"
        );
        Self(sheaf_scene::Diagnostic { place, message, count: 1 })
    }

    pub(crate) fn take_all(log: &sheaf_scene::Diagnostics) -> Vec<Self> {
        log.take().into_iter().map(Self).collect()
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
