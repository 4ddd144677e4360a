//! Everything that objects can place: the scene's shapes and groups, each in its own space.

use std::ops::Range;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use sheaf_scene::{Content, Diagnostics, Object, Result, Scene};

use crate::arena::{Arena, Link};
use crate::bounds::{Bounds, pivot};
use crate::group::Assembly;
use crate::page::{Attributes, Page};

/// A shape or a group, with its BVH.
pub(crate) struct Traceable {
    pub root: Link,
    pub bounds: Bounds,
    /// The place in the scene's description of its space's origin.
    pub pivot: DVec3,
    /// Its surfaces, counting every instance.
    pub instances: u64,
    /// The levels of groups in it.
    pub depth: usize,
    pub inside: Inside,
}

pub(crate) enum Inside {
    Page { first_line: usize, attributes: Attributes },
    Group { members: Range<usize>, emitters: u64, entry_points: usize },
}

/// An object: a traceable, placed in a group or in the world.
pub(crate) struct Placement {
    pub to_parent: DAffine3,
    pub traceable: u32,
    /// The surfaces before its own, within its parent.
    pub first_instance: u32,
    /// The emitters before its own, within its parent.
    pub first_emitter: u32,
    pub emitters: u32,
    pub material: u32,
    pub flags: u32,
}

/// The shapes and groups of a scene, ready to be placed.
pub struct Library {
    pub(crate) arena: Arena,
    pub(crate) traceables: Vec<Traceable>,
    /// Each group's members, and at last the world's.
    pub(crate) placements: Vec<Placement>,
    /// The traceable of each shape, and of each group; `None` if it is unused or empty.
    shapes: Vec<Option<u32>>,
    groups: Vec<Option<u32>>,
    pub(crate) opens_entry_points: bool,
}

impl Library {
    /// Loads, tessellates and builds, in parallel, whatever the scene's objects lead to.
    pub fn build(scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        let (users, used_groups) = reachable(scene);
        // Each shape reports apart, so that messages come in the scene's order.
        let pages: Vec<_> = (scene.shapes.par_iter().zip(users))
            .map(|(shape, user)| {
                let notes = Diagnostics::default();
                (user.map_or(Ok(None), |user| Page::build(shape, user, &notes)), notes.take())
            })
            .collect();
        let lines: usize = pages.iter().flat_map(|p| &p.0).flatten().map(|p| p.lines.len()).sum();
        let mut library = Self {
            // Room that is never touched costs nothing.
            arena: Arena::with_capacity(2 * lines + (1 << 12))?,
            traceables: Vec::new(),
            placements: Vec::new(),
            shapes: Vec::new(),
            groups: Vec::new(),
            opens_entry_points: scene.settings.debug.entry_points.unwrap_or(true),
        };
        for (page, notes) in pages {
            notes.iter().for_each(|note| diagnostics.warn(&note.place, &note.message));
            let index = page?.map(|page| library.add_page(page)).transpose()?;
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
        let Page { lines, root, bounds, pivot, attributes } = page;
        let first_line = self.arena.push(&lines)?;
        let (root, inside) = (root.moved(first_line), Inside::Page { first_line, attributes });
        Ok(self.add(Traceable { root, bounds, pivot, instances: 1, depth: 0, inside }))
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
            .map(|(index, transform)| self.traceables[index as usize].bounds.mapped(&transform))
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
    let mut pending = vec![&scene.objects];
    while let Some(objects) = pending.pop() {
        for object in objects {
            match object.content {
                Content::Surface { shape, .. } => {
                    users[shape.0 as usize].get_or_insert(&*object.name);
                }
                Content::Group(group) => {
                    if !std::mem::replace(&mut used[group.0 as usize], true) {
                        pending.push(&scene[group].objects);
                    }
                }
            }
        }
    }
    (users, used)
}
