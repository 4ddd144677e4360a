//! The seven classes of path (Burley et al. 2018, section 5.3.6), as a state machine.
//!
//! Invariant: the classes are exclusive, so their images add up to the whole.

use sheaf_math::{Real, Uint, select};

/// No event yet.
pub const LIGHT_SOURCE: u32 = 0;
/// One diffuse event.
pub const DIRECT_DIFFUSE: u32 = 1;
/// A diffuse event, then more, the last of them not specular.
pub const INDIRECT_DIFFUSE: u32 = 2;
/// One specular or glossy event.
pub const DIRECT_SPECULAR: u32 = 3;
/// A specular or glossy event, then more.
pub const INDIRECT_SPECULAR: u32 = 4;
/// A diffuse event, then more, the last of them specular or glossy.
pub const CAUSTIC: u32 = 5;
/// An event in a volume first.
pub const VOLUMETRIC: u32 = 6;

/// A bit for every class.
pub const ALL: u32 = (1 << 7) - 1;

/// The next class, at the present one plus 8 for a diffuse event.
const NEXT: [u32; 16] = {
    let (mut next, mut class) = ([0; 16], 0);
    while class < 7 {
        [next[class as usize], next[class as usize + 8]] = match class {
            LIGHT_SOURCE => [DIRECT_SPECULAR, DIRECT_DIFFUSE],
            DIRECT_DIFFUSE | INDIRECT_DIFFUSE | CAUSTIC => [CAUSTIC, INDIRECT_DIFFUSE],
            DIRECT_SPECULAR | INDIRECT_SPECULAR => [INDIRECT_SPECULAR; 2],
            _ => [VOLUMETRIC; 2],
        };
        class += 1;
    }
    next
};

/// A class with an [outlook](sheaf_kernel::light::Vantage::outlook) above it, which the functions here ignore.
#[inline(always)]
pub(crate) fn with<F: Real>(class: F::Uint, outlook: F::Uint) -> F::Uint {
    outlook << 4 | class
}

/// The outlook in such a word.
#[inline(always)]
pub(crate) fn outlook<F: Real>(class: F::Uint) -> F::Uint {
    class >> 4
}

/// The class after scattering at a surface.
#[inline(always)]
pub fn after<F: Real>(class: F::Uint, diffuse: F::Mask) -> F::Uint {
    select(diffuse, class | 8, class).lookup(&NEXT)
}

/// The class after scattering in a medium. Unless that comes first, it counts as diffuse.
#[inline(always)]
pub fn after_medium<F: Real>(class: F::Uint) -> F::Uint {
    select((class & 7).equals(LIGHT_SOURCE), VOLUMETRIC.into(), (class | 8).lookup(&NEXT))
}

/// Whether `classes` has the class's bit.
#[inline(always)]
pub fn is_among<F: Real>(class: F::Uint, classes: u32) -> F::Mask {
    class.lookup(&[1, 2, 4, 8, 16, 32, 64, 0, 0, 0, 0, 0, 0, 0, 0, 0]).has(classes)
}
