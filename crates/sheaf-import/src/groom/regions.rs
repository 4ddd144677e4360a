//! Deals the strands of a large groom out to pieces that each keep to one region, whatever order a file has them in.
//!
//! Invariant: the pieces follow from the strands alone, and not from what is in memory.

use glam::Vec3;
use sheaf_scene::{Asset, Diagnostics, Form, Result, Strands};

use super::PIECE;
use crate::{Context, assets};

/// The middle control point of a strand.
pub fn middle(form: &Form, points: &[f32]) -> [f32; 3] {
    let size = form.point_size();
    Vec3::from_slice(&points[points.len() / size / 2 * size..]).into()
}

/// Space, cut into so many regions.
enum Regions {
    One,
    /// Along this axis, the first so many lie under this coordinate.
    Two {
        axis: usize,
        lower: usize,
        at: f32,
        halves: Box<[Regions; 2]>,
    },
}

impl Regions {
    /// So many, which have about as many `samples` each. There are at least as many of those.
    fn new(samples: &mut [[f32; 3]], count: usize) -> Self {
        if count == 1 {
            return Self::One;
        }
        let [low, high] = samples.iter().fold([Vec3::MAX, Vec3::MIN], |[low, high], &it| {
            [low.min(it.into()), high.max(it.into())]
        });
        let (axis, lower) = ((high - low).max_position(), count / 2);
        samples.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        let (under, over) = samples.split_at_mut(samples.len() * lower / count);
        Self::Two {
            axis,
            lower,
            at: over[0][axis],
            halves: Box::new([Self::new(under, lower), Self::new(over, count - lower)]),
        }
    }

    fn of(&self, place: [f32; 3]) -> usize {
        match self {
            Self::One => 0,
            Self::Two { axis, at, halves, .. } if place[*axis] < *at => halves[0].of(place),
            Self::Two { lower, halves, .. } => lower + halves[1].of(place),
        }
    }
}

/// The strands of these `pieces`, in others. `samples` has the middles of some of each.
pub fn regroup(
    form: &Form,
    pieces: Vec<Asset<Strands>>,
    mut samples: Vec<[f32; 3]>,
    context: &Context,
) -> Result<Vec<Asset<Strands>>> {
    let count = pieces.len();
    if count < 2 {
        return Ok(pieces);
    }
    let (regions, size) = (Regions::new(&mut samples, count), form.point_size());
    // The lots of each region's pieces, and the numbers in the last of those. Where many strands coincide, a region has several.
    let mut dealt = vec![(vec![Vec::new()], 0); count];
    for piece in pieces {
        let mut lots = vec![Strands::default(); count];
        for strand @ [points, _] in piece.load(context.diagnostics)?.each(form) {
            lots[regions.of(middle(form, points))].push(form, strand);
        }
        for ((pieces, numbers), mut lot) in
            dealt.iter_mut().zip(lots).filter(|(_, lot)| !lot.counts.is_empty())
        {
            *numbers += lot.points.len();
            if *numbers > 3 * PIECE * size / 2 {
                *numbers = lot.points.len();
                pieces.push(Vec::new());
            }
            lot.points.shrink_to_fit();
            pieces
                .last_mut()
                .expect("it starts with one")
                .push(context.spool.hold(piece.name(), lot));
        }
    }
    Ok(dealt
        .into_iter()
        .flat_map(|region| region.0)
        .filter(|lots| !lots.is_empty())
        .map(joined)
        .collect())
}

/// The strands of all these `lots`.
fn joined(lots: Vec<Asset<Strands>>) -> Asset<Strands> {
    let key = assets::key(assets::digest(lots.iter().filter_map(Asset::key).collect::<String>()));
    let (name, weight) = (lots[0].name().to_owned(), lots.iter().map(Asset::weight).sum());
    let load = move |diagnostics: &Diagnostics| {
        lots.iter().try_fold(Strands::default(), |mut all, lot| {
            let Strands { counts, points, values } = &*lot.load(diagnostics)?;
            all.counts.extend(counts);
            all.points.extend(points);
            all.values.extend(values);
            Ok(all)
        })
    };
    Asset::lazy(name, load).keyed(key).weighing(weight)
}
