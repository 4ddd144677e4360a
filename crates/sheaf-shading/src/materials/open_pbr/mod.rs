//! The production surface as one closure, without the layers that it does not use.
//!
//! Invariant: whatever does not depend on the view is worked out in the graph, where it folds away
//! if the parameters are constant. Whether a weight is the constant 0 or 1 shapes the program.

mod covers;
mod formulas;

use sheaf_kernel::closure::layers::{
    ClearLayer, Facets, FuzzLayer, Layers, MetalLayer, SubsurfaceLayer,
};
use sheaf_kernel::closure::{Model, method};
use sheaf_kernel::shader::{Math, Op, SKIN, SNOW};
use sheaf_scene::{OpenPbr, SubsurfaceMethod, Value};

use super::Excess;
use super::graph::{Node, Wire};
use super::surfaces::Lowering;

const DISPERSION: &str = "dispersion is left out: every colour refracts by specular_ior";

/// A weight from 0 to 1; `None` if it is 0 everywhere.
type Share = Option<Wire>;

/// What the layers of one surface have in common.
struct Base<'a> {
    parameters: &'a OpenPbr,
    /// The base's normal, and the surface's own.
    normals: [[Wire; 3]; 2],
    metal: Share,
    /// The clear share of the dielectric.
    clear: Share,
    /// The coat's coverage and index.
    coat: Option<[Wire; 2]>,
    /// `specular_weight`.
    weight: Wire,
    /// `specular_ior`, relative to what is around the object.
    ior: Wire,
}

impl Lowering<'_> {
    /// The model of a surface whose own normal is `surface`, and the normal of its base.
    pub fn open_pbr(
        &mut self,
        parameters: &OpenPbr,
        surface: [Wire; 3],
    ) -> Result<(Model, [Wire; 3]), Excess> {
        let base = self.base(parameters, surface)?;
        let (mut layers, normal) = (Layers::default(), base.normals[0]);
        let has_dielectric = !self.is_whole(base.metal);
        if has_dielectric && !self.is_whole(base.clear) {
            self.diffuse(parameters, &mut layers)?;
        }
        if let Some(share) = self.share(parameters.fuzz_weight)? {
            let colour = self.colour(parameters.fuzz_color)?;
            let roughness = self.number(parameters.fuzz_roughness)?;
            layers.fuzz = FuzzLayer { share: self.keep(share), colour, roughness };
        }
        let film = self.film_share(parameters)?;
        let mut matte = Layers::default();
        matte.diffuse.colour = layers.diffuse.colour;
        let is_bare = base.coat.is_none() && [base.metal, base.clear, film] == [None; 3];
        if is_bare && layers == matte && self.is_nothing(base.weight) {
            return Ok((Model::Diffuse { reflectance: matte.diffuse.colour }, normal));
        }

        let roughness = self.specular(&base, &mut layers)?;
        let coated = has_dielectric.then(|| self.dielectric(&base));
        if let Some(ior) = coated {
            layers.ior = self.keep(ior);
        }
        if let Some(share) = base.metal {
            let colour = self.base_colour(parameters)?.map(|channel| self.keep(channel));
            layers.metal =
                MetalLayer { share: self.keep(share), colour, weight: self.keep(base.weight) };
        }
        if let Some(share) = base.clear {
            self.clear(&base, share, &mut layers)?;
        }
        if let Some(share) = film {
            self.film(&base, share, &mut layers)?;
        }
        if let Some(coat) = base.coat {
            layers.coat = self.coat_layer(&base, coat, (roughness, coated), &layers.facets)?;
        }
        Ok((Model::OpenPbr(layers), normal))
    }

    fn base<'p>(
        &mut self,
        parameters: &'p OpenPbr,
        surface: [Wire; 3],
    ) -> Result<Base<'p>, Excess> {
        let normals = [self.normal(parameters.normal, surface)?, surface];
        let metal = self.share(parameters.base_metalness)?;
        let clear =
            if self.is_whole(metal) { None } else { self.share(parameters.transmission_weight)? };
        let mut ior = self.wire(parameters.specular_ior)?;
        if clear.is_some() && !parameters.thin_walled {
            ior = self.relative(ior);
        }
        let coat = match self.share(parameters.coat_weight)? {
            Some(share) => Some([share, self.wire(parameters.coat_ior)?]),
            None => None,
        };
        let weight = self.wire(parameters.specular_weight)?;
        Ok(Base { parameters, normals, metal, clear, coat, weight, ior })
    }

    /// The diffuse base, and the subsurface that is blended with it.
    fn diffuse(&mut self, parameters: &OpenPbr, layers: &mut Layers) -> Result<(), Excess> {
        let mut colour = self.base_colour(parameters)?;
        if let Some(share) = self.share(parameters.subsurface_weight)? {
            let scattered = self.unit_colour(parameters.subsurface_color)?;
            colour = colour.map(|channel| self.graph.clamp(channel, 0.0, 1.0));
            if parameters.thin_walled {
                colour = self.graph.lerp(colour, scattered, share);
                let anisotropy = self.wire(parameters.subsurface_scatter_anisotropy)?;
                let forward = self.graph.affine(anisotropy, 0.5, 0.5);
                let forward = self.graph.clamp(forward, 0.0, 1.0);
                let through = self.graph.multiply(share, forward);
                layers.diffuse.transmitted = [0, 1, 2].map(|at| {
                    let transmitted = self.graph.multiply(scattered[at], through);
                    let part = self.graph.math(Math::Divide, [transmitted, colour[at]]);
                    self.keep(part)
                });
            } else {
                let left = self.graph.affine(share, -1.0, 1.0);
                colour = colour.map(|channel| self.graph.multiply(channel, left));
                layers.subsurface = self.subsurface(parameters, share, scattered)?;
            }
        }
        layers.diffuse.colour = colour.map(|channel| self.keep(channel));
        if let Some(roughness) = self.share(parameters.base_diffuse_roughness)? {
            layers.diffuse.roughness = self.keep(roughness);
        }
        Ok(())
    }

    fn subsurface(
        &mut self,
        parameters: &OpenPbr,
        share: Wire,
        colour: [Wire; 3],
    ) -> Result<SubsurfaceLayer, Excess> {
        let (method, flag) = match parameters.subsurface_method.unwrap_or(self.subsurface_method) {
            SubsurfaceMethod::Walk => (method::WALK, SKIN),
            SubsurfaceMethod::Diffusion => (method::DIFFUSION, SKIN),
            SubsurfaceMethod::Snow => (method::SNOW, SNOW),
        };
        self.lowered.flags |= flag;
        let (radius, method) =
            (self.wire(parameters.subsurface_radius)?, self.graph.literal(method));
        let scales = self.textures.colour(self.graph, parameters.subsurface_radius_scale)?;
        let distance = scales.map(|scale| self.graph.multiply(scale, radius));
        Ok(SubsurfaceLayer {
            share: self.keep(share),
            colour: colour.map(|channel| self.keep(channel)),
            distance: distance.map(|channel| self.keep(channel)),
            anisotropy: self.number(parameters.subsurface_scatter_anisotropy)?,
            method: self.keep(method),
        })
    }

    /// The base's facets and their tint. Returns their roughness, before the coat adds to it.
    fn specular(&mut self, base: &Base, layers: &mut Layers) -> Result<Wire, Excess> {
        let parameters = base.parameters;
        let own = self.unit(parameters.specular_roughness)?;
        let mut roughness = own;
        if let Some([share, _]) = base.coat
            && let Some(coat) = self.share(parameters.coat_roughness)?
        {
            roughness = formulas::roughened(self.graph, own, coat, share);
        }
        let anisotropy = parameters.specular_roughness_anisotropy;
        layers.facets = self.facets(roughness, anisotropy, parameters.tangent)?;
        layers.tint = self.colour(parameters.specular_color)?;
        Ok(own)
    }

    fn facets(
        &mut self,
        roughness: Wire,
        anisotropy: Value,
        tangent: Option<Value>,
    ) -> Result<Facets, Excess> {
        let alpha = self.graph.multiply(roughness, roughness);
        let mut facets = Facets { alpha: [self.keep(alpha); 2], ..Facets::default() };
        if !self.is_nothing(roughness)
            && let Some(anisotropy) = self.share(anisotropy)?
        {
            facets.alpha =
                formulas::widths(self.graph, alpha, anisotropy).map(|width| self.keep(width));
            if let Some(tangent) = tangent {
                facets.tangent = self.colour(tangent)?;
            }
        }
        Ok(facets)
    }

    /// The index that gives the dielectric its reflectance.
    fn dielectric(&mut self, base: &Base) -> Wire {
        let ior =
            base.coat.map_or(base.ior, |coat| formulas::under_coat(self.graph, base.ior, coat));
        formulas::modulated(self.graph, ior, base.weight)
    }

    fn clear(&mut self, base: &Base, share: Wire, layers: &mut Layers) -> Result<(), Excess> {
        let parameters = base.parameters;
        let ior = formulas::modulated(self.graph, base.ior, base.weight);
        let (share, ior) = (self.keep(share), self.keep(ior));
        if parameters.thin_walled {
            layers.pane =
                ClearLayer { share, ior, colour: self.colour(parameters.transmission_color)? };
            return Ok(());
        }
        // Where there is a depth, the colour is that of the inside, and the surface has none.
        let depth = self.wire(parameters.transmission_depth)?;
        let [zero, one] = [0.0, 1.0].map(|number| self.graph.literal(number));
        let is_deep = self.graph.math(Math::Less, [zero, depth]);
        let colour =
            self.textures.colour(self.graph, parameters.transmission_color)?.map(|channel| {
                let tint = self.graph.math(Math::Select, [channel, one, is_deep]);
                self.keep(tint)
            });
        layers.glass = ClearLayer { share, ior, colour };

        let is_used = |value: Value| value.constant().is_none_or(|value| value.max_element() > 0.0);
        if is_used(parameters.transmission_dispersion_scale) {
            self.remark(DISPERSION);
        }
        Ok(())
    }

    /// The unit normal that is `given`, or else the surface's own.
    fn normal(&mut self, given: Option<Value>, surface: [Wire; 3]) -> Result<[Wire; 3], Excess> {
        let Some(given) = given else { return Ok(surface) };
        let normal = self.textures.colour(self.graph, given)?;
        let is_whole = normal == Wire::outputs(normal[0].node())[..3];
        Ok(match self.graph.nodes()[normal[0].node()] {
            Node::Operation(source)
                if is_whole && matches!(source.op, Op::Normal | Op::NormalMap | Op::Bump) =>
            {
                normal
            }
            _ => formulas::settled(self.graph, normal, surface),
        })
    }

    fn base_colour(&mut self, parameters: &OpenPbr) -> Result<[Wire; 3], Excess> {
        let colour = self.textures.colour(self.graph, parameters.base_color)?;
        let weight = self.unit(parameters.base_weight)?;
        let is_plain = self.is_whole(Some(weight));
        Ok(colour
            .map(|channel| if is_plain { channel } else { self.graph.multiply(channel, weight) }))
    }

    fn wire(&mut self, value: Value) -> Result<Wire, Excess> {
        self.textures.number(self.graph, value)
    }

    fn unit(&mut self, value: Value) -> Result<Wire, Excess> {
        let number = self.wire(value)?;
        Ok(self.graph.clamp(number, 0.0, 1.0))
    }

    fn unit_colour(&mut self, value: Value) -> Result<[Wire; 3], Excess> {
        Ok(self
            .textures
            .colour(self.graph, value)?
            .map(|channel| self.graph.clamp(channel, 0.0, 1.0)))
    }

    fn share(&mut self, value: Value) -> Result<Share, Excess> {
        let share = self.unit(value)?;
        Ok(Some(share).filter(|&share| !self.is_nothing(share)))
    }

    fn is_nothing(&self, wire: Wire) -> bool {
        self.graph.constant(wire).is_some_and(|number| number <= 0.0)
    }

    fn is_whole(&self, share: Share) -> bool {
        share.is_some_and(|share| self.graph.constant(share) == Some(1.0))
    }

    fn remark(&mut self, remark: &'static str) {
        if !self.lowered.remarks.contains(&remark) {
            self.lowered.remarks.push(remark);
        }
    }
}
