//! Measures where the jaws come down, as the camera sees it.
//!
//! The robot lowers its open jaws to a target. A person lays an egg between them, the arm withdraws, and perception
//! locates the egg. The distance from the target to the egg is the arm's error.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use clutch_bus::messages::{Grasp, Odometry, Tracks, Vector3};
use clutch_bus::{Bus, BusError, Clock, ODOMETRY, Publisher, Rate, Subscriber, TRACKS};

use crate::body::{Arm, Quadruped};
use crate::{Base, BaseCommand, BaseState, CONTROL_PERIOD, Fault, Supervisor};

/// The time that the arm takes to leave the camera's view.
const WITHDRAW_TICKS: u32 = 110;
/// The time that the egg's track then takes to settle.
const SETTLE_TICKS: u32 = 100;
const TIMEOUT_TICKS: u32 = 1500;
/// An egg that is further from the target, in metres, is another egg, or else the arm is built differently.
const MAX_ERROR: f64 = 0.05;
const TRACKS_QUEUE_LENGTH: usize = 4;

/// Why a calibration ended without a result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CalibrationError {
    /// An order or the stop button has halted the robot, which holds its pose.
    #[error("the robot was stopped or paused; `clutch send release` to a running controller clears a stop")]
    Halted,
    /// The caller's flag was set.
    #[error("the calibration was broken off")]
    Interrupted,
    /// Perception reported no egg near the target in time.
    #[error("no egg was seen within {MAX_ERROR} m of the jaws' place; check `clutch echo tracks`, the mount and [arm]")]
    NoEggSeen,
    /// A part of the robot failed.
    #[error(transparent)]
    Hardware(#[from] Fault),
    /// The bus failed.
    #[error(transparent)]
    Bus(#[from] BusError),
}

/// The steps of the procedure, in the order in which they are called. Each step keeps to the control period.
pub struct ArmCalibration {
    robot: Quadruped,
    supervisor: Supervisor,
    target: Vector3,
    odometry: Publisher<Odometry>,
    tracks: mpsc::Receiver<Tracks>,
    _subscriber: Subscriber,
    clock: Arc<dyn Clock>,
    rate: Rate,
}

impl ArmCalibration {
    /// `target` is where the centre of the egg is meant to be, in the ground frame.
    pub fn new(
        robot: Quadruped,
        supervisor: Supervisor,
        target: Vector3,
        bus: &Bus,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, BusError> {
        let (sender, tracks) = mpsc::sync_channel(TRACKS_QUEUE_LENGTH);
        let subscriber = bus.subscribe(&TRACKS, move |message| {
            sender.try_send(message).ok();
        })?;
        let odometry = bus.publisher(&ODOMETRY)?;
        let rate = Rate::new(CONTROL_PERIOD);
        Ok(Self { robot, supervisor, target, odometry, tracks, _subscriber: subscriber, clock, rate })
    }

    /// Keeps the robot lying for one tick. Call it repeatedly until the person is ready.
    pub fn rest(&mut self) -> Result<(), CalibrationError> {
        self.tick(BaseCommand::default())?;
        Ok(())
    }

    /// Stands up, and lowers the open jaws to the target.
    pub fn lower_arm(&mut self, interrupted: &AtomicBool) -> Result<(), CalibrationError> {
        let position =
            Vector3 { x: self.target.x - Arm::GRASP_LEAD, z: self.target.z + Arm::GRASP_DEPTH, ..self.target };
        while !self.robot.are_jaws_about_to_close() {
            check_interrupt(interrupted)?;
            let grasp = Grasp { id: 1, action: Grasp::PICK, position, ..Grasp::default() };
            self.tick(BaseCommand { grasp: Some(grasp), ..BaseCommand::stand() })?;
        }
        Ok(())
    }

    /// Holds the pose for one tick. Call it repeatedly while the person lays the egg between the jaws.
    pub fn hold(&mut self) -> Result<(), CalibrationError> {
        self.tick(BaseCommand { hold: true, ..BaseCommand::stand() })?;
        Ok(())
    }

    /// Withdraws the arm, and gives the `[x, y, z]` from the target to where the jaws were, in metres.
    ///
    /// The camera gives x and y. `jaw_height` is the height above the floor that the person measured; without it,
    /// the error in z is zero.
    pub fn measure_error(
        &mut self,
        jaw_height: Option<f64>,
        interrupted: &AtomicBool,
    ) -> Result<[f64; 3], CalibrationError> {
        let z = jaw_height.map_or(0.0, |height| height - self.target.z);
        for tick in 0..TIMEOUT_TICKS {
            check_interrupt(interrupted)?;
            self.tick(BaseCommand::stand())?;
            // Tracks are read from the first tick on, so that old ones do not stay in the queue.
            if let Some([x, y]) = self.egg_offset()
                && tick > WITHDRAW_TICKS + SETTLE_TICKS
            {
                return Ok([x, y, z]);
            }
        }
        Err(CalibrationError::NoEggSeen)
    }

    /// Lays the robot down. A robot that is halted or has a fault stays as it is.
    pub fn lie_down(&mut self) {
        while let Ok(state) = self.tick(BaseCommand::default()) {
            if state.is_down {
                break;
            }
        }
    }

    fn tick(&mut self, command: BaseCommand) -> Result<BaseState, CalibrationError> {
        if !self.supervisor.poll().is_working() {
            return Err(CalibrationError::Halted);
        }
        self.rate.sleep();
        let state = self.robot.step(&command, CONTROL_PERIOD)?;
        if let Some(body_pose) = state.body_pose {
            self.odometry.send(&Odometry::new(self.clock.now(), body_pose))?;
        }
        Ok(state)
    }

    /// The `[x, y]` from the target to an egg that is now seen near it.
    fn egg_offset(&self) -> Option<[f64; 2]> {
        self.tracks
            .try_iter()
            .flat_map(|tracks| tracks.eggs)
            .filter(|egg| egg.confirmed && egg.unseen == 0.0)
            .map(|egg| [egg.position.x - self.target.x, egg.position.y - self.target.y])
            .find(|[x, y]| x.hypot(*y) < MAX_ERROR)
    }
}

fn check_interrupt(interrupted: &AtomicBool) -> Result<(), CalibrationError> {
    if interrupted.load(Relaxed) { Err(CalibrationError::Interrupted) } else { Ok(()) }
}
