//! The floor, from labels to a trained model to `detect --floor`, and the search of large photos for small eggs.

use clutch_dataset::synthetic::{Canvas, Colour, Egg, Ellipse, Floor, LabelMode, Light, Litter, Rng, vec2};
use clutch_image::{BoundingBox, Image, Size};
use clutch_tests::{RunCommand, TestDir, array, assert_contains, number, parse_json, repository_path};
use rand::SeedableRng;
use serde_json::Value;

fn clear_share(dir: &TestDir, mask: &str, rows: std::ops::Range<usize>) -> f64 {
    let mask = Image::read(&dir.path(mask)).unwrap();
    let values: Vec<u8> = rows.flat_map(|y| mask.row(y)).map(|pixel| pixel[0]).collect();
    assert!(values.iter().all(|value| matches!(value, 0 | 255)));
    values.iter().filter(|&&value| value == 255).count() as f64 / values.len() as f64
}

#[test]
fn the_bundled_model_tells_a_rendered_coops_floor_from_its_walls() {
    let dir = TestDir::default();
    dir.clutch("synth set --count 12 --seed 77").expect_success();
    let scores = dir.clutch("eval set --json").expect_success().first_json();
    assert!(number(&scores["floor_iou"]) > 0.93, "{scores}");
    assert!(number(&scores["obstacle_recall"]) > 0.93, "{scores}");
    assert_contains(&dir.clutch("eval set").expect_success().stdout, "obstacle_recall");

    dir.clutch("detect set/images --floor floor --masks masks").expect_success();
    for name in dir.list("floor") {
        let [floor, objects] =
            ["floor", "masks"].map(|folder| Image::read(&dir.path(format!("{folder}/{name}"))).unwrap());
        assert_eq!(floor.size(), Size::new(640, 480));
        let is_on_object = |(floor, object): (&[u8; 3], &[u8; 3])| floor[0] != 0 && object[0] != 0;
        assert!(!floor.pixels().iter().zip(objects.pixels()).any(is_on_object), "{name}");
    }
    let total: f64 = dir.list("floor").iter().map(|name| clear_share(&dir, &format!("floor/{name}"), 400..480)).sum();
    assert!(total / 12.0 > 0.5, "{total}");
}

#[test]
fn a_model_without_the_floor_still_runs_and_says_what_it_lacks() {
    let dir = TestDir::default();
    dir.clutch("synth set --count 1").expect_success();
    dir.clutch("model use bundled-1").expect_success();
    dir.clutch("detect set/images --floor floor").expect_error("the model does not see the floor");
    assert!(!dir.has("floor"));

    let output = dir.clutch("eval set --json").expect_success();
    assert_contains(&output.stderr, "does not see the floor");
    assert_eq!(output.first_json()["floor_iou"], Value::Null);
    assert_contains(&dir.replay("set/images --record old.mcap").expect_success().stderr, "knows of no obstacle");
    let log = dir.clutch("finetune set --steps 1 --out tuned.onnx").expect_success().stderr;
    assert_contains(&log, "the floor's labels are not used");

    // This machine never chose that model, as after an upgrade.
    let upgraded = TestDir::default();
    upgraded.copy_in(&dir.path("old.mcap"), "old.mcap");
    let verified = upgraded.clutch("replay old.mcap --verify --json").expect_success().last_json();
    assert_eq!(verified["identical"], 1, "{verified}");
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn training_gives_a_model_the_floor_only_if_the_labels_have_it() {
    let dir = TestDir::default();
    dir.clutch("synth set --count 16").expect_success();
    dir.write("recipe.toml", "steps = 240\ncrop = 128\nbatch = 4\nchunk = 2\nrate = 0.02\n[augmentation]\nphoto = 1.0");
    dir.copy_in(&repository_path("perception/inference/model/bundled-1.onnx"), "old.onnx");
    dir.clutch("train set --recipe recipe.toml --start old.onnx --out run").expect_success();
    let scores = dir.clutch("eval set --json --model run/model.onnx").expect_success().first_json();
    assert!(number(&scores["floor_iou"]) > 0.8, "{scores}");
    assert!(number(&scores["obstacle_recall"]) > 0.6, "{scores}");

    let log = dir
        .clutch("train set --recipe recipe.toml --steps 1 --class floor=background --out bare")
        .expect_success()
        .stderr;
    assert_contains(&log, "will not see obstacles");
    dir.clutch("detect set/images --floor floor --model bare/model.onnx").expect_error("does not see the floor");
    dir.clutch("train set --class egg=background --class chicken=background --out none")
        .expect_error("labels only the floor");
}

#[test]
fn a_large_photo_is_searched_in_tiles_for_eggs_that_are_too_small_in_the_whole() {
    let rng = &mut Rng::seed_from_u64(3);
    let mut canvas = Canvas::new(Size::new(1920, 1440), Colour::ZERO);
    let floor = Floor::everywhere(&canvas);
    Litter::straw(15.0).cover(&mut canvas, rng, &floor);
    // Some lie where the tiles overlap.
    let centres: Vec<_> = (0..20u8)
        .map(|index| vec2(f32::from(index % 5) * 320.0 + 320.0, f32::from(index / 5) * 240.0 + 240.0))
        .collect();
    for &centre in &centres {
        let outline = Ellipse::new(centre, vec2(12.0, 9.0), 0.0);
        Light::daylight().ground_shadow(&mut canvas, outline);
        Egg::random(rng).draw(&mut canvas, outline, &Light::daylight(), Colour::ONE, LabelMode::BACKGROUND);
    }
    let dir = TestDir::default();
    dir.write("pen.png", canvas.to_image().to_png());
    let found_in = |line: &Value| -> Vec<BoundingBox> {
        let bounds = |egg: &Value| serde_json::from_value::<[f32; 4]>(egg["bbox"].clone()).unwrap().into();
        array(&line["eggs"]).iter().map(bounds).collect()
    };

    let tiled = found_in(&dir.clutch("detect pen.png --json --masks masks --conf 0.7").expect_success().first_json());
    let mask = Image::read(&dir.path("masks/pen.png")).unwrap();
    let is_found_once = |centre: &&clutch_dataset::synthetic::Vec2| {
        let truth = BoundingBox::from([centre.x - 12.0, centre.y - 9.0, 24.0, 18.0]);
        tiled.iter().filter(|egg| egg.iou(truth) > 0.5).count() == 1
            && mask.row(centre.y as usize)[centre.x as usize][0] == 2
    };
    let found = centres.iter().filter(is_found_once).count();
    assert!(found >= 18, "{found}: {tiled:?}");
    assert!(tiled.len() <= found + 1, "{tiled:?}");
    let whole = found_in(&parse_json(&dir.replay("pen.png --json").expect_success().stdout));
    assert!(whole.len() < 10, "{whole:?}");
}
