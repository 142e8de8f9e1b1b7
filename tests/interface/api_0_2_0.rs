//! What release 0.2.0 adds to the Rust interface, as a program that uses all of it. The test is that it compiles.
//!
//! It never changes.
#![allow(dead_code, unused_variables, clippy::type_complexity)]

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use grainpack::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

fn functions() {
    let _: fn(&Record, &Record) -> Result<Comparison> = compare;
    let _: fn(&Packing) -> Grading = grading;
    let _: fn(&Record, f64) -> Result<Shrunk> = without_overlap;
    fn _deform(a: &Record, b: &DeformOptions, c: impl FnMut(Event) -> ControlFlow<()>) -> Result<Deformed> {
        deform(a, b, c)
    }
    fn _check_adapter(a: usize, b: impl FnMut(Event) -> ControlFlow<()>) -> Result<Vec<Check>> {
        check_adapter(a, b)
    }
    fn _sweep(a: impl AsRef<Path>, b: &SweepOptions, c: impl FnMut(Event) -> ControlFlow<()>) -> Result<Swept> {
        sweep(a, b, c)
    }
    fn _sweep_jobs(a: impl AsRef<Path>, b: &SweepOptions) -> Result<Vec<SweepJob>> {
        sweep_jobs(a, b)
    }
}

fn analysis_type(it: Analysis) {
    fn has<T: Serialize + Send>() {}
    has::<Analysis>();
    let _: usize = it.n_outside_backbone;
}

fn axes_type(it: Axes) {
    fn has<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send>() {}
    has::<Axes>();
    let _: Option<String> = it.x_label;
    let _: Option<String> = it.y_label;
    let _: Option<[f64; 2]> = it.x_range;
    let _: Option<[f64; 2]> = it.y_range;
    let _: bool = it.log_x;
    let _: bool = it.log_y;
}

fn backbone_type(it: Backbone) {
    fn has<T: Serialize + Send>() {}
    has::<Backbone>();
}

fn balance_options_type(it: BalanceOptions) {
    fn has<T: Clone + Copy + Debug + PartialEq + Send>() {}
    has::<BalanceOptions>();
    let _: Option<Target> = it.target;
    let _: Option<f64> = it.tol;
    let _: u64 = it.max_steps;
}

fn balanced_type(it: Balanced) {
    fn has<T: Clone + Copy + Debug + PartialEq + Serialize + Send>() {}
    has::<Balanced>();
    let _: u64 = it.steps;
    let _: f64 = it.residual;
    let _: f64 = it.tolerance;
}

fn check_type(it: Check) {
    fn has<T: Clone + Debug + Serialize + Send>() {}
    has::<Check>();
    let _: String = it.name;
    let _: Option<String> = it.failure;
}

fn clean_options_type(it: CleanOptions) {
    fn has<T: Send>() {}
    has::<CleanOptions>();
    let _: f64 = it.min_force;
}

fn colouring_type(it: Colouring) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Eq + Send>() {}
    has::<Colouring>();
    let _ = matches!(it, Colouring::Size);
    let _ = matches!(it, Colouring::Coordination);
    let _ = matches!(it, Colouring::Pressure);
}

fn comparison_type(it: Comparison) {
    fn has<T: Clone + Debug + PartialEq + Serialize + Send>() {}
    has::<Comparison>();
    let _: Vec<[f64; 3]> = it.nonaffine;
    let _: f64 = it.nonaffine_rms;
    let _: Vec<bool> = it.backbone;
    let _: Vec<f64> = it.d2min;
    let _: Vec<[usize; 2]> = it.contacts_made;
    let _: Vec<[usize; 2]> = it.contacts_broken;
    fn _save(a: &Comparison, b: impl AsRef<Path>) -> Result<[PathBuf; 2]> {
        Comparison::save(a, b)
    }
}

fn complex_moduli_type(it: ComplexModuli) {
    fn has<T: Clone + Debug + PartialEq + Serialize + Send>() {}
    has::<ComplexModuli>();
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
    fn has<T: Send>() {}
    has::<Config>();
    let _: Option<f64> = it.packing_fraction;
    let _: Option<f64> = it.youngs_modulus;
    let _: Option<f64> = it.poisson_ratio;
    let _: Option<f64> = it.density;
    let _: Option<PathBuf> = it.sieve;
    let _: Option<Vec<Vec<f64>>> = it.sieve_curve;
    let _: bool = it.shear_stabilized;
    let _: OutputFormat = it.format;
    let _: bool = it.no_overlap;
    let _: f64 = it.gap;
    let _: Deformation = it.deform;
}

fn contact_type(it: Contact) {
    fn has<T: Serialize + Send>() {}
    has::<Contact>();
}

fn damped_modes_type(it: DampedModes) {
    fn has<T: Serialize + Send>() {}
    has::<DampedModes>();
}

fn deform_options_type(it: DeformOptions) {
    fn has<T: Clone + Debug + PartialEq + Send>() {}
    has::<DeformOptions>();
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
    fn has<T: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send>() {}
    has::<Deformation>();
    let _: Option<f64> = it.shear;
    let _: Option<f64> = it.axial;
    let _: Option<Vec<f64>> = it.pressures;
    let _: Option<Vec<f64>> = it.virial_pressures;
    let _: Option<f64> = it.step;
    let _: Option<Hold> = it.hold;
    let _: Option<u32> = it.cycles;
    let _: Option<u64> = it.keep_every;
    let _: Option<f64> = it.friction;
}

fn deformed_type(it: Deformed) {
    fn has<T: Clone + Debug + Send>() {}
    has::<Deformed>();
    let _: Packed = it.last;
    let _: Vec<String> = it.columns;
    let _: Vec<Vec<f64>> = it.rows;
    let _: Option<PathBuf> = it.table;
}

fn density_of_states_type(it: DensityOfStates) {
    fn has<T: Serialize + Send>() {}
    has::<DensityOfStates>();
    let _: Backend = it.backend;
}

fn event_type(it: Event) {
    fn has<T: Send>() {}
    has::<Event>();
    let _ = matches!(it, Event::Solving { .. });
}

fn far_end_type(it: FarEnd) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Eq + Serialize + Send>() {}
    has::<FarEnd>();
    let _ = matches!(it, FarEnd::Absorbing);
    let _ = matches!(it, FarEnd::Pinned);
}

fn figure_type(it: Figure) {
    fn has<T: Send>() {}
    has::<Figure>();
    let _: fn(&Figure) -> &[Series] = Figure::series;
    let _: fn(&Figure) -> &[String] = Figure::warnings;
    fn _save_series(a: &Figure, b: impl AsRef<Path>) -> Result<()> {
        Figure::save_series(a, b)
    }
    fn _save(a: &Figure, b: impl AsRef<Path>, c: Option<u32>) -> Result<()> {
        Figure::save(a, b, c)
    }
    let _: fn(&Figure, Option<u32>) -> Result<Vec<u8>> = Figure::to_png;
    let _: fn(&Record, &PictureOptions) -> Result<Figure> = Figure::of_packing;
    let _: fn(&Record, &Record, &PictureOptions) -> Result<Figure> = Figure::of_change;
    fn _of_table(a: impl AsRef<Path>, b: &TableOptions) -> Result<Figure> {
        Figure::of_table(a, b)
    }
    let _: fn(&[Wave], &TableOptions) -> Result<Figure> = Figure::of_waves;
    let _: fn(&[Wave], &TableOptions) -> Result<Figure> = Figure::of_wave_profiles;
    let _: fn(&Record, &Vibrations, &Wave, Polarization, &PictureOptions) -> Result<Figure> = Figure::of_wave_field;
}

fn grading_type(it: Grading) {
    fn has<T: Clone + Copy + Debug + PartialEq + Serialize + Send>() {}
    has::<Grading>();
    let _: f64 = it.d10;
    let _: f64 = it.d50;
    let _: f64 = it.d60;
    let _: f64 = it.porosity;
    let _: f64 = it.void_ratio;
}

fn histogram_type(it: Histogram) {
    fn has<T: Serialize + Send>() {}
    has::<Histogram>();
}

fn hold_type(it: Hold) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Eq + Serialize + Send>() {}
    has::<Hold>();
    let _ = matches!(it, Hold::Volume);
    let _ = matches!(it, Hold::Pressure);
    let _ = matches!(it, Hold::Lateral);
}

fn loaded_type(it: Loaded) {
    fn has<T: Send>() {}
    has::<Loaded>();
    let _: Reading = it.reading;
}

fn method_type(it: Method) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Eq + Send>() {}
    has::<Method>();
    let _ = matches!(it, Method::Auto);
    let _ = matches!(it, Method::Direct);
    let _ = matches!(it, Method::Iterative);
}

fn modes_type(it: Modes) {
    fn has<T: Serialize + Send>() {}
    has::<Modes>();
    let _: Backend = it.backend;
}

fn moduli_type(it: Moduli) {
    fn has<T: Serialize + Send>() {}
    has::<Moduli>();
    let _: Vec<f64> = it.shear_moduli;
    let _: Option<bool> = it.shear_stable;
    let _: Vec<String> = it.warnings;
    let _: &'static str = it.solver;
    let _: Backend = it.backend;
}

fn oscillation_type(it: Oscillation) {
    fn has<T: Clone + Debug + Default + PartialEq + Send>() {}
    has::<Oscillation>();
    let _: Vec<f64> = it.omega;
    let _: Vec<f64> = it.damping;
    let _: Option<f64> = it.damping_tangential;
    let _: Option<usize> = it.threads;
    let _: fn(&[f64], &[f64]) -> Oscillation = Oscillation::new;
}

fn output_format_type(it: OutputFormat) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Eq + Serialize + Send>() {}
    has::<OutputFormat>();
    let _ = matches!(it, OutputFormat::Mat);
    let _ = matches!(it, OutputFormat::Npz);
}

fn packed_type(it: Packed) {
    fn has<T: Send>() {}
    has::<Packed>();
    let _: Option<String> = it.adapter;
}

fn packing_type(it: Packing) {
    fn has<T: Send>() {}
    has::<Packing>();
    let _: fn(Packing, &[([usize; 2], [f64; 3])]) -> Result<Packing> = Packing::with_springs;
}

fn picture_kind_type(it: PictureKind) {
    fn has<T: Clone + Copy + Debug + PartialEq + Eq + Send>() {}
    has::<PictureKind>();
    let _ = matches!(it, PictureKind::Packing);
    let _ = matches!(it, PictureKind::Chains);
    let _ = matches!(it, PictureKind::Mode);
    let _ = matches!(it, PictureKind::Dos);
    let _ = matches!(it, PictureKind::Normals);
    let _ = matches!(it, PictureKind::PairCorrelation);
    let _ = matches!(it, PictureKind::ForceDistribution);
}

fn picture_options_type(it: PictureOptions) {
    fn has<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send>() {}
    has::<PictureOptions>();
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
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Eq + Serialize + Send>() {}
    has::<Polarization>();
    let _ = matches!(it, Polarization::X);
    let _ = matches!(it, Polarization::Y);
    let _ = matches!(it, Polarization::Z);
}

fn profile_type(it: Profile) {
    fn has<T: Clone + Debug + Default + PartialEq + Serialize + Send>() {}
    has::<Profile>();
    let _: Vec<f64> = it.x;
    let _: Vec<f64> = it.amplitude;
    let _: Vec<f64> = it.phase;
}

fn progress_type(it: Progress) {
    fn has<T: Send>() {}
    has::<Progress>();
    let _: Option<[u64; 2]> = it.increment;
}

fn protocol_type(it: Protocol) {
    fn has<T: Send>() {}
    has::<Protocol>();
    let _ = matches!(it, Protocol::Anneal);
}

fn read_options_type(it: ReadOptions) {
    fn has<T: Send>() {}
    has::<ReadOptions>();
    let _: Option<Vec<f64>> = it.tilt;
    let _: Option<usize> = it.dim;
    let _: Option<Vec<f64>> = it.origin;
    let _: Option<f64> = it.diameter;
    let _: usize = it.skip_rows;
    let _: Option<f64> = it.youngs_modulus;
    let _: Option<f64> = it.poisson_ratio;
    let _: Option<f64> = it.mass;
    let _: bool = it.mass_by_volume;
    let _: Option<f64> = it.density;
}

fn record_type(it: Record) {
    fn has<T: Send>() {}
    has::<Record>();
    let _: [bool; 3] = it.fixed_axes;
    let _: bool = it.independent_sides;
    let _: bool = it.shear_stabilized;
    let _: fn(&Record) -> bool = Record::is_unjammed;
    fn _grain_masses(a: &Record) -> impl Iterator<Item = f64> {
        Record::grain_masses(a)
    }
    let _: fn(Record, &[f64]) -> Result<Record> = Record::with_masses;
}

fn relax_options_type(it: RelaxOptions) {
    fn has<T: Send>() {}
    has::<RelaxOptions>();
    let _: Option<f64> = it.packing_fraction;
    let _: bool = it.force;
    let _: Option<FixedSides> = it.fixed_sides;
    let _: Option<Vec<f64>> = it.aspect;
    let _: bool = it.independent_sides;
    let _: bool = it.shear_stabilized;
    let _: f64 = it.gamma_normal;
    let _: f64 = it.gamma_tangential;
}

fn series_type(it: Series) {
    fn has<T: Clone + Debug + PartialEq + Serialize + Send>() {}
    has::<Series>();
    let _: String = it.name;
    let _: [String; 2] = it.labels;
    let _: Vec<[f64; 3]> = it.points;
}

fn shrunk_type(it: Shrunk) {
    fn has<T: Clone + Debug + Send>() {}
    has::<Shrunk>();
    let _: Record = it.record;
    let _: f64 = it.factor;
}

fn simulation_type(it: Simulation) {
    fn has<T: Send>() {}
    has::<Simulation>();
    let _: fn(&Record, &SimulationOptions) -> Result<Simulation> = Simulation::new;
    let _: fn(&Simulation) -> Backend = Simulation::backend;
    let _: fn(&Simulation) -> &[String] = Simulation::warnings;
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
    fn _relax(a: &mut Simulation, b: &BalanceOptions, c: impl FnMut(Event) -> ControlFlow<()>) -> Result<Balanced> {
        Simulation::relax(a, b, c)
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
}

fn simulation_options_type(it: SimulationOptions) {
    fn has<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send>() {}
    has::<SimulationOptions>();
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
}

fn solver_options_type(it: SolverOptions) {
    fn has<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send>() {}
    has::<SolverOptions>();
    let _: Method = it.method;
    let _: Backend = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
}

fn space_type(it: Space) {
    fn has<T: Send>() {}
    has::<Space>();
    let _: fn(Space, &[f64]) -> Result<Space> = Space::with_tilt;
    let _: fn(&Space) -> &[f64] = Space::tilt;
}

fn step_options_type(it: StepOptions) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + Send>() {}
    has::<StepOptions>();
    let _: Option<f64> = it.time_step;
    let _: f64 = it.drag;
    let _: f64 = it.damping;
    let _: Option<f64> = it.damping_tangential;
    let _: [[f64; 3]; 3] = it.strain_rate;
}

fn sweep_job_type(it: SweepJob) {
    fn has<T: Clone + Debug + PartialEq + Serialize + Send>() {}
    has::<SweepJob>();
    let _: String = it.file;
    let _: bool = it.exists;
    let _: Option<String> = it.problem;
}

fn sweep_options_type(it: SweepOptions) {
    fn has<T: Clone + Debug + Default + PartialEq + Send>() {}
    has::<SweepOptions>();
    let _: Option<PathBuf> = it.out;
    let _: bool = it.force;
    let _: Option<Backend> = it.backend;
    let _: Option<String> = it.adapter;
    let _: Option<usize> = it.threads;
    let _: Option<[usize; 2]> = it.shard;
    let _: bool = it.merge;
}

fn swept_type(it: Swept) {
    fn has<T: Clone + Debug + PartialEq + Serialize + Send>() {}
    has::<Swept>();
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
    fn has<T: Clone + Debug + Default + PartialEq + DeserializeOwned + Send>() {}
    has::<TableOptions>();
    let _: Option<[String; 2]> = it.columns;
    let _: Option<Vec<String>> = it.by;
    let _: Option<String> = it.title;
    let _: Axes = it.axes;
}

fn verdict_type(it: Verdict) {
    fn has<T: Serialize + Send>() {}
    has::<Verdict>();
}

fn vibration_options_type(it: VibrationOptions) {
    fn has<T: Send>() {}
    has::<VibrationOptions>();
    let _: f64 = it.min_force;
}

fn vibrations_type(it: Vibrations) {
    fn has<T: Send>() {}
    has::<Vibrations>();
    fn _save_waves(a: &Vibrations, b: impl AsRef<Path>, c: &[Wave]) -> Result<()> {
        Vibrations::save_waves(a, b, c)
    }
    fn _save_complex_moduli(a: &Vibrations, b: impl AsRef<Path>, c: &[ComplexModuli]) -> Result<()> {
        Vibrations::save_complex_moduli(a, b, c)
    }
    fn _complex_moduli(
        a: &Vibrations,
        b: &Oscillation,
        c: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<ComplexModuli>> {
        Vibrations::complex_moduli(a, b, c)
    }
    fn _density_of_states_with(
        a: &Vibrations,
        b: usize,
        c: &SolverOptions,
        d: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<DensityOfStates> {
        Vibrations::density_of_states_with(a, b, c, d)
    }
    fn _lowest_modes_with(
        a: &Vibrations,
        b: usize,
        c: &SolverOptions,
        d: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Modes> {
        Vibrations::lowest_modes_with(a, b, c, d)
    }
    fn _moduli_with(a: &Vibrations, b: &SolverOptions, c: impl FnMut(Event) -> ControlFlow<()>) -> Result<Moduli> {
        Vibrations::moduli_with(a, b, c)
    }
    fn _waves(
        a: &Vibrations,
        b: &Oscillation,
        c: &WaveOptions,
        d: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<Wave>> {
        Vibrations::waves(a, b, c, d)
    }
}

fn wave_type(it: Wave) {
    fn has<T: Clone + Debug + PartialEq + Serialize + Send>() {}
    has::<Wave>();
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
    let _: Vec<String> = it.warnings;
    let _: Profile = it.profile;
    let _: Option<[Vec<f64>; 2]> = it.field;
}

fn wave_options_type(it: WaveOptions) {
    fn has<T: Clone + Copy + Debug + Default + PartialEq + DeserializeOwned + Send>() {}
    has::<WaveOptions>();
    let _: Polarization = it.polarization;
    let _: FarEnd = it.far_end;
    let _: bool = it.keep_fields;
}
