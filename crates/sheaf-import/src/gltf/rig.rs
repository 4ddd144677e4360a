//! The nodes of a file at the frame, and while the shutter is open.
//!
//! Invariant: each node is evaluated once for each moment, and a still node once in all.

use std::cell::RefCell;
use std::collections::HashMap;

use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};
use sheaf_scene::{Motion, Result, Scene, Up};

use super::animation::{self, Curves, Property};
use super::document::Document;
use crate::Context;

/// A file's nodes, animated and placed in the world.
pub struct Rig<'a> {
    document: &'a Document,
    curves: Curves,
    /// From the file's space to the world.
    pub placement: DAffine3,
    /// The frame, in seconds.
    pub now: f64,
    /// When the shutter opens and closes, in seconds, if anything can move meanwhile.
    pub shutter: Option<[f64; 2]>,
    /// The transform of each node to the world, at the frame.
    pub transforms: Vec<DAffine3>,
    /// For each node whose transform is animated, or inherits one that is, its place in `moving`.
    slots: Vec<Option<usize>>,
    /// Those nodes, parents first.
    moving: Vec<usize>,
    /// Their transforms, by the bits of a time.
    moments: RefCell<HashMap<u64, Vec<DAffine3>>>,
}

impl<'a> Rig<'a> {
    /// Chooses the animations and the frame, and poses every node.
    pub fn new(document: &'a Document, scene: &mut Scene, context: &mut Context) -> Result<Self> {
        let (curves, fps) = (animation::choose(document, context)?, context.request.fps);
        let (mut now, mut shutter) = (0.0, None);
        if let Some(range) = animation::frames(&curves, fps) {
            let frame = context.frame(scene, Some(range));
            now = frame / fps;
            shutter = context.shutter(None).map(|ends| ends.map(|end| (frame + end) / fps));
        }
        let count = document.root.nodes.len();
        let mut rig = Self {
            document,
            curves,
            placement: context.placement(scene, Up::Y, 1.0),
            now,
            shutter,
            transforms: vec![DAffine3::IDENTITY; count],
            slots: vec![None; count],
            moving: Vec::new(),
            moments: RefCell::default(),
        };
        for &node in &document.tree.order {
            let parent = document.tree.parents[node];
            let above = parent.map_or(rig.placement, |parent| rig.transforms[parent]);
            rig.transforms[node] = above * rig.local(node, now);
            let is_driven = [Property::Translation, Property::Rotation, Property::Scale]
                .iter()
                .any(|&property| rig.curves.contains_key(&(node, property)));
            if is_driven || parent.is_some_and(|parent| rig.moves(parent)) {
                rig.slots[node] = Some(rig.moving.len());
                rig.moving.push(node);
            }
        }
        Ok(rig)
    }

    /// The world's units in a metre.
    pub fn scale(&self) -> f64 {
        self.placement.matrix3.x_axis.length()
    }

    /// Whether a node's transform may differ at another time.
    pub fn moves(&self, node: usize) -> bool {
        self.slots[node].is_some()
    }

    /// Whether a node's morph weights may differ at another time.
    pub fn morphs(&self, node: usize) -> bool {
        self.curves.contains_key(&(node, Property::Weights))
    }

    /// The transform of a node to the world at `time`.
    pub fn at(&self, node: usize, time: f64) -> DAffine3 {
        let Some(slot) = self.slots[node] else { return self.transforms[node] };
        self.moments.borrow_mut().entry(time.to_bits()).or_insert_with(|| self.moment(time))[slot]
    }

    /// How `change` of a node's transform varies during the shutter.
    pub fn motion(&self, node: usize, change: impl Fn(DAffine3) -> DAffine3) -> Option<Motion> {
        let [open, close] = self.shutter.filter(|_| self.moves(node))?;
        Motion::sample(|part| change(self.at(node, open + (close - open) * part)))
    }

    /// The weights of a node's morph targets at `time`, where its mesh's own are `defaults`.
    pub fn weights(&self, node: usize, defaults: &[f64], time: f64) -> Vec<f64> {
        match self.curves.get(&(node, Property::Weights)) {
            Some(curve) => (0..curve.lanes).map(|lane| curve.at(time, lane).x).collect(),
            None => self.document.root.nodes[node].weights.as_deref().unwrap_or(defaults).to_vec(),
        }
    }

    /// Whether a node asks to be seen at the frame. Its parents may still hide it.
    pub fn is_visible(&self, node: usize) -> bool {
        match self.curves.get(&(node, Property::Visible)) {
            Some(curve) => curve.at(self.now, 0).x != 0.0,
            None => self.document.root.nodes[node].extensions.visibility.visible != Some(false),
        }
    }

    fn moment(&self, time: f64) -> Vec<DAffine3> {
        let mut transforms = Vec::with_capacity(self.moving.len());
        for &node in &self.moving {
            let above = self.document.tree.parents[node].map_or(self.placement, |parent| {
                self.slots[parent].map_or(self.transforms[parent], |slot| transforms[slot])
            });
            transforms.push(above * self.local(node, time));
        }
        transforms
    }

    fn local(&self, index: usize, time: f64) -> DAffine3 {
        let node = &self.document.root.nodes[index];
        let curves = [Property::Scale, Property::Rotation, Property::Translation]
            .map(|property| self.curves.get(&(index, property)));
        let (scale, rotation, translation) = match node.matrix.as_ref().map(affine) {
            Some(matrix) if curves.iter().all(Option::is_none) => return matrix,
            // An animated node should have no matrix, but the meaning is plain.
            Some(matrix) => matrix.to_scale_rotation_translation(),
            None => (
                node.scale.map_or(DVec3::ONE, DVec3::from),
                node.rotation.map_or(DQuat::IDENTITY, |it| DQuat::from_array(it).normalize()),
                node.translation.into(),
            ),
        };
        DAffine3::from_scale_rotation_translation(
            curves[0].map_or(scale, |curve| curve.at(time, 0).truncate()),
            curves[1].map_or(rotation, |curve| curve.rotation(time)),
            curves[2].map_or(translation, |curve| curve.at(time, 0).truncate()),
        )
    }
}

/// A glTF matrix, which is stored by columns.
pub fn affine(numbers: &[f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(numbers))
}

/// `transform` without scale, shear or mirror. Its Z axis keeps its direction, if it has one.
pub fn rigid(transform: DAffine3) -> DAffine3 {
    let z = transform.matrix3.z_axis.normalize();
    let x = transform.matrix3.y_axis.cross(z).try_normalize();
    let x = x.unwrap_or_else(|| z.any_orthonormal_vector());
    DAffine3::from_mat3_translation(DMat3::from_cols(x, z.cross(x), z), transform.translation)
}
