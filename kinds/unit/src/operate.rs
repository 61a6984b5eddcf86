//! `logs`, `exec`, `start`, `stop` and `restart`.

use delonix_sdk::prelude::*;
use delonix_sdk::units::{self, Job};
use delonix_sdk::{Control, ControlAction, Exec, Follow};

use crate::history::History;
use crate::{State, Unit};

impl Logs for Unit {
    fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String> {
        units::logs(&target.spec.name, tail)
    }
}

impl Follow for Unit {
    fn follow(
        target: &Target<Self>,
        cursor: Option<&str>,
        tail: Option<u32>,
    ) -> Result<(String, String)> {
        units::logs_after(&target.spec.name, cursor, tail)
    }
}

impl Exec for Unit {
    fn exec(target: &Target<Self>, part: Option<&str>) -> Result<()> {
        match part {
            Some(_) => Err(Error::invalid("a unit has no containers")),
            None => units::enter(&target.spec.name),
        }
    }
}

impl Control for Unit {
    fn control(target: &Target<Self>, action: ControlAction) -> Result<()> {
        let unit = &target.spec;
        let job = match action {
            ControlAction::Stop => Job::Stop,
            _ if unit.state == Some(State::Stopped) => {
                return Err(Error::invalid("its document keeps it stopped").field("state"));
            }
            ControlAction::Start => Job::Start,
            ControlAction::Restart => Job::Restart,
        };
        if let Some(history) = unit.note().read()? {
            unit.note().write(&History {
                held: job == Job::Stop && unit.state == Some(State::Running),
                ..history
            })?;
        }
        units::run(&unit.name, job)
    }
}
