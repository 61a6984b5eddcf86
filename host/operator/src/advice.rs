//! The engine advises flags and commands. An object has annotations in their place.

use delonix_engine::watch::{Notice, Topic};

use crate::object::{ADOPT, LIFECYCLE, RELEASE, REPLACE};

/// The same advice for an object, if there is any.
pub fn of(help: &str) -> Option<String> {
    let names = |word| help.contains(word);
    if names("`--adopt") {
        Some(format!("to take it over, annotate it with {ADOPT}=true"))
    } else if names("`--replace") {
        Some(format!("to remove it and make it again, annotate it with {REPLACE}=true"))
    } else if names("protect: false") {
        Some(format!("to allow it, take `protect` out of the annotation {LIFECYCLE}"))
    } else if names("`--") {
        None
    } else if names("`forget ") {
        Some(format!(
            "if it is gone for good, set `keep` in the annotation {LIFECYCLE}, and delete the object"
        ))
    } else {
        Some(help.into())
    }
}

pub fn for_held() -> String {
    format!("change its spec, or annotate it with {RELEASE}=true")
}

pub fn reworded(mut notice: Notice) -> Notice {
    notice.help = notice.help.as_deref().and_then(of);
    if let Some(case) = &mut notice.case {
        case.help = case.help.as_deref().and_then(of);
        if notice.event == Topic::Held {
            notice.message = format!("{} is held; {}", case.resource, for_held());
        }
    }
    notice
}

#[cfg(test)]
mod tests {
    use delonix_plan::{Action, Consent, Key, Lifecycle, Verdict};

    #[test]
    fn no_refusal_of_the_planner_keeps_its_flags() {
        let advice = |verdict: Verdict, protect| {
            let (key, lifecycle) =
                (Key::new("File", None, "a"), Lifecycle { protect, ..Default::default() });
            super::of(
                &Consent::default().refusals(&key, &verdict, &lifecycle).remove(0).help.unwrap(),
            )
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
