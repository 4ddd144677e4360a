//! Ptex files, which the Ptex library wrote. Each has two faces, joined along one edge.
//!
//! Channel `c` of texel `(x, y)` is `(x + 3 y + 40 c + 16 k) mod 256`, over 255. `k` is the face's
//! number, or 5 after an edit. The second face, and all rows from 64 on, repeat the first texel.

use sheaf_import::ptex;
use sheaf_scene::{Encoding, Image, Pixels, Ptex, Wrap};

use super::*;

const BYTES: &[u8] = include_bytes!("bytes.ptx");
const EDITED: &[u8] = include_bytes!("shorts-edited.ptx");
const TRIANGLES: &[u8] = include_bytes!("halves-triangles.ptx");
const TILED: &[u8] = include_bytes!("floats-tiled.ptx");

fn open(folder: &Folder, bytes: &[u8], encoding: Option<Encoding>) -> Result<Arc<Ptex>> {
    ptex::asset(folder.write("a.ptx", bytes), encoding).load(&folder.diagnostics)
}

fn linear(pixels: Pixels) -> Vec<[f32; 4]> {
    let count = match &pixels {
        Pixels::Bytes(pixels, _) => pixels.len(),
        Pixels::Floats(pixels) => pixels.len(),
    };
    let image = Image { width: count as u32, height: 1, has_alpha: true, pixels };
    (0..count).map(|index| image.linear(index)).collect()
}

#[test]
fn every_type_and_packing_is_read() {
    // With the file's channel for red, green, blue and alpha, and each face's size and `k`.
    for (bytes, channels, faces, tolerance) in [
        (BYTES, [Some(0), Some(1), Some(2), Some(3)], [([4, 2], 0), ([1, 1], 1)], 0.0),
        (EDITED, [Some(1), Some(1), Some(1), Some(0)], [([2, 4], 0), ([2, 2], 5)], 1e-7),
        (TRIANGLES, [Some(0), Some(0), Some(0), None], [([4, 4], 0), ([1, 1], 1)], 4e-5),
        (TILED, [Some(0), Some(1), Some(2), None], [([64, 128], 0), ([1, 1], 1)], 0.0),
    ] {
        let folder = Folder::with(&[]);
        let ptex = open(&folder, bytes, Some(Encoding::Linear)).unwrap();
        assert_eq!((ptex.triangles, ptex.has_alpha), (bytes == TRIANGLES, channels[3].is_some()));
        assert_eq!(ptex.borders, [Wrap::Black, Wrap::Repeat]);
        assert_eq!(ptex.faces[0].neighbours, [None, Some((1, 2)), None, None]);
        assert_eq!((ptex.faces[0].is_subface, ptex.faces[1].is_subface), (false, !ptex.triangles));
        for (face, ([width, height], k)) in (0..).zip(faces) {
            let texels = linear((ptex.texels)(face, &folder.diagnostics).unwrap());
            assert_eq!(texels.len(), width * height);
            for (index, texel) in texels.into_iter().enumerate() {
                let place = if index / width < 64 { index % width + index / width * 3 } else { 0 };
                let value = |c: usize| ((place + 40 * c + 16 * k) % 256) as f32 / 255.0;
                let want = channels.map(|channel| channel.map_or(1.0, value));
                let is_near = (0..4).all(|at| (texel[at] - want[at]).abs() <= tolerance);
                assert!(is_near, "{texel:?} is not {want:?} at {index} of face {face}");
            }
        }
        assert_eq!(folder.notes().contains("channels past"), bytes == TILED);
    }
}

#[test]
fn integers_are_srgb_and_floats_linear_unless_a_gamma_is_given() {
    let folder = Folder::with(&[]);
    for (bytes, given, meant, stored) in [
        (BYTES, None, Encoding::Srgb, 16.0),
        (EDITED, None, Encoding::Srgb, 120.0),
        (TILED, None, Encoding::Linear, 16.0),
        (TILED, Some(Encoding::Gamma(2.2)), Encoding::Gamma(2.2), 16.0),
    ] {
        let pixels = (open(&folder, bytes, given).unwrap().texels)(1, &folder.diagnostics);
        assert!((linear(pixels.unwrap())[0][0] - meant.decode(stored / 255.0)).abs() < 1e-6);
    }
}

#[test]
fn damage_is_an_error_that_names_the_file() {
    let folder = Folder::with(&[]);
    let read = |bytes: &[u8]| {
        let ptex = open(&folder, bytes, None)?;
        (0..2).try_for_each(|face| (ptex.texels)(face, &folder.diagnostics).map(drop))
    };
    for len in 0..EDITED.len() {
        assert_mentions(read(&EDITED[..len]).unwrap_err(), &["a.ptx", "cannot read the Ptex file"]);
    }
    // Some bytes mean nothing, so all that can be asked is an answer.
    for (bytes, len) in [(EDITED, EDITED.len()), (TILED, 230)] {
        for at in 0..len {
            let mut damaged = bytes.to_vec();
            damaged[at] ^= [0xff, 0x01, 0x0c][at % 3];
            read(&damaged).inspect_err(|error| assert_mentions(error, &["a.ptx"])).ok();
        }
    }
    let mut crowded = BYTES.to_vec();
    crowded[26] = 0xff;
    assert_mentions(read(&crowded).unwrap_err(), &["wrong size"]);
    assert_mentions(read(b"// PTX is also NVIDIA's").unwrap_err(), &["not a Ptex file"]);
}
