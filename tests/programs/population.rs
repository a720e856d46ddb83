//! `clutch train --population`, and `clutch model average`.

use clutch_inference::{Model, Op};
use clutch_tests::{RunCommand, TestDir, assert_contains, dir_with_training_set, number, number_after};

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn a_population_gives_the_same_best_member_in_turn_across_ranks_and_after_a_kill() {
    let dir = dir_with_training_set("steps = 12\nrate = 0.05");
    let train =
        |arguments: &str| dir.clutch(&format!("train set --recipe recipe.toml --population 3 --rounds 3 {arguments}"));
    let log = train("--out turns --device cpu").expect_success().stderr;
    let scores: Vec<f64> =
        log.lines().filter(|line| line.starts_with("round ")).map(|line| number_after(line, "score ")).collect();
    assert_eq!(scores.len(), 9, "{log}");
    assert_eq!(log.matches("takes over from").count(), 2, "{log}");
    let kept = Model::read(&dir.path("turns/model.onnx")).unwrap();
    let kept_score = number_after(&kept.metadata().provenance["held_out"], "score ");
    assert_eq!(kept_score, scores.into_iter().fold(f64::MIN, f64::max));
    assert!(dir.read_text("turns/family.svg").contains("round 3"));
    let runs = dir.python("tests/read_events.py").arg("turns").expect_success().first_json();
    assert_eq!(runs["events/member-2"]["held_out/score"][2]["step"], 12, "{runs}");

    let terminated = train("--out ranks --devices cpu,cpu").start();
    terminated.wait_for_line("round 1, member 2");
    terminated.signal("TERM");
    terminated.wait_for_line("its checkpoint is written");
    assert!(!terminated.wait().success());
    let killed = train("--out ranks --device cpu").start();
    killed.wait_for_line("round 2, member 1");
    killed.kill();
    assert_contains(&train("--out ranks --devices cpu,cpu").expect_success().stderr, "resuming in round");
    for file in ["model.onnx", "members/0.onnx", "members/2.onnx", "family.svg"] {
        dir.assert_same_bytes(&format!("turns/{file}"), &format!("ranks/{file}"));
    }
    dir.clutch("train set --recipe recipe.toml --out turns").expect_error("give --population again");
}

/// Writes the bundled model with each weight multiplied by `1 + amount` or `1 - amount`. The signs are the same in
/// every call, so opposite amounts cancel in an average.
fn write_perturbed_model(dir: &TestDir, name: &str, amount: f32) {
    let bundled = Model::bundled();
    let mut graph = bundled.graph().clone();
    // A linear congruential generator gives the signs.
    let mut state = 1u32;
    for node in &mut graph.nodes {
        let Op::Conv(conv) = &mut node.op else { continue };
        for weight in &mut conv.weights {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            *weight *= 1.0 + if state >> 31 == 0 { amount } else { -amount };
        }
    }
    dir.write(name, Model::new(graph, bundled.metadata().clone()).unwrap().to_onnx());
}

#[test]
fn an_average_is_kept_only_if_it_scores_better_and_unrelated_models_are_refused() {
    let dir = dir_with_training_set("");
    write_perturbed_model(&dir, "run/model.onnx", 0.6);
    write_perturbed_model(&dir, "run/members/0.onnx", -0.6);
    write_perturbed_model(&dir, "whole.onnx", 0.0);
    write_perturbed_model(&dir, "far.onnx", 1.5);
    write_perturbed_model(&dir, "unrelated.onnx", 50.0);
    let average = |models: &str| dir.clutch(&format!("model average {models} --data set --out mean.onnx"));
    average("whole.onnx far.onnx").expect_error("no average scores better than whole.onnx");
    average("whole.onnx unrelated.onnx").expect_error("share no ancestor");
    assert!(!dir.has("mean.onnx"));

    assert_contains(&average("run").expect_success().stderr, "the average of 2 scores");
    let scores = dir.clutch("eval set --json --model mean.onnx").expect_success().first_json();
    assert!(number(&scores["egg_iou"]) > 0.9, "{scores}");
    assert!(number(&scores["chicken_iou"]) > 0.9, "{scores}");
}
