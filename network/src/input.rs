//! From a picture of any shape to the network's input.

use clutch_picture::{Levels, Picture, Resizer, Size};

use crate::Tensor;

/// What one step of the input is worth: a byte, less 128, becomes -1 to 1.
pub const INPUT_SCALE: f32 = 1.0 / 128.0;

/// A thumbnail is not enlarged further than this: there is no detail to gain.
const MAX_ENLARGEMENT: f64 = 3.0;
/// Bounds the work for a picture that is only a few pixels high.
const MAX_SIDE: usize = 4096;

#[derive(Debug)]
pub(crate) struct Input {
    area: usize,
    grain: usize,
    resizer: Resizer,
    resized: Picture,
    tensor: Tensor,
}

impl Input {
    /// For a network that takes `area` pixels, with sides that are multiples of `grain`.
    pub(crate) fn new(area: usize, grain: usize) -> Self {
        Self { area, grain, resizer: Resizer::default(), resized: Picture::default(), tensor: Tensor::default() }
    }

    /// Every picture gets about the same number of pixels, and so the same time, with its shape kept
    /// as nearly as the grain allows. Nothing is spent on padding.
    fn working_size(&self, source: Size) -> Size {
        let scale = (self.area as f64 / source.area() as f64).sqrt().min(MAX_ENLARGEMENT);
        let side = |pixels: usize| {
            ((pixels as f64 * scale / self.grain as f64).round() as usize * self.grain).clamp(self.grain, MAX_SIDE)
        };
        Size::new(side(source.width), side(source.height))
    }

    pub(crate) fn prepare(&mut self, source: &Picture) -> &Tensor {
        let size = self.working_size(source.size());
        let picture = if size == source.size() {
            source
        } else {
            self.resizer.resize(source, size, &mut self.resized);
            &self.resized
        };
        let levels = Levels::of(picture);
        for (value, &byte) in self.tensor.reshape(size, 3).iter_mut().zip(picture.bytes()) {
            *value = levels.map(byte).wrapping_sub(128).cast_signed();
        }
        &self.tensor
    }
}
