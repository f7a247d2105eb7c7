//! Writes a program's launcher and its entry points.

use heck::ToUpperCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Generics, Ident, ItemFn, Result, parse_quote};

use super::lists::{Lists, Row, name_of};
use super::options::{Options, Size};
use super::signature::{Kind, Parameter, ProgramSignature};
use super::source::Source;
use crate::argument::locals;

struct Program<'a> {
    name: &'a Ident,
    launcher: Ident,
    signature: ProgramSignature<'a>,
    lists: Lists,
    source: Source,
    is_ready: bool,
}

pub fn expand(options: &Options, function: &ItemFn, source: Source) -> Result<TokenStream> {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let mut signature = ProgramSignature::read(&function.sig)?;
    for name in Vec::from_iter(signature.generics.type_params().map(|parameter| parameter.ident.clone())) {
        signature.generics.make_where_clause().predicates.push(parse_quote!(#name: 'static));
    }
    let launcher = format_ident!("{}", name.unraw().to_string().to_upper_camel_case(), span = name.span());
    let lists = Lists::read(options, &signature.generics)?;
    let program = Program { name, launcher, lists, signature, source, is_ready: options.is_ready };

    let (body, on_gpu, on_host) = (program.body(options)?, program.on_gpu(), program.on_host());
    let (launcher, summary) = (&program.launcher, format!("Launches the block program [`{name}`]."));
    let declaration = declare(launcher, &program.lists.kept);
    Ok(quote! {
        #[allow(clippy::too_many_arguments)]
        #function

        #[doc = #summary]
        #[allow(dead_code)]
        #visibility #declaration

        const _: () = {
            use ::warploom::block::internal as __internal;
            #body
            #on_gpu
            ::warploom::__on_host! { #on_host }
        };
    })
}

/// A struct that has these generic parameters and nothing else.
fn declare(name: &Ident, generics: &Generics) -> TokenStream {
    let (types, (generics, _, where_clause)) =
        (generics.type_params().map(|own| &own.ident), generics.split_for_impl());
    quote!(struct #name #generics (::core::marker::PhantomData<(#(#types,)*)>) #where_clause;)
}

impl Program<'_> {
    /// The tensors as nested pairs, or the scalars as a list whose layout the host and the device agree on.
    fn nested(&self, kind: Kind, item: impl Fn(&Parameter) -> TokenStream, is_type: bool) -> TokenStream {
        self.signature.of(kind).map(item).rfold(quote!(()), |rest, first| match kind {
            Kind::Scalar if is_type => quote!(::warploom::backend::internal::Arguments<#first, #rest>),
            Kind::Scalar => quote!(::warploom::backend::internal::Arguments(#first, #rest)),
            _ => quote!((#first, #rest)),
        })
    }

    fn types(&self, kind: Kind) -> TokenStream {
        self.nested(kind, |parameter| parameter.ty.to_token_stream(), true)
    }

    /// Declares `__Body`, the type that stands for the function.
    fn body(&self, options: &Options) -> Result<TokenStream> {
        let (name, ProgramSignature { block, generics, parameters }) = (self.name, &self.signature);
        for (index, shape) in options.shapes.iter().enumerate() {
            if self.signature.of(Kind::Tensor).all(|tensor| *tensor.name != shape.tensor) {
                return Err(Error::new_spanned(&shape.tensor, "the program has no tensor of this name"));
            } else if options.shapes[..index].iter().any(|earlier| earlier.tensor == shape.tensor) {
                return Err(Error::new_spanned(&shape.tensor, "it has two shapes"));
            }
        }
        let declared = Vec::from_iter(self.signature.of(Kind::Tensor).map(|&Parameter { name, ty, .. }| {
            let axes = options.shapes.iter().find(|shape| shape.tensor == *name).map(|shape| &shape.axes);
            let axes = axes.map_or(quote!(None), |axes| quote!(Some(&[#(#axes),*])));
            quote::quote_spanned! {name.span()=>
                ::warploom::block::internal::Declared::new::<#ty>(stringify!(#name), ::core::option::Option::#axes)
            }
        }));
        let (count, [rows, columns]) =
            (declared.len(), options.tile.as_ref().unwrap_or(&[Size::Number(0), Size::Number(0)]));
        let [tensor_types, scalar_types] = [Kind::Tensor, Kind::Scalar].map(|kind| self.types(kind));
        // A parameter may have the function's name, so each parameter is renamed here.
        let local = |own: &Parameter| format_ident!("__{}", own.name, span = Span::mixed_site());
        let [tensors, scalars] =
            [Kind::Tensor, Kind::Scalar].map(|kind| self.nested(kind, |own| local(own).into_token_stream(), false));
        let [handle] = locals(["block"]);
        let arguments = parameters.iter().map(|own| if own.kind == Kind::Block { handle.clone() } else { local(own) });
        let (declaration, forwarded) =
            (declare(&format_ident!("__Body"), generics), generics.params.iter().map(name_of));
        let (generics, generic_arguments, where_clause) = generics.split_for_impl();
        let visibility = self.is_ready.then(|| quote!(pub));
        Ok(quote! {
            #visibility #declaration

            // SAFETY: both lists are made from the function's own parameters.
            unsafe impl #generics __internal::Body for __Body #generic_arguments #where_clause {
                const NAME: &'static str = stringify!(#name);
                const TENSORS: &'static [__internal::Declared] = {
                    type #block = __internal::Unplaced;
                    &[#(#declared),*]
                };
                type Parameters<#block: ::warploom::block::Block> = #tensor_types;
                type Arguments = __internal::Arguments<#count, Self::Scalars>;
                type Scalars = #scalar_types;
                type Rows = #rows;
                type Columns = #columns;

                #[inline(always)]
                #[allow(non_snake_case)]
                fn run<#block: ::warploom::block::Block>(
                    #handle: #block,
                    #tensors: Self::Parameters<#block>,
                    #scalars: Self::Scalars,
                ) {
                    #name::<#block, #(#forwarded),*>(#(#arguments),*);
                }
            }
        })
    }

    /// `__Body` with these sizes. Any other parameter has its value in `instance`, or else stays generic.
    fn sized(&self, sizes: &Row<u32>, instance: Option<&Row<TokenStream>>) -> TokenStream {
        let arguments = self.signature.generics.params.iter().map(name_of).map(|name| match sizes.get(name) {
            Some(&size) => Size::Number(size).into_token_stream(),
            None => instance.and_then(|instance| instance.get(name)).cloned().unwrap_or(name.to_token_stream()),
        });
        quote!(__Body<#(#arguments),*>)
    }

    /// A configuration for each row of the GPU's list. Where the launcher stays generic there are no entry points.
    fn on_gpu(&self) -> TokenStream {
        let Self { name, launcher, lists: Lists { kept, instances, gpu, .. }, source, .. } = self;
        let (stem, ptx, none) = (source.stem(name), source.ptx(name), Generics::default());
        let instances = if instances.is_empty() { vec![None] } else { instances.iter().map(Some).collect() };
        let mut items = quote!(const __PTX: &str = #ptx;);
        for (first, instance) in (0_usize..).step_by(gpu.len()).zip(instances) {
            let own_generics = if instance.is_some() { &none } else { kept };
            let (generics, generic_arguments, where_clause) = own_generics.split_for_impl();
            let mut candidates = Vec::new();
            for (number, sizes) in (first..).zip(gpu) {
                let (configuration, body) = (format_ident!("__Configuration{number}"), self.sized(sizes, instance));
                let [warps, blocks_per_sm] =
                    ["warps", "blocks_per_sm"].map(|name| sizes.get(name).copied().unwrap_or(0));
                let [scalar, vector] = ["s", "v"].map(|kind| format!("{stem}_{number}{kind}"));
                let (declaration, warps, label) =
                    (declare(&configuration, own_generics), Size::Number(warps), sizes.label());
                let entries = instance.map(|_| {
                    quote! {
                        ::warploom::__ptx_entries!(
                            [#scalar] = __internal::GpuKernel<#configuration, ::warploom::typenum::B0>,
                            [#vector] = __internal::GpuKernel<#configuration, ::warploom::typenum::B1>,
                        );
                    }
                });
                // Only warploom itself can name these paths, so no other crate can take a ready kernel's symbols.
                let (visibility, symbols, ready) = match self.is_ready {
                    false => (quote!(), quote!([#scalar, #vector]), quote!()),
                    true => (
                        quote!(pub),
                        quote!(::warploom::kernel::registry::program_symbols!(#name, T)),
                        quote! {
                            impl #generics ::warploom::kernel::layer::ReadyProgram for #launcher #generic_arguments
                            #where_clause
                            {
                                type Configuration = #configuration #generic_arguments;
                            }
                        },
                    ),
                };
                let is_ready = self.is_ready;
                items.extend(quote! {
                    #visibility #declaration
                    #ready

                    // SAFETY: only `warploom-build` sets the variable that names the PTX.
                    unsafe impl #generics __internal::Configuration for #configuration #generic_arguments
                    #where_clause
                    {
                        type Body = #body;
                        type Warps = #warps;
                        const BLOCKS_PER_SM: u32 = #blocks_per_sm;
                        const SYMBOLS: [&'static str; 2] = #symbols;
                        const IS_READY: bool = #is_ready;
                        const PTX: &'static str = __PTX;
                    }

                    #entries
                });
                candidates.push(quote!(__internal::Candidate::on_gpu::<#configuration #generic_arguments>(#label)));
            }
            let values = kept.params.iter().map(name_of);
            let values =
                values.map(|name| instance.and_then(|own| own.get(name)).cloned().unwrap_or(name.to_token_stream()));
            items.extend(quote! {
                ::warploom::__on_host! {
                    impl #generics __internal::OnGpu for #launcher<#(#values),*> #where_clause {
                        fn candidates<OnDevice: ::warploom::backend::Gpu>()
                            -> &'static [__internal::Candidate<OnDevice, Self::Scalars>]
                        {
                            const { &[#(#candidates),*] }
                        }
                    }
                }
            });
        }
        items
    }

    /// The CPU's list, and the launcher's functions, which take the program's parameters in the host's terms.
    fn on_host(&self) -> TokenStream {
        let Self { launcher, signature, lists: Lists { kept, cpu, .. }, .. } = self;
        let (generics, generic_arguments, where_clause) = kept.split_for_impl();
        let (block, aliases, scalar_types) = (&signature.block, cpu[0].aliases(), self.types(Kind::Scalar));
        let (bodies, labels): (Vec<_>, Vec<_>) =
            cpu.iter().map(|sizes| (self.sized(sizes, None), sizes.label())).unzip();

        let [device, choice] = locals(["device", "choice"]);
        let parameters = signature.parameters.iter().filter_map(|&Parameter { name, ty, kind }| match kind {
            Kind::Block => None,
            Kind::Scalar => Some(quote!(#name: #ty)),
            Kind::Tensor => Some(quote! {
                #name: ::warploom::tensor::Tensor<
                    <#ty as __internal::Parameter<#block>>::OnHost<'_, OnDevice>,
                    impl ::warploom::shape::Dims,
                    impl ::warploom::shape::Dims,
                >
            }),
        });
        let parameters = quote!(#(#parameters),*);
        let loans = signature
            .of(Kind::Tensor)
            .map(|Parameter { name, ty, .. }| quote!(__internal::Loan::new::<#ty, _, _>(#name)));
        let scalars = self.nested(
            Kind::Scalar,
            |Parameter { name, .. }| quote!(::warploom::backend::internal::by_value(#name)),
            false,
        );
        let arguments = quote!(&mut [#(#loans),*], #scalars);
        let result = |value| quote!(::core::result::Result<#value, ::warploom::kernel::KernelError<OnDevice::Error>>);
        let (report, chosen) = (result(quote!(OnDevice::Report)), result(quote!(::warploom::block::Choice)));
        quote! {
            impl #generics __internal::Program for #launcher #generic_arguments #where_clause {
                type Scalars = #scalar_types;
            }

            impl #generics __internal::OnCpu for #launcher #generic_arguments #where_clause {
                const CANDIDATES: &'static [__internal::Candidate<::warploom::backend::Cpu, Self::Scalars>] =
                    &[#(__internal::Candidate::on_cpu::<#bodies>(#labels)),*];
            }

            const _: () = {
                type #block = __internal::Unplaced;
                #aliases

                #[allow(dead_code, clippy::too_many_arguments)]
                impl #generics #launcher #generic_arguments #where_clause {
                    /// Checks the arguments, and runs the program. On a card it returns once the launch is queued.
                    pub fn run<OnDevice: ::warploom::block::Runs<Self>>(#device: &OnDevice, #parameters) -> #report {
                        __internal::run::<OnDevice, Self>(#device, ::core::option::Option::None, #arguments)
                    }

                    /// Runs the program as `run` does, with this choice of sizes.
                    pub fn run_with<OnDevice: ::warploom::block::Runs<Self>>(
                        #device: &OnDevice,
                        #choice: ::warploom::block::Choice,
                        #parameters
                    ) -> #report {
                        __internal::run::<OnDevice, Self>(#device, ::core::option::Option::Some(#choice), #arguments)
                    }

                    /// Times every choice of sizes on these arguments, and returns the fastest. It writes only to
                    /// copies.
                    pub fn tune<OnDevice: ::warploom::block::Runs<Self>>(#device: &OnDevice, #parameters) -> #chosen {
                        __internal::tune::<OnDevice, Self>(#device, #arguments)
                    }

                    /// The sizes that the program lists for this device.
                    pub fn choices<OnDevice: ::warploom::block::Runs<Self>>(
                        _: &OnDevice,
                    ) -> ::std::vec::Vec<::warploom::block::Choice> {
                        __internal::choices::<OnDevice, Self>()
                    }
                }
            };
        }
    }
}
