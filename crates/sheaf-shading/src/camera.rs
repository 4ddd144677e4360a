//! Cameras, checked and reduced to the vectors that the kernel adds up.
//!
//! Invariant: everything is composed in `f64` and rounded once, after the anchor is taken off, and
//! a camera that is accepted gives only finite rays.

use glam::{DAffine3, DVec3};
use sheaf_kernel::camera::{self as kernel, Optics};
use sheaf_math::{Affine, Vec2, Vec3};
use sheaf_scene::{self as scene, Error, Projection, Result, Settings, Up, Window};

use crate::filter::Filter;

/// The least volume that the camera's axes may span, each taken at unit length.
const LEAST_VOLUME: f64 = 1e-6;
/// The longest that a direction may be before it is normalised: its square must fit an `f32`.
const LONGEST_DIRECTION: f64 = 1e18;

/// A camera and its pixel filter, ready to render with.
#[derive(Debug)]
pub struct Camera {
    optics: Optics,
    filter: Filter,
    spread: f32,
    width: f32,
    keys: Vec<Affine>,
}

impl Camera {
    /// Prepares `camera` for the frame and filter of `settings`. Rays are relative to `anchor`.
    pub fn new(camera: &scene::Camera, settings: &Settings, anchor: DVec3) -> Result<Self> {
        check(camera)?;
        let filter = Filter::new(&settings.filter)?;
        let axes = camera.transform.matrix3;
        let depth_unit = axes.z_axis.length();
        let [columns, rows] = settings.resolution.map(f64::from);
        let [left, right, bottom, top] = camera.window.bounds(columns / rows);

        let (scale, is_orthographic) = match camera.projection {
            Projection::Perspective { fov } => ((fov / 2.0).to_radians().tan() / depth_unit, false),
            Projection::Orthographic { scale } => (scale, true),
        };
        let on_window = |x: f64, y: f64| axes * DVec3::new(x, y, 0.0) * scale;
        let steps =
            [on_window((right - left) / columns, 0.0), on_window(0.0, (bottom - top) / rows)];
        let mut origin = camera.transform.translation - anchor;
        let mut direction = axes.z_axis / depth_unit;
        *(if is_orthographic { &mut origin } else { &mut direction }) +=
            on_window(left.midpoint(right), bottom.midpoint(top));
        let lens = [axes.x_axis / camera.aperture.squeeze, axes.y_axis]
            .map(|axis| axis * camera.lens_radius);
        let has_lens = camera.lens_radius > 0.0;
        let vergence = if has_lens { (camera.focus_distance * depth_unit).recip() } else { 0.0 };
        // Of a pixel that is not square, the side of the square with its area.
        let pixel = steps[0].cross(steps[1]).length().sqrt() as f32;

        let [reach_x, reach_y] = settings.filter.radius.map(f64::from);
        let frame = steps[0].length() * (columns + reach_x) + steps[1].length() * (rows + reach_y);
        let aperture = lens[0].length() + lens[1].length();
        let (slide, swing) = if is_orthographic { (frame, 0.0) } else { (0.0, frame) };
        let fits = pixel.is_normal()
            && ((origin.length() + slide + aperture) as f32).is_finite()
            && (vergence as f32).is_finite()
            && direction.length() + swing + aperture * vergence < LONGEST_DIRECTION;
        if !fits {
            return Err(Error::at("camera", "its view is too large or too small to trace"));
        }

        let round = |vector: DVec3| Vec3::from(vector.as_vec3().to_array());
        let optics = Optics {
            origin: round(origin),
            direction: round(direction),
            middle: Vec2::from([columns, rows].map(|count| (count - 1.0) as f32 / 2.0)),
            steps: steps.map(round),
            lens: lens.map(round),
            vergence: vergence as f32,
            blades: camera.aperture.blades as f32,
            rotation: (0.25 + camera.aperture.rotation / 360.0).rem_euclid(1.0) as f32,
            clip: camera.clip.map(|depth| (depth * depth_unit) as f32),
        };
        let (spread, width) = if is_orthographic { (0.0, pixel) } else { (pixel, 0.0) };
        let at_rest = camera.transform.inverse() * DAffine3::from_translation(origin + anchor);
        let key = |&moved: &DAffine3| {
            check(&scene::Camera { transform: moved, ..camera.clone() })?;
            Ok(Affine::from_columns(
                (DAffine3::from_translation(-anchor) * moved * at_rest).to_cols_array(),
            ))
        };
        let keys = camera
            .motion
            .iter()
            .flat_map(|motion| motion.keys())
            .map(key)
            .collect::<Result<_>>()?;
        Ok(Self { optics, filter, spread, width, keys })
    }

    /// What the kernels read.
    pub fn view(&self) -> kernel::Camera<'_> {
        let Self { optics, spread, width, .. } = *self;
        kernel::Camera { optics, filter: self.filter.view(), spread, width, keys: &self.keys }
    }
}

fn check(camera: &scene::Camera) -> Result<()> {
    let require = |holds: bool, cause: &str| holds.then_some(()).ok_or(Error::at("camera", cause));
    let is_positive = |value: f64| value > 0.0 && value.is_finite();
    let axes = camera.transform.matrix3;
    let [x, y, z] = [axes.x_axis, axes.y_axis, axes.z_axis].map(DVec3::normalize_or_zero);
    require(camera.transform.is_finite(), "its transform is not finite")?;
    require(x.cross(y).dot(z).abs() > LEAST_VOLUME, "its transform is singular")?;
    match camera.projection {
        Projection::Perspective { fov } => {
            require(
                fov > 0.0 && fov < 180.0,
                "its field of view is not between 0 and 180 degrees",
            )?;
        }
        Projection::Orthographic { scale } => {
            require(is_positive(scale), "its orthographic size is not a positive number")?;
        }
    }
    let [left, right, bottom, top] = camera.window.bounds(1.0);
    require(is_positive(((right - left) * (top - bottom)).abs()), "its window has no finite area")?;
    let scene::Aperture { blades, rotation, squeeze } = camera.aperture;
    require(blades == 0 || blades >= 3, "its aperture has fewer than three blades")?;
    require(
        is_positive(squeeze) && rotation.is_finite(),
        "its aperture's squeeze or rotation is out of range",
    )?;
    require(
        0.0 <= camera.clip[0] && camera.clip[0] < camera.clip[1],
        "its clipping range is empty",
    )?;
    if camera.lens_radius != 0.0 {
        require(is_positive(camera.lens_radius), "its lens radius is negative or not finite")?;
        require(is_positive(camera.focus_distance), "its focus distance is not a positive number")?;
    }
    Ok(())
}

/// A three-quarter view from above, in a right-handed world with this axis `up`, that fits the box from
/// `bounds[0]` to `bounds[1]` into a frame of this width over height. A box that is empty, not
/// finite or a point is taken to be 2 across.
pub fn framing_camera(bounds: [DVec3; 2], aspect: f64, up: Up) -> scene::Camera {
    const FOV: f64 = 30.0;
    const AZIMUTH: f64 = 35.0;
    const ELEVATION: f64 = 22.0;
    /// How far towards the frame's edge the box may reach.
    const FILL: f64 = 0.92;

    let [low, high] = bounds;
    let (centre, half) = if low.cmple(high).all() && (high - low).is_finite() {
        (low.midpoint(high), (high - low) / 2.0)
    } else {
        (DVec3::ZERO, DVec3::ZERO)
    };
    let half = if half.length() > 0.0 { half } else { DVec3::ONE };

    let (azimuth, elevation) = (AZIMUTH.to_radians(), ELEVATION.to_radians());
    let (right, zenith) =
        (up.from_y() * DVec3::new(azimuth.cos(), 0.0, -azimuth.sin()), up.from_y().y_axis);
    let back = right.cross(zenith) * elevation.cos() + zenith * elevation.sin();
    let up = back.cross(right);

    // The camera backs away until the box is inside each of the four sides of its view.
    let [_, wide, _, tall] = Window::ShorterSide.bounds(aspect);
    let slope = FILL * (FOV / 2.0).to_radians().tan();
    let sides = [right / wide, -right / wide, up / tall, -up / tall];
    let needed = sides.map(|side| (back + side / slope).abs().dot(half));
    // A needle that points at the camera would otherwise touch it.
    let distance = needed.into_iter().fold(1.5 * half.length(), f64::max);
    let transform = DAffine3::from_cols(right, up, -back, centre + back * distance);
    let projection = Projection::Perspective { fov: FOV };
    scene::Camera { focus_distance: distance, ..scene::Camera::new(transform, projection) }
}

#[cfg(test)]
mod tests;
