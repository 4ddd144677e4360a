//! Applies a lighter's controls (Burley et al. 2018, section 5.3), and says which layer light belongs in.
//!
//! A path carries the role of its last vertex. Smooth refraction does not count as one, so a light that is linked to an eye
//! reaches it through the cornea, whether a ray bends there or is taken straight.
//!
//! Invariant: each segment of a path is multiplied by its factor once, whichever way found it.

use sheaf_kernel::art::{CAMERA, HELD_OUT, UNSHADOWED};
use sheaf_kernel::light::{LightSample, folded, unfolded};
use sheaf_kernel::ray::{BENT, REFRACTED};
use sheaf_math::transcendental::{exp2, log2};
use sheaf_math::{Lanes, Mask, Real, Rgb, Uint, Vec3, record, select};

use crate::path::past;
use crate::{Integrator, Path, class};

/// The bits of a role's number.
pub(crate) const ROLE: u32 = 11;
/// The way back to the last vertex of a [`BENT`] ray is kept to 1%: the bits of each coordinate of its direction, the steps
/// in an octave of its length, and the least such length, in octaves from a pixel's width.
const WAY_BACK: u32 = 9;
const OCTAVE: f32 = 42.0;
const SHORTEST: f32 = -4.0;

record! {
    /// Where some light has come from, and by what classes of path. Only its diffuse share is known in a scene without controls.
    pub struct Label<F> {
        /// From the lowest bits up: the class of its diffuse share, that of the rest, its source, and any rough window on its way.
        word: F::Uint,
        /// That share.
        pub diffuse: Rgb<F>,
    }
}

impl<F: Real> Label<F> {
    /// Light from a `source` with this role, by paths of one `class`.
    #[inline(always)]
    pub(crate) fn new(source: F::Uint, class: F::Uint) -> Self {
        Self::from_word(source << 6).sorted([class; 2], Rgb::all(0.0))
    }

    /// What is left of a label that has been kept as its [word](Self::word).
    #[inline(always)]
    pub(crate) fn from_word(word: F::Uint) -> Self {
        Self { word, diffuse: Rgb::all(0.0) }
    }

    /// All but its diffuse share.
    #[inline(always)]
    pub(crate) fn word(&self) -> F::Uint {
        self.word
    }

    /// The same light, of which the share `diffuse` has the first of two `classes`.
    #[inline(always)]
    pub(crate) fn sorted(self, [first, second]: [F::Uint; 2], diffuse: Rgb<F>) -> Self {
        Self { word: self.word & !63 | (second & 7) << 3 | first & 7, diffuse }
    }

    /// The same, given the `parts` of the light that have each class.
    #[inline(always)]
    pub(crate) fn split(self, classes: [F::Uint; 2], [first, second]: [Rgb<F>; 2]) -> Self {
        self.sorted(classes, (first / (first + second)).max(Rgb::all(0.0)).min(Rgb::all(1.0)))
    }

    /// The same light, once it has come through a rough `window` with this role.
    #[inline(always)]
    pub(crate) fn through(self, window: F::Uint) -> Self {
        Self { word: self.word | window << (6 + ROLE), ..self }
    }

    /// The role of its source.
    #[inline(always)]
    pub fn source(&self) -> F::Uint {
        self.word >> 6 & ((1 << ROLE) - 1)
    }

    /// The class of its diffuse share, and that of the rest.
    #[inline(always)]
    pub fn classes(&self) -> [F::Uint; 2] {
        [self.word & 7, self.word >> 3 & 7]
    }
}

impl Integrator<'_> {
    /// Whether paths meet any controls. Photons [see to those](Self::bounce) themselves.
    #[inline(always)]
    pub(crate) fn is_directed(&self) -> bool {
        self.art.is_used() && !self.rules.throws
    }

    /// Whether light has to be told apart by the lobes that scatter it.
    #[inline(always)]
    pub(crate) fn sorts(&self) -> bool {
        self.is_directed() || self.rules.features
    }

    /// The role that a `table` of the art has for each `number`.
    #[inline(always)]
    pub(crate) fn role_in<F: Real>(&self, table: &[u32], number: F::Uint) -> F::Uint {
        if table.is_empty() { CAMERA.into() } else { F::Uint::gather_alike(table, number) }
    }

    /// The audience of a `role`.
    #[inline(always)]
    pub(crate) fn audience<F: Real>(&self, role: F::Uint) -> F::Uint {
        if self.lights.choice.audiences > 1 { self.art.role::<F>(role).audience } else { 0.into() }
    }

    /// The lanes in which a path that has come from the camera meets a `role` that is held out. Pilots meet none, so that
    /// all passes of a frame learn the same.
    #[inline(always)]
    pub(crate) fn is_held<F: Real>(&self, path: &Path<F>, role: F::Uint) -> F::Mask {
        if !self.is_directed() || self.rules.learns {
            return F::Mask::splat(false);
        }
        path.depth.equals(0) & self.art.role::<F>(role).flags.has(HELD_OUT)
    }

    /// The lanes in which a light `sample` has all the weight. A scattered ray stops at what casts no shadow from a light, so it
    /// cannot share that light.
    #[inline(always)]
    pub(crate) fn is_unshared<F: Real>(&self, sample: &LightSample<F>) -> F::Mask {
        if !self.is_directed() {
            return sample.exclusive;
        }
        sample.exclusive
            | self
                .art
                .role::<F>(self.role_in::<F>(self.art.of_lights, sample.light))
                .flags
                .has(UNSHADOWED)
    }

    /// What is left of the `light` that a path's ray has found, which a `source` with this role emits; and its label.
    #[inline(always)]
    pub(crate) fn found<F: Real>(
        &self,
        path: &Path<F>,
        source: F::Uint,
        light: Rgb<F>,
    ) -> (Rgb<F>, Label<F>) {
        if !self.is_directed() {
            return (light, Label::from_word(0.into()));
        }
        F::outlined(
            #[inline(always)]
            || {
                let is_sampled = self.art.role::<F>(source).flags.has(UNSHADOWED)
                    & path.pdf.per_steradian.is_finite()
                    & !path.ray.kind.has(REFRACTED);
                let factor = self.art.factor::<F>([source, path.role()], path.class, false)
                    * self.art.stencilled(source, self.lit_point(path));
                let light = select(path.role().equals(CAMERA), light, light * factor);
                (
                    select(is_sampled | self.is_held(path, source), Rgb::all(0.0), light),
                    Label::new(source, path.class),
                )
            },
        )
    }

    /// The last vertex of a path, which is where any light that its ray finds arrives.
    #[inline(always)]
    pub(crate) fn lit_point<F: Real>(&self, path: &Path<F>) -> Vec3<F> {
        let (origin, is_bent, word) =
            (path.ray.origin, path.ray.kind.has(BENT), class::outlook::<F>(path.class));
        if !is_bent.any() {
            return origin;
        }
        let length = exp2(F::from_int(word >> (2 * WAY_BACK)).mul_add(OCTAVE.recip(), SHORTEST))
            * self.camera.footprint(origin);
        select(is_bent, unfolded::<F>(word, WAY_BACK).mul_add(length, origin), origin)
    }

    /// Applies the controls at a surface with this `role` to the `next` segments of paths. Where smooth glass `is_crossed`, the
    /// last vertex stays what it was. No light is chosen there, so the outlook has room for the way back to it.
    #[inline(always)]
    pub(crate) fn direct<F: Real>(
        &self,
        (path, next): (&Path<F>, &mut Path<F>),
        role: F::Uint,
        is_crossed: F::Mask,
    ) {
        let is_crossed = is_crossed & !path.role().equals(CAMERA);
        next.throughput = select(
            is_crossed,
            next.throughput,
            next.throughput * self.passed_on(path, role, next.class),
        );
        next.past = past(path.collisions(), select(is_crossed, path.role(), role));
        if !self.art.stencils.is_empty() && is_crossed.any() {
            let back =
                (self.lit_point(path) - next.ray.origin) / self.camera.footprint(next.ray.origin);
            let steps =
                (log2(back.length()) - SHORTEST).mul_add(OCTAVE, 0.5).clamp(0.0, 1023.0).to_int();
            let noted =
                class::with::<F>(next.class & 7, steps << (2 * WAY_BACK) | folded(back, WAY_BACK));
            (next.class, next.ray.kind) = (
                select(is_crossed, noted, next.class),
                select(is_crossed, next.ray.kind | BENT, next.ray.kind),
            );
        }
    }

    /// What its regions and its cucoloris leave of the light of a `label` at a `place`, unless they have applied at a rough window.
    #[inline(always)]
    pub(crate) fn masked<F: Real>(&self, label: &Label<F>, place: Vec3<F>) -> Rgb<F> {
        self.art.stencilled(
            select((label.word >> (6 + ROLE)).equals(CAMERA), label.source(), CAMERA.into()),
            place,
        )
    }

    /// What multiplies the light between two collisions in media with these `roles`. Light that stays within one medium meets no
    /// control, or it would meet that once for each collision.
    #[inline(always)]
    pub(crate) fn between_media<F: Real>(&self, roles: [F::Uint; 2], class: F::Uint) -> Rgb<F> {
        select(roles[0].equals(roles[1]), Rgb::all(1.0), self.art.factor::<F>(roles, class, true))
    }

    /// What multiplies the light of a `label` that reaches a vertex with this `role`, on a path of this `class`.
    #[inline(always)]
    pub(crate) fn received<F: Real>(
        &self,
        label: &Label<F>,
        role: F::Uint,
        class: F::Uint,
    ) -> Rgb<F> {
        let window = label.word >> (6 + ROLE);
        let factor = self.art.factor::<F>(
            [label.source(), select(window.equals(CAMERA), role, window)],
            class,
            false,
        );
        if window.equals(CAMERA).all() {
            factor
        } else {
            factor * self.art.factor::<F>([window, role], class, true)
        }
    }

    /// What multiplies the light that a vertex with this `role` sends back along a `path`, which then has this `class`.
    #[inline(always)]
    pub(crate) fn passed_on<F: Real>(
        &self,
        path: &Path<F>,
        role: F::Uint,
        class: F::Uint,
    ) -> Rgb<F> {
        self.art.factor::<F>([role, path.role()], class, true)
    }

    /// Applies both to the diffuse and the specular `parts` of the light of a `label` at a surface, and sorts that by them. It
    /// `has_bent` if it has been refracted or reflected on its way.
    #[inline(always)]
    pub(crate) fn by_lobes<F: Real>(
        &self,
        (path, role, place): (&Path<F>, F::Uint, Vec3<F>),
        (label, has_bent): (&mut Label<F>, bool),
        parts: &mut [Rgb<F>; 2],
    ) {
        if !self.is_directed() {
            *label = label.split([0.into(); 2], *parts);
            return;
        }
        F::outlined(
            #[inline(always)]
            || {
                let (mut classes, masked) = ([F::Uint::from(0); 2], self.masked(label, place));
                for ((part, class), is_diffuse) in
                    parts.iter_mut().zip(&mut classes).zip([true, false])
                {
                    let here = class::after::<F>(path.class, F::Mask::splat(is_diffuse));
                    *class = if has_bent {
                        class::after::<F>(here, F::Mask::splat(false))
                    } else {
                        here
                    };
                    *part = *part
                        * masked
                        * self.received(label, role, *class)
                        * self.passed_on(path, role, here);
                }
                *label = label.split(classes, *parts);
            },
        )
    }

    /// The label of a light `sample`, before it is sorted.
    #[inline(always)]
    pub(crate) fn label<F: Real>(&self, sample: &LightSample<F>) -> Label<F> {
        Label::from_word(self.role_in::<F>(self.art.of_lights, sample.light) << 6)
    }
}
