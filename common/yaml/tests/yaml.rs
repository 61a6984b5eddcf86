#![cfg(test)]

use delonix_yaml::{Error, Source, YamlDocument, YamlLimits, parse, scalar, to_string};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn read(bytes: impl Into<Vec<u8>>) -> Vec<Result<YamlDocument, Error>> {
    match Source::decode("site.yaml", bytes.into()) {
        Ok(source) => parse(&source, &YamlLimits::default()).collect(),
        Err(error) => vec![Err(error)],
    }
}

fn values(bytes: impl Into<Vec<u8>>) -> Vec<Value> {
    read(bytes).into_iter().map(|document| document.unwrap().value).collect()
}

fn error(bytes: impl Into<Vec<u8>>) -> Error {
    read(bytes).into_iter().find_map(Result::err).expect("an error")
}

#[test]
fn utf_8_marked_utf_16_and_every_line_end_read_the_same_and_the_rest_is_named() {
    for (bom, readable) in [("", 1), ("\u{FEFF}", 3)] {
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("{bom}a: ação 😀\nb: |\n  x\n  y\n").replace('\n', end);
            let encodings: [Vec<u8>; 5] = [
                text.clone().into(),
                text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
                text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(),
            ];
            for bytes in &encodings[..readable] {
                assert_eq!(values(bytes.clone()), [json!({"a": "ação 😀", "b": "x\ny\n"})]);
            }
            for bytes in &encodings[readable..] {
                assert!(error(bytes.clone()).message.contains("UTF-32, or UTF-16"));
            }
        }
    }
}

#[test]
fn another_encoding_is_refused_at_its_first_odd_byte() {
    let latin = error(*b"a: 1\r\nb: caf\xE9\r\n");
    assert!(latin.message.contains("is not UTF-8 here"), "{latin}");
    assert_eq!((latin.place.line, latin.place.column), (2, 7));
    assert!(error(*b"\xFF\xFEa\0:").message.contains("UTF-16"));
    assert!(error("ab: c\0").message.contains("NUL"));
}

#[test]
fn documents_are_split_and_empty_ones_skipped() {
    let text = "# top\n%YAML 1.2\n---\na: 1\n...\n---\n# none\n---\n\u{FEFF}b: |\n  ---\n\
                \u{FEFF}--- {c: 3}\n...\nd: 4\n---";
    let expected = [json!({"a": 1}), json!({"b": "---\n"}), json!({"c": 3}), json!({"d": 4})];
    assert_eq!(values(text), expected);
    assert!(read("").is_empty());
}

#[test]
fn an_error_costs_only_its_own_document() {
    let documents = read("a: 1\n---\nb: \"open\n---\nc: [\n---\nd: 4\n");
    assert_eq!(documents.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, false, true]);
    assert_eq!(documents[1].as_ref().unwrap_err().place.line, 3);
    assert_eq!(documents[3].as_ref().unwrap().map.key("/d").line, 7);
}

#[test]
fn a_scalar_is_typed_only_if_it_prints_back_as_typed() {
    let texts = "1.10 0644 1e3 0x1F +1 -0 .5 1_000 1:30 .inf -inf True yes no 18446744073709551616";
    for text in texts.split(' ') {
        assert_eq!(scalar(text), json!(text));
    }
    for text in ["0", "-7", "1.5", "1.0", "18446744073709551615", "true", "false", "null"] {
        assert_eq!(scalar(text), serde_json::from_str::<Value>(text).unwrap());
    }
    assert_eq!(
        values("1.10: ~\nnull: Null\ntrue: '1'\n0644:\n"),
        [json!({"1.10": null, "null": null, "true": "1", "0644": null})]
    );
}

#[test]
fn merges_yield_to_explicit_keys_then_to_earlier_maps() {
    let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n  '<<': 4\n";
    let document = read(text).remove(0).unwrap();
    assert_eq!(document.value["c"], json!({"x": 3, "y": 1, "z": 2, "<<": 4}));
    assert_eq!(["/c/x", "/c/y", "/c/z"].map(|at| document.map.value(at).line), [4, 1, 2]);
}

#[test]
fn core_tags_are_obeyed() {
    assert_eq!(
        values("[!!str 1, !!int '0x1F', !!float 1.10, !!bool True, ! 2, !!map {}, !!null '']"),
        [json!(["1", 31, 1.1, true, "2", {}, null])]
    );
}

#[test]
fn json_may_hold_tabs_and_surrogate_pairs() {
    let text = "{\n\t\"\\ud83d\\ude00\":\t1,\n\t\"b\":[\"\\uD83D\\uDE00\\\\ud83d\\/\",\ttrue]\n}";
    let document = read(text).remove(0).unwrap();
    assert_eq!(document.value, serde_json::from_str::<Value>(text).unwrap());
    assert_eq!(document.map.value("/b/1").column, 32);
    assert_eq!(values("a: \\ud83d\\ude00"), [json!({"a": "\\ud83d\\ude00"})]);
}

#[test]
fn a_fault_is_named_by_its_cause() {
    for (text, line, cause) in [
        ("a: 1\nb: 2\n\"a\": 3\n", 3, "`a` is repeated: it is also on line 1"),
        ("a: &a {}\nb:\n  <<: *a\n  <<: *a\n", 4, "`<<` is repeated"),
        ("a:\n\tb: 1\n", 2, "tab is used for indentation"),
        ("a:\n  b: 1\n\tc: 2\n", 3, "tab is used for indentation"),
        ("a:\n  b:\n  \tc: 2\n", 3, "tab is used for indentation"),
        ("a:\n  \tb: 1\n", 2, "tab is used for indentation"),
        ("\ta: 1\n", 1, "tab is used for indentation"),
        ("a:\n\t- b\n", 2, "tab is used for indentation"),
        ("a: |\n\tb\n", 2, "tab is used for indentation"),
        ("a: “b: c”\n", 1, "smart quote"),
        ("a: 1\nb:\u{A0}2\nc: 3\n", 2, "non-breaking"),
        ("a:\u{A0}1\nb: 2\n", 1, "non-breaking"),
        ("a:\n\u{A0}\u{A0}b: 1\n", 2, "non-breaking"),
        ("a: {b: ${var.c}}\n", 1, "needs quotes"),
        ("a: [\n  x/${var.c}/y,\n ]\n", 2, "needs quotes"),
        ("a: [${var.c}]\n", 1, "needs quotes"),
        ("a: b: c\n", 1, "`: ` cannot stand here"),
        ("a: \"C:\\dir\"\n", 1, "backslash"),
        ("a: *.txt\n", 1, "no anchor"),
        ("a: &a 1\n---\nb: *a\n", 3, "no anchor"),
        ("a: &a [*a]\n", 1, "inside the value"),
        ("a: {{ name }}\n", 1, "a key must be text"),
        ("a: !Ref b\n", 1, "tag that is not known"),
        ("a: !!int 0644\n", 1, "does not fit"),
        ("a: !!str []\n", 1, "does not fit"),
        ("<<: 1\n", 1, "takes a map"),
    ] {
        let error = read(text).into_iter().find_map(Result::err);
        let error = error.unwrap_or_else(|| panic!("{text:?} was read"));
        assert!(error.message.contains(cause) && error.place.line == line, "{text:?}: {error}");
    }
}

#[test]
fn places_count_characters_and_fall_back_to_an_ancestor() {
    let text = "x: 1\n---\n# é\nb: | # é\n  é\né: [á, \"çç\" ] # é\na/b:\n  - k: v\n    none:\n";
    let map = read(text).remove(1).unwrap().map;
    let at = |place: delonix_yaml::Place| (place.line, place.column, place.width);
    assert_eq!(at(map.value("/é/1")), (6, 8, 4));
    assert_eq!(at(map.key("/a~1b")), (7, 1, 3));
    assert_eq!(at(map.value("/a~1b/0/k")), (8, 8, 1));
    assert_eq!(at(map.value("/a~1b/0/none")), (9, 5, 4));
    assert_eq!(at(map.value("/a~1b/0/gone/too")), (8, 5, 4));
    assert_eq!(map.value("/b").line, 4);
    assert_eq!(map.key("").line, 4);
    assert_eq!(map.value("/é/1").text, "é: [á, \"çç\" ] # é");
}

#[test]
fn a_long_line_is_shown_as_a_window() {
    let text = format!("[{}here, {}]", "é, ".repeat(5000), "é, ".repeat(5000));
    let place = read(text).remove(0).unwrap().map.value("/5000");
    assert_eq!(place.column, 15002);
    assert!(place.text.len() < 300);
    assert_eq!(place.text.chars().skip(place.offset).take(place.width).collect::<String>(), "here");
}

#[test]
fn a_place_is_right_wherever_a_long_file_has_it() {
    let map = read("- é\n".repeat(1000)).remove(0).unwrap().map;
    for item in 0..1000 {
        let place = map.value(&format!("/{item}"));
        assert_eq!((place.line, place.column, place.text.as_str()), (item + 1, 3, "- é"));
    }
}

#[test]
fn a_document_in_brackets_keeps_its_places_behind_any_preamble() {
    for preamble in ["", "  ", "# é\n", "--- ", "--- # é\n\n ", "%YAML 1.2\n---\n"] {
        let line = preamble.matches('\n').count() + 2;
        let place = read(format!("{preamble}{{é: [1,\n22]}}")).remove(0).unwrap().map.value("/é/1");
        assert_eq!((place.line, place.column, place.width), (line, 1, 2), "{preamble:?}");
        let place = error(format!("{preamble}[é,\n *none]")).place;
        assert_eq!((place.line, place.column), (line, 2), "{preamble:?}");
    }
    assert_eq!(values("%TAG !e! tag:yaml.org,2002:\n---\n[!e!str 1]"), [json!(["1"])]);
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let levels = |count: usize, body: fn(usize) -> String| -> String {
        let levels = (1..count).map(|level| format!("a{level}: &a{level} {}\n", body(level - 1)));
        "a0: &a0 {}\n".to_owned() + &levels.collect::<String>()
    };
    for (text, limit) in [
        (levels(60, |last| format!("[*a{last}, *a{last}]")), "document"),
        (levels(60, |last| format!("{{<<: [*a{last}, *a{last}]}}")), "document"),
        (format!("a: {}", "x".repeat(16 << 20)), "document"),
        (levels(100, |last| format!("[*a{last}]")), "nesting"),
        ("[".repeat(100_000), "nesting"),
        ("- ".repeat(100_000), "nesting"),
        ("[".repeat(65) + &"]".repeat(65), "nesting"),
    ] {
        assert_eq!(error(text).limit, Some(limit));
    }
    assert_eq!(values("[".repeat(64) + &"]".repeat(64)).len(), 1);
}

#[test]
fn what_yaml_1_1_would_misread_is_written_in_quotes() {
    for text in ["no", "Y", "0644", "1:30", "~", "", "1_000", "2024-01-02", "=", "<<", ".inf"] {
        assert_eq!(to_string(&json!({text: text})), format!("\"{text}\": \"{text}\"\n"));
    }
    let value = json!({"a": [{"b": "x\n\ny\n", "c": []}, ["5m", 1e21]], "d": "\u{1B}[0m"});
    let expected = "a:\n  - b: |\n      x\n\n      y\n    c: []\n  - - 5m\n    - !!float 1e+21\n\
                    d: \"\\u001B[0m\"\n";
    assert_eq!(to_string(&value), expected);
}

fn hostile_text() -> impl Strategy<Value = String> {
    let pieces = "a|é|😀|1|0|.|e| |  |\n|\n  |\t|\r|:|: |- |-|#|'|\"|\\|[|]|{|}|,|&a |*a|!|? |>|%|<<|\
                  ---|...|${|no|\u{85}|\u{A0}|\u{FEFF}|\u{2028}|\\ud83d\\ude00";
    let piece = prop::sample::select(pieces.split('|').chain(["|"]).collect::<Vec<_>>());
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        6 => hostile_text().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let key = prop_oneof![20 => hostile_text(), 1 => Just("k".repeat(1100))];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_reads_back_the_same(value in any_value()) {
        prop_assume!(!value.is_null());
        prop_assert_eq!(values(to_string(&value)), [value]);
    }

    #[test]
    fn json_reads_as_json(value in any_value()) {
        let value = json!([value]);
        prop_assert_eq!(values(format!("{value}\n---\n{value:#}")), [value.clone(), value]);
    }

    #[test]
    fn any_text_gives_a_place_inside_its_line(a in hostile_text(), b in hostile_text()) {
        for document in read(a + &b) {
            let place = document.map_or_else(|error| error.place, |ok| ok.map.value("/a/0"));
            prop_assert!(place.offset <= place.text.chars().count());
            prop_assert_eq!(place.offset + 1, place.column);
        }
    }
}
