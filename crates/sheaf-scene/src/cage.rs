//! The control meshes of subdivision surfaces. Their rules are OpenSubdiv's.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::{MaterialId, ShapeId};

/// Polygons, and how to refine them. A face's front is the side from which it runs
/// counter-clockwise, unless the cage is left-handed. Every index is in range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cage {
    /// How it is refined.
    pub rules: Rules,
    /// The control points.
    pub positions: Vec<[f32; 3]>,
    /// What takes the place of `positions` at even steps through the shutter: none, or from 2 to
    /// [`MOTION_KEYS`](crate::limits::MOTION_KEYS).
    pub poses: Vec<Vec<[f32; 3]>>,
    /// Its faces, which need not be a manifold.
    pub faces: Polygons,
    /// Faces run clockwise, seen from the front.
    pub is_left_handed: bool,
    /// Faces that shape their neighbours, but are not rendered.
    pub holes: Vec<u32>,
    /// Which of those are the faces of other shapes, if it is one of several that make a surface.
    pub kin: Option<Kin>,
    /// Edges, by their ends, with their sharpness. 10 is infinitely sharp.
    pub creases: Vec<([u32; 2], f32)>,
    /// Points with their sharpness.
    pub corners: Vec<(u32, f32)>,
    /// Authored normals. Only [`Scheme::Bilinear`] reads them.
    pub normals: Option<Field>,
    /// Texture coordinates, in the first two channels.
    pub uvs: Option<Field>,
    /// The primvar that `uvs` stands for, if it has a name.
    pub uv_name: Option<Arc<str>>,
    /// Other values, by name.
    pub primvars: Vec<(Arc<str>, Field)>,
}

impl Cage {
    /// The same with other faces. `cut` is given the places of each face's corners in turn, and lists
    /// those of each face that stands for it.
    pub fn recut(&self, mut cut: impl FnMut(Range<usize>, &mut dyn FnMut(&[usize]))) -> Self {
        // The face that each new one comes from, its size, and its corners.
        let (mut faces, mut sizes, mut corners, mut start) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for (face, &size) in self.faces.sizes.iter().enumerate() {
            cut(start..start + size as usize, &mut |own| {
                faces.push(face);
                sizes.push(own.len() as u32);
                corners.extend_from_slice(own);
            });
            start += size as usize;
        }
        let by_corner = |list: &[u32]| corners.iter().map(|&corner| list[corner]).collect();
        let mut is_hole = vec![false; self.faces.sizes.len()];
        self.holes.iter().for_each(|&hole| is_hole[hole as usize] = true);
        let mut made = Self {
            faces: Polygons { sizes, corners: by_corner(&self.faces.corners) },
            holes: (0..)
                .zip(&faces)
                .filter(|(_, face)| is_hole[**face])
                .map(|(at, _)| at)
                .collect(),
            ..self.clone()
        };
        if let Some(Kin { members, .. }) = &mut made.kin {
            *members = faces.iter().map(|&face| members[face]).collect();
        }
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
}

/// How one surface is shared among members, which have a material each. Their cages differ only in
/// their holes and in `own`, so each can work out the very vertices that the others have along a border.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kin {
    /// The member that this cage is.
    pub own: u32,
    /// Each face's member, or [`Self::NOBODY`].
    pub members: Vec<u32>,
}

/// The shape and the material of each member of one surface, if it is in the scene.
pub type Kindred = Arc<[Option<(ShapeId, MaterialId)>]>;

impl Kin {
    /// The member of a face that is a hole to all.
    pub const NOBODY: u32 = u32::MAX;
}

/// Faces with any number of corners.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Polygons {
    /// The corners that each has.
    pub sizes: Vec<u32>,
    /// The point at each corner, face after face.
    pub corners: Vec<u32>,
}

/// A value that varies over a cage. A number fills all three channels, and a pair ends in zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// What `values` belong to.
    pub spread: Spread,
    /// As many as `spread` needs.
    pub values: Vec<[f32; 3]>,
}

/// What the values of a [`Field`] belong to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spread {
    /// One to each face.
    Uniform,
    /// One to each point, blended linearly.
    Varying,
    /// One to each point, refined as positions are.
    Vertex,
    /// The index of one to each corner. Where the indices around a point differ, there is a seam.
    FaceVarying(Vec<u32>),
}

/// How a cage is refined. The defaults are USD's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// The limit surface.
    pub scheme: Scheme,
    /// What happens at open edges.
    pub boundary: Boundary,
    /// Where face-varying values are linear.
    pub face_varying: Linearity,
    /// Under Catmull-Clark, triangles take the "smooth" weights.
    pub smooth_triangles: bool,
}

/// A kind of limit surface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// Catmull and Clark 1978.
    #[default]
    CatmullClark,
    /// Loop 1987, for triangles.
    Loop,
    /// The faces as they are.
    Bilinear,
}

/// What happens at a cage's open edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Boundary {
    /// Faces that touch one are not rendered.
    None,
    /// They are sharp.
    EdgeOnly,
    /// So are points with only one face.
    #[default]
    EdgeAndCorner,
}

/// Where face-varying values are linear, under OpenSubdiv's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "OpenSubdiv's manual defines each")]
pub enum Linearity {
    None,
    CornersOnly,
    #[default]
    CornersPlus1,
    CornersPlus2,
    Boundaries,
    All,
}

/// How long the edges of a diced surface may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    /// So many pixels, as the dicing camera sees them.
    Pixels(f32),
    /// This length in the shape's own space, wherever the camera is.
    Length(f32),
}

/// Twice the vector area of a polygon of so many corners, each of which is at its `position`.
pub fn doubled_area(count: usize, position: impl Fn(usize) -> [f32; 3]) -> DVec3 {
    let at = |k: usize| Vec3::from(position(k)).as_dvec3();
    (2..count).map(|k| (at(k - 1) - at(0)).cross(at(k) - at(0))).sum()
}

/// Whether such a polygon never turns back on itself by more than a trifle.
pub fn is_convex(count: usize, position: impl Fn(usize) -> [f32; 3]) -> bool {
    let at = |k: usize| Vec3::from(position(k % count)).as_dvec3();
    let turn = |k| (at(k + 1) - at(k)).cross(at(k + 2) - at(k + 1));
    let area = doubled_area(count, &position);
    count < 4 || (0..count).all(|k| turn(k).dot(area) >= -1e-3 * area.dot(area))
}
