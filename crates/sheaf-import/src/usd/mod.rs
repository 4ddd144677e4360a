//! USD stages.
//!
//! Invariant: a stage is composed once for a sequence, and what does not depend on the time is read
//! once. A frame's number is a time code.

mod binding;
mod blender;
mod camera;
mod groom;
mod inherited;
mod instancer;
mod light;
mod material;
mod mesh;
mod primvar;
mod settings;
mod shapes;
mod skel;
mod stage;
mod surface;
mod time;
mod transform;
mod volume;
mod walk;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{Error, Result, Scene, Up};

use self::settings::RenderSettings;
pub use self::stage::Variants;
use self::stage::{Prim, Stage};
use self::time::Clock;
use self::transform::Place;
use crate::Context;
use crate::file::File;

/// What a shot asks of its stages.
#[derive(Clone, Debug)]
pub struct Options {
    /// The variants to select.
    pub variants: Variants,
    /// The purposes to render; by default, those of the stage's render settings.
    pub purposes: Option<Vec<String>>,
    /// Whether to correct what Blender is known to write wrongly.
    pub correct_blender: bool,
    /// Whether meshes are subdivided as their schemes say. By default they are, except for those
    /// that have normals and do not say.
    pub subdivide: Option<bool>,
}

impl Default for Options {
    fn default() -> Self {
        Self { variants: Variants::new(), purposes: None, correct_blender: true, subdivide: None }
    }
}

/// What lasts from frame to frame.
struct Kept {
    stage: Stage,
    cameras: Vec<Prim>,
    render_settings: Option<Prim>,
    /// The transforms that never change, by the paths of their prims.
    transforms: RefCell<HashMap<Arc<str>, transform::Local>>,
    /// The same for meshes.
    meshes: RefCell<HashMap<Arc<str>, Rc<surface::Geometry>>>,
}

/// The state of reading one stage at one frame.
struct Reader<'a, 'b> {
    kept: &'a Kept,
    stage: &'a Stage,
    scene: &'a mut Scene,
    context: &'a mut Context<'b>,
    clock: Clock,
    up: Up,
    /// From the stage's space to the world.
    placement: DAffine3,
    settings: RenderSettings,
    materials: material::Materials,
    prototypes: HashMap<walk::PrototypeKey, Rc<walk::Prototype>>,
    corrections: blender::Corrections,
}

/// Appends the stage whose root layer, or package, is `path`.
pub fn read(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    stage::guarded(path.display(), || {
        let kept = open(&File::from(path), context)?;
        let outcome =
            Reader::new(&kept, path, scene, context).and_then(|mut reader| reader.read(path));
        // A fault in the stage comes first: any other may follow from it.
        kept.stage.report(context).and(outcome)
    })
}

fn open(file: &File, context: &mut Context) -> Result<Rc<Kept>> {
    let variants = &context.request.usd.variants;
    let key = format!("{} {variants:?}", file.key());
    if let Some(kept) = context.memory.recall(&key) {
        return Ok(kept);
    }
    let stage = Stage::open(file, variants, context)?;
    let (cameras, render_settings) = camera::survey(&stage)?;
    let (transforms, meshes) = Default::default();
    let kept = Kept { stage, cameras, render_settings, transforms, meshes };
    let kept = Rc::new(kept);
    if context.memory.is_sequence() {
        context.memory.keep(key, kept.clone());
    }
    Ok(kept)
}

impl<'a, 'b> Reader<'a, 'b> {
    fn new(
        kept: &'a Kept,
        path: &Path,
        scene: &'a mut Scene,
        context: &'a mut Context<'b>,
    ) -> Result<Self> {
        let stage = &kept.stage;
        let up = if stage.text("upAxis").as_deref() == Some("Z") { Up::Z } else { Up::Y };
        let metres = stage.number("metersPerUnit").unwrap_or(0.01);
        for (name, value) in [("metersPerUnit", metres), ("timeCodesPerSecond", stage.rate())] {
            if !(value > 0.0 && value.is_finite()) {
                return Err(Error::at(path.display(), format!("{name} is {value}, not above 0")));
            }
        }
        let clock = Clock::foresee(stage, None, context);
        let settings = RenderSettings::new(kept, clock.frame, &context.request.usd);
        let placement = context.placement(scene, up, metres);
        let (materials, prototypes, corrections) = Default::default();
        Ok(Self {
            kept,
            stage,
            scene,
            context,
            clock,
            up,
            placement,
            settings,
            materials,
            prototypes,
            corrections,
        })
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        let changes = self.stage.changes();
        let camera = self.choose_camera();
        let shutter = self.own_shutter(camera.as_ref());
        self.clock = Clock::foresee(self.stage, shutter, self.context);
        self.add_camera(camera.as_ref())?;

        let world = self.walk(&Place::Still(self.placement))?;
        self.scene.objects.extend(world.objects);
        world.lights.iter().try_for_each(|light| self.add_light(light))?;

        let is_animated = self.stage.changes() != changes;
        if is_animated {
            self.context.frame(self.scene, time::range(self.stage));
            self.context.shutter(shutter);
        }
        self.corrections.report(is_animated, path, self.context.diagnostics);
        Ok(())
    }

    fn warn(&self, prim: &Prim, message: impl Display) {
        self.context.diagnostics.warn(prim.place(), message);
    }

    /// The length in the world of the stage's unit.
    fn unit(&self) -> f64 {
        self.placement.matrix3.x_axis.length()
    }
}

#[cfg(test)]
mod tests {
    use sheaf_scene::{Diagnostics, Shape};

    use super::*;

    const STAGE: &str = r#"#usda 1.0
        class "Faces" {
            uniform token subdivisionScheme = "none"
            int[] faceVertexCounts = [3]
            int[] faceVertexIndices = [0, 1, 2]
            point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
        }
        def Mesh "Still" (inherits = </Faces>) {}
        def Mesh "Moving" (inherits = </Faces>) {
            point3f[] points.timeSamples = {
                1: [(1, 0, 0), (0, 0, 0), (0, 1, 0)], 2: [(2, 0, 0), (0, 0, 0), (0, 1, 0)] }
        }"#;

    #[test]
    fn later_frames_need_no_file_and_share_what_is_still() {
        let (folder, diagnostics) = (tempfile::tempdir().unwrap(), Diagnostics::default());
        let path = folder.path().canonicalize().unwrap().join("a.usda");
        std::fs::write(&path, STAGE).unwrap();
        let mut context = Context::new(&diagnostics);
        context.memory = crate::Memory::for_sequence();
        let [first, second] = [1.0, 2.0].map(|frame| {
            let mut scene = Scene::default();
            context.request.frame = Some(frame);
            read(&path, &mut scene, &mut context).unwrap();
            std::fs::write(&path, "").unwrap();
            let [Shape::Mesh(still), Shape::Mesh(moving)] = &scene.shapes[..] else { panic!() };
            assert_eq!(moving.load(&diagnostics).unwrap().positions[0][0], frame as f32);
            [still, moving].map(|asset| asset.key().unwrap().to_owned())
        });
        assert!(first[0] == second[0] && first[1] != second[1]);
    }

    #[test]
    fn a_panic_names_the_file() {
        let error = stage::guarded::<()>("a.usdc", || panic!("index {}", 7)).unwrap_err();
        assert!(error.to_string().starts_with("a.usdc: ") && error.to_string().contains("index 7"));
    }
}
