//! The signal that an image asks to be stopped with. What is no signal stands for TERM.

use std::ops::RangeInclusive;

use rustix::process::Signal;

/// In Linux's order, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT \
    CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
/// From `RTMIN` to `RTMAX`, as glibc counts them.
const REAL_TIME: RangeInclusive<i32> = 34..=64;

/// Such as `SIGQUIT`, `quit`, `3`, or systemd's `SIGRTMIN+3`.
pub fn parse(text: &str) -> Signal {
    let text = text.to_ascii_uppercase();
    let name = text.strip_prefix("SIG").unwrap_or(&text);
    let beside = |word, end: &i32| match name.strip_prefix(word)? {
        "" => Some(*end),
        offset => end.checked_add(offset.parse().ok()?).filter(|it| REAL_TIME.contains(it)),
    };
    let named = NAMES.split(' ').zip(1..).find(|(it, _)| *it == name).map(|(_, number)| number);
    let number = named
        .or_else(|| beside("RTMIN", REAL_TIME.start()))
        .or_else(|| beside("RTMAX", REAL_TIME.end()))
        .or_else(|| name.parse().ok());
    number.map_or(Signal::TERM, numbered)
}

#[expect(unsafe_code, reason = "rustix has no name for a real-time signal")]
pub fn numbered(number: i32) -> Signal {
    if REAL_TIME.contains(&number) {
        // SAFETY: it is a signal's number. rustix keeps these for this process's C library, which
        // never sees this one: it is only sent to a container.
        return unsafe { Signal::from_raw_unchecked(number) };
    }
    Signal::from_named_raw(number).unwrap_or(Signal::TERM)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_its_signal_and_anything_else_gives_term() {
        for (text, signal) in [
            ("SIGQUIT", Signal::QUIT),
            ("winch", Signal::WINCH),
            ("SIGPWR", Signal::POWER),
            ("SIGKILL", Signal::KILL),
            ("2", Signal::INT),
        ] {
            assert_eq!(parse(text), signal, "{text}");
        }
        let real_time = ["SIGRTMIN", "SIGRTMIN+3", "RTMAX-1", "37"];
        assert_eq!(real_time.map(|it| parse(it).as_raw()), [34, 37, 63, 37]);
        for text in ["", "0", "-9", "32", "65", "RTMIN-25", "RTMAX+2147483647", "SIGNAL"] {
            assert_eq!(parse(text), Signal::TERM, "{text}");
        }
    }
}
