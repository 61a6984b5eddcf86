//! Hosts such as `web[01:20].example.org:2222`.

/// The names that `written` stands for, and its port. More than `most` names is an error.
pub fn expand(written: &str, most: usize) -> Result<(Vec<String>, Option<u16>), String> {
    let with_port =
        written.rsplit_once(':').and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (mut rest, port) = with_port.unwrap_or((written, None));
    let mut names = vec![String::new()];
    while let Some((before, after)) = rest.split_once('[') {
        let (inside, after) = after.split_once(']').ok_or("has a `[` that is not closed")?;
        let all =
            range(inside).ok_or("has a range that is not such as [01:20], [1:9:2] or [a:f]")?;
        let all = Vec::from_iter(all.take(most + 1));
        if names.len().saturating_mul(all.len()) > most {
            return Err("makes more hosts than the limit".into());
        }
        names = names
            .iter()
            .flat_map(|name| all.iter().map(move |it| format!("{name}{before}{it}")))
            .collect();
        rest = after;
    }
    let names = Vec::from_iter(names.into_iter().map(|it| it + rest));
    match names.iter().all(|it| delonix_model::check_name(it).is_ok()) {
        true => Ok((names, port)),
        false => {
            Err("does not start with a host's name, of letters, digits, `.`, `_` and `-`".into())
        }
    }
}

fn range(inside: &str) -> Option<Box<dyn Iterator<Item = String>>> {
    let (first, last, step) = match inside.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().ok().filter(|&it| it > 0)?),
        _ => return None,
    };
    if let (&[first], &[last]) = (first.as_bytes(), last.as_bytes())
        && first.is_ascii_alphabetic()
        && first <= last
    {
        return Some(Box::new((first..=last).step_by(step).map(|it| char::from(it).into())));
    }
    // `format!` panics on a width beyond 16 bits.
    let width = if first.starts_with('0') { u16::try_from(first.len()).ok()? } else { 0 };
    let width = usize::from(width);
    let (first, last): (u64, u64) =
        (if first.is_empty() { 0 } else { first.parse().ok()? }, last.parse().ok()?);
    (first <= last)
        .then(|| Box::new((first..=last).step_by(step).map(move |it| format!("{it:0width$}"))) as _)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_range_with_too_many_leading_zeros_is_refused() {
        let written = format!("web[{}:2]", "0".repeat(70_000));
        assert!(super::expand(&written, 10).is_err());
    }
}
