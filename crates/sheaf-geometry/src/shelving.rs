//! Adding a scene's shapes to its library, without expanding them.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use bytemuck::{Zeroable, bytes_of};
use glam::{DVec3, Vec3};
use sheaf_dice::Footprint;
use sheaf_scene::{Diagnostics, Error, Groom, Result, Scene, Shape, Texture};
use sheaf_trace::bundle::Pixel;
use sheaf_trace::records::{Kind, Link, Owner, quadric_line};

use crate::bounds::{Bounds, PADDING, REACH, pivot};
use crate::library::{Faces, Inside, Library, Traceable};
use crate::page::Stamp;
use crate::parts::{Makings, Part};
use crate::shape::{Outline, Recipe, Wearing, quadric_bounds, recipes, to_kernel};
use crate::sweep::Sweep;

impl Library {
    /// Adds a traceable for each wearing that has anything to hit.
    pub(crate) fn add_shapes(
        &mut self,
        scene: &Scene,
        wearings: &[Wearing],
        diagnostics: &Diagnostics,
    ) -> Result<Vec<Option<u32>>> {
        let recipes: Vec<_> =
            wearings.iter().map(|it| recipes(&scene[it.shape], it, &self.recent)).collect();
        let all: Vec<_> = recipes.iter().flatten().collect();
        // Each reports apart, so that messages come in the scene's order.
        let outlines = sheaf_store::each_within(all.len(), |number| {
            let notes = Diagnostics::default();
            (all[number].outline(&self.store, &notes), notes.take())
        });
        let mut outlines = outlines.into_iter().map(|(outline, notes)| {
            notes.iter().for_each(|note| diagnostics.warn(&note.place, &note.message));
            outline
        });
        let read =
            scene
                .textures
                .iter()
                .filter_map(|texture| {
                    if let Texture::Primvar { name, .. } = texture { Some(name) } else { None }
                })
                .collect();
        let add = |(wearing, recipes): (&Wearing, Vec<Recipe>)| {
            if let Shape::Quadric(quadric) = scene[wearing.shape] {
                return self.add_quadric(quadric, &wearing.user.name, diagnostics);
            }
            let pieces = recipes
                .into_iter()
                .zip(&mut outlines)
                .map(|(recipe, outline)| Ok((Arc::new(recipe), outline?)));
            let groom =
                if let Shape::Groom(groom) = &scene[wearing.shape] { Some(&**groom) } else { None };
            self.add_faces(
                wearing,
                &pieces.collect::<Result<Vec<_>>>()?,
                (groom, &read),
                diagnostics,
            )
        };
        wearings.iter().zip(recipes).map(add).collect()
    }

    fn add_quadric(
        &mut self,
        quadric: sheaf_scene::Quadric,
        user: &str,
        diagnostics: &Diagnostics,
    ) -> Result<Option<u32>> {
        let Some(quadric) = to_kernel(quadric) else {
            diagnostics.warn(user, "a shape with no area, or no finite size, is left out");
            return Ok(None);
        };
        let line = self.store.fix(bytes_of(&quadric_line(&quadric)), false)?;
        let bounds = quadric_bounds(&quadric);
        let root = Some((Link::new(line, Kind::Quadric), Sweep::still(bounds)));
        Ok(Some(self.add(Traceable { root, ..shape(bounds, DVec3::ZERO, Inside::Quadric) })))
    }

    fn add_faces(
        &mut self,
        wearing: &Wearing,
        pieces: &[(Arc<Recipe>, Outline)],
        (groom, read): (Option<&Groom>, &HashSet<&Arc<str>>),
        diagnostics: &Diagnostics,
    ) -> Result<Option<u32>> {
        let Some((recipe, first)) = pieces.first() else { return Ok(None) };
        let primvars: Arc<[_]> = first.primvars.as_slice().into();
        // Strands are too many to keep what no shader reads.
        let is_kept =
            |name| groom.is_none() || read.contains(name) || Some(name) == first.uv_name.as_ref();
        let kept: Arc<[_]> = primvars
            .iter()
            .map(|name| if is_kept(name) { name.clone() } else { "".into() })
            .collect();
        let sketches = pieces.iter().flat_map(|(_, outline)| &outline.parts);
        let declared = sketches
            .filter_map(|sketch| sketch.bounds)
            .map(Bounds::of_corners)
            .reduce(Bounds::union);
        let pivot =
            declared.map_or(DVec3::ZERO, |all| pivot([all.min.as_dvec3(), all.max.as_dvec3()]));
        let makings = pieces.iter().flat_map(|(recipe, outline)| {
            outline.parts.iter().enumerate().map(|(number, &sketch)| Makings {
                recipe: recipe.clone(),
                number,
                sketch,
                shift: pivot.as_vec3(),
                primvars: kept.clone(),
                weights: recipe.building_bytes(outline, &sketch),
            })
        });
        let makings: Vec<_> = makings.collect();
        let measured = self.measure(&makings, wearing.emits)?;

        let pixel = wearing.view.as_ref().zip(declared).map_or(Pixel::ANY, |(view, all)| {
            let Footprint { eye, spread, width } = view.footprint(all.corners());
            Pixel {
                eye: (eye - pivot).as_vec3().to_array().into(),
                spread: spread as f32,
                width: width as f32,
            }
        });
        let (start, mut triangles, mut all) = (self.parts.len(), 0u32, Bounds::EMPTY);
        for (makings, (bounds, count)) in
            makings.into_iter().zip(measured).filter(|(_, own)| !own.0.is_empty())
        {
            let stamp = Stamp { first_primitive: triangles, owner: Owner::zeroed(), pixel };
            let too_many = || {
                Error::at(
                    recipe.name(),
                    format!("it is over the limit of {} triangles in one shape", u32::MAX),
                )
            };
            (triangles, all) =
                (triangles.checked_add(count).ok_or_else(too_many)?, all.union(bounds));
            let Wearing { emits, is_instanced, .. } = *wearing;
            self.parts.push(Part {
                makings,
                bounds,
                stamp,
                emits,
                is_instanced,
                expanded: OnceLock::new(),
            });
        }
        if all.is_empty() {
            diagnostics.warn(recipe.name(), "a mesh with no area is left out");
            return Ok(None);
        }
        if !(all.min.is_finite() && all.max.is_finite() && all.reach() <= 2.0 * REACH) {
            return Err(Error::at(
                recipe.name(),
                format!("its displacement reaches beyond {REACH:e}"),
            ));
        }
        let faces = Faces {
            strands: groom.map(|groom| (groom.form.basis, groom.segments)),
            parts: start..self.parts.len(),
            triangles,
            poses: first.poses,
            primvars,
            uv_name: first.uv_name.clone(),
        };
        Ok(Some(self.add(Traceable {
            moves: first.poses > 0,
            ..shape(all, pivot, Inside::Triangles(faces))
        })))
    }

    /// The box and the triangles of each part. Those of a displacement that has no limits, and the
    /// exact count that lights need, can only be had by building it.
    fn measure(&self, parts: &[Makings], emits: bool) -> Result<Vec<(Bounds, u32)>> {
        let declared = |makings: &Makings| {
            let bounds = makings.sketch.bounds.filter(|_| !(emits && makings.recipe.is_diced()))?;
            let bounds = Bounds::of_corners(
                bounds.map(|corner| (Vec3::from(corner) - makings.shift).into()),
            );
            // Dicing rounds.
            Some((
                bounds.widened(if makings.recipe.is_diced() {
                    bounds.reach() * PADDING
                } else {
                    0.0
                }),
                makings.sketch.triangles,
            ))
        };
        let built = |makings: &Makings| {
            let _claim = self
                .store
                .claim(makings.need(&self.store), &format!("building {}", makings.recipe.name()))?;
            let covers = makings.volume(&self.store)?.0;
            let bounds =
                covers.iter().map(|cover| cover.sweep().hull()).fold(Bounds::EMPTY, Bounds::union);
            Ok((bounds, covers.iter().map(|cover| cover.triangles).sum()))
        };
        match parts.iter().map(declared).collect() {
            Some(all) => Ok(all),
            None => sheaf_store::each_within(parts.len(), |number| built(&parts[number]))
                .into_iter()
                .collect(),
        }
    }
}

fn shape(bounds: Bounds, pivot: DVec3, inside: Inside) -> Traceable {
    let (outline, reach) = (Sweep::still(bounds), bounds.reach());
    Traceable { root: None, outline, reach, moves: false, pivot, instances: 1, depth: 0, inside }
}
