use super::*;
use crate::spectrum::luminance;

const COARSE: Detail = Detail {
    sunlight: [16, 16],
    scattered: [9, 8],
    rings: [5, 2],
    azimuths: 3,
    steps: 6,
    view: [9, 12],
    view_steps: 12,
    image: [16, 64],
};

const CLEAR: Sky = Sky { elevation: 60.0, turbidity: 2.0, altitude: 0.0, ground: Rgb::splat(0.2) };

fn pixel(image: &Image, column: usize, row: usize) -> Rgb {
    Rgb::from_slice(&image.linear(row * image.width as usize + column))
}

/// The irradiance that `image` gives to level ground.
fn irradiance(image: &Image) -> Rgb {
    let [width, height] = COARSE.image;
    let row = |row: usize| {
        let [top, bottom] = [row, row + 1].map(|edge| (PI * edge as f32 / height as f32).sin());
        let mean = (0..width).map(|column| pixel(image, column, row)).sum::<Rgb>() / width as f32;
        mean * PI * (bottom * bottom - top * top)
    };
    (0..height / 2).map(row).sum()
}

#[track_caller]
fn assert_lux(light: Rgb, expected: f32, share: f32) {
    let lux = luminance(light) * UNIT;
    assert!((lux / expected - 1.0).abs() < share, "{lux} lux, not {expected}");
}

/// The expected values are those of Hošek and Wilkie's model, in Mitsuba 3.9.
#[test]
fn daylight_agrees_with_an_independent_model() {
    for (elevation, sun, sky) in [(60.0, 95_700.0, 15_300.0), (30.0, 85_200.0, 13_050.0)] {
        let day = Sky { elevation, ..CLEAR };
        assert_lux(day.sun(), sun, 0.1);
        assert_lux(irradiance(&day.paint(&COARSE)), sky, 0.15);
    }
}

/// The expected value is from a Monte Carlo walk through flat layers of the same air, at 555 nm.
#[test]
fn thick_haze_over_snow_keeps_its_energy() {
    let whiteout = Sky { turbidity: 10.0, ground: Rgb::ONE, ..CLEAR };
    assert_lux(
        irradiance(&whiteout.paint(&Detail { rings: [10, 4], azimuths: 4, ..COARSE })),
        69_900.0,
        0.1,
    );
}

#[test]
fn the_sun_overhead_follows_beers_law() {
    let sunlight = Air::new(3.0).sunlight(0.0, 1.0, 256);
    let haze = |nm: f32| 2.0 * 0.0973 * (nm / 550.0).powf(-1.3);
    let clean = Air::new(1.0).sunlight(0.0, 1.0, 256);
    let expected = clean * Bands::of_wavelength(|nm| (-haze(nm)).exp());
    assert!(sunlight.colour().abs_diff_eq(expected.colour(), 1e-3));
    assert_lux(Sky { altitude: 50_000.0, ..CLEAR }.sun(), SOLAR_ILLUMINANCE, 1e-3);
}

#[test]
fn the_ground_reflects_the_sun_and_the_sky_in_its_own_colour() {
    let sky = Sky { ground: Rgb::new(0.5, 0.3, 0.1), ..CLEAR };
    let image = sky.paint(&COARSE);
    let reflectance = pixel(&image, 0, 60) * PI / (irradiance(&image) + sky.sun() * sky.rise());
    assert!(reflectance.abs_diff_eq(sky.ground, 0.025), "{reflectance}");
}

#[test]
fn the_sun_reddens_and_sets_later_from_above() {
    let sun = |elevation, altitude| Sky { elevation, altitude, ..CLEAR }.sun();
    assert!(sun(3.0, 0.0).x > 2.0 * sun(3.0, 0.0).y && sun(60.0, 0.0).x < 1.3 * sun(60.0, 0.0).y);
    assert_eq!(sun(-0.5, 0.0), Rgb::ZERO);
    assert!(sun(-0.5, 5000.0).x > 0.01);
}

/// Cycles' sky gives 133 lux at this elevation.
#[test]
fn twilight_is_blue_above_and_glows_towards_the_sun() {
    let image = Sky { elevation: -3.0, ..CLEAR }.paint(&COARSE);
    // A table this coarse spreads the light of the day into the night.
    assert_lux(irradiance(&image), 133.0, 0.5);
    let [zenith, glow, shadow] = [(0, 0), (8, 30), (0, 30)].map(|(x, y)| pixel(&image, x, y));
    assert!(zenith.z > 2.0 * zenith.x && glow.x > glow.z && glow.y > 4.0 * shadow.y);
    assert_eq!(glow, pixel(&image, 7, 30));
}

#[test]
fn the_ends_of_every_range_give_finite_light() {
    for (elevation, turbidity, altitude, ground) in
        [(90.0, 10.0, 0.0, 1.0), (-90.0, 1.0, 50_000.0, 0.0), (0.0, 10.0, 50_000.0, 1.0)]
    {
        let sky = Sky { elevation, turbidity, altitude, ground: Rgb::splat(ground) };
        let Pixels::Floats(pixels) = sky.paint(&COARSE).pixels else { panic!() };
        assert!(pixels.as_flattened().iter().all(|value| (0.0..100.0).contains(value)), "{sky:?}");
        assert!(sky.sun().is_finite());
    }
}
