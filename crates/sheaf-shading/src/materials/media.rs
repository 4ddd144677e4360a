//! Compiles media to the kernel's records, and their graphs to programs.
//!
//! Invariant: each of the scene's media has two numbers: one for where it fills a surface or a box,
//! in which it may be uniform, and one for where grids or programs vary it. Where the second fills
//! a surface, the first only says that a ray is inside.

use std::collections::HashMap;

use bytemuck::Zeroable;
use glam::Vec3;
use sheaf_kernel::medium::{self as kernel, Detail, flag};
use sheaf_scene::{Error, Material, Medium, MediumId, Phase, Result, Value, Varying, limits};

use super::graph::Graph;
use super::textures::Textures;
use super::{Bound, Context, Excess};

/// The greatest magnitude of a lobe's mean cosine.
const SHARPEST: f32 = 0.99;

/// What the parameters of a clear surface say of its inside.
#[derive(Clone, Copy, Default)]
pub struct Murk {
    pub absorption: Vec3,
    pub scattering: Vec3,
    pub anisotropy: f32,
}

/// A medium, as the kernels have it.
#[derive(Clone, Copy, Debug, Zeroable)]
struct Recipe(kernel::Medium, Detail, kernel::Phase);

/// A scene's media, by number. If it has none, there is not even the vacuum.
#[derive(Debug, Default)]
pub struct Recipes {
    pub media: Vec<kernel::Medium>,
    pub details: Vec<Detail>,
    pub phases: Vec<kernel::Phase>,
    /// What the programs of each of the scene's media expect in their slots.
    pub varyings: Vec<Vec<Varying>>,
    /// The number that stands for the open air, or zero.
    pub air: u32,
    /// The media of glass, by the bits of their records.
    of_glass: HashMap<Vec<u32>, u32>,
}

impl Recipes {
    /// The number of a medium where it fills a surface or a box.
    pub fn filling(medium: MediumId) -> u32 {
        2 * medium.0 + 1
    }

    /// Its number where it varies.
    pub fn varying(medium: MediumId) -> u32 {
        2 * medium.0 + 2
    }

    /// Whether a medium is the same throughout what it fills.
    pub fn is_uniform(medium: &Medium) -> bool {
        medium.volume.is_none() && medium.values().iter().all(|value| value.constant().is_some())
    }

    /// Compiles the scene's media. `link` adds a program, and gives its index and its constants.
    pub(super) fn compile(
        context: &Context,
        mut link: impl FnMut(Bound) -> (u32, u32),
    ) -> Result<Self> {
        let (scene, mut recipes) = (context.scene, Self::default());
        if let Some(medium) = scene.media.get(limits::MEDIA) {
            return Err(Error::at(
                &medium.name,
                format!("the scene is over the limit of {} media", limits::MEDIA),
            ));
        }
        if !scene.media.is_empty() || scene.materials.iter().any(Material::bounds_medium) {
            recipes.push(Recipe::zeroed());
        }
        for medium in &scene.media {
            let (varying, slots) = Recipe::varying(context, medium, &mut link)
                .map_err(|excess| excess.error(&medium.name))?;
            let [extinction, albedo, emission] = constants(medium);
            let mut uniform = Recipe::uniform(
                extinction * (1.0 - albedo),
                extinction * albedo,
                emission,
                medium.phase,
            );
            uniform.0.flags |= if medium.is_endless { flag::ENDLESS } else { 0 };
            recipes.push(if Self::is_uniform(medium) { uniform } else { Recipe::zeroed() });
            recipes.push(varying);
            recipes.varyings.push(slots);
        }
        if scene.atmosphere.is_some() {
            recipes.air = recipes.push(Recipe::zeroed());
        }
        Ok(recipes)
    }

    fn push(&mut self, Recipe(medium, detail, phase): Recipe) -> u32 {
        self.media.push(medium);
        self.details.push(detail);
        self.phases.push(phase);
        self.media.len() as u32 - 1
    }

    /// The medium inside glass that is `given` one, or else is murky; and the absorption that is
    /// left for its interior. Glass of one `role` shares no medium with that of another.
    pub(super) fn within_glass(
        &mut self,
        given: Option<MediumId>,
        murk: Murk,
        role: u32,
    ) -> (u32, Vec3) {
        let recipe = match given.map(|given| Self::filling(given) as usize) {
            None if murk.scattering == Vec3::ZERO => return (0, murk.absorption),
            None => Recipe::uniform(
                murk.absorption,
                murk.scattering,
                Vec3::ZERO,
                Phase::lobe(murk.anisotropy),
            ),
            Some(number) if self.media[number].flags & flag::UNIFORM == 0 => {
                return (number as u32, murk.absorption);
            }
            Some(number) => {
                let mut recipe =
                    Recipe(self.media[number], self.details[number], self.phases[number]);
                recipe.1.absorption += murk.absorption.to_array().into();
                recipe.0.flags |= if murk.absorption == Vec3::ZERO { 0 } else { flag::ABSORBS };
                recipe
            }
        };
        if self.media.is_empty() {
            self.push(Recipe::zeroed());
        }
        let parts = [
            bytemuck::bytes_of(&recipe.0),
            bytemuck::bytes_of(&recipe.1),
            bytemuck::bytes_of(&recipe.2),
        ];
        let mut bits = parts.map(bytemuck::cast_slice::<_, u32>).concat();
        bits.push(role);
        let number = self.of_glass.get(&bits).copied().unwrap_or_else(|| self.push(recipe));
        self.of_glass.insert(bits, number);
        (number, Vec3::ZERO)
    }
}

/// A medium's extinction, albedo and emission, within their ranges. One that varies is 1, 0 or 0.
fn constants(medium: &Medium) -> [Vec3; 3] {
    let of = |value: Value, otherwise, most| {
        value.constant().map_or(Vec3::splat(otherwise), |value| {
            value.map(|it| if it > 0.0 { it.min(most) } else { 0.0 })
        })
    };
    [of(medium.extinction, 1.0, 1e30), of(medium.albedo, 0.0, 1.0), of(medium.emission, 0.0, 1e30)]
}

impl Recipe {
    fn new(
        tint: Vec3,
        albedo: Vec3,
        flags: u32,
        Phase { anisotropy, second_share }: Phase,
    ) -> Self {
        let (anisotropy, second_share) =
            (anisotropy.map(|g| g.clamp(-SHARPEST, SHARPEST)), second_share.clamp(0.0, 1.0));
        let forwardness =
            (anisotropy[0] * (1.0 - second_share) + anisotropy[1] * second_share).max(0.0);
        let (tint, albedo) = (tint.to_array().into(), albedo.to_array().into());
        let phase = kernel::Phase { anisotropy, second_share, fades: f32::from(forwardness > 0.0) };
        Self(
            kernel::Medium { tint, albedo, forwardness, flags, scale: 1.0 },
            Detail::zeroed(),
            phase,
        )
    }

    fn uniform(absorption: Vec3, scattering: Vec3, emission: Vec3, phase: Phase) -> Self {
        let absorbs = if absorption + emission == Vec3::ZERO { 0 } else { flag::ABSORBS };
        let mut recipe = Self::new(scattering, Vec3::ONE, flag::UNIFORM | absorbs, phase);
        (recipe.1.absorption, recipe.1.emission) =
            (absorption.to_array().into(), emission.to_array().into());
        recipe
    }

    fn varying(
        context: &Context,
        medium: &Medium,
        link: &mut impl FnMut(Bound) -> (u32, u32),
    ) -> Result<(Self, Vec<Varying>), Excess> {
        let [extinction, albedo, emission] = constants(medium);
        let peak = extinction.max_element();
        let emits = if medium.emission == 0.0.into() { 0 } else { flag::EMITS };
        let flags = emits | if medium.emits_by_density { flag::BY_DENSITY } else { 0 };
        let mut recipe = Self::new(
            if peak > 0.0 { extinction / peak } else { Vec3::ONE },
            albedo,
            flags,
            medium.phase,
        );
        (recipe.0.scale, recipe.1.emission) = (peak, emission.to_array().into());
        let mut graph = Graph::default();
        for (which, value) in
            medium.values().into_iter().enumerate().filter(|(_, value)| value.constant().is_none())
        {
            graph = graph.next();
            let colour = Textures::new(&mut graph, context, false).colour(&mut graph, value)?;
            (recipe.1.programs[which], recipe.1.constants[which]) =
                link(context.bind(&graph, &colour, Vec::new())?);
            recipe.0.flags |= flag::PROGRAMS[which];
        }
        context.check_total()?;
        Ok((recipe, graph.varyings))
    }
}
