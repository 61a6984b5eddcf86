//! What a failure rules out. That is marked at once and all the way down, so that a replace does not
//! remove what it will not get to make again.

use delonix_plan::ScheduledStep;

use super::Executor;
use crate::assess::Turn;

impl Executor<'_> {
    /// A removal is not planned again, so one that has a problem is sure to fail in its turn.
    pub(super) fn block_what_will_fail(&mut self) {
        for step in 0..self.steps.len() {
            let item = &self.overlay[self.steps[step].node];
            if self.steps[step].removal && item.problem.is_some() && !self.is_passed_over(step) {
                self.block_followers(step);
            }
        }
    }

    pub(super) fn block_followers(&mut self, failed: usize) {
        let mut pending = self.followers[failed].clone();
        while let Some(step) = pending.pop() {
            if !std::mem::replace(&mut self.blocked[step], true) && !self.is_passed_over(step) {
                pending.extend(&self.followers[step]);
                let ScheduledStep { node, barrier, .. } = self.steps[step];
                pending.extend(self.early_removals.get(&node).filter(|_| !barrier));
            }
        }
    }

    /// Such a step counts as done, whatever became of those before it.
    pub(super) fn is_passed_over(&self, step: usize) -> bool {
        let item = &self.overlay[self.steps[step].node];
        !self.steps[step].barrier
            && !item.turn.blocks()
            && (item.left_out || item.turn == Turn::Resting)
    }
}
