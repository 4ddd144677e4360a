//! Meshes with the primvar that Ptex reads.
//!
//! Invariant: no vertex belongs to two Ptex faces, and the vertices on an edge coincide to the bit
//! with those of the face across it.

use std::ops::Range;

use glam::Vec3;
use sheaf_scene::{Asset, Cage, Error, Field, Mesh, PTEX, Pose, Primvar, Spread};

use crate::{assets, polygon};

/// The coordinates at the corners of a quad, and of a triangle in a file of triangles.
const QUAD: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
const TRIANGLE: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// The faces of `cage`, numbered in their order. Unless the file is of `triangles`, a face that is
/// not a quad counts as one quad for each of its corners (Burley and Lacewell 2008).
pub fn by_convention(cage: &Asset<Cage>, triangles: bool) -> Asset<Mesh> {
    let (name, corners) = (cage.name().to_owned(), if triangles { 3 } else { 4 });
    assets::derived(cage, format_args!("with Ptex faces of {corners}"), 4, move |cage, _| {
        let is_split = cage.faces.sizes.iter().any(|&size| size != corners);
        if is_split && triangles {
            return Err(Error::at(&name, "its Ptex file is for triangles, but it has other faces"));
        }
        Ok(Layout { cage: &cage, is_split }.mesh())
    })
}

/// The vertices of a cage's Ptex faces.
struct Layout<'a> {
    cage: &'a Cage,
    /// Each face is cut into a quad at each corner. Quads are too, so that no edge is cut on only
    /// one side.
    is_split: bool,
}

impl Layout<'_> {
    /// The index and the corners of each face that is rendered.
    fn faces(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let all = polygon::faces_of(self.cage).enumerate();
        all.filter_map(|(face, (corners, is_shown))| {
            (is_shown && corners.len() > 2).then_some((face, corners))
        })
    }

    /// Appends the values at the vertices of a face that has these at its `corners`.
    fn spread(&self, corners: &[Vec3], values: &mut Vec<[f32; 3]>) {
        if !self.is_split {
            return values.extend(corners.iter().map(Vec3::to_array));
        }
        let count = corners.len();
        let centre = corners.iter().sum::<Vec3>() / count as f32;
        for (at, &corner) in corners.iter().enumerate() {
            let [next, before] =
                [1, count - 1].map(|step| corner.midpoint(corners[(at + step) % count]));
            values.extend([corner, next, centre, before].map(|value| value.to_array()));
        }
    }

    /// At each vertex, what `value` gives for a face and a corner.
    fn values(&self, value: impl Fn(usize, usize) -> [f32; 3]) -> Vec<[f32; 3]> {
        let (mut values, mut own) = (Vec::new(), Vec::new());
        for (face, corners) in self.faces() {
            own.clear();
            own.extend(corners.map(|corner| Vec3::from(value(face, corner))));
            self.spread(&own, &mut values);
        }
        values
    }

    fn at_points(&self, values: &[[f32; 3]]) -> Vec<[f32; 3]> {
        self.values(|_, corner| values[self.cage.faces.corners[corner] as usize])
    }

    fn field(&self, Field { spread, values }: &Field) -> Vec<[f32; 3]> {
        match spread {
            Spread::Uniform => self.values(|face, _| values[face]),
            Spread::Varying | Spread::Vertex => self.at_points(values),
            Spread::FaceVarying(indices) => {
                self.values(|_, corner| values[indices[corner] as usize])
            }
        }
    }

    fn coordinates(&self) -> Vec<[f32; 3]> {
        let (mut values, mut next) = (Vec::new(), 0);
        for (corners, is_shown) in polygon::faces_of(self.cage) {
            let is_whole = corners.len() == 4 || !self.is_split;
            let first = next;
            next += if is_whole { 1 } else { corners.len() };
            let on = |face: usize| move |[u, v]: [f32; 2]| Vec3::new(u, v, face as f32);
            match corners.len() {
                _ if !is_shown => {}
                0..3 => {}
                3 if is_whole => self.spread(&TRIANGLE.map(on(first)), &mut values),
                4 => {
                    let start = values.len();
                    self.spread(&QUAD.map(on(first)), &mut values);
                    // A mean of large numbers may round.
                    values[start..].iter_mut().for_each(|value| value[2] = first as f32);
                }
                _ => values.extend(
                    (first..next).flat_map(|face| QUAD.map(on(face))).map(|it| it.to_array()),
                ),
            }
        }
        values
    }

    fn mesh(&self) -> Mesh {
        let cage = self.cage;
        let pose =
            |points: &Vec<_>| Pose { positions: self.at_points(points), normals: Vec::new() };
        let primvar = |(name, field): &(_, Field)| Primvar {
            name: Clone::clone(name),
            values: self.field(field),
        };
        let mut mesh = Mesh {
            positions: self.at_points(&cage.positions),
            normals: cage.normals.iter().flat_map(|field| self.field(field)).collect(),
            uvs: cage
                .uvs
                .iter()
                .flat_map(|field| self.field(field))
                .map(|[u, v, _]| [u, v])
                .collect(),
            uv_name: cage.uv_name.clone(),
            primvars: cage.primvars.iter().map(primvar).collect(),
            poses: cage.poses.iter().map(pose).collect(),
            ..Mesh::default()
        };
        mesh.primvars.push(Primvar { name: PTEX.into(), values: self.coordinates() });
        let size = if self.is_split { 4 } else { cage.faces.sizes.first().map_or(4, |&size| size) };
        for first in (0..mesh.positions.len() as u32).step_by(size as usize) {
            let corners = &mut [0, 1, 2, 3].map(|at| first + at)[..size as usize];
            if cage.is_left_handed {
                corners[1..].reverse();
            }
            polygon::triangulate(corners, |at| mesh.positions[at as usize], &mut mesh.triangles);
        }
        mesh
    }
}

/// `mesh` as pbrt-v4 reads Ptex on it: at its texture coordinates, on the faces `ids`, or face 0.
pub fn numbered(mesh: &Asset<Mesh>, ids: Option<Asset<Vec<u32>>>) -> Asset<Mesh> {
    let step = format!("on Ptex faces {:?}", ids.as_ref().map(Asset::key));
    assets::derived(mesh, step, 6, move |mesh, diagnostics| {
        let ids = ids.as_ref().map(|ids| ids.load(diagnostics)).transpose()?;
        Ok(number(&mesh, ids.as_deref().map_or(&[0], Vec::as_slice)))
    })
}

fn number(mesh: &Mesh, ids: &[u32]) -> Mesh {
    let faces = polygon::of_mesh(mesh);
    let (mut triangles, mut values) = (Vec::new(), Vec::new());
    let run = faces.sizes.len().div_ceil(ids.len().max(1));
    for (face, corners) in polygon::ranges(&faces).enumerate() {
        let own = corners.clone().map(|corner| corner as u32).collect::<Vec<_>>();
        polygon::triangulate(
            &own,
            |at| mesh.positions[faces.corners[at as usize] as usize],
            &mut triangles,
        );
        values.extend(faces.corners[corners].iter().zip(QUAD.iter().cycle()).map(
            |(&vertex, usual)| {
                let [u, v] = *mesh.uvs.get(vertex as usize).unwrap_or(usual);
                [u, v, ids[face / run] as f32]
            },
        ));
    }
    fn at_corners<T: Copy>(corners: &[u32], values: &[T]) -> Vec<T> {
        corners.iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect()
    }
    // The meshes that are numbered so have no poses or other primvars.
    Mesh {
        positions: at_corners(&faces.corners, &mesh.positions),
        normals: at_corners(&faces.corners, &mesh.normals),
        uvs: at_corners(&faces.corners, &mesh.uvs),
        triangles,
        primvars: vec![Primvar { name: PTEX.into(), values }],
        ..Mesh::default()
    }
}
