//! The pipeline of delonix-host: manifests, Kinds, state and the executor.
