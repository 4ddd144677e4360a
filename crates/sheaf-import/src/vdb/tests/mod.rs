//! Tests of the readers, and writers of files for them and for other tests.

mod damage;
pub mod model;
pub mod nano;
pub mod open;
mod pack;
mod reading;

use sheaf_scene::{Diagnostics, Grid, LEAF_VOXELS, Result};

use self::model::Model;
use self::open::Style;
use crate::file::File;

/// A grid's name, its channels, and the value of each voxel. One channel takes the first number.
pub type Field<'a> = (&'a str, usize, &'a dyn Fn([i32; 3]) -> [f32; 3]);

/// An OpenVDB file of `fields`, each sampled from -16 to 15 along each axis and 0 elsewhere, with
/// voxels of size 1. For other grids, give [`Model`]s to [`Style::write`].
pub fn file_of(fields: &[Field]) -> Vec<u8> {
    let model = |&(name, channels, value): &Field| {
        Model::empty(name, channels).filled([[-16; 3], [16; 3]], value)
    };
    Style::USUAL.write(&fields.iter().map(model).collect::<Vec<_>>())
}

fn in_memory(bytes: &[u8]) -> File {
    File::Memory { name: "smoke.vdb".into(), bytes: bytes.into() }
}

fn leaf(grid: &Grid, index: usize) -> Result<Vec<f32>> {
    let mut values = vec![f32::NAN; grid.channels * LEAF_VOXELS];
    (grid.read)(index, &mut values).map(|()| values)
}

/// Reads every voxel of every grid.
fn read_all(bytes: &[u8]) -> Result<()> {
    let diagnostics = Diagnostics::default();
    for named in super::grids(&in_memory(bytes), &diagnostics)? {
        let grid = named.grid.load(&diagnostics)?;
        (0..grid.leaves.len()).try_for_each(|index| leaf(&grid, index).map(drop))?;
    }
    Ok(())
}

/// `bytes` with `new` written over them where `old` first starts.
fn patched(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    [&bytes[..start], new, &bytes[start + new.len()..]].concat()
}
