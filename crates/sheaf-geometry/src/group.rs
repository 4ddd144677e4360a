//! Groups: placed objects under one BVH. The world is the outermost.
//!
//! Invariant: surfaces, and emitters, are numbered depth first in the scene's order. One number
//! therefore stands for a whole path through nested instances.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use sheaf_kernel::motion::Track;
use sheaf_kernel::ray::{CAMERA, INDIRECT, SHADOW};
use sheaf_kernel::surface::FLIPPED;
use sheaf_math::{Affine, hash};
use sheaf_scene::{Content, Diagnostics, Error, Object, Result, Scene, limits};

use crate::arena::{Entry, Kind, Leaf, Line, Link, MOVING, OPAQUE, Owner, lines_of};
use crate::bvh::{sweep_of, write_nodes};
use crate::entry_points::{Chooser, EntryPoint, Member};
use crate::library::{Inside, Label, Library, Placement, Traceable};
use crate::page::REACH;
use crate::sweep::Sweep;
use crate::world::Placing;

/// The makings of a group.
pub(crate) struct Assembly<'a> {
    pub scene: &'a Scene,
    pub objects: &'a [Object],
    /// Where the group's space has its origin.
    pub pivot: DVec3,
    /// Given for the world.
    pub top: Option<&'a Placing>,
    pub diagnostics: &'a Diagnostics,
}

impl Assembly<'_> {
    /// Adds the group's placements and BVH to the library; `None` if it is empty.
    pub fn build(&self, library: &mut Library) -> Result<Option<Traceable>> {
        let first = library.placements.len();
        let (instances, emitters, depth) = self.place(library)?;
        let range = first..library.placements.len();
        if range.is_empty() {
            return Ok(None);
        }
        let members = self.members(library, first);
        let whole = |(member, placement): (u32, &Placement)| {
            let traceable = &library.traceables[placement.traceable as usize];
            let object = std::iter::once(first as u32 + member);
            let sweep = library.carried(traceable.sweep, object);
            EntryPoint::whole(library.arena.lines(), member, traceable.root, sweep)
        };
        let chooser = Chooser {
            lines: library.arena.lines(),
            library,
            members: &members,
            budget: self.budget(library, first),
            eye: self.top.map(|top| (top.eye - self.pivot).as_vec3a()),
        };
        let (tree, points) =
            chooser.choose((0..).zip(&library.placements[first..]).map(whole).collect());

        let (base, mut lines) = (library.arena.lines().len(), Vec::<Line>::new());
        let mut link = |point: &EntryPoint| {
            let Member { object, direct } = members[point.member as usize];
            if direct {
                return point.target;
            }
            let Placement { to_parent, track, first_instance, flags, .. } =
                library.placements[object as usize];
            let to_object = match track.count {
                0 => Affine::from_columns(to_parent.inverse().to_cols_array()),
                _ => Entry::holding(track),
            };
            // Nested entries are copied rather than composed, so that a ray is rounded alike
            // wherever it comes in.
            let first = Link::new(base + lines.len(), Kind::Entry);
            let mut entry =
                Entry { to_object, target: point.target, object, first_instance, flags };
            for &inner in point.route(library.arena.lines()) {
                entry.target = Link::new(base + lines.len() + 1, Kind::Entry);
                lines.push(bytemuck::cast(entry));
                entry = Entry { target: point.target, ..inner };
            }
            lines.push(bytemuck::cast(entry));
            first
        };
        let links: Vec<Link> = points.iter().map(&mut link).collect();
        let moves = library.placements[first..].iter().any(|placement| {
            placement.flags & MOVING != 0 || library.traceables[placement.traceable as usize].moves
        });
        let sweeps: Vec<_> = points.iter().filter(|_| moves).map(|point| point.sweep).collect();
        let root = write_nodes((&tree, &sweeps), &mut lines, base, &|at| links[at]);
        library.arena.push(&lines)?;
        let inside = Inside::Group { members: range, emitters, entry_points: points.len() };
        let (sweep, pivot) = (sweep_of(&tree, &sweeps), self.pivot);
        let outline = |object: usize| {
            let own = library.traceables[library.placements[object].traceable as usize].outline;
            library.carried(own, std::iter::once(object as u32))
        };
        let outline =
            (first..library.placements.len()).map(outline).fold(Sweep::EMPTY, Sweep::union);
        let reach = outline.hull().reach();
        Ok(Some(Traceable { root, sweep, outline, reach, moves, pivot, instances, depth, inside }))
    }

    /// Appends the placements, and returns the surfaces, emitters and levels of groups in them.
    fn place(&self, library: &mut Library) -> Result<(u64, u64, usize)> {
        let (mut instances, mut emitters, mut depth) = (0, 0, 0);
        let mut namesakes = HashMap::new();
        for object in self.objects {
            let Some((index, transform)) = library.resolve(object) else { continue };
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
            let (material, flags, emits) = self.appearance(object);
            let own_emitters = match &traceable.inside {
                Inside::Page { attributes, .. } if emits => attributes.faces.len().max(1) as u64,
                Inside::Page { .. } => 0,
                Inside::Group { emitters, .. } => *emitters,
            };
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
            if let Some(labels) = &mut library.labels {
                let earlier =
                    *namesakes.entry(&object.name).and_modify(|count| *count += 1).or_insert(0u32);
                let seed = object.name.bytes().fold(hash::mix(earlier), hash::combine);
                labels.push(Label { primvars: object.primvars.as_slice().into(), seed });
            }
            instances += traceable.instances;
            emitters += own_emitters;
            depth = depth.max(traceable.depth + usize::from(self.top.is_none()));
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

    /// An object's material and flags, and whether it emits. The flags of a path's objects are
    /// combined by AND, so a group has those that only surfaces decide.
    fn appearance(&self, object: &Object) -> (u32, u32, bool) {
        let bit = |set: bool, bit: u32| if set { bit } else { 0 };
        let seen = object.visibility;
        let seen =
            bit(seen.camera, CAMERA) | bit(seen.indirect, INDIRECT) | bit(seen.shadow, SHADOW);
        match object.content {
            Content::Group(_) => (0, seen | OPAQUE | FLIPPED, false),
            Content::Surface { material: id, flipped, .. } => {
                let material = &self.scene[id];
                let opaque = bit(material.opacity == 1.0.into(), OPAQUE);
                (id.0, seen | opaque | bit(flipped, FLIPPED), material.emission.is_some())
            }
        }
    }

    /// Describes the placements from `first` on. A mesh that is modelled in the world's own space,
    /// and always resident, has its leaves marked with their owner, and needs no entries.
    fn members(&self, library: &mut Library, first: usize) -> Vec<Member> {
        let may_link = self.top.is_some_and(|top| !top.paged);
        let mut owned = vec![false; if may_link { library.traceables.len() } else { 0 }];
        let describe = |(object, placement): (u32, &Placement)| {
            let index = placement.traceable as usize;
            let mut member = Member { object, direct: false };
            if let Inside::Page { first_line, attributes, .. } = &library.traceables[index].inside
                && may_link
                && attributes.leaves > 0
                && placement.track == Track::STILL
                && placement.to_parent == DAffine3::IDENTITY
                && !std::mem::replace(&mut owned[index], true)
            {
                let (instance, flags) = (placement.first_instance, placement.flags);
                for number in 0..attributes.leaves {
                    let line = attributes.leaf(*first_line, number).line();
                    let lines = &mut library.arena.lines_mut()[line..line + lines_of::<Leaf>()];
                    let leaves: &mut [Leaf] = bytemuck::cast_slice_mut(lines);
                    leaves[0].owner = Owner { root: object, object, instance, flags };
                }
                member.direct = true;
            }
            member
        };
        (first as u32..).zip(&library.placements[first..]).map(describe).collect()
    }

    /// The most entry points. They may take memory in proportion to what the members already do.
    fn budget(&self, library: &Library, first: usize) -> usize {
        if !library.opens_entry_points {
            return 0;
        }
        let mut distinct: Vec<_> =
            library.placements[first..].iter().map(|p| p.traceable).collect();
        let members = distinct.len();
        distinct.sort_unstable();
        distinct.dedup();
        let size = |index: u32| match &library.traceables[index as usize].inside {
            Inside::Page { attributes, .. } => attributes.leaves / 4,
            Inside::Group { entry_points, .. } => *entry_points,
        };
        let groups_share = ((1 << 16) / self.scene.groups.len().max(1)).max(64);
        let allowance = if self.top.is_some() { 1 << 18 } else { groups_share };
        allowance + 2 * members + distinct.into_iter().map(size).sum::<usize>()
    }
}

/// Whether rays can be mapped into the object in `f32` and still tell its sides apart.
fn is_usable(transform: &DAffine3) -> bool {
    let largest = |m: glam::DMat3| m.to_cols_array().iter().fold(0.0, |most, x| x.abs().max(most));
    let inverse = transform.inverse();
    let (stretch, shrink) = (largest(transform.matrix3), largest(inverse.matrix3));
    transform.is_finite() && inverse.is_finite() && stretch.max(shrink).max(stretch * shrink) < 1e15
}
