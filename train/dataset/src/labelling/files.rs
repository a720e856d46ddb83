//! The chosen frames on disk: a LabelMe file beside each photo, and one COCO file of all labels for CVAT.

use std::path::Path;

use clutch_image::Size;
use clutch_platform::{OutputError, OutputKind, Outputs};
use serde_json::{Value, json};

use super::LabelledFrame;
use super::candidate::{Candidate, Polygon};
use crate::{IGNORE_LABEL, MODEL_LABELLED};

/// The version of LabelMe whose format is written.
const LABELME_VERSION: &str = "5.5.0";
const COCO_FILE: &str = "for-cvat.json";
const MAX_STEM_LENGTH: usize = 40;

/// Whether labelling into this folder ran to its end. The COCO file is written last.
pub fn is_complete(folder: &Path) -> bool {
    folder.join(COCO_FILE).exists()
}

pub fn write(
    folder: &Path,
    outputs: &Outputs,
    chosen: &[Candidate],
    classes: &[&str],
) -> Result<Vec<LabelledFrame>, OutputError> {
    let write_file = |path: &Path, bytes: &[u8]| outputs.write(path, OutputKind::Labels, bytes);
    let mut frames = Vec::new();
    for candidate in chosen {
        let file = folder.join(file_name(candidate));
        write_file(&file, &candidate.jpeg)?;
        let labels = labelme(&file_name(candidate), candidate.size, &candidate.polygons, classes);
        write_file(&file.with_extension("json"), format!("{labels:#}\n").as_bytes())?;
        frames.push(LabelledFrame { file, source: candidate.source.clone(), reason: candidate.reason() });
    }
    write_file(&folder.join(COCO_FILE), coco(chosen, classes).to_string().as_bytes())?;
    Ok(frames)
}

/// A name for the photo that every file system accepts.
fn file_name(candidate: &Candidate) -> String {
    let stem = Path::new(&candidate.source).file_stem().unwrap_or_default().to_string_lossy();
    let safe = |letter: char| if letter.is_alphanumeric() { letter } else { '_' };
    let stem: String = stem.chars().take(MAX_STEM_LENGTH).map(safe).collect();
    format!("{stem}_{:06}.jpg", candidate.sequence)
}

pub fn labelme(photo: &str, size: Size, polygons: &[Polygon], classes: &[&str]) -> Value {
    let shape = |polygon: &Polygon| {
        json!({
            "label": polygon.class.map_or(IGNORE_LABEL, |class| classes[class]),
            "points": rounded_points(polygon),
            "group_id": null,
            "description": "",
            "shape_type": "polygon",
            "flags": {},
        })
    };
    json!({
        "version": LABELME_VERSION,
        "flags": {MODEL_LABELLED: true},
        "shapes": polygons.iter().map(shape).collect::<Value>(),
        "imagePath": photo,
        "imageData": null,
        "imageWidth": size.width,
        "imageHeight": size.height,
    })
}

/// COCO's ids start at 1. Regions to ignore are left out.
fn coco(chosen: &[Candidate], classes: &[&str]) -> Value {
    let mut images = Vec::new();
    let mut annotations = Vec::new();
    for (image_id, candidate) in (1_usize..).zip(chosen) {
        images.push(json!({
            "id": image_id,
            "file_name": file_name(candidate),
            "width": candidate.size.width,
            "height": candidate.size.height,
        }));
        for polygon in &candidate.polygons {
            let Some(class) = polygon.class else { continue };
            let points = rounded_points(polygon);
            annotations.push(json!({
                "id": annotations.len() + 1,
                "image_id": image_id,
                "category_id": class + 1,
                "segmentation": [points.as_flattened()],
                "bbox": bounding_box(&points).map(round_to_tenths),
                "area": round_to_tenths(area(&points)),
                "iscrowd": 0,
            }));
        }
    }
    let categories: Value =
        (1..).zip(classes).map(|(id, name)| json!({"id": id, "name": name, "supercategory": ""})).collect();
    json!({
        "info": {"description": "Drafted by `clutch label`", MODEL_LABELLED: true},
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": annotations,
    })
}

fn round_to_tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn rounded_points(polygon: &Polygon) -> Vec<[f64; 2]> {
    polygon.points.iter().map(|point| point.map(f64::from).map(round_to_tenths)).collect()
}

/// In COCO's order: left, top, width and height.
fn bounding_box(points: &[[f64; 2]]) -> [f64; 4] {
    let xs = || points.iter().map(|&[x, _]| x);
    let ys = || points.iter().map(|&[_, y]| y);
    let left = xs().reduce(f64::min).unwrap_or(0.0);
    let right = xs().reduce(f64::max).unwrap_or(0.0);
    let top = ys().reduce(f64::min).unwrap_or(0.0);
    let bottom = ys().reduce(f64::max).unwrap_or(0.0);
    [left, top, right - left, bottom - top]
}

/// The shoelace formula.
fn area(points: &[[f64; 2]]) -> f64 {
    let edges = points.iter().zip(points.iter().cycle().skip(1));
    let twice_signed: f64 = edges.map(|([x0, y0], [x1, y1])| x0 * y1 - y0 * x1).sum();
    twice_signed.abs() / 2.0
}
