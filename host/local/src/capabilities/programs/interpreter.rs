//! Which arguments of a command line an interpreter runs as code.

/// Each field is a list of words.
struct ScriptOptions {
    names: &'static str,
    /// Options whose value is the script, so that no operand is.
    script: &'static str,
    /// Other options with a value. It counts as code, since many of them load some.
    valued: &'static str,
    /// Options whose value is never code.
    data: &'static str,
    /// Options whose value, if any, is the rest of the same argument.
    attached: &'static str,
    /// Options with which it only checks a file.
    checks: &'static str,
}

const PLAIN: ScriptOptions =
    ScriptOptions { names: "", script: "", valued: "", data: "", attached: "", checks: "" };

const INTERPRETERS: [ScriptOptions; 8] = [
    // A shell's `-c` takes no value: the script is the first operand either way.
    ScriptOptions {
        names: "ash bash csh dash ksh sh zsh",
        valued: "-o -O --emulate --init-file --rcfile",
        checks: "-n",
        ..PLAIN
    },
    ScriptOptions {
        names: "awk gawk mawk",
        script: "-e -E -f --exec --file --source",
        valued: "-i -l -W --include --load",
        data: "-F -v --assign --field-separator",
        ..PLAIN
    },
    ScriptOptions {
        names: "fish",
        script: "-c --command",
        valued: "-C -d -f -o -p --init-command",
        checks: "-n",
        ..PLAIN
    },
    ScriptOptions {
        names: "node nodejs",
        script: "-e --eval",
        valued: "-C -r --conditions --env-file --import --input-type --loader --require",
        ..PLAIN
    },
    ScriptOptions {
        names: "perl",
        script: "-e -E",
        valued: "-I",
        attached: "-C -D -F -i -m -M -x",
        ..PLAIN
    },
    ScriptOptions {
        names: "php",
        script: "-B -E -f -F -r -R",
        valued: "-c -d -z",
        checks: "-l",
        ..PLAIN
    },
    ScriptOptions { names: "python", script: "-c -m", valued: "-W -X", ..PLAIN },
    ScriptOptions {
        names: "ruby",
        script: "-e",
        valued: "-C -E -I -r",
        attached: "-F -i -K -W -x",
        ..PLAIN
    },
];

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

pub fn code(run: &[String]) -> Vec<&str> {
    let mut code = Vec::new();
    let mut is_first = true;
    for (at, argument) in run.iter().enumerate() {
        let Some(interpreter) = ScriptOptions::named(argument) else { continue };
        let arguments = &run[at + 1..];
        // A later name may be a shell's `$0`, so it counts only before an option.
        if is_first || arguments.first().is_some_and(|it| it.starts_with('-')) {
            code.extend(interpreter.code(arguments));
        }
        is_first = false;
    }
    code
}

impl ScriptOptions {
    /// A version, as in `python3.11`, does not count.
    fn named(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let name = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        INTERPRETERS.into_iter().find(|it| has(it.names, name))
    }

    /// Its own options end at the first operand. What follows is the script's.
    fn code<'a>(&self, arguments: &'a [String]) -> Vec<&'a str> {
        let mut code = Vec::new();
        if matches!(arguments, [option, _] if has(self.checks, option)) {
            return code;
        }
        let mut has_script = false;
        let mut rest = arguments.iter().map(String::as_str);
        while let Some(argument) = rest.next() {
            if !argument.starts_with(['-', '+']) {
                code.extend((!has_script).then_some(argument));
                break;
            }
            let Some((option, joined)) = self.option_with_value(argument) else { continue };
            let is_apart = joined.is_empty() && !has(self.attached, &option);
            let value = if is_apart { rest.next() } else { Some(joined) };
            if !has(self.data, &option) {
                code.extend(value);
            }
            has_script |= has(self.script, &option);
            // Python alone reads no option after its script.
            if has_script && self.names == "python" {
                break;
            }
        }
        code
    }

    /// The option in `-abc` or `--name=value` that takes a value, and the text after it.
    fn option_with_value<'a>(&self, argument: &'a str) -> Option<(String, &'a str)> {
        let lists = [self.script, self.valued, self.data, self.attached];
        let takes_value = |option: &str| lists.iter().any(|list| has(list, option));
        if argument.starts_with("--") {
            let (option, joined) = argument.split_once('=').unwrap_or((argument, ""));
            return takes_value(option).then(|| (option.to_owned(), joined));
        }
        argument.char_indices().skip(1).find_map(|(at, letter)| {
            let option = format!("-{letter}");
            takes_value(&option).then_some((option, &argument[at + letter.len_utf8()..]))
        })
    }
}
