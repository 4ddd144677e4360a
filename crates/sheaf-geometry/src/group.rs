//! Groups: objects that are placed together. The world is the outermost.
//!
//! Invariant: surfaces, and emitters, are numbered depth first in the scene's order. One number
//! therefore stands for a whole path through nested instances.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use sheaf_kernel::motion::Track;
use sheaf_kernel::ray::{CAMERA, INDIRECT, SHADOW};
use sheaf_kernel::surface::{FLIPPED, SHEER};
use sheaf_math::{Affine, hash};
use sheaf_scene::{Content, Diagnostics, Error, Object, Result, Scene, limits};
use sheaf_trace::records::{MOVING, OPAQUE};

use crate::bounds::REACH;
use crate::library::{Inside, Label, Library, Placement, Traceable};
use crate::sweep::Sweep;

/// The makings of a group.
pub(crate) struct Assembly<'a> {
    pub scene: &'a Scene,
    pub objects: &'a [Object],
    /// Where the group's space has its origin.
    pub pivot: DVec3,
    pub is_world: bool,
    pub diagnostics: &'a Diagnostics,
}

impl Assembly<'_> {
    /// Adds the group and its placements to the library, unless it is empty.
    pub fn build(&self, library: &mut Library) -> Result<Option<u32>> {
        let first = library.placements.len();
        library.placements.reserve(self.objects.len());
        let (instances, emitters, depth) = self.place(library)?;
        let members = first..library.placements.len();
        if members.is_empty() {
            return Ok(None);
        }
        let own =
            |object: usize| &library.traceables[library.placements[object].traceable as usize];
        let moves = members
            .clone()
            .any(|object| library.placements[object].flags & MOVING != 0 || own(object).moves);
        let outlines = members
            .clone()
            .map(|object| library.carried(own(object).outline, std::iter::once(object as u32)));
        let outline = outlines.fold(Sweep::EMPTY, Sweep::union);
        let (reach, pivot, inside) = (
            outline.hull().reach(),
            self.pivot,
            Inside::Group { members, emitters, entry_points: 0 },
        );
        Ok(Some(library.add(Traceable {
            root: None,
            outline,
            reach,
            moves,
            pivot,
            instances,
            depth,
            inside,
        })))
    }

    /// Appends the placements, and returns the surfaces, emitters and levels of groups in them.
    fn place(&self, library: &mut Library) -> Result<(u64, u64, usize)> {
        let (mut instances, mut emitters, mut depth) = (0, 0, 0);
        let mut namesakes = HashMap::new();
        for object in self.objects {
            let Some((index, transform)) = library.resolve(self.scene, object) else { continue };
            let traceable = &library.traceables[index as usize];
            let into_group = DAffine3::from_translation(-self.pivot);
            let keys: Vec<_> = match &object.motion {
                Some(motion) => {
                    let pivot = DAffine3::from_translation(traceable.pivot);
                    motion.keys().iter().map(|&key| into_group * (key * pivot)).collect()
                }
                None => vec![into_group * transform],
            };
            let fits = |key: &DAffine3| {
                key.is_finite() && traceable.outline.hull().transformed(key).reach() <= REACH
            };
            let Some(&to_parent) =
                keys.iter().find(|key| is_usable(key)).filter(|_| keys.iter().all(fits))
            else {
                let message = "an object whose transform is singular or out of range is left out";
                self.diagnostics.warn(&object.name, message);
                continue;
            };
            let mut track = Track::STILL;
            if keys.len() > 1 {
                track = Track { first: library.keys.len() as u32, count: keys.len() as u32 };
                library
                    .keys
                    .extend(keys.iter().map(|key| Affine::from_columns(key.to_cols_array())));
            }
            let ((material, flags), own_emitters) =
                (self.appearance(object), library.emitters(self.scene, object));
            library.placements.push(Placement {
                to_parent,
                track,
                traceable: index,
                first_instance: instances as u32,
                first_emitter: emitters as u32,
                emitters: own_emitters as u32,
                material,
                flags: flags | if track == Track::STILL { 0 } else { MOVING },
            });
            library.names.push(
                matches!(object.content, Content::Surface { .. }).then(|| object.name.clone()),
            );
            if let Some(labels) = &mut library.labels {
                let earlier =
                    *namesakes.entry(&object.name).and_modify(|count| *count += 1).or_insert(0u32);
                let seed = object.name.bytes().fold(hash::mix(earlier), hash::combine);
                labels.push(Label {
                    primvars: object.primvars.as_slice().into(),
                    seed,
                    name: (object.name.clone(), object.borrowed_parts),
                });
            }
            instances += traceable.instances;
            emitters += own_emitters;
            depth = depth.max(traceable.depth + usize::from(!self.is_world));
            for (count, limit, what) in [
                (instances, limits::INSTANCES, "instances"),
                (library.keys.len() as u64, u64::from(u32::MAX >> 5), "motion keys"),
                (emitters, limits::EMITTERS as u64, "emitting triangles"),
                (depth as u64, limits::INSTANCE_DEPTH as u64, "levels of nested instances"),
            ] {
                if count > limit {
                    let cause = format!("the scene is over the limit of {limit} {what}");
                    return Err(Error::at(&object.name, cause));
                }
            }
        }
        Ok((instances, emitters, depth))
    }

    /// An object's material and flags. The flags of a path's objects are
    /// combined by AND, so a group has those that only surfaces decide.
    fn appearance(&self, object: &Object) -> (u32, u32) {
        let bit = |set: bool, bit: u32| if set { bit } else { 0 };
        let seen = object.visibility;
        let seen =
            bit(seen.camera, CAMERA) | bit(seen.indirect, INDIRECT) | bit(seen.shadow, SHADOW);
        match object.content {
            Content::Group(_) | Content::Volume { .. } => (0, seen | OPAQUE | FLIPPED | SHEER),
            Content::Surface { material: id, flipped, .. } => {
                let material = &self.scene[id];
                let is_sheer = !object.visibility.shadow && material.bounds_medium();
                let is_passed = is_sheer
                    || material.is_crossed_straight(&self.scene.settings)
                    || self.scene.art.is_passed(id);
                let opaque = bit(material.opacity == 1.0.into() && !is_passed, OPAQUE);
                (id.0, seen | opaque | bit(is_sheer, SHADOW | SHEER) | bit(flipped, FLIPPED))
            }
        }
    }
}

/// Whether rays can be mapped into the object in `f32` and still tell its sides apart.
fn is_usable(transform: &DAffine3) -> bool {
    let largest = |m: glam::DMat3| m.to_cols_array().iter().fold(0.0, |most, x| x.abs().max(most));
    let inverse = transform.inverse();
    let (stretch, shrink) = (largest(transform.matrix3), largest(inverse.matrix3));
    transform.is_finite() && inverse.is_finite() && stretch.max(shrink).max(stretch * shrink) < 1e15
}
