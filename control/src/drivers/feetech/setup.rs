//! Finding servos, checking them, and giving a new one its id. Nothing here makes a servo move.

use std::ops::RangeInclusive;

use super::{Feedback, Register, Servo, ServoGroup};
use crate::{Fault, SharedServoBus};

const STS3215_MODEL: i32 = 777;
const NEW_SERVOS_ID: u8 = 1;
/// The ids that are searched.
const SEARCHED_IDS: RangeInclusive<u8> = 1..=12;

/// Whether anything answers at an id, however badly.
pub fn is_present(bus: &SharedServoBus, id: u8) -> bool {
    let Register { address, length, .. } = Register::ID;
    matches!(bus.lock().read(&[id], address, length), Ok(_) | Err(crate::TransferError::CorruptReply(_)))
}

/// Checks that a servo is an STS3215 without a fault.
pub fn inspect(bus: &SharedServoBus, servo: Servo) -> Result<Feedback, Fault> {
    let group = ServoGroup::new(bus.clone(), [servo]);
    let [model] = group.read(Register::MODEL)?;
    if model != STS3215_MODEL {
        return Err(Fault(format!("{servo} is of model {model}, and not an STS3215 ({STS3215_MODEL}); replace it")));
    }
    let [feedback] = group.feedback()?;
    Ok(feedback)
}

/// Gives `servo`'s id to the only servo that is connected, unless that is one of those that have just got theirs.
pub fn assign_id(bus: &SharedServoBus, servo: Servo, finished: &[Servo]) -> Result<(), Fault> {
    let ids: Vec<u8> = SEARCHED_IDS.filter(|&id| is_present(bus, id)).collect();
    let [id] = ids[..] else {
        let found = if ids.is_empty() { "none answers".into() } else { format!("the ids {ids:?} answer") };
        return Err(Fault(format!("one servo must be connected, and {found}; check the cables and the power")));
    };
    if let Some(other) = finished.iter().find(|other| other.id == id && id != NEW_SERVOS_ID) {
        return Err(Fault(format!("{other} is still connected; connect only {}", servo.name)));
    }
    let before = ServoGroup::new(bus.clone(), [Servo { id, ..servo }]);
    before.set(Register::LOCK, [0])?;
    before.write(Register::ID, [servo.id.into()])?;
    ServoGroup::new(bus.clone(), [servo]).set(Register::LOCK, [1])
}
