//! End-to-end tests, through the binary. They are one program, so that they link once.

mod authoring;
mod bad_components;
mod bad_input;
mod cases;
mod crashes;
mod example_site;
mod languages;
mod laws;
mod lifecycle;
mod misbehaving;
mod ownership;
mod references;
mod registry;
mod state;
mod support;
mod third_party;
mod tutorial;
mod upgrades;
mod volumes;
