//! Everything that objects can place: the scene's shapes and groups, each in its own space.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use sheaf_kernel::motion::Track;
use sheaf_math::Affine;
use sheaf_scene::{Content, Diagnostics, Input, Object, Result, Scene, Texture};

use crate::arena::{Arena, Link};
use crate::bounds::pivot;
use crate::group::Assembly;
use crate::page::{Attributes, Page};
use crate::reuse::{Identity, Pages, identity};
use crate::sweep::Sweep;

/// A shape or a group, with its BVH.
pub(crate) struct Traceable {
    pub root: Link,
    pub sweep: Sweep,
    /// A looser bound, which no choice of entry points changes, and on which pixels may depend.
    pub outline: Sweep,
    /// The magnitude of the outline's largest coordinate.
    pub reach: f32,
    /// Whether anything in it moves.
    pub moves: bool,
    /// The place in the scene's description of its space's origin.
    pub pivot: DVec3,
    /// Its surfaces, counting every instance.
    pub instances: u64,
    /// The levels of groups in it.
    pub depth: usize,
    pub inside: Inside,
}

pub(crate) enum Inside {
    Page { first_line: usize, lines: usize, attributes: Attributes },
    Group { members: Range<usize>, emitters: u64, entry_points: usize },
}

/// An object: a traceable, placed in a group or in the world.
pub(crate) struct Placement {
    /// If it moves, as it is at some time.
    pub to_parent: DAffine3,
    /// Its part of [`Library::keys`].
    pub track: Track,
    pub traceable: u32,
    /// The surfaces before its own, within its parent.
    pub first_instance: u32,
    /// The emitters before its own, within its parent.
    pub first_emitter: u32,
    pub emitters: u32,
    pub material: u32,
    pub flags: u32,
}

/// What only shaders ask of an object.
pub(crate) struct Label {
    pub primvars: Box<[(Arc<str>, glam::Vec3)]>,
    /// A hash of its name, and of its place among those with that name.
    pub seed: u32,
}

/// The shapes and groups of a scene, ready to be placed.
pub struct Library {
    pub(crate) arena: Arena,
    pub(crate) traceables: Vec<Traceable>,
    /// Each group's members, and at last the world's.
    pub(crate) placements: Vec<Placement>,
    /// One for each placement, or none if no shader could read them.
    pub(crate) labels: Option<Vec<Label>>,
    /// The transforms of what moves.
    pub(crate) keys: Vec<Affine>,
    /// In a sequence, the traceable of each page.
    pub(crate) identities: HashMap<Identity, u32>,
    /// How many pages the frame before has left.
    pub(crate) kept: usize,
    /// The traceable of each shape, and of each group; `None` if it is unused or empty.
    shapes: Vec<Option<u32>>,
    groups: Vec<Option<u32>>,
    pub(crate) opens_entry_points: bool,
}

impl Library {
    /// Loads, tessellates and builds, in parallel, whatever the scene's objects lead to.
    pub fn build(scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        Self::following(None, scene, diagnostics)
    }

    /// The same for a frame of a sequence, if `earlier` is given: what it has is not built again.
    pub fn following(
        earlier: Option<Pages>,
        scene: &Scene,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let (users, used_groups) = reachable(scene);
        // Each shape reports apart, so that messages come in the scene's order.
        let prepare = |shape, user, notes: &Diagnostics| -> Result<_> {
            let Some(user) = user else { return Ok((None, None)) };
            let identity = earlier.as_ref().map(|_| identity(shape)).transpose()?;
            let is_kept =
                earlier.as_ref().zip(identity).is_some_and(|(pages, id)| pages.holds(&id));
            Ok((identity, if is_kept { None } else { Page::build(shape, user, notes)? }))
        };
        let prepared: Vec<_> = (scene.shapes.par_iter().zip(users))
            .map(|(shape, user)| {
                let notes = Diagnostics::default();
                (prepare(shape, user, &notes), notes.take())
            })
            .collect();
        let mut pages = Vec::new();
        for (page, notes) in prepared {
            notes.iter().for_each(|note| diagnostics.warn(&note.place, &note.message));
            pages.push(page?);
        }
        let lines: usize = pages.iter().flat_map(|page| &page.1).map(|page| page.lines.len()).sum();
        let (arena, kept) =
            earlier.unwrap_or_default().retain(pages.iter().flat_map(|page| &page.0));
        let is_read = |texture: &Texture| {
            matches!(texture, Texture::Primvar { .. } | Texture::Input(Input::Random))
        };
        let mut library = Self {
            // Room that is never touched costs nothing.
            arena: arena.map_or_else(|| Arena::with_capacity(2 * lines + (1 << 12)), Ok)?,
            traceables: Vec::new(),
            placements: Vec::new(),
            labels: scene.textures.iter().any(is_read).then(Vec::new),
            keys: Vec::new(),
            identities: HashMap::new(),
            kept: kept.len(),
            shapes: Vec::new(),
            groups: Vec::new(),
            opens_entry_points: scene.settings.debug.entry_points.unwrap_or(true),
        };
        for (identity, page) in kept {
            let index = library.add(page);
            library.identities.insert(identity, index);
        }
        for (identity, page) in pages {
            let known = identity.and_then(|identity| library.identities.get(&identity).copied());
            let index = match (known, page) {
                (None, Some(page)) => Some(library.add_page(page)?),
                _ => known,
            };
            library.identities.extend(identity.zip(index));
            library.shapes.push(index);
        }
        for (group, used) in scene.groups.iter().zip(used_groups) {
            let objects = if used { &group.objects[..] } else { &[] };
            let pivot = pivot(library.bounds(objects));
            let assembly = Assembly { scene, objects, pivot, top: None, diagnostics };
            let index = assembly.build(&mut library)?.map(|group| library.add(group));
            library.groups.push(index);
        }
        Ok(library)
    }

    fn add(&mut self, traceable: Traceable) -> u32 {
        self.traceables.push(traceable);
        self.traceables.len() as u32 - 1
    }

    fn add_page(&mut self, page: Page) -> Result<u32> {
        let Page { lines, root, sweep, pivot, attributes } = page;
        let (first_line, moves) = (self.arena.push(&lines)?, attributes.poses > 0);
        let inside = Inside::Page { first_line, lines: lines.len(), attributes };
        let (root, reach) = (root.moved(first_line), sweep.hull().reach());
        Ok(self.add(Traceable {
            root,
            sweep,
            outline: sweep,
            reach,
            moves,
            pivot,
            instances: 1,
            depth: 0,
            inside,
        }))
    }

    /// The image of `sweep` under the transforms of these placements, innermost first.
    pub(crate) fn carried(
        &self,
        sweep: Sweep,
        objects: impl Iterator<Item = u32> + Clone,
    ) -> Sweep {
        let placements = objects.map(|object| &self.placements[object as usize]);
        if placements.clone().all(|placement| placement.track == Track::STILL) {
            return sweep.map(|bounds| bounds.through(placements.clone().map(|p| &p.to_parent)));
        }
        placements.fold(sweep, |sweep, Placement { track, to_parent, .. }| {
            let keys = &self.keys[track.first as usize..][..track.count as usize];
            match &keys.iter().map(widened).collect::<Vec<_>>()[..] {
                [] => sweep.map(|bounds| bounds.transformed(to_parent)),
                keys => sweep.carried(keys),
            }
        })
    }

    /// What an object places, and the transform from that traceable's own space.
    pub(crate) fn resolve(&self, object: &Object) -> Option<(u32, DAffine3)> {
        let index = match object.content {
            Content::Surface { shape, .. } => self.shapes[shape.0 as usize],
            Content::Group(group) => self.groups[group.0 as usize],
        }?;
        let pivot = DAffine3::from_translation(self.traceables[index as usize].pivot);
        Some((index, object.transform * pivot))
    }

    /// The corners of each object's box.
    pub fn boxes(&self, objects: &[Object]) -> impl Iterator<Item = [DVec3; 2]> {
        let placed = objects.iter().filter_map(|object| self.resolve(object));
        placed
            .map(|(index, transform)| {
                self.traceables[index as usize].outline.at(0.5).mapped(&transform)
            })
            .filter(|[min, max]| min.is_finite() && max.is_finite())
    }

    /// The corners of the box around all the objects. Without any, the first exceeds the second.
    pub fn bounds(&self, objects: &[Object]) -> [DVec3; 2] {
        let empty = [DVec3::INFINITY, DVec3::NEG_INFINITY];
        self.boxes(objects).fold(empty, |all, one| [all[0].min(one[0]), all[1].max(one[1])])
    }
}

/// The name of some object that places each shape, and whether each group is placed.
fn reachable(scene: &Scene) -> (Vec<Option<&str>>, Vec<bool>) {
    let (mut users, mut used) = (vec![None; scene.shapes.len()], vec![false; scene.groups.len()]);
    for object in scene.placed_objects() {
        match object.content {
            Content::Surface { shape, .. } => {
                _ = users[shape.0 as usize].get_or_insert(&*object.name)
            }
            Content::Group(group) => used[group.0 as usize] = true,
        }
    }
    (users, used)
}

/// The same transform in `f64`.
#[inline(always)]
pub(crate) fn widened(transform: &Affine) -> DAffine3 {
    DAffine3::from_cols_array(&bytemuck::cast::<_, [f32; 12]>(*transform).map(f64::from))
}
