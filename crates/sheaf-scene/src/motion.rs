//! Transforms that change while the shutter is open.
//!
//! Invariant: between two keys a matrix changes linearly, so every point moves in a straight line
//! and boxes at the keys bound all that lies between. A turn therefore takes many keys.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use crate::limits::MOTION_KEYS;

/// How far a point may stray from its true path, over its distance from the object's origin. A
/// steady turn then has a key every 7 degrees at most.
const TOLERANCE: f64 = 2e-3;

/// Transforms at even steps from the shutter's opening to its closing.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion(Arc<[DAffine3]>);

impl Motion {
    /// From one to [`MOTION_KEYS`] keys; `None` if they are all the same.
    pub fn new(keys: Vec<DAffine3>) -> Option<Self> {
        keys.iter().any(|key| *key != keys[0]).then(|| Self(keys.into()))
    }

    /// Follows `at`, from time 0 to time 1, with as few keys as keep close to it.
    pub fn sample(mut at: impl FnMut(f64) -> DAffine3) -> Option<Self> {
        let mut keys = vec![at(0.0), at(1.0)];
        // The first step is also tried off centre, where a whole number of turns cannot hide.
        let mut is_settled = is_near(&lerp(&keys[0], &keys[1], 0.382), &at(0.382), &keys);
        while keys.len() < MOTION_KEYS {
            let steps = keys.len() - 1;
            let mut finer = vec![keys[0]];
            for (step, pair) in keys.windows(2).enumerate() {
                let middle = at((step as f64 + 0.5) / steps as f64);
                is_settled &= is_near(&lerp(&pair[0], &pair[1], 0.5), &middle, &keys);
                finer.extend([middle, pair[1]]);
            }
            if is_settled {
                break;
            }
            is_settled = Self::new(finer.clone()).is_some();
            keys = finer;
        }
        Self::new(keys)
    }

    /// At least two.
    pub fn keys(&self) -> &[DAffine3] {
        &self.0
    }

    /// The transform at a time from 0 to 1.
    pub fn at(&self, time: f64) -> DAffine3 {
        let place = time * (self.0.len() - 1) as f64;
        let step = (place as usize).min(self.0.len() - 2);
        lerp(&self.0[step], &self.0[step + 1], place - step as f64)
    }

    /// The same motion with each key changed, say by a fixed transform on either side.
    pub fn map(&self, change: impl Fn(DAffine3) -> DAffine3) -> Self {
        Self(self.0.iter().copied().map(change).collect())
    }
}

fn lerp(a: &DAffine3, b: &DAffine3, amount: f64) -> DAffine3 {
    let (a, b) = (a.to_cols_array(), b.to_cols_array());
    DAffine3::from_cols_array(&std::array::from_fn(|at| a[at] + (b[at] - a[at]) * amount))
}

/// Whether two transforms agree, for an object that follows `path`. What is not finite agrees.
fn is_near(a: &DAffine3, b: &DAffine3, path: &[DAffine3]) -> bool {
    let strays = |a: DVec3, b: DVec3, size: f64| a.distance(b) > TOLERANCE * size;
    let turns = (0..3).any(|axis| {
        let size = path[0].matrix3.col(axis).length().max(b.matrix3.col(axis).length());
        strays(a.matrix3.col(axis), b.matrix3.col(axis), size)
    });
    // Its size is not known, so its place is held to a hundredth of its travel.
    let travel = path[0].translation.distance(path[path.len() - 1].translation);
    let travel = travel.max(path[0].translation.distance(b.translation));
    let rounding = b.translation.length() * f64::from(f32::EPSILON) / TOLERANCE;
    !(turns || strays(a.translation, b.translation, 5.0 * travel + rounding))
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    #[test]
    fn a_still_has_no_motion_and_a_slide_has_two_keys() {
        assert_eq!(Motion::sample(|_| DAffine3::from_rotation_x(1.0)), None);
        let slide = Motion::sample(|time| DAffine3::from_translation(DVec3::X * time)).unwrap();
        assert_eq!(slide.keys().len(), 2);
    }

    #[test]
    fn turns_are_followed_even_when_they_end_where_they_began() {
        for turns in [0.01, 0.25, 0.5, 1.0, 2.0] {
            let spin = |time: f64| DAffine3::from_rotation_z(TAU * turns * time);
            let motion = Motion::sample(spin).unwrap();
            for time in (0..=1000).map(|step| f64::from(step) / 1000.0) {
                let [got, want] =
                    [motion.at(time), spin(time)].map(|m| m.transform_point3(DVec3::X));
                assert!(got.distance(want) <= TOLERANCE, "{turns} turns, at {time}");
            }
        }
    }
}
