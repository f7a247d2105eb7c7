mod programs;

#[pyo3::pymodule]
mod _native {
    use warploom_interop::{Array, Result, run};

    #[pyo3::pyfunction]
    fn swiglu(gate: Array, up: Array) -> Result<Array> {
        let mut out = gate.empty_like()?;
        run!(crate::programs::Swiglu, &gate, &up, &mut out)?;
        Ok(out)
    }
}
