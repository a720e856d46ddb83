//! What the end-to-end tests in `programs/` share: running the built programs, and drawing photos for them.
//!
//! Run them with `./run test`, which builds the programs first and puts Python and the viewer on the PATH.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use clutch_picture::{Bounds, Picture, Size, encode_grey_png};
use clutch_sketch::{Canvas, Colour, Dice, Egg, Floor, Hen, Light, Litter, Mark, Oval, Throw, vec2};
use rand::SeedableRng;
use serde_json::Value;

/// How long a test waits for something that should come at once. It bounds a hang, and measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    // Read now and not when building: a kept build may have been made in another clone.
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs the tests")).join("..").join(path)
}

/// A file among the real photos and samples beside the repository; `None`, said aloud, where they are missing.
pub fn shared(path: &str) -> Option<PathBuf> {
    let found = repository("../shared").join(path).canonicalize().ok();
    if found.is_none() {
        say_skipped(&format!("../shared/{path}"));
    }
    found
}

/// Not through `eprintln!`, which the harness would swallow.
pub fn say_skipped(need: &str) {
    writeln!(std::io::stderr(), "SKIPPED: a check needs {need}").expect("standard error is open");
}

/// An endpoint on loopback that nobody has.
pub fn free_endpoint() -> String {
    format!(
        "tcp/{}",
        std::net::TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr()).expect("a free port")
    )
}

/// A temporary folder in which programs run.
#[derive(Debug)]
pub struct Desk(tempfile::TempDir);

impl Default for Desk {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Desk {
    /// A path on it.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().expect("a file has a folder"))
            .and_then(|()| std::fs::write(path, bytes))
            .expect("a writable desk");
    }

    /// Reads a file.
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// `clutch` with these space-separated words, without a display.
    pub fn clutch(&self, words: &str) -> Command {
        let program = std::env::current_exe().expect("the test has a path").with_file_name("../clutch");
        assert!(program.exists(), "the programs are not built; use ./run test");
        let mut command = Command::new(program);
        command
            .args(words.split_whitespace())
            .current_dir(self.path(""))
            .env("XDG_STATE_HOME", self.path("state"))
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env("XDG_DATA_HOME", self.path("data"))
            // Neither this machine's heat nor a robot that is set up on it may bear on a test.
            .env("CLUTCH_ROOT", self.path("root"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    /// The same, started by another program with its own words, such as `mpirun -n 2`.
    pub fn clutch_under(&self, launcher: &str, words: &str) -> Command {
        let (inner, mut launcher) = (self.clutch(words), launcher.split_whitespace());
        let mut command = Command::new(launcher.next().expect("a program"));
        command.args(launcher).arg(inner.get_program()).args(inner.get_args()).current_dir(self.path(""));
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
    }

    /// Python, on a script.
    pub fn python(&self, script: &Path) -> Command {
        let mut command = Command::new("python3");
        command.arg(script).current_dir(self.path("")).env("ORT_DISABLE_TELEMETRY", "1");
        command
    }
}

/// What a finished program left.
#[derive(Debug)]
pub struct Outcome {
    /// Standard output.
    pub out: String,
    /// Standard error.
    pub log: String,
}

impl Outcome {
    /// Each line of its output, as JSON.
    pub fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
    }
}

/// Compares two runs of `detect --json`: all objects of both, and those that have no twin in the other run.
/// A twin's box overlaps by 0.8, and its score is within 0.05.
pub fn compare_objects(ours: &[Value], theirs: &[Value]) -> (usize, usize) {
    let read = |object: &Value| {
        let bbox: [f32; 4] = serde_json::from_value(object["bbox"].clone()).expect("a box");
        (Bounds::from(bbox), object["score"].as_f64().expect("a score"))
    };
    let (mut all, mut unmatched) = (0, 0);
    for (a, b) in ours.iter().zip(theirs).chain(theirs.iter().zip(ours)) {
        for class in ["eggs", "chickens"] {
            let [a, b] = [a, b].map(|line| line[class].as_array().expect("a list").iter().map(read));
            for (bounds, score) in a {
                all += 1;
                unmatched +=
                    usize::from(!b.clone().any(|twin| twin.0.iou(bounds) > 0.8 && (twin.1 - score).abs() < 0.05));
            }
        }
    }
    (all, unmatched)
}

/// Runs a program to its end, which must have this exit status.
#[track_caller]
pub fn ends_with(status: i32, command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; use ./run test"));
    let [out, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{log}");
    Outcome { out, log }
}

/// A program in the background. Dropping it kills it with SIGKILL.
#[derive(Debug)]
pub struct Running {
    child: Child,
    lines: mpsc::Receiver<String>,
}

impl Running {
    /// Starts it, and collects the lines of both its output and its log.
    pub fn start(command: &mut Command) -> Self {
        let (reader, writer) = std::io::pipe().expect("a pipe");
        let child = command
            .stdout(writer.try_clone().expect("a pipe"))
            .stderr(writer)
            .spawn()
            .expect("it starts; use ./run test");
        // The command keeps its ends of the pipe open until they are replaced.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    /// Waits for the next line that holds `text`.
    #[track_caller]
    pub fn line_with(&self, text: &str) -> String {
        let mut passed = Vec::new();
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) if line.contains(text) => return line,
                Ok(line) => passed.push(line),
                Err(error) => panic!("no line with {text:?} ({error}) among:\n{}", passed.join("\n")),
            }
        }
    }

    /// The lines that have come since the last were taken.
    pub fn lines_so_far(&self) -> Vec<String> {
        self.lines.try_iter().collect()
    }

    /// Sends a signal, such as `STOP`.
    pub fn signal(&self, name: &str) {
        ends_with(0, Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]));
    }

    /// Waits for its end; true if it succeeded.
    pub fn succeeds(mut self) -> bool {
        self.child.wait().expect("it is our child").success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// The boxes of the eggs in every [`nest`]: the last two touch.
pub const NEST_EGGS: [[f32; 4]; 3] =
    [[90.0, 330.0, 60.0, 44.0], [230.0, 280.0, 52.0, 40.0], [281.0, 284.0, 52.0, 40.0]];

/// A 640x480 drawing of eggs on straw, with or without a hen, and its mask.
pub fn nest(seed: u64, hen: bool) -> (Picture, Vec<u8>) {
    let (mut canvas, dice, light) =
        (Canvas::new(Size::new(640, 480), Colour::ZERO), &mut Dice::seed_from_u64(seed), Light::daylight());
    let floor = Floor::everywhere(&canvas);
    Litter::straw(42.0).cover(&mut canvas, dice, &floor);
    if hen {
        Hen::random(dice).with_plumage(Colour::new(0.6, 0.3, 0.15)).draw(
            &mut canvas,
            vec2(490.0, 330.0),
            260.0,
            &light,
            Mark::Owner(1),
        );
    }
    for [x, y, width, height] in NEST_EGGS {
        let oval = Oval::new(vec2(x + width / 2.0, y + height / 2.0), vec2(width, height) / 2.0, 0.0);
        light.ground_shadow(&mut canvas, oval);
        let shell = dice.pick(&[[245, 240, 230], [215, 160, 120]]);
        Egg::random(dice).with_shell(shell).draw(&mut canvas, oval, &light, Colour::ONE, Mark::Owner(2));
    }
    (canvas.to_picture(), canvas.owners().iter().map(|&owner| owner as u8).collect())
}

/// A GStreamer pipeline that films the frames of a [`webcam_robot`], over and over.
pub const FRAMES: &str =
    "multifilesrc location=%d.png loop=true caps=image/png,framerate=20/1 ! pngdec ! identity sleep-time=50000";

/// A desk with three frames of a nest, `0.png` to `2.png`, each with other straw; and `robot.toml`, which films them.
pub fn webcam_robot() -> Desk {
    let desk = Desk::default();
    (0..3).for_each(|number| desk.write(format!("{number}.png"), nest(1 + number, false).0.to_png()));
    let camera = "[camera]\nfield_of_view_deg = 70\n[mount]\nheight_m = 0.2\npitch_deg = 15";
    desk.write("robot.toml", format!("{camera}\n[capture]\ngstreamer = '{FRAMES}'"));
    desk
}

/// Eight labelled photos in `set/`, two backgrounds in `empty/`, and a recipe for tiny scenes with these further keys.
pub fn desk_to_train_on(keys: &str) -> Desk {
    let desk = Desk::default();
    for seed in 0..8 {
        let (picture, mask) = nest(seed, true);
        desk.write(format!("set/images/{seed}.jpg"), picture.to_jpeg(90).expect("it fits"));
        desk.write(format!("set/masks/{seed}.png"), encode_grey_png(&mask, picture.size()));
        // These are not empty at all, so mining is sure to find something in them.
        desk.write(format!("empty/{}.jpg", seed % 2), picture.to_jpeg(90).expect("it fits"));
    }
    desk.write("recipe.toml", format!("crop = 96\nbatch = 4\nchunk = 2\n{keys}"));
    desk
}

/// The line holds the three eggs of a nest that was scaled by `scale`, and no others.
#[track_caller]
pub fn assert_nest_eggs(line: &Value, scale: f32) {
    let found: Vec<[f32; 4]> = line["eggs"]
        .as_array()
        .expect("a list of eggs")
        .iter()
        .map(|egg| serde_json::from_value(egg["bbox"].clone()).expect("a list of eggs"))
        .collect();
    let is_found =
        |egg: [f32; 4]| found.iter().any(|&bbox| Bounds::from(bbox).iou(Bounds::from(egg).scaled(scale)) > 0.8);
    assert!(found.len() == 3 && NEST_EGGS.into_iter().all(is_found), "{line}");
}

/// The IoU of a mask file with the truth, for hens and for eggs.
pub fn mask_ious(file: &Path, truth: &[u8]) -> [f32; 2] {
    let mask = Picture::read(file).expect("a mask");
    [1, 2].map(|class| {
        let pairs = || mask.pixels().iter().zip(truth).map(|(found, &truth)| (found[0] == class, truth == class));
        pairs().filter(|&(a, b)| a && b).count() as f32 / pairs().filter(|&(a, b)| a || b).count() as f32
    })
}
