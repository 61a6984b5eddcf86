//! The engine advises flags and commands. An object has annotations in their place.

use delonix_engine::cases::{Notice, Topic};
use delonix_model::Remedy;

use crate::names::{ADOPT, LIFECYCLE, RELEASE, REPLACE};

/// The same advice for an object, if there is any.
pub fn of(help: Option<&str>, remedy: Option<Remedy>) -> Option<String> {
    Some(match remedy {
        Some(Remedy::Adopt) => format!("to take it over, annotate it with {ADOPT}=true"),
        Some(Remedy::Replace) => {
            format!("to remove it and make it again, annotate it with {REPLACE}=true")
        }
        Some(Remedy::Unprotect) => {
            format!("to allow it, take `protect` out of the annotation {LIFECYCLE}")
        }
        Some(Remedy::Forget) => format!(
            "if it is gone for good, set `keep` in the annotation {LIFECYCLE}, and delete the object"
        ),
        Some(Remedy::CommandLine) => return None,
        Some(Remedy::Wait) | None => help?.into(),
    })
}

pub fn for_held() -> String {
    format!("change its spec, or annotate it with {RELEASE}=true")
}

pub fn reworded(mut notice: Notice) -> Notice {
    notice.help = of(notice.help.as_deref(), notice.remedy);
    if let Some(case) = &mut notice.case {
        case.help = of(case.help.as_deref(), case.remedy);
        if notice.event == Topic::Held {
            notice.message = format!("{} is held; {}", case.resource, for_held());
        }
    }
    notice
}

#[cfg(test)]
mod tests {
    use delonix_model::{Key, Lifecycle};
    use delonix_plan::{Action, Consent, Verdict};

    #[test]
    fn no_refusal_of_the_planner_keeps_its_flags() {
        let advice = |verdict: Verdict, protect| {
            let (key, lifecycle) =
                (Key::new("File", None, "a"), Lifecycle { protect, ..Default::default() });
            let refusal = Consent::default().refusals(&key, &verdict, &lifecycle).remove(0);
            super::of(refusal.help.as_deref(), refusal.remedy)
        };
        let adoption = Verdict { adopts: true, ..Verdict::new(Action::Adopt) };
        assert!(advice(adoption, false).unwrap().ends_with("delonix.io/adopt=true"));
        assert!(
            advice(Verdict::new(Action::Replace), false)
                .unwrap()
                .ends_with("delonix.io/replace=true")
        );
        assert!(
            advice(Verdict::new(Action::Delete), true).unwrap().ends_with("delonix.io/lifecycle")
        );
        assert_eq!(advice(Verdict::new(Action::Conflict), false), None);
    }
}
