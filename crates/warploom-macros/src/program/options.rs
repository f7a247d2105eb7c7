//! Reads the attribute's arguments.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, GenericArgument, Ident, Lit, LitInt, Result, Token, TypePath, bracketed, parenthesized, token};

#[derive(Default)]
pub struct Options {
    pub shapes: Vec<Shape>,
    pub tile: Option<[Size; 2]>,
    pub gpu: Vec<List>,
    pub cpu: Vec<List>,
    pub both: Vec<List>,
    /// Whether it is one of warploom's ready kernels, whose entry points `warploom-cuda` builds.
    pub is_ready: bool,
}

/// A tensor's declared shape, such as `x[m, n]`.
pub struct Shape {
    pub tensor: Ident,
    pub axes: Vec<Axis>,
}

/// One axis of a shape, such as `n / 8 <= C`, as an expression of the library's `Axis`.
pub struct Axis(TokenStream);

/// A size: a number, or a type-level integer.
pub enum Size {
    Number(u32),
    Type(TypePath),
}

/// The values of one name, such as `R = [1, 4]`.
pub struct List {
    pub name: Ident,
    pub values: Vec<GenericArgument>,
}

fn separated<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    Ok(Punctuated::<T, Token![,]>::parse_terminated(input)?.into_iter().collect())
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            if input.peek2(Token![=]) {
                options.both.push(input.parse()?);
            } else if input.cursor().ident().is_some_and(|(name, _)| name == "__ready") {
                options.is_ready = input.parse::<Ident>().is_ok();
            } else {
                let name: Ident = input.parse()?;
                let inner;
                parenthesized!(inner in input);
                match name.to_string().as_str() {
                    "shapes" => options.shapes.extend(separated(&inner)?),
                    "gpu" => options.gpu.extend(separated(&inner)?),
                    "cpu" => options.cpu.extend(separated(&inner)?),
                    "tile" => {
                        let sizes = separated(&inner)?.try_into();
                        options.tile =
                            Some(sizes.map_err(|_| Error::new_spanned(name, "expected `tile(rows, columns)`"))?);
                    }
                    _ => {
                        return Err(Error::new_spanned(
                            name,
                            "expected `shapes(..)`, `tile(..)`, `gpu(..)`, `cpu(..)` or `Name = ..`",
                        ));
                    }
                }
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

impl Parse for Shape {
    fn parse(input: ParseStream) -> Result<Self> {
        let tensor = input.parse()?;
        let axes;
        bracketed!(axes in input);
        Ok(Self { tensor, axes: separated(&axes)? })
    }
}

impl Parse for Axis {
    fn parse(input: ParseStream) -> Result<Self> {
        let (mut name, mut divisor, mut broadcasts) = (String::new(), quote!(1), false);
        let mut bounds = quote!([0, usize::MAX]);
        if input.peek(LitInt) {
            let extent = input.parse::<LitInt>()?.base10_parse::<usize>()?;
            bounds = quote!([#extent; 2]);
        } else if input.parse::<Option<Token![_]>>()?.is_none() {
            name = input.parse::<Ident>()?.to_string();
            if input.parse::<Option<Token![/]>>()?.is_some() {
                divisor = input.parse::<Size>()?.value();
            }
            if input.parse::<Option<Token![|]>>()?.is_some() {
                let one = input.parse::<LitInt>()?;
                if one.base10_digits() != "1" {
                    return Err(Error::new_spanned(one, "only an extent of 1 is broadcast"));
                }
                broadcasts = true;
            }
        }
        if input.parse::<Option<Token![<=]>>()?.is_some() {
            let greatest = input.parse::<Size>()?.value();
            bounds = quote!([0, #greatest]);
        }
        Ok(Self(quote!(__internal::Axis { name: #name, divisor: #divisor, broadcasts: #broadcasts, bounds: #bounds })))
    }
}

impl ToTokens for Axis {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

impl Parse for Size {
    fn parse(input: ParseStream) -> Result<Self> {
        match input.parse::<Option<LitInt>>()? {
            Some(number) => Ok(Self::Number(number.base10_parse::<std::num::NonZeroU32>()?.get())),
            None => Ok(Self::Type(TypePath { qself: None, path: input.call(syn::Path::parse_mod_style)? })),
        }
    }
}

impl Size {
    fn value(&self) -> TokenStream {
        quote!(<#self as ::warploom::shape::Extent>::VALUE)
    }
}

/// Writes the size as a type.
impl ToTokens for Size {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match *self {
            Self::Type(ref path) => quote!(#path),
            Self::Number(0) => quote!(::warploom::typenum::U0),
            Self::Number(number) => {
                let (half, low) = (Self::Number(number / 2), quote::format_ident!("B{}", number % 2));
                quote!(::warploom::typenum::UInt<#half, ::warploom::typenum::#low>)
            }
        });
    }
}

impl Parse for List {
    fn parse(input: ParseStream) -> Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        if !input.peek(token::Bracket) {
            return Ok(Self { name, values: vec![input.parse()?] });
        }
        let values;
        bracketed!(values in input);
        if values.is_empty() {
            return Err(Error::new_spanned(name, "its list is empty"));
        }
        Ok(Self { name, values: separated(&values)? })
    }
}

impl List {
    /// The list's values, if all are whole numbers.
    pub fn numbers(&self) -> Option<Vec<u32>> {
        let number = |value: &GenericArgument| match value {
            GenericArgument::Const(Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. })) => number.base10_parse().ok(),
            _ => None,
        };
        self.values.iter().map(number).collect()
    }
}
