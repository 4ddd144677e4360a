//! The override shaders that need no lights.

use sheaf_kernel::surface::{Facet, SurfacePoint, TUBE};
use sheaf_math::{Rgb, Vec3};
use sheaf_scene::Shader;
use sheaf_transport::Integrator;

/// The width of a wire, in pixels.
const WIRE: f32 = 1.0;

/// What a camera ray in this `direction` shows of the `point` of a `facet`.
pub fn colour(
    shader: Shader,
    integrator: &Integrator,
    direction: Vec3,
    (facet, point): (&Facet, &SurfacePoint),
) -> Rgb {
    if shader == Shader::Normals {
        return (point.normal * 0.5 + Vec3::all(0.5)).to_array().into();
    }
    // The triangle as it is seen along the ray.
    let [first, second] = facet.edges.map(|edge| facet.transform.vector(edge).cross(direction));
    let (area, [u, v]) = (first.cross(second).length(), facet.weights.to_array());
    let heights = [(u, second), (v, first), (1.0 - u - v, second - first)];
    let reach = 0.5 * WIRE * integrator.camera.footprint(point.position);
    let is_triangle = facet.curvature_radius == 0.0 && facet.flags & TUBE == 0;
    let is_wire =
        is_triangle && heights.iter().any(|(weight, side)| weight * area < reach * side.length());
    // Wires are shaded too, so that a mesh which is all wires keeps its form.
    Rgb::all(
        (0.1 + 0.6 * point.geometric_normal.dot(direction).abs()) * if is_wire { 0.1 } else { 1.0 },
    )
}
