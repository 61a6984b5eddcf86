//! Prints what the host and the Kinds log.

use std::fmt::{self, Write};

use delonix_runtime::NOTICE;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::render::{self, clean, style, tr};
use crate::warnings::keep;

pub fn install(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::WARN,
        _ => LevelFilter::DEBUG,
    };
    // Libraries stay silent: they log what they are given, credentials included.
    let targets = Targets::new().with_target("delonix", level).with_target(NOTICE, Level::INFO);
    let printer = Printer.with_filter(targets);
    _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(printer));
}

struct Printer;

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = LogFields::default();
        event.record(&mut line);
        let text = line.source + &line.message;
        let label = match *event.metadata().level() {
            Level::ERROR | Level::WARN => {
                keep(&text);
                style::paint(style::WARNING, tr("warning"))
            }
            _ if event.metadata().target() == NOTICE => style::paint(style::FAINT, tr("note")),
            _ => style::paint(style::FAINT, tr("log")),
        };
        render::say(&format!("{label}: {}\n", clean(&text)));
    }
}

#[derive(Default)]
struct LogFields {
    source: String,
    message: String,
}

impl Visit for LogFields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            _ => write!(self.source, "{value:?}: "),
        };
    }
}
