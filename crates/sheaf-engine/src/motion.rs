//! Where what each pixel shows was a frame ago, and will be in a frame (Burley et al. 2018, section 5.1.2).
//!
//! It is found in a second copy of the scene, whose shutter is open from the frame before to the frame after. So it
//! follows all that can blur, whatever the picture's own shutter is, and changes nothing in the picture.

use glam::{DMat4, DVec2, DVec3, DVec4, Vec3, Vec4Swizzles};
use sheaf_denoise::{FAR, Motion};
use sheaf_scene::{
    Camera, Diagnostics, Filter, FilterKind, Outputs, Result, Sampling, Scene, Settings,
};

use crate::crew::Pass;
use crate::{Engine, sightings};

/// The rays through a pixel where there are media. That of the middle depth counts.
const RAYS: u32 = 7;

/// The motion of each pixel of such a `scene`; none if nothing moves.
pub fn motion(mut scene: Scene) -> Result<Vec<Motion>> {
    let (spp, filter) = (
        if scene.media.is_empty() { 1 } else { RAYS },
        Filter { kind: FilterKind::Box, radius: [1e-3; 2] },
    );
    let (outputs, sampling) = (Outputs::default(), Sampling::default());
    scene.settings = Settings {
        spp,
        filter,
        outputs,
        sampling,
        max_depth: 0,
        reference: true,
        ..scene.settings
    };
    (scene.settings.device, scene.settings.debug.emulated_card) = (sheaf_scene::Device::Cpu, None);
    scene.camera.iter_mut().for_each(|camera| camera.lens_radius = 0.0);
    (scene.lights, scene.art.held_out) = (Vec::new(), None);
    let Engine { crew, prepared, .. } = &Engine::new(&scene, &Diagnostics::default())?;
    if !prepared.integrator().rules.moves {
        return Ok(Vec::new());
    }

    let views = [0.5, 0.0, 1.0]
        .map(|time| View::new(&prepared.viewpoint, time, &scene.settings, prepared.anchor));
    let mut all = Vec::new();
    sightings::trace((crew, prepared), &scene.settings, (Pass::Motion, 3), |film, seen| {
        let ([left, top, right, bottom], mut seen) = (film.region(), seen.peekable());
        for pixel in (top..bottom).flat_map(|y| (left..right).map(move |x| [x, y])) {
            let mut own =
                Vec::from_iter(std::iter::from_fn(|| seen.next_if(|(it, _)| it.pixel == pixel)));
            own.sort_by(|a, b| a.0.depth.total_cmp(&b.0.depth));
            let (places, is_solid) = match own.get(spp as usize / 2) {
                Some((sighted, places)) => (
                    [0, 1, 2].map(|at| Vec3::from(places[at]).as_dvec3().extend(1.0)),
                    !sighted.hit.missed(),
                ),
                None => ([views[0].direction(pixel); 3], true),
            };
            let [now, before, after] = [0, 1, 2].map(|at| views[at].project(places[at]));
            let depth = |depth: f32| if is_solid { depth } else { 0.0 };
            let to = |(place, there): (DVec2, f32)| {
                let way = (place - now.0).as_vec2();
                // What is behind the camera is out of view.
                if way.is_finite() && there > 0.0 { [way.x, way.y, depth(there)] } else { [FAR; 3] }
            };
            all.push(Motion { to: [before, after].map(to), depth: depth(now.1) });
        }
    })?;
    Ok(all)
}

/// The camera at one moment.
struct View {
    /// From the anchor's space to its own, and to that of its pixels.
    to_own: DMat4,
    to_pixels: DMat4,
    /// The length of its axis.
    unit: f64,
}

impl View {
    fn new(camera: &Camera, time: f64, settings: &Settings, anchor: DVec3) -> Self {
        let (mut transform, [width, height]) = (
            camera.motion.as_ref().map_or(camera.transform, |motion| motion.at(time)),
            settings.resolution,
        );
        transform.translation -= anchor;
        let to_own = DMat4::from(transform.inverse());
        let to_pixels = DMat4::from_scale(DVec3::new(width.into(), height.into(), 1.0))
            * camera.to_frame(settings.resolution, 0)
            * to_own;
        Self { to_own, to_pixels, unit: transform.matrix3.z_axis.length() }
    }

    /// Where a point, or a direction, is in the frame; and its depth.
    fn project(&self, place: DVec4) -> (DVec2, f32) {
        let (seen, depth) = (self.to_pixels * place, (self.to_own * place).z * self.unit);
        // Parallel rays all see one direction, which therefore stays where it is.
        (
            if seen.w.abs() > 1e-9 * seen.xy().length() + 1e-12 {
                seen.xy() / seen.w
            } else {
                DVec2::ZERO
            },
            if place.w == 0.0 { FAR.copysign(depth as f32) } else { depth as f32 },
        )
    }

    /// The direction in which a `pixel` looks.
    fn direction(&self, [x, y]: [u32; 2]) -> DVec4 {
        let at = |depth: f64| {
            self.to_pixels.inverse().project_point3(DVec3::new(
                f64::from(x) + 0.5,
                f64::from(y) + 0.5,
                depth,
            ))
        };
        (at(0.999) - at(0.0)).normalize().extend(0.0)
    }
}
