//! `UsdGeomPointInstancer`.
//!
//! Invariant: an instance is blurred only towards itself: by its own velocities, or by samples
//! that hold the same instances in the same order.

use std::collections::HashSet;
use std::rc::Rc;

use glam::{DAffine3, DQuat, DVec3};
use sheaf_scene::{Diagnostics, Result};

use super::Reader;
use super::inherited::Inherited;
use super::primvar::{COLOUR, OPACITY, Primvar, Rate};
use super::stage::{Attribute, Numbers, Prim};
use super::time::{Clock, travel};
use super::transform::Place;
use super::walk::{Contents, Prototype, Space};

/// One value for each instance, at some times. It has no samples if it is not authored.
struct Track<T> {
    samples: Vec<(f64, Vec<T>)>,
}

impl<T: Copy> Track<T> {
    fn at(&self, index: usize, time: f64, blend: impl Fn(T, T, f64) -> T) -> Option<T> {
        let next = self.samples.partition_point(|(sample, _)| *sample <= time);
        let (before, values) = self.samples.get(next.saturating_sub(1))?;
        Some(match self.samples.get(next).filter(|_| *before < time) {
            Some((after, next)) => {
                blend(values[index], next[index], (time - before) / (after - before))
            }
            None => values[index],
        })
    }

    /// The seconds from its first sample to `time`.
    fn seconds(&self, time: f64, clock: Clock) -> f64 {
        self.samples.first().map_or(0.0, |(start, _)| clock.seconds(*start, time))
    }
}

/// Where all the instances are. A track that has rates of change has one sample.
struct Swarm {
    clock: Clock,
    positions: Track<DVec3>,
    orientations: Track<DQuat>,
    scales: Track<DVec3>,
    velocities: Vec<DVec3>,
    accelerations: Vec<DVec3>,
    /// Degrees a second.
    spins: Vec<DVec3>,
}

impl Swarm {
    fn moves(&self) -> bool {
        let tracks = [&self.positions.samples, &self.scales.samples].map(Vec::len);
        let has_rates = !(self.velocities.is_empty() && self.spins.is_empty());
        has_rates || tracks.into_iter().chain([self.orientations.samples.len()]).any(|len| len > 1)
    }

    fn transform(&self, index: usize, time: f64) -> DAffine3 {
        let seconds = self.positions.seconds(time, self.clock);
        let way = travel(&self.velocities, &self.accelerations, index, seconds);
        let degrees = travel(&self.spins, &[], index, self.orientations.seconds(time, self.clock));
        let orientation = self.orientations.at(index, time, DQuat::slerp).unwrap_or_default();
        DAffine3::from_scale_rotation_translation(
            self.scales.at(index, time, DVec3::lerp).unwrap_or(DVec3::ONE),
            DQuat::from_scaled_axis(degrees.map(f64::to_radians)) * orientation,
            self.positions.at(index, time, DVec3::lerp).unwrap_or_default() + way,
        )
    }
}

impl Reader<'_, '_> {
    /// Adds the instances of the point instancer `prim`.
    pub(super) fn scatter(
        &mut self,
        prim: &Prim,
        state: &Inherited,
        place: &Place,
        space: Space,
        out: &mut Contents,
    ) -> Result<()> {
        let clock = self.clock.blurred(state.blur);
        let choices = prim.integers("protoIndices", clock.frame);
        let count = choices.len();
        if count == 0 {
            return Ok(());
        }
        let ids = prim.integers("ids", clock.frame);
        check_count(prim, "ids", ids.len(), count)?;
        let hidden: HashSet<_> = prim
            .integers("invisibleIds", clock.frame)
            .into_iter()
            .chain(prim.inactive_ids())
            .collect();
        let swarm = Rc::new(self.swarm(prim, count, clock)?);
        let primvars = self.instance_primvars(prim, count, clock)?;
        let prototypes = self.prototypes_of(prim, state, &primvars, space)?;
        let (name, place, moves) = (space.name(prim), place.clone().remembered(), swarm.moves());

        for (index, &choice) in choices.iter().enumerate() {
            let id = ids.get(index).copied().unwrap_or(index as i64);
            let Some(prototype) = usize::try_from(choice).ok().and_then(|at| prototypes.get(at))
            else {
                let count = prototypes.len();
                let cause =
                    format!("protoIndices holds {choice}, but there are {count} prototypes");
                return Err(prim.error(cause));
            };
            let Some(prototype) = prototype.as_ref().filter(|_| !hidden.contains(&id)) else {
                continue;
            };
            let own = if moves {
                let swarm = swarm.clone();
                Place::moving(move |time| swarm.transform(index, time))
            } else {
                Place::Still(swarm.transform(index, clock.frame))
            };
            let shared = state.constants.iter();
            let shared = shared.filter(|(name, _)| primvars.iter().all(|own| own.name != *name));
            let values =
                primvars.iter().map(|primvar| (primvar.name.clone(), primvar.values[index]));
            let (name, values) = (format!("{name}/{id}").into(), values.chain(shared.cloned()));
            self.instance(prototype, name, &place.around(&own), values.collect(), state, out)?;
        }
        Ok(())
    }

    fn instance_primvars(&self, prim: &Prim, count: usize, clock: Clock) -> Result<Vec<Primvar>> {
        let mut primvars = self.primvars(prim, clock.frame, |rate| rate != Rate::Constant)?;
        primvars.retain(|primvar| primvar.rate != Rate::Face || primvar.values.len() == count);
        for Primvar { name, values, .. } in &primvars {
            check_count(prim, &format!("primvars:{name}"), values.len(), count)?;
        }
        Ok(primvars)
    }

    /// The prototypes of `instancer`, each with its own transform; `None` for one that is absent.
    fn prototypes_of(
        &mut self,
        instancer: &Prim,
        state: &Inherited,
        primvars: &[Primvar],
        space: Space,
    ) -> Result<Vec<Option<Rc<Prototype>>>> {
        let varies = |name| primvars.iter().any(|primvar| &*primvar.name == name);
        let [colour, opacity] = state.all_display();
        let display = [colour || varies(COLOUR), opacity || varies(OPACITY)];
        let mut prototypes = Vec::new();
        for path in instancer.targets("prototypes") {
            let Some(prim) = self.stage.prim(&path) else {
                self.warn(instancer, format!("the prototype {path} is not there, and is left out"));
                prototypes.push(None);
                continue;
            };
            let parent = Inherited { display, ..self.state_above(&prim, instancer, state)? };
            let within = path.rsplit_once('/').map_or("", |(parent, _)| parent);
            let inner = space.inner(within, instancer)?;
            prototypes.push(Some(self.prototype(&path, &prim, &parent, |reader, contents| {
                reader.visit(&prim, &parent, &Place::IDENTITY, inner, contents)
            })?));
        }
        Ok(prototypes)
    }

    /// What `prototype` takes from its ancestors, less the primvars that `instancer` has too.
    fn state_above(
        &self,
        prototype: &Prim,
        instancer: &Prim,
        own: &Inherited,
    ) -> Result<Inherited> {
        let mut state = self.root_state();
        let mut shared = self.stage.lineage(instancer).into_iter();
        for ancestor in
            self.stage.lineage(prototype).iter().filter(|at| at.path() != prototype.path())
        {
            state = self.inherit(&state, ancestor)?;
            if shared.next().is_some_and(|common| common.path() == ancestor.path()) {
                state.constants = Rc::default();
            }
        }
        Ok(Inherited { is_wanted: own.is_wanted, blur: own.blur, ..state })
    }

    fn swarm(&self, prim: &Prim, count: usize, clock: Clock) -> Result<Swarm> {
        let positions = prim.attribute("positions");
        let exact = prim.attribute("orientationsf").filter(|at| at.numbers(clock.frame).is_some());
        let orientations = exact.or_else(|| prim.attribute("orientations"));
        let rates = |name, of: &Option<Attribute>| {
            of.as_ref().map_or(Vec::new(), |of| self.rates(prim, name, clock.held(of), count))
        };
        let velocities = rates("velocities", &positions);
        let accelerations =
            if velocities.is_empty() { Vec::new() } else { rates("accelerations", &positions) };
        let spins = rates("angularVelocities", &orientations);
        let sampler = Sampler {
            diagnostics: self.context.diagnostics,
            prim,
            count,
            clock,
            is_loud: velocities.is_empty(),
        };
        let swarm = Swarm {
            clock,
            positions: sampler.track(positions, !velocities.is_empty(), Numbers::vectors)?,
            orientations: sampler.track(orientations, !spins.is_empty(), Numbers::rotations)?,
            scales: sampler.track(prim.attribute("scales"), false, Numbers::vectors)?,
            velocities,
            accelerations,
            spins,
        };
        if swarm.positions.samples.is_empty() {
            return Err(prim.error(format!("there are {count} instances, but no positions")));
        }
        Ok(swarm)
    }

    /// The attribute `name`, if it has a rate of change for each of `count` points sampled at `time`.
    pub(super) fn rates(&self, prim: &Prim, name: &str, time: f64, count: usize) -> Vec<DVec3> {
        let Some(attribute) = prim.attribute(name) else { return Vec::new() };
        let rates = attribute.numbers(time).unwrap_or_default().vectors();
        if rates.len() != count {
            if !rates.is_empty() {
                self.warn(prim, format!("{name} that do not match their points are ignored"));
            }
            return Vec::new();
        }
        self.stage.note_change();
        rates
    }
}

/// Reads the tracks of one instancer.
struct Sampler<'a> {
    diagnostics: &'a Diagnostics,
    prim: &'a Prim,
    count: usize,
    clock: Clock,
    /// Blur is lost if samples cannot be used.
    is_loud: bool,
}

impl Sampler<'_> {
    fn track<T>(
        &self,
        attribute: Option<Attribute>,
        has_rates: bool,
        convert: fn(&Numbers) -> Vec<T>,
    ) -> Result<Track<T>> {
        let Some(attribute) = attribute else { return Ok(Track { samples: Vec::new() }) };
        let sample = |&time: &f64| (time, convert(&attribute.numbers(time).unwrap_or_default()));
        let times = self.clock.samples(&attribute);
        if !has_rates && times.len() > 1 {
            let samples: Vec<_> = times.iter().map(sample).collect();
            if samples.iter().all(|(_, values)| values.len() == self.count) && self.agree(times) {
                return Ok(Track { samples });
            }
            if self.is_loud && self.clock.shutter.is_some() {
                let message =
                    "instances come and go and have no velocities, so they are not blurred";
                self.diagnostics.warn(self.prim.place(), message);
            }
        }
        let (time, values) = sample(&self.clock.held(&attribute));
        let name = attribute.place();
        check_count(
            self.prim,
            name.rsplit('.').next().unwrap_or_default(),
            values.len(),
            self.count,
        )?;
        Ok(Track { samples: if values.is_empty() { Vec::new() } else { vec![(time, values)] } })
    }

    /// Whether the ids are the same at all these times.
    fn agree(&self, times: &[f64]) -> bool {
        let Some(ids) = self.prim.attribute("ids").filter(Attribute::varies) else { return true };
        let now = ids.integers(self.clock.frame);
        times.iter().all(|&time| ids.integers(time) == now)
    }
}

/// Refuses an array that is neither empty nor as long as `protoIndices`.
fn check_count(prim: &Prim, name: &str, found: usize, count: usize) -> Result<()> {
    if found != 0 && found != count {
        return Err(prim.error(format!("there are {count} instances, but {found} {name}")));
    }
    Ok(())
}
