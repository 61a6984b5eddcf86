//! The Kind `Job`. Its pod stays when it has ended, with its logs and a note of what has run.

use delonix_sdk::containers::{Container, Labels, Pod, Status as Life};
use delonix_sdk::prelude::*;
use delonix_sdk::{Control, ControlAction, Exec, Follow, Logs};
use delonix_shared_pod::PodSpec;
use delonix_shared_workload::notes::{self, Notary};
use delonix_shared_workload::values::Restart;
use delonix_shared_workload::{
    self as workload, Instance, Reader, Resume, networks, operate, readiness, wiring,
};

/// The digests of the spec that was last started, and of the last that ended well.
const BEGUN: &str = "begun";
const DONE: &str = "done";

/// A Pod that runs to its end, once for each change of its spec. Its dependents wait for that.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "template": { "containers": [{ "image": "localhost/busybox:1", "command": ["true"] }] } },
    { "template": { "containers": [{ "image": "localhost/busybox:2", "command": ["true"] }] }, "backoffLimit": 2 },
]))]
struct Job {
    /// A Pod's spec. Each of its containers must exit with 0.
    // A plan with no key goes without it, if it was given a secret.
    #[serde(default)]
    #[schemars(!default)]
    #[spec(hot)]
    template: PodSpec,
    /// How many times a container that fails is started again; 0 if unset.
    #[spec(hot)]
    backoff_limit: Option<u32>,
    /// The time after which a container is stopped, and has failed.
    #[spec(hot)]
    #[schemars(range(min = 1))]
    active_deadline_seconds: Option<u32>,
}

impl Kind for Job {
    const FACTS: Facts = Facts::primary("Job", "jobs", "compute.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .presence(PresenceSource::Derived)
        .domain("compute")
        .namespaced(Namespaced::Always)
        .outputs(&[workload::OUTPUTS[1], workload::OUTPUTS[2], workload::OUTPUTS[4]]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (reader, mut job) = (Reader::below(&document, "/template"), document.spec);
        let template = &mut job.template;
        let mut read = || {
            let policy = template.common.restart_policy.get_or_insert("no".into());
            if !matches!(
                reader.read("restartPolicy", policy, str::parse)?,
                Some(Restart::Never | Restart::OnFailure(None))
            ) {
                return Err(Error::invalid(
                    "a Job is started again only as its `backoffLimit` says",
                )
                .field("restartPolicy")
                .help("take it out"));
            }
            template.normalise(&reader)?;
            template.common.restart_policy = None;
            workload::settle(&document.key, template, &reader)
        };
        let workload = read().map_err(|error| error.below("template"))?;
        Ok(workload::wanted(&document.key, &job, &workload))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (instance, pod) =
            (instance(target)?, containers::get(&workload::pod_name(&target.key))?);
        if let Some(pod) = pod.as_ref().filter(|pod| pod.stack != target.stack) {
            return Ok(Some(Observed::from_fields(Fields::new()).owner(&pod.stack)));
        }
        let pod = pod.filter(|pod| pod.ours && pod.labels.contains_key(DONE));
        if let Some(pod) = &pod
            && is_noted(pod, DONE, target)?
        {
            let observed = with_outputs(Observed::new(target.spec.clone()), &instance, target);
            return Ok(Some(if pod.running {
                observed.drift("it has not been cleared away")
            } else {
                observed
            }));
        }
        if target.is_declared() {
            instance.check()?;
        }
        // An upgrade may spell the same spec another way, and must not run it again.
        let observed = match &target.applied {
            Some(applied) if !target.interrupted => Observed::from_fields(applied.clone()),
            _ => Observed::new(target.spec.clone()).drift("it has not run as it now is"),
        };
        Ok(pod.map(|_| with_outputs(observed, &instance, target)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (target, instance) = (&change.target, instance(&change.target)?);
        match operate::find(&target.key)? {
            Some(pod) if is_noted(&pod, DONE, target)? => clear_away(&instance)?,
            _ => run(&instance, target)?,
        }
        Ok(with_outputs(change.applied(), &instance, target))
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        let Some(pod) = operate::find(&target.key)? else { return Ok(Status::Absent) };
        let unfinished = pod.containers.iter().find(|it| it.status != Life::Exited(0));
        Ok(match unfinished {
            _ if is_noted(&pod, DONE, target)? => Status::Ready("completed".into()),
            Some(container) => Status::Pending(workload::describe(container)),
            None if pod.labels.contains_key(DONE) => Status::Ready("completed, as it was".into()),
            None => Status::Pending("its end has not been noted".into()),
        })
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let grace = instance(target).map(|it| it.workload).unwrap_or_default().grace();
        containers::remove_pod(&workload::pod_name(&target.key), grace)?;
        disconnect(&target.key)
    }
}

fn instance(target: &Target<Job>) -> Result<Instance<'_>> {
    let mut instance = Instance::of(target, &target.spec.template)?;
    instance.workload.restart = Restart::OnFailure(Some(target.spec.backoff_limit.unwrap_or(0)));
    for member in &mut instance.workload.members {
        member.spec.supervision.deadline_ms =
            target.spec.active_deadline_seconds.map(|seconds| u64::from(seconds) * 1000);
    }
    Ok(instance)
}

fn with_outputs(
    observed: Observed<Job>,
    instance: &Instance,
    target: &Target<Job>,
) -> Observed<Job> {
    instance
        .workload
        .outputs()
        .into_iter()
        .fold(observed.owner(&target.stack), |all, (name, it)| all.output(name, it))
}

fn digest(pod: &str, target: &Target<Job>) -> Result<String> {
    Ok(Notary::of(pod)?.digest(&notes::fields(&target.spec)?.into()))
}

fn is_noted(pod: &Pod, label: &str, target: &Target<Job>) -> Result<bool> {
    Ok(pod.labels.get(label) == Some(&digest(&pod.name, target)?))
}

/// Joins the one that a killed run has started, if that is still under way or has ended well.
fn run(instance: &Instance, target: &Target<Job>) -> Result<()> {
    let (name, workload) = (instance.name(), &instance.workload);
    let is_sound = |it: &Container| it.is_running() || it.status == Life::Exited(0);
    let started = match operate::find(&target.key)? {
        Some(pod) if !is_noted(&pod, BEGUN, target)? || !pod.containers.iter().all(is_sound) => {
            start(instance, target)
        }
        Some(pod) if pod.containers.len() == workload.members.len() => Ok(()),
        Some(pod) if pod.running => {
            instance.place().and_then(|placed| instance.start(&placed, Resume::None)).map(drop)
        }
        _ => start(instance, target),
    };
    let names = Vec::from_iter(workload.main_members().map(|it| &it.spec.name));
    let mut ended =
        started.and_then(|()| readiness::wait_for_end(&name, &names, workload.restart.policy()));
    if let Some(Pod { mut labels, .. }) = operate::find(&target.key)? {
        // One that is stopped here may exit with 0, and has not finished.
        let begun = labels.remove(BEGUN).filter(|_| ended.is_ok());
        ended = ended.and(begun.as_ref().map(drop).ok_or_else(|| Error::failed("it was stopped")));
        labels.extend(begun.map(|it| (DONE.into(), it)));
        containers::set_labels(&name, None, &labels)?;
    }
    ended.and(clear_away(instance))
}

fn start(instance: &Instance, target: &Target<Job>) -> Result<()> {
    let (name, workload) = (instance.name(), &instance.workload);
    instance.require_inputs()?;
    workload::fetch_images(workload, &[])?;
    // An earlier run's exit must not pass for this one's.
    for container in operate::find(&target.key)?.iter().flat_map(|pod| &pod.containers) {
        containers::remove(&name, &container.name, workload.grace())?;
    }
    clear_away(instance)?;
    networks::note(&target.key, &workload.network_keys())?;
    let placed = instance.place()?;
    let labels = Labels::from_iter(
        placed.labels.clone().into_iter().chain([(BEGUN.into(), digest(&name, target)?)]),
    );
    containers::set_labels(&name, None, &labels)?;
    instance.start(&placed, Resume::All).map(drop)
}

/// Leaves only its notes and its logs.
fn clear_away(instance: &Instance) -> Result<()> {
    instance.stop_all()?;
    disconnect(&instance.key)?;
    containers::stop_pod(&instance.name(), instance.workload.grace())
}

fn disconnect(key: &Key) -> Result<()> {
    wiring::disconnect(key, &networks::noted(key)?)?;
    networks::note(key, &[])
}

impl Logs for Job {
    fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String> {
        operate::logs(&[operate::started(&target.key)?], tail)
    }
}

impl Follow for Job {
    fn follow(
        target: &Target<Self>,
        cursor: Option<&str>,
        tail: Option<u32>,
    ) -> Result<(String, String)> {
        operate::follow(operate::find(&target.key)?.as_slice(), cursor, tail)
    }
}

impl Exec for Job {
    fn exec(target: &Target<Self>, part: Option<&str>) -> Result<()> {
        operate::exec(&instance(target)?, part)
    }
}

impl Control for Job {
    fn control(target: &Target<Self>, action: ControlAction) -> Result<()> {
        let (instance, Pod { name, mut labels, .. }) =
            (instance(target)?, operate::started(&target.key)?);
        labels.remove(BEGUN);
        match action {
            ControlAction::Start => {
                Err(Error::failed("a Job is started by `apply`").help("`restart` runs it again"))
            }
            ControlAction::Stop => {
                containers::set_labels(&name, None, &labels).and_then(|()| clear_away(&instance))
            }
            ControlAction::Restart => {
                // Until it has ended well again, it is due.
                labels.remove(DONE);
                containers::set_labels(&name, None, &labels).and_then(|()| run(&instance, target))
            }
        }
    }
}

export_kind!(Job, logs, follow, exec, control);
