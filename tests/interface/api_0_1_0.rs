//! The Rust interface of release 0.1.0, as a program that uses all of it. The test is that it compiles.
//!
//! It never changes. A later release adds a file for what it adds.
#![allow(dead_code, unused_variables, clippy::type_complexity)]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use grainpack::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

fn functions() {
    let _: fn() -> Vec<Adapter> = adapters;
    let _: fn(&Record) -> Result<Analysis> = analyze;
    let _: fn(&Packing, &CleanOptions) -> Result<Backbone> = clean_rats;
    let _: fn(&Packing) -> Result<Vec<Contact>> = contacts;
    let _: fn(&Packing, usize) -> Result<Histogram> = force_distribution;
    fn _jam(a: &Config, b: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
        jam(a, b)
    }
    fn _load(a: impl AsRef<Path>, b: &ReadOptions) -> Result<Loaded> {
        load(a, b)
    }
    fn _pack(a: &Config, b: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
        pack(a, b)
    }
    let _: fn(&Packing, Option<f64>, usize) -> Result<Histogram> = pair_correlation;
    fn _relax(a: &Record, b: &RelaxOptions, c: impl FnMut(Event) -> ControlFlow<()>) -> Result<Packed> {
        relax(a, b, c)
    }
    fn _save(a: impl AsRef<Path>, b: &Record) -> Result<Vec<String>> {
        save(a, b)
    }
    fn _save_contacts(a: impl AsRef<Path>, b: &[Contact], c: bool) -> Result<()> {
        save_contacts(a, b, c)
    }
    let _: fn(&Record, &[usize]) -> Result<Record> = tile;
    let _: fn(&Record, Option<f64>) -> Result<Verdict> = verify;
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
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Analysis>();
    let _: Summary = it.summary;
    let _: usize = it.contacts;
    let _: Vec<u32> = it.coordination;
    let _: f64 = it.coord_avg;
    let _: u32 = it.coord_min;
    let _: u32 = it.coord_max;
    let _: usize = it.n_rattlers;
    let _: f64 = it.rattler_fraction;
    let _: [[f64; 3]; 3] = it.fabric;
    let _: Vec<f64> = it.fabric_eigenvalues;
    let _: Vec<[f64; 3]> = it.fabric_axes;
    let _: f64 = it.fabric_anisotropy;
    let _: [[f64; 3]; 3] = it.stress;
}

fn backbone_type(it: Backbone) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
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
    fn implements<
        T: Clone
            + Copy
            + Debug
            + Default
            + PartialEq
            + Eq
            + Serialize
            + Display
            + FromStr
            + DeserializeOwned
            + Send
            + Sync,
    >() {
    }
    implements::<Backend>();
    let _ = Backend::Auto;
    let _ = Backend::Gpu;
    let _ = Backend::Cpu;
}

fn cadence_type(it: Cadence) {
    fn implements<T: Clone + Copy + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<Cadence>();
    let _: u64 = it.interval;
}

fn clean_options_type(it: CleanOptions) {
    fn implements<T: Clone + Copy + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<CleanOptions>();
    let _: Option<u32> = it.min_contacts;
    let _: f64 = it.gap;
}

fn config_type(it: Config) {
    fn implements<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Default + Send + Sync>() {}
    implements::<Config>();
    let _: usize = it.n;
    let _: usize = it.dim;
    let _: Option<f64> = it.pressure;
    let _: Option<f64> = it.virial_pressure;
    let _: u64 = it.seed;
    let _: f64 = it.stiffness;
    let _: f64 = it.diameter;
    let _: f64 = it.size_ratio;
    let _: Distribution = it.distribution;
    let _: f64 = it.number_fraction;
    let _: f64 = it.polydispersity;
    let _: Option<Vec<f64>> = it.diameters;
    let _: Option<PathBuf> = it.diameters_file;
    let _: Option<Vec<f64>> = it.aspect;
    let _: [bool; 3] = it.walls;
    let _: FixedSides = it.fixed_sides;
    let _: bool = it.independent_sides;
    let _: f64 = it.mass;
    let _: bool = it.mass_by_volume;
    let _: Law = it.law;
    let _: f64 = it.friction;
    let _: f64 = it.kt_ratio;
    let _: bool = it.mindlin;
    let _: f64 = it.gamma_normal;
    let _: f64 = it.gamma_tangential;
    let _: bool = it.save_friction_state;
    let _: Option<Protocol> = it.protocol;
    let _: bool = it.descent;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: PathBuf = it.out;
    let _: bool = it.force;
    let _: f64 = it.checkpoint_seconds;
    let _: bool = it.plot;
    let _: bool = it.animation;
    let _: Option<Vec<usize>> = it.tile;
    let _: bool = it.eig;
    let _: bool = it.unstressed;
    let _: ContactAnalysis = it.contact_analysis;
    let _: Cadence = it.thermo;
    let _: Cadence = it.trajectory;
    fn _from_file(a: impl AsRef<Path>) -> Result<Config> {
        Config::from_file(a)
    }
    let _: fn(&Config) -> String = Config::file_name;
}

fn contact_type(it: Contact) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Send + Sync>() {}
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
    fn implements<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Default + Send + Sync>() {}
    implements::<ContactAnalysis>();
    let _: u64 = it.interval;
    let _: bool = it.coordination;
    let _: bool = it.rattlers;
    let _: bool = it.fabric_tensor;
    let _: String = it.file_prefix;
}

fn damped_modes_type(it: DampedModes) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<DampedModes>();
    let _: f64 = it.gamma;
    let _: Vec<f64> = it.re;
    let _: Vec<f64> = it.im;
    let _: Option<[Vec<f64>; 2]> = it.vectors;
}

fn density_of_states_type(it: DensityOfStates) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<DensityOfStates>();
    let _: Vec<f64> = it.omega;
    let _: Vec<f64> = it.density;
    let _: Vec<f64> = it.error;
    let _: f64 = it.plateau;
    let _: Option<f64> = it.omega_star;
}

fn distribution_type(it: Distribution) {
    fn implements<
        T: Clone
            + Copy
            + Debug
            + Default
            + PartialEq
            + Eq
            + Serialize
            + Display
            + FromStr
            + DeserializeOwned
            + Send
            + Sync,
    >() {
    }
    implements::<Distribution>();
    let _ = Distribution::Binary;
    let _ = Distribution::Uniform;
    let _ = Distribution::Lognormal;
}

fn elastic_tensor_type(it: ElasticTensor) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<ElasticTensor>();
    let _: fn(&ElasticTensor, [usize; 4]) -> f64 = ElasticTensor::get;
    let _: fn(&ElasticTensor) -> Vec<(String, f64)> = ElasticTensor::components;
}

fn error_type(it: Error) {
    fn implements<T: Debug + std::error::Error + Send + Sync>() {}
    implements::<Error>();
    let _: fn(String) -> Error = Error::Input;
    if let Error::Io { action, path, cause, .. } = &it {
        let _: (&&'static str, &PathBuf, &std::io::Error) = (action, path, cause);
    }
    let _: fn(String) -> Error = Error::Device;
    if let Error::NotConverged { steps, reason, .. } = &it {
        let _: (&u64, &String) = (steps, reason);
    }
    if let Error::Cancelled { steps, .. } = &it {
        let _: &u64 = steps;
    }
}

fn event_type(it: Event) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Event>();
    let _: fn(String) -> Event = Event::Notice;
    let _: fn(String) -> Event = Event::Warning;
    let _: fn(Progress) -> Event = Event::Progress;
    if let Event::Jobs { done, total, .. } = &it {
        let _: (&usize, &usize) = (done, total);
    }
}

fn fixed_sides_type(it: FixedSides) {
    fn implements<T: Clone + Copy + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync>() {}
    implements::<FixedSides>();
    let _: Option<f64> = it.x;
    let _: Option<f64> = it.y;
    let _: Option<f64> = it.z;
}

fn friction_type(it: Friction) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Friction>();
    let _: f64 = it.coefficient;
    let _: Tangential = it.tangential;
    let _: fn(f64, f64) -> Friction = Friction::new;
}

fn histogram_type(it: Histogram) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Histogram>();
    let _: [&'static str; 2] = it.names;
    let _: Vec<f64> = it.centres;
    let _: Vec<f64> = it.values;
    fn _save(a: &Histogram, b: impl AsRef<Path>) -> Result<()> {
        Histogram::save(a, b)
    }
}

fn law_type(it: Law) {
    fn implements<
        T: Clone
            + Copy
            + Debug
            + Default
            + PartialEq
            + Eq
            + Hash
            + Serialize
            + Display
            + FromStr
            + DeserializeOwned
            + Send
            + Sync,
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
    let _: Vec<String> = it.warnings;
}

fn model_type(it: Model) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Model>();
    let _: Law = it.law;
    let _: f64 = it.stiffness;
    let _: Option<Friction> = it.friction;
    let _: fn(Law, f64) -> Model = Model::new;
}

fn modes_type(it: Modes) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Modes>();
    let _: Vec<f64> = it.omega_squared;
    let _: Vec<f64> = it.vectors;
    let _: Vec<f64> = it.participation;
    let _: Vec<f64> = it.residuals;
    let _: usize = it.n_zero;
    let _: usize = it.n_negative;
    let _: &'static str = it.solver;
}

fn moduli_type(it: Moduli) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Moduli>();
    let _: ElasticTensor = it.tensor;
    let _: ElasticTensor = it.affine;
    let _: ElasticTensor = it.non_affine;
    let _: f64 = it.bulk;
    let _: f64 = it.shear;
    let _: Option<f64> = it.longitudinal_speed;
    let _: Option<f64> = it.transverse_speed;
    let _: bool = it.stable;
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
    let _: u64 = it.steps;
    let _: u64 = it.resumed_from_step;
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
}

fn progress_type(it: Progress) {
    fn implements<T: Clone + Copy + Debug + Send + Sync>() {}
    implements::<Progress>();
    let _: &'static str = it.phase;
    let _: u64 = it.steps;
    let _: f64 = it.pressure_ratio;
    let _: f64 = it.residual;
    let _: f64 = it.tolerance;
}

fn protocol_type(it: Protocol) {
    fn implements<
        T: Clone + Copy + Debug + PartialEq + Eq + Serialize + Display + FromStr + DeserializeOwned + Send + Sync,
    >() {
    }
    implements::<Protocol>();
    let _ = Protocol::Quench;
    let _ = Protocol::Verlet;
}

fn read_options_type(it: ReadOptions) {
    fn implements<T: Clone + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<ReadOptions>();
    let _: Option<Vec<f64>> = it.sides;
    let _: Option<[bool; 3]> = it.walls;
    let _: Option<Law> = it.law;
    let _: Option<f64> = it.stiffness;
    let _: Option<f64> = it.friction;
    let _: Option<Vec<String>> = it.columns;
    let _: Option<usize> = it.frame;
}

fn record_type(it: Record) {
    fn implements<T: Clone + Debug + PartialEq + From<Packing> + Send + Sync>() {}
    implements::<Record>();
    let _: Packing = it.packing;
    let _: Option<Target> = it.target;
    let _: Option<f64> = it.tolerance;
    let _: Option<u32> = it.min_contacts;
    let _: f64 = it.mass;
    let _: bool = it.mass_by_volume;
    let _: fn(&Record, &CleanOptions) -> Result<(Record, Backbone)> = Record::cleaned;
}

fn relax_options_type(it: RelaxOptions) {
    fn implements<T: Clone + Debug + PartialEq + Default + Send + Sync>() {}
    implements::<RelaxOptions>();
    let _: Option<Target> = it.target;
    let _: Option<Protocol> = it.protocol;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: Option<PathBuf> = it.out;
    let _: f64 = it.checkpoint_seconds;
}

fn space_type(it: Space) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Space>();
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

fn summary_type(it: Summary) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Serialize + Send + Sync>() {}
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

fn tangential_type(it: Tangential) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Tangential>();
    let _: fn(f64) -> Tangential = Tangential::Constant;
    let _: fn(f64) -> Tangential = Tangential::Mindlin;
}

fn target_type(it: Target) {
    fn implements<T: Clone + Copy + Debug + PartialEq + Send + Sync>() {}
    implements::<Target>();
    let _: fn(f64) -> Target = Target::Pressure;
    let _: fn(f64) -> Target = Target::VirialPressure;
}

fn verdict_type(it: Verdict) {
    fn implements<T: Clone + Debug + PartialEq + Send + Sync>() {}
    implements::<Verdict>();
    let _: Summary = it.summary;
    let _: f64 = it.tolerance;
    let _: Vec<String> = it.failures;
}

fn vibration_options_type(it: VibrationOptions) {
    fn implements<T: Clone + Copy + Debug + Default + PartialEq + Send + Sync>() {}
    implements::<VibrationOptions>();
    let _: bool = it.unstressed;
    let _: bool = it.free_sliding;
    let _: bool = it.grane_walls;
}

fn vibrations_type(it: Vibrations) {
    fn implements<T: Clone + Debug + Send + Sync>() {}
    implements::<Vibrations>();
    fn _save_matrices(a: &Vibrations, b: impl AsRef<Path>, c: &SparseMatrix) -> Result<Vec<PathBuf>> {
        Vibrations::save_matrices(a, b, c)
    }
    fn _save_spectra(a: &Vibrations, b: impl AsRef<Path>, c: &Spectra) -> Result<Vec<PathBuf>> {
        Vibrations::save_spectra(a, b, c)
    }
    let _: fn(&Vibrations, f64, Option<f64>, bool) -> Result<DampedModes> = Vibrations::damped_modes;
    let _: fn(&Vibrations, usize) -> Result<DensityOfStates> = Vibrations::density_of_states;
    let _: fn(&Record, &VibrationOptions) -> Result<Vibrations> = Vibrations::new;
    let _: fn(&Vibrations) -> &[String] = Vibrations::warnings;
    let _: fn(&Vibrations) -> &[usize] = Vibrations::grains;
    let _: fn(&Vibrations) -> &VibrationOptions = Vibrations::options;
    let _: fn(&Vibrations) -> &SparseMatrix = Vibrations::hessian;
    let _: fn(&Vibrations) -> &[f64] = Vibrations::masses;
    let _: fn(&Vibrations, f64, Option<f64>) -> Result<SparseMatrix> = Vibrations::damping;
    let _: fn(&Vibrations) -> Result<Modes> = Vibrations::modes;
    let _: fn(&Vibrations, usize) -> Result<Modes> = Vibrations::lowest_modes;
    let _: fn(&Vibrations) -> Result<Moduli> = Vibrations::moduli;
}
