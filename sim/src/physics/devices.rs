//! The servo board, the servo bus, the IMU, the battery monitor and the wheels' guard. They have the errors of the real ones, and tell no more.

use std::collections::VecDeque;
use std::sync::Arc;

use clutch_bus::Time;
use clutch_control::body::spotmicro::JointAngles;
use clutch_control::guard::WheelGuard;
use clutch_control::{Battery, CONTROL_PERIOD, Fault, Hardware, Imu, ImuSample, Servos, Watchdog};
use clutch_dataset::synthetic::{Rng, Sampling};
use parking_lot::Mutex;

use super::feetech::ServoChain;

/// One count of a PCA9685, as the angle of a 180° servo, in radians.
const SERVO_RESOLUTION: f64 = 0.00767;
/// The largest error that is left in a servo's zero after calibration, in radians.
const MAX_ZERO_ERROR: f32 = 0.005;
/// An MPU-6050's gyroscope, in radians a second.
const GYROSCOPE: SensorErrors = SensorErrors { max_bias: 0.02, max_noise: 0.003 };
/// An MPU-6050's accelerometer, in metres a second squared.
const ACCELEROMETER: SensorErrors = SensorErrors { max_bias: 0.04, max_noise: 0.06 };

struct SensorErrors {
    max_bias: f32,
    max_noise: f32,
}

impl SensorErrors {
    fn measure(&self, truth: [f32; 3], bias: [f64; 3], rng: &mut Rng) -> [f64; 3] {
        std::array::from_fn(|axis| f64::from(truth[axis] + rng.uniform(-self.max_noise, self.max_noise)) + bias[axis])
    }
}

struct DeviceState {
    /// The angles that the board was last given. `None` means that the servos are off.
    commanded: Option<JointAngles>,
    /// The commands that the servos have yet to follow, one for each tick, oldest first.
    pending: VecDeque<Option<JointAngles>>,
    zero_errors: JointAngles,
    imu_bias: ImuSample,
    imu_sample: ImuSample,
    volts: f64,
    guard: WheelGuard,
    now: Time,
    rng: Rng,
}

/// All clones share one state: the physics has one, and the controller has others.
#[derive(Clone)]
pub(super) struct SimulatedDevices {
    state: Arc<Mutex<DeviceState>>,
    pub(super) chain: Arc<Mutex<ServoChain>>,
}

fn random_errors<const N: usize>(max_error: f32, rng: &mut Rng) -> [f64; N] {
    std::array::from_fn(|_| rng.uniform(-max_error, max_error).into())
}

impl SimulatedDevices {
    /// `volts` is the voltage that the robot is made for.
    pub(super) fn new(volts: f64, mut rng: Rng) -> Self {
        let chain = Arc::new(Mutex::new(ServoChain::new(volts as f32, rng.clone())));
        let imu_bias = ImuSample {
            angular_velocity: random_errors(GYROSCOPE.max_bias, &mut rng),
            acceleration: random_errors(ACCELEROMETER.max_bias, &mut rng),
        };
        let state = DeviceState {
            commanded: None,
            pending: VecDeque::new(),
            zero_errors: random_errors(MAX_ZERO_ERROR, &mut rng),
            imu_bias,
            imu_sample: ImuSample { acceleration: [0.0, 0.0, 9.81], ..imu_bias },
            volts,
            guard: WheelGuard::new(chain.clone()),
            now: Time::default(),
            rng,
        };
        Self { state: Arc::new(Mutex::new(state)), chain }
    }

    pub(super) fn hardware(&self) -> Hardware {
        Hardware {
            servos: Some(Box::new(self.clone())),
            imu: Some(Box::new(self.clone())),
            battery: Some(Box::new(self.clone())),
            servo_bus: Some(self.chain.clone()),
            watchdog: Some(Box::new(self.clone())),
        }
    }

    /// Lets one tick pass for the guard, which outlasts any controller.
    pub(super) fn poll_guard(&self) {
        let DeviceState { guard, now, .. } = &mut *self.state.lock();
        guard.poll(*now).expect("the simulated bus takes every write");
        now.0 += CONTROL_PERIOD;
    }

    /// Advances the board by one tick, and returns the angles that the servos aim for during that tick.
    pub(super) fn next_servo_targets(&self, delay_ticks: usize) -> Option<JointAngles> {
        let state = &mut *self.state.lock();
        state.pending.push_back(state.commanded);
        let output = if state.pending.len() > delay_ticks { state.pending.pop_front()? } else { None };
        output.map(|angles| std::array::from_fn(|servo| angles[servo] + state.zero_errors[servo]))
    }

    /// Takes the true values, in the trunk's frame, and adds the IMU's errors.
    pub(super) fn update_imu(&self, angular_velocity: [f32; 3], specific_force: [f32; 3]) {
        let DeviceState { imu_bias, imu_sample, rng, .. } = &mut *self.state.lock();
        *imu_sample = ImuSample {
            angular_velocity: GYROSCOPE.measure(angular_velocity, imu_bias.angular_velocity, rng),
            acceleration: ACCELEROMETER.measure(specific_force, imu_bias.acceleration, rng),
        };
    }

    pub(super) fn set_volts(&self, volts: f64) {
        self.state.lock().volts = volts;
        self.chain.lock().set_volts(volts as f32);
    }
}

impl Servos for SimulatedDevices {
    fn drive(&mut self, angles: &JointAngles) -> Result<(), Fault> {
        self.state.lock().commanded = Some(angles.map(|angle| (angle / SERVO_RESOLUTION).round() * SERVO_RESOLUTION));
        Ok(())
    }

    fn switch_off(&mut self) -> Result<(), Fault> {
        self.state.lock().commanded = None;
        Ok(())
    }

    fn commanded_angles(&mut self) -> Result<Option<JointAngles>, Fault> {
        Ok(self.state.lock().commanded)
    }
}

impl Imu for SimulatedDevices {
    fn read(&mut self) -> Result<ImuSample, Fault> {
        Ok(self.state.lock().imu_sample)
    }
}

impl Watchdog for SimulatedDevices {
    fn feed(&mut self) -> Result<(), Fault> {
        let DeviceState { guard, now, .. } = &mut *self.state.lock();
        guard.feed(*now);
        Ok(())
    }
}

impl Battery for SimulatedDevices {
    fn volts(&mut self) -> Result<f64, Fault> {
        Ok(self.state.lock().volts)
    }
}
