//! The Kind `AuthorizedKey`.

use delonix_sdk::accounts;
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Before, check_line, short_digest};

/// One line of a user's `~/.ssh/authorized_keys`. The other lines stay.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "user": "deploy", "key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGV4YW1wbGUgZXhhbXBsZSBleGFtcGxlIGV4YW1w", "comment": "ci" },
    { "user": "deploy", "key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHNlY29uZCBzZWNvbmQgc2Vjb25kIHNlY29uZCBz backups",
      "options": ["restrict", "from=\"10.0.0.0/8\""] },
], "x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "User", "metadata": { "name": "deploy" }, "spec": { "removeHome": true } },
]))]
struct AuthorizedKey {
    /// Whose file it is.
    user: String,
    /// The public key, as in its `.pub` file.
    key: String,
    /// Such as `restrict` or `command="backup"`. Left alone if unset.
    #[spec(hot)]
    options: Option<Vec<String>>,
    /// By default, the one that `key` ends in.
    #[spec(hot)]
    comment: Option<String>,
}

/// Splits at each `separator` that is outside quotes. `None` if a quote is left open.
fn split(text: &str, is_separator: fn(char) -> bool) -> Option<Vec<&str>> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let parts = Vec::from_iter(text.split(|it| {
        is_quoted ^= it == '"' && !is_escaped;
        is_escaped = it == '\\';
        !is_quoted && is_separator(it)
    }));
    (!is_quoted).then_some(parts)
}

impl AuthorizedKey {
    /// As sshd(8) describes a line: options, if any, the key's type, the key, and a comment.
    fn parse(user: &str, line: &str) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let is_type =
            |text: &str| ["ssh-", "ecdsa-", "sk-"].iter().any(|start| text.starts_with(start));
        let ends = line.match_indices([' ', '\t']).map(|(at, _)| at);
        let end = if is_type(line) {
            0
        } else {
            ends.into_iter().find(|&at| split(&line[..at], |_| false).is_some())?
        };
        let mut words = line[end..].split_whitespace();
        let (sort, key) = (words.next().filter(|it| is_type(it))?, words.next()?);
        let is_base64 = key.starts_with("AAAA")
            && key.chars().all(|it| it.is_ascii_alphanumeric() || "+/=".contains(it));
        let options = split(&line[..end], |it| it == ',')?
            .into_iter()
            .filter(|it| !it.is_empty())
            .map(Into::into);
        let comment = Some(Vec::from_iter(words).join(" "));
        is_base64.then(|| Self {
            user: user.into(),
            key: format!("{sort} {key}"),
            options: Some(options.collect()),
            comment,
        })
    }

    fn line(&self) -> String {
        let options = self.options.as_deref().unwrap_or_default().join(",");
        format!("{options} {} {}", self.key, self.comment.as_deref().unwrap_or_default())
            .trim()
            .into()
    }

    fn id(&self) -> String {
        format!("authorizedkey:{}#{}", self.user, short_digest(&self.key))
    }

    /// Each of the lines that have this key.
    fn find(&self, text: &str) -> Vec<Self> {
        text.lines()
            .filter_map(|line| Self::parse(&self.user, line))
            .filter(|it| it.key == self.key)
            .collect()
    }

    /// Leaves one line of this key, with what is unset kept; or none.
    fn write(&self, is_wanted: bool) -> Result<()> {
        loop {
            let old = accounts::authorized_keys(&self.user)?;
            let found = self.find(&old).into_iter().next();
            let (options, comment) = found.map(|it| (it.options, it.comment)).unwrap_or_default();
            let whole = Self {
                options: self.options.clone().or(options),
                comment: self.comment.clone().or(comment),
                ..self.clone()
            };
            let (mut text, mut own) = (String::new(), is_wanted.then(|| whole.line() + "\n"));
            for line in old.split_inclusive('\n') {
                text += &if self.find(line).is_empty() {
                    line.into()
                } else {
                    own.take().unwrap_or_default()
                };
            }
            if let Some(own) = own {
                text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
                text += &own;
            }
            if text == old && !accounts::are_keys_exposed(&self.user)?
                || accounts::swap_authorized_keys(&self.user, &old, &text)?
            {
                return Ok(());
            }
        }
    }
}

impl Kind for AuthorizedKey {
    const FACTS: Facts =
        Facts::primary("AuthorizedKey", "authorizedkeys", "system.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .domain("system")
            .identity(Identity::Assigned);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut spec = document.spec.clone();
        if !document.unknown.is_empty() {
            return Ok(Wanted::new(&spec));
        }
        check_line("key", spec.key.trim())
            .map_err(|error| error.help("give each key a document of its own"))?;
        let Some(parsed) = Self::parse(&spec.user, &spec.key)
            .filter(|it| it.options.as_ref().is_some_and(Vec::is_empty))
        else {
            return Err(Error::invalid("it is not a public key")
                .field("key")
                .help("write what the `.pub` file holds, and any options in `options`"));
        };
        (spec.key, spec.comment) =
            (parsed.key, spec.comment.or(parsed.comment.filter(|it| !it.is_empty())));
        spec.comment = spec.comment.map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
        for option in spec.options.iter().flatten() {
            check_line("options", option)?;
            if option.is_empty()
                || split(option, |it| it == ',' || it.is_whitespace())
                    .is_none_or(|parts| parts.len() > 1)
            {
                return Err(Error::invalid(format!("{option:?} is not one option"))
                    .field("options")
                    .help("put a value in double quotes"));
            }
        }
        accounts::check_user(&accounts::User::named(&spec.user))
            .map_err(|error| error.field("user"))?;
        let user = Dependency::Claimant(format!("user:{}", spec.user));
        Ok(Wanted::new(&spec).id(spec.id()).after([user]).after_every("Package"))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let spec = &target.spec;
        if target.applied.is_some() && accounts::get_user(&spec.user)?.is_none() {
            return Ok(None);
        }
        let lines = spec.find(&accounts::authorized_keys(&spec.user)?);
        let Some(first) = lines.first() else { return Ok(None) };
        let found = Before::of(&spec.id()).shown(target, first)?;
        // sshd takes any line that fits, so a second could lift the options of the first.
        Ok(Some(if lines.len() > 1 {
            found.drift("the file has the key more than once")
        } else if accounts::are_keys_exposed(&spec.user)? {
            found.drift("others may write its file or `.ssh`, so sshd may not take it")
        } else {
            found
        }))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let bare = Self { options: Some(Vec::new()), comment: Some(String::new()), ..spec.clone() };
        let now = spec.find(&accounts::authorized_keys(&spec.user)?).into_iter().next();
        Before::of(&spec.id())
            .begin(change, &now.unwrap_or(bare))?
            .write(true)
            .map(|()| change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (spec, before) = (&target.spec, Before::of(&target.spec.id()));
        if accounts::get_user(&spec.user)?.is_some()
            && !spec.find(&accounts::authorized_keys(&spec.user)?).is_empty()
        {
            match before.restored(target)? {
                // A key that is replaced is meant to stop working, whoever put it there.
                _ if !target.adopted || target.successor.is_some() => spec.write(false)?,
                Some(old) => old.write(true)?,
                None => {}
            }
        }
        before.note.erase()
    }
}

impl Discover for AuthorizedKey {
    const NAMED_BY: &[&str] = &["user", "comment"];

    fn list() -> Result<Vec<Observed<Self>>> {
        let mut all = Vec::new();
        for user in accounts::users()? {
            if accounts::get_user(&user)?.is_some_and(|it| !it.system) {
                let text = accounts::authorized_keys(&user)?;
                all.extend(
                    text.lines().filter_map(|line| Self::parse(&user, line)).map(Observed::new),
                );
            }
        }
        Ok(all)
    }
}

export_kind!(AuthorizedKey, discover);
