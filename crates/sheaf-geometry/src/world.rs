//! The placed scene.

use std::ops::Range;
use std::time::Instant;

use glam::{DAffine3, DVec3};
use sheaf_kernel::motion::Track;
use sheaf_math::Vec3;
use sheaf_scene::{Diagnostics, Result, Scene};
use sheaf_store::{Store, Upper};
use sheaf_trace::records::{Line, Link, Owner};

use crate::entry_points::CHOOSING_BYTES;
use crate::group::Assembly;
use crate::library::{Faces, Inside, Library, Placement, Traceable};
use crate::parts::{Allowance, Part, Size};
use crate::tables::Tables;
use crate::traverse::suits_packets;
use crate::upper::Linker;

/// An entry point takes about as long to choose as ten rays to trace, and the last ones save little.
/// So beyond those that overlapping groups need, there is one for so many camera samples.
const SAMPLES_A_POINT: u64 = 256;

/// How the world is placed.
pub struct Placing {
    /// The point that rays are relative to.
    pub anchor: DVec3,
    /// The camera's position.
    pub eye: DVec3,
    /// The memory that geometry shares with textures and rays.
    pub room: u64,
    /// The camera samples that will be traced before it is next [tightened](World::tighten).
    pub samples: u64,
}

/// Everything that rays can hit.
pub struct World {
    pub(crate) library: Library,
    /// Its own traceable, unless it is empty.
    top: Option<u32>,
    pub(crate) tables: Tables,
    pub(crate) anchor: Vec3,
    pub(crate) allowance: Allowance,
    pub(crate) upper: Upper,
    eye: DVec3,
    /// The placements whose leaves name their owner, in order.
    direct: Vec<u32>,
    opens_entry_points: bool,
    /// The parts that had been expanded when the upper levels were built.
    linked: usize,
    /// The samples that they were built for, unless more would not change them.
    stinted_for: Option<u64>,
    /// How long they took.
    linking_seconds: f64,
    /// How often they have been built.
    linkings: u32,
    /// As of then.
    pub(crate) traits: Traits,
}

/// What traversal has to be ready for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub root: Option<Link>,
    pub is_tiny: bool,
    pub moves: bool,
    pub has_tiles: bool,
    pub has_strands: bool,
    pub can_wait: bool,
}

impl World {
    /// Places the scene's objects. Only what is very small, or emits, is expanded.
    pub fn build(
        mut library: Library,
        scene: &Scene,
        placing: &Placing,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let assembly = Assembly {
            scene,
            objects: &scene.objects,
            pivot: placing.anchor,
            is_world: true,
            diagnostics,
        };
        let top = assembly.build(&mut library)?;
        let room = if library.store.pages_everything() { 0 } else { placing.room };
        let mut world = Self {
            direct: top.map_or(Vec::new(), |top| own_leaves(&mut library, top)),
            allowance: Allowance::new(&library.parts, room),
            upper: library.store.upper(),
            tables: Tables::new(&library),
            anchor: placing.anchor.as_vec3().to_array().into(),
            eye: placing.eye - placing.anchor,
            opens_entry_points: scene.settings.debug.entry_points.unwrap_or(true),
            linked: 0,
            stinted_for: None,
            linking_seconds: 0.0,
            linkings: 0,
            traits: Traits::default(),
            library,
            top,
        };
        let is_early = |part: &Part| part.emits || (part.is_small() && world.allowance.is_ample());
        let early = (0..).zip(&world.library.parts).filter(|(_, part)| is_early(part));
        world.expand_each(&early.map(|(number, _)| number).collect::<Vec<_>>())?;
        // Entry points can wait until there is something to open.
        world.link((world.expanded() == world.library.parts.len()).then_some(placing.samples))?;
        Ok(world)
    }

    /// Builds the upper levels again, if parts have been expanded since they were, or if the camera
    /// `samples` that are next to be traced are worth many more entry points. No ray may be in flight.
    pub fn tighten(&mut self, samples: u64) -> Result<()> {
        let is_outgrown = self.stinted_for.is_some_and(|before| samples / 4 >= before);
        if self.expanded() > self.linked || is_outgrown { self.link(Some(samples)) } else { Ok(()) }
    }

    /// Without `samples`, it opens no entry points.
    fn link(&mut self, samples: Option<u64>) -> Result<()> {
        let (store, opens, started) = (
            self.library.store.clone(),
            samples.is_some() && self.opens_entry_points,
            Instant::now(),
        );
        self.library.recent.clear();
        self.upper.clear();
        let members = |traceable: &Traceable| match &traceable.inside {
            Inside::Group { members, .. } => members.len() as u64,
            _ => 0,
        };
        let least = self.library.traceables.iter().map(members).max().unwrap_or(0) * CHOOSING_BYTES;

        let most = if opens { store.available().max(0) as u64 / 3 } else { 0 }.max(least);
        let _claim = store.make_room(most);
        let most_points = if opens { (most / CHOOSING_BYTES) as usize } else { 0 };
        if self.top.is_some() {
            let (upper, eye) = (&mut self.upper, self.eye.as_vec3a());
            let spare_points = (samples.unwrap_or(0) / SAMPLES_A_POINT) as usize;
            let mut linker = Linker {
                upper,
                eye,
                direct: &self.direct,
                most_points,
                spare_points,
                is_stinted: false,
            };
            linker.link(&mut self.library)?;
            self.stinted_for = samples.filter(|_| linker.is_stinted);
        }
        self.linked = if opens || !self.opens_entry_points { self.expanded() } else { 0 };
        let (parts, root) =
            (&self.library.parts, self.top().and_then(|top| top.root).map(|root| root.0));
        self.traits = Traits {
            root,
            is_tiny: root.is_some_and(|root| suits_packets(self.lines(), root)),
            moves: self.top().is_some_and(|top| top.moves),
            has_tiles: parts.iter().any(|part| part.makings.recipe.is_diced()),
            has_strands: parts.iter().any(|part| part.makings.recipe.form().is_some()),
            can_wait: parts
                .iter()
                .any(|part| part.expanded.get().is_none_or(|it| !it.pages.is_empty())),
        };
        self.linkings += 1;
        self.linking_seconds = started.elapsed().as_secs_f64();
        Ok(())
    }

    /// How long the upper levels took to build.
    pub fn linking_seconds(&self) -> f64 {
        self.linking_seconds
    }

    /// Where the upper levels are in the store's contents, and a number that changes when they do.
    pub fn upper_levels(&self) -> (Range<usize>, u32) {
        (self.upper.range(), self.linkings)
    }

    fn expanded(&self) -> usize {
        self.library.parts.iter().filter(|part| part.expanded.get().is_some()).count()
    }

    /// The store that holds it.
    #[inline]
    pub fn store(&self) -> &Store {
        &self.library.store
    }

    /// Whether it is so small that rays cross it a vector at a time.
    #[inline]
    pub fn is_tiny(&self) -> bool {
        self.traits.is_tiny
    }

    /// Whether anything in it moves while the shutter is open.
    #[inline]
    pub fn moves(&self) -> bool {
        self.traits.moves
    }

    /// Whether a ray may have to wait.
    #[inline]
    pub fn can_wait(&self) -> bool {
        self.traits.can_wait
    }

    #[inline(always)]
    pub(crate) fn lines(&self) -> &[Line] {
        self.library.store.contents()
    }

    pub(crate) fn top(&self) -> Option<&Traceable> {
        self.top.map(|top| &self.library.traceables[top as usize])
    }

    /// The material of each object that a hit can name.
    pub fn materials(&self) -> impl Iterator<Item = u32> {
        self.library.placements.iter().map(|placement| placement.material)
    }

    /// Surfaces, counting every instance.
    pub fn instances(&self) -> u64 {
        self.top().map_or(0, |top| top.instances)
    }

    /// The leaves of the top-level BVH.
    pub fn entry_points(&self) -> usize {
        match self.top() {
            Some(Traceable { inside: Inside::Group { entry_points, .. }, .. }) => *entry_points,
            _ => 0,
        }
    }

    /// The most triangles that it has, if all is expanded. Those of an instanced shape count once.
    pub fn declared_triangles(&self) -> u64 {
        let meshes = self.library.parts.iter().filter(|part| part.makings.recipe.form().is_none());
        meshes.map(|part| u64::from(part.makings.sketch.triangles)).sum()
    }

    /// The same for the segments of curves, and for particles.
    pub fn declared_strands(&self) -> [u64; 2] {
        let mut counts = [0; 2];
        for traceable in &self.library.traceables {
            if let Inside::Triangles(faces @ Faces { strands: Some((_, count)), .. }) =
                &traceable.inside
            {
                counts[usize::from(!faces.has_curves())] += count;
            }
        }
        counts
    }

    /// Its parts, those of them that have been expanded, and those of these that were in the cache.
    pub fn parts(&self) -> [usize; 3] {
        let kept = self
            .library
            .parts
            .iter()
            .filter(|part| part.expanded.get().is_some_and(|it| it.was_kept));
        [self.library.parts.len(), self.expanded(), kept.count()]
    }

    /// Its pages that are not fixed, and those of them that rays have reached.
    pub fn pages(&self) -> [u64; 2] {
        let ranges = self.library.parts.iter().filter_map(|part| Some(&part.expanded.get()?.pages));
        let add = |[all, reached]: [u64; 2], own: &Range<u32>| {
            [all + own.len() as u64, reached + self.store().reached(own.clone())]
        };
        ranges.fold([0; 2], add)
    }

    /// What has been expanded, with the upper levels and the placements.
    pub fn size(&self) -> Size {
        let own = Size { bytes: self.table_bytes(), ..Size::default() };
        self.library
            .parts
            .iter()
            .filter_map(|part| part.expanded.get())
            .map(|it| it.size)
            .chain([own])
            .sum()
    }

    /// The memory of the upper levels and the placements.
    pub fn table_bytes(&self) -> u64 {
        let Library { traceables, parts, placements, keys, .. } = &self.library;
        let tables = size_of_val(&**traceables)
            + size_of_val(&**parts)
            + size_of_val(&**placements)
            + size_of_val(&**keys);
        (tables + self.tables.bytes() + self.upper.bytes()) as u64
    }

    #[inline(always)]
    pub(crate) fn traceable(&self, placement: &Placement) -> &Traceable {
        &self.library.traceables[placement.traceable as usize]
    }
}

/// Has the leaves of each mesh that is modelled in the world's own space name their owner, so that
/// they need no entries. Returns those owners.
fn own_leaves(library: &mut Library, top: u32) -> Vec<u32> {
    let Inside::Group { members, .. } = &library.traceables[top as usize].inside else {
        return Vec::new();
    };
    let (mut owned, mut direct) = (vec![false; library.traceables.len()], Vec::new());
    for (object, placement) in (members.start as u32..).zip(&library.placements[members.clone()]) {
        if let Inside::Triangles(faces) = &library.traceables[placement.traceable as usize].inside
            && placement.track == Track::STILL
            && placement.to_parent == DAffine3::IDENTITY
            && !std::mem::replace(&mut owned[placement.traceable as usize], true)
        {
            let owner = Owner {
                root: object,
                object,
                instance: placement.first_instance,
                flags: placement.flags,
            };
            library.parts[faces.parts.clone()].iter_mut().for_each(|part| part.stamp.owner = owner);
            direct.push(object);
        }
    }
    direct
}
