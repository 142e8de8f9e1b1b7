//! A simulation, as Python holds it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::calls::{raised, watched};
use super::record::Grains;
use super::results::{Results, points_of};
use super::settings;
use crate::error::{Error, Result, bad_input, problem};
use crate::{Backend, BalanceOptions, Simulation, StepOptions, Target};

/// Up to so many grains times steps, a call is over before another thread could use the GIL.
const BRIEF_WORK: u64 = 100_000;
/// Ctrl-C is heard between parts of a call, which grow until they take this long.
const PART: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "grainpack._native")]
pub(super) struct Running {
    simulation: Mutex<Simulation>,
    dim: usize,
}

impl Running {
    fn lock(&self) -> PyResult<MutexGuard<'_, Simulation>> {
        self.simulation.try_lock().map_err(|failure| {
            raised(match failure {
                TryLockError::WouldBlock => {
                    bad_input!("this simulation is in the middle of another call", "wait for its end")
                }
                TryLockError::Poisoned(_) => {
                    Error::Device(problem!("this simulation has failed inside", "make a new one"))
                }
            })
        })
    }

    fn with<T: Send>(&self, py: Python, work: impl FnOnce(&mut Simulation) -> Result<T> + Send) -> PyResult<T> {
        let simulation = &mut *self.lock()?;
        py.detach(|| work(simulation)).map_err(raised)
    }
}

#[pymethods]
impl Running {
    #[new]
    fn new(py: Python, grains: &Grains, json: &str) -> PyResult<Self> {
        let simulation = py.detach(|| Simulation::new(&grains.0, &settings(json)?)).map_err(raised)?;
        Ok(Self { simulation: simulation.into(), dim: grains.0.packing.space.dim })
    }

    /// With the number of grains and the dimension.
    #[staticmethod]
    fn load(py: Python, path: PathBuf, json: &str) -> PyResult<(Self, usize, usize)> {
        let mut simulation = py.detach(|| Simulation::load(path, &settings(json)?)).map_err(raised)?;
        let grains = simulation.radii().len();
        let dim = simulation.space().map_err(raised)?.dim;
        Ok((Self { simulation: simulation.into(), dim }, grains, dim))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.with(py, |simulation| simulation.save(path))
    }

    /// The engine, and the doubts about it.
    fn describe(&self) -> PyResult<(String, Vec<crate::Message>)> {
        self.lock().map(|simulation| (simulation.backend().to_string(), simulation.warnings().to_vec()))
    }

    /// A dict with the one entry `name`.
    fn read(&self, py: Python, name: &str) -> PyResult<Results> {
        let dim = self.dim;
        let results = Results::default();
        let points = |key, points: Vec<[f64; 3]>| Results::default().points(key, points.into_iter(), dim);
        self.with(py, |simulation| {
            Ok(match name {
                "positions" => points("positions", simulation.positions()?),
                "displacements" => points("displacements", simulation.displacements()?),
                "velocities" => points("velocities", simulation.velocities()?),
                "external_forces" => points("external_forces", simulation.external_forces()),
                "net_forces" => points("net_forces", simulation.net_forces()?),
                "stress" => points("stress", simulation.stress()?[..dim].to_vec()),
                "whole_stress" => points("whole_stress", simulation.whole_stress()?[..dim].to_vec()),
                "granular_temperature" => results.value("granular_temperature", simulation.granular_temperature()?),
                "spins" if dim == 3 => points("spins", simulation.spins()?),
                "spins" => results.vector("spins", simulation.spins()?.iter().map(|spin| spin[2]).collect()),
                "radii" => results.vector("radii", simulation.radii().to_vec()),
                "pinned" => results.vector("pinned", simulation.pinned()),
                "wall_forces" => results.array("wall_forces", simulation.wall_forces()?[..dim].concat(), &[dim, 2]),
                "potential_energy" => results.value("potential_energy", simulation.potential_energy()?),
                "kinetic_energy" => results.value("kinetic_energy", simulation.kinetic_energy()?),
                "time" => results.value("time", simulation.time()),
                "time_step" => results.value("time_step", simulation.time_step()?),
                "box" => results.vector("box", simulation.space()?.sides().to_vec()),
                "tilt" => results.vector("tilt", simulation.space()?.tilt().to_vec()),
                "packing" => results.value("packing", Grains(Arc::new(simulation.record()?))),
                _ => return Err(bad_input!("a simulation has no {name}")),
            })
        })
    }

    fn set_vectors(&self, py: Python, name: &str, values: PyReadonlyArray2<f64>) -> PyResult<()> {
        let values = points_of(&values);
        self.with(py, |simulation| match name {
            "positions" => simulation.set_positions(&values),
            "velocities" => simulation.set_velocities(&values),
            "spins" => simulation.set_spins(&values),
            "external_forces" => simulation.set_external_forces(&values),
            _ => Err(bad_input!("a simulation has no {name} to set")),
        })
    }

    fn set_radii(&self, py: Python, radii: PyReadonlyArray1<f64>) -> PyResult<()> {
        let radii = radii.as_array().to_vec();
        self.with(py, |simulation| simulation.set_radii(&radii))
    }

    fn set_pinned(&self, py: Python, pinned: PyReadonlyArray1<bool>) -> PyResult<()> {
        let pinned = pinned.as_array().to_vec();
        self.with(py, |simulation| simulation.set_pinned(&pinned))
    }

    #[allow(clippy::too_many_arguments)]
    fn step(
        &self,
        py: Python,
        steps: u64,
        time_step: Option<f64>,
        drag: f64,
        damping: f64,
        damping_tangential: Option<f64>,
        strain_rate: Option<[[f64; 3]; 3]>,
        hold: Option<&str>,
        thermostat: (f64, bool, u64),
    ) -> PyResult<()> {
        let hold = hold.map(str::parse).transpose().map_err(raised)?;
        let (temperature, overdamped, seed) = thermostat;
        let options = StepOptions {
            time_step,
            drag,
            damping,
            damping_tangential,
            strain_rate: strain_rate.unwrap_or_default(),
            hold,
            temperature,
            overdamped,
            seed,
        };
        let simulation = &mut *self.lock()?;
        if simulation.backend() == Backend::Cpu && steps.saturating_mul(simulation.radii().len() as u64) <= BRIEF_WORK {
            return simulation.step(steps, &options).map_err(raised);
        }
        py.detach(|| simulation.checked_dynamics(steps, &options)).map_err(raised)?;
        let mut done = 0;
        let mut part = u64::from(crate::protocol::BATCH);
        while done < steps {
            let started = Instant::now();
            let count = part.min(steps - done);
            py.detach(|| simulation.step(count, &options)).map_err(|failure| match failure {
                Error::NotConverged { steps, reason } => raised(Error::NotConverged { steps: done + steps, reason }),
                other => raised(other),
            })?;
            py.check_signals()?;
            done += count;
            part = if started.elapsed() < PART { 2 * part } else { part };
        }
        Ok(())
    }

    fn strain(&self, py: Python, strain: [[f64; 3]; 3]) -> PyResult<()> {
        self.with(py, |simulation| simulation.strain(&strain))
    }

    /// The steps, the residual and the tolerance.
    fn relax(
        &self,
        py: Python,
        aims: [Option<f64>; 3],
        max_steps: Option<u64>,
        listener: Py<PyAny>,
    ) -> PyResult<(u64, f64, f64, bool)> {
        let [pressure, virial_pressure, tol] = aims;
        let target = pressure.map(Target::Pressure).or(virial_pressure.map(Target::VirialPressure));
        let options =
            BalanceOptions { target, tol, max_steps: max_steps.unwrap_or(BalanceOptions::default().max_steps) };
        let simulation = &mut *self.lock()?;
        watched(py, listener, |watcher| simulation.relax(&options, watcher))
            .map(|it| (it.steps, it.residual, it.tolerance, it.unjammed))
    }
}
