//! Unpacking libtorch. Its folder gets its name last, so one that is there is whole.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use zip::ZipArchive;

use super::wheels::{self, Wheel};
use crate::folders;

/// What the CPU half takes on disk, at most.
const MEGABYTES: u64 = 480;
/// The CUDA half would need 2 GB more of NVIDIA's libraries; the rest serves Python and profilers.
const UNUSED: [&str; 8] = ["_cuda", "nvshmem", "nvrtc", "python", "nvperf", "pcsampling", "checkpoint", "libshm"];

/// Makes `home` from the wheels in `from`, or else from downloads.
pub fn install(wheels: &[Wheel], from: Option<&Path>, home: &Path) -> Result<()> {
    let [downloads, stage] = ["downloads", "part"].map(|ending| home.with_added_extension(ending));
    std::fs::remove_dir_all(&stage).ok();
    if from.is_none() {
        wheels::fetch(wheels, &downloads, MEGABYTES)?;
    }
    let files = wheels.iter().map(|wheel| wheel.checked_in(from.unwrap_or(&downloads))).collect::<Result<Vec<_>>>()?;
    folders::make_room(&stage, MEGABYTES)?;
    let unpacked = files.iter().try_for_each(|file| unpack(file, &stage)).and_then(|()| {
        // This also writes the folders' own entries to the disk.
        rustix::fs::sync();
        Ok(std::fs::rename(&stage, home)?)
    });
    std::fs::remove_dir_all(if unpacked.is_ok() { downloads } else { stage }).ok();
    unpacked
        .with_context(|| format!("cannot unpack libtorch into {}; check its disk, and run this again", home.display()))
}

fn unpack(wheel: &Path, folder: &Path) -> Result<()> {
    let mut archive = ZipArchive::new(File::open(wheel)?)?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let Some(path) = member.enclosed_name().filter(|path| member.is_file() && is_needed(path)) else { continue };
        let path = folder.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::io::copy(&mut member, &mut File::create(path)?)?;
    }
    Ok(())
}

/// The libraries, and the terms that they come under.
fn is_needed(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_library = path.parent().is_some_and(|folder| folder.ends_with("lib")) && name.contains(".so");
    is_library && !UNUSED.iter().any(|part| name.contains(part)) || name.starts_with("license")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn only_a_wheel_with_the_right_checksum_is_unpacked_and_only_its_cpu_half() {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default();
        archive.add_directory("info/licenses", options).unwrap();
        let libraries = ["torch/lib/libtorch_cpu.so", "torch/lib/libtorch_cuda.so", "../lib/out.so"];
        for name in libraries.into_iter().chain(["torch/nn.py", "info/licenses/LICENSE"]) {
            archive.start_file(name, options).unwrap();
            archive.write_all(name.as_bytes()).unwrap();
        }
        let (bytes, desk) = (archive.finish().unwrap().into_inner(), tempfile::tempdir().unwrap());
        let wheel =
            [Wheel { path: "a/torch.whl", sha256: format!("{:x}", Sha256::digest(&bytes)).leak(), megabytes: 1 }];
        let (from, home) = (desk.path(), desk.path().join("libtorch-2.11.0"));
        let attempt = || install(&wheel, Some(from), &home).map_err(|error| error.to_string());

        assert!(attempt().unwrap_err().contains("torch.whl; fetch it"));
        std::fs::write(from.join("torch.whl"), &bytes[1..]).unwrap();
        assert!(attempt().unwrap_err().contains("checksum is wrong") && !home.exists());
        std::fs::write(from.join("torch.whl"), &bytes).unwrap();
        attempt().unwrap();
        assert_eq!(std::fs::read(home.join("torch/lib/libtorch_cpu.so")).unwrap(), b"torch/lib/libtorch_cpu.so");
        assert!(home.join("info/licenses/LICENSE").is_file());
        let counts =
            [from, &home.join("torch"), &home.join("torch/lib")].map(|folder| folder.read_dir().unwrap().count());
        assert_eq!(counts, [2, 1, 1]);
    }
}
