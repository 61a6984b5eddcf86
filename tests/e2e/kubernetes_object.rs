//! kubernetes_object
