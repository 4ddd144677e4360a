//! The morph weights and joint matrices of a node, at the frame and during the shutter.
//!
//! Invariant: skinned vertices are relative to their first joint's place at the frame, so that
//! they keep their precision far from the origin.

use glam::{DAffine3, DMat4};
use sheaf_scene::{Result, limits};

use super::document::Document;
use super::json::Mesh;
use super::rig::{Rig, affine};

/// The most steps of a mesh within the shutter. Each is a copy of its vertices.
const MOST_STEPS: usize = 32;
const _: () = assert!(MOST_STEPS < limits::MOTION_KEYS);
/// How far a weight may stray from its curve between two poses.
const WEIGHT_TOLERANCE: f64 = 5e-3;

/// What deforms a mesh at one moment.
#[derive(Debug, Default, PartialEq)]
pub struct Stance {
    /// The weight of each morph target. Those past the end are zero.
    pub weights: Vec<f64>,
    /// From the mesh as it was bound, to where each joint takes it; none without a skin.
    pub joints: Vec<DMat4>,
}

/// What deforms the mesh of one node.
#[derive(Default)]
pub struct Deformation {
    /// At the frame.
    pub now: Stance,
    /// At even steps through the shutter; none if nothing changes.
    pub shutter: Vec<Stance>,
    /// For a skin, what takes the place of the node's transform.
    pub anchor: Option<DAffine3>,
    /// Whether it may differ at another frame.
    pub is_animated: bool,
}

impl Deformation {
    /// That of `node`, whose mesh is `mesh`, with the skin `skin`.
    pub fn new(
        document: &Document,
        rig: &Rig,
        node: usize,
        mesh: &Mesh,
        skin: Option<usize>,
    ) -> Result<Self> {
        let joints = skin.map(|skin| joints(document, skin)).transpose()?.unwrap_or_default();
        let anchor = joints.first().map(|&(first, _)| rig.transforms[first].translation);
        let to_anchor = DAffine3::from_translation(-anchor.unwrap_or_default());
        let weights = |time: f64| rig.weights(node, &mesh.weights, time);
        let stance = |time: f64| Stance {
            weights: weights(time),
            joints: joints
                .iter()
                .map(|&(joint, unbind)| (to_anchor * rig.at(joint, time) * unbind).into())
                .collect(),
        };
        let is_animated = rig.morphs(node) || joints.iter().any(|&(joint, _)| rig.moves(joint));
        let (now, mut shutter) = (stance(rig.now), Vec::new());
        if let Some([open, close]) = rig.shutter.filter(|_| is_animated) {
            let time = |part: f64| open + (close - open) * part;
            let motions = joints.iter().filter_map(|&(joint, _)| rig.motion(joint, |it| it));
            let steps = motions.map(|motion| motion.keys().len() - 1).max().unwrap_or(1);
            let steps = steps.max(weight_steps(|part| weights(time(part)))).min(MOST_STEPS);
            shutter = (0..=steps).map(|step| stance(time(step as f64 / steps as f64))).collect();
        }
        document.spend((1 + shutter.len()) * (now.weights.len() + 32 * now.joints.len()))?;
        if shutter.iter().all(|stance| *stance == now) {
            shutter.clear();
        }
        Ok(Self { now, shutter, anchor: anchor.map(DAffine3::from_translation), is_animated })
    }

    /// Whether it leaves the mesh as it is, at every frame.
    pub fn is_none(&self) -> bool {
        !self.is_animated && self.anchor.is_none() && self.now.weights.iter().all(|&it| it == 0.0)
    }

    /// Whether the skin turns the mesh inside out.
    pub fn mirrors(&self) -> bool {
        self.now.joints.first().is_some_and(|joint| joint.determinant() < 0.0)
    }
}

/// The node and the inverse bind matrix of each joint of a skin.
fn joints(document: &Document, index: usize) -> Result<Vec<(usize, DAffine3)>> {
    let skin = document.get(&document.root.skins, "skins", index)?;
    let matrices = skin
        .inverse_bind_matrices
        .map(|it| document.array(it.value(), "inverse bind matrices", 16..=16));
    let matrices = matrices.transpose()?;
    if skin.joints.is_empty() || matrices.as_ref().is_some_and(|it| it.count < skin.joints.len()) {
        return Err(document.error("skins", index, "it needs joints, and a matrix for each"));
    }
    let joints = skin.joints.iter().enumerate().map(|(at, joint)| {
        document.get(&document.root.nodes, "nodes", joint.value())?;
        Ok((joint.value(), matrices.as_ref().map_or(DAffine3::IDENTITY, |it| affine(&it.get(at)))))
    });
    joints.collect()
}

/// The fewest straight steps, a power of two, that follow `weights` from time 0 to time 1.
fn weight_steps(weights: impl Fn(f64) -> Vec<f64>) -> usize {
    let finest: Vec<_> =
        (0..=MOST_STEPS).map(|step| weights(step as f64 / MOST_STEPS as f64)).collect();
    let follows = |steps: &usize| {
        let span = MOST_STEPS / steps;
        (0..MOST_STEPS).all(|at| {
            let (start, part) = (at - at % span, (at % span) as f64 / span as f64);
            let lines =
                finest[start].iter().zip(&finest[start + span]).map(|(a, b)| a + (b - a) * part);
            lines.zip(&finest[at]).all(|(line, curve)| (line - curve).abs() <= WEIGHT_TOLERANCE)
        })
    };
    (0..MOST_STEPS.ilog2()).map(|power| 1 << power).find(follows).unwrap_or(MOST_STEPS)
}
