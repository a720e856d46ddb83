//! The compiled kernels. The three versions differ only in how they multiply matrices: see `gpu.h`.

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct ComputeCapability {
    pub major: i32,
    pub minor: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Ptx {
    pub min_capability: ComputeCapability,
    pub text: &'static str,
}

/// For cards without tensor cores, for a Xavier, and for an Orin.
pub(super) const VERSIONS: [Ptx; 3] = [
    Ptx::new(6, 1, include_str!("../../../cuda/ptx/sm_61.ptx")),
    Ptx::new(7, 2, include_str!("../../../cuda/ptx/sm_72.ptx")),
    Ptx::new(8, 0, include_str!("../../../cuda/ptx/sm_80.ptx")),
];

impl Ptx {
    const fn new(major: i32, minor: i32, text: &'static str) -> Self {
        Self { min_capability: ComputeCapability { major, minor }, text }
    }
}
