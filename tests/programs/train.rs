//! `clutch train`, on drawn photos.

use std::num::NonZeroUsize;

use clutch_network::{Engine, Instructions, Model, Tensor, Threaded};
use clutch_picture::{Size, encode_grey_png};
use clutch_tests::{Desk, Running, desk_to_train_on, ends_with, nest, repository};
use serde_json::Value;

#[test]
fn a_killed_run_resumes_to_the_same_model_on_any_number_of_threads() {
    let desk = desk_to_train_on("steps = 40\ncheckpoint_every = 3\nmine_every = 8\njudge_every = 100");
    let train =
        |words: &str| desk.clutch(&format!("train set --backgrounds empty --recipe recipe.toml --device cpu {words}"));
    let whole = ends_with(0, &mut train("--out whole --threads 1"));
    for text in ["device: cpu", "images/s", "% waiting for data", "mined 6 mistakes", "in INT8"] {
        assert!(whole.log.contains(text), "no {text} in {}", whole.log);
    }
    // The line for a step comes just before its checkpoint is written, so the kill falls around the write.
    for step in [12, 21] {
        let doomed = Running::start(&mut train("--out killed --threads 2"));
        doomed.line_with(&format!("step {step} ("));
    }
    assert!(ends_with(0, &mut train("--out killed --threads 2")).log.contains("resuming at step"));
    assert!(desk.read("killed/model.onnx") == desk.read("whole/model.onnx"));
    ends_with(0, &mut train("--out killed"));
    assert!(desk.read("killed/model.onnx") == desk.read("whole/model.onnx"), "running a finished run again changed it");
    let mut files: Vec<_> = desk.path("killed").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, ["checkpoint.safetensors", "curves.svg", "events", "model.onnx", "overlays.png", "samples.png"]);

    assert!(ends_with(1, &mut train("--out killed --seed 2")).log.contains("another recipe or seed"));
    ends_with(0, &mut train("--out other --seed 2"));
    assert!(
        Model::read(&desk.path("other/model.onnx")).unwrap().graph()
            != Model::read(&desk.path("whole/model.onnx")).unwrap().graph()
    );
}

#[test]
fn a_worse_model_never_replaces_the_best_even_after_a_resume() {
    // Once it has warmed up, this rate ruins the bundled weights.
    let desk = desk_to_train_on("rate = 0.3\npretrained_rate = 1\njudge_every = 2");
    let train = |steps: u32| {
        ends_with(0, &mut desk.clutch(&format!("train set --recipe recipe.toml --out run --steps {steps}")))
    };
    train(1);
    let best = Model::read(&desk.path("run/model.onnx")).unwrap();
    let log = train(8).log;
    let scores: Vec<f64> =
        log.lines().filter_map(|line| line.strip_prefix("held out: score ")?[..5].parse().ok()).collect();
    let kept = Model::read(&desk.path("run/model.onnx")).unwrap();
    assert!(scores.len() == 4 && !log.contains("(best so far)"), "{log}");
    assert!(kept.graph() == best.graph() && kept.metadata().provenance["step"] == "1");
}

#[test]
fn new_classes_are_learnt_into_a_file_that_onnx_runtime_runs() {
    let desk =
        desk_to_train_on("steps = 150\nrate = 0.01\n[loss]\njaccard = 0.5\n[augmentation]\nphoto = 0.6\nbad_light = 0");
    desk.write("set/classes.txt", "duck\negg\nfox\n");
    let outcome = ends_with(0, &mut desk.clutch("train set --recipe recipe.toml --out run"));
    assert!(outcome.log.contains("warning: the class \"fox\" has no examples") && outcome.out == "run/model.onnx\n");

    let scores = &ends_with(0, &mut desk.clutch("eval set --json --model run/model.onnx")).json()[0];
    assert!(["duck", "egg"].iter().all(|class| scores["classes"][class]["iou"].as_f64().unwrap() > 0.6), "{scores}");
    let line = &ends_with(0, &mut desk.clutch("detect set/images/7.jpg --json --model run/model.onnx")).json()[0];
    assert_eq!((&line["others"][0]["class"], line["chickens"].as_array().unwrap().len()), (&"duck".into(), 0));
    assert_onnx_runtime_agrees(&desk, "run/model.onnx");
}

#[test]
fn the_bundled_model_runs_in_onnx_runtime() {
    let desk = Desk::default();
    ends_with(0, &mut desk.clutch("model export bundled.onnx"));
    assert_onnx_runtime_agrees(&desk, "bundled.onnx");
}

/// Runtimes round ties and sums differently, and a step's difference in one layer spreads to the next.
fn assert_onnx_runtime_agrees(desk: &Desk, file: &str) {
    let pixels: Vec<u8> = nest(9, true).0.bytes().iter().map(|byte| byte ^ 128).collect();
    desk.write("input", &pixels);
    ends_with(0, desk.python(&repository("tests/run_in_onnxruntime.py")).args([file, "input", "output"]));

    let (model, mut input, mut ours) = (Model::read(&desk.path(file)).unwrap(), Tensor::default(), Tensor::default());
    input.reshape(Size::new(640, 480), 3).iter_mut().zip(pixels).for_each(|(value, byte)| *value = byte.cast_signed());
    Threaded::new(&model, Instructions::best(), NonZeroUsize::MIN).unwrap().run(&input, &mut ours).unwrap();
    let theirs = desk.read("output");
    assert_eq!(theirs.len(), ours.values().len());
    let pairs = || ours.values().iter().zip(&theirs).map(|(&a, b)| (a, b.cast_signed()));
    let mean = pairs().map(|(a, b)| f64::from(a.abs_diff(b))).sum::<f64>() / theirs.len() as f64;
    let flipped = pairs().filter(|&(a, b)| (a > 0) != (b > 0)).count();
    assert!(mean < 1.5 && flipped * 500 < theirs.len(), "off by {mean} steps on average, with {flipped} signs flipped");
}

#[test]
fn what_cannot_work_is_refused_before_the_first_step() {
    let desk = desk_to_train_on("steps = 1");
    desk.write("typo.toml", "[loss]\nfocall = 1");
    desk.write("old/model.onnx", "a model that somebody wants to keep");
    desk.write("torn/checkpoint.safetensors", "half");
    let refused = |words: &str, cause: &str| {
        let log = ends_with(1, desk.clutch(&format!("train set {words}")).env("CUDA_VISIBLE_DEVICES", "")).log;
        assert!(log.contains(cause) && !log.contains("step 1"), "{log}");
    };
    refused("--out run --recipe typo.toml", "unknown field `focall`");
    refused("--out run --device cuda", "cannot train on CUDA");
    refused("--out run --max-memory 100M", "raise --max-memory");
    refused("--out run --start recipe.toml", "recipe.toml: is not an ONNX file");
    refused("--out run --devices cpu,1", "cannot train on cuda:1");
    refused("--out old", "a new run would replace it");
    refused("--out torn", "torn/checkpoint.safetensors is not a whole checkpoint");
    desk.write(
        "set/masks/3.png",
        encode_grey_png(&(0..640 * 480).map(|at| at as u8).collect::<Vec<_>>(), Size::new(640, 480)),
    );
    refused("--out run", "set/masks/3.png: is an unclear mask");
    ends_with(2, &mut desk.clutch("train set"));
}

#[test]
fn it_foretells_its_cost_stops_when_it_gains_nothing_and_tensorboard_and_a_watcher_follow_it() {
    // This rate changes nothing.
    let desk = desk_to_train_on("steps = 500\nrate = 1e-9\njudge_every = 8\ncheckpoint_every = 4");
    let watcher = Running::start(&mut desk.clutch("eval --watch run --json"));
    let log = ends_with(0, &mut desk.clutch("train set --recipe recipe.toml --out run --patience 2 --price 3.60")).log;
    for text in ["expected: about ", " at 3.60 an hour", "the last 2 scores brought no gain", "step 24 ("] {
        assert!(log.contains(text) && !log.contains("step 28"), "no {text} in {log}");
    }
    let watched: Value = serde_json::from_str(&watcher.line_with("\"step\":24")).unwrap();
    assert!(watcher.succeeds());
    let [named, whole] = ["--watch run", "--model run/model.onnx"]
        .map(|words| ends_with(0, &mut desk.clutch(&format!("eval set --json {words}"))).json().remove(0));
    let ious = [&named["classes"][1]["iou"], &whole["egg_iou"]].map(|iou| iou.as_f64().unwrap());
    assert!((ious[0] - ious[1]).abs() < 0.02, "{named} {whole}");

    let events = &ends_with(0, desk.python(&repository("tests/read_events.py")).arg("run")).json()[0]["events"];
    let steps =
        |tag: &str| events[tag].as_array().unwrap().iter().map(|point| point[0].as_u64().unwrap()).collect::<Vec<_>>();
    assert_eq!((steps("train/loss"), steps("held_out/overlays")), (vec![4, 8, 12, 16, 20, 24], vec![8, 16, 24]));
    let scores = [&events["held_out/score"][2][1], &watched["score"]].map(|score| score.as_f64().unwrap());
    assert!((scores[0] - scores[1]).abs() < 1e-6 && events["held_out/overlays"][0][1][0] == 1920, "{events}");
}
