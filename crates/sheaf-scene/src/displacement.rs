//! Displacement: what a material asks for, and what dicing needs of that once it is compiled.
//!
//! Invariant: it happens in the shape's own space, so that instances share it. There, its graph's
//! positions and normals are those of the surface at rest.

use std::sync::Arc;

use crate::{Rate, Result, Value};

/// The primvar of a displaced surface that holds each point's place at rest.
pub const REST_POSITION: &str = "sheaf:rest_position";
/// The one that holds its unit normal at rest, on the front.
pub const REST_NORMAL: &str = "sheaf:rest_normal";
/// The primvar that Ptex reads: the two coordinates within a face, and the face's number.
pub const PTEX: &str = "sheaf:ptex";

/// How a material moves its surface.
#[derive(Clone, Debug, PartialEq)]
pub struct Displacement {
    /// How far, in the shape's own units.
    pub offset: Value,
    /// Which way.
    pub along: Along,
    /// The longest offset. Longer ones are shortened. By default it is worked out from the graph.
    pub bound: Option<f32>,
    /// How finely to dice, if not as the shape or the settings say.
    pub rate: Option<Rate>,
    /// Shading normals show what is finer than the dicing.
    pub detail: bool,
}

impl Displacement {
    /// With no bound or rate of its own, and with detail.
    pub fn new(offset: Value, along: Along) -> Self {
        Self { offset, along, bound: None, rate: None, detail: true }
    }
}

/// What the channels of an offset mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    /// Their mean is a height along the normal.
    Normal,
    /// Along u, across it towards v, and along the normal.
    Tangents,
    /// Along the axes of the shape's own space.
    Axes,
}

/// A point of a surface at rest, in its shape's own space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rest {
    /// Where it is.
    pub position: [f32; 3],
    /// The unit normal, on the front.
    pub normal: [f32; 3],
    /// The changes of position with the texture coordinates. They are finite, and not zero.
    pub tangents: [[f32; 3]; 2],
    /// Texture coordinates.
    pub uv: [f32; 2],
    /// The distance to the next vertex, over which textures are filtered.
    pub spacing: f32,
    /// About how long a side of its [`PTEX`] face is. With 0, Ptex is read unfiltered.
    pub face_size: f32,
}

/// A compiled [`Displacement`].
pub trait Displace: Send + Sync {
    /// A digest of all that its offsets depend on, the contents of images included.
    fn key(&self) -> [u8; 32];

    /// What no offset passes, if that is known.
    fn limits(&self) -> Option<Limits>;

    /// The primvars that it reads, of which [`PTEX`] may be one.
    fn primvars(&self) -> &[Arc<str>];

    /// The finite offset of each of `points`, which depends on no other point. `primvars` has a
    /// value for each of [`Self::primvars`], point after point; NaN where the surface has none.
    fn offsets(&self, points: &[Rest], primvars: &[[f32; 3]]) -> Result<Vec<[f32; 3]>>;
}

/// What no offset passes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limits {
    /// It is along the normal, by a height between these.
    Height([f32; 2]),
    /// It is no longer than this.
    Length(f32),
}

/// What a material asks of the shapes that wear it.
#[derive(Clone, Default)]
pub struct Dressing {
    /// What moves them.
    pub displace: Option<Arc<dyn Displace>>,
    /// If they are diced, they need [`REST_POSITION`] and [`REST_NORMAL`] in place of normals.
    pub rest: bool,
    /// If they are diced, they need [`PTEX`].
    pub ptex: bool,
}
