//! The references that manifests and YAML Kinds share.
