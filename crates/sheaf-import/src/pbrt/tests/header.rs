//! Cameras and settings.

use glam::DVec3;
use sheaf_scene::{Filter, FilterKind, Projection, Window};

use super::{Folder, clean};

#[test]
fn a_silent_file_gets_pbrts_defaults() {
    let scene = clean(r#"Film "rgb" WorldBegin"#);
    let settings = scene.settings;
    assert_eq!((settings.resolution, settings.spp, settings.max_depth), ([1280, 720], 16, 5));
    let gaussian = Filter { kind: FilterKind::Gaussian { sigma: 0.5 }, radius: [1.5; 2] };
    assert_eq!(settings.filter, gaussian);
    assert_eq!(scene.camera.unwrap().projection, Projection::Perspective { fov: 90.0 });
}

#[test]
fn a_file_without_a_header_keeps_the_camera_and_settings() {
    let shot = r#"Camera "orthographic" Sampler "halton" "integer pixelsamples" 7 WorldBegin"#;
    let folder = Folder::new().with("a.pbrt", shot).with("b.pbrt", r#"WorldBegin Shape "disk""#);
    let (both, _) = folder.load(&["a.pbrt", "b.pbrt"]).unwrap();
    assert_eq!(both.camera.unwrap().projection, Projection::Orthographic { scale: 1.0 });
    assert_eq!((both.settings.spp, both.objects.len()), (7, 1));
    let (alone, _) = folder.load(&["b.pbrt"]).unwrap();
    assert_eq!((alone.camera, alone.settings.max_depth), (None, 5));
}

#[test]
fn look_at_is_left_handed() {
    let scene = clean(r#"LookAt 1 2 5  1 2 0  0 1 0 Camera "perspective" WorldBegin"#);
    let transform = scene.camera.unwrap().transform;
    assert_eq!(transform.translation, DVec3::new(1.0, 2.0, 5.0));
    assert_eq!(transform.matrix3.z_axis, DVec3::NEG_Z);
    assert_eq!(transform.matrix3.x_axis, DVec3::NEG_X);
}

#[test]
fn film_and_shutter_become_settings() {
    let scene = clean(
        r#"Film "rgb" "integer xresolution" 100 "integer yresolution" 50 "float iso" 400
             "float cropwindow" [0.255 0.5 1 0.5] "float maxcomponentvalue" 9
             "string filename" "out.exr"
           Camera "perspective" "float shutterclose" 0.5 "float frameaspectratio" 0.5
           PixelFilter "mitchell" "float B" 1 "float C" 0 "float xradius" 3
           Sampler "stratified" "integer xsamples" 3 "bool jitter" "true"
           Option "seed" 4
           Integrator "bdpt" "integer maxdepth" 0 "string lightsampler" "power"
           WorldBegin"#,
    );
    let settings = scene.settings;
    assert_eq!(settings.crop, Some([26, 25, 50, 50]));
    assert_eq!((settings.gain, settings.clamp), (2.0, Some(9.0)));
    assert_eq!((settings.spp, settings.seed, settings.max_depth), (12, 4, 0));
    assert_eq!(settings.output, Some("out.exr".into()));
    let mitchell = Filter { kind: FilterKind::Mitchell { b: 1.0, c: 0.0 }, radius: [3.0, 2.0] };
    assert_eq!(settings.filter, mitchell);
    assert_eq!(scene.camera.unwrap().window, Window::Fixed([-1.0, 1.0, -2.0, 2.0]));
    let bounds = clean(r#"Film "rgb" "integer pixelbounds" [1 2 3 4]"#);
    assert_eq!(bounds.settings.crop, Some([1, 3, 2, 4]));
}

/// By the lensmaker's equation this lens is of 50 mm, and the film is 36 by 27 mm.
#[test]
fn a_real_lens_keeps_its_field_of_view() {
    let folder = Folder::new().with("lens.dat", "# thin\n50 0 1.5 20\n-50 0 1 20\n");
    let text = r#"Camera "realistic" "string lensfile" "lens.dat" Film "rgb" "float diagonal" 45
        "integer xresolution" 400 "integer yresolution" 300"#;
    let (scene, notes) = folder.read(text).unwrap();
    let Projection::Perspective { fov } = scene.camera.unwrap().projection else { panic!() };
    assert!(((fov / 2.0).to_radians().tan() - 13.5 / 50.0).abs() < 1e-12);
    assert_eq!(notes.len(), 1);
}
