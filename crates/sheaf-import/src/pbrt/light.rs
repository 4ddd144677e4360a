//! Lights (pbrt-v4's lights.cpp).
//!
//! Invariant: strengths follow pbrt's photometric normalisation, so equal files give equal pixels.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3};
use sheaf_scene::{
    Asset, Channel, DomeImage, DomeLayout, Emission, Error, Image, Interpolation, Light,
    LightControls, LightKind, Mapping, Result, Rgb, Scene, Texture, Value, Wrap,
};

use super::files::{Files, SPECTRA};
use super::goniometric;
use super::parameters::{Kind, Parameters};
use crate::spectrum::luminance;

/// Reads a `LightSource`.
pub(super) fn read(
    list: &Parameters,
    transform: DAffine3,
    files: &mut Files,
    scene: &mut Scene,
) -> Result<Light> {
    let mut controls = LightControls::default();
    let (colour, kind) = match &*list.class {
        "point" => {
            let position = transform.transform_point3(list.point("from", DVec3::ZERO)?);
            let gain = normalisation(list, "power", || Ok(4.0 * PI))?;
            (colour(list, "I", files)? * gain, LightKind::Point { position })
        }
        "spot" => spot(list, transform, files)?,
        "distant" => {
            let kind = LightKind::Distant { direction: aim(list, transform)?, angle: 0.0 };
            (colour(list, "L", files)? * normalisation(list, "illuminance", || Ok(1.0))?, kind)
        }
        "infinite" => infinite(list, transform, files, scene)?,
        "goniometric" => {
            let map = goniometric::map(list, files)?;
            let mean = map.as_ref().map_or(1.0, |map| mean(map, |_| 1.0).element_sum() / 3.0);
            let gain = normalisation(list, "power", || Ok(4.0 * PI * mean))?;
            if let Some(map) = map {
                let axes = orientation(list, transform, "a goniometric light", files)?;
                controls.shaping = Some(goniometric::shaping(&map, axes).into());
            }
            let kind = LightKind::Point { position: transform.translation };
            (colour(list, "I", files)? * gain, kind)
        }
        "projection" => projection(list, transform, files)?,
        _ => return Err(list.unknown("light")),
    };
    if !colour.is_finite() || !transform.is_finite() {
        return Err(list.error("the light's strength or position is not finite"));
    }
    list.report_unused("light", files.diagnostics());
    Ok(Light { controls, ..Light::new(list.place.short_name(), colour, kind) })
}

/// An `AreaLightSource`, which applies to the shapes that follow it.
pub(super) struct AreaLight {
    emission: Emission,
    /// If the file asks for a power, the area over which `emission` has it.
    area: Option<f32>,
}

impl AreaLight {
    pub fn read(list: &Parameters, files: &mut Files, scene: &mut Scene) -> Result<Self> {
        if list.class != "diffuse" {
            return Err(list.unknown("area light"));
        }
        let two_sided = list.flag("twosided", false)?;
        let mut pattern = Value::from(1.0);
        if let Some(path) = image_name(list)?.and_then(|name| files.find(name, &list.place)) {
            let image = files.image(path, None, scene);
            pattern = Value::Texture(scene.add_texture(Texture::Image {
                image,
                mapping: Mapping::UV,
                wrap: Wrap::Clamp,
                interpolation: Interpolation::Linear,
                channel: Channel::Colour,
                scale: 1.0,
                invert: false,
            }));
        }
        let mut area = None;
        if list.float("power", 0.0)? > 0.0 {
            let sides = if two_sided { 2.0 } else { 1.0 };
            let exitance = || Ok(sides * PI * luminance(mean_of_file(list, files)?));
            area = Some(normalisation(list, "power", exitance)?);
        }
        let radiance = colour(list, "L", files)?;
        if !radiance.is_finite() {
            return Err(list.error("the light's strength is not finite"));
        }
        list.report_unused("area light", files.diagnostics());
        Ok(Self { emission: Emission::new(radiance, pattern, two_sided), area })
    }

    /// What a shape emits. `area` measures it, and is called only if the light has a set power.
    pub fn emission(&self, area: impl FnOnce() -> Result<f32>) -> Result<Emission> {
        let mut emission = self.emission.clone();
        if let Some(nominal) = self.area {
            let radiance = emission.radiance * (nominal / area()?);
            // A shape with no area emits nothing.
            emission.radiance = if radiance.is_finite() { radiance } else { Rgb::ZERO };
        }
        Ok(emission)
    }
}

/// The spectrum `name`, or the colour space's white, times `scale`.
fn colour(list: &Parameters, name: &str, files: &mut Files) -> Result<Rgb> {
    let colour = match list.find(name, &SPECTRA) {
        Some(parameter) => files.spectrum(list, parameter)?.emission(),
        None => list.space.emission(Rgb::ONE),
    };
    Ok(files.in_gamut(colour * list.float("scale", 1.0)?, &list.place))
}

/// The factor that gives a light the `power` or `illuminance` it asks for, where `unit` is what
/// it has at a strength of one.
fn normalisation(list: &Parameters, name: &str, unit: impl FnOnce() -> Result<f32>) -> Result<f32> {
    let wanted = list.float(name, 0.0)?;
    if wanted <= 0.0 {
        return Ok(1.0);
    }
    let unit = unit()?;
    Ok(if unit > 0.0 { wanted / unit } else { 0.0 })
}

/// The direction from `from` to `to`, in the world.
fn aim(list: &Parameters, transform: DAffine3) -> Result<DVec3> {
    let local = list.point("to", DVec3::Z)? - list.point("from", DVec3::ZERO)?;
    direction(list, transform.transform_vector3(local))
}

fn direction(list: &Parameters, along: DVec3) -> Result<DVec3> {
    along.try_normalize().ok_or_else(|| list.error("the light has no direction"))
}

fn spot(list: &Parameters, transform: DAffine3, files: &mut Files) -> Result<(Rgb, LightKind)> {
    let outer_angle = list.double("coneangle", 30.0)?.clamp(0.0, 180.0);
    // Only the cosine counts, so pbrt takes a falloff wider than the cone as its reflection.
    let inner_angle = (outer_angle - list.double("conedeltaangle", 5.0)?).abs().min(outer_angle);
    let mean_cosine = (inner_angle.to_radians().cos() + outer_angle.to_radians().cos()) / 2.0;
    let gain = normalisation(list, "power", || Ok(2.0 * PI * (1.0 - mean_cosine) as f32))?;
    let position = transform.transform_point3(list.point("from", DVec3::ZERO)?);
    let direction = aim(list, transform)?;
    if rigid(transform.matrix3).is_none() {
        files.warn(&list.place, "a stretched spot light keeps a round cone");
    }
    let kind = LightKind::Spot { position, direction, inner_angle, outer_angle };
    Ok((colour(list, "I", files)? * gain, kind))
}

fn projection(
    list: &Parameters,
    transform: DAffine3,
    files: &mut Files,
) -> Result<(Rgb, LightKind)> {
    files.warn(&list.place, "a spot light of its mean colour replaces a projection light");
    list.required("filename")?;
    let angle = list.double("fov", 90.0)?.clamp(0.0, 180.0) / 2.0;
    let mean = mean_of_file(list, files)?;
    let solid_angle = 2.0 * PI * (1.0 - angle.to_radians().cos()) as f32;
    let gain = normalisation(list, "power", || Ok(solid_angle * luminance(mean)))?;
    let kind = LightKind::Spot {
        position: transform.translation,
        direction: direction(list, transform.matrix3.z_axis)?,
        inner_angle: angle,
        outer_angle: angle,
    };
    Ok((files.in_gamut(mean * gain * list.float("scale", 1.0)?, &list.place), kind))
}

fn infinite(
    list: &Parameters,
    transform: DAffine3,
    files: &mut Files,
    scene: &mut Scene,
) -> Result<(Rgb, LightKind)> {
    if list.find("portal", &[Kind::Point3]).is_some() {
        files.warn(&list.place, "the portal is ignored: the whole sky shines");
    }
    let colour = colour(list, "L", files)?;
    let Some(path) = image_name(list)?.and_then(|name| files.find(name, &list.place)) else {
        let gain = normalisation(list, "illuminance", || Ok(PI))?;
        return Ok((colour * gain, LightKind::Dome { image: None }));
    };
    let map = square(crate::image::asset(&path, None));
    let unit = || Ok(illuminance(&*map.load(files.diagnostics())?));
    let gain = normalisation(list, "illuminance", unit)?;
    let orientation = orientation(list, transform, "an environment map", files)?;
    let image =
        DomeImage { image: scene.add_image(map), layout: DomeLayout::EqualArea, orientation };
    Ok((colour * gain, LightKind::Dome { image: Some(image) }))
}

/// The turn, and any mirror, that `transform` gives to `what`.
fn orientation(list: &Parameters, transform: DAffine3, what: &str, files: &Files) -> Result<DMat3> {
    if let Some(orientation) = rigid(transform.matrix3) {
        return Ok(orientation);
    }
    files.warn(&list.place, format_args!("the stretch of {what} is ignored"));
    let DMat3 { x_axis, y_axis, z_axis } = transform.matrix3;
    let z = direction(list, z_axis)?;
    let x = direction(list, x_axis.reject_from_normalized(z))?;
    Ok(DMat3::from_cols(x, z.cross(x) * z.cross(x).dot(y_axis).signum(), z))
}

/// `matrix` without its scale, if that is the same in all directions.
fn rigid(matrix: DMat3) -> Option<DMat3> {
    let unit = matrix / matrix.x_axis.length();
    (unit.transpose() * unit).abs_diff_eq(DMat3::IDENTITY, 1e-3).then_some(unit)
}

/// The image of a light that takes either one or a spectrum.
fn image_name(list: &Parameters) -> Result<Option<&str>> {
    let name = list.string("filename")?;
    if name.is_some() && list.find("L", &SPECTRA).is_some() {
        return Err(list.error("a light takes \"L\" or \"filename\", not both"));
    }
    Ok(name)
}

/// Refuses, as pbrt does, a map that cannot be in the equal-area layout.
fn square(file: Asset<Image>) -> Asset<Image> {
    let name = file.name().to_owned();
    crate::assets::derived(&file, "square", 1, move |image, _| {
        if image.width != image.height {
            let cause = "pbrt-v4's environment maps are square; convert this one with \
                         `imgtool makeequiarea`, or make it the dome of a shot file";
            return Err(Error::at(&name, cause));
        }
        Ok(Arc::unwrap_or_clone(image))
    })
}

/// Each pixel's centre in the unit square, and its colour.
fn pixels(image: &Image) -> impl Iterator<Item = (DVec2, DVec3)> {
    let (width, height) = (image.width as usize, image.height as usize);
    let size = DVec2::new(width as f64, height as f64);
    (0..width * height).map(move |index| {
        let centre = DVec2::new((index % width) as f64, (index / width) as f64) + 0.5;
        (centre / size, Vec3::from_slice(&image.linear(index)).as_dvec3())
    })
}

fn mean(image: &Image, weight: impl Fn(DVec2) -> f64) -> Rgb {
    let sum: DVec3 = pixels(image).map(|(at, colour)| colour * weight(at)).sum();
    (sum / (f64::from(image.width) * f64::from(image.height))).as_vec3()
}

/// The mean colour of the light's image; white if it has none.
fn mean_of_file(list: &Parameters, files: &mut Files) -> Result<Rgb> {
    let Some(path) = list.string("filename")?.and_then(|name| files.find(name, &list.place)) else {
        return Ok(Rgb::ONE);
    };
    Ok(mean(&*crate::image::asset(&path, None).load(files.diagnostics())?, |_| 1.0))
}

/// What pbrt takes for the illuminance from the +Z half of an equal-area map. It spreads the
/// pixels over 2 pi steradians instead of 4 pi, so this is half of the true value.
fn illuminance(map: &Image) -> f32 {
    let cosine = |at: DVec2| (1.0 - (2.0 * at - 1.0).abs().element_sum().powi(2)).max(0.0);
    2.0 * PI * luminance(mean(map, cosine))
}
