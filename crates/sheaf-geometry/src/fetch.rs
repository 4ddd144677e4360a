//! The way back from a hit to its geometry.
//!
//! Invariant: what moves is put where traversal saw it, by the same arithmetic.

use glam::{DAffine3, DVec3};
use sheaf_kernel::motion::{between, locate};
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit};
use sheaf_kernel::surface::{Facet, SMOOTH};
use sheaf_math::{Affine, Vec2, Vec3};

use crate::World;
use crate::arena::{Coordinates, FAN, Kind, Leaf, Line, Link, MOVING, pose, read};
use crate::library::{Inside, Placement, Traceable, widened};
use crate::page::Attributes;

/// The texture coordinates of a triangle without any.
const DEFAULT_UVS: [Vec2; 3] = [Vec2::new(0.0, 0.0), Vec2::new(1.0, 0.0), Vec2::new(1.0, 1.0)];

/// An emitting triangle or quadric.
pub struct Emitting {
    /// A hit on its middle.
    pub hit: Hit,
    /// Its shape, if it is a quadric.
    pub quadric: Option<Quadric>,
    /// How many keys, joined by straight lines, follow its motion well; 0 if it is still.
    pub keys: usize,
}

/// A path through nested instances, followed to its surface.
pub(crate) struct Descent<'a> {
    surface: &'a Placement,
    transform: DAffine3,
    reach: f64,
    first_emitter: u32,
    flags: u32,
}

impl World {
    /// A placement's transform at `time`, and what that adds to the rounding of its own space.
    #[inline(always)]
    fn to_parent(&self, placement: &Placement, time: Option<f32>) -> (DAffine3, f64) {
        let Some(time) = time.filter(|_| placement.flags & MOVING != 0) else {
            return (placement.to_parent, 0.0);
        };
        // Rays are mapped by an inverse that is worked out in `f32`.
        let transform = placement.track.at(&self.library.keys, time);
        let size = transform.abs().vector(Vec3::all(self.traceable(placement).reach));
        (widened(&transform), 2.0 * f64::from(size.max_component()))
    }

    /// Decodes a hit's instance number into the path that it stands for, and visits the number of
    /// each placement on that, outermost first.
    #[inline(always)]
    pub(crate) fn descend(
        &self,
        hit: &Hit,
        time: Option<f32>,
        mut visit: impl FnMut(usize),
    ) -> Descent<'_> {
        let surface = &self.library.placements[hit.root as usize];
        visit(hit.root as usize);
        let (transform, reach) = self.to_parent(surface, time);
        let Placement { first_emitter, flags, .. } = *surface;
        let mut path = Descent { surface, transform, reach, first_emitter, flags };
        let mut rest = hit.at.instance - surface.first_instance;
        while let Traceable { inside: Inside::Group { members: range, .. }, instances, .. } =
            self.traceable(path.surface)
        {
            let members = &self.library.placements[range.clone()];
            let number = if *instances == members.len() as u64 {
                rest as usize
            } else {
                members.partition_point(|member| member.first_instance <= rest) - 1
            };
            visit(range.start + number);
            let member = &members[number];
            rest -= member.first_instance;
            // A ray is rounded in each space on its way in, in proportion to its coordinates there.
            let (to_parent, more) = self.to_parent(member, time);
            let there = to_parent.matrix3.abs() * DVec3::splat(self.traceable(member).reach.into())
                + to_parent.translation.abs()
                + more;
            let here = path.transform.matrix3.abs() * there + path.transform.translation.abs();
            path = Descent {
                surface: member,
                transform: path.transform * to_parent,
                reach: path.reach + here.max_element(),
                first_emitter: path.first_emitter + member.first_emitter,
                flags: path.flags & member.flags,
            };
        }
        path
    }

    /// From the space of the shape that was hit to the anchor's, at `time`.
    pub fn transform(&self, hit: &Hit, time: f32) -> DAffine3 {
        self.descend(hit, Some(time), |_| ()).transform
    }

    /// Copies out what shading needs about a hit by a ray at `time`. A world in which nothing
    /// [moves](Self::moves) needs none, and is quicker without.
    #[inline(always)]
    pub fn fetch(&self, hit: &Hit, time: Option<f32>, facet: &mut Facet) {
        let surface = &self.library.placements[hit.object as usize];
        if hit.root == hit.object && (time.is_none() || surface.flags & MOVING == 0) {
            facet.transform = Affine::from_columns(surface.to_parent.to_cols_array());
            (facet.light, facet.flags, facet.nesting_reach) =
                (surface.first_emitter, surface.flags, 0.0);
        } else {
            let path = self.descend(hit, time, |_| ());
            facet.transform = Affine::from_columns(path.transform.to_cols_array());
            (facet.light, facet.flags, facet.nesting_reach) =
                (path.first_emitter, path.flags, path.reach as f32);
        }
        (facet.material, facet.instance) = (surface.material, hit.at.instance);
        let traceable = self.traceable(surface);
        let Inside::Page { first_line, attributes, .. } = &traceable.inside else { return };
        if traceable.root.kind() == Kind::Quadric {
            let patch = read::<Quadric>(self.lines(), traceable.root).patch(hit.uv);
            (facet.corner, facet.edges) = (patch.position, [patch.dpdu, patch.dpdv]);
            (facet.weights, facet.curvature_radius) = (Vec2::all(0.0), traceable.reach);
            facet.normals = [patch.normal; 3];
            facet.uvs = [hit.uv, hit.uv + Vec2::new(1.0, 0.0), hit.uv + Vec2::new(0.0, 1.0)];
            facet.flags |= SMOOTH;
            return;
        }
        let link = attributes.leaf(*first_line, hit.at.primitive as usize / FAN);
        fetch_triangle(read(self.lines(), link), attributes, hit, facet);
        if let Some(time) = time.filter(|_| attributes.poses > 0) {
            deform((self.lines(), link), attributes, (hit, time), facet);
        }
    }

    /// How many emitters there are.
    pub fn emitter_count(&self) -> u64 {
        match self.top {
            Some(Traceable { inside: Inside::Group { emitters, .. }, .. }) => emitters,
            _ => 0,
        }
    }

    /// Visits the emitters, in the order of [`Facet::light`].
    pub fn emitters(&self, mut visit: impl FnMut(Emitting)) {
        if let Some(Traceable { inside: Inside::Group { members, .. }, .. }) = &self.top {
            for root in members.clone() {
                self.emitters_under([root, root], 0, 0, &mut visit);
            }
        }
    }

    fn emitters_under(
        &self,
        [root, object]: [usize; 2],
        before: u32,
        keys: usize,
        visit: &mut impl FnMut(Emitting),
    ) {
        let placement = &self.library.placements[object];
        if placement.emitters == 0 {
            return;
        }
        let (traceable, instance) = (self.traceable(placement), before + placement.first_instance);
        let keys = joint_keys(keys, placement.track.count as usize);
        let middle = |primitive: u32, middle: f32| {
            let (at, uv) = (Cursor { t: 0.0, instance, primitive }, Vec2::all(middle));
            Hit { at, uv, root: root as u32, object: object as u32, ..Hit::MISS }
        };
        match &traceable.inside {
            Inside::Group { members, .. } => {
                members
                    .clone()
                    .for_each(|member| self.emitters_under([root, member], instance, keys, visit));
            }
            Inside::Page { .. } if traceable.root.kind() == Kind::Quadric => {
                let quadric = Some(*read(self.lines(), traceable.root));
                visit(Emitting { hit: middle(0, 0.5), quadric, keys });
            }
            Inside::Page { first_line, attributes, .. } => {
                let keys = joint_keys(keys, attributes.poses);
                for number in 0..attributes.leaves {
                    let leaf: &Leaf = read(self.lines(), attributes.leaf(*first_line, number));
                    for slot in 0..leaf.occupied.count_ones() {
                        let hit = middle(leaf.first_primitive + slot, 1.0 / 3.0);
                        visit(Emitting { hit, quadric: None, keys });
                    }
                }
            }
        }
    }
}

/// The keys for one motion within another, whose straight lines together make curves.
fn joint_keys(outer: usize, inner: usize) -> usize {
    if outer.min(inner) == 0 { outer.max(inner) } else { outer.max(inner).max(17) }
}

/// The corners of one of a leaf's triangles.
#[inline(always)]
pub(crate) fn triangle(leaf: &Leaf, [x, y, z]: &Coordinates, hit: &Hit) -> [Vec3; 3] {
    let [a, b, c] = leaf.vertices_of(hit.at.primitive as usize);
    bytemuck::cast([[x[a], y[a], z[a]], [x[b], y[b], z[b]], [x[c], y[c], z[c]]])
}

/// The numbers in its mesh of the corners of a triangle, if they have any attribute.
#[inline(always)]
pub(crate) fn corners(leaf: &Leaf, attributes: &Attributes, hit: &Hit) -> Option<[usize; 3]> {
    let [a, b, c] =
        *attributes.corners.get(leaf.first_triangle as usize + hit.at.primitive as usize % FAN)?;
    Some([a as usize, b as usize, c as usize])
}

/// Not inlined: given wide instructions, the compiler turns these few loads into slow gathers.
#[inline(never)]
fn fetch_triangle(leaf: &Leaf, attributes: &Attributes, hit: &Hit, facet: &mut Facet) {
    let [a, b, c] = triangle(leaf, &leaf.coordinates, hit);
    (facet.corner, facet.edges) = (a, [b - a, c - a]);
    (facet.weights, facet.curvature_radius, facet.uvs) = (hit.uv, 0.0, DEFAULT_UVS);
    facet.light += leaf.first_triangle + hit.at.primitive % FAN as u32;
    let Some([a, b, c]) = corners(leaf, attributes, hit) else { return };
    if let [normals, ..] = &*attributes.normals {
        facet.normals = bytemuck::cast([normals[a], normals[b], normals[c]]);
        facet.flags |= SMOOTH;
    }
    if let uvs @ [_, ..] = &*attributes.uvs {
        facet.uvs = bytemuck::cast([uvs[a], uvs[b], uvs[c]]);
    }
}

/// Moves a fetched triangle from its first pose to where it is at `time`.
#[inline(always)]
fn deform(
    (lines, link): (&[Line], Link),
    attributes: &Attributes,
    (hit, time): (&Hit, f32),
    facet: &mut Facet,
) {
    let (leaf, (step, share)) = (read(lines, link), locate(attributes.poses as u32, time));
    let step = step as usize;
    let (from, to) = (
        triangle(leaf, pose(lines, link, step), hit),
        triangle(leaf, pose(lines, link, step + 1), hit),
    );
    let (a, b, c) = (
        between(from[0], to[0], share),
        between(from[1], to[1], share),
        between(from[2], to[2], share),
    );
    (facet.corner, facet.edges) = (a, [b - a, c - a]);
    if let (Some([from, to]), Some(corners)) =
        (attributes.normals.get(step..step + 2), corners(leaf, attributes, hit))
    {
        for (normal, vertex) in facet.normals.iter_mut().zip(corners) {
            *normal = between(from[vertex].into(), to[vertex].into(), share);
        }
    }
}
