//! Per-face textures (Burley and Lacewell 2008, "Ptex: Per-Face Texture Mapping for Production
//! Rendering").
//!
//! Invariant: every neighbour is a face of the same texture, and all faces have one kind of pixels.

use crate::{Diagnostics, Pixels, Result, Wrap};

/// An open Ptex file: the layout of its faces, and the means of reading them one at a time.
pub struct Ptex {
    /// Its faces are triangles, and not quadrilaterals.
    pub triangles: bool,
    /// Whether it has an alpha channel. Without one, alpha is 1.
    pub has_alpha: bool,
    /// Red and green are a vector along u and v, which turns with the faces when they are blended.
    pub has_tangents: bool,
    /// What lies past an edge that has no neighbour, along u and along v. It is not `Mirror`.
    pub borders: [Wrap; 2],
    /// The faces, by their numbers. There is at least one.
    pub faces: Vec<PtexFace>,
    /// Reads the texels of a face: rows along u, from `v = 0` on; or just one, if it is constant.
    ///
    /// A triangle's are square. Those up to the diagonal are its upright texels, and the others are
    /// its inverted ones, mirrored in that diagonal.
    pub texels: Box<Texels>,
}

type Texels = dyn Fn(u32, &Diagnostics) -> Result<Pixels> + Send + Sync;

/// A face of a [`Ptex`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PtexFace {
    /// The base-2 logarithms of its texels along u and along v, within
    /// [`PTEX_SIDE`](crate::limits::PTEX_SIDE).
    pub size_log2: [u8; 2],
    /// The face across each edge, and which of that face's edges it is. Edges run anticlockwise
    /// from the one at `v = 0`.
    pub neighbours: [Option<(u32, u8)>; 4],
    /// It is one of the quadrilaterals that a polygon was split into, so its edges are half as long
    /// as those of a neighbour that is not.
    pub is_subface: bool,
}
