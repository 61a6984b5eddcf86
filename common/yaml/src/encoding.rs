//! Unicode in any of its encodings, told apart as section 5.2 of YAML 1.2 says.

/// The text, up to the first fault if there is one, and the cause of that fault.
pub(crate) fn decode(bytes: Vec<u8>) -> (String, Option<String>) {
    let (mut text, cause) = match bytes.as_slice() {
        [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, _, ..] => utf32(&bytes, u32::from_be_bytes),
        [0xFF, 0xFE, 0, 0, ..] | [_, 0, 0, 0, ..] => utf32(&bytes, u32::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, _, ..] => utf16(&bytes, u16::from_be_bytes),
        [0xFF, 0xFE, ..] | [_, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        _ => utf8(bytes),
    };
    if let Some(at) = text.find('\0') {
        text.truncate(at);
        return (text, Some("the file is not text: it holds a NUL character".into()));
    }
    (text, cause)
}

fn utf8(bytes: Vec<u8>) -> (String, Option<String>) {
    let error = match String::from_utf8(bytes) {
        Ok(text) => return (text, None),
        Err(error) => error,
    };
    let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
    let byte = rest.first().copied().unwrap_or_default();
    let cause = format!(
        "the byte 0x{byte:02X} is not UTF-8: the file may be in an encoding such as Windows-1252"
    );
    (String::from_utf8_lossy(valid).into_owned(), Some(cause))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, Option<String>) {
    let (units, rest) = bytes.as_chunks();
    collect(char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok), rest, "UTF-16")
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> (String, Option<String>) {
    let (units, rest) = bytes.as_chunks();
    collect(units.iter().copied().map(unit).map(char::from_u32), rest, "UTF-32")
}

fn collect(
    chars: impl Iterator<Item = Option<char>>,
    rest: &[u8],
    encoding: &str,
) -> (String, Option<String>) {
    let mut whole = rest.is_empty();
    let text = chars.inspect(|c| whole &= c.is_some()).map_while(|c| c).collect();
    (text, (!whole).then(|| format!("the file starts as {encoding}, and is not {encoding} here")))
}
