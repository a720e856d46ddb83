//! Starts and ends all that runs for the page: the unattended node, and the listeners.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::Router;
use clutch_bus::messages::OccupancyGrid;
use clutch_bus::{Bus, MAP, MonotonicClock, Subscriber};
use clutch_platform::{Lock, folders};
use clutch_unattended::{Context, Robot, STEP_PERIOD, SystemClock, UnattendedNode};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use crate::camera::Camera;
use crate::guard::RateLimits;
use crate::server::Listener;
use crate::tasks::Tasks;
use crate::teleop::Teleoperation;
use crate::{Access, Installation, api};

/// How soon `clutch web open` and `close` take effect.
const ACCESS_POLL_PERIOD: Duration = Duration::from_millis(500);
/// More requests than this do not block a thread at once. Stops have their own share.
const MAX_BLOCKING_REQUESTS: usize = 16;

/// What the routes work with.
pub(crate) type App = Arc<Parts>;

pub(crate) struct Parts {
    pub(crate) context: Arc<Context>,
    pub(crate) installation: Arc<dyn Installation>,
    pub(crate) access: Access,
    pub(crate) folder: PathBuf,
    pub(crate) clock: Arc<SystemClock>,
    pub(crate) camera: Camera,
    pub(crate) teleoperation: Teleoperation,
    pub(crate) map: Arc<Mutex<Option<OccupancyGrid>>>,
    pub(crate) tasks: Tasks,
    pub(crate) limits: RateLimits,
    pub(crate) blocking: Arc<Semaphore>,
    pub(crate) stopping: Arc<Semaphore>,
    /// `doctor` runs once at a time.
    pub(crate) checking: Arc<Semaphore>,
    /// Where the page is open to the network now.
    pub(crate) open_address: Mutex<Option<SocketAddr>>,
    _map_subscriber: Subscriber,
}

/// The page, the history, the schedules and MQTT. They run until this is dropped.
pub struct WebService {
    app: App,
    listener: Listener,
    /// Dropping the sender ends the thread.
    node: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    runtime: Option<Runtime>,
    _lock: Lock,
}

impl WebService {
    /// Keeps its files in `folder`. An `address` beyond loopback gets TLS and pairing, and so does the one that
    /// `clutch web open` has named.
    pub fn start(address: SocketAddr, folder: &Path, bus: &Bus, installation: Arc<dyn Installation>) -> Result<Self> {
        folders::create_private(folder)?;
        // Two of them would each start the schedules.
        let lock = Lock::acquire(&folder.join("service.lock"), Duration::ZERO)
            .with_context(|| format!("cannot write in {}; check its permissions", folder.display()))?
            .with_context(|| {
                format!("another program serves this robot's page from {}; end it first", folder.display())
            })?;
        let app = Arc::new(Parts::new(folder, bus, installation.clone())?);
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_name("web").enable_all().build()?;
        let router = api::router(app.clone());

        let is_open = !address.ip().is_loopback();
        let listener =
            runtime.block_on(async { Listener::bind(address, is_open.then_some(&app.access), router.clone()) })?;
        *app.open_address.lock() = is_open.then_some(listener.address);
        runtime.spawn(maintain(app.clone(), (!is_open).then_some(router)));

        let new_detector = Box::new(move || Ok(installation.detector()?));
        let context = app.context.clone();
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("unattended".into()).spawn(move || {
            let mut node = UnattendedNode::new(context, Some(new_detector), Arc::new(MonotonicClock));
            while stopped.recv_timeout(STEP_PERIOD) == Err(mpsc::RecvTimeoutError::Timeout) {
                node.step();
            }
            // The last reports of a controller that has ended with this program.
            node.step();
        })?;
        Ok(Self { app, listener, node: Some((stop, thread)), runtime: Some(runtime), _lock: lock })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Who may use it.
    pub fn access(&self) -> &Access {
        &self.app.access
    }

    /// False if its node has failed.
    pub fn is_running(&self) -> bool {
        self.node.as_ref().is_some_and(|(_, thread)| !thread.is_finished())
    }
}

impl Drop for WebService {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        self.app.tasks.cancel_and_wait();
        if let Some((stop, thread)) = self.node.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

impl Parts {
    fn new(folder: &Path, bus: &Bus, installation: Arc<dyn Installation>) -> Result<Self> {
        let clock = Arc::new(SystemClock::default());
        let robot = Robot::new(bus, Arc::new(MonotonicClock), {
            let installation = installation.clone();
            move || installation.keep_stop()
        })?;
        let map = Arc::<Mutex<Option<OccupancyGrid>>>::default();
        let map_subscriber = bus.subscribe(&MAP, {
            let map = map.clone();
            move |grid| *map.lock() = Some(grid)
        })?;
        Ok(Self {
            context: Arc::new(Context::open(folder, robot, clock.clone())?),
            installation,
            access: Access::new(folder),
            folder: folder.into(),
            clock,
            camera: Camera::new(bus),
            teleoperation: Teleoperation::new(bus, Arc::new(MonotonicClock))?,
            map,
            tasks: Tasks::default(),
            limits: RateLimits::default(),
            blocking: Semaphore::new(MAX_BLOCKING_REQUESTS).into(),
            stopping: Semaphore::new(MAX_BLOCKING_REQUESTS).into(),
            checking: Semaphore::new(1).into(),
            open_address: Mutex::default(),
            _map_subscriber: map_subscriber,
        })
    }
}

/// Lets go of what nobody uses. With a router, it also opens and closes the page as the access file says.
async fn maintain(app: App, router: Option<Router>) {
    let mut open: Option<(SocketAddr, Listener)> = None;
    let mut last_error = None;
    loop {
        app.camera.rest_if_unwatched();
        app.limits.prune();
        if let Some(router) = &router {
            let error = follow_access(&app, router, &mut open).err().map(|error| format!("{error:#}"));
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::error!("the page is not open to the network: {error}");
            }
            last_error = error;
            *app.open_address.lock() = open.as_ref().map(|(_, listener)| listener.address);
        }
        tokio::time::sleep(ACCESS_POLL_PERIOD).await;
    }
}

fn follow_access(app: &App, router: &Router, open: &mut Option<(SocketAddr, Listener)>) -> Result<()> {
    let wanted = app.access.address().inspect_err(|_| *open = None)?;
    if open.take_if(|(address, _)| Some(*address) != wanted).is_some() {
        tracing::info!("the page is closed to the network");
    } else if let (None, Some(address)) = (&open, wanted) {
        let listener = Listener::bind(address, Some(&app.access), router.clone())?;
        tracing::info!("the page is open to paired devices on https://{}", listener.address);
        *open = Some((address, listener));
    }
    Ok(())
}
