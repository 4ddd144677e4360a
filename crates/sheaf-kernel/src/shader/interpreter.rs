//! Runs a program across lanes.
//!
//! Invariant: only the registers that the program names are touched, and an idle lane never
//! changes an active one.

use sheaf_math::{Lanes, Real, Uint, Vec2, Vec3, select};

use super::given::{AWAITS, FAULT};
use super::{
    Instruction, MAX_OUTPUTS, Op, Program, REGISTERS, Shaders, awaited, differential, faulted,
};
use crate::noise;
use crate::ray::NONE;
use crate::surface::SurfacePoint;
use crate::texture::square_wave;

/// What a program is run on.
pub(super) struct Invocation<'a, F: Real> {
    pub point: &'a SurfacePoint<F>,
    pub footprint: F,
    /// Where each lane's constants start.
    pub constants: F::Uint,
    pub active: F::Mask,
}

/// Runs `program`, as a function of its own for each width.
#[inline(always)]
pub(super) fn run<F: Real>(
    shaders: &Shaders,
    program: &Program,
    on: &Invocation<F>,
    registers: &mut [F; REGISTERS],
) {
    F::outlined(
        #[inline(always)]
        || {
            for instruction in program.code.of(shaders.code) {
                step(shaders, instruction, on, registers);
            }
        },
    );
}

/// The instructions of plain materials, and arithmetic.
#[inline(always)]
fn step<F: Real>(
    shaders: &Shaders,
    instruction: &Instruction,
    on: &Invocation<F>,
    registers: &mut [F; REGISTERS],
) {
    let to = &instruction.outputs;
    match instruction.op {
        Op::Literal(bits) => write(registers, to, [F::from_bits(bits.into())]),
        Op::Constants(group) => {
            write(
                registers,
                to,
                <[F; 4]>::gather_alike(shaders.constants, on.constants.plus(group)),
            );
        }
        Op::Given(first) => {
            let first = usize::from(first).min(REGISTERS - 3);
            write(registers, to, [registers[first], registers[first + 1], registers[first + 2]]);
        }
        Op::Position => write(registers, to, on.point.position.to_array()),
        Op::Normal => write(registers, to, on.point.normal.to_array()),
        Op::GeometricNormal => write(registers, to, on.point.geometric_normal.to_array()),
        Op::Dpdu => write(registers, to, on.point.dpdu.to_array()),
        Op::Dpdv => write(registers, to, on.point.dpdv.to_array()),
        Op::Uv => write(registers, to, on.point.uv.to_array()),
        Op::Math(math) => {
            let [a, b, c] = read(registers, instruction);
            write(registers, to, [math.apply(a, b, c)]);
        }
        Op::Vet => {
            let ([a, b, c], earlier) = (read(registers, instruction), faulted(registers));
            let is_first =
                on.active & earlier.equals(NONE) & !(a.is_finite() & b.is_finite() & c.is_finite());
            registers[FAULT] = F::from_bits(select(is_first, on.constants, earlier));
            write(registers, to, [a, b, c]);
        }
        // Apart, so that plain materials do not pay for these instructions' stack frame.
        _ => F::outlined(
            #[inline(always)]
            || long_step(shaders, instruction, on, registers),
        ),
    }
}

/// The instructions that filter, and those that perturb normals.
#[inline(always)]
fn long_step<F: Real>(
    shaders: &Shaders,
    instruction: &Instruction,
    on: &Invocation<F>,
    registers: &mut [F; REGISTERS],
) {
    let (to, point) = (&instruction.outputs, on.point);
    let [a, b, c, d, e, f] = read(registers, instruction);
    let vector = Vec3::new(a, b, c);
    match instruction.op {
        Op::UvWidth => write(registers, to, differential::uv_width(point, on.footprint).to_array()),
        Op::Width => write(registers, to, [differential::width(point, on.footprint, vector)]),
        Op::Image(lookup) => {
            let (st, width) = (Vec2::new(a, b), Vec2::new(c, d));
            let (index, mut awaits) = (e.to_int(), awaited(registers));
            let texel = shaders.images.read(index, st, width, lookup, on.active, &mut awaits);
            registers[AWAITS] = F::from_bits(awaits);
            write(registers, to, texel);
        }
        Op::Ptex { filter, alpha } => F::outlined(
            #[inline(always)]
            || {
                let (face, at) = ((f.to_int(), c), [Vec2::new(a, b), Vec2::new(d, e)]);
                let (images, mut awaits) = (&shaders.images, awaited(registers));
                let texel = images.read_ptex(face, at, (filter, alpha), on.active, &mut awaits);
                registers[AWAITS] = F::from_bits(awaits);
                write(registers, to, texel);
            },
        ),
        Op::Tile => write(registers, to, shaders.images.tile(Vec2::new(a, b), c, d)),
        Op::Fbm { turbulent } => {
            let octaves = select(on.active, e, F::zero());
            write(registers, to, [noise::fbm(vector, d, octaves, f, turbulent)]);
        }
        Op::Lattice(lattice) => F::outlined(
            #[inline(always)]
            || write(registers, to, lattice.noise([a, b, c], d)),
        ),
        Op::SquareWave => write(registers, to, [square_wave(a, b)]),
        Op::Dots => write(registers, to, [noise::dots(Vec2::new(a, b))]),
        Op::PointCloud => {
            write(registers, to, shaders.clouds.look_up(d.to_int(), vector, on.active));
        }
        Op::Marble => write(registers, to, noise::marble(a).to_array()),
        Op::BumpSteps => {
            write(registers, to, differential::bump_steps(point, on.footprint).to_array());
        }
        Op::Bump => {
            write(registers, to, differential::bump(point, vector, Vec2::new(d, e)).to_array());
        }
        Op::NormalMap => {
            let normal = differential::normal_map(point, vector, Vec3::new(d, e, f));
            write(registers, to, normal.to_array());
        }
        Op::Literal(_) | Op::Constants(_) | Op::Math(_) | Op::Uv | Op::Position | Op::Vet => {}
        Op::Normal | Op::GeometricNormal | Op::Dpdu | Op::Dpdv | Op::Given(_) => {}
    }
}

#[inline(always)]
fn read<F: Real, const N: usize>(registers: &[F; REGISTERS], instruction: &Instruction) -> [F; N] {
    let mut values = [F::zero(); N];
    for at in 0..N {
        values[at] = registers[usize::from(instruction.inputs[at])];
    }
    values
}

#[inline(always)]
fn write<F: Real, const N: usize>(
    registers: &mut [F; REGISTERS],
    to: &[u8; MAX_OUTPUTS],
    values: [F; N],
) {
    for at in 0..N {
        registers[usize::from(to[at])] = values[at];
    }
}
