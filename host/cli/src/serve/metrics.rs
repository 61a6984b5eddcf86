//! `/metrics`, in the Prometheus text format. No label holds a resource's name or a message.

use std::collections::BTreeMap;
use std::ops::Add;

use delonix_model::locked;
use delonix_watch::{Health, WatchStatus};

use super::{Shared, word};

/// What follows the family's name, its labels other than `stack`, and its value.
type Sample = (&'static str, String, f64);

struct MetricFamily {
    name: &'static str,
    form: &'static str,
    help: &'static str,
    samples: fn(&WatchStatus) -> Vec<Sample>,
    /// For two statuses that name one stack: a series may be there only once.
    merge: fn(f64, f64) -> f64,
}

const FAMILIES: [MetricFamily; 8] = [
    MetricFamily {
        name: "delonix_ready",
        form: "gauge",
        help: "1 if everything loads and every resource has been looked at.",
        samples: |status| vec![plain(status.is_ready().into())],
        merge: f64::min,
    },
    MetricFamily {
        name: "delonix_resources",
        form: "gauge",
        help: "Resources, by how they stand.",
        samples: |status| {
            let sample = |it| ("", label("health", &word(it)), status.count(it) as f64);
            Health::ALL.map(sample).into()
        },
        merge: f64::add,
    },
    MetricFamily {
        name: "delonix_machine_up",
        form: "gauge",
        help: "1 if the machine answered in the last pass.",
        samples: |status| {
            status
                .machines
                .iter()
                .map(|(name, problem)| ("", label("machine", name), problem.is_none().into()))
                .collect()
        },
        merge: f64::min,
    },
    MetricFamily {
        name: "delonix_problems",
        form: "gauge",
        help: "Errors that keep the files from loading or the state from being used.",
        samples: |status| vec![plain(status.problems.len() as f64)],
        merge: f64::add,
    },
    MetricFamily {
        name: "delonix_open_cases",
        form: "gauge",
        help: "Cases that wait for a person.",
        samples: |status| vec![plain(status.cases.len() as f64)],
        merge: f64::add,
    },
    MetricFamily {
        name: "delonix_events_total",
        form: "counter",
        help: "Events since the start.",
        samples: |status| {
            let events = status.events.iter();
            events.map(|(it, &count)| ("", label("event", &word(it)), count as f64)).collect()
        },
        merge: f64::add,
    },
    MetricFamily {
        name: "delonix_pass_duration_seconds",
        form: "summary",
        help: "Passes since the start, and the time that they took.",
        samples: |status| {
            vec![
                ("_count", String::new(), status.passes as f64),
                ("_sum", String::new(), status.pass_seconds),
            ]
        },
        merge: f64::add,
    },
    MetricFamily {
        name: "delonix_last_pass_timestamp_seconds",
        form: "gauge",
        help: "When the last pass ended.",
        samples: |status| Vec::from_iter(status.last_pass.map(|time| plain(time as f64))),
        merge: f64::max,
    },
];

pub fn render(statuses: &[Shared]) -> String {
    let mut series = FAMILIES.map(|_| BTreeMap::<String, f64>::new());
    for status in statuses {
        let status = locked(status);
        let stack = escape(status.stack.as_deref().unwrap_or_default());
        for (family, series) in FAMILIES.iter().zip(&mut series) {
            for (suffix, labels, value) in (family.samples)(&status) {
                let name = format!("{}{suffix}{{stack=\"{stack}\"{labels}}}", family.name);
                series
                    .entry(name)
                    .and_modify(|it| *it = (family.merge)(*it, value))
                    .or_insert(value);
            }
        }
    }
    let text =
        |(MetricFamily { name, form, help, .. }, series): (&MetricFamily, BTreeMap<_, _>)| {
            let lines = series.iter().map(|(name, value)| format!("{name} {value}\n"));
            format!("# HELP {name} {help}\n# TYPE {name} {form}\n{}", lines.collect::<String>())
        };
    FAMILIES.iter().zip(series).map(text).collect()
}

fn plain(value: f64) -> Sample {
    ("", String::new(), value)
}

fn label(name: &str, value: &str) -> String {
    format!(",{name}=\"{}\"", escape(value))
}

fn escape(value: &str) -> String {
    value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_escaped_and_a_series_is_there_once() {
        let status =
            WatchStatus { stack: Some("a\"\\\n".into()), passes: 2, ..WatchStatus::default() };
        let text = render(&[status.clone(), status].map(|it| Shared::new(it.into())));
        for (name, value) in [("delonix_ready", 1), ("delonix_pass_duration_seconds_count", 4)] {
            let lines = Vec::from_iter(text.lines().filter(|line| line.starts_with(name)));
            assert_eq!(lines, [format!(r#"{name}{{stack="a\"\\\n"}} {value}"#)]);
        }
    }
}
