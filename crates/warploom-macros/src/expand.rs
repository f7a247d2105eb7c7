//! Writes the launcher of a kernel function.

use heck::ToUpperCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Error, GenericParam, ItemFn, Result};

use crate::LaunchBounds;
use crate::argument::{self, Parameter, locals};
use crate::backend::detach;
use crate::signature::KernelSignature;

pub fn kernel(bounds: &LaunchBounds, function: &ItemFn) -> Result<TokenStream> {
    let LaunchBounds {
        threads: Some(threads),
        shared_bytes,
        blocks_per_sm,
        cluster,
        cluster_from_grid,
        cooperative,
        starts_early,
    } = bounds
    else {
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

    let [thread, arguments, body] = locals(["thread", "arguments", "body"]);
    let (raw_types, names) = (argument::raw_type(&parameters), argument::pattern(&parameters));
    let received = parameters.iter().map(|parameter| parameter.receive(&thread));
    let (host_functions, tensor_maps) = (host_functions(&parameters), argument::tensor_maps(&parameters));
    let [threads, shared_bytes] = [threads, shared_bytes].map(|constant| {
        let mut constant = constant.clone();
        detach(&mut constant, &backend);
        constant
    });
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
            const CLUSTER_FROM_GRID: bool = #cluster_from_grid;
            const COOPERATIVE: bool = #cooperative;
            const STARTS_EARLY: bool = #starts_early;
            const TENSOR_MAPS: usize = #tensor_maps;
            type Arguments = #raw_types;
        }

        impl #all_generics ::warploom::backend::internal::RunsOn<#backend> for #launcher #generic_arguments #whole_where_clause {
            #[inline(always)]
            fn run(#thread: #backend, #arguments: Self::Arguments) {
                // A parameter may have the function's name.
                let #body = #name::<#backend, #(#forwarded),*>;
                let #names = #arguments;
                #body(#thread, #(#received),*);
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
    let [on_device, on_host] = [quote!(OnDevice), quote!(::warploom::backend::Simulator)].map(|device| {
        parameters.iter().map(move |parameter| {
            let (name, ty) = (&parameter.name, parameter.on_host(quote!('_), device.clone()));
            quote!(#name: #ty)
        })
    });
    let sent = argument::send(parameters, &device, quote!(&mut #loans));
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
        ) -> ::warploom::backend::sim::Report
        where
            ::warploom::backend::Simulator: ::warploom::backend::internal::Simulates<Self>,
        {
            #prepare
            ::warploom::backend::internal::Simulates::<Self>::run(#device, #grid.into(), #arguments, #loans)
        }
    }
}
