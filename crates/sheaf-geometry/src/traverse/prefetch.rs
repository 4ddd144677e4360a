//! Asking for memory before it is needed.

use sheaf_trace::bundle::Cell;
use sheaf_trace::records::{Line, Link, read};
use sheaf_trace::tile::{BLOCKS, TILE_LINES, Tile};

/// Asks for a record's cache lines ahead of their use.
#[inline(always)]
pub fn prefetch(lines: &[Line], link: Link) {
    // The last line of each kind, two bits each.
    let last = 0b00_10_00_00_01_11_10 >> (2 * (link.0 & 7)) & 3usize;
    for line in [0, last & 1 | last >> 1, last & 2, last] {
        prefetch_line(lines, link.line() + line);
    }
}

/// The same for a block, whose lines are not at its link.
#[inline(always)]
pub fn prefetch_block(lines: &[Line], link: Link) {
    let (tile, [first, last]) =
        (link.line() & !(TILE_LINES - 1), Tile::lines_of(link.line() % BLOCKS));
    for line in [0, first, first + 1, first + 2, first + 3, first + 4, last] {
        prefetch_line(lines, tile + line);
    }
}

/// The same for the control points of a cell that has arrived.
#[inline(always)]
pub fn prefetch_rows(lines: &[Line], link: Link) {
    let cell: &Cell = read(lines, link);
    let first = link.line() - usize::from(cell.line) + usize::from(cell.row) / 2;
    for line in 0..8 {
        prefetch_line(lines, first + line);
    }
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch_line(lines: &[Line], line: usize) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "a SIMD intrinsic")]
    // SAFETY: every x86-64 processor has it, and it is harmless at any address.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(lines.as_ptr().wrapping_add(line).cast());
    }
}
