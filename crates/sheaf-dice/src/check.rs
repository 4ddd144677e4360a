//! What a cage must be before its topology is built.

use sheaf_scene::{Cage, Polygons, Spread, is_convex, limits};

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

/// Whether all of `faces` are convex.
pub fn are_convex(faces: &Polygons, positions: &[[f32; 3]]) -> bool {
    let mut start = 0;
    faces.sizes.iter().all(|&size| {
        let corners = &faces.corners[start..][..size as usize];
        start += corners.len();
        is_convex(corners.len(), |at| positions[corners[at] as usize])
    })
}

/// `cage` with each face cut into a fan of triangles.
pub fn triangulated(cage: &Cage) -> Cage {
    cage.recut(|corners, keep| {
        (corners.start + 2..corners.end).for_each(|last| keep(&[corners.start, last - 1, last]))
    })
}
