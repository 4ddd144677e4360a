//! Writes out the grids of a VDB file, for comparison with other readers: `voxels FILE`.
//!
//! Each grid is a line of text: its channels, 1 if it is a level set, its counts of leaves and of
//! tiles, and its name. Little-endian numbers follow: the columns of its transform (12 `f64`), its
//! background (3 `f32`), each tile's origin and side (4 `i32`) and value (3 `f32`), and each leaf's
//! origin (3 `i32`) and values (512 `f32` for each channel). A grid that cannot be loaded is
//! reported and left out, and the exit status is then 1.

use std::error::Error;
use std::io::{BufWriter, Write};
use std::process::ExitCode;

use bytemuck::{bytes_of, cast_slice};
use sheaf_import::file::File;
use sheaf_scene::{Diagnostics, Grid, LEAF_VOXELS};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let file = File::Disk(std::env::args_os().nth(1).expect("usage: voxels FILE").into());
    let (diagnostics, mut status) = (Diagnostics::default(), ExitCode::SUCCESS);
    let mut out = BufWriter::new(std::io::stdout().lock());
    for named in sheaf_import::vdb::grids(&file, &diagnostics)? {
        match named.grid.load(&diagnostics) {
            Ok(grid) => write(&named.name, &grid, &mut out)?,
            Err(error) => {
                eprintln!("{error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    diagnostics.take().iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
    out.flush()?;
    Ok(status)
}

fn write(name: &str, grid: &Grid, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let (channels, leaves, tiles) = (grid.channels, grid.leaves.len(), grid.tiles.len());
    writeln!(out, "{channels} {} {leaves} {tiles} {name}", u8::from(grid.is_level_set))?;
    out.write_all(bytes_of(&grid.transform.to_cols_array()))?;
    out.write_all(bytes_of(&grid.background))?;
    for tile in &grid.tiles {
        out.write_all(bytes_of(&tile.origin))?;
        out.write_all(bytes_of(&tile.side))?;
        out.write_all(bytes_of(&tile.value))?;
    }
    let mut values = vec![0.0; channels * LEAF_VOXELS];
    for (index, origin) in grid.leaves.iter().enumerate() {
        (grid.read)(index, &mut values)?;
        out.write_all(bytes_of(origin))?;
        out.write_all(cast_slice(&values))?;
    }
    Ok(())
}
