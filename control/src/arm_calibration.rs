//! What an owner does with the arm by hand: measuring where the sprung jaws come down, and trying any arm on one egg.
//!
//! For the first, the robot lowers its open jaws to a target. A person lays an egg between them, the arm withdraws, and perception
//! locates the egg. The distance from the target to the egg is the arm's error.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use clutch_bus::messages::{Grasp, Odometry, Tracks, Vector3};
use clutch_bus::{Bus, BusError, Clock, ODOMETRY, Publisher, Rate, Subscriber, TRACKS};

use crate::body::spotmicro::ArmModel;
use crate::body::{Body, BodyCommand, BodyState, GraspResult};
use crate::{CONTROL_PERIOD, Fault, Supervisor};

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
    /// No pocket is known to be empty.
    #[error("every pocket may hold an egg; empty the basket, and run `clutch send emptied` while the controller runs")]
    BasketFull,
    /// A part of the robot failed.
    #[error(transparent)]
    Hardware(#[from] Fault),
    /// The bus failed.
    #[error(transparent)]
    Bus(#[from] BusError),
}

/// The steps of the procedure, in the order in which they are called. Each step keeps to the control period.
pub struct ArmCalibration {
    robot: Body,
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
        robot: Body,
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
        self.tick(BodyCommand::default())?;
        Ok(())
    }

    /// Stands up, and lowers the open jaws to the target.
    pub fn lower_arm(&mut self, interrupted: &AtomicBool) -> Result<(), CalibrationError> {
        let position = Vector3 {
            x: self.target.x - ArmModel::GRASP_LEAD,
            z: self.target.z + ArmModel::GRASP_DEPTH,
            ..self.target
        };
        let grasp = Some(Grasp { id: 1, action: Grasp::PICK, position, ..Grasp::default() });
        while !self.tick(BodyCommand { grasp, ..BodyCommand::stand() })?.arm.is_about_to_close {
            check_interrupt(interrupted)?;
        }
        Ok(())
    }

    /// Holds the pose for one tick. Call it repeatedly while the person lays the egg between the jaws.
    pub fn hold(&mut self) -> Result<(), CalibrationError> {
        self.tick(BodyCommand { hold: true, ..BodyCommand::stand() })?;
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
            self.tick(BodyCommand::stand())?;
            // Tracks are read from the first tick on, so that old ones do not stay in the queue.
            if let Some([x, y]) = self.egg_offset()
                && tick > WITHDRAW_TICKS + SETTLE_TICKS
            {
                return Ok([x, y, z]);
            }
        }
        Err(CalibrationError::NoEggSeen)
    }

    /// Stands up, takes an egg, and stows it in the first of so many pockets that is free. It gives that pocket, and what
    /// the arm felt.
    pub fn pick_and_stow(
        &mut self,
        grasp: Grasp,
        pockets: u8,
        interrupted: &AtomicBool,
    ) -> Result<(u8, Option<GraspResult>), CalibrationError> {
        let pocket =
            self.supervisor.step(|machine| machine.saved.free_pocket(pockets)).ok_or(CalibrationError::BasketFull)?;
        let mut result = self.carry_out(Grasp { id: 1, action: Grasp::PICK, pocket, ..grasp }, interrupted)?;
        if result.is_none_or(|result| result == GraspResult::Held) {
            self.supervisor.step(|machine| machine.saved.used_pockets.insert(pocket));
            result = self.carry_out(Grasp { id: 2, action: Grasp::STOW, pocket, ..grasp }, interrupted)?;
        }
        Ok((pocket, result))
    }

    fn carry_out(&mut self, grasp: Grasp, interrupted: &AtomicBool) -> Result<Option<GraspResult>, CalibrationError> {
        loop {
            check_interrupt(interrupted)?;
            let arm = self.tick(BodyCommand { grasp: Some(grasp), ..BodyCommand::stand() })?.arm;
            if arm.finished_grasp == grasp.id {
                return Ok(arm.result);
            }
        }
    }

    /// Takes the owner's word that a pocket is empty again.
    pub fn mark_empty(&mut self, pocket: u8) {
        self.supervisor.step(|machine| machine.saved.used_pockets.remove(&pocket));
    }

    /// Lays the robot down. A robot that is halted or has a fault stays as it is.
    pub fn lie_down(&mut self) {
        while let Ok(state) = self.tick(BodyCommand::default()) {
            if state.is_down() {
                break;
            }
        }
    }

    fn tick(&mut self, command: BodyCommand) -> Result<BodyState, CalibrationError> {
        if !self.supervisor.poll().is_working() {
            return Err(CalibrationError::Halted);
        }
        self.rate.sleep();
        let state = self.robot.step(&command, CONTROL_PERIOD)?;
        if let Some(body_pose) = state.base.body_pose {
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
