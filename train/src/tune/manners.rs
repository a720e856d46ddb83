//! Sharing a small board: with a running robot, and with its own cooling.

use std::time::{Duration, Instant};

use clutch_board::Board;

use crate::log;

/// It pauses within so many degrees of where the board would throttle, and goes on from so many.
const PAUSE_WITHIN: f32 = 6.0;
const RESUME_FROM: f32 = 14.0;
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Manners {
    pub is_yielding: bool,
    looked: Option<Instant>,
}

impl Manners {
    /// Between steps. It returns when the board is cool enough.
    pub fn mind(&mut self, board: &Board) {
        if self.looked.is_some_and(|then| then.elapsed() < LOOK_EVERY) {
            return;
        }
        if let Some(heat) = board.heat().filter(|heat| heat.headroom < PAUSE_WITHIN) {
            log::say(format!("pausing: {} is at {:.0} °C", heat.zone, heat.degrees));
            while board.heat().is_some_and(|heat| heat.headroom < RESUME_FROM) {
                std::thread::sleep(LOOK_EVERY);
            }
            log::say("the board has cooled; going on");
        }
        match (std::mem::replace(&mut self.is_yielding, board.runs_a_robot()), self.is_yielding) {
            (false, true) => {
                log::say("a robot is running, so it goes first; this takes half the cores, and what it leaves of them")
            }
            (true, false) => log::say("the robot has stopped; taking all cores again"),
            _ => {}
        }
        self.looked = Some(Instant::now());
    }
}

/// Does `work` on a thread that, with all threads that it starts, runs only when no other wants the core.
pub fn in_idle_time<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let humbly = || {
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        // SAFETY: the parameters are plain integers, for which zero is valid, and they outlive the call.
        unsafe {
            libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed())
        };
        crate::device::use_one_core();
        work()
    };
    std::thread::scope(|scope| scope.spawn(humbly).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
