//! Production surfaces to test.

use std::vec;
use std::vec::Vec;

use sheaf_math::Vec3;

use super::{GOLD, Material, Model, TILTED};
use crate::closure::layers::{ClearLayer, Facets, FuzzLayer, Layers, MetalLayer};

/// The parameters of a production surface. A share of 0 leaves its layer out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Look {
    /// That of the diffuse base, the metal, the glass and the fuzz.
    pub colour: [f32; 3],
    pub dust: f32,
    pub translucency: f32,
    pub alpha: [f32; 2],
    pub tangent: Option<Vec3>,
    pub ior: f32,
    pub tint: [f32; 3],
    pub metal: f32,
    pub metal_index: [[f32; 3]; 2],
    pub clear: f32,
    pub thin: bool,
    /// Coverage, thickness and index.
    pub film: [f32; 3],
    pub coat: f32,
    pub coat_ior: f32,
    pub coat_alpha: [f32; 2],
    pub coat_depth: [f32; 3],
    pub coat_normal: Option<Vec3>,
    /// Coverage and roughness.
    pub fuzz: [f32; 2],
}

/// Smooth white plastic.
pub(super) const WHITE: Look = Look {
    colour: [1.0; 3],
    dust: 0.0,
    translucency: 0.0,
    alpha: [0.0; 2],
    tangent: None,
    ior: 1.5,
    tint: [1.0; 3],
    metal: 0.0,
    metal_index: [[5e-6; 3], [1.0; 3]],
    clear: 0.0,
    thin: false,
    film: [0.0; 3],
    coat: 0.0,
    coat_ior: 1.6,
    coat_alpha: [0.0; 2],
    coat_depth: [0.0; 3],
    coat_normal: None,
    fuzz: [0.0; 2],
};

impl Material {
    fn facets(&mut self, [x, y]: [f32; 2]) -> Facets {
        let alpha = if x == y { [self.put([x])[0]; 2] } else { self.put([x, y]) };
        Facets { alpha, ..Facets::default() }
    }

    pub(super) fn open_pbr(self, look: Look) -> Self {
        self.with(|m| {
            let (colour, [ior, one]) = (m.put(look.colour), m.put([look.ior, 1.0]));
            let (facets, tint) = (m.facets(look.alpha), m.put(look.tint));
            let mut layers = Layers { facets, ior, tint, ..Layers::default() };
            layers.diffuse.colour = colour;
            if let Some(tangent) = look.tangent {
                layers.facets.tangent = m.put(tangent.to_array());
            }
            if look.dust > 0.0 {
                [layers.diffuse.roughness] = m.put([look.dust]);
            }
            if look.translucency > 0.0 {
                layers.diffuse.transmitted = m.put([look.translucency; 3]);
            }
            if look.metal > 0.0 {
                layers.metal = MetalLayer { share: m.put([look.metal])[0], colour, weight: one };
            }
            if look.clear > 0.0 {
                let layer = if look.thin { &mut layers.pane } else { &mut layers.glass };
                *layer = ClearLayer { share: m.put([look.clear])[0], colour, ior };
            }
            if look.film[0] > 0.0 {
                let (film, [share, thickness, index]) = (&mut layers.film, m.put(look.film));
                (film.share, film.thickness, film.iors) = (share, thickness, [one, index, ior]);
                [film.eta, film.k] = look.metal_index.map(|part| m.put(part));
            }
            if look.coat > 0.0 {
                let coat = &mut layers.coat;
                [coat.share, coat.ior, coat.returned] = m.put([look.coat, look.coat_ior, 0.6]);
                (coat.darkening, coat.base_roughness) = (one, one);
                (coat.facets, coat.optical_depth) =
                    (m.facets(look.coat_alpha), m.put(look.coat_depth));
                if let Some(normal) = look.coat_normal {
                    coat.normal = m.put(normal.to_array());
                }
            }
            if look.fuzz[0] > 0.0 {
                let [share, roughness] = m.put(look.fuzz);
                layers.fuzz = FuzzLayer { share, colour, roughness };
            }
            Model::OpenPbr(layers)
        })
    }
}

/// Every layer, smooth and rough, alone and together.
pub(super) fn looks() -> Vec<Look> {
    let red = Look { colour: [0.8, 0.3, 0.1], tint: [0.9, 1.0, 0.7], metal_index: GOLD, ..WHITE };
    let rough = Look { alpha: [0.3; 2], ..red };
    let (brushed, tangent) = ([0.6, 0.2], Some(Vec3::new(1.0, 2.0, 0.5)));
    let covered = Look { coat: 0.8, coat_depth: [0.1, 0.2, 0.4], fuzz: [0.7, 0.5], ..rough };
    let all = Look { metal: 0.3, clear: 0.5, film: [0.8, 0.3, 1.8], dust: 0.5, ..covered };
    vec![
        Look { metal: 0.4, ..red },
        Look { ior: 0.8, dust: 1.0, ..rough },
        Look { metal: 1.0, alpha: brushed, tangent, ..red },
        Look { clear: 1.0, film: [1.0, 0.4, 1.3], ..red },
        Look { clear: 1.0, alpha: brushed, ..red },
        Look { clear: 1.0, thin: true, ..red },
        Look { clear: 0.6, thin: true, translucency: 0.4, alpha: [0.6; 2], ..red },
        Look { coat_alpha: [0.4, 0.2], coat_normal: Some(TILTED), ..covered },
        all,
    ]
}
