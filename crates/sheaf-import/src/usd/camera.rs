//! `UsdGeomCamera`.
//!
//! Invariant: as in `GfCamera`, the scale of its transform changes nothing. Its lens and aperture
//! are in tenths of the stage's unit, and its distances in whole ones.

use std::collections::HashSet;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{Camera, Projection, Result, Settings, limits};

use super::stage::{Prim, Stage};
use super::transform::{self, Place};
use super::{Reader, walk};

/// The width of a frame that takes its shape from the camera.
const WIDTH: f64 = 1280.0;
const TENTH: f64 = 0.1;

/// The cameras of `stage`, and its first render settings.
pub fn survey(stage: &Stage) -> Result<(Vec<Prim>, Option<Prim>)> {
    let mut survey = Survey { stage, cameras: Vec::new(), settings: None, barren: HashSet::new() };
    survey.search(&stage.root(), 0)?;
    Ok((survey.cameras, survey.settings))
}

struct Survey<'a> {
    stage: &'a Stage,
    cameras: Vec<Prim>,
    settings: Option<Prim>,
    /// The prototypes that are known to hold no camera.
    barren: HashSet<String>,
}

impl Survey<'_> {
    fn search(&mut self, prim: &Prim, depth: usize) -> Result<()> {
        walk::check_depth(prim, depth)?;
        match prim.kind() {
            "Camera" => self.cameras.push(prim.clone()),
            "RenderSettings" if self.settings.is_none() => self.settings = Some(prim.clone()),
            kind if kind == "PointInstancer" || walk::is_passive(kind) => return Ok(()),
            _ => {}
        }
        if self.cameras.len() > limits::CAMERAS {
            let limit = limits::CAMERAS;
            return Err(prim.error(format!("cameras are over the limit of {limit}")));
        }
        if prim.prototype().is_some_and(|prototype| self.barren.contains(prototype)) {
            return Ok(());
        }
        let before = self.cameras.len();
        for child in self.stage.children(prim).iter().filter(|child| child.is_concrete()) {
            self.search(child, depth + 1)?;
        }
        if self.cameras.len() == before {
            self.barren.extend(prim.prototype().map(str::to_owned));
        }
        Ok(())
    }
}

impl Reader<'_, '_> {
    /// The camera to look through: the one asked for, or that of the settings, or the first.
    pub(super) fn choose_camera(&mut self) -> Option<Prim> {
        let cameras = &self.kept.cameras;
        let names: Vec<_> = cameras.iter().map(|camera| camera.path().to_string()).collect();
        let named = self.settings.camera();
        let preferred = names.iter().position(|name| Some(name) == named.as_ref());
        if let (Some(path), None, Some(prim)) = (&named, preferred, self.settings.prim()) {
            self.warn(prim, format!("the camera {path} is not there"));
        }
        let chosen = self.context.choose_camera(self.scene, &names, preferred.unwrap_or(0))?;
        if names.len() > 1 && preferred.is_none() && self.context.request.camera.is_none() {
            let message = format!("of {} cameras, this first one is used", names.len());
            self.warn(&cameras[chosen], message);
        }
        Some(cameras[chosen].clone())
    }

    /// The shutter that the stage asks for, with this `camera`.
    pub(super) fn own_shutter(&mut self, camera: Option<&Prim>) -> Option<[f64; 2]> {
        if self.settings.is_on("disableMotionBlur") || self.settings.is_on("instantaneousShutter") {
            return Some([0.0; 2]);
        }
        let end = |name| camera.and_then(|it| it.number(name, self.clock.frame)).unwrap_or(0.0);
        let own = Some([end("shutter:open"), end("shutter:close")]);
        let own = own.filter(|[open, close]| open < close && (close - open).is_finite());
        own.or_else(|| self.blender_shutter(camera))
    }

    /// Applies the render settings, and makes `prim` the scene's camera.
    pub(super) fn add_camera(&mut self, prim: Option<&Prim>) -> Result<()> {
        self.apply_settings()?;
        let Some(prim) = prim else { return Ok(()) };
        let frame = self.clock.frame;
        let number = |name, fallback| prim.number(name, frame).unwrap_or(fallback);
        let positive = |name, fallback| match number(name, fallback) {
            value if value > 0.0 && value.is_finite() => Ok(value),
            value => Err(prim.error(format!("{name} is {value}, not above 0"))),
        };
        let width = positive("horizontalAperture", 20.955)?;
        let height = positive("verticalAperture", 15.2908)?;
        let is_untouched = self.scene.settings.resolution == Settings::default().resolution;
        if self.settings.prim().is_none() && self.scene.camera.is_none() && is_untouched {
            let rows = (WIDTH * height / width).round().max(1.0);
            self.scene.settings.resolution = [WIDTH as u32, rows as u32];
        }

        // The aperture's shorter side spans -1 to 1, so that a shot's field of view means the same.
        let half = 0.5 * width.min(height);
        let (x, y) =
            (number("horizontalApertureOffset", 0.0), number("verticalApertureOffset", 0.0));
        let aperture = [x - 0.5 * width, x + 0.5 * width, y - 0.5 * height, y + 0.5 * height];
        let aperture = aperture.map(|side| side / half);
        let projection = if prim.text("projection", frame).as_deref() == Some("orthographic") {
            Projection::Orthographic { scale: half * TENTH * self.unit() }
        } else {
            let fov = 2.0 * (half / positive("focalLength", 50.0)?).atan().to_degrees();
            Projection::Perspective { fov }
        };
        let view = self.view(prim)?;
        let mut camera = Camera::new(view.at(frame), projection);
        camera.motion = view.motion(self.clock);
        camera.window = self.settings.window(aperture, self.scene.settings.resolution);
        self.set_depths(prim, &mut camera)?;
        self.scene.camera = Some(camera);

        // `UsdGeomCamera::ComputeLinearExposureScale`.
        let sensitivity =
            positive("exposure:responsivity", 1.0)? * positive("exposure:iso", 100.0)?;
        let light = positive("exposure:time", 1.0)? / positive("exposure:fStop", 1.0)?.powi(2);
        let gain = sensitivity / 100.0 * light * number("exposure", 0.0).exp2();
        if gain != 1.0 {
            self.scene.settings.gain = gain as f32;
        }
        Ok(())
    }

    /// From Sheaf's camera space, which looks along +Z, to the world.
    fn view(&self, prim: &Prim) -> Result<Place> {
        let place = self.place_of(prim, None)?;
        if transform::frame(place.at(self.clock.frame).matrix3).is_none() {
            return Err(prim.error("the camera's transform is singular"));
        }
        Ok(Place::moving(move |time| {
            let DAffine3 { matrix3, translation } = place.at(time);
            let backwards = DMat3::from_diagonal(DVec3::new(1.0, 1.0, -1.0));
            let axes = transform::frame(matrix3).unwrap_or(matrix3) * backwards;
            DAffine3::from_mat3_translation(axes, translation)
        }))
    }

    /// Sets the clipping range and the depth of field.
    fn set_depths(&self, prim: &Prim, camera: &mut Camera) -> Result<()> {
        let frame = self.clock.frame;
        let number = |name, fallback| prim.number(name, frame).unwrap_or(fallback);
        let [near, far] = prim.array("clippingRange", frame).unwrap_or([1.0, 1e6]);
        if near.partial_cmp(&far).is_none_or(|order| order.is_ge()) {
            return Err(prim.error(format!("the clipping range {near} to {far} is empty")));
        }
        camera.clip = [near.max(0.0), far].map(|depth| depth * self.unit());
        if prim.numbers("clippingPlanes", frame).len() > 0 {
            self.warn(prim, "clipping planes other than the near and far ones are ignored");
        }
        let (stop, focus) = (number("fStop", 0.0), number("focusDistance", 0.0));
        if focus > 0.0 {
            camera.focus_distance = focus * self.unit();
        }
        if stop > 0.0 && focus > 0.0 && !self.settings.is_on("disableDepthOfField") {
            camera.lens_radius = 0.5 * number("focalLength", 50.0) * TENTH / stop * self.unit();
        }
        Ok(())
    }
}
