//! UsdSkel: what binds a prim to a skeleton.
//!
//! Invariant: blend shapes apply first, then joints. Points that joints have moved are in the
//! skeleton's space, and the prim's own transform no longer counts.

mod blend;
mod skeleton;
mod skinning;

use std::collections::HashMap;

use glam::{DAffine3, Vec3};
use sheaf_scene::Result;

use self::blend::BlendShape;
use self::skeleton::Skeleton;
use self::skinning::Influences;
use super::Reader;
use super::inherited::Inherited;
use super::mesh::{Pose, Topology};
use super::primvar::Primvar;
use super::stage::Prim;
use super::time::Clock;
use super::transform::{Place, cofactors};

const INDICES: &str = "primvars:skel:jointIndices";
const WEIGHTS: &str = "primvars:skel:jointWeights";

/// A prim, and the skeleton that moves it.
pub struct Skin {
    prim: Prim,
    /// The prim, then its ancestors.
    lineage: Vec<Prim>,
    skeleton: Skeleton,
    /// The blend shapes that the animation weighs, each with its place among the weights.
    shapes: Vec<(usize, Prim)>,
}

/// A skin that has been checked against its points.
pub struct Deformer<'a> {
    skeleton: &'a Skeleton,
    shapes: Vec<(usize, BlendShape)>,
    influences: Option<Influences>,
}

/// The place in `among` of each of `names`.
fn places(names: &[String], among: &[String]) -> Vec<Option<usize>> {
    let places: HashMap<_, _> = among.iter().zip(0..).collect();
    names.iter().map(|name| places.get(name).copied()).collect()
}

impl Reader<'_, '_> {
    /// What moves `prim`, if it is bound to a skeleton.
    pub(super) fn skin(&self, prim: &Prim, state: &Inherited) -> Result<Option<Skin>> {
        if !state.is_rigged {
            return Ok(None);
        }
        let time = self.clock.frame;
        let lineage: Vec<_> = self.stage.lineage(prim).into_iter().rev().collect();
        let is_skinned = prim.has("skel:blendShapes") || lineage.iter().any(|it| it.has(INDICES));
        let Some(skeleton) = self.bound_to(&lineage, "skel:skeleton").filter(|_| is_skinned) else {
            return Ok(None);
        };
        if !state.in_skel_root {
            self.warn(prim, "as in USD, a prim that is not under a SkelRoot is not skinned");
            return Ok(None);
        }
        let above: Vec<_> = self.stage.lineage(&skeleton).into_iter().rev().collect();
        let skeleton =
            Skeleton::new(skeleton, self.bound_to(&above, "skel:animationSource"), time)?;

        let names = prim.texts("skel:blendShapes", time).unwrap_or_default();
        let targets = prim.targets("skel:blendShapeTargets");
        if names.len() != targets.len() {
            let counts = format!("{} blend shapes, but {} targets", names.len(), targets.len());
            return Err(prim.error(format!("there are {counts}")));
        }
        let mut shapes = Vec::new();
        for (weight, path) in places(&names, &skeleton.blend_shapes).into_iter().zip(targets) {
            match self.stage.prim(&path) {
                Some(shape) => shapes.extend(weight.map(|weight| (weight, shape))),
                None => self.warn(prim, format!("the blend shape {path} is not there")),
            }
        }
        Ok(Some(Skin { prim: prim.clone(), lineage, skeleton, shapes }))
    }

    /// The target of the relationship `name` on the first of `prims` that has it.
    fn bound_to(&self, prims: &[Prim], name: &str) -> Option<Prim> {
        let owner = prims.iter().find(|prim| prim.has(name))?;
        let path = owner.targets(name).into_iter().next()?;
        let target = self.stage.prim(&path);
        if target.is_none() {
            self.warn(owner, format!("{name} is {path}, which is not there"));
        }
        target
    }
}

impl Skin {
    /// The nearest prim that has the property `name`.
    fn owner(&self, name: &str) -> Option<&Prim> {
        self.lineage.iter().find(|prim| prim.has(name))
    }

    /// The skeleton, if the prim's points end up in its space.
    pub fn space(&self) -> Option<&Prim> {
        let has_joints = self.owner(INDICES).is_some() && self.owner(WEIGHTS).is_some();
        has_joints.then_some(&self.skeleton.prim)
    }

    /// The times of the samples that move it within the shutter.
    pub fn samples(&self, clock: Clock) -> Vec<f64> {
        self.skeleton.samples(clock)
    }

    /// Reads what moves each of so many `points`.
    pub fn fit(&self, points: usize, time: f64) -> Result<Deformer<'_>> {
        let shape =
            |(weight, prim): &(usize, Prim)| Ok((*weight, BlendShape::read(prim, points, time)?));
        let shapes = self.shapes.iter().map(shape).collect::<Result<_>>()?;
        let influences = Influences::read(self, points, time)?;
        Ok(Deformer { skeleton: &self.skeleton, shapes, influences })
    }

    /// From the space of a prim that moves as a whole, to the skeleton's.
    pub fn rigid(self, time: f64) -> Result<Place> {
        let Some(influences) = Influences::read(&self, 1, time)? else {
            return Ok(Place::IDENTITY);
        };
        self.skeleton.skinning(time)?;
        Ok(Place::moving(move |time| {
            let joints = self.skeleton.skinning(time);
            joints.map_or(DAffine3::ZERO, |joints| influences.transforms(&joints)[0])
        }))
    }
}

impl Deformer<'_> {
    /// Moves `pose` to where it is at `time`.
    pub fn deform(&self, pose: &mut Pose, topology: &Topology, time: f64) -> Result<()> {
        pose.normals = pose.normals.as_ref().map(|normals| topology.at_corners(normals));
        let corners = |normals: &mut Option<Primvar>, change: &dyn Fn(Vec3, usize) -> Vec3| {
            let normals = normals.iter_mut().flat_map(|normals| &mut normals.values);
            for (normal, &point) in normals.zip(&topology.points) {
                *normal = change(*normal, point as usize).normalize_or_zero();
            }
        };
        if !self.shapes.is_empty() {
            let weights = self.skeleton.weights(time)?;
            let mut tilts = vec![Vec3::ZERO; pose.points.len()];
            for (weight, shape) in &self.shapes {
                shape.apply(
                    weights.get(*weight).copied().unwrap_or(0.0),
                    &mut pose.points,
                    &mut tilts,
                );
            }
            corners(&mut pose.normals, &|normal, point| normal + tilts[point]);
        }
        if let Some(influences) = &self.influences {
            let transforms = influences.transforms(&self.skeleton.skinning(time)?);
            // There is one for each point, or one for all.
            let of = |point: usize| &transforms[point.min(transforms.len() - 1)];
            for (index, point) in pose.points.iter_mut().enumerate() {
                *point = of(index).transform_point3(point.as_dvec3()).as_vec3();
            }
            corners(&mut pose.normals, &|normal, point| {
                let matrix = of(point).matrix3;
                let turned = cofactors(matrix) * normal.as_dvec3() * matrix.determinant().signum();
                turned.normalize_or_zero().as_vec3()
            });
        }
        Ok(())
    }
}
