//! The scene description: what importers produce and the engine consumes.
//!
//! Invariant: a description is cheap. Meshes and images are [`Asset`]s, read when they are needed.
//! Colours are linear Rec. 709, and transforms are `f64`.
//!
//! Internal to Sheaf: this interface may change in any release.

mod art;
mod asset;
mod cage;
mod camera;
mod colour;
mod corners;
mod diagnostic;
mod displacement;
mod grid;
mod groom;
mod image;
mod inspection;
mod light;
pub mod limits;
mod material;
mod medium;
mod motion;
mod nodes;
mod noise;
mod object;
mod open_pbr;
mod outputs;
mod ptex;
mod rig;
mod settings;
mod texture;

use std::collections::HashMap;

use glam::{DMat3, DVec3};

pub use art::{Art, Cucoloris, Mask, Modifier, Region, RegionShape, Role, SetId};
pub use asset::Asset;
pub use cage::{
    Boundary, Cage, Field, Kin, Kindred, Linearity, Polygons, Rate, Rules, Scheme, Spread,
    doubled_area, is_convex,
};
pub use camera::{Aperture, Camera, Fit, Projection, Window};
pub use colour::{Primaries, View, WorkingSpace};
pub use corners::Corners;
pub use diagnostic::{Diagnostic, Diagnostics, Error, Result, suggestion};
pub use displacement::{
    Along, Displace, Displacement, Dressing, Limits, PTEX, REST_NORMAL, REST_POSITION, Rest,
};
pub use grid::{Grid, GridTile, LEAF_SIDE, LEAF_VOXELS, LeafReader, NamedGrid};
pub use groom::{ALONG, Basis, Form, Groom, STRAND_RANDOM, Strands};
pub use image::{Encoding, Image, Pixels};
pub use inspection::{Inspection, Shader};
pub use light::{DomeImage, DomeLayout, Light, LightControls, LightKind, Profile, Shaping};
pub use material::{Coat, Emission, Hair, Material, Metal, Relief, Roughness, Surface};
pub use medium::{Atmosphere, Medium, Phase, Volume};
pub use motion::Motion;
pub use noise::{Denoiser, Denoising, Sampling};
pub use object::{Content, Group, Mesh, Object, Pose, Primvar, Quadric, Shape, Visibility};
pub use open_pbr::{Meaning, OpenPbr, Parameter, SubsurfaceMethod};
pub use outputs::{Compression, LightLayer, Output, Outputs};
pub use ptex::{Ptex, PtexFace};
pub use rig::{Move, Rig};
pub use settings::{
    CacheSettings, Connections, DebugSettings, Device, Dicing, Filter, FilterKind, Lighting,
    PathClass, Settings, Simd, Tracking, VolumeDepth,
};
pub use sheaf_math::{Math, channels};
pub use texture::{
    Channel, CloudPoint, Input, Interpolation, Mapping, Noise, Space, Texture, Tiles, Value,
    Varying, Wrap,
};

/// A linear Rec. 709 colour.
pub type Rgb = glam::Vec3;

/// Everything that a frame is rendered from.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Without one, the engine frames the objects.
    pub camera: Option<Camera>,
    /// The names of all the cameras that the files hold.
    pub cameras: Vec<String>,
    /// Which way is up in the world.
    pub up: Up,
    /// The frame that it shows, if anything in it changes from frame to frame.
    pub frame: Option<f64>,
    /// The first and last frame of its animation, if a file says.
    pub frame_range: Option<[f64; 2]>,
    /// How to render.
    pub settings: Settings,
    /// The objects placed in the world.
    pub objects: Vec<Object>,
    /// Lights that are not surfaces.
    pub lights: Vec<Light>,
    /// What a lighter asks of it beyond physics.
    pub art: Art,
    /// How its lights have been balanced and moved.
    pub rig: Rig,
    /// Instanced sets of objects. A group refers only to groups before it.
    pub groups: Vec<Group>,
    /// Geometry, in object space.
    pub shapes: Vec<Shape>,
    /// For cages that have [`Kin`], where that matters to their dicing.
    pub kindred: HashMap<ShapeId, Kindred>,
    /// Materials.
    pub materials: Vec<Material>,
    /// Media.
    pub media: Vec<Medium>,
    /// Volumes, in object space.
    pub volumes: Vec<Volume>,
    /// The air.
    pub atmosphere: Option<Atmosphere>,
    /// A medium that the camera is in, beside those that are found around it.
    pub camera_medium: Option<MediumId>,
    /// Texture nodes. A node refers only to nodes before it.
    pub textures: Vec<Texture>,
    /// The images of textures and lights.
    pub images: Vec<Asset<Image>>,
    /// The per-face textures.
    pub ptexes: Vec<Asset<Ptex>>,
    /// The point clouds of textures.
    pub clouds: Vec<Asset<Vec<CloudPoint>>>,
    /// Every file that it was, or will be, read from. No output may replace one.
    pub files: Vec<std::path::PathBuf>,
    /// What its shot files say that bears on its samples: each key, and its value or a digest of that.
    pub keys: std::collections::BTreeMap<String, String>,
}

/// Which way is up in a right-handed world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Up {
    /// +Y, with the front towards +Z.
    #[default]
    Y,
    /// +Z, with the front towards -Y.
    Z,
}

impl Up {
    /// The rotation from a world with Y up to this one.
    pub fn from_y(self) -> DMat3 {
        match self {
            Self::Y => DMat3::IDENTITY,
            Self::Z => DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y),
        }
    }
}

impl Scene {
    /// Every object that the world leads to, once, however many instances it has.
    pub fn placed_objects(&self) -> impl Iterator<Item = &Object> {
        let (mut pending, mut seen) = (vec![self.objects.iter()], vec![false; self.groups.len()]);
        std::iter::from_fn(move || {
            loop {
                let Some(object) = pending.last_mut()?.next() else {
                    pending.pop();
                    continue;
                };
                if let Content::Group(group) = object.content
                    && !std::mem::replace(&mut seen[group.0 as usize], true)
                {
                    pending.push(self[group].objects.iter());
                }
                return Some(object);
            }
        })
    }
}

macro_rules! tables {
    ($($id:ident, $add:ident, $table:ident, $item:ty;)*) => {$(
        #[doc = concat!("An index into [`Scene::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl Scene {
            #[doc = concat!("Appends to [`Scene::", stringify!($table), "`].")]
            pub fn $add(&mut self, item: $item) -> $id {
                self.$table.push(item);
                $id(self.$table.len() as u32 - 1)
            }
        }

        impl std::ops::Index<$id> for Scene {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0 as usize]
            }
        }
    )*};
}

tables! {
    GroupId, add_group, groups, Group;
    ShapeId, add_shape, shapes, Shape;
    MaterialId, add_material, materials, Material;
    MediumId, add_medium, media, Medium;
    VolumeId, add_volume, volumes, Volume;
    TextureId, add_texture, textures, Texture;
    ImageId, add_image, images, Asset<Image>;
    PtexId, add_ptex, ptexes, Asset<Ptex>;
    CloudId, add_cloud, clouds, Asset<Vec<CloudPoint>>;
}
