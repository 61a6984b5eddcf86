//! Calling the optional exports by which an operator looks after a resource.

use delonix_model::{Code, ControlAction, Fault, Operation, OperationAnswer};
use wasmtime::Store;
use wasmtime::component::Instance;

use crate::call::Export;
use crate::call_state::CallState;
use crate::component::{controller, executor, follower, logger, rotator};
use crate::wit::{control, types};

/// The start of a command line that runs the rest inside a resource. A capability leaves it in the call's scratch.
pub struct Entrance {
    pub plain: Vec<String>,
    pub with_terminal: Vec<String>,
}

pub(crate) fn export_for(operation: &Operation) -> Export {
    match operation {
        Operation::Logs { .. } => Export::Logs,
        Operation::Follow { .. } => Export::Follow,
        Operation::Exec { .. } => Export::Exec,
        Operation::Control(_) => Export::Control,
        Operation::Rotate { .. } => Export::Rotate,
    }
}

pub(crate) fn call(
    store: &mut Store<CallState>,
    instance: &Instance,
    target: &types::Target,
    operation: Operation,
) -> wasmtime::Result<Result<OperationAnswer, Fault>> {
    let (extras, nothing) = (&String::new(), |()| Default::default());
    let reply = match &operation {
        Operation::Logs { tail } => logger(store, instance)?
            .call_logs(&mut *store, target, *tail, extras)?
            .map(|text| (text, String::new())),
        Operation::Follow { cursor, tail } => follower(store, instance)?.call_follow(
            &mut *store,
            target,
            cursor.as_deref(),
            *tail,
            extras,
        )?,
        Operation::Exec { part, .. } => executor(store, instance)?
            .call_exec(&mut *store, target, part.as_deref(), extras)?
            .map(nothing),
        Operation::Control(action) => {
            let action = match action {
                ControlAction::Start => control::Action::Start,
                ControlAction::Stop => control::Action::Stop,
                ControlAction::Restart => control::Action::Restart,
            };
            controller(store, instance)?
                .call_control(&mut *store, target, action, extras)?
                .map(nothing)
        }
        Operation::Rotate { key } => {
            rotator(store, instance)?.call_rotate(&mut *store, target, key, extras)?.map(nothing)
        }
    };
    let state = store.data();
    Ok(state.log.reply(reply).and_then(|(text, cursor)| {
        let entrance = match (operation, state.scratch.get::<Entrance>()) {
            (Operation::Exec { terminal: true, .. }, Some(found)) => found.with_terminal.clone(),
            (Operation::Exec { .. }, Some(found)) => found.plain.clone(),
            (Operation::Exec { .. }, None) => {
                return Err(Fault::failed(Code::BadAnswer, "named no place to run the command"));
            }
            _ => Vec::new(),
        };
        Ok(OperationAnswer { text, cursor, entrance })
    }))
}
