//! The same bits at every width, and finite ones, whatever the parameters.

use std::vec;
use std::vec::Vec;

use bytemuck::{Zeroable, bytes_of};
use sheaf_math::{Isa, Lanes, Real, Rgb, Task, Vec2, Vec3, record, select};
use sheaf_testkit::Random;

use super::{
    Bsdf, Fill, Material, Model, POINT, Part, Response, Site, SurfacePoint, TABLES, Tables,
};
use super::{gallery, material, view};
use crate::closure::layers::ABSENT;

const CASES: usize = 2048;
const EXTREMES: [f32; 14] = [
    0.0,
    1e-30,
    9e-4,
    1e-3,
    0.999,
    1.0,
    1.000_2,
    1.5,
    50.0,
    1e30,
    -1.0,
    2e-3,
    f32::INFINITY,
    f32::NAN,
];

record! {
    struct Question<F> {
        wo: Vec3<F>,
        wi: Vec3<F>,
        pick: F,
        u: Vec2<F>,
    }
}

record! {
    struct Answer<F> {
        response: Response<F>,
        direction: Vec3<F>,
        weight: Rgb<F>,
        /// Density, index, and the flags as numbers.
        rest: [F; 4],
        wants_light: F,
    }
}

#[derive(Clone, Copy)]
struct Ask<'a> {
    material: &'a Material,
    /// Each register's value in every case.
    registers: &'a [Vec<f32>],
    questions: &'a [Question],
}

impl Task for Ask<'_> {
    type Output = Vec<Answer>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<Answer> {
        let mut answers = vec![Answer::zeroed(); CASES];
        let (tables, point) = (Tables::new(&TABLES), SurfacePoint::<F>::splat(POINT));
        for first in (0..CASES).step_by(F::WIDTH) {
            let mut registers = Vec::new();
            for values in self.registers {
                registers.push(F::load(&values[first..]));
            }
            let q = Question::<F>::load(&self.questions[first..]);
            let site = Site::new(&registers, tables, &point, q.wo);
            let part = Part::first(&self.material.closures, &site);
            let bsdf = Bsdf::new(&self.material.closures, &part, &site);
            let (s, one, zero) = (bsdf.sample(q.pick, q.u), F::one(), F::zero());
            let (delta, diffuse) = (select(s.delta, one, zero), select(s.diffuse, one, zero));
            let answer = Answer {
                response: bsdf.evaluate(q.wi),
                direction: select(s.valid, s.direction, Vec3::zeroed()),
                weight: select(s.valid, s.weight, Rgb::zeroed()),
                rest: select(s.valid, [s.pdf.per_steradian, s.eta, delta, diffuse], [zero; 4]),
                wants_light: select(bsdf.wants_light(), one, zero),
            };
            answer.store(&mut answers[first..]);
        }
        answers
    }
}

/// One of the `special` values a third of the time.
fn sometimes<T: Copy>(random: &mut Random, special: &[T], usual: T) -> T {
    let at = (random.uniform() * 3.0 * special.len() as f32) as usize;
    special.get(at).copied().unwrap_or(usual)
}

/// A shading normal: mostly the true one, else any on the front, or one along the tangent.
fn normal(random: &mut Random) -> Vec3 {
    let any = random.direction();
    sometimes(random, &[any.times_sign(any.z), POINT.dpdu.normalized()], POINT.normal)
}

fn question(random: &mut Random) -> Question {
    let (wo, wi) = (random.direction(), random.direction());
    let wo = sometimes(random, &[1.0, -1.0, 0.0, 1e-7, -1e-20, 1e-3].map(view), wo);
    let wi =
        sometimes(random, &[wo, -wo, Vec3::new(-wo.x, -wo.y, wo.z), view(0.0), view(1e-30)], wi);
    let [pick, x, y] = [(); 3].map(|()| {
        let usual = random.uniform();
        sometimes(random, &[0.0, 0.5, 1.0_f32.next_down()], usual)
    });
    Question { wo, wi, pick, u: Vec2::new(x, y) }
}

#[test]
fn extreme_parameters_give_the_same_finite_bits_at_every_width() {
    let mut random = Random::new(1);
    for material in
        gallery(&material()).iter().chain([&material().hair([0.1, 0.3, 0.9], [0.08, 0.12], 0.04)])
    {
        let mut registers: Vec<Vec<f32>> = (material.registers.iter())
            .map(|&usual| (0..CASES).map(|_| sometimes(&mut random, &EXTREMES, usual)).collect())
            .collect();
        for closure in &material.closures {
            let coat = match closure.model {
                Model::OpenPbr(layers) => Some(layers.coat.normal).filter(|n| n[0] != ABSENT),
                _ => None,
            };
            for places in coat.into_iter().chain([closure.normal]) {
                let normals: Vec<_> = (0..CASES).map(|_| normal(&mut random).to_array()).collect();
                for (axis, register) in places.into_iter().enumerate() {
                    registers[usize::from(register)] = normals.iter().map(|n| n[axis]).collect();
                }
            }
        }
        let questions: Vec<_> = (0..CASES).map(|_| question(&mut random)).collect();
        let ask = Ask { material, registers: &registers, questions: &questions };
        let expected = Isa::PORTABLE.run(ask);
        for isa in Isa::all() {
            for (case, answer) in isa.run(ask).iter().enumerate() {
                let amounts = Answer { direction: answer.direction.abs(), ..*answer };
                let amounts: &[f32] = bytemuck::cast_slice(bytes_of(&amounts));
                let length = answer.direction.length();
                let sound = amounts.iter().all(|amount| (0.0..f32::INFINITY).contains(amount))
                    && (length == 0.0 || (length - 1.0).abs() < 1e-4);
                assert!(
                    sound && bytes_of(answer) == bytes_of(&expected[case]),
                    "{isa:?}: {answer:?} for {:?}, {:?}, {:?}",
                    questions[case],
                    material.closures,
                    registers.iter().map(|values| values[case]).collect::<Vec<_>>(),
                );
            }
        }
    }
}

#[test]
fn tables_have_the_same_bits_at_every_width() {
    assert!(TABLES.iter().all(|number| number.is_finite()));
    for isa in Isa::all() {
        let numbers = isa.run(Fill);
        assert!(numbers.iter().zip(TABLES.iter()).all(|(a, b)| a.to_bits() == b.to_bits()));
    }
}
