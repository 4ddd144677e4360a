//! The placed scene, and the way back from a hit to its geometry.

use bytemuck::Zeroable;
use glam::{DAffine3, DVec3};
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit};
use sheaf_kernel::surface::{Facet, SMOOTH};
use sheaf_math::{Affine, Vec2, Vec3};
use sheaf_scene::{Diagnostics, Result, Scene};

use crate::arena::{Entry, FAN, Kind, Leaf, Line, Link, lines_of, read};
use crate::group::Assembly;
use crate::library::{Inside, Library, Placement, Traceable};
use crate::page::Attributes;
use crate::residency::Residency;
use crate::traverse::suits_packets;

/// The texture coordinates of a triangle without any.
const DEFAULT_UVS: [Vec2; 3] = [Vec2::new(0.0, 0.0), Vec2::new(1.0, 0.0), Vec2::new(1.0, 1.0)];

/// How the world is placed.
pub struct Placing {
    /// The point that rays are relative to.
    pub anchor: DVec3,
    /// The camera's position.
    pub eye: DVec3,
    /// Pages start absent, and rays check before they enter one.
    pub paged: bool,
}

/// An emitting triangle or quadric.
pub struct Emitting {
    /// Its middle.
    pub facet: Facet,
    /// A quadric, with its transform to the anchor's space.
    pub quadric: Option<(Quadric, DAffine3)>,
}

/// Everything that rays can hit.
pub struct World {
    pub(crate) library: Library,
    /// `None` in an empty world.
    pub(crate) top: Option<Traceable>,
    residency: Option<Residency>,
    is_tiny: bool,
}

/// A path through nested instances, followed to its surface.
struct Descent<'a> {
    surface: &'a Placement,
    transform: DAffine3,
    reach: f64,
    first_emitter: u32,
    flags: u32,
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
    pub fn is_tiny(&self) -> bool {
        self.is_tiny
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
            Some(Inside::Page { first_line, .. }) => {
                leaf_link(*first_line, hit.at.primitive as usize / FAN).line() as u32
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
        let Library { traceables, placements, .. } = &self.library;
        let tables = size_of_val(&**traceables) + size_of_val(&**placements);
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
    fn traceable(&self, placement: &Placement) -> &Traceable {
        &self.library.traceables[placement.traceable as usize]
    }

    /// Decodes a hit's instance number into the path that it stands for.
    #[inline(always)]
    fn descend(&self, hit: &Hit) -> Descent<'_> {
        let surface = &self.library.placements[hit.root as usize];
        let Placement { to_parent: transform, first_emitter, flags, .. } = *surface;
        let mut path = Descent { surface, transform, reach: 0.0, first_emitter, flags };
        let mut rest = hit.at.instance - surface.first_instance;
        while let Traceable { inside: Inside::Group { members, .. }, instances, .. } =
            self.traceable(path.surface)
        {
            let members = &self.library.placements[members.clone()];
            let member = if *instances == members.len() as u64 {
                &members[rest as usize]
            } else {
                &members[members.partition_point(|member| member.first_instance <= rest) - 1]
            };
            rest -= member.first_instance;
            // A ray is rounded in each space on its way in, in proportion to its coordinates there.
            let there = member.to_parent.matrix3.abs()
                * DVec3::splat(self.traceable(member).bounds.reach().into())
                + member.to_parent.translation.abs();
            let here = path.transform.matrix3.abs() * there + path.transform.translation.abs();
            path = Descent {
                surface: member,
                transform: path.transform * member.to_parent,
                reach: path.reach + here.max_element(),
                first_emitter: path.first_emitter + member.first_emitter,
                flags: path.flags & member.flags,
            };
        }
        path
    }

    /// Copies out what shading needs about a hit.
    #[inline(always)]
    pub fn fetch(&self, hit: &Hit, facet: &mut Facet) {
        let path = self.descend(hit);
        let traceable = self.traceable(path.surface);
        let Inside::Page { first_line, attributes } = &traceable.inside else { return };
        facet.transform = Affine::from_columns(path.transform.to_cols_array());
        (facet.material, facet.light) = (path.surface.material, path.first_emitter);
        (facet.flags, facet.nesting_reach) = (path.flags, path.reach as f32);
        facet.instance = hit.at.instance;

        if traceable.root.kind() == Kind::Quadric {
            let patch = read::<Quadric>(self.lines(), traceable.root).patch(hit.uv);
            (facet.corner, facet.edges) = (patch.position, [patch.dpdu, patch.dpdv]);
            (facet.weights, facet.curvature_radius) = (Vec2::all(0.0), traceable.bounds.reach());
            facet.normals = [patch.normal; 3];
            facet.uvs = [hit.uv, hit.uv + Vec2::new(1.0, 0.0), hit.uv + Vec2::new(0.0, 1.0)];
            facet.flags |= SMOOTH;
            return;
        }

        let leaf = read(self.lines(), leaf_link(*first_line, hit.at.primitive as usize / FAN));
        fetch_triangle(leaf, attributes, hit, facet);
    }

    /// Visits the emitters, in the order of [`Facet::light`].
    pub fn emitters(&self, mut visit: impl FnMut(Emitting)) {
        if let Some(Traceable { inside: Inside::Group { members, .. }, .. }) = &self.top {
            for root in members.clone() {
                self.emitters_under(root as u32, root, 0, &mut visit);
            }
        }
    }

    fn emitters_under(
        &self,
        root: u32,
        object: usize,
        before: u32,
        visit: &mut impl FnMut(Emitting),
    ) {
        let placement = &self.library.placements[object];
        if placement.emitters == 0 {
            return;
        }
        let (traceable, instance) = (self.traceable(placement), before + placement.first_instance);
        let mut emit = |primitive: u32, middle: f32, quadric: Option<Quadric>| {
            let at = Cursor { t: 0.0, instance, primitive };
            let hit = Hit { at, uv: Vec2::all(middle), root, object: object as u32, ..Hit::MISS };
            let mut facet = Facet::zeroed();
            self.fetch(&hit, &mut facet);
            visit(Emitting { facet, quadric: quadric.map(|q| (q, self.descend(&hit).transform)) });
        };
        match &traceable.inside {
            Inside::Group { members, .. } => {
                members
                    .clone()
                    .for_each(|member| self.emitters_under(root, member, instance, visit));
            }
            Inside::Page { .. } if traceable.root.kind() == Kind::Quadric => {
                emit(0, 0.5, Some(*read(self.lines(), traceable.root)));
            }
            Inside::Page { first_line, attributes } => {
                for number in 0..attributes.leaves {
                    let leaf: &Leaf = read(self.lines(), leaf_link(*first_line, number));
                    for slot in 0..leaf.occupied.count_ones() {
                        emit(leaf.first_primitive + slot, 1.0 / 3.0, None);
                    }
                }
            }
        }
    }
}

/// Not inlined: given wide instructions, the compiler turns these few loads into slow gathers.
#[inline(never)]
fn fetch_triangle(leaf: &Leaf, attributes: &Attributes, hit: &Hit, facet: &mut Facet) {
    let slot = hit.at.primitive as usize % FAN;
    let [a, b, c]: [Vec3; 3] = bytemuck::cast(leaf.triangle(slot));
    (facet.corner, facet.edges) = (a, [b - a, c - a]);
    (facet.weights, facet.curvature_radius, facet.uvs) = (hit.uv, 0.0, DEFAULT_UVS);
    let triangle = leaf.first_triangle + slot as u32;
    facet.light += triangle;
    let Some(&[a, b, c]) = attributes.corners.get(triangle as usize) else { return };
    let [a, b, c] = [a as usize, b as usize, c as usize];
    if let normals @ [_, ..] = &*attributes.normals {
        facet.normals = bytemuck::cast([normals[a], normals[b], normals[c]]);
        facet.flags |= SMOOTH;
    }
    if let uvs @ [_, ..] = &*attributes.uvs {
        facet.uvs = bytemuck::cast([uvs[a], uvs[b], uvs[c]]);
    }
}

#[inline(always)]
fn leaf_link(first_line: usize, number: usize) -> Link {
    Link::new(first_line + number * lines_of::<Leaf>(), Kind::Leaf)
}
