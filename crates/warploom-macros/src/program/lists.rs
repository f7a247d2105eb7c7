//! Turns the attribute's lists into values for the function's generic parameters.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, GenericParam, Generics, Ident, Result};

use super::options::{List, Options, Size};
use crate::backend::mentions;

/// The launch options that a GPU's list may set, beside the function's own generic parameters.
const LAUNCH: [&str; 2] = ["warps", "blocks_per_sm"];

/// One row of the lists: a value for each listed name.
pub struct Row<T>(Vec<(Ident, T)>);

impl<T> Row<T> {
    pub fn get(&self, name: impl ToString) -> Option<&T> {
        self.0.iter().find(|(own, _)| *own == name.to_string()).map(|(_, value)| value)
    }
}

impl Row<u32> {
    pub fn label(&self) -> String {
        Vec::from_iter(self.0.iter().map(|(name, value)| format!("{name} = {value}"))).join(", ")
    }

    /// A type alias for each size, so that the function's parameter types can be written outside the scope of its
    /// generics.
    pub fn aliases(&self) -> TokenStream {
        let sizes = self.0.iter().filter(|(name, _)| !is_launch(name));
        let (names, sizes): (Vec<_>, Vec<_>) = sizes.map(|(name, value)| (name, Size::Number(*value))).unzip();
        quote!(#(#[allow(dead_code)] type #names = #sizes;)*)
    }
}

pub struct Lists {
    /// The generic parameters that are not sizes. The launcher keeps them.
    pub kept: Generics,
    /// The values of the kept parameters that a GPU has entry points for. It is empty if they are not listed.
    pub instances: Vec<Row<TokenStream>>,
    pub gpu: Vec<Row<u32>>,
    pub cpu: Vec<Row<u32>>,
}

pub fn name_of(parameter: &GenericParam) -> &Ident {
    match parameter {
        GenericParam::Type(parameter) => &parameter.ident,
        GenericParam::Const(parameter) => &parameter.ident,
        GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
    }
}

fn is_launch(name: &Ident) -> bool {
    LAUNCH.iter().any(|launch| name == launch)
}

impl Lists {
    pub fn read(Options { gpu, cpu, both, .. }: &Options, generics: &Generics) -> Result<Self> {
        let is_size = |list: &List| {
            list.numbers().is_some()
                && (is_launch(&list.name) || generics.type_params().any(|own| own.ident == list.name))
        };
        for (lists, is_for_gpu) in [(gpu, true), (both, true), (cpu, false)] {
            for (index, list) in lists.iter().enumerate() {
                let fault = if lists[..index].iter().any(|earlier| earlier.name == list.name) {
                    "it has two lists"
                } else if is_launch(&list.name) {
                    if is_for_gpu && is_size(list) { continue } else { "it takes numbers, in `gpu(..)`" }
                } else if !generics.params.iter().any(|own| *name_of(own) == list.name) {
                    "expected one of the function's generic parameters, `warps` or `blocks_per_sm`"
                } else if is_for_gpu || is_size(list) {
                    continue;
                } else {
                    "`cpu(..)` takes only sizes, since a CPU runs a program with any type"
                };
                return Err(Error::new_spanned(&list.name, fault));
            }
        }

        // A size that only one back end lists serves the other too.
        let (for_gpu, for_cpu) = (first_of_each([gpu, both, cpu]), first_of_each([cpu, both, gpu]));
        let (sizes, others): (Vec<_>, Vec<_>) = for_gpu.into_iter().partition(|list| is_size(list));
        let for_cpu = Vec::from_iter(for_cpu.into_iter().filter(|list| is_size(list) && !is_launch(&list.name)));

        let mut kept = generics.clone();
        kept.params =
            kept.params.into_iter().filter(|own| sizes.iter().all(|size| size.name != *name_of(own))).collect();
        if let Some(clause) = &mut kept.where_clause {
            let is_free =
                |bound: &syn::WherePredicate| sizes.iter().all(|size| !mentions(bound.to_token_stream(), &size.name));
            clause.predicates = std::mem::take(&mut clause.predicates).into_iter().filter(is_free).collect();
        }
        let unlisted = kept.params.iter().map(name_of).find(|name| others.iter().all(|list| list.name != **name));
        let instances = match unlisted {
            Some(_) if others.is_empty() => Vec::new(),
            Some(name) => {
                return Err(Error::new_spanned(
                    name,
                    format!("`gpu(..)` lists other parameters, so it must list `{name}` too"),
                ));
            }
            None => zipped(&others, |list| list.values.iter().map(ToTokens::to_token_stream).collect())?,
        };
        let [gpu, cpu] = [&sizes, &for_cpu].map(|lists| {
            let mut rows = zipped(lists, |list| list.numbers().unwrap_or_default())?;
            let mut seen = std::collections::HashSet::new();
            rows.retain(|row| seen.insert(row.label()));
            Ok::<_, Error>(rows)
        });
        Ok(Self { kept, instances, gpu: gpu?, cpu: cpu? })
    }
}

fn first_of_each(groups: [&Vec<List>; 3]) -> Vec<&List> {
    let mut lists = Vec::<&List>::new();
    for list in groups.into_iter().flatten() {
        if lists.iter().all(|earlier| earlier.name != list.name) {
            lists.push(list);
        }
    }
    lists
}

/// Zips the lists into a row for each index. A list of one value serves every row.
fn zipped<T: Clone>(lists: &[&List], values: impl Fn(&List) -> Vec<T>) -> Result<Vec<Row<T>>> {
    let rows = lists.iter().map(|list| list.values.len()).max().unwrap_or(1);
    if let Some(short) = lists.iter().find(|list| ![1, rows].contains(&list.values.len())) {
        let message =
            format!("lists are read side by side, so this needs 1 value or {rows}, not {}", short.values.len());
        return Err(Error::new_spanned(&short.name, message));
    }
    let row = |index: usize| {
        lists.iter().map(|list| (list.name.clone(), values(list)[index % list.values.len()].clone())).collect()
    };
    Ok((0..rows).map(|index| Row(row(index))).collect())
}
