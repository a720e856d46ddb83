//! Asking systemd to switch the computer off. The controller has no right to, so it leaves a file that a unit watches.

use clutch_platform::{Platform, write_file};

/// `clutch-poweroff.path` names it. Only the package makes its folder, and a boot empties that.
const REQUEST_FILE: &str = "/run/clutch/poweroff";

/// For a robot whose battery is flat. The disk is not waited for.
pub fn request(is_allowed: bool) {
    std::thread::spawn(move || {
        let file = Platform::current().path(REQUEST_FILE);
        if !is_allowed || !file.parent().is_some_and(|folder| folder.is_dir()) {
            return tracing::error!("the battery is flat; switch the computer off, and charge it");
        }
        tracing::warn!("the battery is flat, so the computer is switched off");
        if let Err(error) = write_file(&file, b"") {
            tracing::error!("{error}");
        }
    });
}
