//! End-to-end tests, through the binary. They are one program, so that they link once.

mod bad_input;
mod crashes;
mod example_site;
mod lifecycle;
mod misbehaving;
mod ownership;
mod references;
mod state;
mod support;
mod third_party;
mod volumes;
