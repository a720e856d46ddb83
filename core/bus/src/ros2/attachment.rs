//! What `rmw_zenoh` attaches to each message, request and response. A subscriber cannot do without it.

use std::hash::{BuildHasher, RandomState};

use zenoh::bytes::ZBytes;

const GID_LENGTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Attachment {
    /// Counts a publisher's messages, or a client's requests, from 1.
    pub(super) sequence: i64,
    /// Tells the publisher or the client from all others.
    gid: [u8; GID_LENGTH],
}

impl Attachment {
    /// For a new publisher, which has sent nothing.
    pub(super) fn new() -> Self {
        let random = RandomState::new();
        Self { sequence: 0, gid: std::array::from_fn(|index| random.hash_one(index) as u8) }
    }

    /// That of a request. Its response must carry the same one.
    pub(super) fn read(bytes: &ZBytes) -> Option<Self> {
        let bytes = bytes.to_bytes();
        Some(Self { sequence: i64::from_le_bytes(*bytes.first_chunk()?), gid: *bytes.last_chunk()? })
    }

    /// With the present time as that of sending.
    pub(super) fn to_bytes(self) -> ZBytes {
        let nanoseconds = super::date().0.as_nanos() as i64;
        [&self.sequence.to_le_bytes()[..], &nanoseconds.to_le_bytes(), &[GID_LENGTH as u8], &self.gid].concat().into()
    }
}
