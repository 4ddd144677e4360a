//! `sheaf diff`.

use sheaf_film::Picture;

use crate::Folder;

fn write_greys(folder: &Folder, name: &str, greys: &[f32]) {
    write_pixels(folder, name, greys.iter().map(|&grey| [grey, grey, grey, 1.0]).collect());
}

fn write_pixels(folder: &Folder, name: &str, pixels: Vec<[f32; 4]>) {
    let width = pixels.len() as u32;
    let picture = Picture { resolution: [width, 1], region: [0, 0, width, 1], pixels };
    picture.write(&folder.path(name)).unwrap();
}

#[test]
fn the_error_is_printed_and_drawn() {
    let folder = Folder::new();
    write_greys(&folder, "a.exr", &[1.0, 3.0, 0.0, 1.0]);
    write_greys(&folder, "b.png", &[1.0; 4]);
    let printed = folder.sheaf("diff a.exr b.png -o d.png", 0);
    assert_eq!(
        ["ratio A/B", "RMSE", "relative MSE", "largest A-B"].map(|name| printed.row(name)),
        ["1.250000", "1.118034", "1.237624", "2.000000 in R at 1,0"]
    );
    let [same, brighter, darker] = [0, 1, 2].map(|index| folder.image("d.png").linear(index));
    assert_eq!(same, [1.0; 4]);
    assert!(brighter[0] > brighter[2] && darker[2] > darker[0]);
}

#[test]
fn alpha_does_not_change_the_colours_that_are_compared() {
    let folder = Folder::new();
    write_pixels(&folder, "a.exr", [0.0, 0.01, 0.5].map(|alpha| [2.0, 2.0, 2.0, alpha]).into());
    write_greys(&folder, "b.exr", &[2.0; 3]);
    assert_eq!(folder.sheaf("diff a.exr b.exr", 0).row("RMSE"), "0.000000");
}

#[test]
fn images_that_cannot_be_compared_are_named() {
    let folder = Folder::new();
    write_greys(&folder, "a.exr", &[1.0; 2]);
    write_greys(&folder, "b.exr", &[1.0; 3]);
    folder.refuses("diff a.exr b.exr", 1, "a.exr and b.exr: the sizes differ: 2x1 and 3x1");
    folder.refuses("diff a.exr absent.exr", 1, "absent.exr");
    folder.refuses("diff scene.pbrt a.exr", 1, "scene.pbrt");
}
