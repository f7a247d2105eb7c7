//! Inlines a kernel and its closures. On a CPU, whatever is not inlined loses the vector instructions.

use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ItemFn, parse_quote};

pub fn inlined(mut function: ItemFn) -> ItemFn {
    inline(&mut function.attrs);
    InlineClosures.visit_block_mut(&mut function.block);
    function
}

/// Marks each closure that is an argument `#[inline(always)]`. Stable Rust allows no attribute on any other closure.
struct InlineClosures;

impl InlineClosures {
    fn mark<'a>(arguments: impl Iterator<Item = &'a mut Expr>) {
        for argument in arguments {
            if let Expr::Closure(closure) = argument {
                inline(&mut closure.attrs);
            }
        }
    }
}

impl VisitMut for InlineClosures {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Call(call) => Self::mark(call.args.iter_mut()),
            Expr::MethodCall(call) => Self::mark(call.args.iter_mut()),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}

fn inline(attributes: &mut Vec<Attribute>) {
    if !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
        attributes.push(parse_quote!(#[inline(always)]));
    }
}

/// Inlines as `inlined` does, and also the closures that `let` binds, by making each an argument of `identity`.
pub fn inlined_with_bindings(mut function: ItemFn) -> ItemFn {
    struct Wrap;

    impl VisitMut for Wrap {
        fn visit_local_mut(&mut self, local: &mut syn::Local) {
            visit_mut::visit_local_mut(self, local);
            if let (syn::Pat::Ident(_), Some(syn::LocalInit { expr, .. })) = (&local.pat, &mut local.init)
                && let Expr::Closure(_) = **expr
            {
                *expr = parse_quote!(::core::convert::identity(#expr));
            }
        }
    }

    Wrap.visit_block_mut(&mut function.block);
    inlined(function)
}
