//! The store and the cache, with pages whose every word says where it belongs.

mod cache;
mod pages;

/// The contents of page `index`, of so many `bytes`.
fn page(index: u32, bytes: u32) -> Vec<u8> {
    let words: Vec<u32> = (0..bytes / 4).map(|word| index << 16 | word).collect();
    bytemuck::cast_slice(&words).to_vec()
}
