//! The table `[arm]`: which arm the robot has, and its dimensions.

use anyhow::Result;
use clutch_control::body::so101::So101;
use clutch_control::body::spotmicro::{ArmLinks, ArmModel};
use clutch_control::body::{ArmKind, BodyConfig};
use serde::Deserialize;

use super::source::{Number, Source};

const MAX_POCKETS: usize = 60;
/// In metres.
const PLACE_RANGE: std::ops::RangeInclusive<f64> = -0.6..=0.6;

/// The arms that this program can drive, as a flag or a file names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ArmChoice {
    /// The small arm with sprung jaws
    Sprung,
    /// The SO-101
    So101,
    #[value(skip)]
    Remote,
}

impl From<ArmChoice> for ArmKind {
    fn from(choice: ArmChoice) -> Self {
        match choice {
            ArmChoice::Sprung => Self::Sprung,
            ArmChoice::So101 => Self::So101,
            ArmChoice::Remote => Self::Remote,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArmTable {
    pub(super) kind: Option<ArmChoice>,
    pockets_m: Option<Vec<[Number; 3]>>,
    shoulder_m: Option<[Number; 3]>,
    links_m: Option<[Number; 3]>,
    pinion_m: Option<Number>,
    spring_n_mm: Option<Number>,
    offset_m: Option<[Number; 3]>,
    deck_m: Option<[Number; 3]>,
    pad_m: Option<Number>,
    grip_n: Option<Number>,
}

impl ArmTable {
    pub(super) fn apply_to(&self, source: &Source, body: &mut BodyConfig) -> Result<()> {
        let is_so101 = body.arm == ArmKind::So101;
        self.check_keys_suit(source, is_so101)?;
        self.apply_to_sprung_arm(source, &mut body.spotmicro.arm)?;
        self.apply_to_so101(source, &mut body.so101)?;
        let Some(pockets) = &self.pockets_m else { return Ok(()) };
        source.require(
            (1..=MAX_POCKETS).contains(&pockets.len()),
            "arm.pockets_m",
            format_args!("`pockets_m` needs 1 to {MAX_POCKETS} pockets"),
        )?;
        *(if is_so101 { &mut body.so101.pockets } else { &mut body.spotmicro.arm.pockets }) =
            pockets.iter().map(|pocket| source.numbers(pocket, PLACE_RANGE)).collect::<Result<_>>()?;
        Ok(())
    }

    fn check_keys_suit(&self, source: &Source, is_so101: bool) -> Result<()> {
        let sprung_keys = [
            ("shoulder_m", self.shoulder_m.is_some()),
            ("links_m", self.links_m.is_some()),
            ("pinion_m", self.pinion_m.is_some()),
            ("spring_n_mm", self.spring_n_mm.is_some()),
            ("offset_m", self.offset_m.is_some()),
        ];
        let so101_keys =
            [("deck_m", self.deck_m.is_some()), ("pad_m", self.pad_m.is_some()), ("grip_n", self.grip_n.is_some())];
        let (keys, kind) = if is_so101 { (&sprung_keys[..], "sprung") } else { (&so101_keys[..], "so101") };
        match keys.iter().find(|(_, is_given)| *is_given) {
            Some((key, _)) => Err(source
                .error_at(&format!("arm.{key}"), format_args!("`{key}` is only for the kind {kind:?}; leave it out"))),
            None => Ok(()),
        }
    }

    fn apply_to_sprung_arm(&self, source: &Source, arm: &mut ArmModel) -> Result<()> {
        source.set_all(&mut arm.shoulder, &self.shoulder_m, PLACE_RANGE)?;
        let ArmLinks { upper_arm, forearm, hand } = &mut arm.links;
        source.set_each([upper_arm, forearm, hand], &self.links_m, 0.01..=0.5)?;
        source.set(&mut arm.pinion, &self.pinion_m, 0.005..=0.1)?;
        if let Some(stiffness) = &self.spring_n_mm {
            let (min, max) = ArmModel::SPRING_STIFFNESS_RANGE.into_inner();
            arm.spring_stiffness = 1e3 * source.number(stiffness, min / 1e3..=max / 1e3)?;
        }
        source.set_all(&mut arm.offset, &self.offset_m, -0.05..=0.05)
    }

    fn apply_to_so101(&self, source: &Source, arm: &mut So101) -> Result<()> {
        if let Some(deck) = &self.deck_m {
            *arm = So101::on_deck(source.numbers(deck, PLACE_RANGE)?);
        }
        source.set(&mut arm.pad_thickness, &self.pad_m, 0.0..=0.005)?;
        source.set(&mut arm.grip_force, &self.grip_n, So101::GRIP_FORCES)
    }
}
