//! Denoising, and the shares of a budget of samples (Burley et al. 2018, section 5.1).
//!
//! Invariant: a result depends on its inputs alone, and not on threads or the instruction set.
//!
//! Internal to Sheaf: this interface may change in any release.

mod allot;
mod blend;
mod block;
mod features;
mod fireflies;
mod guides;
mod layers;
mod likeness;
mod oidn;
mod plane;
mod regression;
mod temporal;
#[cfg(test)]
mod tests;

use rayon::prelude::*;
use sheaf_math::Isa;

pub use self::allot::{Demand, allot};
use self::block::{Block, Goal};
pub use self::features::{Estimate, Features, relative_squared_error, white};
pub use self::layers::{LAYER_REACH, share_out};
pub use self::oidn::Oidn;
pub use self::temporal::{FAR, Frame, Motion};

/// The longest side of a block, and the pixels around it that it reads as well.
const SIDE: usize = 320;
const APRON: usize = 16;

/// A picture that is to be filtered. It goes block by block, so that its features are never all in memory.
#[derive(Clone, Copy)]
pub struct Job {
    /// Its width and its height.
    pub size: [usize; 2],
    /// See [`white`].
    pub white: f32,
    /// The instruction set.
    pub isa: Isa,
    /// The most blocks that are worked on at once.
    pub at_once: usize,
}

impl Job {
    /// That for some `pixels` of this `size`, so many blocks of which are worked on `at_once`.
    pub fn new(size: [u32; 2], pixels: &[[f32; 4]], isa: Isa, at_once: usize) -> Self {
        let white = white(pixels.iter().map(|&[r, g, b, _]| [r, g, b]));
        Self { size: size.map(|side| side as usize), white, isa, at_once }
    }

    /// The most memory that a block of a picture of this `size` takes.
    pub fn block_bytes(size: [usize; 2]) -> u64 {
        Block::bytes(size.map(|side| side.min(SIDE + 2 * APRON)))
    }

    /// Sets the colour of each of its `pixels`. `read` gives the features of the pixels `[x0, y0, x1, y1]`, row by row.
    pub fn denoise<E: Send>(
        &self,
        read: impl Fn([usize; 4]) -> Result<Vec<Features>, E> + Sync,
        pixels: &mut [[f32; 4]],
    ) -> Result<(), E> {
        self.run(Goal::Colour, read, |at, colour| pixels[at][..3].copy_from_slice(&colour))
    }

    /// A quick estimate of the share of each pixel's variance that denoising would leave.
    pub fn leftover<E: Send>(
        &self,
        read: impl Fn([usize; 4]) -> Result<Vec<Features>, E> + Sync,
    ) -> Result<Vec<f32>, E> {
        let mut shares = vec![1.0; self.size[0] * self.size[1]];
        self.run(Goal::Leftover, read, |at, [share, ..]| shares[at] = share).map(|()| shares)
    }

    fn run<E: Send>(
        &self,
        goal: Goal,
        read: impl Fn([usize; 4]) -> Result<Vec<Features>, E> + Sync,
        mut put: impl FnMut(usize, [f32; 3]),
    ) -> Result<(), E> {
        let [width, height] = self.size;
        let cuts = |side: usize| {
            let count = side.div_ceil(SIDE);
            (0..count).map(move |at| [side * at / count, side * (at + 1) / count])
        };
        let blocks: Vec<_> = cuts(height)
            .flat_map(|[y0, y1]| cuts(width).map(move |[x0, x1]| [x0, y0, x1, y1]))
            .collect();
        let around = |[x0, y0, x1, y1]: [usize; 4]| {
            [
                x0.saturating_sub(APRON),
                y0.saturating_sub(APRON),
                width.min(x1 + APRON),
                height.min(y1 + APRON),
            ]
        };
        let filter = |&rect: &[usize; 4]| {
            let rect @ [x0, y0, x1, y1] = around(rect);
            Ok(self.isa.run(Block {
                size: [x1 - x0, y1 - y0],
                features: read(rect)?,
                white: self.white,
                goal,
            }))
        };
        for wave in blocks.chunks(self.at_once.max(1)) {
            for (&rect, colours) in
                wave.iter().zip(wave.par_iter().map(filter).collect::<Result<Vec<_>, E>>()?)
            {
                let ([x0, y0, x1, y1], [left, top, right, _]) = (rect, around(rect));
                for (x, y) in (y0..y1).flat_map(|y| (x0..x1).map(move |x| (x, y))) {
                    put(y * width + x, colours[(y - top) * (right - left) + x - left]);
                }
            }
        }
        Ok(())
    }
}
