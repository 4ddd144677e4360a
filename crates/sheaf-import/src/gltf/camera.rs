//! Cameras (glTF 2.0, section 3.10).
//!
//! Invariant: all that a camera with an aspect ratio sees is in the frame, whatever its shape.

use std::f64::consts::PI;

use glam::{DAffine3, DVec3};
use gltf::json::camera::{self as json, Type};
use gltf::json::validation::Checked::Valid;
use sheaf_scene::{Camera, Fit, Projection, Result, Settings, Window, limits};

use super::Reader;
use super::rig::rigid;

/// What a camera sees, in metres.
struct View {
    projection: Projection,
    /// Width over height, if it has a shape of its own.
    aspect: Option<f64>,
    clip: [f64; 2],
}

impl Reader<'_, '_> {
    /// Lists `cameras`, each a node and its camera, and looks through the one that is chosen.
    pub(super) fn add_camera(&mut self, cameras: &[(usize, usize)]) -> Result<()> {
        let document = self.document;
        let names: Vec<_> =
            cameras.iter().map(|&(node, _)| document.tree.paths[node].to_string()).collect();
        let Some(chosen) = self.context.choose_camera(self.scene, &names, 0) else { return Ok(()) };
        let (node, index) = cameras[chosen];
        let view = view(document.get(&document.root.cameras, "cameras", index)?);
        let View { projection, aspect, clip } =
            view.map_err(|cause| document.error("cameras", index, cause))?;
        // A glTF camera looks along -Z.
        let place = |transform| rigid(transform) * DAffine3::from_scale(DVec3::new(1.0, 1.0, -1.0));
        let (transform, motion) = (place(self.rig.transforms[node]), self.rig.motion(node, place));
        if !self.is_sound(node, transform, motion.as_ref()) {
            return Ok(());
        }
        let metre = self.rig.scale();
        let projection = match projection {
            Projection::Orthographic { scale } => Projection::Orthographic { scale: scale * metre },
            perspective => perspective,
        };
        let window = match aspect {
            Some(aspect) => Window::Fitted([-aspect, aspect, -1.0, 1.0], Fit::Expand),
            None => Window::Fitted([-1.0, 1.0, -1.0, 1.0], Fit::Height),
        };
        let clip = clip.map(|depth| depth * metre);
        self.scene.camera =
            Some(Camera { motion, window, clip, ..Camera::new(transform, projection) });
        if let Some(aspect) = aspect.filter(|_| self.scene.settings == Settings::default()) {
            let [width, height] = &mut self.scene.settings.resolution;
            *height = ((f64::from(*width) / aspect).round() as u32).clamp(1, limits::IMAGE_SIDE);
        }
        Ok(())
    }
}

fn view(camera: &json::Camera) -> Result<View, &'static str> {
    let view = match (camera.type_, &camera.perspective, &camera.orthographic) {
        (Valid(Type::Perspective), Some(lens), _) => {
            let fov = f64::from(lens.yfov);
            if fov <= 0.0 || fov >= PI {
                return Err("its yfov must be between 0 and pi");
            }
            View {
                projection: Projection::Perspective { fov: fov.to_degrees() },
                aspect: lens.aspect_ratio.map(f64::from),
                clip: [lens.znear.into(), lens.zfar.map_or(f64::INFINITY, f64::from)],
            }
        }
        (Valid(Type::Orthographic), _, Some(size)) if size.ymag > 0.0 => View {
            projection: Projection::Orthographic { scale: size.ymag.into() },
            aspect: Some(f64::from(size.xmag) / f64::from(size.ymag)),
            clip: [size.znear, size.zfar].map(f64::from),
        },
        (Valid(Type::Orthographic), _, Some(_)) => return Err("its ymag must be positive"),
        _ => return Err("it needs a type, and the projection of that name"),
    };
    if view.aspect.is_some_and(|aspect| !(aspect > 0.0 && aspect.is_finite())) {
        return Err("its width over its height must be positive");
    }
    if view.clip[0] < 0.0 || view.clip[0] >= view.clip[1] {
        return Err("its znear must be from 0 to less than its zfar");
    }
    Ok(view)
}
