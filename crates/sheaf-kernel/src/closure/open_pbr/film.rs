//! Iridescence: Airy's sum over the bounces in a thin film, integrated against the eye's response
//! in closed form (Belcour and Barla 2017, "A Practical Extension to Microfacet Theory for the
//! Modeling of Varying Iridescence").
//!
//! Invariant: it is the light that enters the base which is summed, so a base that takes in none
//! stays a perfect mirror.

use core::f32::consts::TAU;

use sheaf_math::transcendental::{exp, sin_cos_turns};
use sheaf_math::{Real, Rgb, Vec2, select};

use crate::closure::fresnel::GRAZING;
use crate::closure::layers::FilmLayer;
use crate::closure::quadrature::Rule;
use crate::closure::site::Site;

/// How many round trips apart two waves may be, for their interference to count.
const ORDERS: usize = 6;
/// In micrometres. Long before this, the fringes have blurred away.
const THICKEST: f32 = 100.0;
/// Gaussians over wavenumber, each with its centre in waves per micrometre and half its variance.
/// They are a least-squares fit to the Fourier transforms of the Rec. 709 responses, three times
/// closer than the paper's fit to XYZ.
const BANDS: [[f32; 2]; 4] =
    [[1.6442, 2.793e-3], [1.7672, 5.373e-3], [1.8275, 8.897e-3], [2.2163, 6.030e-3]];
/// Each band's part in each primary. A row sums to 1, so that a flat spectrum is grey.
const PRIMARIES: [[f32; 4]; 3] = [
    [1.3015, 0.9346, -1.3209, 0.0848],
    [-0.3559, 0.1687, 1.3160, -0.1288],
    [0.0154, -0.1225, -0.0388, 1.1459],
];

/// The real part is `x`.
type Complex<F> = Vec2<F>;

/// A film, lit from one direction.
pub(super) struct Film<F: Real> {
    /// The square of its index.
    permittivity: F,
    /// Its index times the cosine in it.
    normal_index: F,
    /// The square of the cosine in the air.
    cos2: F,
    /// The amplitude that its top reflects, in each polarisation.
    top: [F; 2],
    /// The extra path of one round trip, in micrometres.
    path: F,
}

/// One polarisation in one channel.
#[derive(Clone, Copy)]
struct Cavity<F: Real> {
    /// What a round trip does to a wave, but for its delay.
    echo: Complex<F>,
    /// The share that would enter the base if waves did not interfere.
    entering: F,
}

impl<F: Real> Film<F> {
    /// The reflectance of a filmed dielectric. `cosine` is in the air above any coat.
    #[inline(always)]
    pub fn on_dielectric(layer: &FilmLayer, site: &Site<F>, cosine: F) -> Rgb<F> {
        F::outlined(
            #[inline(always)]
            || {
                let film = Self::new(layer, site, cosine);
                film.reflectance([film.cavities(site.ior(layer.iors[2]), F::zero()); 3])
            },
        )
    }

    /// The same for the metal.
    #[inline(always)]
    pub fn on_metal(layer: &FilmLayer, site: &Site<F>, cosine: F) -> Rgb<F> {
        F::outlined(
            #[inline(always)]
            || {
                let film = Self::new(layer, site, cosine);
                let eta = site.colour(layer.eta, [0.0, 1e3]);
                let k = site.colour(layer.k, [1e-3, 1e3]);
                let red = film.cavities(eta.r, k.r);
                film.reflectance([red, film.cavities(eta.g, k.g), film.cavities(eta.b, k.b)])
            },
        )
    }

    /// The standard deviation of a round trip's phase in blue light, among the facets of `rule`.
    #[inline(always)]
    pub fn phase_spread(layer: &FilmLayer, site: &Site<F>, rule: &Rule<F>) -> F {
        let (first, mut mean, mut square) =
            (Self::new(layer, site, rule.cosines[0]).path, F::zero(), F::zero());
        for at in 1..rule.count {
            let lead = Self::new(layer, site, rule.cosines[at]).path - first;
            mean = lead.mul_add(rule.weights[at], mean);
            square = lead.squared().mul_add(rule.weights[at], square);
        }
        (square - mean.squared()).safe_sqrt() * (TAU * BANDS[3][0])
    }

    #[inline(always)]
    fn new(layer: &FilmLayer, site: &Site<F>, cosine: F) -> Self {
        let cos2 = cosine.clamp(GRAZING, 1.0).squared();
        let above = site.ior(layer.iors[0]).max(1.0).squared();
        let permittivity = site.ior(layer.iors[1]).max(1.0).squared();
        let (outer, inner) = ((above - 1.0 + cos2).sqrt(), (permittivity - 1.0 + cos2).sqrt());
        let (a, b) = (outer * permittivity, inner * above);
        let top = [(outer - inner) / (outer + inner), (a - b) / (a + b)];
        let path = site.number(layer.thickness).clamp(0.0, THICKEST) * inner * 2.0;
        Self { permittivity, normal_index: inner, cos2, top, path }
    }

    /// Both polarisations, over a base of index `eta + i k`.
    #[inline(always)]
    fn cavities(&self, eta: F, k: F) -> [Cavity<F>; 2] {
        let square = Complex::new((eta - k) * (eta + k), eta * k * 2.0);
        let below = root(Complex::new(square.x - 1.0 + self.cos2, square.y));
        let across = contrast(Complex::new(self.normal_index, F::zero()), below);
        let along = contrast(square * self.normal_index, below * self.permittivity);
        [Cavity::new(self.top[0], across), Cavity::new(self.top[1], along)]
    }

    /// A wave's share is `1 / |1 - echo delay|^2`, whose Fourier series in the delay is geometric.
    /// Each band of colour damps the term of order `m` by a Gaussian in `m`.
    #[inline(always)]
    fn reflectance(&self, cavities: [[Cavity<F>; 2]; 3]) -> Rgb<F> {
        let one = Complex::new(F::one(), F::zero());
        let (mut bands, mut steps, mut dampings) = ([one; 4], [one; 4], [F::one(); 4]);
        for (at, [centre, spread]) in BANDS.into_iter().enumerate() {
            let (sin, cos) = sin_cos_turns(self.path * centre);
            let damping = exp(self.path.squared() * (-spread * TAU * TAU));
            (steps[at], dampings[at]) = (Complex::new(cos, sin) * damping, damping.squared());
        }
        let (mut echoes, mut entering) = ([[one; 2]; 3], [F::zero(); 3]);
        for channel in 0..3 {
            let [across, along] = cavities[channel];
            let sides = [one * across.entering, one * along.entering];
            (echoes[channel], entering[channel]) = (sides, (sides[0].x + sides[1].x) * 0.5);
        }
        for _ in 0..ORDERS {
            for at in 0..4 {
                bands[at] = flushed(product(bands[at], steps[at]));
                steps[at] = flushed(steps[at] * dampings[at]);
            }
            for channel in 0..3 {
                let mut seen = Complex::all(0.0);
                for at in 0..4 {
                    seen = bands[at].mul_add(PRIMARIES[channel][at].into(), seen);
                }
                let ([across, along], cavities) = (&mut echoes[channel], &cavities[channel]);
                *across = product(*across, cavities[0].echo);
                *along = product(*along, cavities[1].echo);
                entering[channel] += product(*across + *along, seen).x;
            }
        }
        (Rgb::all(1.0) - Rgb::from(entering)).max(Rgb::all(0.0)).min(Rgb::all(1.0))
    }
}

impl<F: Real> Cavity<F> {
    /// From the amplitudes that the film's two faces reflect, from above.
    #[inline(always)]
    fn new(top: F, bottom: Complex<F>) -> Self {
        let (upper, lower) = (top.squared(), bottom.dot(bottom).min(1.0));
        let unreturned = (upper * lower).complement().max(f32::EPSILON);
        Self { echo: bottom * -top, entering: upper.complement() * lower.complement() / unreturned }
    }
}

#[inline(always)]
fn product<F: Real>(a: Complex<F>, b: Complex<F>) -> Complex<F> {
    Complex::new(a.x.mul_add(b.x, -(a.y * b.y)), a.x.mul_add(b.y, a.y * b.x))
}

/// Zero if it is negligible, before it can turn subnormal and slow.
#[inline(always)]
fn flushed<F: Real>(z: Complex<F>) -> Complex<F> {
    select(z.abs().sum().gt(1e-6), z, Complex::all(0.0))
}

/// `(a - b) / (a + b)`, the form of Fresnel's amplitudes.
#[inline(always)]
fn contrast<F: Real>(a: Complex<F>, b: Complex<F>) -> Complex<F> {
    let sum = a + b;
    product(a - b, Complex::new(sum.x, -sum.y)) * sum.dot(sum).max(1e-30).recip()
}

/// The square root of a number whose imaginary part is not negative.
#[inline(always)]
fn root<F: Real>(z: Complex<F>) -> Complex<F> {
    let greater = ((z.dot(z).sqrt() + z.x.abs()) * 0.5).sqrt().max(1e-15);
    let lesser = z.y * 0.5 / greater;
    select(z.x.lt(0.0), Complex::new(lesser, greater), Complex::new(greater, lesser))
}
