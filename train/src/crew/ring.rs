//! Ranks on one machine, each with a socket to the next. Data goes forward round the ring, and signs of life go back.

use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;

use super::{Deserted, Link, Seat};

/// The rank, the number of ranks, and the descriptors of its two sockets.
pub const VARIABLE: &str = "CLUTCH_RING";
/// A message of this size fits in a socket's buffer, so writing it cannot wait for a reader.
const SMALL: usize = 2048;

pub struct Ring {
    pub seat: Seat,
    previous: UnixStream,
    next: UnixStream,
}

impl Ring {
    #[allow(unsafe_code)]
    pub fn inherited() -> Option<Self> {
        let numbers: Vec<u16> = std::env::var(VARIABLE).ok()?.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [rank, size, previous, next] = numbers.try_into().ok()?;
        // SAFETY: the launcher left these two open for us, and this is called once.
        let [previous, next] = [previous, next].map(|descriptor| unsafe { UnixStream::from_raw_fd(descriptor.into()) });
        let moment = Some(Duration::from_millis(1));
        previous.set_write_timeout(moment).and(next.set_read_timeout(moment)).ok()?;
        Some(Self { seat: Seat { rank: rank.into(), size: size.into() }, previous, next })
    }

    /// Sends to the next rank while it receives from the one before.
    fn pass(&self, ours: &[u8]) -> Result<Vec<u8>, Deserted> {
        let send = || (&self.next).write_all(&ours.len().to_ne_bytes()).and_then(|()| (&self.next).write_all(ours));
        let receive = || {
            let mut length = [0; size_of::<usize>()];
            (&self.previous).read_exact(&mut length)?;
            let mut theirs = vec![0; usize::from_ne_bytes(length)];
            (&self.previous).read_exact(&mut theirs).map(|()| theirs)
        };
        let theirs = match ours.len() {
            ..SMALL => send().and_then(|()| receive()),
            // If the sending fails, the next rank is gone, and the launcher ends the job.
            _ => std::thread::scope(|scope| (scope.spawn(send), receive()).1),
        };
        theirs.map_err(|_| Deserted)
    }
}

impl Link for Ring {
    /// Each rank's piece goes round once to be summed, and once more to be copied. So all end with the same bits.
    fn sum(&self, values: &mut [f32]) -> Result<()> {
        let (count, size) = (values.len(), self.seat.size);
        let piece = |rank: usize| count * rank / size..count * (rank + 1) / size;
        for turn in 0..2 * (size - 1) {
            let ours: Vec<[u8; 4]> =
                values[piece(self.seat.before(turn))].iter().map(|value| value.to_ne_bytes()).collect();
            let theirs = self.pass(ours.as_flattened())?;
            for (value, &bytes) in values[piece(self.seat.before(turn + 1))].iter_mut().zip(theirs.as_chunks().0) {
                *value = f32::from_ne_bytes(bytes) + if turn < size - 1 { *value } else { -0.0 };
            }
        }
        Ok(())
    }

    fn gather(&self, ours: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let mut all = vec![Vec::new(); self.seat.size];
        all[self.seat.rank] = ours;
        for turn in 0..self.seat.size - 1 {
            all[self.seat.before(turn + 1)] = self.pass(&all[self.seat.before(turn)])?;
        }
        Ok(all)
    }

    fn beat(&self) {
        (&self.previous).write_all(&[0]).ok();
    }

    fn has_heard(&self) -> bool {
        (&self.next).read(&mut [0; 256]).is_ok_and(|count| count > 0)
    }

    /// Not `exit`, which would take libtorch apart under the threads that still compute.
    #[allow(unsafe_code)]
    fn abort(&self) -> ! {
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(1) }
    }
}

#[test]
fn any_number_of_ranks_get_the_same_sums_and_each_other_s_bytes() {
    for (size, count) in [(2, 1), (3, 2), (4, 100_003), (5, 17)] {
        let (mut nexts, previous): (Vec<_>, Vec<_>) = (0..size).map(|_| UnixStream::pair().unwrap()).unzip();
        nexts.rotate_left(1);
        let ranks = previous.into_iter().zip(nexts).enumerate().map(|(rank, (previous, next))| {
            std::thread::spawn(move || {
                let ring = Ring { seat: Seat { rank, size }, previous, next };
                let mut values: Vec<f32> = (0..count).map(|at| (at * (rank + 1)) as f32 + 1.0).collect();
                ring.sum(&mut values).unwrap();
                (values, ring.gather(vec![rank as u8; rank * count]).unwrap())
            })
        });
        for (sums, all) in ranks.collect::<Vec<_>>().into_iter().map(|rank| rank.join().unwrap()) {
            assert!(sums.into_iter().eq((0..count).map(|at| (at * size * (size + 1) / 2 + size) as f32)));
            assert!(all.into_iter().eq((0..size).map(|rank| vec![rank as u8; rank * count])));
        }
    }
}
