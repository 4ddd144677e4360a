//! Blending the transforms of joints, linearly or as dual quaternions.
//!
//! Invariant: as in USD, a linear blend uses weights as they are written, whatever their sum.

use glam::{DAffine3, DMat3, DQuat};
use sheaf_scene::Result;

use super::{INDICES, Skin, WEIGHTS, places};
use crate::usd::primvar::Rate;
use crate::usd::transform::polar;

/// The joints that move each point, or all points alike.
pub struct Influences {
    /// Joints of the skeleton, or `None` for one that it lacks, with their weights.
    pairs: Vec<(Option<usize>, f64)>,
    /// How many of those each point has.
    size: usize,
    /// From the prim's space to that in which it was bound.
    bind: DAffine3,
    is_dual: bool,
}

impl Influences {
    /// Those of `skin`, which has so many `points`, if it has any.
    pub fn read(skin: &Skin, points: usize, time: f64) -> Result<Option<Self>> {
        let (Some(indexed), Some(weighted)) = (skin.owner(INDICES), skin.owner(WEIGHTS)) else {
            return Ok(None);
        };
        let (indices, weights) =
            (indexed.integers(INDICES, time), weighted.numbers(WEIGHTS, time).values);
        let size = indexed.attribute(INDICES).and_then(|it| it.number_about("elementSize"));
        let size = size.map_or(1, |size| (size as usize).max(1));
        let is_rigid = Rate::of(indexed, INDICES, Rate::Constant)? == Rate::Constant;
        let needed = size.saturating_mul(if is_rigid { 1 } else { points });
        if indices.len() != needed || weights.len() != needed {
            let found = format!("{} joint indices and {} weights", indices.len(), weights.len());
            return Err(skin.prim.error(format!("there are {found}, where {needed} are needed")));
        }

        let all = &skin.skeleton.joints;
        let own = skin.owner("skel:joints").and_then(|owner| owner.texts("skel:joints", time));
        let joints =
            own.map_or_else(|| (0..all.len()).map(Some).collect(), |own| places(&own, all));
        let pair = |(index, weight): (i64, f64)| {
            let joint = usize::try_from(index).ok().and_then(|index| joints.get(index));
            let cause =
                || format!("a joint index is {index}, but there are {} joints", joints.len());
            Ok((*joint.ok_or_else(|| skin.prim.error(cause()))?, weight))
        };
        let pairs = indices.into_iter().zip(weights).map(pair).collect::<Result<_>>()?;

        let name = "primvars:skel:geomBindTransform";
        let bind = skin.owner(name).and_then(|owner| owner.numbers(name, time).matrices().pop());
        let names = ["primvars:skel:skinningMethod", "skel:skinningMethod"];
        let method = names.iter().find_map(|name| skin.owner(name)?.text(name, time));
        let is_dual = method.as_deref() == Some("dualQuaternion");
        Ok(Some(Self { pairs, size, bind: bind.unwrap_or_default(), is_dual }))
    }

    /// The transform of each point, or one for all, given those of the skeleton's `joints`.
    pub fn transforms(&self, joints: &[DAffine3]) -> Vec<DAffine3> {
        let screws: Vec<_> = joints.iter().filter(|_| self.is_dual).map(Screw::new).collect();
        let blend = |pairs| if self.is_dual { dual(pairs, &screws) } else { linear(pairs, joints) };
        self.pairs.chunks(self.size).map(|pairs| blend(pairs) * self.bind).collect()
    }
}

fn linear(pairs: &[(Option<usize>, f64)], joints: &[DAffine3]) -> DAffine3 {
    let mut sum = DAffine3::ZERO;
    for &(joint, weight) in pairs {
        let joint = joint.map_or(DAffine3::IDENTITY, |joint| joints[joint]);
        sum.matrix3 += joint.matrix3 * weight;
        sum.translation += joint.translation * weight;
    }
    sum
}

/// A stretch, then the rigid motion of a unit dual quaternion.
#[derive(Clone, Copy)]
struct Screw {
    stretch: DMat3,
    real: DQuat,
    dual: DQuat,
}

impl Screw {
    fn new(transform: &DAffine3) -> Self {
        let (real, stretch) =
            polar(transform.matrix3).unwrap_or((DQuat::IDENTITY, transform.matrix3));
        Self {
            stretch,
            real,
            dual: DQuat::from_vec4(transform.translation.extend(0.0)) * real * 0.5,
        }
    }
}

/// Kavan et al. 2008, "Geometric Skinning with Approximate Dual Quaternion Blending". Stretches
/// blend linearly, and every turn goes the shorter way from that of the heaviest joint.
fn dual(pairs: &[(Option<usize>, f64)], screws: &[Screw]) -> DAffine3 {
    let screw = |joint: Option<usize>| {
        joint.map_or_else(|| Screw::new(&DAffine3::IDENTITY), |at| screws[at])
    };
    let heaviest = pairs.iter().reduce(|best, next| if next.1 > best.1 { next } else { best });
    let pivot = screw(heaviest.and_then(|&(joint, _)| joint)).real;
    let zero = DQuat::from_array([0.0; 4]);
    let (mut stretch, mut real, mut dual) = (DMat3::ZERO, zero, zero);
    for &(joint, weight) in pairs {
        let screw = screw(joint);
        let signed = if screw.real.dot(pivot) < 0.0 { -weight } else { weight };
        stretch += screw.stretch * weight;
        real += screw.real * signed;
        dual += screw.dual * signed;
    }
    let (length, total) = (real.length(), pairs.iter().map(|&(_, weight)| weight).sum::<f64>());
    if length == 0.0 || total == 0.0 {
        return DAffine3::IDENTITY;
    }
    let (real, dual) = (real / length, dual / length);
    let translation = 2.0 * (dual * real.conjugate()).xyz();
    DAffine3::from_mat3_translation(DMat3::from_quat(real) * stretch * total.recip(), translation)
}
