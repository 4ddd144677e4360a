//! The rays of another tracer, in the order that it made them.

use std::path::PathBuf;
use std::time::Instant;

use sheaf_kernel::ray::{INDIRECT, Ray};
use sheaf_math::{Isa, Vec3};
use sheaf_scene::Diagnostics;

use crate::{COLUMNS, Result, build, time};

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene, as an absolute path
    scene: PathBuf,
    /// Records of 32 bytes: origin, hit distance (infinite for a miss), direction, one spare word
    rays: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let scene =
        sheaf_import::load(std::slice::from_ref(&arguments.scene), &[], &Diagnostics::default())?;
    let start = Instant::now();
    let world = build(&scene)?;
    let (triangles, seconds) = (world.size().triangles, start.elapsed().as_secs_f64());
    let bytes = world.size().bytes as f64 / triangles as f64;
    println!(
        "Sheaf reads and builds {triangles} triangles in {seconds:.2} s, with {bytes:.1} bytes each."
    );
    println!("\n| Sheaf | {COLUMNS} | Distances that differ by 1e-4 |\n|---|---|---|---|");

    let file = std::fs::read(&arguments.rays)?;
    let records = file.chunks_exact(32).map(bytemuck::pod_read_unaligned::<[f32; 8]>);
    let ray =
        |r: [f32; 8]| Ray::new(Vec3::new(r[0], r[1], r[2]), Vec3::new(r[4], r[5], r[6]), INDIRECT);
    let (rays, distances): (Vec<Ray>, Vec<f32>) = records.map(|r| (ray(r), r[3])).unzip();
    for isa in Isa::all() {
        let timing = time(isa, &world, &rays);
        let agree =
            |ours: f32, theirs: f32| ours == theirs || (ours - theirs).abs() < 1e-4 * (1.0 + ours);
        let pairs = timing.hits.iter().zip(&distances);
        let unlike = pairs.filter(|&(hit, &t)| !agree(hit.at.t, t)).count();
        println!("| {} | {timing} | {unlike} of {} |", isa.name(), rays.len());
    }
    Ok(())
}
