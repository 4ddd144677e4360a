//! Polygons as triangles.
//!
//! Invariant: the triangles of a simple polygon cover it exactly, and run the way it does.

use std::borrow::Cow;
use std::ops::Range;

use glam::{DVec3, Vec3};
use sheaf_scene::{Cage, Mesh, Polygons, limits};

/// Where the corners of each of `polygons` are.
pub fn ranges(polygons: &Polygons) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    polygons.sizes.iter().map(move |&size| {
        end += size as usize;
        end - size as usize..end
    })
}

/// The same for the faces of `cage`, each with whether it is rendered.
pub fn faces_of(cage: &Cage) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut is_shown = vec![true; cage.faces.sizes.len()];
    cage.holes.iter().for_each(|&hole| is_shown[hole as usize] = false);
    ranges(&cage.faces).zip(is_shown)
}

/// Appends a face.
pub fn push(polygons: &mut Polygons, corners: &[u32]) {
    polygons.sizes.push(corners.len() as u32);
    polygons.corners.extend(corners);
}

/// The faces that `mesh` was written with.
pub fn of_mesh(mesh: &Mesh) -> Cow<'_, Polygons> {
    match mesh.polygons.sizes.is_empty() {
        true => Cow::Owned(of_triangles(&mesh.triangles)),
        false => Cow::Borrowed(&mesh.polygons),
    }
}

/// `triangles` as polygons.
pub fn of_triangles(triangles: &[[u32; 3]]) -> Polygons {
    Polygons { sizes: vec![3; triangles.len()], corners: triangles.as_flattened().to_vec() }
}

/// Refuses a polygon that is too large to triangulate quickly.
pub fn check_corners(count: usize) -> Result<(), String> {
    let limit = limits::POLYGON_CORNERS;
    if count > limit {
        return Err(format!("a face is over the limit of {limit} corners"));
    }
    Ok(())
}

/// Appends the triangles of the polygon with these `corners`. A convex polygon becomes a fan
/// about its first corner.
pub fn triangulate<T: Copy>(
    corners: &[T],
    position: impl Fn(T) -> [f32; 3],
    triangles: &mut Vec<[T; 3]>,
) {
    let count = corners.len();
    if count < 4 {
        triangles.extend(<[T; 3]>::try_from(corners));
        return;
    }
    let at = |index: usize| Vec3::from(position(corners[index])).as_dvec3();
    let point = |index: usize| at(index) - at(0);
    let fan_area = |index: usize| point(index).cross(point(index + 1));
    let normal: DVec3 = (1..count - 1).map(fan_area).sum();

    // The fan is right unless one of its triangles faces backwards. A polygon with a corner that
    // is not a number has none that does, and its faces are dropped with the mesh's other such.
    if (1..count - 1).any(|index| fan_area(index).dot(normal) < 0.0) && normal.is_finite() {
        let (x, y) = normal.normalize().any_orthonormal_pair();
        let flat: Vec<f64> = (0..count).flat_map(|i| [point(i).dot(x), point(i).dot(y)]).collect();
        if let Ok(ears) = earcutr::earcut(&flat, &[], 2) {
            for &[a, b, c] in ears.as_chunks().0 {
                let forwards = (at(b) - at(a)).cross(at(c) - at(a)).dot(normal) >= 0.0;
                triangles.push(if forwards { [a, b, c] } else { [a, c, b] }.map(|i| corners[i]));
            }
            return;
        }
    }
    triangles.extend(corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]));
}
