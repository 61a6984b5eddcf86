//! The Kind `VirtualMachine`.

mod seed;
mod spec;

use delonix_sdk::prelude::*;
use delonix_sdk::vms::{self, Adapter, Kernel, Share, Status as Life, Vm, VmSpec};
use delonix_sdk::{Control, ControlAction, Follow, Logs};
use delonix_shared_workload::values::{self, Restart, Size};
use delonix_shared_workload::wiring::{self, Wiring};
use delonix_shared_workload::{
    self as workload, Instance, Member, Mounted, Reader, Source, Workload, networks, notes,
    pod_name,
};

use self::spec::VirtualMachine;

impl Kind for VirtualMachine {
    const FACTS: Facts =
        Facts::primary("VirtualMachine", "virtualmachines", "compute.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .aliases(&["Vm"])
            .short(&["vms"])
            .stack_group(&["virtualMachines", "vms"])
            .presence(PresenceSource::Derived)
            .domain("compute")
            .namespaced(Namespaced::Always)
            .resync_interval("10s")
            .outputs(&[
                workload::OUTPUTS[0],
                workload::OUTPUTS[1],
                workload::OUTPUTS[2],
                workload::OUTPUTS[3],
                workload::OUTPUTS[4],
                ("running", "Whether it runs."),
                ("hostKey", "The public half of its SSH host key."),
            ])
            .columns(&workload::COLUMNS);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let reader = Reader::of(&document);
        let vm = document.spec.normalised(&reader)?;
        Ok(workload::wanted(&document.key, &vm, &vm.workload(&reader)?))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (name, instance) = (pod_name(&target.key), instance(target)?);
        let (found, wiring) = (vms::get(&name)?, Wiring::find(&instance)?);
        if let Some(vm) = found.as_ref().filter(|vm| vm.stack != target.stack) {
            return Ok(Some(Observed::from_fields(Fields::new()).owner(&vm.stack)));
        }
        let spec = spec(&target.spec, &instance, wiring.as_ref())?;
        if target.is_declared() {
            if let Some(network) = wiring::macvlan(&instance) {
                return Err(Error::conflict(format!(
                    "a virtual machine cannot be on the macvlan Network `{network}`"
                )));
            }
            wiring::check(&instance)?;
            vms::check(&name, &spec)?;
        }
        let Some(vm) = found else { return Ok(None) };
        let drift = drift(&vm, &spec, &instance, wiring.as_ref())?;
        // One that departs from its spec is taken to be as it was last applied.
        let mut fields = target
            .applied
            .clone()
            .filter(|_| drift.is_some())
            .map_or_else(|| notes::fields(&target.spec), Ok)?;
        fields.insert("disk".into(), vm.disk.clone().into());
        let drift = drift.or_else(|| workload::coming_change(&instance));
        let observed = with_outputs(Observed::from_fields(fields), &vm, &instance, wiring.as_ref());
        Ok(Some(drift.into_iter().fold(
            observed.loss("all that it has written to its disk will be lost"),
            Observed::drift,
        )))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let instance = instance(&change.target)?;
        let (vm, wiring) = ensure_running(change.spec(), &instance, !change.diffs.is_empty())?;
        Ok(with_outputs(change.applied(), &vm, &instance, wiring.as_ref()))
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        let (Some(vm), instance) = (vms::get(&pod_name(&target.key))?, instance(target)?) else {
            return Ok(Status::Absent);
        };
        let wiring = Wiring::find(&instance)?;
        Ok(
            match (
                drift(
                    &vm,
                    &spec(&target.spec, &instance, wiring.as_ref())?,
                    &instance,
                    wiring.as_ref(),
                )?,
                vm.status,
            ) {
                (Some(reason), _) => Status::Pending(reason),
                (_, Life::Running) => Status::Ready(
                    if vm.accelerated { "running with KVM" } else { "running, emulated" }.into(),
                ),
                (_, Life::Stopped) => Status::Ready("stopped by an operator".into()),
                (_, Life::Ended) => Status::Ready("powered off".into()),
                _ => Status::Pending("qemu has failed".into()),
            },
        )
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        target.successor.iter().try_for_each(|next| require_files(next, target))?;
        vms::remove(&pod_name(&target.key))?;
        wiring::disconnect(&target.key, &networks::noted(&target.key)?)?;
        networks::note(&target.key, &[])
    }
}

impl VirtualMachine {
    fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.disk].into_iter().chain(&self.flat_boot.kernel).chain(&self.flat_boot.initrd)
    }

    /// What it has in common with a Pod: its Network, its ports, and the files and Volumes that it needs.
    fn workload(&self, reader: &Reader) -> Result<Workload> {
        let paths = self.paths();
        let mut sources = Vec::from_iter(
            paths.filter(|it| !reader.is_gap(it)).map(|it| Source::Path(it.clone(), None)),
        );
        for share in self.volumes.iter().flatten() {
            sources.extend(reader.read("volumes", &share.name, values::name)?.map(Source::Volume));
        }
        let restart =
            reader.optional("restartPolicy", &self.restart_policy, str::parse)?.unwrap_or_default();
        if matches!(restart, Restart::OnFailure(Some(_))) {
            return Err(Error::invalid("a virtual machine's restarts are not counted")
                .field("restartPolicy")
                .help("write on-failure"));
        }
        Ok(Workload {
            network: reader.read("network", self.network(), values::name)?,
            hostname: reader.optional("hostname", &self.flat_cloud_init.hostname, values::name)?,
            ports: reader.list("ports", self.ports.as_deref().unwrap_or_default(), str::parse)?,
            restart,
            members: vec![Member {
                mounts: sources
                    .into_iter()
                    .map(|it| Mounted::new(it, String::new(), true))
                    .collect(),
                ..Member::default()
            }],
            ..Workload::default()
        })
    }
}

fn instance(target: &Target<VirtualMachine>) -> Result<Instance<'_>> {
    Ok(Instance {
        key: target.key.clone(),
        workload: target.spec.workload(&Reader::default())?,
        inputs: &target.inputs,
    })
}

/// It goes without a Volume that is not there yet.
fn spec(vm: &VirtualMachine, instance: &Instance, wiring: Option<&Wiring>) -> Result<VmSpec> {
    let size = |text: &Option<String>| {
        text.as_deref().map(|it| it.parse().map(|Size(bytes)| bytes)).transpose()
    };
    let (pod, policy, boot) = (
        wiring::pod_spec(instance, wiring),
        instance.workload.restart.policy(),
        vm.flat_boot.clone(),
    );
    let shares = vm.volumes.iter().flatten().enumerate().filter_map(|(at, it)| {
        let path = workload::volume(instance.inputs, &it.name, &instance.key)?.into();
        Some(Share { tag: seed::tag(at), path, read_only: it.read_only == Some(true) })
    });
    Ok(VmSpec {
        disk: vm.disk.clone(),
        disk_bytes: size(&vm.disk_size)?,
        vcpus: vm.flat_resources.vcpus.unwrap_or(1),
        memory_bytes: size(&vm.flat_resources.memory)?.unwrap_or(1 << 30),
        kernel: boot.kernel.map(|image| Kernel {
            image,
            initrd: boot.initrd,
            cmdline: boot.cmdline,
        }),
        adapter: wiring.map(|it| Adapter {
            bridge: it.link().into(),
            port: it.attachment().port.clone(),
            mac: seed::mac(it),
        }),
        shares: shares.collect(),
        seed: seed::seed(vm, &pod.hostname, &pod.dns_search, wiring),
        restarts_on_success: policy.on_success,
        restarts_on_failure: policy.on_failure,
        grace_ms: vm.termination_grace_period_seconds.unwrap_or(60) * 1000,
        extras: String::new(),
    })
}

/// Before a replace, so that a mistyped path does not cost the old disk.
fn require_files(next: &VirtualMachine, target: &Target<VirtualMachine>) -> Result<()> {
    let instance = Instance { workload: next.workload(&Reader::default())?, ..instance(target)? };
    vms::check(&instance.name(), &spec(next, &instance, None)?)?;
    for path in next.paths() {
        let absolute = files::resolve(path, files::Access::Read)?.absolute;
        let is_promised = target
            .inputs
            .iter()
            .any(|it| it.will_be_made && it.outputs.get("path").is_some_and(|it| *it == *absolute));
        if !is_promised && files::stat(path)?.is_none() {
            return Err(Error::failed(format!("{path} does not exist")));
        }
    }
    Ok(())
}

fn reason_to_start(vm: &Vm, spec: &VmSpec) -> Option<&'static str> {
    match vm.status {
        Life::Lost => Some("it does not run, as after a reboot"),
        Life::Ended if spec.restarts_on_success => Some("it has powered off"),
        Life::Failed if spec.restarts_on_failure => Some("qemu has failed"),
        _ => None,
    }
}

fn drift(
    vm: &Vm,
    spec: &VmSpec,
    instance: &Instance,
    wiring: Option<&Wiring>,
) -> Result<Option<String>> {
    match reason_to_start(vm, spec).map(String::from).or(vms::differs(&instance.name(), spec)?) {
        None => wiring.map_or_else(|| Ok(wiring::lack(&instance.workload)), Wiring::front_drift),
        drift => Ok(drift),
    }
}

/// One that may stay off does so, unless it `must_run` or its settings have changed.
fn ensure_running(
    vm: &VirtualMachine,
    instance: &Instance,
    must_run: bool,
) -> Result<(Vm, Option<Wiring>)> {
    let (name, key, wanted) = (instance.name(), &instance.key, instance.workload.network_keys());
    let noted = networks::noted(key)?;
    if noted != wanted {
        if !noted.is_empty() {
            vms::stop(&name)?;
            wiring::disconnect(key, &noted)?;
        }
        networks::note(key, &wanted)?;
    }
    let wiring = Wiring::acquire(instance)?;
    wiring.iter().try_for_each(Wiring::put_front)?;
    let spec = spec(vm, instance, wiring.as_ref())?;
    if spec.shares.len() != vm.volumes.iter().flatten().count() {
        return Err(Error::failed("one of its Volumes is not there"));
    }
    match vms::get(&name)? {
        Some(found)
            if !must_run
                && reason_to_start(&found, &spec).is_none()
                && vms::differs(&name, &spec)?.is_none() =>
        {
            Ok((found, wiring))
        }
        _ => {
            let found = vms::run(&name, &spec)?;
            if !found.accelerated {
                context::warn(format!(
                    "{name} is emulated, and slow, since KVM does not work on this machine"
                ));
            }
            Ok((found, wiring))
        }
    }
}

fn with_outputs(
    observed: Observed<VirtualMachine>,
    vm: &Vm,
    instance: &Instance,
    wiring: Option<&Wiring>,
) -> Observed<VirtualMachine> {
    (instance.workload.outputs().into_iter().fold(observed, |all, (name, it)| all.output(name, it)))
        .owner(&vm.stack)
        .output("address", wiring.map(|it| it.address().to_string()))
        .output("link", wiring.map(Wiring::link))
        .output("running", vm.status == Life::Running)
        .output("hostKey", &*vm.host_key)
}

impl Logs for VirtualMachine {
    fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String> {
        Ok(Self::follow(target, None, tail)?.0)
    }
}

impl Follow for VirtualMachine {
    fn follow(
        target: &Target<Self>,
        cursor: Option<&str>,
        tail: Option<u32>,
    ) -> Result<(String, String)> {
        vms::console(&pod_name(&target.key), cursor, tail)
            .map(|(text, next)| (text.replace('\r', ""), next))
    }
}

impl Control for VirtualMachine {
    fn control(target: &Target<Self>, action: ControlAction) -> Result<()> {
        let instance = instance(target)?;
        vms::get(&instance.name())?.ok_or_else(workload::operate::not_started)?;
        if !matches!(action, ControlAction::Start) {
            vms::stop(&instance.name())?;
        }
        if matches!(action, ControlAction::Stop) {
            Ok(())
        } else {
            ensure_running(&target.spec, &instance, true).map(drop)
        }
    }
}

export_kind!(VirtualMachine, logs, follow, control);
