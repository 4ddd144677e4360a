//! A scene's volumes with their grids converted, and the space of cells that each is bounded in.
//!
//! Invariant: outside its corners a volume neither absorbs nor emits, at any time.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, I64Vec3, UVec3, Vec3};
use sheaf_scene::{Corners, Diagnostics, Error, MediumId, Result, Scene, Volume};
use sheaf_store::Store;

use super::bricks::{Bricks, Reading};
use super::placing::{self, Placed};
use super::roles::Roles;
use crate::materials::images::convert::{Reordered, convert_all};
use crate::materials::media::Recipes;

/// The cells along each side of a box that programs vary.
const BOX_CELLS: f64 = 32.0;
/// How far a velocity may blur a volume, over its width.
const LONGEST_BLUR: f64 = 1.0;
/// The most cells of one volume, in all and along one side.
const CELLS: [f64; 2] = [(1 << 22) as f64, (1 << 13) as f64];

/// A grid whose pages the store knows.
pub struct Stored {
    /// Without its tables, which are in [`Volumes::tables`] from `root` on.
    pub bricks: Bricks,
    pub root: u32,
    pub first_page: u32,
}

/// A stored grid, and the transform from its voxels' coordinates to a volume's space.
pub type Use = (usize, DAffine3);

/// A volume full of a medium, wherever it is placed.
pub struct Body {
    pub medium: MediumId,
    pub density: Option<Use>,
    pub primvars: Vec<(Arc<str>, Use)>,
    pub velocity: Option<Use>,
    /// From a velocity to the cells that it crosses while the shutter is open.
    pub drift: DMat3,
    /// The time in the shutter of its grids.
    pub moment: f64,
    /// The most cells that anything drifts from there.
    pub blur: DVec3,
    /// [`Roles::is_rooted`].
    pub is_rooted: bool,
    /// From its cells to its own space.
    pub from_cells: DAffine3,
    /// In cells.
    pub corners: [DVec3; 2],
    /// Where its first cell is among the ranges of its density, and how many of those a cell spans.
    pub ranges: (I64Vec3, i64),
}

impl Body {
    /// Its cells along each axis.
    pub fn size(&self) -> UVec3 {
        self.corners[1].ceil().as_uvec3()
    }
}

/// The volumes of a scene.
#[derive(Default)]
pub struct Volumes {
    pub(super) grids: Vec<Stored>,
    pub(super) tables: Vec<u32>,
    pub(super) bodies: Vec<Body>,
    /// Each instance, with its body.
    pub(super) placed: Vec<(usize, Placed)>,
}

impl Volumes {
    /// Gives `store` the pages of every grid that a medium reads. Those that are not in its cache are
    /// converted, in parallel and within its budget.
    ///
    /// # Errors
    /// If a grid cannot be read, or one that a medium names is not there.
    pub fn load(scene: &Scene, store: &Store, diagnostics: &Diagnostics) -> Result<Self> {
        let mut instances = placing::all(scene, diagnostics)?;
        let sides =
            scene.materials.iter().flat_map(|material| [material.medium, material.outer_medium]);
        let mut filling: Vec<_> = sides.chain([scene.camera_medium]).flatten().collect();
        filling.sort_unstable();
        filling.dedup();
        for medium in filling {
            if let Some((volume, transform)) = scene[medium].volume {
                instances.push((
                    volume,
                    medium,
                    Placed::new(scene[medium].name.clone(), transform, Recipes::filling(medium)),
                ));
            }
        }

        let mut pairs: Vec<_> =
            instances.iter().map(|&(volume, medium, _)| (volume, medium)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let roles: Vec<_> = pairs
            .iter()
            .map(|&(volume, medium)| Roles::new(scene, &scene[volume], &scene[medium], diagnostics))
            .collect::<Result<_>>()?;
        let (mut assets, mut numbers) = (Vec::new(), HashMap::new());
        for (&(volume, _), roles) in pairs.iter().zip(&roles) {
            for grid in roles
                .primvars
                .iter()
                .map(|&(_, grid)| grid)
                .chain(roles.density)
                .chain(roles.velocity)
            {
                let is_density = roles.density == Some(grid);
                numbers.entry((volume, grid, is_density)).or_insert_with(|| {
                    assets.push(Reading::asset(&scene[volume].grids[grid].0.grid, is_density));
                    assets.len() - 1
                });
            }
        }
        let (mut volumes, mut stored) = (Self::default(), vec![0; assets.len()]);
        for converted in convert_all(&assets, &vec![true; assets.len()], store, diagnostics) {
            let converted = converted?;
            converted.ids.iter().for_each(|&id| stored[id] = volumes.grids.len());
            let (count, name) = (converted.volume.pages(), assets[converted.ids[0]].name());
            converted.summary.report(name, diagnostics);
            let source = Reordered { volume: converted.volume, order: (0..count).collect() };
            volumes.add_grid(name, converted.summary, store.register(Arc::new(source), count)?)?;
        }

        let mut bodies = HashMap::new();
        for (&(volume, medium), roles) in pairs.iter().zip(&roles) {
            let used = |grid: usize| {
                let number = stored[numbers[&(volume, grid, roles.density == Some(grid))]];
                (number, scene[volume].grids[grid].1 * volumes.grids[number].bricks.transform())
            };
            let body = volumes.body(scene, (&scene[volume], medium), roles, (used, diagnostics));
            if body.is_none() {
                diagnostics.warn(&scene[volume].name, "the volume is empty");
            }
            bodies.insert((volume, medium), body.map(|body| volumes.add_body(body)));
        }
        for (volume, medium, placed) in instances {
            bodies[&(volume, medium)]
                .into_iter()
                .for_each(|body| volumes.place(body, placed.clone(), diagnostics));
        }
        Ok(volumes)
    }

    fn add_grid(&mut self, name: &str, mut bricks: Bricks, first_page: u32) -> Result<()> {
        let (root, tables) = (self.tables.len(), std::mem::take(&mut bricks.tables));
        if root + tables.len() > i32::MAX as usize {
            return Err(Error::at(name, "the scene's grids have too many leaves in all"));
        }
        self.tables.extend(tables);
        self.tables[root..][..bricks.roots() * bricks.channels]
            .iter_mut()
            .for_each(|node| *node += root as u32);
        self.grids.push(Stored { bricks, root: root as u32, first_page });
        Ok(())
    }

    fn add_body(&mut self, body: Body) -> usize {
        self.bodies.push(body);
        self.bodies.len() - 1
    }

    fn place(&mut self, body: usize, placed: Placed, diagnostics: &Diagnostics) {
        let Body { from_cells, corners, .. } = self.bodies[body];
        let is_within = |key: &DAffine3| {
            corners
                .mapped(&(*key * from_cells))
                .iter()
                .all(|corner| corner.abs().cmplt(DVec3::splat(1e15)).all())
        };
        let is_usable = |key: &DAffine3| {
            (*key * from_cells)
                .matrix3
                .inverse()
                .to_cols_array()
                .iter()
                .all(|entry| entry.abs() < 1e15)
        };
        if placed.keys.iter().all(is_within) && placed.keys.iter().any(is_usable) {
            self.placed.push((body, placed));
        } else {
            diagnostics.warn(
                &placed.name,
                "a volume whose transform is singular or out of range is left out",
            );
        }
    }

    /// Adds a box of the world that is full of `medium` to rays that are in the medium `gate`.
    pub(super) fn add_box(
        &mut self,
        scene: &Scene,
        (medium, gate): (MediumId, u32),
        corners: [DVec3; 2],
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let name = scene[medium].name.clone();
        let volume = Volume {
            name: name.clone(),
            grids: Vec::new(),
            clip: Some(corners),
            shutter: [0.0; 2],
        };
        let roles = Roles::new(scene, &volume, &scene[medium], diagnostics)?;
        if let Some(body) = self.body(
            scene,
            (&volume, medium),
            &roles,
            (|_| unreachable!("it has no grids"), diagnostics),
        ) {
            let body = self.add_body(body);
            self.place(body, Placed::new(name, DAffine3::IDENTITY, gate), diagnostics);
        }
        Ok(())
    }

    /// The body of a volume, unless it is empty.
    fn body(
        &self,
        scene: &Scene,
        (volume, medium): (&Volume, MediumId),
        roles: &Roles,
        (used, diagnostics): (impl Fn(usize) -> Use, &Diagnostics),
    ) -> Option<Body> {
        let (own, density, velocity) =
            (&scene[medium], roles.density.map(&used), roles.velocity.map(&used));
        let primvars: Vec<_> =
            roles.primvars.iter().map(|(name, grid)| (name.clone(), used(*grid))).collect();
        // The space of the density's ranges, or else of a box's cells.
        let (base, mut corners) = match density {
            Some((grid, place)) => {
                let ranges = &self.grids[grid].bricks.ranges;
                let from_ranges =
                    DAffine3::from_translation(I64Vec3::from(ranges.origin).as_dvec3())
                        * DAffine3::from_scale(DVec3::splat(ranges.side as f64));
                (place * from_ranges, Corners::EMPTY)
            }
            None => {
                let [min, max] = volume.clip.filter(Corners::is_solid)?;
                let cells = if own.values().iter().all(|value| value.constant().is_some()) {
                    1.0
                } else {
                    BOX_CELLS
                };
                (
                    DAffine3::from_translation(min) * DAffine3::from_scale((max - min) / cells),
                    [DVec3::ZERO, DVec3::splat(cells)],
                )
            }
        };
        let glowing = primvars
            .iter()
            .map(|(_, grid)| grid)
            .filter(|_| own.emission != 0.0.into() && !own.emits_by_density);
        for &(grid, place) in density.iter().chain(glowing) {
            let extent = self.grids[grid]
                .bricks
                .extent
                .map(|ends| ends.map(|end| I64Vec3::from(end).as_dvec3()));
            corners = extent.map_or(corners, |extent| {
                corners.union(extent.widened(DVec3::ONE).mapped(&(base.inverse() * place)))
            });
        }
        let ([open, close], mut drift, mut blur) = (volume.shutter, DMat3::ZERO, DVec3::ZERO);
        if let (Some(at), Some((grid, _))) = (roles.velocity, velocity) {
            let rate =
                base.matrix3.inverse() * volume.grids[at].1.matrix3 * f64::from(own.velocity_scale);
            let farthest = rate.abs()
                * Vec3::from(self.grids[grid].bricks.peak).as_dvec3()
                * open.abs().max(close.abs());
            // One wild voxel must not swell the bounds of the whole grid.
            let most =
                DVec3::splat((corners[1] - corners[0]).max_element().max(0.0) * LONGEST_BLUR);
            if farthest.cmpgt(most).any() && corners.is_solid() {
                diagnostics.warn(
                    &volume.name,
                    "a velocity carries further than the volume is wide, and its blur is cut short",
                );
            }
            (drift, blur) = (rate * (close - open), farthest.min(most));
        }
        corners = corners.widened(blur);
        if let Some(clip) = volume.clip.filter(|_| density.is_some()) {
            corners = corners.intersection(clip.mapped(&base.inverse()));
        }
        let (first, size) = (corners[0].floor(), corners[1] - corners[0] + 2.0);
        let fits = |&span: &f64| {
            (size / span + 1.0).element_product() <= CELLS[0]
                && size.max_element() / span <= CELLS[1]
        };
        let span =
            (0..40).map(|level| 2f64.powi(level)).find(fits).filter(|_| corners.is_solid())?;
        Some(Body {
            medium,
            density,
            primvars,
            velocity,
            drift: drift / span,
            moment: if open < close { -open / (close - open) } else { 0.0 },
            blur: blur / span,
            is_rooted: roles.is_rooted,
            from_cells: base
                * DAffine3::from_translation(first)
                * DAffine3::from_scale(DVec3::splat(span)),
            corners: corners.map(|corner| (corner - first) / span),
            ranges: (first.as_i64vec3(), span as i64),
        })
    }

    /// The corners of the box that holds each instance for the whole of the shutter.
    pub fn boxes(&self) -> impl Iterator<Item = [DVec3; 2]> + Clone {
        self.placed.iter().map(|(body, placed)| {
            let Body { from_cells, corners, .. } = self.bodies[*body];
            placed
                .keys
                .iter()
                .map(|&key| corners.mapped(&(key * from_cells)))
                .fold(Corners::EMPTY, Corners::union)
        })
    }
}
