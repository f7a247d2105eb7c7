//! Traces the first NaN that reaches global memory back to the call where its cluster first had a NaN.
//!
//! The simulator sees only calls to the back end. A NaN from Rust's own operators shows at the next call that takes it.

use bytemuck::pod_read_unaligned;
use half::{bf16, f16};

use crate::backend::Site;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::run::Context;
use crate::backend::sim::{Finding, FindingKind, Place, Witness};
use crate::tensor::{ElementType, F8E4M3, F8E5M2};

/// The origins of the NaNs in one cluster.
#[derive(Default)]
pub struct NanTrace {
    /// The first call that loaded a NaN or took one as an operand, if no call had made one by then.
    met: Option<Witness>,
    /// The first call that made a NaN from operands that were not NaN.
    made: Option<Witness>,
    /// If `made` is inside a function of the library: its thread, and that thread's last recorded call.
    made_inside: Option<(usize, Option<Site>)>,
}

fn has_nan(element: ElementType, bytes: &[u8]) -> bool {
    match element {
        ElementType::F16 => bytes.chunks_exact(2).any(|bytes| pod_read_unaligned::<f16>(bytes).is_nan()),
        ElementType::Bf16 => bytes.chunks_exact(2).any(|bytes| pod_read_unaligned::<bf16>(bytes).is_nan()),
        ElementType::F32 => bytes.chunks_exact(4).any(|bytes| pod_read_unaligned::<f32>(bytes).is_nan()),
        ElementType::F64 => bytes.chunks_exact(8).any(|bytes| pod_read_unaligned::<f64>(bytes).is_nan()),
        ElementType::E4M3 => bytes.iter().any(|&bits| F8E4M3::from_bits(bits).to_f32().is_nan()),
        ElementType::E5M2 => bytes.iter().any(|&bits| F8E5M2::from_bits(bits).to_f32().is_nan()),
        _ => false,
    }
}

fn is_in_library(site: Site) -> bool {
    site.file().starts_with(&file!()[..file!().len() - "backend/sim/debug/nans.rs".len()])
}

impl Context<'_> {
    /// Traces a call. `look` says whether the call took a NaN, and whether it returned one.
    #[inline]
    pub fn trace(&self, site: Site, look: impl FnOnce() -> [bool; 2]) {
        if self.machine.launch.settings.traces_nans {
            match look() {
                [true, _] => self.note_met(site, "passes a NaN here".into()),
                [false, true] => self.note_made(site),
                [false, false] => {}
            }
        }
    }

    pub fn trace_bytes(&self, site: Site, element: ElementType, operands: &[&[u8]], result: &[u8]) {
        self.trace(site, || [operands.iter().any(|bytes| has_nan(element, bytes)), has_nan(element, result)]);
    }

    #[inline]
    pub fn trace_mma(&self, site: Site, a: &[f32], b: &[f32], [before, after]: [f32; 2]) {
        self.trace(site, || [before.is_nan() || a.iter().chain(b).any(|factor| factor.is_nan()), after.is_nan()]);
    }

    #[inline]
    pub fn trace_load(&self, site: Site, spot: Spot, bytes: &[u8]) {
        if let Some(place) = self.place_of_nan(spot, bytes) {
            self.note_met(site, format!("loads a NaN from {place}"));
        }
    }

    #[inline]
    pub fn trace_store(&self, site: Site, spot: Spot, bytes: &[u8]) {
        if let Some(place) = self.place_of_nan(spot, bytes).filter(|_| self.machine.nan.borrow().is_none()) {
            let NanTrace { met, made, .. } = self.machine.nans.take();
            let help = match (&met, &made) {
                (_, Some(_)) => "look for infinity less infinity, zero times infinity, or an argument out of range",
                (Some(_), None) => {
                    "if it was not loaded, one of Rust's own operators made it before the first of these calls"
                }
                (None, None) => "no call made it, so one of Rust's own operators did, as in `0.0 / 0.0`",
            };
            let witnesses = met.into_iter().chain(made).chain([self.witness(site, "stores it".into())]);
            let finding = Finding::new(FindingKind::Nan, format!("a NaN is stored to {place}"));
            self.machine.nan.replace(Some(finding.at(place).seen_by(witnesses).with_help(help)));
        }
    }

    /// The place of the first NaN among the `bytes` at `spot`, if `spot` is in a buffer of floats.
    #[inline]
    fn place_of_nan(&self, spot: Spot, bytes: &[u8]) -> Option<Place> {
        let label = self.machine.launch.settings.traces_nans.then(|| self.machine.label(spot))??;
        let (element, size) = label.element?;
        let index = bytes.chunks(size).position(|bytes| has_nan(element, bytes))?;
        Some(label.place(spot.byte + (index * size) as i64, size))
    }

    fn note_met(&self, site: Site, action: String) {
        let trace = &mut *self.machine.nans.borrow_mut();
        if trace.met.is_none() && trace.made.is_none() {
            trace.met = Some(self.witness(site, action));
        }
    }

    fn note_made(&self, site: Site) {
        let (trace, here) = (&mut *self.machine.nans.borrow_mut(), Some((self.index, self.last_site.get())));
        // A function such as `ln` is traced after the calls inside it, and replaces them as the origin.
        if trace.made.is_none() || trace.made_inside == here {
            trace.made = Some(self.witness(site, "makes a NaN here".into()));
            trace.made_inside = here.filter(|_| is_in_library(site));
        }
    }

    /// A witness for this thread. A line of the library would tell the user nothing, so the user's last call replaces
    /// it.
    fn witness(&self, site: Site, action: String) -> Witness {
        let (site, action) = match self.last_site.get().filter(|&last| is_in_library(site) && !is_in_library(last)) {
            Some(last) => (last, action.replace("here", "soon after this")),
            None => (site, action),
        };
        self.machine.witness(&[self.index], Some(site.into()), action)
    }
}
