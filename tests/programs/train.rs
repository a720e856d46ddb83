//! `clutch train`, on drawn photos.

use std::num::NonZeroUsize;

use clutch_network::{Engine, Instructions, Model, Tensor, Threaded};
use clutch_picture::{Size, encode_grey_png};
use clutch_tests::{Desk, Running, ends_with, nest, repository};

/// Eight labelled photos in `set/`, two backgrounds in `empty/`, and a recipe for tiny scenes with these further keys.
fn desk_with_set(keys: &str) -> Desk {
    let desk = Desk::default();
    for seed in 0..8 {
        let (picture, mask) = nest(seed, true);
        desk.write(format!("set/images/{seed}.jpg"), picture.to_jpeg(90).unwrap());
        desk.write(format!("set/masks/{seed}.png"), encode_grey_png(&mask, picture.size()));
        // These are not empty at all, so mining is sure to find something in them.
        desk.write(format!("empty/{}.jpg", seed % 2), picture.to_jpeg(90).unwrap());
    }
    desk.write("recipe.toml", format!("crop = 96\nbatch = 4\nchunk = 2\n{keys}"));
    desk
}

#[test]
fn a_killed_run_resumes_to_the_same_model_on_any_number_of_threads() {
    let desk = desk_with_set("steps = 40\ncheckpoint_every = 3\nmine_every = 8\njudge_every = 100");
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
    assert_eq!(files, ["checkpoint.safetensors", "curves.svg", "model.onnx", "overlays.png", "samples.png"]);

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
    let desk = desk_with_set("rate = 0.3\npretrained_rate = 1\njudge_every = 2");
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
        desk_with_set("steps = 150\nrate = 0.01\n[loss]\njaccard = 0.5\n[augmentation]\nphoto = 0.6\nbad_light = 0");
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
    let desk = desk_with_set("steps = 1");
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
    refused("--out old", "a new run would replace it");
    refused("--out torn", "torn/checkpoint.safetensors is not a whole checkpoint");
    desk.write(
        "set/masks/3.png",
        encode_grey_png(&(0..640 * 480).map(|at| at as u8).collect::<Vec<_>>(), Size::new(640, 480)),
    );
    refused("--out run", "set/masks/3.png: is an unclear mask");
    ends_with(2, &mut desk.clutch("train set"));
}
