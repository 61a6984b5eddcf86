//! The engine of delonix-host, driven by Kubernetes.
