use exr::prelude::{self as openexr, AnyChannel, AnyChannels, FlatSamples, Vec2, WritableImage};
use glam::{Vec3, Vec4};
use sheaf_import::colour::Tag;
use sheaf_import::read_image;
use sheaf_scene::{Encoding, Image, Pixels};

use crate::{Folder, assert_mentions};

#[test]
fn integer_formats_are_srgb_unless_told_otherwise() {
    let folder = Folder::with(&[]);
    for name in ["a.png", "a.JPG", "a.tga", "a.bmp", "a.qoi", "a.tif"] {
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

fn read_as(folder: &Folder, name: &str, tag: Tag) -> Image {
    let asset = sheaf_import::image::tagged(folder.path(name).into(), tag);
    Image::clone(&asset.load(&folder.diagnostics).unwrap())
}

#[test]
fn an_exr_declares_the_space_of_its_colours_but_not_of_data() {
    let folder = Folder::with(&[]);
    let read = |channels: &[(&str, f32)], chromaticities, id: Option<&str>, tag| {
        let channel =
            |&(name, value): &(&str, f32)| AnyChannel::new(name, FlatSamples::F32(vec![value; 6]));
        let channels = AnyChannels::sort(channels.iter().map(channel).collect());
        let mut file = openexr::Image::from_channels((3, 2), channels);
        file.attributes.chromaticities = chromaticities;
        let id = id.map(|id| ("colorInteropID".into(), openexr::AttributeValue::Text(id.into())));
        file.layer_data.attributes.other.extend(id);
        file.write().to_file(folder.path("a.exr")).unwrap();
        Vec4::from(read_as(&folder, "a.exr", tag).linear(5))
    };
    let acescg = Some(exr::meta::attribute::Chromaticities {
        red: Vec2(0.713, 0.293),
        green: Vec2(0.165, 0.83),
        blue: Vec2(0.128, 0.044),
        white: Vec2(0.32168, 0.33767),
    });
    let grey = read(&[("Y", 1.0), ("A", 0.5)], acescg, None, Tag::Colour);
    assert_eq!(grey, Vec4::new(1.0, 1.0, 1.0, 0.5));
    // Half the first column of the published matrix from ACEScg to Rec. 709.
    let (converted, stored) = ([0.85253, -0.06513, -0.012], [0.5, 0.0, 0.0]);
    for (chromaticities, id, tag, expected, note) in [
        (acescg, None, Tag::Colour, converted, ""),
        (acescg, Some("studio:show"), Tag::Auto, converted, ""),
        (None, Some("lin_ap1_scene"), Tag::Auto, converted, ""),
        (None, None, Tag::named("acescg").unwrap(), converted, ""),
        (None, Some("srgb_rec709_display"), Tag::Colour, [0.21404, 0.0, 0.0], ""),
        (acescg, Some("lin_ap1_scene"), Tag::Data, stored, ""),
        (acescg, Some("data"), Tag::Colour, stored, ""),
        (acescg, None, Tag::named("lin_rec709").unwrap(), stored, "another colour space"),
        (None, Some("ocio:acescct_ap1_scene"), Tag::Colour, stored, "is unknown"),
    ] {
        let red = read(&[("R", 0.5), ("G", 0.0), ("B", 0.0)], chromaticities, id, tag);
        assert!(red.abs_diff_eq(Vec3::from(expected).extend(1.0), 1e-4), "{id:?} {tag:?}: {red}");
        let notes = folder.notes();
        assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{id:?}: {notes}");
    }
}

#[test]
fn bytes_stay_bytes_unless_the_primaries_change() {
    let folder = Folder::with(&[]);
    let colour = image::RgbImage::from_pixel(1, 1, image::Rgb([255, 0, 0]));
    colour.save(folder.path("rgb.png")).unwrap();
    image::GrayImage::from_pixel(1, 1, image::Luma([9])).save(folder.path("grey.png")).unwrap();
    let pixels = |name, tag| read_as(&folder, name, Tag::named(tag).unwrap()).pixels;
    let (red, grey) = (vec![[255, 0, 0, 255]], vec![[9, 9, 9, 255]]);
    assert_eq!(pixels("rgb.png", "auto"), Pixels::Bytes(red.clone(), Encoding::Srgb));
    assert_eq!(pixels("rgb.png", "g22_rec709"), Pixels::Bytes(red, Encoding::Gamma(2.2)));
    assert_eq!(pixels("grey.png", "auto"), Pixels::Bytes(grey.clone(), Encoding::Linear));
    assert_eq!(pixels("grey.png", "srgb_displayp3"), Pixels::Bytes(grey, Encoding::Srgb));
    let Pixels::Floats(wide) = pixels("rgb.png", "srgb_displayp3") else { panic!() };
    assert!(Vec4::from(wide[0]).abs_diff_eq(Vec4::new(1.22494, -0.04206, -0.01964, 1.0), 1e-4));
}

#[test]
fn tiffs_of_every_depth_are_read_and_must_be_whole() {
    use tiff::encoder::{Compression, TiffEncoder, colortype};
    let folder = Folder::with(&[]);
    macro_rules! read {
        ($kind:ident, $samples:expr) => {{
            let mut bytes = std::io::Cursor::new(Vec::new());
            let mut encoder =
                TiffEncoder::new(&mut bytes).unwrap().with_compression(Compression::Lzw);
            encoder.write_image::<colortype::$kind>(2, 1, &$samples).unwrap();
            let whole = bytes.into_inner();
            for length in 0..whole.len() / 2 {
                let cut = folder.write("a.tx", &whole[..length]);
                assert_mentions(read_image(&cut, &folder.diagnostics).unwrap_err(), &["a.tx"]);
            }
            folder.write("a.tx", whole);
            read_as(&folder, "a.tx", Tag::Data).linear(1)
        }};
    }
    assert_eq!(read!(Gray8, [0, 51]), [0.2, 0.2, 0.2, 1.0]);
    assert_eq!(read!(Gray32Float, [0.0, 7.5]), [7.5, 7.5, 7.5, 1.0]);
    assert_eq!(read!(RGBA16, [0, 0, 0, 0, 13_107, 0, 65_535, 26_214]), [0.2, 0.0, 1.0, 0.4]);
    assert_eq!(read!(RGB32Float, [0.0, 0.0, 0.0, -1.0, 2.0, 3.0]), [-1.0, 2.0, 3.0, 1.0]);
    assert_eq!(folder.notes(), "");
    assert_eq!(read!(CMYK8, [0, 0, 0, 0, 255, 0, 0, 51]), [0.0, 0.8, 0.8, 1.0]);
    assert_mentions(folder.notes(), &["a.tx", "CMYK"]);
}

#[test]
fn a_tiff_that_would_be_misread_is_refused() {
    use tiff::encoder::{Predictor, TiffEncoder, colortype};
    let folder = Folder::with(&[]);
    let mut bytes = std::io::Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap().with_predictor(Predictor::Horizontal);
    let mut image = encoder.new_image::<colortype::RGB8>(2, 1).unwrap();
    image.extra_samples(&[tiff::tags::ExtraSamples::Unspecified]).unwrap();
    image.write_data(&[1, 2, 3, 4, 5, 6, 7, 8]).unwrap();
    let error = read_image(&folder.write("a.tif", bytes.into_inner()), &folder.diagnostics);
    assert_mentions(error.unwrap_err(), &["a.tif", "extra channels"]);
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
