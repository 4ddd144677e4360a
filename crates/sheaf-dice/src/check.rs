//! What a cage must be before its topology is built.

use glam::{DVec3, Vec3};
use sheaf_scene::{Cage, Field, Polygons, Spread, limits};

/// Why `cage` cannot be diced, if it cannot.
pub fn check(cage: &Cage) -> Result<(), String> {
    let Polygons { sizes, corners } = &cage.faces;
    let points = cage.positions.len();
    if corners.len().max(sizes.len()).max(points) > limits::CAGE_CORNERS {
        return Err(format!("it has more than {} corners", limits::CAGE_CORNERS));
    }
    if sizes.iter().map(|&size| u64::from(size)).sum::<u64>() != corners.len() as u64 {
        return Err("the sizes of its faces do not add up to its corners".into());
    }
    let marked = cage.creases.iter().flat_map(|crease| &crease.0);
    let mut named = corners.iter().chain(marked).chain(cage.corners.iter().map(|corner| &corner.0));
    if let Some(point) = named.find(|&&point| point as usize >= points) {
        return Err(format!("it names point {point}, but has only {points}"));
    }
    if let Some(hole) = cage.holes.iter().find(|&&hole| hole as usize >= sizes.len()) {
        return Err(format!("face {hole} is a hole, but there are only {}", sizes.len()));
    }
    for pose in cage.poses.iter().chain([&cage.positions]) {
        if pose.len() != points {
            return Err(format!("a pose has {} points in place of {points}", pose.len()));
        }
        if let Some(point) = pose.iter().position(|point| !point.iter().all(|x| x.is_finite())) {
            return Err(format!("point {point} is not finite"));
        }
    }
    let named = [("normals", &cage.normals), ("uvs", &cage.uvs)];
    let named = named.into_iter().filter_map(|(name, field)| Some((name, field.as_ref()?)));
    for (name, field) in named.chain(cage.primvars.iter().map(|(name, field)| (&**name, field))) {
        let count = field.values.len();
        let fits = match &field.spread {
            Spread::Uniform => count >= sizes.len(),
            Spread::Varying | Spread::Vertex => count >= points,
            Spread::FaceVarying(indices) => {
                indices.len() == corners.len() && indices.iter().all(|&at| (at as usize) < count)
            }
        };
        if !fits {
            return Err(format!("\"{name}\" has too few values"));
        }
    }
    Ok(())
}

/// Twice the vector area of the polygon with these `corners`.
pub fn doubled_area(corners: &[u32], positions: &[[f32; 3]]) -> DVec3 {
    let at = |k: usize| Vec3::from(positions[corners[k] as usize]).as_dvec3();
    (2..corners.len()).map(|k| (at(k - 1) - at(0)).cross(at(k) - at(0))).sum()
}

/// Whether no face turns back on itself by more than a trifle.
pub fn are_convex(faces: &Polygons, positions: &[[f32; 3]]) -> bool {
    let mut start = 0;
    faces.sizes.iter().all(|&size| {
        let corners = &faces.corners[start..][..size as usize];
        start += corners.len();
        let at = |k: usize| Vec3::from(positions[corners[k % corners.len()] as usize]).as_dvec3();
        let turn = |k| (at(k + 1) - at(k)).cross(at(k + 2) - at(k + 1));
        let area = doubled_area(corners, positions);
        size < 4 || (0..corners.len()).all(|k| turn(k).dot(area) >= -1e-3 * area.dot(area))
    })
}

/// `cage` with each face cut into a fan of triangles.
pub fn triangulated(cage: &Cage) -> Cage {
    // The face and the corners that each triangle comes from.
    let (mut faces, mut corners, mut start) = (Vec::new(), Vec::new(), 0);
    for (face, &size) in cage.faces.sizes.iter().enumerate() {
        for last in start + 2..start + size as usize {
            faces.push(face);
            corners.extend([start, last - 1, last]);
        }
        start += size as usize;
    }
    let by_corner = |list: &[u32]| corners.iter().map(|&corner| list[corner]).collect();
    let mut is_hole = vec![false; cage.faces.sizes.len()];
    cage.holes.iter().for_each(|&hole| is_hole[hole as usize] = true);
    let mut made = Cage {
        faces: Polygons { sizes: vec![3; faces.len()], corners: by_corner(&cage.faces.corners) },
        holes: (0..).zip(&faces).filter(|(_, face)| is_hole[**face]).map(|(at, _)| at).collect(),
        ..cage.clone()
    };
    let primvars = made.primvars.iter_mut().map(|(_, field)| field);
    for Field { spread, values } in primvars.chain(&mut made.uvs).chain(&mut made.normals) {
        match spread {
            Spread::Uniform => *values = faces.iter().map(|&face| values[face]).collect(),
            Spread::FaceVarying(indices) => *indices = by_corner(indices),
            Spread::Varying | Spread::Vertex => {}
        }
    }
    made
}
