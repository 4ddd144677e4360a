//! Meshes made from primitives: morphed, then skinned (glTF 2.0, sections 3.7.2.2 and 3.7.3).
//!
//! Invariant: v runs up in every set of texture coordinates that leaves here. glTF's runs down.

use glam::{DMat3, DMat4, DVec3, DVec4, Vec4Swizzles};
use sheaf_scene::{Mesh, Pose, Primvar};

use super::deformation::{Deformation, Stance};
use super::primitive::Primitive;

/// The texture coordinates that are a mesh's own. Other sets are primvars.
pub const UV: &str = "TEXCOORD_0";
/// The primvar of colours that multiply the base colour.
pub const COLOUR: &str = "COLOR_0";
/// The primvars of the directions in which a normal map's red and green point.
///
/// The second stands in for glTF's sign: unlike a sign, it follows a mirrored instance.
pub const FRAME: [&str; 2] = ["TANGENT", "BITANGENT"];

/// The primvar for the fourth number of the attribute `name`.
pub fn alpha_of(name: &str) -> String {
    format!("{name}_ALPHA")
}

/// The mesh of `primitive` at the frame, with its poses during the shutter.
pub fn build(primitive: &Primitive, deformation: &Deformation) -> Mesh {
    let posed = Posed { primitive, stance: &deformation.now };
    let Pose { positions, normals } = posed.pose();
    let mut mesh = Mesh { positions, normals, triangles: primitive.triangles(), ..Mesh::default() };
    mesh.poses =
        deformation.shutter.iter().map(|stance| Posed { primitive, stance }.pose()).collect();
    for (name, array) in &primitive.attributes {
        let mut add =
            |name: &str, values| mesh.primvars.push(Primvar { name: name.into(), values });
        let values = || posed.morphed(name);
        let upright = |uv: DVec4| [uv.x as f32, (1.0 - uv.y) as f32];
        match name.as_str() {
            "POSITION" | "NORMAL" => {}
            "TANGENT" => {
                FRAME.into_iter().zip(posed.frame()).for_each(|(name, values)| add(name, values))
            }
            UV => (mesh.uvs, mesh.uv_name) = (values().map(upright).collect(), Some(UV.into())),
            _ if name.starts_with("TEXCOORD") => {
                add(name, values().map(upright).map(|[u, v]| [u, v, 0.0]).collect());
            }
            _ if array.width == 1 => add(name, values().map(|it| narrow(it.xxx())).collect()),
            _ => {
                add(name, values().map(|it| narrow(it.xyz())).collect());
                if array.width == 4 {
                    add(&alpha_of(name), values().map(|it| narrow(it.www())).collect());
                }
            }
        }
    }
    mesh
}

fn narrow(vector: DVec3) -> [f32; 3] {
    vector.as_vec3().into()
}

/// A primitive at one moment.
struct Posed<'a> {
    primitive: &'a Primitive,
    stance: &'a Stance,
}

impl Posed<'_> {
    fn pose(&self) -> Pose {
        let (mut pose, mut normals) = (Pose::default(), self.morphed("NORMAL"));
        for (vertex, position) in self.morphed("POSITION").enumerate() {
            let skin = self.skin(vertex);
            let position = skin.map_or(position, |skin| skin * position.with_w(1.0));
            pose.positions.push(narrow(position.xyz()));
            if let Some(normal) = normals.next().map(DVec4::truncate) {
                let normal =
                    skin.map_or(normal, |skin| turn_normal(DMat3::from_mat4(skin), normal));
                pose.normals.push(narrow(normal.normalize_or_zero()));
            }
        }
        pose
    }

    /// The values of [`FRAME`].
    fn frame(&self) -> [Vec<[f32; 3]>; 2] {
        let mut frame = [Vec::new(), Vec::new()];
        for (vertex, (tangent, normal)) in
            self.morphed("TANGENT").zip(self.morphed("NORMAL")).enumerate()
        {
            let skin = self.skin(vertex).map_or(DMat3::IDENTITY, DMat3::from_mat4);
            let bitangent = normal.xyz().cross(tangent.xyz()) * tangent.w.signum();
            for (values, direction) in frame.iter_mut().zip([tangent.xyz(), bitangent]) {
                values.push(narrow((skin * direction).normalize_or_zero()));
            }
        }
        frame
    }

    /// An attribute at each vertex, with its morph targets added; nothing if there is none.
    fn morphed(&self, name: &str) -> impl Iterator<Item = DVec4> {
        let targets = self.primitive.targets.iter().zip(&self.stance.weights);
        let active = targets.filter(|(_, weight)| **weight != 0.0);
        let active: Vec<_> =
            active.filter_map(|(target, &weight)| Some((target.get(name)?, weight))).collect();
        let base = self.primitive.attributes.get(name).into_iter().flat_map(|array| array.iter());
        base.enumerate().map(move |(vertex, value)| {
            let offsets =
                active.iter().map(|(array, weight)| DVec4::from(array.get(vertex)) * *weight);
            DVec4::from(value) + offsets.sum::<DVec4>()
        })
    }

    /// The blend of the joints of a vertex, if there is a skin.
    fn skin(&self, vertex: usize) -> Option<DMat4> {
        let matrices = &self.stance.joints;
        let first = *matrices.first()?;
        let (mut sum, mut total) = (DMat4::ZERO, 0.0);
        for [joints, weights] in &self.primitive.influences {
            for (joint, weight) in joints.get::<4>(vertex).into_iter().zip(weights.get::<4>(vertex))
            {
                if weight != 0.0 {
                    sum += matrices[joint as usize] * weight;
                    total += weight;
                }
            }
        }
        // Rounded weights miss a sum of 1. A vertex with none goes with the first joint.
        Some(if total == 0.0 { first } else { sum / total })
    }
}

/// The direction of the inverse transpose times `normal`, by cofactors, which need no division.
fn turn_normal(matrix: DMat3, normal: DVec3) -> DVec3 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * normal * matrix.determinant().signum()
}
