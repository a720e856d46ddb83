//! Labelling by a tap: the model outlines what it is unsure of, and a person says what each thing is.

use clutch_image::{Image, Size};
use clutch_inference::{Class, Detections, Detector, EngineError};
use serde::{Deserialize, Serialize};

use super::MIN_SCORE;
use super::candidate::{Polygon, UNCERTAIN_MARGIN};
use super::files::labelme;
use crate::{CHICKEN, EGG};

/// What an outlined thing is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// An egg.
    Egg,
    /// A hen.
    Hen,
    /// Anything else.
    Neither,
}

/// One thing that the model has outlined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewObject {
    /// In pixels.
    pub outline: Vec<[f32; 2]>,
    /// What the model took it for.
    pub guess: Mark,
    /// From 0 to 1.
    pub score: f32,
    /// Whether that score is too low to learn from without a mark.
    pub unsure: bool,
    /// What a person has said that it is.
    pub mark: Option<Mark>,
}

/// The things in one picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The picture's width, in pixels.
    pub width: usize,
    /// Its height.
    pub height: usize,
    /// Best score first.
    pub objects: Vec<ReviewObject>,
}

impl Review {
    /// Whether a person has marked anything.
    pub fn is_marked(&self) -> bool {
        self.objects.iter().any(|object| object.mark.is_some())
    }

    /// A LabelMe file for the photo of this name. What is unsure and unmarked is ignored in training. The outlines are
    /// the model's, so the file counts as model-labelled.
    pub fn to_labelme(&self, photo: &str) -> String {
        let to_polygon = |object: &ReviewObject| {
            let class = match object.mark.or((!object.unsure).then_some(object.guess)) {
                Some(Mark::Neither) => return None,
                Some(Mark::Egg) => Some(0),
                Some(Mark::Hen) => Some(1),
                None => None,
            };
            Some(Polygon { class, points: object.outline.clone() })
        };
        let polygons: Vec<Polygon> = self.objects.iter().filter_map(to_polygon).collect();
        labelme(photo, Size::new(self.width, self.height), &polygons, &[EGG, CHICKEN]).to_string()
    }
}

/// Finds the things that a model is unsure of.
pub struct Reviewer {
    detector: Detector,
    /// With the thresholds that the robot uses.
    classes: Vec<Class>,
    detections: Detections,
}

impl Reviewer {
    /// A score counts as unsure if it is near or below the detector's own threshold.
    pub fn new(mut detector: Detector) -> Self {
        let classes = detector.classes().to_vec();
        classes.iter().for_each(|class| detector.set_threshold(&class.name, MIN_SCORE.min(class.threshold)));
        Self { detector, classes, detections: Detections::default() }
    }

    /// `None` if the model is sure of all that it sees.
    pub fn review(&mut self, image: &Image) -> Result<Option<Review>, EngineError> {
        self.detector.detect(image, &mut self.detections)?;
        let mut objects = Vec::new();
        for instance in self.detections.instances() {
            let class = &self.classes[instance.class];
            let guess = match class.name.as_str() {
                EGG => Mark::Egg,
                CHICKEN => Mark::Hen,
                _ => continue,
            };
            let outline = self.detections.polygon(instance).into_iter().map(|point| point.map(f32::round)).collect();
            let unsure = instance.score < class.threshold + UNCERTAIN_MARGIN / 2.0;
            objects.push(ReviewObject { outline, guess, score: instance.score, unsure, mark: None });
        }
        let Size { width, height } = image.size();
        Ok(objects.iter().any(|object| object.unsure).then_some(Review { width, height, objects }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::IGNORE_LABEL;

    #[test]
    fn a_mark_overrules_the_model_and_what_is_unsure_and_unmarked_is_ignored() {
        let outline = vec![[0.0, 0.0], [9.0, 0.0], [0.0, 9.0]];
        let object =
            |unsure, mark| ReviewObject { outline: outline.clone(), guess: Mark::Egg, score: 0.5, unsure, mark };
        let objects = vec![
            object(false, None),
            object(true, None),
            object(false, Some(Mark::Neither)),
            object(true, Some(Mark::Hen)),
        ];
        let file: Value = serde_json::from_str(&Review { width: 20, height: 10, objects }.to_labelme("a.jpg")).unwrap();
        let labels: Value = file["shapes"].as_array().unwrap().iter().map(|shape| shape["label"].clone()).collect();
        assert_eq!(labels, json!([EGG, IGNORE_LABEL, CHICKEN]));
    }
}
