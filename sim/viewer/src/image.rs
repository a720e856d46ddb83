//! Draws a frame's image, with its boxes and masks.

use clutch_bus::messages::{Sight, Sighting};
use clutch_image::{BoundingBox, Image, Size, class_colour};
use clutch_perception::Frame;
use re_sdk::{RecordingStream, RecordingStreamResult};
use re_sdk_types::archetypes::{AnnotationContext, Boxes2D, Clear, EncodedImage, SegmentationImage};
use re_sdk_types::components::ImageFormat;
use re_sdk_types::datatypes::{ChannelDatatype, Rgba32};

use crate::layout::IMAGE;
use crate::palette::{EGG_CLASS, HEN_CLASS};

/// Larger images are reduced to fit this, which keeps a saved view small. A mission's image has only a corner of the window.
pub(crate) const MAX_SIZE: Size = Size::new(1280, 1280);
pub(crate) const MAX_SIZE_IN_MISSION: Size = Size::new(640, 640);
const JPEG_QUALITY: u8 = 85;
const MASK_OPACITY: f32 = 0.35;

struct LabelledBox {
    bounds: BoundingBox,
    score: f32,
    class_id: u8,
}

/// Logs the name and the colour of each class, and of the floor.
pub(crate) fn log_legend(stream: &RecordingStream, classes: &[String]) -> RecordingStreamResult<()> {
    let legend = (1u8..).zip(classes.iter().map(String::as_str).chain(["floor"])).map(|(class_id, name)| {
        let [red, green, blue] = class_colour(class_id);
        (u16::from(class_id), name, Rgba32::from_rgb(red, green, blue))
    });
    let background = (0, "background", Rgba32::from_unmultiplied_rgba(0, 0, 0, 0));
    stream.log_static(IMAGE, &AnnotationContext::new(legend.chain([background])))
}

pub(crate) fn log(stream: &RecordingStream, frame: &Frame, max_size: Size) -> RecordingStreamResult<()> {
    let full_size = frame.size();
    if full_size.area() == 0 {
        return Ok(());
    }
    let mut image = Image::default();
    frame.pixels().convert(&mut image);
    if full_size.width > max_size.width || full_size.height > max_size.height {
        image = image.resized_to_fit(max_size);
    }
    let size = image.size();
    let jpeg = if size == full_size && !frame.jpeg.is_empty() {
        frame.jpeg.clone()
    } else {
        image.to_jpeg(JPEG_QUALITY).expect("a reduced image fits in a JPEG")
    };
    stream.log(format!("{IMAGE}/photo"), &EncodedImage::from_file_contents(jpeg))?;

    // A frame that came over the bus has its eggs and hens, but no masks.
    let has_masks = frame.detections.size() == full_size && frame.sight == Sight::Clear;
    let boxes = if has_masks { detection_boxes(frame) } else { sighting_boxes(frame) };
    stream.log(format!("{IMAGE}/boxes"), &scaled_boxes(&boxes, size.width as f32 / full_size.width as f32))?;
    if !has_masks {
        return stream.log(format!("{IMAGE}/masks"), &Clear::flat());
    }
    let format = ImageFormat::segmentation([size.width as u32, size.height as u32], ChannelDatatype::U8);
    let masks = SegmentationImage::new(frame.detections.mask_with_floor(size), format).with_opacity(MASK_OPACITY);
    stream.log(format!("{IMAGE}/masks"), &masks)
}

fn detection_boxes(frame: &Frame) -> Vec<LabelledBox> {
    let instances = frame.detections.instances().iter();
    instances
        .map(|instance| LabelledBox {
            bounds: instance.bounds,
            score: instance.score,
            class_id: instance.class as u8 + 1,
        })
        .collect()
}

fn sighting_boxes(frame: &Frame) -> Vec<LabelledBox> {
    let labelled =
        |sighting: &Sighting, class_id| LabelledBox { bounds: sighting.bbox.into(), score: sighting.score, class_id };
    let hens = frame.hens.iter().map(|hen| labelled(hen, HEN_CLASS));
    let eggs = frame.eggs.iter().map(|egg| labelled(egg, EGG_CLASS));
    hens.chain(eggs).collect()
}

fn scaled_boxes(boxes: &[LabelledBox], scale: f32) -> Boxes2D {
    let scaled = || boxes.iter().map(|labelled| labelled.bounds.scaled(scale));
    let corners = scaled().map(|bounds| [bounds.x, bounds.y]);
    let sizes = scaled().map(|bounds| [bounds.width, bounds.height]);
    Boxes2D::from_mins_and_sizes(corners, sizes)
        .with_class_ids(boxes.iter().map(|labelled| u16::from(labelled.class_id)))
        .with_labels(boxes.iter().map(|labelled| format!("{:.2}", labelled.score)))
        .with_show_labels(false)
}
