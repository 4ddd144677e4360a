//! `RenderSettings`, and their first `RenderProduct`.
//!
//! Invariant: a setting that the stage does not give stays as an earlier file left it.

use std::path::Path;

use sheaf_scene::{Fit, Result, Window};

use super::stage::Prim;
use super::{Kept, Options, Reader};
use crate::colour::Tag;
use crate::source::format_of;

/// How a stage asks to be rendered.
pub struct RenderSettings {
    /// The product, which overrides the settings, then those; either may be absent.
    prims: Vec<Prim>,
    frame: f64,
    purposes: Vec<String>,
    /// The purposes of material bindings, most wanted first.
    pub binding_purposes: Vec<String>,
}

impl RenderSettings {
    pub fn new(kept: &Kept, frame: f64, options: &Options) -> Self {
        let named = kept.stage.text("renderSettingsPrimPath").and_then(|at| kept.stage.prim(&at));
        let settings = named.or_else(|| kept.render_settings.clone());
        let products = settings.iter().flat_map(|settings| settings.targets("products"));
        let mut products = products.filter_map(|path| kept.stage.prim(&path));
        let is_picture = |it: &Prim| it.text("productType", frame).is_none_or(|it| it == "raster");
        let product = products.find(is_picture);
        let list = |name, fallback: &[&str]| {
            let own = settings.as_ref().and_then(|settings| settings.texts(name, frame));
            own.unwrap_or_else(|| fallback.iter().map(ToString::to_string).collect())
        };
        let purposes = list("includedPurposes", &["default", "render"]);
        let purposes = options.purposes.clone().unwrap_or(purposes);
        let mut binding_purposes = list("materialBindingPurposes", &["full", "", "preview"]);
        // Houdini writes this word for the empty one.
        binding_purposes.iter_mut().filter(|name| *name == "allPurpose").for_each(String::clear);
        Self {
            prims: product.into_iter().chain(settings).collect(),
            frame,
            purposes,
            binding_purposes,
        }
    }

    /// Whether prims of this purpose are rendered.
    pub fn renders(&self, purpose: &str) -> bool {
        self.purposes.iter().any(|known| known == purpose)
    }

    /// The path of the camera that they name.
    pub fn camera(&self) -> Option<String> {
        self.prims.iter().find_map(|prim| prim.targets("camera").into_iter().next())
    }

    /// The prim to blame for them, if the stage has any.
    pub fn prim(&self) -> Option<&Prim> {
        self.prims.last()
    }

    /// Whether the switch `name` is on.
    pub fn is_on(&self, name: &str) -> bool {
        self.array(name).is_some_and(|[value]| value != 0.0)
    }

    fn array<const N: usize>(&self, name: &str) -> Option<[f64; N]> {
        self.prims.iter().find_map(|prim| prim.array(name, self.frame))
    }

    fn text(&self, name: &str) -> Option<String> {
        self.prims.iter().find_map(|prim| prim.text(name, self.frame)).filter(|it| !it.is_empty())
    }

    /// The window of a camera with this `aperture`, in a frame of this `resolution`.
    pub fn window(&self, aperture: [f64; 4], resolution: [u32; 2]) -> Window {
        let fit = match self.text("aspectRatioConformPolicy").as_deref() {
            Some("adjustPixelAspectRatio") => return Window::Fixed(aperture),
            Some("cropAperture") => Fit::Crop,
            Some("adjustApertureWidth") => Fit::Height,
            Some("adjustApertureHeight") => Fit::Width,
            _ => Fit::Expand,
        };
        let [width, height] = resolution.map(f64::from);
        let window = Window::Fitted(aperture, fit);
        match self.array("pixelAspectRatio") {
            Some([pixel]) if pixel > 0.0 && pixel != 1.0 => {
                Window::Fixed(window.bounds(pixel * width / height))
            }
            _ => window,
        }
    }
}

impl Reader<'_, '_> {
    /// Applies the render settings to the scene's, if the stage has any.
    pub(super) fn apply_settings(&mut self) -> Result<()> {
        let Some(prim) = self.settings.prim().cloned() else { return Ok(()) };
        let resolution = self.settings.array("resolution").unwrap_or([2048.0, 1080.0]);
        self.scene.settings.resolution = resolution.map(|side| side as u32);
        self.scene.settings.crop = self.crop(&prim, resolution);
        if let Some(name) = self.settings.text("productName") {
            let path = Path::new(&name.replace('\\', "/")).to_owned();
            match format_of(&path).as_str() {
                "exr" | "png" => self.scene.settings.output = Some(path),
                _ => self.warn(&prim, format!("the product \"{name}\" is not an EXR or PNG file")),
            }
        }
        if prim.targets("products").len() > 1 {
            self.warn(&prim, "only the first render product is made");
        }
        if self.settings.prims.iter().any(|product| product.targets("orderedVars").len() > 1) {
            self.warn(&prim, "render variables other than the picture are not made");
        }
        let space = self.settings.text("renderingColorSpace");
        if let Some(space) = space.filter(|space| Tag::named(space) != Tag::named("lin_rec709")) {
            let effect = "colours with no space of their own are linear Rec. 709";
            self.warn(
                &prim,
                format!("the rendering colour space \"{space}\" is ignored: {effect}"),
            );
        }
        self.scene.settings.validate().map_err(|error| prim.error(error))
    }

    /// The pixels whose centres lie in the data window, which counts from the bottom left.
    fn crop(&self, prim: &Prim, [width, height]: [f64; 2]) -> Option<[u32; 4]> {
        let window: [f64; 4] = self.settings.array("dataWindowNDC")?;
        let inside = window.map(|side| side.clamp(0.0, 1.0));
        if inside != window {
            self.warn(prim, "overscan is not rendered");
        }
        let [left, bottom, right, top] = inside;
        let edge = |share: f64, pixels: f64| (share * pixels - 0.5).ceil();
        let rows = [top, bottom].map(|share| height - edge(share, height));
        let crop = [edge(left, width), rows[0], edge(right, width), rows[1]];
        (crop != [0.0, 0.0, width, height]).then(|| crop.map(|side| side as u32))
    }
}
