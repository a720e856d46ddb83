//! The emergency stop. One that is not answered is kept in a file, from which the controller takes it.

use std::cell::LazyCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use clutch_bus::Address;
use clutch_bus::messages::{Order, Receipt};
use clutch_config::read_stop_file;
use clutch_platform::{folders, write_file};

use crate::Limits;
use crate::order::deliver;

/// How long a stop waits for a configuration file that does not open, as on a disk that hangs.
const CONFIG_TIMEOUT: Duration = Duration::from_secs(1);
/// A stop gets this long to be sent, however little time its caller has.
const MIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Sends a stop. Unless it is obeyed, the receipt or the error also says whether it could be kept. That holds for an
/// `address` that could not be found too. `config_file` may name the file in which to keep it.
pub fn send_stop(
    address: Result<Address>,
    is_remote: bool,
    config_file: Option<&Path>,
    limits: Limits,
) -> Result<Receipt> {
    let limits = Limits { timeout: limits.timeout.map(|timeout| timeout.max(MIN_TIMEOUT)), ..limits };
    let kept = LazyCell::new(|| {
        if is_remote {
            return "a stop cannot be kept across a network, so use the robot's stop button or its switch".into();
        }
        keep_stop(config_file)
    });
    let when_overdue = || {
        if !is_remote {
            let kept = LazyCell::force(&kept);
            tracing::warn!("no answer yet; {kept}");
        }
    };
    match address.and_then(|address| deliver(Order::Stop, &address, limits, when_overdue)) {
        Ok(receipt) if receipt.obeyed => Ok(receipt),
        Ok(receipt) => Ok(Receipt { words: format!("{}; {}", receipt.words, *kept), ..receipt }),
        Err(error) => {
            Err(error.context(format!("THE ROBOT MAY STILL BE MOVING; {}. The stop was not acknowledged", *kept)))
        }
    }
}

/// Reads a part of the configuration, and gives up on a file that hangs.
pub fn read_in_time<T: Send + 'static>(config_file: Option<&Path>, read: fn(Option<&Path>) -> Result<T>) -> Result<T> {
    let Some(config_file) = config_file else { return read(None) };
    let (sender, result) = mpsc::channel();
    let path = config_file.to_owned();
    std::thread::Builder::new().spawn(move || sender.send(read(Some(&path))).ok())?;
    result.recv_timeout(CONFIG_TIMEOUT).with_context(|| format!("{} cannot be read", config_file.display()))?
}

/// Creates the file from which the controller takes a stop, and says how that went.
pub fn keep_stop(config_file: Option<&Path>) -> String {
    let (file, doubt) = match read_in_time(config_file, read_stop_file) {
        Ok(file) => (Ok(file), ""),
        Err(_) => (read_stop_file(None), ", unless the unreadable configuration names another file"),
    };
    match file.and_then(create_durably) {
        Ok(file) => format!("the stop is kept in {}, where the controller will find it{doubt}", file.display()),
        Err(error) => format!("the stop could not be kept: {error:#}"),
    }
}

/// Creates an empty file, so that a power cut can undo neither it nor the folders that were made for it.
fn create_durably(file: PathBuf) -> Result<PathBuf> {
    let existing = folders::nearest_existing(&file);
    if existing != file {
        write_file(&file, b"")?;
    }
    // A folder's name is written to the disk with the folder above it.
    for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(existing)) {
        let synced = File::open(folder).and_then(|folder| folder.sync_all());
        synced.with_context(|| format!("a power cut may undo {}", file.display()))?;
    }
    Ok(file)
}
