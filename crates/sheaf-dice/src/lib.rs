//! Subdivision surfaces, and their dicing and displacement (Burley et al. 2018, section 6.5).
//!
//! Internal to Sheaf: this interface may change in any release.

mod border;
mod check;
mod emit;
mod gather;
mod gauge;
mod leaf;
mod measure;
mod parts;
mod patch;
mod polynomial;
mod rates;
mod ring;
mod sample;
mod span;
mod stitch;
#[cfg(test)]
mod tests;
mod topology;
mod weld;

use std::sync::Arc;

use glam::{DAffine3, Vec3};
use sheaf_scene::{
    Cage, Camera, Diagnostics, Displace, Error, Field, Mesh, Rate, Result, Scheme, Spread,
};

use crate::border::Forest;
pub use crate::gauge::Footprint;
pub use crate::parts::PART;
use crate::span::Span;
use crate::topology::Topology;
pub use crate::weld::cage_of;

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
    /// If the cage has [kin](Cage::kin), the request for each member. With none, all have this one.
    pub kin: Vec<Request>,
}

impl Request {
    /// All that the cage's faces may have.
    pub fn all(&self) -> &[Self] {
        if self.kin.is_empty() { std::slice::from_ref(self) } else { &self.kin }
    }

    /// Which of those the face at `corner` has.
    fn number(&self, topology: &Topology, corner: u32) -> usize {
        (topology.member(corner) as usize).min(self.all().len() - 1)
    }

    fn displaces_any(&self) -> bool {
        self.all().iter().any(|request| request.displace.is_some())
    }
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
    forest: Forest,
    /// The leaves of each part, in order.
    members: Vec<Vec<u32>>,
}

impl Plan {
    /// About how much memory it holds.
    pub fn bytes(&self) -> u64 {
        let Forest { leaves, starts, ranks, owners, .. } = &self.forest;
        let members = (leaves.len() + ranks.len() + owners.len()) * size_of::<u32>();
        (size_of_val(&*self.parts) + size_of_val(&**leaves) + size_of_val(&**starts) + members)
            as u64
    }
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
    name: String,
    topology: Topology,
}

impl Surface {
    /// Prepares `cage`, which messages call `name`.
    pub fn new(mut cage: Arc<Cage>, name: &str, diagnostics: &Diagnostics) -> Result<Self> {
        check::check(&cage).map_err(|cause| Error::at(name, cause))?;
        if cage.faces.sizes.iter().any(|&size| size < 3) {
            diagnostics.warn(name, "faces with fewer than three corners are left out");
        }
        if cage.rules.scheme == Scheme::Loop && cage.faces.sizes.iter().any(|&size| size > 3) {
            diagnostics.warn(name, "for Loop subdivision, faces are cut into triangles");
            cage = Arc::new(check::triangulated(&cage));
        }
        if cage.rules.scheme == Scheme::Bilinear && !check::are_convex(&cage.faces, &cage.positions)
        {
            diagnostics.warn(name, "concave faces of a bilinear cage fold over themselves");
        }
        let topology = Topology::new(cage, name, diagnostics);
        Ok(Self { name: name.into(), topology: topology.map_err(|cause| Error::at(name, cause))? })
    }

    /// About how much memory it holds, with its cage.
    pub fn bytes(&self) -> u64 {
        let cage = &self.topology.cage;
        let field = |Field { spread, values }: &Field| match spread {
            Spread::FaceVarying(indices) => size_of_val(&**values) + size_of_val(&**indices),
            _ => size_of_val(&**values),
        };
        let primvars = cage.primvars.iter().map(|(_, field)| field);
        let fields: usize = primvars.chain(&cage.normals).chain(&cage.uvs).map(field).sum();
        let points = size_of_val(&*cage.positions) * (1 + cage.poses.len());
        let faces = size_of_val(&*cage.faces.sizes) + size_of_val(&*cage.faces.corners);
        (self.topology.bytes() + fields + points + faces) as u64
    }

    /// Chooses the rates, and cuts it into parts. Where the limits of its displacement leave the
    /// distance from the camera in doubt, this displaces a few points.
    pub fn plan(&self, request: &Request, diagnostics: &Diagnostics) -> Result<Plan> {
        parts::plan(self, request, diagnostics)
    }

    /// Dices one part of a `plan` that was made for the same `request`.
    pub fn dice(&self, request: &Request, plan: &Plan, part: usize) -> Result<Diced> {
        stitch::dice(self, request, &plan.forest, &plan.members[part])
    }

    /// A box around the control points, in every pose.
    fn hull(&self) -> Span {
        let cage = &self.topology.cage;
        Span::of(cage.poses.iter().chain([&cage.positions]).flatten().copied().map(Vec3::from))
    }

    fn may_tile(&self, request: &Request) -> bool {
        request.tiles && self.topology.cage.poses.is_empty()
    }
}
