//! The progress bar, and the log lines that stand in for it where there is no terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::log;

const TICKS: f64 = 10_000.0;

/// Shows how a run is doing, and sums up the steps since its last line.
pub struct Progress {
    bar: ProgressBar,
    steps: u32,
    images: usize,
    loss: f64,
    busy: Duration,
    waiting: Duration,
}

impl Progress {
    pub fn new(done: f64) -> Self {
        let style =
            ProgressStyle::with_template("{bar:32} {percent:>3}% {eta:>4} left  {msg}").expect("the template is valid");
        let bar = log::BARS.add(ProgressBar::new(TICKS as u64)).with_style(style).with_position((done * TICKS) as u64);
        bar.reset_eta();
        Self { bar, steps: 0, images: 0, loss: 0.0, busy: Duration::ZERO, waiting: Duration::ZERO }
    }

    /// Counts a step that began at `began` and spent `waiting` of its time waiting for data.
    pub fn count(&mut self, began: Instant, waiting: Duration, images: usize, loss: f64, done: f64) {
        self.steps += 1;
        self.images += images;
        self.loss += loss;
        self.busy += began.elapsed();
        self.waiting += waiting;
        let (bar, summary) = (self.bar.clone(), self.summary());
        log::show(move || {
            bar.set_position((done * TICKS) as u64);
            bar.set_message(summary);
        });
    }

    fn mean_loss(&self) -> f64 {
        self.loss / f64::from(self.steps)
    }

    /// Images a second, and the share of the time spent waiting for data.
    pub fn speed(&self) -> [f64; 2] {
        [self.images as f64 / self.busy.as_secs_f64(), self.waiting.div_duration_f64(self.busy)]
    }

    fn summary(&self) -> String {
        let [rate, waiting] = self.speed();
        // Where the threads that compute make their own scenes, nothing waits.
        let waiting =
            if self.waiting.is_zero() { String::new() } else { format!(", {:.0}% waiting for data", 100.0 * waiting) };
        format!("loss {:.4}, {rate:.1} images/s{waiting}", self.mean_loss())
    }

    /// Logs the steps since the last call, and gives their mean loss.
    pub fn log_steps(&mut self, step: u64, done: f64) -> f64 {
        log::say(format!("step {step} ({:.0}%): {}", 100.0 * done, self.summary()));
        let loss = self.mean_loss();
        (self.steps, self.images, self.loss, self.busy, self.waiting) = Default::default();
        loss
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let bar = self.bar.clone();
        log::show(move || bar.finish_and_clear());
    }
}
