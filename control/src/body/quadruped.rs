//! The walking robot as a [`Base`]: it gets up, walks, grasps and lies down, and reckons where it is.

use std::time::Duration;

use clutch_bus::messages::Twist;
use clutch_geometry::{Point, Stance};
use glam::{DVec2, DVec3};

use super::attitude::Attitude;
use super::gait::Stepper;
use super::reach::Reach;
use super::{Angles, Body, ease};
use crate::safety::{Limited, Supply};
use crate::{Base, Bearing, Fault, Hardware, Imu, Servos, Wish};

/// The height of the hips when it lies on its belly, and the seconds that it takes to get up from there.
const LYING: f64 = 0.065;
const RISING_TIME: f64 = 1.5;
/// After a hold-up, the motion goes on from where it was, and does not leap.
const LONGEST_STEP: Duration = Duration::from_millis(50);

/// A SpotMicro on its hardware.
pub struct Quadruped {
    body: Body,
    servos: Limited,
    imu: Box<dyn Imu>,
    supply: Supply,
    /// From 0, lying, to 1, standing; `None` while the servos are off.
    risen: Option<f64>,
    /// How far from the standing pose each sole was found, if a controller died on its feet. It fades as it lies down.
    inherited: [DVec3; 4],
    stepper: Stepper,
    reach: Reach,
    attitude: Attitude,
    place: DVec2,
    was_moving: bool,
}

impl Quadruped {
    /// Takes the hardware over as it is, and moves nothing.
    pub fn new(body: Body, Hardware { servos, imu, battery }: Hardware) -> Result<Self, Fault> {
        let mut new = Self {
            servos: Limited::new(servos, &body)?,
            imu,
            supply: Supply::new(battery, body.volts),
            risen: None,
            inherited: [DVec3::ZERO; 4],
            stepper: Stepper::new(body.gait, &body.legs),
            reach: Reach::resting(&body.arm),
            attitude: Attitude::default(),
            place: DVec2::ZERO,
            was_moving: false,
            body,
        };
        if let Some(angles) = new.servos.held()? {
            new.inherit(&angles);
        }
        Ok(new)
    }

    /// The angles in which it lies, which are those that it is first switched on in.
    pub fn lying_angles(body: &Body) -> Angles {
        angles(
            body,
            Stepper::new(body.gait, &body.legs).soles().map(|sole| sole - DVec3::Z * LYING),
            &Reach::resting(&body.arm),
        )
    }

    /// Whether a pick has come down, and is still open. A calibration holds it there.
    pub fn are_jaws_about_to_close(&self) -> bool {
        self.reach.is_about_to_close()
    }

    /// Breaks a grasp off.
    pub fn withdraw_arm(&mut self) {
        self.reach.withdraw(&self.body.arm, self.body.legs.height - self.body.gait.height);
    }

    fn inherit(&mut self, held: &Angles) {
        let (legs, arm) = held.as_chunks::<3>().0.split_at(4);
        let found: [DVec3; 4] = std::array::from_fn(|leg| self.body.legs.sole(leg, legs[leg]));
        self.risen = Some(1.0);
        let standing = self.soles();
        self.inherited = std::array::from_fn(|leg| found[leg] - standing[leg]);
        self.reach = Reach::new(self.body.arm.hand([arm[0][0], arm[0][1], arm[0][2], held[15]]));
    }

    fn height(&self) -> f64 {
        LYING + (self.body.gait.height - LYING) * ease(self.risen.unwrap_or(0.0))
    }

    /// From the middle of the hips.
    fn soles(&self) -> [DVec3; 4] {
        let (soles, loads, risen) = (self.stepper.soles(), self.stepper.loads(), ease(self.risen.unwrap_or(0.0)));
        // A leg is stretched by as much as its servos will give.
        let depth = |leg: usize| self.height() + self.body.legs.sag * loads[leg] * risen;
        std::array::from_fn(|leg| soles[leg] + self.inherited[leg] * risen - DVec3::Z * depth(leg))
    }

    fn stance(&self) -> Stance {
        let [heading, pitch, roll] = self.attitude.angles();
        let hips = (self.place + DVec2::from_angle(heading).rotate(self.stepper.lean)).extend(self.height());
        // The body turns about its hips, and a stance is that of the point below them.
        let turned = Stance::from_angles(Point::new(hips.x, hips.y, hips.z), heading, pitch, roll);
        Stance { position: turned.world_from_body() * Point::new(0.0, 0.0, -self.body.legs.height), ..turned }
    }

    fn act(&mut self, wish: &Wish, seconds: f64) -> Result<Bearing, Fault> {
        self.attitude.update(self.imu.read()?, seconds, self.was_moving);
        let (volts, charge) = self.supply.read(seconds)?;
        if self.attitude.tilt() > self.body.most_tilt && (wish.up || self.risen.is_some()) {
            let degrees = self.attitude.tilt().to_degrees();
            return Err(Fault(format!(
                "the body is tilted by {degrees:.0}°; put it on its belly, and check the IMU's axes"
            )));
        }
        let before = (self.soles(), self.reach.hand());
        match wish.hold {
            true => self.stepper.hold(seconds),
            false => self.make_for(wish, seconds),
        }
        // Levelling alone is too slow to count.
        self.was_moving = self.reach.hand() != before.1
            || self.soles().iter().zip(before.0).any(|(now, then)| now.distance(then) > 1e-4);
        self.place += DVec2::from_angle(self.attitude.angles()[0]).rotate(self.stepper.velocity)
            * (self.body.gait.travel * seconds);
        match self.risen {
            Some(_) => self.servos.drive(&angles(&self.body, self.soles(), &self.reach))?,
            None => self.servos.release()?,
        }
        let is_up = self.risen == Some(1.0) && self.inherited == [DVec3::ZERO; 4];
        Ok(Bearing {
            stance: Some(self.stance()),
            is_up,
            is_down: self.risen.is_none(),
            grasped: self.reach.finished,
            volts,
            charge,
        })
    }

    fn make_for(&mut self, wish: &Wish, seconds: f64) {
        let ([_, pitch, roll], up) = (self.attitude.angles(), wish.up && self.inherited == [DVec3::ZERO; 4]);
        let is_risen = self.risen == Some(1.0);
        let walks = up && is_risen && wish.grasp.is_none() && self.reach.is_idle();
        let tilt = if up && is_risen { [pitch, roll] } else { [0.0; 2] };
        self.stepper.advance(&if walks { wish.twist } else { Twist::default() }, tilt, seconds);
        if self.stepper.is_standing() {
            match wish.grasp {
                Some(grasp) if up && is_risen => self.reach.begin(&grasp, &self.body.arm, self.stance()),
                _ if !up && is_risen => self.withdraw_arm(),
                _ => {}
            }
            self.reach.advance(seconds);
        }
        self.risen = match self.risen {
            risen if up => Some((risen.unwrap_or(0.0) + seconds / RISING_TIME).min(1.0)),
            risen if self.stepper.is_standing() && self.reach.is_idle() => {
                risen.map(|risen| risen - seconds / RISING_TIME).filter(|&risen| risen > 0.0)
            }
            risen => risen,
        };
        if self.risen.is_none() {
            self.go_limp();
        }
    }

    fn go_limp(&mut self) {
        (self.risen, self.inherited, self.stepper) =
            (None, [DVec3::ZERO; 4], Stepper::new(self.body.gait, &self.body.legs));
    }
}

fn angles(body: &Body, soles: [DVec3; 4], reach: &Reach) -> Angles {
    let (legs, arm) = ([0, 1, 2, 3].map(|leg| body.legs.angles(leg, soles[leg])), body.arm.angles(reach.hand()));
    std::array::from_fn(|joint| if joint < 12 { legs[joint / 3][joint % 3] } else { arm[joint - 12] })
}

impl Base for Quadruped {
    /// A fault cuts the servos at once, as far as they can still be reached.
    fn step(&mut self, wish: &Wish, elapsed: Duration) -> Result<Bearing, Fault> {
        self.act(wish, elapsed.min(LONGEST_STEP).as_secs_f64()).inspect_err(|_| {
            self.go_limp();
            self.reach = Reach::resting(&self.body.arm);
            self.servos.release().ok();
        })
    }

    fn is_ours(&self) -> bool {
        true
    }
}

impl std::fmt::Debug for Quadruped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Quadruped").field("risen", &self.risen).finish_non_exhaustive()
    }
}
