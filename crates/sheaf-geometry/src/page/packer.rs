//! A mesh's triangles, as items to build a tree over and as leaves.
//!
//! Invariant: vertices are shared only if they coincide in every pose, so a deforming mesh stays
//! watertight, and seams in normals or texture coordinates cost nothing.

use bytemuck::Zeroable;
use glam::Vec3;
use sheaf_scene::Mesh;
use sheaf_trace::records::{Coordinates, FAN, Leaf};

use crate::bounds::Bounds;
use crate::bounds::REACH;
use crate::bvh::{Item, Packing};
use crate::sweep::Sweep;

pub struct Packer<'a> {
    pub mesh: &'a Mesh,
    /// The positions in each pose. A still mesh has one.
    poses: Vec<&'a [[f32; 3]]>,
    /// What is subtracted from them.
    pub shift: Vec3,
}

impl<'a> Packer<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        let mut poses: Vec<_> = mesh.poses.iter().map(|pose| &pose.positions[..]).collect();
        if poses.is_empty() {
            poses.push(&mesh.positions);
        }
        Self { mesh, poses, shift: Vec3::ZERO }
    }

    fn position(&self, pose: usize, vertex: u32) -> Vec3 {
        Vec3::from(self.poses[pose][vertex as usize]) - self.shift
    }

    fn corners(&self, pose: usize, triangle: u32) -> [Vec3; 3] {
        self.mesh.triangles[triangle as usize].map(|vertex| self.position(pose, vertex))
    }

    /// The triangles whose corners are always finite and that have some area at some time, each
    /// with the box around all its poses. Those that are not finite are counted in `broken`.
    pub fn sound_triangles(&self, broken: &mut usize) -> impl Iterator<Item = (u32, Bounds)> {
        (0..self.mesh.triangles.len() as u32).filter_map(|index| {
            let (mut bounds, mut is_finite, mut has_area) = (Bounds::EMPTY, true, false);
            for corners in (0..self.poses.len()).map(|pose| self.corners(pose, index)) {
                let [a, b, c] = corners.map(|corner| corner.as_dvec3());
                is_finite &=
                    corners.iter().all(|corner| corner.abs().cmplt(Vec3::splat(REACH)).all());
                has_area |= (b - a).cross(c - a) != glam::DVec3::ZERO;
                bounds = bounds.union(box_of(corners));
            }
            *broken += usize::from(!is_finite);
            (is_finite && has_area).then_some((index, bounds))
        })
    }

    pub fn sweep(&self, triangle: u32) -> Sweep {
        let key = |pose| box_of(self.corners(pose, triangle));
        if self.poses.len() == 1 {
            Sweep::still(key(0))
        } else {
            Sweep::around(self.poses.len(), key)
        }
    }

    /// The leaf of these triangles, if they fit, and the numbers in the mesh of its vertices.
    pub fn pack(&self, items: &[Item]) -> Option<(Leaf, [u32; FAN])> {
        if items.len() > FAN {
            return None;
        }
        let mut leaf = Leaf { count: items.len() as u8, ..Leaf::zeroed() };
        let (mut known, mut vertices, mut count) = ([Vec3::ZERO; FAN], [u32::MAX; FAN], 0);
        for (slot, item) in items.iter().enumerate() {
            for (corner, &vertex) in self.mesh.triangles[item.index as usize].iter().enumerate() {
                // Most corners are vertices that have been met, which a few vector instructions tell.
                let met =
                    (0..FAN).fold(0u16, |met, at| met | u16::from(vertices[at] == vertex) << at);
                let mut number = met.trailing_zeros() as usize;
                if met == 0 {
                    let position = self.position(0, vertex);
                    let stays = |other: u32| {
                        self.poses[1..]
                            .iter()
                            .all(|pose| pose[other as usize] == pose[vertex as usize])
                    };
                    let is_same =
                        |(&place, &other): (&Vec3, &u32)| place == position && stays(other);
                    number =
                        known[..count].iter().zip(&vertices).position(is_same).unwrap_or(count);
                    *known.get_mut(number)? = position;
                    (vertices[number], count) = (vertex, count.max(number + 1));
                }
                leaf.corners[slot] |= (number as u16) << (4 * corner);
            }
        }
        leaf.coordinates = by_axis(known);
        Some((Leaf { vertices: count as u8, poses: self.mesh.poses.len() as u8, ..leaf }, vertices))
    }

    /// Where `vertices` are in a later pose.
    pub fn coordinates(&self, pose: usize, vertices: &[u32]) -> Coordinates {
        let place =
            |at: usize| vertices.get(at).map_or(Vec3::ZERO, |&vertex| self.position(pose, vertex));
        by_axis(std::array::from_fn(place))
    }
}

impl Packing for Packer<'_> {
    const USUAL: usize = 14;

    fn fits(&self, items: &[Item]) -> bool {
        self.pack(items).is_some()
    }
}

fn box_of(corners: [Vec3; 3]) -> Bounds {
    let [a, b, c] = corners.map(Bounds::point);
    a.union(b).union(c)
}

fn by_axis(positions: [Vec3; FAN]) -> Coordinates {
    [0, 1, 2].map(|axis| positions.map(|position| position[axis]))
}
