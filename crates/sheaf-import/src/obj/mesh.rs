//! From OBJ's separately indexed positions, coordinates and normals to meshes.
//!
//! Invariant: a smoothing group is smooth across the borders of groups and materials.

use std::collections::HashMap;

use glam::Vec3;
use sheaf_scene::Mesh;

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
pub type Triangle = [Corner; 3];

/// Builds the meshes of one file.
pub struct Mesher<'a> {
    pools: &'a Pools,
    /// The sum of the face normals at each position, in each smoothing group.
    sums: HashMap<(u32, u32), Vec3>,
}

impl<'a> Mesher<'a> {
    /// `triangles` are all those of the file.
    pub fn new(pools: &'a Pools, triangles: impl Iterator<Item = &'a Triangle>) -> Self {
        let mut sums = HashMap::<_, Vec3>::new();
        for triangle in triangles {
            for (index, corner) in triangle.iter().enumerate() {
                let Normal::Smooth(group) = corner.normal else { continue };
                // Weights by angle do not depend on how a polygon was cut (Thürmer and Wüthrich).
                let (normal, angle) = pools.normal_and_angle(triangle, index);
                *sums.entry((corner.position, group)).or_default() += normal * angle;
            }
        }
        Self { pools, sums }
    }

    /// The mesh of some of the file's triangles.
    pub fn mesh(&self, triangles: &[Triangle]) -> Mesh {
        let corners = triangles.as_flattened();
        let has_uvs = corners.iter().any(|corner| corner.uv.is_some());
        let has_normals = corners.iter().any(|corner| corner.normal != Normal::Flat);
        let mut mesh = Mesh::default();
        let mut vertices = HashMap::new();
        for triangle in triangles {
            let indices = triangle.map(|corner| {
                let mut add = || {
                    mesh.positions.push(self.pools.positions[corner.position as usize]);
                    if has_uvs {
                        mesh.uvs.push(corner.uv.map_or([0.0; 2], |uv| self.pools.uvs[uv as usize]));
                    }
                    if has_normals {
                        mesh.normals.push(self.normal(triangle, corner));
                    }
                    mesh.positions.len() as u32 - 1
                };
                if has_normals && corner.normal == Normal::Flat {
                    add()
                } else {
                    *vertices.entry(corner).or_insert_with(add)
                }
            });
            mesh.triangles.push(indices);
        }
        mesh
    }

    fn normal(&self, triangle: &Triangle, corner: Corner) -> [f32; 3] {
        let smooth = match corner.normal {
            Normal::Given(index) => return self.pools.normals[index as usize],
            Normal::Smooth(group) => self.sums[&(corner.position, group)].try_normalize(),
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
