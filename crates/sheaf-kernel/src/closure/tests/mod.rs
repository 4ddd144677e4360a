//! Materials to test, and ways to look at them.

mod coats;
mod energy;
mod furnace;
mod hair;
mod lanes;
mod layers;
mod looks;
mod sampling;

use std::boxed::Box;
use std::sync::LazyLock;
use std::vec;
use std::vec::Vec;

use sheaf_math::{Isa, Real, Rgb, Task, Vec2, Vec3};
use sheaf_testkit::Random;

use super::{Bsdf, Closure, Coat, Model, Needs, Part, Register, Response, Scatter, Site, Tables};
use crate::surface::SurfacePoint;
use looks::{Look, WHITE, looks};

const UP: Vec3 = Vec3::new(0.0, 0.0, 1.0);
/// A shading normal far from the true one, which is [`UP`].
const TILTED: Vec3 = Vec3::new(-0.48, 0.36, 0.8);
/// The index of gold, `eta` and then `k`.
const GOLD: [[f32; 3]; 2] = [[0.143, 0.375, 1.442], [3.983, 2.386, 1.603]];
/// A metal that reflects all but a few millionths.
const MIRROR: [[f32; 3]; 2] = [[1.0; 3], [2000.0; 3]];

struct Fill;

impl Task for Fill {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<f32> {
        let mut numbers = vec![0.0; Tables::LEN];
        Tables::fill::<F>(&mut numbers, Needs { coats: true, isotropic: true, anisotropic: true });
        numbers
    }
}

static TABLES: LazyLock<Vec<f32>> = LazyLock::new(|| Isa::best().run(Fill));

/// A coat's index, widths and optical depth.
type Varnish = (f32, [f32; 2], f32);

/// Closures and their registers. `weight` and `normal` apply to the closures added next.
#[derive(Clone, Debug)]
struct Material {
    closures: Vec<Closure>,
    registers: Vec<f32>,
    weight: f32,
    normal: Vec3,
}

fn material() -> Material {
    Material { closures: Vec::new(), registers: Vec::new(), weight: 1.0, normal: UP }
}

impl Material {
    fn put<const N: usize>(&mut self, values: [f32; N]) -> [Register; N] {
        values.map(|value| {
            self.registers.push(value);
            self.registers.len() as Register - 1
        })
    }

    fn coat(&mut self, (ior, alpha, depth): Varnish) -> Coat {
        let [ior, optical_depth] = self.put([ior, depth]);
        Coat { ior, alpha: self.put(alpha), optical_depth }
    }

    fn with(mut self, model: impl FnOnce(&mut Self) -> Model) -> Self {
        let ([weight], normal) = (self.put([self.weight]), self.put(self.normal.to_array()));
        let model = model(&mut self);
        self.closures.push(Closure { weight, normal, model });
        self
    }

    fn weight(self, weight: f32) -> Self {
        Self { weight, ..self }
    }

    fn normal(self, normal: Vec3) -> Self {
        Self { normal, ..self }
    }

    fn diffuse(self, colour: [f32; 3]) -> Self {
        self.with(|m| Model::Diffuse { reflectance: m.put(colour) })
    }

    fn translucent(self, colour: [f32; 3]) -> Self {
        self.with(|m| Model::DiffuseTransmission { transmittance: m.put(colour) })
    }

    fn conductor(self, [eta, k]: [[f32; 3]; 2], alpha: [f32; 2]) -> Self {
        self.with(|m| Model::Conductor { eta: m.put(eta), k: m.put(k), alpha: m.put(alpha) })
    }

    fn dielectric(self, ior: f32, alpha: [f32; 2]) -> Self {
        self.with(|m| Model::Dielectric { ior: m.put([ior])[0], alpha: m.put(alpha) })
    }

    fn thin(self, ior: f32) -> Self {
        self.with(|m| Model::ThinDielectric { ior: m.put([ior])[0] })
    }

    fn coated_diffuse(self, colour: [f32; 3], coat: Varnish) -> Self {
        self.with(|m| Model::CoatedDiffuse { reflectance: m.put(colour), coat: m.coat(coat) })
    }

    fn coated_conductor(self, [eta, k]: [[f32; 3]; 2], alpha: [f32; 2], coat: Varnish) -> Self {
        self.with(|m| {
            let (eta, k, alpha) = (m.put(eta), m.put(k), m.put(alpha));
            Model::CoatedConductor { eta, k, alpha, coat: m.coat(coat) }
        })
    }

    /// Whether it has the production surface.
    fn is_layered(&self) -> bool {
        self.closures.iter().any(|closure| matches!(closure.model, Model::OpenPbr(_)))
    }

    fn bsdf(&self, wo: Vec3) -> Bsdf<'_> {
        let site =
            Box::leak(Box::new(Site::new(&self.registers, Tables::new(&TABLES), &POINT, wo)));
        Bsdf::new(&self.closures, Box::leak(Box::new(Part::first(&self.closures, site))), site)
    }

    /// The share of light scattered, undoing the change of radiance across a boundary.
    fn albedo(&self, wo: Vec3) -> Rgb {
        const SIDE: usize = 96;
        let (bsdf, mut random) = (self.bsdf(wo), Random::new(7));
        let mut sum = Rgb::all(0.0);
        for row in 0..SIDE {
            let mut row_sum = Rgb::all(0.0);
            for column in 0..SIDE {
                let u =
                    (Vec2::new(row as f32, column as f32) + random.point() * 0.999) / SIDE as f32;
                let pick = ((row * SIDE + column) as f64 * 0.618_033_988_749_895).fract() as f32;
                let scatter = bsdf.sample(pick, u);
                if scatter.valid {
                    row_sum += scatter.weight * scatter.eta.squared();
                }
            }
            sum += row_sum;
        }
        sum / (SIDE * SIDE) as f32
    }
}

const POINT: SurfacePoint = SurfacePoint {
    position: Vec3::new(0.0, 0.0, 0.0),
    error: 0.0,
    geometric_normal: UP,
    normal: UP,
    dpdu: Vec3::new(3.0, 0.0, 0.0),
    dpdv: Vec3::new(0.0, 2.0, 0.0),
    uv: Vec2::new(0.0, 0.0),
};

/// The direction with this cosine to [`UP`], along neither tangent.
fn view(cosine: f32) -> Vec3 {
    let sine = (1.0 - cosine * cosine).sqrt();
    Vec3::new(0.8 * sine, -0.6 * sine, cosine)
}

fn draw(bsdf: &Bsdf, random: &mut Random) -> Scatter {
    bsdf.sample(random.uniform(), random.point())
}

fn total(response: Response) -> Rgb {
    response.diffuse.value + response.specular.value
}

fn close(a: Rgb, b: Rgb, relative: f32) -> bool {
    (a - b).abs().max_component() <= relative * b.max_component() + 1e-7
}

/// Every model, smooth and rough, and some sums, on top of `base`.
fn gallery(base: &Material) -> Vec<Material> {
    let (m, red, white) = (|| base.clone(), [0.8, 0.3, 0.1], [1.0; 3]);
    let mut gallery = vec![
        m().diffuse(red),
        m().translucent(red),
        m().conductor(GOLD, [0.0; 2]),
        m().conductor(GOLD, [0.15, 0.5]),
        m().conductor(MIRROR, [1.0; 2]),
        m().dielectric(1.5, [0.0; 2]),
        m().dielectric(1.5, [0.3, 0.6]),
        m().dielectric(0.7, [0.3; 2]),
        m().thin(1.5),
        m().coated_diffuse(white, (1.5, [0.0; 2], 0.0)),
        m().coated_diffuse(white, (1.5, [0.1, 0.4], 0.0)),
        m().coated_diffuse(red, (2.0, [0.3; 2], 0.2)),
        m().coated_conductor(MIRROR, [0.0; 2], (1.5, [0.0; 2], 0.0)),
        m().coated_conductor(MIRROR, [0.1, 0.3], (1.5, [0.0; 2], 0.0)),
        m().coated_conductor(GOLD, [0.0; 2], (1.5, [0.3; 2], 0.1)),
        m().weight(0.5).diffuse(red).translucent(white),
        m().weight(0.25).thin(1.5).diffuse(red).conductor(GOLD, [0.2; 2]).dielectric(1.3, [0.5; 2]),
        m().weight(0.3).coated_diffuse(red, (1.5, [0.0; 2], 0.0)).weight(0.7).coated_conductor(
            GOLD,
            [0.2; 2],
            (1.4, [0.2; 2], 0.01),
        ),
        m().weight(0.5).diffuse(red).open_pbr(Look { alpha: [0.2; 2], clear: 0.5, ..WHITE }),
    ];
    gallery.extend(looks().into_iter().map(|look| m().open_pbr(look)));
    gallery
}
