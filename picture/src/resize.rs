//! Resizing in fixed point, with a triangle filter as wide as the reduction, so that nothing aliases.

use crate::{Picture, Size};

/// The weights of one output pixel sum to `1 << WEIGHT_BITS`.
const WEIGHT_BITS: u32 = 12;

/// Resizes pictures, keeping its tables and its row of sums between calls so as not to allocate.
#[derive(Debug, Default)]
pub struct Resizer {
    columns: Filter,
    rows: Filter,
    sums: Vec<[u32; 3]>,
}

impl Resizer {
    /// Fills `target` with `source` at the given size.
    pub fn resize(&mut self, source: &Picture, size: Size, target: &mut Picture) {
        if size == source.size() {
            return target.copy_from(source);
        }
        self.columns.lay_out(source.size().width, size.width);
        self.rows.lay_out(source.size().height, size.height);
        self.sums.resize(source.size().width, [0; 3]);
        target.reshape(size);
        for (row, (top, weights)) in target.pixels_mut().chunks_exact_mut(size.width).zip(self.rows.spans()) {
            self.sums.fill([0; 3]);
            for (y, &weight) in (top..).zip(weights) {
                for (sum, &value) in self.sums.as_flattened_mut().iter_mut().zip(source.row(y).as_flattened()) {
                    *sum += u32::from(weight) * u32::from(value);
                }
            }
            for (pixel, (left, weights)) in row.iter_mut().zip(self.columns.spans()) {
                let mut total = [1 << (2 * WEIGHT_BITS - 1); 3];
                for (sum, &weight) in self.sums[left..].iter().zip(weights) {
                    total = std::array::from_fn(|channel| total[channel] + u32::from(weight) * sum[channel]);
                }
                *pixel = total.map(|total| (total >> (2 * WEIGHT_BITS)) as u8);
            }
        }
    }
}

impl Picture {
    /// A copy at another size.
    pub fn resized(&self, size: Size) -> Self {
        let mut target = Self::default();
        Resizer::default().resize(self, size, &mut target);
        target
    }
}

/// For each output position along one axis: the first input position, and the weights from there on.
#[derive(Debug, Default)]
struct Filter {
    /// The first input position, and the number of weights.
    spans: Vec<(usize, usize)>,
    weights: Vec<u16>,
}

impl Filter {
    fn lay_out(&mut self, inputs: usize, outputs: usize) {
        self.spans.clear();
        self.weights.clear();
        // In units of 1 / (2 * outputs) input pixels, every centre of a pixel is a whole number.
        let (inputs, outputs) = (inputs as i64, outputs as i64);
        let reach = 2 * inputs.max(outputs);
        for output in 0..outputs {
            let centre = (2 * output + 1) * inputs;
            let first = ((centre - reach + outputs) / (2 * outputs)).max(0);
            let last = ((centre + reach - outputs) / (2 * outputs)).min(inputs - 1);
            let height = |input: i64| (reach - ((2 * input + 1) * outputs - centre).abs()).max(0) as u128;
            let total: u128 = (first..=last).map(height).sum();
            // Rounding the running sum, not each weight, makes the weights add up exactly.
            let (mut running, mut given) = (0, 0);
            for input in first..=last {
                running += height(input);
                let due = (((running << WEIGHT_BITS) + total / 2) / total) as u16;
                self.weights.push(due - given);
                given = due;
            }
            self.spans.push((first as usize, (last - first + 1) as usize));
        }
    }

    fn spans(&self) -> impl Iterator<Item = (usize, &[u16])> {
        self.spans.iter().scan(self.weights.as_slice(), |rest, &(first, count)| Some((first, rest.split_off(..count)?)))
    }
}
