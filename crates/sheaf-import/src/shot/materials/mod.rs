//! The `[materials.NAME]` tables.
//!
//! Invariant: a material is its type's surface, then the parameters beside it, then its layers.

mod classic;
mod convert;
mod displacement;
mod layers;
mod look;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use sheaf_scene::{self as scene, MaterialId, OpenPbr, Result, Scene, Surface, limits, suggestion};

use self::classic::Coat;
pub use self::displacement::Displacement;
use self::layers::Layer;
pub use self::look::Look;
use super::key::{Key, Short, table, words};
use super::media::Media;
use super::parameters::{self, COMMON, WithParameters};
use super::settings::SubsurfaceMethod;
use super::stack::Stack;
use super::textures::{Parameter, Role, Textures};
use super::{Shot, entries, named};
use crate::network::{self, Network};
use crate::surfaces::{Model, Parameters};
use crate::{Context, coordinates, materialx};

words!(MaterialType {
    Diffuse,
    Plastic,
    Metal,
    Glass,
    ThinGlass,
    Translucent,
    Mix,
    OpenPbr,
    Disney,
    StandardSurface,
    Layered,
    Snow,
    Hair,
});

table! {
    /// How a surface looks.
    Material {
        /// Its kind; by default, diffuse.
        r#type: MaterialType,
        /// A MaterialX document, instead of a type.
        file: String,
        /// File: which of its materials.
        name: String,
        /// Layered: the name of the material to start from.
        base: String,
        /// Surfaces that lie on it, lowest first.
        layers: Vec<Key<WithParameters<Layer>>>,
        /// Diffuse, plastic, metal: the fraction reflected. Translucent: that of the reflecting share. Glass: what is left of white after `depth`. Hair: the colour of a dense groom.
        colour: Parameter,
        /// Glass: a length in the world; at 0, `colour` tints the surface.
        depth: Parameter,
        /// Plastic, metal, glass, Disney: 0 is polished and 1 is matt. Hair: the same, along a fibre.
        roughness: Parameter,
        /// Plastic, glass, thin glass, Disney, hair: the index of refraction.
        ior: Parameter,
        /// Diffuse, metal: a clear layer on top.
        coat: Coat,
        /// Translucent: the colour of the transmitting share. Standard Surface: its `transmission`.
        transmission: Parameter,
        /// Mix: the name of the first material.
        a: String,
        /// Mix: the name of the second material.
        b: String,
        /// Mix: the share of the second. Translucent: the share that transmits.
        amount: Parameter,
        /// Moves the surface: a height along the normal, or a table.
        #[schemars(with = "Short<Parameter, Displacement>")]
        displacement: Displacement,
        /// Emits from the back too.
        two_sided: bool,
        /// OpenPBR and the types that become it: a sheet with no inside.
        thin_walled: bool,
        /// How light travels under its surface.
        subsurface_method: SubsurfaceMethod,
        /// For snow: the share of light that one collision scatters.
        albedo: Parameter,
        /// For snow: the mean distance between collisions.
        distance: Parameter,
        /// For snow: the mean cosine of a collision.
        anisotropy: Parameter,
        /// For hair: its pigment, from 0 for white to 1 for black.
        melanin: Parameter,
        /// For hair: the share of that which is red.
        redness: Parameter,
        /// For hair: its roughness around a fibre.
        azimuthal_roughness: Parameter,
        /// For hair: the `roughness` of its white highlight alone.
        primary_roughness: Parameter,
        /// For hair: the degrees by which its scales part the highlights.
        cuticle_angle: Parameter,
        /// Where clear solids overlap, the one of higher priority fills the space.
        priority: i32,
        /// Photons carry the light that it reflects and refracts.
        caustics: bool,
        /// The name of one of the `[media]`, which fills closed surfaces of this material.
        medium: String,
    }
}

/// The table of a material, with the parameters of every model.
pub type Table = WithParameters<Material, true>;

/// The materials of a shot, by name.
pub type Materials<'a> = HashMap<&'a str, MaterialId>;

impl Material {
    /// Its type, or `None` for a file. The latest of `type`, `file` and `base` decides.
    fn kind(&self) -> Option<MaterialType> {
        let latest = self.r#type.order().max(self.file.order());
        match self.r#type.peek() {
            _ if self.base.order() > latest && self.is_open() => Some(MaterialType::Layered),
            _ if self.file.order() > self.r#type.order() => None,
            kind => Some(kind.copied().unwrap_or(MaterialType::Diffuse)),
        }
    }

    /// Whether no type stands in the way of a `base`.
    fn is_open(&self) -> bool {
        self.r#type.peek().is_none_or(|&kind| kind == MaterialType::Layered)
    }

    /// The keys that name other materials.
    fn references(&self) -> Vec<&Key<String>> {
        let own = match self.kind() {
            Some(MaterialType::Mix) => vec![&self.a, &self.b],
            Some(MaterialType::Layered) => vec![&self.base],
            _ => Vec::new(),
        };
        let layers = self.layers.peek().into_iter().flatten().filter_map(Key::peek);
        own.into_iter().chain(layers.map(|layer| &layer.own.material)).collect()
    }
}

/// Appends the materials of `shot` to `scene`.
pub fn add<'a>(
    stack: &Stack,
    shot: &'a Shot,
    media: &Media,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Materials<'a>> {
    let (levels, references) = (0..=limits::SHOT_NESTING, |keys: &'a Table| keys.own.references());
    let ordered = named::in_order(stack, &shot.materials, "material", levels, references)?;
    let mut builder = Builder {
        textures: Textures::new(stack, scene, context),
        built: Materials::new(),
        documents: HashMap::new(),
        nests_glass: !media.is_empty()
            || entries(&shot.materials).any(|(.., keys)| keys.own.priority.peek().is_some()),
    };
    for (name, table, keys) in ordered {
        let first = builder.textures.scene.textures.len();
        let mut material = builder.material(name, table, keys)?;
        material.medium = named::find(stack, media, "media", &keys.own.medium)?.or(material.medium);
        let Textures { scene, context, .. } = &mut builder.textures;
        let id = scene.add_material(material);
        let mut parts = references(keys).into_iter().filter_map(Key::peek);
        let is_mapped = |part: &String| {
            builder.built.get(part.as_str()).is_some_and(|part| context.mapped.contains(part))
        };
        if coordinates::are_read(&scene.textures[first..]) || parts.any(is_mapped) {
            context.mapped.insert(id);
        }
        builder.built.insert(name, id);
    }
    Ok(builder.built)
}

struct Builder<'n, 'a, 'b> {
    textures: Textures<'a, 'b>,
    built: Materials<'n>,
    /// The materials of each MaterialX document that has been read.
    documents: HashMap<PathBuf, Vec<(String, Network, usize)>>,
    /// Whether any material gives a priority.
    nests_glass: bool,
}

impl Builder<'_, '_, '_> {
    fn material(&mut self, name: &str, table: &Key<Table>, all: &Table) -> Result<scene::Material> {
        let (stack, keys, mut changes) = (self.textures.stack, &all.own, all.changes());
        let kind = keys.kind();
        if kind.is_some() {
            stack.get(&keys.r#type);
        }
        let plain = || scene::Material::new(name, OpenPbr::default().into());
        let start = match kind {
            None => self.document(name, keys)?.unwrap_or_else(plain),
            Some(MaterialType::OpenPbr) => plain(),
            Some(MaterialType::Layered) => self.named(&keys.base)?.unwrap_or_else(plain),
            Some(MaterialType::Disney) => self.model(Model::Disney, name, all)?,
            Some(MaterialType::StandardSurface) => self.model(Model::StandardSurface, name, all)?,
            Some(kind) => self.classic(kind, name, table, keys)?,
        };
        if !matches!(kind, None | Some(MaterialType::OpenPbr | MaterialType::Layered)) {
            changes.retain(|key, _| COMMON.iter().any(|(common, _)| key == common));
        }

        let mut look = Look::new(scene::Material { name: name.into(), ..start });
        look.change(&mut self.textures, &changes)?;
        if let Some(changes) = keys.displacement.peek() {
            let before = look.material.displacement.take();
            if before.is_none() && !changes.has_offset() && kind.is_some() {
                return Err(stack.lacks(&keys.displacement, "height` or `vector"));
            }
            look.material.displacement = changes.change(&mut self.textures, before)?;
        }
        self.lay(&mut look, &keys.layers)?;
        let mut material = look.material;
        if let Surface::OpenPbr(surface) = &mut material.surface {
            surface.thin_walled = stack.or(&keys.thin_walled, surface.thin_walled);
            if surface.subsurface_weight != 0.0.into() && !surface.thin_walled {
                surface.subsurface_method = stack
                    .get(&keys.subsurface_method)
                    .map(|&method| method.into())
                    .or(surface.subsurface_method);
            }
        }
        if material.priority.is_some() || matches!(material.surface, Surface::OpenPbr(_)) {
            material.priority = stack.get(&keys.priority).copied().or(material.priority);
        }
        material.caustics = stack.or(&keys.caustics, material.caustics);
        if material.emission.is_some() || changes.contains_key("emission") {
            let two_sided = stack.get(&keys.two_sided);
            if let (Some(emission), Some(&two_sided)) = (&mut material.emission, two_sided) {
                emission.two_sided = two_sided;
            }
        }
        Ok(material)
    }

    /// The material that `key` names, if it is present.
    fn named(&self, key: &Key<String>) -> Result<Option<scene::Material>> {
        let id = named::find(self.textures.stack, &self.built, "materials", key)?;
        Ok(id.map(|id| self.textures.scene[id].clone()))
    }

    fn model(&mut self, model: Model, name: &str, all: &Table) -> Result<scene::Material> {
        let (mut keys, own) = (all.changes(), &all.own);
        keys.extend([
            ("roughness", &own.roughness),
            ("ior", &own.ior),
            ("transmission", &own.transmission),
        ]);
        let mut given = Parameters::new();
        for (parameter, key_name) in parameters::keys_of(model) {
            let Some(key) = keys.get(key_name.as_str()) else { continue };
            let role = Role::of(model, parameter);
            let default = model.default(parameter).map(Into::into);
            let value = self.textures.changed(key, default, &role)?;
            given.extend(value.map(|value| (parameter.to_owned(), value)));
        }
        Ok(model.material(name, &given, self.textures.scene, self.textures.context.diagnostics))
    }

    /// The material of a MaterialX document, unless the file is missing.
    fn document(&mut self, name: &str, keys: &Material) -> Result<Option<scene::Material>> {
        let Textures { stack, scene, context, .. } = &mut self.textures;
        let wanted = stack.get(&keys.name);
        let Some(path) = stack.file(&keys.file, context) else { return Ok(None) };
        let all = match self.documents.entry(path.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(materialx::read(&path.into(), context)?),
        };
        let names = || all.iter().map(|(name, ..)| name.as_str());
        let index = match (wanted, all.len()) {
            (_, 0) => return Err(stack.error(&keys.file, "this file holds no material")),
            (None, 1) => 0,
            (None, count) => {
                let hint = suggestion(name, names());
                let cause =
                    format!("this file holds {count} materials, so it needs a `name`{hint}");
                return Err(stack.error(&keys.file, cause));
            }
            (Some(wanted), _) => names().position(|name| name == wanted).ok_or_else(|| {
                let hint = suggestion(wanted, names());
                stack.error(&keys.name, format!("the file has no such material{hint}"))
            })?,
        };
        let (_, network, root) = &all[index];
        network::material(network, *root, name, "st", scene, context).map(Some)
    }
}
