//! Which changes may begin. Each machine goes at its own pace, and so does the controller.

use std::collections::{BTreeMap, VecDeque};

/// Each change of a batch takes a thread.
const LARGEST_BATCH: usize = 256;

/// By machine. The controller's name is empty.
#[derive(Default)]
pub struct Queues(BTreeMap<String, MachineQueue>);

#[derive(Default)]
struct MachineQueue {
    single: VecDeque<usize>,
    /// Those that begin together, once nothing else can be done there.
    batch: Vec<usize>,
    running: usize,
}

impl Queues {
    pub fn push(&mut self, machine: Option<&str>, step: usize, is_batched: bool) {
        let queue = self.0.entry(machine.unwrap_or_default().into()).or_default();
        if is_batched { queue.batch.push(step) } else { queue.single.push_back(step) }
    }

    /// Some steps that may begin. Each counts as running until its [`Self::end`].
    /// `is_complete`: no further step is about to be pushed.
    pub fn next(&mut self, parallel: usize, is_complete: bool) -> Option<Vec<usize>> {
        let mut steps = Vec::new();
        for queue in self.0.values_mut() {
            let room = parallel.max(1).saturating_sub(queue.running).min(queue.single.len());
            let mut own = Vec::from_iter(queue.single.drain(..room));
            if is_complete && queue.running == 0 && own.is_empty() {
                own.extend(queue.batch.drain(..queue.batch.len().min(LARGEST_BATCH)));
            }
            queue.running += own.len();
            steps.extend(own);
        }
        (!steps.is_empty()).then_some(steps)
    }

    pub fn end(&mut self, machine: Option<&str>) {
        if let Some(queue) = self.0.get_mut(machine.unwrap_or_default()) {
            queue.running = queue.running.saturating_sub(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_machine_holds_back_only_its_own_changes_and_batch() {
        let mut queues = Queues::default();
        (0..4).for_each(|step| queues.push(Some("slow"), step, step == 3));
        (4..7).for_each(|step| queues.push(Some("web"), step, step > 4));
        assert_eq!(queues.next(2, true), Some(vec![0, 1, 4]));
        assert_eq!(queues.next(2, true), None);
        queues.end(Some("web"));
        assert_eq!(queues.next(2, false), None);
        assert_eq!(queues.next(2, true), Some(vec![5, 6]));
        queues.end(Some("slow"));
        assert_eq!(queues.next(2, true), Some(vec![2]));
    }
}
