//! A Pod's spec, as Pod, Deployment and Job take it.

mod env;
mod normalise;
mod probes;
mod security;
mod shape;
mod spec;
mod volumes;

pub use self::spec::PodSpec;
