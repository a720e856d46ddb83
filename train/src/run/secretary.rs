//! Scoring and saving, on a copy of the last step's weights. So neither holds up the next step, and a checkpoint can be
//! written the moment that the run is interrupted.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use anyhow::Result;
use tch::Tensor;

use crate::checkpoint::{Checkpoint, State};
use crate::errand::Errand;
use crate::events::Events;
use crate::folder::{CHECKPOINT, CURVES, EVENTS, OVERLAYS, RunFolder};
use crate::job::Job;
use crate::{interruption, judge, log, plot};

pub struct Secretary<'a> {
    job: &'a Job<'a>,
    folder: &'a RunFolder,
    events: Events,
    /// Its tensors are replaced, and never changed. It alone has the verdicts and the best weights.
    latest: Mutex<Checkpoint>,
    /// Held while saving, so that an older checkpoint cannot overtake a newer.
    pen: Mutex<()>,
}

impl<'a> Secretary<'a> {
    pub fn new(job: &'a Job, folder: &'a RunFolder, checkpoint: &Checkpoint) -> Self {
        let latest = Checkpoint { optimiser: checkpoint.optimiser.map(Tensor::copy), ..checkpoint.shared() };
        Self {
            job,
            folder,
            events: Events::new(EVENTS.into(), checkpoint.state.step),
            latest: Mutex::new(latest),
            pen: Mutex::default(),
        }
    }

    fn latest(&self) -> MutexGuard<'_, Checkpoint> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_down(&self, Checkpoint { state, optimiser, .. }: &Checkpoint) {
        let (copy, latest) = (optimiser.map(Tensor::copy), &mut *self.latest());
        latest.state = State { verdicts: std::mem::take(&mut latest.state.verdicts), ..state.clone() };
        latest.optimiser = copy;
    }

    fn save(&self) -> Result<()> {
        let _pen = self.pen.lock();
        let checkpoint = self.latest().shared();
        self.folder.write(CHECKPOINT, &checkpoint.to_bytes(&self.job.examiner.graph)?)?;
        self.folder.write(CURVES, plot::curves(&checkpoint.state)?.as_bytes())?;
        self.events.write(self.folder)
    }

    /// It stays due while the last scoring takes its time, and across an interruption.
    fn is_judging_due(&self) -> bool {
        let state = &self.latest().state;
        state.last_judged() < state.step - state.step % state.recipe.judge_every
    }

    /// True if the weights are the best so far.
    fn judge(&self) -> Result<bool> {
        let Checkpoint { state: State { step, .. }, optimiser, .. } = self.latest().shared();
        let (verdict, overlays) = self.job.examiner.judge(&optimiser.average)?;
        self.events.verdict(step, &verdict, &overlays);
        let (line, is_best) = (format!("held out: {verdict}"), self.latest().note(step, verdict, &optimiser.average));
        log::say(line + if is_best { " (best so far)" } else { "" });
        if is_best {
            self.folder.write(OVERLAYS, &overlays.to_png())?;
        }
        Ok(is_best)
    }

    fn examine(&self) -> Result<()> {
        if !self.is_judging_due() {
            return Ok(());
        }
        let is_best = interruption::unless_given_up(self.judge())? == Some(true);
        self.save()?;
        let latest = self.latest().shared();
        if is_best && latest.state.done() < 1.0 { self.job.export_best(self.folder, &latest) } else { Ok(()) }
    }

    /// Scores the last step, and writes the model.
    pub fn conclude(&self) -> Result<()> {
        let state = self.latest().state.clone();
        if state.last_judged() < state.step || state.verdicts.is_empty() {
            self.judge()?;
        }
        self.latest().state.is_last = true;
        self.save()?;
        let last = self.latest().shared();
        self.job.export_best(self.folder, &last)
    }
}

/// A secretary with the threads that work for it.
pub struct Staff<'scope, 'a> {
    secretary: &'scope Secretary<'a>,
    saver: Errand<'scope>,
    /// `None` where the only rank computes on the CPU. Nothing would be gained there, and a run could not be repeated exactly.
    scorer: Option<Errand<'scope>>,
}

impl<'scope, 'a> Staff<'scope, 'a> {
    pub fn start(scope: &'scope Scope<'scope, '_>, secretary: &'scope Secretary<'a>) -> Self {
        let would_hold_up = !secretary.job.crew.is_alone() || secretary.job.device.is_cuda();
        let scorer = would_hold_up.then(|| Errand::start(scope, || secretary.examine()));
        Self { secretary, saver: Errand::start(scope, || secretary.save()), scorer }
    }

    pub fn events(&self) -> &Events {
        &self.secretary.events
    }

    /// Has all done that is due after a step. True if the scores have stopped rising.
    pub fn attend(&mut self, checkpoint: &Checkpoint, is_saving_due: bool) -> Result<bool> {
        self.secretary.take_down(checkpoint);
        if is_saving_due {
            self.saver.ask()?;
        }
        if self.secretary.is_judging_due() {
            self.scorer.as_mut().map_or_else(|| self.secretary.examine(), Errand::ask)?;
        }
        let scores: Vec<f64> =
            self.secretary.latest().state.verdicts.iter().map(|(_, verdict)| verdict.score).collect();
        Ok(judge::have_levelled(scores, self.secretary.job.arguments.patience))
    }

    /// Saves first, since time may be short. `last` is `None` if the run has failed in the middle of a step.
    pub fn finish(self, last: Option<&Checkpoint>) -> Result<()> {
        last.inspect(|checkpoint| self.secretary.take_down(checkpoint));
        self.secretary.save().and(self.saver.finish()).and(self.scorer.map_or(Ok(()), Errand::finish))
    }
}
