//! One network, trained by all ranks in step. The leader's `secretary` does the paperwork meanwhile.

mod secretary;

use std::time::Instant;

use anyhow::{Result, ensure};
use clutch_dataset::Composer;
use secretary::{Secretary, Staff};
use tch::{Kind, Tensor};

use crate::checkpoint::{Checkpoint, State};
use crate::events::Events;
use crate::folder::{CHECKPOINT, POPULATION, RunFolder, SAMPLES};
use crate::job::{Ending, Job};
use crate::net::to_vec;
use crate::trainer::{Overseer, Trainer};
use crate::{data, interruption, log};

pub fn train(job: &Job, trainer: &mut Trainer) -> Result<Ending> {
    let bytes = job.leader_s(|folder| open(job, folder, &trainer.composer))?;
    let name = job.arguments.out.join(CHECKPOINT).display().to_string();
    let mut checkpoint = job.load(&bytes, &name, &job.recipe)?;
    drop(bytes);
    let secretary = job.folder.map(|folder| Secretary::new(job, folder, &checkpoint));
    let ending = std::thread::scope(|scope| {
        let staff = secretary.as_ref().map(|secretary| Staff::start(scope, secretary));
        let mut council =
            Council { job, staff, first_step: checkpoint.state.step, lap: Instant::now(), ending: Ending::Done };
        let outcome = trainer.train(&mut checkpoint, &job.examiner, job.crew, &mut council);
        let outcome = outcome.and_then(|()| equalise(job, &mut checkpoint));
        // After a failure, the last whole step is saved as after an interruption.
        if outcome.is_err() || council.ending == Ending::Interrupted {
            interruption::raise();
        }
        let finished = council.staff.map_or(Ok(()), |staff| staff.finish(outcome.is_ok().then_some(&checkpoint)));
        outcome.and(finished).map(|()| council.ending)
    })?;
    job.say_why(ending);
    if !job.crew.is_alone() {
        log::say(format!("all {} ranks hold equal weights", job.crew.in_job.size));
    }
    secretary.filter(|_| ending != Ending::Interrupted).map_or(Ok(()), |secretary| secretary.conclude())?;
    Ok(ending)
}

/// The bytes of the checkpoint to go on from.
fn open(job: &Job, folder: &RunFolder, composer: &Composer) -> Result<Vec<u8>> {
    let name = folder.name_of(CHECKPOINT);
    ensure!(
        !folder.path_of(POPULATION).exists(),
        "{name} is from a population; give --population again, or choose another --out"
    );
    if let Some(bytes) = folder.read(CHECKPOINT)? {
        // One that never took a step has nothing to lose.
        if let state @ State { step: 1.., .. } = State::of(&bytes, &name)? {
            job.check_resumes(&name, &state, &state.recipe)?;
            let best = state.best().map(|(step, verdict)| format!("; the best so far is step {step}, {verdict}"));
            log::say(format!("resuming at step {}{}", state.step, best.unwrap_or_default()));
            return Ok(bytes);
        }
    }
    let bytes = job.begin(composer)?.to_bytes(&job.examiner.graph)?;
    folder.write(CHECKPOINT, &bytes)?;
    folder.write(SAMPLES, &data::sample_sheet(composer, &job.recipe)?.to_png()).map(|()| bytes)
}

/// What the ranks settle between two steps.
struct Council<'scope, 'a> {
    job: &'a Job<'a>,
    staff: Option<Staff<'scope, 'a>>,
    first_step: u64,
    lap: Instant,
    ending: Ending,
}

impl Overseer for Council<'_, '_> {
    fn goes_on(&mut self, checkpoint: &mut Checkpoint) -> Result<bool> {
        let step = checkpoint.state.step;
        let is_saving_due = step > self.first_step && step.is_multiple_of(self.job.recipe.checkpoint_every);
        if is_saving_due {
            equalise(self.job, checkpoint)?;
        }
        // The leader's clock is everybody's, since the learning rate may follow it.
        let mut news = [0.0, 0.0, 0.0];
        if let Some(staff) = &mut self.staff {
            news[1] = f32::from(staff.attend(checkpoint, is_saving_due)?);
            news[2] = std::mem::replace(&mut self.lap, Instant::now()).elapsed().as_secs_f32();
        }
        news[0] = f32::from(interruption::is_raised());
        self.job.crew.sum(&mut news)?;
        let [interrupted, levelled, seconds] = news;
        checkpoint.state.seconds += f64::from(seconds);
        let endings = [
            (interrupted > 0.0, Ending::Interrupted),
            (checkpoint.state.done() >= 1.0, Ending::Done),
            (levelled > 0.0, Ending::Levelled),
        ];
        Ok(endings.into_iter().find(|(has_come, _)| *has_come).map(|(_, ending)| self.ending = ending).is_none())
    }

    fn events(&self) -> Option<&Events> {
        self.staff.as_ref().map(Staff::events)
    }
}

/// Ranks on unlike processors round the same update differently. They then take the leader's state.
fn equalise(job: &Job, checkpoint: &mut Checkpoint) -> Result<()> {
    if job.crew.is_alone() {
        return Ok(());
    }
    let bytes_of = |tensor: &Tensor| to_vec::<u8>(&tensor.flatten(0, -1).view_dtype(Kind::Uint8));
    let sum = checkpoint.optimiser.weights.tensors().fold(0, |sum, one| crc32c::crc32c_append(sum, &bytes_of(one)));
    if let Some(rank) = job.crew.dissenter(sum.to_le_bytes())? {
        log::say(format!("rank {rank} had drifted from rank 0, whose weights all now take"));
        let bytes = job.leader_s(|_| checkpoint.to_bytes(&job.examiner.graph))?;
        checkpoint.optimiser = job.load(&bytes, CHECKPOINT, &job.recipe)?.optimiser;
    }
    Ok(())
}
