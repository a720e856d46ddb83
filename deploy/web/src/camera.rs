//! The live picture. However many watch, the robot sends each frame once, and only the newest is kept.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use base64::Engine;
use clutch_bus::messages::{Sightings, Snapshot};
use clutch_bus::{Bus, BusError, SNAPSHOT, Subscriber};
use clutch_image::Size;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

/// An older frame is not shown, and a request waits this long for a new one.
const MAX_AGE: Duration = Duration::from_secs(1);
/// The camera may rest once nobody has asked for a frame for this long.
const MAX_UNWATCHED: Duration = Duration::from_secs(5);
const FLOOR_CELLS: Size = Size::new(96, 54);

pub(crate) struct Camera {
    bus: Bus,
    newest: watch::Sender<Option<Arc<Picture>>>,
    /// With the time of the last request.
    subscriber: Mutex<Option<(Subscriber, Instant)>>,
}

pub(crate) struct Picture {
    /// It grows, also when perception restarts.
    number: u64,
    received: Instant,
    snapshot: Snapshot,
    /// Made for the first viewer that asks.
    json: OnceLock<Bytes>,
}

impl Camera {
    pub(crate) fn new(bus: &Bus) -> Self {
        Self { bus: bus.clone(), newest: watch::Sender::new(None), subscriber: Mutex::default() }
    }

    /// The newest fresh frame, other than the one with this number. `None` if none comes.
    pub(crate) async fn next(&self, last: Option<u64>) -> Result<Option<Arc<Picture>>, BusError> {
        self.subscribe()?;
        let is_new = |picture: &Arc<Picture>| Some(picture.number) != last && picture.received.elapsed() < MAX_AGE;
        let mut pictures = self.newest.subscribe();
        let next = tokio::time::timeout(MAX_AGE, pictures.wait_for(|newest| newest.as_ref().is_some_and(is_new))).await;
        Ok(next.ok().and_then(|newest| newest.ok()?.clone()))
    }

    fn subscribe(&self) -> Result<(), BusError> {
        let mut slot = self.subscriber.lock();
        let newest = self.newest.clone();
        let receive = move |snapshot| {
            newest.send_modify(|newest| {
                let number = newest.as_ref().map_or(1, |last| last.number + 1);
                *newest = Some(Arc::new(Picture { number, received: Instant::now(), snapshot, json: OnceLock::new() }));
            });
        };
        let subscriber = match slot.take() {
            Some((subscriber, _)) => subscriber,
            None => self.bus.subscribe(&SNAPSHOT, receive)?,
        };
        *slot = Some((subscriber, Instant::now()));
        Ok(())
    }

    pub(crate) fn rest_if_unwatched(&self) {
        self.subscriber.lock().take_if(|(_, last_request)| last_request.elapsed() > MAX_UNWATCHED);
    }
}

impl Picture {
    pub(crate) fn to_json(&self) -> Bytes {
        self.json.get_or_init(|| self.describe().to_string().into()).clone()
    }

    fn describe(&self) -> Value {
        let Snapshot { visibility, image, eggs, hens, .. } = &self.snapshot;
        let boxes = |found: &Sightings| -> Value {
            found.sightings.iter().map(|one| json!({"bbox": one.bbox.map(f32::round), "score": one.score})).collect()
        };
        let floor = clutch_perception::floor_mask(&self.snapshot, FLOOR_CELLS)
            .map(|mask| json!({"width": FLOOR_CELLS.width, "height": FLOOR_CELLS.height, "runs": runs(mask.into_iter().map(i8::from))}));
        json!({
            "number": self.number,
            "sight": visibility.sight.to_string(),
            "jpeg": (!image.data.is_empty()).then(|| base64::prelude::BASE64_STANDARD.encode(&image.data)),
            "width": eggs.width,
            "height": eggs.height,
            "eggs": boxes(eggs),
            "hens": boxes(hens),
            "floor": floor,
        })
    }
}

/// Run-length encoding: each value, with how often it comes in a row.
pub(crate) fn runs(cells: impl IntoIterator<Item = i8>) -> Vec<(i8, usize)> {
    let cells: Vec<i8> = cells.into_iter().collect();
    cells.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())).collect()
}
