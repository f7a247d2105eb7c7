fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[cfg(feature = "cuda")]
    warploom_build::Programs::new("src/programs.rs").compile()?;
    Ok(())
}
