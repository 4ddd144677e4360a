//! Things that move while the shutter is open.

use glam::DVec3;
use sheaf_scene::{Diagnostics, LightKind, Motion};

use super::{Folder, clean, noted};

/// Checks where `motion` has the point at +X, at each time.
#[track_caller]
fn assert_path(motion: &Option<Motion>, expected: &[(f64, [f64; 3])]) {
    for &(time, point) in expected {
        let found = motion.as_ref().unwrap().at(time).transform_point3(DVec3::X);
        assert!(found.abs_diff_eq(point.into(), 0.01), "{found} at {time}, not {point:?}");
    }
}

#[test]
fn each_end_takes_only_its_own_transforms() {
    let scene = clean(
        r#"ObjectBegin "a" Shape "disk" ObjectEnd
           AttributeBegin
             ActiveTransform StartTime Translate 1 0 0 ActiveTransform EndTime Translate 5 0 0
             ActiveTransform All Translate 0 2 0 Shape "disk" CoordinateSystem "moving"
             ActiveTransform EndTime
           AttributeEnd
           Translate 0 0 3 Shape "disk" CoordSysTransform "moving" ObjectInstance "a""#,
    );
    let [shape, still, instance] = &scene.objects[..] else { panic!() };
    assert_path(&shape.motion, &[(0.0, [2.0, 2.0, 0.0]), (1.0, [6.0, 2.0, 0.0])]);
    assert_eq!(shape.motion.as_ref().unwrap().keys().len(), 2);
    assert_eq!(shape.transform.translation, DVec3::new(1.0, 2.0, 0.0));
    assert_eq!((&still.motion, &instance.motion), (&None, &shape.motion));
}

#[test]
fn a_turn_takes_the_short_arc_and_a_scale_is_linear() {
    let halfway = |start: &str, end: &str, point| {
        let text = format!(r#"{start} ActiveTransform EndTime {end} Shape "disk""#);
        assert_path(&clean(&text).objects[0].motion, &[(0.5, point)]);
    };
    let (sin, cos) = 60f64.to_radians().sin_cos();
    halfway("", "Rotate 120 0 0 1 Scale 3 1 1", [2.0 * cos, 2.0 * sin, 0.0]);
    halfway("", "Rotate 240 0 0 1", [cos, -sin, 0.0]);
    halfway("Scale -1 1 1", "Rotate 120 0 0 1", [-cos, sin, 0.0]);
    halfway("", "Scale 0 0 0", [0.5, 0.0, 0.0]);
}

#[test]
fn the_shutter_sees_its_part_of_the_transform_times() {
    let scene = clean(
        r#"TransformTimes 2 4 ActiveTransform EndTime Translate 0 -8 0
           Camera "perspective" "float shutteropen" 3 "float shutterclose" 5
           WorldBegin Shape "disk" ActiveTransform EndTime Translate 0 8 0 Shape "disk""#,
    );
    let path = [(0.0, 4.0), (0.25, 6.0), (0.5, 8.0), (1.0, 8.0)].map(|(t, y)| (t, [1.0, y, 0.0]));
    assert_path(&scene.camera.unwrap().motion, &path);
    assert_path(&scene.objects[1].motion, &path);
    assert_eq!(scene.objects[0].motion, None);
}

#[test]
fn a_shot_turns_the_blur_off() {
    let text = r#"ActiveTransform EndTime Translate 1 0 0 Camera "perspective"
        WorldBegin ActiveTransform EndTime Translate 1 0 0 Shape "disk" AreaLightSource "diffuse""#;
    let folder = Folder::new().with("a.pbrt", text);
    let paths = [folder.0.path().join("a.pbrt")];
    let scene = crate::load(&paths, &["shutter=0".into()], &Diagnostics::default()).unwrap();
    assert_eq!((&scene.camera.unwrap().motion, &scene.objects[0].motion), (&None, &None));
}

#[test]
fn lights_stay_where_they_start() {
    let scene = noted(r#"ActiveTransform EndTime Translate 1 0 0 LightSource "point""#, "starts");
    assert_eq!(scene.lights[0].kind, LightKind::Point { position: DVec3::ZERO });
}
