//! `Volume` prims, and the OpenVDB fields that they name.
//!
//! Invariant: a grid goes by the name of the relationship that leads to it, whatever its file calls
//! it, and lies where its field's own transform puts it.

use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{Content, Medium, MediumId, NamedGrid, Object, Result, Volume};

use super::Reader;
use super::inherited::Inherited;
use super::primvar::COLOUR;
use super::stage::Prim;
use super::transform::Place;
use crate::term::build;
use crate::{media, vdb};

impl Reader<'_, '_> {
    /// The volume `prim`, unless it has no field that can be read.
    pub(super) fn volume(
        &mut self,
        prim: &Prim,
        name: Arc<str>,
        state: &Inherited,
        place: &Place,
    ) -> Result<Option<Object>> {
        let (clock, mut grids) = (self.clock.blurred(state.blur), Vec::new());
        for relationship in prim.names("field:") {
            grids.extend(self.field(prim, relationship)?);
        }
        if grids.is_empty() {
            self.warn(prim, "a volume without a field is left out");
            return Ok(None);
        }
        if grids.iter().any(|(grid, _)| grid.channels == 3) {
            // Its velocity moves it, though no attribute changes.
            self.stage.note_change();
        }
        let usual = grids.iter().find(|(grid, _)| &*grid.name == "density");
        let density = usual
            .or(grids.iter().find(|(grid, _)| grid.channels == 1))
            .unwrap_or(&grids[0])
            .0
            .name
            .clone();
        let shutter = clock.shutter.unwrap_or_default().map(|end| clock.seconds(0.0, end));
        let volume =
            self.scene.add_volume(Volume { name: prim.place().into(), grids, clip: None, shutter });
        let medium = self.volume_medium(prim, state, density)?;
        let object = place.object(name, Content::Volume { volume, medium }, clock);
        Ok(object.map(|object| Object { visibility: state.visibility(), ..object }))
    }

    /// The grid that a relationship of `volume` leads to, and its place in the volume.
    fn field(
        &mut self,
        volume: &Prim,
        relationship: &str,
    ) -> Result<Option<(NamedGrid, DAffine3)>> {
        let (time, role) = (self.clock.frame, &relationship["field:".len()..]);
        let Some(path) = volume.targets(relationship).pop() else { return Ok(None) };
        let Some(field) = self.stage.prim(&path).filter(|field| field.kind() == "OpenVDBAsset")
        else {
            self.warn(volume, format!("the field {path} is not an OpenVDBAsset, and is left out"));
            return Ok(None);
        };
        let Some((beside, written)) = field.attribute("filePath").and_then(|it| it.asset(time))
        else {
            return Ok(None);
        };
        let Some(file) = self.context.find(&beside, &written, field.place()) else {
            return Ok(None);
        };
        let all = vdb::grids(&file, self.context.diagnostics)?;
        let name = field.text("fieldName", time).filter(|name| !name.is_empty());
        let index = field.number("fieldIndex", time).unwrap_or(0.0) as usize;
        let grid = match (name, &all[..]) {
            (None, [only]) => only.clone(),
            (name, _) => {
                media::choose(&all, (name.as_deref().unwrap_or(role), index), &file.name())?
            }
        };
        let within =
            match path.strip_prefix(&**volume.path()).is_some_and(|rest| rest.starts_with('/')) {
                true => self.place_of(&field, Some(volume.path()))?.at(time),
                false => self.local(&field)?.place.at(time),
            };
        Ok(Some((NamedGrid { name: role.into(), ..grid }, within)))
    }

    /// Its densities are for each of the stage's own units.
    fn volume_medium(
        &mut self,
        prim: &Prim,
        state: &Inherited,
        density: Arc<str>,
    ) -> Result<MediumId> {
        let bound = self.bound(&state.bindings, prim.path());
        let mut medium =
            match bound.map(|path| self.read_medium(prim, &path)).transpose()?.flatten() {
                // The shader has multiplied by the density already.
                Some(shaded) => {
                    let extinction = build(self.scene, |graph| {
                        (graph.of(shaded.extinction) / media::grid(graph, &density).max(1e-20))
                            .value
                    });
                    Medium { extinction, density_grid: Some(density), ..shaded }
                }
                None => {
                    let colour = state.constant(COLOUR);
                    Medium {
                        albedo: colour.map_or(media::ALBEDO.into(), Into::into),
                        ..media::neutral()
                    }
                }
            };
        let per_unit = self.placement.matrix3.x_axis.length_recip() as f32;
        for rate in [&mut medium.extinction, &mut medium.emission] {
            *rate = self.scene.multiply(*rate, per_unit);
        }
        Ok(self.scene.add_medium(medium))
    }
}
