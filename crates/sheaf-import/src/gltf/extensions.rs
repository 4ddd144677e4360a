//! The versions and extensions that are understood.
//!
//! Invariant: a file that needs anything else is refused, and one that only uses it is reported.

use sheaf_scene::Diagnostics;

use super::document::Document;
use super::json::Header;

const READ: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "KHR_animation_pointer",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
];

/// Those that cannot change a picture.
const HARMLESS: &[&str] =
    &["KHR_node_hoverability", "KHR_node_selectability", "KHR_xmp", "KHR_xmp_json_ld"];

fn is_unknown(name: &&String) -> bool {
    !READ.contains(&name.as_str()) && !HARMLESS.contains(&name.as_str())
}

/// Why a file cannot be read, if it cannot.
pub fn check(Header { asset, extensions_required }: &Header) -> Result<(), String> {
    if asset.version.is_empty() {
        return Err("not valid glTF: it has no asset.version".into());
    }
    let newer = asset.min_version.as_ref().filter(|least| *least != "2.0");
    if let Some(version) = newer.or((!asset.version.starts_with("2.")).then_some(&asset.version)) {
        return Err(format!("it needs glTF {version:.20}, and only 2.0 is read"));
    }
    let Some(name) = extensions_required.iter().find(is_unknown) else { return Ok(()) };
    let advice = match name.as_str() {
        "KHR_draco_mesh_compression" | "EXT_meshopt_compression" | "KHR_meshopt_compression" => {
            "; export it without mesh compression"
        }
        "KHR_texture_basisu" | "EXT_texture_webp" | "EXT_texture_avif" => {
            "; export it with PNG or JPEG textures"
        }
        _ => "",
    };
    Err(format!("it requires the extension {name:.100}, which is not supported{advice}"))
}

/// Reports the optional extensions that are ignored.
pub fn report(document: &Document, diagnostics: &Diagnostics) {
    for name in document.root.extensions_used.iter().filter(is_unknown) {
        diagnostics.warn(&document.name, format!("the extension {name:.100} is ignored"));
    }
}
