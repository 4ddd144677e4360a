//! Writing a part's vertices out, as tiles and as a mesh.

use std::sync::Arc;

use glam::Vec3A;
use sheaf_scene::{Cage, Mesh, Pose, Primvar, REST_NORMAL};

use crate::leaf::TILE;
use crate::patch::Cover;
use crate::sample::{Block, Column};
use crate::{Diced, Lattice, SIDE, Tiles};

const NONE: u32 = u32::MAX;

/// How many vertices at one place are tried as stand-ins for another.
const TRIES: usize = 8;

/// One pose. It may have no normals.
pub struct Placed {
    pub positions: Column,
    pub normals: Column,
}

pub struct Vertices {
    /// For each vertex, the one that has its position.
    pub owners: Vec<u32>,
    /// For each vertex, the one that has its other values.
    pub onto: Vec<u32>,
    /// The cage's own positions, and then its poses.
    pub poses: Vec<Placed>,
    pub uvs: Column,
    pub primvars: Vec<(Arc<str>, Column)>,
}

impl Vertices {
    pub fn emit(&self, blocks: &[Block], cage: &Cage, may_tile: bool) -> Diced {
        let (tiled, loose): (Vec<&Block>, _) =
            blocks.iter().partition(|block| may_tile && block.leaf.fills_tiles());
        let mesh = if loose.is_empty() { Mesh::default() } else { self.mesh(&loose, cage) };
        let tiles = if tiled.is_empty() { Tiles::default() } else { self.tiles(&tiled, cage) };
        Diced { mesh: Mesh { uv_name: cage.uv_name.clone(), ..mesh }, tiles }
    }

    fn tiles(&self, blocks: &[&Block], cage: &Cage) -> Tiles {
        let mut tiles: Vec<[u32; SIDE * SIDE]> = Vec::new();
        for block in blocks {
            let [wide, high] = block.leaf.segments().map(|segments| segments / TILE);
            let is_half = block.leaf.cover() != Cover::All;
            let places = (0..high).flat_map(|y| (0..wide).map(move |x| (x, y)));
            for (x, y) in places.filter(|(x, y)| !is_half || y <= x) {
                tiles.push(std::array::from_fn(|at| {
                    let (i, j) = ((at % SIDE) as u32, (at / SIDE) as u32);
                    // Transposing turns a tile over, and keeps its diagonals.
                    let (i, j) = if cage.is_left_handed { (j, i) } else { (i, j) };
                    let (i, j) = (x * TILE + i, y * TILE + j);
                    block.number([i, if is_half { j.min(i) } else { j }]) as u32
                }));
            }
        }
        let gather = |column: &Column, from: &[u32]| -> Vec<Lattice> {
            let count = if column.is_empty() { 0 } else { tiles.len() };
            let mut lattices: Vec<Lattice> = bytemuck::zeroed_vec(count);
            for (value, &at) in lattices.as_flattened_mut().iter_mut().zip(tiles.as_flattened()) {
                *value = column[from[at as usize] as usize];
            }
            lattices
        };
        let primvars = self.primvars.iter();
        Tiles {
            positions: gather(&self.poses[0].positions, &self.owners),
            normals: gather(&self.poses[0].normals, &self.onto),
            uvs: gather(&self.uvs, &self.onto),
            primvars: primvars.map(|(name, all)| (name.clone(), gather(all, &self.onto))).collect(),
        }
    }

    fn mesh(&self, blocks: &[&Block], cage: &Cage) -> Mesh {
        let mut welder = Welder::new(self);
        let mut triangles = Vec::new();
        for block in blocks {
            let [wide, high] = block.leaf.segments();
            let is_half = block.leaf.cover() != Cover::All;
            for [i, j] in block.vertices().filter(|&[i, j]| i < wide && j < high) {
                let [a, b, c, d] =
                    [[i, j], [i + 1, j], [i, j + 1], [i + 1, j + 1]].map(|v| block.number(v));
                for mut corners in
                    [[a, b, d], [a, d, c]].into_iter().take(if is_half && i == j { 1 } else { 2 })
                {
                    let [x, y, z] = corners.map(|corner| self.owners[corner]);
                    if x != y && y != z && z != x {
                        if cage.is_left_handed {
                            corners.swap(1, 2);
                        }
                        triangles.push(corners.map(|corner| welder.index(corner)));
                    }
                }
            }
        }
        let gather = |column: &Column, from: &[u32]| -> Column {
            let value = |&at: &u32| column[from[at as usize] as usize];
            if column.is_empty() { Vec::new() } else { welder.kept.iter().map(value).collect() }
        };
        let pose = |pose: &Placed| Pose {
            positions: gather(&pose.positions, &self.owners),
            normals: gather(&pose.normals, &self.onto),
        };
        let primvar = |(name, all): &(Arc<str>, Column)| Primvar {
            name: name.clone(),
            values: gather(all, &self.onto),
        };
        let Pose { positions, normals } = pose(&self.poses[0]);
        Mesh {
            positions,
            normals,
            uvs: gather(&self.uvs, &self.onto).into_iter().map(|[u, v, _]| [u, v]).collect(),
            triangles,
            primvars: self.primvars.iter().map(primvar).collect(),
            poses: self.poses[1..].iter().map(pose).collect(),
            ..Mesh::default()
        }
    }
}

/// Numbers a mesh's vertices. Those of several leaves that differ only by rounding become one.
struct Welder<'a> {
    vertices: &'a Vertices,
    /// What must agree, with the difference that is too small to count whatever the values.
    columns: Vec<(&'a Column, f32)>,
    /// The vertex that each of the mesh's is.
    kept: Vec<u32>,
    /// The mesh's index for each vertex.
    indices: Vec<u32>,
    /// For each owner, the last of the mesh's vertices that has its position.
    latest: Vec<u32>,
    /// For each of the mesh's vertices, the one before with the same owner.
    earlier: Vec<u32>,
}

impl<'a> Welder<'a> {
    fn new(vertices: &'a Vertices) -> Self {
        let noise = |name: &str| if name == REST_NORMAL { 1e-4 } else { 0.0 };
        let normals = vertices.poses.iter().map(|pose| (&pose.normals, noise(REST_NORMAL)));
        let primvars = vertices.primvars.iter().map(|(name, column)| (column, noise(name)));
        let columns = [(&vertices.uvs, 1e-6)].into_iter().chain(normals).chain(primvars);
        Self {
            vertices,
            columns: columns.filter(|(column, _)| !column.is_empty()).collect(),
            kept: Vec::new(),
            indices: vec![NONE; vertices.owners.len()],
            latest: vec![NONE; vertices.uvs.len()],
            earlier: Vec::new(),
        }
    }

    fn index(&mut self, vertex: usize) -> u32 {
        if self.indices[vertex] == NONE {
            let owner = self.vertices.owners[vertex] as usize;
            let listed = |index: u32| Some(index).filter(|&index| index != NONE);
            let before = |&index: &u32| listed(self.earlier[index as usize]);
            let mut others = std::iter::successors(listed(self.latest[owner]), before).take(TRIES);
            let same = others.find(|&index| self.agree(vertex, self.kept[index as usize] as usize));
            self.indices[vertex] = same.unwrap_or_else(|| {
                let index = self.kept.len() as u32;
                self.kept.push(vertex as u32);
                self.earlier.push(std::mem::replace(&mut self.latest[owner], index));
                index
            });
        }
        self.indices[vertex]
    }

    fn agree(&self, a: usize, b: usize) -> bool {
        self.columns.iter().all(|&(column, noise)| {
            let [a, b] = [a, b].map(|at| Vec3A::from(column[self.vertices.onto[at] as usize]));
            // Whole numbers, such as those of faces, must be equal.
            let allowed = (a.abs().max_element() * 1e-6).min(0.01) + noise;
            a.abs_diff_eq(b, allowed)
        })
    }
}
