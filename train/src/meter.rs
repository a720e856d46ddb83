//! What a run will cost, and whether its device earns that.

use std::time::{Duration, Instant};

use crate::log;

/// The first steps are slow, while libtorch chooses its kernels and the loader fills.
const WARM_UP: u32 = 3;
/// The forecast comes after so many more steps, or after this long.
const FORECAST_AFTER: (u32, Duration) = (10, Duration::from_secs(20));
/// Waiting for data is judged over so many steps.
const WINDOW: u32 = 20;
const TOLERABLE_WAIT: f64 = 0.2;

pub struct Meter {
    /// For an hour of the whole job, in any currency.
    price: Option<f64>,
    /// What to change if the device waits; `None` once that is said.
    advice: Option<String>,
    started: Instant,
    steps: u32,
    /// When it was warm, and how much was done then; `None` after the forecast.
    warm: Option<(Instant, f64)>,
    /// In this window: the time spent waiting, and in all.
    times: [Duration; 2],
}

impl Meter {
    pub fn new(price: Option<f64>, advice: String) -> Self {
        Self { price, advice: Some(advice), started: Instant::now(), steps: 0, warm: None, times: Default::default() }
    }

    /// Counts a step, after which `done` of the run is done.
    pub fn count(&mut self, waiting: Duration, in_all: Duration, done: f64) {
        self.steps += 1;
        let Some(steps @ 1..) = self.steps.checked_sub(WARM_UP) else {
            return self.warm = Some((Instant::now(), done));
        };
        let is_due = |(then, before): &mut (Instant, f64)| {
            done > *before && (steps >= FORECAST_AFTER.0 || then.elapsed() > FORECAST_AFTER.1)
        };
        if let Some((then, before)) = self.warm.take_if(is_due) {
            let left = then.elapsed().as_secs_f64() * (1.0 - done) / (done - before);
            log::say(format!("expected: about {} more, and then the last scoring", self.in_words(left)));
        }
        self.times = [self.times[0] + waiting, self.times[1] + in_all];
        if steps.is_multiple_of(WINDOW) {
            let [waiting, in_all] = std::mem::take(&mut self.times);
            let share = waiting.div_duration_f64(in_all);
            if let Some(advice) = self.advice.take_if(|_| share > TOLERABLE_WAIT) {
                log::say_for_rank(format!(
                    "warning: the device waits for data {:.0}% of the time{advice}",
                    100.0 * share
                ));
            }
        }
    }

    pub fn sum_up(&self) {
        log::say(format!("this took {}", self.in_words(self.started.elapsed().as_secs_f64())));
    }

    fn in_words(&self, seconds: f64) -> String {
        let time = match seconds.round() as u64 {
            seconds @ ..120 => format!("{seconds} s"),
            seconds @ ..7200 => format!("{} min", (seconds + 30) / 60),
            _ => format!("{:.1} h", seconds / 3600.0),
        };
        time + &self
            .price
            .map(|price| format!(" (costing {:.2} at {price:.2} an hour)", price * seconds / 3600.0))
            .unwrap_or_default()
    }
}

/// Such as `2.50` or `$2.50`.
pub fn parse_price(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_matches(['$', '€', '£', ' ']).parse().ok();
    number.filter(|price| (0.0..1e9).contains(price)).ok_or("expected the price of an hour, such as 2.50")
}

#[test]
fn the_cost_is_the_time_at_the_price() {
    let words =
        [90.0, 1800.0, 27_000.0].map(|seconds| Meter::new(parse_price("$4").ok(), String::new()).in_words(seconds));
    assert_eq!(
        words,
        [
            "90 s (costing 0.10 at 4.00 an hour)",
            "30 min (costing 2.00 at 4.00 an hour)",
            "7.5 h (costing 30.00 at 4.00 an hour)"
        ]
    );
}

#[test]
fn it_advises_only_past_a_fifth_of_waiting_after_the_warm_up() {
    let has_advised = |waiting: u64| {
        let mut meter = Meter::new(None, String::new());
        for step in 1..=WARM_UP + WINDOW {
            meter.count(
                Duration::from_millis(if step <= WARM_UP { 100 } else { waiting }),
                Duration::from_millis(100),
                0.0,
            );
        }
        meter.advice.is_none()
    };
    assert_eq!([19, 21].map(has_advised), [false, true]);
}
