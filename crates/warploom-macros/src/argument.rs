//! A kernel's parameters, and the fields of a struct that derives `KernelArgument`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Ident, Result, Type, parse_quote};

use crate::backend::{mentions, named_fields, on_no_backend, split_generics};

pub struct Parameter {
    pub name: Ident,
    ty: Type,
    /// The parameter's type as a `KernelArgument` on the placeholder back end. It is `None` for plain data, whose type
    /// names no back end.
    argument: Option<TokenStream>,
}

impl Parameter {
    pub fn new(name: &Ident, ty: &Type, backend: &Ident) -> Result<Self> {
        if matches!(ty, Type::Reference(_) | Type::Ptr(_)) {
            let rule = format!(
                "a kernel takes memory as `Global<{backend}, T>`, `GlobalMut<{backend}, T>` or a `Tensor` over one"
            );
            return Err(Error::new_spanned(ty, rule));
        }
        let argument = mentions(quote!(#ty), backend).then(|| {
            let detached = on_no_backend(ty, backend);
            quote_spanned!(ty.span()=> <#detached as ::warploom::backend::KernelArgument>)
        });
        Ok(Self { name: name.clone(), ty: ty.clone(), argument })
    }

    /// The type that the host passes.
    pub fn on_host(&self, lifetime: TokenStream, device: TokenStream) -> TokenStream {
        let ty = &self.ty;
        self.argument.as_ref().map_or(quote!(#ty), |argument| quote!(#argument::OnHost<#lifetime, #device>))
    }

    /// The argument as the kernel takes it.
    pub fn receive(&self, thread: &Ident) -> TokenStream {
        let Self { name, ty, argument } = self;
        match argument {
            Some(_) => quote!(<#ty as ::warploom::backend::KernelArgument>::receive(#thread, #name)),
            None => quote!(#name),
        }
    }
}

/// The type of the arguments as they cross to the device.
pub fn raw_type(parameters: &[Parameter]) -> TokenStream {
    parameters.iter().rfold(quote!(()), |rest, Parameter { ty, argument, .. }| {
        let first = argument.as_ref().map_or(quote!(#ty), |argument| quote!(#argument::Raw));
        quote!(::warploom::backend::internal::Arguments<#first, #rest>)
    })
}

/// The pattern that binds each raw argument to its parameter's name.
pub fn pattern(parameters: &[Parameter]) -> TokenStream {
    list(parameters.iter().map(|Parameter { name, .. }| quote!(#name)))
}

/// The expression that turns the host's arguments into a value of the [`raw_type`].
pub fn send(parameters: &[Parameter], device: &Ident, loans: TokenStream) -> TokenStream {
    list(parameters.iter().map(|Parameter { name, ty, argument }| match argument {
        Some(argument) => quote!(#argument::send(#device, #loans, stringify!(#name), #name)),
        None => quote_spanned!(ty.span()=> ::warploom::backend::internal::by_value::<#ty>(#name)),
    }))
}

pub fn tensor_maps(parameters: &[Parameter]) -> TokenStream {
    let arguments = parameters.iter().filter_map(|parameter| parameter.argument.as_ref());
    quote!(0 #(+ #arguments::TENSOR_MAPS)*)
}

fn list(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, first| quote!(::warploom::backend::internal::Arguments(#first, #rest)))
}

/// Names that cannot collide with a parameter's.
pub fn locals<const N: usize>(names: [&str; N]) -> [Ident; N] {
    names.map(|name| Ident::new(name, Span::mixed_site()))
}

/// `#[derive(KernelArgument)]`.
pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let DeriveInput { vis, ident, generics, .. } = input;
    let (backend, mut on_host) = split_generics(generics, ident)?;
    let fields = named_fields(input)?;
    let parameters = fields.iter().map(|(name, field)| Parameter::new(name, &field.ty, &backend));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;

    on_host.params.insert(0, parse_quote!('buffers));
    on_host.params.insert(1, parse_quote!(OnDevice: ::warploom::backend::Device));
    let (host_name, (_, host_arguments, host_where)) = (format_ident!("{ident}OnHost"), on_host.split_for_impl());
    let host_fields = fields.iter().zip(&parameters).map(|((name, field), parameter)| {
        let (docs, vis) = (field.attrs.iter().filter(|attribute| attribute.path().is_ident("doc")), &field.vis);
        let ty = parameter.on_host(quote!('buffers), quote!(OnDevice));
        quote!(#(#docs)* #vis #name: #ty)
    });
    let summary = format!("What the host passes for a kernel's [`{ident}`].");

    let [thread, device, loans, raw, value] = locals(["thread", "device", "loans", "raw", "value"]);
    let (names, pattern) = (Vec::from_iter(parameters.iter().map(|parameter| &parameter.name)), pattern(&parameters));
    let (raw_type, tensor_maps) = (raw_type(&parameters), tensor_maps(&parameters));
    let (sent, received) =
        (send(&parameters, &device, quote!(#loans)), parameters.iter().map(|field| field.receive(&thread)));
    let (all_generics, arguments, where_clause) = generics.split_for_impl();
    Ok(quote! {
        ::warploom::__on_host! {
            #[doc = #summary]
            #vis struct #host_name #on_host #host_where { #(#host_fields),* }
        }

        impl #all_generics ::warploom::backend::KernelArgument for #ident #arguments #where_clause {
            type Backend = #backend;
            type Raw = #raw_type;
            const TENSOR_MAPS: usize = #tensor_maps;

            ::warploom::__on_host! {
                type OnHost<'buffers, OnDevice: ::warploom::backend::Device> = #host_name #host_arguments;

                fn send<'buffers: 'loan, 'loan, OnDevice: ::warploom::backend::Device>(
                    #device: &'loan OnDevice,
                    #loans: &mut OnDevice::Loans<'loan>,
                    _: &'static str,
                    #value: Self::OnHost<'buffers, OnDevice>,
                ) -> Self::Raw {
                    let #host_name { #(#names),* } = #value;
                    #sent
                }
            }

            #[inline(always)]
            fn receive(#thread: #backend, #raw: Self::Raw) -> Self {
                let #pattern = #raw;
                Self { #(#names: #received),* }
            }
        }
    })
}
