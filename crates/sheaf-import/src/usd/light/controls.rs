//! What a lighter adds to a light: `ShapingAPI`, multipliers and visibility.
//!
//! Invariant: a control that is set and has no effect gets a diagnostic.

use std::sync::Arc;

use sheaf_scene::{LightControls, Modifier, Result, Rgb, Shaping};

use super::Lamp;
use crate::casting::Selection;
use crate::ies;
use crate::usd::Reader;
use crate::usd::blender::Correction;
use crate::usd::surface::CAMERA_VISIBILITY;

impl Lamp<'_> {
    /// Whether the camera sees it, if it says. UsdLux has no word for that, but renderers do.
    pub fn is_seen(&self) -> Option<bool> {
        let primvar = CAMERA_VISIBILITY.iter().find_map(|name| self.placed.state.constant(name));
        primvar
            .map(|value| value.x != 0.0)
            .or(self.prim.flag("karma:light:renderlightgeo", self.time))
    }

    /// Its multipliers. Unless it says, the camera sees it if it `is_usually_seen`.
    pub fn controls(&self, is_usually_seen: bool) -> LightControls {
        let [diffuse, specular] =
            ["diffuse", "specular"].map(|name| self.number(name, 1.0).max(0.0) as f32);
        let camera = f32::from(self.is_seen().unwrap_or(is_usually_seen));
        LightControls { camera, diffuse, specular, shaping: None }
    }
}

impl Reader<'_, '_> {
    /// The controls of a light that has a place, and what multiplies its strength.
    pub(super) fn shaped_controls(&mut self, lamp: &Lamp) -> Result<(LightControls, f32)> {
        let mut shaping = Shaping::even(lamp.frame);
        let widest = if lamp.prim.has_api(&["ShapingAPI"]) { 90.0 } else { 180.0 };
        let outer = lamp.number("shaping:cone:angle", widest).clamp(0.0, 180.0);
        let softness = lamp.number("shaping:cone:softness", 0.0).clamp(0.0, 1.0);
        shaping.cone = [outer * (1.0 - softness), outer];
        if self.corrections.make(Correction::Spot, lamp.blender.is_some() && softness > 0.0) {
            let edge = outer.to_radians().cos();
            shaping.cone[0] = (edge + (1.0 - edge) * softness).min(1.0).acos().to_degrees();
            shaping.falls_by_cosine = true;
        }
        shaping.focus = lamp.number("shaping:focus", 0.0).max(0.0) as f32;
        if shaping.focus > 0.0 {
            shaping.focus_tint = self.light_colour(lamp, "shaping:focusTint").unwrap_or(Rgb::ZERO);
        }
        if !shaping.cone.iter().all(|angle| angle.is_finite()) {
            return Err(lamp.prim.error("its cone is not a finite number"));
        }

        let mut scale = 1.0;
        let asset = lamp.input("shaping:ies:file").and_then(|input| input.asset(lamp.time));
        let file =
            asset.and_then(|(beside, path)| self.context.find(&beside, &path, lamp.prim.place()));
        if let Some(file) = file {
            let angle_scale = lamp.number("shaping:ies:angleScale", 0.0) as f32;
            let key = format!("{} {angle_scale}", file.key());
            let (profile, mean) = match self.context.memory.recall(&key) {
                Some(known) => known,
                None => {
                    let read = ies::read(&file, angle_scale, self.context.diagnostics)?;
                    self.context.memory.keep(key, (read.profile.clone(), read.mean));
                    (read.profile, read.mean)
                }
            };
            if lamp.is_on("shaping:ies:normalize") && mean > 0.0 {
                scale = mean.recip();
            }
            shaping.profile = Some(profile);
        }
        let shaping = (shaping != Shaping::even(lamp.frame)).then(|| Arc::new(shaping));
        Ok((LightControls { camera: 1.0, shaping, ..lamp.controls(true) }, scale))
    }

    /// Keeps a `lamp` from the objects that are not in its `lightLink`, and from the shadows of those not in its `shadowLink`.
    pub(super) fn link(&mut self, lamp: &Lamp) {
        let [unlit, mut shadowless] =
            ["lightLink", "shadowLink"].map(|link| self.unlinked(lamp, link));
        if lamp.number("shadow:enable", 1.0) == 0.0 {
            shadowless = Some(Selection::default().inverse());
        }
        if unlit.is_some() || shadowless.is_some() {
            let (casting, art) = (&mut self.context.casting, &mut self.scene.art);
            let light = casting.set(Selection::light(&lamp.placed.name), None);
            art.modifiers
                .extend(unlit.map(|unlit| Modifier::unlinking(light, casting.set(unlit, None))));
            art.shadowless.extend(shadowless.map(|surfaces| [light, casting.set(surfaces, None)]));
        }
    }

    /// What is not in the collection `link` of a `lamp`, unless that has everything. What is not of the stage goes with its root.
    fn unlinked(&self, lamp: &Lamp, link: &str) -> Option<Selection> {
        let (prim, name) = (lamp.prim, |part| format!("collection:{link}:{part}"));
        if prim.has(&name("membershipExpression")) {
            self.warn(prim, "the membership expression of a collection is ignored");
        }
        // UsdLux includes the root unless a light says otherwise.
        let has_root = prim.flag(&name("includeRoot"), lamp.time).unwrap_or(true);
        if has_root && prim.targets(&name("excludes")).is_empty() {
            return None;
        }
        let collection = prim.collection(link)?;
        let steps = collection
            .named()
            .filter(|path| *path != "/")
            .map(|path| (path.to_owned(), !collection.contains(path)))
            .collect();
        Some(Selection { steps, is_full: !has_root, ..Selection::default() })
    }

    /// Names the controls of `lamp` that are set and have no effect.
    pub(super) fn report_ignored(&self, lamp: &Lamp) {
        let prim = lamp.prim;
        if !prim.targets("light:filters").is_empty() || !prim.targets("filters").is_empty() {
            self.warn(prim, "light filters are ignored");
        }
        if lamp.number("shadow:distance", -1.0) > 0.0
            || self.light_colour(lamp, "shadow:color").is_some_and(|colour| colour != Rgb::ZERO)
        {
            self.warn(prim, "shadow controls are ignored: a shadow is black, and has no end");
        }
        let is_endless = prim.kind() == "DistantLight" || prim.kind().starts_with("DomeLight");
        let is_shaped =
            || lamp.is_on("shaping:focus") || lamp.number("shaping:cone:angle", 90.0) < 90.0;
        if is_endless && is_shaped() {
            self.warn(prim, "the shaping of a distant light or a dome is ignored");
        }
    }
}
