//! The attributes `#[program]` and `#[kernel]`, and derives. Use them through the crate `warploom`, which documents
//! them.

mod argument;
mod backend;
mod expand;
mod inline;
mod manual;
mod program;
mod signature;
mod storage;

use proc_macro::TokenStream;
use syn::{DeriveInput, Expr, ItemFn, LitStr, parse_macro_input, parse_quote};

/// The arguments of `#[kernel]`.
struct LaunchBounds {
    threads: Option<Expr>,
    shared_bytes: Expr,
    blocks_per_sm: Expr,
    cluster: Expr,
    cluster_from_grid: Expr,
    cooperative: Expr,
    starts_early: Expr,
}

#[proc_macro_attribute]
#[expect(missing_docs, reason = "documented where warploom exports it, so that the examples can run")]
pub fn kernel(arguments: TokenStream, function: TokenStream) -> TokenStream {
    let mut bounds = LaunchBounds {
        threads: None,
        shared_bytes: parse_quote!(0),
        blocks_per_sm: parse_quote!(1),
        cluster: parse_quote!(1),
        cluster_from_grid: parse_quote!(false),
        cooperative: parse_quote!(false),
        starts_early: parse_quote!(false),
    };
    let parser = syn::meta::parser(|argument| {
        match argument.path.get_ident().map(ToString::to_string).as_deref() {
            Some("threads") => bounds.threads = Some(argument.value()?.parse()?),
            Some("shared_bytes") => bounds.shared_bytes = argument.value()?.parse()?,
            Some("blocks_per_sm") => bounds.blocks_per_sm = argument.value()?.parse()?,
            Some("cluster") => bounds.cluster = argument.value()?.parse()?,
            Some("cluster_from_grid") => bounds.cluster_from_grid = argument.value()?.parse()?,
            Some("cooperative") => bounds.cooperative = argument.value()?.parse()?,
            Some("starts_early") => bounds.starts_early = argument.value()?.parse()?,
            _ => {
                let names = "`threads`, `shared_bytes`, `blocks_per_sm`, `cluster`, `cluster_from_grid`, \
                             `cooperative` or `starts_early`";
                return Err(argument.error(format!("expected {names}")));
            }
        }
        Ok(())
    });
    parse_macro_input!(arguments with parser);
    let function = inline::inlined(parse_macro_input!(function as ItemFn));
    expand::kernel(&bounds, &function).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
#[expect(missing_docs, reason = "documented where warploom exports it")]
pub fn program(arguments: TokenStream, function: TokenStream) -> TokenStream {
    let source = program::Source::of(&arguments, &function);
    let options = parse_macro_input!(arguments as program::Options);
    let function = inline::inlined_with_bindings(parse_macro_input!(function as ItemFn));
    program::expand(&options, &function, source).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(KernelArgument)]
#[expect(missing_docs, reason = "documented where warploom exports it")]
pub fn kernel_argument(input: TokenStream) -> TokenStream {
    argument::derive(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(SharedStorage)]
#[expect(missing_docs, reason = "documented where warploom exports it")]
pub fn shared_storage(input: TokenStream) -> TokenStream {
    storage::derive(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// A page of warploom's `docs/`, as a string for `#[doc]`.
#[doc(hidden)]
#[proc_macro]
pub fn page(path: TokenStream) -> TokenStream {
    documentation(path, manual::page)
}

/// A picture in `docs/pictures/`, by its name, as a string for `#[doc]`.
#[doc(hidden)]
#[proc_macro]
pub fn picture(name: TokenStream) -> TokenStream {
    documentation(name, |name| Ok(format!("![{name}]({})", manual::picture(&format!("pictures/{name}.svg"))?)))
}

fn documentation(argument: TokenStream, make: fn(&str) -> Result<String, String>) -> TokenStream {
    let argument = parse_macro_input!(argument as LitStr);
    match make(&argument.value()) {
        Ok(markdown) => quote::quote!(#markdown).into(),
        Err(message) => syn::Error::new(argument.span(), message).into_compile_error().into(),
    }
}
