//! `clutch calibrate arm`, for the SO-101: the camera's place and the joints' zeros, from a card that the jaws show it.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clutch_bus::Bus;
use clutch_control::arm_calibration::CalibrationError;
use clutch_control::body::so101::hand_eye::{self, CardHolder, View};
use clutch_control::body::so101::teaching::Teaching;
use clutch_control::body::so101::{So101, So101Arm};
use clutch_control::body::{ArmState, ArmTask};
use clutch_control::{CONTROL_PERIOD, SharedServoBus, Supervisor};
use clutch_geometry::{Mount, Pixel};
use clutch_perception::marker_sheet::CARD_MARKER;
use clutch_perception::{Frame, MarkerDetector};

use super::live::WatchedCamera;
use super::servos::wait_one_tick;
use crate::config::{Config, ConfigEditor};
use crate::output::{self, rounded};
use crate::prompt::Prompt;

/// How long the marker is looked for in one pose.
const SEARCH_TIME: Duration = Duration::from_secs(5);
/// It keeps still if it moves by less than this many pixels between two frames. A frame in which it is within this many
/// of its place in the last pose is an old one.
const MAX_MOVEMENT: f64 = 1.0;
const MIN_NEW_DISTANCE: f64 = 10.0;

pub fn run(config: &Config, file: &Path) -> Result<()> {
    let rig = config.rig.as_ref().context("the camera is not described; run `clutch calibrate camera` and `mount`")?;
    let robot = &config.robot;
    robot.check_so101_ranges()?;
    // Holding the controller's port keeps a controller from driving the same servos.
    let zenoh = Bus::open(Some(config.bus.endpoint), None)?;
    let bus = robot.require_link()?.open()?;
    let camera = WatchedCamera::open(config.capture.clone(), &zenoh)?;
    let prompt = Prompt::start()?;
    let mut supervisor = Supervisor::for_calibration(config.stop.open()?, &zenoh)?;

    let mut model = robot.body.so101.clone();
    zero_wrist(&mut model, &bus, &prompt, &mut supervisor)?;
    ensure!(
        model.check(config.mission.reach, robot.body.posture()).is_ok(),
        "with its wrist's zero there, the arm cannot do its work; run `clutch calibrate servos so101`"
    );
    // `calibrate mount` cannot tell how far ahead the lens is.
    let mut mount = rig.mount;
    if mount.position.x == 0.0 {
        mount.position.x = robot.body.camera_mount().position.x;
    }
    let holder = CardHolder::new(So101Arm::new(model.clone(), bus)?, &model, &mount)?;
    let mut dialogue = Dialogue { holder, supervisor, prompt, camera, frame: Frame::default() };
    let views = dialogue.collect_views();
    // An arm that was stopped stays as it is.
    let parked = dialogue.run_until(Some(ArmTask::Park), |state| state.is_down);
    let views = views?;
    parked?;

    let size = dialogue.frame.size();
    let lens =
        rig.lens.for_size(size).with_context(|| format!("the camera gives {size}; run `clutch calibrate camera`"))?;
    let fit = hand_eye::fit(&views, &model, &mount, &lens)?;
    tracing::info!("{} views agree within {:.2}°", views.len(), fit.rms.to_degrees());
    let entries = mount_entries(&fit.mount);
    output::line("[mount]")?;
    entries.iter().try_for_each(|(key, value)| output::line(format_args!("{key} = {value}")))?;
    ConfigEditor::update(file, |editor| {
        entries.into_iter().try_for_each(|(key, value)| editor.set("mount", key, value))?;
        editor.set_so101_calibration(&fit.model.calibration)
    })
}

fn mount_entries(mount: &Mount) -> [(&'static str, f64); 3] {
    [
        ("forward_m", rounded(mount.position.x, 4)),
        ("left_m", rounded(mount.position.y, 4)),
        ("yaw_deg", rounded(mount.yaw.to_degrees(), 2)),
    ]
}

/// LeRobot leaves the wrist's zero wherever it was held, which may be far off. The arm must not move before it is roughly right.
fn zero_wrist(model: &mut So101, bus: &SharedServoBus, prompt: &Prompt, supervisor: &mut Supervisor) -> Result<()> {
    if model.calibration.iter().any(|joint| joint.is_zero_a_guess()) {
        prompt.wait_for_enter("the arm will go limp; hold it, and press Enter", || wait_one_tick(supervisor))?;
        let teaching = Teaching::begin(bus.clone())?;
        let instruction = "hold the hand in line with the forearm, with the moving jaw on top, and press Enter";
        prompt.wait_for_enter(instruction, || wait_one_tick(supervisor))?;
        teaching.zero_wrist(model)?;
    }
    Ok(())
}

struct Dialogue {
    holder: CardHolder,
    supervisor: Supervisor,
    prompt: Prompt,
    camera: WatchedCamera,
    frame: Frame,
}

impl Dialogue {
    fn collect_views(&mut self) -> Result<Vec<View>> {
        self.ask("the arm will move; let go of it, clear the floor before the robot, and press Enter")?;
        self.run_until(Some(ArmTask::Rest), |state| state.is_up)?;
        self.show(0, true)?;
        self.ask(
            "hold the card of `clutch calibrate arm --print` with its tab between the fingertips, and its marker towards the \
             camera; Enter shuts the jaws gently",
        )?;
        self.show(0, false)?;
        self.ask("let go of the card, and press Enter")?;

        let mut views = Vec::new();
        let mut last_corners = None;
        for pose in 0..self.holder.pose_count() {
            self.show(pose, false)?;
            if let Some(corners) = self.find_marker(last_corners)? {
                views.push(self.holder.view(corners));
                last_corners = Some(corners);
            }
        }
        // The card drops out.
        self.show(0, true)?;
        Ok(views)
    }

    fn ask(&mut self, instruction: &str) -> Result<()> {
        self.prompt.wait_for_enter(instruction, || {
            wait_one_tick(&mut self.supervisor)?;
            // The owner sees on the page whether the card shows.
            self.camera.capture(&mut self.frame);
            Ok(self.holder.step(Some(ArmTask::Hold), CONTROL_PERIOD.as_secs_f64()).map(drop)?)
        })
    }

    fn show(&mut self, pose: usize, is_open: bool) -> Result<()> {
        ensure!(!self.prompt.interrupted().load(Relaxed), CalibrationError::Interrupted);
        self.holder.show(pose, is_open);
        self.run_until(None, |state| !state.is_working)
    }

    fn run_until(&mut self, task: Option<ArmTask>, is_done: fn(&ArmState) -> bool) -> Result<()> {
        loop {
            wait_one_tick(&mut self.supervisor)?;
            if is_done(&self.holder.step(task, CONTROL_PERIOD.as_secs_f64())?) {
                return Ok(());
            }
        }
    }

    /// Its corners once it keeps still, and is no longer where it `was`.
    fn find_marker(&mut self, was: Option<[Pixel; 4]>) -> Result<Option<[Pixel; 4]>> {
        let distance = |[a, ..]: [Pixel; 4], [b, ..]: [Pixel; 4]| (a.x - b.x).hypot(a.y - b.y);
        let mut detector = MarkerDetector::new(hand_eye::MARKER_SIDE);
        let began = Instant::now();
        let mut previous = None;
        while began.elapsed() < SEARCH_TIME {
            wait_one_tick(&mut self.supervisor)?;
            if !self.camera.capture(&mut self.frame) {
                continue;
            }
            let found = detector.corners(&self.frame, CARD_MARKER);
            let found = found.filter(|&corners| was.is_none_or(|was| distance(corners, was) > MIN_NEW_DISTANCE));
            if found.zip(previous).is_some_and(|(now, before)| distance(now, before) < MAX_MOVEMENT) {
                return Ok(found);
            }
            previous = found;
        }
        Ok(None)
    }
}
