//! The control meshes of subdivision surfaces. Their rules are OpenSubdiv's.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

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
