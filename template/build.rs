fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[cfg(feature = "cuda")]
    warploom_build::Kernels::new("src/kernels.rs").compile()?;
    Ok(())
}
