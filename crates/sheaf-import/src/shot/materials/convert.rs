//! Surfaces of other kinds, as the nearest OpenPBR surface.
//!
//! Invariant: a part that mixes share under one normal is converted once, and the work is bounded.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{
    Coat, Input, Metal, OpenPbr, Relief, Roughness, Scene, Surface, Texture, TextureId, Value,
};

use crate::formulas::{Term, formula};
use crate::surfaces::hair;

/// The most mixes and reliefs within one another.
const DEPTH: usize = 100;
/// The most distinct parts of one surface.
const PARTS: usize = 4096;

/// `surface` as OpenPBR, and whether that scatters exactly alike; `None` if it is too intricate.
pub fn to_open_pbr(surface: &Surface, scene: &mut Scene) -> Option<(OpenPbr, bool)> {
    let mut converter = Converter { scene, known: HashMap::new(), is_exact: true };
    Some((converter.convert(surface, None, 0)?, converter.is_exact))
}

/// Moves each parameter of `below` towards that of `above`, by `amount`.
pub fn blend(scene: &mut Scene, below: &mut OpenPbr, above: &OpenPbr, amount: Value) {
    for ((_, value), (_, other)) in below.values_mut().zip(above.values()) {
        *value = scene.lerp(*value, other, amount);
    }
    for (value, other, usual) in [
        (&mut below.normal, above.normal, Input::Normal),
        (&mut below.coat_normal, above.coat_normal, Input::Normal),
        (&mut below.tangent, above.tangent, Input::Dpdu),
        (&mut below.coat_tangent, above.coat_tangent, Input::Dpdu),
    ] {
        if *value != other {
            let usual = formula(scene, [amount], |[any]| any.graph.input(usual).normalize());
            *value = Some(scene.lerp(value.unwrap_or(usual), other.unwrap_or(usual), amount));
        }
    }
}

/// `normal`, under `relief`.
pub fn perturbed(scene: &mut Scene, normal: Value, relief: &Relief) -> Value {
    // A blend of layers' normals is shorter than 1.
    let normal = formula(scene, [normal], |[normal]| normal.normalize());
    let texture = match *relief {
        Relief::Bump(height) => Texture::Bump { normal, height },
        Relief::NormalMap(stored) => {
            let local = formula(scene, [stored], |[stored]| stored.mul_add(2.0, -1.0));
            Texture::NormalMap { normal, local }
        }
    };
    scene.node(texture)
}

struct Converter<'a> {
    scene: &'a mut Scene,
    known: HashMap<(*const Surface, Option<TextureId>), OpenPbr>,
    is_exact: bool,
}

impl Converter<'_> {
    fn convert(
        &mut self,
        surface: &Surface,
        normal: Option<Value>,
        depth: usize,
    ) -> Option<OpenPbr> {
        match surface {
            Surface::Relief(relief, inner) => {
                let normal = normal.unwrap_or_else(|| self.scene.input(Input::Normal));
                let normal = perturbed(self.scene, normal, relief);
                self.part(inner, Some(normal), depth)
            }
            Surface::Mix { amount, surfaces: [a, b] } => {
                let (a, b) = (self.part(a, normal, depth)?, self.part(b, normal, depth)?);
                self.is_exact = false;
                Some(mixed(self.scene, a, b, *amount))
            }
            _ => {
                self.is_exact &=
                    matches!(surface, Surface::Diffuse { coat: None, .. } | Surface::OpenPbr(_));
                let mut result = simple(self.scene, surface);
                result.normal = result.normal.or(normal);
                if result.coat_weight != 0.0.into() {
                    result.coat_normal = result.coat_normal.or(normal);
                }
                Some(result)
            }
        }
    }

    fn part(
        &mut self,
        part: &Arc<Surface>,
        normal: Option<Value>,
        depth: usize,
    ) -> Option<OpenPbr> {
        let key = (Arc::as_ptr(part), normal.and_then(Value::texture));
        if !self.known.contains_key(&key) && depth < DEPTH && self.known.len() < PARTS {
            let converted = self.convert(part, normal, depth + 1)?;
            self.known.insert(key, converted);
        }
        self.known.get(&key).cloned()
    }
}

fn mixed(scene: &mut Scene, mut a: OpenPbr, mut b: OpenPbr, amount: Value) -> OpenPbr {
    adopt_hidden(&mut a, &b);
    adopt_hidden(&mut b, &a);
    let amount = scene.mean(amount);
    let amount = formula(scene, [amount], |[amount]| amount.saturate());
    blend(scene, &mut a, &b, amount);
    OpenPbr {
        thin_walled: a.thin_walled || b.thin_walled,
        subsurface_method: a.subsurface_method.or(b.subsurface_method),
        ..a
    }
}

/// Gives `surface` the parameters of `other` that do not show in it, so that a blend of the two
/// does not pull those towards their defaults.
fn adopt_hidden(surface: &mut OpenPbr, other: &OpenPbr) {
    let (none, all) = (Value::from(0.0), Value::from(1.0));
    let hidden = [
        ("specular_", surface.specular_weight == none),
        ("subsurface_", surface.subsurface_weight == none),
        ("coat_", surface.coat_weight == none),
        ("base_color", surface.subsurface_weight == all || surface.transmission_weight == all),
    ];
    for ((parameter, value), (_, theirs)) in surface.values_mut().zip(other.values()) {
        let name = parameter.name;
        let is_hidden = hidden.iter().any(|&(start, is_so)| is_so && name.starts_with(start));
        if is_hidden && !name.ends_with("_weight") {
            *value = theirs;
        }
    }
}

/// A surface that has no others within it.
fn simple(scene: &mut Scene, surface: &Surface) -> OpenPbr {
    let matt = OpenPbr { specular_weight: 0.0.into(), ..OpenPbr::default() };
    let clear = |specular_ior| OpenPbr {
        transmission_weight: 1.0.into(),
        specular_ior,
        specular_roughness: 0.0.into(),
        ..OpenPbr::default()
    };
    match *surface {
        Surface::OpenPbr(ref surface) => (**surface).clone(),
        Surface::Diffuse { reflectance, coat: None } => OpenPbr { base_color: reflectance, ..matt },
        Surface::Diffuse { reflectance, coat: Some(ref coat) } => {
            let arguments = [reflectance, coat.ior, coat.optical_depth];
            let base_color = formula(scene, arguments, |[r, ior, depth]| trapped(r, ior, depth));
            let glossy = OpenPbr { base_color, specular_ior: coat.ior, ..OpenPbr::default() };
            rough(scene, glossy, &coat.roughness)
        }
        Surface::Translucent { reflectance: r, transmittance: t } => {
            let forwards = formula(scene, [r, t], |[r, t]| (t - r).dot(1.0) / (t + r).dot(1.0));
            OpenPbr {
                thin_walled: true,
                subsurface_weight: 1.0.into(),
                subsurface_color: scene.add(r, t),
                subsurface_scatter_anisotropy: forwards,
                ..matt
            }
        }
        Surface::Conductor { ref metal, ref roughness, ref coat } => {
            let base_color = match *metal {
                Metal::Reflectance(reflectance) => reflectance,
                Metal::Index { eta, k } => formula(scene, [eta, k], |[n, k]| head_on(n, k)),
            };
            let bare = OpenPbr { base_metalness: 1.0.into(), base_color, ..OpenPbr::default() };
            let bare = rough(scene, bare, roughness);
            coat.iter().fold(bare, |bare, coat| coated(scene, bare, coat))
        }
        Surface::Dielectric { ior, ref roughness } => rough(scene, clear(ior), roughness),
        Surface::ThinDielectric { ior } => OpenPbr { thin_walled: true, ..clear(ior) },
        Surface::Hair(ref own) => OpenPbr {
            base_color: hair::colour_of(scene, own),
            specular_ior: own.ior,
            ..OpenPbr::default()
        },
        Surface::Intangible | Surface::Mix { .. } | Surface::Relief(..) => matt,
    }
}

/// Fresnel's reflectance of a conductor at normal incidence.
fn head_on<'g>(n: Term<'g>, k: Term<'g>) -> Term<'g> {
    ((n - 1.0) * (n - 1.0) + k * k) / ((n + 1.0) * (n + 1.0) + k * k)
}

/// What leaves a Lambertian base under a smooth coat, of the light that enters: the geometric
/// series of its bounces. The coat's mean reflectance is Kulla and Conty's fit (2017).
fn trapped<'g>(reflectance: Term<'g>, ior: Term<'g>, optical_depth: Term<'g>) -> Term<'g> {
    let ior = ior.max(1.0);
    let escapes = (1.0 - (ior - 1.0) / ior.mul_add(1.00071, 4.08567)) / (ior * ior);
    let kept = reflectance * (optical_depth * -2.0).exp();
    kept * escapes / (1.0 - kept * (1.0 - escapes))
}

fn rough(scene: &mut Scene, surface: OpenPbr, roughness: &Roughness) -> OpenPbr {
    let (specular_roughness, specular_roughness_anisotropy, tangent) = facets(scene, roughness);
    OpenPbr { specular_roughness, specular_roughness_anisotropy, tangent, ..surface }
}

fn coated(scene: &mut Scene, surface: OpenPbr, coat: &Coat) -> OpenPbr {
    let (coat_roughness, coat_roughness_anisotropy, coat_tangent) = facets(scene, &coat.roughness);
    OpenPbr {
        coat_weight: 1.0.into(),
        coat_color: formula(scene, [coat.optical_depth], |[depth]| (depth * -2.0).exp()),
        coat_ior: coat.ior,
        coat_roughness,
        coat_roughness_anisotropy,
        coat_tangent,
        ..surface
    }
}

/// OpenPBR's roughness `r`, anisotropy `a` and tangent. Its widths have `2 r^4` as the sum of their
/// squares, and `1 - a` as their ratio.
fn facets(scene: &mut Scene, roughness: &Roughness) -> (Value, Value, Option<Value>) {
    let &Roughness { u, v, exponent } = roughness;
    if u == v {
        let r =
            if exponent == 2.0 { u } else { formula(scene, [u], |[u]| u.power(exponent / 2.0)) };
        return (r, 0.0.into(), None);
    }
    let alphas = [u, v].map(|width| formula(scene, [width], |[width]| width.power(exponent)));
    let r = formula(scene, alphas, |[u, v]| ((u * u + v * v) * 0.5).power(0.25));
    let anisotropy = formula(scene, alphas, |[u, v]| (u - v).abs() / u.max(v));
    let tangent = formula(scene, alphas, |[u, v]| {
        u.less(v).choose(u.graph.input(Input::Dpdv), u.graph.input(Input::Dpdu)).normalize()
    });
    (r, anisotropy, Some(tangent))
}
