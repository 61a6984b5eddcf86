//! The Kinds of a Linux node, each test on a node of its own.

mod builds;
mod containers;
mod firewall;
mod gateway;
mod images;
mod mounts;
mod networks;
mod pods;
mod pulls;
mod services;
mod vms;
mod whole;
