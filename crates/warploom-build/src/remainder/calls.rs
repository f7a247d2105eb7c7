//! Turns each `frem` in a module's bitcode into a call.
//!
//! One value takes the place of one value, so no other instruction changes. The module's text says what the bitcode
//! leaves implicit: each remainder's type and number.

use super::bitstream::{self, Entry};
use super::ir;

/// Each type of `frem`, as its text ends, and the function in `routines.rs` that takes its place.
const ROUTINES: [(&str, &str); 2] = [("float", "warploom_remainder_f32"), ("double", "warploom_remainder_f64")];

// Blocks.
const MODULE: u64 = 8;
const CONSTANTS: u64 = 11;
const BODY: u64 = 12;
const SYMBOL_TABLE: u64 = 14;

// Records of a module, of its constants and of a function's body.
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const SYMBOL_TABLE_OFFSET: u64 = 13;
const ALIAS: u64 = 14;
const SET_TYPE: u64 = 1;
const BINARY_OPERATION: u64 = 2;
const CALL: u64 = 34;

const REMAINDER_OPCODE: u64 = 6;

/// C's calling convention, in a record that gives the function's type.
const CALL_FLAGS: u64 = 1 << 15;

/// Replaces each `frem` in `bitcode` with a call of its routine.
///
/// `bitcode` and `text` are one module, which defines the routines. There is no result if the two disagree.
pub fn in_place_of_remainders(bitcode: &[u8], text: &str) -> Option<Vec<u8>> {
    let mut blocks = bitstream::read(bitcode)?;
    let module = blocks_of(&mut blocks, MODULE).next()?;
    // The table holds the offsets of the bodies, which will move. Without it LLVM reads them in turn.
    module.retain(|entry| {
        !matches!(entry, Entry::Block { id: SYMBOL_TABLE, .. } | Entry::Record { code: SYMBOL_TABLE_OFFSET, .. })
    });

    // Values are numbered in this order: variables, functions, aliases, constants, and then those of one body.
    let count = |code| records(module).filter(|record| record.0 == code).count() as u64;
    let (first_function, globals) = (count(VARIABLE), count(VARIABLE) + count(FUNCTION) + count(ALIAS));
    let types = records(module).filter(|record| record.0 == FUNCTION).map(|(_, operands)| operands.get(2).copied());
    let callees = Vec::from_iter(ir::functions(text).zip((first_function..).zip(types)));
    let globals = globals + constants(module);

    let definitions = ir::functions(text).filter(|function| function.body.is_some());
    for (function, body) in definitions.zip(blocks_of(module, BODY)) {
        let (first_place, mut remainders) = (globals + constants(body), function.remainders());
        for entry in body {
            let Some([dividend, divisor]) = remainder_operands(entry) else { continue };
            let ir::Remainder { place, float: Some(float) } = remainders.next()? else { continue };
            let (_, routine) = ROUTINES.iter().find(|(name, _)| float.ends_with(name))?;
            let &(_, (callee, signature)) = callees.iter().find(|(function, _)| function.name == *routine)?;
            // An operand is the distance back to its value.
            let operands = vec![0, CALL_FLAGS, signature?, first_place + place - callee, dividend, divisor];
            *entry = Entry::Record { code: CALL, operands, blob: None };
        }
    }
    Some(bitstream::write(&blocks))
}

fn remainder_operands(entry: &Entry) -> Option<[u64; 2]> {
    let Entry::Record { code: BINARY_OPERATION, operands, .. } = entry else { return None };
    let (&dividend, rest) = operands.split_first()?;
    // A value from a later block is followed by its type.
    let is_later = dividend as i32 <= 0;
    let &[divisor, REMAINDER_OPCODE, ..] = rest.get(is_later.into()..)? else { return None };
    Some([dividend, divisor])
}

fn constants(entries: &mut [Entry]) -> u64 {
    blocks_of(entries, CONSTANTS).flat_map(|block| records(block)).filter(|record| record.0 != SET_TYPE).count() as u64
}

fn blocks_of(entries: &mut [Entry], kind: u64) -> impl Iterator<Item = &mut Vec<Entry>> {
    entries.iter_mut().filter_map(move |entry| match entry {
        Entry::Block { id, entries } if *id == kind => Some(entries),
        _ => None,
    })
}

fn records(entries: &[Entry]) -> impl Iterator<Item = (u64, &[u64])> {
    entries.iter().filter_map(|entry| match entry {
        Entry::Record { code, operands, .. } => Some((*code, &operands[..])),
        Entry::Block { .. } => None,
    })
}
