//! The way back from a hit to its geometry.
//!
//! Invariant: what moves is put where traversal saw it, by the same arithmetic.

mod strands;

use glam::{DAffine3, DVec3};
use sheaf_kernel::motion::{between, locate};
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::Hit;
use sheaf_kernel::surface::{Facet, SMOOTH};
use sheaf_math::{Affine, Vec2, Vec3};

use crate::attributes::{Attribute, of_leaf, of_tile};
use crate::bundle::Bundle;
use crate::records::{Coordinates, Kind, Leaf, Line, Link, MOVING, pose, read};
use crate::tile::Tile;
use crate::{Form, Geometry, Placement, Shape};

/// The texture coordinates of a triangle without any.
const DEFAULT_UVS: [Vec2; 3] = [Vec2::new(0.0, 0.0), Vec2::new(1.0, 0.0), Vec2::new(1.0, 1.0)];

/// A path through nested instances, followed to its surface.
pub struct Descent<'a> {
    surface: &'a Placement,
    transform: DAffine3,
    reach: f64,
    first_emitter: u32,
    flags: u32,
}

impl Geometry<'_> {
    /// A placement's transform at `time`, and what that adds to the rounding of its own space.
    #[inline(always)]
    fn parent_map(&self, placement: &Placement, time: Option<f32>) -> (DAffine3, f64) {
        let Some(time) = time.filter(|_| placement.flags & MOVING != 0) else {
            return (placement.to_parent, 0.0);
        };
        // Rays are mapped by an inverse that is worked out in `f32`.
        let transform = placement.track.at(self.keys, time);
        let size = transform.abs().vector(Vec3::all(self.shape(placement).reach));
        (widened(&transform), 2.0 * f64::from(size.max_component()))
    }

    /// Decodes a hit's instance number into the path that it stands for, and visits the number of
    /// each placement on that, outermost first.
    #[inline(always)]
    pub fn descend(
        &self,
        hit: &Hit,
        time: Option<f32>,
        mut visit: impl FnMut(usize),
    ) -> Descent<'_> {
        let surface = &self.placements[hit.root as usize];
        visit(hit.root as usize);
        let (transform, reach) = self.parent_map(surface, time);
        let Placement { first_emitter, flags, .. } = *surface;
        let mut path = Descent { surface, transform, reach, first_emitter, flags };
        let mut rest = hit.at.instance - surface.first_instance;
        while let group @ Shape { form: Form::Group, .. } = self.shape(path.surface) {
            let range = group.members();
            let members = &self.placements[range.clone()];
            let number = if group.instances as usize == members.len() {
                rest as usize
            } else {
                members.partition_point(|member| member.first_instance <= rest) - 1
            };
            visit(range.start + number);
            let member = &members[number];
            rest -= member.first_instance;
            // A ray is rounded in each space on its way in, in proportion to its coordinates there.
            let (to_parent, more) = self.parent_map(member, time);
            let there = to_parent.matrix3.abs() * DVec3::splat(self.shape(member).reach.into())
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

    /// From the space of the quadric or the particle that was hit to the anchor's, at `time`.
    pub fn transform(&self, hit: &Hit, time: f32) -> DAffine3 {
        let (transform, link) = (self.descend(hit, Some(time), |_| ()).transform, Link(hit.leaf));
        if link.kind() != Kind::Strands {
            return transform;
        }
        transform * widened(&strands::placing(Bundle::at(self.lines, link), (hit, time)))
    }

    /// Copies out what shading needs about an [attached](Self::attach) hit by a ray at `time`. A world in which nothing
    /// [moves](Geometry::moves) needs none, and is quicker without.
    #[inline(always)]
    pub fn fetch(&self, hit: &Hit, time: Option<f32>, facet: &mut Facet) {
        let surface = &self.placements[hit.object as usize];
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
        let (lines, link) = (self.lines, Link(hit.leaf));
        match link.kind() {
            Kind::Leaf => {
                let leaf: &Leaf = read(lines, link);
                fetch_leaf(leaf, hit, facet);
                if leaf.indices != 0 {
                    fetch_attributes(lines, hit, facet);
                }
                if let Some(time) = time.filter(|_| leaf.poses > 0) {
                    deform(lines, (hit, time), facet);
                }
            }
            Kind::Quadric => {
                fetch_quadric(read(lines, link), self.shape(surface).reach, hit, facet)
            }
            Kind::Strands => {
                strands::fetch(Bundle::at(lines, link), (hit, time.unwrap_or(0.0)), facet)
            }
            _ => fetch_block(lines, hit, facet),
        }
    }
}

/// A quadric of this `reach`, as its tangent plane.
#[inline(always)]
fn fetch_quadric(quadric: &Quadric, reach: f32, hit: &Hit, facet: &mut Facet) {
    let (patch, [along_u, along_v]) = (quadric.patch(hit.uv), quadric.curvatures());
    (facet.corner, facet.edges) = (patch.position, [patch.dpdu, patch.dpdv]);
    (facet.weights, facet.curvature_radius) = (Vec2::all(0.0), reach);
    facet.normals = [
        patch.normal,
        patch.dpdu.mul_add(along_u, patch.normal),
        patch.dpdv.mul_add(along_v, patch.normal),
    ];
    facet.uvs = unit_uvs(hit.uv);
    facet.flags |= SMOOTH;
}

/// The coordinates of a facet that has `uv` at its corner, and whose edges are its tangents.
#[inline(always)]
fn unit_uvs(uv: Vec2) -> [Vec2; 3] {
    [uv, uv + Vec2::new(1.0, 0.0), uv + Vec2::new(0.0, 1.0)]
}

/// The place of a hit's triangle in its leaf.
#[inline(always)]
fn slot(leaf: &Leaf, hit: &Hit) -> usize {
    hit.at.primitive.wrapping_sub(leaf.first_primitive) as usize
}

/// The corners of one of a leaf's triangles.
#[inline(always)]
fn triangle(leaf: &Leaf, [x, y, z]: &Coordinates, hit: &Hit) -> [Vec3; 3] {
    let [a, b, c] = leaf.vertices_of(slot(leaf, hit));
    bytemuck::cast([[x[a], y[a], z[a]], [x[b], y[b], z[b]], [x[c], y[c], z[c]]])
}

/// The corners of the triangle that was hit, in its first pose.
#[inline(always)]
pub(crate) fn positions(lines: &[Line], hit: &Hit) -> [Vec3; 3] {
    let link = Link(hit.leaf);
    if link.kind() == Kind::Leaf {
        let leaf: &Leaf = read(lines, link);
        return triangle(leaf, &leaf.coordinates, hit);
    }
    let tile = Tile::at(lines, link).0;
    let [a, b, c] = tile.corners(hit.at.primitive);
    bytemuck::cast([tile.vertex(a), tile.vertex(b), tile.vertex(c)])
}

/// An attribute at those corners, if they have it.
#[inline(always)]
pub(crate) fn attribute(lines: &[Line], hit: &Hit, attribute: Attribute) -> Option<[Vec3; 3]> {
    let link = Link(hit.leaf);
    let [a, b, c] = match link.kind() {
        Kind::Leaf => of_leaf(lines, link, slot(read(lines, link), hit), attribute),
        _ => of_tile(lines, link, Tile::at(lines, link).0.corners(hit.at.primitive), attribute),
    }?;
    Some([a.to_array().into(), b.to_array().into(), c.to_array().into()])
}

/// Not inlined: given wide instructions, the compiler turns these few loads into slow gathers.
#[inline(never)]
fn fetch_leaf(leaf: &Leaf, hit: &Hit, facet: &mut Facet) {
    fetch_corners(triangle(leaf, &leaf.coordinates, hit), hit, facet);
}

#[inline(never)]
fn fetch_block(lines: &[Line], hit: &Hit, facet: &mut Facet) {
    fetch_corners(positions(lines, hit), hit, facet);
    fetch_attributes(lines, hit, facet);
}

#[inline(always)]
fn fetch_corners([a, b, c]: [Vec3; 3], hit: &Hit, facet: &mut Facet) {
    (facet.corner, facet.edges) = (a, [b - a, c - a]);
    (facet.weights, facet.curvature_radius, facet.uvs) = (hit.uv, 0.0, DEFAULT_UVS);
    facet.light = facet.light.wrapping_add(hit.at.primitive);
}

#[inline(never)]
fn fetch_attributes(lines: &[Line], hit: &Hit, facet: &mut Facet) {
    if let Some(normals) = attribute(lines, hit, Attribute::Normals(0)) {
        facet.normals = normals;
        facet.flags |= SMOOTH;
    }
    if let Some([a, b, c]) = attribute(lines, hit, Attribute::Uvs) {
        facet.uvs = [Vec2::new(a.x, a.y), Vec2::new(b.x, b.y), Vec2::new(c.x, c.y)];
    }
}

/// Moves a fetched triangle from its first pose to where it is at `time`.
#[inline(always)]
fn deform(lines: &[Line], (hit, time): (&Hit, f32), facet: &mut Facet) {
    let (link, leaf): (_, &Leaf) = (Link(hit.leaf), read(lines, Link(hit.leaf)));
    let (step, share) = locate(u32::from(leaf.poses), time);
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
    if let Some([from, to]) = posed_normals(lines, hit, step) {
        for (normal, (from, to)) in facet.normals.iter_mut().zip(from.into_iter().zip(to)) {
            *normal = between(from, to, share);
        }
    }
}

/// The normals of a pose and of the next. Not inlined, as [`fetch_leaf`].
#[inline(never)]
fn posed_normals(lines: &[Line], hit: &Hit, step: usize) -> Option<[[Vec3; 3]; 2]> {
    Some([
        attribute(lines, hit, Attribute::Normals(step))?,
        attribute(lines, hit, Attribute::Normals(step + 1))?,
    ])
}

/// A transform in `f64`.
#[inline(always)]
pub fn widened(transform: &Affine) -> DAffine3 {
    DAffine3::from_cols_array(&bytemuck::cast::<_, [f32; 12]>(*transform).map(f64::from))
}
