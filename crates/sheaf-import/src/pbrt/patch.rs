//! Dices bilinear patches into triangles.
//!
//! Invariant: no cracks. A mesh has one rate, a power of two, so neighbours compute the points of
//! a shared edge to the same bits whichever way each runs along it.

use glam::{Vec2, Vec3};
use sheaf_scene::{Mesh, Polygons};

/// How far a triangle may lie from its patch, over the size of the mesh.
const TOLERANCE: f32 = 2e-4;
/// The same for a slide within the patch's plane, which moves only the texture.
const SLIDE_TOLERANCE: f32 = 2e-3;
/// Cells along a patch.
const FINEST_RATE: usize = 32;
/// Dicing stops before a mesh has more cells than this.
const MOST_CELLS: usize = 1 << 21;

/// Each patch lists its corners at `(0, 0)`, `(1, 0)`, `(0, 1)` and `(1, 1)`.
pub(super) fn polygons(patches: &[[u32; 4]]) -> Polygons {
    let corners = patches.iter().flat_map(|&[a, b, c, d]| [a, b, d, c]).collect();
    Polygons { sizes: vec![4; patches.len()], corners }
}

/// The mesh that has these [`polygons`], with `rate` cells along each.
pub(super) fn dice(vertices: &Mesh, rate: usize) -> Mesh {
    let mut mesh = Mesh::default();
    for &[a, b, d, c] in vertices.polygons.corners.as_chunks().0 {
        let patch = &[a, b, c, d];
        let first = mesh.positions.len();
        for (row, column) in grid(rate + 1) {
            let at = Vec2::new(column as f32, row as f32) / rate as f32;
            mesh.positions.push(blend(&vertices.positions, patch, at));
            if !vertices.normals.is_empty() {
                mesh.normals.push(blend(&vertices.normals, patch, at));
            }
            let own_uvs = vertices.uvs.is_empty();
            mesh.uvs.push(if own_uvs { at.into() } else { blend(&vertices.uvs, patch, at) });
        }
        for (row, column) in grid(rate) {
            let low = (first + row * (rate + 1) + column) as u32;
            let high = low + rate as u32 + 1;
            mesh.triangles.extend([[low, low + 1, high + 1], [low, high + 1, high]]);
            crate::polygon::push(&mut mesh.polygons, &[low, low + 1, high + 1, high]);
        }
    }
    mesh
}

fn grid(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side * side).map(move |cell| (cell / side, cell % side))
}

fn blend<const N: usize>(values: &[[f32; N]], patch: &[u32; 4], at: Vec2) -> [f32; N] {
    let lerp = |a: f32, b: f32, t: f32| a * (1.0 - t) + b * t;
    let [a, b, c, d] = patch.map(|index| values[index as usize]);
    std::array::from_fn(|i| lerp(lerp(a[i], b[i], at.x), lerp(c[i], d[i], at.x), at.y))
}

/// Two triangles miss the centre of a patch by a quarter of its twist, `a - b - c + d`, and the
/// twist of a cell falls with the square of the rate.
pub(super) fn rate(positions: &[[f32; 3]], patches: &[[u32; 4]]) -> usize {
    let points = positions.iter().copied().map(Vec3::from).filter(|point| point.is_finite());
    let size = points.clone().fold(Vec3::MIN, Vec3::max) - points.fold(Vec3::MAX, Vec3::min);
    let error = |patch: &[u32; 4]| {
        let [a, b, c, d] = patch.map(|index| Vec3::from(positions[index as usize]));
        let miss = 0.25 * (a - b - c + d);
        let normal = (d - a).cross(c - b).normalize_or_zero();
        (miss.dot(normal).abs() / TOLERANCE).max(miss.length() / SLIDE_TOLERANCE)
    };
    let worst = patches.iter().map(error).filter(|error| error.is_finite()).fold(0.0, f32::max);
    let mut rate = 1;
    while rate < FINEST_RATE
        && worst > size.length() * (rate * rate) as f32
        && 4 * rate * rate * patches.len() <= MOST_CELLS
    {
        rate *= 2;
    }
    rate
}
