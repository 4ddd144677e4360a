//! Finds every instance of a volume in a scene.
//!
//! Invariant: only groups that hold volumes are entered, and their number is known before any is.

use std::sync::Arc;

use glam::DAffine3;
use sheaf_kernel::ray::{CAMERA, INDIRECT, SHADOW};
use sheaf_math::hash;
use sheaf_scene::{
    Content, Diagnostics, Error, MediumId, Motion, Object, Result, Scene, VolumeId, limits,
};

/// A volume in the world.
#[derive(Clone)]
pub struct Placed {
    pub name: Arc<str>,
    /// From its own space to the world: one transform, or the keys of its motion.
    pub keys: Vec<DAffine3>,
    /// The kinds of ray that see it.
    pub seen: u32,
    /// The medium that a ray has to be in to see it, or zero.
    pub gate: u32,
    /// A hash of the names on the way to it.
    pub seed: u32,
}

impl Placed {
    /// One that is still, and that all rays see.
    pub fn new(name: Arc<str>, transform: DAffine3, gate: u32) -> Self {
        Self { name, keys: vec![transform], seen: CAMERA | INDIRECT | SHADOW, gate, seed: 0 }
    }

    /// An `object` within this.
    fn around(&self, object: &Object) -> Self {
        let keys = match (&self.keys[..], object.transforms()) {
            (&[outer], inner) => inner.iter().map(|&key| outer * key).collect(),
            (outer, &[inner]) => outer.iter().map(|&key| key * inner).collect(),
            (outer, inner) => {
                let at = |keys: &[DAffine3], time| {
                    Motion::new(keys.into()).map_or(keys[0], |motion| motion.at(time))
                };
                let both = |time| at(outer, time) * at(inner, time);
                Motion::sample(both).map_or(vec![both(0.0)], |motion| motion.keys().into())
            }
        };
        let bit = |set: bool, bit: u32| if set { bit } else { 0 };
        let seen = object.visibility;
        let seen =
            bit(seen.camera, CAMERA) | bit(seen.indirect, INDIRECT) | bit(seen.shadow, SHADOW);
        Self {
            name: object.name.clone(),
            keys,
            seen: self.seen & seen,
            gate: 0,
            seed: object.name.bytes().fold(hash::mix(self.seed), hash::combine),
        }
    }
}

/// The volumes that the scene's objects place, depth first.
pub fn all(scene: &Scene, diagnostics: &Diagnostics) -> Result<Vec<(VolumeId, MediumId, Placed)>> {
    if scene.volumes.is_empty() {
        return Ok(Vec::new());
    }
    let count = |object: &Object, groups: &[usize]| match object.content {
        Content::Volume { .. } => 1,
        Content::Group(group) => groups[group.0 as usize],
        Content::Surface { .. } => 0,
    };
    let total = |objects: &[Object], groups: &[usize]| {
        objects.iter().map(|object| count(object, groups)).fold(0, usize::saturating_add)
    };
    let mut groups = Vec::new();
    for group in &scene.groups {
        groups.push(total(&group.objects, &groups));
    }
    if total(&scene.objects, &groups) > limits::VOLUMES {
        return Err(Error::at(
            "scene",
            format!("it is over the limit of {} volumes", limits::VOLUMES),
        ));
    }
    let (mut found, mut pending) =
        (Vec::new(), vec![(Placed::new("".into(), DAffine3::IDENTITY, 0), scene.objects.iter())]);
    while let Some((outer, objects)) = pending.last_mut() {
        match objects
            .find(|object| count(object, &groups) > 0)
            .map(|object| (object.content, outer.around(object)))
        {
            Some((Content::Volume { volume, medium }, mut placed)) => {
                // Shadow rays and scattered rays share the direct light, so they have to see the same media.
                if (placed.seen & (INDIRECT | SHADOW)).count_ones() == 1 {
                    diagnostics.warn(
                        &placed.name,
                        "a volume that shadow or indirect rays do not see is hidden from both",
                    );
                    placed.seen &= CAMERA;
                }
                found.push((volume, medium, placed));
            }
            Some((Content::Group(group), placed)) => {
                pending.push((placed, scene[group].objects.iter()))
            }
            _ => drop(pending.pop()),
        }
    }
    Ok(found)
}
