//! Arguments, progress and exit codes. This is the only code that prints.

mod devices;
mod flags;
mod pack;
mod progress;
mod report;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::progress::Monitor;
use self::report::{Failure, Report};

/// Makes jammed granular packings on any GPU or on the CPU, and analyses them.
#[derive(Parser)]
#[command(name = "grainpack", version, max_term_width = 120)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on stdout, on failure too
    #[arg(long, global = true)]
    json: bool,
    /// Print no progress; warnings and errors still appear
    #[arg(long, short, global = true)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make a jammed packing, check it in f64 and save it
    #[command(after_help = "Example:\n  grainpack pack -n 10000 --pressure 1e-3 --seed 7 --out packings")]
    Pack(Box<pack::Pack>),
    /// List the adapters that the GPU engine can use
    #[command(after_help = "Example:\n  grainpack devices")]
    Devices,
}

pub fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return report::usage(&error, std::env::args_os().any(|argument| argument == "--json")),
    };
    let mut monitor = Monitor::new(arguments.quiet);
    let outcome: Result<Report, Failure> = match arguments.command {
        Command::Pack(command) => command.run(&mut monitor),
        Command::Devices => Ok(devices::run()),
    };
    let signal = monitor.finish();
    report::finish(outcome, arguments.json, signal)
}
