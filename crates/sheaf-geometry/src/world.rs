//! The placed scene.

use glam::DVec3;
use sheaf_kernel::ray::Hit;
use sheaf_scene::{Diagnostics, Result, Scene};

use crate::arena::{Entry, FAN, Line};
use crate::group::Assembly;
use crate::library::{Inside, Library, Placement, Traceable};
use crate::page::Attributes;
use crate::residency::Residency;
use crate::reuse::Pages;
use crate::traverse::suits_packets;

/// How the world is placed.
pub struct Placing {
    /// The point that rays are relative to.
    pub anchor: DVec3,
    /// The camera's position.
    pub eye: DVec3,
    /// Pages start absent, and rays check before they enter one.
    pub paged: bool,
}

/// Everything that rays can hit.
pub struct World {
    pub(crate) library: Library,
    /// `None` in an empty world.
    pub(crate) top: Option<Traceable>,
    residency: Option<Residency>,
    is_tiny: bool,
}

impl World {
    /// Places the scene's objects.
    pub fn build(
        mut library: Library,
        scene: &Scene,
        placing: &Placing,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let (objects, pivot) = (&scene.objects, placing.anchor);
        let assembly = Assembly { scene, objects, pivot, top: Some(placing), diagnostics };
        let top = assembly.build(&mut library)?;
        let residency = placing.paged.then(|| Residency::new(library.traceables.len()));
        let few =
            |top: &Traceable| !placing.paged && suits_packets(library.arena.lines(), top.root);
        Ok(Self { is_tiny: top.as_ref().is_some_and(few), library, top, residency })
    }

    /// Whether it is so small that rays cross it a vector at a time.
    #[inline]
    pub fn is_tiny(&self) -> bool {
        self.is_tiny
    }

    /// Whether anything in it moves while the shutter is open.
    #[inline]
    pub fn moves(&self) -> bool {
        self.top.as_ref().is_some_and(|top| top.moves)
    }

    /// How many of its pages the frame before had built.
    pub fn kept_pages(&self) -> usize {
        self.library.kept
    }

    /// What the next frame may use again.
    pub fn into_pages(self) -> Pages {
        Pages::of(self.library)
    }

    /// The pages' flags, if the world is paged.
    pub fn residency(&self) -> Option<&Residency> {
        self.residency.as_ref()
    }

    /// The page behind an entry, if it is absent.
    #[inline(always)]
    pub(crate) fn absent_page(&self, entry: &Entry) -> Option<u32> {
        let residency = self.residency.as_ref()?;
        let placement = &self.library.placements[entry.object as usize];
        let is_page = matches!(self.traceable(placement).inside, Inside::Page { .. });
        (is_page && !residency.holds(placement.traceable)).then_some(placement.traceable)
    }

    #[inline(always)]
    pub(crate) fn lines(&self) -> &[Line] {
        self.library.arena.lines()
    }

    /// The material of each object that [`Hit::object`] can name.
    pub fn materials(&self) -> impl Iterator<Item = u32> {
        self.library.placements.iter().map(|placement| placement.material)
    }

    /// A key that orders hits by shape and then by face, so that neighbours read the same memory.
    #[inline]
    pub fn locality(&self, hit: &Hit) -> u32 {
        let placement = self.library.placements.get(hit.object as usize);
        match placement.map(|placement| &self.traceable(placement).inside) {
            Some(Inside::Page { first_line, attributes, .. }) => {
                attributes.leaf(*first_line, hit.at.primitive as usize / FAN).line() as u32
            }
            _ => 0,
        }
    }

    /// Surfaces, counting every instance.
    pub fn instances(&self) -> u64 {
        self.top.as_ref().map_or(0, |top| top.instances)
    }

    /// The leaves of the top-level BVH.
    pub fn entry_points(&self) -> usize {
        match self.top {
            Some(Traceable { inside: Inside::Group { entry_points, .. }, .. }) => entry_points,
            _ => 0,
        }
    }

    /// Triangles in memory: those of an instanced mesh count once.
    pub fn triangles(&self) -> u64 {
        self.attributes().map(|attributes| attributes.faces.len() as u64).sum()
    }

    /// The memory held: BVHs, vertices, attributes and placements.
    pub fn bytes(&self) -> u64 {
        let Library { traceables, placements, keys, .. } = &self.library;
        let tables = size_of_val(&**traceables) + size_of_val(&**placements) + size_of_val(&**keys);
        let attributes: usize = self.attributes().map(|attributes| attributes.bytes()).sum();
        (size_of_val(self.lines()) + tables + attributes) as u64
    }

    fn attributes(&self) -> impl Iterator<Item = &Attributes> {
        self.library.traceables.iter().filter_map(|traceable| match &traceable.inside {
            Inside::Page { attributes, .. } => Some(attributes),
            Inside::Group { .. } => None,
        })
    }

    #[inline(always)]
    pub(crate) fn traceable(&self, placement: &Placement) -> &Traceable {
        &self.library.traceables[placement.traceable as usize]
    }
}
