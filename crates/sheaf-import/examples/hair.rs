//! Evaluates the hair model, for `xtask/hair_values.py`.
//!
//! Each line of standard input has two roughnesses, an absorption, the viewer's direction and the light's. The fibre lies along X,
//! and Z is its normal. Each line of output has the BSDF times the cosine, and the density.

use std::error::Error;

use bytemuck::Zeroable;
use sheaf_import::formulas::build;
use sheaf_import::surfaces::hair::Controls;
use sheaf_kernel::closure::{Bsdf, Closure, Fibre, Model, Part, Site, Tables};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_math::Vec3;
use sheaf_scene::{Scene, Surface};

/// A register for each of [`sheaf_scene::Hair::values`], after those of the numbers 0 and 1.
const FIBRE: Fibre = Fibre {
    absorption: [2; 3],
    ior: 3,
    tilt: 4,
    variances: [5, 6, 7],
    scales: [8, 9, 10],
    tints: [[1; 3]; 3],
};

fn main() -> Result<(), Box<dyn Error>> {
    let (up, numbers) = (Vec3::new(0.0, 0.0, 1.0), vec![0.0; Tables::LEN]);
    let point = SurfacePoint {
        geometric_normal: up,
        normal: up,
        dpdu: Vec3::new(1.0, 0.0, 0.0),
        ..Zeroable::zeroed()
    };
    let closures = [Closure { weight: 1, normal: [0, 0, 1], model: Model::Hair(FIBRE) }];
    for line in std::io::stdin().lines() {
        let given = line?.split_whitespace().map(str::parse).collect::<Result<Vec<f32>, _>>()?;
        let &[along, around, absorption, a, b, c, x, y, z] = &given[..] else {
            return Err("expected nine numbers".into());
        };
        let controls = Controls {
            roughness: along.into(),
            primary_roughness: along.into(),
            azimuthal_roughness: around.into(),
            ..Controls::default()
        };
        let Surface::Hair(hair) = build(&mut Scene::default(), |graph| {
            controls.surface(graph, 1.0.into(), absorption.into())
        }) else {
            unreachable!()
        };
        let registers: Vec<_> = [0.0, 1.0]
            .into_iter()
            .chain(hair.values().filter_map(|value| Some(value.constant()?.x)))
            .collect();
        let site = Site::new(&registers, Tables::new(&numbers), &point, Vec3::new(a, b, c));
        let lobes = Bsdf::new(&closures, &Part::first(&closures, &site), &site)
            .evaluate(Vec3::new(x, y, z))
            .specular;
        println!("{:e} {:e}", lobes.value.r, lobes.pdf.per_steradian);
    }
    Ok(())
}
