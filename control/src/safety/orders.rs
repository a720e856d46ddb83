//! What the robot has been told, and the emergency stop, which outlasts the program.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clutch_bus::messages::{Command, Order, Receipt};
use clutch_bus::{Bus, BusError, COMMAND, Server};

use crate::{Button, Fault};

/// So many commands' answers are kept, for those that are sent again.
const REMEMBERED: usize = 64;

/// What the robot may do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Lie at rest.
    Idle,
    /// Collect eggs.
    Working,
    /// Go home.
    Returning,
    /// Keep still, until it is told to start.
    Paused,
    /// Keep still, until it is released.
    Stopped,
    /// Stay limp, until it is released.
    Failed(Fault),
}

struct State {
    mode: Mode,
    /// A fault that a stop hides, until that is released.
    fault: Option<Fault>,
    is_button_pressed: bool,
    answered: VecDeque<(u64, Receipt)>,
}

struct Shared {
    /// Never held while a file is written, so that a slow card cannot delay a tick.
    state: Mutex<State>,
    /// The file that exists while the robot is stopped.
    latch: Mutex<Option<PathBuf>>,
}

/// Takes commands from the bus, and the stop button.
pub struct Orders {
    shared: Arc<Shared>,
    button: Option<Box<dyn Button>>,
    /// It latches the last press of that.
    writer: Option<std::thread::JoinHandle<()>>,
    _server: Server,
}

impl Orders {
    /// Begins in the mode `first`, unless the file `latch` says that the robot was stopped. One that cannot be
    /// looked for says so too.
    pub fn new(
        bus: &Bus,
        first: Mode,
        latch: Option<PathBuf>,
        button: Option<Box<dyn Button>>,
    ) -> Result<Self, BusError> {
        let is_stopped = latch.as_ref().is_some_and(|file| file.try_exists().unwrap_or(true));
        let state = State {
            mode: if is_stopped { Mode::Stopped } else { first },
            fault: None,
            is_button_pressed: false,
            answered: VecDeque::new(),
        };
        let shared = Arc::new(Shared { state: state.into(), latch: latch.into() });
        let served = shared.clone();
        Ok(Self { _server: bus.serve(&COMMAND, move |command| served.answer(command))?, shared, button, writer: None })
    }

    /// Reads the button, and says what the robot may do now.
    pub fn mode(&mut self) -> Mode {
        let is_pressed = self.button.as_mut().is_some_and(|button| button.is_pressed());
        let mut state = self.shared.state();
        state.is_button_pressed = is_pressed;
        if is_pressed && std::mem::replace(&mut state.mode, Mode::Stopped) != Mode::Stopped {
            let shared = self.shared.clone();
            self.writer = Some(std::thread::spawn(move || {
                shared.write_latch().unwrap_or_else(|problem| tracing::error!("{problem}"))
            }));
        }
        state.mode.clone()
    }

    /// Obeys an order from within the program.
    pub fn obey(&self, order: Order) -> Receipt {
        self.shared.obey(order)
    }

    pub(crate) fn fail(&self, fault: Fault) {
        let mut state = self.shared.state();
        let fault = state.fault.get_or_insert(fault).clone();
        if state.mode != Mode::Stopped {
            state.mode = Mode::Failed(fault);
        }
    }

    /// Changes the mode, unless an order has changed it since it was `from`. Nothing but a release ends a stop.
    pub(crate) fn change(&self, from: &Mode, to: Mode) {
        let mut state = self.shared.state();
        if state.mode == *from && *from != Mode::Stopped {
            state.mode = to;
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, Command { id, order }: Command) -> Receipt {
        let known = self.state().answered.iter().find(|(known, _)| *known == id).cloned();
        if let Some((_, receipt)) = known.filter(|_| order != Order::Stop) {
            return receipt;
        }
        let receipt = self.obey(order);
        let answered = &mut self.state().answered;
        answered.truncate(REMEMBERED - 1);
        answered.push_front((id, receipt.clone()));
        receipt
    }

    fn obey(&self, order: Order) -> Receipt {
        let changed = self.state().obey(order);
        let latches = matches!(order, Order::Stop | Order::Release);
        match changed.and_then(|words| if latches { self.write_latch().map(|()| words) } else { Ok(words) }) {
            Ok(words) => Receipt { obeyed: true, words: words.into() },
            Err(words) => Receipt { obeyed: false, words },
        }
    }

    /// Makes the file agree with the mode.
    fn write_latch(&self) -> Result<(), String> {
        let Some(file) = &*self.latch.lock().unwrap_or_else(PoisonError::into_inner) else { return Ok(()) };
        let (is_stopped, folder) = (self.state().mode == Mode::Stopped, file.parent().unwrap_or(Path::new(".")));
        let written = match is_stopped {
            true => std::fs::create_dir_all(folder).and_then(|()| File::create(file)?.sync_all()),
            false if file.exists() => std::fs::remove_file(file),
            false => return Ok(()),
        };
        written.and_then(|()| File::open(folder)?.sync_all()).map_err(|cause| {
            let (state, file) = (if is_stopped { "stopped" } else { "released" }, file.display());
            format!("{state}, but a restart would undo that: {file} cannot be written ({cause}); check its folder")
        })
    }
}

impl State {
    fn obey(&mut self, order: Order) -> Result<&'static str, String> {
        let (mode, words) = match (order, &self.mode) {
            (Order::Release, _) if self.is_button_pressed => {
                return Err("the stop button is still pressed; pull it out".into());
            }
            (Order::Release, Mode::Stopped) if let Some(fault) = &self.fault => {
                (Mode::Failed(fault.clone()), "released, but it has a fault; see `clutch echo status`")
            }
            (Order::Release, Mode::Stopped) => (Mode::Paused, "released; it keeps still until `clutch send start`"),
            (Order::Release, Mode::Failed(_)) => {
                (Mode::Idle, "the fault is cleared; empty its basket, put it at home, and `clutch send start`")
            }
            (Order::Release, mode) => (mode.clone(), "there was nothing to release"),
            (Order::Start | Order::Pause | Order::Home, Mode::Stopped) => {
                return Err("it is stopped; `clutch send release` first".into());
            }
            (Order::Start | Order::Pause | Order::Home, Mode::Failed(fault)) => {
                return Err(format!("{fault}; then `clutch send release`"));
            }
            (Order::Pause | Order::Home, Mode::Idle) => (Mode::Idle, "it is at rest"),
            (Order::Start, _) => (Mode::Working, "started"),
            (Order::Pause, _) => (Mode::Paused, "paused"),
            (Order::Home, _) => (Mode::Returning, "going home"),
            _ => (Mode::Stopped, "stopped, until `clutch send release`"),
        };
        self.fault.take_if(|_| mode == Mode::Idle);
        self.mode = mode;
        Ok(words)
    }
}

impl Drop for Orders {
    fn drop(&mut self) {
        self.writer.take().map(std::thread::JoinHandle::join);
    }
}

impl std::fmt::Debug for Orders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Orders").field(&self.shared.state().mode).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    impl Button for Arc<AtomicBool> {
        fn is_pressed(&mut self) -> bool {
            self.load(Relaxed)
        }
    }

    #[test]
    fn a_button_latches_and_a_command_that_comes_twice_is_obeyed_once() {
        let (bus, button) = (Bus::open(None, None).unwrap(), Arc::<AtomicBool>::default());
        let mut orders = Orders::new(&bus, Mode::Working, None, Some(Box::new(button.clone()))).unwrap();
        let send = |id, order| {
            let receipt = bus.ask::<_, Receipt>(&COMMAND, &Command { id, order }, std::time::Duration::from_secs(60));
            receipt.unwrap().unwrap().obeyed
        };
        button.store(true, Relaxed);
        assert!(orders.mode() == Mode::Stopped && !send(1, Order::Release));
        button.store(false, Relaxed);
        assert!(orders.mode() == Mode::Stopped && send(2, Order::Release) && orders.mode() == Mode::Paused);
        assert!(send(3, Order::Stop) && send(2, Order::Release) && orders.mode() == Mode::Stopped);
    }
}
