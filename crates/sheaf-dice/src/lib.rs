//! Subdivision surfaces, and their dicing and displacement (Burley et al. 2018, section 6.5).
//!
//! Internal to Sheaf: this interface may change in any release.

use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{Cage, Camera, Diagnostics, Displace, Mesh, Rate, Result};

/// Vertices along a side of a tile.
pub const SIDE: usize = 9;

/// Something at each vertex of a tile, row by row.
pub type Lattice = [[f32; 3]; SIDE * SIDE];

/// How a cage is to be diced.
#[derive(Clone)]
pub struct Request {
    /// The longest edge, if it is displaced.
    pub rate: Rate,
    /// What pixels are measured by.
    pub view: View,
    /// What moves the surface.
    pub displace: Option<Arc<dyn Displace>>,
    /// Gives the primvars `REST_POSITION` and `REST_NORMAL`, in place of normals.
    pub rest: bool,
    /// Gives the primvar `PTEX`.
    pub ptex: bool,
    /// Whether there may be tiles. A cage that deforms never has any.
    pub tiles: bool,
}

/// The dicing camera, and the shape's place before it.
#[derive(Clone, Debug)]
pub struct View {
    /// The camera.
    pub camera: Camera,
    /// Its frame, in pixels.
    pub resolution: [u32; 2],
    /// How many times longer edges may be far outside the frame.
    pub off_screen: f32,
    /// From the shape's space to the world, for the instance that looks largest.
    pub to_world: DAffine3,
    /// There are other instances, so all of it is diced as its nearest point is, and as if in view.
    pub is_instanced: bool,
}

/// Some of a surface, which can be diced alone.
#[derive(Clone, Debug)]
pub struct Part {
    /// The corners of a box around it in every pose; `None` if its displacement has no limits.
    pub bounds: Option<[[f32; 3]; 2]>,
    /// The most triangles that it has, counting 128 for a tile.
    pub triangles: u32,
    /// A digest of all that its result depends on.
    pub key: [u8; 32],
}

/// A cage, cut into parts. It is small, and does not hold the cage.
pub struct Plan {
    /// None is empty.
    pub parts: Vec<Part>,
}

/// A part, diced.
#[derive(Debug, Default)]
pub struct Diced {
    /// What did not fill a tile.
    pub mesh: Mesh,
    /// The rest.
    pub tiles: Tiles,
}

/// Grids of 8 by 8 quads. With `a` and `b` side by side in one row, and `c` and `d` at the same
/// places in the next, a quad's triangles are `abd` and `adc`, counter-clockwise from the front.
/// Where a tile meets coarser ones, some have no area. Each list has one entry a tile, or none.
#[derive(Debug, Default)]
pub struct Tiles {
    /// All are finite.
    pub positions: Vec<Lattice>,
    /// Unit normals.
    pub normals: Vec<Lattice>,
    /// Texture coordinates, in the first two channels.
    pub uvs: Vec<Lattice>,
    /// Other values, by name.
    pub primvars: Vec<(Arc<str>, Vec<Lattice>)>,
}

/// A cage with what dicing needs of its topology.
pub struct Surface {
    cage: Arc<Cage>,
}

impl Surface {
    /// Prepares `cage`, which messages call `name`.
    pub fn new(cage: Arc<Cage>, _name: &str, _diagnostics: &Diagnostics) -> Result<Self> {
        Ok(Self { cage })
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> u64 {
        size_of_val(&*self.cage.positions) as u64
    }

    /// Chooses the rates, and cuts it into parts.
    pub fn plan(&self, _request: &Request, _diagnostics: &Diagnostics) -> Result<Plan> {
        Ok(Plan { parts: Vec::new() })
    }

    /// Dices one part of a `plan` that was made for the same `request`.
    pub fn dice(&self, _request: &Request, _plan: &Plan, _part: usize) -> Result<Diced> {
        Ok(Diced::default())
    }
}

/// A mesh's triangles as a bilinear cage, in which vertices that coincide are one point.
pub fn cage_of(_mesh: &Mesh) -> Cage {
    Cage::default()
}
