//! The flags about containers that are really run.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use coracle::{Builder, Isolation};

#[derive(Args)]
pub struct ProgramFlags {
    /// Really run the containers of an image as this local program; the image may hold `*`. May be repeated
    #[arg(long = "program", value_name = "IMAGE=PATH", value_parser = image_and_path)]
    pub programs: Vec<(String, PathBuf)>,

    /// Whether each Pod of a program has its own ports and mounts; auto runs plainly where there are no namespaces
    #[arg(long, value_enum, default_value = "auto", value_name = "MODE")]
    program_isolation: Mode,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Auto,
    Namespaces,
    None,
}

fn image_and_path(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(image, path)| !image.is_empty() && !path.is_empty());
    let (image, path) = parts.ok_or("give IMAGE=PATH, such as example.com/operator=bin/manager")?;
    Ok((image.to_owned(), path.into()))
}

impl ProgramFlags {
    pub fn configure(self, builder: Builder) -> Builder {
        let builder = builder.program_isolation(match self.program_isolation {
            Mode::Auto => Isolation::Auto,
            Mode::Namespaces => Isolation::Namespaces,
            Mode::None => Isolation::None,
        });
        let builder = std::env::current_exe().into_iter().fold(builder, Builder::program_helper);
        self.programs.into_iter().fold(builder, |builder, (image, path)| builder.program(image, path))
    }
}
