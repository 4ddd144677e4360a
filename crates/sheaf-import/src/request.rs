//! What a shot asks of the files that it includes, and what their readers answer.
//!
//! Invariant: all files of a scene are read at one frame, with one shutter, into one world.

use std::any::Any;
use std::collections::HashMap;
use std::path::PathBuf;

use glam::DAffine3;
use sheaf_scene::{Error, Move, Result, Scene, Up, suggestion};

use crate::Context;

/// What has to be known before a scene file is read.
#[derive(Clone, Debug)]
pub struct Request {
    /// The frame; by default, the first of the first file that is animated.
    pub frame: Option<f64>,
    /// When the shutter opens and closes, in frames from the frame; by default, as the files say.
    pub shutter: Option<[f64; 2]>,
    /// The shutter is this one, whatever the shot says.
    pub keeps_shutter: bool,
    /// Outputs may need to know which objects are whole assets.
    pub names_assets: bool,
    /// Someone is going to mix its lights, so each gets a category unless the shot has any.
    pub is_interactive: bool,
    /// What they have done to lights, by name, after all that the shot does.
    pub moves: Vec<(String, Move)>,
    /// The shot's pass; by default, the whole frame.
    pub pass: Option<String>,
    /// Frames a second, for files that count in seconds.
    pub fps: f64,
    /// The camera's whole name, or the end of it.
    pub camera: Option<String>,
    /// Which way is up, and the metres in a unit; by default, as in the first file that says.
    pub world: Option<(Up, f64)>,
    /// The most bytes that the process may hold; by default, as the shot or the machine says.
    pub memory: Option<u64>,
    /// The cache's folder; by default, as the shot or the environment says.
    pub cache: Option<PathBuf>,
    /// What is asked of glTF files.
    pub gltf: crate::gltf::Choices,
    /// What only USD stages are asked.
    pub usd: crate::usd::Options,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            frame: None,
            shutter: None,
            keeps_shutter: false,
            pass: None,
            names_assets: false,
            is_interactive: false,
            moves: Vec::new(),
            fps: 24.0,
            camera: None,
            world: None,
            memory: None,
            cache: None,
            gltf: Default::default(),
            usd: Default::default(),
        }
    }
}

/// What readers keep from one frame to the next: open files, and meshes that do not move.
#[derive(Default)]
pub struct Memory {
    /// The files that the last load has read or missed, even if it has failed.
    pub wanted: Vec<PathBuf>,
    kept: HashMap<String, Box<dyn Any>>,
    is_sequence: bool,
}

impl Memory {
    /// One that keeps parsed files too. The default one lets go of each as soon as it is read.
    pub fn for_sequence() -> Self {
        Self { is_sequence: true, ..Self::default() }
    }

    /// Whether other frames will follow.
    pub fn is_sequence(&self) -> bool {
        self.is_sequence
    }

    /// What was kept under `key`. Keys start with the name of their file.
    pub fn recall<T: Any + Clone>(&self, key: &str) -> Option<T> {
        self.kept.get(key)?.downcast_ref().cloned()
    }

    /// Keeps `value` for later frames.
    pub fn keep<T: Any>(&mut self, key: String, value: T) {
        self.kept.insert(key, Box::new(value));
    }
}

impl Context<'_> {
    /// The frame at which to read something that changes with time. `range` is its file's own.
    pub(crate) fn frame(&mut self, scene: &mut Scene, range: Option<[f64; 2]>) -> f64 {
        scene.frame_range = scene.frame_range.or(range);
        let frame = *self.request.frame.get_or_insert(range.map_or(1.0, |[first, _]| first));
        scene.frame = Some(frame);
        frame
    }

    /// When the shutter opens and closes, in frames from the frame; `None` for an instant. `own` is
    /// what the file's camera says. Only a file with something that moves should ask.
    pub(crate) fn shutter(&mut self, own: Option<[f64; 2]>) -> Option<[f64; 2]> {
        self.request.shutter = self.request.shutter.or(own);
        self.read_without_shutter |= self.request.shutter.is_none();
        self.request.shutter.filter(|[open, close]| open < close)
    }

    /// From the space of a file with this axis `up` and unit of `metres`, to the world.
    pub(crate) fn placement(&mut self, scene: &mut Scene, up: Up, metres: f64) -> DAffine3 {
        let (world_up, world_metres) = *self.request.world.get_or_insert((up, metres));
        scene.up = world_up;
        DAffine3::from_mat3(world_up.from_y() * up.from_y().transpose() * (metres / world_metres))
    }

    /// Lists a file's cameras in `scene`, and says which to use: the one asked for if it is among
    /// them, or else `preferred` if none was asked for.
    pub(crate) fn choose_camera(
        &mut self,
        scene: &mut Scene,
        names: &[String],
        preferred: usize,
    ) -> Option<usize> {
        scene.cameras.extend_from_slice(names);
        let Some(wanted) = &self.request.camera else {
            return (preferred < names.len()).then_some(preferred);
        };
        let whole = names.iter().position(|name| name == wanted);
        whole.or_else(|| names.iter().position(|name| is_called(name, wanted)))
    }

    /// Refuses a request for a camera that no file has, or that could mean several.
    pub(crate) fn check_camera(&self, scene: &Scene) -> Result<()> {
        let Some(wanted) = &self.request.camera else { return Ok(()) };
        let names = scene.cameras.iter().map(String::as_str);
        let cause = match names.clone().filter(|name| is_called(name, wanted)).collect::<Vec<_>>()[..]
        {
            [_] => return Ok(()),
            _ if scene.cameras.contains(wanted) => return Ok(()),
            [] if scene.cameras.is_empty() => "the scene has no named camera".to_owned(),
            [] => {
                let parts =
                    names.clone().flat_map(|name| name.split('/')).filter(|part| !part.is_empty());
                format!("the scene has no such camera{}", suggestion(wanted, names.chain(parts)))
            }
            ref several => format!("it could mean {}", several.join(" or ")),
        };
        Err(Error::at(format_args!("camera \"{wanted}\""), cause))
    }
}

/// Whether `wanted` is a run of whole parts of the path `name`.
fn is_called(name: &str, wanted: &str) -> bool {
    format!("/{name}/").contains(&format!("/{}/", wanted.trim_matches('/')))
}
