//! Attributes and their values.
//!
//! Invariant: a value is the same whether it was stored as halves, floats or doubles, alone or in
//! an array. Reading one that has several time samples counts as a change of its stage.

use std::rc::Rc;

use glam::{DAffine3, DMat4, DQuat, DVec3};
use openusd::sdf::{self, Value};
use openusd::usd;

use super::Shared;
use crate::file::File;

/// A composed attribute.
pub struct Attribute {
    shared: Rc<Shared>,
    query: usd::AttributeQuery,
    times: Vec<f64>,
    /// Its default is stronger than its time samples.
    is_overridden: bool,
}

impl Attribute {
    pub(super) fn new(shared: &Rc<Shared>, handle: usd::Attribute) -> Self {
        let times = shared.answer(handle.path(), handle.time_sample_times());
        let (shared, query) = (shared.clone(), handle.query());
        let mut attribute = Self { shared, query, times, is_overridden: false };
        if attribute.times.is_empty() {
            if attribute.metadata("spline").is_some() {
                attribute.shared.notes.warn(attribute.place(), "animation by splines is ignored");
            }
        } else if attribute.has_stronger_default() {
            (attribute.times, attribute.is_overridden) = (Vec::new(), true);
        }
        attribute
    }

    /// In USD the strongest layer with any value wins. The crate lets weaker time samples through.
    fn has_stronger_default(&self) -> bool {
        let specs = self.specs();
        let first = |key| specs.iter().position(|(at, path)| self.shared.has_field(at, path, key));
        first("default").zip(first("timeSamples")).is_some_and(|(default, timed)| default < timed)
    }

    fn path(&self) -> &sdf::Path {
        self.query.attribute().path()
    }

    fn specs(&self) -> Vec<(String, sdf::Path)> {
        self.shared.answer(self.path(), self.query.attribute().property_stack())
    }

    fn metadata(&self, key: &str) -> Option<Value> {
        self.shared.answer(self.path(), self.query.attribute().get_metadata(key))
    }

    fn value(&self, time: f64) -> Option<Value> {
        if self.varies() {
            self.shared.note_change();
        }
        let time = (!self.is_overridden).then(|| usd::TimeCode::from(time));
        let value = self.shared.answer(self.path(), self.query.get_at(time));
        value.filter(|value| !matches!(value, Value::ValueBlock | Value::None))
    }

    fn expect<T>(&self, what: &str, converted: Option<T>) -> Option<T> {
        if converted.is_none() {
            self.shared.refuse(self.path(), format!("expected {what}, and not {}", self.kind()));
        }
        converted
    }

    /// What messages call it.
    pub fn place(&self) -> String {
        self.shared.place(self.path())
    }

    /// The name of its type, such as `color3f[]`.
    pub fn kind(&self) -> String {
        self.text_about("typeName").unwrap_or_default()
    }

    /// A string or token among its metadata.
    pub fn text_about(&self, key: &str) -> Option<String> {
        texts(self.metadata(key)?)?.pop()
    }

    /// A number among its metadata.
    pub fn number_about(&self, key: &str) -> Option<f64> {
        Numbers::of(&self.metadata(key)?)?.values.pop()
    }

    /// The path of the attribute that it is connected to.
    pub fn source(&self) -> Option<String> {
        let sources = self.shared.answer(self.path(), self.query.attribute().connections());
        sources.first().map(ToString::to_string)
    }

    /// The times of its samples, in order.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// Whether it has several samples.
    pub fn varies(&self) -> bool {
        self.times.len() > 1
    }

    /// The times of the samples on either side of `time`; the same twice on one, or past an end.
    pub fn bracket(&self, time: f64) -> Option<[f64; 2]> {
        let after = self.times.partition_point(|&sample| sample <= time);
        let before = *self.times.get(after.saturating_sub(1))?;
        Some([before, *self.times.get(after).filter(|_| before != time).unwrap_or(&before)])
    }

    /// Its value, which has to be numeric.
    pub fn numbers(&self, time: f64) -> Option<Numbers> {
        self.expect("numbers", Numbers::of(&self.value(time)?))
    }

    /// Its value, if that is numeric.
    pub fn any_numbers(&self, time: f64) -> Option<Numbers> {
        Numbers::of(&self.value(time)?)
    }

    /// The first numbers of its value.
    pub fn array<const N: usize>(&self, time: f64) -> Option<[f64; N]> {
        let numbers = self.numbers(time)?.values.first_chunk().copied();
        if numbers.is_none() {
            self.shared.refuse(self.path(), format!("expected {N} numbers"));
        }
        numbers
    }

    /// Its value, which has to be whole numbers.
    pub fn integers(&self, time: f64) -> Option<Vec<i64>> {
        self.expect("whole numbers", integers(&self.value(time)?))
    }

    /// Its value, which has to be strings or tokens.
    pub fn texts(&self, time: f64) -> Option<Vec<String>> {
        self.expect("text", texts(self.value(time)?))
    }

    /// The layer that gives its value, and that value as a path, unless it is empty.
    pub fn asset(&self, time: f64) -> Option<(File, String)> {
        let written = self.texts(time)?.pop().filter(|written| !written.is_empty())?;
        let specs = self.specs();
        let has_value = |(layer, path): &&(String, sdf::Path)| {
            ["default", "timeSamples"].iter().any(|key| self.shared.has_field(layer, path, key))
        };
        let (layer, _) = specs.iter().find(has_value).or(specs.last())?;
        Some((self.shared.layers.file(layer)?, written))
    }
}

/// Elements of `width` numbers each. A quaternion ends in its real part, and a matrix is in rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbers {
    pub width: usize,
    pub values: Vec<f64>,
}

impl Numbers {
    pub(super) fn of(value: &Value) -> Option<Self> {
        macro_rules! convert {
            ($($($one:ident $many:ident),+: |$item:ident| $parts:expr;)*) => {
                match value {
                    $($(Value::$one(one) => Self::gather(std::slice::from_ref(one), |$item| $parts),
                    Value::$many(many) => Self::gather(many, |$item| $parts),)+)*
                    _ => return None,
                }
            };
        }
        Some(convert! {
            Bool BoolVec, Uchar UcharVec, Int IntVec, Uint UintVec: |v| [*v];
            Half HalfVec, Float FloatVec, Double DoubleVec: |v| [*v];
            Int64 Int64Vec, Uint64 Uint64Vec: |v| [*v as f64];
            TimeCode TimeCodeVec: |v| [v.0];
            Vec2h Vec2hVec, Vec2f Vec2fVec, Vec2d Vec2dVec, Vec2i Vec2iVec: |v| [v.x, v.y];
            Vec3h Vec3hVec, Vec3f Vec3fVec, Vec3d Vec3dVec, Vec3i Vec3iVec: |v| [v.x, v.y, v.z];
            Vec4h Vec4hVec, Vec4f Vec4fVec, Vec4d Vec4dVec, Vec4i Vec4iVec: |v| [v.x, v.y, v.z, v.w];
            Quath QuathVec, Quatf QuatfVec, Quatd QuatdVec: |v| [v.x, v.y, v.z, v.w];
            Matrix2d Matrix2dVec, Matrix3d Matrix3dVec, Matrix4d Matrix4dVec: |v| v.0;
        })
    }

    fn gather<T, S: Into<f64>, const N: usize>(items: &[T], parts: impl Fn(&T) -> [S; N]) -> Self {
        Self { width: N, values: items.iter().flat_map(|item| parts(item).map(S::into)).collect() }
    }

    /// How many elements there are.
    pub fn len(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    /// Each element, cut or padded with zeros.
    fn elements<const N: usize>(&self) -> impl Iterator<Item = [f64; N]> {
        let elements = self.values.chunks_exact(self.width.max(1));
        elements.map(|parts| std::array::from_fn(|at| parts.get(at).copied().unwrap_or(0.0)))
    }

    /// Each element as three channels. A number fills them all, and a pair ends in zero.
    pub fn vectors(&self) -> Vec<DVec3> {
        let spread = |[x, y, z]: [f64; 3]| if self.width == 1 { [x; 3] } else { [x, y, z] };
        self.elements().map(spread).map(DVec3::from).collect()
    }

    /// Each element as a unit quaternion. Zero, which some files hold, is no rotation.
    pub fn rotations(&self) -> Vec<DQuat> {
        let unit = |q: DQuat| if q.length() == 0.0 { DQuat::IDENTITY } else { q.normalize() };
        self.elements().map(DQuat::from_array).map(unit).collect()
    }

    /// Each element as an affine transform. USD's rows are our columns.
    pub fn matrices(&self) -> Vec<DAffine3> {
        self.elements().map(|rows| DAffine3::from_mat4(DMat4::from_cols_array(&rows))).collect()
    }
}

pub(super) fn integers(value: &Value) -> Option<Vec<i64>> {
    match value {
        Value::IntVec(all) => Some(all.iter().copied().map(i64::from).collect()),
        Value::Int64Vec(all) => Some(all.clone()),
        Value::ValueVec(all) => Some(all.iter().filter_map(integers).flatten().collect()),
        other => {
            let Numbers { width, values } = Numbers::of(other)?;
            let is_whole = width == 1 && values.iter().all(|number| number.fract() == 0.0);
            is_whole.then(|| values.iter().map(|&number| number as i64).collect())
        }
    }
}

pub(super) fn texts(value: Value) -> Option<Vec<String>> {
    match value {
        Value::String(text) => Some(vec![text]),
        Value::StringVec(all) => Some(all),
        Value::Token(token) => Some(vec![token.into()]),
        Value::TokenVec(all) => Some(all.into_iter().map(Into::into).collect()),
        Value::AssetPath(path) => Some(vec![path.asset_path().to_owned()]),
        Value::AssetPathVec(all) => Some(all.iter().map(|at| at.asset_path().to_owned()).collect()),
        _ => None,
    }
}
