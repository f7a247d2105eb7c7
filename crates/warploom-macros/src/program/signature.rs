//! Reads a program's signature.

use quote::ToTokens;
use syn::{Error, FnArg, Generics, Ident, Pat, Result, ReturnType, Signature, Type};

use crate::backend::{mentions, split_generics};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Block,
    Tensor,
    Scalar,
}

pub struct Parameter<'a> {
    pub name: &'a Ident,
    pub ty: &'a Type,
    pub kind: Kind,
}

pub struct ProgramSignature<'a> {
    /// The first type parameter, which is the block. `generics` has the others.
    pub block: Ident,
    pub generics: Generics,
    pub parameters: Vec<Parameter<'a>>,
}

impl<'a> ProgramSignature<'a> {
    pub fn read(signature: &'a Signature) -> Result<Self> {
        if signature.unsafety.is_some()
            || signature.asyncness.is_some()
            || matches!(signature.output, ReturnType::Type(..))
        {
            return Err(Error::new_spanned(signature, "a program is a safe, plain function that returns nothing"));
        }
        if let Some(lifetime) = signature.generics.lifetimes().next() {
            return Err(Error::new_spanned(lifetime, "a program has no lifetimes: it takes tensors as `Input<B, T>`"));
        }
        let (block, generics) = split_generics(&signature.generics, &signature.ident)
            .map_err(|_| Error::new_spanned(&signature.ident, "a program starts `fn name<B: Block>(..)`"))?;
        let parameters = signature.inputs.iter().map(|input| parameter(input, &block)).collect::<Result<_>>()?;
        let program = Self { block, generics, parameters };
        if program.of(Kind::Tensor).next().is_none() {
            return Err(Error::new_spanned(&signature.ident, "a program needs an `Output` or an `AtomicOutput`"));
        }
        Ok(program)
    }

    pub fn of(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(move |parameter| parameter.kind == kind)
    }
}

fn parameter<'a>(input: &'a FnArg, block: &Ident) -> Result<Parameter<'a>> {
    let unnamed = || Error::new_spanned(input, "a program's parameter needs a plain name");
    let FnArg::Typed(typed) = input else { return Err(unnamed()) };
    let Pat::Ident(pattern) = &*typed.pat else { return Err(unnamed()) };
    let kind = match &*typed.ty {
        Type::Path(ty) if ty.path.is_ident(block) => Kind::Block,
        ty if mentions(ty.to_token_stream(), block) => Kind::Tensor,
        _ => Kind::Scalar,
    };
    Ok(Parameter { name: &pattern.ident, ty: &typed.ty, kind })
}
