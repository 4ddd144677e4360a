//! Quadrics, which need no expanding.

use sheaf_kernel::quadric::Quadric;
use sheaf_scene::Quadric::{Cylinder, Disk, Sphere};

use crate::bounds::{Bounds, REACH};

/// `None` if it has no area, or no finite size.
pub fn to_kernel(quadric: sheaf_scene::Quadric) -> Option<Quadric> {
    let (quadric, sizes) = match quadric {
        Sphere { radius, z_min, z_max, sweep } => {
            (Quadric::sphere(radius, z_min, z_max, sweep), [radius, z_max - z_min, sweep])
        }
        Cylinder { radius, z_min, z_max, sweep } => {
            (Quadric::cylinder(radius, z_min, z_max, sweep), [radius, z_max - z_min, sweep])
        }
        Disk { radius, inner_radius, height, sweep } => (
            Quadric::disk(radius, inner_radius, height, sweep),
            [radius, radius - inner_radius, sweep],
        ),
    };
    (sizes.iter().all(|&size| size > 0.0) && quadric_bounds(&quadric).reach() < REACH)
        .then_some(quadric)
}

pub fn quadric_bounds(quadric: &Quadric) -> Bounds {
    Bounds::of_corners(quadric.bounds().map(|corner| corner.to_array()))
}
