//! Arguments, progress and exit codes. This is the only code that prints.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod analyze;
mod batch;
mod bench;
mod deform;
mod devices;
mod drive;
mod flags;
mod input;
mod pack;
mod plot;
mod progress;
mod report;
mod sweep;
mod transform;
mod vibration;
mod voxelize;
mod waves;
mod wording;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::progress::Monitor;
use self::report::{Failure, Report};
use self::wording::Naming;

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
    /// Balance a given state; the box is fixed unless a pressure is given
    #[command(after_help = "Example:\n  grainpack relax rough.dump -o exact.mat --pressure 1e-3")]
    Relax(transform::Relax),
    /// Shear or load a packing in small increments, and tabulate its stress
    #[command(after_help = "Example:\n  grainpack deform packing.mat --shear 0.1 --hold pressure -o sheared.mat")]
    Deform(deform::Deform),
    /// Find the non-affine displacements, D²min and the changed contacts between two states
    #[command(after_help = "Example:\n  grainpack compare packing.mat sheared.mat -o moves.csv")]
    Compare(deform::Compare),
    /// Remove the rattlers
    #[command(after_help = "Example:\n  grainpack clean channel.mat --walls x -o backbone.csv")]
    Clean(transform::Clean),
    /// Report coordination, fabric and stress, and write contacts, cells, S(k), gaps and profiles
    #[command(
        after_help = "Examples:\n  grainpack analyze grains.csv --box 20,20 --contacts contacts.csv --forces\n  grainpack analyze study/*.mat --gaps gaps.csv --log-bins --table rows.csv"
    )]
    Analyze(Box<analyze::Analyze>),
    /// Write the solid and the pores as a block of voxels
    #[command(after_help = "Example:\n  grainpack voxelize packing.mat -o solid.tif --size 0.05")]
    Voxelize(voxelize::Voxelize),
    /// Recompute all forces in f64, and test their balance
    #[command(after_help = "Example:\n  grainpack verify packing.mat")]
    Verify(analyze::Verify),
    /// Find the vibrational modes of the backbone, or their density
    #[command(after_help = "Example:\n  grainpack modes packing.mat --lowest 50 --dos -o modes.mat")]
    Modes(vibration::Modes),
    /// Find the elastic tensor, the bulk and shear moduli and the speeds of sound
    #[command(after_help = "Example:\n  grainpack moduli packing.mat")]
    Moduli(vibration::Moduli),
    /// Shake one end of a channel, and measure the attenuation and the speed of sound
    #[command(after_help = "Example:\n  grainpack waves channel.mat --omega 0.3:3:10:log --damping 1 -o waves.csv")]
    Waves(waves::Waves),
    /// Repeat a periodic packing to fill a larger box
    #[command(after_help = "Example:\n  grainpack tile packing.mat 4x2 -o large.mat")]
    Tile(transform::Tile),
    /// Write a packing in another format
    #[command(after_help = "Example:\n  grainpack convert packing.mat packing.vtk")]
    Convert(transform::Convert),
    /// Draw a packing, its forces or modes, or a table, as PNG or SVG
    #[command(
        after_help = "Examples:\n  grainpack plot packing.mat --kind chains -o chains.svg\n  grainpack plot study/study.csv -x pressure_target -y excess_z --log-x --log-y -o z.png"
    )]
    Plot(Box<plot::Plot>),
    /// Make every packing of a file of lists and ranges, and tabulate them
    #[command(after_help = "Example:\n  grainpack sweep study.toml --dry-run")]
    Sweep(sweep::Sweep),
    /// Time the CPU engine and every adapter
    #[command(after_help = "Example:\n  grainpack bench -n 1e3,1e4,1e5 -o bench.png")]
    Bench(bench::Bench),
    /// List the adapters that the GPU engine can use, or test them
    #[command(after_help = "Example:\n  grainpack devices --check")]
    Devices(devices::Devices),
    /// Print a script that completes these commands in a shell
    #[command(
        after_help = "Example:\n  grainpack completions bash > ~/.local/share/bash-completion/completions/grainpack"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> Report {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "grainpack", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    Report::default().with("script", &script).worded(script)
}

pub fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::prepare();
    let code = run();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if allocator::is_limited() {
        allocator::leave(code);
    }
    code.into()
}

/// Returns the exit code.
fn run() -> u8 {
    // No shell on Windows expands `*.mat`, so `wild` does it there.
    let arguments = match Arguments::try_parse_from(wild::args_os()) {
        Ok(arguments) => arguments,
        Err(error) => return report::usage(&error, std::env::args_os().any(|argument| argument == "--json")),
    };
    let mut monitor = Monitor::new(arguments.quiet);
    let outcome: Result<Report, Failure> = match arguments.command {
        Command::Pack(command) => command.run(&mut monitor),
        Command::Relax(command) => command.run(&mut monitor),
        Command::Deform(command) => command.run(&mut monitor),
        Command::Compare(command) => command.run(),
        Command::Clean(command) => command.run(),
        Command::Analyze(command) => command.run(&mut monitor),
        Command::Voxelize(command) => command.run(&mut monitor),
        Command::Verify(command) => command.run(),
        Command::Modes(command) => command.run(&mut monitor),
        Command::Moduli(command) => command.run(&mut monitor),
        Command::Waves(command) => command.run(&mut monitor),
        Command::Tile(command) => command.run(),
        Command::Convert(command) => command.run(),
        Command::Plot(command) => command.run(&mut monitor),
        Command::Sweep(command) => {
            monitor.naming = Naming::Keys;
            command.run(&mut monitor).map_err(Failure::naming_keys)
        }
        Command::Completions { shell } => Ok(completions(shell)),
        Command::Bench(command) => command.run(&mut monitor),
        Command::Devices(command) => command.run(&mut monitor),
    };
    let signal = monitor.finish();
    report::finish(outcome, arguments.json, signal)
}
