//! systemd's manager, over D-Bus. org.freedesktop.systemd1(5) describes the calls.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use delonix_linux::node::{failed, invalid, lacks};
use delonix_model::Fault;
use delonix_runtime::wit::units::Unit;
use futures::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::connection::Builder;
use zbus::wire::{DynamicType, OwnedObjectPath, OwnedVariant, Type};
use zbus::{Connection, MessageStream};

const BUS: &str = "/run/dbus/system_bus_socket";
const SERVICE: &str = "org.freedesktop.systemd1";
const MANAGER: &str = "org.freedesktop.systemd1.Manager";
const ROOT: &str = "/org/freedesktop/systemd1";
/// The job of a simple service ends when its process is forked, so it is watched this much longer.
const SETTLING: Duration = Duration::from_secs(1);

type ListedUnit =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);
type FileChanges = Vec<(String, String, String)>;

pub struct Manager(Connection);

fn refused(error: zbus::Error) -> Fault {
    match error {
        zbus::Error::MethodError(name, ..)
            if name.ends_with("AuthorizationRequired") || name.ends_with("AccessDenied") =>
        {
            lacks("needs root to change units", "run delonix-host with sudo")
        }
        zbus::Error::MethodError(_, Some(message), _) => failed("have systemd do that", message),
        error => failed("talk to systemd", error),
    }
}

impl Manager {
    pub async fn connect() -> Result<Self, Fault> {
        if !delonix_linux::systemd::is_running() {
            return Err(lacks(
                "needs systemd, which is not running",
                "apply it on a machine that boots with systemd",
            ));
        }
        // systemd's private socket is no way round: zbus refuses the sender that its replies name.
        if !Path::new(BUS).exists() {
            return Err(lacks(
                "needs the system's D-Bus, which is not running",
                "install the package dbus",
            ));
        }
        Builder::address(&*format!("unix:path={BUS}")).build().await.map(Self).map_err(refused)
    }

    async fn call_on<A: DeserializeOwned + Type>(
        &self,
        path: &str,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<A, Fault> {
        let reply =
            self.0.call_method(Some(SERVICE), path, Some(interface), method, arguments).await;
        reply.and_then(|reply| reply.body().deserialize()).map_err(refused)
    }

    async fn call<A: DeserializeOwned + Type>(
        &self,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<A, Fault> {
        self.call_on(ROOT, MANAGER, method, arguments).await
    }

    async fn property<T: TryFrom<OwnedVariant>>(&self, unit: &str, name: &str) -> Result<T, Fault> {
        let path: OwnedObjectPath = self.call("LoadUnit", &unit).await?;
        let arguments = ("org.freedesktop.systemd1.Unit", name);
        let value: OwnedVariant = self
            .call_on(path.as_str(), "org.freedesktop.DBus.Properties", "Get", &arguments)
            .await?;
        value
            .try_into()
            .map_err(|_| failed("talk to systemd", format_args!("{name} has another type")))
    }

    /// By name, the state of each unit file that matches. No patterns match all.
    pub async fn files(
        &self,
        states: &[&str],
        patterns: &[String],
    ) -> Result<HashMap<String, String>, Fault> {
        let files: Vec<(String, String)> =
            self.call("ListUnitFilesByPatterns", &(states, patterns)).await?;
        let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        Ok(files.into_iter().map(|(path, state)| (name(&path), state)).collect())
    }

    /// One for each name, in order.
    pub async fn units(&self, names: &[String]) -> Result<Vec<Unit>, Fault> {
        let listed: Vec<ListedUnit> = self.call("ListUnitsByNames", &(names,)).await?;
        if listed.len() != names.len() {
            return Err(invalid(format!(
                "systemd takes one of {} for no unit's name",
                names.join(", ")
            )));
        }
        let (files, mut units) = (self.files(&[], names).await?, Vec::new());
        for (name, _, load_state, active_state, sub_state, ..) in listed {
            let file_state = match files.get(&name) {
                Some(state) => state.clone(),
                // An instance has no file of its own.
                None if name.contains('@') && load_state == "loaded" => {
                    self.call("GetUnitFileState", &name).await?
                }
                None => String::new(),
            };
            units.push(Unit {
                name,
                load_state,
                active_state,
                sub_state,
                file_state,
                extras: String::new(),
            });
        }
        Ok(units)
    }

    pub async fn needs_reload(&self, unit: &str) -> Result<bool, Fault> {
        Ok(self.property::<String>(unit, "LoadState").await? != "loaded"
            || self.property(unit, "NeedDaemonReload").await?)
    }

    pub async fn reload(&self) -> Result<(), Fault> {
        self.call("Reload", &()).await
    }

    pub async fn set_enabled(&self, unit: &str, enabled: bool) -> Result<(), Fault> {
        if !enabled {
            return self
                .call::<FileChanges>("DisableUnitFiles", &(&[unit][..], false))
                .await
                .map(drop);
        }
        match self
            .call::<(bool, FileChanges)>("EnableUnitFiles", &(&[unit][..], false, false))
            .await?
        {
            (true, _) => Ok(()),
            (false, _) => {
                Err(invalid(format!("{unit} has no [Install] section, so it cannot be enabled"))
                    .with_help("give it one, or take `enabled` out"))
            }
        }
    }

    /// Queues a job by `method`, and gives its result, such as `done`.
    pub async fn run(&self, method: &str, unit: &str) -> Result<String, Fault> {
        let rule = format!("type='signal',interface='{MANAGER}',member='JobRemoved'");
        let mut ended =
            MessageStream::for_match_rule(rule.as_str(), &self.0, None).await.map_err(refused)?;
        let queue = async {
            self.call::<()>("Subscribe", &()).await?;
            // Earlier failures count against its limit on starts. One that is not loaded has none.
            _ = self.call::<()>("ResetFailedUnit", &unit).await;
            self.call::<OwnedObjectPath>(method, &(unit, "replace")).await
        };
        // Signals are taken in meanwhile, since a full queue of them would hold up the replies.
        let (mut queue, mut job, mut results) = (std::pin::pin!(queue), None, HashMap::new());
        loop {
            tokio::select! {
                queued = &mut queue, if job.is_none() => job = Some(queued?),
                signal = ended.next() => {
                    let signal = signal.ok_or_else(|| failed("talk to systemd", "it hung up"))?;
                    let body = signal.and_then(|it| it.body().deserialize::<(u32, OwnedObjectPath, String, String)>());
                    let (_, path, _, result) = body.map_err(refused)?;
                    results.insert(path, result);
                }
            }
            if let Some(result) = job.as_ref().and_then(|job| results.remove(job)) {
                return Ok(result);
            }
        }
    }

    /// Whether a service that has just started is still that same run a moment later, or has ended well.
    pub async fn stays_up(&self, unit: &str) -> Result<bool, Fault> {
        let first: Vec<u8> = self.property(unit, "InvocationID").await?;
        tokio::time::sleep(SETTLING).await;
        Ok(match &*self.property::<String>(unit, "ActiveState").await? {
            "active" | "reloading" => {
                self.property::<Vec<u8>>(unit, "InvocationID").await? == first
            }
            state => state == "inactive",
        })
    }
}
