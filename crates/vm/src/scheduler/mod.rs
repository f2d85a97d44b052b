//! Schedulers.

/// What BIFs may use of the scheduler that runs them.
pub struct Local {}

/// Drops `garbage` once every scheduler has been between two time slices, or asleep.
pub fn retire(garbage: Box<dyn Send>) {
    todo!("{:p}", garbage)
}
