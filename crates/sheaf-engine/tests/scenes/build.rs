//! The parts that test scenes are made of. +Z is up.

use glam::{DAffine3, DMat3, DVec3, Vec2};
use sheaf_scene::{
    Asset, CacheSettings, Camera, Channel, Content, Emission, Filter, FilterKind, Group, Image,
    ImageId, Interpolation, Light, LightKind, Mapping, Material, Mesh, Object, Pixels, Projection,
    Quadric, Rgb, Scene, Settings, Shape, Surface, Texture, Value, Wrap,
};

/// The reflectance of floors.
pub const FLOOR: f64 = 0.5;

/// An empty scene of 65,536 samples, on one thread, that leaves nothing in the cache.
pub fn stage(camera: Camera) -> Scene {
    let filter = Filter { kind: FilterKind::Box, radius: [0.5; 2] };
    let cache = CacheSettings { folder: None, size: Some(0) };
    let settings = Settings {
        resolution: [32, 32],
        spp: 64,
        filter,
        threads: Some(1),
        cache,
        ..Settings::default()
    };
    Scene { camera: Some(camera), settings, ..Scene::default() }
}

/// An orthographic camera that looks down from this height, on a square of this half width.
pub fn overhead(height: f64, scale: f64) -> Camera {
    Camera::new(
        shift(0.0, 0.0, height) * stretch(1.0, 1.0, -1.0),
        Projection::Orthographic { scale },
    )
}

pub fn perspective(eye: DVec3, target: DVec3, fov: f64) -> Camera {
    let ahead = (target - eye).normalize();
    let right = ahead.cross(DVec3::Z).normalize();
    let axes = DMat3::from_cols(right, right.cross(ahead), ahead);
    let transform = DAffine3::from_mat3_translation(axes, eye);
    Camera { transform, projection: Projection::Perspective { fov }, ..overhead(0.0, 1.0) }
}

/// A stage whose pixels all look down through the origin, from just above it.
pub fn probe() -> Scene {
    stage(overhead(0.05, 1e-3))
}

/// A probe of the direct light on a floor.
pub fn floor() -> Scene {
    let mut scene = probe();
    scene.settings.max_depth = 1;
    add(&mut scene, mesh(square()), diffuse(FLOOR as f32), shift(0.25, 0.0, 0.0));
    scene
}

pub fn shift(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::new(x, y, z))
}

pub fn stretch(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_scale(DVec3::new(x, y, z))
}

/// Half a turn, after which a square or a disk faces down.
pub fn upside_down() -> DAffine3 {
    stretch(1.0, -1.0, -1.0)
}

/// From -1 to 1 in x and y, facing +Z.
pub fn square() -> Mesh {
    let uvs = vec![[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
    let positions = uvs.iter().map(|[u, v]| [2.0 * u - 1.0, 2.0 * v - 1.0, 0.0]).collect();
    Mesh { positions, uvs, triangles: vec![[0, 1, 2], [0, 2, 3]], ..Mesh::default() }
}

/// The same, cut into `side` by `side` cells.
pub fn sheet(side: u32) -> Mesh {
    let along = |step: u32| step as f32 / side as f32;
    let uvs: Vec<_> =
        (0..(side + 1).pow(2)).map(|at| [along(at % (side + 1)), along(at / (side + 1))]).collect();
    let positions = uvs.iter().map(|[u, v]| [2.0 * u - 1.0, 2.0 * v - 1.0, 0.0]).collect();
    let cell = |low: u32| [[low, low + 1, low + side + 2], [low, low + side + 2, low + side + 1]];
    let triangles = (0..side * side).flat_map(|at| cell(at + at / side)).collect();
    Mesh { positions, uvs, triangles, ..Mesh::default() }
}

/// From -1 to 1 on each axis, facing out.
pub fn cube() -> Mesh {
    let corner = |number: u32| [1, 2, 4].map(|bit| if number & bit == 0 { -1.0 } else { 1.0 });
    let faces =
        [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let triangles = faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
    Mesh { positions: (0..8).map(corner).collect(), triangles, ..Mesh::default() }
}

pub fn mesh(mesh: Mesh) -> Shape {
    Shape::Mesh(Asset::ready("mesh.ply", mesh))
}

pub fn sphere(radius: f32) -> Shape {
    Shape::Quadric(Quadric::sphere(radius))
}

pub fn disk(radius: f32) -> Shape {
    Shape::Quadric(Quadric::disk(radius))
}

pub fn material(surface: Surface) -> Material {
    Material::new("material", surface)
}

pub fn diffuse(reflectance: impl Into<Value>) -> Material {
    material(Surface::diffuse(reflectance))
}

/// Smooth glass, which does not nest.
pub fn glass(ior: f32) -> Material {
    material(Surface::Dielectric { ior: ior.into(), roughness: sheaf_scene::Roughness::alpha(0.0) })
}

/// The material, with its front emitting a radiance of 1 times `pattern`.
pub fn glowing(material: Material, pattern: impl Into<Value>) -> Material {
    let emission = Emission::new(Rgb::ONE, pattern, false);
    Material { emission: Some(emission), ..material }
}

/// Black, with its front emitting a radiance of 1.
pub fn lamp() -> Material {
    glowing(diffuse(0.0), 1.0)
}

/// Black, and stopping this share of rays.
pub fn veil(opacity: impl Into<Value>) -> Material {
    Material { opacity: opacity.into(), ..diffuse(0.0) }
}

/// Places a new shape in the world.
pub fn add(
    scene: &mut Scene,
    shape: Shape,
    material: Material,
    transform: DAffine3,
) -> &mut Object {
    let (shape, material) = (scene.add_shape(shape), scene.add_material(material));
    scene.objects.push_mut(Object::surface("object", transform, shape, material))
}

/// Swaps a surface's front and back.
pub fn flip(object: &mut Object) {
    if let Content::Surface { flipped, .. } = &mut object.content {
        *flipped = !*flipped;
    }
}

/// Replaces the objects from `first` on by instances of their group.
pub fn instance(scene: &mut Scene, first: usize, transforms: &[DAffine3]) {
    let objects = scene.objects.split_off(first);
    let group = scene.add_group(Group { objects });
    scene.objects.extend(transforms.iter().map(|&at| Object::instance("instance", at, group)));
}

/// Adds a light of strength 1.
pub fn light(scene: &mut Scene, kind: LightKind) -> &mut Light {
    scene.lights.push_mut(Light::new("light", Rgb::ONE, kind))
}

pub const DOME: LightKind = LightKind::Dome { image: None };

pub fn image(
    scene: &mut Scene,
    [width, height]: [u32; 2],
    grey: impl Fn(u32, u32) -> f32,
) -> ImageId {
    let greys = (0..width * height).map(|at| grey(at % width, at / width));
    let pixels = Pixels::Floats(greys.map(|grey| [grey, grey, grey, 1.0]).collect());
    scene.add_image(Asset::ready("image.exr", Image { width, height, has_alpha: false, pixels }))
}

pub fn image_texture(scene: &mut Scene, image: ImageId, interpolation: Interpolation) -> Value {
    let (mapping, wrap, channel) = (Mapping::UV, Wrap::Repeat, Channel::Colour);
    let (scale, invert) = (1.0, false);
    scene
        .add_texture(Texture::Image { image, mapping, wrap, interpolation, channel, scale, invert })
        .into()
}

/// A board of `cells` by `cells` over the unit square.
pub fn checker(scene: &mut Scene, cells: f32, a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let mapping = Mapping::Uv { scale: Vec2::splat(cells), offset: Vec2::ZERO };
    scene.add_texture(Texture::Checker { mapping, a: a.into(), b: b.into() }).into()
}

/// The share of the cosine-weighted sky at the origin that a convex polygon covers (Lambert 1760).
pub fn form_factor(corners: [DVec3; 4]) -> f64 {
    let edge = |at: usize| {
        let (a, b) = (corners[at], corners[(at + 1) % 4]);
        a.angle_between(b) * a.cross(b).normalize().z
    };
    (0..4).map(edge).sum::<f64>().abs() / std::f64::consts::TAU
}

/// The radiance of a floor at the origin under a placed [`square`] of radiance 1.
pub fn under_square(transform: DAffine3) -> f64 {
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    FLOOR * form_factor(corners.map(|[x, y]| transform.transform_point3(DVec3::new(x, y, 0.0))))
}

/// A unit sphere of `8 rings²` triangles, with normals.
pub fn ball(rings: u32) -> Mesh {
    let mut mesh = sheet(2 * rings);
    for (position, &[u, v]) in mesh.positions.iter_mut().zip(&mesh.uvs) {
        let (z, (sin, cos)) =
            (-(std::f32::consts::PI * v).cos(), (std::f32::consts::TAU * u.fract()).sin_cos());
        let across = (1.0 - z * z).sqrt();
        *position = [across * cos, across * sin, z];
    }
    Mesh { normals: mesh.positions.clone(), ..mesh }
}
