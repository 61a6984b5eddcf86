use delonix_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::{Note, fields_of};

/// The fields that a resource had when it became ours. One that leaves the manifest goes back to
/// its value here, and one that has none stays as it is.
pub struct Before {
    pub note: Note,
}

impl Before {
    pub fn of(id: &str) -> Self {
        Self { note: Note::of(id) }
    }

    fn fields(&self) -> Result<Fields> {
        Ok(self.note.read()?.unwrap_or_default())
    }

    /// For `actual`: `now`, less the fields that were taken out and need no change.
    pub fn shown<S: Serialize>(&self, target: &Target<S>, now: &S) -> Result<Observed<S>> {
        let (mut now, wanted) = (fields_of(now)?, fields_of(&target.spec)?);
        let is_taken_out =
            |field: &String| !wanted.contains_key(field) && target.was_applied(field);
        if now.keys().any(is_taken_out) {
            let before = self.fields()?;
            now.retain(|field, value| {
                !is_taken_out(field) || before.get(field).is_some_and(|it| it != value)
            });
        }
        self.note.remark(target, Observed::from_fields(now))
    }

    /// For `converge`: notes `now`, and gives the spec to reach.
    pub fn begin<S: Serialize + DeserializeOwned>(&self, change: &Change<S>, now: &S) -> Result<S> {
        self.note.begin(change, &fields_of(now)?)?;
        let mut goal = self.fields()?;
        goal.retain(|field, _| change.target.was_applied(field));
        goal.extend(fields_of(change.spec())?);
        Ok(S::deserialize(Value::from(goal))?)
    }

    /// For `remove`: the fields that we set, as they were. `None` if we changed nothing.
    pub fn restored<S: Serialize + DeserializeOwned>(
        &self,
        target: &Target<S>,
    ) -> Result<Option<S>> {
        let (Some(mut before), ours) = (self.note.read::<Fields>()?, fields_of(&target.spec)?)
        else {
            return Ok(None);
        };
        before.retain(|field, _| ours.contains_key(field));
        Ok(Some(S::deserialize(Value::from(before))?))
    }
}
