//! Long jobs that the owner starts on the page, one at a time. Each is one of the program's own commands, whose log and
//! questions the page shows.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// If this variable is set, a command prints each [`Question`] as a line of JSON, and does not log it.
pub const PROMPT_VARIABLE: &str = "CLUTCH_JSON_QUESTIONS";
const MAX_LOG_LINES: usize = 100;
const POLL_PERIOD: Duration = Duration::from_millis(50);
/// A robot that is told to end lies down first.
const MAX_TIME_TO_END: Duration = Duration::from_secs(35);

/// A job that needs the robot's camera or servos.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RobotTask {
    /// `clutch calibrate button`.
    Button,
    /// `clutch calibrate servos`.
    Servos,
    /// `clutch calibrate camera`.
    Lens {
        /// Whether the lens sees 120° or more.
        fisheye: bool,
    },
    /// `clutch calibrate mount`.
    Mount {
        /// How far the lens is ahead of the robot's middle, which no picture shows.
        forward_m: f64,
    },
    /// `clutch calibrate arm`.
    Arm,
    /// `clutch calibrate grip`.
    Grip,
    /// `clutch map`.
    Map,
}

/// What a command asks its user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The words.
    pub question: String,
    /// What it takes as an answer.
    pub expects: QuestionKind,
}

/// What a question takes as an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// Any line.
    Enter,
    /// `y` or `n`.
    YesOrNo,
    /// A number, or an empty line.
    Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskState {
    Running,
    Done,
    Failed,
    Cancelled,
}

/// A task, as the page shows it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskReport {
    id: u32,
    kind: String,
    state: TaskState,
    log: VecDeque<String>,
    question: Option<Question>,
    /// The number of questions so far. An answer names it, so that a double tap cannot answer the next one too.
    question_number: u32,
    /// From 0 to 1.
    progress: Option<f64>,
    /// The last object that the command has printed.
    result: Option<Value>,
    error: Option<String>,
}

impl TaskReport {
    pub(crate) fn without_log(self) -> Self {
        Self { log: VecDeque::new(), result: None, ..self }
    }
}

/// Where a task tells of itself.
#[derive(Clone)]
pub struct Console(Arc<Mutex<ConsoleState>>);

struct ConsoleState {
    report: TaskReport,
    answers: Option<ChildStdin>,
    is_cancelled: bool,
}

impl Console {
    /// Adds a line to the log.
    pub fn log(&self, line: &str) {
        let log = &mut self.0.lock().report.log;
        if log.len() == MAX_LOG_LINES {
            log.pop_front();
        }
        log.push_back(line.into());
    }

    /// Whether the owner has asked the task to end.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    /// Runs a command to its end. If it is cancelled, one that `drives_servos` gets time to put them down. Any other is
    /// killed, since some take an interruption as a wish to finish early.
    pub fn run(&self, command: &mut Command, drives_servos: bool) -> Result<()> {
        ensure!(!self.is_cancelled(), "it was cancelled");
        // The service's own line to systemd is not the command's to use.
        command.env(PROMPT_VARIABLE, "1").env_remove("NOTIFY_SOCKET");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        self.0.lock().answers = child.stdin.take();
        let stdout = BufReader::new(child.stdout.take().context("the command has no output")?);
        let stderr = BufReader::new(child.stderr.take().context("the command has no log")?);
        let status = std::thread::scope(|threads| {
            threads.spawn(|| stdout.lines().map_while(Result::ok).for_each(|line| self.take_output(&line)));
            threads.spawn(|| stderr.lines().map_while(Result::ok).for_each(|line| self.log(&line)));
            let mut cancelled = None;
            loop {
                if let Some(status) = child.try_wait()? {
                    return Ok::<_, anyhow::Error>(status);
                }
                if self.is_cancelled() && cancelled.is_none() {
                    cancelled = Some(Instant::now());
                    kill_process(Pid::from_child(&child), if drives_servos { Signal::INT } else { Signal::KILL })?;
                } else if cancelled.is_some_and(|cancelled| cancelled.elapsed() > MAX_TIME_TO_END) {
                    child.kill()?;
                }
                std::thread::sleep(POLL_PERIOD);
            }
        })?;
        let mut state = self.0.lock();
        state.answers = None;
        state.report.question = None;
        if status.success() {
            return Ok(());
        }
        let log = state.report.log.make_contiguous();
        match log.iter().rposition(|line| line.starts_with("error: ")) {
            Some(first) => bail!("{}", &log[first..].join("\n")["error: ".len()..]),
            None => bail!("it ended with {status}; try again"),
        }
    }

    pub(crate) fn result(&self) -> Option<Value> {
        self.0.lock().report.result.clone()
    }

    fn take_output(&self, line: &str) {
        let Ok(object @ Value::Object(_)) = serde_json::from_str(line) else { return self.log(line) };
        let report = &mut self.0.lock().report;
        if let Ok(question) = Question::deserialize(&object) {
            report.question = Some(question);
            report.question_number += 1;
        } else if let Some(progress) = object["progress"].as_f64() {
            report.progress = Some(progress);
        } else {
            report.result = Some(object);
        }
    }

    fn finish(&self, outcome: Result<()>) {
        let state = &mut *self.0.lock();
        state.report.state = match outcome {
            Ok(()) => TaskState::Done,
            Err(_) if state.is_cancelled => TaskState::Cancelled,
            Err(error) => {
                state.report.error = Some(format!("{error:#}"));
                TaskState::Failed
            }
        };
    }
}

/// The task that runs, or else the last one.
#[derive(Default)]
pub(crate) struct Tasks(Mutex<Option<(Console, JoinHandle<()>)>>);

impl Tasks {
    pub(crate) fn start(&self, kind: &str, work: impl FnOnce(&Console) -> Result<()> + Send + 'static) -> Result<()> {
        let mut slot = self.0.lock();
        let last = slot.as_ref().map(|(console, _)| console.0.lock().report.clone());
        ensure!(
            last.as_ref().is_none_or(|last| last.state != TaskState::Running),
            "another task is running; let it finish, or cancel it"
        );
        let report = TaskReport {
            id: last.map_or(1, |last| last.id + 1),
            kind: kind.into(),
            state: TaskState::Running,
            log: VecDeque::new(),
            question: None,
            question_number: 0,
            progress: None,
            result: None,
            error: None,
        };
        let console = Console(Arc::new(Mutex::new(ConsoleState { report, answers: None, is_cancelled: false })));
        let own = console.clone();
        *slot = Some((console, std::thread::Builder::new().spawn(move || own.finish(work(&own)))?));
        Ok(())
    }

    fn console(&self) -> Option<Console> {
        self.0.lock().as_ref().map(|(console, _)| console.clone())
    }

    pub(crate) fn report(&self) -> Option<TaskReport> {
        Some(self.console()?.0.lock().report.clone())
    }

    pub(crate) fn answer(&self, question_number: u32, text: &str) -> Result<()> {
        ensure!(text.len() <= 40 && !text.contains(char::is_control), "an answer is one short line");
        let console = self.console().context("no task has asked anything")?;
        let ConsoleState { report, answers, .. } = &mut *console.0.lock();
        let is_open = report.question_number == question_number && report.question.take().is_some();
        let answers = answers.as_mut().filter(|_| is_open).context("that question has been answered already")?;
        Ok(writeln!(answers, "{text}")?)
    }

    pub(crate) fn cancel(&self) {
        if let Some(console) = self.console() {
            console.0.lock().is_cancelled = true;
        }
    }

    pub(crate) fn cancel_and_wait(&self) {
        self.cancel();
        if let Some((_, thread)) = self.0.lock().take() {
            thread.join().ok();
        }
    }
}
