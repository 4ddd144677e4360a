//! Which shapes a scene uses, and how: one that is displaced in two ways is two shapes.

use std::collections::HashMap;

use glam::DAffine3;
use sheaf_dice::{Request, View};
use sheaf_scene::{Camera, Content, Dressing, MaterialId, Object, Rate, Scene, Shape, ShapeId};

/// A shape, as some objects have it.
pub struct Wearing<'a> {
    pub shape: ShapeId,
    /// One of those objects.
    pub user: &'a Object,
    /// How it is diced, if it is and there is a camera.
    pub request: Option<Request>,
    /// How it is seen, if it is a groom and there is a camera.
    pub view: Option<Box<View>>,
    /// Whether any of them emits.
    pub emits: bool,
    /// Whether it appears more than once.
    pub is_instanced: bool,
}

/// Tells which [`Wearing`] an object has.
pub struct Tailor {
    /// For each material, the first that asks the same of its shapes, unless it asks nothing.
    styles: Vec<Option<MaterialId>>,
    numbers: HashMap<(ShapeId, Option<MaterialId>), usize>,
}

/// The instance of something that looks largest, and how many there are, up to two.
#[derive(Clone, Copy)]
struct Largest {
    to_world: DAffine3,
    size: f64,
    count: u8,
}

impl Largest {
    const NONE: Self = Self { to_world: DAffine3::IDENTITY, size: f64::NEG_INFINITY, count: 0 };

    fn view(self, scene: &Scene, camera: &Camera) -> View {
        View {
            camera: camera.clone(),
            resolution: scene.settings.resolution,
            off_screen: scene.settings.dicing.off_screen,
            to_world: self.to_world,
            is_instanced: self.count > 1,
        }
    }

    fn join(&mut self, other: Self) {
        let count = (self.count + other.count).min(2);
        *self = Self { count, ..if other.size > self.size { other } else { *self } };
    }
}

impl Tailor {
    /// Lists the wearings that the world leads to, and says whether it leads to each group.
    /// Materials past the end of `dressings` ask nothing.
    pub fn survey<'a>(
        scene: &'a Scene,
        dressings: &[Dressing],
        camera: Option<&Camera>,
    ) -> (Self, Vec<Wearing<'a>>, Vec<bool>) {
        let mut tailor = Self { styles: styles(scene, dressings), numbers: HashMap::new() };
        let (mut found, mut groups) =
            (Vec::<(Wearing, Largest)>::new(), vec![Largest::NONE; scene.groups.len()]);
        let eye = camera.map(|camera| camera.transform.translation).unwrap_or_default();
        // A group is placed only by the world and by later groups.
        for parent in (0..=groups.len()).rev() {
            let (objects, outer) = match scene.groups.get(parent) {
                Some(group) => (&group.objects, groups[parent]),
                None => (&scene.objects, Largest { count: 1, ..Largest::NONE }),
            };
            for user in objects.iter().filter(|_| outer.count > 0) {
                let to_world = outer.to_world * user.transform;
                let size = to_world.matrix3.determinant().abs()
                    / eye.distance(to_world.translation).powi(3);
                let own = Largest { to_world, size, count: outer.count };
                match user.content {
                    Content::Group(group) => groups[group.0 as usize].join(own),
                    Content::Volume { .. } => {}
                    Content::Surface { shape, material, .. } => {
                        let key = tailor.key(scene, shape, material);
                        let number = *tailor.numbers.entry(key).or_insert(found.len());
                        if number == found.len() {
                            found.push((
                                Wearing {
                                    shape,
                                    user,
                                    request: None,
                                    view: None,
                                    emits: false,
                                    is_instanced: false,
                                },
                                Largest::NONE,
                            ));
                        }
                        found[number].0.emits |= scene[material].emission.is_some();
                        found[number].1.join(own);
                    }
                }
            }
        }
        let finish = |(wearing, largest): (Wearing<'a>, Largest)| Wearing {
            request: camera
                .and_then(|camera| request(scene, dressings, &wearing, (camera, largest))),
            view: camera
                .filter(|_| matches!(scene[wearing.shape], Shape::Groom(_)))
                .map(|camera| largest.view(scene, camera).into()),
            is_instanced: largest.count > 1,
            ..wearing
        };
        (
            tailor,
            found.into_iter().map(finish).collect(),
            groups.iter().map(|group| group.count > 0).collect(),
        )
    }

    fn key(
        &self,
        scene: &Scene,
        shape: ShapeId,
        material: MaterialId,
    ) -> (ShapeId, Option<MaterialId>) {
        let matters = |style: &MaterialId| match scene[shape] {
            Shape::Quadric(_) | Shape::Groom(_) => false,
            Shape::Subdivision { .. } => true,
            _ => scene[*style].displacement.is_some(),
        };
        (shape, self.styles.get(material.0 as usize).copied().flatten().filter(matters))
    }

    /// The number of the wearing of a surface that the world leads to.
    pub fn number(&self, scene: &Scene, shape: ShapeId, material: MaterialId) -> usize {
        self.numbers[&self.key(scene, shape, material)]
    }
}

fn styles(scene: &Scene, dressings: &[Dressing]) -> Vec<Option<MaterialId>> {
    let mut known = HashMap::new();
    let style = |(id, Dressing { displace, rest, ptex }): (MaterialId, &Dressing)| {
        let rate =
            scene[id].displacement.as_ref().map(|displacement| format!("{:?}", displacement.rate));
        let asks = (displace.as_ref().map(|displace| displace.key()), rate, *rest, *ptex);
        (displace.is_some() || *ptex).then(|| *known.entry(asks).or_insert(id))
    };
    (0..).map(MaterialId).zip(dressings).map(style).collect()
}

fn request(
    scene: &Scene,
    dressings: &[Dressing],
    wearing: &Wearing,
    (camera, largest): (&Camera, Largest),
) -> Option<Request> {
    let Content::Surface { material, .. } = wearing.user.content else { return None };
    let settings = &scene.settings;
    let view = largest.view(scene, camera);
    let of = |(shape, material): (ShapeId, MaterialId)| {
        let Dressing { displace, rest, ptex } =
            dressings.get(material.0 as usize).cloned().unwrap_or_default();
        let own = if let Shape::Subdivision { rate, .. } = scene[shape] { rate } else { None };
        let asked =
            displace.as_ref().and(scene[material].displacement.as_ref()).and_then(|it| it.rate);
        let rate = asked.or(own).unwrap_or(Rate::Pixels(settings.dicing.pixels));
        // Lights are made of triangles that all have some area.
        Request {
            rate,
            view: view.clone(),
            displace,
            rest,
            ptex,
            tiles: !wearing.emits,
            kin: Vec::new(),
        }
    };
    let own = (wearing.shape, material);
    let is_diced = match scene[wearing.shape] {
        Shape::Subdivision { .. } => true,
        Shape::Quadric(_) | Shape::Groom(_) => false,
        _ => dressings.get(material.0 as usize).is_some_and(|dressing| dressing.displace.is_some()),
    };
    let kindred = scene.kindred.get(&wearing.shape).into_iter().flat_map(|members| members.iter());
    is_diced.then(|| Request {
        kin: kindred.map(|member| of(member.unwrap_or(own))).collect(),
        ..of(own)
    })
}
