//! Whether the machine's date can be trusted. A Jetson has no clock battery, and boots in the past.

use std::process::Command;

use crate::{Platform, read_trimmed};

impl Platform {
    /// Whether the date has come from a network. A machine without systemd cannot say, and is believed.
    pub fn is_clock_set(&self) -> bool {
        let timesync = self.path("/run/systemd/timesync");
        if timesync.is_dir() && timesync.join("synchronized").exists() {
            return true;
        }
        if !self.has_systemd() {
            return !timesync.is_dir();
        }
        // This also knows of chrony and ntpd.
        let output = Command::new("timedatectl").args(["show", "--property=NTPSynchronized", "--value"]).output();
        output.is_ok_and(|output| output.stdout.trim_ascii() == b"yes")
    }

    /// What tells this start of the machine from others. Times on the monotonic clock hold only within one.
    pub fn boot_id(&self) -> String {
        read_trimmed(self.path("/proc/sys/kernel/random/boot_id")).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use crate::Mirror;

    #[test]
    fn a_clock_is_set_once_systemd_has_synchronised_it() {
        let mirror = Mirror::new();
        mirror.write("/run/systemd/timesync/other", "");
        assert!(!mirror.platform.is_clock_set());
        mirror.write("/run/systemd/timesync/synchronized", "");
        assert!(mirror.platform.is_clock_set());
    }
}
