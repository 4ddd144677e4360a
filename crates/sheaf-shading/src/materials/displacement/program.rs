//! Runs an offset's bytecode over points at rest.
//!
//! Invariant: a point's offset depends on no other point, on no instruction set, and not on which
//! texels were in memory.

use std::sync::Arc;

use bytemuck::Zeroable;
use sheaf_kernel::shader::given::Varying;
use sheaf_kernel::shader::{self, Material, REGISTERS, Shaders, Span, await_nothing};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_math::{Isa, Lanes, MAX_WIDTH, Real, Task, Vec3};
use sheaf_scene::{Displace, Limits, PTEX, Rest, Result};

use crate::materials::Bound;
use crate::materials::clouds::CloudPool;
use crate::materials::images::ImagePool;

/// The points that are run under one lease, and whose texels are pinned together.
const BATCH: usize = 512;

/// A compiled displacement, with all that it reads.
pub struct Program {
    pub bound: Bound,
    pub primvars: Vec<Arc<str>>,
    pub limits: Option<Limits>,
    pub key: [u8; 32],
    pub images: Arc<ImagePool>,
    pub clouds: Arc<CloudPool>,
    pub isa: Isa,
}

impl Displace for Program {
    fn key(&self) -> [u8; 32] {
        self.key
    }

    fn limits(&self) -> Option<Limits> {
        self.limits
    }

    fn primvars(&self) -> &[Arc<str>] {
        &self.primvars
    }

    fn offsets(&self, points: &[Rest], primvars: &[[f32; 3]]) -> Result<Vec<[f32; 3]>> {
        let ((listing, constants), slots) = (&self.bound, self.primvars.len());
        assert_eq!(primvars.len(), points.len() * slots, "each point has every primvar");
        let code = Span { start: 0, end: listing.code.len() as u32 };
        let program = shader::Program { code, closures: Span::default(), colour: listing.colour };
        let shaders = Shaders {
            programs: &[program],
            code: &listing.code,
            constants,
            clouds: self.clouds.view(),
            ..Shaders::default()
        };
        let ptex = self.primvars.iter().position(|name| **name == *PTEX);
        let mut offsets = vec![[0.0; 3]; points.len()];
        for (batch, offsets) in offsets.chunks_mut(BATCH).enumerate() {
            let points = &points[batch * BATCH..][..offsets.len()];
            let primvars = &primvars[batch * BATCH * slots..][..points.len() * slots];
            self.images.resolve(|images| {
                let shaders = Shaders { images, ..shaders };
                self.isa.run(Batch { shaders, points, primvars, ptex, offsets });
            })?;
        }
        Ok(offsets)
    }
}

struct Batch<'a> {
    /// With one program.
    shaders: Shaders<'a>,
    points: &'a [Rest],
    primvars: &'a [[f32; 3]],
    /// Which of the primvars is [`PTEX`].
    ptex: Option<usize>,
    offsets: &'a mut [[f32; 3]],
}

impl Task for Batch<'_> {
    type Output = ();

    #[inline(always)]
    fn run<F: Real>(self) {
        let Self { shaders, points, primvars, ptex, offsets } = self;
        let (slots, material) = (primvars.len() / points.len(), Material::<F>::zeroed());
        let [x, y, z] = shaders.programs[0].colour.map(usize::from);
        let mut registers = [F::zero(); REGISTERS];
        let (mut staged, mut spacings) = ([SurfacePoint::zeroed(); MAX_WIDTH], [0.0; MAX_WIDTH]);
        let mut values = [Varying::zeroed(); MAX_WIDTH];
        // Lanes past the last point repeat it, so they ask for no other texels.
        for (vector, points) in points.chunks(F::WIDTH).enumerate() {
            let (first, count) = (vector * F::WIDTH, points.len());
            for (lane, point) in points.iter().enumerate() {
                (staged[lane], spacings[lane]) = (surface_point(point), point.spacing);
            }
            for slot in 0..slots {
                for (lane, point) in points.iter().enumerate() {
                    let value = primvars[(first + lane) * slots + slot];
                    values[lane] = varying(point, value, ptex == Some(slot));
                }
                Varying::<F>::load(&values[..count]).give(slot, &mut registers);
            }
            let (point, spacing) = (Lanes::load(&staged[..count]), F::load(&spacings[..count]));
            await_nothing(&mut registers);
            shaders.surface(0, &material, &point, spacing, &mut registers);
            [registers[x], registers[y], registers[z]].store(&mut offsets[first..]);
        }
    }
}

#[inline(always)]
fn surface_point(point: &Rest) -> SurfacePoint {
    let (normal, [dpdu, dpdv]) = (point.normal.into(), point.tangents);
    SurfacePoint {
        position: point.position.into(),
        error: 0.0,
        geometric_normal: normal,
        normal,
        dpdu: dpdu.into(),
        dpdv: dpdv.into(),
        uv: point.uv.into(),
    }
}

/// A primvar with the slopes that its lookups are filtered by, where those can be told.
#[inline(always)]
fn varying(point: &Rest, value: [f32; 3], is_ptex: bool) -> Varying {
    let [u, v] = match is_ptex {
        // As if the face were square and lay along u and v: only the filter's size matters.
        true if point.face_size > 0.0 => {
            point.tangents.map(|tangent| Vec3::<f32>::from(tangent).length() / point.face_size)
        }
        // USD reads the texture coordinates themselves as a primvar.
        false if value == [point.uv[0], point.uv[1], 0.0] => [1.0; 2],
        _ => [0.0; 2],
    };
    let slopes = [Vec3::new(u, 0.0, 0.0), Vec3::new(0.0, v, 0.0)];
    Varying { value: value.into(), slopes }
}
