//! Every wide operation against its one-lane definition.

use std::vec::Vec;

use super::*;
use crate::hash::mix;
use crate::{Vec3, record, transcendental};

record! {
    struct Odd<F> {
        point: Vec3<F>,
        tags: [F::Uint; 4],
    }
}

fn inputs() -> Vec<f32> {
    let special = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-42, 3e9, -3e9, f32::INFINITY, f32::NAN];
    (0..4096u32)
        .map(|i| match mix(i) % 4 {
            0 => special[mix(!i) as usize % special.len()],
            1 => f32::from_bits(mix(!i)),
            _ => mix(!i) as i32 as f32 * 1e-8,
        })
        .collect()
}

#[inline(always)]
fn everything<F: Real>(a: F, b: F, c: F) -> ([F; 17], [F::Uint; 12]) {
    let (i, j) = (a.to_bits(), b.to_bits());
    let table: [u32; 16] = core::array::from_fn(|i| mix(i as u32));
    let (sin, cos) = transcendental::sin_cos(a);
    let floats = [
        a + b,
        a - b,
        a * b,
        -(a / b),
        a.mul_add(b, c),
        a.sqrt(),
        a.floor(),
        a.min(b),
        a.max(b),
        F::from_int(i),
        select(a.lt(b) | a.equals(c), a, b),
        select(a.le(b) ^ !c.is_finite(), a, b),
        transcendental::exp(a),
        transcendental::ln(a),
        transcendental::atan2(a, b),
        sin,
        cos,
    ];
    let ints = [
        a.to_int(),
        i.plus(j),
        i.minus(j),
        i.times(j),
        i.least(j),
        i.greatest(j),
        i.reversed(),
        i << 7 | j >> 9,
        !i ^ (j & 0xff00),
        i.lookup(&table),
        select(i.below(j), i, !j),
        select(i.equals(j) & i.has(1 << 29), i, !j),
    ];
    (floats, ints)
}

struct Arithmetic;

impl Task for Arithmetic {
    type Output = ();

    #[inline(always)]
    fn run<F: Real>(self) {
        for chunk in inputs().chunks_exact(3 * MAX_WIDTH) {
            let (a, b, c) = (F::load(chunk), F::load(&chunk[16..]), F::load(&chunk[32..]));
            let (floats, ints) = everything(a, b, c);
            for lane in 0..F::WIDTH {
                let expected = everything(chunk[lane], chunk[16 + lane], chunk[32 + lane]);
                assert_eq!(ints.lane(lane), expected.1);
                for (op, (got, want)) in floats.lane(lane).into_iter().zip(expected.0).enumerate() {
                    let same = got.to_bits() == want.to_bits() || got.is_nan() && want.is_nan();
                    assert!(same, "operation {op} of {}: {got} for {want}", chunk[lane]);
                }
            }
            let least = chunk[..F::WIDTH].iter().map(|x| x.to_bits()).min();
            assert_eq!(Some(a.to_bits().reduce_least()), least);
        }
    }
}

#[test]
fn every_width_gives_the_same_bits() {
    Isa::all().for_each(|isa| isa.run(Arithmetic));
}

struct Movement;

impl Task for Movement {
    type Output = ();

    #[inline(always)]
    fn run<F: Real>(self) {
        let odd = |i: u32| Odd { point: Vec3::new(i as f32, 0.5, -2.0), tags: [i, 1, 2, mix(i)] };
        let table: Vec<Odd> = (0..40).map(odd).collect();
        let points: Vec<Vec3> = table.iter().map(|odd| odd.point).collect();
        for seed in 0..64 {
            let index = F::Uint::iota().times(3).plus(seed % 8);
            let mask = F::Mask::from_bits(mix(seed));
            let (records, small) =
                (Odd::<F>::gather(&table, index), Vec3::<F>::gather(&points, index));
            let (mut scattered, mut packed, mut len) = ([odd(99); 40], [odd(99); 17], 1);
            records.scatter(&mut scattered, index, mask);
            records.append(&mut packed, &mut len, mask);

            let (mut expected, mut kept) = ([odd(99); 40], std::vec![odd(99)]);
            for lane in 0..F::WIDTH {
                let at = index.lane(lane) as usize;
                assert_eq!(records.lane(lane), table[at.min(39)]);
                assert_eq!(small.lane(lane), points[at.min(39)]);
                if mix(seed) >> lane & 1 == 1 {
                    kept.push(table[at.min(39)]);
                    if at < 40 {
                        expected[at] = table[at];
                    }
                }
            }
            assert_eq!((scattered, &packed[..len]), (expected, &kept[..]));
        }
        assert_eq!(F::gather(&[], 5.into()).lane(0), 0.0);
        let last = F::WIDTH - 1;
        assert_eq!(F::Uint::widen_u8(&[200; 16]).lane(last), 200);
        assert_eq!(F::Uint::widen_u16(&[60_000; 16]).lane(last), 60_000);
    }
}

#[test]
fn records_move_whole() {
    Isa::all().for_each(|isa| isa.run(Movement));
}
