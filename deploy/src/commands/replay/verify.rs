//! `clutch replay --verify`: each frame's results against those that the robot recorded.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_bus::messages::{Sight, Sighting, Snapshot};
use clutch_perception::{Floor, Frame};
use clutch_picture::Bounds;
use clutch_recording::Setup;
use serde::Serialize;
use serde_json::json;

use super::play::Watcher;
use crate::journal::model_digest;
use crate::options::Options;
use crate::output::{self, printable};

/// Two boxes that overlap this much are one object, seen a little differently.
const SAME_OBJECT: f32 = 0.5;

/// The objects that the replay finds and the robot did not, and the other way round.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
struct Changes {
    eggs_gained: usize,
    eggs_lost: usize,
    hens_gained: usize,
    hens_lost: usize,
}

impl std::fmt::Display for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { eggs_gained, eggs_lost, hens_gained, hens_lost } = self;
        write!(f, "eggs +{eggs_gained} -{eggs_lost}, hens +{hens_gained} -{hens_lost}")
    }
}

pub struct Verification {
    input: PathBuf,
    /// Why a difference could come about; `None` if the user asked for another model or camera.
    suspects: Option<String>,
    /// What the network was run with for the first frame.
    network: (String, Option<f32>),
    json: bool,
    frames: u64,
    differing: u64,
    changes: Changes,
}

impl Verification {
    pub fn new(options: &Options, input: &Path, setup: Option<&Setup>, json: bool) -> Result<Self> {
        let name = input.display();
        let setup =
            setup.with_context(|| format!("{name} holds no results to verify; give a recording that Clutch made"))?;
        let (recorded, is_same_model) = (printable(&setup.model_sha256), model_digest(options)? == setup.model_sha256);
        ensure!(
            is_same_model || options.model.is_some(),
            "{name} was recorded with another model, whose SHA-256 is {recorded}; give its file with --model"
        );
        let config = options.config()?;
        let is_same_rig = config.rig.is_none_or(|rig| Some(rig) == setup.rig())
            && config.egg_score.or(setup.egg_score) == setup.egg_score;
        let suspects = printable(&format!("it was recorded by Clutch {} on {}", setup.clutch, setup.engine));
        let suspects = (is_same_model && is_same_rig).then_some(suspects);
        Ok(Self {
            input: input.into(),
            suspects,
            network: (setup.model_sha256.clone(), setup.egg_score),
            json,
            frames: 0,
            differing: 0,
            changes: Changes::default(),
        })
    }
}

/// The results of a frame that are not, to the last bit, what was recorded.
fn differences(frame: &Frame, recorded: &Snapshot) -> Vec<&'static str> {
    let parts = [
        ("eggs", frame.eggs == recorded.eggs.sightings),
        ("hens", frame.hens == recorded.hens.sightings),
        ("floor", frame.sight != Sight::Clear || frame.floor == Floor::from_grid(&recorded.floor)),
        ("tracks", frame.egg_tracks == recorded.tracks.eggs && frame.hen_tracks == recorded.tracks.hens),
    ];
    parts.into_iter().filter_map(|(name, is_same)| (!is_same).then_some(name)).collect()
}

fn missing_from(these: &[Sighting], those: &[Sighting]) -> usize {
    let is_among =
        |one: &Sighting| these.iter().any(|other| Bounds::from(one.bbox).iou(other.bbox.into()) >= SAME_OBJECT);
    those.iter().filter(|one| !is_among(one)).count()
}

impl Watcher for Verification {
    fn see(&mut self, frame: &Frame) -> Result<()> {
        let recorded = frame
            .original
            .as_deref()
            .with_context(|| format!("{} holds no results; verify Clutch's files alone", frame.name))?;
        let setup = Setup::from_json(&recorded.setup.data).map_err(anyhow::Error::msg)?;
        ensure!(
            (setup.model_sha256, setup.egg_score) == self.network,
            "{} was recorded with another model or egg score than the frames before it; verify each part alone, with --from and --to",
            frame.name
        );
        let (differences, eggs, hens) =
            (differences(frame, recorded), &recorded.eggs.sightings, &recorded.hens.sightings);
        let [eggs_gained, eggs_lost, hens_gained, hens_lost] =
            [(eggs, &frame.eggs), (&frame.eggs, eggs), (hens, &frame.hens), (&frame.hens, hens)]
                .map(|(a, b)| missing_from(a, b));
        let (changes, all) = (Changes { eggs_gained, eggs_lost, hens_gained, hens_lost }, &mut self.changes);
        (all.eggs_gained, all.eggs_lost) = (all.eggs_gained + eggs_gained, all.eggs_lost + eggs_lost);
        (all.hens_gained, all.hens_lost) = (all.hens_gained + hens_gained, all.hens_lost + hens_lost);
        (self.frames, self.differing) = (self.frames + 1, self.differing + u64::from(!differences.is_empty()));
        // Another model moves every box a little, and that is no news.
        if differences.is_empty() || self.suspects.is_none() && changes == Changes::default() {
            Ok(())
        } else if self.json {
            output::line(json!({"source": frame.name, "differs": differences, "changes": changes}))
        } else {
            output::line(format_args!("{}: other {}; {changes}", printable(&frame.name), differences.join(", ")))
        }
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { frames, differing, changes, .. } = *self;
        match (self.json, differing) {
            (true, _) => output::line(json!({"frames": frames, "identical": frames - differing, "changes": changes}))?,
            (false, 0) => output::line(format_args!("all {frames} frames are identical"))?,
            (false, _) => output::line(format_args!("{differing} of {frames} frames differ; in all, {changes}"))?,
        }
        let Some(suspects) = self.suspects.filter(|_| differing > 0) else { return Ok(()) };
        let remedy = "results are exact only within one version, on the cpu and cuda engines";
        anyhow::bail!("{} does not replay exactly; {suspects}, and {remedy}", self.input.display())
    }
}
