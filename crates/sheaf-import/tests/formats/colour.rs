use sheaf_scene::{View, WorkingSpace};

use crate::{Folder, assert_mentions};

#[test]
fn a_shot_chooses_the_working_space_and_the_view() {
    let light = "[lights.sun]\ntype = 'distant'\ndirection = [0, -1, 0]\ncolour = [1, 0, 0]\n";
    let config = "[settings]\nocio = 'c.ocio'\nview = 'Film'\n";
    let folder = Folder::with(&[("a.toml", light), ("x/b.toml", config), ("x/c.ocio", "")]);
    let scene = folder.load(&["a.toml"], &["working_space=acescg", "view=AgX"]).unwrap();
    assert_eq!(
        (scene.settings.working_space, scene.settings.view),
        (WorkingSpace::AcesCg, View::Agx)
    );
    let red = scene.lights[0].colour.normalize();
    assert!(
        red.abs_diff_eq(glam::vec3(0.613_097, 0.070_194, 0.020_616).normalize(), 1e-5),
        "{red}"
    );

    let (scene, config) = (folder.load(&["x/b.toml"], &[]).unwrap(), folder.path("x/c.ocio"));
    assert!(scene.files.contains(&config));
    assert_eq!(
        scene.settings.view,
        View::Ocio { config, display: None, view: Some("Film".into()) }
    );
    for (setting, cause) in [
        ("view=ace", "did you mean \"aces\""),
        ("display=sRGB", "no effect"),
        ("ocio=d.ocio", "missing"),
    ] {
        assert_mentions(folder.load(&["a.toml"], &[setting]).unwrap_err(), &[cause]);
    }
}
