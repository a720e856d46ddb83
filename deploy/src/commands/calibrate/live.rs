//! The live camera of a calibration, and views of the board from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use clutch_bus::{Bus, Clock, MonotonicClock};
use clutch_image::Image;
use clutch_perception::calibration::{BoardView, Chessboard};
use clutch_perception::{CameraSettings, Frame, LiveCamera, PreviewPublisher, Setup, Source};

use crate::config;
use crate::options::Options;

/// A board that has moved less than this share of the image's width between two frames is not blurred.
const MAX_MOVEMENT: f64 = 0.003;

/// A camera whose pictures the page and `clutch view` can show, although perception does not run.
pub struct WatchedCamera {
    camera: LiveCamera,
    previews: PreviewPublisher,
    _bus: Bus,
}

impl WatchedCamera {
    pub fn open(settings: CameraSettings, bus: &Bus) -> Result<Self> {
        let camera = LiveCamera::open(settings, Arc::new(MonotonicClock))?;
        Ok(Self { camera, previews: PreviewPublisher::new(bus)?, _bus: bus.clone() })
    }

    /// It is true if the frame has an image.
    pub fn capture(&mut self, frame: &mut Frame) -> bool {
        self.camera.capture(frame);
        if let Err(error) = self.previews.offer(frame, &Setup::new(None).to_json(), MonotonicClock.now()) {
            tracing::warn!("{error}");
        }
        frame.sight.has_image()
    }
}

/// Gives a view whenever the board is held still, until it is interrupted.
pub struct StillViews {
    board: Chessboard,
    camera: WatchedCamera,
    interrupted: Arc<AtomicBool>,
    /// The board in the frame before, if it was found there.
    previous: Option<BoardView>,
}

impl StillViews {
    /// The pictures go to the robot's controller, if there is a configuration.
    pub fn open(board: Chessboard, settings: CameraSettings, options: &Options) -> Result<Self> {
        let controller = options.config.as_deref().map(|file| config::read_endpoint(Some(file))).transpose()?;
        let camera = WatchedCamera::open(settings, &Bus::open(None, controller)?)?;
        Ok(Self { board, camera, interrupted: crate::commands::interrupt_flag()?, previous: None })
    }
}

impl Iterator for StillViews {
    type Item = BoardView;

    fn next(&mut self) -> Option<BoardView> {
        let mut frame = Frame::default();
        let mut image = Image::default();
        while !self.interrupted.load(Relaxed) {
            if !self.camera.capture(&mut frame) {
                continue;
            }
            frame.pixels().convert(&mut image);
            let previous = self.previous.take();
            let Some(view) = self.board.find(&image) else { continue };
            self.previous = Some(view.clone());
            let max_movement = MAX_MOVEMENT * view.size.width as f64;
            if previous.is_some_and(|previous| self.board.movement(&previous, &view) < max_movement) {
                return Some(view);
            }
        }
        None
    }
}
