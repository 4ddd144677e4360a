//! Accessors: typed arrays, read in place from their buffers (glTF 2.0, section 3.6.2).
//!
//! Invariant: an [`Array`] is checked against its buffers when it is made, so reading any of its
//! elements cannot fail.

use std::ops::RangeInclusive;
use std::sync::Arc;

use gltf::json::accessor::sparse::Sparse;
use gltf::json::accessor::{ComponentType, Type};
use gltf::json::validation::Checked::Valid;
use sheaf_scene::{Result, limits};

use super::document::Document;

/// Elements of a few numbers each.
#[derive(Clone)]
pub struct Array {
    /// How many elements.
    pub count: usize,
    /// The numbers in each.
    pub width: usize,
    is_normalised: bool,
    /// Without it, elements are zero.
    dense: Option<Run>,
    /// Rising indices, and the elements that replace those there.
    sparse: Option<(Arc<[u32]>, Run)>,
}

/// Evenly spaced elements in a buffer.
#[derive(Clone)]
struct Run {
    buffer: Arc<[u8]>,
    start: usize,
    stride: usize,
    component: ComponentType,
}

impl Run {
    /// A number as it is stored. An `f64` holds every kind exactly.
    fn number(&self, element: usize, part: usize) -> f64 {
        let at = self.start + element * self.stride + part * self.component.size();
        let bytes = &self.buffer[at..];
        match self.component {
            ComponentType::I8 => bytes[0].cast_signed().into(),
            ComponentType::U8 => bytes[0].into(),
            ComponentType::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            ComponentType::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            ComponentType::U32 => {
                u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into()
            }
            ComponentType::F32 => {
                f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into()
            }
        }
    }

    /// A normalised integer, from 0 or -1 to 1 (section 3.11).
    fn fraction(&self, element: usize, part: usize) -> f64 {
        let most: f64 = match self.component {
            ComponentType::I8 => i8::MAX.into(),
            ComponentType::U8 => u8::MAX.into(),
            ComponentType::I16 => i16::MAX.into(),
            ComponentType::U16 => u16::MAX.into(),
            ComponentType::U32 => u32::MAX.into(),
            ComponentType::F32 => return self.number(element, part),
        };
        (self.number(element, part) / most).max(-1.0)
    }
}

impl Array {
    /// The first `N` numbers of an element, with zeros after its last.
    pub fn get<const N: usize>(&self, index: usize) -> [f64; N] {
        let replaced = self.sparse.as_ref().and_then(|(indices, values)| {
            Some((values, indices.binary_search(&(index as u32)).ok()?))
        });
        let mut numbers = [0.0; N];
        if let Some((run, element)) = replaced.or(self.dense.as_ref().map(|run| (run, index))) {
            let read = if self.is_normalised { Run::fraction } else { Run::number };
            for (part, number) in numbers.iter_mut().enumerate().take(self.width) {
                *number = read(run, element, part);
            }
        }
        numbers
    }

    /// Every element.
    pub fn iter<const N: usize>(&self) -> impl Iterator<Item = [f64; N]> {
        (0..self.count).map(|index| self.get(index))
    }

    /// Whether every number is the index of one of `count` things.
    pub fn indexes(&self, count: usize) -> bool {
        let is_index = |number: &f64| (0.0..count as f64).contains(number) && number.fract() == 0.0;
        self.iter::<4>().all(|numbers| numbers.iter().take(self.width).all(is_index))
    }
}

impl Document {
    /// The accessor `index`, which holds `what` and so must have one of these `widths`.
    pub fn array(&self, index: usize, what: &str, widths: RangeInclusive<usize>) -> Result<Array> {
        let accessor = self.get(&self.root.accessors, "accessors", index)?;
        let fault = |cause: &str| self.error("accessors", index, cause);
        let (Valid(component), Valid(kind)) = (accessor.component_type, accessor.type_) else {
            return Err(fault("its type or its component type is unknown"));
        };
        let width = kind.multiplicity();
        if !widths.contains(&width) || matches!(kind, Type::Mat2 | Type::Mat3) {
            return Err(fault(&format!("a {kind:?} cannot hold {what:.100}")));
        }
        // The most that a mesh can need is the corners of its triangles.
        let most = 3 * limits::MESH_ELEMENTS;
        if accessor.count.0 > most as u64 {
            return Err(fault(&format!("its count is past the limit of {most}")));
        }
        let count = accessor.count.0 as usize;
        let shape = Layout { accessor: index, count, width, component: component.0 };
        let offset = accessor.byte_offset.unwrap_or_default().0;
        let dense =
            accessor.buffer_view.map(|view| self.run(view.value(), offset, shape)).transpose()?;
        self.spend(count.saturating_mul(width))?;
        if dense.is_none() && count > self.size.max(limits::GLTF_ZEROS) {
            let cause = format!(
                "it has no buffer view, and is past the limit of {} elements",
                limits::GLTF_ZEROS
            );
            return Err(fault(&cause));
        }
        let sparse =
            accessor.sparse.as_ref().map(|sparse| self.sparse(sparse, shape)).transpose()?;
        Ok(Array { count, width, is_normalised: accessor.normalized, dense, sparse })
    }

    /// Whether the accessor `index` exists and holds matrices, which no primvar can.
    pub fn holds_matrices(&self, index: usize) -> bool {
        let kind = self.root.accessors.get(index).map(|accessor| accessor.type_);
        matches!(kind, Some(Valid(Type::Mat2 | Type::Mat3 | Type::Mat4)))
    }

    fn run(&self, view: usize, offset: u64, layout: Layout) -> Result<Run> {
        let Layout { accessor, count, width, component } = layout;
        let (buffer, range) = self.view(view)?;
        let size = width * component.size();
        let declared = self.root.buffer_views[view].byte_stride.map(|stride| stride.0);
        // Files from before the specification was final give 0 for elements with no gaps.
        let stride = declared.filter(|&stride| stride != 0).unwrap_or(size);
        if stride < size {
            return Err(self.error(
                "accessors",
                accessor,
                "its elements are longer than its stride",
            ));
        }
        let length =
            count.checked_sub(1).map_or(0, |last| last as u128 * stride as u128 + size as u128);
        if u128::from(offset) + length > range.len() as u128 {
            return Err(self.error(
                "accessors",
                accessor,
                "it runs past the end of its buffer view",
            ));
        }
        Ok(Run { buffer: buffer.clone(), start: range.start + offset as usize, stride, component })
    }

    fn sparse(&self, sparse: &Sparse, whole: Layout) -> Result<(Arc<[u32]>, Run)> {
        let cause = "its sparse indices must be whole numbers that rise, and stay below its count";
        let fault = || self.error("accessors", whole.accessor, cause);
        let Sparse { indices, values, .. } = sparse;
        let Valid(component) = indices.component_type else { return Err(fault()) };
        if sparse.count.0 > whole.count as u64 {
            return Err(fault());
        }
        let part = Layout { count: sparse.count.0 as usize, ..whole };
        let layout = Layout { width: 1, component: component.0, ..part };
        let run = self.run(indices.buffer_view.value(), indices.byte_offset.0, layout)?;
        let indices: Arc<[u32]> = (0..part.count).map(|at| run.number(at, 0) as u32).collect();
        if !indices.is_sorted_by(|a, b| a < b)
            || indices.last().is_some_and(|&last| last as usize >= whole.count)
        {
            return Err(fault());
        }
        Ok((indices, self.run(values.buffer_view.value(), values.byte_offset.0, part)?))
    }
}

/// What an accessor says of a run.
#[derive(Clone, Copy)]
struct Layout {
    accessor: usize,
    count: usize,
    width: usize,
    component: ComponentType,
}
