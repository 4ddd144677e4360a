//! Damaged files are refused, and never cause a panic.

use bytemuck::bytes_of;
use glam::{DAffine3, DVec3};
use sheaf_scene::{Diagnostics, GridTile};

use super::model::{Model, Out};
use super::nano::{self, Leaves};
use super::open::Style;
use super::{in_memory, leaf, pack, patched, read_all};
use crate::file::File;
use crate::vdb::bytes::field;
use crate::vdb::codec::Codec;
use crate::vdb::grids;

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let error = read_all(bytes).unwrap_err().to_string();
    assert!(error.starts_with("smoke.vdb: ") && error.contains(cause), "{error}");
}

/// Files of each kind, and whether each says where its grids end.
fn files() -> Vec<(Vec<u8>, bool)> {
    let (numbers, vectors) = ([Model::sample("a", 1)], [Model::sample("b", 3)]);
    let stream = Style { has_offsets: false, codec: None, ..Style::USUAL };
    let old = Style { version: 221, codec: Some(Codec::Zip), ..Style::USUAL };
    vec![
        (Style::USUAL.write(&numbers), true),
        (Style { is_saved_as_half: true, ..Style::USUAL }.write(&vectors), true),
        (stream.write(&[numbers[0].clone(), Model::empty("c", 1)]), false),
        (old.write(&numbers), true),
        (nano::segment(&numbers, Leaves::Variable(8), None), true),
        (nano::segment(&numbers, Leaves::Floats, Some(Codec::Blosc)), true),
    ]
}

/// Marsaglia's xorshift.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % end as u64) as usize
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused_before_any_leaf_is_read() {
    let diagnostics = Diagnostics::default();
    for (bytes, has_ends) in files() {
        let (len, step) = (bytes.len(), bytes.len() / 20);
        for cut in (0..300).chain((300..len).step_by(step)).chain([len - 1]) {
            let error = match grids(&in_memory(&bytes[..cut]), &diagnostics) {
                Ok(found) if !has_ends => found.last().unwrap().grid.load(&diagnostics).err(),
                outcome => outcome.err(),
            };
            assert!(error.unwrap().to_string().ends_with("it is cut short"), "{cut} of {len}");
        }
    }
}

#[test]
fn a_file_that_shrinks_after_loading_is_refused() {
    let (file, diagnostics) = (tempfile::NamedTempFile::new().unwrap(), Diagnostics::default());
    let style = Style { codec: None, is_masked: false, ..Style::USUAL };
    std::fs::write(&file, style.write(&[Model::sample("a", 3)])).unwrap();
    let found = grids(&File::Disk(file.path().into()), &diagnostics).unwrap();
    let grid = found[0].grid.load(&diagnostics).unwrap();
    file.as_file().set_len(100).unwrap();
    assert!(leaf(&grid, 0).unwrap_err().to_string().ends_with("it is cut short"));
}

#[test]
fn no_mutation_causes_a_panic() {
    let mut random = Random(0x5eaf);
    for (bytes, _) in files() {
        // Masks and tables are mostly runs of one value, which matter least.
        let varied = (8..bytes.len()).filter(|&at| at < 400 || bytes[at] != bytes[at - 8]);
        let (places, mut refused) = (varied.collect::<Vec<_>>(), 0);
        for _ in 0..60 {
            let mut bytes = bytes.clone();
            for _ in 0..=random.below(3) {
                let reach = [400, places.len()][random.below(2)].min(places.len());
                let value = [0, 0x7f, 0x80, 0xff, random.below(256) as u8][random.below(5)];
                let (at, count) = (places[random.below(reach)], 1 << random.below(4));
                bytes[at..].iter_mut().take(count).for_each(|byte| *byte = value);
            }
            refused += usize::from(read_all(&bytes).is_err());
        }
        assert!(refused > 0);
    }
}

#[test]
fn entries_of_the_root_are_aligned_distinct_and_in_reach() {
    let tile = |x| GridTile { origin: [x, 8192, 8192], side: 4096, value: [1.0; 3] };
    let model = Model { tiles: vec![tile(0), tile(4096)], ..Model::empty("a", 1) };
    let bytes = Style::USUAL.write(&[model]);
    let moved = |x: i32| patched(&bytes, bytes_of(&tile(4096).origin), bytes_of(&x));
    assert_refused(&moved(8), "not aligned");
    assert_refused(&moved(0), "two nodes at [0, 8192, 8192]");
    assert_refused(&moved(i32::MAX - 4095), "from its origin");
    assert_refused(&moved(i32::MIN), "from its origin");
}

#[test]
fn a_transform_needs_an_inverse() {
    for x in [0.0, f64::NAN, f64::INFINITY, 1e-320] {
        let transform = DAffine3::from_scale(DVec3::new(x, 1.0, 1.0));
        let models = [Model { transform, ..Model::empty("a", 1) }];
        assert_refused(&Style::USUAL.write(&models), "singular or not finite");
        assert_refused(&nano::segment(&models, Leaves::Floats, None), "singular or not finite");
    }
}

#[test]
fn other_formats_and_versions_are_named() {
    assert_refused(b"ply\nformat ascii 1.0\n", "neither OpenVDB nor NanoVDB");
    for version in [219, 226] {
        assert_refused(&Style { version, ..Style::USUAL }.write(&[]), &format!("is {version}"));
    }
    let mut out = Out(nano::segment(&[Model::empty("a", 1)], Leaves::Floats, None));
    out.put_at(8, 29_u32 << 21);
    assert_refused(&out.0, "NanoVDB is 29, and not 32");
    let frame = pack::blosc(&[0; 600], 4 << 5, 4, 600);
    let error = Codec::Blosc.unpack(&frame, 600, &mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("Zstandard is not supported"));
}

#[test]
fn data_must_unpack_to_its_size() {
    for codec in [Codec::Zip, Codec::Blosc] {
        let packed = pack::pack(codec, &[7; 600]);
        for len in [0, 599, 601, 1 << 40] {
            assert!(codec.unpack(&packed, len, &mut Vec::new()).is_err());
        }
    }
    let mut out = Out(nano::segment(&[Model::empty("a", 1)], Leaves::Floats, Some(Codec::Zip)));
    out.put_at(16, 1_u64 << 40);
    assert_refused(&out.0, "has the wrong size");
}

#[test]
fn an_instance_needs_its_parent() {
    let bytes = Style::USUAL.write(&[Model::empty("a", 1), Model::empty("b", 1)]);
    assert_refused(&patched(&bytes, b"a\x1e0", b"c"), "shares a tree that is missing");
}

#[test]
fn a_nanovdb_node_is_met_once_and_inside_its_grid() {
    let tile =
        |x| GridTile { origin: [x, 0, 0], side: if x == 0 { 8 } else { 4096 }, value: [1.0; 3] };
    let model = Model { tiles: vec![tile(0), tile(4096)], ..Model::empty("a", 1) };
    let mut out = Out(nano::grid(&model, Leaves::Floats));
    let (first_child, second_child) = (736 + 64 + 8, 736 + 96 + 8);
    out.put_at(second_child, field::<u64>(&out.0, first_child));
    assert_refused(&out.0, "its nodes overlap");
    out.put_at(second_child, -4096_i64);
    assert_refused(&out.0, "a node lies outside it");
}
