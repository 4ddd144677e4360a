//! Cryptomatte (Friedman and Jones 2015, specification 1.2), whose hashes and manifests deep mattes use too.
//!
//! Invariant: a hash is that of the name's UTF-8 bytes, and is never the bits of a subnormal, an infinity or a NaN.

use std::collections::BTreeMap;

use crate::Thing;
use crate::sightings::Share;

/// The layers of a Cryptomatte, each with two ranks.
pub(crate) const LAYERS: usize = 3;

/// One of the names that a thing has.
pub(crate) type Naming = fn(&Thing) -> &str;

/// The Cryptomattes, under the names that Cycles gives them.
pub(crate) const KINDS: [(&str, Naming); 3] = [
    ("CryptoObject", |it| &it.object),
    ("CryptoMaterial", |it| &it.material),
    ("CryptoAsset", |it| &it.asset),
];

/// The number that stands for a `name`.
pub(crate) fn hash(name: &str) -> u32 {
    let hash = murmur3::murmur3_32(&mut name.as_bytes(), 0).expect("memory can be read");
    if matches!(hash >> 23 & 255, 0 | 255) { hash ^ 1 << 23 } else { hash }
}

/// The hash of each of some `things`; and their manifest, in JSON.
pub(crate) fn index(things: &[Thing], naming: Naming) -> (Vec<u32>, String) {
    let hashes: Vec<_> = things.iter().map(|thing| hash(naming(thing))).collect();
    let manifest: BTreeMap<_, _> = things
        .iter()
        .zip(&hashes)
        .map(|(thing, hash)| (naming(thing), format!("{hash:08x}")))
        .collect();
    (hashes, serde_json::to_string(&manifest).expect("its keys are text"))
}

/// What a header says of the Cryptomatte with this `name` and `manifest`.
pub(crate) fn attributes(name: &str, manifest: String) -> [(String, String); 4] {
    let key = format!("{:07x}", hash(name) >> 4);
    [
        ("name", name.into()),
        ("hash", "MurmurHash3_32".into()),
        ("conversion", "uint32_to_float32".into()),
        ("manifest", manifest),
    ]
    .map(|(field, text)| (format!("cryptomatte/{key}/{field}"), text))
}

/// The id and the coverage of each rank of a pixel, from the greatest coverage down. Each thing has one of the `hashes`.
pub(crate) fn ranks(shares: &[Share], hashes: &[u32]) -> [[f32; 2]; 2 * LAYERS] {
    let mut sums: Vec<(u32, f32)> = Vec::with_capacity(shares.len());
    for share in shares {
        let hash = hashes[share.thing as usize];
        match sums.iter_mut().find(|sum| sum.0 == hash) {
            Some(sum) => sum.1 += share.coverage,
            None => sums.push((hash, share.coverage)),
        }
    }
    sums.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    std::array::from_fn(|rank| {
        sums.get(rank).map_or([0.0; 2], |&(hash, coverage)| [f32::from_bits(hash), coverage])
    })
}
