//! Builds the tables that media are tracked through.
//!
//! Invariant: they follow from the scene alone, and not from the number of threads or from what is
//! in memory.

mod bounds;
mod bricks;
mod lattice;
mod octree;
mod placing;
mod ranges;
mod regions;
mod roles;
#[cfg(test)]
mod tests;
mod volumes;

use std::collections::HashMap;

use bytemuck::Zeroable;
use glam::{DAffine3, DVec3, I64Vec3, UVec3};
use sheaf_kernel::medium::{self as kernel, Contents, Field, NODE_SIDE, flag};
use sheaf_kernel::motion::Track;
use sheaf_kernel::ray::NONE;
use sheaf_math::{Affine, Isa, hash};
use sheaf_scene::{Corners, Diagnostics, Error, MediumId, Result, Scene, Varying};

use self::bounds::Bounder;
use self::placing::Placed;
use self::regions::{Regions, rounded};
pub use self::volumes::Volumes;
use self::volumes::{Body, Use};
use crate::Materials;
use crate::materials::media::Recipes;

/// The points at which programs are sampled for their bounds: the most and the least for one volume,
/// and the most for all unless that leaves them less.
const SAMPLES: [usize; 3] = [1 << 21, 1 << 12, 1 << 24];
/// The most cells of all octrees.
const CELLS: usize = 1 << 30;
/// How much of its greatest coordinate a box is widened by, for the rounding of rays.
const PADDING: f64 = 1e-5;

/// How many times its bound a program's extinction may be in a reference. Tracking is right past a
/// bound too, but weights turn negative and their variance grows exponentially.
const EXCESS: f32 = 8.0;

/// The optical depth of an enclosure at which a step is lost in the rounding of a position.
const DENSEST: f32 = 1e6;

/// What media need to know of the surfaces.
pub struct Stage<'a> {
    /// The kernels' positions are the world's less this.
    pub anchor: DVec3,
    /// The instruction set on which to run programs.
    pub isa: Isa,
    /// The box that the atmosphere fills.
    pub air: [DVec3; 2],
    /// Each medium that surfaces enclose, in order, with each of the disjoint boxes around those.
    pub enclosures: Vec<(MediumId, [DVec3; 2])>,
    /// Boxes that hold all the surfaces within a box.
    pub obstacles: &'a dyn Fn([DVec3; 2]) -> Vec<[DVec3; 2]>,
}

/// A scene's volumes, ready for tracking.
#[derive(Debug, Default)]
pub struct Media {
    volumes: Vec<kernel::Volume>,
    contents: Vec<Contents>,
    cells: Vec<u32>,
    maps: Vec<Affine>,
    fields: Vec<Field>,
    bricks: Vec<u32>,
    corners: [[f32; 3]; 2],
    tree: Regions,
    excess: f32,
}

fn narrow(transform: DAffine3) -> Affine {
    Affine::from_columns(transform.to_cols_array())
}

impl Media {
    /// Places the `volumes`, the atmosphere and the enclosed media that vary, and bounds them.
    ///
    /// # Errors
    /// If a page cannot be read, or a medium names a grid where there are none.
    pub fn build(
        mut volumes: Volumes,
        scene: &Scene,
        materials: &Materials,
        stage: &Stage,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        if let Some(atmosphere) = scene.atmosphere {
            volumes.add_box(
                scene,
                (atmosphere.medium, materials.media.air),
                stage.air,
                diagnostics,
            )?;
        }
        for &(medium, corners) in
            stage.enclosures.iter().filter(|(medium, _)| scene[*medium].volume.is_none())
        {
            let size = (corners[1] - corners[0]).max_element() as f32;
            if scene[medium]
                .extinction
                .constant()
                .is_some_and(|rate| rate.max_element() * size > DENSEST)
            {
                diagnostics.warn(
                    &scene[medium].name,
                    "the medium is too dense to be followed precisely, and may be slow or dark",
                );
            }
            // One that is uniform needs no box, but has to be asked for no grid either.
            let corners =
                if Recipes::is_uniform(&scene[medium]) { Corners::EMPTY } else { corners };
            volumes.add_box(scene, (medium, Recipes::filling(medium)), corners, diagnostics)?;
        }
        let mut media = Self {
            bricks: std::mem::take(&mut volumes.tables),
            excess: if scene.settings.reference { EXCESS } else { 1.0 },
            ..Self::default()
        };
        if volumes.placed.is_empty() {
            return Ok(media);
        }
        let into_anchor = DAffine3::from_translation(-stage.anchor);
        let shared: Vec<_> = volumes
            .bodies
            .iter()
            .map(|body| media.add_body(&volumes, body, (scene, materials)))
            .collect();
        for (body, placed) in &volumes.placed {
            let (own, (volume, contents)) = (&volumes.bodies[*body], shared[*body]);
            let contents = media.randomised(
                contents,
                &materials.media.varyings[own.medium.0 as usize],
                placed.seed,
            );
            media.add_instance((volume, contents), (own, placed), into_anchor);
        }
        media.add_octrees(&volumes, (scene, materials), stage, diagnostics)?;

        let padded = |corners: [DVec3; 2]| {
            let corners = corners.map(|corner| corner - stage.anchor);
            rounded(corners.widened(DVec3::splat(
                PADDING * corners[0].abs().max(corners[1].abs()).max_element(),
            )))
        };
        let boxes: Vec<_> = volumes.boxes().map(padded).collect();
        let corners = boxes.iter().copied().fold(Corners::EMPTY, Corners::union);
        let obstacles = (stage.obstacles)(corners.map(|corner| corner + stage.anchor));
        media.corners = corners.map(|corner| corner.as_vec3().into());
        media.tree = regions::build(corners, &boxes, obstacles.into_iter().map(padded).collect());
        Ok(media)
    }

    /// Adds the fields of a body, and returns what its instances have in common.
    fn add_body(
        &mut self,
        volumes: &Volumes,
        body: &Body,
        (scene, materials): (&Scene, &Materials),
    ) -> (kernel::Volume, Contents) {
        let of_grid = |(grid, place): Use| {
            let (stored, bricks) = (&volumes.grids[grid], &volumes.grids[grid].bricks);
            let (nodes, into_table) = (
                UVec3::from(bricks.nodes),
                DAffine3::from_translation(-I64Vec3::from(bricks.origin).as_dvec3()),
            );
            Field {
                map: narrow(into_table * place.inverse() * body.from_cells),
                last: (nodes * NODE_SIDE as u32 - 1).as_vec3().to_array().into(),
                strides: [nodes.y * nodes.z, nodes.z],
                root: stored.root,
                channel_stride: if bricks.channels == 1 { 0 } else { bricks.roots() as u32 },
                first_page: stored.first_page,
            }
        };
        let of_place = |map| Field { map: narrow(map), root: NONE, ..Field::zeroed() };
        let [density, velocity] = [body.density, body.velocity].map(|grid| {
            self.fields.extend(grid.map(of_grid));
            grid.map_or(NONE, |_| self.fields.len() as u32 - 1)
        });
        let (first_field, varyings) =
            (self.fields.len() as u32, &materials.media.varyings[body.medium.0 as usize]);
        self.fields.extend(varyings.iter().map(|varying| match varying {
            Varying::ObjectPosition => of_place(body.from_cells),
            Varying::Primvar(name) | Varying::Direction(name) => {
                let found = body.primvars.iter().find(|(known, _)| known == name);
                found.map_or(of_place(DAffine3::NAN), |&(_, grid)| of_grid(grid))
            }
            Varying::ObjectAxis(axis) => {
                let own = DVec3::AXES.get(usize::from(*axis)).copied().unwrap_or_default();
                of_place(DAffine3 { translation: own, ..DAffine3::ZERO })
            }
            Varying::Random => {
                of_place(DAffine3 { translation: DVec3::splat(0.5), ..DAffine3::ZERO })
            }
        }));
        self.maps.push(narrow(DAffine3::from_mat3(body.drift)));
        let (size, is_uniform) =
            (body.size(), body.density.is_none() && Recipes::is_uniform(&scene[body.medium]));
        let volume = kernel::Volume {
            corners: body.corners.map(|corner| corner.as_vec3().to_array().into()),
            strides: [size.y * size.z, size.z],
            media: if is_uniform {
                Recipes::filling(body.medium)
            } else {
                Recipes::varying(body.medium)
            },
            flags: if velocity == NONE { 0 } else { flag::DRIFTS },
            density,
            ..Zeroable::zeroed()
        };
        let (drift, moment, fields) =
            (self.maps.len() as u32 - 1, body.moment as f32, varyings.len() as u32);
        (volume, Contents { track: Track::STILL, velocity, drift, moment, first_field, fields })
    }

    /// The same `contents`, with fields of its own if any of its `varyings` is an instance's random number.
    fn randomised(&mut self, contents: Contents, varyings: &[Varying], seed: u32) -> Contents {
        let Some(slot) = varyings.iter().position(|varying| *varying == Varying::Random) else {
            return contents;
        };
        let (first, shared) = (self.fields.len(), contents.first_field as usize);
        self.fields.extend_from_within(shared..shared + varyings.len());
        self.fields[first + slot].map.translation =
            [0u32, 1, 2].map(|channel| hash::unit_float(hash::combine(seed, channel))).into();
        Contents { first_field: first as u32, ..contents }
    }

    fn add_instance(
        &mut self,
        (mut volume, mut contents): (kernel::Volume, Contents),
        (body, placed): (&Body, &Placed),
        into_anchor: DAffine3,
    ) {
        let mut keys = placed.keys.iter().map(|&key| into_anchor * key * body.from_cells);
        if placed.keys.len() > 1 {
            contents.track =
                Track { first: self.maps.len() as u32, count: placed.keys.len() as u32 };
            volume.flags |= flag::MOVES;
            self.maps.extend(keys.map(narrow));
        } else if let Some(only) = keys.next() {
            volume.to_cells = narrow(only.inverse());
        }
        self.volumes.push(kernel::Volume {
            media: placed.gate << 16 | volume.media,
            flags: volume.flags | placed.seen,
            ..volume
        });
        self.contents.push(contents);
    }

    /// Instances of about one size share an octree, unless their programs tell them apart.
    fn add_octrees(
        &mut self,
        volumes: &Volumes,
        (scene, materials): (&Scene, &Materials),
        stage: &Stage,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let largest = |placed: &Placed| {
            let size = |key: &&DAffine3| key.matrix3.determinant().abs();
            *placed
                .keys
                .iter()
                .max_by(|a, b| size(a).total_cmp(&size(b)))
                .expect("it has a transform")
        };
        let class = |(number, (body, placed)): (usize, &(usize, Placed))| match volumes.bodies
            [*body]
            .is_rooted
        {
            true => (*body, number as i64),
            false => {
                (*body, (largest(placed).matrix3.determinant().abs().log2() / 6.0).round() as i64)
            }
        };
        let classes: Vec<_> = volumes.placed.iter().enumerate().map(class).collect();
        let mut starts: HashMap<_, Option<u32>> =
            classes.iter().map(|&class| (class, None)).collect();
        let samples = (SAMPLES[2] / starts.len()).clamp(SAMPLES[1], SAMPLES[0]) as u32;
        for (number, ((body, placed), class)) in volumes.placed.iter().zip(classes).enumerate() {
            if starts[&class].is_none() {
                let (body, media) = (&volumes.bodies[*body], self.view(materials));
                let to_world =
                    DAffine3::from_translation(-stage.anchor) * largest(placed) * body.from_cells;
                let bounder = Bounder {
                    volumes,
                    body,
                    materials,
                    media,
                    isa: stage.isa,
                    number: number as u32,
                    to_world,
                    samples,
                };
                let cells = octree::flattened(
                    bounder.bounds(&placed.name, diagnostics)?,
                    bounder.sides(),
                    scene.settings.debug.tracking.octree,
                );
                if self.cells.len() + cells.len() > CELLS {
                    return Err(Error::at(
                        &placed.name,
                        format!("the scene's volumes are over the limit of {CELLS} cells"),
                    ));
                }
                starts.insert(class, Some(self.cells.len() as u32));
                self.cells.extend(cells);
            }
            self.volumes[number].first_cell = starts[&class].unwrap_or_default();
        }
        Ok(())
    }

    /// What the kernels read.
    pub fn view<'a>(&'a self, materials: &'a Materials) -> kernel::Media<'a> {
        let Self {
            volumes,
            contents,
            cells,
            maps,
            fields,
            bricks,
            corners,
            excess,
            tree: Regions { splits, regions, members },
        } = self;
        let Recipes { media, details, phases, air, .. } = &materials.media;
        kernel::Media {
            media,
            details,
            phases,
            volumes,
            contents,
            cells,
            maps,
            fields,
            bricks,
            corners: *corners,
            splits,
            regions,
            members,
            air: *air,
            excess: *excess,
        }
    }

    /// The number of a medium that the camera is said to be in.
    pub fn number(medium: MediumId) -> u32 {
        Recipes::filling(medium)
    }

    /// That, and its number where it varies.
    pub fn numbers(medium: MediumId) -> [u32; 2] {
        [Recipes::filling(medium), Recipes::varying(medium)]
    }

    /// Whether any volume moves while the shutter is open.
    pub fn moves(&self) -> bool {
        self.volumes.iter().any(|volume| volume.flags & (flag::MOVES | flag::DRIFTS) != 0)
    }

    /// The volumes, counting every instance.
    pub fn volumes(&self) -> usize {
        self.volumes.len()
    }

    /// The memory that stays resident.
    pub fn bytes(&self) -> u64 {
        let own = size_of_val(&self.volumes[..])
            + size_of_val(&self.contents[..])
            + size_of_val(&self.tree.regions[..]);
        (own + 4 * (self.cells.len() + self.bricks.len() + self.tree.members.len())) as u64
    }
}
