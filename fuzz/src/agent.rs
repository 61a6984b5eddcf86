//! What a machine sends to the controller. The fields: a message, and its body.

use delonix_model::{Dependency, Document, Fault, Observed, Wanted};
use delonix_remote::fuzzing::{self, FromAgent};
use futures::FutureExt;
use serde_json::json;

use crate::{Target, fields, input};

pub const TARGET: Target = Target {
    name: "agent",
    check,
    seeds,
    words: r#""Hello" "Answer" "Ask" "Get" "List" "Swap" "Secret" "Checkpoint" "Endpoint" "Http" "Ok" "Err" "OneOf" "FirstOf" "Claimant" "Maker" "Selected" @web1 @db1 File/conf ../ \u001b \u0000 null 18446744073709551615"#,
    longest: 1024,
};

fn seeds() -> Vec<Vec<u8>> {
    let keys = ["File/conf@db1", "Secret/theirs", "Pod/shop/web"].map(|it| it.parse().unwrap());
    let after = [Dependency::OneOf(keys.into()), Dependency::Claimant("file:/etc/a".into())];
    let wanted = Wanted {
        id: Some("file:/a".into()),
        after: after.into(),
        after_kinds: ["File".into()].into(),
        ..Wanted::default()
    };
    let mut observed = Observed { id: Some("file:/a".into()), ..Observed::default() };
    observed.remarks.drift = Some("it is stopped".into());
    let answer = r#"{"Answer":{"call":1}}"#;
    vec![
        input(&[answer, &json!({ "Ok": wanted }).to_string()]),
        input(&[answer, &json!({ "Ok": observed }).to_string()]),
        input(&[
            r#"{"Ask":{"ask":1,"binding":2,"request":{"Swap":{"space":"a","key":"b","expected":null,"value":"c"}}}}"#,
        ]),
        fuzzing::frame(&FromAgent::Answer { call: 1 }, b"{}"),
    ]
}

fn read(mut frame: &[u8]) -> Option<(FromAgent, Vec<u8>)> {
    fuzzing::read(&mut frame, 1 << 16).now_or_never().expect("it waits for nothing").ok()
}

fn check(input: &[u8]) {
    let sized = |part: &str| [&(part.len() as u32).to_be_bytes(), part.as_bytes()].concat();
    let framed = fields::<2>(input).map(|part| sized(&part)).concat();
    let Some((message, body)) = read(input).or_else(|| read(&framed)) else { return };
    let frame = fuzzing::frame(&message, &body);
    assert_eq!(
        read(&frame).map(|it| fuzzing::frame(&it.0, &it.1)).as_ref(),
        Some(&frame),
        "it reads back"
    );
    assert!(read(&frame[..input.len() % frame.len()]).is_none(), "a part of a frame is none");

    if let Ok(Ok(answer)) = serde_json::from_slice::<Result<Wanted, Fault>>(&body) {
        stays_on_its_machine(answer);
    }
    if let Ok(Ok(Ok(found))) =
        serde_json::from_slice::<Result<Observed, Fault>>(&body).map(|it| it.map(fuzzing::observed))
    {
        _ = (found.fields.to_value(), found.outputs.to_value());
        let (drift, loss) = (&found.remarks.drift, &found.remarks.loss);
        // An id may hold what a path may, and is escaped where it is printed.
        let mut shown = [drift, loss].into_iter().flatten();
        assert_eq!(shown.find(|it| it.contains('\x1b')), None, "it can write to the terminal");
    }
}

fn stays_on_its_machine(answer: Wanted) {
    let document = Document {
        key: "Unit/app@web1".parse().unwrap(),
        api_version: String::new(),
        metadata: Default::default(),
        spec: json!({ "restartOn": "conf" }).as_object().unwrap().into(),
        unknown: Vec::new(),
        sensitive: Vec::new(),
    };
    let Ok(wanted) = fuzzing::wanted(answer, &document, &[]) else { return };
    _ = (wanted.fields.to_value(), wanted.outputs.to_value());
    for dependency in wanted.after.iter().chain(&wanted.before) {
        if let Dependency::OneOf(keys) | Dependency::FirstOf(keys) = dependency {
            assert_eq!(
                keys.iter().find(|key| key.machine() != Some("web1") && key.name != "conf"),
                None
            );
        }
    }
}
