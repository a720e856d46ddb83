//! What the camera sees: its picture, the detections, and the floor.

use std::collections::VecDeque;

use clutch_bus::messages::{CompressedImage, Header, OccupancyGrid, Sightings, Snapshot, Stamp, Tracks, Visibility};
use clutch_bus::ros2::messages::{self as ros, CameraInfo, Detection2DArray, Detection3DArray, MarkerArray};
use clutch_bus::ros2::{Node, Publisher};
use clutch_bus::{BusError, EGGS, FLOOR, HENS, SIGHT, SNAPSHOT, TRACKS};
use clutch_image::Image;
use clutch_perception::Setup;
use clutch_perception::ros::camera_info;

use crate::frames::Frames;
use crate::inbox::{Event, Inbox};

/// A picture comes after its frame's results, by at most so many frames.
const REMEMBERED_FRAMES: usize = 64;

pub(crate) struct CameraTopics {
    raw: Publisher<ros::Image>,
    compressed: Publisher<CompressedImage>,
    info: Publisher<CameraInfo>,
    detections_2d: Publisher<Detection2DArray>,
    detections_3d: Publisher<Detection3DArray>,
    markers: Publisher<MarkerArray>,
    floor: Publisher<OccupancyGrid>,
    eggs: Publisher<Sightings>,
    hens: Publisher<Sightings>,
    tracks: Publisher<Tracks>,
    /// The number and the date of the latest frames. In a replay, a snapshot has the recording's time instead.
    frame_dates: VecDeque<(u64, Stamp)>,
    /// They come just before their frame's eggs.
    last_hens: Option<Sightings>,
}

impl CameraTopics {
    pub(crate) fn new(node: &Node) -> Result<Self, BusError> {
        Ok(Self {
            raw: node.publisher(&node.resolve("image"))?,
            compressed: node.publisher(&node.resolve("image/compressed"))?,
            info: node.publisher(&node.resolve("camera_info"))?,
            detections_2d: node.publisher(&node.resolve("detections_2d"))?,
            detections_3d: node.publisher(&node.resolve("detections_3d"))?,
            markers: node.publisher(&node.resolve("visualization"))?,
            floor: node.publisher(&node.resolve("floor"))?,
            eggs: node.publisher(&node.resolve("eggs"))?,
            hens: node.publisher(&node.resolve("hens"))?,
            tracks: node.publisher(&node.resolve("tracks"))?,
            frame_dates: VecDeque::new(),
            last_hens: None,
        })
    }

    /// The tracks are also followed if their frames' poses are wanted.
    pub(crate) fn follow(&self, inbox: &mut Inbox, wants_poses: bool) -> Result<(), BusError> {
        let wants_pictures = self.raw.is_wanted() || self.compressed.is_wanted() || self.info.is_wanted();
        let wants_boxes = self.detections_2d.is_wanted();
        let wants_tracks = self.tracks.is_wanted() || self.detections_3d.is_wanted() || self.markers.is_wanted();
        inbox.follow(&SIGHT, Event::Sight, wants_pictures)?;
        inbox.follow(&SNAPSHOT, |snapshot| Event::Snapshot(snapshot.into()), wants_pictures)?;
        inbox.follow(&TRACKS, Event::Tracks, wants_tracks || wants_poses)?;
        inbox.follow(&FLOOR, Event::Floor, self.floor.is_wanted())?;
        inbox.follow(&HENS, Event::Hens, wants_boxes || self.hens.is_wanted())?;
        inbox.follow(&EGGS, Event::Eggs, wants_boxes || self.eggs.is_wanted())
    }

    pub(crate) fn note_frame(&mut self, visibility: &Visibility, frames: &mut Frames) {
        self.frame_dates.truncate(REMEMBERED_FRAMES);
        self.frame_dates.push_front((visibility.sequence, frames.date(visibility.header.stamp)));
    }

    pub(crate) fn publish_picture(&self, snapshot: Snapshot, frames: &Frames) {
        let date = self.frame_dates.iter().find(|(sequence, _)| *sequence == snapshot.visibility.sequence);
        let Some(&(_, stamp)) = date.filter(|_| !snapshot.image.data.is_empty()) else { return };
        let header = Header { stamp, frame_id: frames.names.optical.into() };
        self.info
            .send_if_wanted(|| camera_info::of_snapshot(header.clone(), &snapshot, Setup::rig_of(&snapshot).as_ref()));
        if self.raw.is_wanted()
            && let Ok(image) = Image::decode_as_stored(&snapshot.image.data, "a picture")
        {
            self.raw.send(&to_raw(header.clone(), &image));
        }
        self.compressed.send_if_wanted(|| CompressedImage { header, ..snapshot.image });
    }

    pub(crate) fn publish_hens(&mut self, mut hens: Sightings, frames: &mut Frames) {
        hens.header = frames.header(&hens.header, frames.names.ground);
        self.hens.send(&hens);
        self.last_hens = Some(hens);
    }

    /// An array without its frame's hens would say that there are none, and so is not sent.
    pub(crate) fn publish_eggs(&mut self, mut eggs: Sightings, frames: &mut Frames) {
        eggs.header = frames.header(&eggs.header, frames.names.ground);
        if let Some(hens) = self.last_hens.take().filter(|hens| hens.sequence == eggs.sequence) {
            self.detections_2d.send_if_wanted(|| frames.names.detections_2d(eggs.header.stamp, &eggs, &hens));
        }
        self.eggs.send(&eggs);
    }

    pub(crate) fn publish_tracks(&self, mut tracks: Tracks, frames: &mut Frames) {
        tracks.header = frames.header(&tracks.header, frames.names.ground);
        self.detections_3d.send_if_wanted(|| frames.names.detections_3d(tracks.header.stamp, &tracks));
        self.markers.send_if_wanted(|| frames.names.markers(tracks.header.stamp, &tracks));
        self.tracks.send_if_wanted(|| tracks);
    }

    pub(crate) fn publish_floor(&self, floor: OccupancyGrid, frames: &mut Frames) {
        self.floor.send(&OccupancyGrid { header: frames.header(&floor.header, frames.names.ground), ..floor });
    }
}

fn to_raw(header: Header, image: &Image) -> ros::Image {
    let width = image.size().width as u32;
    let height = image.size().height as u32;
    let data = image.pixels().as_flattened().into();
    ros::Image { header, height, width, encoding: "rgb8".into(), is_bigendian: 0, step: 3 * width, data }
}
