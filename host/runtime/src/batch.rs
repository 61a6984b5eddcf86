//! Asks a Kind about many resources at once, so that a bad one fails alone.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use delonix_model::{Answers, Code, Fault};
use futures::future::{BoxFuture, join_all};
use tokio::sync::Semaphore;
use wasmtime::Store;
use wasmtime::component::Instance;

use crate::answer;
use crate::call::Export;
use crate::call_state::CallState;
use crate::job::GuestCall;
use crate::question::Question;
use crate::wit::types;

const CHUNK_COUNT: usize = 500;
const CHUNK_BYTES: usize = 4 << 20;
/// A guest's memory is reused from one slice to the next, and so stays small and in the cache.
const SLICE_COUNT: usize = 50;
/// How many times larger a chunk is, where one listing may answer for all of it.
pub const LISTED: usize = 20;
/// After this many time-outs in a row, the Kind is at fault and not the resources.
const PATIENCE: usize = 3;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

type Ask<S, R> =
    fn(&mut Store<CallState>, &Instance, &[S]) -> wasmtime::Result<Vec<Result<R, types::Error>>>;

/// An export that takes a list of `Q` and gives an `R` for each, which is checked into an `A`.
pub struct Batch<'a, Q: Question, R, A> {
    /// Readies one call.
    pub job: &'a (dyn Fn(Export) -> BoxFuture<'a, Result<GuestCall, Fault>> + Sync),
    pub export: Export,
    pub call: Ask<Q::Sent, R>,
    pub check: fn(R, &Q::Sent) -> Result<A, Fault>,
}

impl<Q: Question, R: 'static, A: Send + 'static> Batch<'_, Q, R, A> {
    /// Exactly one answer for each question, in order.
    pub async fn ask(&self, questions: Vec<Q>) -> Answers<A> {
        self.ask_by(1, questions).await
    }

    /// The same, in chunks that are `scale` times as large.
    pub async fn ask_by(&self, scale: usize, questions: Vec<Q>) -> Answers<A> {
        let cores = Semaphore::new(*CORES);
        let mut questions = questions.into_iter();
        let mut groups = Vec::new();
        while questions.len() > 0 {
            groups.push(self.group(
                questions.by_ref().take(scale * CHUNK_COUNT).collect(),
                scale,
                &cores,
            ));
        }
        join_all(groups).await.into_iter().flatten().collect()
    }

    async fn group(&self, questions: Vec<Q>, scale: usize, cores: &Semaphore) -> Answers<A> {
        let _core = cores.acquire().await;
        let sent: Arc<[_]> = questions.into_iter().map(Q::send).collect();
        let mut answers = Vec::with_capacity(sent.len());
        for chunk in chunks(sent.iter().map(|it| Q::weight(it) / scale)) {
            answers.extend(match self.chunk(&sent, chunk.clone()).await {
                Ok(answers) => answers,
                Err(fault) if chunk.len() == 1 => vec![Err(fault)],
                Err(_) => self.one_by_one(&sent, chunk).await,
            });
        }
        answers
    }

    async fn one_by_one(&self, sent: &Arc<[Q::Sent]>, chunk: Range<usize>) -> Answers<A> {
        let mut answers = Vec::with_capacity(chunk.len());
        let mut time_outs = 0;
        for index in chunk.clone() {
            let outcome = self.chunk(sent, index..index + 1).await;
            time_outs = match outcome {
                Err(Fault { code: Some(Code::TimedOut | Code::OutOfCompute), .. }) => time_outs + 1,
                _ => 0,
            };
            match outcome {
                Ok(answer) => answers.extend(answer),
                Err(fault) if time_outs < PATIENCE => answers.push(Err(fault)),
                Err(fault) => {
                    let message = format!(
                        "was not tried, since each of the {PATIENCE} before it {}",
                        fault.message
                    );
                    answers.push(Err(fault.clone()));
                    answers.extend(all_fail(chunk.end - index - 1, &Fault { message, ..fault }));
                    break;
                }
            }
        }
        answers
    }

    /// An error means that the guest was stopped.
    async fn chunk(&self, sent: &Arc<[Q::Sent]>, chunk: Range<usize>) -> Result<Answers<A>, Fault> {
        let (sent, export, call, check) = (Arc::clone(sent), self.export, self.call, self.check);
        let mut job = (self.job)(export).await?;
        job.budget = job.budget.times(chunk.len().div_ceil(CHUNK_COUNT).clamp(1, LISTED) as u32);
        let attempt = job.run(move |store, instance| {
            let (asked, sent) = (chunk.len(), sent.get(chunk).unwrap_or(&[]));
            let is_bulk = store.data().capabilities.as_ref().is_none_or(|it| it.asks_in_bulk);
            let mut answers = Vec::with_capacity(asked);
            for slice in sent.chunks(if is_bulk { usize::MAX } else { SLICE_COUNT }) {
                let replies = call(store, instance, slice)?;
                if replies.len() != slice.len() {
                    let (given, export, due) = (replies.len(), export.name(), slice.len());
                    let wrong = format!("a list of length {given} in `{export}`, for one of {due}");
                    return Ok(all_fail(asked, &answer::bad(wrong)));
                }
                let checked = |(reply, sent)| check(store.data().log.reply(reply)?, sent);
                answers.extend(replies.into_iter().zip(slice).map(checked));
            }
            Ok(answers)
        });
        attempt.await.result
    }
}

fn all_fail<A>(count: usize, fault: &Fault) -> Answers<A> {
    (0..count).map(|_| Err(fault.clone())).collect()
}

/// Cuts a list into runs of at most `CHUNK_BYTES`. A heavier item goes alone.
fn chunks(weights: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut chunks: Vec<Range<usize>> = Vec::new();
    let mut bytes = 0;
    for (index, weight) in weights.enumerate() {
        bytes += weight;
        match chunks.last_mut() {
            Some(chunk) if bytes <= CHUNK_BYTES => chunk.end += 1,
            _ => {
                chunks.push(index..index + 1);
                bytes = weight;
            }
        }
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_bounded_and_cover_every_item() {
        let weights = [1, 1, 2 * CHUNK_BYTES, CHUNK_BYTES - 1, 1, 1];
        assert_eq!(chunks(weights.into_iter()), [0..2, 2..3, 3..5, 5..6]);
    }
}
