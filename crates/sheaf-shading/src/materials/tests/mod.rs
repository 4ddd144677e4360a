//! Every evaluation here runs on each instruction set, which must agree bit for bit.

mod clouds;
mod images;
mod lattice;
mod lookups;
mod open_pbr;
mod paging;
mod procedural;
mod programs;
mod ptex;
mod relief;

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec2, DVec3, Vec2, Vec3};
use sheaf_kernel::closure::{Closure, Model, Register};
use sheaf_kernel::ray::NONE;
use sheaf_kernel::shader::given::Varying;
use sheaf_kernel::shader::{self, REGISTERS, Shaders};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_math::{Isa, Lanes, Mask, Real, Task, hash};
use sheaf_scene::{
    Asset, Channel, Diagnostics, Emission, Encoding, Image, Interpolation, Mapping, Material,
    MaterialId, Pixels, Relief, Scene, Space, Surface, Texture, Value, Wrap,
};
use sheaf_store::Store;

use super::{ImagePool, Materials};

/// A shading point and its material.
#[derive(Clone, Copy, Debug)]
struct Hit {
    material: MaterialId,
    position: DVec3,
    normal: DVec3,
    dpdu: DVec3,
    dpdv: DVec3,
    uv: DVec2,
    footprint: f64,
    /// The index around the object.
    outer_ior: f32,
    /// With `uv`, it is the first varying, as Ptex reads that.
    face: f32,
}

impl Hit {
    /// On the plane z = 0, whose u and v are x and y.
    fn flat(material: MaterialId, u: f64, v: f64) -> Self {
        let (position, uv) = (DVec3::new(u, v, 0.0), DVec2::new(u, v));
        let [dpdu, dpdv, normal] = DVec3::AXES;
        Self {
            material,
            position,
            normal,
            dpdu,
            dpdv,
            uv,
            footprint: 0.0,
            outer_ior: 1.0,
            face: f32::NAN,
        }
    }

    /// Anywhere within two units of the origin, facing any way.
    fn scattered(material: MaterialId, seed: u32) -> Self {
        let vector =
            |k: u32| DVec3::from([0u32, 1, 2].map(|i| 4.0 * random(seed, 3 * k + i) - 2.0));
        let (dpdu, dpdv) = (vector(1), vector(2));
        let (normal, uv) = (dpdu.cross(dpdv).normalize(), vector(3).truncate());
        Self {
            material,
            position: vector(0),
            normal,
            dpdu,
            dpdv,
            uv,
            footprint: 0.0,
            outer_ior: 1.0,
            face: f32::NAN,
        }
    }

    fn wide(self, footprint: f64) -> Self {
        Self { footprint, ..self }
    }

    fn varying(&self) -> Varying {
        let value = self.uv.as_vec2().extend(self.face).to_array().into();
        Varying { value, slopes: [Vec3::X, Vec3::Y].map(|slope| slope.to_array().into()) }
    }

    fn point(&self) -> SurfacePoint {
        let [position, normal, dpdu, dpdv] = [self.position, self.normal, self.dpdu, self.dpdv]
            .map(|vector| vector.as_vec3().to_array().into());
        let uv = self.uv.as_vec2().to_array().into();
        SurfacePoint { position, error: 0.0, geometric_normal: normal, normal, dpdu, dpdv, uv }
    }
}

fn random(seed: u32, index: u32) -> f64 {
    hash::unit_float::<f32>(hash::combine(hash::mix(seed), index)).into()
}

/// All that a material gives at a hit.
#[derive(Clone, Debug, Default)]
struct Shaded {
    closures: Vec<Closure>,
    registers: Vec<f32>,
    opacity: f32,
    emission: [f32; 3],
    awaits: u32,
}

impl Shaded {
    fn number(&self, register: Register) -> f64 {
        self.registers[usize::from(register)].into()
    }

    fn vector(&self, registers: [Register; 3]) -> DVec3 {
        registers.map(|register| self.number(register)).into()
    }

    fn reflectance(&self) -> DVec3 {
        let Model::Diffuse { reflectance } = self.closures[0].model else { panic!("not diffuse") };
        self.vector(reflectance)
    }

    fn normal(&self) -> DVec3 {
        self.vector(self.closures[0].normal)
    }

    /// The bits of every result. A NaN's differ between devices.
    fn bits(&self) -> Vec<u32> {
        let all = self.registers.iter().chain(&self.emission).chain([&self.opacity]);
        all.map(|value| if value.is_nan() { u32::MAX } else { value.to_bits() }).collect()
    }
}

struct Shade<'a>(Shaders<'a>, &'a [Hit]);

impl Task for Shade<'_> {
    type Output = Vec<Shaded>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<Shaded> {
        let Self(shaders, hits) = self;
        let mut all = Vec::new();
        for hits in hits.chunks(F::WIDTH) {
            let ids: Vec<_> = hits.iter().map(|hit| hit.material.0).collect();
            let points: Vec<_> = hits.iter().map(Hit::point).collect();
            let footprints: Vec<_> = hits.iter().map(|hit| hit.footprint as f32).collect();
            let varyings: Vec<_> = hits.iter().map(Hit::varying).collect();
            let material = shader::Material::<F>::gather(shaders.materials, F::Uint::load(&ids));
            let (point, footprint) = (SurfacePoint::<F>::load(&points), F::load(&footprints));
            let (active, mut registers) = (F::Mask::first(hits.len()), [F::zero(); REGISTERS]);
            let opacity = shaders.opacity(&material, &point, active, &mut registers);
            let emission = shaders.emission(&material, &point, active, &mut registers);
            for (lane, hit) in hits.iter().enumerate() {
                let program = material.surface.lane(lane);
                registers = [F::from(f32::NAN); REGISTERS];
                registers[shader::given::OUTER_INDEX] = hit.outer_ior.into();
                Varying::<F>::load(&varyings).give(0, &mut registers);
                shader::await_nothing(&mut registers);
                let closures =
                    shaders.surface(program, &material, &point, footprint, &mut registers).to_vec();
                all.push(Shaded {
                    closures,
                    registers: registers.lane(lane).to_vec(),
                    opacity: opacity.lane(lane),
                    emission: emission.lane(lane).to_array(),
                    awaits: shader::awaited(&registers).lane(lane),
                });
            }
        }
        all
    }
}

fn compile_at(
    scene: &Scene,
    diagnostics: &Diagnostics,
    anchor: DVec3,
) -> sheaf_scene::Result<Materials> {
    Ok(compile_in_store(scene, diagnostics, anchor)?.0)
}

fn compile_in_store(
    scene: &Scene,
    diagnostics: &Diagnostics,
    anchor: DVec3,
) -> sheaf_scene::Result<(Materials, Arc<Store>)> {
    let mut settings = scene.settings.clone();
    settings.memory = Some(1 << 30);
    settings.debug.pool.get_or_insert(64 << 20);
    // Unless a test has a cache of its own, nothing is kept.
    settings.cache.size = settings.cache.folder.is_none().then_some(0);
    let store = Store::new(&settings, diagnostics)?;
    let images = ImagePool::load(scene, &store, diagnostics)?;
    Ok((Materials::compile(scene, &images, diagnostics, anchor)?, store))
}

fn try_compile(scene: &Scene) -> sheaf_scene::Result<Materials> {
    let mut scene = scene.clone();
    scene.settings.debug.trilinear = true;
    compile_at(&scene, &Diagnostics::default(), DVec3::ZERO)
}

fn shade_with(materials: &Materials, hits: &[Hit]) -> Vec<Shaded> {
    let run = |isa: Isa| materials.resolve(|shaders| isa.run(Shade(shaders, hits))).unwrap();
    let expected = run(Isa::PORTABLE);
    for isa in Isa::all() {
        for (at, got) in run(isa).iter().enumerate() {
            assert_eq!(got.bits(), expected[at].bits(), "{} at {:?}", isa.name(), hits[at]);
        }
    }
    expected
}

fn shade(scene: &Scene, hits: &[Hit]) -> Vec<Shaded> {
    shade_with(&try_compile(scene).unwrap(), hits)
}

/// Checks the reflectance at each hit.
#[track_caller]
fn check(scene: &Scene, hits: &[Hit], tolerance: f64, expected: impl Fn(&Hit) -> DVec3) {
    for (hit, shaded) in hits.iter().zip(shade(scene, hits)) {
        let (got, want) = (shaded.reflectance(), expected(hit));
        assert!(got.abs_diff_eq(want, tolerance), "{got} is not {want} at {hit:?}");
    }
}

fn scatter(material: MaterialId) -> Vec<Hit> {
    (0..100).map(|seed| Hit::scattered(material, seed)).collect()
}

fn add(scene: &mut Scene, surface: Surface) -> MaterialId {
    scene.add_material(Material::new("subject", surface))
}

/// A diffuse material whose reflectance is `texture`.
fn paint(scene: &mut Scene, texture: Texture) -> MaterialId {
    let texture = scene.add_texture(texture);
    add(scene, Surface::diffuse(texture))
}

fn floats(width: u32, height: u32, texel: impl Fn(u32, u32) -> [f32; 4]) -> Image {
    let pixels = (0..width * height).map(|index| texel(index % width, index / width)).collect();
    Image { width, height, has_alpha: false, pixels: Pixels::Floats(pixels) }
}

fn image_texture(scene: &mut Scene, image: Image, wrap: Wrap) -> Texture {
    let image = scene.add_image(Asset::ready("image", image));
    let (interpolation, channel) = (Interpolation::Linear, Channel::Colour);
    let mapping = Mapping::UV;
    Texture::Image { image, mapping, wrap, interpolation, channel, scale: 1.0, invert: false }
}

/// The texture whose red and green are the coordinates of `mapping`.
fn coordinates(mapping: Mapping) -> Texture {
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::X + Vec3::Y].map(Value::from);
    Texture::Bilinear { mapping, corners }
}

/// A similarity that scales by 1.5.
fn tilted() -> DAffine3 {
    let rotation = DQuat::from_scaled_axis(DVec3::new(0.3, -0.7, 0.5));
    DAffine3::from_scale_rotation_translation(
        DVec3::splat(1.5),
        rotation,
        DVec3::new(3.2, -1.4, 0.6),
    )
}
