//! Finds and replaces the back end in a user's types.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Data, DeriveInput, Error, Expr, Field, GenericParam, Generics, Ident, Result, Type, parse_quote_spanned};

/// The back end, which is the first type parameter, and the other generics.
pub fn split_generics(generics: &Generics, name: &Ident) -> Result<(Ident, Generics)> {
    let Some(GenericParam::Type(backend)) = generics.params.first() else {
        return Err(Error::new_spanned(name, format!("its first parameter is its back end: `{name}<B: Backend>`")));
    };
    let mut others = generics.clone();
    others.params = others.params.into_iter().skip(1).collect();
    if let Some(clause) = &mut others.where_clause {
        let predicates = std::mem::take(&mut clause.predicates).into_iter();
        clause.predicates = predicates.filter(|bound| !mentions(bound.to_token_stream(), &backend.ident)).collect();
    }
    Ok((backend.ident.clone(), others))
}

pub fn named_fields(input: &DeriveInput) -> Result<Vec<(&Ident, &Field)>> {
    let refusal = || Error::new_spanned(&input.ident, "only a struct with named fields can derive this");
    let Data::Struct(data) = &input.data else { return Err(refusal()) };
    data.fields.iter().map(|field| Ok((field.ident.as_ref().ok_or_else(refusal)?, field))).collect()
}

/// Whether `name` occurs, other than as an item of something else (`Config::B`).
pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    let mut colons = 0;
    tokens.into_iter().any(|token| {
        let after_path = colons == 2;
        colons = if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') { colons + 1 } else { 0 };
        match token {
            TokenTree::Ident(word) => word == *name && !after_path,
            TokenTree::Group(group) => mentions(group.stream(), name),
            _ => false,
        }
    })
}

/// `ty` with the placeholder `Nowhere` for its back end, so that a launcher, which has no back end, can name it.
pub fn on_no_backend(ty: &Type, backend: &Ident) -> Type {
    let mut ty = ty.clone();
    Detach(backend).visit_type_mut(&mut ty);
    ty
}

/// Replaces the back end with `Nowhere` in the types that a constant expression names.
pub fn detach(constant: &mut Expr, backend: &Ident) {
    Detach(backend).visit_expr_mut(constant);
}

struct Detach<'a>(&'a Ident);

impl VisitMut for Detach<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if path.qself.is_none() && path.path.is_ident(self.0) => {
                *ty = parse_quote_spanned!(path.path.segments[0].ident.span()=> ::warploom::backend::internal::Nowhere);
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}
