//! The bundled model, the trainer and the controller, on the real photos in `../shared`.

use std::path::Path;

use clutch_image::{Image, Size};
use clutch_tests::{
    RunCommand, TestDir, array, assert_contains, compare_detections, free_endpoint, integer, nest, number,
    number_after, parse_json, repository_path, shared_path,
};
use serde_json::Value;

/// The bundled model's figures on a split, by the independent scorer. It also checks that `eval` gives the same.
fn independent_scores(split: &Path) -> Value {
    let dir = TestDir::default();
    dir.write("found", dir.clutch("detect --json --masks masks").arg(split.join("images")).expect_success().stdout);
    let report = dir.python(shared_path("score.py")).arg(split).args(["found", "masks"]).expect_success().stdout;
    let mut scores = parse_json(report.lines().last().unwrap());

    assert_eval_agrees(&dir, split, &scores);

    let hens = dir.python(shared_path("score_hens.py")).arg(split).args(["found", "masks"]).expect_success();
    scores["hen_precision"] = hens.first_json()["hen_precision"].clone();
    scores
}

#[track_caller]
fn assert_eval_agrees(dir: &TestDir, split: &Path, scores: &Value) {
    let own_scores = dir.clutch("eval --json").arg(split).expect_success().first_json();
    for (figure, score) in scores.as_object().unwrap() {
        // The scorer rounds each source's figure before it takes their mean.
        let own_score = &own_scores[figure];
        assert!((number(own_score) - number(score)).abs() < 0.0011, "{figure}: {own_score} and {score}");
    }
}

/// Asserts that each figure is as the model card gives it. A better figure fails too, so that the card stays true.
#[track_caller]
fn assert_as_in_model_card(scores: &Value, documented: &[(&str, f64)]) {
    // The engines give the same bytes on every processor, so this only has to cover rounding.
    const TOLERANCE: f64 = 0.002;
    let card = std::fs::read_to_string(repository_path("docs/model-card.md")).unwrap();
    for &(figure, expected) in documented {
        let found = number(&scores[figure]);
        assert!((found - expected).abs() < TOLERANCE, "{figure} is {found}, and should be {expected}");
        let is_in_card = card.lines().any(|row| row.contains(figure) && row.contains(&format!("{expected:.3}")));
        assert!(is_in_card, "docs/model-card.md does not give {figure} as {expected:.3}");
    }
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_bundled_model_holds_its_figures_on_val() {
    assert_as_in_model_card(
        &independent_scores(&shared_path("photos/val")),
        &[
            ("egg_f1", 0.958),
            ("chicken_iou", 0.903),
            ("hen_recall", 0.985),
            ("false_per_eggless_photo", 0.162),
            ("hen_precision", 0.817),
        ],
    );
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_bundled_model_holds_its_figures_in_a_nest_box() {
    assert_as_in_model_card(
        &independent_scores(&shared_path("photos/site-test")),
        &[("egg_f1", 0.904), ("hen_recall", 0.893), ("false_per_eggless_photo", 0.0), ("hen_precision", 0.964)],
    );
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_bundled_model_holds_its_figures_on_floors() {
    let dir = TestDir::default();
    let split = shared_path("photos/floor-val");
    dir.clutch("detect --floor floor").arg(split.join("images")).expect_success();
    let report = dir.python(shared_path("score_floor.py")).arg(&split).arg("floor").expect_success().stdout;
    let scores = parse_json(report.lines().last().unwrap());
    assert_as_in_model_card(&scores, &[("floor_iou", 0.89), ("obstacle_recall", 0.908)]);

    // `eval` takes each subfolder as a source, and the scorer the start of each name.
    for entry in split.join("images").read_dir().unwrap() {
        let photo = entry.unwrap().path();
        let stem = photo.file_stem().unwrap().to_str().unwrap();
        let (source, _) = stem.split_once('_').unwrap();
        dir.copy_in(&photo, &format!("floors/images/{source}/{stem}.jpg"));
        dir.copy_in(&split.join(format!("masks/{stem}.png")), &format!("floors/masks/{source}/{stem}.png"));
    }
    assert_eval_agrees(&dir, &dir.path("floors"), &scores);
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_bundled_model_holds_its_figures_on_small_eggs() {
    let dir = TestDir::default();
    for (split, length, egg_f1) in
        [("val", 24, 0.919), ("val", 16, 0.883), ("val", 12, 0.851), ("site-test", 24, 0.825), ("site-test", 16, 0.674)]
    {
        let shrunk = dir.path(format!("{split}-{length}"));
        let photos = shared_path(&format!("photos/{split}"));
        dir.python(shared_path("shrink.py")).arg(photos).arg(&shrunk).arg(length.to_string()).expect_success();
        let scores = dir.clutch("eval --json").arg(&shrunk).expect_success().first_json();
        assert_as_in_model_card(&scores, &[("egg_f1", egg_f1)]);
    }
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn onnxruntime_finds_the_same_objects_in_real_photos() {
    let dir = TestDir::default();
    let photos = shared_path("photos/val/images");
    let cpu = dir.clutch("detect --json --engine cpu").arg(&photos).expect_success();
    let onnxruntime = dir.clutch("detect --json --engine onnxruntime").arg(&photos).expect_success();
    let agreement = compare_detections(&cpu.json_lines(), &onnxruntime.json_lines());
    println!("{agreement:?}");
    assert!(agreement.objects > 1000);
    assert!(agreement.unmatched * 20 < agreement.objects);
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn quantising_the_bundled_weights_costs_at_most_a_hundredth_of_egg_f1() {
    let dir = TestDir::default();
    // One step that is too small to change anything, after which the trainer scores the held-out sources both ways.
    dir.write("recipe.toml", "steps = 1\nrate = 1e-9\nhold_out = ['E9', 'E13', 'C6']");
    let log = dir
        .clutch("train --recipe recipe.toml --out run")
        .arg(shared_path("photos/train"))
        .arg("--backgrounds")
        .arg(shared_path("photos/backgrounds"))
        .expect_success()
        .stderr;
    let egg_f1 = |precision: &str| {
        let (_, scores) = log.split_once(precision).unwrap();
        number_after(scores, "egg F1 ")
    };
    assert!(egg_f1("in floats") > 0.74, "{log}");
    assert!(egg_f1("in floats") - egg_f1("in INT8") <= 0.01, "{log}");
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_last_step_of_retraining_gives_a_model_that_loads_and_keeps_its_answers() {
    let dir = TestDir::default();
    dir.clutch("synth views --count 12").expect_success();
    let drawn = nest(1).image;
    dir.write("scenes/nest.png", Image::from_fn(Size::new(288, 288), |x, y| drawn.row(y)[x]).to_png());
    dir.python("scripts/teacher/distil.py")
        .env("PYTHONPATH", repository_path("scripts"))
        .args([repository_path("perception/inference/model/coop.onnx"), shared_path("photos")])
        .args(["scenes", "views", "--steps", "2", "--out", "student.onnx"])
        .expect_success();
    assert_contains(&dir.clutch("model inspect --model student.onnx").expect_success().stdout, "2 steps on 12 views");
    let egg_f1 = |flags: &str| {
        let scores = dir.clutch(&format!("eval --json {flags}")).arg(shared_path("photos/site-test")).expect_success();
        number(&scores.first_json()["egg_f1"])
    };
    assert!((egg_f1("--model student.onnx") - egg_f1("")).abs() < 0.03);
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_controller_receives_the_eggs_of_real_photos() {
    let dir = TestDir::default();
    let endpoint = free_endpoint();
    let controller = dir.clutch(&format!("control --json --listen {endpoint}")).start();
    dir.send_start(&endpoint);
    let frames = dir
        .clutch(&format!("replay --json --no-view --wait --fps 15 --connect {endpoint}"))
        .arg(shared_path("photos/val/images"))
        .expect_success()
        .json_lines();
    assert_eq!(frames.len(), 191);
    let step = parse_json(&controller.wait_for_line("approaching"));
    let frame = &frames[integer(&step["sequence"]) as usize];
    assert_eq!(step["eggs"], array(&frame["eggs"]).len());
}

/// The targets are for three minutes on two cores. That is about 290 steps.
#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn fine_tuning_learns_a_nest_box_and_keeps_what_it_knew() {
    let dir = TestDir::default();
    dir.clutch("finetune --out nest.onnx --steps 290").arg(shared_path("photos/site-train")).expect_success();
    let eval = |split: &str, arguments: &str| {
        dir.clutch(&format!("eval --json {arguments}")).arg(shared_path(split)).expect_success().first_json()
    };
    let site = eval("photos/site-test", "--model nest.onnx");
    assert!(number(&site["egg_f1"]) >= 0.95, "{site}");
    assert!(number(&site["hen_recall"]) >= 0.96, "{site}");

    let before = eval("photos/val", "");
    let after = eval("photos/val", "--model nest.onnx");
    println!("{site}\n{after}");
    let change = |figure: &str| number(&after[figure]) - number(&before[figure]);
    for figure in ["egg_f1", "hen_recall"] {
        assert!(change(figure) >= -0.03, "{figure}: {before} {after}");
    }
    // Each has a target of 0.03. Training rounds differently on each processor, so these leave some room.
    assert!(change("chicken_iou") >= -0.04, "{before} {after}");
    assert!(change("false_per_eggless_photo") <= 0.05, "{before} {after}");
}
