//! Textures as graph nodes, by pbrt-v4's definitions (`textures.h`).
//!
//! Invariant: a texture is lowered once for each site, without recursion, and the inputs that need
//! most registers go first, so that a chain of any length needs few.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use sheaf_kernel::lattice::{Lattice, Pattern};
use sheaf_kernel::shader::{Math, Op};
use sheaf_kernel::texture::{self, Filter, Lookup};
use sheaf_scene::{
    Channel, Interpolation, Noise, PTEX, PtexId, Space, Texture, TextureId, Tiles, Value, Varying,
    Wrap,
};

use super::graph::{Graph, Pose, Wire};
use super::images::Entry;
use super::mapping::{Coordinates, Periodic, Site};
use super::slopes::Slopes;
use super::{Context, Excess, MATERIAL_OPERATIONS, survey};

/// The textures that have been evaluated at one site.
pub struct Textures<'a> {
    context: &'a Context<'a>,
    site: Site,
    lowered: HashMap<TextureId, [Wire; 3]>,
    slopes: [Slopes; 2],
    /// They are differenced for a bump, so they have to be continuous.
    is_height: bool,
    /// They are a surface's, whose faults are reported.
    are_vetted: bool,
}

impl<'a> Textures<'a> {
    /// Textures at the shading point. Unless `filtered`, they ignore the footprint.
    pub fn new(graph: &mut Graph, context: &'a Context, filtered: bool) -> Self {
        let site = Site::new(graph, context.anchor, filtered);
        Self::at(context, site, false)
    }

    /// The same for a surface, which is told where they are not finite.
    pub fn vetted(graph: &mut Graph, context: &'a Context, filtered: bool) -> Self {
        Self { are_vetted: true, ..Self::new(graph, context, filtered) }
    }

    /// Textures of a displacement, which are continuous like those of a bump.
    pub fn at_rest(graph: &mut Graph, context: &'a Context) -> Self {
        Self::at(context, Site::new(graph, DVec3::ZERO, true), true)
    }

    fn at(context: &'a Context, site: Site, is_height: bool) -> Self {
        Self {
            context,
            site,
            lowered: HashMap::new(),
            slopes: [0, 1].map(Slopes::along),
            is_height,
            are_vetted: false,
        }
    }

    /// `normal`, tilted as if the surface rose by `height`. Within another bump's height, where
    /// only a difference is wanted, it stays as it is.
    pub fn bump(
        &mut self,
        graph: &mut Graph,
        normal: [Wire; 3],
        height: Value,
    ) -> Result<[Wire; 3], Excess> {
        if self.is_height {
            return Ok(normal);
        }
        let steps: [Wire; 2] = graph.apply(Op::BumpSteps, &[]);
        let mut heights =
            Self { are_vetted: self.are_vetted, ..Self::at(self.context, self.site, true) };
        let (here, mut slopes) = (heights.number(graph, height)?, steps);
        for (axis, step) in steps.into_iter().enumerate() {
            let there = Self::at(self.context, self.site.shifted(graph, axis, step), true)
                .number(graph, height)?;
            let rise = graph.math(Math::Subtract, [there, here]);
            slopes[axis] = graph.math(Math::Divide, [rise, step]);
        }
        Ok(graph.apply(Op::Bump, &[&normal[..], &slopes].concat()))
    }

    /// `value`, where a number is wanted.
    pub fn number(&mut self, graph: &mut Graph, value: Value) -> Result<Wire, Excess> {
        let colour = self.colour(graph, value)?;
        Ok(graph.math(Math::Mean, colour))
    }

    /// `value`, where a colour is wanted.
    pub fn colour(&mut self, graph: &mut Graph, value: Value) -> Result<[Wire; 3], Excess> {
        let mut pending = Vec::new();
        if let Value::Texture(id) = value {
            pending.push(id);
        }
        loop {
            if graph.nodes().len() > MATERIAL_OPERATIONS {
                return Err(Excess::Operations);
            }
            let Some(&id) = pending.last() else {
                let colour = self.ready(graph, value);
                return Ok(if self.are_vetted { graph.vetted(colour) } else { colour });
            };
            let texture = &self.context.scene[id];
            let mut inputs = survey::inputs(texture);
            inputs.retain(|input| !self.lowered.contains_key(input));
            if inputs.is_empty() {
                pending.pop();
                if !self.lowered.contains_key(&id) {
                    let is_timed = self.context.scene.settings.inspection.profiles
                        || matches!(
                            texture,
                            Texture::Image { .. } | Texture::Lookup { .. } | Texture::Ptex { .. }
                        );
                    let outer = std::mem::replace(&mut graph.origin, is_timed.then_some(id));
                    let colour = self.lower(graph, id)?;
                    graph.origin = outer;
                    self.lowered.insert(id, colour);
                }
            } else {
                inputs.sort_by_key(|input| self.context.needs[input.0 as usize]);
                pending.extend(inputs);
            }
        }
    }

    /// A constant, or a texture that has been lowered.
    fn ready(&self, graph: &mut Graph, value: Value) -> [Wire; 3] {
        match value {
            Value::Constant(colour) => colour.to_array().map(|channel| graph.parameter(channel)),
            Value::Texture(id) => self.lowered[&id],
        }
    }

    fn blend(&self, graph: &mut Graph, a: Value, b: Value, amount: Wire) -> [Wire; 3] {
        let [a, b] = [a, b].map(|value| self.ready(graph, value));
        graph.lerp(a, b, amount)
    }

    /// The same, but a constant grey is one number, so that arithmetic on numbers is done once.
    fn argument(&self, graph: &mut Graph, value: Value) -> [Wire; 3] {
        match value.constant().map(|colour| colour.to_array()) {
            Some([r, g, b]) if r == g && g == b => [graph.parameter(r); 3],
            _ => self.ready(graph, value),
        }
    }

    /// How much `coordinate` changes across the footprint.
    fn width(&mut self, graph: &mut Graph, coordinate: Wire) -> Wire {
        if !self.site.filtered {
            return graph.literal(0.0);
        }
        let widths: [Wire; 2] = graph.apply(Op::UvWidth, &[]);
        match [0, 1].map(|axis| {
            let slope = self.slopes[axis].of(graph, coordinate)?;
            Some(graph.multiply(slope, widths[axis]))
        }) {
            [None, None] => graph.literal(0.0),
            [Some(change), None] | [None, Some(change)] => graph.math(Math::Abs, [change]),
            [Some(u), Some(v)] => {
                let squared = graph.dot([u, v], [u, v]);
                graph.math(Math::Sqrt, [squared])
            }
        }
    }

    /// The texel of the texture `id`, which reads `tiles`.
    fn look_up(
        &self,
        graph: &mut Graph,
        (id, tiles): (TextureId, &Tiles),
        Coordinates { at: [s, t], width: [ds, dt] }: Coordinates<2>,
        (wrap, interpolation, channel): ([Wrap; 2], Interpolation, Channel),
    ) -> [Wire; 3] {
        let images = self.context.images;
        let entry = images.first_entry(tiles);
        let (wrap, [s, t, index]) = match tiles {
            Tiles::Single(_) => (wrap, [s, t, graph.parameter(entry.index as f32)]),
            Tiles::Udim(_) => {
                let [first, count] =
                    images.tiles_of(id).map(|number| graph.parameter(number as f32));
                ([Wrap::Clamp; 2], graph.apply(Op::Tile, &[s, t, first, count]))
            }
        };
        let wrap = wrap.map(|wrap| match wrap {
            Wrap::Repeat => texture::Wrap::Repeat,
            Wrap::Clamp => texture::Wrap::Clamp,
            Wrap::Black => texture::Wrap::Black,
            Wrap::Mirror => texture::Wrap::Mirror,
        });
        let (filter, alpha) = (self.filter(interpolation), reads_alpha(channel, entry));
        let inputs = [s, t, ds, dt, index];
        let lookup = Lookup { wrap, filter, alpha, dependent: graph.is_fetched(&inputs) };
        let texel = graph.apply(Op::Image(lookup), &inputs);
        channel_of(graph, texel, channel, alpha)
    }

    /// The texel of a per-face texture, or NaN where there is none.
    fn look_up_ptex(&mut self, graph: &mut Graph, ptex: PtexId, channel: Channel) -> [Wire; 3] {
        let entry = self.context.images.ptex_entry(ptex);
        let [u, v, face] = self.site.varying(graph, Varying::Primvar(PTEX.into()));
        let [du, dv] = [u, v].map(|at| self.width(graph, at));
        let (filter, alpha) = (self.filter(Interpolation::Linear), reads_alpha(channel, entry));
        let inputs = [u, v, face, du, dv, graph.parameter(entry.index as f32)];
        let texel = graph.apply(Op::Ptex { filter, alpha }, &inputs);
        channel_of(graph, texel, channel, alpha)
    }

    fn filter(&self, interpolation: Interpolation) -> Filter {
        match interpolation {
            Interpolation::Nearest => Filter::Nearest,
            _ if self.is_height || self.context.scene.settings.debug.trilinear => Filter::Trilinear,
            Interpolation::Linear => Filter::Quick,
        }
    }

    fn lower(&mut self, graph: &mut Graph, id: TextureId) -> Result<[Wire; 3], Excess> {
        Ok(match self.context.scene[id] {
            Texture::Math(math, arguments) => {
                let [a, b, c] = arguments.map(|value| self.argument(graph, value));
                [0, 1, 2].map(|at| graph.math_of(math, &[a[at], b[at], c[at]][..math.arguments()]))
            }
            Texture::Component(value, channel) => [self.ready(graph, value)[channel]; 3],
            Texture::Combine(parts) => parts.map(|part| self.ready(graph, part)[0]),
            Texture::Input(input) => self.site.input(graph, input),
            Texture::Primvar { ref name, is_direction, fallback } => {
                let is_mapped = is_direction && graph.pose != Pose::Rest;
                let kind = if is_mapped { Varying::Direction } else { Varying::Primvar };
                let (found, fallback) =
                    (self.site.varying(graph, kind(name.clone())), self.ready(graph, fallback));
                [0, 1, 2].map(|at| graph.math(Math::OrElse, [found[at], fallback[at]]))
            }
            Texture::Lookup { ref tiles, at, wrap, interpolation, channel } => {
                let [s, t, _] = self.ready(graph, at);
                let coordinates =
                    Coordinates { at: [s, t], width: [s, t].map(|at| self.width(graph, at)) };
                self.look_up(graph, (id, tiles), coordinates, (wrap, interpolation, channel))
            }
            Texture::Ptex { ptex, channel, fallback } => {
                let (found, fallback) =
                    (self.look_up_ptex(graph, ptex, channel), self.ready(graph, fallback));
                [0, 1, 2].map(|at| graph.math(Math::OrElse, [found[at], fallback[at]]))
            }
            Texture::PointCloud { cloud, at, radius, weight } => {
                let at = self.ready(graph, at);
                let [r, g, b, total] = self.context.clouds.lower(graph, cloud, radius, at);
                if weight { [total; 3] } else { [r, g, b] }
            }
            Texture::NormalMap { normal, local } => {
                let inputs = [normal, local].map(|value| self.ready(graph, value));
                graph.apply(Op::NormalMap, inputs.as_flattened())
            }
            Texture::Bump { normal, height } => {
                let normal = self.ready(graph, normal);
                self.bump(graph, normal, height)?
            }
            Texture::Image { image, mapping, wrap, interpolation, channel, scale, invert } => {
                let periodic = if wrap == Wrap::Repeat { Periodic::Yes } else { Periodic::No };
                let coordinates = self.site.flat(graph, mapping, periodic);
                let reading = ([wrap; 2], interpolation, channel);
                let texel = self.look_up(graph, (id, &Tiles::Single(image)), coordinates, reading);
                let scale = if scale == 1.0 { graph.literal(1.0) } else { graph.parameter(scale) };
                texel.map(|channel| {
                    let scaled = graph.multiply(channel, scale);
                    if !invert {
                        return scaled;
                    }
                    let inputs = [graph.complement(scaled), graph.literal(0.0)];
                    graph.math(Math::Max, inputs)
                })
            }
            Texture::Product(a, b) => {
                let [a, b] = [a, b].map(|value| self.ready(graph, value));
                [0, 1, 2].map(|channel| graph.multiply(a[channel], b[channel]))
            }
            Texture::Mix { a, b, amount } => {
                let amount = self.ready(graph, amount);
                let amount = graph.math(Math::Mean, amount);
                self.blend(graph, a, b, amount)
            }
            Texture::DirectionMix { a, b, direction } => {
                let direction = direction.to_array().map(|axis| graph.parameter(axis));
                let normal = graph.apply(Op::GeometricNormal, &[]);
                let cosine = graph.dot(normal, direction);
                let amount = graph.math(Math::Abs, [cosine]);
                self.blend(graph, b, a, amount)
            }
            Texture::Bilinear { mapping, corners: [a, b, c, d] } => {
                let [s, t] = self.site.flat(graph, mapping, Periodic::No).at;
                let (bottom, top) = (self.blend(graph, a, b, s), self.blend(graph, c, d, s));
                graph.lerp(bottom, top, t)
            }
            Texture::Checker { mapping, a, b } => {
                let coordinates = self.site.flat(graph, mapping, Periodic::Yes);
                let amount = checker(graph, coordinates);
                self.blend(graph, a, b, amount)
            }
            Texture::Checker3d { space, a, b } => {
                let coordinates = self.site.solid(graph, space, Periodic::Yes);
                let amount = checker(graph, coordinates);
                self.blend(graph, a, b, amount)
            }
            Texture::Dots { mapping, inside, outside } => {
                let at = self.site.flat(graph, mapping, Periodic::No).at;
                let [amount] = graph.apply(Op::Dots, &at);
                self.blend(graph, outside, inside, amount)
            }
            Texture::Fbm { space, octaves, roughness, turbulent } => {
                let point = self.noise_point(graph, space);
                [fbm(graph, point, octaves, roughness, turbulent); 3]
            }
            Texture::Noise { kind, at, planar } => self.lattice(graph, kind, at, planar),
            Texture::Windy { space } => {
                let point = self.noise_point(graph, space);
                let broad = point.map(|wire| graph.affine(wire, 0.1, 0.0));
                let wind = fbm(graph, broad, 3, 0.5, false);
                let strength = graph.math(Math::Abs, [wind]);
                let waves = fbm(graph, point, 6, 0.5, false);
                [graph.multiply(strength, waves); 3]
            }
            Texture::Marble { space, octaves, roughness, scale, variation } => {
                let scale = DAffine3::from_scale(DVec3::splat(scale.into()));
                let point = self.noise_point(graph, Space(scale * space.0));
                let noise = fbm(graph, point, octaves, roughness, false);
                let inputs = [noise, graph.parameter(variation), point[1]];
                let phase = graph.math(Math::MultiplyAdd, inputs);
                graph.apply(Op::Marble, &[phase])
            }
        })
    }

    fn lattice(&self, graph: &mut Graph, kind: Noise, at: Value, planar: bool) -> [Wire; 3] {
        let pattern = match kind {
            Noise::Pbrt => {
                let [x, y, z] = self.ready(graph, at);
                // A footprint this narrow leaves the one octave whole.
                let point = [x, y, z, graph.literal(0.125)];
                return [fbm(graph, point, 1, 0.0, false); 3];
            }
            Noise::Perlin => Pattern::Perlin,
            Noise::Perlin3 => Pattern::Perlin3,
            Noise::Cell => Pattern::Cell,
            Noise::Cell3 => Pattern::Cell3,
            Noise::Worley { .. } => Pattern::Worley,
            Noise::WorleyPoint { .. } => Pattern::WorleyPoint,
        };
        let mut inputs = self.ready(graph, at).to_vec();
        if let Some(jitter) = kind.jitter() {
            let jitter = self.argument(graph, jitter);
            inputs.push(graph.math(Math::Mean, jitter));
        }
        let noise = graph.apply(Op::Lattice(Lattice { pattern, planar }), &inputs);
        if matches!(kind, Noise::Perlin | Noise::Cell) { [noise[0]; 3] } else { noise }
    }

    /// The point in `space`, and the root mean square of the footprint's two axes there.
    fn noise_point(&self, graph: &mut Graph, space: Space) -> [Wire; 4] {
        let Coordinates { at: [x, y, z], width } = self.site.solid(graph, space, Periodic::No);
        let sum = graph.dot(width, width);
        let mean = graph.affine(sum, 0.5, 0.0);
        [x, y, z, graph.math(Math::Sqrt, [mean])]
    }
}

fn reads_alpha(channel: Channel, entry: Entry) -> bool {
    channel == Channel::Alpha || (channel == Channel::Mask && entry.has_alpha)
}

/// The `channel` of a texel, of which `alpha` or else the colour has been read.
fn channel_of(graph: &mut Graph, texel: [Wire; 3], channel: Channel, alpha: bool) -> [Wire; 3] {
    match channel {
        _ if alpha => [texel[0]; 3],
        Channel::Mask => [graph.math(Math::Mean, texel); 3],
        _ => texel,
    }
}

/// The share of a checkerboard's second colour.
fn checker<const N: usize>(graph: &mut Graph, Coordinates { at, width }: Coordinates<N>) -> Wire {
    let mut product = graph.literal(1.0);
    for (at, width) in at.into_iter().zip(width) {
        let [wave] = graph.apply(Op::SquareWave, &[at, width]);
        product = graph.multiply(product, wave);
    }
    graph.affine(product, -0.5, 0.5)
}

fn fbm(graph: &mut Graph, point: [Wire; 4], octaves: u32, roughness: f32, turbulent: bool) -> Wire {
    let [x, y, z, width] = point;
    let inputs = [x, y, z, width, graph.parameter(octaves as f32), graph.parameter(roughness)];
    graph.apply::<1>(Op::Fbm { turbulent }, &inputs)[0]
}
