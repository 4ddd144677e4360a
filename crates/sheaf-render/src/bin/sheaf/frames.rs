//! Lists of frames, and their place in file names.

/// The most frames in a list.
const LIMIT: usize = 1_000_000;

/// Frame numbers, each once, in the order given.
#[derive(Clone, Debug, PartialEq)]
pub struct Frames(pub Vec<i32>);

impl Frames {
    /// Reads frames and ranges between commas, such as `1-24x2,30`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut frames = Vec::new();
        for item in text.split(',').map(str::trim) {
            let (first, last, step) =
                range(item).ok_or("expected frames such as 7, 1-24, 1-24x2 or 1,5,9-12")?;
            if last < first {
                return Err(format!("{item} ends before it starts"));
            }
            frames.extend((first..=last).step_by(step).take(LIMIT + 1));
            if frames.len() > LIMIT {
                return Err(format!("over the limit of {LIMIT} frames"));
            }
        }
        let mut seen = std::collections::HashSet::new();
        frames.retain(|&frame| seen.insert(frame));
        Ok(Self(frames))
    }

    /// Whether two neighbours are apart in the list.
    pub fn parts_neighbours(&self) -> bool {
        let mut sorted = self.0.clone();
        sorted.sort_unstable();
        let pairs = |frames: &[i32]| {
            frames.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) == 1).count()
        };
        pairs(&self.0) < pairs(&sorted)
    }

    /// Whether any follows a neighbour of its own.
    pub fn has_neighbours(&self) -> bool {
        self.0.windows(2).any(|pair| pair[0].abs_diff(pair[1]) == 1)
    }
}

fn range(item: &str) -> Option<(i32, i32, usize)> {
    let (ends, step) = item.split_once(['x', 'X']).unwrap_or((item, "1"));
    // A dash at the start is a sign.
    let dash = ends.match_indices('-').map(|(at, _)| at).find(|&at| at > 0);
    let (first, last) = dash.map_or((ends, ends), |at| (&ends[..at], &ends[at + 1..]));
    let step = step.trim().parse().ok().filter(|&step| step > 0)?;
    Some((first.trim().parse().ok()?, last.trim().parse().ok()?, step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_have_ranges_steps_and_signs() {
        for (text, frames) in [
            ("7", &[7][..]),
            ("1 - 3, 2,9", &[1, 2, 3, 9]),
            ("-3--1", &[-3, -2, -1]),
            ("-1-4x2", &[-1, 1, 3]),
        ] {
            assert_eq!(Frames::parse(text).unwrap().0, frames);
        }
        for text in ["", "1-", "3-1", "1-3x0", "1.5", "0-2000000000", "é-1"] {
            assert!(Frames::parse(text).is_err(), "{text}");
        }
    }
}
