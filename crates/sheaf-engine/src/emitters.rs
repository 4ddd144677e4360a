//! The world's emitting faces, as the light tables want them.
//!
//! Invariant: an emitter's `error` covers all that parts its sampled points from the traced surface,
//! so that no shadow ray is blocked by the light that it aims at.

use bytemuck::Zeroable;
use glam::DVec3;
use sheaf_geometry::{Emitting, World};
use sheaf_kernel::motion::Track;
use sheaf_kernel::ray::INDIRECT;
use sheaf_kernel::shader::VARIES;
use sheaf_kernel::surface::{FLIPPED, Facet};
use sheaf_math::{Affine, Vec2, Vec3};
use sheaf_scene::{MaterialId, Scene, Varying};
use sheaf_shading::{Emitter, EmitterShape, Materials, widen};

/// The most motion keys of all emitters together, unless that leaves fewer than two each.
const KEYS: u64 = 1 << 23;

/// Every emitter, in the order of the lights' numbers.
pub fn gather(world: &World, scene: &Scene, materials: &Materials) -> Vec<Emitter> {
    let count = world.emitter_count();
    let (mut emitters, most_keys) =
        (Vec::with_capacity(count as usize), (KEYS / count.max(1)).max(2));
    world.emitters(|emitting| {
        let face = Face {
            world,
            emitting: Emitting { keys: emitting.keys.min(most_keys as usize), ..emitting },
        };
        emitters.push(face.emitter(scene, materials));
    });
    emitters
}

/// About where an emitter is.
pub fn middle(emitter: &Emitter) -> DVec3 {
    match emitter.shape {
        EmitterShape::Triangle { positions: [a, b, c], .. } => widen(a + b + c) / 3.0,
        EmitterShape::Quadric { transform, .. } => transform.translation,
    }
}

struct Face<'a> {
    world: &'a World,
    emitting: Emitting,
}

impl Face<'_> {
    fn emitter(&self, scene: &Scene, materials: &Materials) -> Emitter {
        let (count, hit) = (self.emitting.keys, &self.emitting.hit);
        let time = |step: f32| step / (count as f32 - 1.0);
        let keys: Box<_> = (0..count).map(|step| self.key(time(step as f32))).collect();
        let size = |step: &usize| keys[*step].x.cross(keys[*step].y).dot(keys[*step].z).abs();
        let largest = (0..count)
            .max_by(|a, b| size(a).total_cmp(&size(b)))
            .map_or(0.0, |step| time(step as f32));
        let facet = self.facet(largest);
        let shape = match self.emitting.quadric {
            Some(quadric) => {
                let transform = self.world.view().transform(hit, largest);
                EmitterShape::Quadric { quadric, transform, flipped: facet.flags & FLIPPED != 0 }
            }
            None => EmitterShape::Triangle {
                positions: corners(&facet),
                normal: facet.point().geometric_normal,
                uvs: facet.uvs,
            },
        };
        let between_keys = (1..count)
            .map(|step| time(step as f32 - 0.5))
            .map(|time| self.error(time) + 2.0 * self.stray(&keys, time));
        let id = MaterialId(facet.material);
        let varies = materials.view().materials[id.0 as usize].flags & VARIES != 0;
        let varyings = materials.varyings()[id.0 as usize].iter().filter(|_| varies);
        Emitter {
            shape,
            material: facet.material,
            radiance: materials.mean_emission(id),
            two_sided: scene[id].emission.as_ref().is_some_and(|emission| emission.two_sided),
            error: between_keys
                .filter(|error| error.is_finite())
                .fold(self.error(largest), f32::max),
            reachable: facet.flags & INDIRECT != 0,
            varyings: varyings.map(|varying| self.map(varying, &facet)).collect(),
            keys,
        }
    }

    fn facet(&self, time: f32) -> Facet {
        let mut facet = Facet::zeroed();
        self.world.view().fetch(&self.emitting.hit, Some(time), &mut facet);
        facet
    }

    fn key(&self, time: f32) -> Affine {
        let facet = self.facet(time);
        if self.emitting.quadric.is_some() {
            return facet.transform;
        }
        let ([a, b, c], normal) = (corners(&facet), facet.point().geometric_normal);
        // A face that has collapsed has no say in which side is the front.
        let has_area = (b - a).cross(c - a).dot(normal).abs() > 0.0;
        Affine {
            x: b - a,
            y: c - a,
            z: if has_area { normal } else { Vec3::all(0.0) },
            translation: a,
        }
    }

    /// A light is sampled all over, so it takes the error of its worst corner, or worst direction.
    fn error(&self, time: f32) -> f32 {
        let mut worst = self.facet(time);
        match self.emitting.quadric {
            Some(_) => {
                worst.nesting_reach += 2.0
                    * worst.transform.abs().point(Vec3::all(worst.curvature_radius)).max_component()
            }
            None => worst.weights = Vec2::all(1.0),
        }
        2.0 * worst.point().error
    }

    /// How far from the traced surface the `keys` put it at `time`.
    fn stray(&self, keys: &[Affine], time: f32) -> f32 {
        let (real, blend) =
            (self.key(time), Track { first: 0, count: keys.len() as u32 }.at(keys, time));
        let [x, y, z, shift] = [
            real.x - blend.x,
            real.y - blend.y,
            real.z - blend.z,
            real.translation - blend.translation,
        ]
        .map(Vec3::length);
        match self.emitting.quadric {
            Some(_) => shift + (x + y + z) * self.facet(time).curvature_radius,
            None => shift + x.max(y),
        }
    }

    /// From a sample's place on the face to the `varying` there.
    fn map(&self, varying: &Varying, facet: &Facet) -> Affine {
        let ([a, b, c], none) = (
            self.world.view().at_corners(self.world.wanted(varying), &self.emitting.hit, facet),
            Vec3::all(0.0),
        );
        match (self.emitting.quadric, varying) {
            (None, _) => Affine { x: b - a, y: c - a, z: none, translation: a },
            (Some(_), Varying::ObjectPosition) => Affine::IDENTITY,
            (Some(_), _) => Affine { translation: a, ..Affine::zeroed() },
        }
    }
}

fn corners(facet: &Facet) -> [Vec3; 3] {
    [facet.corner, facet.corner + facet.edges[0], facet.corner + facet.edges[1]]
        .map(|corner| facet.transform.point(corner))
}
