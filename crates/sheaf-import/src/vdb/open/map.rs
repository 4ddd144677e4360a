//! The transforms of OpenVDB grids (OpenVDB's `math/Maps.h`).
//!
//! Invariant: one that is not affine does not keep the file's other grids from being read.

use glam::{DAffine3, DMat4, DVec3, DVec4};

use crate::vdb::bytes::{Bytes, Fault};

/// From this version on, the box of a frustum is of doubles.
const REAL_FRUSTUM_BOX: u32 = 221;

/// A transform, or why it is of no use. `bytes` are left at its end, unless the file `has_offsets`
/// and the transform is of no use.
pub fn read(
    bytes: &mut Bytes,
    version: u32,
    has_offsets: bool,
) -> Result<Result<DAffine3, String>, Fault> {
    let kind = bytes.text()?;
    if let Some(matrix) = linear(bytes, &kind)? {
        let is_affine = matrix.row(3).abs_diff_eq(DVec4::W, 1e-8);
        let transform = is_affine.then(|| DAffine3::from_mat4(matrix));
        return Ok(transform.ok_or_else(|| "its transform is not affine".into()));
    }
    let cause = format!("its transform, a {kind:?}, is not supported");
    if has_offsets || (kind == "NonlinearFrustumMap" && skip_frustum(bytes, version)?) {
        Ok(Err(cause))
    } else {
        Err(cause.into())
    }
}

/// Whether its end was found.
fn skip_frustum(bytes: &mut Bytes, version: u32) -> Result<bool, Fault> {
    bytes.skip(if version < REAL_FRUSTUM_BOX { 6 * 4 } else { 6 * 8 })?;
    let _taper_and_depth: [f64; 2] = bytes.number()?;
    let kind = bytes.text()?;
    Ok(linear(bytes, &kind)?.is_some())
}

fn linear(bytes: &mut Bytes, kind: &str) -> Result<Option<DMat4>, Fault> {
    let translation = |bytes: &mut Bytes| {
        bytes.number::<[f64; 3]>().map(|offset| DMat4::from_translation(offset.into()))
    };
    // Four vectors that are derived from the scale follow it.
    let scale = |bytes: &mut Bytes| {
        bytes.number::<[[f64; 3]; 5]>().map(|all| DMat4::from_scale(DVec3::from(all[0])))
    };
    Ok(Some(match kind {
        // OpenVDB stores rows and multiplies row vectors, so its rows are columns here.
        "AffineMap" | "UnitaryMap" => DMat4::from_cols_array(&bytes.number()?),
        "ScaleMap" | "UniformScaleMap" => scale(bytes)?,
        "TranslationMap" => translation(bytes)?,
        "ScaleTranslateMap" | "UniformScaleTranslateMap" => {
            let w_axis = translation(bytes)?.w_axis;
            DMat4 { w_axis, ..scale(bytes)? }
        }
        _ => return Ok(None),
    }))
}
