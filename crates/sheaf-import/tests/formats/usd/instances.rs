//! Native instances and point instancers.

use super::*;
use crate::assert_mentions;

#[test]
fn nested_instances_share_groups_unless_their_bindings_differ() {
    let body = r#"
        class "Leaf" { def Mesh "M" { TRIANGLE } }
        class "Twig" { def Xform "L" (instanceable = true; references = </Leaf>) { AT (0, 0, 1) } }
        def Xform "A" (instanceable = true; references = </Twig>) {
            color3f[] primvars:displayColor = [(1, 0, 0)]
        }
        def Xform "Set" {
            color3f[] primvars:displayColor = [(0, 1, 0)]
            def Xform "B" (instanceable = true; references = </Twig>) { AT (5, 0, 0) }
            def Xform "C" (instanceable = true; references = </Twig>) {
                rel material:binding = </Look>
            }
        }"#;
    let scene = read(&(body.to_owned() + &looks::material("Look")), &[]);
    let [a, b, c] = &scene.objects[..] else { panic!() };
    assert!(a.content == b.content && a.content != c.content);
    assert_eq!((scene.groups.len(), &*b.name), (4, "/Set/B"));
    assert_eq!(b.primvars, [("displayColor".into(), Vec3::Y)]);
    assert_near(points(&scene, 1)[1], [6.0, 0.0, 1.0]);
    let all = surfaces(&scene);
    let looks: Vec<_> = all.iter().map(|(it, _)| &*material_of(&scene, it).name).collect();
    assert_eq!(looks, ["displayColor", "displayColor", "/Look"]);
    assert!(all[1].0.primvars.is_empty());
}

#[test]
fn doubling_instances_stay_small() {
    let mut body = r#"class "L0" { def Sphere "S" {} }"#.to_owned();
    for level in 1..=12 {
        let half = |name| {
            format!("def \"{name}\" (instanceable = true; references = </L{}>) {{}}\n", level - 1)
        };
        let specifier = if level == 12 { "def" } else { "class" };
        body += &format!("\n{specifier} \"L{level}\" {{\n{}{}}}", half("A"), half("B"));
    }
    let scene = read(&body, &[]);
    assert_eq!((surfaces(&scene).len(), scene.shapes.len(), scene.groups.len()), (4096, 1, 12));
}

fn instancer(metadata: &str, more: &str) -> String {
    format!(
        r#"def PointInstancer "I" ({metadata}) {{ AT (0, 0, 10)
        rel prototypes = [</I/Parts/Mesh>, </I/Parts/Ball>]
        {more}
        over "Parts" {{
            def Mesh "Mesh" {{ TRIANGLE AT (1, 0, 0) }}
            def Sphere "Ball" {{}}
        }} }}"#
    )
}

#[test]
fn point_instances_are_scaled_turned_placed_and_masked() {
    let more = r#"
        int[] protoIndices = [0, 1, 1, 1]
        int64[] ids = [10, 11, 12, 13]
        int64[] invisibleIds = [11]
        point3f[] positions = [(1, 0, 0), (2, 0, 0), (3, 0, 0), (4, 0, 0)]
        quath[] orientations = [(0.707, 0, 0, 0.707), (1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 0)]
        float3[] scales = [(2, 1, 1), (1, 1, 1), (1, 1, 1), (1, 1, 1)]
        float[] primvars:age = [1, 2, 3, 4] (interpolation = "vertex")"#;
    let scene = read(&instancer("append inactiveIds = [12]", more), &[]);
    assert_eq!(names(&scene), ["/I/10", "/I/13"]);
    assert_near(points(&scene, 0)[1], [1.0, 4.0, 10.0]);
    assert_eq!(scene.objects[1].primvars, [("age".into(), Vec3::splat(4.0))]);
}

#[test]
fn point_instances_blur_by_rates_or_by_samples_that_agree() {
    let travel = |more: &str| {
        let body = instancer("", &format!("int[] protoIndices = [0]\n{more}"));
        let (scene, notes) =
            try_read("timeCodesPerSecond = 10", &body, &["shutter=[0, 1]"]).unwrap();
        (scene.objects[0].motion.as_ref().map(|it| it.at(1.0).transform_point3(DVec3::X)), notes)
    };
    let samples = "point3f[] positions.timeSamples = { 1: [(0, 0, 0)], 3: [(0, 8, 0)] }\n";
    assert_near(travel(samples).0.unwrap(), [1.0, 4.0, 10.0]);
    let rates = "vector3f[] velocities = [(10, 0, 0)]\nvector3f[] accelerations = [(0, 0, 200)]
        quatf[] orientationsf = [(1, 0, 0, 0)]\nvector3f[] angularVelocities = [(0, 0, 900)]";
    assert_near(travel(&(samples.to_owned() + rates)).0.unwrap(), [1.0, 1.0, 11.0]);
    let (end, notes) =
        travel(&(samples.to_owned() + "int64[] ids.timeSamples = { 1: [4], 3: [5] }"));
    assert_eq!(end, None);
    assert_mentions(notes, &["/I: instances come and go"]);
}

#[test]
fn lights_in_nested_instancers_reach_the_world() {
    let body = r#"def PointInstancer "Outer" {
        rel prototypes = </Outer/Inner>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 0, 0), (10, 0, 0)]
        def PointInstancer "Inner" {
            rel prototypes = </Outer/Inner/Lamp>
            int[] protoIndices = [0, 0]
            point3f[] positions = [(0, 1, 0), (0, 2, 0)]
            def DiskLight "Lamp" {}
        } }"#;
    let scene = read(body, &[]);
    assert_eq!((scene.objects.len(), scene.groups.len()), (4, 0));
    assert_near(scene.objects[3].transform.translation, [10.0, 2.0, 0.0]);
}

#[test]
fn broken_instancers_are_errors() {
    let one = "int[] protoIndices = [0]\npoint3f[] positions = [(0, 0, 0)]";
    let cases = [
        (instancer("", &one.replace("[0]", "[2]")), "holds 2, but there are 2 prototypes"),
        (instancer("", &one.replace("[0]", "[0, 0]")), "2 instances, but 1 positions"),
        (instancer("", "int[] protoIndices = [0]"), "no positions"),
        (instancer("", one).replace("</I/Parts/Ball>", "</I>"), "hold themselves"),
    ];
    for (body, cause) in cases {
        assert_mentions(refusal(&body), &["a.usda:/I", cause]);
    }
}

#[test]
fn blenders_second_copies_are_left_out() {
    let body = instancer("", "int[] protoIndices = [1]\npoint3f[] positions = [(0, 0, 0)]")
        + r#"
        class "Rock" { def Sphere "S" {} }
        def Xform "Rock_0_0" (instanceable = true; references = </Rock>) {}
        def Sphere "Child_001" {}"#;
    let signed = "doc = \"Blender v5.0.1\"";
    let (scene, notes) = try_read(signed, &body, &[]).unwrap();
    assert_eq!(names(&scene), ["/I/0", "/Child_001"]);
    assert_mentions(notes, &["second copies", "correct_blender"]);
    assert_eq!(try_read(signed, &body, &["usd.correct_blender=false"]).unwrap().0.objects.len(), 3);
    assert_eq!(read(&body, &[]).objects.len(), 3);
}
