//! Shapes, and the objects that place them.

use std::sync::Arc;

use glam::{DAffine3, Vec3};

use serde::{Deserialize, Serialize};

use crate::{
    Asset, Cage, Groom, GroupId, MaterialId, MediumId, Motion, Polygons, Rate, ShapeId, VolumeId,
};

/// A placed shape or group.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// What messages and overrides call it.
    pub name: Arc<str>,
    /// From its own space to that of the group, or the world, that holds it.
    pub transform: DAffine3,
    /// What takes the place of `transform` during the shutter.
    pub motion: Option<Motion>,
    /// What it places.
    pub content: Content,
    /// The rays that can meet it, and anything inside it.
    pub visibility: Visibility,
    /// How many parts of its name the name of an instance around it replaces, where outputs need its whole path.
    pub borrowed_parts: u8,
    /// Named values that hold all over it, and all over anything inside it.
    pub primvars: Vec<(Arc<str>, Vec3)>,
}

impl Object {
    /// A shape that all rays see, facing the way it was modelled.
    pub fn surface(
        name: impl Into<Arc<str>>,
        transform: DAffine3,
        shape: ShapeId,
        material: MaterialId,
    ) -> Self {
        Self::new(name.into(), transform, Content::Surface { shape, material, flipped: false })
    }

    /// An instance of a group that all rays see.
    pub fn instance(name: impl Into<Arc<str>>, transform: DAffine3, group: GroupId) -> Self {
        Self::new(name.into(), transform, Content::Group(group))
    }

    /// Its transform or, if it moves, the keys of that.
    pub fn transforms(&self) -> &[DAffine3] {
        self.motion.as_ref().map_or(std::slice::from_ref(&self.transform), Motion::keys)
    }

    /// A still object that all rays see.
    pub fn new(name: Arc<str>, transform: DAffine3, content: Content) -> Self {
        let (visibility, primvars) = (Visibility::ALL, Vec::new());
        Self { name, transform, motion: None, content, visibility, borrowed_parts: 0, primvars }
    }
}

/// What an object places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// A shape with a material. Its front is decided in its own space, so a mirrored solid still
    /// faces outwards.
    Surface {
        /// The geometry.
        shape: ShapeId,
        /// The look.
        material: MaterialId,
        /// Swaps front and back.
        flipped: bool,
    },
    /// A volume, full of a medium.
    Volume {
        /// The grids.
        volume: VolumeId,
        /// The look.
        medium: MediumId,
    },
    /// An instance.
    Group(GroupId),
}

/// The kinds of ray that can meet an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Visibility {
    /// Rays from the camera.
    pub camera: bool,
    /// Scattered rays. An emitter that they cannot meet still lights the scene.
    pub indirect: bool,
    /// Rays towards lights.
    pub shadow: bool,
}

impl Visibility {
    /// Every ray.
    pub const ALL: Self = Self { camera: true, indirect: true, shadow: true };
    /// No ray.
    pub const NONE: Self = Self { camera: false, indirect: false, shadow: false };
}

/// Objects that are instanced together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// Its members.
    pub objects: Vec<Object>,
}

/// Geometry.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Triangles.
    Mesh(Asset<Mesh>),
    /// The triangles of a mesh that is too large to read at once.
    Pieces(Arc<[Asset<Mesh>]>),
    /// A subdivision surface, diced as finely as its `rate` or else the settings ask.
    Subdivision {
        /// The control mesh.
        cage: Asset<Cage>,
        /// How finely.
        rate: Option<Rate>,
    },
    /// Triangles refined by Loop's rules and moved to the limit surface, with its normals.
    Loop {
        /// The control mesh.
        cage: Asset<Mesh>,
        /// Each makes four triangles of one.
        levels: u32,
    },
    /// An exact surface of revolution.
    Quadric(Quadric),
    /// Curves or particles.
    Groom(Arc<Groom>),
}

/// An indexed triangle mesh. A triangle's front is the side that its normals are on or, without
/// normals, the side from which it runs counter-clockwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    /// The vertices.
    pub positions: Vec<[f32; 3]>,
    /// One for each vertex, or none.
    pub normals: Vec<[f32; 3]>,
    /// One for each vertex, or none: then every triangle has `(0, 0)`, `(1, 0)` and `(1, 1)`.
    pub uvs: Vec<[f32; 2]>,
    /// Indices of vertices, all in range.
    pub triangles: Vec<[u32; 3]>,
    /// The faces that `triangles` were cut from, over the same vertices; none if all were triangles.
    pub polygons: Polygons,
    /// The primvar that `uvs` stands for, if it has a name.
    pub uv_name: Option<Arc<str>>,
    /// Other values at the vertices.
    pub primvars: Vec<Primvar>,
    /// What takes the place of `positions` and `normals` at even steps from the shutter's opening
    /// to its closing: none, or from 2 to [`MOTION_KEYS`](crate::limits::MOTION_KEYS).
    pub poses: Vec<Pose>,
}

/// A named value at each vertex. A number fills all three channels, and a pair ends in zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Primvar {
    /// What shaders call it.
    pub name: Arc<str>,
    /// One for each vertex.
    pub values: Vec<[f32; 3]>,
}

/// A mesh at one moment. Between two, each vertex moves in a straight line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// One for each vertex.
    pub positions: Vec<[f32; 3]>,
    /// One for each vertex, or none in every pose: then the mesh's own hold.
    pub normals: Vec<[f32; 3]>,
}

/// A surface swept about the Z axis, from +X towards +Y, through `sweep` radians. u follows the
/// sweep.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant names its fields")]
pub enum Quadric {
    /// A sphere about the origin, cut to `z_min..z_max`, facing out. v rises with latitude.
    Sphere { radius: f32, z_min: f32, z_max: f32, sweep: f32 },
    /// An open tube from `z_min` to `z_max`, facing out. v rises with z.
    Cylinder { radius: f32, z_min: f32, z_max: f32, sweep: f32 },
    /// A disk or ring at `z = height`, facing +Z. v runs from the rim inwards.
    Disk { radius: f32, inner_radius: f32, height: f32, sweep: f32 },
}

impl Quadric {
    /// A whole sphere.
    pub fn sphere(radius: f32) -> Self {
        Self::Sphere { radius, z_min: -radius, z_max: radius, sweep: std::f32::consts::TAU }
    }

    /// A whole disk through the origin.
    pub fn disk(radius: f32) -> Self {
        Self::Disk { radius, inner_radius: 0.0, height: 0.0, sweep: std::f32::consts::TAU }
    }
}
