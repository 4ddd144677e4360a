//! Every offset here is worked out on each instruction set, which must agree bit for bit.

mod limits;
mod normals;
mod offsets;

use std::sync::Arc;

use glam::{DVec3, Vec3};
use sheaf_math::{Isa, hash};
use sheaf_scene::{
    Along, Asset, Channel, Diagnostics, Displace, Displacement, Dressing, Image, ImageId, Input,
    Interpolation, Material, Math, Pixels, Ptex, PtexFace, Rest, Scene, Surface, Texture, Tiles,
    Value, Wrap,
};
use sheaf_store::Store;

use crate::{ImagePool, dressings};

fn random(seed: u32, index: u32) -> f32 {
    hash::unit_float(hash::combine(hash::mix(seed), index))
}

fn load(scene: &Scene) -> Arc<ImagePool> {
    let (mut settings, notes) = (scene.settings.clone(), Diagnostics::default());
    (settings.memory, settings.debug.pool) = (Some(1 << 30), Some(4 << 20));
    settings.cache.size = Some(0);
    ImagePool::load(scene, &Store::new(&settings, &notes).unwrap(), &notes).unwrap()
}

fn dress(scene: &Scene) -> Vec<Dressing> {
    dressings(scene, &load(scene), Isa::best(), &Diagnostics::default()).unwrap()
}

/// The displacement of the last material.
fn last(scene: &Scene) -> Arc<dyn Displace> {
    dress(scene).pop().unwrap().displace.unwrap()
}

/// Adds a grey material with this displacement.
fn displace(scene: &mut Scene, offset: impl Into<Value>, along: Along) -> &mut Displacement {
    scene.add_material(Material::new("subject", Surface::diffuse(0.5)));
    let material = scene.materials.last_mut().unwrap();
    material.displacement.insert(Displacement::new(offset.into(), along))
}

/// The offsets of the last material.
fn offsets(scene: &Scene, points: &[Rest], primvars: &[[f32; 3]]) -> Vec<Vec3> {
    let images = load(scene);
    let mut results = Isa::all().map(|isa| {
        let dressing = dressings(scene, &images, isa, &Diagnostics::default()).unwrap().pop();
        dressing.unwrap().displace.unwrap().offsets(points, primvars).unwrap()
    });
    let first = results.next().unwrap();
    for other in results {
        assert_eq!(bytemuck::cast_slice::<_, u32>(&other), bytemuck::cast_slice::<_, u32>(&first));
    }
    first.into_iter().map(Vec3::from).collect()
}

/// On the plane z = 0, whose u and v are x and y.
fn flat(u: f32, v: f32) -> Rest {
    let [x, y, normal] = Vec3::AXES.map(Into::into);
    Rest { position: [u, v, 0.0], normal, tangents: [x, y], uv: [u, v], ..Rest::default() }
}

/// Anywhere within four units of the origin, facing any way, with skewed tangents of either hand.
fn scattered(seed: u32) -> Rest {
    let vector = |k: u32| Vec3::from([0, 1, 2].map(|at| 8.0 * random(seed, 3 * k + at) - 4.0));
    let normal = vector(1).cross(vector(2)).normalize() * vector(3).z.signum();
    Rest {
        position: vector(0).into(),
        normal: normal.into(),
        tangents: [vector(1).into(), vector(2).into()],
        uv: vector(3).truncate().into(),
        spacing: random(seed, 12).powi(6),
        face_size: 1.0,
    }
}

/// `amplitude sin(direction . position)`.
fn wave(scene: &mut Scene, direction: DVec3, amplitude: impl Into<Value>) -> Value {
    let position = scene.input(Input::ObjectPosition);
    let phase = scene.dot(position, direction.as_vec3());
    let sine = scene.math(Math::Sin, [phase]);
    scene.multiply(sine, amplitude)
}

fn grey_image(scene: &mut Scene, side: u32, texel: impl Fn(u32, u32) -> f32) -> ImageId {
    let pixels = (0..side * side).map(|at| Vec3::splat(texel(at % side, at / side)).extend(1.0));
    let pixels = Pixels::Floats(pixels.map(Into::into).collect());
    scene.add_image(Asset::ready(
        "image",
        Image { width: side, height: side, has_alpha: false, pixels },
    ))
}

fn look_up(scene: &mut Scene, tiles: Tiles, at: Value, wrap: Wrap) -> Value {
    let (interpolation, channel) = (Interpolation::Linear, Channel::Colour);
    scene.node(Texture::Lookup { tiles, at, wrap: [wrap; 2], interpolation, channel })
}

/// A per-face texture of two faces of 16 by 16 texels, each `texel` of its face and its column.
fn ptex(scene: &mut Scene, texel: fn(u32, u32) -> f32) -> Value {
    let face = PtexFace { size_log2: [4; 2], neighbours: [None; 4], is_subface: false };
    let texels = move |face, _: &Diagnostics| {
        Ok(Pixels::Floats(
            (0..256).map(|at| Vec3::splat(texel(face, at % 16)).extend(1.0).into()).collect(),
        ))
    };
    let ptex = Ptex {
        triangles: false,
        has_alpha: false,
        has_tangents: false,
        borders: [Wrap::Clamp; 2],
        faces: vec![face; 2],
        texels: Box::new(texels),
    };
    let ptex = scene.add_ptex(Asset::ready("ptex", ptex));
    scene.node(Texture::Ptex { ptex, channel: Channel::Colour, fallback: 0.0.into() })
}

fn primvar(scene: &mut Scene, name: &str, fallback: f32) -> Value {
    scene.node(Texture::Primvar {
        name: name.into(),
        is_direction: false,
        fallback: fallback.into(),
    })
}
