//! What each pixel has cost, and where shading has met faults (Burley et al. 2018, section 5.2).

use std::io;

use super::Film;

/// How far each arm of a fault's mark reaches.
const ARM: i64 = 3;

impl Film {
    /// For each pixel: its seconds; and the segments, and the tests of nodes and leaves, of one of its paths. It is empty if none are kept.
    pub(crate) fn costs(&self) -> io::Result<Vec<[f32; 3]>> {
        let Some((layers, cell)) =
            self.layers.as_ref().and_then(|layers| Some((layers, layers.cells.of_costs()?)))
        else {
            return Ok(Vec::new());
        };
        let samples = self.samples();
        let mut costs = vec![[0.0; 3]; samples.len()];
        for (index, tile) in self.tiles.iter().enumerate() {
            let sums = layers.read(index)?;
            for (pixel, place) in tile.pixels() {
                let (at, [time, segments, tests]) = (
                    self.index(place),
                    sums.get(pixel * layers.cells.count() + cell)
                        .map_or([0.0; 3], |sum| sum.map(|sum| sum as f32)),
                );
                if samples[at] > 0 {
                    costs[at] = [
                        time * 1e-9,
                        1.0 + segments / samples[at] as f32,
                        tests / samples[at] as f32,
                    ];
                }
            }
        }
        Ok(costs)
    }

    /// For each pixel, whether it lies on an X over one of the `faulty` ones.
    pub(crate) fn marks(&self, faulty: &[[u32; 2]]) -> Vec<bool> {
        let [x0, y0, x1, y1] = self.region.map(i64::from);
        let mut marks = vec![false; ((x1 - x0) * (y1 - y0)) as usize];
        for [x, y] in faulty.iter().map(|pixel| pixel.map(i64::from)) {
            let strokes =
                (-ARM..=ARM).flat_map(|step| [[x + step, y + step], [x + step, y - step]]);
            for place in strokes.filter(|[x, y]| (x0..x1).contains(x) && (y0..y1).contains(y)) {
                marks[self.index(place.map(|along| along as u32))] = true;
            }
        }
        marks
    }
}
