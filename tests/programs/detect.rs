//! `clutch detect`, `eval`, `bench` and `model`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use clutch_image::{BoundingBox, Image, Size, encode_grey_png};
use clutch_inference::{Metadata, Model};
use clutch_tests::{
    EGG_LABEL, MaskIous, RunCommand, TestDir, array, assert_contains, assert_near, assert_nest_eggs, bounding_box,
    integer, nest, nest_with_hen, number, string,
};
use serde_json::Value;

#[test]
fn touching_eggs_and_a_hen_are_found_with_masks_and_an_overlay() {
    let dir = TestDir::default();
    let scene = nest_with_hen(1);
    dir.write("nest.png", scene.image.to_png());
    let line = dir.clutch("detect nest.png --json --masks m --overlay o").expect_success().first_json();
    assert_nest_eggs(&line, 1.0);
    assert_eq!(line["source"], "nest.png");
    assert_eq!(line["width"], 640);
    assert_eq!(line["height"], 480);
    assert_eq!(array(&line["chickens"]).len(), 1);
    assert_eq!(line["eggs"][0].get("position"), None);

    // Bytes 24 and 25 of a PNG are its bit depth and its colour type: here 8-bit grey.
    assert_eq!(dir.read("m/nest.png")[24..26], [8, 0]);
    let ious = MaskIous::of(&dir.path("m/nest.png"), &scene.mask);
    assert!(ious.hen > 0.85, "{ious:?}");
    assert!(ious.egg > 0.85, "{ious:?}");
    let [red, green, _] = Image::read(&dir.path("o/nest.jpg")).unwrap().row(352)[120];
    assert!(green > red, "the centre of the first egg is not tinted green");
}

#[test]
fn boxes_are_in_the_sources_pixels_at_any_size() {
    let dir = TestDir::default();
    let image = nest(2).image;
    let nests = [("a", 0.4), ("b", 1.0), ("c", 6.3)];
    for (name, scale) in nests {
        dir.write(format!("in/{name}.jpg"), image.resized(image.size().scaled(scale)).to_jpeg(92).unwrap());
    }
    let extremes = [("x", Size::new(1, 1)), ("y", Size::new(3, 5000)), ("z", Size::new(70_000, 2))];
    for (name, size) in extremes {
        dir.write(format!("in/{name}.png"), Image::from_fn(size, |_, _| [90; 3]).to_png());
    }

    let lines = dir.clutch("detect in --json --masks m --overlay o").expect_success().json_lines();
    assert_eq!(lines.len(), nests.len() + extremes.len());
    for (line, (_, scale)) in lines.iter().zip(nests) {
        assert_nest_eggs(line, scale as f32);
    }
    for (name, size) in extremes {
        assert_eq!(Image::read(&dir.path(format!("m/{name}.png"))).unwrap().size(), size);
    }
}

#[test]
fn a_second_look_finds_small_eggs_if_the_model_asks_for_it() {
    const SCALE: f64 = 0.18;
    const CORNER: [usize; 2] = [400, 100];
    let dir = TestDir::default();
    let image = nest(1).image;
    let small = image.resized(image.size().scaled(SCALE));
    let distant = Image::from_fn(image.size(), |x, y| {
        let row = y.checked_sub(CORNER[1]).filter(|&y| y < small.size().height).map(|y| small.row(y));
        row.and_then(|row| row.get(x.checked_sub(CORNER[0])?)).copied().unwrap_or([120, 110, 90])
    });
    dir.write("near.png", image.to_png());
    dir.write("far.png", distant.to_png());
    let bundled = Model::bundled();
    let metadata = Metadata { second_look: false, ..bundled.metadata().clone() };
    dir.write("once.onnx", Model::new(bundled.graph().clone(), metadata).unwrap().to_onnx());
    let eggs = |arguments: &str| -> Vec<BoundingBox> {
        let line = dir.clutch(&format!("detect --json {arguments}")).expect_success().first_json();
        array(&line["eggs"]).iter().map(bounding_box).collect()
    };

    let near = eggs("near.png");
    assert_eq!(near, eggs("near.png --model once.onnx"), "large eggs get no second look");
    assert!(eggs("far.png --model once.onnx").len() < near.len());
    let far = eggs("far.png --masks m");
    assert_eq!(far.len(), near.len(), "{far:?}");
    let mask = Image::read(&dir.path("m/far.png")).unwrap();
    for egg in near {
        let truth = egg.scaled(SCALE as f32).translated(CORNER.map(|pixels| pixels as f32));
        assert!(far.iter().any(|found| found.iou(truth) > 0.5), "{truth:?} is not in {far:?}");
        let [x, y] = truth.centre();
        assert_eq!(mask.row(y as usize)[x as usize][0], EGG_LABEL);
    }
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let dir = TestDir::default();
    dir.write("nest.png", nest_with_hen(3).image.to_png());
    let one = dir.clutch("detect nest.png --json --threads 1").expect_success();
    let five = dir.clutch("detect nest.png --json --threads 5").expect_success();
    assert_contains(&one.stderr, "1 thread");
    assert_contains(&five.stderr, "5 threads");
    assert!(!array(&one.first_json()["eggs"]).is_empty());
    assert_eq!(one.stdout, five.stdout);
}

#[test]
fn a_broken_file_is_reported_and_the_rest_are_done_under_any_name() {
    let dir = TestDir::default();
    let photo = nest(1).image.to_jpeg(90).unwrap();
    let names: [&[u8]; 5] = [b"in/a.jpg", b"in/a.png", b"in/b \"c\"\n.v2.JPG", b"in/caf\xe9", b"in/sub/a.jpg"];
    for name in names {
        dir.write(OsStr::from_bytes(name), &photo);
    }
    dir.write("in/broken.jpg", &photo[..photo.len() / 2]);
    dir.write("in/notes.txt", "not a photo, and not meant as one");
    // The second run must not take the masks of the first for photos.
    for _ in 0..2 {
        let output = dir.clutch("detect in missing.jpg --json --masks in/masks").expect_status(1);
        let lines = output.json_lines();
        assert_eq!(lines.len(), names.len());
        assert_eq!(lines[2]["source"], "in/b \"c\"\n.v2.JPG");
        assert_contains(&output.stderr, "in/broken.jpg: is cut off");
        assert_contains(&output.stderr, "missing.jpg: cannot be read");
    }
    for mask in ["a.png", "a-2.png", "b \"c\"\n.v2.png", "sub/a.png"] {
        assert!(dir.has(format!("in/masks/{mask}")), "{mask}");
    }
}

#[test]
fn a_result_never_overwrites_a_photo_or_a_label() {
    let dir = TestDir::default();
    let photo = nest(1).image.to_png();
    dir.write("in/a.png", &photo);
    dir.clutch("detect in --masks in").expect_error("in/a.png is an input");
    assert!(dir.read("in/a.png") == photo);

    dir.write("labels/a.png", "somebody's labels");
    dir.clutch("detect in --masks labels").expect_error("labels/a.png exists already");
    assert_eq!(dir.read_text("labels/a.png"), "somebody's labels");
}

#[test]
fn a_configured_camera_gives_positions_for_its_own_shape_only() {
    let dir = TestDir::default();
    let image = nest(1).image;
    dir.write("a.png", image.to_png());
    dir.write("wide.png", image.resized(Size::new(700, 480)).to_png());
    let camera = "[camera]\nresolution = [1280, 960]\nfocal_px = [1000, 1000]\ncentre_px = [639.5, 479.5]\n";
    dir.write("robot.toml", format!("{camera}[mount]\nheight_m = 0.522\npitch_deg = 90"));
    let output = dir.clutch("detect a.png wide.png --json --config robot.toml").expect_success();

    // The camera looks straight down from half a metre above the eggs' centres, so a pixel is a millimetre.
    let first_egg = [-0.112, 0.2, 0.022];
    let is_first_egg =
        |egg: &Value| (0..3).all(|axis| (number(&egg["position"][axis]) - first_egg[axis]).abs() < 0.002);
    let line = output.first_json();
    assert!(array(&line["eggs"]).iter().any(is_first_egg), "{line}");

    let wide_line = output.last_json();
    let wide_eggs = array(&wide_line["eggs"]);
    assert!(!wide_eggs.is_empty());
    assert!(wide_eggs.iter().all(|egg| egg.get("position").is_none()), "{wide_line}");
    assert_contains(&output.stderr, "wide.png is 700x480");
}

#[test]
fn every_egg_without_a_position_has_its_reason() {
    const IDEAL: &str = "[camera]\nresolution = [640, 480]\nfocal_px = [500, 500]\ncentre_px = [319.5, 239.5]";
    let dir = TestDir::default();
    dir.write("a.png", nest(1).image.to_png());
    let mounted =
        |camera: &str, height: f64, pitch: f64| format!("{camera}\n[mount]\nheight_m = {height}\npitch_deg = {pitch}");
    let wide = IDEAL.replace("640", "700");
    let folding = format!("{IDEAL}\ndistortion = [-1, 0, 0, 0, 0]");
    for (config, reason, text) in [
        (String::new(), "no_camera", "3 eggs (no camera is configured)"),
        (mounted(&wide, 0.5, 90.0), "wrong_shape", "3 eggs (the picture has another shape"),
        (mounted(&folding, 0.5, 90.0), "outside_lens", "1 egg (outside the calibrated part"),
        (mounted(IDEAL, 0.2, -20.0), "above_horizon", "3 eggs (above the horizon)"),
        (mounted(IDEAL, 0.2, 90.0), "too_small", "eggs (too small"),
        (mounted(IDEAL, 1.5, 90.0), "too_large", "3 eggs (too large"),
    ] {
        dir.write("robot.toml", config);
        let line = dir.clutch("detect a.png --json --config robot.toml").expect_success().first_json();
        let eggs = array(&line["eggs"]);
        assert!(eggs.iter().all(|egg| egg["position"].is_null() != egg["no_position"].is_null()), "{line}");
        let egg = eggs.iter().find(|egg| egg["no_position"] == reason).unwrap_or_else(|| panic!("no {reason}: {line}"));
        assert_eq!(egg["rejected"] == reason, reason.starts_with("too_"), "{line}");
        assert_contains(&dir.clutch("detect a.png --config robot.toml").expect_success().stdout, text);
    }
}

#[test]
fn eval_gives_no_figure_where_there_was_nothing_to_count() {
    let dir = TestDir::default();
    let scene = nest(1);
    dir.write("set/images/a.png", scene.image.to_png());
    dir.write("set/masks/a.png", encode_grey_png(&scene.mask, scene.image.size()));
    dir.write("set/classes.txt", "chicken\negg\n");

    let scores = dir.clutch("eval set --json").expect_success().first_json();
    assert!(number(&scores["recall"]) > 0.0, "{scores}");
    let hens = &scores["classes"]["chicken"];
    assert_eq!(hens["objects"], 0, "{scores}");
    assert_eq!(hens["false_per_empty_photo"], 0.0, "{scores}");
    for figure in ["precision", "recall", "f1", "iou", "large_recall"] {
        assert_eq!(hens.get(figure), Some(&Value::Null), "{figure} in {scores}");
    }
    assert_eq!(scores.get("false_per_eggless_photo"), Some(&Value::Null), "{scores}");

    let table = dir.clutch("eval set").expect_success().stdout;
    let row = table.lines().rfind(|row| row.starts_with("chicken")).unwrap();
    let cells: Vec<&str> = row.split_whitespace().collect();
    assert_eq!(cells, ["chicken", "(all)", "1", "0", "n/a", "n/a", "n/a", "n/a", "n/a", "0.000"]);
}

#[test]
fn wrong_models_engines_and_calls_are_refused() {
    let dir = TestDir::default();
    dir.write("nest.png", nest(1).image.to_png());
    dir.clutch("model export whole.onnx").expect_success();
    dir.write("half.onnx", &dir.read("whole.onnx")[..4_000_000]);
    assert_nest_eggs(&dir.clutch("detect nest.png --json --model whole.onnx").expect_success().first_json(), 1.0);
    for (arguments, status, cause) in [
        ("--model half.onnx", 1, "half.onnx: is not an ONNX file, or is cut off"),
        ("--model nest.png", 1, "nest.png: is not an ONNX file"),
        ("--config nest.png", 1, "nest.png is not a usable configuration"),
        ("--threads 0", 2, "--threads"),
    ] {
        let output = dir.clutch(&format!("detect nest.png {arguments}")).expect_status(status);
        assert_eq!(output.stdout, "");
        assert_contains(&output.stderr, cause);
    }
}

#[test]
fn the_bundled_model_is_small() {
    let model = TestDir::default().clutch("model inspect --json").expect_success().first_json();
    assert!(number(&model["gmac"]) <= 2.5, "{model}");
    assert!(Model::bundled_file().len() <= 8_000_000);
}

#[test]
fn bench_reports_its_figures_for_a_frame_with_eggs() {
    let line = TestDir::default().clutch("bench --json --frames 3 --engine cpu").expect_success().first_json();
    assert!(number(&line["median_ms"]) > 0.0, "{line}");
    assert!(number(&line["p99_ms"]) >= number(&line["median_ms"]), "{line}");
    assert!(number(&line["peak_rss_mb"]) > 1.0, "{line}");
    assert!(number(&line["eggs"]) > 0.0, "{line}");
    assert!(string(&line["engine"]).starts_with("cpu"), "{line}");
}

#[test]
fn bench_takes_other_frames_and_accounts_for_every_multiplication() {
    let dir = TestDir::default();
    let line = dir.clutch("bench --json --frames 2 --yuyv --size 960x704 --unscaled").expect_success().first_json();
    assert!(integer(&line["eggs"]) > 0, "{line}");
    let photo = dir.clutch("bench --json --frames 2 --photo").expect_success().first_json();
    assert!(integer(&photo["eggs"]) > 0, "{photo}");
    dir.clutch("bench --size 650x480 --unscaled").expect_error("multiples of 32");

    let layers = dir.clutch("bench --json --frames 2 --layers").expect_success().json_lines();
    let model = dir.clutch("model inspect --json").expect_success().first_json();
    assert!(layers.len() > 20);
    let total = layers.last().unwrap();
    assert_near(number(&total["mmac"]) / 1e3, number(&model["gmac"]), 0.01);
}
