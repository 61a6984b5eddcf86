//! When an endpoint may next be tried. All requests to it share this, so that a server in trouble
//! costs one wait, and not one for each resource.

use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MOST_RETRIES: u32 = 4;
/// For how long failures with no good answer between them are tried again.
const RETRY_WINDOW: Duration = Duration::from_secs(3);
/// After this many time-outs in a row, the server is at fault and not the requests.
const MOST_TIMEOUTS: u32 = 3;

#[derive(Default)]
pub struct Backoff {
    /// From `Retry-After`.
    paused_until: Option<Instant>,
    /// The first failure since the last good answer.
    failing_since: Option<Instant>,
    timeouts_in_a_row: u32,
    suspended_until: Option<Instant>,
}

impl Backoff {
    /// How long a request that began at `began` must wait, or why it is not to be sent.
    pub fn wait(
        &self,
        began: Instant,
        now: Instant,
        timeout: Duration,
    ) -> Result<Duration, String> {
        if self.suspended_until.is_some_and(|until| now < until) {
            return Err(format!("the last {MOST_TIMEOUTS} requests had no answer in time"));
        }
        let wait = self.paused_until.map_or(Duration::ZERO, |it| it.saturating_duration_since(now));
        if wait.is_zero() || now + wait <= self.limit(began, timeout) {
            return Ok(wait);
        }
        let seconds = wait.as_secs_f64().ceil();
        Err(format!("the server asks for a pause of {seconds}s, and less time is left"))
    }

    fn limit(&self, began: Instant, timeout: Duration) -> Instant {
        self.failing_since.map_or(began, |since| since.min(began)) + timeout
    }

    pub fn answered(&mut self) {
        *self = Self { paused_until: self.paused_until, ..Self::default() };
    }

    pub fn timed_out(&mut self, now: Instant, timeout: Duration) {
        self.timeouts_in_a_row = self.timeouts_in_a_row.saturating_add(1);
        if self.timeouts_in_a_row >= MOST_TIMEOUTS {
            self.suspended_until = Some(now + timeout.max(RETRY_WINDOW));
        }
    }

    /// Takes in a failure that may pass, and gives the wait before a retry, if one is worth it.
    pub fn failed(
        &mut self,
        retry_after: Option<Duration>,
        retries: u32,
        (began, now): (Instant, Instant),
        timeout: Duration,
    ) -> Option<Duration> {
        let since = *self.failing_since.get_or_insert(now);
        let backoff = FIRST_BACKOFF * 2_u32.pow(retries.min(MOST_RETRIES));
        let Some(pause) = retry_after else {
            let in_time = now + backoff <= self.limit(began, timeout).min(since + RETRY_WINDOW);
            return (retries < MOST_RETRIES && in_time).then_some(backoff);
        };
        self.paused_until = self.paused_until.max(Some(now + pause));
        Some(pause.max(backoff)).filter(|wait| now + *wait <= self.limit(began, timeout))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(30);
    const SECOND: Duration = Duration::from_secs(1);

    /// The time that 1,000 requests in turn spend waiting on a server that always fails.
    fn total_wait(retry_after: Option<Duration>) -> Duration {
        let (mut backoff, start) = (Backoff::default(), Instant::now());
        let mut now = start;
        for _ in 0..1000 {
            let began = now;
            for retries in 0.. {
                let Ok(wait) = backoff.wait(began, now, TIMEOUT) else { break };
                now += wait;
                let Some(wait) = backoff.failed(retry_after, retries, (began, now), TIMEOUT) else {
                    break;
                };
                now += wait;
            }
        }
        now - start
    }

    #[test]
    fn a_failing_server_costs_one_wait_for_all_requests() {
        assert!((SECOND..=RETRY_WINDOW).contains(&total_wait(None)));
        assert!((TIMEOUT / 2..=TIMEOUT).contains(&total_wait(Some(SECOND))));
        assert_eq!(total_wait(Some(2 * TIMEOUT)), Duration::ZERO);
    }

    #[test]
    fn a_pause_outlasts_a_good_answer_to_another_request() {
        let (mut backoff, now) = (Backoff::default(), Instant::now());
        backoff.failed(Some(SECOND), 0, (now, now), TIMEOUT);
        backoff.answered();
        assert_eq!(backoff.wait(now, now, TIMEOUT), Ok(SECOND));
    }

    #[test]
    fn a_silent_server_is_left_alone_for_a_while() {
        let (mut backoff, now) = (Backoff::default(), Instant::now());
        for _ in 0..MOST_TIMEOUTS {
            assert!(backoff.wait(now, now, TIMEOUT).is_ok());
            backoff.timed_out(now, TIMEOUT);
        }
        assert!(backoff.wait(now, now, TIMEOUT).is_err());
        assert!(backoff.wait(now, now + TIMEOUT, TIMEOUT).is_ok());
    }
}
