//! Writing results: lines on standard output, and files.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

/// Standard output is a pipe whose other end was closed.
#[derive(Debug)]
pub struct ReaderLeft;

impl std::fmt::Display for ReaderLeft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("nobody reads standard output")
    }
}

impl std::error::Error for ReaderLeft {}

/// Prints one line, where `println!` would panic on a closed pipe or a full disk.
pub fn line(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        other => other.context("cannot write to standard output"),
    }
}

/// Prints rows in columns as wide as their widest cell: the first `labels` to the left, numbers to the right.
pub fn table(rows: &[Vec<String>], labels: usize) -> Result<()> {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    rows.iter().try_for_each(|row| {
        let pad = |(column, cell): (usize, &String)| match widths[column] {
            width if column < labels => format!("{cell:width$}"),
            width => format!("{cell:>width$}"),
        };
        line(row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end())
    })
}

/// A name from a user's files, with what a terminal would act on spelt out.
pub fn printable(name: &str) -> String {
    name.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// `value` to so many decimals, for JSON without noise in its last digits.
pub fn rounded(value: impl Into<f64>, decimals: i32) -> f64 {
    (value.into() * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}

/// Replaces a file so that a crash leaves either the old one or the new. Its folder is made if need be.
pub fn file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().with_context(|| format!("cannot write {}; check the folder's permissions and free space", path.display()))
}
