//! The light layers, one output row at a time, in loops that the compiler turns into vector instructions.

use crate::Tensor;

/// [`crate::plan::narrow`] without a call: adding 1.5 * 2^23 leaves the rounded number in the low bits.
#[inline(always)]
pub(super) fn narrow(value: f32, floor: i8) -> i8 {
    (value.clamp(floor.into(), 127.0) + 12_582_912.0).to_bits() as i8
}

#[inline(always)]
pub(super) fn add([a, b]: [&[i8]; 2], factors: [f32; 2], floor: i8, output: &mut [i8]) {
    for ((value, &a), &b) in output.iter_mut().zip(a).zip(b) {
        *value = narrow(f32::from(a) * factors[0] + f32::from(b) * factors[1], floor);
    }
}

#[inline(always)]
pub(super) fn average_pool(input: &Tensor, y: usize, output: &mut [i8]) {
    // With the picture's three channels as a constant, the inner loop disappears.
    match input.channels() {
        3 => average_blocks(input, 3, y, output),
        channels => average_blocks(input, channels, y, output),
    }
}

#[inline(always)]
fn average_blocks(input: &Tensor, channels: usize, y: usize, output: &mut [i8]) {
    let blocks = input.row(2 * y).chunks_exact(2 * channels).zip(input.row(2 * y + 1).chunks_exact(2 * channels));
    for (cell, (top, bottom)) in output.chunks_exact_mut(channels).zip(blocks) {
        for (at, value) in cell.iter_mut().enumerate() {
            let sum: i16 = [top[at], top[channels + at], bottom[at], bottom[channels + at]].map(i16::from).iter().sum();
            // A quarter, with ties to even.
            *value = ((sum + 1 + (sum >> 2 & 1)) >> 2) as i8;
        }
    }
}

#[inline(always)]
pub(super) fn max_pool(input: &Tensor, y: usize, output: &mut [i8]) {
    let channels = input.channels();
    // Repeating the first row or column in place of the padding changes no maximum.
    let rows = [(2 * y).saturating_sub(1), 2 * y, 2 * y + 1].map(|y| input.row(y));
    for (x, cell) in output.chunks_exact_mut(channels).enumerate() {
        cell.fill(i8::MIN);
        for column in [(2 * x).saturating_sub(1), 2 * x, 2 * x + 1] {
            let [a, b, c] = rows.map(|row| &row[column * channels..][..channels]);
            for (((most, &a), &b), &c) in cell.iter_mut().zip(a).zip(b).zip(c) {
                *most = (*most).max(a).max(b).max(c);
            }
        }
    }
}

#[inline(always)]
pub(super) fn upsample(input: &Tensor, y: usize, output: &mut [i8]) {
    let channels = input.channels();
    for (pair, cell) in output.chunks_exact_mut(2 * channels).zip(input.row(y / 2).chunks_exact(channels)) {
        pair[..channels].copy_from_slice(cell);
        pair[channels..].copy_from_slice(cell);
    }
}
