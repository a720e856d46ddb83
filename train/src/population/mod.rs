//! Population-based training: several networks with different `genes` are trained a round at a time, and after each
//! round the weak take over from the strong.
//!
//! Each rank trains one member at a time, by itself. After each such wave they swap what they made, so all hold the
//! whole `family`, and the result does not depend on their number. The leader keeps the `archive`, with its `tree`.

mod archive;
mod family;
mod genes;
mod tree;

use std::time::Instant;

use anyhow::{Result, ensure};
use archive::Archive;
use clutch_dataset::Composer;
use clutch_picture::Picture;
use family::Family;

use crate::checkpoint::{Checkpoint, State};
use crate::crew::{self, Crew};
use crate::errand::Errand;
use crate::folder::{CHECKPOINT, POPULATION, RunFolder, SAMPLES};
use crate::job::{Ending, Job};
use crate::recipe::Recipe;
use crate::trainer::{Overseer, Trainer};
use crate::{data, interruption, judge, log};

pub fn search(job: &Job, trainer: &mut Trainer, size: usize) -> Result<Ending> {
    let (ranks, rounds) = (job.crew.in_job.size, job.arguments.rounds);
    ensure!(
        ranks <= size,
        "{ranks} ranks for {size} members would leave some idle; raise --population, or start fewer"
    );
    ensure!(
        job.recipe.steps.is_none_or(|steps| steps >= rounds.into()),
        "{rounds} rounds need at least as many steps; lower --rounds"
    );
    let mut family =
        Family::from_bytes(&job.leader_s(|folder| open(job, folder, &trainer.composer, size))?, POPULATION)?;
    let archive = job.folder.map(|folder| Archive::new(job, folder, &family)).transpose()?;
    let ending = std::thread::scope(|scope| {
        let mut clerk = archive.as_ref().map(|archive| (archive, Errand::start(scope, || archive.save())));
        let ending = loop {
            let waiting: Vec<usize> = (0..size).filter(|&member| family.turns()[member].score.is_none()).collect();
            if !waiting.is_empty() {
                let is_interrupted = wave(job, trainer, &mut family, &waiting, archive.as_ref())?;
                clerk.iter_mut().try_for_each(|(archive, errand)| (archive.take_down(&family), errand.ask()).1)?;
                if is_interrupted {
                    break Ending::Interrupted;
                }
            } else if family.rounds.len() >= rounds.into() {
                break Ending::Done;
            } else if judge::have_levelled(family.peaks(), job.arguments.patience) {
                break Ending::Levelled;
            } else {
                family.begin_round();
                for (member, turn) in family.turns().iter().enumerate().filter(|(member, turn)| turn.parent != *member)
                {
                    log::say(format!(
                        "member {member} takes over from member {}, with a rate of {:.2e}",
                        turn.parent, turn.recipe.rate
                    ));
                }
            }
        };
        clerk.map_or(Ok(()), |(_, errand)| errand.finish()).map(|()| ending)
    })?;
    job.say_why(ending);
    if let Some((round, member, score)) = family.best() {
        log::say(format!("the best is member {member} after round {}, with a score of {score:.3}", round + 1));
    }
    archive.filter(|_| ending != Ending::Interrupted).map_or(Ok(()), |archive| archive.conclude(&family))?;
    Ok(ending)
}

/// The bytes of the family to go on from.
fn open(job: &Job, folder: &RunFolder, composer: &Composer, size: usize) -> Result<Vec<u8>> {
    let name = folder.name_of(POPULATION);
    if let Some(bytes) = folder.read(POPULATION)? {
        let family = Family::from_bytes(&bytes, &name)?;
        job.check_resumes(&name, &State::of(&family.champion, &name)?, &family.recipe)?;
        ensure!(
            family.members.len() == size,
            "{name} has {} members; give that --population, or choose another --out",
            family.members.len()
        );
        log::say(format!("resuming in round {}", family.rounds.len()));
        return Ok(bytes);
    }
    ensure!(
        !folder.path_of(CHECKPOINT).exists(),
        "{} is from a single run; choose another --out",
        folder.name_of(CHECKPOINT)
    );
    let bytes =
        Family::new(&job.recipe, size, job.begin(composer)?.to_bytes(&job.examiner.graph)?.into()).to_bytes()?;
    folder.write(POPULATION, &bytes)?;
    folder.write(SAMPLES, &data::sample_sheet(composer, &job.recipe)?.to_png()).map(|()| bytes)
}

/// Gives each rank one of the `waiting` members for its turn. True if that was cut short.
fn wave(
    job: &Job,
    trainer: &mut Trainer,
    family: &mut Family,
    waiting: &[usize],
    archive: Option<&Archive>,
) -> Result<bool> {
    let (size, round, seat) = (family.members.len(), family.rounds.len(), job.crew.in_job);
    let [waves, waves_left] = [size, waiting.len()].map(|members| members.div_ceil(seat.size) as f64);
    let span = [round - 1, round].map(|rounds| rounds as f64 / f64::from(job.arguments.rounds));
    let mut timer =
        Timer { crew: job.crew, span, waves: [waves - waves_left, waves], lap: Instant::now(), is_interrupted: false };
    let (mut bytes, mut overlays) = (Vec::new(), Vec::new());
    if let Some(&member) = waiting.get(seat.rank) {
        let Recipe { steps, minutes, checkpoint_every, .. } = job.recipe;
        let recipe = Recipe {
            steps,
            minutes: minutes.map(|minutes| minutes / waves),
            checkpoint_every,
            ..family.turns()[member].recipe.clone()
        };
        let mut checkpoint = job.load(&family.members[member], POPULATION, &recipe)?;
        trainer.train(&mut checkpoint, &job.examiner, &Crew::alone(), &mut timer)?;
        timer.wait_for_others()?;
        let weights = checkpoint.optimiser.average.map(tch::Tensor::shallow_clone);
        if let Some((verdict, sheet)) =
            interruption::unless_given_up(crew::with_progress_due(|| job.examiner.judge(&weights)))?
        {
            checkpoint.note(checkpoint.state.step, verdict, &weights);
            overlays = sheet.to_jpeg(92).unwrap_or_default();
        }
        checkpoint.state.seconds += timer.lap.elapsed().as_secs_f64();
        bytes = checkpoint.to_bytes(&job.examiner.graph)?;
    } else {
        timer.wait_for_others()?;
    }

    for ((&member, bytes), overlays) in waiting.iter().zip(job.crew.gather(bytes)?).zip(job.crew.gather(overlays)?) {
        let state = State::of(&bytes, POPULATION)?;
        family.members[member] = bytes.into();
        let Some((_, verdict)) = state.verdicts.last().filter(|_| !overlays.is_empty()) else { continue };
        let is_champion = family.score(member, verdict.score);
        log::say(format!(
            "round {round}, member {member}: {verdict}{}",
            if is_champion { " (best so far)" } else { "" }
        ));
        if let Some(archive) = archive {
            archive.take_down(family);
            archive.note_turn(member, &state, Picture::decode(&overlays, "the overlays")?, is_champion);
        }
    }
    timer.confer(false).map(|_| timer.is_interrupted)
}

/// Ends a member's turn; and every member's, if any rank is interrupted.
struct Timer<'a> {
    crew: &'a Crew,
    /// The shares of a member's run at which the turn begins and ends.
    span: [f64; 2],
    /// Of this round: those that are over, and all.
    waves: [f64; 2],
    lap: Instant,
    is_interrupted: bool,
}

impl Timer<'_> {
    /// Whether any rank has steps left.
    fn confer(&mut self, has_steps_left: bool) -> Result<bool> {
        let mut news = [has_steps_left, interruption::is_raised()].map(f32::from);
        self.crew.sum(&mut news)?;
        self.is_interrupted = news[1] > 0.0;
        if self.is_interrupted {
            interruption::raise();
        }
        Ok(news[0] > 0.0 && !self.is_interrupted)
    }

    fn wait_for_others(&mut self) -> Result<()> {
        while !self.is_interrupted && self.confer(false)? {}
        Ok(())
    }
}

impl Overseer for Timer<'_> {
    fn goes_on(&mut self, Checkpoint { state, .. }: &mut Checkpoint) -> Result<bool> {
        state.seconds += std::mem::replace(&mut self.lap, Instant::now()).elapsed().as_secs_f64();
        Ok(state.done() < self.span[1] && self.confer(true)?)
    }

    fn overall(&self, done: f64) -> f64 {
        let ([from, to], [over, all]) = (self.span, self.waves);
        from + ((to - from) * over + (done - from).clamp(0.0, to - from)) / all
    }
}
