use exr::prelude::{self as openexr, AnyChannel, AnyChannels, FlatSamples, Vec2, WritableImage};
use glam::Vec4;
use sheaf_import::read_image;
use sheaf_scene::{Encoding, Pixels};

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

#[test]
fn a_jpeg_must_be_whole() {
    let folder = Folder::with(&[]);
    let picture = image::RgbImage::from_fn(40, 24, |x, y| image::Rgb([x as u8 * 6, y as u8, 99]));
    let grey = image::DynamicImage::from(picture.clone()).grayscale();
    for picture in [picture.into(), grey] {
        picture.save(folder.path("a.jpg")).unwrap();
        let whole = std::fs::read(folder.path("a.jpg")).unwrap();
        let expected = image::open(folder.path("a.jpg")).unwrap().into_rgba8();
        let expected = Pixels::Bytes(expected.as_chunks().0.to_vec(), Encoding::Srgb);
        let read = |bytes: &[u8]| read_image(&folder.write("a.jpg", bytes), &folder.diagnostics);
        assert_eq!(read(&[&whole[..], b"trailer"].concat()).unwrap().pixels, expected);
        assert_eq!(folder.notes(), "");
        for length in 2..whole.len() - 2 {
            assert_mentions(read(&whole[..length]).unwrap_err(), &["a.jpg"]);
        }
        assert_mentions(read(&whole[..whole.len() - 20]).unwrap_err(), &["truncated"]);
        // Stray bytes after the first segment.
        assert_eq!(read(&[&whole[..20], &[1; 8], &whole[20..]].concat()).unwrap().pixels, expected);
        assert_mentions(folder.notes(), &["a.jpg", "may be damaged"]);
    }
}

#[test]
fn alpha_that_is_all_one_counts_as_none() {
    let folder = Folder::with(&[]);
    for (last, expected) in [(255, false), (254, true)] {
        let picture = image::RgbaImage::from_raw(2, 1, vec![9, 9, 9, 255, 0, 0, 0, last]).unwrap();
        let picture = image::DynamicImage::from(picture);
        for picture in [picture.to_rgba16().into(), picture] {
            image::DynamicImage::save(&picture, folder.path("a.png")).unwrap();
            let image = read_image(&folder.path("a.png"), &folder.diagnostics).unwrap();
            assert_eq!(image.has_alpha, expected);
        }
    }
}
