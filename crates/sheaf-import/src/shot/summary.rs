//! What the shot files say, in the form in which a checkpoint remembers it.
//!
//! Invariant: comments, layout, and which file or argument gave a value make no difference.

use std::collections::BTreeMap;

use toml::de::{DeTable, DeValue};

/// The keys that leave a render's samples as they are, or that a checkpoint knows by their effect. `*` is any one name.
const UNCOUNTED: [&str; 36] = [
    "cache",
    "debug.cones",
    "debug.direct_io",
    "debug.emulated_card",
    "debug.entry_points",
    "debug.page_faults",
    "debug.pool",
    "debug.simd",
    "debug.sort",
    "debug.statistics",
    "denoise",
    "diagnostics.profile",
    "memory",
    "outputs.compression",
    "outputs.half",
    "outputs.layers",
    "outputs.multipart",
    "passes.*.enabled",
    "passes.*.layers",
    "passes.*.spp",
    "remap",
    "sampling.noise",
    "settings.batch",
    "settings.crop",
    "settings.device",
    "settings.display",
    "settings.frame",
    "settings.memory",
    "settings.ocio",
    "settings.output",
    "settings.reference",
    "settings.resolution",
    "settings.seed",
    "settings.spp",
    "settings.threads",
    "settings.view",
];
/// The sections whose entries apply in the order written.
const ORDERED: [&str; 4] = ["categories", "lights", "moves", "overrides"];
/// The most keys of a section, and the longest value, that are kept as they are and not as a digest.
const MOST: usize = 2000;
const LONGEST: usize = 80;

/// Each key of a merged `table` that bears on the samples of a `pass`, and its value.
pub fn keys(table: &DeTable, pass: Option<&str>) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for (section, value) in table {
        let (section, mut leaves) = (&**section.get_ref(), Vec::new());
        gather(&mut vec![section], value.get_ref(), pass, &mut leaves);
        if leaves.len() > MOST {
            leaves = vec![(format!("[{section}]"), digest(&format!("{leaves:?}")))];
        }
        all.extend(leaves);
        if let Some(entries) = value.get_ref().as_table().filter(|_| ORDERED.contains(&section)) {
            let mut order: Vec<_> = entries
                .iter()
                .map(|(name, value)| (value.span().start, &**name.get_ref()))
                .collect();
            order.sort_unstable();
            let names: Vec<_> = order.into_iter().map(|(_, name)| name).collect();
            all.insert(format!("the order of [{section}]"), shortened(names.join(", ")));
        }
    }
    all
}

fn gather<'a>(
    path: &mut Vec<&'a str>,
    value: &'a DeValue,
    pass: Option<&str>,
    leaves: &mut Vec<(String, String)>,
) {
    let matches = |pattern: &&str| {
        pattern.split('.').count() == path.len()
            && pattern.split('.').zip(&*path).all(|(own, name)| own == "*" || own == *name)
    };
    if path.len() <= 3 && UNCOUNTED.iter().any(matches)
        || matches!(path[..], ["passes", name] if Some(name) != pass)
    {
        return;
    }
    match value {
        DeValue::Table(table) if !table.is_empty() => {
            for (name, value) in table {
                path.push(name.get_ref());
                gather(path, value.get_ref(), pass, leaves);
                path.pop();
            }
        }
        DeValue::Table(_) if path.len() == 1 => {}
        _ => leaves.push((path.join("."), shortened(text(value)))),
    }
}

fn text(value: &DeValue) -> String {
    let number =
        |digits: &str| digits.parse::<f64>().map_or(digits.into(), |number| number.to_string());
    match value {
        DeValue::String(string) => format!("{:?}", string.replace("\r\n", "\n")),
        DeValue::Integer(integer) => integer.to_string(),
        DeValue::Float(float) => number(float.as_str()),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| text(item.get_ref()))).join(", ")
        ),
        DeValue::Table(table) => {
            let entries = table
                .iter()
                .map(|(name, value)| format!("{} = {}", name.get_ref(), text(value.get_ref())));
            format!("{{ {} }}", Vec::from_iter(entries).join(", "))
        }
    }
}

/// A `value` itself, unless it is long.
pub fn shortened(value: String) -> String {
    if value.len() > LONGEST { digest(&value) } else { value }
}

/// Such a value starts with `#`, and is not shown to anyone.
fn digest(text: &str) -> String {
    format!("#{}", &blake3::hash(text.as_bytes()).to_hex()[..32])
}
