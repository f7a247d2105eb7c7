//! Ties a program to the PTX that was built from the same text.

use std::hash::Hasher;
use std::{env, fs};

use fnv::FnvHasher;
use proc_macro::{Span, TokenStream};
use quote::quote;
use syn::Ident;
use syn::ext::IdentExt;

/// A hash of a program, its file and its line. It is the same under every compiler, since two may share a build.
#[derive(Clone, Copy)]
pub struct Source(u64);

impl Source {
    pub fn of(arguments: &TokenStream, function: &TokenStream) -> Self {
        let (mut hasher, site) = (FnvHasher::default(), Span::call_site());
        hasher.write(&site.local_file().and_then(|file| fs::read(file).ok()).unwrap_or_default());
        format!("{} {arguments} {function}", site.line())
            .split_whitespace()
            .for_each(|word| hasher.write(word.as_bytes()));
        Self(hasher.finish())
    }

    /// The prefix of the names of the program's entry points. `warploom-build` sets an environment variable of this
    /// name to the path of the program's PTX.
    pub fn stem(self, name: &Ident) -> String {
        let name = name.unraw().to_string().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        format!("warploom_program_{name}_{:016x}", self.0)
    }

    /// The program's PTX, if this crate's build script has made it from this very text.
    pub fn ptx(self, name: &Ident) -> proc_macro2::TokenStream {
        let variable = self.stem(name);
        if env::var_os(&variable).is_some() {
            quote!(::core::include_str!(::core::env!(#variable)))
        } else {
            quote!("")
        }
    }
}
