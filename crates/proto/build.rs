use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const ROOT: &str = "../../proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let public = compile("hongyan/v1")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("public.binpb"), public.encode_file_descriptor_set())?;
    for package in [public, compile("hongyan/internal/v1")?] {
        let mut config = tonic_prost_build::Config::new();
        config.enable_type_names().btree_map(["."]);
        tonic_prost_build::configure()
            .compile_fds_with_config(package.file_descriptor_set(), config)?;
    }
    Ok(())
}

fn compile(package: &str) -> Result<protox::Compiler, Box<dyn Error>> {
    let entries = fs::read_dir(PathBuf::from(ROOT).join(package))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let mut compiler = protox::Compiler::new([ROOT])?;
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    Ok(compiler)
}
