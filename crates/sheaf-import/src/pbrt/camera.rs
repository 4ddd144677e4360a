//! Cameras (pbrt-v4's cameras.cpp).
//!
//! Invariant: the window is fixed only if the file fixes it, so that a new resolution reframes
//! the picture as it would in pbrt.

use glam::DAffine3;
use sheaf_scene::{Camera, Projection, Result, Window};

use super::files::Files;
use super::parameters::{Kind, Parameters};

/// The size of the film.
pub(super) struct Film {
    /// Millimetres.
    pub diagonal: f64,
    pub resolution: [u32; 2],
}

pub(super) fn read(
    list: &Parameters,
    transform: DAffine3,
    film: Film,
    files: &mut Files,
) -> Result<Camera> {
    let mut camera = Camera {
        motion: None,
        aperture: sheaf_scene::Aperture::ROUND,
        clip: [0.0, f64::INFINITY],
        transform,
        projection: Projection::Perspective { fov: 90.0 },
        window: read_window(list)?,
        lens_radius: list.double("lensradius", 0.0)?.max(0.0),
        focus_distance: list.double("focaldistance", 1e6)?,
    };
    match &*list.class {
        "perspective" => {
            let fov = list.double("fov", 90.0)?;
            if fov <= 0.0 || fov >= 180.0 {
                return Err(list.error("the field of view must lie between 0 and 180 degrees"));
            }
            camera.projection = Projection::Perspective { fov };
        }
        "orthographic" => camera.projection = Projection::Orthographic { scale: 1.0 },
        "realistic" => {
            files.warn(&list.place, "a thin lens of the same focal length replaces the real one");
            list.accept(&["aperture"]);
            camera.lens_radius = list.double("aperturediameter", 1.0)?.max(0.0) / 2000.0;
            camera.focus_distance = list.double("focusdistance", 10.0)?;
            if let Some(path) = files.find(list.required("lensfile")?, &list.place) {
                let Some(focal_length) = focal_length(&files.numbers(&path)?) else {
                    let path = path.display();
                    return Err(list.error(format_args!("{path} is not a lens that focuses")));
                };
                let [width, height] = film.resolution.map(f64::from);
                let shorter_side = film.diagonal * width.min(height) / width.hypot(height);
                let fov = 2.0 * (0.5 * shorter_side / focal_length).atan().to_degrees();
                camera.projection = Projection::Perspective { fov };
            }
        }
        "spherical" => {
            files.warn(&list.place, "a 90-degree perspective camera replaces the spherical one");
            list.accept(&["mapping"]);
        }
        _ => return Err(list.unknown("camera")),
    }
    if camera.lens_radius > 0.0 && camera.focus_distance <= 0.0 {
        return Err(list.error("the focal distance must be positive"));
    }
    list.report_unused("camera", files.diagnostics());
    Ok(camera)
}

fn read_window(list: &Parameters) -> Result<Window> {
    let aspect = list.array("frameaspectratio", Kind::Float)?;
    match (list.array("screenwindow", Kind::Float)?, aspect) {
        (Some([left, right, bottom, top]), _) if left == right || bottom == top => {
            Err(list.error("the screen window has no area"))
        }
        (Some(bounds), _) => Ok(Window::Fixed(bounds)),
        (None, Some([aspect])) if aspect <= 0.0 => {
            Err(list.error("the frame's aspect ratio must be positive"))
        }
        (None, Some([aspect])) => Ok(Window::Fixed(Window::ShorterSide.bounds(aspect))),
        (None, None) => Ok(Window::ShorterSide),
    }
}

/// Traces a paraxial ray through rows of radius, thickness, index behind and aperture. A radius of
/// zero is the stop, and an index of zero is air.
fn focal_length(lens: &[f64]) -> Option<f64> {
    let (surfaces, []) = lens.as_chunks() else { return None };
    let (mut height, mut optical_slope, mut index) = (1.0, 0.0, 1.0);
    for &[radius, thickness, behind, _] in surfaces {
        let behind = if behind == 0.0 { 1.0 } else { behind };
        if radius != 0.0 {
            optical_slope -= height * (behind - index) / radius;
        }
        height += thickness * optical_slope / behind;
        index = behind;
    }
    (optical_slope < 0.0).then(|| -1.0 / optical_slope)
}
