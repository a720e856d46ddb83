//! `clutch finetune`, `label` and the model in use, on drawn photos.

use clutch_network::{Model, Tuning};
use clutch_picture::{Picture, Size, encode_grey_png};
use clutch_sketch::{Canvas, Colour, Dice, Egg, Floor, Light, Litter, Mark, Oval, Throw, vec2};
use clutch_tests::{Desk, Running, ends_with, free_endpoint, nest, webcam_robot};
use rand::SeedableRng;
use serde_json::{Value, json};

/// Eight nests with a hen in `set/`, with these values in the masks for hens and for eggs.
fn desk_with_set([hen, egg]: [u8; 2]) -> Desk {
    let desk = Desk::default();
    for seed in 0..8 {
        let (picture, mask) = nest(seed, true);
        // Touching eggs need a gap.
        let value = |(at, owner): (usize, u8)| [0, hen, if at % 640 / 2 == 140 { 0 } else { egg }][usize::from(owner)];
        let mask: Vec<u8> = mask.into_iter().enumerate().map(value).collect();
        desk.write(format!("set/images/{seed}.jpg"), picture.to_jpeg(90).unwrap());
        desk.write(format!("set/masks/{seed}.png"), encode_grey_png(&mask, picture.size()));
    }
    desk
}

fn finetune(desk: &Desk, words: &str) -> std::process::Command {
    let mut command = desk.clutch(&format!("finetune {words}"));
    command.env("CUDA_VISIBLE_DEVICES", "");
    command
}

fn scores(desk: &Desk, set: &str, model: &str) -> Value {
    ends_with(0, &mut desk.clutch(&format!("eval {set} --json --model {model}"))).json().remove(0)
}

#[test]
fn with_no_steps_the_model_in_use_comes_out_as_it_went_in_and_what_cannot_work_is_refused() {
    let desk = desk_with_set([1, 2]);
    let outcome = ends_with(0, &mut finetune(&desk, "set --out same.onnx --steps 0"));
    assert!(outcome.log.starts_with("device: cpu, because") && outcome.out == "same.onnx\n", "{}", outcome.log);
    assert!(desk.read("same.onnx") == Model::bundled_file() && !desk.path(".same.onnx.work").exists());

    let mut metadata = Model::bundled().metadata().clone();
    metadata.classes[1].threshold = 0.7;
    desk.write("other.onnx", Model::new(Model::bundled().graph().clone(), metadata).unwrap().to_onnx());
    ends_with(0, &mut desk.clutch("model use other.onnx"));
    ends_with(0, &mut finetune(&desk, "set --out same.onnx --steps 0"));
    assert!(desk.read("same.onnx") == desk.read("other.onnx"));

    desk.write("root/proc/meminfo", "MemAvailable: 90000 kB");
    assert!(ends_with(1, &mut finetune(&desk, "set --out new.onnx")).log.contains("raise --max-memory, or free some"));
    desk.write("root/proc/meminfo", "MemAvailable: 5000000 kB");
    desk.write("set/masks/3.png", "not a mask");
    for (words, cause) in [
        ("set --device cuda", "cannot train on CUDA"),
        ("set --max-memory 100M", "raise --max-memory"),
        ("set", "set/masks/3.png: is not a readable PNG"),
        ("set/images", "holds no labelled photos"),
        ("--empty set/images --eggs set/masks", "3.png: is not a JPEG"),
    ] {
        let log = ends_with(1, &mut finetune(&desk, &format!("{words} --out new.onnx"))).log;
        assert!(
            log.contains(cause) && !desk.path("new.onnx").exists() && !desk.path(".new.onnx.work").exists(),
            "{log}"
        );
    }
}

#[test]
fn labels_of_eggs_alone_cost_no_hens_and_a_killed_run_resumes_to_the_same_model() {
    let (desk, truth) = (desk_with_set([0, 1]), desk_with_set([1, 2]));
    std::fs::rename(desk.path("set"), desk.path("<b>set")).unwrap();
    let log = ends_with(0, &mut finetune(&desk, "<b>set --out whole.onnx --steps 30")).log;
    assert!(log.contains("teaches: egg; leaves alone: chicken") && log.contains("to put it to use"), "{log}");
    let after = scores(&truth, "set", &desk.path("whole.onnx").to_string_lossy());
    assert!(
        after["hen_recall"] == 1.0
            && after["chicken_iou"].as_f64() > Some(0.85)
            && after["egg_f1"].as_f64() > Some(0.95),
        "{after}"
    );
    let page = String::from_utf8(desk.read("whole.html")).unwrap();
    assert!(page.contains("&lt;b&gt;set") && !page.contains("<b>set") && page.matches("data:image/jpeg").count() >= 3);

    Running::start(&mut finetune(&desk, "<b>set --out killed.onnx --steps 30")).line_with("step 5 (");
    assert!(
        ends_with(0, &mut finetune(&desk, "<b>set --out killed.onnx --steps 30 --use"))
            .log
            .contains("resuming at step")
    );
    assert!(desk.read("killed.onnx") == desk.read("whole.onnx"));
    assert_eq!(ends_with(0, &mut desk.clutch("model list --json")).json()[0]["name"], "killed.onnx");
}

#[test]
fn it_pauses_when_hot_yields_to_a_robot_and_shrinks_when_memory_runs_short() {
    let (desk, zone) = (desk_with_set([1, 2]), "root/sys/class/thermal/thermal_zone1");
    desk.write(format!("{zone}/type"), "gpu-thermal\n");
    desk.write(format!("{zone}/temp"), "93000\n");
    let run = Running::start(&mut finetune(&desk, "set --out new.onnx --steps 1000"));
    run.line_with("pausing: gpu-thermal is at 93");
    desk.write("root/proc/meminfo", "MemAvailable: 100000 kB");
    desk.write("root/proc/77/cmdline", "/usr/bin/clutch\0--config\0robot.toml\0run\0");
    desk.write(format!("{zone}/temp"), "60000\n");
    for news in ["has cooled", "a robot is running", "memory is getting tight"] {
        run.line_with(news);
    }
}

#[test]
fn a_model_that_forgets_is_not_put_to_use_without_force() {
    // These labels call each hen an egg, and each egg a hen.
    let desk = desk_with_set([2, 1]);
    let log = ends_with(1, &mut finetune(&desk, "set --out bad.onnx --steps 60 --use")).log;
    assert!(log.contains("bad.onnx is not put to use: it is worse on"), "{log}");
    assert!(!Tuning::of(Model::read(&desk.path("bad.onnx")).unwrap().metadata()).unwrap().objections.is_empty());
    assert!(String::from_utf8(desk.read("bad.html")).unwrap().contains("It is worse than the old model"));
    ends_with(1, &mut desk.clutch("model rollback"));
    ends_with(0, &mut desk.clutch("model use bad.onnx --force"));
    ends_with(0, &mut desk.clutch("model export used.onnx"));
    assert!(desk.read("used.onnx") == desk.read("bad.onnx"));
    assert_eq!(ends_with(0, &mut desk.clutch("model rollback")).out, "in use: bundled\n");
}

/// Straw with a white ball on it; and with a real egg, if there is to be one.
fn coop_with_lookalike(seed: u64, has_egg: bool) -> Picture {
    let (mut canvas, dice) = (Canvas::new(Size::new(640, 480), Colour::ZERO), &mut Dice::seed_from_u64(seed));
    let (floor, light) = (Floor::everywhere(&canvas), Light::daylight());
    Litter::straw(42.0).cover(&mut canvas, dice, &floor);
    for (x, radii, shell) in
        [(100.0 + 9.0 * seed as f32, vec2(22.0, 22.0), [250, 250, 250]), (500.0, vec2(29.0, 22.0), [215, 160, 120])]
            .into_iter()
            .take(1 + usize::from(has_egg))
    {
        let oval = Oval::new(vec2(x, 300.0), radii, seed as f32);
        light.ground_shadow(&mut canvas, oval);
        Egg::random(dice).with_shell(dice.pick(&[shell])).draw(
            &mut canvas,
            oval,
            &light,
            Colour::ONE,
            Mark::BACKGROUND,
        );
    }
    canvas.to_picture()
}

#[test]
fn a_recording_of_the_empty_coop_cures_its_false_eggs() {
    let desk = Desk::default();
    (0..14).for_each(|seed| desk.write(format!("walk/{seed:02}.png"), coop_with_lookalike(seed, false).to_png()));
    (20..26).for_each(|seed| desk.write(format!("later/{seed}.png"), coop_with_lookalike(seed, true).to_png()));
    ends_with(0, &mut desk.clutch(&format!("replay walk --no-view --record walk.mcap --listen {}", free_endpoint())));
    let eggs = |model: &str| {
        let lines = ends_with(0, &mut desk.clutch(&format!("detect later --json {model}"))).json();
        let lefts =
            lines.iter().flat_map(|line| line["eggs"].as_array().unwrap()).map(|egg| egg["bbox"][0].as_f64().unwrap());
        [true, false].map(|is_real| lefts.clone().filter(|&left| (left > 450.0) == is_real).count())
    };
    assert!(matches!(eggs(""), [6, 4..=6]), "{:?}", eggs(""));
    let log = ends_with(0, &mut finetune(&desk, "--empty walk.mcap --out new.onnx --steps 120")).log;
    assert!(log.starts_with("device: "), "{log}");

    // So close a look-alike costs real eggs some of their score: the weakest ends near the threshold of 0.8.
    let new = Model::read(&desk.path("new.onnx")).unwrap();
    let mut lenient = new.metadata().clone();
    lenient.classes[1].threshold = 0.65;
    desk.write("lenient.onnx", Model::new(new.graph().clone(), lenient).unwrap().to_onnx());
    let counts = [eggs("--model new.onnx"), eggs("--model lenient.onnx")];
    assert!(matches!(counts, [[4..=6, 0], [6, 0..=1]]), "{counts:?}\n{log}");
}

#[test]
fn chosen_frames_come_back_in_from_labelme_and_from_cvat() {
    let desk = Desk::default();
    (0..12).for_each(|number| desk.write(format!("frames/{number:02}.png"), nest(number / 4, true).0.to_png()));
    let chosen = ends_with(0, &mut desk.clutch("label frames --out work --count 5 --json")).json();
    assert_eq!(chosen.len(), 3, "there are only three views");
    assert!(ends_with(1, &mut desk.clutch("label frames --out work")).log.contains("may hold corrections"));
    let check = |path: &str| {
        ends_with(0, &mut desk.clutch(&format!("dataset check {path} --json --sheet sheet.png"))).json().remove(0)
    };
    let eggs = check("work")["instances"]["egg"].as_u64().unwrap();
    for drafts in [check("work"), check("work/for-cvat.json")] {
        assert!(
            drafts["instances"]["egg"] == eggs
                && (9..=10).contains(&eggs)
                && drafts["warnings"].to_string().contains("model-labelled"),
            "{drafts}"
        );
    }
    desk.write("bundled.onnx", Model::bundled_file());
    let same = scores(&desk, "work", "bundled.onnx");
    assert!(["egg_iou", "chicken_iou"].iter().all(|key| same[key].as_f64() > Some(0.93)), "{same}");

    let edit = |from: &str, to: &str, change: &dyn Fn(&mut Value)| {
        let mut file = serde_json::from_slice(&desk.read(from)).unwrap();
        change(&mut file);
        desk.write(to, file.to_string());
    };
    let first = chosen[0]["file"].as_str().unwrap().replace(".jpg", ".json");
    edit(&first, &first, &|file| file["shapes"] = json!([]));
    assert!((3..=4).contains(&(eggs - check("work")["instances"]["egg"].as_u64().unwrap())));
    edit("work/for-cvat.json", "work/annotations/instances_default.json", &|file| {
        (file["info"], file["annotations"]) = (json!({"description": ""}), json!([]));
    });
    assert_eq!(check("work")["instances"]["egg"], 0);

    ends_with(
        0,
        &mut desk.clutch(&format!("demo --walk --no-view --fps 1000 --record walk.mcap --listen {}", free_endpoint())),
    );
    let log = ends_with(0, &mut finetune(&desk, "walk.mcap --out new.onnx --minutes 0.02")).log;
    assert!(
        log.contains("its eggs are model-labelled") && log.contains("teaches: egg; leaves alone: chicken"),
        "{log}"
    );
}

#[test]
fn a_running_robot_changes_its_model_between_two_frames_and_its_recording_says_so() {
    let desk = webcam_robot();
    let mut blind = Model::bundled().metadata().clone();
    blind.classes[1].threshold = 1.0;
    desk.write("blind.onnx", Model::new(Model::bundled().graph().clone(), blind).unwrap().to_onnx());
    let robot = Running::start(
        &mut desk.clutch(&format!("perceive --json --config robot.toml --record r.mcap --listen {}", free_endpoint())),
    );
    robot.line_with("\"eggs\":[{");
    ends_with(0, &mut desk.clutch("model use blind.onnx"));
    robot.line_with("model: blind.onnx, from frame");
    robot.line_with("\"eggs\":[]");
    let index = desk.read("state/clutch/models/in-use.json");
    desk.write("state/clutch/models/in-use.json", "{");
    robot.line_with("keeping the old model");
    desk.write("state/clutch/models/in-use.json", index);
    ends_with(0, &mut desk.clutch("model rollback"));
    robot.line_with("model: bundled, from frame");
    robot.line_with("\"eggs\":[{");
    robot.signal("INT");
    assert!(robot.succeeds());
    // The frames before the change are checked by the model that they were recorded with, whichever is in use.
    ends_with(0, &mut desk.clutch("model use blind.onnx"));
    let verified = ends_with(1, &mut desk.clutch("replay r.mcap --verify"));
    assert!(
        verified.out.is_empty()
            && verified.log.contains("recorded with another model or egg score than the frames before"),
        "{verified:?}"
    );
}
