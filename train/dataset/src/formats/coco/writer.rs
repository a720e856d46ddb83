//! Writes the labels of rendered views as a COCO file, with exact masks in run-length encoding.

use clutch_image::Size;
use serde_json::{Value, json};

use crate::{CHICKEN, EGG, FLOOR};

/// An object of fewer pixels is marked as a crowd, which training and scores ignore.
const MIN_PIXELS: usize = 30;
const CHICKEN_CATEGORY: u8 = 1;
const EGG_CATEGORY: u8 = 2;
const FLOOR_CATEGORY: u8 = 3;

/// Collects the eggs, the hens and the floor of rendered views, for one COCO file.
#[derive(Debug)]
pub struct CocoWriter {
    source: String,
    images: Vec<Value>,
    annotations: Vec<Value>,
    object_count: usize,
}

impl CocoWriter {
    /// For views that all count as this source.
    pub fn new(source: String) -> Self {
        Self { source, images: Vec::new(), annotations: Vec::new(), object_count: 0 }
    }

    /// Adds one view. `instance_ids` holds for each pixel its object's index in `is_hen` plus one, or 0.
    pub fn add(&mut self, file_name: &str, size: Size, instance_ids: &[u16], is_hen: &[bool], is_floor: &[bool]) {
        let image_id = self.images.len() + 1;
        self.images.push(json!({
            "id": image_id,
            "file_name": file_name,
            "width": size.width,
            "height": size.height,
            "source": self.source,
        }));
        for (instance_id, &is_hen) in (1..).zip(is_hen) {
            let Some(annotation) = mask_annotation(instance_ids, instance_id, size) else { continue };
            self.push(annotation, if is_hen { CHICKEN_CATEGORY } else { EGG_CATEGORY });
            self.object_count += 1;
        }
        if let Some(annotation) = mask_annotation(is_floor, true, size) {
            self.push(annotation, FLOOR_CATEGORY);
        }
    }

    /// Adds an annotation to the last view.
    fn push(&mut self, mut annotation: Value, category: u8) {
        annotation["id"] = json!(self.annotations.len() + 1);
        annotation["image_id"] = json!(self.images.len());
        annotation["category_id"] = json!(category);
        self.annotations.push(annotation);
    }

    /// The number of views so far.
    pub fn image_count(&self) -> usize {
        self.images.len()
    }

    /// The number of eggs and hens that can be seen in them.
    pub fn object_count(&self) -> usize {
        self.object_count
    }

    /// The file's contents.
    pub fn to_json(&self, description: &str) -> Value {
        json!({
            "info": {"description": description},
            "categories": [{"id": CHICKEN_CATEGORY, "name": CHICKEN}, {"id": EGG_CATEGORY, "name": EGG}, {"id": FLOOR_CATEGORY, "name": FLOOR}],
            "images": self.images,
            "annotations": self.annotations,
        })
    }
}

/// One instance's mask, area and box; `None` if it has no pixel. COCO's run-length encoding goes down the columns, and
/// begins with a run of background.
fn mask_annotation<T: PartialEq>(instance_map: &[T], instance_id: T, size: Size) -> Option<Value> {
    let mut runs = Vec::new();
    let mut run_length = 0;
    let mut is_run_inside = false;
    let mut area = 0;
    let mut left = size.width;
    let mut top = size.height;
    let mut right = 0;
    let mut bottom = 0;
    for x in 0..size.width {
        for y in 0..size.height {
            let is_inside = instance_map[y * size.width + x] == instance_id;
            if is_inside != is_run_inside {
                runs.push(run_length);
                run_length = 0;
                is_run_inside = is_inside;
            }
            run_length += 1;
            if is_inside {
                area += 1;
                left = left.min(x);
                top = top.min(y);
                right = right.max(x + 1);
                bottom = bottom.max(y + 1);
            }
        }
    }
    runs.push(run_length);
    if area == 0 {
        return None;
    }
    Some(json!({
        "segmentation": {"size": [size.height, size.width], "counts": runs},
        "area": area,
        "bbox": [left, top, right - left, bottom - top],
        "iscrowd": u8::from(area < MIN_PIXELS),
    }))
}
