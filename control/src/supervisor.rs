//! Keeps the robot's [`State`]: it takes orders from the bus, reads the stop button, and saves what must outlast the
//! program.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use clutch_bus::messages::{Command, Order, Receipt};
use clutch_bus::{Bus, BusError, COMMAND, Server};
use parking_lot::Mutex;

use crate::orders::{Phase, Refusal, Role, Situation, Wakefulness};
use crate::saved_state::SavedState;
use crate::{Button, CONTROL_PERIOD, Charger, Event, Scheduling, State, Store};

/// The receipts of this many commands are kept, in case a command is sent again.
const KEPT_RECEIPTS: usize = 64;
/// How often the store is checked for a stop that could not be delivered, and a failed save is tried again.
const STORE_POLL_PERIOD: Duration = Duration::from_millis(50);

/// What a supervisor works with.
pub struct SupervisorDevices {
    /// Where the state is saved.
    pub store: Box<dyn Store>,
    /// The stop button.
    pub button: Option<Box<dyn Button>>,
    /// What tells that the robot is plugged in.
    pub charger: Charger,
}

impl SupervisorDevices {
    /// With no stop button, and no knowledge of a charger.
    pub fn new(store: impl Store + 'static) -> Self {
        Self { store: Box::new(store), button: None, charger: Charger::Unknown }
    }
}

/// The owner of the state machine. Orders arrive on other threads, and take effect between two steps.
pub struct Supervisor {
    shared: Arc<Shared>,
    button: Option<Box<dyn Button>>,
    charger: Charger,
    /// `None` in lockstep.
    writer: Option<Writer>,
    _server: Server,
}

/// The thread that saves what a step has changed, so that a slow card cannot delay the step.
struct Writer {
    wake: mpsc::SyncSender<()>,
    thread: JoinHandle<()>,
}

/// The locks are taken in this order.
struct Shared {
    /// By the command's id, newest first.
    receipts: Mutex<VecDeque<(u64, Receipt)>>,
    store: Mutex<Box<dyn Store>>,
    /// Never held while a file is written.
    machine: Mutex<Machine>,
}

/// The state machine, with all that its transitions depend on.
pub(crate) struct Machine {
    state: State,
    pub(crate) situation: Situation,
    /// What is to be saved.
    pub(crate) saved: SavedState,
    /// What the store holds; `None` until a save has succeeded.
    pub(crate) written: Option<SavedState>,
    /// Why the last save failed, if it did.
    pub(crate) save_error: Option<String>,
    is_button_pressed: bool,
}

impl Supervisor {
    /// Begins idle, unless the last controller was stopped, paused or had a fault.
    pub(crate) fn new(
        role: Role,
        devices: SupervisorDevices,
        scheduling: Scheduling,
        bus: &Bus,
    ) -> Result<Self, BusError> {
        let SupervisorDevices { mut store, button, charger } = devices;
        let saved = store.load();
        let state = match saved.state() {
            state if role == Role::Calibrate && !state.is_stopped() => State::Searching,
            state => state,
        };
        let situation = Situation::new(role);
        let machine = Machine { state, situation, saved, written: None, save_error: None, is_button_pressed: false };
        let shared = Arc::new(Shared { receipts: Mutex::default(), store: store.into(), machine: machine.into() });
        // A store that cannot be written is found now, and not in the middle of a mission.
        shared.save().ok();
        let server = bus.serve(&COMMAND, {
            let shared = shared.clone();
            move |command| shared.answer(command)
        })?;
        let writer = (scheduling == Scheduling::Threads).then(|| Writer::start(shared.clone()));
        Ok(Self { shared, button, charger, writer, _server: server })
    }

    /// For a calibration, which the owner has started by hand. The state is a working one until the robot is stopped or
    /// paused.
    pub fn for_calibration(devices: SupervisorDevices, bus: &Bus) -> Result<Self, BusError> {
        Self::new(Role::Calibrate, devices, Scheduling::Threads, bus)
    }

    /// Reads the stop button, and gives the state.
    pub fn poll(&mut self) -> State {
        self.step(|machine| machine.state.clone())
    }

    /// Reads the stop button and the charger, and lets `act` use the machine. No order is obeyed meanwhile.
    pub(crate) fn step<T>(&mut self, act: impl FnOnce(&mut Machine) -> T) -> T {
        let is_pressed = self.button.as_mut().is_some_and(|button| button.is_pressed());
        let mut machine = self.shared.machine.lock();
        machine.is_button_pressed = is_pressed;
        machine.situation.charger = self.charger.read(&mut machine.saved);
        if is_pressed {
            machine.apply(Event::Order(Order::Stop));
        }
        let result = act(&mut machine);
        let is_written = machine.is_written();
        drop(machine);
        match &self.writer {
            None => self.shared.synchronise(),
            // A full queue means that the thread is already due to wake.
            Some(writer) if !is_written => writer.wake.try_send(()).unwrap_or_default(),
            Some(_) => {}
        }
        result
    }

    /// Obeys an order from within the program.
    pub(crate) fn obey(&self, order: Order) -> Receipt {
        self.shared.obey(order)
    }
}

impl Writer {
    fn start(shared: Arc<Shared>) -> Self {
        let (wake, woken) = mpsc::sync_channel(1);
        let thread = std::thread::spawn(move || {
            while woken.recv_timeout(STORE_POLL_PERIOD) != Err(mpsc::RecvTimeoutError::Disconnected) {
                shared.synchronise();
            }
        });
        Self { wake, thread }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some(Writer { wake, thread }) = self.writer.take() {
            drop(wake);
            thread.join().ok();
            // The last step may have changed something.
            self.shared.save().ok();
        }
    }
}

impl Shared {
    /// A command that comes again gets its first receipt. Only a stop is obeyed again, and it waits for no other order.
    fn answer(&self, Command { id, order }: Command) -> Receipt {
        if order == Order::Stop {
            return self.obey(order);
        }
        let mut receipts = self.receipts.lock();
        if let Some((_, receipt)) = receipts.iter().find(|(known, _)| *known == id) {
            return receipt.clone();
        }
        if order.causes_motion() {
            self.wake();
        }
        let receipt = self.obey(order);
        receipts.truncate(KEPT_RECEIPTS - 1);
        receipts.push_front((id, receipt.clone()));
        receipt
    }

    /// Ends a standby, and waits for the first frames. A receipt can then say whether the robot sees.
    fn wake(&self) {
        let deadline = Instant::now() + Command::MAX_WAKE_TIME;
        loop {
            let mut machine = self.machine.lock();
            machine.situation.wants_frames = true;
            if machine.situation.wakefulness == Wakefulness::Awake || Instant::now() > deadline {
                return;
            }
            drop(machine);
            std::thread::sleep(CONTROL_PERIOD);
        }
    }

    /// The order takes effect at once, and the receipt waits until it is saved.
    fn obey(&self, order: Order) -> Receipt {
        let answer = self.machine.lock().obey(order);
        let words = match answer {
            Ok(words) => words,
            Err(refusal) => return Receipt { obeyed: false, words: refusal.to_string() },
        };
        // A restart ends a mission in any case.
        let must_last = !order.causes_motion();
        match self.save() {
            Err(error) if must_last => {
                Receipt { obeyed: false, words: format!("{words}, but a restart would undo that: {error}") }
            }
            _ => Receipt { obeyed: true, words },
        }
    }

    /// Obeys a stop that was left in the store, and saves what has changed.
    fn synchronise(&self) {
        let mut store = self.store.lock();
        if store.has_new_stop() {
            self.machine.lock().apply(Event::Order(Order::Stop));
        }
        drop(store);
        // The machine keeps the error.
        self.save().ok();
    }

    fn save(&self) -> Result<(), String> {
        let mut store = self.store.lock();
        let machine = self.machine.lock();
        if machine.is_written() {
            return Ok(());
        }
        let saved = machine.saved.clone();
        let had_failed = machine.save_error.is_some();
        drop(machine);

        let result = store.save(&saved);
        if let Err(error) = &result
            && !had_failed
        {
            tracing::error!("{error}");
        }
        let mut machine = self.machine.lock();
        // After a failure, the store may hold either the old state or the new.
        machine.written = result.is_ok().then_some(saved);
        machine.save_error = result.clone().err();
        result
    }
}

impl Machine {
    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// For events that are never refused.
    pub(crate) fn apply(&mut self, event: Event) {
        if let Ok(next) = self.state.next(event) {
            self.enter(next);
        }
    }

    fn enter(&mut self, state: State) {
        self.saved.set_state(&state);
        self.state = state;
    }

    /// Gives the words of the receipt.
    fn obey(&mut self, order: Order) -> Result<String, Refusal> {
        if order == Order::Release && self.is_button_pressed {
            return Err(Refusal::ButtonPressed);
        }
        self.situation.wants_frames |= order.causes_motion();
        let next = self.state.next(Event::Order(order))?;
        let words = self.situation.answer(order, &self.state, &self.saved)?;
        match order {
            Order::Emptied => self.saved.used_pockets.clear(),
            Order::Placed => {
                self.saved.place_at_home();
                self.situation.phase = Phase::NoMission;
            }
            Order::Stop | Order::Release | Order::Start | Order::Pause | Order::Home | Order::Drive => {}
        }
        self.enter(next);
        Ok(words)
    }

    fn is_written(&self) -> bool {
        self.written.as_ref() == Some(&self.saved)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;
    use crate::{FileStore, MemoryStore};

    impl Button for Arc<AtomicBool> {
        fn is_pressed(&mut self) -> bool {
            self.load(Relaxed)
        }
    }

    #[test]
    fn a_button_latches_and_a_command_that_comes_twice_is_obeyed_once() {
        let bus = Bus::open(None, None).unwrap();
        let button = Arc::<AtomicBool>::default();
        let devices = SupervisorDevices {
            button: Some(Box::new(button.clone())),
            ..SupervisorDevices::new(MemoryStore::default())
        };
        let mut supervisor = Supervisor::new(Role::Follow, devices, Scheduling::Threads, &bus).unwrap();
        let is_obeyed = |id, order| {
            let receipt = bus.request::<_, Receipt>(&COMMAND, &Command { id, order }, Duration::from_secs(60));
            receipt.unwrap().unwrap().obeyed
        };

        button.store(true, Relaxed);
        assert!(supervisor.poll().is_stopped());
        assert!(!is_obeyed(1, Order::Release));

        button.store(false, Relaxed);
        assert!(supervisor.poll().is_stopped());
        assert!(is_obeyed(2, Order::Release));
        assert_eq!(supervisor.poll(), State::Paused);

        assert!(is_obeyed(3, Order::Stop));
        assert!(is_obeyed(2, Order::Release));
        assert!(supervisor.poll().is_stopped());
    }

    #[test]
    fn a_running_controller_obeys_a_stop_that_is_left_in_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let stop_file = folder.path().join("stopped");
        let bus = Bus::open(None, None).unwrap();
        let devices = SupervisorDevices::new(FileStore::new(stop_file.clone()));
        let mut supervisor = Supervisor::new(Role::Follow, devices, Scheduling::Lockstep, &bus).unwrap();
        assert!(supervisor.obey(Order::Start).obeyed);

        std::fs::write(&stop_file, "").unwrap();
        supervisor.poll();
        assert!(supervisor.poll().is_stopped());
        assert!(supervisor.obey(Order::Release).obeyed);
        assert!(!stop_file.exists());
    }

    #[test]
    fn a_stop_that_cannot_be_saved_acts_and_says_that_it_will_not_last() {
        let folder = tempfile::tempdir().unwrap();
        let state_folder = folder.path().join("state");
        let bus = Bus::open(None, None).unwrap();
        let devices = SupervisorDevices::new(FileStore::new(state_folder.join("stopped")));
        let mut supervisor = Supervisor::new(Role::Follow, devices, Scheduling::Lockstep, &bus).unwrap();
        std::fs::remove_dir_all(&state_folder).unwrap();
        std::fs::write(&state_folder, "").unwrap();

        let receipt = supervisor.obey(Order::Stop);
        assert!(supervisor.poll().is_stopped());
        assert!(!receipt.obeyed);
        assert!(receipt.words.contains("a restart would undo that"), "{}", receipt.words);
    }
}
