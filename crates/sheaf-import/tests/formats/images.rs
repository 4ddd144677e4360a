use exr::prelude::{self as openexr, AnyChannel, AnyChannels, FlatSamples, Vec2, WritableImage};
use glam::Vec4;
use sheaf_import::read_image;
use sheaf_scene::Encoding;

use crate::{Folder, assert_mentions};

#[test]
fn integer_formats_are_srgb_unless_told_otherwise() {
    let folder = Folder::with(&[]);
    for name in ["a.png", "a.JPG", "a.tga", "a.bmp", "a.qoi"] {
        image::RgbImage::from_pixel(1, 1, image::Rgb([128; 3])).save(folder.path(name)).unwrap();
        let image = read_image(&folder.path(name), &folder.diagnostics).unwrap();
        assert!((image.linear(0)[1] - 0.215_86).abs() < 1e-5 && !image.has_alpha, "{name}");
    }
    let path = folder.path("deep.png");
    image::ImageBuffer::from_pixel(1, 1, image::Luma([257u16 * 51 + 1])).save(&path).unwrap();
    let image = sheaf_import::image::asset(path, Some(Encoding::Linear)).load(&folder.diagnostics);
    assert_eq!(image.unwrap().linear(0)[2], 13_108.0 / 65_535.0);
}

#[test]
fn float_maps_are_flipped_and_repaired() {
    let folder = Folder::with(&[]);
    let data = [0.5, f32::NAN, f32::INFINITY].map(f32::to_be_bytes).concat();
    let path = folder.write("a.pfm", [b"Pf\r\n1 3\r\n1.0\r\n", &data[..]].concat());
    let image = read_image(&path, &folder.diagnostics).unwrap();
    assert_eq!([0, 1, 2].map(|row| image.linear(row)[0]), [65_504.0, 0.0, 0.5]);
    assert_mentions(folder.notes(), &["a.pfm", "2 texels"]);
}

#[test]
fn false_sizes_are_refused() {
    let folder = Folder::with(&[]);
    for (name, text, cause) in [
        ("a.pfm", "PF\n70000 1\n-1\n", "limit"),
        ("b.pfm", "PF\n9000 9000\n-1\n", "truncated"),
        ("a.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 60000 +X 60000\n", "limit"),
    ] {
        let error = read_image(&folder.write(name, text), &folder.diagnostics).unwrap_err();
        assert_mentions(error, &[name, cause]);
    }
}

#[test]
fn exr_channels_and_primaries_become_rec_709() {
    let read = |channels: &[(&str, f32)], chromaticities| {
        let channel =
            |&(name, value): &(&str, f32)| AnyChannel::new(name, FlatSamples::F32(vec![value; 6]));
        let channels = AnyChannels::sort(channels.iter().map(channel).collect());
        let mut file = openexr::Image::from_channels((3, 2), channels);
        file.attributes.chromaticities = chromaticities;
        let folder = Folder::with(&[]);
        file.write().to_file(folder.path("a.exr")).unwrap();
        Vec4::from(read_image(&folder.path("a.exr"), &folder.diagnostics).unwrap().linear(5))
    };
    assert_eq!(read(&[("Y", 1.0), ("A", 0.5)], None), Vec4::new(1.0, 1.0, 1.0, 0.5));
    let acescg = exr::meta::attribute::Chromaticities {
        red: Vec2(0.713, 0.293),
        green: Vec2(0.165, 0.83),
        blue: Vec2(0.128, 0.044),
        white: Vec2(0.32168, 0.33767),
    };
    // The first column of the published matrix from ACEScg to Rec. 709.
    let red = read(&[("R", 1.0), ("G", 0.0), ("B", 0.0)], Some(acescg));
    assert!(red.abs_diff_eq(Vec4::new(1.70505, -0.13026, -0.024, 1.0), 1e-4), "{red}");
}
