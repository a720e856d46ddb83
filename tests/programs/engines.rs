//! `--engine`: each engine gives the same eggs, and none falls back in silence.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use clutch_image::{Image, Size};
use clutch_tests::{
    RunCommand, TestDir, assert_contains, assert_contains_all, compare_detections, fixture_path, free_endpoint, nest,
    nest_with_hen, number, string,
};

const NO_FAULT: &str = "";

/// A folder with a nest in `photos/`, at the network's size and at another. In the second, the eggs are so small that
/// they get a second look.
fn dir_with_photos() -> TestDir {
    let dir = TestDir::default();
    let image = nest_with_hen(1).image;
    dir.write("photos/a.png", image.to_png());
    let small = image.resized(Size::new(214, 160));
    let small_eggs = Image::from_fn(Size::new(854, 480), |x, y| small.row(y.min(159))[x.min(213)]);
    dir.write("photos/b.png", small_eggs.to_png());
    dir
}

/// A command for `clutch` on the stand-in for NVIDIA's driver, into which this fault is injected.
fn clutch_on_gpu(dir: &TestDir, fault: &str, arguments: &str) -> Command {
    let mut command = dir.clutch(arguments);
    let driver_folder = Path::new(command.get_program()).with_file_name("stand-in");
    assert!(driver_folder.exists(), "the driver's stand-in is not built; use ./run test");
    command.env("LD_LIBRARY_PATH", driver_folder).env("CLUTCH_GPU_FAULT", fault);
    command
}

#[test]
fn auto_takes_the_gpu_which_gives_the_same_lines_and_masks_as_the_cpu() {
    let dir = dir_with_photos();
    let cpu = dir.clutch("detect photos --json --masks cpu --engine cpu").expect_success();
    let gpu = clutch_on_gpu(&dir, NO_FAULT, "detect photos --json --masks gpu").expect_success();
    assert_contains(&gpu.stderr, "engine: cuda (");
    assert!(cpu.json_lines()[1]["eggs"][0].is_object(), "{}", cpu.stdout);
    assert_eq!(gpu.stdout, cpu.stdout);
    dir.assert_same_bytes("gpu/a.png", "cpu/a.png");
    dir.assert_same_bytes("gpu/b.png", "cpu/b.png");
}

#[test]
fn each_kernel_on_the_gpu_is_timed() {
    let dir = TestDir::default();
    let mut bench = clutch_on_gpu(&dir, NO_FAULT, "bench --json --layers --engine cuda --model");
    let lines = bench.arg(fixture_path("model-clear-floor.onnx")).expect_success().json_lines();
    assert_eq!(lines[0]["kernel"], "copy");
    assert!(lines.iter().any(|line| line["layer"].is_string() && string(&line["kernel"]).starts_with("conv_")));
    assert!(lines.iter().all(|line| number(&line["median_ms"]) > 0.0), "{lines:?}");
}

#[test]
fn a_gpu_that_does_not_work_is_an_error_and_auto_says_why_it_took_the_cpu() {
    let dir = dir_with_photos();
    for (fault, cause) in [
        ("old-driver", "is for CUDA 10.2, and 11.4 is the oldest"),
        ("no-device", "offers no GPU"),
        ("no-access", "usermod -aG video,render"),
        ("old-card", "compute capability 5.2"),
        ("no-memory", "too little free memory"),
        ("crash-1", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("wrong-bytes", "disagree on a test frame"),
    ] {
        let output = clutch_on_gpu(&dir, fault, "detect photos --engine cuda").expect_error(cause);
        assert_eq!(output.stdout, "");
        assert_contains(&output.stderr, "--engine cpu");
    }
    let auto = clutch_on_gpu(&dir, "no-memory", "detect photos").expect_success();
    assert_contains_all(&auto.stderr, &["engine: cpu", "because the GPU has too little"]);

    // Without the stand-in, the machine has either no driver or a real one whose GPUs are hidden.
    let log = dir.clutch("detect photos --engine cuda").env("CUDA_VISIBLE_DEVICES", "").expect_status(1).stderr;
    assert!(log.contains("there is no NVIDIA driver") || log.contains("offers no GPU"), "{log}");
}

#[test]
fn a_gpu_fault_in_flight_ends_the_results_and_the_controller_stops() {
    let dir = TestDir::default();
    let endpoint = free_endpoint();
    // On the stand-in, only a tiny network on tiny photos is fast enough to steer by.
    let tiny_model = fixture_path("model-clear-floor.onnx");
    let tiny_photo = nest(1).image.resized(Size::new(32, 24)).to_png();
    for number in 0..30 {
        dir.write(format!("photos/{number}.png"), &tiny_photo);
    }
    let controller = dir.clutch(&format!("control --json --listen {endpoint}")).start();
    dir.send_start(&endpoint);

    // The first launch is the self-test at start-up, so the 22nd comes after 20 frames.
    let replay = format!("replay photos --json --no-view --wait --fps 20 --connect {endpoint} --model");
    let output = clutch_on_gpu(&dir, "crash-22", &replay).arg(tiny_model).expect_error("error: the GPU failed");
    assert_eq!(output.json_lines().len(), 20);
    // The controller is blind until the first frame, and again after the last.
    while controller.wait_for_line("intent").contains("null") {}
    assert_contains(&controller.wait_for_line("blind"), r#""linear":0.0"#);
}

#[test]
fn onnxruntime_finds_the_same_objects() {
    let dir = dir_with_photos();
    let cpu = dir.clutch("detect photos --json --engine cpu").expect_success();
    let onnxruntime = dir.clutch("detect photos --json --engine onnxruntime").expect_success();
    assert_contains(&onnxruntime.stderr, "engine: onnxruntime");
    let agreement = compare_detections(&cpu.json_lines(), &onnxruntime.json_lines());
    assert!(agreement.objects >= 14, "{}{}", cpu.stdout, onnxruntime.stdout);
    assert_eq!(agreement.unmatched, 0, "{}{}", cpu.stdout, onnxruntime.stdout);
}

#[test]
fn a_runtime_that_does_not_load_is_an_error() {
    let dir = dir_with_photos();
    let tensorrt = dir.clutch("detect photos --engine tensorrt").expect_error("TensorRT does not load");
    assert_eq!(tensorrt.stdout, "");

    let mut not_a_library = dir.clutch("detect photos --engine onnxruntime");
    let log = not_a_library.env("ORT_DYLIB_PATH", "photos/a.png").expect_status(1).stderr;
    assert_contains_all(&log, &["photos/a.png", "pip install onnxruntime"]);

    let absent = if cfg!(target_arch = "x86_64") { "neon" } else { "avx2" };
    dir.clutch(&format!("detect photos --instructions {absent}")).expect_error("this processor does not have");
}

#[test]
fn a_robot_takes_an_imported_model_only_if_its_service_finds_onnxruntime() {
    const INSTALLED: &str = "root/usr/local/lib/clutch/onnxruntime/capi/libonnxruntime.so.1.19.2";
    let library = std::env::var_os("ORT_DYLIB_PATH").expect("./run test names the library");
    let dir = dir_with_photos();
    dir.write("root/etc/clutch/robot.toml", "");
    dir.copy_in(&fixture_path("model-v2-imported.onnx"), "imported.onnx");

    // The library of this user's shell is of no use to the service.
    dir.clutch("detect photos --model imported.onnx").expect_success();
    let log = dir.clutch("model use --force imported.onnx").expect_error("perception service cannot run it").stderr;
    assert_contains(&log, "/usr/local/lib/clutch");
    assert!(!dir.has("root/var/lib/clutch/models/in-use.json"));

    // Nor is a link into a home folder.
    dir.write("root/home/owner/libonnxruntime.so", "");
    std::fs::create_dir_all(dir.path(INSTALLED).parent().unwrap()).unwrap();
    let link = "root/usr/local/lib/clutch/libonnxruntime.so";
    symlink(dir.path("root/home/owner/libonnxruntime.so"), dir.path(link)).unwrap();
    dir.clutch("model use imported.onnx").expect_error("leads into a home folder");
    dir.remove(link);

    symlink(library, dir.path(INSTALLED)).unwrap();
    dir.clutch("model use imported.onnx").expect_success();
    let log = dir.clutch("detect photos").env_remove("ORT_DYLIB_PATH").expect_success().stderr;
    assert_contains_all(&log, &["model: imported.onnx", "engine: onnxruntime"]);

    dir.clutch("model use bundled").expect_success();
    dir.write("root/etc/clutch/robot.toml", "[perception]\nengine = 'cpu'");
    dir.clutch("model rollback").expect_error("the cpu engine cannot run an imported network");
}
