//! Being told to stop: by Ctrl-C, or by the SIGTERM that a rented machine gets shortly before it goes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

static IS_RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Work was given up for it.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the run was interrupted, and its checkpoint is written; run the same command to resume")
    }
}

impl std::error::Error for Interrupted {}

/// From now on, a signal only raises the flag. A second Ctrl-C ends the program; launchers repeat SIGTERM, so that does not.
pub fn listen() -> std::io::Result<()> {
    let was_pressed = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_shutdown(SIGINT, 1, was_pressed.clone())?;
    signal_hook::flag::register(SIGINT, was_pressed)?;
    [SIGINT, SIGTERM]
        .into_iter()
        .try_for_each(|signal| signal_hook::flag::register(signal, IS_RAISED.clone()).map(drop))
}

pub fn raise() {
    IS_RAISED.store(true, Relaxed);
}

pub fn is_raised() -> bool {
    IS_RAISED.load(Relaxed)
}

/// `None` for work that was given up.
pub fn unless_given_up<T>(outcome: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.is::<Interrupted>() { Ok(None) } else { Err(error) })
}
