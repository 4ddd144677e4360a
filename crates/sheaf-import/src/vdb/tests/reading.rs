//! Sound files give back what was written.

use glam::{DAffine3, DVec3};
use sheaf_scene::{Diagnostics, GridTile};

use super::model::{Model, Out};
use super::nano::{self, Leaves};
use super::open::Style;
use super::{file_of, in_memory, leaf, pack, patched};
use crate::file::File;
use crate::vdb::codec::Codec;
use crate::vdb::grids;

const CODECS: [Option<Codec>; 3] = [None, Some(Codec::Zip), Some(Codec::Blosc)];

/// Gives the diagnostics.
#[track_caller]
fn assert_holds(file: &File, models: &[Model]) -> Vec<String> {
    let diagnostics = Diagnostics::default();
    let found = grids(file, &diagnostics).unwrap();
    assert_eq!(found.len(), models.len());
    for (named, model) in found.iter().zip(models) {
        assert_eq!((&*named.name, named.channels), (&*model.name, model.channels));
        let grid = named.grid.load(&diagnostics).unwrap();
        assert_eq!((grid.transform, grid.background), (model.transform, model.background));
        assert_eq!(grid.is_level_set, model.class == "level set");
        let mut tiles = grid.tiles.clone();
        tiles.sort_by_key(|tile| tile.side);
        assert_eq!(tiles, model.tiles);
        assert_eq!(grid.leaves.len(), model.leaves.len());
        for (index, origin) in grid.leaves.iter().enumerate().rev() {
            let plane = |channel| model.leaves[origin].iter().map(move |voxel| voxel.0[channel]);
            let expected: Vec<_> = (0..model.channels).flat_map(plane).collect();
            assert_eq!(leaf(&grid, index).unwrap(), expected, "{origin:?}");
        }
    }
    diagnostics.take().into_iter().map(|diagnostic| diagnostic.message).collect()
}

fn samples() -> [Model; 2] {
    [Model { class: "level set", ..Model::sample("surface", 1) }, Model::sample("velocity", 3)]
}

#[test]
fn every_compression_gives_the_same_voxels() {
    for codec in CODECS {
        for (is_masked, is_saved_as_half) in [(false, false), (true, false), (true, true)] {
            let style = Style { codec, is_masked, is_saved_as_half, ..Style::USUAL };
            assert!(assert_holds(&in_memory(&style.write(&samples())), &samples()).is_empty());
        }
    }
}

#[test]
fn doubles_and_halves_become_floats() {
    for is_saved_as_half in [false, true] {
        let style = Style { scalar: "double", is_saved_as_half, ..Style::USUAL };
        assert_holds(&in_memory(&style.write(&samples())), &samples());
        let style = Style { scalar: "half", version: 225, ..style };
        assert_holds(&in_memory(&style.write(&samples()[..1])), &samples()[..1]);
    }
}

#[test]
fn files_from_before_mask_compression_are_read() {
    for codec in [None, Some(Codec::Zip)] {
        let style = Style { version: 220, codec, ..Style::USUAL };
        assert_holds(&in_memory(&style.write(&samples())), &samples());
    }
}

#[test]
fn an_instance_has_its_own_name_class_and_transform() {
    let [first, second] = samples();
    let instance = Model { transform: DAffine3::IDENTITY, ..Model::sample("velocity", 1) };
    let models = [first, instance, second, Model::empty("", 1)];
    for has_offsets in [true, false] {
        let file = in_memory(&Style { has_offsets, ..Style::USUAL }.write(&models));
        assert_holds(&file, &models);
        let found = grids(&file, &Diagnostics::default()).unwrap();
        assert_ne!(found[1].grid.key(), found[2].grid.key());
    }
}

#[test]
fn tiles_of_the_background_are_left_out() {
    let tile = GridTile { origin: [4096; 3], side: 4096, value: [0.0; 3] };
    let bytes = Style::USUAL.write(&[Model { tiles: vec![tile], ..Model::empty("density", 1) }]);
    assert_holds(&in_memory(&bytes), &[Model::empty("density", 1)]);
}

#[test]
fn a_file_on_disk_is_read_in_place_and_nothing_is_repaired() {
    let value = |[x, y, z]: [i32; 3]| [(x - 40 * y) as f32, f32::INFINITY, z as f32];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, file_of(&[("density", 1, &value), ("colour", 3, &value)])).unwrap();
    let models = [("density", 1), ("colour", 3)]
        .map(|(name, channels)| Model::empty(name, channels).filled([[-16; 3], [16; 3]], &value));
    assert_holds(&File::Disk(file.path().into()), &models);
}

#[test]
fn scales_come_before_translations() {
    let (scale, offset) = (DVec3::new(1.0, -2.0, 3.0), DVec3::new(4.0, 5.0, 6.0));
    let (scaled, moved) = (DAffine3::from_scale(scale), DAffine3::from_translation(offset));
    let bytes = Style { has_offsets: false, ..Style::USUAL }.write(&[Model::empty("a", 1)]);
    let start = bytes.windows(9).position(|window| window == b"AffineMap").unwrap();
    for (kind, vectors, transform) in [
        ("ScaleMap", &[scale; 5][..], scaled),
        ("TranslationMap", &[offset], moved),
        ("ScaleTranslateMap", &[offset, scale, scale, scale, scale, scale], moved * scaled),
    ] {
        let mut out = Out(bytes[..start - 4].to_vec());
        out.put(kind.len() as u32);
        out.0.extend(kind.bytes());
        vectors.iter().for_each(|vector| out.put(vector.to_array()));
        out.0.extend(&bytes[start + 9 + 128..]);
        assert_holds(&in_memory(&out.0), &[Model { transform, ..Model::empty("a", 1) }]);
    }
}

#[test]
fn what_is_left_out_or_approximated_is_reported() {
    let models =
        [Model::sample("points", 1), Model { class: "staggered", ..Model::sample("v", 3) }];
    let bytes = patched(&Style::USUAL.write(&models), b"Tree_float", b"Tree_vec2s");
    assert_eq!(
        assert_holds(&in_memory(&bytes), &models[1..]),
        [
            "grids of unsupported types are left out: \"points\" (Tree_vec2s_5_4_3)",
            "grid \"v\" is staggered, and read as collocated"
        ]
    );
}

#[test]
fn an_unsupported_transform_spoils_only_its_own_grid() {
    let bytes = patched(&Style::USUAL.write(&samples()), b"AffineMap", b"CurvedMap");
    let diagnostics = Diagnostics::default();
    let found = grids(&in_memory(&bytes), &diagnostics).unwrap();
    let error = found[0].grid.load(&diagnostics).err().unwrap().to_string();
    assert!(error.ends_with("\"surface\": its transform, a \"CurvedMap\", is not supported"));
    assert!(found[1].grid.load(&diagnostics).is_ok());
}

#[test]
fn blosc_frames_of_every_shape_unpack() {
    let data: Vec<_> = (0..5003_u32).map(|at| (at * at / 97 % 7 + at % 4) as u8).collect();
    for flags in [pack::LZ4, pack::LZ4 | 16, pack::LZ4 | 2, 1 << 5, 3 << 5 | 1] {
        for (width, block) in [(1, 5003), (4, 256), (4, 2048), (12, 2400)] {
            let (frame, mut out) = (pack::blosc(&data, flags, width, block), Vec::new());
            Codec::Blosc.unpack(&frame, data.len(), &mut out).unwrap();
            assert!(out == data, "flags {flags}, width {width}, block {block}");
        }
    }
}

#[test]
fn nanovdb_gives_the_same_voxels() {
    for codec in CODECS {
        assert_holds(&in_memory(&nano::segment(&samples(), Leaves::Floats, codec)), &samples());
    }
    let segments = samples().map(|model| nano::segment(&[model], Leaves::Floats, None));
    assert_holds(&in_memory(&segments.concat()), &samples());
    let bare = samples().map(|model| nano::grid(&model, Leaves::Floats));
    assert_holds(&in_memory(&bare.concat()), &samples());
}

#[test]
fn quantised_leaves_are_steps_from_their_least_value() {
    for leaves in [4, 8, 16].map(Leaves::Fixed).into_iter().chain([1, 16].map(Leaves::Variable)) {
        let (Leaves::Fixed(bits) | Leaves::Variable(bits)) = leaves else { unreachable!() };
        let value =
            |[x, y, z]: [i32; 3]| [((999 * x + 5 * y + z) % (1 << bits)) as f32 / 4.0 - 1.0; 3];
        let models = [Model::empty("density", 1).filled([[0; 3], [16, 8, 8]], &value)];
        assert_holds(&in_memory(&nano::segment(&models, leaves, None)), &models);
    }
}

#[test]
fn a_compressed_nanovdb_grid_weighs_at_least_itself() {
    let weight = |codec| {
        let file = in_memory(&nano::segment(&samples(), Leaves::Floats, codec));
        grids(&file, &Diagnostics::default()).unwrap()[0].grid.weight()
    };
    let size = nano::grid(&samples()[0], Leaves::Floats).len() as u64;
    assert!(weight(Some(Codec::Zip)) >= weight(None) + size);
}
