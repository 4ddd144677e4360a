//! From a description to the read-only data that workers share.

use std::sync::{Arc, Mutex};

use glam::DVec3;
use sheaf_geometry::{Library, Pages, Placing, Residency, World};
use sheaf_kernel::closure::{Needs, Tables};
use sheaf_math::hash::combine;
use sheaf_math::{Isa, Real, Task};
use sheaf_scene::{Diagnostics, LightKind, PathClass, Result, Scene, Settings};
use sheaf_shading::{Camera, Lights, Materials, Setting, framing_camera};
use sheaf_transport::{Integrator, Rules, class};

use crate::emitters;
use crate::survey::lamp_distance;

/// Something that a record can wait for.
#[derive(Clone, Copy)]
pub enum Page {
    Geometry(u32),
    Texels(u32),
}

/// What one frame of a sequence leaves for the next. The default starts a sequence.
#[derive(Default)]
pub struct Leftovers {
    pages: Pages,
    materials: Materials,
    lights: Lights,
    framing: Option<sheaf_scene::Camera>,
}

pub struct Prepared {
    pub world: World,
    pub materials: Materials,
    pub lights: Lights,
    /// The surface program of each object that a hit can name.
    pub programs: Vec<u32>,
    /// For each program, whether a material with that surface reads varyings.
    pub varies: Vec<bool>,
    /// The camera that was made up for a scene that has none.
    framing: Option<sheaf_scene::Camera>,
    /// The flags of the images' levels, if they are paged.
    texels: Option<Residency>,
    camera: Camera,
    tables: Option<Arc<[f32]>>,
    rules: Rules,
}

impl Prepared {
    pub fn new(
        earlier: Option<Leftovers>,
        scene: &Scene,
        isa: Isa,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let is_sequence = earlier.is_some();
        let Leftovers { pages, materials, lights, framing } = earlier.unwrap_or_default();
        let library = Library::following(is_sequence.then_some(pages), scene, diagnostics)?;
        let camera = scene.camera.clone().or(framing).unwrap_or_else(|| {
            diagnostics.warn("scene", "there is no camera, so one frames the objects");
            let [width, height] = scene.settings.resolution.map(f64::from);
            framing_camera(library.bounds(&scene.objects), width / height, scene.up)
        });
        let (world, anchor) =
            place_world(library, scene, camera.transform.translation, diagnostics)?;
        let moves = world.moves()
            || camera.motion.is_some()
            || scene.lights.iter().any(|light| light.motion.is_some());
        let framing = scene.camera.is_none().then(|| camera.clone());
        let camera = Camera::new(&camera, &scene.settings, anchor)?;
        let materials = Materials::following(materials, scene, diagnostics, anchor)?;
        crate::primvars::report_absent(&world, scene, &materials, diagnostics);
        let emitters = emitters::gather(&world, scene, &materials);
        let sources = scene.lights.iter().filter_map(|light| match light.kind {
            LightKind::Point { position } | LightKind::Spot { position, .. } => {
                Some(position - anchor)
            }
            _ => None,
        });
        let lamps = emitters.iter().map(emitters::middle).chain(sources);
        let lamp_distance = lamp_distance(&world, &camera.view(), scene.settings.resolution, lamps);
        let setting = Setting { anchor, lamp_distance };
        let lights = Lights::following(lights, scene, diagnostics, &emitters, &setting)?;
        let records = materials.view().materials;
        let program = |id: u32| records.get(id as usize).map_or(0, |material| material.surface);
        let mut varies = vec![false; materials.view().program_count()];
        for (record, varyings) in records.iter().zip(materials.varyings()) {
            varies[record.surface as usize] |= !varyings.is_empty();
        }
        Ok(Self {
            varies,
            framing,
            programs: world.materials().map(program).collect(),
            tables: materials.needs().map(|needs| tables(needs, isa)),
            texels: world.residency().map(|_| Residency::new(materials.view().images.levels.len())),
            rules: rules(&scene.settings, moves),
            world,
            materials,
            lights,
            camera,
        })
    }

    pub fn into_leftovers(self) -> Leftovers {
        let Self { world, materials, lights, framing, .. } = self;
        Leftovers { pages: world.into_pages(), materials, lights, framing }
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

/// Places the scene's objects about the camera at `eye`, and returns the anchor that it chose.
fn place_world(
    library: Library,
    scene: &Scene,
    eye: DVec3,
    diagnostics: &Diagnostics,
) -> Result<(World, DVec3)> {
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
    Ok((world, anchor))
}

fn rules(settings: &Settings, moves: bool) -> Rules {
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
        seed: settings
            .frame
            .map_or(settings.seed, |frame| combine(settings.seed, (frame as f32 + 0.0).to_bits())),
        max_depth: settings.max_depth,
        clamp: clamp.map_or(f32::INFINITY, |clamp| clamp / settings.gain),
        classes: class.map_or(class::ALL, |class| 1 << class),
        ray_cones: !settings.reference,
        rounds_meshes: !settings.reference,
        moves,
    }
}

/// The closures' tables. They are the same on every instruction set, so a process fills them once.
fn tables(needs: Needs, isa: Isa) -> Arc<[f32]> {
    static FILLED: Mutex<Vec<(Needs, Arc<[f32]>)>> = Mutex::new(Vec::new());
    let mut filled = crate::lock(&FILLED);
    let known = filled.iter().find(|(known, _)| *known == needs).map(|(_, tables)| tables.clone());
    known.unwrap_or_else(|| filled.push_mut((needs, isa.run(FillTables(needs)).into())).1.clone())
}

struct FillTables(Needs);

impl Task for FillTables {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<f32> {
        let mut tables = vec![0.0; Tables::LEN];
        Tables::fill::<F>(&mut tables, self.0);
        tables
    }
}
