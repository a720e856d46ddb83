//! Changing the model under a running robot. A thread watches the shelf and makes the next detector ready, so the
//! pipeline never waits for it; and whatever goes wrong, the robot keeps the model that it has.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::{Result, ensure};
use clutch_network::{AnyModel, Class, Detector, Model};
use clutch_perception::{Frame, Pipeline};
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::options::Options;
use crate::output::printable;
use crate::shelf::{BUNDLED, Shelf};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A model's name and digest.
type Label = (String, String);

pub struct Successor {
    ready: Receiver<(Label, Detector)>,
    /// Of each detector that was offered, from number 1 on.
    offered: Vec<Label>,
    /// The number of the last frame's.
    current: u64,
    /// Dropping it ends the thread.
    _leash: Sender<()>,
}

impl Successor {
    /// For a robot that began with the model of this digest. One that was given with `--model` has no successor.
    pub fn watch(options: &Options, config: &Config, digest: &str, classes: &[Class]) -> Result<Self> {
        let ((hand_over, ready), (leash, held)) = (channel(), channel());
        let (engine, egg_score, classes, mut last) =
            (options.engine.clone(), config.egg_score, classes.to_vec(), Ok(digest.to_owned()));
        let prepare = move |shelf: &Shelf| {
            let file = shelf.file_of(&shelf.in_use().sha256);
            let model = file.map_or_else(|| Ok(AnyModel::Own(Model::bundled())), |file| AnyModel::read(&file))?;
            let detector = engine.detector_for(&model, egg_score)?;
            let names = |classes: &[Class]| classes.iter().map(|class| class.name.clone()).collect::<Vec<_>>();
            ensure!(names(detector.classes()) == names(&classes), "the new one has other classes; restart to use it");
            Ok(detector)
        };
        let watch = move || {
            let bundled = format!("{:x}", Sha256::digest(Model::bundled_file()));
            while held.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                let shelf = Shelf::open();
                let digest = |shelf: &Shelf| shelf.in_use().sha256.replace(BUNDLED, &bundled);
                let now = shelf.as_ref().map(digest).map_err(ToString::to_string);
                if std::mem::replace(&mut last, now) != last {
                    match shelf.and_then(|shelf| Ok(((shelf.in_use().name.clone(), digest(&shelf)), prepare(&shelf)?)))
                    {
                        Ok(next) => drop(hand_over.send(next)),
                        Err(error) => tracing::error!("keeping the old model: {error:#}"),
                    }
                }
            }
        };
        if options.model.is_none() {
            std::thread::Builder::new().name("successor".into()).spawn(watch)?;
        }
        Ok(Self { ready, offered: Vec::new(), current: 0, _leash: leash })
    }

    pub fn offer_to(&mut self, pipeline: &Pipeline) {
        if let Ok((label, detector)) = self.ready.try_recv() {
            self.offered.push(label);
            pipeline.exchange_detector(self.offered.len() as u64, detector);
        }
    }

    /// The new model's digest, if this is its first frame.
    pub fn first_at(&mut self, frame: &Frame) -> Option<String> {
        let is_first = std::mem::replace(&mut self.current, frame.detector) != frame.detector;
        let (name, digest) = self.offered.get((frame.detector as usize).checked_sub(1)?).filter(|_| is_first)?;
        tracing::info!("model: {}, from frame {} on", printable(name), frame.sequence);
        Some(digest.clone())
    }
}
