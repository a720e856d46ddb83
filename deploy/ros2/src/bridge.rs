//! The bridge, and its thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use clutch_bus::ros2::{Declaration, Node, RouterEndpoint, Settings};
use clutch_bus::{Bus, BusError};
use clutch_control::body::links::Link;
use clutch_geometry::Mount;

use crate::base::{BaseBridge, BaseTopics};
use crate::body::BodyTopics;
use crate::camera::CameraTopics;
use crate::frames::Frames;
use crate::inbox::{Event, Inbox};
use crate::mission::MissionTopics;
use crate::orders::{self, Orders};

/// How often the bridge looks who subscribes.
const CHECK_PERIOD: Duration = Duration::from_millis(100);
/// When it ends, it passes on what still waits, until nothing has come for this long or for at most `MAX_DRAIN_TIME`.
const QUIET_TIME: Duration = Duration::from_millis(10);
const MAX_DRAIN_TIME: Duration = Duration::from_millis(500);

/// What a bridge is to know of the robot, and what ROS may do to it.
pub struct BridgeConfig {
    /// The network to join.
    pub settings: Settings,
    /// Which orders ROS may give.
    pub orders: Orders,
    /// The topics of a base that the robot is to drive.
    pub base: Option<BaseTopics>,
    /// The body's links.
    pub links: Vec<Link>,
    /// Where the camera sits, if that is known.
    pub mount: Option<Mount>,
}

/// The node `clutch`, which lasts until this is dropped.
pub struct Bridge {
    must_end: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    _services: Vec<Declaration>,
    _base: Option<BaseBridge>,
}

impl Bridge {
    /// Joins ROS. It does not wait for the router, and the robot does not depend on it.
    pub fn start(config: BridgeConfig, bus: &Bus) -> Result<Self, BusError> {
        let node = Node::join(&config.settings, "clutch")?;
        let services = orders::serve(&node, bus, config.orders)?;
        let base = config.base.as_ref().map(|topics| BaseBridge::start(&node, bus, topics)).transpose()?;
        let frames = Frames::new(base.is_some());
        let mut translator = Translator {
            camera: CameraTopics::new(&node)?,
            body: BodyTopics::new(&node, &frames, config.links, config.mount)?,
            mission: MissionTopics::new(&node)?,
            inbox: Inbox::new(bus),
            frames,
            node,
            router: config.settings.router,
            was_connected: None,
        };
        translator.check()?;
        let must_end = Arc::<AtomicBool>::default();
        let thread = std::thread::spawn({
            let must_end = must_end.clone();
            move || {
                if let Err(error) = translator.run(&must_end) {
                    tracing::error!("nothing more is published to ROS 2: {error}");
                }
            }
        });
        Ok(Self { must_end, thread: Some(thread), _services: services, _base: base })
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.must_end.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

/// Publishes to ROS what comes from the bus.
struct Translator {
    camera: CameraTopics,
    body: BodyTopics,
    mission: MissionTopics,
    inbox: Inbox,
    frames: Frames,
    node: Node,
    router: RouterEndpoint,
    was_connected: Option<bool>,
}

impl Translator {
    fn run(&mut self, must_end: &AtomicBool) -> Result<(), BusError> {
        while !must_end.load(Relaxed) {
            self.translate_for(CHECK_PERIOD, CHECK_PERIOD);
            self.check()?;
        }
        self.translate_for(MAX_DRAIN_TIME, QUIET_TIME);
        Ok(())
    }

    fn translate_for(&mut self, duration: Duration, max_silence: Duration) {
        let started = Instant::now();
        while started.elapsed() < duration
            && let Some(event) = self.inbox.next(max_silence)
        {
            self.translate(event);
        }
    }

    /// Follows those topics of the bus that are wanted in ROS, and says when the router comes or goes.
    fn check(&mut self) -> Result<(), BusError> {
        let is_connected = self.node.is_connected();
        match self.was_connected.replace(is_connected) {
            was_connected if was_connected == Some(is_connected) => {}
            _ if is_connected => tracing::info!("joined ROS 2 through {}", self.router),
            _ => tracing::warn!("no router answers at {}; start `rmw_zenohd`, and it is found by itself", self.router),
        }
        self.camera.follow(&mut self.inbox, self.body.wants_poses())?;
        self.body.follow(&mut self.inbox)?;
        self.mission.follow(&mut self.inbox)
    }

    fn translate(&mut self, event: Event) {
        let Self { camera, body, mission, frames, .. } = self;
        match event {
            Event::Sight(visibility) => camera.note_frame(&visibility, frames),
            Event::Snapshot(snapshot) => camera.publish_picture(*snapshot, frames),
            Event::Hens(hens) => camera.publish_hens(hens, frames),
            Event::Eggs(eggs) => camera.publish_eggs(eggs, frames),
            Event::Floor(floor) => camera.publish_floor(floor, frames),
            Event::Tracks(tracks) => {
                body.publish_frame_pose(&tracks, frames);
                camera.publish_tracks(tracks, frames);
            }
            Event::Odometry(odometry) => body.publish_odometry(&odometry, frames),
            Event::Joints(joints) => body.publish_joints(joints, frames),
            Event::Overview(overview) => {
                body.locate_map(&overview);
                mission.publish_overview(overview, frames);
            }
            Event::Map(map) => mission.publish_map(map, frames),
            Event::Health(health) => mission.publish_health(&health),
        }
    }
}
