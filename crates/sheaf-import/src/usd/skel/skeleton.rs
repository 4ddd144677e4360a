//! `UsdSkelSkeleton`, posed by a `UsdSkelAnimation`.
//!
//! Invariant: a joint that the animation does not move stays at rest on its parent.

use std::collections::HashMap;

use glam::DAffine3;
use sheaf_scene::Result;

use super::places;
use crate::usd::stage::{Attribute, Numbers, Prim};
use crate::usd::time::Clock;

pub struct Skeleton {
    pub prim: Prim,
    /// Their paths.
    pub joints: Vec<String>,
    /// The names that the animation has weights for.
    pub blend_shapes: Vec<String>,
    /// Each comes before its children.
    parents: Vec<Option<usize>>,
    /// From each joint's space to its parent's.
    rest: Vec<DAffine3>,
    /// From the space in which points were bound to each joint's.
    unbind: Vec<DAffine3>,
    animation: Option<Animation>,
}

struct Animation {
    prim: Prim,
    /// The skeleton's joint for each of its own.
    joints: Vec<Option<usize>>,
    /// Translations, rotations, scales and the weights of blend shapes.
    tracks: [Option<Attribute>; 4],
}

impl Animation {
    fn values(&self, track: usize, time: f64) -> Numbers {
        self.tracks[track].as_ref().and_then(|track| track.numbers(time)).unwrap_or_default()
    }

    /// Puts the transforms of the joints that it moves in `locals`.
    fn pose(&self, locals: &mut [DAffine3], time: f64) -> Result<()> {
        let tracks = [0, 1, 2].map(|track| self.values(track, time));
        // As in USD, an animation that lacks one of the three moves no joint.
        if tracks.iter().any(|track| track.len() == 0) {
            return Ok(());
        }
        if let Some(track) = tracks.iter().find(|track| track.len() != self.joints.len()) {
            let counts = format!("{} joints, but {} values", self.joints.len(), track.len());
            return Err(self.prim.error(format!("there are {counts} at time {time}")));
        }
        let (places, turns, scales) =
            (tracks[0].vectors(), tracks[1].rotations(), tracks[2].vectors());
        for (at, joint) in self.joints.iter().enumerate() {
            if let &Some(joint) = joint {
                locals[joint] =
                    DAffine3::from_scale_rotation_translation(scales[at], turns[at], places[at]);
            }
        }
        Ok(())
    }
}

impl Skeleton {
    pub fn new(prim: Prim, animation: Option<Prim>, time: f64) -> Result<Self> {
        let joints = prim.texts("joints", time).unwrap_or_default();
        let parents = parents(&prim, &joints)?;
        let [mut rest, bind] =
            ["restTransforms", "bindTransforms"].map(|name| prim.numbers(name, time).matrices());
        if bind.len() != joints.len() || !(rest.is_empty() || rest.len() == joints.len()) {
            let counts = format!("{} bind and {} rest transforms", bind.len(), rest.len());
            return Err(prim.error(format!("there are {} joints, but {counts}", joints.len())));
        }
        let unbind: Vec<_> = bind.iter().map(DAffine3::inverse).collect();
        if rest.is_empty() {
            let local = |(parent, bind): (&Option<usize>, DAffine3)| {
                parent.map_or(bind, |at| unbind[at] * bind)
            };
            rest = parents.iter().zip(bind).map(local).collect();
        }
        let names =
            |name| animation.as_ref().and_then(|it| it.texts(name, time)).unwrap_or_default();
        let (moved, blend_shapes) = (places(&names("joints"), &joints), names("blendShapes"));
        let animation = animation.map(|prim| {
            let tracks = ["translations", "rotations", "scales", "blendShapeWeights"];
            Animation { joints: moved, tracks: tracks.map(|name| prim.attribute(name)), prim }
        });
        Ok(Self { prim, joints, blend_shapes, parents, rest, unbind, animation })
    }

    /// For each joint, what takes points from where they were bound to the skeleton's space.
    pub fn skinning(&self, time: f64) -> Result<Vec<DAffine3>> {
        let mut joints = self.rest.clone();
        if let Some(animation) = &self.animation {
            animation.pose(&mut joints, time)?;
        }
        for (joint, parent) in self.parents.iter().enumerate() {
            joints[joint] = parent.map_or(joints[joint], |parent| joints[parent] * joints[joint]);
        }
        Ok(joints.iter().zip(&self.unbind).map(|(joint, unbind)| *joint * *unbind).collect())
    }

    /// The weights of [`Self::blend_shapes`], or none.
    pub fn weights(&self, time: f64) -> Result<Vec<f64>> {
        let Some(animation) = &self.animation else { return Ok(Vec::new()) };
        let weights = animation.values(3, time).values;
        if !weights.is_empty() && weights.len() != self.blend_shapes.len() {
            let counts =
                format!("{} blend shapes, but {} weights", self.blend_shapes.len(), weights.len());
            return Err(animation.prim.error(format!("there are {counts} at time {time}")));
        }
        Ok(weights)
    }

    /// The times of the samples that change it within the shutter.
    pub fn samples(&self, clock: Clock) -> Vec<f64> {
        let tracks = self.animation.iter().flat_map(|animation| animation.tracks.iter().flatten());
        let times = tracks.map(|track| clock.samples(track)).filter(|times| times.len() > 1);
        times.flatten().copied().collect()
    }
}

/// For each of `joints`, the nearest one whose path its own continues.
fn parents(prim: &Prim, joints: &[String]) -> Result<Vec<Option<usize>>> {
    let places: HashMap<_, _> = joints.iter().map(String::as_str).zip(0..).collect();
    let parent = |(index, path): (usize, &String)| {
        let mut above = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
        match above.find_map(|ancestor| places.get(ancestor).copied()) {
            Some(parent) if parent > index => {
                Err(prim.error(format!("the joint {path} comes before its parent")))
            }
            parent => Ok(parent),
        }
    };
    joints.iter().enumerate().map(parent).collect()
}
