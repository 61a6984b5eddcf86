//! The stock Kinds of delonix-host, built and embedded.
