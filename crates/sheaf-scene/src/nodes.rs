//! Building texture graphs.
//!
//! Invariant: arithmetic on constants gives a constant, and adds nothing to the scene.

use glam::Mat3;
use sheaf_math::Math;

use crate::{Input, Rgb, Scene, Texture, Value};

impl Scene {
    /// The result of a new node.
    pub fn node(&mut self, texture: Texture) -> Value {
        self.add_texture(texture).into()
    }

    /// Something about the shading point.
    pub fn input(&mut self, input: Input) -> Value {
        self.node(Texture::Input(input))
    }

    /// `math` of each channel of up to three arguments.
    pub fn math<const N: usize>(&mut self, math: Math, arguments: [Value; N]) -> Value {
        let all = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0.0.into()));
        let is = |at: usize, number: f32| all[at] == number.into();
        match (math, all.map(Value::constant)) {
            (_, [Some(a), Some(b), Some(c)]) => {
                Rgb::from([0, 1, 2].map(|at| math.apply(a[at], b[at], c[at]))).into()
            }
            (Math::Multiply, _) if is(0, 0.0) || is(1, 0.0) => 0.0.into(),
            (Math::Divide, _) if is(0, 0.0) => 0.0.into(),
            (Math::Multiply, _) if is(0, 1.0) => all[1],
            (Math::Multiply | Math::Divide, _) if is(1, 1.0) => all[0],
            (Math::Add, _) if is(0, 0.0) => all[1],
            (Math::Add | Math::Subtract, _) if is(1, 0.0) => all[0],
            (Math::MultiplyAdd, _) if is(2, 0.0) => self.multiply(all[0], all[1]),
            (Math::Lerp | Math::Select, _) if is(2, 0.0) || all[0] == all[1] => all[0],
            (Math::Lerp | Math::Select, _) if is(2, 1.0) => all[1],
            _ => self.node(Texture::Math(math, all)),
        }
    }

    /// `a + b`.
    pub fn add(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.math(Math::Add, [a.into(), b.into()])
    }

    /// `a - b`.
    pub fn subtract(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.math(Math::Subtract, [a.into(), b.into()])
    }

    /// `a b`.
    pub fn multiply(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.math(Math::Multiply, [a.into(), b.into()])
    }

    /// `a / b`, or zero where `b` is.
    pub fn divide(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.math(Math::Divide, [a.into(), b.into()])
    }

    /// `a` where `amount` is 0, and `b` where it is 1.
    pub fn lerp(
        &mut self,
        a: impl Into<Value>,
        b: impl Into<Value>,
        amount: impl Into<Value>,
    ) -> Value {
        self.math(Math::Lerp, [a.into(), b.into(), amount.into()])
    }

    /// Channel 0, 1 or 2, three times.
    pub fn component(&mut self, value: Value, channel: usize) -> Value {
        match value.constant() {
            Some(value) => value[channel].into(),
            None => self.node(Texture::Component(value, channel)),
        }
    }

    /// Each channel, three times.
    pub fn components(&mut self, value: Value) -> [Value; 3] {
        [0, 1, 2].map(|channel| self.component(value, channel))
    }

    /// The first channel of each.
    pub fn combine(&mut self, parts: [Value; 3]) -> Value {
        match parts.map(Value::constant) {
            [Some(x), Some(y), Some(z)] => Rgb::new(x.x, y.x, z.x).into(),
            _ => self.node(Texture::Combine(parts)),
        }
    }

    /// The mean of the channels.
    pub fn mean(&mut self, value: Value) -> Value {
        let parts = self.components(value);
        self.math(Math::Mean, parts)
    }

    /// The dot product.
    pub fn dot(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        let product = self.multiply(a, b);
        let [x, y, z] = self.components(product);
        let sum = self.add(x, y);
        self.add(sum, z)
    }

    /// The cross product.
    pub fn cross(&mut self, a: Value, b: Value) -> Value {
        let mut turned = |value, by: usize| {
            let parts = self.components(value);
            self.combine([0, 1, 2].map(|at| parts[(at + by) % 3]))
        };
        let [a1, a2, b1, b2] =
            [(a, 1), (a, 2), (b, 1), (b, 2)].map(|(value, by)| turned(value, by));
        let (first, second) = (self.multiply(a1, b2), self.multiply(a2, b1));
        self.subtract(first, second)
    }

    /// The Euclidean length.
    pub fn length(&mut self, vector: Value) -> Value {
        let squared = self.dot(vector, vector);
        self.math(Math::Sqrt, [squared])
    }

    /// The unit vector, or zero.
    pub fn normalize(&mut self, vector: Value) -> Value {
        let length = self.length(vector);
        self.divide(vector, length)
    }

    /// The sum of three `columns`, each times its channel of `vector`.
    pub fn weigh(&mut self, columns: [Value; 3], vector: Value) -> Value {
        let terms = columns.into_iter().zip(self.components(vector));
        terms.fold(0.0.into(), |sum, (column, part)| {
            self.math(Math::MultiplyAdd, [column, part, sum])
        })
    }

    /// `matrix` times `vector`.
    pub fn transform(&mut self, matrix: Mat3, vector: Value) -> Value {
        if matrix == Mat3::IDENTITY {
            return vector;
        }
        self.weigh([0, 1, 2].map(|at| matrix.col(at).into()), vector)
    }
}
