//! The cases in `cute/`.

use serde_json::{Value, json};
use warploom::layout::LayoutValue;

use crate::model::offsets;

#[test]
fn every_case_gives_its_offsets_or_is_refused() {
    let lines: Vec<_> = include_str!("cute/algebra.jsonl").lines().collect();
    assert_eq!(lines.len(), 130);
    for line in lines {
        let case: Value = serde_json::from_str(line).unwrap();
        let expression = case["expr"].as_str().unwrap();
        match LayoutValue::parse(expression) {
            Ok(layout) => assert_eq!(json!(offsets(&layout)), case["offsets"], "{expression}"),
            Err(error) => {
                assert_eq!(case["refuse"], true, "{expression}: {error}");
                assert!(error.to_string().starts_with("no exact composition"), "{expression}: {error}");
            }
        }
    }
}
