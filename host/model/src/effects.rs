//! What follows from a Kind's use of a capability.

bitflags::bitflags! {
    /// Each capability declares its effects, and a Kind has those of all that it imports. They are
    /// all that the engine knows of capabilities.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Effects: u16 {
        /// It reaches beyond the stack's own state, to where other stacks may clash with it.
        const OUTSIDE_STATE = 1;
        /// It talks to servers, which may lag, leave out empty values and add their own.
        const REMOTE = 1 << 1;
        /// What it makes lives in the machine's kernel, so its ids mean something only there.
        const KERNEL = 1 << 2;
        /// It may read secrets. An id that starts with [`SECRET_ID`] lives in the stack's state.
        const SECRETS = 1 << 3;
        /// It may see what a dependency has changed, with no reference to show that.
        const FOLLOWS_INPUTS = 1 << 4;
        /// Its host calls go by the resource's dependencies, so the host must know those.
        const READS_INPUTS = 1 << 5;
        /// Its resources may hold data in the stack's folder, under their names.
        const KEEPS_DATA = 1 << 6;
        /// A conflict that it finds while reading is sure to fail the change too.
        const FATAL_CONFLICTS = 1 << 7;
        /// Its resources serve, and should go on doing so while a dependency is replaced.
        const WORKLOAD = 1 << 8;
        /// A workload stands on its resources, and cannot outlast them.
        const CARRIES_WORKLOADS = 1 << 9;
        /// `kind test` can run it only in namespaces of its own.
        const NEEDS_ISOLATION = 1 << 10;
        /// It changes the system itself, so `kind test` runs it only on a disposable machine.
        const CHANGES_SYSTEM = 1 << 11;
        /// Its changes cost less together, so they wait for each other and then all begin at once.
        const BATCHED = 1 << 12;
        /// Its changes bring new things with them, as a package brings files.
        const BRINGS = 1 << 13;
    }
}

/// How the `files` capability begins the id of a path.
pub const PATH_ID: &str = "file:";
/// The path of such an id, if that lies inside the project.
pub fn project_path(id: &str) -> Option<&str> {
    id.strip_prefix(PATH_ID).filter(|path| !path.starts_with('/'))
}

/// The path in the id of a part of a file, which is `SORT:PATH#PART`.
pub fn edited_path(id: &str) -> Option<&str> {
    let (_, place) = id.split_once(':').filter(|_| !id.starts_with(PATH_ID))?;
    Some(place.rsplit_once('#')?.0)
}

/// How the `secrets` capability begins the id of a secret.
pub const SECRET_ID: &str = "secret:";
/// Ends the key under which a secret keeps a value that was rotated.
pub const PREVIOUS: &str = " (previous)";
/// The output in which a resource that stores a secret may list its keys.
pub const SECRET_KEYS: &str = "keys";
