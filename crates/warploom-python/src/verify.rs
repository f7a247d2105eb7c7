//! The checks of a layout, its bank conflicts, and the solver that removes them.

use std::num::NonZero;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warploom::layout::{self, LayoutValue, Pattern, Property, Solution, Transfer};
use warploom::shape::PitchLinearCoord;

use crate::layout::{Layout, layout, refusal, warn};
use crate::picture::Picture;

/// Whether a layout has a property. It is true or false, and its text gives a counterexample if there is one.
#[pyclass(module = "warploom", frozen)]
pub struct Verdict {
    holds: bool,
    text: String,
}

impl Verdict {
    pub fn of(layout: &LayoutValue, property: Property<'_>) -> PyResult<Self> {
        let verdict = layout.check(property).map_err(refusal)?;
        Ok(Self { holds: verdict.holds(), text: format!("{verdict:#}") })
    }
}

#[pymethods]
impl Verdict {
    fn __bool__(&self) -> bool {
        self.holds
    }

    fn __repr__(&self) -> &str {
        &self.text
    }
}

/// The pattern of a thread-value layout over a layout's first mode and the rest.
pub fn pattern(over: &Layout, thread_value: &Bound<'_, PyAny>, transfer: Transfer) -> PyResult<Pattern> {
    // A layout that swizzles its coordinate cannot be split, but such a one has two modes, and is its own atom.
    let first =
        Layout::of(over.value.select(&[0])).map_or_else(|_| over.value.atom().contiguous.into(), |mode| mode.size());
    let tile = PitchLinearCoord::new(first.try_into()?, (over.size() / first).try_into()?);
    Pattern::new(transfer, &layout(thread_value)?, tile).map_err(refusal)
}

/// What one way of accessing a layout costs. In a notebook it draws the banks of its worst request.
#[pyclass(module = "warploom", frozen)]
pub struct Analysis {
    /// The wavefronts of shared memory beyond the ideal.
    #[pyo3(get)]
    bank_conflicts: u64,
    /// The wavefronts that it takes.
    #[pyo3(get)]
    wavefronts: u64,
    /// The widest access that the layout allows.
    #[pyo3(get)]
    access_bytes: u32,
    /// The share of each sector that it would use in global memory.
    #[pyo3(get)]
    efficiency: f64,
    picture: Option<Picture>,
}

impl Analysis {
    pub fn of(
        layout: &Layout,
        thread_value: &Bound<'_, PyAny>,
        element_bytes: usize,
        transfer: &str,
    ) -> PyResult<Self> {
        let transfer = match transfer {
            "load" => Transfer::Load,
            "store" => Transfer::Store,
            "ldmatrix" => Transfer::MatrixLoad,
            other => {
                return Err(PyValueError::new_err(format!("a transfer is load, store or ldmatrix, not {other:?}")));
            }
        };
        let pattern = pattern(layout, thread_value, transfer)?;
        let analysis = layout::Analysis::new(&layout.value, &pattern, element_bytes).map_err(refusal)?;
        let bits = NonZero::new(8 * element_bytes as u32);
        if let Some(Ok((on_bytes, _))) =
            layout.doubtful_text.as_ref().map(|text| LayoutValue::parse_with_doubts(text, bits))
            && layout::Analysis::new(&on_bytes, &pattern, element_bytes) != Ok(analysis)
        {
            let text = format!("this swizzle counts elements. If CuTe printed it for bytes, write `{on_bytes}`");
            warn(thread_value.py(), text)?;
        }
        Ok(Self {
            bank_conflicts: analysis.bank_conflicts(),
            wavefronts: analysis.wavefronts,
            access_bytes: analysis.access_bytes,
            efficiency: analysis.efficiency(),
            picture: layout::Picture::of_wavefronts(&layout.value, &pattern, element_bytes).ok().map(Picture),
        })
    }
}

#[pymethods]
impl Analysis {
    fn _repr_svg_(&self) -> Option<String> {
        self.picture.as_ref().map(Picture::to_svg)
    }

    fn __repr__(&self) -> String {
        let Self { bank_conflicts, wavefronts, access_bytes, efficiency, .. } = self;
        format!(
            "Analysis(bank_conflicts={bank_conflicts}, wavefronts={wavefronts}, access_bytes={access_bytes}, efficiency={efficiency})"
        )
    }
}

/// The swizzled layout of a tile, of (contiguous, strided), with the fewest bank conflicts that the solver can find.
///
/// Each store, load and ldmatrix is a layout from (thread, value) to an index in the tile. Conflicts may remain.
#[pyfunction]
#[pyo3(signature = (tile, element_bytes, *, stores=Vec::new(), loads=Vec::new(), ldmatrix=Vec::new()))]
pub fn solve_swizzle(
    py: Python<'_>,
    tile: [i32; 2],
    element_bytes: usize,
    stores: Vec<Bound<'_, PyAny>>,
    loads: Vec<Bound<'_, PyAny>>,
    ldmatrix: Vec<Bound<'_, PyAny>>,
) -> PyResult<Layout> {
    let (tile, mut patterns) = (PitchLinearCoord::new(tile[0], tile[1]), Vec::new());
    for (transfer, given) in [(Transfer::Store, &stores), (Transfer::Load, &loads), (Transfer::MatrixLoad, &ldmatrix)] {
        for thread_value in given {
            patterns.push(Pattern::new(transfer, &layout(thread_value)?, tile).map_err(refusal)?);
        }
    }
    Layout::of(py.detach(|| Solution::find(tile, element_bytes, &patterns).map(|solution| solution.layout)))
}
