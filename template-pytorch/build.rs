fn main() -> Result<(), Box<dyn std::error::Error>> {
    Ok(warploom_build::Programs::new("src/programs.rs").compile()?)
}
