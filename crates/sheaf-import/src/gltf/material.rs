//! Materials: the core's metallic-roughness model, and the Khronos extensions.
//!
//! Invariant: this only gathers factors and textures. [`Model::Gltf`] says what they mean.

use std::collections::HashMap;
use std::sync::Arc;

use glam::Vec4;
use serde_json::Value as Json;
use sheaf_scene::{Material, MaterialId, Result, Rgb, Surface, Value};

use super::Reader;
use super::mesh::{COLOUR, alpha_of};
use super::primitive::Primitive;
use super::texture::{Maps, Part};
use crate::formulas::{Term, build};
use crate::surfaces::{Model, Parameters, emission};

const METALLIC: &str = "/pbrMetallicRoughness";
const GLOSSY: &str = "/extensions/KHR_materials_pbrSpecularGlossiness";
/// The reflectance of a dielectric of index 1.5, head on.
const DIELECTRIC: f32 = 0.04;

/// A parameter of the model, its extension, the key before `Factor` and `Texture`, and what the
/// texture gives.
const LAYERS: &[(&str, &str, &str, Part)] = &[
    ("transmission", "transmission", "transmission", Part::Number(0)),
    ("specular", "specular", "specular", Part::Alpha),
    ("specular_color", "specular", "specularColor", Part::Colour),
    ("clearcoat", "clearcoat", "clearcoat", Part::Number(0)),
    ("clearcoat_roughness", "clearcoat", "clearcoatRoughness", Part::Number(1)),
    ("sheen_color", "sheen", "sheenColor", Part::Colour),
    ("sheen_roughness", "sheen", "sheenRoughness", Part::Alpha),
    ("iridescence", "iridescence", "iridescence", Part::Number(0)),
];

/// A parameter that has no texture, its extension and its key. A volume's thickness has one, which
/// is for renderers that cannot measure it.
const NUMBERS: &[(&str, &str, &str)] = &[
    ("ior", "ior", "ior"),
    ("emissive_strength", "emissive_strength", "emissiveStrength"),
    ("dispersion", "dispersion", "dispersion"),
    ("iridescence_ior", "iridescence", "iridescenceIor"),
    ("thickness", "volume", "thicknessFactor"),
    ("attenuation_distance", "volume", "attenuationDistance"),
];

/// What a primitive has that changes the graph of its material.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Supplies {
    /// The names of its sets of texture coordinates, in order.
    sets: Vec<String>,
    /// The numbers in a vertex colour, if it has any.
    colour: Option<usize>,
    /// Whether it has tangents.
    pub tangents: bool,
}

impl Supplies {
    /// Those of `primitive`.
    pub fn of(Primitive { attributes, .. }: &Primitive) -> Self {
        Self {
            sets: attributes.keys().filter(|name| name.starts_with("TEXCOORD")).cloned().collect(),
            colour: attributes.get(COLOUR).map(|colours| colours.width),
            tangents: attributes.contains_key("TANGENT"),
        }
    }

    /// Whether it has these texture coordinates.
    pub fn has(&self, set: &String) -> bool {
        self.sets.binary_search(set).is_ok()
    }
}

/// A material in the scene.
#[derive(Clone)]
pub struct Built {
    pub material: MaterialId,
    /// The texture coordinates that its meshes must make tangents from, if they must.
    pub tangents: Option<Arc<str>>,
}

impl Reader<'_, '_> {
    /// Adds the material `index` for primitives that have these `supplies`.
    pub(super) fn material(&mut self, index: Option<usize>, supplies: &Supplies) -> Result<Built> {
        let (document, metre) = (self.document, self.rig.scale() as f32);
        let neutral = neutral(supplies);
        let json = index
            .map_or(Ok(&neutral), |it| document.get(&document.root.materials, "materials", it))?;
        let (index, context) = (index.unwrap_or_default(), &mut *self.context);
        let (material, tangents) = build(self.scene, |graph| {
            let (place, lookups) = (document.place("materials", index), HashMap::new());
            let mut maps =
                Maps { document, context, graph, json, place, supplies, tangents: None, lookups };
            let name = maps
                .get::<&str>("/name")?
                .map_or(format!("material{index}"), |it| format!("{it:.200}"));
            material(&mut maps, &name, metre).map(|material| (material, maps.tangents))
        })?;
        Ok(Built { material: self.scene.add_material(material), tangents })
    }
}

/// The material of a primitive that has none. glTF's is a rough white metal, which would vanish
/// against the neutral dome; this is the grey of other formats, or the vertices' own colour.
fn neutral(supplies: &Supplies) -> Json {
    let grey = if supplies.colour.is_some() { 1.0 } else { crate::defaults::GREY };
    let base = serde_json::json!({ "baseColorFactor": [grey, grey, grey, 1], "metallicFactor": 0 });
    serde_json::json!({ "name": "neutral", "pbrMetallicRoughness": base })
}

fn extension(name: &str, key: &str) -> String {
    format!("/extensions/KHR_materials_{name}/{key}")
}

fn material(maps: &mut Maps, name: &str, metre: f32) -> Result<Material> {
    let is_two_sided = maps.get("/doubleSided")?.unwrap_or(false);
    let mut given = Parameters::new();
    let base = add_base(maps, &mut given)?;
    let model = |maps: &Maps, given: &Parameters| {
        Model::Gltf.material(name, given, &mut maps.graph.scene(), maps.context.diagnostics)
    };
    if maps.has("/extensions/KHR_materials_unlit") {
        let (opacity, emission) = (model(maps, &given).opacity, emission(base, is_two_sided));
        return Ok(Material { opacity, emission, ..Material::new(name, Surface::diffuse(0.0)) });
    }
    if maps.has(GLOSSY) {
        add_glossiness(maps, base, &mut given)?;
    } else {
        for (name, channel) in [("roughness", 1), ("metallic", 2)] {
            let factor = maps.number(&format!("{METALLIC}/{name}Factor"), 1.0)?;
            let key = format!("{METALLIC}/metallicRoughnessTexture");
            given.insert(name.into(), maps.scaled(factor, &key, Part::Number(channel))?.value);
        }
    }
    given.insert("emissive".into(), factor(maps, "/emissive", 0.0, Part::Colour)?.value);
    add_extensions(maps, metre, &mut given)?;
    add_directions(maps, &mut given)?;
    let mut material = model(maps, &given);
    add_diffuse_transmission(maps, &mut material.surface)?;
    if let Some(emission) = &mut material.emission {
        emission.two_sided = is_two_sided;
    }
    Ok(material)
}

/// `{stem}Factor` times `{stem}Texture`.
fn factor<'g>(
    maps: &mut Maps<'_, '_, 'g>,
    stem: &str,
    default: f32,
    part: Part,
) -> Result<Term<'g>> {
    let key = format!("{stem}Factor");
    let factor: Value = match part {
        Part::Colour => Rgb::from(maps.numbers(&key, [default; 3])?).into(),
        _ => maps.number(&key, default)?.into(),
    };
    maps.scaled(factor, &format!("{stem}Texture"), part)
}

/// Adds the base colour and its alpha, and returns the colour.
fn add_base<'g>(maps: &mut Maps<'_, '_, 'g>, given: &mut Parameters) -> Result<Term<'g>> {
    let stem = if maps.has(GLOSSY) {
        format!("{GLOSSY}/diffuse")
    } else {
        format!("{METALLIC}/baseColor")
    };
    let factor = Vec4::from(maps.numbers(&format!("{stem}Factor"), [1.0; 4])?);
    let key = format!("{stem}Texture");
    let mut colour = maps.scaled(factor.truncate(), &key, Part::Colour)?;
    if maps.supplies.colour.is_some() {
        colour = colour * maps.primvar(COLOUR);
    }
    given.insert("base_color".into(), colour.value);
    let mode = match maps.get("/alphaMode")? {
        None | Some("OPAQUE") => return Ok(colour),
        Some("MASK") => 1.0,
        Some("BLEND") => 2.0,
        Some(_) => return Err(maps.error("/alphaMode", "expected OPAQUE, MASK or BLEND")),
    };
    let mut alpha = maps.scaled(factor.w, &key, Part::Alpha)?;
    if maps.supplies.colour == Some(4) {
        alpha = alpha * maps.primvar(&alpha_of(COLOUR));
    }
    given.insert("alpha".into(), alpha.value);
    given.insert("alpha_mode".into(), mode.into());
    given.insert("alpha_cutoff".into(), maps.number("/alphaCutoff", 0.5)?.into());
    Ok(colour)
}

/// Adds the blend of dielectric and metal that reflects, head on, as `KHR_materials_pbrSpecularGlossiness`
/// does with this `diffuse` colour.
fn add_glossiness<'g>(
    maps: &mut Maps<'_, '_, 'g>,
    diffuse: Term<'g>,
    given: &mut Parameters,
) -> Result<()> {
    let key = format!("{GLOSSY}/specularGlossinessTexture");
    let specular = Rgb::from(maps.numbers(&format!("{GLOSSY}/specularFactor"), [1.0; 3])?);
    let specular = maps.scaled(specular, &key, Part::Colour)?;
    let glossiness = maps.number(&format!("{GLOSSY}/glossinessFactor"), 1.0)?;
    let glossiness = maps.scaled(glossiness, &key, Part::Alpha)?;
    // With a share k of dielectric and a colour c, d = k c and s = DIELECTRIC k + (1 - k) c.
    // Without c, that is a quadratic in k, solved here for the channels' means.
    let diffuse = diffuse * (1.0 - specular.greatest()) / (1.0 - DIELECTRIC);
    let [d, s] = [diffuse, specular].map(|colour| colour.dot(1.0 / 3.0));
    let root = ((d + s) * (d + s) - d * (4.0 * DIELECTRIC)).sqrt();
    let k = (d * 2.0 / (d + s + root)).clamp(0.0, 1.0);
    let colour = (diffuse + specular - k * DIELECTRIC).clamp(0.0, 1.0);
    let parameters =
        [("base_color", colour), ("metallic", 1.0 - k), ("roughness", 1.0 - glossiness)];
    given.extend(parameters.map(|(name, term)| (name.into(), term.value)));
    Ok(())
}

/// Adds the layers and the volume, in a world with `metre` units in a metre.
fn add_extensions(maps: &mut Maps, metre: f32, given: &mut Parameters) -> Result<()> {
    for &(name, owner, stem, part) in LAYERS {
        let default = Model::Gltf.default(name).unwrap_or_default().x;
        given.insert(name.into(), factor(maps, &extension(owner, stem), default, part)?.value);
    }
    for &(name, owner, key) in NUMBERS {
        let (key, unit) = (extension(owner, key), if owner == "volume" { metre } else { 1.0 });
        if maps.has(&key) {
            given.insert(name.into(), (maps.number(&key, 0.0)? * unit).into());
        }
    }
    let colour = maps.numbers(&extension("volume", "attenuationColor"), [1.0; 3])?;
    given.insert("attenuation_color".into(), Rgb::from(colour).into());

    let key = |end: &str| extension("iridescence", &format!("iridescenceThickness{end}"));
    let (least, most) =
        (maps.number(&key("Minimum"), 100.0)?, maps.number(&key("Maximum"), 400.0)?);
    let thickness = maps.scaled(most - least, &key("Texture"), Part::Number(1))? + least;
    given.insert("iridescence_thickness".into(), thickness.value);
    Ok(())
}

/// Adds the normals, and the anisotropy with its tangent.
fn add_directions(maps: &mut Maps, given: &mut Parameters) -> Result<()> {
    let coat = extension("clearcoat", "clearcoatNormalTexture");
    for (name, key) in [("normal", "/normalTexture"), ("clearcoat_normal", &coat)] {
        given.extend(maps.normal(key)?.map(|normal| (name.into(), normal.value)));
    }
    let strength = maps.number(&extension("anisotropy", "anisotropyStrength"), 0.0)?;
    if strength == 0.0 {
        return Ok(());
    }
    let key = extension("anisotropy", "anisotropyTexture");
    given.insert("anisotropy_strength".into(), maps.scaled(strength, &key, Part::Number(2))?.value);
    // Turned in tangent space, and not about the normal, so that a mirror reverses the turn.
    let (sin, cos) = maps.number(&extension("anisotropy", "anisotropyRotation"), 0.0)?.sin_cos();
    let direction =
        maps.map(&key, Part::Vector)?.map_or(maps.graph.of(Rgb::X), |it| it.mul_add(2.0, -1.0));
    let local = direction.weigh([Rgb::new(cos, sin, 0.0), Rgb::new(-sin, cos, 0.0), Rgb::ZERO]);
    let frame = if maps.has(&key) { &key } else { "/normalTexture" };
    given.insert("tangent".into(), maps.in_world(local, frame, true)?.value);
    Ok(())
}

/// `KHR_materials_diffuse_transmission` is the subsurface of a thin wall that scatters only forwards.
fn add_diffuse_transmission(maps: &mut Maps, surface: &mut Surface) -> Result<()> {
    let stem = extension("diffuse_transmission", "diffuseTransmission");
    let weight = factor(maps, &stem, 0.0, Part::Alpha)?;
    let (Surface::OpenPbr(surface), false) = (surface, weight.is(0.0)) else { return Ok(()) };
    surface.subsurface_weight = weight.value;
    surface.subsurface_color = factor(maps, &format!("{stem}Color"), 1.0, Part::Colour)?.value;
    surface.subsurface_scatter_anisotropy = 1.0.into();
    if maps.number(&extension("volume", "thicknessFactor"), 0.0)? == 0.0 {
        surface.thin_walled = true;
    } else if surface.transmission_weight == 0.0.into() {
        surface.thin_walled = true;
        maps.warn("the volume of a material with only diffuse transmission is ignored");
    }
    Ok(())
}
