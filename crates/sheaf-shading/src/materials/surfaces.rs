//! Surfaces as closures whose parameters are graph nodes.
//!
//! Invariant: a surface that several mixes share under one normal is lowered once, with the sum of
//! its weights, so mixes of mixes cost their number and not their number of paths.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_kernel::closure::layers::ABSENT;
use sheaf_kernel::closure::{self, Closure, Fibre, MAX_CLOSURES, Model, Register};
use sheaf_kernel::shader::given::OUTER_INDEX;
use sheaf_kernel::shader::{Math, Op};
use sheaf_scene::{Coat, Hair, Material, Metal, Relief, Roughness, Surface, Value};

use super::graph::{Graph, Wire};
use super::textures::Textures;
use super::{Context, Excess};

/// A material's surface, lowered.
#[derive(Default)]
pub struct Lowered {
    /// Each register in them is an index into `results`, until [`relocate`].
    pub closures: Vec<Closure>,
    /// Their parameters.
    pub results: Vec<Wire>,
    /// What was approximated or left out, each once.
    pub remarks: Vec<&'static str>,
    /// What they add to the material's flags.
    pub flags: u32,
}

/// The closures of `material`.
pub fn lower(graph: &mut Graph, context: &Context, material: &Material) -> Result<Lowered, Excess> {
    let textures = Textures::vetted(graph, context, true);
    let mut lowering = Lowering {
        subsurface_method: context.scene.settings.subsurface_method,
        graph,
        textures,
        nests: material.priority.is_some(),
        lowered: Lowered::default(),
    };
    let (parts, order) = lowering.parts(&material.surface)?;

    let mut weights = vec![None; parts.len()];
    weights[0] = Some(lowering.graph.literal(1.0));
    for &index in order.iter().rev() {
        let (part, weight) = (&parts[index], weights[index].expect("its parents came first"));
        let shares = lowering.part(part, weight)?;
        for (&child, share) in part.children.iter().zip(shares) {
            let sum = weights[child].map(|sum| lowering.graph.math(Math::Add, [sum, share]));
            weights[child] = sum.or(Some(share));
        }
    }
    if lowering.lowered.closures.len() > MAX_CLOSURES {
        return Err(Excess::Closures);
    }
    Ok(lowering.lowered)
}

/// Replaces each index in `closure` by that entry of `registers`.
pub fn relocate(closure: &mut Closure, registers: &[u8]) {
    let place = |indices: &mut [Register]| {
        for index in indices.iter_mut().filter(|index| **index != ABSENT) {
            *index = registers[usize::from(*index)].into();
        }
    };
    place(std::slice::from_mut(&mut closure.weight));
    place(&mut closure.normal);
    match &mut closure.model {
        Model::Diffuse { reflectance: colour }
        | Model::DiffuseTransmission { transmittance: colour }
        | Model::CoatedDiffuse { reflectance: colour, .. } => place(colour),
        Model::Conductor { eta, k, alpha } | Model::CoatedConductor { eta, k, alpha, .. } => {
            [&mut eta[..], k, alpha].into_iter().for_each(place);
        }
        Model::Dielectric { ior, alpha } => {
            [std::slice::from_mut(ior), alpha].into_iter().for_each(place);
        }
        Model::ThinDielectric { ior } => place(std::slice::from_mut(ior)),
        Model::OpenPbr(layers) => place(layers.registers_mut()),
        Model::Hair(Fibre { absorption, ior, tilt, variances, scales, tints }) => {
            let [ior, tilt] = [ior, tilt].map(std::slice::from_mut);
            [absorption, ior, tilt, variances, scales, tints.as_flattened_mut()]
                .into_iter()
                .for_each(place);
        }
    }
    if let Model::CoatedDiffuse { coat, .. } | Model::CoatedConductor { coat, .. } =
        &mut closure.model
    {
        place(std::slice::from_mut(&mut coat.ior));
        place(&mut coat.alpha);
        place(std::slice::from_mut(&mut coat.optical_depth));
    }
}

/// A surface under a normal.
struct Part<'a> {
    surface: &'a Surface,
    /// For a relief, the normal that it gives.
    normal: [Wire; 3],
    children: Vec<usize>,
}

impl<'a> Part<'a> {
    fn within(&self) -> &'a [Arc<Surface>] {
        match self.surface {
            Surface::Mix { surfaces, .. } => surfaces,
            Surface::Relief(_, inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }
}

pub struct Lowering<'a> {
    /// That of the surfaces that name none.
    pub subsurface_method: sheaf_scene::SubsurfaceMethod,
    pub graph: &'a mut Graph,
    pub textures: Textures<'a>,
    /// Whether the material's index is relative to a vacuum, and not to what is around it.
    nests: bool,
    pub lowered: Lowered,
}

impl Lowering<'_> {
    /// The distinct parts of `root`, itself first, and an order in which children precede parents.
    fn parts<'s>(&mut self, root: &'s Surface) -> Result<(Vec<Part<'s>>, Vec<usize>), Excess> {
        let normal = self.graph.normal();
        let mut parts = vec![self.enter(root, normal)?];
        let (mut known, mut path, mut order, mut leaves) = (HashMap::new(), vec![0], Vec::new(), 0);
        while let Some(&index) = path.last() {
            let part = &parts[index];
            // The last child goes first, so that in the reversed order closures come as written.
            let Some(child) = part.within().iter().rev().nth(part.children.len()) else {
                leaves += usize::from(part.children.is_empty());
                if leaves > MAX_CLOSURES {
                    return Err(Excess::Closures);
                }
                parts[index].children.reverse();
                order.extend(path.pop());
                continue;
            };
            let normal = part.normal;
            let found = *known.entry((Arc::as_ptr(child), normal)).or_insert(parts.len());
            if found == parts.len() {
                parts.push(self.enter(child, normal)?);
                path.push(found);
            }
            parts[index].children.push(found);
        }
        Ok((parts, order))
    }

    fn enter<'s>(&mut self, surface: &'s Surface, normal: [Wire; 3]) -> Result<Part<'s>, Excess> {
        let [x, y, z] = normal;
        let normal = match *surface {
            Surface::Relief(Relief::Bump(height), _) => {
                self.textures.bump(self.graph, normal, height)?
            }
            Surface::Relief(Relief::NormalMap(map), _) => {
                let stored = self.textures.colour(self.graph, map)?;
                let [a, b, c] = stored.map(|axis| self.graph.affine(axis, 2.0, -1.0));
                self.graph.apply(Op::NormalMap, &[x, y, z, a, b, c])
            }
            _ => normal,
        };
        Ok(Part { surface, normal, children: Vec::new() })
    }

    /// Adds the closures of `part` itself, and returns the weights of its children.
    fn part(&mut self, part: &Part, weight: Wire) -> Result<[Wire; 2], Excess> {
        let model = match part.surface {
            Surface::Mix { amount, .. } => {
                let amount = self.textures.number(self.graph, *amount)?;
                let second = self.graph.clamp(amount, 0.0, 1.0);
                let first = self.graph.complement(second);
                return Ok([first, second].map(|share| self.graph.multiply(weight, share)));
            }
            Surface::Relief(..) | Surface::Intangible => return Ok([weight; 2]),
            Surface::OpenPbr(parameters) => {
                let (model, normal) = self.open_pbr(parameters, part.normal)?;
                self.add(normal, weight, model);
                return Ok([weight; 2]);
            }
            Surface::Diffuse { reflectance, coat } => {
                let reflectance = self.colour(*reflectance)?;
                match coat {
                    None => Model::Diffuse { reflectance },
                    Some(coat) => Model::CoatedDiffuse { reflectance, coat: self.coat(coat)? },
                }
            }
            Surface::Translucent { reflectance, transmittance } => {
                let reflectance = self.colour(*reflectance)?;
                self.add(part.normal, weight, Model::Diffuse { reflectance });
                Model::DiffuseTransmission { transmittance: self.colour(*transmittance)? }
            }
            Surface::Conductor { metal, roughness, coat } => {
                let ([eta, k], alpha) = (self.metal(metal)?, self.alpha(roughness)?);
                match coat {
                    None => Model::Conductor { eta, k, alpha },
                    Some(coat) => Model::CoatedConductor { eta, k, alpha, coat: self.coat(coat)? },
                }
            }
            Surface::Dielectric { ior, roughness } => {
                let ior = self.textures.number(self.graph, *ior)?;
                let ior = self.relative(ior);
                Model::Dielectric { ior: self.keep(ior), alpha: self.alpha(roughness)? }
            }
            Surface::ThinDielectric { ior } => Model::ThinDielectric { ior: self.number(*ior)? },
            Surface::Hair(hair) => Model::Hair(self.fibre(hair)?),
        };
        self.add(part.normal, weight, model);
        Ok([weight; 2])
    }

    fn add(&mut self, normal: [Wire; 3], weight: Wire, model: Model) {
        let (weight, normal) = (self.keep(weight), normal.map(|axis| self.keep(axis)));
        self.lowered.closures.push(Closure { weight, normal, model });
    }

    /// The index of what the material encloses, over that of what is around it.
    pub fn relative(&mut self, ior: Wire) -> Wire {
        if !self.nests {
            return ior;
        }
        let [outer, _, _] = self.graph.apply(Op::Given(OUTER_INDEX as u16), &[]);
        self.graph.math(Math::Divide, [ior, outer])
    }

    /// Makes `wire` a result of the program.
    pub fn keep(&mut self, wire: Wire) -> Register {
        self.lowered.results.push(wire);
        (self.lowered.results.len() - 1) as Register
    }

    pub fn colour(&mut self, value: Value) -> Result<[Register; 3], Excess> {
        Ok(self.textures.colour(self.graph, value)?.map(|channel| self.keep(channel)))
    }

    pub fn number(&mut self, value: Value) -> Result<Register, Excess> {
        let number = self.textures.number(self.graph, value)?;
        Ok(self.keep(number))
    }

    fn alpha(&mut self, roughness: &Roughness) -> Result<[Register; 2], Excess> {
        let u = self.textures.number(self.graph, roughness.u)?;
        let v = self.textures.number(self.graph, roughness.v)?;
        let exponent = self.graph.parameter(roughness.exponent);
        Ok([u, v].map(|value| {
            let alpha = self.graph.math(Math::Power, [value, exponent]);
            self.keep(alpha)
        }))
    }

    fn coat(&mut self, coat: &Coat) -> Result<closure::Coat, Excess> {
        Ok(closure::Coat {
            ior: self.number(coat.ior)?,
            alpha: self.alpha(&coat.roughness)?,
            optical_depth: self.number(coat.optical_depth)?,
        })
    }

    fn fibre(&mut self, hair: &Hair) -> Result<Fibre, Excess> {
        let mut numbers =
            |[a, b, c]: [Value; 3]| Ok([self.number(a)?, self.number(b)?, self.number(c)?]);
        Ok(Fibre {
            variances: numbers(hair.variances)?,
            scales: numbers(hair.scales)?,
            absorption: self.colour(hair.absorption)?,
            ior: self.number(hair.ior)?,
            tilt: self.number(hair.tilt)?,
            tints: [
                self.colour(hair.tints[0])?,
                self.colour(hair.tints[1])?,
                self.colour(hair.tints[2])?,
            ],
        })
    }

    /// Eta and k. A reflectance has eta 1, as in pbrt-v4's `ConductorMaterial`.
    fn metal(&mut self, metal: &Metal) -> Result<[[Register; 3]; 2], Excess> {
        match *metal {
            Metal::Index { eta, k } => Ok([self.colour(eta)?, self.colour(k)?]),
            Metal::Reflectance(reflectance) => {
                let eta = self.colour(1.0.into())?;
                let k = self.textures.colour(self.graph, reflectance)?.map(|channel| {
                    let reflected = self.graph.clamp(channel, 0.0, 0.9999);
                    let inputs =
                        [self.graph.affine(reflected, 4.0, 0.0), self.graph.complement(reflected)];
                    let squared = self.graph.math(Math::Divide, inputs);
                    let k = self.graph.math(Math::Sqrt, [squared]);
                    self.keep(k)
                });
                Ok([eta, k])
            }
        }
    }
}
