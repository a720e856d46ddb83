//! `clutch model import`, on networks that Keras and PyTorch export here.

use std::sync::LazyLock;

use clutch_picture::{Bounds, Picture, encode_grey_png};
use clutch_tests::{Desk, NEST_EGGS, ends_with, mask_ious, nest, repository};
use serde_json::{Value, json};

/// The exported files, by name. Making them takes most of a minute, so all tests share them.
static EXPORTS: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let (desk, (picture, truth)) = (Desk::default(), nest(1, true));
    desk.write("nest.png", picture.to_png());
    desk.write("truth.png", encode_grey_png(&truth, picture.size()));
    let script = repository("tests/export_networks.py");
    ends_with(0, desk.python(&script).args(["nest.png", "truth.png", &json!(NEST_EGGS).to_string()]));
    let names = desk.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), desk.read(&name))).collect()
});

fn desk_with_exports() -> Desk {
    let desk = Desk::default();
    EXPORTS.iter().for_each(|(name, bytes)| desk.write(name, bytes));
    desk
}

/// What the model finds in the nest, and the IoU of its mask with the truth for hens and for eggs.
fn detect(desk: &Desk, model: &str) -> (Value, [f32; 2]) {
    let outcome = ends_with(0, &mut desk.clutch(&format!("detect nest.png --json --masks m --model {model}")));
    assert!(outcome.log.contains("engine: onnxruntime (cpu") && outcome.log.contains("because TensorRT does not load"));
    (outcome.json().remove(0), mask_ious(&desk.path("m/nest.png"), &nest(1, true).1))
}

/// The model finds the three eggs, two of which touch, and the hen if it knows hens.
#[track_caller]
fn assert_finds_the_nest(desk: &Desk, model: &str, hens: bool) {
    let (line, [hen_iou, egg_iou]) = detect(desk, model);
    let boxes: Vec<[f32; 4]> = line["eggs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|egg| serde_json::from_value(egg["bbox"].clone()).unwrap())
        .collect();
    let is_found = |egg: [f32; 4]| boxes.iter().any(|&bbox| Bounds::from(bbox).iou(egg.into()) > 0.65);
    assert!(boxes.len() == 3 && NEST_EGGS.into_iter().all(is_found) && egg_iou > 0.7, "{egg_iou} in {line}");
    assert!(line["chickens"][0].is_object() == hens && (!hens || hen_iou > 0.8), "{hen_iou} in {line}");
}

#[test]
fn one_class_keras_networks_run_alone_and_together() {
    let desk = desk_with_exports();
    let alone = ends_with(0, &mut desk.clutch("model import eggs.onnx --classes Eggs --out a.onnx"));
    assert!(
        alone.out.contains("NHWC RGB from 0 to 1, stretched to 128x96; gives maps of probabilities for egg"),
        "{}",
        alone.out
    );
    assert!(alone.log.contains("would not stop for hens"));
    assert_finds_the_nest(&desk, "a.onnx", false);
    let refusal = ends_with(1, &mut desk.clutch("finetune . --model a.onnx --out tuned.onnx")).log;
    assert!(refusal.contains("a.onnx is an imported network (takes NHWC RGB"), "{refusal}");

    ends_with(0, &mut desk.clutch("model import eggs.onnx hens.onnx --classes egg,hen --out both.onnx"));
    assert_finds_the_nest(&desk, "both.onnx", true);
    ends_with(0, &mut desk.clutch("model import a.onnx hens.onnx --classes hen --out later.onnx"));
    ends_with(0, &mut desk.clutch("model export again.onnx --model later.onnx"));
    assert!(desk.read("again.onnx") == desk.read("both.onnx"));
}

#[test]
fn a_pytorch_network_brings_its_weights_and_needs_its_normalisation() {
    let desk = desk_with_exports();
    let import =
        |words: &str| desk.clutch(&format!("model import classes.onnx --classes hen,egg --size 192x128 {words}"));
    ends_with(0, &mut import("--normalise imagenet --out right.onnx"));
    ends_with(0, &mut import("--out wrong.onnx"));
    std::fs::remove_file(desk.path("classes.onnx.data")).unwrap();
    assert_finds_the_nest(&desk, "right.onnx", true);
    assert!(detect(&desk, "wrong.onnx").1[1] < 0.6);
    assert!(ends_with(1, &mut import("--out x.onnx")).log.contains("classes.onnx.data\" cannot be read"));
}

#[test]
fn yolo_networks_give_instances_with_masks() {
    let desk = desk_with_exports();
    for network in ["yolo", "end-to-end"] {
        ends_with(0, &mut desk.clutch(&format!("model import {network}.onnx --classes egg,chicken --out m.onnx")));
        assert_finds_the_nest(&desk, "m.onnx", true);
    }
    // Its eggs, and another network's hens.
    ends_with(0, &mut desk.clutch("model import yolo.onnx --classes egg,ignore --out part.onnx"));
    ends_with(0, &mut desk.clutch("model import hens.onnx part.onnx --classes hen --out m.onnx"));
    assert_finds_the_nest(&desk, "m.onnx", true);
}

#[test]
fn what_cannot_be_imported_or_run_is_refused_with_its_remedy() {
    let desk = desk_with_exports();
    ends_with(0, &mut desk.clutch("model export ours.onnx"));
    ends_with(0, &mut desk.clutch("model import eggs.onnx --classes egg --out m.onnx"));
    let mut damaged = desk.read("m.onnx");
    damaged[5000] ^= 1;
    desk.write("damaged.onnx", damaged);
    for (words, cause) in [
        ("model import nest.png --out x", "nest.png: is not an ONNX file"),
        ("model import ours.onnx --out x", "a Clutch model already"),
        ("model import sorter.onnx --classes egg --out x", "export a segmentation network"),
        ("model import eggs.onnx --out x", "it has 1 class, and 0 were named"),
        ("model import yolo.onnx --classes egg --out x", "it has 2 classes, and 1 was named"),
        ("model import yolo.onnx --classes egg,Eggs --out x", "there twice"),
        ("model import eggs.onnx --classes egg --size 64x64 --out x", "takes only 128x96"),
        ("model import eggs.onnx --classes egg --std 0 --out x", "deviations"),
        ("model import m.onnx hens.onnx --classes egg --out x", "give each class to one network"),
        ("model import eggs.onnx --classes egg --out eggs.onnx", "give --out another name"),
        ("model import damaged.onnx --out x", "checksum"),
        ("detect nest.png --model eggs.onnx", "`clutch model import`"),
        ("detect nest.png --model m.onnx --engine cpu", "use --engine onnxruntime"),
        ("detect nest.png --model damaged.onnx", "checksum"),
    ] {
        let log = ends_with(1, &mut desk.clutch(words)).log;
        assert!(log.contains(cause) && !desk.path("x").exists(), "{words}: {log}");
    }
}

/// The fixture has two networks of one layer: one calls red an egg, and the other blue a hen.
#[test]
fn the_second_model_format_opens_whole() {
    let (desk, model) = (Desk::default(), repository("tests/fixtures/model-v2-imported.onnx"));
    let colour = |x: usize, y: usize| match (x, y) {
        (16..48, 32..64) => [255, 0, 0],
        (64..120, 8..48) => [0, 0, 255],
        _ => [0; 3],
    };
    desk.write("squares.png", Picture::from_fn(clutch_picture::Size::new(128, 96), colour).to_png());
    let line = &ends_with(0, desk.clutch("detect squares.png --json --model").arg(model)).json()[0];
    for (class, expected) in [("eggs", [16.0, 32.0, 32.0, 32.0]), ("chickens", [64.0, 8.0, 56.0, 40.0])] {
        let found: [f32; 4] = serde_json::from_value(line[class][0]["bbox"].clone()).unwrap();
        assert!(Bounds::from(found).iou(expected.into()) > 0.95, "{line}");
    }
}
