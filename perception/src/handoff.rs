//! Passing things from one thread to the next, through a lock-free queue that holds one.
//!
//! Nothing is ever locked while it is passed. A thread with nothing to do parks, and its partner wakes it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_queue::ArrayQueue;
use crossbeam_utils::sync::{Parker, Unparker};

/// What happens when the next thread has not yet taken the last item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The new item replaces it. For live cameras, where a late frame is worth nothing.
    NewestWins,
    /// The sender waits. For files, where every frame counts.
    KeepAll,
}

#[derive(Debug)]
struct End<T> {
    shared: Arc<(ArrayQueue<T>, AtomicBool)>,
    parker: Parker,
    partner: Unparker,
}

impl<T> End<T> {
    fn queue(&self) -> &ArrayQueue<T> {
        &self.shared.0
    }

    fn is_alone(&self) -> bool {
        self.shared.1.load(Ordering::Acquire)
    }
}

impl<T> Drop for End<T> {
    fn drop(&mut self) {
        self.shared.1.store(true, Ordering::Release);
        self.partner.unpark();
    }
}

/// The giving end.
#[derive(Debug)]
pub struct Sender<T>(End<T>, Flow);

/// The taking end. As an iterator it waits for each item, and ends when the sender is gone.
#[derive(Debug)]
pub struct Receiver<T>(End<T>);

/// The receiver is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closed;

/// The two ends of a handoff.
pub fn channel<T>(flow: Flow) -> (Sender<T>, Receiver<T>) {
    let (shared, giver, taker) = (Arc::new((ArrayQueue::new(1), AtomicBool::new(false))), Parker::new(), Parker::new());
    let (wake_giver, wake_taker) = (giver.unparker().clone(), taker.unparker().clone());
    let sender = Sender(End { shared: shared.clone(), parker: giver, partner: wake_taker }, flow);
    (sender, Receiver(End { shared, parker: taker, partner: wake_giver }))
}

impl<T> Sender<T> {
    /// Passes an item on, and gives back the one that it replaced, if any.
    pub fn send(&self, mut item: T) -> Result<Option<T>, Closed> {
        let Self(end, flow) = self;
        while !end.is_alone() {
            let passed = match flow {
                Flow::NewestWins => Ok(end.queue().force_push(item)),
                Flow::KeepAll => end.queue().push(item).map(|()| None),
            };
            match passed {
                Ok(replaced) => {
                    end.partner.unpark();
                    return Ok(replaced);
                }
                Err(refused) => item = refused,
            }
            end.parker.park();
        }
        Err(Closed)
    }
}

impl<T> Iterator for Receiver<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let Self(end) = self;
        loop {
            // Read first: an item that was sent just before the sender left must not be missed.
            let was_alone = end.is_alone();
            match end.queue().pop() {
                None if !was_alone => end.parker.park(),
                item => {
                    end.partner.unpark();
                    return item;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keep_all_loses_nothing_and_keeps_the_order() {
        let (sender, receiver) = channel(Flow::KeepAll);
        std::thread::spawn(move || (0..20_000).for_each(|number| assert_eq!(sender.send(number), Ok(None))));
        assert!(receiver.eq(0..20_000));
    }

    #[test]
    fn newest_wins_gives_each_item_to_exactly_one_side() {
        let (sender, receiver) = channel(Flow::NewestWins);
        let giver = std::thread::spawn(move || {
            (0..20_000).filter_map(|number| sender.send(number).unwrap()).collect::<Vec<_>>()
        });
        let mut all: Vec<_> = receiver.collect();
        assert!(all.is_sorted() && all.last() == Some(&19_999));
        all.extend(giver.join().unwrap());
        all.sort_unstable();
        assert!(all.into_iter().eq(0..20_000));
    }

    #[test]
    fn a_waiting_sender_learns_that_the_receiver_left() {
        let (sender, receiver) = channel(Flow::KeepAll);
        assert_eq!(sender.send(1), Ok(None));
        let giver = std::thread::spawn(move || sender.send(2));
        drop(receiver);
        assert_eq!(giver.join().unwrap(), Err(Closed));
    }
}
