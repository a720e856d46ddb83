//! From an image of any shape to the network's input.

use clutch_image::{ContrastStretch, Image, RawFrame, Resizer, Size};

use crate::Tensor;

/// The quantisation scale of the input: a byte minus 128, times this, lies from -1 to 1.
pub const INPUT_SCALE: f32 = 1.0 / 128.0;

/// A small image is not enlarged further than this, because there is no detail to gain.
const MAX_ENLARGEMENT: f64 = 3.0;
/// Bounds the work for an image that is only a few pixels high.
const MAX_SIDE: usize = 4096;

/// The size at which a network sees an image. Every image gets about `area` pixels, and so takes the same time.
/// Its aspect ratio is kept as nearly as sides that are multiples of `alignment` allow. There is no padding.
pub(crate) fn working_size(source: Size, area: usize, alignment: usize) -> Size {
    let scale = (area as f64 / source.area() as f64).sqrt().min(MAX_ENLARGEMENT);
    let side = |pixels: usize| {
        let multiples = (pixels as f64 * scale / alignment as f64).round() as usize;
        (multiples * alignment).clamp(alignment, MAX_SIDE)
    };
    Size::new(side(source.width), side(source.height))
}

/// What a detector is given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum InputImage<'a> {
    Image(&'a Image),
    Raw(RawFrame<'a>),
}

impl<'a> InputImage<'a> {
    pub(crate) fn raw(self) -> RawFrame<'a> {
        match self {
            Self::Image(image) => image.into(),
            Self::Raw(frame) => frame,
        }
    }

    pub(crate) fn size(self) -> Size {
        self.raw().layout().size
    }
}

/// Converts a source to RGB and resizes it, on the CPU. It keeps its buffers between images.
#[derive(Debug, Default)]
pub(crate) struct SourceResizer {
    converted: Image,
    resizer: Resizer,
    resized: Image,
}

impl SourceResizer {
    /// The source in RGB, at `size`.
    pub(crate) fn resize<'a>(&'a mut self, source: InputImage<'a>, size: Size) -> &'a Image {
        let image = match source {
            InputImage::Image(image) => image,
            InputImage::Raw(frame) => {
                frame.convert(&mut self.converted);
                &self.converted
            }
        };
        if size == image.size() {
            return image;
        }
        self.resizer.resize(image, size, &mut self.resized);
        &self.resized
    }
}

/// Makes the input of one of our networks on the CPU.
#[derive(Debug, Default)]
pub(crate) struct Preprocessor {
    resizer: SourceResizer,
    tensor: Tensor,
}

impl Preprocessor {
    pub(crate) fn prepare(&mut self, source: InputImage, size: Size) -> &Tensor {
        let image = self.resizer.resize(source, size);
        ContrastStretch::of(image).write_centred(image, self.tensor.reshape(size, 3));
        &self.tensor
    }

    /// Like [`prepare`](Self::prepare), but the stretch clips no value.
    pub(crate) fn prepare_unclipped(&mut self, source: &Image, size: Size) -> &Tensor {
        let image = self.resizer.resize(InputImage::Image(source), size);
        ContrastStretch::unclipped(source).write_centred(image, self.tensor.reshape(size, 3));
        &self.tensor
    }
}
