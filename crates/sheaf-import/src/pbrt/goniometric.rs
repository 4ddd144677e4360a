//! The map of a goniometric light (pbrt-v4's `GoniometricLight`, in lights.cpp).
//!
//! Invariant: the map is an equal-area square in grey, whose centre is the light's +Y.

use std::sync::Arc;

use glam::{DMat3, Vec3};
use sheaf_math::warp::sphere_to_square;
use sheaf_scene::{Image, Result, Shaping};

use super::files::Files;
use super::parameters::Parameters;
use crate::ies;

/// The light's map, if it has one.
pub(super) fn map(list: &Parameters, files: &mut Files) -> Result<Option<Arc<Image>>> {
    let Some(path) = list.string("filename")?.and_then(|name| files.find(name, &list.place)) else {
        return Ok(None);
    };
    let map = crate::image::asset(&path, None).load(files.diagnostics())?;
    if map.width != map.height {
        return Err(list.error(format_args!("{} is not a square, equal-area map", path.display())));
    }
    Ok(Some(map))
}

/// `map` on a light with these `axes`.
pub(super) fn shaping(map: &Image, axes: DMat3) -> Shaping {
    let side = map.width as usize;
    let steps = (2 * side).clamp(90, 360);
    let profile = ies::tabulate(steps, 2 * steps, |polar, turn| {
        let (off_axis, ahead) = (polar.to_radians() as f32).sin_cos();
        let (y, x) = (turn.to_radians() as f32).sin_cos();
        let at = sphere_to_square(sheaf_math::Vec3::new(x * off_axis, y * off_axis, -ahead));
        let [column, row] = [at.x, at.y].map(|at| ((at * side as f32) as usize).min(side - 1));
        (Vec3::from_slice(&map.linear(row * side + column)) / 3.0).element_sum().max(0.0)
    });
    let frame = DMat3::from_cols(axes.x_axis, axes.z_axis, axes.y_axis);
    Shaping { profile: Some(profile.into()), ..Shaping::even(frame) }
}
