//! Reads YAML as people save it, and remembers where each value stood.
