//! The JSON of a glTF file.
//!
//! Invariant: parsing follows no index. [`Document::get`](super::document::Document::get) checks
//! each one where it is used.
//!
//! The `gltf` crate's own types serve wherever they hold what the specification allows. Its nodes
//! round transforms to `f32`, its meshes drop some morph targets, and it refuses a scene with no
//! nodes and a channel with no node, so those are declared here.

use std::collections::BTreeMap;

use gltf::json as core;
use serde::Deserialize;
use serde_json::Value;

/// Accessors, by the name of the attribute that each holds.
pub type Attributes = BTreeMap<String, usize>;

macro_rules! objects {
    ($($name:ident { $($(#[$meta:meta])* $key:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub struct $name {
            $($(#[$meta])* pub $key: $type,)*
        }
    )*};
}

objects! {
    Header {
        asset: Asset,
        extensions_required: Vec<String>,
    }
    Asset {
        version: String,
        min_version: Option<String>,
        generator: String,
    }
    Root {
        asset: Asset,
        extensions_used: Vec<String>,
        extensions: RootExtensions,
        buffers: Vec<core::Buffer>,
        buffer_views: Vec<core::buffer::View>,
        accessors: Vec<core::Accessor>,
        images: Vec<core::Image>,
        samplers: Vec<core::texture::Sampler>,
        textures: Vec<Texture>,
        materials: Vec<Value>,
        meshes: Vec<Mesh>,
        skins: Vec<core::Skin>,
        cameras: Vec<core::Camera>,
        nodes: Vec<Node>,
        animations: Vec<Animation>,
        scenes: Vec<Scene>,
        scene: Option<usize>,
    }
    RootExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        punctual: Lights,
        #[serde(rename = "KHR_materials_variants")]
        materials: Variants,
    }
    Lights {
        lights: Vec<Light>,
    }
    Light {
        r#type: String,
        color: Option<[f32; 3]>,
        intensity: Option<f64>,
        range: Option<f64>,
        spot: Spot,
    }
    Spot {
        inner_cone_angle: f64,
        outer_cone_angle: Option<f64>,
    }
    Variants {
        variants: Vec<Variant>,
    }
    Variant {
        name: String,
    }
    Texture {
        sampler: Option<usize>,
        source: Option<usize>,
    }
    Mesh {
        primitives: Vec<Primitive>,
        weights: Vec<f64>,
    }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions {
        #[serde(rename = "KHR_materials_variants")]
        variants: Mappings,
    }
    Mappings {
        mappings: Vec<Mapping>,
    }
    Mapping {
        material: Option<usize>,
        variants: Vec<usize>,
    }
    Node {
        name: String,
        children: Vec<usize>,
        matrix: Option<[f64; 16]>,
        translation: [f64; 3],
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        mesh: Option<usize>,
        skin: Option<usize>,
        weights: Option<Vec<f64>>,
        camera: Option<usize>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        punctual: NodeLight,
        #[serde(rename = "KHR_node_visibility")]
        visibility: Visibility,
        #[serde(rename = "EXT_mesh_gpu_instancing")]
        instancing: Instancing,
    }
    NodeLight {
        light: Option<usize>,
    }
    Visibility {
        visible: Option<bool>,
    }
    Instancing {
        attributes: Attributes,
    }
    Scene {
        name: String,
        nodes: Vec<usize>,
    }
    Animation {
        name: String,
        channels: Vec<Channel>,
        samplers: Vec<core::animation::Sampler>,
    }
    Channel {
        sampler: usize,
        target: Target,
    }
    Target {
        node: Option<usize>,
        path: String,
        extensions: TargetExtensions,
    }
    TargetExtensions {
        #[serde(rename = "KHR_animation_pointer")]
        animation: Pointer,
    }
    Pointer {
        pointer: String,
    }
}
