//! The Rust interface, as a program that uses all of it. The test is that it compiles.
//!
//! A change that this needs breaks programs, and so needs its upgrade step in CHANGELOG.md.
#![allow(dead_code, unused_variables, clippy::type_complexity)]

use grainpack::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::str::FromStr;

fn functions() {
    let _: fn() -> Vec<Adapter> = adapters;
    let _: fn(&Record) -> Result<Analysis> = analyze;
    fn _check_adapter(index: usize, watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Vec<Check>> {
        check_adapter(index, watcher)
    }
    let _: fn(&Packing, &CleanOptions) -> Result<Backbone> = clean_rats;
    let _: fn(&Record, &Record) -> Result<Comparison> = compare;
    let _: fn(&Packing) -> Result<Vec<Contact>> = contacts;
    fn _deform(
        record: &Record,
        options: &DeformOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Deformed> {
        deform(record, options, watcher)
    }
    let _: fn(&Packing, usize) -> Result<Histogram> = force_distribution;
    let _: fn(&Packing) -> Grading = grading;
    fn _jam(config: &Config, watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
        jam(config, watcher)
    }
    fn _load(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Loaded> {
        load(path, options)
    }
    fn _pack(config: &Config, watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
        pack(config, watcher)
    }
    let _: fn(&Packing, Option<f64>, usize) -> Result<Histogram> = pair_correlation;
    fn _relax(
        record: &Record,
        options: &RelaxOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Packed> {
        relax(record, options, watcher)
    }
    fn _save(path: impl AsRef<Path>, record: &Record) -> Result<Vec<Message>> {
        save(path, record)
    }
    fn _save_contacts(path: impl AsRef<Path>, contacts: &[Contact], with_forces: bool) -> Result<()> {
        save_contacts(path, contacts, with_forces)
    }
    fn _sweep(
        path: impl AsRef<Path>,
        options: &SweepOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Swept> {
        sweep(path, options, watcher)
    }
    fn _sweep_jobs(path: impl AsRef<Path>, options: &SweepOptions) -> Result<Vec<SweepJob>> {
        sweep_jobs(path, options)
    }
    let _: fn(&Record, &[usize]) -> Result<Record> = tile;
    let _: fn(&Record, Option<f64>) -> Result<Verdict> = verify;
    let _: fn(&Record, f64) -> Result<Shrunk> = without_overlap;
}

fn adapter_type(it: Adapter) {
    fn implements<T: Clone + Debug + Serialize + Send + Sync>() {}
    implements::<Adapter>();
    let _: usize = it.index;
    let _: String = it.name;
    let _: &'static str = it.kind;
    let _: &'static str = it.api;
    let _: String = it.driver;
    let _: usize = it.most_grains_2d;
    let _: usize = it.most_grains_3d;
}

fn analysis_type(it: Analysis) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Analysis>();
    let _: Summary = it.summary;
    let _: usize = it.contacts;
    let _: Vec<u32> = it.coordination;
    let _: f64 = it.coord_avg;
    let _: u32 = it.coord_min;
    let _: u32 = it.coord_max;
    let _: usize = it.n_rattlers;
    let _: f64 = it.rattler_fraction;
    let _: usize = it.n_outside_backbone;
    let _: [[f64; 3]; 3] = it.fabric;
    let _: Vec<f64> = it.fabric_eigenvalues;
    let _: Vec<[f64; 3]> = it.fabric_axes;
    let _: f64 = it.fabric_anisotropy;
    let _: [[f64; 3]; 3] = it.stress;
}

fn axes_type(it: Axes) {
    fn implements<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send + Sync>() {}
    implements::<Axes>();
    let _: Option<String> = it.x_label;
    let _: Option<String> = it.y_label;
    let _: Option<[f64; 2]> = it.x_range;
    let _: Option<[f64; 2]> = it.y_range;
    let _: bool = it.log_x;
    let _: bool = it.log_y;
}

fn backbone_type(it: Backbone) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Backbone>();
    let _: Vec<bool> = it.keep;
    let _: Vec<usize> = it.removed_per_pass;
    let _: usize = it.contacts;
    let _: u32 = it.min_contacts;
    let _: fn(&Backbone) -> usize = Backbone::count;
    let _: fn(&Backbone) -> f64 = Backbone::coordination;
    let _: fn(&Backbone, &Packing) -> Result<Packing> = Backbone::extract;
}

fn backend_type(it: Backend) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Backend>();
    let _ = Backend::Auto;
    let _ = Backend::Gpu;
    let _ = Backend::Cpu;
}

fn balance_options_type(it: BalanceOptions) {
    fn implements<T: Copy + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<BalanceOptions>();
    let _: Option<Target> = it.target;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
}

fn balanced_type(it: Balanced) {
    fn implements<T: Copy + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Balanced>();
    let _: u64 = it.steps;
    let _: f64 = it.residual;
    let _: f64 = it.tolerance;
    let _: bool = it.unjammed;
}

fn cadence_type(it: Cadence) {
    fn implements<T: Copy + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Cadence>();
    let _: u64 = it.interval;
}

fn check_type(it: Check) {
    fn implements<T: Clone + Debug + Serialize + Send + Sync>() {}
    implements::<Check>();
    let _: String = it.name;
    let _: Option<String> = it.failure;
}

fn clean_options_type(it: CleanOptions) {
    fn implements<T: Copy + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<CleanOptions>();
    let _: Option<u32> = it.min_contacts;
    let _: f64 = it.gap;
    let _: f64 = it.min_force;
}

fn colouring_type(it: Colouring) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + DeserializeOwned + Send + Sync>() {}
    implements::<Colouring>();
    let _ = Colouring::Size;
    let _ = Colouring::Coordination;
    let _ = Colouring::Pressure;
}

fn comparison_type(it: Comparison) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Comparison>();
    let _: Vec<[f64; 3]> = it.nonaffine;
    let _: f64 = it.nonaffine_rms;
    let _: Vec<bool> = it.backbone;
    let _: Vec<f64> = it.d2min;
    let _: Vec<[usize; 2]> = it.contacts_made;
    let _: Vec<[usize; 2]> = it.contacts_broken;
    fn _save(it: &Comparison, path: impl AsRef<Path>) -> Result<[PathBuf; 2]> {
        Comparison::save(it, path)
    }
}

fn complex_moduli_type(it: ComplexModuli) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<ComplexModuli>();
    let _: f64 = it.omega;
    let _: f64 = it.gamma;
    let _: f64 = it.bulk_storage;
    let _: f64 = it.bulk_loss;
    let _: f64 = it.shear_storage;
    let _: f64 = it.shear_loss;
    let _: ElasticTensor = it.storage;
    let _: ElasticTensor = it.loss;
}

fn config_type(it: Config) {
    fn implements<T: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Config>();
    let _: Option<usize> = it.n;
    let _: usize = it.dim;
    let _: Option<f64> = it.pressure;
    let _: Option<f64> = it.virial_pressure;
    let _: Option<f64> = it.packing_fraction;
    let _: Option<f64> = it.void_ratio;
    let _: u64 = it.seed;
    let _: Option<f64> = it.stiffness;
    let _: Option<f64> = it.youngs_modulus;
    let _: Option<f64> = it.poisson_ratio;
    let _: Option<f64> = it.density;
    let _: Option<f64> = it.diameter;
    let _: f64 = it.size_ratio;
    let _: Distribution = it.distribution;
    let _: f64 = it.number_fraction;
    let _: f64 = it.polydispersity;
    let _: Option<Vec<f64>> = it.diameters;
    let _: Option<PathBuf> = it.diameters_file;
    let _: Option<PathBuf> = it.sieve;
    let _: Option<Vec<String>> = it.sieve_columns;
    let _: Option<SieveKind> = it.sieve_kind;
    let _: Option<String> = it.sieve_unit;
    let _: Option<f64> = it.smallest;
    let _: Option<f64> = it.largest;
    let _: Option<Vec<Vec<f64>>> = it.sieve_curve;
    let _: Option<Vec<f64>> = it.aspect;
    let _: [bool; 3] = it.walls;
    let _: FixedSides = it.fixed_sides;
    let _: bool = it.independent_sides;
    let _: bool = it.shear_stabilized;
    let _: Option<f64> = it.mass;
    let _: Option<bool> = it.mass_by_volume;
    let _: Option<Law> = it.law;
    let _: f64 = it.friction;
    let _: Option<f64> = it.kt_ratio;
    let _: Option<bool> = it.mindlin;
    let _: f64 = it.gamma_normal;
    let _: f64 = it.gamma_tangential;
    let _: Option<f64> = it.inertial_number;
    let _: bool = it.save_friction_state;
    let _: Option<Protocol> = it.protocol;
    let _: bool = it.descent;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: PathBuf = it.out;
    let _: OutputFormat = it.format;
    let _: bool = it.force;
    let _: f64 = it.checkpoint_seconds;
    let _: bool = it.plot;
    let _: bool = it.animation;
    let _: Option<Vec<usize>> = it.tile;
    let _: bool = it.no_overlap;
    let _: f64 = it.gap;
    let _: Deformation = it.deform;
    let _: bool = it.eig;
    let _: bool = it.unstressed;
    let _: ContactAnalysis = it.contact_analysis;
    let _: Cadence = it.thermo;
    let _: Cadence = it.trajectory;
    fn _from_file(path: impl AsRef<Path>) -> Result<Config> {
        Config::from_file(path)
    }
    let _: fn(&Config) -> String = Config::file_name;
}

fn contact_type(it: Contact) {
    fn implements<T: Copy + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Contact>();
    let _: usize = it.first;
    let _: usize = it.second;
    let _: f64 = it.overlap;
    let _: [f64; 3] = it.point;
    let _: [f64; 3] = it.normal;
    let _: f64 = it.normal_force;
    let _: [f64; 3] = it.tangential_force;
}

fn contact_analysis_type(it: ContactAnalysis) {
    fn implements<T: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<ContactAnalysis>();
    let _: u64 = it.interval;
    let _: bool = it.coordination;
    let _: bool = it.rattlers;
    let _: bool = it.fabric_tensor;
    let _: String = it.file_prefix;
}

fn damped_modes_type(it: DampedModes) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<DampedModes>();
    let _: f64 = it.gamma;
    let _: Vec<f64> = it.re;
    let _: Vec<f64> = it.im;
    let _: Option<[Vec<f64>; 2]> = it.vectors;
}

fn deform_options_type(it: DeformOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<DeformOptions>();
    let _: Deformation = it.deformation;
    let _: Option<Protocol> = it.protocol;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: Option<PathBuf> = it.out;
    let _: f64 = it.checkpoint_seconds;
    let _: bool = it.force;
}

fn deformation_type(it: Deformation) {
    fn implements<T: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Deformation>();
    let _: Option<f64> = it.shear;
    let _: Option<f64> = it.axial;
    let _: Option<Vec<f64>> = it.pressures;
    let _: Option<Vec<f64>> = it.virial_pressures;
    let _: Option<f64> = it.step;
    let _: Option<Hold> = it.hold;
    let _: Option<u32> = it.cycles;
    let _: Option<u64> = it.keep_every;
    let _: Option<f64> = it.friction;
    let _: Option<f64> = it.relative_rate;
}

fn deformed_type(it: Deformed) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Deformed>();
    let _: Packed = it.last;
    let _: Vec<String> = it.columns;
    let _: Vec<Vec<f64>> = it.rows;
    let _: Option<PathBuf> = it.table;
    let _: Option<Strength> = it.strength;
}

fn density_of_states_type(it: DensityOfStates) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<DensityOfStates>();
    let _: Vec<f64> = it.omega;
    let _: Vec<f64> = it.density;
    let _: Vec<f64> = it.error;
    let _: usize = it.n_zero;
    let _: f64 = it.plateau;
    let _: Option<f64> = it.omega_star;
    let _: Backend = it.backend;
}

fn distribution_type(it: Distribution) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Distribution>();
    let _ = Distribution::Binary;
    let _ = Distribution::Uniform;
    let _ = Distribution::Lognormal;
}

fn elastic_tensor_type(it: ElasticTensor) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<ElasticTensor>();
    let _: fn(&ElasticTensor, [usize; 4]) -> f64 = ElasticTensor::get;
    let _: fn(&ElasticTensor) -> Vec<(String, f64)> = ElasticTensor::components;
}

fn error_type(it: Error) {
    fn implements<T: Debug + Display + std::error::Error + Send + Sync>() {}
    implements::<Error>();
    let _: fn(Problem) -> Error = Error::Input;
    let _: fn(Problem) -> Error = Error::Memory;
    if let Error::Io { action, path, cause, .. } = &it {
        let _: &&'static str = action;
        let _: &PathBuf = path;
        let _: &std::io::Error = cause;
    }
    let _: fn(Problem) -> Error = Error::Device;
    if let Error::NotConverged { steps, reason, .. } = &it {
        let _: &u64 = steps;
        let _: &Problem = reason;
    }
    if let Error::Cancelled { steps, .. } = &it {
        let _: &u64 = steps;
    }
    let _: fn(&Error) -> Problem = Error::problem;
}

fn event_type(it: Event) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Event>();
    let _: fn(Message) -> Event = Event::Notice;
    let _: fn(Message) -> Event = Event::Warning;
    let _: fn(Progress) -> Event = Event::Progress;
    if let Event::Jobs { done, total, .. } = &it {
        let _: &usize = done;
        let _: &usize = total;
    }
    if let Event::Solving { task, share, .. } = &it {
        let _: &&'static str = task;
        let _: &f64 = share;
    }
}

fn far_end_type(it: FarEnd) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<FarEnd>();
    let _ = FarEnd::Absorbing;
    let _ = FarEnd::Pinned;
}

fn figure_type(it: Figure) {
    fn implements<T: Send + Sync>() {}
    implements::<Figure>();
    let _: fn(&Record, &PictureOptions) -> Result<Figure> = Figure::of_packing;
    let _: fn(&Record, &Record, &PictureOptions) -> Result<Figure> = Figure::of_change;
    fn _of_table(path: impl AsRef<Path>, options: &TableOptions) -> Result<Figure> {
        Figure::of_table(path, options)
    }
    let _: fn(&[Wave], &TableOptions) -> Result<Figure> = Figure::of_waves;
    let _: fn(&[Wave], &TableOptions) -> Result<Figure> = Figure::of_wave_profiles;
    let _: fn(&Record, &Vibrations, &Wave, Polarization, &PictureOptions) -> Result<Figure> = Figure::of_wave_field;
    let _: fn(&Figure) -> &[Series] = Figure::series;
    let _: fn(&Figure) -> &[Message] = Figure::warnings;
    fn _save_series(it: &Figure, path: impl AsRef<Path>) -> Result<()> {
        Figure::save_series(it, path)
    }
    fn _save(it: &Figure, path: impl AsRef<Path>, width: Option<u32>) -> Result<()> {
        Figure::save(it, path, width)
    }
    let _: fn(&Figure, Option<u32>) -> Result<Vec<u8>> = Figure::to_png;
}

fn fixed_sides_type(it: FixedSides) {
    fn implements<T: Copy + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<FixedSides>();
    let _: Option<f64> = it.x;
    let _: Option<f64> = it.y;
    let _: Option<f64> = it.z;
}

fn friction_type(it: Friction) {
    fn implements<T: Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Friction>();
    let _: f64 = it.coefficient;
    let _: Tangential = it.tangential;
    let _: fn(f64, f64) -> Friction = Friction::new;
}

fn grading_type(it: Grading) {
    fn implements<T: Copy + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Grading>();
    let _: f64 = it.d10;
    let _: f64 = it.d50;
    let _: f64 = it.d60;
    let _: f64 = it.porosity;
    let _: f64 = it.void_ratio;
}

fn histogram_type(it: Histogram) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Histogram>();
    let _: [&'static str; 2] = it.names;
    let _: Vec<f64> = it.centres;
    let _: Vec<f64> = it.values;
    fn _save(it: &Histogram, path: impl AsRef<Path>) -> Result<()> {
        Histogram::save(it, path)
    }
}

fn hold_type(it: Hold) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Hold>();
    let _ = Hold::Volume;
    let _ = Hold::Pressure;
    let _ = Hold::Lateral;
    let _ = Hold::Sides;
}

fn law_type(it: Law) {
    fn implements<
        T: Copy + Debug + Default + Eq + Hash + Display + FromStr + Serialize + DeserializeOwned + Send + Sync,
    >() {
    }
    implements::<Law>();
    let _ = Law::Hooke;
    let _ = Law::Hertz;
    let _ = Law::Harmonic;
}

fn loaded_type(it: Loaded) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Loaded>();
    let _: Record = it.record;
    let _: Vec<Message> = it.warnings;
    let _: Reading = it.reading;
    let _: Vec<String> = it.unread;
}

fn masses_type(it: Masses) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<Masses>();
    let _ = Masses::Unstated;
    let _: fn(f64) -> Masses = Masses::Equal;
    let _: fn(f64) -> Masses = Masses::ByVolume;
    let _ = matches!(it, Masses::Listed { .. });
    let _: fn(&Masses) -> f64 = Masses::scale;
}

fn message_type(it: Message) {
    fn implements<T: Clone + Debug + Default + Eq + Display + Serialize + Send + Sync>() {}
    implements::<Message>();
    fn _keys(it: &Message) -> impl Iterator<Item = &str> {
        Message::keys(it)
    }
    fn _spelled(it: &Message, spell: impl Fn(&str, Option<&str>) -> String) -> String {
        Message::spelled(it, spell)
    }
}

fn method_type(it: Method) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + DeserializeOwned + Send + Sync>() {}
    implements::<Method>();
    let _ = Method::Auto;
    let _ = Method::Direct;
    let _ = Method::Iterative;
}

fn model_type(it: Model) {
    fn implements<T: Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Model>();
    let _: Law = it.law;
    let _: f64 = it.stiffness;
    let _: Option<Friction> = it.friction;
    let _: fn(Law, f64) -> Model = Model::new;
}

fn modes_type(it: Modes) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Modes>();
    let _: Vec<f64> = it.omega_squared;
    let _: Vec<f64> = it.vectors;
    let _: Vec<f64> = it.participation;
    let _: Vec<f64> = it.residuals;
    let _: usize = it.n_zero;
    let _: usize = it.n_negative;
    let _: &'static str = it.solver;
    let _: Backend = it.backend;
}

fn moduli_type(it: Moduli) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Moduli>();
    let _: ElasticTensor = it.tensor;
    let _: ElasticTensor = it.affine;
    let _: ElasticTensor = it.non_affine;
    let _: f64 = it.bulk;
    let _: f64 = it.shear;
    let _: Vec<f64> = it.shear_moduli;
    let _: Option<bool> = it.shear_stable;
    let _: Option<f64> = it.longitudinal_speed;
    let _: Option<f64> = it.transverse_speed;
    let _: bool = it.stable;
    let _: Vec<Message> = it.warnings;
    let _: &'static str = it.solver;
    let _: Backend = it.backend;
}

fn oscillation_type(it: Oscillation) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<Oscillation>();
    let _: Vec<f64> = it.omega;
    let _: Vec<f64> = it.damping;
    let _: Option<f64> = it.damping_tangential;
    let _: Option<usize> = it.threads;
    let _: fn(&[f64], &[f64]) -> Oscillation = Oscillation::new;
}

fn output_format_type(it: OutputFormat) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<OutputFormat>();
    let _ = OutputFormat::Mat;
    let _ = OutputFormat::Npz;
}

fn packed_type(it: Packed) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Packed>();
    let _: Record = it.record;
    let _: Summary = it.summary;
    let _: Option<PathBuf> = it.file;
    let _: Vec<PathBuf> = it.other_files;
    let _: bool = it.skipped;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: u64 = it.steps;
    let _: u64 = it.resumed_from_step;
    let _: Option<f64> = it.compaction_friction;
}

fn packing_type(it: Packing) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Packing>();
    let _: fn(Space, &[[f64; 3]], &[f64], Model) -> Result<Packing> = Packing::new;
    let _: fn(&Packing) -> usize = Packing::len;
    let _: fn(&Packing) -> bool = Packing::is_empty;
    let _: fn(&Packing) -> &Space = Packing::space;
    let _: fn(&Packing) -> &Model = Packing::model;
    let _: fn(&Packing) -> &[[f64; 3]] = Packing::positions;
    let _: fn(&Packing) -> &[f64] = Packing::radii;
    let _: fn(&Packing) -> f64 = Packing::packing_fraction;
    let _: fn(Packing, &[([usize; 2], [f64; 3])]) -> Result<Packing> = Packing::with_springs;
}

fn picture_kind_type(it: PictureKind) {
    fn implements<T: Copy + Debug + Eq + Display + FromStr + DeserializeOwned + Send + Sync>() {}
    implements::<PictureKind>();
    let _ = PictureKind::Packing;
    let _ = PictureKind::Chains;
    let _ = PictureKind::Mode;
    let _ = PictureKind::Dos;
    let _ = PictureKind::Normals;
    let _ = PictureKind::Grading;
    let _ = PictureKind::PairCorrelation;
    let _ = PictureKind::ForceDistribution;
}

fn picture_options_type(it: PictureOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send + Sync>() {}
    implements::<PictureOptions>();
    let _: Option<PictureKind> = it.kind;
    let _: Colouring = it.color;
    let _: Option<Vec<f64>> = it.values;
    let _: Option<String> = it.color_label;
    let _: Option<[f64; 2]> = it.color_range;
    let _: Option<Vec<[f64; 3]>> = it.arrows;
    let _: Option<f64> = it.slice;
    let _: Option<usize> = it.mode;
    let _: bool = it.unstressed;
    let _: Option<usize> = it.bins;
    let _: Option<f64> = it.reach;
    let _: Option<String> = it.title;
    let _: Axes = it.axes;
}

fn polarization_type(it: Polarization) {
    fn implements<T: Copy + Debug + Default + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Polarization>();
    let _ = Polarization::X;
    let _ = Polarization::Y;
    let _ = Polarization::Z;
}

fn problem_type(it: Problem) {
    fn implements<T: Clone + Debug + PartialEq + Display + Send + Sync>() {}
    implements::<Problem>();
    fn _new(cause: impl Into<Message>, remedy: impl Into<Message>) -> Problem {
        Problem::new(cause, remedy)
    }
    let _: fn(&Problem) -> &Message = Problem::cause;
    let _: fn(&Problem) -> Option<&Message> = Problem::remedy;
    let _: fn(&Problem) -> Message = Problem::message;
}

fn profile_type(it: Profile) {
    fn implements<T: Clone + Debug + Default + PartialEq + Serialize + Send + Sync>() {}
    implements::<Profile>();
    let _: Vec<f64> = it.x;
    let _: Vec<f64> = it.amplitude;
    let _: Vec<f64> = it.phase;
}

fn progress_type(it: Progress) {
    fn implements<T: Copy + Debug + Send + Sync>() {}
    implements::<Progress>();
    let _: &'static str = it.phase;
    let _: u64 = it.steps;
    let _: f64 = it.pressure_ratio;
    let _: f64 = it.residual;
    let _: f64 = it.tolerance;
    let _: Option<[u64; 2]> = it.increment;
}

fn protocol_type(it: Protocol) {
    fn implements<T: Copy + Debug + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Protocol>();
    let _ = Protocol::Quench;
    let _ = Protocol::Verlet;
    let _ = Protocol::Anneal;
}

fn read_options_type(it: ReadOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<ReadOptions>();
    let _: Option<Vec<f64>> = it.sides;
    let _: Option<Vec<f64>> = it.tilt;
    let _: Option<[bool; 3]> = it.walls;
    let _: Option<Law> = it.law;
    let _: Option<f64> = it.stiffness;
    let _: Option<f64> = it.friction;
    let _: Option<Vec<String>> = it.columns;
    let _: Option<usize> = it.frame;
    let _: Option<usize> = it.dim;
    let _: Option<Vec<f64>> = it.origin;
    let _: Option<f64> = it.diameter;
    let _: Vec<(u32, f64)> = it.diameter_by_type;
    let _: usize = it.skip_rows;
    let _: Option<f64> = it.youngs_modulus;
    let _: Option<f64> = it.poisson_ratio;
    let _: Option<f64> = it.mass;
    let _: bool = it.mass_by_volume;
    let _: Option<f64> = it.density;
}

fn reading_type(it: Reading) {
    fn implements<T: Clone + Debug + Default + PartialEq + Display + Serialize + Send + Sync>() {}
    implements::<Reading>();
}

fn record_type(it: Record) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Record>();
    let _: Packing = it.packing;
    let _: Option<Target> = it.target;
    let _: Option<f64> = it.tolerance;
    let _: Option<u32> = it.min_contacts;
    let _: Masses = it.masses;
    let _: [bool; 3] = it.fixed_axes;
    let _: bool = it.independent_sides;
    let _: bool = it.shear_stabilized;
    let _: fn(&Record, &CleanOptions) -> Result<(Record, Backbone)> = Record::cleaned;
    let _: fn(&Record) -> Option<Sieved> = Record::sieved;
    let _: fn(&Record) -> bool = Record::is_unjammed;
    fn _grain_masses(it: &Record) -> impl Iterator<Item = f64> {
        Record::grain_masses(it)
    }
    let _: fn(Record, &[f64]) -> Result<Record> = Record::with_masses;
}

fn relax_options_type(it: RelaxOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<RelaxOptions>();
    let _: Option<Target> = it.target;
    let _: Option<f64> = it.packing_fraction;
    let _: Option<Protocol> = it.protocol;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: Option<PathBuf> = it.out;
    let _: f64 = it.checkpoint_seconds;
    let _: bool = it.force;
    let _: Option<FixedSides> = it.fixed_sides;
    let _: Option<Vec<f64>> = it.aspect;
    let _: bool = it.independent_sides;
    let _: bool = it.shear_stabilized;
    let _: f64 = it.gamma_normal;
    let _: f64 = it.gamma_tangential;
}

fn series_type(it: Series) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Series>();
    let _: String = it.name;
    let _: [String; 2] = it.labels;
    let _: Vec<[f64; 3]> = it.points;
}

fn shrunk_type(it: Shrunk) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Shrunk>();
    let _: Record = it.record;
    let _: f64 = it.factor;
}

fn sieve_kind_type(it: SieveKind) {
    fn implements<T: Copy + Debug + Eq + Display + FromStr + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<SieveKind>();
    let _ = SieveKind::Passing;
    let _ = SieveKind::Coarser;
    let _ = SieveKind::Retained;
    let _ = SieveKind::UpTo;
}

fn sieved_type(it: Sieved) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Sieved>();
    let _: Vec<[f64; 2]> = it.curve;
    let _: f64 = it.cut_share;
}

fn simulation_type(it: Simulation) {
    fn implements<T: Send>() {}
    implements::<Simulation>();
    let _: fn(&mut Simulation) -> Result<Record> = Simulation::record;
    let _: fn(&mut Simulation) -> Result<Vec<[f64; 3]>> = Simulation::positions;
    let _: fn(&mut Simulation) -> Result<Vec<[f64; 3]>> = Simulation::displacements;
    let _: fn(&Simulation) -> &[f64] = Simulation::radii;
    let _: fn(&mut Simulation) -> Result<Vec<[f64; 3]>> = Simulation::velocities;
    let _: fn(&mut Simulation) -> Result<Vec<[f64; 3]>> = Simulation::spins;
    let _: fn(&Simulation) -> Vec<bool> = Simulation::pinned;
    let _: fn(&Simulation) -> Vec<[f64; 3]> = Simulation::external_forces;
    let _: fn(&mut Simulation) -> Result<Vec<[f64; 3]>> = Simulation::net_forces;
    let _: fn(&mut Simulation) -> Result<[[f64; 2]; 3]> = Simulation::wall_forces;
    let _: fn(&mut Simulation) -> Result<[[f64; 3]; 3]> = Simulation::stress;
    let _: fn(&mut Simulation) -> Result<f64> = Simulation::potential_energy;
    let _: fn(&mut Simulation) -> Result<f64> = Simulation::kinetic_energy;
    fn _relax(
        it: &mut Simulation,
        options: &BalanceOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Balanced> {
        Simulation::relax(it, options, watcher)
    }
    let _: fn(&mut Simulation, &[[f64; 3]]) -> Result<()> = Simulation::set_positions;
    let _: fn(&mut Simulation, &[f64]) -> Result<()> = Simulation::set_radii;
    let _: fn(&mut Simulation, &[[f64; 3]]) -> Result<()> = Simulation::set_velocities;
    let _: fn(&mut Simulation, &[[f64; 3]]) -> Result<()> = Simulation::set_spins;
    let _: fn(&mut Simulation, &[bool]) -> Result<()> = Simulation::set_pinned;
    let _: fn(&mut Simulation, &[[f64; 3]]) -> Result<()> = Simulation::set_external_forces;
    let _: fn(&Simulation) -> f64 = Simulation::time;
    let _: fn(&mut Simulation, u64, &StepOptions) -> Result<()> = Simulation::step;
    let _: fn(&mut Simulation, &[[f64; 3]; 3]) -> Result<()> = Simulation::strain;
    let _: fn(&Record, &SimulationOptions) -> Result<Simulation> = Simulation::new;
    let _: fn(&Simulation) -> Backend = Simulation::backend;
    let _: fn(&Simulation) -> &[Message] = Simulation::warnings;
}

fn simulation_options_type(it: SimulationOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send + Sync>() {}
    implements::<SimulationOptions>();
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
}

fn solver_options_type(it: SolverOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send + Sync>() {}
    implements::<SolverOptions>();
    let _: Method = it.method;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
}

fn space_type(it: Space) {
    fn implements<T: Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Space>();
    let _: fn(Space, &[f64]) -> Result<Space> = Space::with_tilt;
    let _: fn(&Space) -> &[f64] = Space::tilt;
    let _: fn(&[f64]) -> Result<Space> = Space::periodic;
    let _: fn(Space, usize) -> Result<Space> = Space::with_walls;
    let _: fn(&Space) -> usize = Space::dim;
    let _: fn(&Space) -> &[f64] = Space::sides;
    let _: fn(&Space) -> &[bool] = Space::is_periodic;
    let _: fn(&Space) -> f64 = Space::volume;
}

fn sparse_matrix_type(it: SparseMatrix) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<SparseMatrix>();
    let _: fn(&SparseMatrix) -> usize = SparseMatrix::size;
    let _: fn(&SparseMatrix) -> &[usize] = SparseMatrix::starts;
    let _: fn(&SparseMatrix) -> &[usize] = SparseMatrix::indices;
    let _: fn(&SparseMatrix) -> &[f64] = SparseMatrix::values;
}

fn spectra_type(it: Spectra) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<Spectra>();
    let _: Option<Modes> = it.modes;
    let _: Option<DensityOfStates> = it.density;
    let _: Vec<DampedModes> = it.damped;
}

fn step_options_type(it: StepOptions) {
    fn implements<T: Copy + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<StepOptions>();
    let _: Option<f64> = it.time_step;
    let _: f64 = it.drag;
    let _: f64 = it.damping;
    let _: Option<f64> = it.damping_tangential;
    let _: [[f64; 3]; 3] = it.strain_rate;
}

fn strength_type(it: Strength) {
    fn implements<T: Copy + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Strength>();
    let _: f64 = it.peak_friction_angle;
    let _: f64 = it.residual_friction_angle;
    let _: f64 = it.dilatancy;
}

fn summary_type(it: Summary) {
    fn implements<T: Copy + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Summary>();
    let _: usize = it.n;
    let _: usize = it.n_backbone;
    let _: f64 = it.pressure;
    let _: f64 = it.virial_pressure;
    let _: f64 = it.packing_fraction;
    let _: f64 = it.z_backbone;
    let _: f64 = it.force_residual;
    let _: f64 = it.torque_residual;
}

fn sweep_job_type(it: SweepJob) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<SweepJob>();
    let _: String = it.file;
    let _: bool = it.exists;
    let _: Option<String> = it.problem;
}

fn sweep_options_type(it: SweepOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<SweepOptions>();
    let _: Option<PathBuf> = it.out;
    let _: bool = it.force;
    let _: Option<Backend> = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: Option<[usize; 2]> = it.shard;
    let _: bool = it.merge;
}

fn swept_type(it: Swept) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Swept>();
    let _: Option<PathBuf> = it.table;
    let _: Option<PathBuf> = it.means;
    let _: Option<PathBuf> = it.waves;
    let _: usize = it.jobs;
    let _: usize = it.converged;
    let _: usize = it.skipped;
    let _: usize = it.pending;
    let _: Vec<String> = it.errors;
}

fn table_options_type(it: TableOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send + Sync>() {}
    implements::<TableOptions>();
    let _: Option<[String; 2]> = it.columns;
    let _: Option<Vec<String>> = it.by;
    let _: Option<String> = it.title;
    let _: Axes = it.axes;
}

fn tangential_type(it: Tangential) {
    fn implements<T: Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Tangential>();
    let _: fn(f64) -> Tangential = Tangential::Constant;
    let _: fn(f64) -> Tangential = Tangential::Mindlin;
}

fn target_type(it: Target) {
    fn implements<T: Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Target>();
    let _: fn(f64) -> Target = Target::Pressure;
    let _: fn(f64) -> Target = Target::VirialPressure;
}

fn verdict_type(it: Verdict) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Verdict>();
    let _: Summary = it.summary;
    let _: f64 = it.tolerance;
    let _: Vec<String> = it.failures;
}

fn vibration_options_type(it: VibrationOptions) {
    fn implements<T: Copy + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<VibrationOptions>();
    let _: bool = it.unstressed;
    let _: bool = it.free_sliding;
    let _: bool = it.grane_walls;
    let _: f64 = it.min_force;
}

fn vibrations_type(it: Vibrations) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Vibrations>();
    fn _save_matrices(it: &Vibrations, path: impl AsRef<Path>, damping: &SparseMatrix) -> Result<Vec<PathBuf>> {
        Vibrations::save_matrices(it, path, damping)
    }
    fn _save_spectra(it: &Vibrations, path: impl AsRef<Path>, spectra: &Spectra) -> Result<Vec<PathBuf>> {
        Vibrations::save_spectra(it, path, spectra)
    }
    fn _save_waves(it: &Vibrations, path: impl AsRef<Path>, waves: &[Wave]) -> Result<()> {
        Vibrations::save_waves(it, path, waves)
    }
    fn _save_complex_moduli(it: &Vibrations, path: impl AsRef<Path>, moduli: &[ComplexModuli]) -> Result<()> {
        Vibrations::save_complex_moduli(it, path, moduli)
    }
    fn _complex_moduli(
        it: &Vibrations,
        oscillation: &Oscillation,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<ComplexModuli>> {
        Vibrations::complex_moduli(it, oscillation, watcher)
    }
    let _: fn(&Vibrations, f64, Option<f64>, bool) -> Result<DampedModes> = Vibrations::damped_modes;
    fn _density_of_states(
        it: &Vibrations,
        bins: usize,
        options: &SolverOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<DensityOfStates> {
        Vibrations::density_of_states(it, bins, options, watcher)
    }
    let _: fn(&Vibrations) -> Result<Modes> = Vibrations::modes;
    fn _lowest_modes(
        it: &Vibrations,
        count: usize,
        options: &SolverOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Modes> {
        Vibrations::lowest_modes(it, count, options, watcher)
    }
    fn _moduli(
        it: &Vibrations,
        options: &SolverOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Moduli> {
        Vibrations::moduli(it, options, watcher)
    }
    fn _waves(
        it: &Vibrations,
        oscillation: &Oscillation,
        options: &WaveOptions,
        watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<Wave>> {
        Vibrations::waves(it, oscillation, options, watcher)
    }
    let _: fn(&Record, &VibrationOptions) -> Result<Vibrations> = Vibrations::new;
    let _: fn(&Vibrations) -> &[Message] = Vibrations::warnings;
    let _: fn(&Vibrations) -> &[usize] = Vibrations::grains;
    let _: fn(&Vibrations) -> &VibrationOptions = Vibrations::options;
    let _: fn(&Vibrations) -> &SparseMatrix = Vibrations::hessian;
    let _: fn(&Vibrations) -> &[f64] = Vibrations::masses;
    let _: fn(&Vibrations, f64, Option<f64>) -> Result<SparseMatrix> = Vibrations::damping;
}

fn wave_type(it: Wave) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + Send + Sync>() {}
    implements::<Wave>();
    let _: f64 = it.omega;
    let _: f64 = it.gamma;
    let _: f64 = it.attenuation;
    let _: f64 = it.wavenumber;
    let _: f64 = it.speed;
    let _: f64 = it.attenuation_error;
    let _: f64 = it.wavenumber_error;
    let _: f64 = it.attenuation_r_squared;
    let _: f64 = it.wavenumber_r_squared;
    let _: bool = it.attenuation_ok;
    let _: bool = it.speed_ok;
    let _: f64 = it.fit_from;
    let _: f64 = it.fit_to;
    let _: f64 = it.reduced_omega;
    let _: f64 = it.reduced_gamma;
    let _: f64 = it.reduced_attenuation;
    let _: f64 = it.reduced_wavenumber;
    let _: f64 = it.reduced_speed;
    let _: f64 = it.reduced_omega_gamma;
    let _: f64 = it.reduced_attenuation_over_omega;
    let _: f64 = it.ellipse_aspect;
    let _: f64 = it.ellipse_tilt;
    let _: f64 = it.residual;
    let _: Vec<Message> = it.warnings;
    let _: Profile = it.profile;
    let _: Option<[Vec<f64>; 2]> = it.field;
}

fn wave_options_type(it: WaveOptions) {
    fn implements<T: Copy + Debug + Default + PartialEq + DeserializeOwned + Send + Sync>() {}
    implements::<WaveOptions>();
    let _: Polarization = it.polarization;
    let _: FarEnd = it.far_end;
    let _: bool = it.keep_fields;
}

fn sands(config: Config, material: Material, pair: MaterialPair, friction: Friction, path: Deformation) {
    let _: [Option<f64>; 4] =
        [config.rolling_friction, config.twisting_friction, config.rolling_ratio, config.twisting_ratio];
    let _: [Option<f64>; 4] = [config.wall_friction, config.restitution, config.tube_diameter, config.gravity];
    let _: (Vec<Material>, Vec<MaterialPair>) = (config.materials, config.pairs);
    let _: (String, Option<f64>, Option<f64>) = (material.name, material.volume_fraction, material.youngs_modulus);
    let _: (Vec<String>, Option<f64>, Option<f64>) = (pair.materials, pair.stiffness, pair.friction);
    let _: [f64; 5] =
        [friction.rolling, friction.twisting, friction.rolling_ratio, friction.twisting_ratio, friction.wall];
    let _: [Option<f64>; 3] = [path.inertial_number, path.strain_rate, path.restitution];
    let _: [Option<f64>; 3] = [path.rolling_friction, path.twisting_friction, path.wall_friction];
    let _ = |model: Model, contact: Contact| -> (f64, [f64; 3]) { (model.restitution, contact.torque) };
    let _ = |flow: SteadyFlow| [flow.steady_stress_ratio, flow.steady_packing_fraction, flow.steady_temperature];
    let _ = |analysis: Analysis| -> Vec<MaterialContacts> { analysis.material_pairs };
    let _ = |options: StepOptions| -> Option<Hold> { options.hold };
    let _: fn(&Record, &Config, &[u32]) -> Result<Record> = Record::with_materials;
    let _: fn(&Record, f64) -> Result<Record> = Record::with_gravity;
    let _: fn(Space) -> Result<Space> = Space::with_tube;
    let _: fn(&Space) -> Option<f64> = Space::tube_diameter;
    let _: fn(&Packing) -> f64 = Packing::gravity;
    let _: fn(&Packing) -> Option<f64> = Packing::bed_height;
    let _: fn(&mut Simulation) -> Result<[[f64; 3]; 3]> = Simulation::whole_stress;
    let _: fn(&mut Simulation) -> Result<f64> = Simulation::granular_temperature;
    let _ = |record: &Record| -> Result<Vec<Message>> { save_lammps_script("in", "grains.data", record) };
}

fn structure(record: &Record, options: MeasureOptions, voxel_options: VoxelOptions, analysis: Analysis) -> Result<()> {
    let go_on = |_: Event| ControlFlow::Continue(());
    let _ = [Quantity::Voronoi, Quantity::BondOrder, Quantity::StructureFactor, Quantity::Gaps, Quantity::Profile];
    let _ = [Quantity::ForceDistribution, Quantity::PairCorrelation];
    let found: Measurement = measure(record, Quantity::Gaps, &options, go_on)?;
    let _: (Option<&[f64]>, Option<f64>) = (found.column("gap"), found.figure("mean_q6"));
    found.save("gaps.csv")?;
    let _: [Option<f64>; 3] = [options.reach, options.largest_k, options.largest_gap];
    let _: (Option<usize>, Option<ProfileAxis>) = (options.bins, options.axis);
    let _: [bool; 2] = [options.log_bins, options.by_pair];
    let _: Voxels = voxelize(record, &voxel_options, go_on)?;
    let _: f64 = save_voxels("block.npy", record, &voxel_options, go_on)?.porosity;
    let _: (f64, bool, bool) = (voxel_options.size, voxel_options.fraction, voxel_options.types);
    let _: f64 = analysis.specific_surface;
    Ok(())
}

fn glasses(config: Config, steps: StepOptions, deformed: Deformed, event: PlasticEvent) -> Result<()> {
    let _ = (Protocol::Swap, Distribution::Power);
    let _: f64 = Law::Harmonic.with_exponent(2.5)?.energy_exponent();
    let _: (Option<f64>, Option<f64>, Option<u32>) = (config.exponent, config.size_exponent, config.swap_rounds);
    let _: (f64, bool, u64) = (steps.temperature, steps.overdamped, steps.seed);
    let mut simulation = Simulation::load("state.npz", &SimulationOptions::default())?;
    simulation.save("state.npz")?;
    let _: (Space, f64) = (simulation.space()?, simulation.time_step()?);
    let _: bool = Deformation::default().until_limit_cycle;
    let _: (Option<Vec<PlasticEvent>>, Option<PathBuf>) = (deformed.events, deformed.events_table);
    let _: [Option<u64>; 3] = [deformed.period, Some(event.increment), Some(event.cycle)];
    let _: [f64; 4] = [event.strain, event.energy_drop, event.stress_drop, event.participation];
    Ok(())
}
