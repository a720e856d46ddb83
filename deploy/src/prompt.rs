//! Questions on the terminal, or on the page that runs this command. The servos can be kept moving while an answer is
//! awaited, and Ctrl-C ends the wait.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::TryRecvError;
use std::sync::{Arc, mpsc};

use anyhow::{Result, bail};
use clutch_web::{PROMPT_VARIABLE, Question, QuestionKind};

use crate::options::parse_within;
use crate::output;

/// In each method, `while_waiting` is called repeatedly, and must sleep a little each time.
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

    /// Any line is accepted.
    pub fn wait_for_enter(&self, instruction: &str, while_waiting: impl FnMut() -> Result<()>) -> Result<()> {
        self.ask(instruction, QuestionKind::Enter, |_| Some(()), while_waiting)
    }

    pub fn ask_yes_or_no(&self, question: &str, while_waiting: impl FnMut() -> Result<()>) -> Result<bool> {
        let parse = |answer: &str| match answer {
            "y" | "yes" => Some(true),
            "n" | "no" => Some(false),
            _ => None,
        };
        self.ask(question, QuestionKind::YesOrNo, parse, while_waiting)
    }

    /// An empty answer gives `None`.
    pub fn ask_number(
        &self,
        question: &str,
        range: RangeInclusive<f64>,
        while_waiting: impl FnMut() -> Result<()>,
    ) -> Result<Option<f64>> {
        let parse =
            |answer: &str| if answer.is_empty() { Some(None) } else { parse_within(answer, range.clone()).map(Some) };
        self.ask(question, QuestionKind::Number, parse, while_waiting)
    }

    /// Asks until `parse` accepts the answer.
    fn ask<T>(
        &self,
        question: &str,
        expects: QuestionKind,
        parse: impl Fn(&str) -> Option<T>,
        mut while_waiting: impl FnMut() -> Result<()>,
    ) -> Result<T> {
        show(question.into(), expects)?;
        loop {
            while_waiting()?;
            match self.lines.try_recv() {
                Ok(line) => match parse(&line.trim().to_lowercase()) {
                    Some(answer) => return Ok(answer),
                    None => show(format!("that is no answer to this: {question}"), expects)?,
                },
                Err(TryRecvError::Empty) if !self.interrupted.load(Relaxed) => {}
                Err(_) => bail!("it was broken off; what was finished is saved"),
            }
        }
    }
}

fn show(question: String, expects: QuestionKind) -> Result<()> {
    if std::env::var_os(PROMPT_VARIABLE).is_some() {
        return output::line(serde_json::json!(Question { question, expects }));
    }
    tracing::info!("{question}{}", if expects == QuestionKind::YesOrNo { " y or n" } else { "" });
    Ok(())
}
