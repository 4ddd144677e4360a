//! Lights that have a surface.
//!
//! Invariant: a light that is treated as a point is as intense as the sphere that it stands for.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DVec3, Vec3};
use sheaf_scene::{
    Asset, Channel, Content, Emission, Input, Interpolation, LightKind, Material, Object, Quadric,
    Result, Rgb, Shape, Surface, Texture, Value, Visibility, Wrap,
};

use super::Lamp;
use crate::usd::blender::Correction;
use crate::usd::transform::{Place, cofactors};
use crate::usd::{Reader, shapes};

/// The radius, over its length, of a cylinder light that has none.
const LINE_RADIUS: f64 = 1e-3;

impl Reader<'_, '_> {
    /// The area in the world that counts as one unit when `lamp` is normalised.
    fn unit_area(&mut self, lamp: &Lamp) -> f64 {
        let metres = lamp.blender.unwrap_or(1.0);
        self.corrections.make(Correction::Units, metres != 1.0);
        (self.unit() / metres).powi(2)
    }

    /// What the size of `lamp`, which has this `area` in the world, multiplies its radiance by.
    fn size_factor(&mut self, lamp: &Lamp, area: f64) -> f32 {
        if lamp.is_on("normalize") { (self.unit_area(lamp) / area) as f32 } else { 1.0 }
    }

    /// Adds a sphere, rectangle, disk or cylinder light.
    pub(super) fn add_area(&mut self, lamp: &Lamp) -> Result<()> {
        let (controls, scale) = self.shaped_controls(lamp)?;
        let radiance = self.radiance(lamp, 1.0)? * scale;
        let (shape, turn) = shape_of(lamp);
        let area = self.area(&shape, lamp.transform.matrix3 * turn)?;
        let is_point =
            lamp.prim.kind() == "SphereLight" && (lamp.is_on("treatAsPoint") || area == 0.0);
        if !(area > 0.0 && area.is_finite() || is_point && lamp.is_on("normalize")) {
            self.warn(lamp.prim, "a light with no area is left out");
            return Ok(());
        }
        if is_point {
            // From any side, a sphere shows a quarter of its area.
            let area = if lamp.is_on("normalize") { self.unit_area(lamp) } else { area };
            let kind = LightKind::Point { position: lamp.transform.translation };
            self.push_light(lamp, radiance * (0.25 * area) as f32, kind, controls);
            return Ok(());
        }

        let radiance = radiance * self.size_factor(lamp, area);
        let emission =
            Emission { radiance, pattern: self.pattern(lamp), two_sided: false, controls };
        let name = lamp.placed.name.clone();
        let material = Material {
            emission: Some(emission),
            ..Material::new(name.clone(), Surface::Intangible)
        };
        let (shape, material) = (self.scene.add_shape(shape), self.scene.add_material(material));
        let place = lamp.placed.place.around(&Place::Still(DAffine3::from_mat3(turn)));
        let content = Content::Surface { shape, material, flipped: false };
        let object = place.object(name, content, self.clock.blurred(lamp.placed.state.blur));
        let camera = lamp.is_seen().unwrap_or(false);
        let visibility = Visibility { camera, indirect: true, shadow: false };
        self.scene.objects.extend(object.map(|object| Object { visibility, ..object }));
        Ok(())
    }

    fn pattern(&mut self, lamp: &Lamp) -> Value {
        let Some(tiles) = self.light_texture(lamp) else { return 1.0.into() };
        let (at, wrap) = (self.scene.input(Input::Uv), [Wrap::Clamp; 2]);
        let (interpolation, channel) = (Interpolation::Linear, Channel::Colour);
        self.scene.node(Texture::Lookup { tiles, at, wrap, interpolation, channel })
    }

    /// Adds a mesh or an intrinsic shape that has `MeshLightAPI` or `LightAPI`.
    pub(super) fn add_mesh_light(&mut self, lamp: &Lamp) -> Result<()> {
        let (prim, placed) = (lamp.prim, lamp.placed);
        let mut objects = self.surfaces(prim, &placed.name, &placed.state, &placed.place, None)?;
        let mut area = 0.0;
        for object in objects.iter().filter(|_| lamp.is_on("normalize")) {
            if let Content::Surface { shape, .. } = object.content {
                if matches!(self.scene[shape], Shape::Subdivision { .. }) {
                    self.warn(prim, "a subdivided light is normalised by the area of its cage");
                }
                area += self.area(&self.scene[shape], object.transform.matrix3)?;
            }
        }
        let (controls, scale) = self.shaped_controls(lamp)?;
        let radiance = self.radiance(lamp, 1.0)? * scale * self.size_factor(lamp, area);
        let two_sided = prim.flag("doubleSided", lamp.time).unwrap_or(prim.kind() == "Plane");
        let usual = if prim.has_api(&["MeshLightAPI"]) {
            "materialGlowTintsLight"
        } else {
            "noMaterialResponse"
        };
        let mode = prim.text("light:materialSyncMode", lamp.time).unwrap_or_else(|| usual.into());

        for object in objects.iter_mut().filter(|_| radiance.is_finite()) {
            let Content::Surface { material: id, .. } = &mut object.content else { continue };
            let mut material = match mode.as_str() {
                "noMaterialResponse" => Material::new(placed.name.clone(), Surface::diffuse(0.0)),
                _ => self.scene[*id].clone(),
            };
            let glow = material.emission.take().filter(|_| mode == "materialGlowTintsLight");
            let (tint, pattern) =
                glow.map_or((Rgb::ONE, 1.0.into()), |glow| (glow.radiance, glow.pattern));
            let (radiance, controls) = (radiance * tint, controls.clone());
            material.emission = Some(Emission { radiance, pattern, two_sided, controls });
            *id = self.scene.add_material(material);
            self.context.area_lights.insert(*id);
        }
        self.scene.objects.extend(objects);
        Ok(())
    }

    /// The area of `shape` once `matrix` has moved it. Its quadrics go all the way round.
    fn area(&self, shape: &Shape, matrix: DMat3) -> Result<f64> {
        let grown = cofactors(matrix);
        Ok(match *shape {
            Shape::Mesh(_)
            | Shape::Pieces(_)
            | Shape::Groom(_)
            | Shape::Loop { .. }
            | Shape::Subdivision { .. } => {
                crate::shapes::areas(shape, matrix, self.context.diagnostics)?.iter().sum()
            }
            Shape::Quadric(Quadric::Disk { radius, .. }) => {
                PI * f64::from(radius).powi(2) * grown.z_axis.length()
            }
            Shape::Quadric(Quadric::Cylinder { radius, z_min, z_max, .. }) => {
                TAU * f64::from(radius * (z_max - z_min)) * growth(grown, 0.0)
            }
            Shape::Quadric(Quadric::Sphere { radius, z_min, z_max, .. }) => {
                // Slices of equal height have equal areas (Archimedes).
                let [radius, low, high] = [radius, z_min, z_max].map(f64::from);
                let slice = |share| growth(grown, (low + (high - low) * share) / radius);
                TAU * radius * (high - low) * mean(slice)
            }
        })
    }
}

/// The mean of `value` from 0 to 1, by the midpoint rule.
fn mean(value: impl Fn(f64) -> f64) -> f64 {
    const STEPS: u32 = 32;
    let places = (0..STEPS).map(|step| (f64::from(step) + 0.5) / f64::from(STEPS));
    places.map(value).sum::<f64>() / f64::from(STEPS)
}

/// By how much the map of normals `grown` scales areas whose unit normals have this `z`.
fn growth(grown: DMat3, z: f64) -> f64 {
    let radius = (1.0 - z * z).sqrt();
    mean(|share| (grown * (glam::DVec2::from_angle(TAU * share) * radius).extend(z)).length())
}

/// The shape of `lamp`, and the rotation from its space to the light's.
fn shape_of(lamp: &Lamp) -> (Shape, DMat3) {
    let size = |name, fallback| lamp.number(name, fallback).abs() as f32;
    // It faces -Z, and a picture on it is the right way round from there.
    let backwards = DMat3::from_diagonal(DVec3::new(-1.0, 1.0, -1.0));
    match lamp.prim.kind() {
        "SphereLight" => (Shape::Quadric(Quadric::sphere(size("radius", 0.5))), DMat3::IDENTITY),
        "DiskLight" => (Shape::Quadric(Quadric::disk(size("radius", 0.5))), backwards),
        "RectLight" => {
            let (u, v) = (Vec3::X * 0.5 * size("width", 1.0), Vec3::Y * 0.5 * size("height", 1.0));
            let mesh = shapes::rectangles(&[[Vec3::ZERO, u, v]]);
            (Shape::Mesh(Asset::ready(lamp.prim.place(), mesh)), backwards)
        }
        _ => {
            let (mut radius, length) = (size("radius", 0.5), size("length", 1.0));
            if radius == 0.0 && lamp.is_on("normalize") {
                radius = LINE_RADIUS as f32 * length;
            }
            let (z_min, z_max, sweep) = (-0.5 * length, 0.5 * length, TAU as f32);
            let along_x = DMat3::from_cols(DVec3::Y, DVec3::Z, DVec3::X);
            (Shape::Quadric(Quadric::Cylinder { radius, z_min, z_max, sweep }), along_x)
        }
    }
}
