//! `clutch train --population`, and `clutch model average`.

use clutch_network::{Model, Op};
use clutch_tests::{Desk, Running, desk_to_train_on, ends_with, repository};

#[test]
fn a_population_gives_the_same_best_member_in_turn_across_ranks_and_after_a_kill() {
    let desk = desk_to_train_on("steps = 12\nrate = 0.05");
    let train = |words: &str| desk.clutch(&format!("train set --recipe recipe.toml --population 3 --rounds 3 {words}"));
    let log = ends_with(0, &mut train("--out turns --device cpu")).log;
    let scores =
        log.lines().filter(|line| line.starts_with("round ")).map(|line| &line.split_once("score ").unwrap().1[..5]);
    let best = Model::read(&desk.path("turns/model.onnx")).unwrap();
    assert!(scores.clone().count() == 9 && log.matches("takes over from").count() == 2, "{log}");
    assert_eq!(&best.metadata().provenance["held_out"][6..11], scores.max().unwrap());
    assert!(String::from_utf8(desk.read("turns/family.svg")).unwrap().contains("round 3"));
    let events = &ends_with(0, desk.python(&repository("tests/read_events.py")).arg("turns")).json()[0];
    assert_eq!(events["events/member-2"]["held_out/score"][2][0], 12, "{events}");

    let job = Running::start(&mut train("--out ranks --devices cpu,cpu"));
    job.line_with("round 1, member 2");
    job.signal("TERM");
    job.line_with("its checkpoint is written");
    assert!(!job.succeeds());
    Running::start(&mut train("--out ranks --device cpu")).line_with("round 2, member 1");
    assert!(ends_with(0, &mut train("--out ranks --devices cpu,cpu")).log.contains("resuming in round"));
    for file in ["model.onnx", "members/0.onnx", "members/2.onnx", "family.svg"] {
        assert!(desk.read(&format!("turns/{file}")) == desk.read(&format!("ranks/{file}")), "{file}");
    }
    assert!(
        ends_with(1, &mut desk.clutch("train set --recipe recipe.toml --out turns"))
            .log
            .contains("give --population again")
    );
}

/// The bundled model, with each filter's weights moved by so much of a fixed pattern.
fn write_shaken(desk: &Desk, name: &str, amount: f32) {
    let (mut graph, mut pattern) = (Model::bundled().graph().clone(), 1u32);
    for node in &mut graph.nodes {
        let Op::Conv(conv) = &mut node.op else { continue };
        for weight in &mut conv.weights {
            pattern = pattern.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            *weight *= 1.0 + if pattern >> 31 == 0 { amount } else { -amount };
        }
    }
    desk.write(name, Model::new(graph, Model::bundled().metadata().clone()).unwrap().to_onnx());
}

#[test]
fn an_average_is_kept_only_if_it_scores_better_and_strangers_are_refused() {
    let desk = desk_to_train_on("");
    for (name, amount) in [
        ("run/model.onnx", 0.6),
        ("run/members/0.onnx", -0.6),
        ("whole.onnx", 0.0),
        ("far.onnx", 1.5),
        ("stranger.onnx", 50.0),
    ] {
        write_shaken(&desk, name, amount);
    }
    let average = |status, models: &str| {
        ends_with(status, &mut desk.clutch(&format!("model average {models} --data set --out mean.onnx"))).log
    };
    assert!(average(1, "whole.onnx far.onnx").contains("no average scores better than whole.onnx"));
    assert!(average(1, "whole.onnx stranger.onnx").contains("share no ancestor") && !desk.path("mean.onnx").exists());
    assert!(average(0, "run").contains("the average of 2 scores"));
    let scores = &ends_with(0, &mut desk.clutch("eval set --json --model mean.onnx")).json()[0];
    assert!(scores["egg_iou"].as_f64() > Some(0.9) && scores["chicken_iou"].as_f64() > Some(0.9), "{scores}");
}
