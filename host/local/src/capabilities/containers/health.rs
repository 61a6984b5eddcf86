//! What a supervisor knows of its container, and tells the runs and the pod's traffic.

use std::sync::Mutex;

use delonix_linux::LinuxHost;
use delonix_model::locked;

use super::ledger::{ContainerFolder, ContainerHealth, PodFolder};
use super::traffic;

pub struct HealthReporter {
    pub node: LinuxHost,
    pub pod: PodFolder,
    pub folder: ContainerFolder,
    pub health: Mutex<ContainerHealth>,
}

impl HealthReporter {
    /// Gives the health after the change. No failure here may stop the container from being looked after.
    pub fn change(&self, change: impl FnOnce(&mut ContainerHealth)) -> ContainerHealth {
        let mut health = locked(&self.health);
        let before = health.clone();
        change(&mut health);
        if *health != before {
            _ = self.folder.note_health(&health);
            _ = traffic::follow(&self.node, &self.pod);
        }
        health.clone()
    }
}
