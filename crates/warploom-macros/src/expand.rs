//! Writes the launcher of a kernel function.

use heck::ToUpperCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, GenericParam, Ident, ItemFn, Result};

use crate::LaunchBounds;
use crate::signature::{KernelSignature, Kind, Parameter};

pub fn kernel(bounds: &LaunchBounds, function: &ItemFn) -> Result<TokenStream> {
    let LaunchBounds { threads: Some(threads), shared_bytes, blocks_per_sm, cluster } = bounds else {
        return Err(Error::new(Span::call_site(), "a kernel needs the size of its blocks: `#[kernel(threads = 128)]`"));
    };
    let KernelSignature { configuration, backend, parameters } = KernelSignature::read(&function.sig)?;
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let launcher = format_ident!("{}", name.to_string().to_upper_camel_case(), span = name.span());
    let summary = format!("Launches the kernel [`{name}`].");

    let (generics, generic_arguments, where_clause) = configuration.split_for_impl();
    let (all_generics, _, whole_where_clause) = function.sig.generics.split_for_impl();
    let types: Vec<_> = configuration.type_params().map(|parameter| &parameter.ident).collect();
    let forwarded = configuration.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });

    let [thread, arguments] = locals(["thread", "arguments"]);
    let raw_types = list(
        parameters.iter().map(raw_type),
        |first, rest| quote!(::warploom::backend::internal::Arguments<#first, #rest>),
    );
    let names = list(parameters.iter().map(|Parameter { name, .. }| quote!(#name)), pair);
    let received = parameters.iter().map(|parameter| receive(parameter, &thread));
    let host_functions = host_functions(&parameters);
    let tensor_maps =
        parameters.iter().filter(|Parameter { kind, .. }| matches!(kind, Kind::Buffer { tile: Some(_), .. })).count();
    let entry = configuration.params.is_empty().then(|| quote!(::warploom::instantiate!(#name = #launcher);));

    Ok(quote! {
        #function

        #[doc = #summary]
        #visibility struct #launcher #generics (::core::marker::PhantomData<(#(#types,)*)>) #where_clause;

        impl #generics ::warploom::backend::Kernel for #launcher #generic_arguments #where_clause {
            const NAME: &'static str = stringify!(#name);
            const THREADS: u32 = #threads;
            const SHARED_BYTES: usize = #shared_bytes;
            const BLOCKS_PER_SM: u32 = #blocks_per_sm;
            const CLUSTER: u32 = #cluster;
            const TENSOR_MAPS: usize = #tensor_maps;
            type Arguments = #raw_types;
        }

        impl #all_generics ::warploom::backend::internal::RunsOn<#backend> for #launcher #generic_arguments #whole_where_clause {
            #[inline(always)]
            fn run(#thread: #backend, #arguments: Self::Arguments) {
                let #names = #arguments;
                #name::<#backend, #(#forwarded),*>(#thread, #(#received),*);
            }
        }

        ::warploom::__on_host! {
            #[allow(dead_code, clippy::too_many_arguments)]
            impl #generics #launcher #generic_arguments #where_clause {
                #host_functions
            }
        }

        #entry
    })
}

/// `launch` and `simulate`, which take the kernel's parameters in the host's terms.
fn host_functions(parameters: &[Parameter]) -> TokenStream {
    let [device, grid, loans, arguments] = locals(["device", "grid", "loans", "arguments"]);
    let on_device =
        parameters.iter().map(|parameter| host_parameter(parameter, |element| quote!(OnDevice::Buffer<#element>)));
    let on_host = parameters.iter().map(|parameter| host_parameter(parameter, |element| quote!([#element])));
    let sent = list(parameters.iter().map(|parameter| send(parameter, &device, &loans)), pair);
    let prepare = quote! {
        #[allow(unused_mut)]
        let mut #loans = ::core::default::Default::default();
        let #arguments = #sent;
    };
    quote! {
        /// Runs the kernel on a grid of blocks. On a card it returns once the launch is queued.
        ///
        /// # Safety
        ///
        /// With these arguments the kernel must make no access that is out of bounds or misaligned, have no race, and
        /// bring all the threads concerned to each barrier and warp-wide instruction. `simulate` checks just that.
        pub unsafe fn launch<OnDevice: ::warploom::backend::Launch<Self>>(
            #device: &OnDevice,
            #grid: impl ::core::convert::Into<::warploom::backend::Dim3>,
            #(#on_device),*
        ) -> ::core::result::Result<OnDevice::Report, OnDevice::Error> {
            #prepare
            // SAFETY: the caller makes the same promise.
            unsafe { ::warploom::backend::Launch::<Self>::launch(#device, #grid.into(), #arguments, #loans) }
        }

        /// Runs the kernel in the simulator, which checks every access.
        #[must_use = "the report holds whatever the simulator found"]
        pub fn simulate(
            #device: &::warploom::backend::Simulator,
            #grid: impl ::core::convert::Into<::warploom::backend::Dim3>,
            #(#on_host),*
        ) -> ::warploom::backend::sim::Report {
            #prepare
            #device.run::<Self>(#grid.into(), #arguments, #loans)
        }
    }
}

/// Names that cannot collide with the kernel's parameters.
fn locals<const N: usize>(names: [&str; N]) -> [Ident; N] {
    names.map(|name| Ident::new(name, Span::mixed_site()))
}

fn list(
    items: impl DoubleEndedIterator<Item = TokenStream>,
    join: fn(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    items.rfold(quote!(()), |rest, first| join(first, rest))
}

fn pair(first: TokenStream, rest: TokenStream) -> TokenStream {
    quote!(::warploom::backend::internal::Arguments(#first, #rest))
}

fn raw_type(parameter: &Parameter) -> TokenStream {
    match &parameter.kind {
        Kind::Value(ty) => quote!(#ty),
        Kind::Buffer { tile: None, .. } => quote!(u64),
        Kind::Buffer { .. } => quote!([u64; 2]),
    }
}

fn host_parameter(Parameter { name, kind }: &Parameter, buffer_of: fn(&syn::Type) -> TokenStream) -> TokenStream {
    match kind {
        Kind::Value(ty) => quote!(#name: #ty),
        Kind::Buffer { element, tile, mutable, optional } => {
            let (buffer, mutability) = (buffer_of(element), mutable.then(|| quote!(mut)));
            let borrow = quote!(&#mutability #buffer);
            let ty = if tile.is_some() { quote!(::warploom::tensor::Matrix<#borrow>) } else { borrow };
            if *optional { quote!(#name: ::core::option::Option<#ty>) } else { quote!(#name: #ty) }
        }
    }
}

/// The host's argument as it crosses to the device. An absent buffer is the address 0.
fn send(Parameter { name, kind }: &Parameter, device: &Ident, loans: &Ident) -> TokenStream {
    match kind {
        Kind::Value(ty) => quote_spanned!(ty.span()=> ::warploom::backend::internal::by_value::<#ty>(#name)),
        Kind::Buffer { element, tile: Some(tile), mutable, optional } => {
            let ([layout, shape], lend) = (&**tile, if *mutable { quote!(lend_map_mut) } else { quote!(lend_map) });
            let raw = quote!(::warploom::backend::internal::#lend::<_, #element, #layout, #shape>(#device, &mut #loans, stringify!(#name), #name));
            if *optional { quote!(if let Some(#name) = #name { #raw } else { [0; 2] }) } else { raw }
        }
        Kind::Buffer { element, mutable, optional, .. } => {
            let lend = if *mutable { quote!(lend_mut) } else { quote!(lend) };
            let address =
                quote!(::warploom::backend::Device::#lend::<#element>(#device, &mut #loans, stringify!(#name), #name));
            if *optional { quote!(if let Some(#name) = #name { #address } else { 0 }) } else { address }
        }
    }
}

/// The argument as the kernel function takes it.
fn receive(Parameter { name, kind }: &Parameter, thread: &Ident) -> TokenStream {
    match kind {
        Kind::Value(_) => quote!(#name),
        Kind::Buffer { tile: Some(_), mutable, optional, .. } => {
            let map = if *mutable { quote!(TensorMapMut) } else { quote!(TensorMap) };
            let map = quote!(::warploom::backend::#map::at(#thread, #name));
            if *optional { quote!(if #name[0] == 0 { None } else { Some(#map) }) } else { map }
        }
        Kind::Buffer { mutable, optional, .. } => {
            let pointer = if *mutable { quote!(GlobalMut) } else { quote!(Global) };
            let pointer = quote!(::warploom::backend::#pointer::at(#thread, ::warploom::backend::Backend::global_address(#thread, #name)));
            if *optional { quote!(if #name == 0 { None } else { Some(#pointer) }) } else { pointer }
        }
    }
}
