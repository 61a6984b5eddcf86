//! The Kind `Deployment`.

mod replicas;
mod rollout;

use delonix_sdk::prelude::*;
use delonix_sdk::{Control, ControlAction, Exec, Follow, Logs};
use delonix_shared_pod::PodSpec;
use delonix_shared_workload::{self as workload, Reader, Resume, notes, operate};

use self::replicas::{Replicas, SPARE};

/// Copies of a Pod. A change replaces them one at a time, and the old ones serve until a new one is ready.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "replicas": 1, "minReadySeconds": 0, "template": { "containers": [{ "image": "localhost/busybox:1" }] } },
    { "replicas": 0, "minReadySeconds": 0, "strategy": "Recreate", "template": { "containers": [{ "image": "localhost/busybox:2" }] } },
]))]
struct Deployment {
    /// How many Pods.
    #[serde(default = "one")]
    #[spec(hot)]
    #[schemars(range(max = 200))]
    replicas: u32,
    /// A Pod's spec. Its `ports` and its name are shared by the replicas that are ready.
    // A plan with no key goes without it, if it was given a secret.
    #[serde(default)]
    #[schemars(!default)]
    #[spec(hot)]
    template: PodSpec,
    /// How a change is made; `RollingUpdate` if unset, or `Recreate` with `network: host`.
    #[spec(hot)]
    strategy: Option<Strategy>,
    /// How long a new Pod must have been ready before it is sent traffic.
    #[spec(hot)]
    min_ready_seconds: Option<u32>,
    /// How long a new Pod has to become ready; 60 and its probes' own delays, if unset.
    #[spec(hot)]
    #[schemars(range(min = 1))]
    progress_deadline_seconds: Option<u32>,
}

fn one() -> u32 {
    1
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Strategy {
    /// One more Pod runs meanwhile, so that `replicas` are always ready.
    RollingUpdate,
    /// One at a time, with no more than `replicas` running.
    InPlace,
    /// All old Pods stop before a new one starts.
    Recreate,
}

impl Kind for Deployment {
    const FACTS: Facts = Facts::primary("Deployment", "deployments", "compute.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["deploy"])
        .presence(PresenceSource::Derived)
        .domain("compute")
        .namespaced(Namespaced::Always)
        .resync_interval("10s")
        .outputs(&[
            ("replicas", "How many Pods it has."),
            ("running", "How many of them run."),
            ("addresses", "Their addresses, which a rollout does not change."),
            ("spare", "The address of the one more Pod that runs during a rollout."),
            workload::ROUTED,
            workload::OUTPUTS[1],
            workload::OUTPUTS[2],
            workload::OUTPUTS[3],
            workload::OUTPUTS[4],
        ])
        .columns(&["replicas"]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (reader, mut spec) = (Reader::below(&document, "/template"), document.spec);
        let workload = spec
            .template
            .normalise(&reader)
            .and_then(|()| workload::settle(&document.key, &mut spec.template, &reader));
        let workload = workload.map_err(|error| error.below("template"))?;
        if workload.is_on_host()
            && !workload.ports.is_empty()
            && (spec.replicas > 1 || spec.strategy == Some(Strategy::RollingUpdate))
        {
            return Err(Error::invalid("two of its Pods cannot listen on one port of the machine")
                .field("replicas")
                .help("give it a Network"));
        }
        Ok(workload::wanted(&document.key, &spec, &workload).output("replicas", spec.replicas))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let all = Replicas::of(target)?;
        let check = || if target.is_declared() { all.whole.check() } else { Ok(()) };
        match containers::get(&all.instance(SPARE).name())? {
            Some(pod) if pod.stack != target.stack => {
                return Ok(Some(Observed::from_fields(Fields::new()).owner(&pod.stack)));
            }
            Some(pod) if pod.ours => {}
            _ => return check().map(|()| None),
        }
        let wanted = notes::fields(&target.spec)?;
        let is_reached = all.has_reached()?;
        let fields = target.applied.clone().filter(|_| !is_reached).unwrap_or(wanted.clone());
        let drift = if all.is_stopped()? {
            None
        } else {
            all.drift()?.or_else(|| workload::coming_change(&all.whole))
        };
        if drift.is_some() || fields != wanted {
            check()?;
        }
        // A change of its fields is reason enough.
        let drift = drift.filter(|_| {
            fields.get("template") == wanted.get("template")
                && fields.get("replicas") == wanted.get("replicas")
        });
        let observed =
            Observed::from_fields(fields).cold("template.network").cold("template.networks");
        Ok(Some(drift.into_iter().fold(all.with_outputs(observed)?, Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let all = Replicas::of(&change.target)?;
        all.converge(if change.diffs.is_empty() { Resume::None } else { Resume::Stopped })?;
        all.note_reached()?;
        all.with_outputs(change.applied())
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        Replicas::of(target)?.status()
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        if let Some(successor) = &target.successor {
            workload::fetch_images(
                &workload::Instance::of(target, &successor.template)?.workload,
                &target.inputs,
            )?;
        }
        Replicas::of(target)?.remove()
    }
}

impl Logs for Deployment {
    fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String> {
        match &Replicas::of(target)?.pods()?[..] {
            [] => Err(operate::not_started()),
            pods => operate::logs(pods, tail),
        }
    }
}

impl Follow for Deployment {
    fn follow(
        target: &Target<Self>,
        cursor: Option<&str>,
        tail: Option<u32>,
    ) -> Result<(String, String)> {
        operate::follow(&Replicas::of(target)?.pods()?, cursor, tail)
    }
}

impl Exec for Deployment {
    /// `part` is a container, a replica's number, or `NUMBER/CONTAINER`.
    fn exec(target: &Target<Self>, part: Option<&str>) -> Result<()> {
        let all = Replicas::of(target)?;
        let (first, rest) = part.map_or((None, None), |it| {
            it.split_once('/').map_or((Some(it), None), |(a, b)| (Some(a), Some(b)))
        });
        if let Some(number) = first.and_then(|it| it.parse::<u32>().ok()) {
            return operate::exec(&all.instance(number), rest);
        }
        let replicas = all.replicas()?;
        let chosen = replicas.iter().find(|it| it.is_serving()).or(replicas.first());
        operate::exec(&chosen.ok_or_else(operate::not_started)?.instance, part)
    }
}

impl Control for Deployment {
    fn control(target: &Target<Self>, action: ControlAction) -> Result<()> {
        let all = Replicas::of(target)?;
        match action {
            ControlAction::Start => all.converge(Resume::Ended),
            ControlAction::Restart => all.converge(Resume::All),
            ControlAction::Stop => all
                .pods()?
                .iter()
                .filter(|pod| pod.running || !pod.drained)
                .try_for_each(|pod| operate::stop(pod, &all.whole.workload)),
        }
    }
}

export_kind!(Deployment, logs, follow, exec, control);
