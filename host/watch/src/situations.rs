//! Counting events towards situations. The counts are in memory, and start again with the process.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use delonix_model::{Chain, Happening, Rate, Situation, TriggerMode};
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(600);
const LOOKS: usize = 10;

/// By Kind, situation and correlation key.
#[derive(Default)]
pub struct Situations(HashMap<[String; 3], Tally>);

struct Tally {
    /// The latest of the events that count.
    events: VecDeque<Instant>,
    /// Whether each of the latest looks gave one.
    looks: VecDeque<bool>,
    has_fired: bool,
    /// When a whole window will have passed without an event.
    calm_at: Instant,
}

impl Situations {
    /// Takes in what one look gave, and says whether that raises the situation.
    pub fn note(
        &mut self,
        kind: &str,
        situation: &Situation,
        key: String,
        happened: &[Happening],
    ) -> bool {
        let (now, window) =
            (Instant::now(), situation.correlation_window.map_or(WINDOW, |it| it.0));
        let counted = happened.iter().filter(|it| situation.counts(**it)).count();
        let name = [kind.into(), situation.name.clone(), key];
        if self.0.get(&name).is_none_or(|tally| tally.calm_at <= now) {
            self.0.remove(&name);
            if counted == 0 {
                return false;
            }
        }
        let fresh =
            || Tally { events: [].into(), looks: [].into(), has_fired: false, calm_at: now };
        let tally = self.0.entry(name).or_insert_with(fresh);
        if counted > 0 {
            tally.calm_at = now + window;
        }
        let is_reached = match situation.chain_mode {
            Chain::Streak(length) | Chain::Count(length) => {
                let is_streak = matches!(situation.chain_mode, Chain::Streak(_));
                if is_streak && counted == 0 && !happened.is_empty() {
                    tally.events.clear();
                }
                tally.events.retain(|&at| at + window > now);
                tally.events.extend(std::iter::repeat_n(now, counted));
                keep_last(&mut tally.events, length.get() as usize)
            }
            Chain::Rate(rate) => {
                let (share, looks) = match rate {
                    Rate::Share(share) => (share, LOOKS),
                    Rate::Of { threshold, window_size } => {
                        (threshold, window_size.map_or(LOOKS, |it| it.get() as usize))
                    }
                };
                tally.looks.push_back(counted > 0);
                keep_last(&mut tally.looks, looks);
                tally.looks.iter().filter(|it| **it).count() as f64 / looks as f64 >= share
            }
        };
        let fires = is_reached && counted > 0 && !tally.has_fired;
        match situation.trigger_mode {
            TriggerMode::FireOnce => tally.has_fired |= fires,
            TriggerMode::Repeating if fires => (tally.events, tally.looks) = Default::default(),
            TriggerMode::Repeating => {}
        }
        fires
    }

    pub fn forget_calm(&mut self) {
        let now = Instant::now();
        self.0.retain(|_, tally| tally.calm_at > now);
    }
}

/// Says whether there are that many.
fn keep_last<T>(list: &mut VecDeque<T>, count: usize) -> bool {
    list.drain(..list.len().saturating_sub(count));
    list.len() == count
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// One look a minute: `f` is a fault, `r` a recovery, `d` a drift that is healed, `.` nothing.
    async fn raised(events: &str, chain: Value, mode: &str, looks: &str) -> String {
        let events = Vec::from_iter(events.split(' '));
        let situation = json!({
            "name": "s", "events": events, "correlation-window": "5m", "chain-mode": chain,
            "trigger": "emit-event", "trigger-mode": mode,
        });
        let situation = serde_json::from_value(situation).unwrap();
        let (mut situations, mut marks) = (Situations::default(), String::new());
        for look in looks.chars() {
            let happened: &[_] = match look {
                'f' => &[Happening::Faulted],
                'r' => &[Happening::Recovered],
                'd' => &[Happening::Drifted, Happening::Recovered],
                _ => &[],
            };
            marks.push(if situations.note("K", &situation, "a".into(), happened) {
                '!'
            } else {
                ' '
            });
            tokio::time::advance(Duration::from_secs(60)).await;
        }
        marks
    }

    #[tokio::test(start_paused = true)]
    async fn a_flapping_resource_raises_its_situation_once_until_a_window_is_calm() {
        let marks =
            raised("NODE_DRIFTED", json!({"count": 3}), "fire-once", "d.d.dddd.....ddd").await;
        assert_eq!(marks, "    !          !");
    }

    #[tokio::test(start_paused = true)]
    async fn events_older_than_the_window_do_not_count() {
        let marks = raised("NODE_DRIFTED", json!({"count": 3}), "fire-once", "d..d..d..d").await;
        assert_eq!(marks.trim(), "");
    }

    #[tokio::test(start_paused = true)]
    async fn a_recovery_ends_a_streak_and_a_repeating_one_starts_again() {
        let marks = raised("NODE_FAULTED", json!({"streak": 3}), "repeating", "ffrffffff").await;
        assert_eq!(marks, "     !  !");
    }

    #[tokio::test(start_paused = true)]
    async fn a_recovery_counts_only_where_it_is_listed_alone() {
        let streak = || json!({"streak": 3});
        let marks = raised("NODE_FAULTED NODE_RECOVERED", streak(), "fire-once", "ffrfff").await;
        assert_eq!(marks, "     !");
        assert_eq!(raised("NODE_RECOVERED", streak(), "fire-once", "ddd").await, "  !");
    }

    #[tokio::test(start_paused = true)]
    async fn a_rate_is_a_share_of_the_last_looks() {
        let rate = json!({"rate": {"threshold": 0.75, "window-size": 4}});
        assert_eq!(raised("NODE_FAULTED", rate, "fire-once", "f.f.f.ff").await, "       !");
    }
}
