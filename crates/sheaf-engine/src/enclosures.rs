//! What media have to know of the surfaces: which enclose them, which cross them, and which the
//! camera is inside.
//!
//! Invariant: the answers come from declared bounds, or from rays that wait for every page.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::Zeroable;
use glam::{DVec3, Vec3};
use sheaf_geometry::{Library, World};
use sheaf_kernel::ray::{CAMERA, INDIRECT, NONE, Ray};
use sheaf_kernel::surface::Facet;
use sheaf_math::{Isa, Vec2};
use sheaf_scene::{
    Content, Corners, Diagnostics, Light, LightKind, MediumId, Object, Result, Scene, Shape, Up,
};
use sheaf_shading::{Media, widen};
use sheaf_transport::{Integrator, Surroundings};

use crate::survey::trace;

type Aabb = [DVec3; 2];

/// A mesh of up to so many triangles is an obstacle face by face, so that a room or a box is hollow.
const FEW_TRIANGLES: u32 = 256;
/// The most meshes that are read for that.
const FEW_MESHES: usize = 256;
/// Directions in which to look for the surfaces around the camera. Each is also tried in
/// reverse, so a plane meets only half of them.
const PROBES: [[f32; 3]; 3] = [[0.36, 0.48, 0.8], [0.8, -0.6, 0.01], [-0.48, -0.64, 0.6]];
/// The most surfaces that one of those looks through.
const LAYERS: usize = 1024;
/// The most boxes for the surfaces of one medium.
const CLUSTERS: usize = 64;

/// The boxes around the surfaces that enclose each medium, and those of the objects that have any
/// inside, clear ones included.
pub fn find(scene: &Scene, library: &Library) -> (Vec<(MediumId, Aabb)>, Vec<Aabb>) {
    // `None` stands for an inside.
    let of = |object: &Object, groups: &[BTreeSet<Option<MediumId>>]| match object.content {
        Content::Surface { material, .. } => {
            let own = &scene[material];
            let media = [own.medium, own.outer_medium].into_iter().filter(Option::is_some);
            media.chain((own.bounds_medium() || own.priority.is_some()).then_some(None)).collect()
        }
        Content::Group(group) => groups[group.0 as usize].clone(),
        Content::Volume { .. } => BTreeSet::new(),
    };
    let mut groups = Vec::new();
    for group in &scene.groups {
        groups.push(group.objects.iter().flat_map(|object| of(object, &groups)).collect());
    }
    let (mut media, mut insides) = (BTreeMap::new(), Vec::new());
    for object in &scene.objects {
        for medium in of(object, &groups) {
            match (medium, library.hull(scene, object)) {
                (Some(medium), Some(hull)) => cluster(media.entry(medium).or_default(), hull),
                (None, hull) => insides.extend(hull),
                _ => {}
            }
        }
    }
    let each = |(medium, boxes): (MediumId, Vec<Aabb>)| {
        boxes.into_iter().map(move |corners| (medium, corners))
    };
    (media.into_iter().flat_map(each).collect(), insides)
}

/// The box around the solid surfaces that hold media. It is empty if any of those lets shadow rays through.
pub fn vessels(scene: &Scene, library: &Library) -> Aabb {
    let material = |object: &Object| match object.content {
        Content::Surface { material, .. } => {
            Some(&scene[material]).filter(|it| it.bounds_medium() && it.opacity != 0.0.into())
        }
        _ => None,
    };
    let mut all = scene.objects.iter().filter_map(|object| Some((object, material(object)?)));
    let add = |all: Aabb, (object, own): (&Object, &sheaf_scene::Material)| {
        (object.visibility.shadow && own.opacity == 1.0.into())
            .then(|| library.hull(scene, object).map_or(all, |hull| all.union(hull)))
    };
    all.try_fold(Aabb::EMPTY, add).unwrap_or(Aabb::EMPTY)
}

/// Adds a box to some that are disjoint, and joins those that would not stay so.
fn cluster(boxes: &mut Vec<Aabb>, mut new: Aabb) {
    loop {
        let gap = |old: &Aabb| (old[0] - new[1]).max(new[0] - old[1]).max_element();
        let nearest = boxes.iter().map(gap).enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        match nearest {
            Some((at, gap)) if gap <= 0.0 || boxes.len() == CLUSTERS => {
                new = new.union(boxes.swap_remove(at))
            }
            _ => return boxes.push(new),
        }
    }
}

/// The box that the atmosphere fills, given that around the surfaces and the volumes.
pub fn air(scene: &Scene, contents: Aabb, eye: DVec3, diagnostics: &Diagnostics) -> Aabb {
    let lamps = scene.lights.iter().filter_map(|light| match light.kind {
        LightKind::Point { position } | LightKind::Spot { position, .. } => Some([position; 2]),
        _ => None,
    });
    let (up, points) =
        (if scene.up == Up::Y { 1 } else { 2 }, lamps.fold([eye; 2], Corners::union));
    let all = contents.union(points);
    // Not in proportion to its width, or a vast floor would put the sky out.
    let margin = (all[1] - all[0])[up].max((points[1] - points[0]).max_element()) / 2.0;
    let mut corners = all.widened(DVec3::splat(margin));
    if let Some(atmosphere) = scene.atmosphere {
        for axis in (0..3).filter(|&axis| axis != up) {
            [corners[0][axis], corners[1][axis]] = atmosphere
                .reach
                .map_or(corners.map(|corner| corner[axis]), |reach| [-reach, reach]);
        }
        let is_far =
            |light: &Light| !matches!(light.kind, LightKind::Point { .. } | LightKind::Spot { .. });
        match atmosphere.height {
            Some(height) => corners[1][up] = height,
            None if scene.lights.iter().any(is_far) => {
                corners[1][up] = all[1][up] + (all[1] - all[0])[up] / 2.0;
                let message = format!(
                    "without a `height` it ends at {:.3}, so the objects and the camera decide how much sky it hides",
                    corners[1][up]
                );
                diagnostics.warn("atmosphere", message);
            }
            None => {}
        }
    }
    corners
}

/// Boxes that hold all the surfaces `within` a box.
pub fn obstacles(scene: &Scene, library: &Library, within: Aabb) -> Vec<Aabb> {
    let (mut boxes, mut meshes) = (Vec::new(), 0);
    for object in &scene.objects {
        let Some(hull) = library.hull(scene, object) else { continue };
        let [low, high] = hull.intersection(within.widened((within[1] - within[0]) * 1e-3));
        if !low.cmple(high).all() {
            continue;
        }
        if let Content::Surface { shape, material, .. } = object.content
            && let Shape::Mesh(asset) = &scene[shape]
            && meshes < FEW_MESHES
            && object.motion.is_none()
            && scene[material].displacement.is_none()
            && library.triangles(scene, object).is_some_and(|count| count <= FEW_TRIANGLES)
            && let Ok(mesh) = asset.load(&Diagnostics::default())
            && mesh.poses.is_empty()
        {
            let corner = |index: u32| {
                [object
                    .transform
                    .transform_point3(Vec3::from(mesh.positions[index as usize]).into());
                    2]
            };
            boxes.extend(
                mesh.triangles.iter().map(|corners| {
                    corners.map(corner).into_iter().fold(Aabb::EMPTY, Corners::union)
                }),
            );
            meshes += 1;
        } else {
            boxes.push(hull);
        }
    }
    boxes
}

/// What the middle of the camera's lens is in, halfway through the shutter. Only `insides`, which
/// are relative to the anchor, can hold it. A surface that is not closed is outvoted.
pub fn around_camera(
    (world, isa): (&World, Isa),
    integrator: &Integrator,
    scene: &Scene,
    insides: &[Aabb],
) -> Result<Surroundings> {
    let [width, height] = scene.settings.resolution.map(|side| (side as f32 - 1.0) / 2.0);
    let ray = integrator.camera.moved(
        integrator.camera.generate(Vec2::new(width, height), Vec2::all(0.5), Vec2::all(0.5)),
        0.5,
    );
    let eye = ray.direction.mul_add(ray.range[0], ray.origin);
    let holders = insides
        .iter()
        .filter(|[min, max]| min.cmple(widen(eye)).all() && max.cmpge(widen(eye)).all());
    let reach = holders.map(|[min, max]| 1.01 * min.distance(*max) as f32).fold(0.0, f32::max);

    let open = Surroundings::open(integrator.media.air);
    let mut found = open;
    if reach > 0.0 && (integrator.has_media() || !integrator.shaders.interiors.is_empty()) {
        let directions = PROBES
            .map(sheaf_math::Vec3::from)
            .into_iter()
            .flat_map(|direction| [direction, -direction]);
        let look = |direction| {
            let facets = facets(
                (world, isa),
                Ray { t_max: reach, time: 0.5, ..Ray::new(eye, direction, CAMERA) },
                integrator,
            )?;
            Ok(facets
                .iter()
                .rev()
                .fold(open, |before, facet| integrator.behind(before, facet, -direction)))
        };
        let votes = directions.map(look).collect::<Result<Vec<_>>>()?;
        found =
            votes.iter().copied().find(|vote| vote.support(&votes) > PROBES.len()).unwrap_or(open);
    }
    let given = scene.camera_medium.map(Media::number).filter(|&number| !found.media.has(number));
    Ok(Surroundings { media: found.media.with(given.unwrap_or(0)), ..found })
}

/// Warns of each medium whose surfaces, in these boxes relative to the anchor, are seen to be open or
/// inside out: along a line through them, entries and exits do not match.
pub fn check_closed(
    (world, isa): (&World, Isa),
    integrator: &Integrator,
    scene: &Scene,
    enclosed: &[(MediumId, Aabb)],
    diagnostics: &Diagnostics,
) -> Result<()> {
    for boxes in enclosed
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|boxes| !scene[boxes[0].0].is_endless)
        .take(CLUSTERS)
    {
        let (medium, [low, high]) = boxes[0];
        let all = boxes.iter().fold(Aabb::EMPTY, |all, &(_, corners)| all.union(corners));
        let (through, reach) = (
            low + (high - low) * DVec3::new(0.52, 0.49, 0.51),
            1.01 * all[0].distance(all[1]) as f32,
        );
        for direction in PROBES.map(sheaf_math::Vec3::from) {
            let origin = direction.mul_add(-reach, through.as_vec3().to_array().into());
            let ray =
                Ray { t_max: 2.0 * reach, time: 0.5, ..Ray::new(origin, direction, INDIRECT) };
            let mut met = facets((world, isa), ray, integrator)?;
            met.retain(|facet| scene.materials[facet.material as usize].medium == Some(medium));
            let step =
                |facet: &Facet| -facet.point().geometric_normal.dot(direction).signum() as i32;
            let depths = met.iter().scan(0, |depth, facet| {
                *depth += step(facet);
                Some(*depth)
            });
            let (least, last) = depths.fold((0, 0), |(least, _), depth| (depth.min(least), depth));
            if (least, last) != (0, 0) {
                let fault = if last == 0 { "inside out" } else { "not closed" };
                diagnostics.warn(
                    &scene[medium].name,
                    format!("a surface around this medium is {fault}, so rays may miss the medium"),
                );
                break;
            }
        }
    }
    Ok(())
}

/// The facets along a ray at which an interior or a medium begins or ends.
fn facets(
    (world, isa): (&World, Isa),
    mut ray: Ray,
    integrator: &Integrator,
) -> Result<Vec<Facet>> {
    let (mut facets, materials) = (Vec::new(), Vec::from_iter(world.materials()));
    for _ in 0..LAYERS {
        let mut hit = trace((world, isa), &[ray], true)?[0];
        let Some(&material) = materials.get(hit.object as usize) else { break };
        ray.after = hit.at;
        let material = &integrator.shaders.materials[material as usize];
        if material.sides | material.flags >> 16 != 0 {
            let _pin = (hit.page != NONE).then(|| world.store().pin(hit.page)).transpose()?;
            world.attach(&mut hit);
            world.view().fetch(&hit, Some(ray.time), facets.push_mut(Facet::zeroed()));
        }
    }
    Ok(facets)
}
