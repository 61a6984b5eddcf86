//! End-to-end tests, through the binary. They are one program, so that they link once.

mod authoring;
mod bad_components;
mod bad_input;
mod cases;
mod crashes;
mod example_site;
mod gitea;
mod http;
mod kind_test_http;
mod languages;
mod laws;
mod lifecycle;
mod misbehaving;
mod ownership;
mod powerdns;
mod references;
mod registry;
mod secrets;
mod slow_servers;
mod state;
mod support;
mod third_party;
mod tutorial;
mod upgrades;
mod volumes;
mod yaml_kinds;
