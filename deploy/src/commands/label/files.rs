//! Drafts on disk: beside each photo a file for LabelMe, and one in COCO's format for CVAT.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clutch_dataset::{IGNORE_LABEL, MODEL_LABELLED};
use clutch_network::Class;
use serde_json::{Value, json};

use super::draft::{Draft, Outline};
use crate::output::{self, rounded};

/// The version of LabelMe whose files these are like.
const LABELME: &str = "5.5.0";

/// Writes them into a folder, and gives each photo's path.
pub fn write(folder: &Path, drafts: &[Draft], classes: &[Class]) -> Result<Vec<PathBuf>> {
    let (mut photos, mut images, mut annotations) = (Vec::new(), Vec::new(), Vec::new());
    for (id, draft) in (1..).zip(drafts) {
        let (name, width, height) =
            (format!("{}_{:06}.jpg", stem_of(&draft.source), draft.sequence), draft.size.width, draft.size.height);
        let shape = |outline: &Outline| {
            let label = outline.class.map_or(IGNORE_LABEL, |class| &classes[class].name);
            json!({"label": label, "points": corners(outline), "group_id": null, "description": "", "shape_type": "polygon", "flags": {}})
        };
        let labels = json!({
            "version": LABELME, "flags": {MODEL_LABELLED: true}, "shapes": draft.outlines.iter().map(shape).collect::<Value>(),
            "imagePath": name, "imageData": null, "imageWidth": width, "imageHeight": height,
        });
        let photo = folder.join(&name);
        output::file(&photo, &draft.jpeg)?;
        output::file(&photo.with_extension("json"), format!("{labels:#}\n").as_bytes())?;
        photos.push(photo);

        images.push(json!({"id": id, "file_name": name, "width": width, "height": height}));
        for (class, outline) in draft.outlines.iter().filter_map(|outline| Some((outline.class?, outline))) {
            annotations.push(annotation(annotations.len() + 1, id, class + 1, &corners(outline)));
        }
    }
    let categories: Value =
        (1..).zip(classes).map(|(id, class)| json!({"id": id, "name": class.name, "supercategory": ""})).collect();
    let all = json!({
        "info": {"description": "Drafted by `clutch label`", MODEL_LABELLED: true}, "licenses": [],
        "categories": categories, "images": images, "annotations": annotations,
    });
    output::file(&folder.join("for-cvat.json"), all.to_string().as_bytes())?;
    Ok(photos)
}

fn corners(outline: &Outline) -> Vec<[f64; 2]> {
    outline.corners.iter().map(|corner| corner.map(|at| rounded(at, 1))).collect()
}

fn annotation(id: usize, image: usize, category: usize, corners: &[[f64; 2]]) -> Value {
    let edge =
        |axis: usize, pick: fn(f64, f64) -> f64| corners.iter().map(|corner| corner[axis]).reduce(pick).unwrap_or(0.0);
    let (left, top) = (edge(0, f64::min), edge(1, f64::min));
    let bbox = [left, top, edge(0, f64::max) - left, edge(1, f64::max) - top].map(|side| rounded(side, 1));
    let twice: f64 = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum();
    json!({
        "id": id, "image_id": image, "category_id": category, "segmentation": [corners.as_flattened()],
        "bbox": bbox, "area": rounded(twice.abs() / 2.0, 1), "iscrowd": 0,
    })
}

/// The start of a file name that any system takes, from a frame's name.
fn stem_of(source: &str) -> String {
    let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
    stem.chars().take(40).map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect()
}
