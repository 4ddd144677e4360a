//! The way back from a hit to a curve or a particle.
//!
//! Invariant: the point is rebuilt on the link that traversal met, and its frame follows the true curve.

use core::f32::consts::TAU;

use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Hit, NONE};
use sheaf_kernel::strand::{Ball, Segment};
use sheaf_kernel::surface::{Facet, SMOOTH, TUBE};
use sheaf_math::spline::{Arc3, Basis};
use sheaf_math::transcendental::atan2;
use sheaf_math::{Affine, Frame, Real, Vec2, Vec3};

use super::{fetch_quadric, unit_uvs};
use crate::bundle::{Bundle, TOP, unpack_outward};

/// How far within a tube its points lie, in radii. A ray that skims the true curve then cannot meet the link that it leaves.
const SUNK: f32 = 1.0 / 256.0;
/// The cosine with its axis above which a normal at the end of a segment is that of a cap or a corner.
const CAPPED: f32 = 0.2;
/// Where coordinates are given, a strand has the same all along it. Its tangents are this much longer, so that textures stay sharp.
const SHARPENING: f32 = 1024.0;

/// From the unit sphere to the particle that was hit.
#[inline(always)]
pub fn placing(bundle: Bundle, (hit, time): (&Hit, f32)) -> Affine {
    let (translation, r) = bundle.particle(bundle.lane_of(hit.at.primitive), bundle.moment(time));
    Affine {
        x: Vec3::new(r, 0.0, 0.0),
        y: Vec3::new(0.0, r, 0.0),
        z: Vec3::new(0.0, 0.0, r),
        translation,
    }
}

/// Fills in the geometry of a `facet` that has its transform.
#[inline(always)]
pub fn fetch(bundle: Bundle, (hit, time): (&Hit, f32), facet: &mut Facet) {
    let lane = bundle.lane_of(hit.at.primitive);
    if bundle.basis() == Basis::Point {
        let own = placing(bundle, (hit, time));
        facet.nesting_reach += facet.transform.abs().vector(own.translation.abs()).max_component();
        (facet.transform, facet.light) =
            (facet.transform.after(&own), facet.light.wrapping_add(hit.at.primitive));
        fetch_quadric(&Quadric::UNIT_SPHERE, 1.0, hit, facet);
    } else {
        let (segment, normals, s) =
            (bundle.segment(lane, bundle.moment(time)), bundle.normals(lane), hit.uv.x);
        let count = bundle.links(&segment, normals.as_ref());
        let number = Real::min((s * count).floor(), count - 1.0);
        let link = ([number / count, (number + 1.0) / count], s.mul_add(count, -number));
        let v = match normals {
            Some(normals) => ribbon((&segment, &normals), link, hit.uv, facet),
            None => tube(&segment, link, hit.uv, facet),
        };
        let [u, rate] = bundle.along(lane, s);
        (facet.corner, facet.edges[0]) = (facet.corner + bundle.cell.origin, facet.edges[0] / rate);
        (facet.weights, facet.curvature_radius, facet.uvs) =
            (Vec2::all(0.0), bundle.cell.step * TOP, unit_uvs(Vec2::new(u, v)));
    }
    if bundle.heading().uv != NONE
        && let Some(uv) = bundle.primvar(bundle.heading().uv as usize, lane, hit.uv.x)
    {
        facet.uvs = unit_uvs(Vec2::new(uv.x, uv.y));
        if bundle.basis() != Basis::Point {
            facet.edges = [facet.edges[0] * SHARPENING, facet.edges[1] * SHARPENING];
        }
    }
}

/// The point of a hit at `uv`, which is this far `along` the link between two parameters. Returns how far around it is.
#[inline(always)]
fn tube(
    segment: &Segment,
    ([from, to], along): ([f32; 2], f32),
    uv: Vec2,
    facet: &mut Facet,
) -> f32 {
    let Ball { centre, radius } = segment.ball(from).towards(segment.ball(to), along);
    let (outward, tangent) = (unpack_outward(uv.y), segment.axis.tangent(uv.x));
    let axis = tangent.rescaled().normalized();
    let (lean, speed) = (outward.dot(axis), tangent.dot(axis));
    let (mut normal, across) = (outward, axis.mul_add(-lean, outward));
    if across.dot(across) > 1e-4 && !((uv.x == 0.0 || uv.x == 1.0) && lean.abs() > CAPPED) {
        let taper = Real::clamp(segment.radius.slope().at(uv.x) / speed, -0.99, 0.99);
        normal = axis.mul_add(-taper, across.normalized() * taper.squared().complement().sqrt());
    }
    // At the pole of a cap, and on a segment with no length, any direction will do.
    let around = normal.cross(axis);
    let around =
        if around.dot(around) > 1e-8 { around.normalized() } else { Frame::about(normal).y };
    let length = Real::max(speed, radius);
    (facet.corner, facet.edges) = (
        outward.mul_add(radius * (1.0 - SUNK), centre),
        [around.cross(normal) * length, around * (TAU * radius)],
    );
    facet.flags |= TUBE;
    let local = Frame::about(axis).to_local(outward);
    Real::max(atan2(local.y, local.x).mul_add(-1.0 / TAU, 0.5), 0.0)
}

/// The same for a ribbon.
#[inline(always)]
fn ribbon(
    (segment, normals): (&Segment, &Arc3),
    ([from, to], along): ([f32; 2], f32),
    uv: Vec2,
    facet: &mut Facet,
) -> f32 {
    let ([a, d], [b, c]) = (segment.edges(normals, from), segment.edges(normals, to));
    let [lengthwise, crosswise] = if along >= uv.y { [b - a, c - b] } else { [c - d, d - a] };
    (facet.corner, facet.edges) = (
        crosswise.mul_add(uv.y, lengthwise.mul_add(along, a)),
        [lengthwise / (to - from), crosswise],
    );
    let [left, right] = segment.edges(normals, uv.x);
    facet.normals = [segment.axis.tangent(uv.x).rescaled().cross((right - left).rescaled()); 3];
    facet.flags |= SMOOTH;
    uv.y
}
