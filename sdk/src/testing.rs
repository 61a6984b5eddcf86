//! Runs `delonix-host kind test` from `cargo test`.
//!
//! ```no_run
//! #[cfg(test)]
//! mod tests {
//!     #[test]
//!     fn keeps_the_laws() -> delonix_sdk::testing::Outcome {
//!         delonix_sdk::testing::kind_test(&[])
//!     }
//! }
//! ```

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fmt};

/// What a test returns.
pub type Outcome = Result<(), Failure>;

/// The output of the command that failed.
pub struct Failure(String);

/// Builds the crate under test with `kind build`, and runs the laws and the cases in its `tests/`.
///
/// `arguments` go to `kind test`, such as `["--upgrade-from", "released/v1.wasm"]`; a path starts
/// at the crate. The program is `$DELONIX_HOST`, else `delonix-host` on the `PATH`.
pub fn kind_test(arguments: &[&str]) -> Outcome {
    // Tests run side by side, and would write the one component at the same time.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);

    let dir = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let dir = dir.ok_or_else(|| Failure("run this test with `cargo test`".into()))?;
    let test_program = env::current_exe().map_err(|error| Failure(error.to_string()))?;
    let component = test_program.with_extension("wasm");
    run(host(&dir).args(["kind", "build", ".", "--out"]).arg(&component))?;

    let mut test = host(&dir);
    test.args(["kind", "test"]).arg(&component).args(arguments);
    if dir.join("tests").is_dir() && !arguments.iter().any(|word| word.starts_with("--cases")) {
        test.args(["--cases", "tests"]);
    }
    run(&mut test)
}

fn host(dir: &Path) -> Command {
    let mut command = Command::new(env::var_os("DELONIX_HOST").unwrap_or("delonix-host".into()));
    command.current_dir(dir);
    command
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output().map_err(|error| {
        let program = command.get_program().display();
        Failure(format!("cannot run {program}: {error}; install it, or set DELONIX_HOST to it"))
    })?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if !output.status.success() {
        return Err(Failure(format!("delonix-host failed ({}):\n{text}", output.status)));
    }
    print!("{text}");
    Ok(())
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The test harness prints an error with `Debug`, and the report must keep its lines.
impl fmt::Debug for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Failure {}
