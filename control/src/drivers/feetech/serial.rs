//! The servos' bus on a serial port. Their protocol is that of Dynamixel's first version, which `rustypot` speaks.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustypot::{CommunicationErrorKind, DynamixelProtocolHandler, SyncReadError};
use serialport::SerialPort;

use crate::drivers::BusLock;
use crate::{Fault, ServoBus, SharedServoBus, TransferError};

const BAUD_RATE: u32 = 1_000_000;

/// How the servos are connected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SerialLink {
    /// The port's device, such as `/dev/ttyACM0`.
    pub port: PathBuf,
    /// How long a servo may take to answer.
    pub timeout: Duration,
}

impl SerialLink {
    /// A servo answers within a millisecond, but some USB adaptors hold its answer back for 16.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_millis(25);

    /// Opens the port, and locks other programs of ours out.
    pub fn open(&self) -> Result<SharedServoBus, Fault> {
        self.open_with(Some(BusLock::acquire(&self.port)?))
    }

    /// Gives `None` while another program has the port. Two that read at once would take each other's replies.
    pub fn open_if_unused(&self) -> Result<Option<SharedServoBus>, Fault> {
        BusLock::try_acquire(&self.port)?.map(|lock| self.open_with(Some(lock))).transpose()
    }

    /// Opens the port beside the program that has it, only to write.
    pub fn open_beside_controller(&self) -> Result<SharedServoBus, Fault> {
        self.open_with(None)
    }

    /// Whether some program of ours has the port.
    pub fn is_in_use(&self) -> Result<bool, Fault> {
        Ok(BusLock::try_acquire(&self.port)?.is_none())
    }

    fn open_with(&self, lock: Option<BusLock>) -> Result<SharedServoBus, Fault> {
        let name = self.port.display().to_string();
        let cannot_open = |cause: &dyn Error| {
            Fault(format!("{name} cannot be opened as a serial port ({cause}); check `port` under [feetech]"))
        };
        if let Some(lock) = &lock {
            lock.share().map_err(|cause| cannot_open(&cause))?;
        }
        let builder = serialport::new(&name, BAUD_RATE).timeout(self.timeout).exclusive(false);
        let port = builder.open().map_err(|cause| cannot_open(&cause))?;
        Ok(Arc::new(Mutex::new(SerialBus { port, protocol: DynamixelProtocolHandler::v1(), name, _lock: lock })))
    }
}

struct SerialBus {
    port: Box<dyn SerialPort>,
    protocol: DynamixelProtocolHandler,
    name: String,
    _lock: Option<BusLock>,
}

impl SerialBus {
    fn port_failure(&self, cause: &dyn Error) -> TransferError {
        TransferError::Port(format!("the port {} has failed ({cause})", self.name))
    }

    fn classify(&self, error: &(dyn Error + 'static)) -> TransferError {
        let Some(SyncReadError { id, cause }) = error.downcast_ref() else { return self.port_failure(error) };
        match cause.downcast_ref::<io::Error>() {
            Some(cause) if cause.kind() == io::ErrorKind::TimedOut => TransferError::NoReply(*id),
            Some(cause) => self.port_failure(cause),
            None if matches!(cause.downcast_ref(), Some(CommunicationErrorKind::TimeoutError)) => {
                TransferError::NoReply(*id)
            }
            None => TransferError::CorruptReply(*id),
        }
    }
}

impl ServoBus for SerialBus {
    fn read(&mut self, ids: &[u8], address: u8, length: u8) -> Result<Vec<Vec<u8>>, TransferError> {
        let blocks = self.protocol.sync_read(&mut *self.port, ids, address, length);
        let blocks = blocks.map_err(|error| self.classify(&*error))?;
        // A late answer to an earlier request has a good checksum, too.
        match ids.iter().zip(&blocks).find(|(_, block)| block.len() != usize::from(length)) {
            Some((&id, _)) => Err(TransferError::CorruptReply(id)),
            None => Ok(blocks),
        }
    }

    fn write(&mut self, ids: &[u8], address: u8, bytes: &[Vec<u8>]) -> Result<(), TransferError> {
        self.protocol.sync_write(&mut *self.port, ids, address, bytes).map_err(|error| self.port_failure(&*error))
    }
}
