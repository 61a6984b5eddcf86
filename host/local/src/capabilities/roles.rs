//! Where a helper process begins.

use super::containers::helper::{HOLD, SUPERVISE, detach};
use super::containers::{holder, supervisor};
use super::vms;

/// Never returns if this process was started as a holder or a supervisor. Call it before any
/// thread is started or any file is opened.
pub fn supervise_if_asked() {
    let serve = match std::env::args_os().nth(1) {
        Some(role) if role == HOLD => holder::serve,
        Some(role) if role == SUPERVISE => supervisor::serve,
        Some(role) if role == vms::supervisor::ROLE => vms::supervisor::serve,
        _ => return,
    };
    // Our allocator has switched them off, and every container and guest would inherit that.
    _ = rustix::thread::disable_transparent_huge_pages(false);
    std::process::exit(detach().and_then(serve).is_err().into());
}
