//! Judging a model's results against labels, for each class and each source.

use std::collections::BTreeMap;

use clutch_picture::Bounds;
use serde::Serialize;

use crate::Labelled;
use crate::classes::is_same_class;

/// A report finds an object when their boxes overlap this much.
const MATCHING_IOU: f32 = 0.5;
/// A source with fewer objects of a class says too little to count in that class's mean F1.
const MIN_OBJECTS_PER_SOURCE: usize = 10;
/// An object that fills this share of its photo is large.
const LARGE_SHARE: f64 = 0.01;

/// The results for one class, over some photos.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// Photos judged.
    pub photos: usize,
    /// Labelled objects in them.
    pub objects: usize,
    /// The share of reports that found an object.
    pub precision: f64,
    /// The share of objects that were found.
    pub recall: f64,
    /// Their harmonic mean. Over several sources it is the mean of theirs, so that a crowded one hides no other.
    pub f1: f64,
    /// Pixels both labelled and marked, over pixels either labelled or marked.
    pub iou: f64,
    /// The share of large objects that have at least half of their pixels marked.
    pub large_recall: f64,
    /// Reports per photo, among the photos with nothing of this class.
    pub false_per_empty_photo: f64,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    photos: usize,
    objects: usize,
    /// The score of each report that counts, and whether it found an object.
    reports: Vec<(f32, bool)>,
    pixels_both: usize,
    pixels_either: usize,
    large: usize,
    large_seen: usize,
    empty_photos: usize,
    empty_reports: usize,
}

impl Tally {
    fn merge(mut self, other: &Self) -> Self {
        self.photos += other.photos;
        self.objects += other.objects;
        self.reports.extend(&other.reports);
        self.pixels_both += other.pixels_both;
        self.pixels_either += other.pixels_either;
        self.large += other.large;
        self.large_seen += other.large_seen;
        self.empty_photos += other.empty_photos;
        self.empty_reports += other.empty_reports;
        self
    }

    /// Precision, recall and F1 count only the reports that reach `threshold`.
    fn figures(&self, threshold: f32) -> Figures {
        let ratio = |part: usize, whole: usize| if whole == 0 { 0.0 } else { part as f64 / whole as f64 };
        let reports = || self.reports.iter().filter(|(score, _)| *score >= threshold);
        let (reported, found) = (reports().count(), reports().filter(|(_, found)| *found).count());
        Figures {
            photos: self.photos,
            objects: self.objects,
            precision: ratio(found, reported),
            recall: ratio(found, self.objects),
            f1: ratio(2 * found, reported + self.objects),
            iou: ratio(self.pixels_both, self.pixels_either),
            large_recall: ratio(self.large_seen, self.large),
            false_per_empty_photo: ratio(self.empty_reports, self.empty_photos),
        }
    }

    /// Matches reports to objects one to one, best score first.
    fn count_reports(&mut self, photo: &Labelled, class: usize, mut reports: Vec<(Bounds, f32)>) {
        let size = photo.picture.size();
        let objects = photo.regions.iter().filter(|region| region.is_instance_of(class));
        let mut unmatched: Vec<Bounds> = objects.map(|region| region.bounds).collect();
        self.objects = unmatched.len();
        let ignored = photo.coverage(|region| region.ignore && region.class.is_none_or(|of| of == class));
        let mostly_ignored = |bounds: Bounds| {
            let [x, y, width, height] = <[f32; 4]>::from(bounds).map(|value| value.round_ties_even() as usize);
            let (columns, rows) = (x..(x + width).min(size.width), y..(y + height).min(size.height));
            let inside = rows.clone().flat_map(|y| columns.clone().map(move |x| y * size.width + x));
            let count = inside.filter(|&at| ignored[at]).count();
            count > 0 && 2 * count >= columns.len() * rows.len()
        };
        reports.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (bounds, score) in reports {
            let overlaps = unmatched.iter().map(|object| object.iou(bounds)).enumerate();
            match overlaps.rev().max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((best, overlap)) if overlap >= MATCHING_IOU => {
                    unmatched.remove(best);
                    self.reports.push((score, true));
                }
                _ if mostly_ignored(bounds) => {}
                _ => self.reports.push((score, false)),
            }
        }
        if photo.regions.iter().all(|region| region.class != Some(class)) {
            (self.empty_photos, self.empty_reports) = (1, self.reports.len());
        }
    }

    fn count_pixels(&mut self, photo: &Labelled, class: usize, ignored: &[bool], marked: impl Fn(usize) -> bool) {
        let size = photo.picture.size();
        let labelled = photo.coverage(|region| region.class == Some(class));
        for at in (0..size.area()).filter(|&at| !ignored[at]) {
            self.pixels_both += usize::from(labelled[at] && marked(at));
            self.pixels_either += usize::from(labelled[at] || marked(at));
        }
        for mask in photo.regions.iter().filter(|region| region.is_instance_of(class)).map(|region| &region.mask) {
            if mask.area() as f64 >= LARGE_SHARE * size.area() as f64 {
                self.large += 1;
                self.large_seen +=
                    usize::from(2 * mask.pixels().filter(|(x, y)| marked(y * size.width + x)).count() >= mask.area());
            }
        }
    }
}

/// Collects a model's results on labelled photos.
#[derive(Clone, Debug)]
pub struct Scorecard {
    /// For each of the set's classes, the model's class of the same name.
    model_class: Vec<Option<usize>>,
    by_source: BTreeMap<String, Vec<Tally>>,
}

impl Scorecard {
    /// An empty card. Classes are matched by name, and are numbered as the set numbers them.
    pub fn new<'a>(set_classes: &[String], model_classes: impl Iterator<Item = &'a str> + Clone) -> Self {
        let find = |name: &String| model_classes.clone().position(|known| is_same_class(known, name));
        Self { model_class: set_classes.iter().map(find).collect(), by_source: BTreeMap::new() }
    }

    /// Judges one photo. Each report is the model's class, a box and a score; `marks` holds for each
    /// pixel the model's class plus one, or 0.
    pub fn add(&mut self, source: &str, photo: &Labelled, reports: &[(usize, Bounds, f32)], marks: &[u8]) {
        let tallies =
            self.by_source.entry(source.into()).or_insert_with(|| vec![Tally::default(); self.model_class.len()]);
        let ignored = photo.coverage(|region| region.ignore);
        for (class, (sum, &model_class)) in tallies.iter_mut().zip(&self.model_class).enumerate() {
            let mut tally = Tally { photos: 1, ..Tally::default() };
            let of_class = reports.iter().filter(|report| Some(report.0) == model_class);
            tally.count_reports(photo, class, of_class.map(|&(_, bounds, score)| (bounds, score)).collect());
            tally.count_pixels(photo, class, &ignored, |at| {
                usize::from(marks[at]).checked_sub(1).is_some_and(|mark| Some(mark) == model_class)
            });
            *sum = std::mem::take(sum).merge(&tally);
        }
    }

    /// The figures of one class for each source.
    pub fn by_source(&self, class: usize) -> impl Iterator<Item = (&str, Figures)> {
        self.by_source.iter().map(move |(source, tallies)| (source.as_str(), tallies[class].figures(0.0)))
    }

    /// The figures of one class over all sources.
    pub fn overall(&self, class: usize) -> Figures {
        let tallies = || self.by_source.values().map(|tallies| &tallies[class]);
        let pooled = tallies().fold(Tally::default(), Tally::merge).figures(0.0);
        let scores: Vec<f64> = tallies()
            .filter(|tally| tally.objects >= MIN_OBJECTS_PER_SOURCE)
            .map(|tally| tally.figures(0.0).f1)
            .collect();
        Figures {
            f1: if scores.is_empty() { pooled.f1 } else { scores.iter().sum::<f64>() / scores.len() as f64 },
            ..pooled
        }
    }

    /// The F1 of one class over all photos together, had the model reported only from `threshold` up.
    pub fn pooled_f1(&self, class: usize, threshold: f32) -> f64 {
        self.by_source
            .values()
            .map(|tallies| &tallies[class])
            .fold(Tally::default(), Tally::merge)
            .figures(threshold)
            .f1
    }
}
