//! Transforms: the operations of `UsdGeomXformable`, at any time.
//!
//! Invariant: between two samples of a matrix, an object turns and keeps its size. USD itself
//! blends the entries, which shrinks what spins.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3, DVec4};
use sheaf_scene::{Content, Motion, Object, Result};

use super::Reader;
use super::stage::{Attribute, Prim};
use super::time::Clock;

/// From one space to another, as a function of the time code.
#[derive(Clone)]
pub enum Place {
    Still(DAffine3),
    Moving(Rc<dyn Fn(f64) -> DAffine3>),
}

impl Place {
    pub const IDENTITY: Self = Self::Still(DAffine3::IDENTITY);

    pub fn moving(at: impl Fn(f64) -> DAffine3 + 'static) -> Self {
        Self::Moving(Rc::new(at))
    }

    pub fn at(&self, time: f64) -> DAffine3 {
        match self {
            Self::Still(transform) => *transform,
            Self::Moving(at) => at(time),
        }
    }

    /// `inner`, and then this.
    pub fn around(&self, inner: &Self) -> Self {
        if let (Self::Still(outer), Self::Still(inner)) = (self, inner) {
            return Self::Still(*outer * *inner);
        }
        let (outer, inner) = (self.clone(), inner.clone());
        Self::moving(move |time| outer.at(time) * inner.at(time))
    }

    /// The same, worked out once for each time: all that is inside it asks for the same few.
    pub fn remembered(self) -> Self {
        let Self::Moving(at) = self else { return self };
        let known = RefCell::new(HashMap::new());
        Self::moving(move |time| {
            *known.borrow_mut().entry(time.to_bits()).or_insert_with(|| at(time))
        })
    }

    /// Its course through the shutter, if it has one.
    pub fn motion(&self, clock: Clock) -> Option<Motion> {
        let Self::Moving(at) = self else { return None };
        clock.shutter.and_then(|_| Motion::sample(|share| at(clock.at(share))))
    }

    /// An object that it places, unless that is collapsed for the whole of the shutter.
    pub fn object(&self, name: Arc<str>, content: Content, clock: Clock) -> Option<Object> {
        let (transform, motion) = (self.at(clock.frame), self.motion(clock));
        let is_collapsed = |key: &DAffine3| key.matrix3.determinant() == 0.0;
        let keys = motion.as_ref().map_or(std::slice::from_ref(&transform), Motion::keys);
        let is_there = !keys.iter().all(is_collapsed);
        is_there.then(|| Object { motion, ..Object::new(name, transform, content) })
    }
}

/// A prim's own transform.
#[derive(Clone)]
pub struct Local {
    pub place: Place,
    /// It leaves out those of the prim's ancestors.
    pub resets: bool,
}

impl Reader<'_, '_> {
    /// The transform of `prim` alone.
    pub(super) fn local(&self, prim: &Prim) -> Result<Local> {
        let mut local = Local { place: Place::IDENTITY, resets: false };
        if matches!(prim.kind(), "" | "Scope") || !prim.has("xformOpOrder") {
            return Ok(local);
        }
        if let Some(known) = self.kept.transforms.borrow().get(prim.path()) {
            return Ok(known.clone());
        }
        let changes = self.stage.changes();
        let mut operations = Vec::new();
        for name in prim.texts("xformOpOrder", self.clock.frame).unwrap_or_default() {
            if name == "!resetXformStack!" {
                local.resets = true;
                operations.clear();
            } else if let Some(operation) = Operation::new(prim, &name)? {
                if operation.is_projective(self.clock.frame) {
                    self.warn(prim, "the perspective part of a matrix is ignored");
                }
                operations.push(operation);
            } else {
                self.warn(prim, format!("xformOpOrder names {name}, which is not there"));
            }
        }
        let at = move |time| {
            operations.iter().fold(DAffine3::IDENTITY, |outer, inner| outer * inner.at(time))
        };
        let now = at(self.clock.frame);
        if self.stage.changes() == changes {
            local.place = Place::Still(now);
            self.kept.transforms.borrow_mut().insert(prim.path().clone(), local.clone());
        } else {
            local.place = Place::moving(at).remembered();
        }
        Ok(local)
    }

    /// From the space of `prim` to that of the prim at the path `within`, or else to the world.
    pub(super) fn place_of(&self, prim: &Prim, within: Option<&str>) -> Result<Place> {
        let origin = Place::Still(within.map_or(self.placement, |_| DAffine3::IDENTITY));
        let mut place = origin.clone();
        for ancestor in self.stage.lineage(prim) {
            let local = self.local(&ancestor)?;
            place = if within == Some(ancestor.path()) {
                origin.clone()
            } else {
                if local.resets { &origin } else { &place }.around(&local.place)
            };
        }
        Ok(place)
    }
}

struct Operation {
    kind: Kind,
    attribute: Attribute,
    is_inverted: bool,
}

enum Kind {
    /// Along one axis, or all.
    Translate(Option<usize>),
    /// The same.
    Scale(Option<usize>),
    /// About these axes, in this order.
    Rotate(Vec<usize>),
    Orient,
    Matrix,
}

impl Operation {
    /// The operation that `xformOpOrder` calls `name`, if `prim` has it.
    fn new(prim: &Prim, name: &str) -> Result<Option<Self>> {
        let plain = name.strip_prefix("!invert!").unwrap_or(name);
        let Some(attribute) = prim.attribute(plain) else { return Ok(None) };
        let word = plain.split(':').nth(1).unwrap_or_default();
        let verb = word.trim_end_matches(['X', 'Y', 'Z']);
        let axes: Vec<_> =
            word[verb.len()..].bytes().map(|axis| usize::from(axis - b'X')).collect();
        let kind = match (verb, axes.len()) {
            ("translate", 0 | 1) => Kind::Translate(axes.first().copied()),
            ("scale", 0 | 1) => Kind::Scale(axes.first().copied()),
            ("rotate", 1 | 3) => Kind::Rotate(axes),
            ("orient", 0) => Kind::Orient,
            ("transform", 0) => Kind::Matrix,
            _ => return Err(prim.error(format!("{name} is not a transform operation"))),
        };
        Ok(Some(Self { kind, attribute, is_inverted: plain != name }))
    }

    fn is_projective(&self, time: f64) -> bool {
        let matrix = matches!(self.kind, Kind::Matrix).then(|| self.attribute.array::<16>(time));
        matrix
            .flatten()
            .is_some_and(|rows| !DMat4::from_cols_array(&rows).row(3).abs_diff_eq(DVec4::W, 1e-6))
    }

    fn at(&self, time: f64) -> DAffine3 {
        let transform = self.plain(time).unwrap_or(DAffine3::IDENTITY);
        if self.is_inverted { transform.inverse() } else { transform }
    }

    fn plain(&self, time: f64) -> Option<DAffine3> {
        let vector = || self.attribute.numbers(time)?.vectors().pop();
        let along = |axis: Option<usize>, elsewhere: DVec3| {
            let chosen = axis.map_or(DVec3::ONE, |axis| DVec3::AXES[axis]).cmpeq(DVec3::ONE);
            Some(DVec3::select(chosen, vector()?, elsewhere))
        };
        Some(match &self.kind {
            Kind::Translate(axis) => DAffine3::from_translation(along(*axis, DVec3::ZERO)?),
            Kind::Scale(axis) => DAffine3::from_scale(along(*axis, DVec3::ONE)?),
            Kind::Rotate(axes) => {
                let degrees = vector()?;
                axes.iter().fold(DAffine3::IDENTITY, |so_far, &axis| {
                    DAffine3::from_axis_angle(DVec3::AXES[axis], degrees[axis].to_radians())
                        * so_far
                })
            }
            Kind::Orient => DAffine3::from_quat(self.attribute.numbers(time)?.rotations().pop()?),
            Kind::Matrix => {
                let matrix = |time| self.attribute.numbers(time)?.matrices().pop();
                match self.attribute.bracket(time) {
                    Some([before, after]) if before < after => {
                        let share = (time - before) / (after - before);
                        blend(matrix(before)?, matrix(after)?, share)
                    }
                    _ => matrix(time)?,
                }
            }
        })
    }
}

/// Turns by the shorter way, and changes stretch and place linearly (Shoemake and Duff 1992,
/// "Matrix Animation and Polar Decomposition").
fn blend(from: DAffine3, to: DAffine3, share: f64) -> DAffine3 {
    if from == to {
        return from;
    }
    let lerp = |a: DMat3, b: DMat3| a + (b - a) * share;
    let is_mirrored = from.matrix3.determinant() * to.matrix3.determinant() < 0.0;
    let matrix = match (polar(from.matrix3), polar(to.matrix3)) {
        (Some((turn, stretch)), Some((next_turn, next_stretch))) if !is_mirrored => {
            DMat3::from_quat(turn.slerp(next_turn, share)) * lerp(stretch, next_stretch)
        }
        _ => lerp(from.matrix3, to.matrix3),
    };
    DAffine3::from_mat3_translation(matrix, from.translation.lerp(to.translation, share))
}

/// The rotation and the symmetric stretch whose product is `matrix`, unless it is singular, by
/// Newton's iteration with determinantal scaling (Higham 2008, "Functions of Matrices", 8.6).
pub fn polar(matrix: DMat3) -> Option<(DQuat, DMat3)> {
    let mut rotation = matrix;
    for _ in 0..32 {
        let unit = rotation * rotation.determinant().cbrt().recip();
        if !unit.is_finite() {
            return None;
        }
        rotation = (unit + unit.inverse().transpose()) * 0.5;
        if rotation.abs_diff_eq(unit, 1e-12) {
            break;
        }
    }
    Some((DQuat::from_mat3(&rotation).normalize(), rotation.transpose() * matrix))
}

/// What maps normals as `matrix` maps points, and scales them as it scales areas.
pub fn cofactors(DMat3 { x_axis: x, y_axis: y, z_axis: z }: DMat3) -> DMat3 {
    DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y))
}

/// The perpendicular unit axes nearest to those of `matrix`, mirrored if it mirrors.
pub fn frame(matrix: DMat3) -> Option<DMat3> {
    polar(matrix).map(|(turn, _)| DMat3::from_quat(turn) * matrix.determinant().signum())
}
