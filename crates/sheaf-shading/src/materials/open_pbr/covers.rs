//! The film and the coat of the production surface.
//!
//! Invariant: a coat has a frame of its own only if the base's would not do.

use sheaf_kernel::closure::Register;
use sheaf_kernel::closure::layers::{CoatLayer, Facets, Layers};
use sheaf_kernel::shader::Math;
use sheaf_scene::{OpenPbr, Value};

use super::{Base, Share, formulas};
use crate::materials::Excess;
use crate::materials::graph::Wire;
use crate::materials::surfaces::Lowering;

impl Lowering<'_> {
    /// A film of no thickness is no film.
    pub(super) fn film_share(&mut self, parameters: &OpenPbr) -> Result<Share, Excess> {
        let Some(share) = self.share(parameters.thin_film_weight)? else { return Ok(None) };
        let thickness = self.wire(parameters.thin_film_thickness)?;
        Ok((!self.is_nothing(thickness)).then(|| formulas::faded(self.graph, share, thickness)))
    }

    pub(super) fn film(
        &mut self,
        base: &Base,
        share: Wire,
        layers: &mut Layers,
    ) -> Result<(), Excess> {
        let (parameters, air) = (base.parameters, self.graph.literal(1.0));
        let above =
            base.coat.map_or(air, |[share, ior]| self.graph.math(Math::Lerp, [air, ior, share]));
        let ratio = self.graph.math(Math::Divide, [base.ior, above]);
        let ratio = formulas::modulated(self.graph, ratio, base.weight);
        let iors = [above, self.wire(parameters.thin_film_ior)?, self.graph.multiply(ratio, above)];
        layers.film.share = self.keep(share);
        layers.film.thickness = self.number(parameters.thin_film_thickness)?;
        layers.film.iors = iors.map(|ior| self.keep(ior));
        if base.metal.is_some() {
            let (colour, tint) =
                (self.base_colour(parameters)?, self.unit_colour(parameters.specular_color)?);
            for at in 0..3 {
                let index = formulas::metal_index(self.graph, colour[at], tint[at]);
                [layers.film.eta[at], layers.film.k[at]] = index.map(|part| {
                    // The metal has its colour under the coat, as it does without a film.
                    let part = self.graph.multiply(part, above);
                    self.keep(part)
                });
            }
        }
        Ok(())
    }

    /// `beneath` is the base's roughness, and the index of its dielectric.
    pub(super) fn coat_layer(
        &mut self,
        base: &Base,
        [share, ior]: [Wire; 2],
        beneath: (Wire, Option<Wire>),
        base_facets: &Facets,
    ) -> Result<CoatLayer, Excess> {
        let parameters = base.parameters;
        let roughness = self.unit(parameters.coat_roughness)?;
        let facets =
            self.facets(roughness, parameters.coat_roughness_anisotropy, parameters.coat_tangent)?;
        let returned = formulas::returned(self.graph, ior);
        let base_roughness = formulas::base_roughness(self.graph, beneath, base.metal);
        let [share, ior, returned, base_roughness] =
            [share, ior, returned, base_roughness].map(|wire| self.keep(wire));
        let darkening = self.number(parameters.coat_darkening)?;
        let mut layer = CoatLayer {
            share,
            ior,
            facets,
            darkening,
            returned,
            base_roughness,
            ..CoatLayer::default()
        };

        let normal = self.normal(parameters.coat_normal, base.normals[1])?;
        let has_tangent =
            base_facets.is_anisotropic() && parameters.tangent == parameters.coat_tangent;
        if normal != base.normals[0] || (facets.is_anisotropic() && !has_tangent) {
            layer.normal = normal.map(|axis| self.keep(axis));
        }
        if parameters.coat_color != Value::from(1.0) {
            layer.optical_depth = self.optical_depth(parameters.coat_color)?;
        }
        Ok(layer)
    }

    fn optical_depth(&mut self, colour: Value) -> Result<[Register; 3], Excess> {
        Ok(self.textures.colour(self.graph, colour)?.map(|channel| {
            let logarithm = self.graph.math(Math::Log, [channel]);
            let depth = self.graph.affine(logarithm, -1.0, 0.0);
            self.keep(depth)
        }))
    }
}
