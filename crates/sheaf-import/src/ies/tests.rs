use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// A file of photometric type `system`, with these angles, and `candela` of each pair of them.
fn text(
    system: u8,
    vertical: &[f64],
    horizontal: &[f64],
    candela: impl Fn(f64, f64) -> f64,
) -> String {
    let line = |numbers: &[f64]| numbers.iter().map(|n| format!("{n} ")).collect::<String>() + "\n";
    let plane = |&h: &f64| line(&vertical.iter().map(|&v| candela(v, h)).collect::<Vec<_>>());
    format!(
        "IESNA:LM-63-2002\n[TEST] a\nTILT=NONE\n1 -1 1 {} {} {system} 2 0 0 0\n1 1 60\n{}{}{}",
        vertical.len(),
        horizontal.len(),
        line(vertical),
        line(horizontal),
        horizontal.iter().map(plane).collect::<String>()
    )
}

fn bulb() -> String {
    text(1, &[0.0, 180.0], &[0.0], |_, _| 100.0)
}

fn try_read(bytes: impl AsRef<[u8]>, angle_scale: f32) -> Result<(Photometry, Vec<String>)> {
    let file = File::Memory { name: "a.ies".into(), bytes: bytes.as_ref().into() };
    let diagnostics = Diagnostics::default();
    let photometry = read(&file, angle_scale, &diagnostics)?;
    Ok((photometry, diagnostics.take().iter().map(ToString::to_string).collect()))
}

fn clean(bytes: impl AsRef<[u8]>, angle_scale: f32) -> Photometry {
    let (photometry, notes) = try_read(bytes, angle_scale).unwrap();
    assert_eq!(notes, [""; 0]);
    photometry
}

/// Compares the profile, read as the renderer reads it, at each `[polar, turn, candela]`.
#[track_caller]
fn assert_candela(photometry: &Photometry, expected: &[[f64; 3]]) {
    let Profile { columns, factors } = &*photometry.profile;
    for &[polar, turn, candela] in expected {
        let x = polar / 180.0 * (columns - 1) as f64;
        let y = turn / 360.0 * (factors.len() / columns - 1) as f64;
        let hat = |at: usize, centre: f64| (1.0 - (at as f64 - centre).abs()).max(0.0);
        let weighed = |(at, &f)| f64::from(f) * hat(at % columns, x) * hat(at / columns, y);
        let found: f64 = factors.iter().enumerate().map(weighed).sum();
        assert!((found - candela).abs() < 0.01, "{found} at {polar}, {turn}, not {candela}");
    }
}

#[test]
fn flux_is_the_integral_of_the_table() {
    assert!((clean(bulb(), 0.0).mean - 100.0).abs() < 1e-3);
    // A Lambertian emitter gives π times its peak.
    let angles: Vec<_> = (0..=90).map(f64::from).collect();
    let panel = clean(text(1, &angles, &[0.0], |v, _| 100.0 * v.to_radians().cos()), 0.0);
    assert!((panel.mean - 25.0).abs() < 0.01 && panel.peak == 100.0, "{}", panel.mean);
}

#[test]
fn every_symmetry_of_type_c_unfolds() {
    let cases: [(&[f64], [f64; 4]); 6] = [
        (&[0.0, 45.0, 90.0], [30.0, 60.0, 30.0, 60.0]),
        (&[0.0, 90.0, 180.0], [30.0, 120.0, 150.0, 60.0]),
        (&[90.0, 180.0, 270.0], [150.0, 120.0, 210.0, 240.0]),
        (&[0.0, 120.0, 300.0, 360.0], [30.0, 120.0, 210.0, 300.0]),
        // The last plane is joined to the first.
        (&[0.0, 90.0, 180.0, 270.0], [30.0, 120.0, 210.0, 180.0]),
        (&[45.0], [45.0; 4]),
    ];
    for (horizontal, expected) in cases {
        let photometry = clean(text(1, &[0.0, 90.0], horizontal, |_, h| h), 0.0);
        for (turn, candela) in [30.0, 120.0, 210.0, 300.0].into_iter().zip(expected) {
            assert_candela(&photometry, &[[40.0, turn, candela], [91.0, turn, 0.0]]);
        }
    }
}

#[test]
fn types_a_and_b_aim_along_the_axis() {
    let candela = |v: f64, h: f64| 300.0 + 2.0 * v + h;
    let [b, a] = [2, 3].map(|t| clean(text(t, &[-90.0, 90.0], &[-90.0, 90.0], candela), 0.0));
    for beam in [&a, &b] {
        assert_candela(beam, &[[30.0, 0.0, 330.0], [30.0, 270.0, 240.0], [120.0, 45.0, 0.0]]);
    }
    // Equally up and to the right, each has one angle as a latitude and the other as a longitude.
    let (latitude, longitude) =
        (0.375f64.sqrt().asin().to_degrees(), 1.5f64.sqrt().atan().to_degrees());
    assert_candela(&a, &[[60.0, 45.0, candela(latitude, longitude)]]);
    assert_candela(&b, &[[60.0, 45.0, candela(longitude, latitude)]]);
    let half = clean(text(2, &[-90.0, 90.0], &[0.0, 90.0], candela), 0.0);
    assert_candela(&half, &[[30.0, 180.0, 330.0]]);
}

#[test]
fn a_narrow_beam_on_uneven_angles_keeps_its_flux() {
    for edge in [0.25, 0.731] {
        let candela = |v: f64, _| if v == 0.0 { 1e6 } else { 0.0 };
        let beam = clean(text(1, &[0.0, edge, 10.0, 90.0], &[0.0], candela), 0.0);
        // A cone's volume is a third of its base times its height.
        let expected = 1e6 * edge.to_radians().powi(2) / 12.0;
        assert!((f64::from(beam.mean) / expected - 1.0).abs() < 0.03, "{}, {expected}", beam.mean);
    }
}

#[test]
fn the_angle_scale_stretches_about_either_pole() {
    let ramp = text(1, &[0.0, 180.0], &[0.0], |v, _| v);
    assert_candela(&clean(&ramp, 0.5), &[[30.0, 0.0, 60.0], [100.0, 0.0, 0.0]]);
    assert_candela(&clean(&ramp, 2.0), &[[180.0, 0.0, 90.0]]);
    assert_candela(&clean(&ramp, -0.5), &[[150.0, 0.0, 120.0], [80.0, 0.0, 0.0]]);
}

#[test]
fn factors_multiply_as_their_edition_says() {
    let factors = bulb().replace("1 -1 1", "2 900 3").replace("1 1 60", "0.5 1.1 60");
    for (edition, peak) in [
        ("A lamp", 165.0),
        ("IESNA91", 165.0),
        ("IESNA:LM-63-1995", 150.0),
        ("IES:LM-63-2019", 150.0),
    ] {
        assert_eq!(clean(factors.replace("IESNA:LM-63-2002", edition), 0.0).peak, peak);
    }
}

#[test]
fn spelling_changes_nothing() {
    let plain = text(1, &[0.0, 30.0, 90.0], &[0.0, 90.0], |v, h| 200.0 - v - h);
    let utf16 = plain.encode_utf16().flat_map(u16::to_le_bytes);
    let forms = [
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        plain.replace(' ', ",").into_bytes(),
        plain.replace("TILT=NONE", " tilt = none").into_bytes(),
        plain.replace("NONE", "INCLUDE\n1\n2\n0 90\n1 1").into_bytes(),
        format!("\u{feff}{plain}END\x1a").into_bytes(),
        plain.bytes().map(|byte| if byte == b'a' { 0xb0 } else { byte }).collect(),
        [0xff, 0xfe].into_iter().chain(utf16).collect(),
    ];
    for form in forms {
        assert_eq!(clean(form, 0.0).profile, clean(&plain, 0.0).profile);
    }
}

#[test]
fn what_is_ignored_or_repaired_is_reported() {
    for (from, to, note) in [
        ("NONE", "lamp.tlt", "a.ies:3: how the lamp's output changes"),
        ("NONE", "INCLUDE\n1 2 0 90 1 0.9", "a.ies:3: how the lamp's output changes"),
        ("1 1 60", "0 1 60", "a.ies:5: the ballast factor is 0"),
        ("100 100", "100 -1", "a.ies:8: a negative candela"),
        ("100 100", "100 100 100", "a.ies:8: the numbers after"),
    ] {
        let (_, notes) = try_read(bulb().replace(from, to), 0.0).unwrap();
        assert!(notes.len() == 1 && notes[0].starts_with(note), "{notes:?}");
    }
}

#[test]
fn errors_name_the_file_and_the_line() {
    for (from, to, cause) in [
        ("TILT", "TINT", "a.ies: not an IES file"),
        ("100 100", "100", "a.ies:8: the file ends before a candela value"),
        ("100 100", "100 nan", "a.ies:8: expected a candela value, found \"nan\""),
        ("100 100", "0 0", "a.ies: it gives no light"),
        ("1 2 1 1", "1 2000000000 1 1", "a.ies:4: the number of vertical angles must be"),
        ("1 2 1 1", "1 2 1 4", "a.ies:4: the photometric type"),
        ("1 2 1 1", "1 2 1 2", "a.ies:4: types A and B need"),
        ("0 180", "90 0", "a.ies:6: a vertical angle is less"),
        ("0 180", "0 190", "a.ies:6: a vertical angle must be"),
        ("-1 1", "-1 1e38", "a.ies:8: too bright"),
    ] {
        let error = try_read(bulb().replace(from, to), 0.0).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 150, rng_seed: RngSeed::Fixed(63), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_a_sound_profile(
        edits in prop::collection::vec((0..32usize, "|0|2|3|-90|90|360|1e-30|3e38|é|\n"), 1..4),
        angle_scale in prop::sample::select(vec![0.0, 0.5, -2.0, 1e30]),
    ) {
        let whole = text(1, &[0.0, 45.0, 90.0], &[0.0, 90.0], |v, h| 200.0 - v - h);
        let mut words: Vec<_> = whole.split_inclusive([' ', '\n']).map(str::to_owned).collect();
        for (at, word) in edits {
            words[at] = word + " ";
        }
        match try_read(words.concat(), angle_scale) {
            Ok((Photometry { profile, mean, peak }, _)) => {
                prop_assert!(profile.factors.iter().all(|f| (0.0..=peak).contains(f)));
                prop_assert!(mean > 0.0 && mean <= peak && peak.is_finite());
            }
            Err(error) => prop_assert!(error.to_string().contains("a.ies")),
        }
    }
}
