//! `clutch finetune`, `label` and the model in use, on drawn photos.

use std::process::Command;

use clutch_dataset::synthetic::{Canvas, Colour, Egg, Ellipse, Hen, LabelMode, Light, Rng, Sampling, vec2};
use clutch_image::{Image, Size, encode_grey_png};
use clutch_inference::{FineTuneRecord, Model, Op};
use clutch_tests::{
    EGG_LABEL, HEN_LABEL, RunCommand, TestDir, array, assert_contains, assert_contains_all, bounding_box,
    dir_with_webcam, free_endpoint, integer, nest_with_hen, number, number_after, parse_json, straw_floor, string,
};
use rand::SeedableRng;
use serde_json::json;

/// The values that a set's masks give to hens and to eggs.
#[derive(Clone, Copy)]
struct Labels {
    hen: u8,
    egg: u8,
}

/// The index of eggs among the bundled model's classes.
const EGG_CLASS: usize = 1;
const TRUE_LABELS: Labels = Labels { hen: HEN_LABEL, egg: EGG_LABEL };
const SWAPPED_LABELS: Labels = Labels { hen: EGG_LABEL, egg: HEN_LABEL };
/// A mask with only one value besides 0 is read as a mask of eggs.
const EGG_LABELS_ONLY: Labels = Labels { hen: 0, egg: 1 };

/// A folder with eight labelled nests with a hen in `set/`.
fn dir_with_set(labels: Labels) -> TestDir {
    // In a mask of classes, the two eggs that touch need a gap between them.
    const GAP_COLUMNS: [usize; 2] = [280, 281];
    let dir = TestDir::default();
    for seed in 0..8 {
        let mut scene = nest_with_hen(seed);
        for (index, label) in scene.mask.iter_mut().enumerate() {
            *label = match *label {
                HEN_LABEL => labels.hen,
                EGG_LABEL if !GAP_COLUMNS.contains(&(index % 640)) => labels.egg,
                _ => 0,
            };
        }
        dir.write(format!("set/images/{seed}.jpg"), scene.image.to_jpeg(90).unwrap());
        dir.write(format!("set/masks/{seed}.png"), encode_grey_png(&scene.mask, scene.image.size()));
    }
    dir
}

/// A command for `clutch finetune` that finds no GPU.
fn finetune(dir: &TestDir, arguments: &str) -> Command {
    let mut command = dir.clutch(&format!("finetune {arguments}"));
    command.env("CUDA_VISIBLE_DEVICES", "");
    command
}

/// The file of the bundled model, with another threshold for eggs.
fn bundled_model_with_egg_threshold(threshold: f32) -> Vec<u8> {
    let bundled = Model::bundled();
    let mut metadata = bundled.metadata().clone();
    metadata.classes[EGG_CLASS].threshold = threshold;
    Model::new(bundled.graph().clone(), metadata).unwrap().to_onnx()
}

#[test]
fn with_no_steps_the_model_in_use_comes_out_as_it_went_in() {
    let dir = dir_with_set(TRUE_LABELS);
    let output = finetune(&dir, "set --out same.onnx --steps 0").expect_success();
    assert!(output.stderr.starts_with("device: cpu, because"), "{}", output.stderr);
    assert_eq!(output.stdout, "same.onnx\n");
    assert!(dir.read("same.onnx") == Model::bundled_file());
    assert!(!dir.has(".same.onnx.work"));

    dir.write("other.onnx", bundled_model_with_egg_threshold(0.7));
    dir.clutch("model use other.onnx").expect_success();
    finetune(&dir, "set --out same.onnx --steps 0 --overwrite").expect_success();
    dir.assert_same_bytes("same.onnx", "other.onnx");
}

#[test]
fn what_cannot_work_is_refused_and_leaves_no_files() {
    let dir = dir_with_set(TRUE_LABELS);
    dir.write("root/proc/meminfo", "MemAvailable: 90000 kB");
    finetune(&dir, "set --out new.onnx").expect_error("raise --max-memory, or free some");

    dir.write("root/proc/meminfo", "MemAvailable: 5000000 kB");
    dir.write("set/masks/3.png", "not a mask");
    for (arguments, cause) in [
        ("set --device cuda", "cannot train on CUDA"),
        ("set --max-memory 100M", "raise --max-memory"),
        ("set", "set/masks/3.png: is not a readable PNG"),
        ("set/images", "holds no labelled photos"),
        ("--empty set/images --eggs set/masks", "3.png: is not a JPEG"),
    ] {
        finetune(&dir, &format!("{arguments} --out new.onnx")).expect_error(cause);
        assert!(!dir.has("new.onnx"), "{arguments}");
        assert!(!dir.has(".new.onnx.work"), "{arguments}");
    }
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn labels_of_eggs_alone_cost_no_hens_and_a_killed_run_resumes_to_the_same_model() {
    let dir = dir_with_set(EGG_LABELS_ONLY);
    // The report must escape this name.
    std::fs::rename(dir.path("set"), dir.path("<b>set")).unwrap();
    let log = finetune(&dir, "<b>set --out whole.onnx --steps 30").expect_success().stderr;
    assert_contains_all(&log, &["teaches: egg; leaves alone: chicken", "to put it to use"]);
    let truth = dir_with_set(TRUE_LABELS);
    let scores = truth.clutch("eval set --json --model").arg(dir.path("whole.onnx")).expect_success().first_json();
    assert_eq!(scores["hen_recall"], 1.0, "{scores}");
    assert!(number(&scores["chicken_iou"]) > 0.85, "{scores}");
    assert!(number(&scores["egg_f1"]) > 0.95, "{scores}");
    let report = dir.read_text("whole.html");
    assert!(report.contains("&lt;b&gt;set"));
    assert!(!report.contains("<b>set"));
    assert!(report.matches("data:image/jpeg").count() >= 3);

    let interrupted = finetune(&dir, "<b>set --out killed.onnx --steps 30").start();
    interrupted.wait_for_line("step 5 (");
    interrupted.kill();
    let resumed = finetune(&dir, "<b>set --out killed.onnx --steps 30 --use").expect_success();
    assert_contains(&resumed.stderr, "resuming at step");
    dir.assert_same_bytes("killed.onnx", "whole.onnx");
    assert_eq!(dir.clutch("model list --json").expect_success().first_json()["name"], "killed.onnx");
}

#[test]
fn it_pauses_when_hot_yields_to_a_robot_and_shrinks_when_memory_runs_short() {
    const THERMAL_ZONE: &str = "root/sys/class/thermal/thermal_zone1";
    let dir = dir_with_set(TRUE_LABELS);
    dir.write(format!("{THERMAL_ZONE}/type"), "gpu-thermal\n");
    dir.write(format!("{THERMAL_ZONE}/temp"), "93000\n");
    let run = finetune(&dir, "set --out new.onnx --steps 1000").start();
    run.wait_for_line("pausing: gpu-thermal is at 93");

    dir.write("root/proc/meminfo", "MemAvailable: 100000 kB");
    dir.write("root/proc/77/cmdline", "/usr/bin/clutch\0--config\0robot.toml\0run\0");
    dir.write(format!("{THERMAL_ZONE}/temp"), "60000\n");
    run.wait_for_line("has cooled");
    run.wait_for_line("a robot is running");
    run.wait_for_line("memory is getting tight");
}

#[test]
fn a_model_that_forgets_is_not_put_to_use_without_force() {
    let dir = dir_with_set(SWAPPED_LABELS);
    finetune(&dir, "set --out bad.onnx --steps 60 --use").expect_error("bad.onnx is not put to use: it is worse on");
    let model = Model::read(&dir.path("bad.onnx")).unwrap();
    assert!(!FineTuneRecord::read_from(model.metadata()).unwrap().regressions.is_empty());
    assert!(dir.read_text("bad.html").contains("It is worse than the old model"));
    // No model was put to use, so there is none to go back from.
    dir.clutch("model rollback").expect_status(1);

    dir.clutch("model use bad.onnx --force").expect_success();
    dir.clutch("model export used.onnx").expect_success();
    dir.assert_same_bytes("used.onnx", "bad.onnx");
    assert_eq!(dir.clutch("model rollback").expect_success().stdout, "in use: bundled\n");
}

/// The column of the real egg's centre. Every ball lies far to its left.
const REAL_EGG_X: f32 = 500.0;

fn draw_egg_shape(canvas: &mut Canvas, rng: &mut Rng, outline: Ellipse, shell: [u8; 3]) {
    let light = Light::daylight();
    light.ground_shadow(canvas, outline);
    let egg = Egg::random(rng).with_shell(rng.pick(&[shell]));
    egg.draw(canvas, outline, &light, Colour::ONE, LabelMode::BACKGROUND);
}

/// Straw with a white ball on it, and optionally a real brown egg.
fn floor_with_ball(seed: u64, has_egg: bool) -> Image {
    let mut rng = Rng::seed_from_u64(seed);
    let mut canvas = straw_floor(&mut rng);
    let angle = seed as f32;
    let ball = Ellipse::new(vec2(100.0 + 9.0 * seed as f32, 300.0), vec2(22.0, 22.0), angle);
    draw_egg_shape(&mut canvas, &mut rng, ball, [250, 250, 250]);
    if has_egg {
        let egg = Ellipse::new(vec2(REAL_EGG_X, 300.0), vec2(29.0, 22.0), angle);
        draw_egg_shape(&mut canvas, &mut rng, egg, [215, 160, 120]);
    }
    canvas.to_image()
}

/// What a model reports as eggs in the photos of [`floor_with_ball`], with seeds from 20 to 25.
#[derive(Debug, Default)]
struct EggReports {
    real_eggs: usize,
    balls: usize,
    /// Bits of straw.
    others: usize,
}

fn count_egg_reports(dir: &TestDir, arguments: &str) -> EggReports {
    let mut reports = EggReports::default();
    for line in dir.clutch(&format!("detect --json {arguments}")).expect_success().json_lines() {
        for egg in array(&line["eggs"]) {
            match bounding_box(egg).centre() {
                [x, _] if x > REAL_EGG_X - 30.0 => reports.real_eggs += 1,
                [x, y] if (250.0..350.0).contains(&x) && (y - 300.0).abs() < 22.0 => reports.balls += 1,
                _ => reports.others += 1,
            }
        }
    }
    reports
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn a_recording_of_the_empty_coop_cures_its_false_eggs() {
    let dir = TestDir::default();
    for seed in 0..14 {
        dir.write(format!("walk/{seed:02}.png"), floor_with_ball(seed, false).to_png());
    }
    for seed in 20..26 {
        dir.write(format!("later/{seed}.png"), floor_with_ball(seed, true).to_png());
    }
    dir.replay("walk --no-view --record walk.mcap").expect_success();
    let before = count_egg_reports(&dir, "later");
    assert_eq!(before.real_eggs, 6);
    assert!((4..=6).contains(&before.balls), "{before:?}");

    // The ball looks so much like an egg that a run of half this length may also lose a real egg.
    let log = finetune(&dir, "--empty walk.mcap --out new.onnx --steps 240").expect_success().stderr;
    assert!(log.starts_with("device: "), "{log}");
    let after = count_egg_reports(&dir, "later --model new.onnx");
    assert_eq!(after.balls, 0, "{log}");
    assert_eq!(after.real_eggs, 6, "{log}");
    // One bit of straw, which the recording does not show, scores within 0.02 of the threshold before and after.
    assert!(after.others <= 1, "{after:?}");
}

#[test]
fn an_empty_coop_lowers_the_threshold_for_eggs_only_while_nothing_in_it_looks_like_one() {
    let dir = TestDir::default();
    for seed in 0..6 {
        dir.write(format!("plain/{seed}.png"), Image::from_fn(Size::new(640, 480), |_, _| [40 * seed; 3]).to_png());
        dir.write(format!("ball/{seed}.png"), floor_with_ball(seed.into(), true).to_png());
    }
    let threshold_after = |frames: &str| {
        finetune(&dir, &format!("--empty {frames} --out {frames}.onnx --steps 1")).expect_success();
        Model::read(&dir.path(format!("{frames}.onnx"))).unwrap().metadata().classes[EGG_CLASS].threshold
    };
    let before = Model::bundled().metadata().classes[EGG_CLASS].threshold;
    assert!(threshold_after("plain") < before);
    assert_eq!(threshold_after("ball"), before);
}

/// Straw with a statue of a white hen on it.
fn floor_with_statue(seed: u64) -> Image {
    let mut canvas = straw_floor(&mut Rng::seed_from_u64(seed));
    let statue = Hen::random(&mut Rng::seed_from_u64(1)).with_plumage(Colour::new(0.8, 0.85, 0.95));
    statue.draw(&mut canvas, vec2(150.0 + 15.0 * seed as f32, 330.0), 200.0, &Light::daylight(), LabelMode::BACKGROUND);
    canvas.to_image()
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn photos_of_the_coop_without_hens_cure_its_false_hens() {
    let dir = dir_with_set(TRUE_LABELS);
    for seed in 0..16 {
        let folder = if seed % 4 == 3 { "later" } else { "empty" };
        dir.write(format!("{folder}/{seed}.png"), floor_with_statue(seed).to_png());
    }
    let photos_with_hens = |flags: &str| {
        let lines = dir.clutch(&format!("detect later --json {flags}")).expect_success().json_lines();
        lines.iter().filter(|line| !array(&line["chickens"]).is_empty()).count()
    };
    assert_eq!(photos_with_hens(""), 4);

    let log = finetune(&dir, "--empty empty --no-hens --out new.onnx --steps 120").expect_success().stderr;
    assert_contains(&log, "teaches: chicken, egg; leaves alone: floor");
    assert_eq!(photos_with_hens("--model new.onnx"), 0, "{log}");
    let scores = dir.clutch("eval set --json --model new.onnx").expect_success().first_json();
    assert_eq!(scores["hen_recall"], 1.0, "{scores}");
}

/// The file of the bundled model, changed so that it takes most of any floor for an obstacle.
fn bundled_model_that_doubts_the_floor() -> Vec<u8> {
    let bundled = Model::bundled();
    let mut graph = bundled.graph().clone();
    let Op::Conv(head) = &mut graph.nodes.last_mut().unwrap().op else { panic!("the head is a convolution") };
    *head.bias.last_mut().unwrap() -= 8.0;
    Model::new(graph, bundled.metadata().clone()).unwrap().to_onnx()
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn the_path_that_the_robot_walked_teaches_its_floor() {
    let dir = TestDir::default();
    dir.write("old.onnx", bundled_model_that_doubts_the_floor());
    dir.clutch("sim --coop bare --eggs 0 --hens 0 --minutes 0.5 --record walk.mcap").expect_success();
    let log = finetune(&dir, "--empty walk.mcap --model old.onnx --out new.onnx --steps 100").expect_success().stderr;
    assert_contains(&log, "teaches: egg, floor; leaves alone: chicken");
    let row = log.lines().find(|line| line.contains("floor IoU") && line.contains("real photos")).unwrap();
    assert!(number_after(row, " from ") < 0.5, "{row}");
    assert!(number_after(row, " to ") > 0.9, "{row}");

    dir.clutch("synth set --count 12 --seed 77").expect_success();
    let scores = dir.clutch("eval set --json --model new.onnx").expect_success().first_json();
    assert!(number(&scores["obstacle_recall"]) > 0.95, "{scores}");
}

#[test]
fn chosen_frames_come_back_in_from_labelme_and_from_cvat() {
    let dir = TestDir::default();
    for number in 0..12 {
        dir.write(format!("frames/{number:02}.png"), nest_with_hen(number / 4).image.to_png());
    }
    let chosen = dir.clutch("label frames --out work --count 5 --json").expect_success().json_lines();
    assert_eq!(chosen.len(), 3, "there are only three different views");
    dir.clutch("label frames --out work").expect_error("work is not empty");

    let check =
        |set: &str| dir.clutch(&format!("dataset check {set} --json --sheet sheet.png")).expect_success().first_json();
    let count_eggs = || integer(&check("work")["instances"]["egg"]);
    let drafted_eggs = count_eggs();
    assert!((9..=10).contains(&drafted_eggs), "{drafted_eggs}");
    for drafts in [check("work"), check("work/for-cvat.json")] {
        assert_eq!(drafts["instances"]["egg"], drafted_eggs, "{drafts}");
        assert_contains(&drafts["warnings"].to_string(), "model-labelled");
    }
    dir.write("bundled.onnx", Model::bundled_file());
    let scores = dir.clutch("eval work --json --model bundled.onnx").expect_success().first_json();
    assert!(number(&scores["egg_iou"]) > 0.93, "{scores}");
    assert!(number(&scores["chicken_iou"]) > 0.93, "{scores}");

    // Delete the shapes of one frame, as in LabelMe.
    let labelme_file = string(&chosen[0]["file"]).replace(".jpg", ".json");
    let mut labelme = parse_json(&dir.read_text(&labelme_file));
    labelme["shapes"] = json!([]);
    dir.write(&labelme_file, labelme.to_string());
    assert!((3..=4).contains(&(drafted_eggs - count_eggs())));

    // Delete all shapes, as in CVAT. Its export takes the place of the LabelMe files.
    let mut cvat = parse_json(&dir.read_text("work/for-cvat.json"));
    cvat["info"] = json!({"description": ""});
    cvat["annotations"] = json!([]);
    dir.write("work/annotations/instances_default.json", cvat.to_string());
    dir.clutch("dataset check work --sheet sheet.png").expect_error("work has no object to learn from");
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn a_recording_without_labels_teaches_the_eggs_that_the_model_found_in_it() {
    let dir = TestDir::default();
    let endpoint = free_endpoint();
    dir.clutch(&format!("demo --walk --no-view --fps 1000 --record walk.mcap --listen {endpoint}")).expect_success();
    let log = finetune(&dir, "walk.mcap --out new.onnx --minutes 0.02").expect_success().stderr;
    assert_contains_all(&log, &["its eggs are model-labelled", "teaches: egg; leaves alone: chicken"]);
}

#[test]
fn a_running_robot_changes_its_model_between_two_frames_and_its_recording_says_so() {
    const INDEX: &str = "state/clutch/models/in-use.json";
    const SOME_EGGS: &str = r#""eggs":[{"#;
    const NO_EGGS: &str = r#""eggs":[]"#;
    let dir = dir_with_webcam();
    let endpoint = free_endpoint();
    dir.write("blind.onnx", bundled_model_with_egg_threshold(1.0));
    let robot = dir.clutch(&format!("perceive --json --config robot.toml --record r.mcap --listen {endpoint}")).start();
    robot.wait_for_line(SOME_EGGS);
    dir.clutch("model use blind.onnx").expect_success();
    robot.wait_for_line("model: blind.onnx, from frame");
    robot.wait_for_line(NO_EGGS);

    let index = dir.read(INDEX);
    dir.write(INDEX, "{");
    robot.wait_for_line("keeping the old model");
    dir.write(INDEX, index);
    dir.clutch("model rollback").expect_success();
    robot.wait_for_line("model: bundled, from frame");
    robot.wait_for_line(SOME_EGGS);
    robot.signal("INT");
    assert!(robot.wait().success());

    // The frames before the change are checked with the model that recorded them, whichever is in use now.
    dir.clutch("model use blind.onnx").expect_success();
    let verification = dir
        .clutch("replay r.mcap --verify")
        .expect_error("recorded with another model or other settings than the frames before");
    assert_eq!(verification.stdout, "");
}
