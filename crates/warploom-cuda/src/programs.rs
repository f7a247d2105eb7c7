//! Picks a block program's module from its PTX.

use warploom::backend::internal::Embedded;

use crate::CudaError;

/// What `warploom-build` puts before each module's entry point, architecture and fingerprint.
const HEADING: &str = "// warploom module ";

/// The module of `symbol` for the latest architecture that a card of this capability runs.
pub fn module(embedded: Embedded, symbol: &str, capability: u32) -> Result<&'static str, CudaError> {
    let refusal = |reason: String| CudaError::Program(embedded.program, reason);
    let modules = embedded.ptx.split(HEADING).filter_map(|text| {
        let (heading, module) = text.strip_prefix(symbol)?.strip_prefix(' ')?.split_once('\n')?;
        let (architecture, fingerprint) = heading.split_once(' ')?;
        let number = architecture.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<u32>().ok()?;
        Some((number, architecture, fingerprint, module))
    });
    let modules = Vec::from_iter(modules);
    // The instructions of an architecture with a suffix, such as sm_90a, are not passed on to later ones.
    let runs =
        |number: u32, name: &str| number == capability || number < capability && !name.ends_with(char::is_alphabetic);
    match modules.iter().filter(|&&(number, name, ..)| runs(number, name)).max() {
        Some(&(.., fingerprint, module)) if fingerprint == embedded.fingerprint.to_string() => Ok(module),
        Some(_) => Err(refusal("its PTX has other parameters than its launcher: does a `cfg` change them?".into())),
        None if modules.is_empty() => Err(refusal(
            "no PTX was built from this source: compile its module with `warploom_build::Programs` in the crate's \
             build script, and if it is generic list its types, as in `gpu(T = [f32, bf16])`"
                .into(),
        )),
        None => {
            let built = Vec::from_iter(modules.iter().map(|&(_, name, ..)| name)).join(" and ");
            let advice = "see `Programs::architectures`";
            Err(refusal(format!("it was built for {built}, but the card is sm_{capability}: {advice}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "// warploom module p_0v sm_80 7\nampere\n// warploom module p_0v sm_90a 7\nhopper\n\
                       // warploom module p_0vv sm_70 7\nother\n";

    fn pick(fingerprint: u64, symbol: &str, capability: u32) -> Result<&'static str, String> {
        module(Embedded { program: "p", ptx: PTX, fingerprint }, symbol, capability).map_err(|error| error.to_string())
    }

    #[test]
    fn a_card_gets_the_latest_module_that_it_runs() {
        let picked = [80, 89, 90, 100].map(|capability| pick(7, "p_0v", capability).unwrap());
        assert_eq!(picked, ["ampere\n", "ampere\n", "hopper\n", "ampere\n"]);
        assert!(pick(7, "p_0v", 75).unwrap_err().contains("built for sm_80 and sm_90a, but the card is sm_75"));
    }

    #[test]
    fn stale_ptx_and_another_programs_are_refused() {
        assert!(pick(8, "p_0v", 90).unwrap_err().contains("other parameters than its launcher"));
        assert!(pick(7, "q_0v", 90).unwrap_err().contains("no PTX was built from this source"));
    }
}
