use super::*;

const ONE: i64 = 1 << 30;

fn film(resolution: [u32; 2], region: [u32; 4], gain: f32) -> Film {
    Film::new(resolution, region, FixedPoint::for_level(1.0), gain).unwrap()
}

fn flat(halves: [i64; 2]) -> TileSums {
    [halves.map(|sum| [sum; 4]); TILE_PIXELS]
}

#[test]
fn tiles_follow_the_frame_in_z_order() {
    let film = film([64, 40], [5, 3, 40, 20], 1.0);
    let origins: Vec<_> = film.tiles().iter().map(|tile| tile.origin).collect();
    assert_eq!(origins, [[0, 0], [16, 0], [0, 16], [16, 16], [32, 0], [32, 16]]);
    assert_eq!(film.tiles()[0].rect, [5, 3, 16, 16]);
    assert_eq!(film.tiles()[5].rect, [32, 16, 40, 20]);
    assert!(Film::new([8, 8], [0, 0, 9, 8], film.fixed_point(), 1.0).is_err());
}

#[test]
fn a_crop_keeps_pixels_in_place_and_gain_spares_alpha() {
    let film = film([64, 40], [5, 3, 40, 20], 3.0);
    for (index, tile) in film.tiles().iter().enumerate() {
        let mut sums = flat([0, 0]);
        for (pixel, halves) in sums.iter_mut().enumerate() {
            let [x, y] = tile.origin.map(i64::from);
            let [x, y] = [x + pixel as i64 % 16, y + pixel as i64 / 16];
            *halves = [[x * ONE, y * ONE, -ONE, ONE / 2]; 2];
        }
        film.add(index, &sums, [1, 1]);
    }
    let row = |y| (5..40).map(move |x| [3.0 * x as f32, 3.0 * y as f32, -3.0, 0.5]);
    assert_eq!(film.picture().pixels, (3..20).flat_map(row).collect::<Vec<_>>());
}

#[test]
fn order_never_changes_a_sum() {
    let total = |terms: &[i64]| {
        let film = film([1, 1], [0, 0, 1, 1], 1.0);
        terms.iter().for_each(|&term| film.add(0, &flat([term, 0]), [1, 0]));
        (film.digest(), film.picture().pixels[0][0])
    };
    let big = 3 << 61;
    let wrapping = total(&[big, big, -big, -big, 5 * ONE]);
    assert_eq!(wrapping, total(&[big, -big, 5 * ONE, big, -big]));
    assert_eq!(wrapping.1, 1.0);
    assert_eq!(total(&[big; 8]).1, (big / ONE) as f32);
    assert_ne!(total(&[big; 8]).0, total(&[0; 8]).0);
    assert_ne!(total(&[1]).0, total(&[2]).0);
    assert_ne!(total(&[1]).0, total(&[1, 0]).0);
}

/// The 256 pixels hold every outcome of eight tosses of a coin, so their mean is an expectation.
#[test]
fn variance_is_unbiased_for_unequal_halves() {
    for first in 1..8 {
        let film = film([16, 16], [0, 0, 16, 16], 2.0);
        let sums = std::array::from_fn(|tosses| {
            let heads = [tosses % (1 << first), tosses >> first].map(usize::count_ones);
            heads.map(|count| [i64::from(count) * ONE; 4])
        });
        film.add(0, &sums, [first, 8 - first]);
        let mean = film.variances().iter().map(|v| f64::from(v[1])).sum::<f64>() / 256.0;
        assert!((mean - 2.0 * 2.0 * 0.25 / 8.0).abs() < 1e-7, "{first}: {mean}");
    }
}

#[test]
fn a_pixel_whose_weights_cancel_takes_after_its_neighbours() {
    let film = film([5, 1], [0, 0, 5, 1], 1.0);
    let (mut sums, mut samples) = (flat([0, 0]), Samples::from([2, 2]));
    // The sum of four samples, and how many in each half have a weight of -1.
    let pixels = [(4, [0, 0]), (0, [1, 1]), (-12, [2, 2]), (1, [2, 1]), (10, [0, 1])];
    for (pixel, (sum, negative)) in pixels.into_iter().enumerate() {
        (sums[pixel][0], samples.negative[pixel]) = ([sum * ONE; 4], negative);
    }
    film.add(0, &sums, samples);
    assert_eq!(film.picture().pixels, [1.0, 2.0, 3.0, 4.0, 5.0].map(|level| [level; 4]));
}

#[test]
fn relative_variance_needs_both_halves() {
    let film = film([20, 4], [0, 0, 20, 4], 1.0);
    film.add(0, &flat([ONE, 0]), [1, 0]);
    assert_eq!(film.mean_relative_variance(), None);
    film.add(0, &flat([0, 3 * ONE]), [0, 1]);
    assert!((film.mean_relative_variance().unwrap() - 1.0 / 4.01).abs() < 1e-12);
    assert_eq!(film.picture().pixels[15..17], [[2.0; 4], [0.0; 4]]);
}

/// Noise, because it does not compress, and weights that cancel, because they leave gaps.
#[test]
fn memory_stays_within_its_bounds() {
    let folder = tempfile::tempdir().unwrap();
    // Allocations are counted by thread.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let peak = |work: &mut (dyn FnMut() + Send)| {
        pool.install(|| allocation_counter::measure(work).bytes_max)
    };
    let mut state = 1u64;
    let mut noise = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as i64
    };
    let mut samples = Samples::from([1, 1]);
    samples.negative[40] = [0, 1];
    for region in [[15, 15, 17, 17], [0, 0, 3000, 9], [7, 9, 160, 280]] {
        let mut kept = None;
        let held = peak(&mut || {
            let film = kept.insert(film([3000, 300], region, 1.0));
            for tile in 0..film.tiles().len() {
                let sums = [[[(); 4]; 2]; TILE_PIXELS].map(|p| p.map(|h| h.map(|()| noise())));
                film.add(tile, &sums, samples.clone());
            }
            film.digest();
        });
        assert!((held..held * 6 / 5).contains(&Film::bytes(region)), "{region:?}: {held}");
        for name in ["a.exr", "a.png"] {
            let (film, path) = (kept.as_ref().unwrap(), folder.path().join(name));
            let added = peak(&mut || film.picture().write(&path).unwrap());
            assert!(added <= Film::picture_bytes(region), "{region:?}, {name}: {added}");
        }
    }
}
