//! Values of a texture graph with operators, so that a formula reads as it is printed.
//!
//! Invariant: as with the scene's own methods, arithmetic on constants gives a constant.

use std::cell::{RefCell, RefMut};
use std::ops::{Add, Div, Mul, Neg, Sub};

use glam::Mat3;
use sheaf_scene::{Input, Math, Rgb, Scene, Texture, Value};

/// Lends `scene` to `body` as a graph to add to.
pub fn build<R>(scene: &mut Scene, body: impl FnOnce(Graph) -> R) -> R {
    let lent = RefCell::new(std::mem::take(scene));
    let result = body(Graph(&lent));
    *scene = lent.into_inner();
    result
}

/// The value of `body` for these `arguments`: `formula(scene, [a, b], |[a, b]| a * b + 1.0)`.
pub fn formula<const N: usize>(
    scene: &mut Scene,
    arguments: [Value; N],
    body: impl FnOnce([Term; N]) -> Term,
) -> Value {
    build(scene, |graph| body(arguments.map(|value| graph.of(value))).value)
}

/// A scene to which nodes are being added.
#[derive(Clone, Copy)]
pub struct Graph<'g>(&'g RefCell<Scene>);

impl<'g> Graph<'g> {
    /// The scene, which must be given back before the next operation.
    pub fn scene(self) -> RefMut<'g, Scene> {
        self.0.borrow_mut()
    }

    /// `value`, with operators.
    pub fn of(self, value: impl Into<Value>) -> Term<'g> {
        Term { graph: self, value: value.into() }
    }

    /// The result of a new node.
    pub fn node(self, texture: Texture) -> Term<'g> {
        self.of(self.scene().node(texture))
    }

    /// Something about the shading point.
    pub fn input(self, input: Input) -> Term<'g> {
        self.node(Texture::Input(input))
    }

    /// The first channel of each.
    pub fn combine(self, parts: [impl Into<Value>; 3]) -> Term<'g> {
        self.of(self.scene().combine(parts.map(Into::into)))
    }
}

/// Three channels in a graph. Arithmetic acts on each apart.
#[derive(Clone, Copy)]
pub struct Term<'g> {
    /// The graph that it is in.
    pub graph: Graph<'g>,
    /// What the scene calls it.
    pub value: Value,
}

impl From<Term<'_>> for Value {
    fn from(term: Term) -> Self {
        term.value
    }
}

macro_rules! functions {
    ($($name:ident($($argument:ident),*) = $math:ident;)*) => {$(
        #[doc = concat!("[`Math::", stringify!($math), "`].")]
        pub fn $name(self, $($argument: impl Into<Value>),*) -> Self {
            self.with(|scene| scene.math(Math::$math, [self.value, $($argument.into()),*]))
        }
    )*};
}

impl Term<'_> {
    fn with(self, add: impl FnOnce(&mut Scene) -> Value) -> Self {
        self.graph.of(add(&mut self.graph.scene()))
    }

    functions! {
        mul_add(factor, term) = MultiplyAdd;
        lerp(other, amount) = Lerp;
        min(other) = Min;
        max(other) = Max;
        clamp(low, high) = Clamp;
        abs() = Abs;
        floor() = Floor;
        sqrt() = Sqrt;
        power(exponent) = Power;
        signed_power(exponent) = SignedPower;
        exp() = Exp;
        ln() = Log;
        sin() = Sin;
        cos() = Cos;
        acos() = Acos;
        atan2(x) = Atan2;
        less(other) = Less;
        equal(other) = Equal;
    }

    /// What it is, if that is the same everywhere.
    pub fn constant(self) -> Option<Rgb> {
        self.value.constant()
    }

    /// Whether it is `number` in every channel, everywhere.
    pub fn is(self, number: f32) -> bool {
        self.value == number.into()
    }

    /// Its node, unless it is constant.
    pub fn texture(self) -> Option<Texture> {
        self.value.texture().map(|id| self.graph.scene()[id].clone())
    }

    /// 1 where it exceeds `other`, else 0.
    pub fn greater(self, other: impl Into<Value>) -> Self {
        self.graph.of(other).less(self)
    }

    /// `no` where it is zero, and `yes` elsewhere.
    pub fn choose(self, yes: impl Into<Value>, no: impl Into<Value>) -> Self {
        self.with(|scene| scene.math(Math::Select, [no.into(), yes.into(), self.value]))
    }

    /// Channel 0, 1 or 2, three times.
    pub fn part(self, channel: usize) -> Self {
        match self.texture() {
            Some(Texture::Component(..)) => self,
            Some(Texture::Combine(parts)) => self.with(|scene| scene.component(parts[channel], 0)),
            _ => self.with(|scene| scene.component(self.value, channel)),
        }
    }

    /// Each channel, three times.
    pub fn parts(self) -> [Self; 3] {
        [0, 1, 2].map(|channel| self.part(channel))
    }

    /// The dot product.
    pub fn dot(self, other: impl Into<Value>) -> Self {
        self.with(|scene| scene.dot(self, other))
    }

    /// The cross product.
    pub fn cross(self, other: impl Into<Value>) -> Self {
        self.with(|scene| scene.cross(self.value, other.into()))
    }

    /// The Euclidean length.
    pub fn length(self) -> Self {
        self.with(|scene| scene.length(self.value))
    }

    /// The unit vector, or zero.
    pub fn normalize(self) -> Self {
        match self.texture() {
            Some(
                Texture::Input(Input::Normal | Input::GeometricNormal | Input::View)
                | Texture::NormalMap { .. }
                | Texture::Bump { .. },
            ) => self,
            _ => self.with(|scene| scene.normalize(self.value)),
        }
    }

    /// The sum of three `columns`, each times its channel.
    pub fn weigh(self, columns: [impl Into<Value>; 3]) -> Self {
        self.with(|scene| scene.weigh(columns.map(Into::into), self.value))
    }

    /// `matrix` times it.
    pub fn transform(self, matrix: Mat3) -> Self {
        self.with(|scene| scene.transform(matrix, self.value))
    }
}

macro_rules! operators {
    ($($operator:ident, $method:ident, $math:ident;)*) => {$(
        impl<T: Into<Value>> $operator<T> for Term<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(|scene| scene.math(Math::$math, [self.value, other.into()]))
            }
        }

        impl<'g> $operator<Term<'g>> for f32 {
            type Output = Term<'g>;

            fn $method(self, other: Term<'g>) -> Term<'g> {
                other.graph.of(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add, add, Add;
    Sub, sub, Subtract;
    Mul, mul, Multiply;
    Div, div, Divide;
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        0.0 - self
    }
}
