//! Texture coordinates and their filter widths, as graph nodes.
//!
//! Invariant: the anchor joins a texture's transform in `f64`, before anything is rounded.

use std::f32::consts::{PI, TAU};

use glam::DVec3;
use sheaf_kernel::shader::given::VIEW;
use sheaf_kernel::shader::{Math, Op};
use sheaf_scene::{Input, Mapping, REST_POSITION, Space, Varying};

use super::graph::{Graph, Pose, Wire};

/// Where textures are evaluated.
#[derive(Clone, Copy)]
pub struct Site {
    anchor: DVec3,
    position: [Wire; 3],
    uv: [Wire; 2],
    /// Otherwise every width is zero, and nothing depends on the ray.
    pub filtered: bool,
    /// The axis along which it lies beside the shading point, and how far.
    shift: Option<(usize, Wire)>,
}

/// Coordinates, and how much each changes across the footprint.
pub struct Coordinates<const N: usize> {
    pub at: [Wire; N],
    pub width: [Wire; N],
}

/// Whether a pattern repeats every two units, so that whole periods can leave its translation.
#[derive(Clone, Copy, PartialEq)]
pub enum Periodic {
    Yes,
    No,
}

impl Site {
    /// The shading point.
    pub fn new(graph: &mut Graph, anchor: DVec3, filtered: bool) -> Self {
        let (position, uv) = (graph.apply(Op::Position, &[]), graph.apply(Op::Uv, &[]));
        Self { anchor, position, uv, filtered, shift: None }
    }

    /// The point `step` further along u, for axis 0, or along v.
    pub fn shifted(mut self, graph: &mut Graph, axis: usize, step: Wire) -> Self {
        let tangent: [Wire; 3] = graph.apply([Op::Dpdu, Op::Dpdv][axis], &[]);
        for (position, tangent) in self.position.iter_mut().zip(tangent) {
            *position = graph.math(Math::MultiplyAdd, [tangent, step, *position]);
        }
        self.uv[axis] = graph.math(Math::Add, [self.uv[axis], step]);
        Self { shift: Some((axis, step)), ..self }
    }

    /// Something about the point.
    pub fn input(&self, graph: &mut Graph, input: Input) -> [Wire; 3] {
        let at_rest = graph.pose == Pose::Rest;
        let op = match input {
            Input::ObjectPosition if at_rest => return self.position,
            Input::ObjectAxis(axis) if at_rest => {
                return [0, 1, 2].map(|at| graph.literal(f32::from(at == axis)));
            }
            Input::Random if at_rest => return [graph.literal(0.5); 3],
            Input::View if at_rest => Op::Normal,
            // So that a pattern lines up with a displacement that the same expression drives.
            Input::ObjectPosition if graph.pose == Pose::Displaced => {
                let [rest, own] = [Varying::Primvar(REST_POSITION.into()), Varying::ObjectPosition]
                    .map(|varying| self.varying(graph, varying));
                return [0, 1, 2].map(|axis| graph.math(Math::OrElse, [rest[axis], own[axis]]));
            }
            Input::Position => {
                let anchor = self.anchor.as_vec3().to_array().map(|axis| graph.literal(axis));
                return [0, 1, 2]
                    .map(|axis| graph.math(Math::Add, [self.position[axis], anchor[axis]]));
            }
            Input::Uv => return [self.uv[0], self.uv[1], graph.literal(0.0)],
            Input::ObjectPosition => return self.varying(graph, Varying::ObjectPosition),
            Input::ObjectAxis(axis) => return self.varying(graph, Varying::ObjectAxis(axis)),
            Input::Random => return self.varying(graph, Varying::Random),
            Input::Normal if self.filtered => return graph.normal(),
            Input::View if self.filtered => Op::Given(VIEW as u16),
            Input::Normal | Input::View | Input::GeometricNormal => Op::GeometricNormal,
            Input::Dpdu => Op::Dpdu,
            Input::Dpdv => Op::Dpdv,
        };
        graph.apply(op, &[])
    }

    /// What the geometry holds at the point.
    pub fn varying(&self, graph: &mut Graph, varying: Varying) -> [Wire; 3] {
        let first = graph.register_of(varying);
        let value: [Wire; 3] = graph.apply(Op::Given(first), &[]);
        let Some((axis, step)) = self.shift else { return value };
        let slope: [Wire; 3] = graph.apply(Op::Given(first + 3 + 3 * axis as u16), &[]);
        [0, 1, 2].map(|at| graph.math(Math::MultiplyAdd, [slope[at], step, value[at]]))
    }

    /// The point in a texture's own space.
    pub fn solid(&self, graph: &mut Graph, space: Space, periodic: Periodic) -> Coordinates<3> {
        let (at, rows) = self.transformed(graph, space, periodic);
        Coordinates { at, width: rows.map(|gradient| self.width(graph, gradient)) }
    }

    /// The point's two coordinates under `mapping`.
    pub fn flat(&self, graph: &mut Graph, mapping: Mapping, periodic: Periodic) -> Coordinates<2> {
        match mapping {
            _ if mapping == Mapping::UV => {
                let width = if self.filtered {
                    graph.apply(Op::UvWidth, &[])
                } else {
                    [graph.literal(0.0); 2]
                };
                Coordinates { at: self.uv, width }
            }
            Mapping::Uv { scale, offset } => {
                let at = [0, 1].map(|axis| {
                    let [scale, offset] = [scale, offset].map(|pair| graph.parameter(pair[axis]));
                    (graph.math(Math::MultiplyAdd, [self.uv[axis], scale, offset]), scale)
                });
                let width = [0, 1].map(|axis| {
                    if !self.filtered {
                        return graph.literal(0.0);
                    }
                    let unscaled = graph.apply::<2>(Op::UvWidth, &[])[axis];
                    let signed = graph.multiply(unscaled, at[axis].1);
                    graph.math(Math::Abs, [signed])
                });
                Coordinates { at: at.map(|(at, _)| at), width }
            }
            Mapping::Planar(space) => {
                let Coordinates { at: [s, t, _], width: [ds, dt, _] } =
                    self.solid(graph, space, periodic);
                Coordinates { at: [s, t], width: [ds, dt] }
            }
            Mapping::Cylindrical(space) => {
                let (p, rows) = self.transformed(graph, space, Periodic::No);
                let (angle, gradient) = azimuth(graph, p);
                let s = graph.affine(angle, 1.0 / TAU, 0.5);
                let ds = self.angle_width(graph, rows, gradient, TAU);
                Coordinates { at: [s, p[2]], width: [ds, self.width(graph, rows[2])] }
            }
            Mapping::Spherical(space) => {
                let (p, rows) = self.transformed(graph, space, Periodic::No);
                let (theta, theta_gradient) = polar_angle(graph, p);
                let s = graph.affine(theta, 1.0 / PI, 0.0);
                // Measured from -X and moved on by half a turn, the angle runs from 0 to 1.
                let [x, y] = [p[0], p[1]].map(|axis| graph.affine(axis, -1.0, 0.0));
                let phi = graph.math(Math::Atan2, [y, x]);
                let t = graph.affine(phi, 1.0 / TAU, 0.5);
                let (_, phi_gradient) = azimuth(graph, p);
                let ds = self.angle_width(graph, rows, theta_gradient, PI);
                let dt = self.angle_width(graph, rows, phi_gradient, TAU);
                Coordinates { at: [s, t], width: [ds, dt] }
            }
        }
    }

    /// The point in `space`, and the gradient in the world of each of its coordinates.
    fn transformed(
        &self,
        graph: &mut Graph,
        Space(space): Space,
        periodic: Periodic,
    ) -> ([Wire; 3], [[Wire; 3]; 3]) {
        let mut origin = space.transform_point3(self.anchor);
        if periodic == Periodic::Yes {
            origin -= 2.0 * (origin / 2.0).round();
        }
        let rows = [0, 1, 2]
            .map(|axis| space.matrix3.row(axis).as_vec3().to_array().map(|x| graph.parameter(x)));
        let at = [0, 1, 2].map(|axis| {
            let inputs =
                [graph.dot(rows[axis], self.position), graph.parameter(origin[axis] as f32)];
            graph.math(Math::Add, inputs)
        });
        (at, rows)
    }

    fn width(&self, graph: &mut Graph, gradient: [Wire; 3]) -> Wire {
        if self.filtered { graph.apply::<1>(Op::Width, &gradient)[0] } else { graph.literal(0.0) }
    }

    /// The width of an angle over `range`, given the angle's gradient in the texture's space.
    fn angle_width(
        &self,
        graph: &mut Graph,
        rows: [[Wire; 3]; 3],
        gradient: [Wire; 3],
        range: f32,
    ) -> Wire {
        let in_world = [0, 1, 2].map(|axis| graph.dot(rows.map(|row| row[axis]), gradient));
        let width = self.width(graph, in_world);
        graph.affine(width, 1.0 / range, 0.0)
    }
}

/// The signed angle about +Z, and its gradient.
fn azimuth(graph: &mut Graph, [x, y, _]: [Wire; 3]) -> (Wire, [Wire; 3]) {
    let squared = graph.dot([x, y], [x, y]);
    let tangent = [graph.affine(y, -1.0, 0.0), x];
    let [dx, dy] = tangent.map(|axis| graph.math(Math::Divide, [axis, squared]));
    (graph.math(Math::Atan2, [y, x]), [dx, dy, graph.literal(0.0)])
}

/// The angle from +Z, and its gradient.
fn polar_angle(graph: &mut Graph, p @ [x, y, z]: [Wire; 3]) -> (Wire, [Wire; 3]) {
    let squared = graph.dot([x, y], [x, y]);
    let radius = graph.math(Math::Sqrt, [squared]);
    let cotangent = graph.math(Math::Divide, [z, radius]);
    let tangent = [
        graph.multiply(x, cotangent),
        graph.multiply(y, cotangent),
        graph.affine(radius, -1.0, 0.0),
    ];
    let squared = graph.dot(p, p);
    let gradient = tangent.map(|axis| graph.math(Math::Divide, [axis, squared]));
    (graph.math(Math::Atan2, [radius, z]), gradient)
}
