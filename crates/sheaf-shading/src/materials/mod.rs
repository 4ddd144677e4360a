//! Compiles a scene's materials to shader bytecode.
//!
//! Invariant: materials that differ only in constants get one program, and programs are numbered
//! in the order of the materials, whatever the number of threads.

mod assemble;
mod clouds;
mod displacement;
mod graph;
pub(crate) mod images;
mod interiors;
mod mapping;
pub(crate) mod media;
mod open_pbr;
mod slopes;
mod surfaces;
mod survey;
#[cfg(test)]
mod tests;
mod textures;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use sheaf_kernel::closure::{Closure, MAX_CLOSURES, Needs};
use sheaf_kernel::interior::Interior;
use sheaf_kernel::shader::given::MAX_VARYINGS;
use sheaf_kernel::shader::{
    self, CAUSTIC, CUT_OUT, EMITS, GLAZED, INTANGIBLE, Instruction, OPERANDS, PATTERNED, Program,
    Shaders, Span, TWO_SIDED, VARIES,
};
use sheaf_scene::{
    Diagnostics, Error, Material, MaterialId, Result, Scene, Surface, Value, Varying,
};

pub use assemble::Run;
use assemble::assemble;
use clouds::CloudPool;
pub use displacement::dressings;
use displacement::{Offset, detail};
use graph::{Graph, Pose, Wire};
pub use images::{ImagePool, Wanted};
use media::Recipes;
use surfaces::Lowered;
use textures::Textures;

/// The most graph nodes in one program.
const MATERIAL_OPERATIONS: usize = 1 << 20;
/// The most graph nodes in all of a scene's programs, counting each material's.
const SCENE_OPERATIONS: usize = 1 << 26;
/// How many materials are compiled before their programs are merged.
const CHUNK: usize = 1024;
/// The least estimate of a pattern's channel, over its brightest: it may emit where its mean is 0.
const LEAST_PATTERN: f32 = 1e-3;

const NO_DETAIL: &str = "the material is too complex for normals that show its displacement's \
    detail, so it is shaded flat: turn the detail off to shade it smooth";

/// The limit that a material is past.
#[derive(Clone, Copy, Debug)]
enum Excess {
    Closures,
    Registers,
    Operations,
    Varyings,
    SceneOperations,
}

impl Excess {
    fn error(self, name: &str) -> Error {
        let cause = match self {
            Self::Closures => format!("it mixes more than {MAX_CLOSURES} closures"),
            Self::Registers => format!("it needs more than {OPERANDS} numbers at once"),
            Self::Operations => format!("it needs more than {MATERIAL_OPERATIONS} operations"),
            Self::Varyings => format!("it reads more than {MAX_VARYINGS} primvars"),
            Self::SceneOperations => {
                return Error::new(format_args!(
                    "the materials need more than {SCENE_OPERATIONS} operations in all"
                ));
            }
        };
        Error::at(name, format_args!("the material is too complex: {cause}"))
    }
}

/// What every material is compiled against.
struct Context<'a> {
    scene: &'a Scene,
    anchor: DVec3,
    images: &'a ImagePool,
    clouds: &'a CloudPool,
    /// From [`survey::needs`].
    needs: Vec<u32>,
    /// From [`survey::means`].
    means: Vec<Vec3>,
    /// The graph nodes made so far.
    operations: AtomicUsize,
}

/// A program without its constants: what materials share.
#[derive(PartialEq, Eq, Hash)]
struct Listing {
    code: Vec<Instruction>,
    closures: Vec<Closure>,
    colour: [u8; 3],
}

/// A program, and one material's constants for it.
type Bound = (Listing, Vec<[f32; 4]>);

/// One material, before its programs are merged with the others'.
struct Compiled {
    surface: Bound,
    runs: Vec<Run>,
    emission: Option<Bound>,
    opacity: Option<Bound>,
    radiance: Vec3,
    mean_emission: Vec3,
    flags: u32,
    varyings: Vec<Varying>,
    /// What was approximated or left out.
    remarks: Vec<&'static str>,
}

impl Context<'_> {
    fn compile(&self, material: &Material) -> Result<Compiled, Excess> {
        let detailed = material.displacement.as_ref().filter(|displacement| displacement.detail);
        let Some(offset) = detailed.map(|it| Offset::new(self, it)).transpose()?.flatten() else {
            return self.compile_in(Graph::default(), material);
        };
        let mut graph = Graph::posed(Pose::Displaced);
        let with_detail = detail::normal(&mut graph, &offset).and_then(|normal| {
            graph.detail = Some(normal);
            self.compile_in(graph, material)
        });
        with_detail.or_else(|_| {
            let mut compiled = self.compile_in(Graph::posed(Pose::Displaced), material)?;
            compiled.remarks.push(NO_DETAIL);
            Ok(compiled)
        })
    }

    /// Compiles `material`, with its surface in `graph`.
    fn compile_in(&self, mut graph: Graph, material: &Material) -> Result<Compiled, Excess> {
        let Lowered { closures, results, remarks, flags } =
            surfaces::lower(&mut graph, self, material)?;
        let (surface, runs) = self.bind_in_runs(&graph, &results, closures)?;
        let mut compiled = Compiled {
            surface,
            runs,
            emission: None,
            opacity: None,
            radiance: Vec3::ZERO,
            mean_emission: Vec3::ZERO,
            flags: if material.surface == Surface::Intangible { INTANGIBLE } else { flags },
            varyings: graph.varyings.clone(),
            remarks,
        };

        compiled.flags |=
            if material.is_crossed_straight(&self.scene.settings) { GLAZED } else { 0 };
        compiled.flags |= if material.throws_photons(&self.scene.settings) { CAUSTIC } else { 0 };
        if material.opacity != Value::from(1.0) {
            graph = graph.next();
            let mut textures = Textures::vetted(&mut graph, self, false);
            let opacity = textures.number(&mut graph, material.opacity)?;
            let program = self.bind(&graph, &[opacity; 3], Vec::new())?;
            if !graph.constant(opacity).is_some_and(|opacity| opacity >= 1.0) {
                compiled.opacity = Some(program);
                compiled.flags |= CUT_OUT | if graph.varies { VARIES } else { 0 };
                compiled.varyings.clone_from(&graph.varyings);
            }
        }

        let Some(emission) = &material.emission else { return Ok(compiled) };
        graph = graph.next();
        let pattern =
            Textures::vetted(&mut graph, self, false).colour(&mut graph, emission.pattern)?;
        let program = self.bind(&graph, &pattern, Vec::new())?;
        let (radiance, fault) = crate::lights::vetted(emission.radiance);
        // Many formats give every surface an emission, which is no light unless the surface is nothing else.
        let is_light = [Surface::Intangible, Surface::diffuse(0.0)].contains(&material.surface);
        compiled.remarks.extend(fault.filter(|_| is_light || emission.radiance != Vec3::ZERO));
        // An output shows a pattern with its sign, which only a program keeps.
        let is_shown = self
            .scene
            .settings
            .outputs
            .values
            .iter()
            .any(|(_, id)| std::ptr::eq(&self.scene[*id], material));
        if let [Some(r), Some(g), Some(b)] =
            pattern.map(|channel| graph.constant(channel).filter(|_| !is_shown))
        {
            compiled.radiance = (radiance * Vec3::new(r, g, b)).max(Vec3::ZERO);
            compiled.mean_emission = compiled.radiance;
        } else {
            compiled.radiance = radiance;
            compiled.mean_emission = compiled.radiance * self.positive_mean(emission.pattern);
            compiled.emission = Some(program).filter(|_| compiled.radiance != Vec3::ZERO);
        }
        if compiled.radiance != Vec3::ZERO {
            compiled.flags |= EMITS;
            compiled.flags |= if emission.two_sided { TWO_SIDED } else { 0 };
            compiled.flags |= if compiled.emission.is_some() { PATTERNED } else { 0 };
            compiled.flags |= if graph.varies { VARIES } else { 0 };
            compiled.varyings = graph.varyings;
        }
        Ok(compiled)
    }

    /// An estimate of a pattern's mean that is positive in every channel.
    fn positive_mean(&self, pattern: Value) -> Vec3 {
        let mean = match pattern {
            Value::Constant(colour) => colour,
            Value::Texture(id) => self.means[id.0 as usize],
        };
        let brightest = mean.abs().max_element();
        if mean.is_finite() && brightest.is_normal() {
            mean.abs().max(Vec3::splat(brightest * LEAST_PATTERN))
        } else {
            Vec3::splat(LEAST_PATTERN)
        }
    }

    /// The program whose `results` are the parameters of `closures` or, without any, a colour.
    fn bind(
        &self,
        graph: &Graph,
        results: &[Wire],
        closures: Vec<Closure>,
    ) -> Result<Bound, Excess> {
        self.bind_in_runs(graph, results, closures).map(|(bound, _)| bound)
    }

    /// The same, and where its code comes from.
    fn bind_in_runs(
        &self,
        graph: &Graph,
        results: &[Wire],
        mut closures: Vec<Closure>,
    ) -> Result<(Bound, Vec<Run>), Excess> {
        self.operations.fetch_add(graph.nodes().len(), Ordering::Relaxed);
        if graph.varyings.len() > MAX_VARYINGS {
            return Err(Excess::Varyings);
        }
        let assembly = assemble(graph, results)?;
        closures.iter_mut().for_each(|closure| surfaces::relocate(closure, &assembly.results));
        let colour = assembly.results[..].try_into().unwrap_or_default();
        Ok(((Listing { code: assembly.code, closures, colour }, assembly.constants), assembly.runs))
    }

    fn check_total(&self) -> Result<(), Excess> {
        let within = self.operations.load(Ordering::Relaxed) <= SCENE_OPERATIONS;
        if within { Ok(()) } else { Err(Excess::SceneOperations) }
    }
}

/// A scene's materials, compiled, and the images that they read.
#[derive(Debug)]
pub struct Materials {
    materials: Vec<shader::Material>,
    mean_emissions: Vec<Vec3>,
    varyings: Vec<Vec<Varying>>,
    runs: Vec<Vec<Run>>,
    programs: Vec<Program>,
    code: Vec<Instruction>,
    closures: Vec<Closure>,
    constants: Vec<[f32; 4]>,
    interiors: Vec<Interior>,
    pub(crate) media: Recipes,
    images: Arc<ImagePool>,
    clouds: CloudPool,
}

impl Materials {
    /// Compiles every material of `scene`, whose `images` have been loaded, for positions that are
    /// relative to `anchor`.
    ///
    /// # Errors
    /// If a point cloud cannot be read, or a material is past a limit.
    pub fn compile(
        scene: &Scene,
        images: &Arc<ImagePool>,
        diagnostics: &Diagnostics,
        anchor: DVec3,
    ) -> Result<Self> {
        let needs = survey::needs(scene)?;
        survey::report_flattened_views(scene, diagnostics);
        let (means, operations) = (survey::means(scene, images), AtomicUsize::new(0));
        let clouds = CloudPool::load(scene, diagnostics)?;
        let context = Context { scene, anchor, images, clouds: &clouds, needs, means, operations };

        let (mut result, mut known) = (Self::empty(images.clone()), HashMap::new());
        for chunk in scene.materials.chunks(CHUNK) {
            let compile = |material| {
                let compiled = context.check_total().and_then(|()| context.compile(material));
                compiled.map_err(|excess| excess.error(&material.name))
            };
            // The first fault in order, whichever thread meets one first.
            let mut compiled = Vec::new();
            chunk.par_iter().map(compile).collect_into_vec(&mut compiled);
            context.check_total().map_err(|excess| excess.error(&chunk[0].name))?;
            for (compiled, material) in compiled.into_iter().zip(chunk) {
                let compiled = compiled?;
                compiled.remarks.iter().for_each(|remark| diagnostics.warn(&material.name, remark));
                result.add(compiled, &mut known);
            }
        }
        let mut media = Recipes::compile(&context, |bound| result.link(bound, &mut known))?;
        let (interiors, flags) = interiors::gather(scene, &context.means, &mut media, diagnostics)?;
        for ((material, flags), own) in result.materials.iter_mut().zip(flags).zip(&scene.materials)
        {
            let [outer, inner] =
                [own.outer_medium, own.medium].map(|it| it.map_or(0, Recipes::filling));
            material.flags |= flags;
            material.sides = interiors.get(flags as usize >> 16).filter(|_| flags != 0).map_or(
                outer << 16 | inner,
                |it| {
                    if it.medium == 0 { 0 } else { media.air << 16 | it.medium }
                },
            );
        }
        Ok(Self { interiors, media, clouds, ..result })
    }

    fn empty(images: Arc<ImagePool>) -> Self {
        let (materials, mean_emissions, varyings, interiors, clouds) = Default::default();
        let (programs, code, closures, constants) = Default::default();
        Self {
            materials,
            mean_emissions,
            varyings,
            runs: Vec::new(),
            programs,
            code,
            closures,
            constants,
            interiors,
            media: Recipes::default(),
            images,
            clouds,
        }
    }

    fn add(&mut self, compiled: Compiled, known: &mut HashMap<Listing, u32>) {
        let mut link = |bound| self.link(bound, known);
        let (surface, surface_constants) = link(compiled.surface);
        let (emission, emission_constants) = compiled.emission.map(&mut link).unwrap_or_default();
        let (opacity, opacity_constants) = compiled.opacity.map(&mut link).unwrap_or_default();
        self.varyings.push(compiled.varyings);
        self.runs.push(compiled.runs);
        self.mean_emissions.push(compiled.mean_emission);
        self.materials.push(shader::Material {
            radiance: compiled.radiance.to_array().into(),
            flags: compiled.flags,
            surface,
            emission,
            opacity,
            surface_constants,
            emission_constants,
            opacity_constants,
            sides: 0,
        });
    }

    /// The index of a program, which is added if it is new, and where its constants start.
    fn link(&mut self, bound: Bound, known: &mut HashMap<Listing, u32>) -> (u32, u32) {
        let (listing, constants) = bound;
        let program = *known.entry(listing).or_insert_with_key(|listing| {
            self.programs.push(Program {
                code: append(&mut self.code, &listing.code),
                closures: append(&mut self.closures, &listing.closures),
                colour: listing.colour,
            });
            self.programs.len() as u32 - 1
        });
        (program, append(&mut self.constants, &constants).start)
    }

    /// What kernels read, under a lease of the store.
    pub fn view(&self) -> Shaders<'_> {
        let Self { materials, programs, code, closures, constants, interiors, images, .. } = self;
        Shaders {
            materials,
            programs,
            code,
            closures,
            constants,
            interiors,
            images: images.view(),
            clouds: self.clouds.view(),
        }
    }

    /// Runs `kernel` as [`ImagePool::resolve`] does.
    ///
    /// # Errors
    /// If a page of texels cannot be read.
    pub fn resolve<T>(&self, mut kernel: impl FnMut(Shaders<'_>) -> T) -> Result<T> {
        self.images.resolve(|images| kernel(Shaders { images, ..self.view() }))
    }

    /// For each material, what its programs expect in their slots.
    pub fn varyings(&self) -> &[Vec<Varying>] {
        &self.varyings
    }

    /// For each material, the code of its surface in runs; or none, if no part of that is told apart.
    pub fn runs(&self) -> &[Vec<Run>] {
        &self.runs
    }

    /// The memory of one material's record and constants, and of its surface's code.
    pub fn bytes_of(&self, material: usize) -> u64 {
        let own = &self.materials[material];
        let (code, end) = (
            self.programs[own.surface as usize].code,
            self.materials
                .get(material + 1)
                .map_or(self.constants.len(), |next| next.surface_constants as usize),
        );
        (size_of_val(own)
            + size_of_val(&self.code[code.start as usize..code.end as usize])
            + size_of_val(&self.constants[own.surface_constants as usize..end])) as u64
    }

    /// The tables that their closures read, if any.
    pub fn needs(&self) -> Option<Needs> {
        Needs::of(&self.closures)
    }

    /// The memory that they take, but for pages of texels.
    pub fn bytes(&self) -> u64 {
        let Shaders { materials, programs, code, closures, constants, .. } = self.view();
        let programs = size_of_val(programs) + size_of_val(code) + size_of_val(closures);
        let own = size_of_val(materials) + size_of_val(&self.mean_emissions[..]);
        (programs + own + size_of_val(constants) + self.images.bytes() + self.clouds.bytes()) as u64
    }

    /// An estimate of a material's mean radiance, for choosing lights. It is positive in every
    /// channel in which the material may emit.
    pub fn mean_emission(&self, material: MaterialId) -> Vec3 {
        self.mean_emissions[material.0 as usize]
    }
}

fn append<T: Copy>(table: &mut Vec<T>, entries: &[T]) -> Span {
    let start = table.len() as u32;
    table.extend_from_slice(entries);
    Span { start, end: table.len() as u32 }
}
