//! The parameters of other surface models, as those of OpenPBR.
//!
//! Invariant: any parameter may vary, and constants stay constants, so a layer that a material
//! does not use has the constant weight 0. Names and defaults are those of MaterialX 1.39.

mod disney;
mod gltf;
pub mod hair;
mod layers;
mod open_pbr;
mod preview;
mod standard;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use sheaf_scene::{
    Along, Diagnostics, Displacement, Emission, Input, Material, Meaning, OpenPbr, Rgb, Scene,
    Texture, Value,
};

use crate::formulas::{Graph, Term, build};

/// The parameters that are given. Switches and choices are numbers. Normals and tangents are in
/// the world, except for the `normal` of UsdPreviewSurface, which is in tangent space.
pub type Parameters = BTreeMap<String, Value>;

/// A set of parameters that describes a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// OpenPBR, with its emission and geometry.
    OpenPbr,
    /// Autodesk's Standard Surface.
    StandardSurface,
    /// The Disney BSDF.
    Disney,
    /// UsdPreviewSurface.
    PreviewSurface,
    /// glTF's material, with the Khronos extensions.
    Gltf,
}

/// A parameter's name, its meaning and its default, if it has one.
type Declaration = (&'static str, Meaning, Option<Rgb>);

const fn number(name: &'static str, default: f32) -> Declaration {
    (name, Meaning::Number, Some(Rgb::splat(default)))
}

const fn colour(name: &'static str, default: f32) -> Declaration {
    (name, Meaning::Colour, Some(Rgb::splat(default)))
}

const fn direction(name: &'static str) -> Declaration {
    (name, Meaning::Vector, None)
}

impl Model {
    /// The parameters that it reads.
    pub fn names(self) -> impl Iterator<Item = (&'static str, Meaning)> {
        self.declarations().into_iter().map(|(name, meaning, _)| (name, meaning))
    }

    /// The value of the parameter `name` where none is given, if that is a constant.
    pub fn default(self, name: &str) -> Option<Rgb> {
        self.declarations().into_iter().find(|declaration| declaration.0 == name)?.2
    }

    /// The material that `parameters` describe. Any that are not among its names are not read.
    pub fn material(
        self,
        name: &str,
        parameters: &Parameters,
        scene: &mut Scene,
        diagnostics: &Diagnostics,
    ) -> Material {
        build(scene, |graph| {
            let declarations = self.declarations();
            let given = Given { graph, name, parameters, declarations, diagnostics };
            let look = match self {
                Self::OpenPbr => open_pbr::look(&given),
                Self::StandardSurface => standard::look(&given),
                Self::Disney => disney::look(&given),
                Self::PreviewSurface => preview::look(&given),
                Self::Gltf => gltf::look(&given),
            };
            look.material(name)
        })
    }

    fn declarations(self) -> Vec<Declaration> {
        match self {
            Self::OpenPbr => open_pbr::declarations(),
            Self::StandardSurface => standard::PARAMETERS.to_vec(),
            Self::Disney => disney::PARAMETERS.to_vec(),
            Self::PreviewSurface => preview::PARAMETERS.to_vec(),
            Self::Gltf => gltf::PARAMETERS.to_vec(),
        }
    }
}

/// The parameters of one material.
struct Given<'a, 'g> {
    graph: Graph<'g>,
    name: &'a str,
    parameters: &'a Parameters,
    declarations: Vec<Declaration>,
    diagnostics: &'a Diagnostics,
}

impl<'g> Given<'_, 'g> {
    /// A parameter that is declared with a default.
    fn get(&self, name: &str) -> Term<'g> {
        let declared = self.declarations.iter().find(|declaration| declaration.0 == name);
        let default = declared.and_then(|declaration| declaration.2).expect("it has a default");
        self.optional(name).unwrap_or(self.graph.of(default))
    }

    fn value(&self, name: &str) -> Value {
        self.get(name).value
    }

    fn optional(&self, name: &str) -> Option<Term<'g>> {
        self.parameters.get(name).map(|&value| self.graph.of(value))
    }

    /// A switch or a choice, which cannot vary.
    fn choice(&self, name: &str) -> i32 {
        self.get(name).constant().map_or_else(
            || {
                self.warn(&format!("{name} cannot vary over a surface: it is taken as 0"));
                0
            },
            |choice| choice.x.round() as i32,
        )
    }

    fn warn(&self, message: &str) {
        self.diagnostics.warn(format_args!("material \"{}\"", self.name), message);
    }
}

/// What a model makes of its parameters.
struct Look<'g> {
    surface: OpenPbr,
    radiance: Term<'g>,
    two_sided: bool,
    opacity: Term<'g>,
}

impl Look<'_> {
    fn material(self, name: &str) -> Material {
        let Self { mut surface, radiance, two_sided, opacity } = self;
        let is_zero = |value: Value| value == 0.0.into();
        let differs = |normal: &Value| {
            radiance.graph.of(*normal).texture() != Some(Texture::Input(Input::Normal))
        };
        let is_coated = !is_zero(surface.coat_weight);
        let stretches = !is_zero(surface.specular_roughness_anisotropy);
        let coat_stretches = is_coated && !is_zero(surface.coat_roughness_anisotropy);
        surface.normal = surface.normal.filter(differs);
        surface.coat_normal = surface.coat_normal.filter(|normal| is_coated && differs(normal));
        surface.tangent = surface.tangent.filter(|_| stretches);
        surface.coat_tangent = surface.coat_tangent.filter(|_| coat_stretches);
        Material {
            emission: emission(radiance, two_sided),
            opacity: opacity.value,
            ..Material::new(name, surface.into())
        }
    }
}

/// The emission of `radiance`, unless that is black everywhere.
pub(crate) fn emission(radiance: Term, two_sided: bool) -> Option<Emission> {
    match radiance.constant() {
        Some(radiance) if radiance.max_element() <= 0.0 => None,
        Some(radiance) => Some(Emission::new(radiance, 1.0, two_sided)),
        None => Some(Emission::new(Rgb::ONE, radiance, two_sided)),
    }
}

/// The first of `both` where `amount` is 0, and the second where it is 1.
pub(crate) fn mix_displacements(
    scene: &mut Scene,
    both: [Option<Displacement>; 2],
    amount: Value,
    warn: impl FnOnce(&str),
) -> Option<Displacement> {
    let [first, second] = &both;
    if first == second {
        return first.clone();
    }
    let kinds = || both.iter().flatten().map(|it| it.along);
    let along = kinds().find(|&along| along != Along::Normal).unwrap_or(Along::Normal);
    if along == Along::Axes && kinds().any(|other| other != along)
        || along == Along::Tangents && kinds().any(|other| other == Along::Axes)
    {
        warn("displacement in object space does not blend with other kinds: the first is kept");
        return first.clone();
    }
    let [from, to] = both.each_ref().map(|it| match it {
        None => 0.0.into(),
        Some(it) if it.along == along => it.offset,
        Some(height) => {
            let height = scene.mean(height.offset);
            scene.multiply(height, Rgb::Z)
        }
    });
    let given = || both.iter().flatten();
    Some(Displacement {
        offset: scene.lerp(from, to, amount),
        along,
        bound: given().try_fold(0.0, |most: f32, it| Some(most.max(it.bound?))),
        rate: given().find_map(|it| it.rate),
        detail: given().any(|it| it.detail),
    })
    .filter(|mixed| mixed.offset != 0.0.into())
}
