//! What only the GPU engine can get wrong: layouts, portability, limits and a lost device.

use std::mem::offset_of;

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::layout::{Axis, Grain, Grid, Observables, PairConstants, Strides, Sums};
use super::*;
use crate::engine::conjugate::Update;
use crate::engine::tests::{at_rest, gas, plain};
use crate::engine::{Backend, Opened, Pool, Stepper};
use crate::model::contact::Law;

fn variants() -> impl Iterator<Item = Variant> {
    (0..16).flat_map(|bits| {
        // The powers share their code, so they take turns.
        let power = Law::every()[3 + bits % 4];
        [Law::Hooke, Law::Hertz, Law::Harmonic, power].map(|law| Variant {
            noise: bits & 10 != 10 && bits % 3 == 0,
            dim: 2 + bits % 2,
            law,
            friction: bits & 2 != 0,
            walls: bits & 4 != 0,
            shear: bits & 8 != 0,
            external_forces: bits & 8 != 0,
            scaled_masses: bits & 10 == 10,
            couples: bits & 6 == 6,
            restitution: bits & 4 != 0,
            types: if bits & 12 == 4 { 3 } else { 1 },
            tube: bits & 13 == 5,
        })
    })
}

/// The size of a WGSL struct, and the offsets of its members.
fn wgsl_layout(dim: usize, name: &str) -> (usize, Vec<(String, usize)>) {
    let source = Stage::FillSlots.source(Variant {
        dim,
        law: Law::Hooke,
        friction: true,
        walls: true,
        shear: true,
        external_forces: true,
        scaled_masses: true,
        noise: true,
        couples: true,
        restitution: true,
        types: 2,
        tube: dim == 3,
    });
    let module = naga::front::wgsl::parse_str(&source).unwrap();
    let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
    let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
    (*span as usize, members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize)).collect())
}

#[test]
fn rust_and_wgsl_layouts_agree() {
    macro_rules! compare {
        ($type:ident: $($field:ident)+) => {
            let offsets = vec![$((stringify!($field).to_owned(), offset_of!($type, $field))),+];
            assert_eq!(wgsl_layout(3, stringify!($type)), (size_of::<$type>(), offsets));
        };
    }
    compare!(Axis: side strain shrinks periodic);
    compare!(Grid: counts first_bucket cells_per_word buckets is_hashed largest_radius);
    compare!(Params: axes grids strain_rate time_step free_axes load scale grains drag normal_dashpot tangential_dashpot
        stop_free_grains independent strain_per_length skin largest_diameter wall_friction rolling_ratio
        twisting_ratio quantum lift margin neighbor_counters cursor_counters slice_counters history_stride rounds braking
        preconditioned mean_mass largest_mass bath_step bath_momentum bath_noise size_classes free_tilts
        shear_rate kick_time scale_shear speed_limit load_factors typical_strain stiffest_ratio has_lid is_physical
        counts_motion noise mobility padding tilts slides);
    compare!(Arguments: strain index next_strain current start length noise_key partner_bits shear next_shear);
    compare!(SearchLine: box_force step box_direction retreats shear_force shear_direction);
    compare!(Update: alpha rewind steer beta step noise);
    compare!(Control: line shear strain halt_at sums observables update steps_taken faults giants longest_list);
    compare!(Sums: virial pair_virial contacts force_sum work kinetic_energy net_force_squares largest_force_squared
        largest_torque_squared travel_squared shear_virial stiffness_virial);
    compare!(Observables: virial_x virial_y virial_z translational_energy low_walls potential_energy high_walls kinetic_energy);
    compare!(Grain: radius inverse_mass first_slot count_and_type);
    compare!(PairConstants: stiffness_digits stiffness_exponent stiffness friction tangential_constant tangential_ratio
        rolling twisting dashpot_factor);
    for dim in [2, 3] {
        let strides = Strides::with_history(dim, 2);
        let two = |first: &str, second: &str, offset| vec![(first.to_owned(), 0), (second.to_owned(), offset)];
        assert_eq!(wgsl_layout(dim, "Anchor"), (4 * strides.anchor, two("position", "radius", 8 * dim)));
        assert_eq!(wgsl_layout(dim, "History").0, 4 * strides.history);
        let (size, members) = wgsl_layout(dim, "SavedHistory");
        assert_eq!(size, 4 * strides.saved_history);
        assert_eq!(members.last(), Some(&("neighbor".to_owned(), 8 * dim)));
        assert_eq!(wgsl_layout(dim, "Slot").0, 4 * strides.slot);
    }
}

#[test]
fn every_shader_needs_no_feature_and_translates_to_metal_and_hlsl() {
    for (variant, stage) in variants().flat_map(|variant| Stage::ALL.iter().map(move |stage| (variant, stage))) {
        let module = naga::front::wgsl::parse_str(&stage.source(variant)).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
        let is_storage = |space| matches!(space, naga::AddressSpace::Storage { .. });
        let storage = module.global_variables.iter().filter(|(_, variable)| is_storage(variable.space)).count();
        assert!(storage as u32 <= wgpu::Limits::default().max_storage_buffers_per_shader_stage, "{stage:?}");
        // FXC, which DX12 falls back on, refuses to store to a local vector's component at a run-time index.
        let entries =
            module.entry_points.iter().enumerate().map(|(at, entry)| (&entry.function, info.get_entry_point(at)));
        for (function, types) in module.functions.iter().map(|(at, function)| (function, &info[at])).chain(entries) {
            let mut blocks = vec![&function.body];
            while let Some(block) = blocks.pop() {
                for statement in block {
                    match statement {
                        naga::Statement::Block(inner) => blocks.push(inner),
                        naga::Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
                        naga::Statement::Loop { body, continuing, .. } => blocks.extend([body, continuing]),
                        naga::Statement::Store { pointer, .. } => {
                            let is_indexed = matches!(function.expressions[*pointer], naga::Expression::Access { .. });
                            let target = types[*pointer].ty.inner_with(&module.types);
                            assert!(
                                !(is_indexed && matches!(target, naga::TypeInner::ValuePointer { .. })),
                                "{stage:?}"
                            );
                        }
                        _ => {}
                    }
                }
            }
        }
        let options = msl::Options { lang_version: (2, 0), ..Default::default() };
        let (_, translated) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(translated.entry_point_names.iter().all(|name| name.is_ok()), "{stage:?}");
        let mut text = String::new();
        let translated =
            hlsl::Writer::new(&mut text, &Default::default(), &Default::default()).write(&module, &info, None).unwrap();
        assert!(translated.entry_point_names.iter().all(|name| name.is_ok()), "{stage:?}");
    }
}

/// Khronos's front end is the HLSL compiler that installs on Linux. On Windows, the self-test meets Microsoft's.
#[cfg(target_os = "linux")]
#[test]
fn glslang_compiles_the_hlsl() {
    let folder = tempfile::tempdir().unwrap();
    // Between them, these have every line of every file.
    let variants = [(2, Law::Hooke, false, false), (3, Law::Hertz, true, true), (2, Law::Harmonic, true, true)];
    for ((dim, law, friction, walls), stage) in
        variants.into_iter().flat_map(|it| Stage::ALL.iter().map(move |stage| (it, stage)))
    {
        let module = naga::front::wgsl::parse_str(&stage.source(Variant {
            noise: walls,
            dim,
            law,
            friction,
            walls,
            couples: friction && dim == 3,
            restitution: friction,
            types: if friction { 2 } else { 1 },
            tube: walls && dim == 3,
            shear: walls,
            external_forces: walls,
            scaled_masses: friction && dim == 3,
        }))
        .unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
        let mut text = String::new();
        let translated =
            hlsl::Writer::new(&mut text, &Default::default(), &Default::default()).write(&module, &info, None).unwrap();
        let place = module.entry_points.iter().position(|entry| entry.name == stage.entry()).unwrap();
        // Microsoft's compilers cast 0 to an array, and glslang does not.
        for (width, count) in (2..=4).flat_map(|width| (1..=3).map(move |count| (width, count))) {
            let cast = format!("(float{width}[{count}])0;");
            let zeros = vec![format!("(float{width})0"); count].join(", ");
            text = text.replace(
                &format!("return {cast}"),
                &format!("float{width} zeros[{count}] = {{{zeros}}}; return zeros;"),
            );
            text = text.replace(&format!("= {cast}"), &format!("= {{{zeros}}};"));
        }

        std::fs::write(folder.path().join("stage.hlsl"), text).unwrap();
        let entry = translated.entry_point_names[place].as_ref().unwrap();
        let compiled = (std::process::Command::new("glslang").current_dir(&folder))
            .args(["-D", "-V", "-Od", "-S", "comp", "-e", entry, "stage.hlsl"])
            .output()
            .expect("scripts/test installs glslang");
        assert!(compiled.status.success(), "{stage:?}: {}", String::from_utf8_lossy(&compiled.stdout));
    }
}

fn with_buffers_of(bytes: u64, grains: usize) -> Result<Gpu> {
    let limits = wgpu::Limits { max_storage_buffer_binding_size: bytes, ..Default::default() };
    Gpu::new(Session::private(Choice::of(None).unwrap(), limits).unwrap(), grains, 2)
}

#[test]
fn low_limits_are_refused_with_what_fits() {
    let refusal = with_buffers_of(1 << 18, 10_000).err().unwrap().to_string();
    let most: usize = refusal.split("at most ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let mut gpu = with_buffers_of(1 << 18, most).unwrap();
    gpu.load(at_rest(gas(2, most, 0.3, 1.4, Law::Hooke)), 0.3).unwrap();
    assert!(matches!(gpu.advance(&plain(1e-3), 0, 10), Ok(Outcome::Done(_))));
    // A list that outgrows the estimate is an error too, never a shorter list.
    let crowded = gpu.load(at_rest(gas(2, most, 3.0, 1.4, Law::Hooke)), 0.3);
    assert!(crowded.unwrap_err().to_string().contains("as many grains"));
}

#[test]
fn a_lost_device_is_an_error() {
    let mut gpu = with_buffers_of(1 << 24, 100).unwrap();
    gpu.load(at_rest(gas(2, 100, 0.8, 1.4, Law::Hooke)), 0.3).unwrap();
    gpu.buffers.gpu.device().destroy();
    assert!(matches!(gpu.advance(&plain(0.01), 0, 100), Err(Error::Device(_))));
    assert!(matches!(gpu.snapshot(), Err(Error::Device(_))));
}

/// An engine, and what makes it lose its device.
pub(crate) fn losable(grains: usize) -> (Opened, impl Fn()) {
    let gpu = with_buffers_of(1 << 24, grains).unwrap();
    let device = gpu.buffers.gpu.device();
    (opened(gpu), move || device.destroy())
}

/// An engine in whose shaders the first text is replaced by the second.
pub(crate) fn damaged(grains: usize, dim: usize, damage: [&'static str; 2]) -> Opened {
    let mut session = Session::open(Choice::of(None).unwrap()).unwrap();
    session.damage = Some(damage);
    opened(Gpu::new(session, grains, dim).unwrap())
}

/// An engine whose buffers are too small for any list.
pub(crate) fn cramped() -> Opened {
    opened(with_buffers_of(1 << 11, 1).unwrap())
}

fn opened(gpu: Gpu) -> Opened {
    Opened {
        stepper: Stepper::new(Box::new(gpu)),
        pool: Pool::new(1).unwrap(),
        backend: Backend::Gpu,
        adapter: Some("a card".into()),
        description: String::new(),
        warnings: Vec::new(),
    }
}

#[test]
fn a_giant_keeps_submissions_short() {
    use super::buffers::submission_length;
    assert_eq!(submission_length(true, 100_000, 0), 24);
    assert_eq!(submission_length(false, 1 << 20, 0), 4);
    assert_eq!(submission_length(true, 100_000, 30_000), 2);
    assert_eq!(submission_length(true, 100_000, 200_000), 1);
}

#[test]
fn a_batch_keeps_to_its_budget_of_dispatches_and_transfers() {
    let mut gpu = with_buffers_of(1 << 24, 2000).unwrap();
    gpu.load(at_rest(crate::model::oracle::lattice(2, 30, 0.99)), 0.3).unwrap();
    for (motion, per_step) in [(plain(0.01), 1), (Motion::Minimise(Minimisation::default()), 3)] {
        let before = gpu.usage().traffic;
        gpu.advance(&motion, 0, 100).unwrap();
        let after = gpu.usage().traffic;
        assert!(after.dispatches - before.dispatches <= 100 * per_step + 3);
        assert_eq!(after.round_trips - before.round_trips, 1);
        assert!(after.bytes - before.bytes < 100 * 300);
    }
}

#[test]
fn sums_cover_every_grain_when_a_thread_has_several() {
    let packing = gas(2, 2000, 0.8, 1.4, Law::Hooke);
    let contacts = crate::model::oracle::pairs(&packing, 0.0).len();
    let mut gpu = with_buffers_of(1 << 24, 2000).unwrap();
    let work = [1, 3, 9].map(|rounds| {
        gpu.load(at_rest(packing.clone()), 0.45).unwrap();
        gpu.loaded().0.params.rounds = rounds;
        let [start, end] =
            [0, 2].map(|steps| match gpu.advance(&Motion::Minimise(Minimisation::default()), 0, steps) {
                Ok(Outcome::Done(thermo)) => thermo,
                _ => panic!("two steps cannot outrun this skin"),
            });
        assert_eq!(start.contacts, contacts as f64);
        assert!(end.work < 0.9 * start.work);
        end.work
    });
    assert!(work.iter().all(|own| (own / work[0] - 1.0).abs() < 1e-5), "{work:?}");
}
