//! The WebAssembly sandbox of delonix-host: limits, grants and capabilities.
