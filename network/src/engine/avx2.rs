//! The convolution's inner loop in AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::conv::{BLOCK, Block, TILE, Tile};

/// One tile; see [`super::conv::multiply`].
#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn multiply(tile: &Tile, block: &Block) -> [[i8; BLOCK]; TILE] {
    // SAFETY: sixteen 32-bit numbers are two vectors, and any bits are a valid vector.
    let (bias, factors) = unsafe {
        (transmute::<[i32; BLOCK], [__m256i; 2]>(block.bias), transmute::<[f32; BLOCK], [__m256; 2]>(block.factors))
    };
    let ones = _mm256_set1_epi16(1);
    let mut sums = [bias; TILE];
    let mut rest = block.weights.as_slice();
    for &run in tile.runs {
        let bytes = tile.strip[run..][..(TILE - 1) * tile.step + 4 * tile.quads].as_ptr();
        let weights;
        (weights, rest) = rest.split_at(tile.quads);
        for (quad, weights) in weights.iter().enumerate() {
            // SAFETY: 64 bytes are two vectors.
            let weights = unsafe { transmute::<[[i8; 4]; BLOCK], [__m256i; 2]>(weights.0) };
            for (position, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `bytes` was cut to reach the last quad of the last position.
                let values = unsafe { bytes.add(position * tile.step + 4 * quad).cast::<i32>().read_unaligned() };
                let values = _mm256_set1_epi32(values);
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(_mm256_maddubs_epi16(values, weights), ones));
                }
            }
        }
    }

    let (floor, ceiling) = (_mm256_set1_ps(tile.floor.into()), _mm256_set1_ps(127.0));
    // The conversion rounds to nearest, ties to even.
    let narrow = |sum, factor| {
        _mm256_cvtps_epi32(_mm256_min_ps(_mm256_max_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(sum), factor), floor), ceiling))
    };
    let mut results = [[0; BLOCK]; TILE];
    for (result, [low, high]) in results.iter_mut().zip(sums) {
        // Packing works within 128-bit halves, so the middle quarters come out swapped.
        let words = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(
            narrow(low, factors[0]),
            narrow(high, factors[1]),
        ));
        let bytes = _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
        // SAFETY: the vector is sixteen bytes.
        *result = unsafe { transmute::<__m128i, [i8; BLOCK]>(bytes) };
    }
    results
}
