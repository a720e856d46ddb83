//! `clutch calibrate arm`: where the jaws come down, as the camera sees it.

use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use clutch_bus::messages::{Grasp, Odometry, Tracks, Vector3};
use clutch_bus::{Clock, MonotonicClock, ODOMETRY, Publisher, TRACKS};
use clutch_control::body::{Arm, Quadruped};
use clutch_control::{Base, Bearing, Controller, Mode, Orders, Wish};

use super::dialogue::{Dialogue, number_or_nothing};
use crate::commands::control::{Metronome, open_quadruped};
use crate::config::Edit;
use crate::options::Options;
use crate::output::{self, rounded};

/// In ticks: for the arm to come back, for the egg's track to settle, and the longest wait for either.
const WITHDRAWING: u32 = 110;
const SETTLING: u32 = 100;
const PATIENCE: u32 = 1500;
/// An egg further than so many metres from the jaws' place is another, or the arm is built differently.
const FURTHEST: f64 = 0.05;

/// The standing robot. An emergency stop ends the calibration, and leaves it as it is.
struct Session {
    robot: Quadruped,
    orders: Orders,
    odometry: Publisher<Odometry>,
    metronome: Metronome,
}

impl Session {
    fn tick(&mut self, wish: Wish) -> Result<Bearing> {
        ensure!(self.orders.mode() == Mode::Working, super::HALTED);
        self.metronome.wait();
        let bearing = self.robot.step(&wish, Controller::PERIOD)?;
        bearing.stance.map(|stance| self.odometry.send(&Odometry::new(MonotonicClock.now(), stance))).transpose()?;
        Ok(bearing)
    }

    /// How far from `aim` the jaws come down.
    fn measure(&mut self, aim: Vector3, dialogue: &Dialogue, tracks: &mpsc::Receiver<Tracks>) -> Result<[f64; 3]> {
        let (up, enter) = (Wish { up: true, ..Wish::default() }, |_: &str| Some(()));
        let ready = "start `clutch perceive`, and lay the robot on a clear, level floor; Enter makes it stand and lower its arm";
        dialogue.ask(ready, enter, || self.tick(Wish::default()).map(drop))?;
        let position = Vector3 { z: aim.z + Arm::UNDERCUT, ..aim };
        while !self.robot.are_jaws_about_to_close() {
            ensure!(!dialogue.is_interrupted(), "the calibration was broken off");
            self.tick(Wish { grasp: Some(Grasp { id: 1, action: Grasp::PICK, position, ..Grasp::default() }), ..up })?;
        }
        let question = format!(
            "lay an egg exactly midway between the pads; then type how many millimetres their middle is above the floor, or only Enter if that is {:.0}",
            aim.z * 1e3
        );
        let height = dialogue
            .ask(&question, number_or_nothing(0.0..=70.0), || self.tick(Wish { hold: true, ..up }).map(drop))?;
        self.robot.withdraw_arm();
        for tick in 0..PATIENCE {
            ensure!(!dialogue.is_interrupted(), "the calibration was broken off");
            self.tick(up)?;
            let seen =
                tracks.try_iter().flat_map(|tracks| tracks.eggs).filter(|egg| egg.confirmed && egg.unseen == 0.0);
            let mut errors = seen.map(|egg| {
                [egg.position.x - aim.x, egg.position.y - aim.y, height.map_or(0.0, |height| height / 1e3 - aim.z)]
            });
            if let Some(error) =
                errors.find(|[x, y, _]| x.hypot(*y) < FURTHEST).filter(|_| tick > WITHDRAWING + SETTLING)
            {
                return Ok(error);
            }
        }
        anyhow::bail!(
            "no egg was seen within {FURTHEST} m of the jaws' place; check `clutch echo tracks`, the mount and [arm]"
        )
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (config, advice) = (options.config()?, "give --config, with the bus as `i2c` under [body]");
    let (file, wiring) = options
        .config
        .as_ref()
        .zip(config.robot.wiring.as_ref())
        .with_context(|| format!("no servo board is known; {advice}"))?;
    let (bus, (arrivals, tracks)) = (config.bus(Some(config.endpoint), None)?, mpsc::sync_channel(4));
    let _subscriber = bus.subscribe(&TRACKS, move |tracks| drop(arrivals.try_send(tracks)))?;
    let (robot, orders) =
        (open_quadruped(&config.robot, wiring, config.errand.reach)?, config.stop.orders(&bus, Mode::Working)?);
    let mut session = Session { robot, orders, odometry: bus.publisher(&ODOMETRY)?, metronome: Metronome::start() };
    let error = session.measure(
        Vector3 { x: config.errand.reach, y: 0.0, z: config.egg_width / 2.0 },
        &Dialogue::start()?,
        &tracks,
    );
    while session.tick(Wish::default()).is_ok_and(|bearing| !bearing.is_down) {}
    let offset: toml_edit::Value =
        error?.iter().zip(config.robot.body.arm.offset).map(|(error, before)| rounded(before + error, 4)).collect();
    output::line(format_args!("[arm]\noffset_m = {offset}"))?;
    Edit::apply(file, |edit| edit.set("arm", "offset_m", offset))
}
