//! MTL materials, as the nearest physical ones.
//!
//! Invariant: only materials that a face uses are built, so only their textures need exist; each
//! statement of theirs that is not used gets a diagnostic.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use sheaf_scene::{
    Along, Coat, Displacement, Emission, Material, MaterialId, Metal, Relief, Result, Rgb,
    Roughness, Scene, Surface, Value,
};

use super::maps::{self, Usage};
use super::statement::{Statement, statements};
use crate::source::Source;
use crate::{Context, defaults};

/// The height of a bump map, for which the format has no unit, over the size of the model.
const BUMP_HEIGHT: f32 = 1e-3;

/// A material's statements, by their keywords in lower case.
type Definition<'a> = BTreeMap<String, Statement<'a>>;

/// The materials that a model can use.
pub struct Library<'a> {
    definitions: HashMap<&'a str, (&'a Path, Definition<'a>)>,
    built: HashMap<&'a str, MaterialId>,
    model_size: f32,
}

impl<'a> Library<'a> {
    /// Indexes `sources`. Of two materials with one name, the later holds.
    pub fn new(sources: &'a [Source], model_size: f32) -> Result<Self> {
        let mut definitions = Vec::new();
        for source in sources {
            let earlier = definitions.len();
            for statement in statements(source) {
                let keyword = statement.keyword.to_ascii_lowercase();
                if keyword == "newmtl" {
                    definitions.push((statement.name(), (&*source.path, Definition::new())));
                } else if let Some((_, (_, definition))) = definitions[earlier..].last_mut() {
                    definition.insert(keyword, statement);
                } else {
                    return Err(statement.error(statement.keyword, "expected `newmtl`"));
                }
            }
        }
        Ok(Self { definitions: HashMap::from_iter(definitions), built: HashMap::new(), model_size })
    }

    /// The material called `name`, if there is one.
    pub fn material(
        &mut self,
        name: &'a str,
        scene: &mut Scene,
        context: &mut Context,
    ) -> Result<Option<MaterialId>> {
        if let Some((path, unread)) = self.definitions.remove(name) {
            let textures = scene.textures.len();
            let material = Builder { path, unread, scene, context }.build(name, self.model_size)?;
            let id = scene.add_material(material);
            context.mapped.extend((scene.textures.len() > textures).then_some(id));
            self.built.insert(name, id);
        }
        Ok(self.built.get(name).copied())
    }
}

struct Builder<'a, 'b, 'c> {
    path: &'a Path,
    unread: Definition<'a>,
    scene: &'b mut Scene,
    context: &'b mut Context<'c>,
}

impl Builder<'_, '_, '_> {
    fn build(mut self, name: &str, model_size: f32) -> Result<Material> {
        let transparency = self.number("tr", 1.0)?;
        let dissolve = self.number("d", 1.0)?.or(transparency.map(|tr| 1.0 - tr)).unwrap_or(1.0);
        let ior = self.number("ni", f32::MAX)?.filter(|&ior| ior > 1.0);
        let model = self.number("illum", 10.0)?.unwrap_or(2.0) as u32;
        // Maya gives every material model 4, so that alone does not make glass.
        let is_glass = matches!(model, 6 | 7) || model == 4 && dissolve < 1.0 && ior.is_some();
        let ior = ior.unwrap_or(defaults::IOR).into();
        let mut surface = if is_glass {
            Surface::Dielectric { ior, roughness: self.roughness(0.0)? }
        } else {
            self.opaque(model, ior)?
        };

        if let Some(normals) = self.map(&["norm", "map_kn"], Usage::Data)? {
            surface = Surface::Relief(Relief::NormalMap(normals), Arc::new(surface));
        } else if let Some((map, usage)) =
            self.texture(&["bump", "map_bump"], Usage::Height(BUMP_HEIGHT * model_size))?
        {
            // Blender writes its normal maps as `map_Bump`.
            let relief = if usage == Usage::Data { Relief::NormalMap } else { Relief::Bump };
            surface = Surface::Relief(relief(map), Arc::new(surface));
        }
        let radiance = self.colour("ke", f32::MAX)?.filter(|&radiance| radiance != Rgb::ZERO);
        let pattern = self.map(&["map_ke"], Usage::Colour)?;
        let emission = (radiance.is_some() || pattern.is_some()).then(|| Emission {
            controls: Default::default(),
            radiance: radiance.unwrap_or(Rgb::ONE),
            pattern: pattern.unwrap_or(1.0.into()),
            two_sided: false,
        });
        let cover = if is_glass { 1.0 } else { dissolve };
        let opacity = self.map(&["map_d"], Usage::Opacity)?.unwrap_or(cover.into());

        let displacement =
            self.map(&["disp", "map_disp"], Usage::Displacement(BUMP_HEIGHT * model_size))?;
        let displacement = displacement.map(|height| Displacement::new(height, Along::Normal));

        let diagnostics = self.context.diagnostics;
        if opacity == 0.0.into() {
            diagnostics.warn(self.path.display(), format!("material \"{name}\" is invisible"));
        }
        for statement in self.unread.values() {
            diagnostics.warn(statement.place(), format!("MTL `{}` is ignored", statement.keyword));
        }
        Ok(Material { emission, opacity, displacement, ..Material::new(name, surface) })
    }

    /// A diffuse, coated or metallic surface, for the illumination `model`.
    fn opaque(&mut self, model: u32, ior: Value) -> Result<Surface> {
        let diffuse = self.colour("kd", 1.0)?.unwrap_or(Rgb::splat(defaults::GREY));
        let specular = self.colour("ks", 1.0)?.unwrap_or(Rgb::ZERO);
        // Exporters write a `Kd` beside a map only for programs that cannot read the map.
        let base = self.map(&["map_kd"], Usage::Colour)?.unwrap_or(diffuse.into());
        let gloss = self.map(&["map_ks"], Usage::Data)?;
        let is_physical = ["pr", "map_pr"].iter().any(|&key| self.unread.contains_key(key));
        let metallic = self.number("pm", 1.0)?.map(Value::from);
        let metallic = self.map(&["map_pm"], Usage::Data)?.or(metallic);
        let roughness = self.roughness(0.1)?;

        let metal = |colour| Surface::Conductor {
            metal: Metal::Reflectance(colour),
            roughness: roughness.clone(),
            coat: None,
        };
        let coat = Coat { ior, roughness: roughness.clone(), optical_depth: 0.0.into() };
        let coated = Surface::Diffuse { reflectance: base, coat: Some(coat) };
        let is_mirror =
            matches!(model, 3 | 5 | 8) && specular.max_element() > diffuse.max_element();
        let message = "Phong highlights (`Ks`, `Ns`) are approximated by a clear coat or by metal";
        let approximate = |surface| {
            self.context.diagnostics.warn(self.path.display(), message);
            surface
        };
        Ok(match gloss {
            _ if is_physical || metallic.is_some() => {
                mix(metallic.unwrap_or(0.0.into()), coated, metal(base))
            }
            _ if model < 2 => Surface::diffuse(base),
            Some(gloss) => approximate(mix(gloss, Surface::diffuse(base), coated)),
            None if is_mirror && base == diffuse.into() => approximate(metal(specular.into())),
            None if specular == Rgb::ZERO => Surface::diffuse(base),
            None => approximate(coated),
        })
    }

    fn roughness(&mut self, default_alpha: f32) -> Result<Roughness> {
        let phong = self.number("ns", f32::MAX)?;
        let constant = self.number("pr", 1.0)?.map(Value::from);
        Ok(match self.map(&["map_pr"], Usage::Data)?.or(constant) {
            Some(value) => Roughness { u: value, v: value, exponent: 2.0 },
            // The width that matches a Phong exponent (Walter et al. 2007, section 5.2).
            None => Roughness::alpha(phong.map_or(default_alpha, |n| (2.0 / (n + 2.0)).sqrt())),
        })
    }

    fn number(&mut self, keyword: &str, most: f32) -> Result<Option<f32>> {
        Ok(self.colour(keyword, most)?.map(|colour| colour.x))
    }

    /// One number or three, brought within 0 to `most`.
    fn colour(&mut self, keyword: &str, most: f32) -> Result<Option<Rgb>> {
        let Some(mut statement) = self.unread.remove(keyword) else { return Ok(None) };
        let (place, written) = (statement.place(), statement.keyword);
        if let Some(form @ ("spectral" | "xyz" | "-halo")) = statement.peek() {
            self.context.diagnostics.warn(place, format!("MTL `{written} {form}` is ignored"));
            return Ok(None);
        }
        let red = statement.number()?;
        let colour = Rgb::new(red, statement.number_or(red)?, statement.number_or(red)?);
        if !colour.is_finite() {
            return Err(statement.error(written, "expected finite numbers"));
        }
        let clamped = colour.clamp(Rgb::ZERO, Rgb::splat(most));
        if clamped != colour {
            self.context
                .diagnostics
                .warn(place, format!("MTL `{written}` is clamped to its range"));
        }
        Ok(Some(clamped))
    }

    fn map(&mut self, keywords: &[&str], usage: Usage) -> Result<Option<Value>> {
        Ok(self.texture(keywords, usage)?.map(|(value, _)| value))
    }

    /// The texture of the first of `keywords` that the material has, and the usage that it proves.
    fn texture(&mut self, keywords: &[&str], usage: Usage) -> Result<Option<(Value, Usage)>> {
        let found: Vec<_> = keywords.iter().filter_map(|&key| self.unread.remove(key)).collect();
        let Some(&statement) = found.first() else { return Ok(None) };
        maps::texture(statement, self.path, usage, self.scene, self.context)
    }
}

fn mix(amount: Value, a: Surface, b: Surface) -> Surface {
    match amount {
        Value::Constant(Rgb::ZERO) => a,
        Value::Constant(Rgb::ONE) => b,
        _ => Surface::Mix { amount, surfaces: [Arc::new(a), Arc::new(b)] },
    }
}
