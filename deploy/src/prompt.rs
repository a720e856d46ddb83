//! Questions on the terminal. The servos can be kept moving while an answer is awaited, and Ctrl-C ends the wait.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::TryRecvError;
use std::sync::{Arc, mpsc};

use anyhow::{Result, bail};

use crate::options::parse_within;

pub struct Prompt {
    lines: mpsc::Receiver<String>,
    interrupted: Arc<AtomicBool>,
}

impl Prompt {
    /// Starts a thread that reads standard input.
    pub fn start() -> Result<Self> {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            for line in std::io::stdin().lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Ok(Self { lines, interrupted: crate::commands::interrupt_flag()? })
    }

    /// The flag that Ctrl-C sets.
    pub fn interrupted(&self) -> &AtomicBool {
        &self.interrupted
    }

    /// Asks until `parse` accepts the answer. `while_waiting` is called repeatedly, and must sleep a little each time.
    pub fn ask<T>(
        &self,
        question: &str,
        parse: impl Fn(&str) -> Option<T>,
        mut while_waiting: impl FnMut() -> Result<()>,
    ) -> Result<T> {
        tracing::info!("{question}");
        loop {
            while_waiting()?;
            match self.lines.try_recv() {
                Ok(line) => match parse(&line.trim().to_lowercase()) {
                    Some(answer) => return Ok(answer),
                    None => tracing::info!("that is no answer to this: {question}"),
                },
                Err(TryRecvError::Empty) if !self.interrupted.load(Relaxed) => {}
                Err(_) => bail!("it was broken off; what was finished is saved"),
            }
        }
    }

    /// As [`Self::ask`], but any line is accepted.
    pub fn wait_for_enter(&self, instruction: &str, while_waiting: impl FnMut() -> Result<()>) -> Result<()> {
        self.ask(instruction, |_| Some(()), while_waiting)
    }
}

/// Accepts a number within a range, or an empty answer, which gives `Some(None)`.
pub fn parse_optional_number(answer: &str, range: RangeInclusive<f64>) -> Option<Option<f64>> {
    if answer.is_empty() { Some(None) } else { parse_within(answer, range).map(Some) }
}

pub fn parse_yes_or_no(answer: &str) -> Option<bool> {
    match answer {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    }
}
