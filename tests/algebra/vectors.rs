//! The cases in `cute/`, and in the manual.

use serde_json::{Value, json};
use warploom::layout::LayoutValue;

use crate::model::{gives, offsets};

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

#[test]
fn every_example_in_the_manuals_table_gives_its_result() {
    let table = include_str!("../../docs/algebra.md").lines().skip_while(|line| !line.starts_with("| `coalesce`"));
    let rows: Vec<_> = table.take_while(|line| !line.is_empty()).collect();
    assert_eq!(rows.len(), 16);
    for row in rows {
        let mut quoted = row.rsplit('`').skip(1).step_by(2);
        let (result, example) = (quoted.next().unwrap(), quoted.next().unwrap());
        gives(example, result);
    }
}
