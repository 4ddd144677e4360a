//! Rates, bounds, keys and refusals.

use super::*;

/// One square, `2 * half` wide, facing +Z.
fn ground(half: f32) -> Cage {
    let corners = [[-half, -half, 0.0], [half, -half, 0.0], [half, half, 0.0], [-half, half, 0.0]];
    cage(Scheme::Bilinear, corners.into(), &[&[0, 1, 2, 3]])
}

fn standing(pixels: f32, eye: [f64; 3]) -> Request {
    displaced(seen(Rate::Pixels(pixels), eye, [0.0, 1e6, 0.0]), [0.0, 0.1], |_| 0.0)
}

fn total(plan: &Plan) -> u32 {
    plan.parts.iter().map(|part| part.triangles).sum()
}

#[test]
fn ground_is_fine_near_the_camera_and_coarse_out_of_view() {
    let parts = dice(&ground(1e4), &standing(24.0, [0.0, 0.0, 2.0]));
    let (mut ahead, mut behind) = (0, 0);
    for [a, b, c] in triangles(&parts).map(|corners| corners.map(Vec3::from)) {
        // The legs of a triangle, unless it has collapsed onto a coarser neighbour.
        let legs = (a.max(b).max(c) - a.min(b).min(c)).truncate();
        if legs.x == legs.y && a.y.abs() > a.x.abs().max(4.0) {
            let pixels = legs.x / a.y * 256.0;
            assert!(pixels <= 24.0 * 1.1, "{pixels} at {a}");
            *(if a.y > 0.0 { &mut ahead } else { &mut behind }) += 1;
        }
    }
    assert!(ahead > 10_000 && ahead < 200_000 && behind * 4 < ahead, "{ahead} and {behind}");
}

#[test]
fn a_small_move_keeps_most_keys() {
    let keys = |request: Request| -> Vec<_> {
        plan(&ground(1e3), &request).parts.iter().map(|part| part.key).collect()
    };
    let before = keys(standing(2.0, [0.3, 0.2, 2.0]));
    let kept = |after: Vec<[u8; 32]>| after.iter().filter(|key| before.contains(key)).count();
    let moved = kept(keys(standing(2.0, [0.4, 0.4, 2.0])));
    assert!(before.len() > 30 && 2 * moved > before.len() && moved < before.len(), "{moved}");
    assert_eq!(kept(keys(Request { ptex: true, ..standing(2.0, [0.3, 0.2, 2.0]) })), 0);
    assert_eq!(kept(keys(displaced(standing(2.0, [0.3, 0.2, 2.0]), [0.0, 1.0], |_| 0.0))), 0);
    let fixed = |eye| keys(Request { rate: Rate::Length(3.0), ..standing(2.0, eye) });
    assert_eq!(fixed([0.0, 0.0, 2.0]), fixed([50.0, 9.0, 70.0]));
}

/// A key must cover the rates of a part's neighbours as well as its own.
#[test]
fn equal_keys_mean_equal_parts() {
    let surface = surface(&ground(1e3));
    let planned = |step: u8| {
        let request = standing(2.0, [0.3, 0.2 + 0.07 * f64::from(step), 2.0]);
        let request = displaced(request, [0.0, 0.1], |point| point.spacing.min(0.1));
        (surface.plan(&request, &Diagnostics::default()).unwrap(), request)
    };
    let leaves = |plan: &Plan, part: usize| -> Vec<_> {
        plan.members[part].iter().map(|&leaf| plan.forest.leaves[leaf as usize].words()).collect()
    };
    // Parts that have the same leaves from two places: one whose key stays, and one whose does not.
    let mut sought = vec![true, false];
    for step in 0..30 {
        let [(before, first), (after, second)] = [step, step + 1].map(planned);
        for (a, b) in
            (0..before.parts.len()).flat_map(|a| (0..after.parts.len()).map(move |b| (a, b)))
        {
            let is_kept = before.parts[a].key == after.parts[b].key;
            if sought.contains(&is_kept) && leaves(&before, a) == leaves(&after, b) {
                let [a, b] = [surface.dice(&first, &before, a), surface.dice(&second, &after, b)];
                assert_eq!(a.unwrap().tiles.positions == b.unwrap().tiles.positions, is_kept);
                sought.retain(|&other| other != is_kept);
            }
        }
        if sought.is_empty() {
            return;
        }
    }
    panic!("no part with {sought:?}");
}

#[test]
fn rates_follow_the_displaced_surface() {
    let level = total(&plan(&ground(1e3), &standing(8.0, [0.0, 0.0, 2.0])));
    let raised = displaced(standing(8.0, [0.0, 0.0, 302.0]), [0.0, 500.0], |_| 300.0);
    let raised = plan(&ground(1e3), &raised);
    assert!((level..2 * level).contains(&total(&raised)), "{} for {level}", total(&raised));
    // A height along flat ground does not widen the bounds.
    for [low, high] in raised.parts.iter().filter_map(|part| part.bounds) {
        assert!(low[0] > -1001.0 && high[1] < 1001.0 && low[2] > -1.0 && high[2] < 501.0);
    }
}

#[test]
fn other_views_have_even_rates() {
    let mut flat = displaced(seen(Rate::Pixels(2.0), [0.0, 0.0, 9.0], [0.0; 3]), [0.0; 2], |_| 0.0);
    let mut instanced = flat.clone();
    flat.view.camera.projection = Projection::Orthographic { scale: 2.0 };
    assert_eq!(total(&plan(&ground(1.0), &flat)), 2 * 128 * 128);
    // Behind the camera, twice the size, and 8 away.
    instanced.view.is_instanced = true;
    let (scale, shift) = (DMat3::IDENTITY * 2.0, DVec3::new(0.0, 0.0, 17.0));
    instanced.view.to_world = DAffine3::from_mat3_translation(scale, shift);
    assert_eq!(total(&plan(&ground(1.0), &instanced)), 2 * 64 * 64);
}

#[test]
fn what_is_not_displaced_is_diced_by_its_curvature() {
    let request = seen(Rate::Pixels(2.0), [4.0, 0.0, 0.0], [0.0; 3]);
    assert_eq!(total(&plan(&ground(1.0), &request)), 2);
    for scheme in [Scheme::CatmullClark, Scheme::Loop] {
        let mut cage = tower(scheme);
        cage.creases = vec![([5, 6], 2.0), ([6, 7], 2.0)];
        let coarse = dice(&cage, &request);
        let fine = dice(&cage, &displaced(even(0.02), [0.0; 2], |_| 0.0));
        assert!(triangles(&coarse).count() * 4 < triangles(&fine).count());
        let points =
            |parts| triangles(parts).map(|corners| Vec3::from(corners[0])).collect::<Vec<_>>();
        let (coarse, fine) = (points(&coarse), points(&fine));
        for k in 0..40 {
            let way = Vec3::new(noise(k), noise(k + 40), noise(k + 80)).normalize();
            let outline = |points: &[Vec3]| points.iter().map(|p| p.dot(way)).fold(0.0, f32::max);
            // A fifth of a pixel, at the far side.
            assert!(outline(&fine) - outline(&coarse) < 0.2 * 5.0 / 256.0);
        }
    }
}

#[test]
fn bad_input_is_refused() {
    let diagnostics = Diagnostics::default();
    let fault = |change: fn(&mut Cage)| {
        let mut cage = ground(1.0);
        change(&mut cage);
        Surface::new(Arc::new(cage), "rock", &diagnostics).err().unwrap().to_string()
    };
    assert_eq!(fault(|cage| cage.positions[2][0] = f32::NAN), "rock: point 2 is not finite");
    assert!(fault(|cage| cage.faces.corners[0] = 4).contains("names point 4"));
    assert!(fault(|cage| cage.faces.sizes.push(3)).contains("do not add up"));
    let empty = |cage: &mut Cage| cage.uvs = Some(Field { spread: Spread::Vertex, values: vec![] });
    assert!(fault(empty).contains("\"uvs\" has too few"));
    let refusal = |length| {
        let request = displaced(even(length), [0.0; 2], |_| 0.0);
        surface(&ground(1.0)).plan(&request, &diagnostics).err().unwrap().to_string()
    };
    assert!(refusal(1e-7).contains("more than 17179869184 triangles"));
    assert!(refusal(0.0).contains("no length"));
    assert!(plan(&Cage::default(), &even(1.0)).parts.is_empty());
}
