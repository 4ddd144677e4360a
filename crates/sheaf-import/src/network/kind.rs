//! What a node's identifier says: what it does, and on which type.
//!
//! Invariant: only types and versions are taken off an identifier, so `ND_mix_bsdf` is no `mix`.

use super::library::{self, Definition};
use super::{Node, Port};
use crate::surfaces::Model;

/// The types of MaterialX and of USD's primvar readers, without their sizes and variants.
const TYPES: &str = "float color vector int integer boolean matrix string filename normal point surfaceshader displacementshader material";

/// The inputs that stand for a node which is not known, by preference.
const MAIN_INPUTS: &[&str] = &["in", "in1", "bg", "default", "fallback"];

/// What a node does.
#[derive(Clone, Copy)]
pub enum Role {
    Function(&'static Definition),
    Surface(Model),
    Unknown,
}

pub struct Kind<'a> {
    /// The identifier without its prefix, types and version.
    pub name: &'a str,
    /// The last type in the identifier, which for most nodes is the result's.
    pub type_name: &'a str,
    pub role: Role,
}

impl<'a> Kind<'a> {
    pub fn of(id: &'a str) -> Self {
        let (name, mut type_name) = (id.strip_prefix("ND_").unwrap_or(id), "");
        let mut name =
            name.strip_suffix("_BSDF").filter(|name| name.ends_with("_bsdf")).unwrap_or(name);
        // In `absorption_from_color`, the last word is no type.
        while let Some((rest, word)) =
            name.rsplit_once('_').filter(|(rest, _)| !rest.ends_with("_from"))
        {
            let stem = word.trim_end_matches(|letter: char| !letter.is_ascii_lowercase());
            if TYPES.split(' ').any(|known| known == stem) {
                type_name = if type_name.is_empty() { word } else { type_name };
            } else if word.parse::<u32>().is_err() {
                break;
            }
            name = rest;
        }
        let role = match name {
            "open_pbr_surface" => Role::Surface(Model::OpenPbr),
            "standard_surface" => Role::Surface(Model::StandardSurface),
            "disney_principled" => Role::Surface(Model::Disney),
            "UsdPreviewSurface" => Role::Surface(Model::PreviewSurface),
            "gltf_pbr" => Role::Surface(Model::Gltf),
            _ if type_name.starts_with("matrix") && !matches!(name, "constant" | "dot") => {
                Role::Unknown
            }
            _ => library::find(name.strip_prefix("logical_").unwrap_or(name))
                .map_or(Role::Unknown, Role::Function),
        };
        Self { name, type_name, role }
    }

    /// The channels of its type.
    pub fn width(&self) -> usize {
        match self.type_name.chars().find_map(|letter| letter.to_digit(10)) {
            Some(digit) => digit.clamp(1, 4) as usize,
            None if matches!(self.type_name, "" | "normal" | "point" | "vector") => 3,
            None => 1,
        }
    }

    /// The names of the inputs that it reads, of those that `node` may have.
    pub fn inputs(&self, node: &Node) -> Vec<&'static str> {
        match self.role {
            Role::Function(definition) => definition.inputs().map(|(name, _)| name).collect(),
            Role::Surface(model) => model.names().map(|(name, _)| name).collect(),
            Role::Unknown => {
                let main = MAIN_INPUTS.iter().find(|&&name| node.inputs.contains_key(name));
                main.into_iter().copied().collect()
            }
        }
    }
}

/// Whether it makes no difference to ignore the input `name`, which is given `port`.
pub fn is_idle(name: &str, port: &Port) -> bool {
    let is_blank = match port {
        Port::Text(text) => text.is_empty(),
        Port::Numbers { values, .. } => values.iter().all(|&value| value == 0.0),
        _ => false,
    };
    match name {
        // Paths find occlusion for themselves. Blender adds `specular` to UsdPreviewSurface.
        "occlusion" | "specular" | "note" | "frameendaction" => true,
        // Faces are numbered in their order, as these primvars do it.
        "faceIndexPrimvar" | "faceOffsetPrimvar" => true,
        "firstChannel" | "faceIndexOffset" | "invertWindingOrder" => is_blank,
        "layer" | "layerx" | "layery" | "layerz" | "framerange" | "frameoffset" => is_blank,
        "displacement" | "backsurfaceshader" | "index" | "size" => is_blank,
        _ => false,
    }
}
