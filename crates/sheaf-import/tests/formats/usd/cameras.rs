//! Cameras and render settings.

use sheaf_scene::Projection;

use super::*;
use crate::assert_mentions;

const CAMERAS: &str = r#"
    def Camera "Wide" {
        float3 xformOp:scale = (3, 3, 3)
        token[] xformOpOrder = ["xformOp:scale"]
        float focalLength = 10
        float horizontalAperture = 40
        float verticalAperture = 20
        float horizontalApertureOffset = 5
        float fStop = 2
        float focusDistance = 7
        float2 clippingRange = (2, 50)
        float exposure = 3
        float exposure:fStop = 2
        float exposure:iso = 200
    }
    def Camera "Plan" {
        token projection = "orthographic"
        float horizontalAperture = 60
        float verticalAperture = 60
    }"#;

#[test]
fn a_camera_gives_its_lens_and_the_shape_of_the_frame() {
    let scene = read(CAMERAS, &[]);
    let camera = scene.camera.unwrap();
    assert_eq!((scene.settings.resolution, scene.settings.gain), ([1280, 640], 4.0));
    assert_eq!(camera.projection, Projection::Perspective { fov: 90.0 });
    assert_eq!(camera.window.bounds(2.0), [-1.5, 2.5, -1.0, 1.0]);
    assert_eq!((camera.lens_radius, camera.focus_distance, camera.clip), (0.25, 7.0, [2.0, 50.0]));
    assert_near(camera.transform.transform_point3(DVec3::ONE), [1.0, 1.0, -1.0]);

    let plan = read(CAMERAS, &["camera.name='Plan'"]);
    assert_eq!(plan.cameras, ["/Wide", "/Plan"]);
    assert_eq!(plan.camera.unwrap().projection, Projection::Orthographic { scale: 3.0 });
    assert_mentions(refusal(&CAMERAS.replace("= 10", "= 0")), &["/Wide", "focalLength"]);
}

#[test]
fn a_product_overrides_its_settings() {
    let settings = |more: &str| {
        let body = format!(
            r#"{CAMERAS}
            def RenderSettings "Settings" {{
                rel camera = </Plan>
                rel products = </Product>
                int2 resolution = (10, 10)
                {more}
            }}
            def RenderProduct "Product" {{
                int2 resolution = (200, 100)
                token productName = "out/beauty.exr"
                float4 dataWindowNDC = (0.25, 0, 1, 0.4)
            }}"#
        );
        read(&body, &[])
    };
    let scene = settings("");
    assert_eq!(
        (scene.settings.resolution, scene.settings.crop),
        ([200, 100], Some([50, 60, 200, 100]))
    );
    assert_eq!(scene.settings.output, Some("out/beauty.exr".into()));
    let policy = |name| format!("token aspectRatioConformPolicy = \"{name}\"");
    let cases = [
        (String::new(), [2.0, 1.0]),
        (policy("cropAperture"), [1.0, 0.5]),
        (policy("adjustApertureWidth"), [2.0, 1.0]),
        (policy("adjustApertureHeight"), [1.0, 0.5]),
        (policy("adjustPixelAspectRatio"), [1.0, 1.0]),
        ("float pixelAspectRatio = 2".into(), [4.0, 1.0]),
    ];
    for (more, [x, y]) in cases {
        assert_eq!(settings(&more).camera.unwrap().window.bounds(2.0), [-x, x, -y, y], "{more}");
    }
}

#[test]
fn an_earlier_files_settings_are_left_alone() {
    let first = layer("", r#"def RenderSettings "R" { int2 resolution = (30, 20) }"#);
    let folder = Folder::with(&[("a.usda", &first), ("b.usda", &layer("", CAMERAS))]);
    assert_eq!(folder.load(&["a.usda", "b.usda"], &[]).unwrap().settings.resolution, [30, 20]);
}
