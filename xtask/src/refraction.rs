//! Checks the connections across refractive boundaries against brute force, and measures what they gain.

use std::f64::consts::{FRAC_PI_4, PI, TAU};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::contest::{Side, compare, noise};
use crate::shell;
use crate::table::{heading, rounded};

/// The extinction, the mean cosine, and the light's radius and angle from the view, in degrees.
type Setup = [f64; 4];

/// A thousand times the mean radiance that has scattered in a unit sphere of index 1.4 and albedo 0.9, and
/// its standard error, from an independent brute-force program.
const REFERENCES: [(Setup, f64, f64); 6] = [
    ([1.0, 0.0, 30.0, 90.0], 46.642, 0.014),
    ([3.0, 0.8, 30.0, 90.0], 29.757, 0.013),
    ([3.0, 0.8, 5.0, 150.0], 83.64, 0.08),
    ([10.0, 0.95, 5.0, 90.0], 6.932, 0.020),
    ([3.0, 0.8, 1.0, 90.0], 26.231, 0.051),
    ([10.0, 0.0, 0.27, 90.0], 21.73, 0.10),
];

const SPHERE: &str = r#"type = "sphere", radius = 1"#;
const PLAIN: &str = "debug.refractive_connections=false";

#[derive(clap::Subcommand)]
pub enum Case {
    /// The means of a sphere and of a fine mesh, against known values
    Means {
        #[arg(long, default_value_t = 512)]
        spp: u32,
    },
    /// The variance of the plain walk over that with connections, at equal time
    Gains {
        /// A mesh to try too, which `--place` has to fit into the unit ball
        #[arg(long)]
        model: Option<PathBuf>,
        /// Keys for its object, such as `scale = 10`
        #[arg(long, default_value = "scale = 1")]
        place: String,
        #[arg(long, default_value_t = 256)]
        spp: u32,
    },
}

/// A scene of one object with these keys.
fn scene(
    folder: &Path,
    object: &str,
    [extinction, g, radius, angle]: Setup,
    spp: u32,
) -> Result<PathBuf> {
    let ((sin, cos), path) = (angle.to_radians().sin_cos(), folder.join("scene.toml"));
    let text = format!(
        r#"settings = {{ resolution = [64, 64], spp = {spp}, reference = true, max_depth = 1000, filter.type = "box" }}
        camera = {{ position = [0, 0, 5], orthographic = 2 }}
        lights.sun = {{ type = "distant", direction = [{}, 0, {}], angle = {} }}
        media.murk = {{ density = {extinction}, colour = 0.9, anisotropy = {g} }}
        materials.glass = {{ type = "glass", ior = 1.4, medium = "murk" }}
        objects.it = {{ {object}, material = "glass" }}"#,
        -sin,
        -cos,
        2.0 * radius
    );
    std::fs::write(&path, text)?;
    Ok(path)
}

/// The keys of a unit sphere of 160,000 triangles, with normals.
fn fine_mesh(folder: &Path) -> Result<&'static str> {
    const RINGS: u32 = 200;
    let (mut text, mut faces, around) = (String::new(), String::new(), 2 * RINGS);
    for (ring, step) in (0..=RINGS).flat_map(|ring| (0..around).map(move |step| (ring, step))) {
        let (y, (sin, cos)) = (
            (PI * f64::from(ring) / f64::from(RINGS)).cos(),
            (TAU * f64::from(step) / f64::from(around)).sin_cos(),
        );
        let (x, z) = ((1.0 - y * y).sqrt() * cos, (1.0 - y * y).sqrt() * sin);
        writeln!(text, "v {x:.7} {y:.7} {z:.7}\nvn {x:.7} {y:.7} {z:.7}")?;
        if ring > 0 {
            let [a, b, c, d] = [(1, 0), (1, 1), (0, 1), (0, 0)]
                .map(|(up, on)| (ring - up) * around + (step + on) % around + 1);
            writeln!(faces, "f {a}//{a} {b}//{b} {c}//{c} {d}//{d}")?;
        }
    }
    std::fs::write(folder.join("ball.obj"), text + &faces)?;
    Ok(r#"file = "ball.obj""#)
}

/// Compares the light that has scattered. The glints of the glass itself, which no strategy has to do with and
/// which are too rare to measure, are the same paths with any settings, and are taken away.
fn scattered(folder: &Path, scene: PathBuf, settings: [&str; 2], seeds: u32) -> Result<[Side; 2]> {
    let (scene, unscattered) =
        ([scene.into()], settings.map(|own| format!("{own} max_volume_depth=0")));
    let mut sides = compare(folder, &scene, settings, seeds)?;
    sides
        .iter_mut()
        .zip(compare(folder, &scene, [&unscattered[0], &unscattered[1]], seeds)?)
        .for_each(|(side, glints)| side.subtract(&glints));
    Ok(sides)
}

pub fn run(case: &Case) -> Result<()> {
    let folder = &shell::fresh_folder("refraction")?;
    match case {
        Case::Means { spp } => means(folder, *spp),
        Case::Gains { model, place, spp } => {
            heading("Object and strategies | Gain at equal time | Time for a sample | Mean");
            let report = |name: &str, object: &str, common: &str, own: &str| -> Result<()> {
                let scene = scene(folder, object, [3.0, 0.8, 1.0, 90.0], *spp)?;
                let sides @ [on, off] = &scattered(
                    folder,
                    scene,
                    [&format!("{common} {own}"), &format!("{common} {PLAIN}")],
                    8,
                )?;
                let time = on.seconds / off.seconds;
                println!(
                    "| {name} | {} | {time:.2} | {:.3} |",
                    rounded(noise(sides)[0] / time),
                    on.mean() / off.mean()
                );
                Ok(())
            };
            let claimed = r#"debug.refractive_connections=["inward","outward","relocation"]"#;
            let model = model
                .as_ref()
                .map(std::path::absolute)
                .transpose()?
                .map(|path| format!("file = '{}', {place}", path.display()));
            for (name, object) in [("sphere", SPHERE), ("fine mesh", fine_mesh(folder)?)]
                .into_iter()
                .chain(model.as_deref().map(|keys| ("model", keys)))
            {
                report(&format!("{name}, claimed"), object, "", claimed)?;
                report(
                    &format!("{name}, Newton"),
                    object,
                    "",
                    r#"debug.refractive_connections=["newton"]"#,
                )?;
                report(&format!("{name}, all"), object, "", "")?;
            }
            report("sphere, dome", SPHERE, "lights.sun.enabled=false lights.sky.type=dome", "")?;
            report(
                "sphere, dome and 30 degrees",
                SPHERE,
                "lights.sun.angle=60 lights.sky.type=dome",
                "",
            )
        }
    }
}

fn means(folder: &Path, spp: u32) -> Result<()> {
    let (mut worst, mesh) = (0.0f64, fine_mesh(folder)?);
    let all = r#"debug.refractive_connections=["inward","outward","relocation","newton"]"#;
    heading(
        "Object | Extinction, mean cosine, the light's radius and angle | Found | Brute force | Standard errors apart",
    );
    for (name, object) in [("sphere", SPHERE), ("mesh", mesh)] {
        for (setup, expected, error) in REFERENCES {
            let sides = scattered(folder, scene(folder, object, setup, spp)?, [all; 2], 4)?;
            let scale = 1000.0 / FRAC_PI_4 / 2.0;
            let (mean, own) = (
                scale * (sides[0].mean() + sides[1].mean()),
                scale * sides[0].error().hypot(sides[1].error()),
            );
            let errors = (mean - expected) / own.hypot(error);
            println!(
                "| {name} | {} | {mean:.3} ± {own:.3} | {expected:.3} | {errors:+.1} |",
                setup.map(|it| it.to_string()).join(", ")
            );
            worst = worst.max(errors.abs());
        }
    }
    ensure!(worst < 4.0, "a mean is {worst:.1} standard errors from its reference");
    Ok(())
}
