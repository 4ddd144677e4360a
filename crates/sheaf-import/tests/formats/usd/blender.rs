//! What Blender writes wrongly, beside lights, motion and instances.

use std::f32::consts::PI;

use sheaf_scene::Surface;

use super::*;
use crate::assert_mentions;

const BLENDER: &str = "doc = \"Blender v5.0.1\"\nmetersPerUnit = 1";

#[test]
fn a_subsurface_radius_becomes_the_mean_free_path_of_cycles() {
    let body = r#"
        def Mesh "Skin" (prepend apiSchemas = ["MaterialBindingAPI"]) {
            TRIANGLE
            rel material:binding = </Look>
        }
        def Material "Look" {
            token outputs:mtlx:surface.connect = </Look/Shader.outputs:surface>
            def Shader "Shader" {
                uniform token info:id = "ND_open_pbr_surface_surfaceshader"
                float inputs:subsurface_weight = 1
                float inputs:subsurface_radius = 2
                token outputs:surface
            }
        }"#;
    let radius = |metadata: &str, overrides: &[&str]| {
        let (scene, _) = try_read(metadata, body, overrides).unwrap();
        let Surface::OpenPbr(own) = &material_of(&scene, &scene.objects[0]).surface else {
            panic!()
        };
        own.subsurface_radius.constant().unwrap().x
    };
    assert!((radius(BLENDER, &[]) - 0.5 / PI).abs() < 1e-6);
    assert_eq!(
        [radius(BLENDER, &["usd.correct_blender=false"]), radius("metersPerUnit = 1", &[])],
        [2.0; 2]
    );
}

#[test]
fn a_curve_that_refers_to_its_parent_does_not_stop_the_render() {
    let body = r#"def Xform "Ring" {
        def Mesh "Tube" { TRIANGLE }
        def Xform "Ring_0" (instanceable = true
            references = </Ring>) {}
    }"#;
    let (scene, notes) = try_read(BLENDER, body, &[]).unwrap();
    assert_eq!(surfaces(&scene).len(), 1);
    assert_mentions(&notes, &["Ring_0", "ignored"]);
    assert!(refusal(body).contains("Ring_0"));
}
