//! From a description to the read-only data that workers share.

use bytemuck::cast;
use glam::DVec3;
use sheaf_geometry::{Emitting, Library, Placing, Residency, World};
use sheaf_kernel::closure::Tables;
use sheaf_kernel::ray::INDIRECT;
use sheaf_kernel::surface::FLIPPED;
use sheaf_math::{Isa, Real, Task};
use sheaf_scene::{Diagnostics, LightKind, MaterialId, PathClass, Result, Scene, Settings};
use sheaf_shading::{Camera, Emitter, EmitterShape, Lights, Materials, Setting, framing_camera};
use sheaf_transport::{Integrator, Rules, class};

use crate::survey::{lamp_distance, widen};

/// Something that a record can wait for.
#[derive(Clone, Copy)]
pub enum Page {
    Geometry(u32),
    Texels(u32),
}

pub struct Prepared {
    pub world: World,
    pub materials: Materials,
    pub lights: Lights,
    /// The surface program of each object that a hit can name.
    pub programs: Vec<u32>,
    /// The flags of the images' levels, if they are paged.
    texels: Option<Residency>,
    camera: Camera,
    tables: Option<Vec<f32>>,
    rules: Rules,
}

impl Prepared {
    pub fn new(scene: &Scene, isa: Isa, diagnostics: &Diagnostics) -> Result<Self> {
        let (world, camera, anchor) = place_world(scene, diagnostics)?;
        let camera = Camera::new(&camera, &scene.settings, anchor)?;
        let materials = Materials::compile(scene, diagnostics, anchor)?;
        let mut emitters = Vec::new();
        world.emitters(|emitting| emitters.push(emitter(&emitting, scene, &materials)));
        let sources = scene.lights.iter().filter_map(|light| match light.kind {
            LightKind::Point { position } | LightKind::Spot { position, .. } => {
                Some(position - anchor)
            }
            _ => None,
        });
        let lamps = emitters.iter().map(middle).chain(sources);
        let lamp_distance = lamp_distance(&world, &camera.view(), scene.settings.resolution, lamps);
        let setting = Setting { anchor, lamp_distance };
        let lights = Lights::build(scene, diagnostics, &emitters, &setting)?;
        let records = materials.view().materials;
        let program = |id: u32| records.get(id as usize).map_or(0, |material| material.surface);
        Ok(Self {
            programs: world.materials().map(program).collect(),
            tables: materials.has_coats().then(|| isa.run(FillTables)),
            texels: world.residency().map(|_| Residency::new(materials.view().images.levels.len())),
            rules: rules(&scene.settings),
            world,
            materials,
            lights,
            camera,
        })
    }

    /// Makes a page present.
    pub fn admit(&self, page: Page) {
        let (pages, number) = match page {
            Page::Geometry(number) => (self.world.residency(), number),
            Page::Texels(number) => (self.texels.as_ref(), number),
        };
        pages.expect("only what is paged can be absent").admit(number);
    }

    /// Makes every page absent. No ray may be in flight.
    pub fn evict_all(&self) {
        self.world.residency().into_iter().chain(&self.texels).for_each(Residency::evict_all);
    }

    pub fn integrator(&self) -> Integrator<'_> {
        let mut shaders = self.materials.view();
        shaders.images.resident = self.texels.as_ref().map_or(&[], Residency::flags);
        Integrator {
            camera: self.camera.view(),
            shaders,
            tables: self.tables.as_deref().map_or(Tables::EMPTY, Tables::new),
            lights: self.lights.view(),
            rules: self.rules,
        }
    }
}

/// Builds the scene's geometry about its camera. Returns that camera too, which frames the objects
/// if the scene has none, and the anchor that follows from it.
fn place_world(
    scene: &Scene,
    diagnostics: &Diagnostics,
) -> Result<(World, sheaf_scene::Camera, DVec3)> {
    let library = Library::build(scene, diagnostics)?;
    let camera = scene.camera.clone().unwrap_or_else(|| {
        diagnostics.warn("scene", "there is no camera, so one frames the objects");
        let [width, height] = scene.settings.resolution.map(f64::from);
        framing_camera(library.bounds(&scene.objects), width / height)
    });
    let eye = camera.transform.translation;

    // The lower quartile, so that neither a vast floor nor a speck on the lens sets the scale.
    let far_corner = |[min, max]: [DVec3; 2]| (eye - min).abs().max((eye - max).abs()).length();
    let mut distances: Vec<f64> = library.boxes(&scene.objects).map(far_corner).collect();
    distances.sort_unstable_by(f64::total_cmp);
    let view_distance =
        distances.get(distances.len().saturating_sub(1) / 4).copied().filter(|d| d.is_normal());
    let view_distance = view_distance.unwrap_or(1.0);

    // The grid is coarse, so that the anchor of most scenes is the origin and stays there.
    let step = 16.0 * f64::from_bits(view_distance.to_bits() & f64::INFINITY.to_bits());
    let anchor = (eye / step).round() * step;
    let anchor = if anchor.is_finite() { anchor } else { DVec3::ZERO };
    let placing = Placing { anchor, eye, paged: scene.settings.debug.page_faults };
    let world = World::build(library, scene, &placing, diagnostics)?;
    Ok((world, camera, anchor))
}

fn emitter(
    Emitting { facet, quadric }: &Emitting,
    scene: &Scene,
    materials: &Materials,
) -> Emitter {
    let shape = match *quadric {
        Some((quadric, transform)) => {
            EmitterShape::Quadric { quadric, transform, flipped: facet.flags & FLIPPED != 0 }
        }
        None => {
            let corners =
                [facet.corner, facet.corner + facet.edges[0], facet.corner + facet.edges[1]];
            let positions = corners.map(|corner| facet.transform.point(corner));
            EmitterShape::Triangle {
                positions,
                normal: facet.point().geometric_normal,
                uvs: facet.uvs,
            }
        }
    };
    // A light is sampled all over, so it takes the error of its worst corner, or worst direction.
    let mut worst = *facet;
    match quadric {
        Some(_) => worst.nesting_reach += 2.0 * reach(facet),
        None => worst.weights = cast([1f32; 2]),
    }
    let id = MaterialId(facet.material);
    Emitter {
        shape,
        material: facet.material,
        radiance: materials.mean_emission(id),
        two_sided: scene[id].emission.as_ref().is_some_and(|emission| emission.two_sided),
        error: 2.0 * worst.point().error,
        reachable: facet.flags & INDIRECT != 0,
    }
}

fn middle(emitter: &Emitter) -> DVec3 {
    match emitter.shape {
        EmitterShape::Triangle { positions: [a, b, c], .. } => widen(a + b + c) / 3.0,
        EmitterShape::Quadric { transform, .. } => transform.translation,
    }
}

/// A bound on a quadric's coordinates in the world.
fn reach(facet: &sheaf_kernel::surface::Facet) -> f32 {
    facet.transform.abs().point(sheaf_math::Vec3::all(facet.curvature_radius)).max_component()
}

fn rules(settings: &Settings) -> Rules {
    let class = settings.debug.class.map(|class| match class {
        PathClass::LightSource => class::LIGHT_SOURCE,
        PathClass::DirectDiffuse => class::DIRECT_DIFFUSE,
        PathClass::IndirectDiffuse => class::INDIRECT_DIFFUSE,
        PathClass::DirectSpecular => class::DIRECT_SPECULAR,
        PathClass::IndirectSpecular => class::INDIRECT_SPECULAR,
        PathClass::Caustic => class::CAUSTIC,
        PathClass::Volumetric => class::VOLUMETRIC,
    });
    let clamp = settings.clamp.filter(|_| !settings.reference);
    Rules {
        seed: settings.seed,
        max_depth: settings.max_depth,
        clamp: clamp.map_or(f32::INFINITY, |clamp| clamp / settings.gain),
        classes: class.map_or(class::ALL, |class| 1 << class),
        ray_cones: !settings.reference,
    }
}

struct FillTables;

impl Task for FillTables {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<f32> {
        let mut tables = vec![0.0; Tables::LEN];
        Tables::fill::<F>(&mut tables);
        tables
    }
}
