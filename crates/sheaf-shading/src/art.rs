//! Builds the tables of a lighter's controls.
//!
//! Invariant: a role's number is one more than its place in the scene's list, since the camera's comes first.

use std::collections::HashMap;

use glam::{DAffine3, DVec3, Vec3};
use sheaf_kernel::art::{
    self as kernel, FACTORS, HELD_OUT, PASSES, Stencil, UNSHADOWED, kind, wrap,
};
use sheaf_math::{Affine, Rgb};
use sheaf_scene::{Content, Diagnostics, Mask, MediumId, RegionShape, Result, Scene, SetId, Wrap};

use crate::{Emitter, Lights, Materials, Media};

/// A scene's controls, ready for the integrator.
#[derive(Debug, Default)]
pub struct Art {
    roles: Vec<kernel::Role>,
    of_materials: Vec<u32>,
    of_media: Vec<u32>,
    of_lights: Vec<u32>,
    pairs: Vec<u32>,
    factors: Vec<Rgb>,
    stencils: Vec<Stencil>,
    texels: Vec<Rgb>,
    /// For each audience, whether each role's light reaches it. The first has all.
    links: Vec<Vec<bool>>,
    chief_audience: u32,
}

impl Art {
    /// Builds the tables for positions that are relative to `anchor`, and reads the images of cucolorises.
    pub fn build(
        scene: &Scene,
        (materials, media): (&Materials, &Media),
        (lights, emitters): (&Lights, &[Emitter]),
        anchor: DVec3,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let mut art = Self::default();
        if scene.art.roles.is_empty() {
            return Ok(art);
        }
        art.cast(scene, (materials, media), (lights, emitters));
        art.relate(&scene.art);
        let stencils = scene
            .art
            .masks
            .iter()
            .map(|(_, mask)| art.stencil(mask, scene, anchor, diagnostics))
            .collect::<Result<Vec<_>>>()?;
        art.roles.push(bytemuck::Zeroable::zeroed());
        for (number, role) in (1..).zip(&scene.art.roles) {
            let (own, first) = (&scene.art, art.stencils.len() as u32);
            art.stencils.extend(
                own.masks
                    .iter()
                    .zip(&stencils)
                    .filter(|((set, _), _)| role.is_in(*set))
                    .map(|(_, stencil)| stencil),
            );
            let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
            let audience = art.audience(number, own.roles.len() + 1);
            art.roles.push(kernel::Role {
                flags: flag(own.held_out.is_some_and(|set| role.is_in(set)), HELD_OUT)
                    | flag(own.shadowless.iter().any(|&[set, _]| role.is_in(set)), UNSHADOWED),
                category: own.categories.iter().take_while(|&&set| !role.is_in(set)).count() as u32,
                audience,
                stencils: [first, art.stencils.len() as u32],
            });
        }
        let mut members = vec![0usize; art.links.len()];
        for object in scene.placed_objects() {
            if let Content::Surface { material, .. } = object.content
                && scene[material].emission.is_none()
            {
                members[art.roles[art.of_materials[material.0 as usize] as usize].audience
                    as usize] += 1;
            }
        }
        art.chief_audience =
            (0..).zip(members).max_by_key(|&(_, count)| count).map_or(0, |(audience, _)| audience);
        Ok(art)
    }

    /// Gives each material, medium and light its role. A medium that fills surfaces has theirs or, if it could not be parted, that of the last.
    fn cast(
        &mut self,
        scene: &Scene,
        (materials, media): (&Materials, &Media),
        (lights, emitters): (&Lights, &[Emitter]),
    ) {
        let (own, media) = (&scene.art, media.view(materials));
        let role = |table: &[u32], at: usize| 1 + table.get(at).unwrap_or(&0);
        self.of_materials =
            (0..scene.materials.len()).map(|at| role(&own.of_materials, at)).collect();
        self.of_media = vec![1; media.media.len().max(2 * scene.media.len() + 1)];
        for at in 0..scene.media.len() {
            for number in Media::numbers(MediumId(at as u32)) {
                self.of_media[number as usize] = role(&own.of_media, at);
            }
        }
        for object in scene.placed_objects() {
            if let Content::Surface { material, .. } = object.content
                && let inner @ 1.. = materials.view().materials[material.0 as usize].sides & 0xffff
                && inner != media.air
            {
                let numbers =
                    scene[material].medium.into_iter().flat_map(Media::numbers).chain([inner]);
                numbers.for_each(|number| {
                    self.of_media[number as usize] = self.of_materials[material.0 as usize]
                });
            }
        }
        let embers = lights.view().embers.iter().map(|ember| {
            self.of_media[media.volumes[ember.volume as usize].media as usize & 0xffff]
        });
        let others = (0..scene.lights.len()).map(|at| role(&own.of_lights, at));
        self.of_lights = emitters
            .iter()
            .map(|emitter| self.of_materials[emitter.material as usize])
            .chain(others)
            .chain(embers)
            .collect();
    }

    /// Fills in the pairs, and their factors.
    fn relate(&mut self, art: &sheaf_scene::Art) {
        let mut known = HashMap::from([(Vec::new(), 0)]);
        self.factors = vec![Rgb::all(1.0); FACTORS as usize];
        // The camera is in no set.
        self.pairs = vec![0; art.roles.len() + 1];
        for from in &art.roles {
            let modifiers: Vec<_> =
                art.modifiers.iter().enumerate().filter(|(_, it)| from.is_in(it.from)).collect();
            let passed: Vec<SetId> = art
                .shadowless
                .iter()
                .filter(|sets| from.is_in(sets[0]))
                .map(|sets| sets[1])
                .collect();
            self.pairs.push(0);
            for to in &art.roles {
                let own: Vec<_> =
                    modifiers.iter().filter(|(_, it)| to.is_in(it.to)).map(|&(at, _)| at).collect();
                let first = *known.entry(own).or_insert_with_key(|own| {
                    self.factors.extend((0..FACTORS).map(|at| {
                        let applying = own.iter().map(|&at| &art.modifiers[at]).filter(|it| {
                            it.classes >> (at % 8) & 1 != 0 && (at < 8 || it.includes_reflections)
                        });
                        Rgb::from(applying.map(|it| it.factor).product::<Vec3>().to_array())
                    }));
                    self.factors.len() as u32 - FACTORS
                });
                self.pairs
                    .push(first | if passed.iter().any(|&set| to.is_in(set)) { PASSES } else { 0 });
            }
        }
    }

    /// The audience of a `role`, among so many. It is added if it is new.
    fn audience(&mut self, role: usize, count: usize) -> u32 {
        if self.links.is_empty() {
            self.links.push(vec![true; count]);
        }
        let mut shines = vec![false; count];
        self.of_lights.iter().for_each(|&role| shines[role as usize] = true);
        let reaches = |from: usize| {
            let factors =
                &self.factors[(self.pairs[from * count + role] & !PASSES) as usize..][..7];
            !shines[from] || factors[1..].iter().any(|factor| factor.max_component() > 0.0)
        };
        let links: Vec<_> = (0..count).map(reaches).collect();
        let known = self.links.iter().position(|known| *known == links);
        known.unwrap_or_else(|| {
            self.links.push(links);
            self.links.len() - 1
        }) as u32
    }

    fn stencil(
        &mut self,
        mask: &Mask,
        scene: &Scene,
        anchor: DVec3,
        diagnostics: &Diagnostics,
    ) -> Result<Stencil> {
        let space = |space: DAffine3| {
            Affine::from_columns((space * DAffine3::from_translation(anchor)).to_cols_array())
        };
        Ok(match mask {
            Mask::Region(region) => Stencil {
                space: space(region.space),
                kind: match region.shape {
                    RegionShape::Box => kind::BOX,
                    RegionShape::Sphere => kind::SPHERE,
                    RegionShape::Cylinder => kind::CYLINDER,
                },
                softness: region.softness,
                values: region.values.map(|value| value.to_array().into()),
                first: 0,
                size: [0; 2],
                wrap: 0,
            },
            Mask::Cucoloris(own) => {
                let (image, first) =
                    (scene[own.image].load(diagnostics)?, self.texels.len() as u32);
                let texel =
                    |at| Rgb::from(Vec3::from_slice(&image.linear(at)).max(Vec3::ZERO).to_array());
                self.texels.extend((0..image.width as usize * image.height as usize).map(texel));
                Stencil {
                    space: space(own.space),
                    kind: if own.is_perspective { kind::PERSPECTIVE } else { kind::PARALLEL },
                    softness: 0.0,
                    values: [1.0 - own.strength, 1.0].map(Rgb::all),
                    first,
                    size: [image.width, image.height],
                    wrap: match own.wrap {
                        Wrap::Repeat => wrap::REPEAT,
                        Wrap::Clamp => wrap::CLAMP,
                        Wrap::Black => wrap::BLACK,
                        Wrap::Mirror => wrap::MIRROR,
                    },
                }
            }
        })
    }

    /// How many audiences there are.
    pub(crate) fn audiences(&self) -> usize {
        self.links.len()
    }

    /// The one that most objects are in.
    pub(crate) fn chief_audience(&self) -> u32 {
        self.chief_audience
    }

    /// Whether a `light` reaches an `audience`.
    pub(crate) fn is_linked(&self, light: u32, audience: usize) -> bool {
        self.links[audience][self.of_lights[light as usize] as usize]
    }

    /// What the kernels read.
    pub fn view(&self) -> kernel::Art<'_> {
        let Self {
            roles, of_materials, of_media, of_lights, pairs, factors, stencils, texels, ..
        } = self;
        kernel::Art { roles, of_materials, of_media, of_lights, pairs, factors, stencils, texels }
    }
}
