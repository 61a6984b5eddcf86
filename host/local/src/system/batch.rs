//! Doing one thing for many resources: a change for all that are under way, and a look for a whole plan.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use delonix_linux::LinuxHost;
use delonix_linux::node::failed;
use delonix_model::{Fault, locked};
use delonix_runtime::Export;

/// Long enough for the changes that the engine began together to have all been counted.
const PAUSE: Duration = Duration::from_millis(50);
/// A change may be busy with something else, and never join.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Counts the changes of one Kind that have begun and not ended.
#[derive(Default)]
pub struct Underway(AtomicUsize);

/// Counts the changes of all Kinds that have ended.
#[derive(Default)]
struct Ended(AtomicUsize);

pub struct ChangeGuard<'a>(&'a Underway, &'a LinuxHost);

impl Underway {
    pub fn begin<'a>(&'a self, node: &'a LinuxHost) -> ChangeGuard<'a> {
        self.0.fetch_add(1, SeqCst);
        ChangeGuard(self, node)
    }
}

impl Drop for ChangeGuard<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
        self.1.caches.get_or_default::<Ended>().0.fetch_add(1, SeqCst);
    }
}

type Reply<A> = mpsc::Sender<Result<A, Fault>>;

/// Gathers a request from each change that is under way.
pub struct Batcher<Q, A> {
    underway: Arc<Underway>,
    waiting: Mutex<Vec<(Q, Reply<A>)>>,
}

impl<Q, A> Batcher<Q, A> {
    pub fn new(underway: Arc<Underway>) -> Self {
        Self { underway, waiting: Mutex::default() }
    }

    /// The first to come runs `work` for all. It gives an answer for each request, in order.
    pub fn join(
        &self,
        request: Q,
        work: impl FnOnce(&[Q]) -> Vec<Result<A, Fault>>,
    ) -> Result<A, Fault> {
        let (reply, answer) = mpsc::channel();
        let is_first = {
            let mut waiting = locked(&self.waiting);
            waiting.push((request, reply));
            waiting.len() == 1
        };
        if is_first {
            let deadline = Instant::now() + LONGEST_WAIT;
            std::thread::sleep(PAUSE);
            while locked(&self.waiting).len() < self.underway.0.load(SeqCst)
                && Instant::now() < deadline
            {
                std::thread::sleep(PAUSE);
            }
            let (requests, replies): (Vec<_>, Vec<_>) = locked(&self.waiting).drain(..).unzip();
            replies.into_iter().zip(work(&requests)).for_each(|(reply, it)| _ = reply.send(it));
        }
        answer.recv().map_err(|error| failed("finish a batch", error))?
    }
}

/// What was read of the system. `actual` may use it until any change ends.
#[derive(Default)]
pub struct SystemCache<T>(Mutex<(usize, T)>);

impl<T: Default> SystemCache<T> {
    pub fn with<R>(&self, node: &LinuxHost, export: Export, look: impl FnOnce(&mut T) -> R) -> R {
        if export != Export::Actual {
            return look(&mut T::default());
        }
        let (ended, mut memo) =
            (node.caches.get_or_default::<Ended>().0.load(SeqCst), locked(&self.0));
        if memo.0 != ended {
            *memo = (ended, T::default());
        }
        look(&mut memo.1)
    }
}
