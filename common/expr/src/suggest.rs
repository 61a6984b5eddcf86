//! "Did you mean".

const LONGEST_WORD: usize = 128;
const MOST_CANDIDATES: usize = 2_000;

/// The known word that `word` is most likely a slip for, in any letter case.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.to_lowercase();
    let length = word.chars().count();
    let allowed = (length / 3).clamp(1, 3);
    known
        .into_iter()
        .take(MOST_CANDIDATES)
        .filter(|known| known.len() <= LONGEST_WORD)
        .filter(|known| known.chars().count().abs_diff(length) <= allowed)
        .map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known))
        .filter(|&(distance, _)| distance <= allowed && distance < length)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, known)| known)
}
