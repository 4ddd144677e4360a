//! Patterns with `*` and `?`, matched against a path one piece at a time.
//!
//! Invariant: paths that any ending would match alike leave equal [`Progress`], so the instances of
//! a group fall into few classes however many they are. Slashes at the ends do not count.

/// The places in a pattern that a path may have reached, in order. None precede the last `*`
/// among them: whatever those could match, it can too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Progress(Vec<usize>);

impl Progress {
    /// Whether no ending can match.
    pub fn is_lost(&self) -> bool {
        self.0.is_empty()
    }
}

pub struct Pattern(Vec<char>);

/// The parts of `path` between its slashes.
pub fn parts(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.split('/').filter(|part| !part.is_empty())
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut pattern: Vec<_> = parts(text).collect::<Vec<_>>().join("/").chars().collect();
        pattern.dedup_by(|a, b| *a == '*' && *b == '*');
        Self(pattern)
    }

    /// The progress after the whole of `name`; `None` if it matches, or its start up to a `/` does.
    pub fn start(&self, name: &str) -> Option<Progress> {
        let mut places = Vec::new();
        self.reach(0, &mut places);
        if name.starts_with('/') {
            places = self.either(Progress(places.clone()), &self.step(Progress(places), "/")).0;
        }
        let mut parts = parts(name);
        let progress = self.unmatched(self.step(Progress(places), parts.next().unwrap_or("")))?;
        self.descend(progress, parts)
    }

    /// The same, for a path that goes on from `progress` with `parts`.
    pub fn descend<'a>(
        &self,
        progress: Progress,
        mut parts: impl Iterator<Item = &'a str>,
    ) -> Option<Progress> {
        parts.try_fold(progress, |progress, part| {
            self.unmatched(self.step(self.step(progress, "/"), part))
        })
    }

    /// The progress of something that has two paths.
    pub fn either(&self, Progress(mut places): Progress, other: &Progress) -> Progress {
        places.extend(&other.0);
        places.sort_unstable();
        places.dedup();
        let last_star = places.iter().rposition(|&place| self.0.get(place) == Some(&'*'));
        places.drain(..last_star.unwrap_or(0));
        Progress(places)
    }

    fn unmatched(&self, progress: Progress) -> Option<Progress> {
        (progress.0.last() != Some(&self.0.len())).then_some(progress)
    }

    fn step(&self, Progress(mut places): Progress, text: &str) -> Progress {
        let mut next = Vec::new();
        for character in text.chars() {
            if places.is_empty() {
                break;
            }
            for place in places.drain(..) {
                match self.0.get(place) {
                    Some('*') => self.reach(place, &mut next),
                    Some(&own) if own == '?' || own == character => {
                        self.reach(place + 1, &mut next)
                    }
                    _ => {}
                }
            }
            std::mem::swap(&mut places, &mut next);
        }
        Progress(places)
    }

    /// Adds `place` to `places`, none of which is later.
    fn reach(&self, place: usize, places: &mut Vec<usize>) {
        if self.0.get(place) == Some(&'*') {
            places.clear();
            places.extend([place, place + 1]);
        } else {
            places.push(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use wildmatch::WildMatch;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_agrees_with_a_plain_matcher(
            pattern in "[aé*?]{1,4}(/[aé*?]{1,3}){0,2}",
            name in "[aé]{1,4}(/[aé]{1,3}){0,3}",
        ) {
            let forms = [WildMatch::new(&pattern), WildMatch::new(&format!("{pattern}/*"))];
            let expected = forms.iter().any(|form| form.matches(&name));
            prop_assert_eq!(Pattern::new(&pattern).start(&name).is_none(), expected);
        }
    }
}
