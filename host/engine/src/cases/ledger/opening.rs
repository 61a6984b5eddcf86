//! Opening a case, at a fault policy's threshold or for a situation.

use delonix_model::{FaultType, timestamp};
use delonix_state::Result;
use serde_json::{Value, json};

use super::{Failures, Ledger, OPEN, name_of};
use crate::cases::notice::{Notice, Topic};
use crate::cases::subject::fill;
use crate::cases::{Case, CaseInput, similar};

impl Ledger<'_> {
    pub(super) fn escalate(
        &mut self,
        seen: &CaseInput,
        failures: &Failures,
        fault: FaultType,
        count: u32,
    ) -> Result<()> {
        let Some((threshold, review, policy)) = seen.policies.tier(&seen.key, fault, count) else {
            return Ok(());
        };
        let (gating, digest) = (review.gating(), &seen.subject.digest);
        let held = gating.holds(digest.is_empty());
        let mut open = self.open.get(&seen.key).into_iter().flatten();
        let is_told = |it: &Case| {
            it.situation.is_none()
                && (it.failures >= threshold, it.held, &it.subject.digest) == (true, held, digest)
        };
        if open.any(is_told) {
            return Ok(());
        }
        let about = json!({"nodeId": seen.key.to_string(), "type": fault, "detail": seen.detail});
        let own =
            json!({"name": seen.key.name, "namespace": seen.key.namespace, "stack": self.stack});
        let filled =
            fill(&review.spec, &json!({"fault": about, "spec": seen.subject.spec, "self": own}));
        self.raise(seen, failures, None, |case| {
            (case.failures, case.gating, case.held) = (count, gating, held);
            (case.policy, case.review_type, case.review) = (policy, review.r#type, filled);
        })
    }

    /// Opens a case, or brings up to date the one that the resource has for this cause.
    pub(super) fn raise(
        &mut self,
        seen: &CaseInput,
        failures: &Failures,
        situation: Option<&String>,
        describe: impl FnOnce(&mut Case),
    ) -> Result<()> {
        let open = self.open.entry(seen.key.clone()).or_default();
        let earlier = open.extract_if(.., |it| it.situation.as_ref() == situation).next();
        let last_id = self.past()?.iter().map(|it| it.id).max().unwrap_or(0).max(self.last_id);
        let (id, opened) = earlier.map_or((last_id + 1, timestamp()), |it| (it.id, it.opened));
        self.last_id = last_id.max(id);
        let mut case = Case {
            id,
            resource: seen.key.clone(),
            opened,
            failure: seen.detail.clone(),
            help: seen.help.clone(),
            remedy: seen.remedy,
            fault_type: seen.fault,
            failures: 0,
            situation: situation.cloned(),
            policy: None,
            review_type: None,
            review: Value::Null,
            gating: Default::default(),
            held: false,
            subject: seen.subject.clone(),
            attempts: failures.attempts.clone(),
            similar: Vec::new(),
            ending: None,
        };
        describe(&mut case);
        let features = seen.policies.cbr.as_ref().map_or(&[][..], |cbr| &cbr.features);
        case.similar = similar::precedents(&case, self.past()?, features);
        self.tell(
            Topic::CaseOpened,
            &case,
            format!("needs a person (case {id}): {}", case.failure),
        );
        if case.held {
            self.tell(
                Topic::Held,
                &case,
                format!("is held until `release {}`, or a changed spec", seen.key),
            );
        }
        self.unsaved.insert((OPEN, name_of(&case)), Some(json!(case)));
        self.open.entry(seen.key.clone()).or_default().push(case);
        Ok(())
    }

    fn tell(&mut self, event: Topic, case: &Case, predicate: String) {
        self.notices.push(Notice::of_case(event, case, predicate));
    }
}
