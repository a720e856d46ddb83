//! The rule for writing files, on every flag that names an output, and on the ways in which files used to be lost.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use clutch_image::encode_grey_png;
use clutch_tests::{RunCommand, TestDir, assert_contains, assert_lacks, fixture_path, free_endpoint, nest, string};
use serde::Deserialize;

const USERS_TEXT: &str = "The user's own work.";

/// An entry of `paths.toml`.
#[derive(Deserialize)]
struct OutputFlag {
    call: String,
    value: Option<String>,
    file: String,
    #[serde(default)]
    edits: bool,
    #[serde(default)]
    slow: bool,
}

impl OutputFlag {
    fn all() -> Vec<Self> {
        let list: toml::Table = include_str!("paths.toml").parse().unwrap();
        list["outputs"].as_table().unwrap().values().map(|entry| entry.clone().try_into().unwrap()).collect()
    }

    fn command(&self, dir: &TestDir, flags: &str) -> Command {
        let call =
            self.call.replace("{}", self.value.as_ref().unwrap_or(&self.file)).replace("{bus}", &free_endpoint());
        dir.clutch(&format!("{call} {flags}"))
    }

    /// Makes the output a symbolic link to another file.
    fn link_to(&self, dir: &TestDir, target: &str) {
        std::fs::create_dir_all(dir.path(&self.file).parent().unwrap()).unwrap();
        symlink(dir.path(target), dir.path(&self.file)).unwrap();
    }
}

/// Makes folders that hold an input of each kind.
fn dirs_with_inputs() -> impl Fn() -> TestDir {
    let scene = nest(1);
    let photo = scene.image.to_png();
    let mask = encode_grey_png(&scene.mask, scene.image.size());
    move || {
        let dir = TestDir::default();
        dir.write("nest.png", &photo);
        dir.write("set/images/a.png", &photo);
        dir.write("set/masks/a.png", &mask);
        dir.copy_in(&fixture_path("recording-v1.mcap"), "one.mcap");
        dir.copy_in(&fixture_path("model-v1.onnx"), "tiny.onnx");
        dir.copy_in(&fixture_path("model-v2-imported.onnx"), "imported.onnx");
        dir
    }
}

fn mode(dir: &TestDir, name: &str) -> u32 {
    dir.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn no_output_replaces_a_users_file_and_the_refusal_comes_first() {
    let new_dir = dirs_with_inputs();
    for flag in OutputFlag::all() {
        let dir = new_dir();
        dir.write(&flag.file, USERS_TEXT);
        let remedy = if flag.edits { "not a usable configuration" } else { "--overwrite" };
        let output = flag.command(&dir, "").expect_error(remedy);
        assert_contains(&output.stderr, flag.file.split('/').next().unwrap());
        assert_eq!(output.stdout, "", "{}", flag.call);
        assert_lacks(&output.stderr, "engine:");
        assert_eq!(dir.read_text(&flag.file), USERS_TEXT, "{}", flag.call);
    }
}

#[test]
fn no_output_replaces_an_input_even_with_overwrite() {
    let new_dir = dirs_with_inputs();
    // `init` reads neither a model nor a configuration.
    for flag in OutputFlag::all().iter().filter(|flag| !flag.call.starts_with("init")) {
        let dir = new_dir();
        let model = dir.read("tiny.onnx");
        flag.link_to(&dir, "tiny.onnx");
        let cause = if flag.edits { "not a usable configuration" } else { "is an input" };
        flag.command(&dir, "--model tiny.onnx --overwrite").expect_error(cause);
        assert!(dir.read("tiny.onnx") == model, "{}", flag.call);
    }
}

#[test]
fn with_overwrite_an_output_follows_its_link_and_keeps_its_mode() {
    let new_dir = dirs_with_inputs();
    for flag in OutputFlag::all().iter().filter(|flag| !flag.slow && !flag.edits) {
        let dir = new_dir();
        dir.write("elsewhere/real", USERS_TEXT);
        std::fs::set_permissions(dir.path("elsewhere/real"), Permissions::from_mode(0o600)).unwrap();
        flag.link_to(&dir, "elsewhere/real");
        flag.command(&dir, "--overwrite").expect_success();
        assert!(dir.path(&flag.file).is_symlink(), "{}", flag.call);
        assert!(dir.read("elsewhere/real").len() > USERS_TEXT.len(), "{}", flag.call);
        assert_eq!(mode(&dir, "elsewhere/real"), 0o600, "{}", flag.call);
        assert_eq!(dir.list("elsewhere"), ["real"]);
    }
}

#[test]
fn a_recording_and_a_label_are_not_lost_to_a_slip() {
    let dir = dirs_with_inputs()();
    dir.replay("one.mcap --no-view --record ring").expect_success();
    let segment = format!("ring/{}", dir.list("ring").last().unwrap());
    for (arguments, input) in [
        ("one.mcap --rrd one.mcap", "one.mcap"),
        ("one.mcap --no-view --record ./one.mcap", "one.mcap"),
        ("ring --no-view --record ring/", &segment),
        (&format!("{segment} --no-view --record ring"), &segment),
    ] {
        let before = dir.read(input);
        dir.replay(&format!("{arguments} --overwrite")).expect_error("is an input");
        assert!(dir.read(input) == before, "{arguments}");
    }
    dir.replay("one.mcap --rrd both.mcap --record both.mcap").expect_error("is named for two outputs");
    dir.clutch("dataset check set --sheet set/masks/a.png --overwrite").expect_error("is an input");
}

#[test]
fn a_view_that_nobody_asked_for_keeps_the_one_before() {
    let dir = dirs_with_inputs()();
    dir.replay("nest.png").expect_success();
    let first = dir.read("replay.rrd");
    dir.replay("one.mcap").expect_success();
    assert!(dir.read("replay-1.rrd") == first);
    dir.rerun("rrd verify replay.rrd").expect_success();
}

#[test]
fn a_result_is_made_again_until_it_is_corrected() {
    let dir = dirs_with_inputs()();
    for flags in ["", "--conf 0.5"] {
        dir.clutch(&format!("detect nest.png --masks m {flags}")).expect_success();
    }
    // An editor keeps the comment at the file's start.
    let mut corrected = dir.read("m/nest.png");
    corrected.push(0);
    dir.write("m/nest.png", &corrected);
    dir.clutch("detect nest.png --masks m").expect_error("m/nest.png exists already, and has been changed");
    assert!(dir.read("m/nest.png") == corrected);
}

#[test]
fn a_model_is_not_replaced_by_another() {
    let dir = dirs_with_inputs()();
    for _ in 0..2 {
        dir.clutch("model export coop.onnx --model tiny.onnx").expect_success();
    }
    for call in ["model export coop.onnx", "finetune set --out coop.onnx"] {
        dir.clutch(call).expect_error("coop.onnx exists already, and cannot be made again cheaply");
    }
    dir.assert_same_bytes("coop.onnx", "tiny.onnx");
}

#[test]
fn a_measured_gait_is_kept() {
    let dir = TestDir::default();
    let measured = "[gait]\nspeed_m_s = 0.1  # measured\n";
    dir.write("robot.toml", measured);
    for flags in ["", "--generations 0"] {
        dir.clutch(&format!("gait --out robot.toml {flags}")).expect_error("has a [gait]");
    }
    dir.clutch("gait --out robot.toml --config robot.toml --generations 0 --checks 1").expect_success();
    assert_eq!(dir.read_text("robot.toml"), measured);
}

#[test]
fn a_configuration_is_edited_through_its_link() {
    let dir = TestDir::default();
    dir.write("real/robot.toml", "# Mine.\nversion = 1\n");
    std::fs::set_permissions(dir.path("real/robot.toml"), Permissions::from_mode(0o640)).unwrap();
    symlink("real/robot.toml", dir.path("link.toml")).unwrap();
    dir.clutch("certify keys --host robot.local --out link.toml").expect_success();

    assert!(dir.path("link.toml").is_symlink());
    assert_eq!(mode(&dir, "real/robot.toml"), 0o640);
    let config: toml::Table = dir.read_text("real/robot.toml").parse().unwrap();
    assert!(dir.path("real").join(config["bus"]["certificates"].as_str().unwrap()).is_dir(), "{config}");
}

#[test]
fn every_model_that_was_in_use_can_be_chosen_again() {
    let dir = dirs_with_inputs()();
    let use_model = |name: &str| dir.clutch(&format!("model use {name} --force")).expect_success().stdout;
    let newest = || dir.clutch("model list --json").expect_success().last_json();
    use_model("tiny.onnx");
    dir.clutch("model rollback").expect_success();
    dir.remove("tiny.onnx");
    let entry = newest();
    assert_eq!(entry["rolled_back"], true, "{entry}");
    let digits = &string(&entry["sha256"])[..12];

    dir.write("state/clutch/models/.in-use.json.Ab12Cd", "left by a killed command");
    for name in ["tiny.onnx", digits] {
        assert_eq!(use_model(name), "in use: tiny.onnx\n");
        dir.clutch("model rollback").expect_success();
    }
    assert_eq!(dir.list("state/clutch/models").len(), 2);

    // The first release kept the file of a model that was rolled back, and did not list it.
    dir.write("state/clutch/models/in-use.json", r#"{"format": 1, "history": []}"#);
    assert_eq!(newest()["sha256"], entry["sha256"]);
    use_model(digits);
}
