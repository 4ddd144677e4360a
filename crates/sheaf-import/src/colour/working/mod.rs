//! The last step of a load: from Rec. 709 to the working space.
//!
//! Invariant: what is seen directly keeps its colour, so a product is converted as a whole. Greys,
//! and values that are not colours, keep their bits.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Mat3, Vec3};
use sheaf_scene::{
    Asset, Coat, Diagnostics, Emission, Image, Light, LightControls, LightKind, Mask, Math,
    Meaning, Medium, Metal, Pixels, Primaries, Rgb, Scene, Surface, TextureId, Value,
};

/// Converts every colour that transport multiplies. Constants lose what lies outside the space.
pub(crate) fn convert(scene: &mut Scene, diagnostics: &Diagnostics) {
    let matrix = Primaries::REC_709.matrix_to(scene.settings.working_space.primaries());
    let (mut materials, mut lights) = (scene.materials.split_off(0), scene.lights.split_off(0));
    let mut media = scene.media.split_off(0);
    let mut pass = Pass {
        scene,
        diagnostics,
        matrix,
        place: "".into(),
        textures: HashMap::new(),
        surfaces: HashMap::new(),
    };
    for material in &mut materials {
        pass.place = material.name.clone();
        pass.surface(&mut material.surface);
        if let Some(emission) = &mut material.emission {
            pass.emission(emission);
        }
    }
    lights.iter_mut().for_each(|light| pass.light(light));
    media.iter_mut().for_each(|medium| pass.medium(medium));
    let mut art = std::mem::take(&mut pass.scene.art);
    pass.art(&mut art);
    (scene.materials, scene.lights, scene.media, scene.art) = (materials, lights, media, art);
}

struct Pass<'a> {
    scene: &'a mut Scene,
    diagnostics: &'a Diagnostics,
    matrix: Mat3,
    /// The name of what is being converted.
    place: Arc<str>,
    textures: HashMap<TextureId, Value>,
    /// Each shared surface and its conversion. Holding the first keeps its address from reuse.
    surfaces: HashMap<*const Surface, [Arc<Surface>; 2]>,
}

impl Pass<'_> {
    fn constant(&self, colour: Rgb) -> Rgb {
        if is_grey(colour) {
            return colour;
        }
        let colour = self.matrix * colour;
        if colour.min_element() < -1e-3 * colour.max_element().abs() {
            let message =
                "a colour outside the working space has its negative channels set to zero";
            self.diagnostics.warn(&self.place, message);
        }
        colour.max(Rgb::ZERO)
    }

    fn value(&mut self, value: &mut Value) {
        *value = match *value {
            Value::Constant(colour) => self.constant(colour).into(),
            Value::Texture(id) => *self
                .textures
                .entry(id)
                .or_insert_with(|| self.scene.transform(self.matrix, *value)),
        };
    }

    /// Converts `tint`, and gives the matrix for the pattern that it multiplies.
    fn tint(&self, tint: &mut Rgb) -> Mat3 {
        let before = std::mem::replace(tint, self.constant(*tint));
        if is_grey(before) || self.matrix == Mat3::IDENTITY {
            return self.matrix;
        }
        let undo = tint.map(|channel| if channel.is_normal() { channel.recip() } else { 0.0 });
        Mat3::from_diagonal(undo) * self.matrix * Mat3::from_diagonal(before)
    }

    /// It recurses as deep as mixes nest, which the readers limit.
    fn surface(&mut self, surface: &mut Surface) {
        match surface {
            Surface::OpenPbr(parameters) => {
                let colours =
                    parameters.values_mut().filter(|(of, _)| of.meaning == Meaning::Colour);
                colours.for_each(|(_, value)| self.value(value));
            }
            Surface::Diffuse { reflectance, coat } => {
                self.value(reflectance);
                self.coat(coat);
            }
            Surface::Translucent { reflectance, transmittance } => {
                self.value(reflectance);
                self.value(transmittance);
            }
            Surface::Conductor { metal, coat, .. } => {
                match metal {
                    Metal::Reflectance(colour) => self.value(colour),
                    // Each is a spectrum averaged over a channel, as a colour is.
                    Metal::Index { eta, k } => {
                        [eta, k].into_iter().for_each(|part| self.value(part))
                    }
                }
                self.coat(coat);
            }
            Surface::Mix { surfaces, .. } => surfaces.iter_mut().for_each(|part| self.shared(part)),
            Surface::Relief(_, inner) => self.shared(inner),
            Surface::Hair(own) => {
                own.tints.iter_mut().for_each(|tint| self.value(tint));
                if self.matrix != Mat3::IDENTITY && !own.absorption.constant().is_some_and(is_grey)
                {
                    let mut colour = crate::surfaces::hair::colour_of(self.scene, own);
                    self.value(&mut colour);
                    crate::surfaces::hair::dye(self.scene, own, colour);
                }
            }
            Surface::Intangible | Surface::Dielectric { .. } | Surface::ThinDielectric { .. } => {}
        }
    }

    fn shared(&mut self, surface: &mut Arc<Surface>) {
        let address = Arc::as_ptr(surface);
        if !self.surfaces.contains_key(&address) {
            let mut converted = Surface::clone(surface);
            self.surface(&mut converted);
            self.surfaces.insert(address, [surface.clone(), converted.into()]);
        }
        *surface = self.surfaces[&address][1].clone();
    }

    /// The colour of a coat is what it lets through.
    fn coat(&mut self, coat: &mut Option<Coat>) {
        let Some(Coat { optical_depth: depth, .. }) = coat else { return };
        if self.matrix == Mat3::IDENTITY || depth.constant().is_some_and(is_grey) {
            return;
        }
        let exponent = self.scene.multiply(*depth, -1.0);
        let mut kept = self.scene.math(Math::Exp, [exponent]);
        self.value(&mut kept);
        let kept = self.scene.math(Math::Max, [kept, f32::MIN_POSITIVE.into()]);
        let exponent = self.scene.math(Math::Log, [kept]);
        *depth = self.scene.multiply(exponent, -1.0);
    }

    fn emission(&mut self, emission: &mut Emission) {
        let Emission { radiance, pattern, controls, .. } = emission;
        match pattern.constant() {
            Some(grey) if is_grey(grey) => *radiance = self.constant(*radiance),
            Some(colour) => (*radiance, *pattern) = (self.constant(*radiance * colour), 1.0.into()),
            None => {
                let matrix = self.tint(radiance);
                *pattern = self.scene.transform(matrix, *pattern);
            }
        }
        self.controls(controls);
    }

    /// The rates convert as colours do, which is exact where the medium is thin.
    fn medium(&mut self, medium: &mut Medium) {
        self.place = medium.name.clone();
        self.value(&mut medium.emission);
        if self.matrix == Mat3::IDENTITY || medium.extinction.constant().is_some_and(is_grey) {
            return self.value(&mut medium.albedo);
        }
        let mut scattering = self.scene.multiply(medium.extinction, medium.albedo);
        self.value(&mut scattering);
        self.value(&mut medium.extinction);
        let extinction = self.scene.math(Math::Max, [medium.extinction, f32::MIN_POSITIVE.into()]);
        medium.albedo = self.scene.math(Math::Divide, [scattering, extinction]);
    }

    fn light(&mut self, light: &mut Light) {
        self.place = light.name.clone();
        let matrix = self.tint(&mut light.colour);
        if let LightKind::Dome { image: Some(dome) } = &mut light.kind
            && matrix != Mat3::IDENTITY
        {
            // A new image, because a material may read the old one.
            dome.image = self.scene.add_image(transformed(self.scene[dome.image].clone(), matrix));
        }
        self.controls(&mut light.controls);
    }

    /// A tint converts as a reflectance does.
    fn art(&mut self, art: &mut sheaf_scene::Art) {
        self.place = "a lighter's control".into();
        art.modifiers
            .iter_mut()
            .for_each(|modifier| modifier.factor = self.constant(modifier.factor));
        for (_, mask) in &mut art.masks {
            match mask {
                Mask::Region(region) => {
                    region.values = region.values.map(|value| self.constant(value))
                }
                Mask::Cucoloris(own) if self.matrix != Mat3::IDENTITY => {
                    own.image = self
                        .scene
                        .add_image(transformed(self.scene[own.image].clone(), self.matrix))
                }
                Mask::Cucoloris(_) => {}
            }
        }
    }

    fn controls(&self, controls: &mut LightControls) {
        if let Some(shaping) = controls.shaping.as_mut().filter(|it| !is_grey(it.focus_tint)) {
            Arc::make_mut(shaping).focus_tint = self.constant(shaping.focus_tint);
        }
    }
}

fn is_grey(colour: Rgb) -> bool {
    colour.x == colour.y && colour.y == colour.z
}

/// `source`, with `matrix` applied to its linear colours.
fn transformed(source: Asset<Image>, matrix: Mat3) -> Asset<Image> {
    crate::assets::derived(&source, format_args!("times {matrix}"), 3, move |image, _| {
        let texel = |index| {
            let [r, g, b, alpha] = image.linear(index);
            (matrix * Vec3::new(r, g, b)).max(Vec3::MIN).min(Vec3::MAX).extend(alpha).to_array()
        };
        let pixels = (0..image.width as usize * image.height as usize).map(texel).collect();
        Ok(Image { pixels: Pixels::Floats(pixels), ..*image })
    })
}
