//! The pictures on a topic of ROS 2, raw or compressed.
//!
//! Only a picture whose stamp is fresh and new gets through. Any other would reach the tracker, and so could steer.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use clutch_bus::ros2::{self, Declaration, Name, Node, Settings};
use clutch_bus::{Clock, MonotonicClock, Time};
use clutch_image::{Image, PixelFormat, PixelLayout};
use crossbeam_queue::ArrayQueue;

use super::{CameraError, Stream, StreamFrame};
use crate::ros::ImageMessage;

/// zenoh connects again by itself, so there is no use in opening this stream anew.
const STALL_TIMEOUT: Duration = Duration::from_secs(1 << 30);

pub(super) struct Ros2Stream {
    topic: Name,
    newest: Arc<ArrayQueue<ImageMessage>>,
    arrivals: Receiver<()>,
    image: Image,
    last_stamp: Time,
    is_refusing: bool,
    _subscriptions: [Declaration; 2],
    _node: Node,
}

impl Ros2Stream {
    pub(super) fn open(settings: &Settings, topic: &Name) -> Result<Self, CameraError> {
        let failed = |error: clutch_bus::BusError| CameraError::permanent(topic, error.to_string());
        let node = Node::join(settings, "clutch_camera").map_err(failed)?;
        let newest = Arc::new(ArrayQueue::new(1));
        let (announce, arrivals) = mpsc::sync_channel(1);
        let receive = {
            let newest = newest.clone();
            move |message| {
                newest.force_push(message);
                announce.try_send(()).ok();
            }
        };
        let receive_raw = receive.clone();
        let subscriptions = [
            node.subscribe(topic, move |image| receive_raw(ImageMessage::Raw(image))).map_err(failed)?,
            node.subscribe(topic, move |image| receive(ImageMessage::Compressed(image))).map_err(failed)?,
        ];
        tracing::info!("taking pictures from {topic}, through {}", settings.router);
        Ok(Self {
            topic: topic.clone(),
            newest,
            arrivals,
            image: Image::default(),
            last_stamp: Time::default(),
            is_refusing: false,
            _subscriptions: subscriptions,
            _node: node,
        })
    }

    /// Decodes a message, and gives its time of capture on our clock. It is `None` for a picture that came before.
    fn accept(&mut self, message: &ImageMessage) -> Result<Option<Time>, String> {
        let stamp = message.header().stamp;
        let captured = ros2::fresh_time(stamp).map_err(|stale| stale.to_string())?;
        if std::mem::replace(&mut self.last_stamp, stamp.into()) >= stamp.into() {
            return Ok(None);
        }
        message.decode(&mut self.image)?;
        Ok(Some(captured))
    }
}

impl Stream for Ros2Stream {
    fn name(&self) -> &str {
        self.topic.as_str()
    }

    fn stall_timeout(&self) -> Duration {
        STALL_TIMEOUT
    }

    fn next(&mut self, timeout: Duration) -> Result<Option<StreamFrame<'_>>, CameraError> {
        let deadline = MonotonicClock.now() + timeout;
        while MonotonicClock.now() < deadline {
            let Some(message) = self.newest.pop() else {
                self.arrivals.recv_timeout(deadline.since(MonotonicClock.now())).ok();
                continue;
            };
            match self.accept(&message) {
                Ok(None) => {}
                Ok(timestamp) => {
                    self.is_refusing = false;
                    let layout = Some(PixelLayout::packed(PixelFormat::Rgb, self.image.size()));
                    let bytes = self.image.pixels().as_flattened();
                    return Ok(Some(StreamFrame { layout, bytes, timestamp, is_damaged: false }));
                }
                Err(problem) if !self.is_refusing => {
                    self.is_refusing = true;
                    tracing::warn!("{}: {problem}", self.topic);
                }
                Err(_) => {}
            }
        }
        Ok(None)
    }
}
