//! Numbers that know their line, so that one out of range can be quoted.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use toml::Spanned;

const MOST_CORNERS: usize = 256;

pub(super) type Number = Spanned<f64>;

/// The file's text, to quote the line of a value that is out of range.
pub(super) struct Text<'a>(pub &'a str);

impl Text<'_> {
    pub(super) fn number(&self, number: &Number, range: RangeInclusive<f64>) -> Result<f64> {
        let line = self.0[..number.span().start].matches('\n').count();
        let quoted = self.0.lines().nth(line).unwrap_or_default().trim();
        ensure!(
            range.contains(number.get_ref()),
            "line {}, `{quoted}`: expected {} to {}; check the unit",
            line + 1,
            range.start(),
            range.end()
        );
        Ok(*number.get_ref())
    }

    pub(super) fn number_or(&self, number: Option<&Number>, range: RangeInclusive<f64>, default: f64) -> Result<f64> {
        number.map_or(Ok(default), |number| self.number(number, range))
    }

    /// Replaces a default, if the file has a number for it.
    pub(super) fn set(&self, value: &mut f64, number: &Option<Number>, range: RangeInclusive<f64>) -> Result<()> {
        *value = self.number_or(number.as_ref(), range, *value)?;
        Ok(())
    }

    /// The same, from degrees into radians.
    pub(super) fn set_angle(&self, value: &mut f64, number: &Option<Number>, range: RangeInclusive<f64>) -> Result<()> {
        *value = number.as_ref().map(|number| self.number(number, range)).transpose()?.map_or(*value, f64::to_radians);
        Ok(())
    }

    pub(super) fn set_all<const N: usize>(
        &self,
        values: &mut [f64; N],
        numbers: &Option<[Number; N]>,
        range: RangeInclusive<f64>,
    ) -> Result<()> {
        *values = numbers.as_ref().map_or(Ok(*values), |numbers| self.numbers(numbers, range))?;
        Ok(())
    }

    pub(super) fn outlines(
        &self,
        key: &str,
        outlines: &[Vec<[Number; 2]>],
        range: RangeInclusive<f64>,
    ) -> Result<Vec<Vec<[f64; 2]>>> {
        let corners = outlines.iter().map(Vec::len);
        ensure!(
            corners.clone().all(|count| count >= 3) && corners.sum::<usize>() <= MOST_CORNERS,
            "an outline in `{key}` needs 3 corners or more, and all together may have {MOST_CORNERS}"
        );
        outlines
            .iter()
            .map(|outline| outline.iter().map(|corner| self.numbers(corner, range.clone())).collect())
            .collect()
    }

    pub(super) fn numbers<const N: usize>(
        &self,
        numbers: &[Number; N],
        range: RangeInclusive<f64>,
    ) -> Result<[f64; N]> {
        numbers.iter().try_for_each(|number| self.number(number, range.clone()).map(drop))?;
        Ok(numbers.each_ref().map(|number| *number.get_ref()))
    }
}
