//! Checking values against their ranges, with errors that quote the line of the file.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clutch_perception::redact_passwords;
use clutch_platform::printable;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::suggestion::unit_of;

/// For all the polygons of one key together.
const MAX_CORNERS: usize = 256;
/// In characters.
const MAX_QUOTE_LENGTH: usize = 100;

/// A number with its position in the file.
pub(super) type Number = Spanned<f64>;

/// The file that is being read.
pub(super) struct Source<'a> {
    pub(super) text: &'a str,
    pub(super) path: &'a Path,
}

impl Source<'_> {
    /// A relative path in the file starts from the file's own folder.
    pub(super) fn resolve_path(&self, path: &Path) -> PathBuf {
        self.path.with_file_name(path)
    }

    /// The number and the text of the line that holds the byte at `offset`.
    pub(super) fn quote_line(&self, offset: usize) -> String {
        let index = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        // Passwords are removed before the line is shortened, because a password is recognised by what follows it.
        let line = redact_passwords(self.text.lines().nth(index).unwrap_or_default().trim());
        format!("line {}, `{:.MAX_QUOTE_LENGTH$}`", index + 1, printable(&line))
    }

    /// An error that quotes the line of a key such as `body.i2c`. If the key is absent, it quotes the key's table.
    pub(super) fn error_at(&self, key: &str, problem: impl Display) -> anyhow::Error {
        match self.offset_of(key) {
            Some(offset) => anyhow!("{}: {problem}", self.quote_line(offset)),
            None => anyhow!("{problem}"),
        }
    }

    /// The offset of the innermost part of a dotted key that the file has.
    fn offset_of(&self, key: &str) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(self.text).ok()?.into_inner());
        let mut table = &root;
        let mut offset = None;
        for name in key.split('.') {
            let Some(value) = table.get(name) else { break };
            offset = Some(value.span().start);
            table = value.get_ref();
        }
        offset
    }

    pub(super) fn require(&self, condition: bool, key: &str, problem: impl Display) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error_at(key, problem)) }
    }

    /// The number's value, which must lie within `range`.
    pub(super) fn number(&self, number: &Number, range: RangeInclusive<f64>) -> Result<f64> {
        let value = *number.get_ref();
        if range.contains(&value) {
            return Ok(value);
        }
        let offset = number.span().start;
        let unit = self.text[..offset].rsplit_once('=').and_then(|(before, _)| unit_of(before.trim_end()));
        let remedy = match unit {
            Some(unit) => format!("check the unit, which is {unit}"),
            None => "check the unit".into(),
        };
        bail!("{}: expected {} to {}; {remedy}", self.quote_line(offset), range.start(), range.end())
    }

    pub(super) fn number_or(&self, number: &Option<Number>, range: RangeInclusive<f64>, default: f64) -> Result<f64> {
        match number {
            Some(number) => self.number(number, range),
            None => Ok(default),
        }
    }

    pub(super) fn numbers<const N: usize>(
        &self,
        numbers: &[Number; N],
        range: RangeInclusive<f64>,
    ) -> Result<[f64; N]> {
        let mut values = [0.0; N];
        for (value, number) in values.iter_mut().zip(numbers) {
            *value = self.number(number, range.clone())?;
        }
        Ok(values)
    }

    /// Replaces a default, if the file has a number for it.
    pub(super) fn set(&self, value: &mut f64, number: &Option<Number>, range: RangeInclusive<f64>) -> Result<()> {
        *value = self.number_or(number, range, *value)?;
        Ok(())
    }

    /// Replaces a default in radians, if the file has a number for it. That number and `range` are in degrees.
    pub(super) fn set_angle(&self, value: &mut f64, number: &Option<Number>, range: RangeInclusive<f64>) -> Result<()> {
        if let Some(degrees) = number {
            *value = self.number(degrees, range)?.to_radians();
        }
        Ok(())
    }

    /// Replaces an array of defaults, if the file has numbers for it.
    pub(super) fn set_all<const N: usize>(
        &self,
        values: &mut [f64; N],
        numbers: &Option<[Number; N]>,
        range: RangeInclusive<f64>,
    ) -> Result<()> {
        self.set_each(values.each_mut(), numbers, range)
    }

    /// Replaces several defaults, if the file has an array with a number for each.
    pub(super) fn set_each<const N: usize>(
        &self,
        values: [&mut f64; N],
        numbers: &Option<[Number; N]>,
        range: RangeInclusive<f64>,
    ) -> Result<()> {
        if let Some(numbers) = numbers {
            for (value, number) in values.into_iter().zip(self.numbers(numbers, range)?) {
                *value = number;
            }
        }
        Ok(())
    }

    pub(super) fn polygon(
        &self,
        key: &str,
        corners: &[[Number; 2]],
        range: RangeInclusive<f64>,
    ) -> Result<Vec<[f64; 2]>> {
        self.check_corner_counts(key, &[corners.len()])?;
        corners.iter().map(|corner| self.numbers(corner, range.clone())).collect()
    }

    pub(super) fn polygons(
        &self,
        key: &str,
        polygons: &[Vec<[Number; 2]>],
        range: RangeInclusive<f64>,
    ) -> Result<Vec<Vec<[f64; 2]>>> {
        let counts: Vec<usize> = polygons.iter().map(Vec::len).collect();
        self.check_corner_counts(key, &counts)?;
        polygons.iter().map(|corners| self.polygon(key, corners, range.clone())).collect()
    }

    fn check_corner_counts(&self, key: &str, counts: &[usize]) -> Result<()> {
        self.require(
            counts.iter().all(|&count| count >= 3) && counts.iter().sum::<usize>() <= MAX_CORNERS,
            key,
            format_args!("an outline needs 3 corners or more, and all together may have {MAX_CORNERS}"),
        )
    }
}
