//! The thread that owns the engine.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use glam::{DVec2, DVec3};
use serde_json::{Value, json};
use sheaf_film::Film;
use sheaf_import::Memory;
use sheaf_scene::{Denoiser, Error, Output, Outputs, Result, Sampling};
use sheaf_store::lock;

use super::saving::{is_read, save};
use super::{Change, Command, Request, Shared};
use crate::live::Board;
use crate::live::board::Posting;
use crate::live::lamps::{self, Lamp};
use crate::live::navigation::Navigation;
use crate::live::planes::{self, Live, Source};
use crate::live::watcher::Watcher;
use crate::{Options, Render, Scene};

/// The sides of the squares of the previews, from the last to the first.
const STEPS: [u32; 4] = [2, 4, 8, 16];
/// A preview that has taken no longer is not shown, but the next one.
const QUICK: Duration = Duration::from_millis(4);
/// The most samples a pixel, all of which an inspection traces again.
const SAMPLES: u32 = 1 << 14;

/// How often the board is told of new samples, for each million pixels and at most.
const REFRESH: [Duration; 2] = [Duration::from_millis(600), Duration::from_millis(200)];

/// A scene that has been built.
pub struct Built {
    pub scene: sheaf_scene::Scene,
    pub render: Render,
    /// Its own camera.
    home: Navigation,
    lamps: Vec<Lamp>,
}

/// How much has to be done again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Nothing,
    Picture,
    Scene,
}

pub struct Stage {
    files: Vec<PathBuf>,
    /// With the moves that have not been saved.
    options: Options,
    saved: PathBuf,
    /// That file is read after the others.
    adds_saved: bool,
    board: Arc<Board>,
    watcher: Arc<Mutex<Watcher>>,
    stop: Arc<AtomicBool>,
    memory: [Memory; 2],
    built: Option<Built>,
    /// The camera, once it has been moved.
    navigation: Option<Navigation>,
    region: Option<[u32; 4]>,

    due: Due,
    generation: u64,
    /// The steps of the previews that are yet to come.
    previews: Vec<u32>,
}

impl Stage {
    pub fn new(files: Vec<PathBuf>, mut options: Options, saved: PathBuf, shared: Shared) -> Self {
        let Shared { board, watcher, stop } = shared;
        options.is_interactive = true;
        board.change(|posting| posting.status.is_live = true);
        let (built, navigation, region, previews) = Default::default();
        let memory = [Memory::for_sequence(), Memory::default()];
        Self {
            files,
            options,
            saved,
            adds_saved: false,
            board,
            watcher,
            stop,
            memory,
            built,
            navigation,
            region,
            previews,
            due: Due::Scene,
            generation: 1,
        }
    }

    /// Works, and answers the requests in an `inbox`, for as long as any can come.
    pub fn run(mut self, inbox: &Receiver<Request>) {
        loop {
            let has_work = self.due > Due::Nothing
                || self.built.as_ref().is_some_and(|built| {
                    !self.previews.is_empty() || built.render.next_iteration().is_some()
                });
            let first = if has_work { None } else { Some(inbox.recv()) };
            let Ok(first) = first.transpose() else { return };
            self.stop.store(false, SeqCst);
            for (command, answer) in first.into_iter().chain(inbox.try_iter()) {
                let _ = answer.send(self.obey(command));
            }
            self.step();
        }
    }

    fn step(&mut self) {
        if let Err(error) = self.advance() {
            self.board.change(|posting| posting.status.error = Some(error.to_string()));
        }
    }

    fn catch_up(&mut self) {
        if self.due > Due::Nothing {
            self.step();
        }
    }

    fn obey(&mut self, command: Command) -> Result<Value> {
        let due = match command {
            Command::Reload => {
                self.memory[0] = Memory::for_sequence();
                Due::Scene
            }
            Command::Frame { frame } => {
                self.options = self.options.clone().frame(frame);
                Due::Scene
            }
            Command::Home => {
                self.navigation = None;
                Due::Picture
            }
            Command::Region { region } => {
                self.region = region;
                Due::Picture
            }
            Command::Navigate { orbit, pan, closer } => {
                let (Built { scene, .. }, mut moved) = (self.built()?, self.view()?);
                moved.go(
                    [orbit, pan].map(DVec2::from),
                    closer.clamp(0.01, 100.0),
                    (scene.up.from_y() * DVec3::Y, scene.settings.resolution),
                );
                self.navigation = Some(moved)
                    .filter(|moved| moved.camera.transform.is_finite() && moved.depth.is_normal())
                    .or(self.navigation.take());
                Due::Picture
            }
            Command::Light { name, change } => {
                self.steer(&name, change)?;
                Due::Scene
            }
            Command::Save { gains } => return self.save(&gains),
            Command::Inspect { pixel, gains } => {
                self.catch_up();
                return self.built.as_mut().ok_or_else(unbuilt)?.inspect(
                    pixel,
                    &gains,
                    &self.board.source().1,
                );
            }
            Command::Statistics => return Ok(self.built()?.render.statistics().into()),
        };
        self.due = self.due.max(due);
        self.generation += 1;
        Ok(self.generation.into())
    }

    fn steer(&mut self, name: &str, change: Change) -> Result<()> {
        let (view, moves) = (self.view()?, &mut self.options.moves);
        let built = self.built.as_mut().expect("it has a view");
        let at = built
            .lamps
            .iter()
            .position(|lamp| lamp.name == name)
            .ok_or_else(|| Error::at(name, "there is no such light"))?;
        let place = built.lamps[at].position.map(DVec3::from);
        let (position, direction) = match change {
            Change::Position(position) => (Some(position.into()), None),
            Change::Direction(direction) => (None, Some(direction.into())),
            Change::Drag(drag) => (
                place.map(|place| {
                    place + view.shift(place, drag.into(), built.scene.settings.resolution)
                }),
                None,
            ),
            Change::Aim(pixel) => (
                None,
                place.zip(Some(built.point_at(pixel)?)).map(|(place, target)| target - place),
            ),
            Change::Undo => {
                moves.retain(|(own, _)| own != name);
                return Ok(());
            }
        };
        built.lamps[at].steer(moves, position, direction);
        Ok(())
    }

    fn built(&self) -> Result<&Built> {
        self.built.as_ref().ok_or_else(unbuilt)
    }

    fn view(&self) -> Result<Navigation> {
        Ok(self.navigation.as_ref().unwrap_or(&self.built()?.home).clone())
    }

    /// Takes the next short step: whatever is due, or else a preview, or else an iteration.
    fn advance(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.due, Due::Nothing) {
            Due::Scene => return self.build().and_then(|()| self.restart()),
            Due::Picture if self.built.is_some() => return self.restart(),
            _ => {}
        }
        let (Some(Built { render, .. }), board) = (&mut self.built, &self.board) else {
            return Ok(());
        };
        if let Some(step) = self.previews.pop() {
            let Some(film) = render.engine.preview(step)? else {
                self.previews.push(step);
                return Ok(());
            };
            board.change(|posting| {
                if let Source::Render(live) = &mut posting.source {
                    live.preview = (Arc::new(film), step);
                }
            });
            return Ok(());
        }
        let pause = REFRESH[0]
            .mul_f64(render.settings.resolution.map(f64::from).iter().product::<f64>() / 1e6)
            .max(REFRESH[1]);
        let told = Mutex::new(Instant::now());
        let progress = |_| {
            if let Some(mut told) = told.try_lock().ok().filter(|told| told.elapsed() > pause) {
                *told = Instant::now();
                board.change(|_| ());
            }
        };
        let before = render.spp_done();
        render.try_iterate(progress).map_err(|error| error.0)?;
        if render.spp_done() > before {
            let warnings = render.diagnostics().iter().map(ToString::to_string).collect();
            board.change(|Posting { status, .. }| {
                (status.spp[0], status.warnings) = (render.spp_done(), warnings)
            });
        }
        Ok(())
    }

    /// Reads the scene, and builds what the cache does not have. The old one goes on if that cannot be read.
    fn build(&mut self) -> Result<()> {
        let (mut files, began) = (self.files(), SystemTime::now());
        let read = Scene::read(&files, &self.options, &mut self.memory);
        files.append(&mut self.memory[0].wanted);
        files.extend(read.iter().flat_map(|scene| scene.description.files.iter().cloned()));
        lock(&self.watcher).add(files, began);
        let mut scene = read.map_err(|error| error.0)?;
        make_interactive(&mut scene.description);

        let description = scene.description.clone();
        let earlier = self.built.take().map(|built| built.render.engine.into_leftovers());
        let mut render =
            Render::following(earlier.unwrap_or_default(), scene).map_err(|error| error.0)?;
        render.interrupt_on(self.stop.clone());
        let (home, lamps) = (
            Navigation { camera: render.engine.camera().clone(), depth: 0.0 },
            lamps::list(&description, &render.engine),
        );
        self.built = Some(Built { scene: description, render, home, lamps });
        self.board.change(|posting| posting.status.error = None);
        Ok(())
    }

    /// Starts the picture again, and shows its first preview whatever else is asked meanwhile.
    fn restart(&mut self) -> Result<()> {
        let view = self.view()?;
        let Built { scene, render, home, lamps } = self.built.as_mut().expect("it has a view");
        let (settings, [width, height]) = (&scene.settings, scene.settings.resolution);
        let region = self
            .region
            .map(|[x0, y0, x1, y1]| [x0, y0, x1.min(width), y1.min(height)])
            .filter(|[x0, y0, x1, y1]| x0 < x1 && y0 < y1);
        render.settings.crop = region.or(settings.crop);
        render.engine.restart(scene, &view.camera, render.settings.crop)?;
        self.previews = STEPS.into();
        let (film, step) = loop {
            let (step, began) = (self.previews.pop().expect("there are some"), Instant::now());
            let film = render
                .engine
                .firmly(|engine| engine.preview(step))?
                .expect("it is not interrupted");
            if self.previews.is_empty() || began.elapsed() > QUICK {
                break (film, step);
            }
        };
        if home.depth == 0.0 {
            home.depth = typical_depth(&film).unwrap_or(home.camera.focus_distance);
        }

        let (outputs, journal) =
            (Arc::new(settings.outputs.clone()), render.engine.journal().clone());
        let live = Live {
            outputs,
            colour: (settings.working_space, settings.view.clone()),
            resolution: settings.resolution,
            preview: (Arc::new(film), step),
            journal,
            denoised: None,
        };
        let gains = scene.rig.gains.iter().copied().chain(std::iter::repeat(1.0));
        self.board.change(|Posting { status, source }| {
            (status.generation, status.size, status.region, status.denoised_spp) =
                (self.generation, settings.resolution, region, None);
            (status.spp, status.frame, status.frames) =
                ([0, settings.spp], settings.frame, scene.frame_range);
            status.categories = settings
                .outputs
                .categories
                .iter()
                .map(|name| name.to_string())
                .zip(gains)
                .collect();
            (status.layers, status.lamps) = (planes::names(&settings.outputs), lamps.clone());
            status.projection = view.projection(settings.resolution).to_cols_array();
            *source = Source::Render(live);
        });
        Ok(())
    }

    /// Moves the edits into a file, which is part of the scene from then on. It answers with the words that render that scene.
    fn save(&mut self, gains: &[f32]) -> Result<Value> {
        self.catch_up();
        if self.board.status().error.is_some() {
            return Err(Error::new(
                "nothing is saved while the scene has a mistake; your changes are kept",
            ));
        }
        self.saved = save(&self.saved, &self.built()?.scene, gains, &self.options.moves)?;
        self.adds_saved |= !is_read(&self.saved, &self.built()?.scene);
        self.options.moves.clear();
        self.obey(Command::Reload)?;
        let files = Vec::from_iter(self.files().iter().map(|file| file.display().to_string()));
        Ok(json!({ "saved": self.saved.display().to_string(), "files": files }))
    }

    fn files(&self) -> Vec<PathBuf> {
        let saved = Some(&self.saved).filter(|path| self.adds_saved && path.exists());
        self.files.iter().chain(saved).cloned().collect()
    }
}

fn unbuilt() -> Error {
    Error::new("the scene cannot be rendered until its mistake is mended")
}

/// Gives a `scene` even sampling, so that a pixel has the first of its samples; and the layers that can be shown as it renders.
fn make_interactive(scene: &mut sheaf_scene::Scene) {
    let settings = &mut scene.settings;
    let classes = settings.outputs.has(Output::Classes).then_some(Output::Classes);
    let layers = [Output::Categories, Output::Features].into_iter().chain(classes).collect();
    settings.outputs =
        Outputs { layers, categories: settings.outputs.categories.clone(), ..Outputs::default() };
    settings.sampling =
        Sampling { is_adaptive: false, consistent_alpha: Some(false), ..Sampling::default() };
    (settings.is_interactive, settings.spp, settings.denoising.denoiser) =
        (true, settings.spp.min(SAMPLES), Denoiser::BuiltIn);
    scene.art.plate = None;
}

/// The median distance of what the middle of a `film` shows.
fn typical_depth(film: &Film) -> Option<f64> {
    let [.., width, height] = film.region().map(|edge| edge as usize);
    let features =
        film.features([width / 4, height / 4, width - width / 4, height - height / 4]).ok()?;
    let mut depths =
        Vec::from_iter(features.iter().map(|pixel| pixel.depth[0]).filter(|&depth| depth > 0.0));
    depths.sort_by(f32::total_cmp);
    depths.get(depths.len() / 2).copied().map(f64::from)
}
