//! Curves, morph targets, skins and the shutter.

use std::f32::consts::FRAC_1_SQRT_2 as HALF;

use glam::{Mat4, Vec3};
use serde_json::json;
use sheaf_scene::{Scene, Shape};

use super::{Gltf, assert_near, points, primvar};
use crate::{assert_mentions, surface};

const SLIDE: &[[f32; 3]] = &[[0.; 3], [24., 0., 0.]];

fn at(gltf: &Gltf, frame: f64) -> Scene {
    gltf.load(&[&format!("frame={frame}")])
}

fn key(scene: &Scene) -> &str {
    let Shape::Mesh(asset) = &scene.shapes[0] else { panic!() };
    asset.key().unwrap()
}

#[test]
fn keys_on_frames_are_found_despite_rounding() {
    let mut gltf = Gltf::triangle();
    let times: Vec<_> = (1..=7).map(|frame| frame as f32 / 24.).collect();
    let values: Vec<_> = (1..=7).map(|frame| [frame as f32, 0., 0.]).collect();
    gltf.animate((0, "translation"), "STEP", &times, &values);
    let scene = gltf.load(&[]);
    assert_eq!((scene.frame, scene.frame_range), (Some(1.), Some([1., 7.])));
    for frame in (-2..20).map(|half| f64::from(half) / 2.) {
        assert_eq!(points(&at(&gltf, frame))[0].x, frame.floor().clamp(1., 7.));
    }
    assert_eq!(points(&gltf.load(&["frame=6", "fps=48"]))[0].x, 3.);
}

#[test]
fn rotations_turn_steadily_and_the_shorter_way() {
    let mut gltf = Gltf::triangle();
    gltf.animate((0, "rotation"), "LINEAR", &[0., 1.], &[[0., 0., 0., 1.], [0., 0., -HALF, -HALF]]);
    assert_near(points(&at(&gltf, 8.))[1], [0.75_f64.sqrt(), 0.5, 0.]);
}

#[test]
fn a_cubic_spline_follows_a_cubic() {
    // x = t³ from 1 to 3, as the slope in, the value and the slope out of each key.
    let mut gltf = Gltf::triangle();
    gltf.animate(
        (0, "translation"),
        "CUBICSPLINE",
        &[1., 3.],
        &[99., 1., 3., 27., 27., 99.].map(|x| [x, 0., 0.]),
    );
    for time in [1.0_f64, 1.5, 2.75, 3.] {
        assert_near(points(&at(&gltf, 24. * time))[0], [time.powi(3), 0., 0.]);
    }
}

#[test]
fn only_blenders_animations_play_together() {
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"] = json!([{ "children": [1] }, { "mesh": 0 }]);
    gltf.animate((0, "translation"), "LINEAR", &[0., 1.], SLIDE);
    gltf.animate((1, "translation"), "LINEAR", &[0., 1.], &[[0.; 3], [0., 24., 0.]]);
    gltf.animate((0, "translation"), "LINEAR", &[0., 1.], &[[0.; 3], [0., 0., 24.]]);
    let origin = |gltf: &Gltf, choice| points(&gltf.load(&["frame=2", choice]))[0];
    assert_near(origin(&gltf, "gltf.animation=translation1"), [0., 2., 0.]);
    assert_near(origin(&gltf, "gltf.animation=[1, 2]"), [0., 2., 2.]);
    assert_near(origin(&gltf, "gltf.animation=[]"), [0.; 3]);
    for (generator, y) in [("other", 0.), ("Khronos glTF Blender I/O v5.0.21", 2.)] {
        gltf.json["asset"]["generator"] = generator.into();
        let (scene, notes) = gltf.try_load(&["frame=2"]).unwrap();
        assert_near(points(&scene)[0], [2., y, 0.]);
        assert_mentions(notes, &["is not played"]);
    }
}

#[test]
fn channels_that_drive_nothing_are_reported() {
    let mut gltf = Gltf::triangle();
    gltf.animate((9, "translation"), "LINEAR", &[0., 1.], SLIDE);
    assert_mentions(gltf.try_load(&[]).unwrap().1, &["animations[0]", "node that does not exist"]);
    let pointing = |pointer: &str| {
        let mut gltf = gltf.clone();
        let extensions = json!({ "KHR_animation_pointer": { "pointer": pointer } });
        gltf.json["animations"][0]["channels"][0]["target"] =
            json!({ "path": "pointer", "extensions": extensions });
        gltf
    };
    assert_near(points(&at(&pointing("/nodes/0/translation"), 3.))[0], [3., 0., 0.]);
    assert_mentions(
        pointing("/materials/0/emissiveFactor").try_load(&[]).unwrap().1,
        &["is ignored"],
    );
}

#[test]
fn a_parents_motion_blurs_all_that_it_holds() {
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"] = json!([
        { "children": [1] },
        { "mesh": 0, "camera": 0, "extensions": { "KHR_lights_punctual": { "light": 0 } } },
    ]);
    gltf.json["cameras"] =
        json!([{ "type": "perspective", "perspective": { "yfov": 1, "znear": 1 } }]);
    gltf.json["extensions"] =
        json!({ "KHR_lights_punctual": { "lights": [{ "type": "point", "intensity": 683 }] } });
    gltf.animate((0, "translation"), "LINEAR", &[0., 1.], SLIDE);
    assert_eq!(gltf.load(&["frame=4", "shutter=0"]).objects[0].motion, None);
    let scene = gltf.load(&["frame=4", "shutter=0.5"]);
    let motions =
        [&scene.objects[0].motion, &scene.camera.as_ref().unwrap().motion, &scene.lights[0].motion];
    for (motion, middle) in motions.into_iter().zip([4., 4., 0.]) {
        let [open, close] = motion.as_ref().unwrap().keys() else { panic!() };
        assert_near(open.translation, [middle - 0.25, 0., 0.]);
        assert_near(close.translation, [middle + 0.25, 0., 0.]);
    }
}

#[test]
fn morph_targets_move_positions_normals_and_tangents() {
    let mut gltf = Gltf::triangle();
    gltf.attribute("NORMAL", &[[0., 0., 1.]; 3]);
    gltf.attribute("TANGENT", &[[1., 0., 0., 1.]; 3]);
    let [up, over, round] =
        [[0., 0., 4.], [0., 2., -2.], [-4., 0., 0.]].map(|it| gltf.floats(&[it; 3]));
    gltf.primitive()["targets"] =
        json!([{ "POSITION": up, "NORMAL": over, "TANGENT": round }, { "POSITION": round }]);
    gltf.json["meshes"][0]["weights"] = json!([0.5, 0]);
    let (mesh, _) = surface(&gltf.load(&[]), 0);
    let first = [mesh.positions[0], mesh.normals[0], primvar(&mesh, "TANGENT")[0]];
    assert_eq!(first, [[0., 0., 2.], [0., 1., 0.], [-1., 0., 0.]]);
    gltf.json["nodes"][0]["weights"] = json!([0, 1]);
    assert_near(points(&gltf.load(&[]))[0], [-4., 0., 0.]);

    // The weight peaks in mid shutter, which a pose at each end would miss.
    gltf.animate((0, "weights"), "LINEAR", &[0., 0.5, 1.], &[[0.], [0.], [1.], [0.], [0.], [0.]]);
    let scene = gltf.load(&["frame=12", "shutter=12"]);
    let heights: Vec<_> =
        surface(&scene, 0).0.poses.iter().map(|pose| pose.positions[0][2]).collect();
    assert_eq!(heights, [2., 4., 2.]);
    assert_ne!(key(&scene), key(&gltf.load(&["frame=12", "shutter=6"])));
}

/// The triangle with its second vertex on a joint at X, its third half on it, and a turn of that joint.
pub fn skinned() -> Gltf {
    let mut gltf = Gltf::triangle();
    gltf.attribute("POSITION", &[[0., 0., 0.], [2., 0., 0.], [1., 1., 0.]]);
    gltf.attribute("NORMAL", &[[1., 0., 0.]; 3]);
    // A joint with no weight may be any number, and the second set adds to the first.
    for (set, joint, weights) in [(0, 0, [1., 0., 0.5]), (1, 1, [0., 1., 0.5])] {
        gltf.primitive()["attributes"][format!("JOINTS_{set}")] =
            gltf.bytes(&[[joint, 255, 0, 0]; 3]).into();
        gltf.attribute(&format!("WEIGHTS_{set}"), &weights.map(|weight| [weight, 0., 0., 0.]));
    }
    let unbind = gltf
        .floats(&[Vec3::ZERO, Vec3::NEG_X].map(|it| Mat4::from_translation(it).to_cols_array()));
    gltf.json["skins"] = json!([{ "joints": [1, 2], "inverseBindMatrices": unbind }]);
    gltf.json["nodes"] = json!([
        { "mesh": 0, "skin": 0, "translation": [99, 99, 99] },
        { "translation": [0, 0, 1e8 + 0.5], "children": [2] },
        { "translation": [1, 0, 0] },
    ]);
    gltf.animate((2, "rotation"), "LINEAR", &[0., 1.], &[[0., 0., 0., 1.], [0., 0., HALF, HALF]]);
    gltf
}

#[test]
fn a_skin_follows_its_joints_and_not_its_node() {
    let scene = at(&skinned(), 24.);
    for (got, [x, y]) in points(&scene).into_iter().zip([[0., 0.], [1., 1.], [0.5, 0.5]]) {
        assert_near(got, [x, y, 1e8 + 0.5]);
    }
    assert_near(Vec3::from(surface(&scene, 0).0.normals[1]), [0., 1., 0.]);
}

#[test]
fn a_turning_joint_gets_poses_along_its_arc() {
    let (mesh, _) = surface(&skinned().load(&["frame=12", "shutter=24"]), 0);
    for pair in mesh.poses.windows(2) {
        let middle = Vec3::from(pair[0].positions[1]).midpoint(pair[1].positions[1].into());
        assert!(middle.distance(Vec3::X) > 0.997);
    }
    assert_near(Vec3::from(mesh.poses.last().unwrap().positions[1]), [1., 1., 0.]);
}
