//! The way from the simulated camera to the perception node. A frame takes some ticks to arrive, as long as a real
//! camera and network would take.

use std::collections::VecDeque;
use std::sync::Arc;

use clutch_bus::messages::Sight;
use clutch_bus::{Clock, Time};
use clutch_image::Image;
use clutch_inference::Tensor;
use clutch_perception::{Capture, Frame, Source};
use parking_lot::Mutex;

use super::network_model::ModelledEngine;

/// What the camera took at one moment.
pub(super) struct CameraOutput {
    pub(super) image: Image,
    /// What the network would make of the image, if detections are modelled.
    pub(super) logits: Option<Tensor>,
}

struct InFlight {
    captured: Time,
    arrives: Time,
    /// The error says why the camera gives nothing.
    output: Result<CameraOutput, Sight>,
}

/// The simulator's end.
#[derive(Clone, Default)]
pub(super) struct CameraLink(Arc<Mutex<VecDeque<InFlight>>>);

impl CameraLink {
    /// Frames arrive in the order in which they were sent.
    pub(super) fn send(&self, output: Result<CameraOutput, Sight>, captured: Time, arrives: Time) {
        self.0.lock().push_back(InFlight { captured, arrives, output });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// The perception node's end. Modelled logits go to `engine` as their frame arrives.
    pub(super) fn source(&self, engine: ModelledEngine, clock: Arc<dyn Clock>) -> Box<dyn Source> {
        Box::new(LinkSource { link: self.clone(), engine, clock, delivered: 0 })
    }
}

struct LinkSource {
    link: CameraLink,
    engine: ModelledEngine,
    clock: Arc<dyn Clock>,
    delivered: u64,
}

impl Source for LinkSource {
    fn capture(&mut self, frame: &mut Frame) -> Capture {
        let now = self.clock.now();
        let Some(arrived) = self.link.0.lock().pop_front_if(|next| next.arrives <= now) else {
            return Capture::NotYet;
        };
        frame.captured = arrived.captured;
        frame.name = format!("coop_{:04}", self.delivered);
        self.delivered += 1;
        match arrived.output {
            Ok(CameraOutput { image, logits }) => {
                frame.image = image;
                if let Some(logits) = logits {
                    self.engine.set_next_output(logits);
                }
            }
            Err(sight) => frame.sight = sight,
        }
        Capture::Done
    }
}
