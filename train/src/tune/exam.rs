//! Comparing the old and the new model on what neither was tuned on, in the robot's own integer engine.

use std::num::NonZeroUsize;

use anyhow::Result;
use clutch_dataset::{CHICKEN, Composer, Entry, Figures, Labelled, Mask, Region, Scorecard};
use clutch_network::{Detections, Detector, Instructions, Model, Threaded};
use clutch_picture::{Picture, Size};

use super::material::Workshop;
use super::syllabus::Syllabus;
use crate::judge::{ClassVerdict, Verdict};

/// The stream of the exam's scenes. No lesson's seed comes near it by chance.
const SEED: u64 = 0xE4A3_5EED;
const PASTED_SCENES: u64 = 20;
const DRAWN_SCENES: u64 = 32;
/// The curves are measured on so many photos.
const GLANCED_AT: usize = 16;
/// The old model's hens count as hens from this score up.
const SURE_HEN: f32 = 0.7;
/// How far F1 may fall by chance on the owner's photos; and it, or the share of hens seen, on drawn scenes.
const NOISE: f64 = 0.02;
const DRAWN_NOISE: f64 = 0.06;
const SHOWN_OF_EACH: usize = 8;
const TILE: Size = Size::new(480, 360);

#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The owner's labels, or eggs pasted into the owner's frames.
    Labels,
    /// Where the owner labelled no hens: those that the old model is sure of.
    OldHens,
    /// Drawn scenes of other coops. They show what was forgotten.
    Drawings,
}

/// Photos, and the classes that are judged on them.
struct Paper {
    name: String,
    basis: Basis,
    judged: Vec<usize>,
    photos: Vec<Entry>,
}

pub struct Exam {
    papers: Vec<Paper>,
    classes: Vec<String>,
}

/// One class on one paper.
pub struct Row {
    pub paper: String,
    pub class: String,
    pub basis: Basis,
    pub old: Figures,
    pub new: Figures,
}

pub struct Results {
    pub rows: Vec<Row>,
    /// A photo's name, and as JPEG files its labels, the old model's results and the new one's.
    pub pictures: Vec<(String, [Vec<u8>; 3])>,
}

pub fn detector(model: &Model) -> Result<Detector> {
    Ok(Detector::new(model, Box::new(Threaded::new(model, Instructions::best(), NonZeroUsize::MIN)?)))
}

impl Exam {
    pub fn new(syllabus: &Syllabus, workshop: &Workshop, old: &Model) -> Result<Self> {
        let scenes = |composer: &Composer, count: u64, name: &str| -> Result<Vec<Entry>> {
            (0..count)
                .map(|at| workshop.keep(&composer.scene(SEED, at, old.input_size())?.into(), name.as_ref()))
                .collect()
        };
        let (mut papers, all) = (Vec::new(), || 0..syllabus.classes.len());
        for lesson in &syllabus.lessons {
            let real: Vec<Entry> = lesson.held_back.iter().map(|photo| photo.entry.clone()).collect();
            let pasted =
                lesson.paster.as_ref().map(|paster| scenes(paster, PASTED_SCENES, "with pasted eggs")).transpose()?;
            let (name, judged) = (lesson.name.clone(), all().filter(|&class| lesson.taught[class]).collect());
            papers.push(Paper {
                name,
                basis: Basis::Labels,
                judged,
                photos: [real.clone(), pasted.unwrap_or_default()].concat(),
            });
            if let Some(hen) = workshop.class_named(CHICKEN).filter(|&hen| !lesson.taught[hen]) {
                let (name, photos) =
                    (format!("{}, the old model's hens", lesson.name), with_old_hens(&real, hen, old)?);
                papers.push(Paper { name, basis: Basis::OldHens, judged: vec![hen], photos });
            }
        }
        let photos = scenes(&syllabus.rehearsal, DRAWN_SCENES, "drawn")?;
        papers.push(Paper { name: "drawn scenes".into(), basis: Basis::Drawings, judged: all().collect(), photos });
        Ok(Self { papers, classes: syllabus.classes.clone() })
    }

    fn card(&self) -> Scorecard {
        Scorecard::new(&self.classes, self.classes.iter().map(String::as_str))
    }

    /// A quick score on some of the first lesson's photos, for the curves.
    pub fn glance_at(&self, model: &Model) -> Result<Verdict> {
        let (Paper { photos, judged, .. }, mut card, mut detector) = (&self.papers[0], self.card(), detector(model)?);
        for entry in photos.iter().step_by(photos.len().div_ceil(GLANCED_AT)) {
            mark(&entry.load()?, &mut detector, &mut card)?;
        }
        let verdict = |&class: &usize| {
            let (Figures { f1, iou, .. }, threshold) = (card.overall(class), model.metadata().classes[class].threshold);
            ClassVerdict { name: self.classes[class].clone(), threshold, f1, iou }
        };
        let classes: Vec<_> = judged.iter().map(verdict).collect();
        Ok(Verdict {
            score: classes.iter().map(|class| class.f1 + class.iou).sum::<f64>() / (2 * classes.len()) as f64,
            classes,
        })
    }

    pub fn compare(&self, old: &Model, new: &Model) -> Result<Results> {
        let (mut detectors, mut results) =
            ([detector(old)?, detector(new)?], Results { rows: Vec::new(), pictures: Vec::new() });
        for Paper { name, basis, judged, photos } in &self.papers {
            let (mut cards, mut shown) = ([self.card(), self.card()], Vec::new());
            for entry in photos {
                let photo = entry.load()?;
                let found =
                    [mark(&photo, &mut detectors[0], &mut cards[0])?, mark(&photo, &mut detectors[1], &mut cards[1])?];
                let [before, after] = found.each_ref().map(|found| {
                    let mut tile = photo.picture.fitted(TILE);
                    found.draw_on(&mut tile);
                    tile
                });
                let tiles =
                    [photo.overlay(TILE), before, after].map(|tile: Picture| tile.to_jpeg(80).unwrap_or_default());
                let change = found[0].instances().len().abs_diff(found[1].instances().len());
                shown.extend((*basis == Basis::Labels).then(|| (change, (entry.source.clone(), tiles))));
            }
            shown.sort_by_key(|(change, _)| std::cmp::Reverse(*change));
            results.pictures.extend(shown.into_iter().take(SHOWN_OF_EACH).map(|(_, pictures)| pictures));
            let row = |&class: &usize| {
                let [old, new] = cards.each_ref().map(|card| card.overall(class));
                Row { paper: name.clone(), class: self.classes[class].clone(), basis: *basis, old, new }
            };
            results.rows.extend(judged.iter().map(row).filter(|row| row.old.objects > 0));
        }
        Ok(results)
    }
}

fn mark(photo: &Labelled, detector: &mut Detector, card: &mut Scorecard) -> Result<Detections> {
    let mut found = Detections::default();
    detector.detect(&photo.picture, &mut found)?;
    let reports: Vec<_> = found.instances().iter().map(|one| (one.class, one.bounds, one.score)).collect();
    card.add("", photo, &reports, &found.mask(found.size()));
    Ok(found)
}

fn with_old_hens(photos: &[Entry], hen: usize, old: &Model) -> Result<Vec<Entry>> {
    let (mut detector, mut found) = (detector(old)?, Detections::default());
    detector.set_threshold(CHICKEN, SURE_HEN);
    let relabelled = |entry: &Entry| {
        detector.detect(&entry.load()?.picture, &mut found)?;
        let hens = Mask::select(&found.mask(found.size()), found.size().width, |&mark| usize::from(mark) == hen + 1);
        let regions: Vec<_> = hens.parts().into_iter().map(|one| Region::new(Some(hen), false, one)).collect();
        Ok(Entry::drawn(entry.photo.clone(), entry.source.clone(), &regions))
    };
    photos.iter().map(relabelled).collect()
}

impl Row {
    /// What it is judged by, in the old model and the new. Hens overlap, so it is whether they are seen, not counted.
    pub fn measure(&self) -> (&'static str, [f64; 2]) {
        match self.class.as_str() {
            CHICKEN => ("share seen", [self.old.large_recall, self.new.large_recall]),
            _ => ("F1", [self.old.f1, self.new.f1]),
        }
    }

    pub fn is_worse(&self) -> bool {
        let (_, [old, new]) = self.measure();
        let allowed = match (self.basis, self.class.as_str()) {
            (Basis::Drawings, _) => DRAWN_NOISE,
            (_, CHICKEN) => 0.0,
            _ => NOISE,
        };
        new < old - allowed
    }
}

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (measure, [old, new]) = self.measure();
        write!(f, "{}: {} {measure} from {old:.3} to {new:.3}, of {}", self.paper, self.class, self.old.objects)
    }
}

impl Results {
    /// Why the new model should not be used.
    pub fn objections(&self) -> Vec<String> {
        self.rows.iter().filter(|row| row.is_worse()).map(Row::to_string).collect()
    }
}
