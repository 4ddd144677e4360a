//! How a shape's pages are built, at any time and any number of times.
//!
//! Invariant: every fault of a shape is reported with its outline, so that expanding has none to add.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use sheaf_dice::{Plan, Request, Surface, cage_of};
use sheaf_scene::{Asset, Cage, Diagnostics, Error, Form, Mesh, Rate, Result, Strands, limits};
use sheaf_store::{Key, Store, lock};
use sheaf_trace::tile::TILE_TRIANGLES;

use super::outline::{Outline, Sketch, digest, digest_of_strands};
use crate::page::{
    Format, Sink, building_bytes, cut_mesh, cut_strands, cut_tiles, strand_building_bytes,
};
use crate::subdivide::loop_subdivide;

/// An asset that takes less memory than this is read sooner than its outline could be looked up.
const LIGHT: u64 = 16 << 10;
/// The memory that dicing takes for each triangle.
const DICING_BYTES: u64 = 80;

/// About the least of an asset's weight that a triangle accounts for.
const TRIANGLE_BYTES: u64 = 30;

/// What a shape is read from.
pub enum Control {
    Mesh(Asset<Mesh>),
    /// With the levels of Loop subdivision.
    Loop(Asset<Mesh>, u32),
    Cage(Asset<Cage>),
    Strands(Asset<Strands>, Arc<Form>),
}

impl Control {
    /// About the most memory that reading it takes, with planning if it `is_diced`.
    fn reading_bytes(&self, is_diced: bool) -> u64 {
        let (mesh, levels) = match self {
            Self::Mesh(mesh) => (mesh, 0),
            Self::Loop(cage, levels) => (cage, *levels),
            Self::Strands(strands, _) => return strands.weight(),
            Self::Cage(cage) => return cage.weight() * if is_diced { 5 } else { 2 } / 2,
        };
        // With levels far past the limit, it is refused as soon as the cage has been read.
        let refined =
            4u64.checked_pow(levels + levels.min(1)).and_then(|it| it.checked_mul(mesh.weight()));
        let refined =
            refined.filter(|&bytes| levels == 0 || bytes < 128 * limits::MESH_ELEMENTS as u64);
        refined.unwrap_or(mesh.weight()) * if is_diced { 8 } else { 1 }
    }

    /// About the most memory that building any part of it takes, before it has been read.
    pub fn foreseen_bytes(&self, is_diced: bool) -> u64 {
        let reading = self.reading_bytes(is_diced);
        if let Self::Strands(_, form) = self {
            return reading
                + strand_building_bytes(reading as usize / (8 * form.point_size()), form.poses);
        }
        reading
            + if is_diced {
                sheaf_dice::PART * DICING_BYTES
            } else {
                building_bytes((reading / TRIANGLE_BYTES) as usize, 0)
            }
    }
}

pub struct Recipe {
    control: Control,
    /// How it is diced. A cage without one can only be framed.
    request: Option<Request>,
    planned: Mutex<Weak<Planned>>,
    recent: Arc<Recent>,
}

struct Planned {
    cage: Arc<Cage>,
    surface: Surface,
    plan: Plan,
}

impl Planned {
    fn bytes(&self) -> u64 {
        self.surface.bytes() + self.plan.bytes()
    }
}

/// The surfaces that were diced last, kept for their other parts.
pub struct Recent {
    /// They, oldest first, and their bytes.
    kept: Mutex<(VecDeque<Arc<Planned>>, u64)>,
    most: u64,
}

impl Recent {
    /// It keeps the last surface, and others up to so many bytes.
    pub fn within(most: u64) -> Arc<Self> {
        Arc::new(Self { kept: Mutex::default(), most })
    }

    fn keep(&self, planned: Arc<Planned>) {
        let (kept, bytes) = &mut *lock(&self.kept);
        *bytes += planned.bytes();
        while let Some(oldest) = kept.pop_front_if(|_| *bytes > self.most) {
            *bytes -= oldest.bytes();
        }
        kept.push_back(planned);
    }

    pub fn bytes(&self) -> u64 {
        lock(&self.kept).1
    }

    pub fn clear(&self) {
        *lock(&self.kept) = Default::default();
    }
}

impl Recipe {
    pub fn new(control: Control, request: Option<Request>, recent: Arc<Recent>) -> Self {
        Self { control, request, planned: Mutex::default(), recent }
    }

    /// Its asset's name and key, and about the most memory that reading and planning it take.
    fn asset(&self) -> (&str, Option<&str>, u64) {
        let weight = self.control.reading_bytes(self.is_diced());
        match &self.control {
            Control::Mesh(asset) | Control::Loop(asset, _) => (asset.name(), asset.key(), weight),
            Control::Cage(asset) => (asset.name(), asset.key(), weight),
            Control::Strands(asset, _) => (asset.name(), asset.key(), weight),
        }
    }

    pub fn name(&self) -> &str {
        self.asset().0
    }

    /// About the memory that its asset holds all the time.
    pub fn held(&self) -> u64 {
        match &self.control {
            Control::Mesh(asset) | Control::Loop(asset, _) => asset.held(),
            Control::Cage(asset) => asset.held(),
            Control::Strands(asset, _) => asset.held(),
        }
    }

    /// That of its strands, if it is made of those.
    pub fn form(&self) -> Option<&Form> {
        if let Control::Strands(_, form) = &self.control { Some(form) } else { None }
    }

    /// Whether its sketches give only a limit to their triangles.
    pub fn is_diced(&self) -> bool {
        self.request.is_some()
    }

    /// About the most memory that building a part takes, given its shape's outline: if that has to be read
    /// for it, and if it is still [planned](Self::is_planned).
    pub fn building_bytes(&self, outline: &Outline, sketch: &Sketch) -> [u64; 2] {
        let (dicing, cutting) = (
            u64::from(sketch.triangles) * DICING_BYTES,
            building_bytes(sketch.triangles as usize, outline.poses),
        );
        let building = match &self.request {
            Some(request) if request.tiles && outline.poses == 0 => dicing,
            Some(_) => dicing + cutting,
            None => self.form().map_or(cutting, |form| {
                strand_building_bytes(sketch.triangles as usize, form.poses)
            }),
        };
        [(outline.bytes + building).max(self.asset().2), building]
    }

    /// Whether its surface is in memory.
    pub fn is_planned(&self) -> bool {
        lock(&self.planned).strong_count() > 0
    }

    /// Its outline, from the cache if that has it. The caller must hold no claim.
    pub fn outline(&self, store: &Store, diagnostics: &Diagnostics) -> Result<Outline> {
        let (name, key, weight) = self.asset();
        let read = |diagnostics: &Diagnostics| {
            let _claim = (weight > LIGHT)
                .then(|| store.claim(weight, &format!("reading {name}")))
                .transpose()?;
            Ok(match (&self.request, &self.control) {
                (Some(request), _) => {
                    let planned = self.planned(request, diagnostics)?;
                    Outline::of_cage(&planned.cage, (request, &planned.plan), planned.bytes())
                }
                (None, Control::Cage(cage)) => Outline::of_hull(&*cage.load(diagnostics)?),
                (None, Control::Strands(strands, form)) => {
                    Outline::of_strands(form, &*strands.load(diagnostics)?)
                }
                (None, _) => Outline::of_mesh(&*self.mesh(diagnostics)?, name, diagnostics),
            })
        };
        match key.filter(|_| weight == 0 || weight > LIGHT || self.is_diced()) {
            Some(key) => {
                let inputs = [name.as_bytes(), key.as_bytes(), &self.treatment().into_bytes()];
                store.cache().summary(Key::new("outline 1", &inputs), diagnostics, read)
            }
            None => read(diagnostics),
        }
    }

    /// All that its outline depends on, beside its asset.
    fn treatment(&self) -> String {
        let control = match self.control {
            Control::Mesh(_) => "mesh".to_owned(),
            Control::Loop(_, levels) => format!("loop {levels}"),
            Control::Cage(_) => "cage".to_owned(),
            Control::Strands(_, ref form) => format!("{form:?}"),
        };
        let describe = |Request { rate, view, displace, rest, ptex, tiles, .. }: &Request| {
            let view = matches!(rate, Rate::Pixels(_)).then_some(view);
            format!(" {:?}", (rate, view, displace.as_ref().map(|it| it.key()), rest, ptex, tiles))
        };
        let requests = self.request.iter().flat_map(|own| [own].into_iter().chain(&own.kin));
        control + &requests.map(describe).collect::<String>()
    }

    fn mesh(&self, diagnostics: &Diagnostics) -> Result<Arc<Mesh>> {
        match &self.control {
            Control::Mesh(asset) => asset.load(diagnostics),
            Control::Loop(cage, levels) => {
                let warn = &mut |message: &str| diagnostics.warn(cage.name(), message);
                let control = cage.load(diagnostics)?;
                if !(control.poses.is_empty() && control.primvars.is_empty()) {
                    warn("Loop subdivision drops a mesh's deformation and primvars");
                }
                loop_subdivide(&control, *levels, warn)
                    .map(Arc::new)
                    .map_err(|cause| Error::at(cage.name(), cause))
            }
            Control::Cage(_) | Control::Strands(..) => {
                unreachable!("a cage is diced or only framed, and strands stay as they are")
            }
        }
    }

    fn planned(&self, request: &Request, diagnostics: &Diagnostics) -> Result<Arc<Planned>> {
        let mut known = lock(&self.planned);
        if let Some(planned) = known.upgrade() {
            return Ok(planned);
        }
        let cage = match &self.control {
            Control::Cage(cage) => cage.load(diagnostics)?,
            _ => Arc::new(cage_of(&*self.mesh(diagnostics)?)),
        };
        let surface = Surface::new(cage.clone(), self.name(), diagnostics)?;
        let planned =
            Arc::new(Planned { plan: surface.plan(request, diagnostics)?, surface, cage });
        *known = Arc::downgrade(&planned);
        self.recent.keep(planned.clone());
        Ok(planned)
    }

    /// Builds the pages of the part with this `number` in its outline.
    pub fn build(
        &self,
        (number, sketch): (usize, &Sketch),
        format: &Format,
        sink: Sink,
    ) -> Result<()> {
        let (repeated, changed) = (Diagnostics::default(), || {
            Error::at(self.name(), "it has changed since the render began")
        });
        if let Control::Strands(strands, form) = &self.control {
            let strands = strands.load(&repeated)?;
            return if digest_of_strands(form, &strands) == sketch.digest {
                cut_strands(form, &strands, format, sink)
            } else {
                Err(changed())
            };
        }
        let Some(request) = &self.request else {
            let mesh = self.mesh(&repeated)?;
            return if digest(&mesh) == sketch.digest {
                cut_mesh(&mesh, 0, format, sink)
            } else {
                Err(changed())
            };
        };
        let Planned { surface, plan, .. } = &*self.planned(request, &repeated)?;
        plan.parts.get(number).filter(|part| part.key == sketch.digest).ok_or_else(changed)?;
        let diced = surface.dice(request, plan, number)?;
        cut_tiles(&diced.tiles, request.displace.is_some(), format, sink)?;
        cut_mesh(&diced.mesh, diced.tiles.positions.len() * TILE_TRIANGLES, format, sink)
    }
}
