//! Everything that objects can place: the scene's shapes and groups, each in its own space.

use std::ops::Range;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use sheaf_kernel::motion::Track;
use sheaf_math::Affine;
use sheaf_scene::{
    Basis, Camera, Content, Corners, Diagnostics, Dressing, Input, Object, Result, Scene, Texture,
};
use sheaf_store::Store;
pub(crate) use sheaf_trace::{Placement, widened};

use crate::bounds::pivot;
use crate::group::Assembly;
use crate::parts::Part;
use crate::shape::{Recent, Tailor};
use crate::sweep::Sweep;
use sheaf_trace::records::Link;

/// A shape or a group.
pub(crate) struct Traceable {
    /// The root of its BVH, and what bounds that, as of the last time that the upper levels were
    /// built; `None` if nothing of it can be hit.
    pub root: Option<(Link, Sweep)>,
    /// A looser bound, which nothing that is loaded or chosen changes, and on which pixels may depend.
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
    Quadric,
    Triangles(Faces),
    Group { members: Range<usize>, emitters: u64, entry_points: usize },
}

/// A shape that is made of triangles, or of strands.
pub(crate) struct Faces {
    /// If it is a groom: its basis, and its segments or particles.
    pub strands: Option<(Basis, u64)>,
    /// Its part of [`Library::parts`].
    pub parts: Range<usize>,
    /// How many it has, if it emits; otherwise, at least as many.
    pub triangles: u32,
    /// How many it has, if it deforms.
    pub poses: usize,
    pub primvars: Arc<[Arc<str>]>,
    /// The primvar that its texture coordinates stand for.
    pub uv_name: Option<Arc<str>>,
}

impl Faces {
    pub fn has_curves(&self) -> bool {
        self.strands.is_some_and(|(basis, _)| basis != Basis::Point)
    }
}

/// What only shaders ask of an object.
pub(crate) struct Label {
    pub primvars: Box<[(Arc<str>, glam::Vec3)]>,
    /// A hash of its name, and of its place among those with that name.
    pub seed: u32,
    /// Its name, and how many parts of that an instance's name replaces.
    pub name: (Arc<str>, u8),
}

/// What shapes are outlined with.
#[derive(Clone, Copy)]
pub struct Workshop<'a> {
    /// Where their pages will go.
    pub store: &'a Arc<Store>,
    /// What each material asks of them. Those past its end ask nothing.
    pub dressings: &'a [Dressing],
    /// What dicing goes by. Without one, a library that needs it can only tell its bounds.
    pub camera: Option<&'a Camera>,
}

/// The shapes and groups of a scene, outlined and ready to be placed.
pub struct Library {
    pub(crate) store: Arc<Store>,
    /// Shapes, then groups, each after all that it holds; and at last the world.
    pub(crate) traceables: Vec<Traceable>,
    pub(crate) parts: Vec<Part>,
    /// Each group's members, and at last the world's.
    pub(crate) placements: Vec<Placement>,
    /// One for each placement, or none if no shader could read them.
    pub(crate) labels: Option<Vec<Label>>,
    /// The name of each placement that is a surface.
    pub(crate) names: Vec<Option<Arc<str>>>,
    /// The transforms of what moves.
    pub(crate) keys: Vec<Affine>,
    pub(crate) recent: Arc<Recent>,
    tailor: Tailor,
    /// The traceable of each wearing, and of each group; `None` if it is unused or empty.
    shapes: Vec<Option<u32>>,
    groups: Vec<Option<u32>>,
}

impl Library {
    /// Outlines, in parallel, whatever the scene's objects lead to.
    pub fn build(scene: &Scene, workshop: Workshop, diagnostics: &Diagnostics) -> Result<Self> {
        let (tailor, wearings, used_groups) =
            Tailor::survey(scene, workshop.dressings, workshop.camera);
        let is_read = |texture: &Texture| {
            matches!(texture, Texture::Primvar { .. } | Texture::Input(Input::Random))
        };
        let mut library = Self {
            store: workshop.store.clone(),
            traceables: Vec::new(),
            parts: Vec::new(),
            placements: Vec::new(),
            labels: (scene.settings.outputs.need_names()
                || scene.settings.is_interactive
                || scene.textures.iter().any(is_read))
            .then(Vec::new),
            names: Vec::new(),
            keys: Vec::new(),
            recent: Recent::within(workshop.store.budget() / 16),
            tailor,
            shapes: Vec::new(),
            groups: Vec::new(),
        };
        library.shapes = library.add_shapes(scene, &wearings, diagnostics)?;
        for (group, used) in scene.groups.iter().zip(used_groups) {
            let objects = if used { &group.objects[..] } else { &[] };
            let pivot = pivot(library.bounds(scene, objects));
            let index = Assembly { scene, objects, pivot, is_world: false, diagnostics }
                .build(&mut library)?;
            library.groups.push(index);
        }
        Ok(library)
    }

    pub(crate) fn add(&mut self, traceable: Traceable) -> u32 {
        self.traceables.push(traceable);
        self.traceables.len() as u32 - 1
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
    pub(crate) fn resolve(&self, scene: &Scene, object: &Object) -> Option<(u32, DAffine3)> {
        let index = match object.content {
            Content::Surface { shape, material, .. } => {
                self.shapes[self.tailor.number(scene, shape, material)]
            }
            Content::Group(group) => self.groups[group.0 as usize],
            Content::Volume { .. } => None,
        }?;
        let pivot = DAffine3::from_translation(self.traceables[index as usize].pivot);
        Some((index, object.transform * pivot))
    }

    /// The corners of the box of each of a scene's `objects`.
    pub fn boxes(&self, scene: &Scene, objects: &[Object]) -> impl Iterator<Item = [DVec3; 2]> {
        let placed = objects.iter().filter_map(|object| self.resolve(scene, object));
        placed
            .map(|(index, transform)| {
                self.traceables[index as usize].outline.at(0.5).mapped(&transform)
            })
            .filter(|[min, max]| min.is_finite() && max.is_finite())
    }

    /// The corners of a box that holds an object of a scene for the whole of the shutter.
    pub fn hull(&self, scene: &Scene, object: &Object) -> Option<[DVec3; 2]> {
        let traceable = &self.traceables[self.resolve(scene, object)?.0 as usize];
        let (own, pivot) = (traceable.outline.hull(), DAffine3::from_translation(traceable.pivot));
        let boxes = object.transforms().iter().map(|&key| own.mapped(&(key * pivot)));
        boxes.reduce(Corners::union).filter(|[min, max]| min.is_finite() && max.is_finite())
    }

    /// The most triangles that an object of a scene has, if it is made of those.
    pub fn triangles(&self, scene: &Scene, object: &Object) -> Option<u32> {
        match &self.traceables[self.resolve(scene, object)?.0 as usize].inside {
            Inside::Triangles(faces @ Faces { strands: None, .. }) => Some(faces.triangles),
            _ => None,
        }
    }

    /// The corners of the box around them all. Without any, the first exceeds the second.
    pub fn bounds(&self, scene: &Scene, objects: &[Object]) -> [DVec3; 2] {
        self.boxes(scene, objects).fold(Corners::EMPTY, Corners::union)
    }

    /// The memory that expanding one part may take, and the name of its shape. Looking in the cache
    /// takes time, so a part counts as absent from it if it needs no more than `enough`.
    pub fn heaviest(&self, enough: u64) -> (u64, &str) {
        let is_heavy = |part: &Part| part.makings.weights[0] > enough;
        if self.parts.iter().any(is_heavy) {
            self.recent.clear();
        }
        let needs = self.parts.iter().map(|part @ Part { makings, .. }| {
            (
                if is_heavy(part) { makings.need(&self.store) } else { makings.weights[0] },
                makings.recipe.name(),
            )
        });
        needs.max().unwrap_or_default()
    }

    /// The emitters that an object of a scene has, counting every instance.
    pub fn emitters(&self, scene: &Scene, object: &Object) -> u64 {
        let emits = matches!(object.content, Content::Surface { material, .. } if scene[material].emission.is_some());
        self.resolve(scene, object).map_or(0, |(index, _)| {
            match &self.traceables[index as usize].inside {
                Inside::Triangles(faces) if faces.has_curves() => 0,
                Inside::Triangles(faces) => u64::from(emits) * u64::from(faces.triangles),
                Inside::Quadric => u64::from(emits),
                Inside::Group { emitters, .. } => *emitters,
            }
        })
    }
}
