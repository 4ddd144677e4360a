//! Bounds on where lights are and where they shine, which can be joined.
//!
//! Invariant: angles go through our own functions, so that the tree is the same on every platform.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::Vec3;
use sheaf_kernel::light::Cluster;
use sheaf_math::transcendental::{atan2, sin_cos};

/// The share of a beam's light that is taken to go everywhere, so that no estimate is zero.
const STRAY: f32 = 1.0 / 128.0;
/// The narrowest fall of a beam, in radians.
const SHARPEST: f32 = 0.02;

/// Directions within an angle of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cone {
    pub axis: Vec3,
    pub spread: f32,
}

/// The angle between two unit vectors.
pub(super) fn between(a: Vec3, b: Vec3) -> f32 {
    atan2(a.cross(b).length(), a.dot(b))
}

impl Cone {
    pub const ALL: Self = Self { axis: Vec3::Z, spread: PI };

    fn union(self, other: Self) -> Self {
        let (wide, narrow) =
            if self.spread >= other.spread { (self, other) } else { (other, self) };
        if wide.spread >= PI || wide.axis == narrow.axis {
            return wide;
        }
        let apart = between(wide.axis, narrow.axis);
        let spread = wide.spread.midpoint(apart + narrow.spread).max(wide.spread);
        let (sin, cos) = sin_cos(spread - wide.spread);
        match narrow.axis.reject_from_normalized(wide.axis).try_normalize() {
            _ if spread == wide.spread => wide,
            Some(across) if spread < PI => {
                Self { axis: (wide.axis * cos + across * sin).normalize(), spread }
            }
            _ if apart < FRAC_PI_2 => Self { spread, ..wide },
            _ => Self::ALL,
        }
    }
}

/// How a light shines: evenly within a cone, and less and less up to `edge` radians beyond it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Beam {
    pub cone: Cone,
    pub edge: f32,
    /// The share of its light that goes elsewhere.
    pub spill: f32,
}

impl Beam {
    /// That of a flat, matt face.
    pub fn flat(normal: Vec3) -> Self {
        Self { cone: Cone { axis: normal, spread: 0.0 }, edge: FRAC_PI_2, spill: 0.0 }
    }

    /// About the solid angle that it would fill at full strength. That is exact for a face.
    pub fn solid_angle(&self) -> f32 {
        let (sin, _) =
            sin_cos((self.cone.spread + self.edge.max(SHARPEST) * (2.0 / 3.0)).min(PI) / 2.0);
        2.0 * TAU * sin * sin
    }
}

/// The subtree that a light goes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Finite,
    Distant,
    Dome,
}

/// What is known of some lights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bound {
    pub kind: Kind,
    /// The corners of a box around them or, at infinity, around their directions.
    pub corners: [Vec3; 2],
    /// At infinity, its cone holds the directions to them.
    pub beam: Beam,
    /// The mean over all directions of the intensity in the beam, and of the rest. At infinity, the second is their irradiance.
    pub outputs: [f32; 2],
}

impl Bound {
    /// A light in a box, with this mean intensity. Without a beam it shines every way.
    pub fn new(corners: [Vec3; 2], beam: Option<Beam>, output: f32) -> Self {
        let outputs = beam.map_or([0.0, output], |beam| {
            [output * (1.0 - beam.spill), output * (beam.spill + STRAY)]
        });
        Self {
            kind: Kind::Finite,
            corners,
            beam: beam.unwrap_or(Beam { cone: Cone::ALL, edge: 0.0, spill: 0.0 }),
            outputs,
        }
    }

    /// A light at infinity, with this irradiance.
    pub fn far(kind: Kind, cone: Cone, output: f32) -> Self {
        Self {
            kind,
            corners: [cone.axis; 2],
            beam: Beam { cone, edge: 0.0, spill: 0.0 },
            outputs: [0.0, output],
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        let has_cone = |bound: &Self| bound.kind != Kind::Finite || bound.outputs[0] > 0.0;
        let beam = match [self, other].map(has_cone) {
            [true, true] => Beam {
                cone: self.beam.cone.union(other.beam.cone),
                edge: self.beam.edge.max(other.beam.edge),
                spill: 0.0,
            },
            [true, false] => self.beam,
            [false, _] => other.beam,
        };
        let corners =
            [self.corners[0].min(other.corners[0]), self.corners[1].max(other.corners[1])];
        Self {
            kind: self.kind,
            corners,
            beam,
            outputs: [0, 1].map(|which| self.outputs[which] + other.outputs[which]),
        }
    }

    /// The axis of its beam, as long as one if that is narrow, and zero if it is as wide as a face's.
    pub fn aim(&self) -> Vec3 {
        let narrowness = 1.0 - (self.beam.cone.spread + self.beam.edge) / FRAC_PI_2;
        if self.outputs[0] > 0.0 { self.beam.cone.axis * narrowness.max(0.0) } else { Vec3::ZERO }
    }

    pub fn centre(&self) -> Vec3 {
        self.corners[0].midpoint(self.corners[1])
    }

    pub fn cluster(&self) -> Cluster {
        let Beam { cone, edge, .. } = self.beam;
        Cluster {
            centre: self.centre().to_array().into(),
            radius: if self.kind == Kind::Finite {
                self.corners[0].distance(self.corners[1]) / 2.0
            } else {
                -1.0
            },
            axis: cone.axis.to_array().into(),
            spread: sin_cos(cone.spread.min(PI)).1,
            edge: sin_cos(edge.clamp(SHARPEST, PI)).1,
            beam: self.outputs[0] * (2.0 * TAU / self.beam.solid_angle()),
            even: self.outputs[1].max(f32::MIN_POSITIVE),
        }
    }
}
