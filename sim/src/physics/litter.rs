//! What loose litter does to an omni wheel: the wheel sinks in, ploughs through it, and slips.
//!
//! The resistance is that of Bekker's rigid wheel, and the grip is a brush model. **The constants are estimates for wood
//! shavings. None was measured.** Lengths are in metres, and forces in newtons.

use rapier3d::prelude::Vector;

use super::STEP_SECONDS;

/// A wheel of this robot presses the litter down by this share of its depth.
const SINKAGE_SHARE: f32 = 0.5;
/// Of a wheel, and of the rollers on which it slides along its axle.
const WHEEL_DIAMETER: f32 = 0.1016;
const ROLLER_DIAMETER: f32 = 0.019;
/// The resistance to rolling on a firm floor, as shares of the load: of a wheel, and of its rollers.
const FIRM_RESISTANCES: [f32; 2] = [0.03, 0.08];
/// The most thrust that litter gives, as a share of the load.
const FRICTION: f32 = 0.55;
/// That takes a shear of this length, and a slip of this share plus the terrain's own.
const MAX_SHEAR: f32 = 0.002;
const MIN_FULL_SLIP: f32 = 0.1;
/// Of pressed litter, in newtons a metre; and in newton seconds a metre, downwards and along the floor.
const STIFFNESS: f32 = 8000.0;
const DAMPING: f32 = 70.0;
const SHEAR_DAMPING: f32 = 25.0;
/// The robot's own weight compresses that spring by this much, which is a part of the sinkage.
const STATIC_COMPRESSION: f32 = 0.0013;
/// The resistance builds up over this length divided by its share of the load, so a wheel that stands feels none.
const PLOUGHING_LENGTH: f32 = 0.001;

/// The loose layer on the floor.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Litter {
    pub(super) depth: f32,
}

impl Litter {
    fn sinkage(self) -> f32 {
        SINKAGE_SHARE * self.depth
    }

    /// As shares of the load: to rolling, and to sliding along the axle. Rollers that cannot climb are dragged.
    fn resistances(self) -> [f32; 2] {
        let ploughing = |diameter: f32| 0.75 * (self.sinkage() / diameter).sqrt();
        let [wheel, rollers] = FIRM_RESISTANCES;
        [wheel.max(ploughing(WHEEL_DIAMETER)), rollers.max(ploughing(ROLLER_DIAMETER)).min(FRICTION)]
    }
}

/// Where one wheel meets the litter.
#[derive(Default)]
pub(super) struct WheelContact {
    /// How far the litter under it is sheared.
    shear: f32,
    /// How much of the resistance has built up, along the floor. It is at most of length 1.
    ploughing: Vector,
    /// With what it last pushed.
    pub(super) thrust: f32,
}

impl WheelContact {
    /// The force on a wheel for one step. That and its `velocity` are along its way of rolling, along its axle, and up.
    /// `depth` is how far it is below the litter's surface, and `looseness` is the terrain's slip there.
    pub(super) fn force(
        &mut self,
        litter: Litter,
        looseness: f32,
        depth: f32,
        velocity: Vector,
        rim_speed: f32,
    ) -> Vector {
        let pressed = depth - litter.sinkage() + STATIC_COMPRESSION;
        let load = if pressed > 0.0 { (STIFFNESS * pressed - DAMPING * velocity.z).max(0.0) } else { 0.0 };

        // The wheel keeps rolling onto litter that is not sheared yet.
        let slip_speed = rim_speed - velocity.x;
        let relaxation = rim_speed.abs() * self.shear * (MIN_FULL_SLIP + looseness) / MAX_SHEAR;
        self.shear = (self.shear + (slip_speed - relaxation) * STEP_SECONDS).clamp(-MAX_SHEAR, MAX_SHEAR);
        let grip = FRICTION * load;
        self.thrust = (grip * self.shear / MAX_SHEAR + SHEAR_DAMPING * slip_speed).clamp(-grip, grip);

        let [rolling, sliding] = litter.resistances();
        let shares = Vector::new(rolling, sliding, 0.0);
        self.ploughing = (self.ploughing + shares * velocity * STEP_SECONDS / PLOUGHING_LENGTH).clamp_length_max(1.0);
        Vector::new(self.thrust, 0.0, load) - load * shares * self.ploughing
    }
}
