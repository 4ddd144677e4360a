use std::convert::Infallible;

use sheaf_math::hash::{mix, unit_float};

use super::*;

const SIZE: [usize; 2] = [70, 45];

/// A checked albedo under a slope of light that has a sharp shadow in it, as seen from so many columns to the right.
fn truth([x, y]: [usize; 2], shift: usize) -> [f32; 2] {
    let x = x + shift;
    let albedo = if (x / 3 + y / 3).is_multiple_of(2) { 0.2 } else { 0.8 };
    [albedo, albedo * (0.5 + x as f32 / 100.0) * if y > 30 { 0.2 } else { 1.0 }]
}

/// That, with this relative `noise`.
fn noisy(size: [usize; 2], noise: f32, seed: u32, shift: usize) -> Frame {
    let pixel = |at: usize| {
        let [albedo, light] = truth([at % size[0], at / size[0]], shift);
        let [one, other] = [0, 1].map(|half| {
            light
                * (1.0
                    + noise
                        * 24f32.sqrt()
                        * (unit_float::<f32>(mix(mix(seed) ^ (2 * at as u32 + half))) - 0.5))
        });
        let exact = |mean| Estimate { mean, variance: [0.0; 3] };
        Features {
            diffuse: Estimate {
                mean: [one.midpoint(other); 3],
                variance: [(one - other).powi(2) / 4.0; 3],
            },
            albedo: exact([albedo; 3]),
            normal: exact([0.0, 0.0, 1.0]),
            depth: [3.0, 0.0],
            samples: 16.0,
            ..Features::default()
        }
    };
    Frame { size, features: (0..size[0] * size[1]).map(pixel).collect(), motion: Vec::new() }
}

fn denoised(frame: &Frame, neighbours: [Option<&Frame>; 2]) -> Vec<[f32; 4]> {
    let mut pixels = vec![[0.0; 4]; frame.features.len()];
    frame.denoise(neighbours, 2, &mut pixels);
    pixels
}

/// The root of the mean squared relative error of the `pixels` of a picture of this `width`.
fn error(pixels: &[[f32; 4]], width: usize) -> f32 {
    let squares = pixels
        .iter()
        .enumerate()
        .map(|(at, pixel)| (pixel[1] / truth([at % width, at / width], 0)[1] - 1.0).powi(2));
    (squares.sum::<f32>() / pixels.len() as f32).sqrt()
}

#[test]
fn noise_goes_while_a_texture_and_a_shadow_stay() {
    for noise in [0.2, 0.02, 0.002] {
        let left = error(&denoised(&noisy(SIZE, noise, 1, 0), [None; 2]), SIZE[0]);
        assert!(left < if noise > 0.01 { noise / 3.0 } else { noise }, "{left} of {noise}");
    }
    assert!(error(&denoised(&noisy(SIZE, 0.0, 1, 0), [None; 2]), SIZE[0]) < 1e-5);
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let frame = noisy([37, 21], 0.2, 2, 0);
    let run = |isa: Isa| {
        let (job, mut pixels) = (
            Job { size: frame.size, white: 1.0, isa, at_once: 1 },
            vec![[0.0; 4]; frame.features.len()],
        );
        let read = |_| Ok::<_, Infallible>(frame.features.clone());
        job.denoise(read, &mut pixels).unwrap();
        (pixels, job.leftover(read).unwrap())
    };
    assert!(Isa::all().all(|isa| run(isa) == run(Isa::PORTABLE)));
}

#[test]
fn blocks_meet_without_a_seam() {
    let size = [2 * SIDE - 40, 24];
    let pixels = denoised(&noisy(size, 0.2, 3, 0), [None; 2]);
    let step = |x: usize| {
        let off = |x: usize, y: usize| pixels[y * size[0] + x][0] / truth([x, y], 0)[1];
        (0..size[1]).map(|y| (off(x, y) - off(x - 1, y)).abs()).sum::<f32>() / size[1] as f32
    };
    let usual = (1..size[0]).map(step).sum::<f32>() / size[0] as f32;
    assert!(step(size[0] / 2) < 2.0 * usual, "{} beside {usual}", step(size[0] / 2));
}

#[test]
fn what_is_not_a_number_never_spreads() {
    let (clean, at) = (noisy(SIZE, 0.1, 4, 0), 10 * SIZE[0] + 10);
    let expected = denoised(&clean, [None; 2]);
    for (number, fault) in
        [(0, f32::NAN), (4, f32::INFINITY), (13, f32::NAN), (24, f32::NEG_INFINITY), (26, f32::NAN)]
    {
        let mut broken = clean.clone();
        broken.features[at].numbers_mut()[number] = fault;
        let found = denoised(&broken, [None; 2]);
        let is_near = |other: usize| (found[other][0] / expected[other][0] - 1.0).abs() < 0.03;
        assert!(
            (0..found.len()).all(|other| other == at || is_near(other))
                && (0.05..1.0).contains(&found[at][0]),
            "{number}: {:?}",
            found[at]
        );
        assert!(
            denoised(&clean, [Some(&broken), None])
                .as_flattened()
                .iter()
                .all(|value| value.is_finite())
        );
    }
}

#[test]
fn a_firefly_leaves_no_smudge_and_a_modest_one_keeps_its_light() {
    let (clean, at) = (noisy(SIZE, 0.1, 5, 0), 15 * SIZE[0] + 35);
    let with = |light: f32| {
        let mut frame = clean.clone();
        frame.features[at].diffuse = Estimate { mean: [light; 3], variance: [light * light; 3] };
        denoised(&frame, [None; 2])
    };
    let [none, modest, huge] = [denoised(&clean, [None; 2]), with(3.0), with(1e4)];
    assert!(huge.iter().zip(&none).all(|(huge, none)| huge[0] < 1.15 * none[0]), "{:?}", huge[at]);
    // The mean albedo is two and a half times that pixel's.
    let gained: f32 = modest.iter().zip(&none).map(|(modest, none)| modest[0] - none[0]).sum();
    assert!((2.0..9.0).contains(&gained), "{gained}");
}

#[test]
fn neighbours_help_where_they_show_the_same_and_only_there() {
    let moving = |seed: u32, shift: usize, depth: f32| {
        let motion =
            vec![Motion { to: [[-2.0, 0.0, 3.0], [-5.0, 0.0, 3.0]], depth }; SIZE[0] * SIZE[1]];
        Frame { motion, ..noisy(SIZE, 0.2, seed, shift) }
    };
    let own = moving(6, 0, 3.0);
    let (alone, with) = (denoised(&own, [None; 2]), |before: Frame, after: Frame| {
        denoised(&own, [Some(&before), Some(&after)])
    });
    let helped = error(&with(moving(7, 2, 3.0), moving(8, 5, 3.0)), SIZE[0]);
    assert!(helped < 0.8 * error(&alone, SIZE[0]), "{helped}");
    assert!(with(moving(7, 2, 1.0), moving(8, 5, 1.0)) == alone, "they are hidden");

    let brighter = |mut frame: Frame| {
        frame
            .features
            .iter_mut()
            .for_each(|pixel| pixel.diffuse.mean = pixel.diffuse.mean.map(|value| 3.0 * value));
        frame
    };
    let misled = error(&with(brighter(moving(7, 2, 3.0)), brighter(moving(8, 5, 3.0))), SIZE[0]);
    assert!(misled < 1.25 * error(&alone, SIZE[0]), "{misled}");
}

#[test]
fn layers_add_up_to_the_denoised_picture_and_keep_their_own_edges() {
    let frame = noisy(SIZE, 0.2, 9, 0);
    let (pixels, is_left) = (denoised(&frame, [None; 2]), |at: usize| at % SIZE[0] < 35);
    let split = |(at, pixel): (usize, &Features)| {
        if is_left(at) { [pixel.colour(), [0.0; 3]] } else { [[0.0; 3], pixel.colour()] }
    };
    let shared = share_out(
        &pixels,
        SIZE[0],
        &Vec::from_iter(frame.features.iter().enumerate().flat_map(split)),
        0..SIZE[1],
    );
    for (at, (layers, pixel)) in shared.chunks(2).zip(&pixels).enumerate() {
        assert!((layers[0][0] + layers[1][0] - pixel[0]).abs() < 1e-6);
        assert!(layers[usize::from(is_left(at))][0] < 0.25 * pixel[0], "{layers:?} at {at}");
    }
}

#[test]
fn a_noisy_highlight_gets_no_dark_ring() {
    let mut frame = noisy(SIZE, 0.1, 3, 0);
    for (at, pixel) in frame.features.iter_mut().enumerate() {
        let square = (at % SIZE[0]).abs_diff(35).pow(2) + (at / SIZE[0]).abs_diff(15).pow(2);
        let glint = 200.0 * (-0.4 * square as f32).exp() * unit_float::<f32>(mix(at as u32));
        pixel.diffuse = Estimate::default();
        pixel.albedo.mean = [0.5; 3];
        pixel.specular =
            Estimate { mean: [0.4 + glint; 3], variance: [0.01 + 0.3 * glint * glint; 3] };
    }
    let darkest = denoised(&frame, [None; 2]).iter().map(|pixel| pixel[1]).fold(1.0, f32::min);
    assert!(darkest > 0.35, "{darkest}");
}

#[test]
fn a_steady_layer_does_not_pay_for_the_fireflies_of_another() {
    let count = SIZE[0] * SIZE[1];
    let split = |at: usize| [[0.2; 3], [if at.is_multiple_of(53) { 53.0 * 0.1 } else { 0.0 }; 3]];
    let layers = Vec::from_iter((0..count).flat_map(split));
    let shared = share_out(&vec![[0.3; 4]; count], SIZE[0], &layers, 0..SIZE[1]);
    for at in (0..count).step_by(53) {
        assert!((shared[2 * at][0] - 0.2).abs() < 1e-3, "{:?} at {at}", &shared[2 * at..][..2]);
    }
}

#[test]
fn samples_follow_the_deviation_and_keep_to_the_budget() {
    let demand = |at: usize| Demand {
        variance: if at % 64 < 32 { 9.0 } else { 1.0 },
        samples: 8,
        least: 0,
        competes: at >= 64,
    };
    let mut demands: Vec<_> = (0..64 * 64).map(demand).collect();
    demands[40 * 64 + 50].variance = 1e12;
    let totals = allot([64, 64], &demands, 64);
    let spent: u32 = totals[64..].iter().sum();
    assert!((0.98..=1.0).contains(&(spent as f32 / (64.0 * 63.0 * 64.0))), "{spent}");
    assert_eq!(totals[..64], [8; 64]);
    assert!(totals.iter().all(|&total| total <= 16 * 64));

    demands[40 * 64 + 50].variance = 1.0;
    let totals = allot([64, 64], &demands, 64);
    let [noisy, quiet] = [10, 50].map(|x| (1..64).map(|y| totals[y * 64 + x]).sum::<u32>() as f32);
    assert!((2.5..3.5).contains(&(noisy / quiet)), "{noisy} and {quiet}");
}

#[test]
fn dust_in_a_holdout_keeps_its_light() {
    let mut frame = noisy(SIZE, 0.3, 5, 0);
    for (at, pixel) in frame.features.iter_mut().enumerate() {
        if at % 97 != 0 {
            *pixel = Features { samples: 16.0, ..Features::default() };
        }
    }
    let pixels = denoised(&frame, [None; 2]);
    assert!(pixels.iter().zip(&frame.features).all(|(pixel, own)| pixel[..3] == own.colour()));
}

#[test]
fn the_outline_of_what_only_a_neighbour_has_leaves_no_ghost() {
    let with = |seed: u32| {
        let still = Motion { to: [[0.3, 0.0, 3.0]; 2], depth: 3.0 };
        Frame { motion: vec![still; SIZE[0] * SIZE[1]], ..noisy(SIZE, 0.2, seed, 0) }
    };
    // A wire that is nearer, in two colours that differ by less than the noise.
    let wired = |factor: f32| {
        let mut frame = with(7);
        for at in (0..SIZE[1]).map(|y| y * SIZE[0] + 30) {
            (frame.motion[at].depth, frame.features[at].diffuse.mean) = (1.0, [0.4 * factor; 3]);
        }
        denoised(&with(6), [Some(&frame), None])
    };
    assert!(wired(1.0) == wired(1.2) && wired(1.0) != denoised(&with(6), [None; 2]));
}
