//! Skeletons and blend shapes.

use super::*;
use crate::assert_mentions;

/// An arm along +Y, whose tip twists about it by a quarter turn from frame 0 to frame 1.
fn arm(prims: &str) -> String {
    let at = |y| format!("((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, {y}, 0, 1))");
    let (root, tip) = (at(0), at(1));
    format!(
        r#"def SkelRoot "Root" {{
        rel skel:skeleton = </Root/Skeleton>
        def Skeleton "Skeleton" {{ AT (0, 0, 10)
            uniform token[] joints = ["base", "base/tip"]
            uniform matrix4d[] bindTransforms = [{root}, {tip}]
            uniform matrix4d[] restTransforms = [{root}, {tip}]
            rel skel:animationSource = </Root/Motion>
        }}
        def SkelAnimation "Motion" {{
            uniform token[] joints = ["base/tip"]
            float3[] translations = [(0, 1, 0)]
            quatf[] rotations.timeSamples = {{ 0: [(1, 0, 0, 0)], 1: [(0.70710678, 0, 0.70710678, 0)] }}
            half3[] scales = [(1, 1, 1)]
            uniform token[] blendShapes = ["other", "smile"]
            float[] blendShapeWeights.timeSamples = {{ 0: [0, 0], 4: [0, 2] }}
        }}
        {prims} }}"#
    )
}

const HALVES: &str = r#"def Mesh "M" { TRIANGLE AT (99, 0, 0)
    normal3f[] normals = [(0, 0, 1)] (interpolation = "uniform")
    uniform token[] skel:joints = ["base/tip", "base"]
    int[] primvars:skel:jointIndices = [0, 1, 0, 1, 0, 1] (elementSize = 2; interpolation = "vertex")
    float[] primvars:skel:jointWeights = [0, 1, 0.5, 0.5, 1, 0] (elementSize = 2; interpolation = "vertex")
    METHOD }"#;

pub fn sample() -> String {
    layer("", &arm(&HALVES.replace("METHOD", "")))
}

#[test]
fn a_linear_blend_pinches_and_dual_quaternions_do_not() {
    let half = 0.5f64.sqrt();
    let dual = r#"uniform token primvars:skel:skinningMethod = "dualQuaternion""#;
    for (method, reach) in [("", 0.5), (dual, half)] {
        let scene = read(&arm(&HALVES.replace("METHOD", method)), &["frame=1", "shutter=[-1, 0]"]);
        assert_near(points(&scene, 0)[1], [reach, 0.0, 10.0 - reach]);
        let mesh = mesh_of(&scene, &scene.objects[0]);
        assert_near(Vec3::from(mesh.normals[2]), [1.0, 0.0, 0.0]);
        assert_near(Vec3::from(mesh.poses[1].normals[2]), [half, 0.0, half]);
    }
}

#[test]
fn a_rigid_binding_moves_meshes_and_shapes_whole() {
    let prims = r#"def Xform "Hand" {
        int[] primvars:skel:jointIndices = [1]
        float[] primvars:skel:jointWeights = [1]
        matrix4d primvars:skel:geomBindTransform = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (2, 0, 0, 1))
        def Mesh "M" { TRIANGLE }
        def Sphere "S" {} }"#;
    let scene = read(&arm(prims), &["frame=1"]);
    assert_near(points(&scene, 0)[1], [0.0, 0.0, 7.0]);
    assert_near(scene.objects[1].transform.translation, [0.0, 0.0, 8.0]);
}

#[test]
fn blend_shapes_pass_through_their_inbetweens() {
    let prims = r#"def Mesh "M" { TRIANGLE
        uniform token[] skel:blendShapes = ["smile"]
        rel skel:blendShapeTargets = </Root/M/Smile>
        def BlendShape "Smile" {
            uniform int[] pointIndices = [2]
            uniform vector3f[] offsets = [(0, 0, 4)]
            uniform vector3f[] inbetweens:half = [(2, 0, 0)] (weight = 0.5)
        } }"#;
    for (frame, x, z) in [(0.5, 1.0, 0.0), (1.5, 1.0, 2.0), (2.0, 0.0, 4.0), (3.0, -2.0, 8.0)] {
        let scene = read(&arm(prims), &[&format!("frame={frame}")]);
        assert_near(points(&scene, 0)[2], [x, 1.0, z]);
    }
    assert_mentions(refusal(&arm(&prims.replace("[2]", "[3]"))), &["/Root/M/Smile", "holds 3"]);
}

#[test]
fn broken_skins_are_errors() {
    let whole = arm(&HALVES.replace("METHOD", ""));
    let cases = [
        ("[0, 1, 0, 1, 0, 1]", "[0, 1, 0, 1, 0, 2]", "/Root/M: a joint index is 2"),
        ("[0, 1, 0, 1, 0, 1]", "[0, 1]", "2 joint indices"),
        (r#"["base", "base/tip"]"#, r#"["base/tip", "base"]"#, "before its parent"),
        ("[(0, 1, 0)]", "[(0, 1, 0), (0, 1, 0)]", "/Root/Motion: there are 1 joints"),
    ];
    for (right, wrong, cause) in cases {
        assert_mentions(refusal(&whole.replace(right, wrong)), &[cause]);
    }
}
