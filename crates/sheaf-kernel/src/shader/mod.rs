//! Materials as programs that run across hits.
//!
//! Invariant: materials that differ only in their constants share a program, so hits are grouped
//! by program and each lane brings its own constants. Emission and opacity see no footprint: they
//! do not depend on which ray asks.

mod code;
mod differential;
pub mod given;
mod interpreter;

use sheaf_math::{Mask, Real, Rgb, Uint, record, select};

use crate::closure::Closure;
use crate::cloud::Clouds;
use crate::interior::Interior;
use crate::surface::SurfacePoint;
use crate::texture::Images;
pub use code::{Instruction, MAX_INPUTS, MAX_OUTPUTS, OPERANDS, Op};
pub use given::{REGISTERS, await_nothing, awaited, faulted};
use interpreter::Invocation;
pub use sheaf_math::Math;

/// In [`Material::flags`]: it may emit.
pub const EMITS: u32 = 1;
/// In [`Material::flags`]: its back emits too.
pub const TWO_SIDED: u32 = 2;
/// In [`Material::flags`]: its emission needs its program.
pub const PATTERNED: u32 = 4;
/// In [`Material::flags`]: its opacity is not 1 everywhere.
pub const CUT_OUT: u32 = 8;
/// In [`Material::flags`]: its emission or its opacity reads [varyings](given::Varying).
pub const VARIES: u32 = 16;
/// In [`Material::flags`]: scattered rays collect its emission and go on.
pub const INTANGIBLE: u32 = 32;
/// In [`Material::flags`]: it is clear all over, so nothing of it is left where it is outranked.
pub const CLEAR: u32 = 64;
/// In [`Material::flags`]: light travels under it, and it is not snow.
pub const SKIN: u32 = 128;
/// In [`Material::flags`]: it is snow.
pub const SNOW: u32 = 256;
/// In [`Material::flags`]: it has glass that wide rays and their shadow rays may cross straight.
pub const GLAZED: u32 = 512;
/// In [`Material::flags`]: photons carry the light that it reflects and refracts.
pub const CAUSTIC: u32 = 1024;

record! {
    /// A compiled material.
    pub struct Material<F> {
        /// What it emits, before the pattern. It is never negative.
        pub radiance: Rgb<F>,
        /// [`EMITS`], [`TWO_SIDED`], [`PATTERNED`], [`CUT_OUT`], [`VARIES`], [`INTANGIBLE`],
        /// [`CLEAR`], [`SKIN`], [`SNOW`], [`GLAZED`] and [`CAUSTIC`];
        /// and in the upper half, its place in [`Shaders::interiors`].
        pub flags: F::Uint,
        /// The program of its closures.
        pub surface: F::Uint,
        /// The program of its pattern, if it is [`PATTERNED`].
        pub emission: F::Uint,
        /// The program of its opacity, if it is [`CUT_OUT`].
        pub opacity: F::Uint,
        /// Where the constants of `surface` start in [`Shaders::constants`].
        pub surface_constants: F::Uint,
        /// Where those of `emission` start.
        pub emission_constants: F::Uint,
        /// Where those of `opacity` start.
        pub opacity_constants: F::Uint,
        /// The numbers of the media behind it and, in the upper half, before it.
        pub sides: F::Uint,
    }
}

/// A run of a table's entries.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first.
    pub start: u32,
    /// One past the last.
    pub end: u32,
}

impl Span {
    #[inline(always)]
    fn of<T>(self, table: &[T]) -> &[T] {
        table.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

/// Instructions, and where they leave their results.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// Its part of [`Shaders::code`].
    pub code: Span,
    /// For a surface, its part of [`Shaders::closures`].
    pub closures: Span,
    /// For a pattern or an opacity, the registers of its colour.
    pub colour: [u8; 3],
}

/// The materials of a scene.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Shaders<'a> {
    /// The materials, in the scene's order.
    pub materials: &'a [Material],
    /// Their programs.
    pub programs: &'a [Program],
    /// The programs' instructions.
    pub code: &'a [Instruction],
    /// The programs' closures.
    pub closures: &'a [Closure],
    /// The materials' constants.
    pub constants: &'a [[f32; 4]],
    /// What they enclose, after the vacuum; empty if none nests.
    pub interiors: &'a [Interior],
    /// The images that they read.
    pub images: Images<'a>,
    /// The point clouds that they read.
    pub clouds: Clouds<'a>,
}

crate::view!(Shaders { materials, programs, code, closures, constants, interiors, images, clouds });

impl<'a> Shaders<'a> {
    /// One more than the greatest program index.
    #[inline(always)]
    pub fn program_count(&self) -> usize {
        self.programs.len()
    }

    /// The closures of the lanes whose material's surface is `program`. Their parameters are left
    /// in `registers`. `footprint` is the ray cone's width on the surface, in world units.
    #[inline(always)]
    pub fn surface<F: Real>(
        &self,
        program: u32,
        material: &Material<F>,
        point: &SurfacePoint<F>,
        footprint: F,
        registers: &mut [F; REGISTERS],
    ) -> &'a [Closure] {
        let active = material.surface.equals(program);
        let Some(program) = self.programs.get(program as usize) else { return &[] };
        let on = Invocation { point, footprint, constants: material.surface_constants, active };
        interpreter::run(self, program, &on, registers);
        program.closures.of(self.closures)
    }

    /// Whether a program has a closure that refracts.
    #[inline(always)]
    pub fn refracts(&self, program: u32) -> bool {
        self.programs
            .get(program as usize)
            .is_some_and(|program| program.closures.of(self.closures).iter().any(Closure::refracts))
    }

    /// The fraction of rays that meet the surface, from 0 to 1. Lanes may differ in program.
    #[inline(always)]
    pub fn opacity<F: Real>(
        &self,
        material: &Material<F>,
        point: &SurfacePoint<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> F {
        let active = active & material.flags.has(CUT_OUT);
        if !active.any() {
            return F::one();
        }
        let constants = material.opacity_constants;
        self.colour(material.opacity, constants, point, active, registers).r.clamp(0.0, 1.0)
    }

    /// The radiance of a side that emits, before opacity. Lanes may differ in program.
    #[inline(always)]
    pub fn emission<F: Real>(
        &self,
        material: &Material<F>,
        point: &SurfacePoint<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Rgb<F> {
        let active = active & material.flags.has(PATTERNED);
        if !active.any() {
            return material.radiance;
        }
        select(
            active,
            self.pattern(material, point, active, registers).max(Rgb::all(0.0)),
            material.radiance,
        )
    }

    /// The pattern of the `active` lanes' emission, whatever its sign.
    #[inline(always)]
    pub fn pattern<F: Real>(
        &self,
        material: &Material<F>,
        point: &SurfacePoint<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Rgb<F> {
        self.colour(
            material.emission,
            material.emission_constants,
            point,
            active & material.flags.has(PATTERNED),
            registers,
        ) * material.radiance
    }

    /// The colour that each active lane's program gives, and white in the others.
    #[inline(always)]
    pub(crate) fn colour<F: Real>(
        &self,
        programs: F::Uint,
        constants: F::Uint,
        point: &SurfacePoint<F>,
        mut waiting: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Rgb<F> {
        let mut colour = Rgb::all(1.0);
        while waiting.any() {
            let index = Uint::blend(waiting, programs, F::Uint::from(u32::MAX)).reduce_least();
            let Some(program) = self.programs.get(index as usize) else { break };
            let active = waiting & programs.equals(index);
            let on = Invocation { point, footprint: F::zero(), constants, active };
            interpreter::run(self, program, &on, registers);
            let [r, g, b] = program.colour.map(usize::from);
            colour = select(active, Rgb::new(registers[r], registers[g], registers[b]), colour);
            waiting &= !active;
        }
        colour
    }
}
