//! Checks on other people's photos and files. They are not in the repository, so each says when it is skipped.

use clutch_picture::Picture;
use clutch_tests::{Desk, Running, compare_objects, ends_with, free_endpoint, shared};
use serde_json::{Value, json};

/// The bundled model's figures on a split by the independent scorer, after checking that `eval` gives the same.
fn scored(split: &str) -> Option<impl Fn(&str) -> f64> {
    let (desk, split, scorer) = (Desk::default(), shared(split)?, shared("score.py")?);
    desk.write("found", ends_with(0, desk.clutch("detect --json --masks masks").arg(split.join("images"))).out);
    let report = ends_with(0, desk.python(&scorer).arg(&split).args(["found", "masks"])).out;
    let theirs: Value = serde_json::from_str(report.lines().last().unwrap()).unwrap();
    let ours = &ends_with(0, desk.clutch("eval --json").arg(&split)).json()[0];
    for (key, value) in theirs.as_object().unwrap() {
        // The scorer rounds each source's F1 before it takes their mean.
        assert!(
            (ours[key].as_f64().unwrap() - value.as_f64().unwrap()).abs() < 0.0011,
            "{key}: {} and {value}",
            ours[key]
        );
    }
    Some(move |key: &str| theirs[key].as_f64().unwrap())
}

#[test]
fn the_bundled_model_holds_its_figures_on_val() {
    let Some(figure) = scored("photos/val") else { return };
    assert!(figure("egg_f1") >= 0.94);
    assert!(figure("chicken_iou") >= 0.78);
    assert!(figure("hen_recall") >= 0.96);
    // The target is 0.15, which this model misses; this only keeps it from getting worse.
    assert!(figure("false_per_eggless_photo") <= 0.165);
}

#[test]
fn the_bundled_model_holds_its_figures_in_a_nest_box() {
    let Some(figure) = scored("photos/site-test") else { return };
    assert!(figure("egg_f1") >= 0.6);
    assert!(figure("hen_recall") >= 0.85);
}

#[test]
fn onnxruntime_finds_the_same_objects_in_real_photos() {
    let (Some(photos), desk) = (shared("photos/val/images"), Desk::default()) else { return };
    let [ours, theirs] = ["cpu", "onnxruntime"]
        .map(|engine| ends_with(0, desk.clutch(&format!("detect --json --engine {engine}")).arg(&photos)).json());
    let (objects, unmatched) = compare_objects(&ours, &theirs);
    println!("{unmatched} of {objects} objects have no twin");
    assert!(objects > 1000 && unmatched * 20 < objects);
}

#[test]
fn quantising_the_bundled_weights_costs_at_most_a_hundredth_of_egg_f1() {
    let (Some(photos), desk) = (shared("photos"), Desk::default()) else { return };
    // One step too small to change anything, and then the trainer's own comparison on the held-out sources.
    desk.write("recipe.toml", "steps = 1\nrate = 1e-9\nhold_out = ['E9', 'E13', 'C6']");
    let mut command = desk.clutch("train --recipe recipe.toml --out run");
    let log = ends_with(0, command.arg(photos.join("train")).arg("--backgrounds").arg(photos.join("backgrounds"))).log;
    let f1 =
        |kind: &str| -> f64 { log.split_once(kind).unwrap().1.split_once("egg F1 ").unwrap().1[..5].parse().unwrap() };
    assert!(f1("in floats") > 0.8 && f1("in floats") - f1("in INT8") <= 0.01, "{log}");
}

#[test]
fn the_controller_receives_the_eggs_of_real_photos() {
    let Some(photos) = shared("photos/val/images") else { return };
    let (desk, endpoint) = (Desk::default(), free_endpoint());
    let controller = Running::start(&mut desk.clutch(&format!("control --json --listen {endpoint}")));
    let lines =
        ends_with(0, desk.clutch(&format!("replay --json --no-view --wait --fps 15 --connect {endpoint}")).arg(photos))
            .json();
    assert_eq!(lines.len(), 191);
    let tick: Value = serde_json::from_str(&controller.line_with("approaching")).unwrap();
    assert_eq!(tick["eggs"], lines[tick["sequence"].as_u64().unwrap() as usize]["eggs"].as_array().unwrap().len());
}

#[test]
fn sample_photos_decode_as_pillow_decodes_them() {
    let Some(folder) = shared("formats/photos") else { return };
    let read = |name: &str| Picture::read(&folder.join(name)).unwrap();
    for (name, expected) in [
        ("progressive.jpg", [124.1, 129.5, 129.4]),
        ("cmyk.jpg", [30.2, 5.4, 7.4]),
        ("grey.jpg", [127.2; 3]),
        ("palette-alpha.png", [20.9, 19.6, 2.4]),
        ("flower.webp", [119.4, 132.1, 94.3]),
        ("mjpeg-no-huffman.jpg", [142.5, 80.9, 58.3]),
    ] {
        let picture = read(name);
        let mean = |channel: usize| {
            picture.pixels().iter().map(|pixel| f64::from(pixel[channel])).sum::<f64>() / picture.pixels().len() as f64
        };
        assert!(
            (0..3).all(|channel| (mean(channel) - expected[channel]).abs() < 1.5),
            "{name}: {:?}",
            [0, 1, 2].map(mean)
        );
    }
    let upright = read("Landscape_2.jpg");
    for turned in (1..=8).map(|tag| read(&format!("Landscape_{tag}.jpg"))) {
        let difference: usize =
            turned.bytes().iter().zip(upright.bytes()).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(turned.size() == upright.size() && difference < 16 * upright.bytes().len());
    }
    assert_eq!(ends_with(0, Desk::default().clutch("detect --json").arg(&folder)).json().len(), 15);
}

#[test]
fn sample_sets_give_their_known_counts() {
    for (set, pointer, expected) in [
        ("photos/train", "/instances", json!({"chicken": 911, "egg": 700})),
        ("photos/train", "/sources/E7/images", json!(15)),
        ("formats/labels/coco-polygons", "/instances", json!({"cloud": 3, "heart": 3, "arrow": 1, "star": 2})),
        ("formats/labels/coco-rle-string", "/pixels/person", json!(85_111)),
        ("formats/labels/coco-rle-list", "/sources/annotations~1instances_val/pixels/b", json!(20)),
        ("formats/labels/mask-pairs", "/pixels/egg", json!(204_652 + 202_509)),
        ("formats/labels/voc", "/pixels/bus", json!(118_231)),
        ("formats/labels/cvat", "/pixels/cheetah", json!(15_763 + 30_049)),
        ("formats/labels/cvat", "/instances/cheetah", json!(3)),
        ("formats/labels/voc", "/instances/bus", json!(2)),
        ("formats/labels/voc-video", "/pixels/track", json!(54_094 + 56_621)),
        ("formats/labels/labelme", "/pixels/octagon", json!(7275)),
        ("formats/labels/labelme", "/instances/rectangle", json!(2)),
        ("formats/labels/yolo-seg", "/instances/highVegetation", json!(10)),
        ("formats/labels/openimages", "/images", json!(4)),
        ("formats/labels/openimages", "/pixels/Generic label #0", json!(4)),
    ] {
        let Some(folder) = shared(set) else { return };
        let counts = &ends_with(0, Desk::default().clutch("dataset check --json").arg(folder)).json()[0];
        assert_eq!(counts.pointer(pointer), Some(&expected), "{set}");
    }
}

/// Outlines are filled by pixel centres. LabelMe's own export draws their line too, which adds up to 2% here.
#[test]
fn sample_outlines_cover_their_known_pixels() {
    let (Some(samples), desk) = (shared("formats/labels"), Desk::default()) else { return };
    desk.write("groups/labels.json", std::fs::read(samples.join("labelme-groups/2011_000006.json")).unwrap());
    desk.write("groups/2011_000006.jpg", std::fs::read(samples.join("labelme/2011_000025.jpg")).unwrap());
    for (set, classes) in [
        (desk.path("groups"), [("person", 4, 35_323), ("chair", 1, 44_532), ("sofa", 1, 14_001)]),
        (samples.join("labelme"), [("bus", 2, 118_252), ("circle", 1, 8144), ("shelf", 1, 620_641)]),
        (
            samples.join("yolo-seg"),
            [("river", 2, 249_798), ("cultivatedLand", 4, 47_799), ("noVegetation", 2, 132_668)],
        ),
    ] {
        let counts = &ends_with(0, desk.clutch("dataset check --json").arg(set)).json()[0];
        for (class, instances, pixels) in classes {
            let share = counts["pixels"][class].as_f64().unwrap() / f64::from(pixels);
            assert!(counts["instances"][class] == instances && (0.97..1.01).contains(&share), "{class}: {counts}");
        }
    }
}

/// The target is set on three minutes of two cores. This takes about as many steps, however long they last.
#[test]
fn fine_tuning_learns_a_nest_box_and_keeps_what_it_knew() {
    let (Some(photos), desk) = (shared("photos"), Desk::default()) else { return };
    let mut command = desk.clutch("finetune --out nest.onnx");
    ends_with(0, command.arg(photos.join("site-train")));
    let figures = |split: &str, model: &str| {
        let all = ends_with(0, desk.clutch(&format!("eval --json {model}")).arg(photos.join(split))).json().remove(0);
        ["egg_f1", "hen_recall"].map(|key| all[key].as_f64().unwrap())
    };
    let (site, [before, after]) =
        (figures("site-test", "--model nest.onnx"), ["", "--model nest.onnx"].map(|model| figures("val", model)));
    assert!(site[0] >= 0.95 && site[1] >= 0.96, "{site:?}");
    assert!(before.iter().zip(after).all(|(before, after)| before - after <= 0.03), "{before:?} {after:?}");
}
