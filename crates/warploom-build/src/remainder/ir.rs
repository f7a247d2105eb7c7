//! Just enough reading of LLVM's IR, as text, to find its remainders. Values must have numbers, and not names.

pub struct Function<'a> {
    pub name: &'a str,
    /// The function's body. A declaration has none.
    pub body: Option<&'a str>,
}

/// An `frem` or an `srem`. Bitcode has one opcode for both.
pub struct Remainder<'a> {
    /// How many parameters and results of instructions come before its own result.
    pub place: u64,
    /// The type of an `frem`.
    pub float: Option<&'a str>,
}

/// The functions, in the order that bitcode has them.
pub fn functions(ir: &str) -> impl Iterator<Item = Function<'_>> {
    ir.match_indices("\nde").filter_map(|(place, _)| {
        let (header, rest) = ir[place + 1..].split_once('\n')?;
        let body = if header.starts_with("define ") { Some(rest.split_once("\n}")?.0) } else { None };
        Some(Function { name: name(header)?, body })
    })
}

/// The functions and variables that the module defines for others to use.
pub fn exports(ir: &str) -> impl Iterator<Item = &str> {
    let definitions = ir.lines().filter_map(|line| {
        let linkage = line.strip_prefix("define ").or_else(|| Some(line.strip_prefix('@')?.split_once(" = ")?.1))?;
        Some((line, linkage.split(' ').next()?))
    });
    let is_hidden = |linkage| matches!(linkage, "private" | "internal" | "external" | "appending");
    definitions.filter(move |&(_, linkage)| !is_hidden(linkage)).filter_map(|(line, _)| name(line))
}

fn name(line: &str) -> Option<&str> {
    Some(line.split_once('@')?.1.split(['(', ' ']).next()?.trim_matches('"'))
}

impl<'a> Function<'a> {
    pub fn has_float_remainder(&self) -> bool {
        self.body.is_some_and(|body| body.contains(" = frem "))
    }

    pub fn remainders(&self) -> impl Iterator<Item = Remainder<'a>> + use<'a> {
        // Basic blocks take numbers too. The first has no label.
        let mut blocks = 1;
        self.body.unwrap_or_default().lines().filter_map(move |line| {
            blocks += u64::from(line.starts_with(|first: char| first.is_ascii_digit()));
            let (number, instruction) = line.strip_prefix("  %")?.split_once(" = ")?;
            let float = match instruction.split_once(' ')? {
                ("srem", _) => None,
                // The type follows any flags.
                ("frem", rest) => Some(rest.split_once(',')?.0.rsplit_once(' ')?.0),
                _ => return None,
            };
            Some(Remainder { place: number.parse::<u64>().ok()? - blocks, float })
        })
    }
}
