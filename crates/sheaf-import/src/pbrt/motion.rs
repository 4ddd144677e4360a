//! Transforms with a start and an end (pbrt-v4's `AnimatedTransform`, in util/transform.cpp).
//!
//! Invariant: before its start and after its end, a transform is still.

use glam::{DAffine3, DMat3, DQuat};
use sheaf_scene::{Error, Motion, Result};

use super::files::Files;
use super::parameters::{Parameters, Place};

/// A transform at two times.
#[derive(Clone, Copy)]
pub(super) struct Animated {
    pub ends: [DAffine3; 2],
    pub times: [f64; 2],
}

impl Default for Animated {
    fn default() -> Self {
        Self { ends: [DAffine3::IDENTITY; 2], times: [0.0, 1.0] }
    }
}

impl Animated {
    pub fn start(&self) -> DAffine3 {
        self.ends[0]
    }

    pub fn moves(&self) -> bool {
        self.ends[0] != self.ends[1]
    }

    /// The transform at any time.
    fn path(self) -> impl Fn(f64) -> DAffine3 {
        let Self { ends: [start, end], times: [first, last] } = self;
        let parts = decompose(start.matrix3).zip(decompose(end.matrix3));
        move |time| {
            if time <= first || time >= last {
                return if time <= first { start } else { end };
            }
            let share = (time - first) / (last - first);
            let blend = |a: DMat3, b: DMat3| a + (b - a) * share;
            let axes = match parts {
                Some(((from, stretch), (to, end_stretch))) if start.matrix3 != end.matrix3 => {
                    DMat3::from_quat(from.slerp(to, share)) * blend(stretch, end_stretch)
                }
                _ => blend(start.matrix3, end.matrix3),
            };
            DAffine3::from_mat3_translation(axes, start.translation.lerp(end.translation, share))
        }
    }
}

/// A rotation, and the stretch that comes before it, unless `matrix` is singular. A mirror goes
/// with the stretch.
///
/// Averaging a matrix with its inverse transpose converges to the orthogonal factor (Shoemake and
/// Duff 1992, "Matrix Animation and Polar Decomposition").
fn decompose(matrix: DMat3) -> Option<(DQuat, DMat3)> {
    let mut turn = matrix / matrix.determinant().cbrt();
    for _ in 0..100 {
        let next = (turn + turn.inverse().transpose()) / 2.0;
        if next.abs_diff_eq(turn, 1e-12) {
            return Some((DQuat::from_mat3(&next).normalize(), next.transpose() * matrix));
        }
        turn = next;
    }
    None
}

/// When the camera sees.
#[derive(Clone, Copy)]
pub(super) struct Shutter {
    open: f64,
    close: f64,
}

impl Shutter {
    pub fn of(camera: &Parameters) -> Result<Self> {
        let open = camera.double("shutteropen", 0.0)?;
        let close = camera.double("shutterclose", 1.0)?;
        if close <= open {
            return Err(camera.error("the shutter never opens"));
        }
        Ok(Self { open, close })
    }

    pub fn length(self) -> f64 {
        self.close - self.open
    }

    /// Where the thing at `place` is as the shutter opens, and how it moves unless the shot wants
    /// no blur.
    pub fn follow(
        self,
        transform: Animated,
        place: &Place,
        files: &Files,
    ) -> Result<(DAffine3, Option<Motion>)> {
        if !transform.ends.iter().all(DAffine3::is_finite) {
            return Err(Error::at(place, "the transform overflows"));
        }
        if !transform.moves() {
            return Ok((transform.start(), None));
        }
        let path = transform.path();
        match files.context.request.shutter {
            Some([open, close]) if open == close => return Ok((path(self.open), None)),
            Some(_) => files.warn(place, "a pbrt file has no frames, so it keeps its own shutter"),
            None => {}
        }
        Ok((path(self.open), Motion::sample(|share| path(self.open + share * self.length()))))
    }
}
