//! Who may use the page from another machine: where it listens, the paired devices, and the one-time code.
//!
//! All of that is in one file, which `clutch web` changes and the service reads for each request. So a revoked device is
//! refused at once. The file holds only digests of the secrets.

mod certificate;
mod invitation;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use clutch_bus::{Clock, MonotonicClock};
use clutch_platform::{Lock, Platform, folders};
use clutch_unattended::{VersionedFile, check_name};
pub use invitation::Invitation;
use jiff::Timestamp;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// No two of these look alike. A code has 49 bits.
const CODE_LETTERS: &[u8] = b"23456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_LENGTH: usize = 10;
const CODE_LIFETIME: Duration = Duration::from_secs(600);
const MAX_DEVICES: usize = 50;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// The files of one robot's page.
#[derive(Clone, Debug)]
pub struct Access {
    folder: PathBuf,
}

/// A phone or a computer that has been paired.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// It is never used again.
    pub id: u32,
    /// What its owner has called it.
    pub name: String,
    /// `None` if the clock was not set.
    pub paired: Option<Timestamp>,
}

#[derive(Default, Serialize, Deserialize)]
struct AccessFile {
    /// Where the page also listens, with TLS.
    address: Option<SocketAddr>,
    devices: Vec<Pairing>,
    last_id: u32,
    code: Option<Code>,
}

impl VersionedFile for AccessFile {
    const VERSION: i64 = 1;
}

#[derive(Serialize, Deserialize)]
struct Pairing {
    #[serde(flatten)]
    device: Device,
    token_sha256: String,
}

/// Its time is on the monotonic clock, since the date may jump. So it also ends with the boot.
#[derive(Serialize, Deserialize)]
struct Code {
    sha256: String,
    boot_id: String,
    expires_s: u64,
}

impl Code {
    fn accepts(&self, typed: &str, clock: &dyn Clock) -> bool {
        let letters: String = typed.chars().filter(char::is_ascii_alphanumeric).collect();
        self.sha256 == digest(&letters.to_uppercase())
            && self.boot_id == Platform::current().boot_id()
            && clock.now().0.as_secs() < self.expires_s
    }
}

/// Only digests are compared, so the time that a comparison takes tells nothing of the secret.
fn digest(secret: &str) -> String {
    format!("{:x}", Sha256::digest(secret))
}

impl Access {
    /// For the files in this folder.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    fn read(&self) -> Result<AccessFile> {
        Ok(AccessFile::read(&self.folder.join("access.json"))?)
    }

    /// Keeps the service and `clutch web` from changing the files at once.
    fn lock(&self) -> Result<Lock> {
        folders::create_private(&self.folder)?;
        let path = self.folder.join("access.lock");
        let lock =
            Lock::acquire(&path, LOCK_TIMEOUT).with_context(|| format!("cannot open {}; try sudo", path.display()))?;
        lock.with_context(|| format!("another program keeps {} locked; end it", path.display()))
    }

    fn change<T>(&self, change: impl FnOnce(&mut AccessFile) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        let mut file = self.read()?;
        let result = change(&mut file)?;
        file.write(&self.folder.join("access.json"))?;
        Ok(result)
    }

    /// Where the page is open to the network, if it is.
    pub fn address(&self) -> Result<Option<SocketAddr>> {
        Ok(self.read()?.address)
    }

    /// Opens the page to the network, or with `None` closes it. The devices stay paired.
    pub fn set_address(&self, address: Option<SocketAddr>) -> Result<()> {
        self.change(|file| {
            file.address = address;
            file.code = None;
            Ok(())
        })
    }

    /// Makes a one-time code for the page at this address. An earlier code ends.
    pub fn invite(&self, address: SocketAddr) -> Result<Invitation> {
        let fingerprint = self.certificate()?.fingerprint();
        let letter = || CODE_LETTERS.choose(&mut rand::rng()).copied().map(char::from);
        let code: String = std::iter::from_fn(letter).take(CODE_LENGTH).collect();
        let expires_s = (MonotonicClock.now() + CODE_LIFETIME).0.as_secs();
        self.change(|file| {
            file.code = Some(Code { sha256: digest(&code), boot_id: Platform::current().boot_id(), expires_s });
            Ok(())
        })?;
        Ok(Invitation::new(&code, address, fingerprint, CODE_LIFETIME))
    }

    /// Uses the code up, and gives the new device's token. `None` if the code is wrong or old.
    pub(crate) fn pair(
        &self,
        code: &str,
        name: &str,
        date: Option<Timestamp>,
        clock: &dyn Clock,
    ) -> Result<Option<String>> {
        check_name(name)?;
        // A wrong guess must not wear the disk.
        if !self.read()?.code.is_some_and(|known| known.accepts(code, clock)) {
            return Ok(None);
        }
        self.change(|file| {
            ensure!(file.devices.len() < MAX_DEVICES, "{MAX_DEVICES} devices are paired; revoke one first");
            if file.code.take_if(|known| known.accepts(code, clock)).is_none() {
                return Ok(None);
            }
            let token = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>());
            file.last_id += 1;
            let device = Device { id: file.last_id, name: name.trim().into(), paired: date };
            file.devices.push(Pairing { device, token_sha256: digest(&token) });
            Ok(Some(token))
        })
    }

    /// The device that has this token.
    pub(crate) fn device_with(&self, token: &str) -> Result<Option<Device>> {
        let sha256 = digest(token);
        Ok(self.read()?.devices.into_iter().find(|known| known.token_sha256 == sha256).map(|known| known.device))
    }

    /// The paired devices, oldest first.
    pub fn devices(&self) -> Result<Vec<Device>> {
        Ok(self.read()?.devices.into_iter().map(|known| known.device).collect())
    }

    /// Ends a device's access, and any code that it may have asked for.
    pub fn revoke(&self, id: u32) -> Result<Device> {
        self.change(|file| {
            let index = file.devices.iter().position(|known| known.device.id == id);
            let index = index
                .with_context(|| format!("no paired device has the number {id}; `clutch web devices` lists them"))?;
            file.code = None;
            Ok(file.devices.remove(index).device)
        })
    }
}

#[cfg(test)]
mod tests {
    use clutch_bus::Time;

    use super::*;

    struct Later(Duration);

    impl Clock for Later {
        fn now(&self) -> Time {
            MonotonicClock.now() + self.0
        }
    }

    #[test]
    fn a_code_pairs_one_device_within_ten_minutes_however_it_is_typed() {
        let folder = tempfile::tempdir().unwrap();
        let access = Access::new(folder.path());
        let code = access.invite("127.0.0.1:8443".parse().unwrap()).unwrap().code;
        let pair =
            |code: &str, seconds| access.pair(code, "phone", None, &Later(Duration::from_secs(seconds))).unwrap();
        assert_eq!([pair("", 0), pair("2222222222", 0), pair(&code, 601)], [None, None, None]);

        let token = pair(&format!(" {} ", code.to_lowercase()), 500).unwrap();
        assert_eq!(pair(&code, 0), None);
        assert!(!std::fs::read_to_string(folder.path().join("access.json")).unwrap().contains(&token));
        let device = access.device_with(&token).unwrap().unwrap();
        access.revoke(device.id).unwrap();
        assert_eq!(access.device_with(&token).unwrap(), None);
    }

    #[test]
    fn version_1_is_read() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("access.json"), include_str!("../../../../tests/fixtures/access-v1.json"))
            .unwrap();
        let access = Access::new(folder.path());
        assert_eq!(access.address().unwrap(), "127.0.0.1:8443".parse().ok());
        assert_eq!(access.device_with("token").unwrap().unwrap().name, "Phone");
    }
}
