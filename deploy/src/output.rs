//! Writing results on standard output.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use clutch_platform::printable;
pub use clutch_report::rounded;

/// Standard output is a pipe whose other end was closed.
#[derive(Debug)]
pub struct BrokenPipe;

impl std::fmt::Display for BrokenPipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("nobody reads standard output")
    }
}

impl std::error::Error for BrokenPipe {}

/// Prints one line, where `println!` would panic on a closed pipe or a full disk.
pub fn line(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(BrokenPipe.into()),
        other => other.context("cannot write to standard output"),
    }
}

/// Prints rows in columns as wide as their widest cell. The first `label_columns` are aligned to the left, and the
/// rest, which hold numbers, to the right.
pub fn table(rows: &[Vec<String>], label_columns: usize) -> Result<()> {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let columns = rows.first().map_or(0, Vec::len);
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(width_of).collect();
    for row in &rows {
        let mut cells = Vec::new();
        for (column, cell) in row.iter().enumerate() {
            let width = widths[column];
            cells.push(if column < label_columns { format!("{cell:width$}") } else { format!("{cell:>width$}") });
        }
        line(cells.join("  ").trim_end())?;
    }
    Ok(())
}
