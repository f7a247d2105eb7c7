//! Finds a kernel's entry point, and loads its module if need be.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;

use cudarc::driver::sys::{CUfunction_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, DriverError};
use cudarc::nvrtc::Ptx;
use warploom::backend::Entry;

use crate::{CudaError, programs};

/// The symbol of each ready kernel, with its PTX.
static READY: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/ready.rs"));

/// The prefix of every ready kernel's name.
pub const RESERVED: &str = "warploom_";

/// The prefix of the name of every GEMM kernel with a user's epilogue.
pub const FUSED: &str = "warploom_fused_";

#[derive(Debug, Default)]
pub struct Modules {
    added: Vec<Arc<CudaModule>>,
    epilogues: Vec<Arc<CudaModule>>,
    functions: HashMap<TypeId, CudaFunction>,
}

impl Modules {
    pub fn add(&mut self, context: &Arc<CudaContext>, ptx: &str) -> Result<(), CudaError> {
        self.added.push(load(context, ptx)?);
        Ok(())
    }

    pub fn add_epilogues(&mut self, context: &Arc<CudaContext>, ptx: &str) -> Result<(), CudaError> {
        self.epilogues.push(load(context, ptx)?);
        Ok(())
    }

    /// The entry point of `K` on a card of this capability. A block program's comes only from its own PTX.
    pub fn function<K: Entry>(
        &mut self,
        context: &Arc<CudaContext>,
        capability: u32,
    ) -> Result<CudaFunction, CudaError> {
        let (symbol, key) = (K::SYMBOL, TypeId::of::<K>());
        if let Some(function) = self.functions.get(&key) {
            return Ok(function.clone());
        }
        let function = match K::EMBEDDED {
            Some(embedded) => load(context, programs::module(embedded, symbol, capability)?)?.load_function(symbol)?,
            None => self.find(context, symbol)?,
        };
        // A kernel gets more than 48 KiB of shared memory only by opting in.
        let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        function.set_attribute(limit, K::SHARED_BYTES as i32).map_err(|error| CudaError::Launch(symbol, error))?;
        self.functions.insert(key, function.clone());
        Ok(function)
    }

    /// A ready kernel never comes from an added module, since its safe wrapper trusts its code.
    fn find(&self, context: &Arc<CudaContext>, symbol: &'static str) -> Result<CudaFunction, CudaError> {
        context.bind_to_thread()?;
        let modules = match READY.iter().find(|(ready, _)| *ready == symbol) {
            Some((_, ptx)) => return Ok(load(context, ptx)?.load_function(symbol)?),
            None if symbol.starts_with(FUSED) => &self.epilogues,
            None if symbol.starts_with(RESERVED) => &[][..],
            None => &self.added,
        };
        for module in modules {
            match module.load_function(symbol) {
                Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)) => {}
                found => return Ok(found?),
            }
        }
        Err(CudaError::MissingKernel(symbol))
    }
}

fn load(context: &Arc<CudaContext>, ptx: &str) -> Result<Arc<CudaModule>, DriverError> {
    // cudarc would panic on a NUL byte.
    if ptx.contains('\0') {
        return Err(DriverError(CUresult::CUDA_ERROR_INVALID_PTX));
    }
    context.load_module(Ptx::from_src(ptx))
}
