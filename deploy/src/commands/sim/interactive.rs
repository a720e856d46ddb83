//! `--web` on `sim` and `demo`: the simulated robot waits for orders, and the page sets it up.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clutch_bus::Bus;
use clutch_bus::messages::{Overview, StateName};
use clutch_control::{MissionConfig, Pen};
use clutch_inference::Detector;
use clutch_platform::{Lock, folders};
use clutch_sim::{Simulation, Stage};
use clutch_web::{Console, Installation, Printout, RobotTask, SetupStep, WebService};
use tempfile::TempDir;

use super::outcome;
use crate::commands::web::{self, Program};
use crate::config;

const POLL_PERIOD: Duration = Duration::from_millis(200);

/// Where a simulated robot keeps its history, its schedules and its models. A real robot never gets any of them.
pub fn state_folder() -> Result<PathBuf> {
    Ok(folders::user_state()
        .context("the simulation has no place for its history; set XDG_STATE_HOME")?
        .join("simulation"))
}

/// The simulation's own state, for this process and the commands that it runs.
pub struct SimulatedState {
    folder: PathBuf,
    _lock: Option<Lock>,
    _temporary: Option<TempDir>,
}

impl SimulatedState {
    /// It must be called before any thread is started.
    #[allow(unsafe_code)]
    pub fn enter() -> Result<Self> {
        let folder = state_folder()?;
        let lock = Lock::acquire(&folder.join("lock"), Duration::ZERO);
        let lock = lock.with_context(|| format!("cannot write in {}; check its permissions", folder.display()))?;
        let temporary = if lock.is_some() { None } else { Some(tempfile::tempdir()?) };
        if temporary.is_some() {
            tracing::warn!("another simulation has {}, so this one's history ends with it", folder.display());
        }
        let folder = temporary.as_ref().map_or(folder, |temporary| temporary.path().into());
        // SAFETY: no other thread can be reading the environment yet.
        unsafe { std::env::set_var(folders::STATE_VARIABLE, &folder) };
        Ok(Self { folder, _lock: lock, _temporary: temporary })
    }
}

/// Something that the page wants done between two ticks.
type Request = Box<dyn FnOnce(&mut Simulation) + Send>;

/// The page of a running simulation.
pub struct Page {
    /// Dropped first, so that no task waits for a tick that will not come.
    requests: mpsc::Receiver<Request>,
    before: Overview,
    _service: WebService,
}

impl Page {
    pub fn start(
        address: SocketAddr,
        state: &SimulatedState,
        mission: MissionConfig,
        bus: &Bus,
        prints_json: bool,
    ) -> Result<Self> {
        let (sender, requests) = mpsc::channel();
        let robot = SimulatedRobot { program: Program::find()?, requests: sender, mission };
        let service = WebService::start(address, &state.folder.join("web"), bus, Arc::new(robot))?;
        web::announce(&service, true, prints_json)?;
        Ok(Self { requests, before: Overview::default(), _service: service })
    }

    /// For after each tick.
    pub fn attend_to(&mut self, simulation: &mut Simulation) -> Result<()> {
        if simulation.overview().status.header != self.before.status.header {
            simulation.do_as_told(&self.before)?;
            self.before.clone_from(simulation.overview());
        }
        self.requests.try_iter().for_each(|request| request(simulation));
        Ok(())
    }
}

struct SimulatedRobot {
    program: Program,
    requests: mpsc::Sender<Request>,
    mission: MissionConfig,
}

impl SimulatedRobot {
    fn with_simulation<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Simulation) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = mpsc::channel();
        self.requests.send(Box::new(move |simulation| sender.send(work(simulation)).unwrap_or(()))).ok();
        result.recv().context("the simulation has ended")?
    }

    fn map(&self, console: &Console) -> Result<()> {
        self.with_simulation(|simulation| {
            ensure!(simulation.status().state != StateName::Stopped, "it is stopped; `clutch send release` first");
            Ok(simulation.begin_mapping()?)
        })?;
        console.log("the robot explores the coop; sending it home ends the walk early");
        while self.with_simulation(|simulation| Ok(simulation.stage()))? == Stage::Mapping {
            if console.is_cancelled() {
                self.with_simulation(|simulation| Ok(simulation.abandon_mapping()?))?;
                bail!("it was cancelled");
            }
            std::thread::sleep(POLL_PERIOD);
        }
        let result = self.with_simulation(|simulation| simulation.mapping().cloned().context("there is no map"))?;
        console.log(&outcome::mapping_text(&result));
        result.map.map(drop).context("there is no new map")
    }
}

impl Installation for SimulatedRobot {
    fn is_simulated(&self) -> bool {
        true
    }

    fn program(&self) -> Command {
        self.program.command()
    }

    fn doctor(&self) -> Command {
        let mut command = self.program.command();
        command.arg("doctor");
        command
    }

    fn detector(&self) -> Result<Detector> {
        web::review_detector(None)
    }

    fn pen(&self) -> Result<Option<Pen>> {
        self.with_simulation(|simulation| Ok(simulation.pen().cloned()))
    }

    fn set_keep_out(&self, zones: &[Vec<[f64; 2]>]) -> Result<()> {
        let mut pen = self.pen()?.context("the pen is not mapped yet")?;
        pen.keep_out = zones.into();
        config::check_pen(&pen, true, &self.mission)?;
        self.with_simulation(|simulation| {
            simulation.set_keep_out(pen.keep_out);
            Ok(())
        })
    }

    fn charges_off_robot(&self) -> Result<Option<bool>> {
        Ok(None)
    }

    fn set_charges_off_robot(&self, _is_off_robot: bool) -> Result<()> {
        bail!("the simulated robot has no charger")
    }

    fn setup_steps(&self) -> Result<Vec<SetupStep>> {
        Ok(vec![SetupStep { task: RobotTask::Map, done: Some(true) }])
    }

    fn run(&self, task: RobotTask, console: &Console) -> Result<()> {
        ensure!(task == RobotTask::Map, "the simulated robot is calibrated already");
        self.map(console)
    }

    fn printout(&self, printout: Printout) -> Result<String> {
        web::printout(printout, Pen::DEFAULT_MARKER_SIDE)
    }

    fn keep_stop(&self) -> String {
        "end the simulation to be sure".into()
    }
}
