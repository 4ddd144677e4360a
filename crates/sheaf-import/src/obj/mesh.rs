//! From OBJ's separately indexed positions, coordinates and normals to meshes.
//!
//! Invariant: a smoothing group is smooth across the borders of groups and materials.

use std::collections::HashMap;

use glam::Vec3;
use sheaf_scene::Mesh;

use crate::polygon;

/// What the `v`, `vt` and `vn` statements gave.
#[derive(Default)]
pub struct Pools {
    pub positions: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub normals: Vec<[f32; 3]>,
}

/// A corner of a face, as indices into the pools.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Corner {
    pub position: u32,
    pub uv: Option<u32>,
    pub normal: Normal,
}

/// Where a corner's normal comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Normal {
    /// The pool.
    Given(u32),
    /// The faces of this smoothing group that meet at its position.
    Smooth(u32),
    /// Its own face.
    Flat,
}

/// Three corners.
type Triangle = [Corner; 3];

/// Polygons.
#[derive(Default)]
pub struct Faces {
    /// The corners that each has: three or more.
    pub sizes: Vec<u32>,
    pub corners: Vec<Corner>,
}

impl Faces {
    /// Calls `visit` with the corners of each face, and its triangles as indices among those.
    fn each(&self, pools: &Pools, mut visit: impl FnMut(&[Corner], &[[usize; 3]])) {
        let (mut rest, mut indices, mut triangles) = (&self.corners[..], Vec::new(), Vec::new());
        for size in self.sizes.iter().map(|&size| size as usize) {
            let corners;
            (corners, rest) = rest.split_at(size);
            indices.extend(indices.len()..size);
            triangles.clear();
            let position = |at: usize| pools.positions[corners[at].position as usize];
            polygon::triangulate(&indices[..size], position, &mut triangles);
            visit(corners, &triangles);
        }
    }
}

/// Builds the meshes of one file.
pub struct Mesher<'a> {
    pools: &'a Pools,
    /// The sum of the face normals at each position, in each smoothing group.
    sums: HashMap<(u32, u32), Vec3>,
}

impl<'a> Mesher<'a> {
    /// `parts` are all those of the file.
    pub fn new<'f>(pools: &'a Pools, parts: impl Iterator<Item = &'f Faces>) -> Self {
        let mut sums = HashMap::<_, Vec3>::new();
        let is_smooth = |corner: &Corner| matches!(corner.normal, Normal::Smooth(_));
        for faces in parts.filter(|faces| faces.corners.iter().any(is_smooth)) {
            faces.each(pools, |corners, triangles| {
                for triangle in triangles.iter().map(|it| it.map(|at| corners[at])) {
                    for (index, corner) in triangle.iter().enumerate() {
                        let Normal::Smooth(group) = corner.normal else { continue };
                        // Weights by angle do not depend on how a polygon was cut (Thürmer and Wüthrich).
                        let (normal, angle) = pools.normal_and_angle(&triangle, index);
                        *sums.entry((corner.position, group)).or_default() += normal * angle;
                    }
                }
            });
        }
        Self { pools, sums }
    }

    /// The mesh of one of the parts.
    pub fn mesh(&self, faces: &Faces) -> Mesh {
        let has_uvs = faces.corners.iter().any(|corner| corner.uv.is_some());
        let has_normals = faces.corners.iter().any(|corner| corner.normal != Normal::Flat);
        let has_polygons = faces.sizes.iter().any(|&size| size > 3);
        let (mut mesh, mut vertices, mut face) = (Mesh::default(), HashMap::new(), Vec::new());
        let Mesh { positions, normals, uvs, triangles: all, polygons, .. } = &mut mesh;
        let mut vertex = |triangle: &Triangle, corner: Corner| {
            let mut add = || {
                positions.push(self.pools.positions[corner.position as usize]);
                if has_uvs {
                    uvs.push(corner.uv.map_or([0.0; 2], |uv| self.pools.uvs[uv as usize]));
                }
                if has_normals {
                    normals.push(self.normal(triangle, corner));
                }
                positions.len() as u32 - 1
            };
            if has_normals && corner.normal == Normal::Flat {
                add()
            } else {
                *vertices.entry(corner).or_insert_with(add)
            }
        };
        faces.each(self.pools, |corners, triangles| {
            face.clear();
            face.resize(corners.len(), None);
            for indices in triangles {
                let triangle = indices.map(|at| corners[at]);
                let mut at_corner = |at: usize| match face[at] {
                    Some(known) if corners[at].normal != Normal::Flat || !has_normals => known,
                    _ => *face[at].insert(vertex(&triangle, corners[at])),
                };
                all.push(indices.map(&mut at_corner));
            }
            if has_polygons {
                // A corner on a straight edge may be in no triangle.
                let first = [corners[0], corners[1], corners[2]];
                let own = face.iter().zip(corners);
                polygons
                    .corners
                    .extend(own.map(|(known, &it)| known.unwrap_or_else(|| vertex(&first, it))));
                polygons.sizes.push(corners.len() as u32);
            }
        });
        mesh
    }

    fn normal(&self, triangle: &Triangle, corner: Corner) -> [f32; 3] {
        let smooth = match corner.normal {
            Normal::Given(index) => return self.pools.normals[index as usize],
            Normal::Smooth(group) => {
                self.sums.get(&(corner.position, group)).and_then(|sum| sum.try_normalize())
            }
            Normal::Flat => None,
        };
        smooth.unwrap_or_else(|| self.pools.normal_and_angle(triangle, 0).0).to_array()
    }
}

impl Pools {
    /// The unit normal of `triangle` and its angle at corner `index`; zeros if it has no area.
    fn normal_and_angle(&self, triangle: &Triangle, index: usize) -> (Vec3, f32) {
        let [a, b, c] = [0, 1, 2].map(|step| {
            Vec3::from(self.positions[triangle[(index + step) % 3].position as usize]).as_dvec3()
        });
        let normal = (b - a).cross(c - a).try_normalize();
        normal.map_or((Vec3::ZERO, 0.0), |n| (n.as_vec3(), (b - a).angle_between(c - a) as f32))
    }

    /// The diagonal of the box around the finite positions.
    pub fn extent(&self) -> f32 {
        let points = self.positions.iter().map(|&p| Vec3::from(p)).filter(|p| p.is_finite());
        let bounds = points.map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        bounds.map_or(0.0, |(min, max)| min.distance(max))
    }
}
