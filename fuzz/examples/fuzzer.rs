//! Runs one target under libFuzzer: `fuzzer TARGET SECONDS DIRECTORY [FLAG or FILE...]`.
//!
//! Time is processor time, so that a busy machine neither shortens a run nor makes an input slow.

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, process, slice, thread};

use delonix_fuzz::{TARGETS, Target};
use rustix::process::{Signal, getpid, kill_process};
use rustix::time::{ClockId, clock_gettime};

/// The seconds that one input may take.
const SLOWEST: i64 = 5;

static TARGET: OnceLock<&Target> = OnceLock::new();
static RUNS: AtomicU64 = AtomicU64::new(0);

type Callback = unsafe extern "C" fn(*const u8, usize) -> c_int;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(argc: *mut c_int, argv: *mut *mut *const c_char, run: Callback)
    -> c_int;
}

/// A panic cannot leave this function: it aborts, and libFuzzer saves the input.
unsafe extern "C" fn run(data: *const u8, length: usize) -> c_int {
    RUNS.fetch_add(1, Relaxed);
    // SAFETY: libFuzzer lends `length` bytes, and never a null pointer.
    (TARGET.wait().check)(unsafe { slice::from_raw_parts(data, length) });
    0
}

fn keep_time(seconds: i64) {
    let now = || clock_gettime(ClockId::ProcessCPUTime).tv_sec;
    let mut latest = (0, now());
    loop {
        thread::sleep(Duration::from_millis(500));
        if RUNS.load(Relaxed) != latest.0 {
            latest = (RUNS.load(Relaxed), now());
        } else if now() - latest.1 > SLOWEST {
            eprintln!("one input took more than {SLOWEST} s");
            process::abort();
        }
        if now() >= seconds {
            // libFuzzer ends after this input, with its figures.
            kill_process(getpid(), Signal::USR1).unwrap();
        }
    }
}

/// Writes the seeds and the dictionary, and gives libFuzzer's arguments.
fn prepare(target: &Target, directory: &Path, more: &[String]) -> Vec<String> {
    let corpus = directory.join("corpus");
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in (target.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
    let escape = |word: &str| String::from_iter(word.bytes().map(|it| format!("\\x{it:02x}")));
    let words = target.words.split(' ').map(|word| format!("\"{}\"\n", escape(word)));
    fs::write(directory.join("words"), String::from_iter(words) + "\"\\xff\"\n").unwrap();

    let directory = directory.display();
    let flags = "fuzzer -timeout=0 -report_slow_units=100000 -print_final_stats=1 -print_funcs=0";
    let mut arguments = Vec::from_iter(flags.split(' ').map(String::from));
    arguments.push(format!("-max_len={}", target.longest));
    arguments.push(format!("-dict={directory}/words"));
    arguments.push(format!("-artifact_prefix={directory}/"));
    arguments.extend_from_slice(more);
    if more.iter().all(|argument| argument.starts_with('-')) {
        arguments.push(corpus.display().to_string());
    }
    arguments
}

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    let [name, seconds, directory, more @ ..] = &arguments[..] else {
        return TARGETS.iter().for_each(|target| println!("{}", target.name));
    };
    let target = TARGETS.iter().find(|target| target.name == name);
    let (Some(target), Ok(seconds)) = (target, seconds.parse()) else {
        let names = TARGETS.each_ref().map(|target| target.name).join("|");
        eprintln!("usage: ./dev fuzz [all|{names}] [SECONDS] [FILE...]");
        process::exit(1);
    };
    TARGET.get_or_init(|| target);

    let arguments = prepare(target, directory.as_ref(), more);
    let arguments = Vec::from_iter(arguments.into_iter().map(|it| CString::new(it).unwrap()));
    let mut pointers = Vec::from_iter(arguments.iter().map(|it| it.as_ptr()));
    let mut count = pointers.len() as c_int;
    pointers.push(std::ptr::null());
    thread::spawn(move || keep_time(seconds));
    // SAFETY: these are a C `main`'s arguments, and outlive the call.
    process::exit(unsafe { LLVMFuzzerRunDriver(&mut count, &mut pointers.as_mut_ptr(), run) });
}
