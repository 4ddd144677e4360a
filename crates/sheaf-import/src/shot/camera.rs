//! The `[camera]` table.
//!
//! Invariant: an included camera keeps whatever the table does not mention, its handedness too, so
//! that moving it never mirrors the picture.

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{self as scene, Diagnostics, Projection, Result, Scene, Window};

use super::key::{Array, Key, Vector, table};
use super::stack::{ANY, Bounds, NOT_NEGATIVE, POSITIVE, Stack};

const DEFAULT_FOV: f64 = 40.0;
const FOV: Bounds = Bounds(1e-6..=179.999, "an angle between 0 and 180");

table! {
    /// A camera.
    Camera {
        /// Which of the included cameras to start from: its path, or a part of that.
        name: String,
        /// Where it is.
        position: Vector,
        /// The point at the centre of the picture.
        target: Vector,
        /// The direction that is up in the picture.
        up: Vector,
        /// Perspective: the angle across the frame's shorter side.
        fov: f64,
        /// Orthographic: the length across the frame's shorter side.
        orthographic: f64,
        /// The radius of the lens. Zero is a pinhole.
        lens_radius: f64,
        /// The distance that is sharp; by default, that of the target.
        focus_distance: f64,
        /// The sides of the aperture: 3 or more, or 0 for a disc.
        blades: u32,
        /// Degrees from the top of the picture to a corner of the aperture, counter-clockwise.
        blade_rotation: f64,
        /// Anamorphic squeeze: how many times taller than wide the aperture is.
        squeeze: f64,
        /// The least and greatest depth that it sees.
        clip: Array<f64, 2>,
    }
}

/// Creates or changes `camera` as `table` says.
pub fn apply(
    stack: &Stack,
    table: &Key<Camera>,
    Scene { camera, up: world_up, .. }: &mut Scene,
    diagnostics: &Diagnostics,
) -> Result<()> {
    let Some(keys) = table.peek() else { return Ok(()) };
    if camera.is_none() && keys.name.peek().is_some() {
        return Ok(());
    }
    let vector = |key: &Key<Vector>| stack.get(key).map(|vector| DVec3::from(vector.0));
    let mut target = vector(&keys.target);
    if camera.is_none() {
        stack.required(table, "position", &keys.position)?;
        target.get_or_insert(DVec3::ZERO);
    }
    let ahead =
        DAffine3::from_mat3(world_up.from_y()) * DAffine3::from_scale(DVec3::new(1.0, 1.0, -1.0));
    let camera = camera
        .get_or_insert(scene::Camera::new(ahead, Projection::Perspective { fov: DEFAULT_FOV }));
    if [&keys.position, &keys.target, &keys.up].iter().any(|key| key.peek().is_some()) {
        camera.motion = None;
    }
    let DAffine3 { matrix3: axes, translation: position } = &mut camera.transform;
    *position = vector(&keys.position).unwrap_or(*position);
    let up = vector(&keys.up);
    if target.is_some() || up.is_some() {
        let view = target.map_or(axes.z_axis, |target| target - *position);
        let forward = view.try_normalize();
        let forward = forward.ok_or_else(|| stack.error(table, "the camera is at its target"))?;
        let side = up.unwrap_or(axes.y_axis).cross(forward).try_normalize();
        let side =
            side.ok_or_else(|| stack.error(table, "the camera looks along `up`: give another"))?;
        *axes = DMat3::from_cols(side * axes.determinant().signum(), forward.cross(side), forward);
    }
    let focus = target.map_or(camera.focus_distance, |target| target.distance(*position));
    camera.focus_distance = stack.number(&keys.focus_distance, focus, &POSITIVE)?;
    lens(stack, keys, camera, diagnostics)?;
    if keys.orthographic.order() > keys.fov.order() {
        let scale = stack.number(&keys.orthographic, 1.0, &POSITIVE)? / 2.0;
        (camera.projection, camera.window) =
            (Projection::Orthographic { scale }, Window::ShorterSide);
    } else if keys.fov.peek().is_some() {
        let fov = stack.number(&keys.fov, DEFAULT_FOV, &FOV)?;
        (camera.projection, camera.window) = (Projection::Perspective { fov }, Window::ShorterSide);
    }
    Ok(())
}

fn lens(
    stack: &Stack,
    keys: &Camera,
    camera: &mut scene::Camera,
    diagnostics: &Diagnostics,
) -> Result<()> {
    camera.lens_radius = stack.number(&keys.lens_radius, camera.lens_radius, &NOT_NEGATIVE)?;
    let aperture = &mut camera.aperture;
    aperture.blades = stack.or(&keys.blades, aperture.blades);
    if !matches!(aperture.blades, 0 | 3..=1000) {
        return Err(stack.error(&keys.blades, "expected 3 to 1000 blades, or 0 for a disc"));
    }
    aperture.rotation = stack.number(&keys.blade_rotation, aperture.rotation, &ANY)?;
    aperture.squeeze = stack.number(&keys.squeeze, aperture.squeeze, &POSITIVE)?;
    let written = [
        ("focus_distance", keys.focus_distance.peek().map(|_| stack.place(&keys.focus_distance))),
        ("blades", keys.blades.peek().map(|_| stack.place(&keys.blades))),
        ("squeeze", keys.squeeze.peek().map(|_| stack.place(&keys.squeeze))),
    ];
    for (name, place) in written {
        if let Some(place) = place.filter(|_| camera.lens_radius == 0.0) {
            diagnostics.warn(place, format!("`{name}` has no effect while `lens_radius` is 0"));
        }
    }
    if let Some(&Array(clip @ [near, far])) = stack.get(&keys.clip) {
        if !(0.0 <= near && near < far) {
            return Err(stack
                .error(&keys.clip, "expected a near depth of 0 or more, and a greater far one"));
        }
        camera.clip = clip;
    }
    Ok(())
}
