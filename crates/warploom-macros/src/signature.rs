//! Reads a kernel function's signature.

use syn::{Error, FnArg, Generics, Ident, Pat, Result, Signature, Type};

use crate::argument::Parameter;
use crate::backend::split_generics;

pub struct KernelSignature {
    /// The function's generics without the back end. The launcher has these.
    pub configuration: Generics,
    pub backend: Ident,
    /// The parameters after the thread handle.
    pub parameters: Vec<Parameter>,
}

impl KernelSignature {
    pub fn read(signature: &Signature) -> Result<Self> {
        const SHAPE: &str = "a kernel starts `fn name<B: Backend>(thread: B, ..)`";
        if signature.unsafety.is_some()
            || signature.asyncness.is_some()
            || matches!(signature.output, syn::ReturnType::Type(..))
        {
            return Err(Error::new_spanned(signature, "a kernel is a safe, plain function that returns nothing"));
        }
        if let Some(lifetime) = signature.generics.lifetimes().next() {
            return Err(Error::new_spanned(lifetime, "a kernel has no lifetimes: it takes buffers as `Global<B, T>`"));
        }
        let (backend, configuration) = split_generics(&signature.generics, &signature.ident)
            .map_err(|_| Error::new_spanned(&signature.ident, SHAPE))?;
        let mut inputs = signature.inputs.iter();
        match inputs.next() {
            Some(FnArg::Typed(thread)) if matches!(&*thread.ty, Type::Path(ty) if ty.path.is_ident(&backend)) => {}
            _ => return Err(Error::new(signature.paren_token.span.join(), SHAPE)),
        }

        let parameters = inputs.map(|input| parameter(input, &backend)).collect::<Result<_>>()?;
        Ok(Self { configuration, backend, parameters })
    }
}

fn parameter(input: &FnArg, backend: &Ident) -> Result<Parameter> {
    let unnamed = || Error::new_spanned(input, "a kernel's parameter needs a plain name");
    let FnArg::Typed(typed) = input else { return Err(unnamed()) };
    let Pat::Ident(pattern) = &*typed.pat else { return Err(unnamed()) };
    Parameter::new(&pattern.ident, &typed.ty, backend)
}
