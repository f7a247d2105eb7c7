//! Turns faulty accesses into findings: one for each call, or pair of calls.

use std::collections::HashMap;
use std::mem;

use super::order::HappensBefore;
use super::shadow::Hazard;
use super::{Access, Stamp};
use crate::backend::Site;
use crate::backend::sim::instruction::{Form, Instructions};
use crate::backend::sim::memory::{Label, Spot};
use crate::backend::sim::teams::{Shape, Team};
use crate::backend::sim::{Finding, FindingKind, Operation, Place, Witness};

/// Why an access cannot be made.
pub enum InvalidAccess {
    NoBuffer,
    OutOfBounds { size: usize },
    Misaligned,
    ReadOnly,
}

const SAME_STORE: &str = "give each thread its own elements: move each block's origin by `block_index`, and launch \
                          just a map's threads, with `threads = Map::THREADS`. To share one, use an atomic";

/// The key by which duplicate findings are merged. A pair of calls is one finding whichever of them ran first.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Alone { kind: FindingKind, buffer: usize, site: Site },
    Pair { buffer: usize, sites: [Site; 2] },
}

/// The synchronisation that would mend a fault, from the narrowest to the widest.
///
/// Among duplicate findings, the first that needs the widest is reported, so that its help fits them all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SyncScope {
    Fence,
    Thread,
    Warp,
    Block,
    Cluster,
    Grid,
    Copy,
}

pub struct Diagnoses {
    shape: Shape,
    labels: Vec<Label>,
    findings: Vec<Finding>,
    numbers: HashMap<Key, (usize, SyncScope)>,
}

impl Diagnoses {
    pub fn new(shape: Shape, labels: Vec<Label>) -> Self {
        Self { shape, labels, findings: Vec::new(), numbers: HashMap::new() }
    }

    pub fn place(&self, spot: Spot, element_bytes: usize) -> Place {
        self.labels[spot.buffer].place(spot.byte, element_bytes)
    }

    pub fn invalid(
        &mut self,
        access: Access,
        invalid: InvalidAccess,
        instructions: &Instructions,
        order: &HappensBefore,
    ) {
        let Access { spot, form, stamp } = access;
        let kind = if matches!(invalid, InvalidAccess::Misaligned) {
            FindingKind::Misaligned
        } else {
            FindingKind::OutOfBounds
        };
        let key = Key::Alone { kind, buffer: buffer_key(spot), site: instructions[stamp.instruction()].site };
        self.note(key, SyncScope::Thread, |this| {
            let witness = this.witness(stamp, instructions, order);
            let what = format!("{}-byte {}", form.bytes, form.operation);
            let Some(label) = this.labels.get(spot.buffer) else {
                return Finding::new(kind, format!("a {what} is at an address in no buffer")).seen_by([witness]);
            };
            let place = label.place(spot.byte, form.element_bytes.into());
            let finding = match invalid {
                InvalidAccess::OutOfBounds { size } => {
                    let length = size / label.element_bytes(form.element_bytes.into());
                    let message = format!("the {what} at {place} does not fit in {length} elements ({size} bytes)");
                    Finding::new(kind, message).with_help(match (form.shared, form.operation) {
                        (true, Operation::AsyncCopy) => {
                            "a copy that is not enabled still writes zeros: to skip it, use `if`"
                        }
                        (true, _) => "if the place is right, raise `shared_bytes` in `#[kernel(..)]`. It counts bytes",
                        (false, _) => "keep to the buffer's length with an `if`, or with a `PredicatedTileIterator`",
                    })
                }
                InvalidAccess::Misaligned => {
                    let excess = spot.byte % i64::from(form.bytes);
                    Finding::new(kind, format!("the {what} at {place} is {excess} bytes past a multiple of its size"))
                        .with_help("pad the rows to a multiple of the access, or use narrower accesses")
                }
                InvalidAccess::ReadOnly | InvalidAccess::NoBuffer => {
                    Finding::new(kind, format!("{place} is lent for reading only"))
                }
            };
            finding.at(place).seen_by([witness])
        });
    }

    pub fn hazard(
        &mut self,
        access: Access,
        byte: usize,
        hazard: Hazard,
        instructions: &Instructions,
        order: &HappensBefore,
    ) {
        let (buffer, site) = (buffer_key(access.spot), instructions[access.stamp.instruction()].site);
        let key = match hazard {
            Hazard::Unwritten => Key::Alone { kind: FindingKind::UnwrittenRead, buffer, site },
            Hazard::Race(other) | Hazard::CopyInFlight(other) | Hazard::Unfenced(other) => {
                let other = instructions[other.instruction()].site;
                Key::Pair { buffer, sites: [site.min(other), site.max(other)] }
            }
        };
        let apart = |team: Team, other: Stamp| {
            !self.shape.members(team, access.stamp.thread()).contains(&order.issuer_of(other))
        };
        let scope = match hazard {
            Hazard::Unwritten => SyncScope::Thread,
            Hazard::Unfenced(_) => SyncScope::Fence,
            Hazard::Race(other) if !order.in_this_cluster(other) => SyncScope::Grid,
            Hazard::Race(other) if apart(Team::Block, other) => SyncScope::Cluster,
            Hazard::Race(other) if apart(Team::Warp, other) => SyncScope::Block,
            Hazard::Race(_) => SyncScope::Warp,
            Hazard::CopyInFlight(_) => SyncScope::Copy,
        };
        self.note(key, scope, |this| {
            let place = this.place(Spot { buffer, byte: byte as i64 }, access.form.element_bytes.into());
            let witness = |stamp| this.witness(stamp, instructions, order);
            let finding = match hazard {
                Hazard::Unwritten => {
                    Finding::new(FindingKind::UnwrittenRead, format!("{place} is read, but nothing has written it"))
                        .with_help("it holds no value at first, not even zero: write it before this")
                }
                Hazard::CopyInFlight(copy) => {
                    let form = instructions[copy.instruction()].form;
                    let used = if access.form.writes() { "overwritten" } else { "read" };
                    let what = if form.operation == Operation::Product { "wgmma" } else { "copy" };
                    Finding::new(FindingKind::CopyInFlight, format!("{place} is {used} while a {what} is in flight"))
                        .seen_by([witness(copy)])
                        .with_help(form.wait_help().unwrap_or("wait for it first"))
                }
                Hazard::Unfenced(store) if !access.spot.is_shared() => {
                    Finding::new(FindingKind::MissingFence, format!("a TMA store may overtake the store to {place}"))
                        .seen_by([witness(store)])
                        .with_help("in one launch, write each element of global memory by TMA or by threads, not both")
                }
                Hazard::Unfenced(other) if access.form.writes() => {
                    let what = instructions[other.instruction()].form.operation;
                    Finding::new(FindingKind::MissingFence, format!("a TMA load may overtake the {what} at {place}"))
                        .seen_by([witness(other)])
                        .with_help(
                            "call `fence_stores` after that access, read or write, and before the stage is freed",
                        )
                }
                Hazard::Unfenced(store) => {
                    let message = format!("a {} may not see the store to {place}", access.form.operation);
                    Finding::new(FindingKind::MissingFence, message)
                        .seen_by([witness(store)])
                        .with_help("call `fence_stores` in the thread that stores, before the barrier")
                }
                Hazard::Race(other) => {
                    let earlier = instructions[other.instruction()];
                    let finding = race(place, scope, earlier.form, access.form).seen_by([witness(other)]);
                    if earlier.site == site && earlier.form.operation == Operation::Store && !earlier.form.shared {
                        finding.with_help(SAME_STORE)
                    } else {
                        finding
                    }
                }
            };
            finding.at(place).seen_by([witness(access.stamp)])
        });
    }

    pub fn is_new(&self, kind: FindingKind, site: Site, spot: Spot) -> bool {
        !self.numbers.contains_key(&Key::Alone { kind, buffer: buffer_key(spot), site })
    }

    pub fn add(&mut self, site: Site, spot: Spot, finding: Finding) {
        self.note(Key::Alone { kind: finding.kind, buffer: buffer_key(spot), site }, SyncScope::Thread, |_| finding);
    }

    pub fn has_any(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Takes the findings, in the order found. An uninitialised read is dropped if its call also races, since the race
    /// caused it.
    pub fn take(&mut self) -> Vec<Finding> {
        let mut findings: Vec<_> = mem::take(&mut self.findings).into_iter().map(Some).collect();
        let numbers = mem::take(&mut self.numbers);
        for key in numbers.keys() {
            let &Key::Pair { buffer, sites } = key else { continue };
            for site in sites {
                if let Some(&(number, _)) = numbers.get(&Key::Alone { kind: FindingKind::UnwrittenRead, buffer, site })
                {
                    findings[number] = None;
                }
            }
        }
        findings.into_iter().flatten().collect()
    }

    fn note(&mut self, key: Key, scope: SyncScope, describe: impl FnOnce(&Self) -> Finding) {
        let number = match self.numbers.get(&key) {
            Some(&(_, known)) if known >= scope => return,
            Some(&(number, _)) => {
                self.findings[number] = describe(self);
                number
            }
            None => {
                self.findings.push(describe(self));
                self.findings.len() - 1
            }
        };
        self.numbers.insert(key, (number, scope));
    }

    pub fn witness(&self, stamp: Stamp, instructions: &Instructions, order: &HappensBefore) -> Witness {
        let (block, thread) = self.shape.locate(order.cluster_of(stamp), order.issuer_of(stamp));
        let instruction = instructions[stamp.instruction()];
        Witness::new(block, vec![thread], Some(instruction.site.into()), format!("{} it", instruction.form.verb()))
    }
}

/// The buffer's number for a [`Key`]. All shared memories count as one, so the same fault in two blocks is one finding.
fn buffer_key(spot: Spot) -> usize {
    if spot.is_shared() { 0 } else { spot.buffer }
}

fn race(place: Place, scope: SyncScope, first: Form, second: Form) -> Finding {
    if second.operation == Operation::PhaseBarrier && first.operation == Operation::Store {
        return Finding::new(
            FindingKind::Race,
            format!("the mbarrier at {place} is used before its set-up is visible"),
        )
        .with_help("call `barrier` after `init_phases`, or `publish_phases` if another block or its TMA uses it");
    }
    let (between, help) = match scope {
        SyncScope::Grid => (
            "two blocks",
            "no barrier orders blocks: use atomics, a release and an acquire of GPU scope, or two launches",
        ),
        _ if first.operation == Operation::AsyncCopy => {
            ("a copy and a thread", "a wait covers only the thread's own copies: call `barrier` after it")
        }
        _ if first.operation == Operation::Product => ("a wgmma and a thread", first.wait_help().unwrap_or_default()),
        _ if first.wait_help().is_some() => ("a copy and a thread", first.wait_help().unwrap_or_default()),
        SyncScope::Cluster => ("two blocks of a cluster", "call `cluster_barrier` between them, or use an mbarrier"),
        SyncScope::Warp => {
            ("two lanes of a warp", "lanes do not run in step: call `warp_barrier` or `barrier` between them")
        }
        _ => ("two warps", "call `barrier` between them"),
    };
    let [first, second] = [first, second].map(|form| if form.writes() { "write" } else { "read" });
    Finding::new(FindingKind::Race, format!("{first}-{second} race between {between} on {place}")).with_help(help)
}
