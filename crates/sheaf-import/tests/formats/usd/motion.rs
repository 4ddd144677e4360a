//! Frames, shutters, and what moves within them.

use super::*;
use crate::assert_mentions;

const SPIN: &str = r#"def Sphere "S" {
    token[] xformOpOrder = ["xformOp:transform"]
    matrix4d xformOp:transform.timeSamples = {
        1: ((2, 0, 0, 0), (0, 2, 0, 0), (0, 0, 2, 0), (0, 0, 0, 1)),
        2: ((0, 2, 0, 0), (-2, 0, 0, 0), (0, 0, 2, 0), (0, 0, 4, 1)),
    } }"#;

#[test]
fn a_matrix_turns_between_its_samples() {
    let scene = read(SPIN, &["shutter=[0, 1]"]);
    let halfway = scene.objects[0].motion.as_ref().unwrap().at(0.5);
    assert_near(halfway.transform_point3(DVec3::X), [2f64.sqrt(), 2f64.sqrt(), 2.0]);
    assert_eq!(scene.frame, Some(1.0));
}

#[test]
fn the_shutter_is_the_cameras_or_blenders() {
    let rise = |metadata: &str, more: &str| {
        let (scene, _) = try_read(metadata, &format!("{SPIN}\n{more}"), &[]).unwrap();
        scene.objects[0].motion.as_ref().map(|motion| motion.at(1.0).translation.z)
    };
    let (signed, camera) =
        ("doc = \"Blender v4.2\"", r#"def Camera "C" { double shutter:close = 0.5 }"#);
    assert_eq!(rise("", ""), None);
    assert_eq!(rise(signed, ""), Some(1.0));
    assert_eq!(rise(signed, camera), Some(2.0));
    assert_eq!(rise(signed, "def RenderSettings \"R\" { bool disableMotionBlur = 1 }"), None);
    let (scene, _) = try_read("startTimeCode = 2\nendTimeCode = 9", SPIN, &[]).unwrap();
    assert_eq!((scene.frame, scene.frame_range), (Some(2.0), Some([2.0, 9.0])));
}

/// The height of the first point of a mesh with this `body`, at the frame and in each pose.
fn heights(body: &str, overrides: &[&str]) -> (Vec<f32>, String) {
    let body = format!("def Mesh \"M\" {{\n{body}\n}}");
    let (scene, notes) = try_read("timeCodesPerSecond = 10", &body, overrides).unwrap();
    let mesh = mesh_of(&scene, &scene.objects[0]);
    let poses = mesh.poses.iter().map(|pose| &pose.positions);
    ([&mesh.positions].into_iter().chain(poses).map(|points| points[0][2]).collect(), notes)
}

#[test]
fn poses_fall_on_the_samples() {
    let body = "FACE point3f[] points.timeSamples = {
        1: [(0, 0, 0), (1, 0, 0), (0, 1, 0)],
        2: [(0, 0, 4), (1, 0, 0), (0, 1, 0)],
        3: [(0, 0, 0), (1, 0, 0), (0, 1, 0)] }";
    assert_eq!(heights(body, &["frame=2", "shutter=[-0.25, 0.5]"]).0, [4.0, 3.0, 4.0, 3.0, 2.0]);
    assert_eq!(heights(body, &["frame=1.5"]).0, [2.0]);
    let halved = format!("{body}\nfloat motion:blurScale = 0.5");
    assert_eq!(heights(&halved, &["frame=2", "shutter=[0, 1]"]).0, [4.0, 4.0, 2.0]);
}

#[test]
fn changing_topology_blurs_only_by_velocities() {
    let liquid = "int[] faceVertexCounts = [3]
        int[] faceVertexIndices.timeSamples = { 1: [0, 1, 2], 2: [2, 1, 0] }
        point3f[] points.timeSamples = {
            1: [(0, 0, 1), (1, 0, 0), (0, 1, 0)], 2: [(0, 0, 9), (1, 0, 0), (0, 1, 0)] }\n";
    let overrides = ["frame=1.5", "shutter=1", "usd.subdivide=false"];
    let (sharp, notes) = heights(liquid, &overrides);
    assert_eq!(sharp, [1.0]);
    assert_mentions(notes, &["/M: the topology changes"]);
    let rates = "vector3f[] velocities = [(0, 0, 20), (0, 0, 0), (0, 0, 0)]
        vector3f[] accelerations = [(0, 0, 800), (0, 0, 0), (0, 0, 0)]";
    assert_eq!(heights(&(liquid.to_owned() + rates), &overrides).0, [3.0, 1.0, 3.0, 7.0]);
    let smooth = read(&format!("def Mesh \"M\" {{\n{liquid}{rates}\n}}"), &overrides[..2]);
    let poses = crate::shapes::cage(&smooth, 0).poses.clone();
    assert_eq!((poses.len(), poses[0][0][2] < poses[2][0][2]), (3, true));
}

#[test]
fn cameras_and_point_lights_move() {
    let body = r#"def Xform "Rig" {
        token[] xformOpOrder = ["xformOp:translateX"]
        double xformOp:translateX.timeSamples = { 0: 0, 2: 4 }
        def Camera "C" {}
        def SphereLight "L" { bool treatAsPoint = 1 } }"#;
    let scene = read(body, &["shutter=[0, 1]"]);
    assert_near(scene.camera.unwrap().motion.unwrap().at(1.0).translation, [4.0, 0.0, 0.0]);
    assert_near(scene.lights[0].motion.as_ref().unwrap().at(1.0).translation, [2.0, 0.0, 0.0]);
}
