//! From a description to the read-only data that workers share.

use std::sync::{Arc, Mutex};

use glam::DVec3;
use sheaf_film::{FixedPoint, Sightings};
use sheaf_geometry::{Library, Placing, Workshop, World};
use sheaf_kernel::closure::{Closure, Needs, Tables};
use sheaf_kernel::ray::NONE;
use sheaf_kernel::shader::{SKIN, SNOW};
use sheaf_math::hash::combine;
use sheaf_math::{Isa, Real, Task};
use sheaf_scene::{
    Connections, Content, Corners, Diagnostics, LightKind, Outputs, PathClass, Result, Scene,
    Shader, Shape, VolumeDepth,
};
use sheaf_shading::{
    Art, Camera, ImagePool, Lights, Materials, Media, Setting, Stage, Volumes, dressings,
    framing_camera,
};
use sheaf_store::Store;
use sheaf_transport::{Guide, Integrator, Photons, Rules, Surroundings, Target, class, strategy};

use crate::budget::Budget;
use crate::plan::pixels;
use crate::primvars::Wishes;
use crate::profile::Profile;
use crate::survey::{lamp_distance, scout};
use crate::{emitters, enclosures, learning};

/// The upper levels of the BVH are first built for at least so many camera samples, which is quick.
const LEAST_SAMPLES: u64 = 1 << 21;
/// The density of a light's samples, per steradian, above which luck is a worse way to find it than a
/// connection through glass. A disc of radius 11 degrees has it.
const SHARPNESS: f32 = 8.0;

/// The most that indirect light adds to a pixel at once, over white. White is what shows as 1 or, if that is less,
/// a white surface under all the lights: a picture that will be exposed later must not be dimmed.
const INDIRECT_CLAMP: f32 = 16.0;

/// What one frame of a sequence leaves for the next, beside what is in the cache. The default starts
/// a sequence.
#[derive(Default)]
pub struct Leftovers {
    lights: Lights,
    framing: Option<sheaf_scene::Camera>,
}

/// A store that is closed when its frame ends.
struct Tenancy(Arc<Store>);

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub struct Prepared {
    pub world: World,
    pub images: Arc<ImagePool>,
    pub materials: Materials,
    pub lights: Lights,
    pub media: Media,
    pub art: Art,
    pub outputs: Outputs,
    /// The override shader that camera rays show, if the picture has no lights.
    pub unlit: Option<Shader>,
    pub profile: Profile,
    /// What camera rays have seen, once they have.
    pub sightings: Option<Sightings>,
    /// The point that rays are relative to.
    pub anchor: DVec3,
    /// How far from the camera things typically are.
    pub view_distance: f64,
    /// The camera as the scene has it, or as it was made up.
    pub viewpoint: sheaf_scene::Camera,
    around_camera: Surroundings,
    /// The boxes of what a camera may be inside.
    insides: Vec<[DVec3; 2]>,
    /// The surface program of each object that a hit can name.
    pub programs: Vec<u32>,
    /// For each program, whether a material with that surface reads varyings.
    pub varies: Vec<bool>,
    /// The varyings that each material reads.
    pub wishes: Wishes,
    /// Whether light goes under any surface.
    pub has_subsurface: bool,
    /// Whether walks there look for the surfaces around them, and do not trace every step.
    pub finds_clearings: bool,
    /// The places of the first cache points.
    pub seeds: Vec<sheaf_math::Vec3>,
    /// What photons are thrown at, if anything is marked for them.
    pub target: Option<Target>,
    /// The camera that was made up for a scene that has none.
    framing: Option<sheaf_scene::Camera>,
    /// The memory that geometry, textures and rays share.
    pub room: u64,
    /// The pages of all its textures and grids.
    pub texel_pages: u64,
    camera: Camera,
    tables: Option<Arc<[f32]>>,
    rules: Rules,
    _tenancy: Tenancy,
}

impl Prepared {
    pub fn new(
        Leftovers { lights, framing }: Leftovers,
        scene: &Scene,
        (isa, budget): (Isa, &Budget),
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let tenancy = Tenancy(Store::new(&scene.settings, diagnostics)?);
        let store = &tenancy.0;
        budget.foresee(store, scene);
        let images = ImagePool::load(scene, store, diagnostics)?;
        let volumes = Volumes::load(scene, store, diagnostics)?;
        let texel_pages = store.traffic().pages;
        let workshop = Workshop {
            store,
            dressings: &dressings(scene, &images, isa, diagnostics)?,
            camera: None,
        };
        let (camera, library) =
            outline((scene, &volumes), scene.camera.clone().or(framing), workshop, diagnostics)?;

        let eye = camera.transform.translation;
        let view_distance =
            view_distance(library.boxes(scene, &scene.objects).chain(volumes.boxes()), eye);
        let anchor = anchor(view_distance, eye);
        let materials = Materials::compile(scene, &images, diagnostics, anchor)?;
        let ((enclosed, insides), hull) =
            (enclosures::find(scene, &library), bounds(scene, &library, &volumes));
        let stage = Stage {
            anchor,
            isa,
            air: enclosures::air(scene, hull, eye, diagnostics),
            enclosures: enclosed.clone(),
            obstacles: &|within| enclosures::obstacles(scene, &library, within),
        };
        let media = Media::build(volumes, scene, &materials, &stage, diagnostics)?;
        let vessels = enclosures::vessels(scene, &library)
            .map(|corner| (corner - anchor).as_vec3().to_array());
        let seeds =
            learning::seeds(library.boxes(scene, &scene.objects), scene.objects.len(), anchor);
        let target = learning::marked(scene, &library).map(|[low, high]| {
            let (all, plain) = (
                scene
                    .objects
                    .iter()
                    .filter_map(|object| library.hull(scene, object))
                    .fold(hull, Corners::union),
                |point: DVec3| (point - anchor).as_vec3().to_array(),
            );
            let (centre, corners) = (
                plain(low.midpoint(high)),
                all.widened(DVec3::splat(1e-3 * all[0].distance(all[1]))).map(plain),
            );
            Target { centre, radius: (0.501 * low.distance(high)) as f32, focus: centre, corners }
        });
        let room = budget.room(store, (scene, &library), lights.bytes())?;
        let samples =
            (pixels(&scene.settings) * u64::from(scene.settings.spp.min(16))).max(LEAST_SAMPLES);
        // What is fixed has to be on the card too.
        let placing = Placing {
            anchor,
            eye,
            room: budget.card.map_or(room, |card| room.min(card / 2)),
            samples,
        };
        let mut world = World::build(library, scene, &placing, diagnostics)?;
        // A card traces every step of a walk, and so knows of no shells.
        let shells = scene.settings.debug.shells.unwrap_or(!scene.settings.reference)
            && !world.moves()
            && budget.card.is_none();
        let moves = world.moves()
            || media.moves()
            || camera.motion.is_some()
            || scene.lights.iter().any(|light| light.motion.is_some());
        if target.is_some() && world.moves() {
            diagnostics.warn(
                "caustics",
                "photons stay where they land, so those on a surface that moves fast are too dim",
            );
        }
        let framing = scene.camera.is_none().then(|| camera.clone());
        let (camera, viewpoint) = (Camera::new(&camera, &scene.settings, anchor)?, camera);
        scout((&world, isa), &camera.view(), &scene.settings)?;
        world.tighten(samples)?;
        crate::primvars::report_absent(&world, scene, &materials, diagnostics);
        let claim = store.make_room(Lights::needs(scene, world.emitter_count()).iter().sum());
        let emitters = emitters::gather(&world, scene, &materials);
        let sources = scene.lights.iter().filter_map(|light| match light.kind {
            LightKind::Point { position } | LightKind::Spot { position, .. } => {
                Some(position - anchor)
            }
            _ => None,
        });
        let lamps = emitters.iter().map(emitters::middle).chain(sources);
        let lamp_distance =
            lamp_distance((&world, isa), &camera.view(), scene.settings.resolution, lamps)?;
        let setting = Setting { anchor, lamp_distance, programs: Some((&materials, &media, isa)) };
        let mut lights = Lights::following(lights, scene, diagnostics, &emitters, &setting)?;
        let art =
            Art::build(scene, (&materials, &media), (&lights, &emitters), anchor, diagnostics)?;
        lights.link(&art);
        drop((emitters, claim));
        let records = materials.view().materials;
        let program = |id: u32| records.get(id as usize).map_or(0, |material| material.surface);
        let mut varies = vec![false; materials.view().program_count()];
        for (record, varyings) in records.iter().zip(materials.varyings()) {
            varies[record.surface as usize] |= !varyings.is_empty();
        }
        let media_cover = covers(&media.view(&materials), &art.view(), scene);
        let mut prepared = Self {
            art,
            outputs: scene.settings.outputs.clone(),
            unlit: scene
                .settings
                .inspection
                .shader
                .filter(|_| scene.settings.inspection.is_unlit()),
            profile: Profile::new(scene, world.materials().count(), (&materials, &lights)),
            sightings: None,
            anchor,
            view_distance,
            viewpoint,
            varies,
            wishes: Wishes::new(&materials, &world),
            seeds,
            target,
            has_subsurface: records.iter().any(|record| record.flags & (SKIN | SNOW) != 0),
            finds_clearings: scene.settings.debug.clearings.unwrap_or(true),
            media,
            around_camera: Surroundings::open(0),
            insides: insides
                .into_iter()
                .map(|corners| corners.map(|corner| corner - anchor))
                .collect(),
            framing,
            programs: world.materials().map(program).collect(),
            tables: materials.needs().map(|needs| tables(needs, isa)),
            room,
            texel_pages,
            images,
            _tenancy: tenancy,
            rules: Rules {
                connections: connections(scene, &world, &materials),
                gathers: target.is_some(),
                indirect_clamp: INDIRECT_CLAMP
                    * scene
                        .settings
                        .gain
                        .recip()
                        .max((lights.typical() / std::f64::consts::PI) as f32),
                media_cover,
                vessels,
                shells,
                ..rules(scene, moves)
            },
            world,
            materials,
            lights,
            camera,
        };
        prepared.find_surroundings(scene, isa)?;
        let enclosed: Vec<_> = enclosed
            .into_iter()
            .map(|(medium, corners)| (medium, corners.map(|corner| corner - anchor)))
            .collect();
        enclosures::check_closed(
            (&prepared.world, isa),
            &prepared.integrator(),
            scene,
            &enclosed,
            diagnostics,
        )?;
        Ok(prepared)
    }

    fn find_surroundings(&mut self, scene: &Scene, isa: Isa) -> Result<()> {
        self.around_camera = enclosures::around_camera(
            (&self.world, isa),
            &self.integrator(),
            scene,
            &self.insides,
        )?;
        Ok(())
    }

    /// Takes another `camera`.
    pub fn look_from(
        &mut self,
        camera: &sheaf_scene::Camera,
        scene: &Scene,
        isa: Isa,
    ) -> Result<()> {
        (self.camera, self.viewpoint) =
            (Camera::new(camera, &scene.settings, self.anchor)?, camera.clone());
        self.find_surroundings(scene, isa)
    }

    /// The scale that the picture's light is counted in.
    pub fn fixed_point(&self) -> FixedPoint {
        FixedPoint::for_level(if self.unlit.is_some() { 1.0 } else { self.lights.level() })
    }

    /// What the light with this number is called.
    pub fn light_name(&self, light: u32) -> &str {
        match u64::from(light).checked_sub(self.world.emitter_count()) {
            None => self.world.name(self.world.owner_of(light)),
            Some(own) if light != NONE => {
                self.profile.catalogue.lights.get(own as usize).map_or("glowing media", |name| name)
            }
            Some(_) => "a light behind glass",
        }
    }

    pub fn into_leftovers(self) -> Leftovers {
        Leftovers { lights: self.lights, framing: self.framing }
    }

    /// The integrator of camera rays that end where they first stop, and find no light.
    pub fn onlooker(&self) -> Integrator<'_> {
        let rules = Rules {
            max_depth: 0,
            classes: 0,
            connections: 0,
            gathers: false,
            features: false,
            ..self.rules
        };
        Integrator { rules, ..self.integrator() }
    }

    pub fn integrator(&self) -> Integrator<'_> {
        Integrator {
            camera: self.camera.view(),
            shaders: self.materials.view(),
            tables: self.tables.as_deref().map_or(Tables::EMPTY, Tables::new),
            lights: self.lights.view(),
            media: self.media.view(&self.materials),
            art: self.art.view(),
            photons: Photons::default(),
            guide: Guide::default(),
            around_camera: self.around_camera,
            rules: self.rules,
        }
    }
}

/// The scene's library, and its camera: the one given, or else one that frames it.
fn outline(
    (scene, volumes): (&Scene, &Volumes),
    camera: Option<sheaf_scene::Camera>,
    workshop: Workshop,
    diagnostics: &Diagnostics,
) -> Result<(sheaf_scene::Camera, Library)> {
    let build = |camera: &sheaf_scene::Camera| {
        let camera = scene.settings.dicing.camera.as_ref().or(Some(camera));
        Library::build(scene, Workshop { camera, ..workshop }, diagnostics)
    };
    if let Some(camera) = camera {
        return build(&camera).map(|library| (camera, library));
    }
    // What is diced needs a camera, so that has to go by the cages.
    let is_diced = workshop.dressings.iter().any(|dressing| dressing.displace.is_some())
        || scene.shapes.iter().any(|shape| matches!(shape, Shape::Subdivision { .. }));
    let unheard = Diagnostics::default();
    let library = Library::build(scene, workshop, if is_diced { &unheard } else { diagnostics })?;
    diagnostics.warn("scene", "there is no camera, so one frames the objects");
    let [width, height] = scene.settings.resolution.map(f64::from);
    let camera = framing_camera(bounds(scene, &library, volumes), width / height, scene.up);
    if is_diced { build(&camera) } else { Ok(library) }.map(|library| (camera, library))
}

/// The corners of the box around the surfaces and the volumes.
fn bounds(scene: &Scene, library: &Library, volumes: &Volumes) -> [DVec3; 2] {
    volumes.boxes().fold(library.bounds(scene, &scene.objects), Corners::union)
}

/// How far objects with these `boxes` typically are from the camera at `eye`.
fn view_distance(boxes: impl Iterator<Item = [DVec3; 2]>, eye: DVec3) -> f64 {
    // The lower quartile, so that neither a vast floor nor a speck on the lens sets the scale.
    let far_corner = |[min, max]: [DVec3; 2]| (eye - min).abs().max((eye - max).abs()).length();
    let mut distances: Vec<f64> = boxes.map(far_corner).collect();
    distances.sort_unstable_by(f64::total_cmp);
    let view_distance =
        distances.get(distances.len().saturating_sub(1) / 4).copied().filter(|d| d.is_normal());
    view_distance.unwrap_or(1.0)
}

/// The point near the camera at `eye` that rays are relative to.
fn anchor(view_distance: f64, eye: DVec3) -> DVec3 {
    // The grid is coarse, so that the anchor of most scenes is the origin and stays there.
    let step = 16.0 * f64::from_bits(view_distance.to_bits() & f64::INFINITY.to_bits());
    let anchor = (eye / step).round() * step;
    if anchor.is_finite() { anchor } else { DVec3::ZERO }
}

fn rules(scene: &Scene, moves: bool) -> Rules {
    let (settings, tracking) = (&scene.settings, scene.settings.debug.tracking);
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
        counts_collisions: settings.volume_depth == VolumeDepth::Shared,
        max_collisions: if let VolumeDepth::Limited(most) = settings.volume_depth {
            most
        } else {
            u32::MAX
        },
        similarity: !settings.reference,
        decomposition: tracking.decomposition,
        residual: tracking.residual,
        equiangular: tracking.equiangular,
        has_boundaries: scene.materials.iter().any(|material| {
            material.bounds_medium()
                || (scene.atmosphere.is_some() && material.is_crossed_straight(settings))
        }),
        is_local: settings.debug.lighting.light_tree,
        learns: false,
        teaches: false,
        simplifies: settings.simplifies(),
        indirect_clamp: f32::INFINITY,
        gathers: false,
        throws: false,
        clamp: clamp.map_or(f32::INFINITY, |clamp| clamp / settings.gain),
        classes: class.map_or(class::ALL, |class| 1 << class),
        ray_cones: !settings.reference,
        rounds_meshes: !settings.reference,
        moves,
        is_frozen: false,
        features: settings.has_features(),
        media_cover: false,
        stops_in_media: false,
        connections: 0,
        sharpness: if settings.debug.connections.is_some() { 0.0 } else { SHARPNESS },
        shells: false,
        diffuses: false,
        vessels: [[0.0; 3]; 2],
    }
}

/// Whether there are `media`, and not all that the `scene` places are held out.
fn covers(
    media: &sheaf_kernel::medium::Media,
    art: &sheaf_kernel::art::Art,
    scene: &Scene,
) -> bool {
    let is_held = |role: Option<&u32>| {
        role.is_some_and(|&role| art.roles[role as usize].flags & sheaf_kernel::art::HELD_OUT != 0)
    };
    let is_seen = |medium| !is_held(art.of_media.get(Media::number(medium) as usize));
    let shows = |object: &sheaf_scene::Object| match object.content {
        Content::Surface { material, .. } => {
            scene[material].bounds_medium() && !is_held(art.of_materials.get(material.0 as usize))
        }
        Content::Volume { medium, .. } => is_seen(medium),
        Content::Group(_) => false,
    };
    let mut around = scene.atmosphere.map(|air| air.medium).into_iter().chain(scene.camera_medium);
    !media.media.is_empty()
        && (scene.art.held_out.is_none()
            || around.any(is_seen)
            || scene.placed_objects().any(shows))
}

/// The strategies that connect across refractive boundaries: none, unless there is glass and a light that may be small.
fn connections(scene: &Scene, world: &World, materials: &Materials) -> u32 {
    let (shaders, asked) = (materials.view(), scene.settings.debug.connections);
    let is_even = |light: &sheaf_scene::Light| match light.kind {
        _ if asked.is_some() => false,
        LightKind::Distant { angle, .. } => {
            std::f64::consts::TAU * (1.0 - (angle / 2.0).to_radians().cos()) * f64::from(SHARPNESS)
                > 1.0
        }
        LightKind::Dome { image: None } => true,
        _ => false,
    };
    if (world.emitter_count() == 0 && scene.lights.iter().all(is_even))
        || !shaders.closures.iter().any(Closure::refracts)
    {
        return 0;
    }
    let bits = |asked: Connections| {
        let all = [
            (asked.inward, strategy::INWARD),
            (asked.outward, strategy::OUTWARD),
            (asked.relocation, strategy::RELOCATION),
            (asked.newton, strategy::NEWTON),
        ];
        all.into_iter().filter(|&(is_asked, _)| is_asked).map(|(_, bit)| bit).sum()
    };
    asked.map_or(!0, bits) & (strategy::CLAIMED | strategy::NEWTON)
}

/// The closures' tables. They are the same on every instruction set, so a process fills them once.
fn tables(needs: Needs, isa: Isa) -> Arc<[f32]> {
    static FILLED: Mutex<Vec<(Needs, Arc<[f32]>)>> = Mutex::new(Vec::new());
    let mut filled = sheaf_store::lock(&FILLED);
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
