//! Saves matrices and modes as `.mat`, Matrix Market and CSV.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Result, bad_input};
use crate::io::mat::{self, Fields, Value};
use crate::io::replace::{Claim, require_replaceable};
use crate::io::{atomic, beside, extension};
use crate::linear::SparseMatrix;
use crate::support::number::Number;
use crate::vibration::{DampedModes, DensityOfStates, Modes, Vibrations, require_dense_fits};

/// Whatever was computed for one [`Vibrations`], to be saved together.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spectra {
    /// The undamped modes.
    pub modes: Option<Modes>,
    /// The density of states.
    pub density: Option<DensityOfStates>,
    /// The damped modes, for each γ.
    pub damped: Vec<DampedModes>,
}

fn sparse(matrix: &SparseMatrix) -> Value {
    // By symmetry, rows in order are columns in order.
    let entries =
        matrix.entries().filter(|entry| entry.2 != 0.0).map(|(column, row, value)| (row as u32, column as u32, value));
    Value::Sparse { size: matrix.size(), entries: entries.collect() }
}

impl Vibrations {
    /// The variables that say what the rows of a matrix or a mode mean.
    pub(super) fn description(&self) -> Fields {
        let mut file = Fields::default();
        file.set("vecBackbone", Value::indices(self.grains().iter().map(|&grain| grain as u32)));
        file.set("scalFreedomsPerGrain", self.freedoms_per_grain());
        file.set("vecMass", Value::column(self.masses().iter().copied()));
        let options = self.options();
        file.set("scalMinForce", options.min_force);
        for (name, on) in [
            ("boolPrestress", !options.unstressed),
            ("boolFreeSliding", options.free_sliding),
            ("boolGraneWalls", options.grane_walls),
        ] {
            file.set(name, Value::Logicals(vec![on]));
        }
        file
    }

    /// Saves H, M and the given Γ as the sparse `matH`, `matM` and `matGamma` of a `.mat` file, or for a path
    /// `name.mtx` as the Matrix Market files `name_H.mtx`, `name_M.mtx` and `name_Gamma.mtx`. Returns the files.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let folder = folder.path();
    /// let files = vibrations.save_matrices(folder.join("packing.mtx"), &vibrations.damping(0.1, None)?)?;
    /// assert_eq!(files.len(), 3);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn save_matrices(&self, path: impl AsRef<Path>, damping: &SparseMatrix) -> Result<Vec<PathBuf>> {
        self.require_masses()?;
        let path = path.as_ref();
        let masses = SparseMatrix::diagonal(self.masses());
        let matrices = [("H", self.hessian()), ("M", &masses), ("Gamma", damping)];
        match extension(path).as_str() {
            "mat" => {
                let mut file = self.description();
                matrices.iter().for_each(|(name, matrix)| file.set(&format!("mat{name}"), sparse(matrix)));
                mat::save(path, &file).map(|()| vec![path.to_owned()])
            }
            "mtx" => {
                let outputs = matrices
                    .map(|(name, _)| (beside(path, &format!("_{name}.mtx")), Claim::Kind("% freedoms_per_grain=")));
                require_replaceable(&outputs, &[], None)?;
                let write = |((path, _), (_, matrix)): ((PathBuf, _), (_, &SparseMatrix))| {
                    atomic::write(&path, |out| self.write_matrix_market(out, matrix)).map(|()| path)
                };
                outputs.into_iter().zip(matrices).map(write).collect()
            }
            _ => Err(bad_input!("matrices are saved as .mat or .mtx", "give one of these").in_file(path)),
        }
    }

    fn write_matrix_market(&self, out: &mut impl Write, matrix: &SparseMatrix) -> std::io::Result<()> {
        let lower = || matrix.entries().filter(|&(row, column, value)| column <= row && value != 0.0);
        writeln!(out, "%%MatrixMarket matrix coordinate real symmetric")?;
        writeln!(out, "% freedoms_per_grain={} prestress={}", self.freedoms_per_grain(), !self.options().unstressed)?;
        writeln!(out, "{0} {0} {1}", matrix.size(), lower().count())?;
        lower().try_for_each(|(row, column, value)| writeln!(out, "{} {} {}", row + 1, column + 1, Number(value)))
    }

    /// Fails if [`save_spectra`](Self::save_spectra) would for this many undamped and damped modes, before they are
    /// solved. Returns whether the file's format holds their vectors.
    #[doc(hidden)]
    pub fn prepare_spectra(&self, path: impl AsRef<Path>, modes: usize, damped_modes: usize) -> Result<bool> {
        let path = path.as_ref();
        let size = self.masses().len();
        let holds_vectors = is_mat(path)?;
        if holds_vectors {
            require_dense_fits(0, 0.0, 8.0 * size as f64 * modes.min(size).max(2 * damped_modes) as f64)?;
        }
        atomic::require_writable(path).map(|()| holds_vectors)
    }

    /// Saves everything in one `.mat` file, or for a path `name.csv` the frequencies there, the density of states in
    /// `name_dos.csv` and the damped eigenvalues in `name_damped.csv`. Returns the files.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let folder = folder.path();
    /// let mut spectra = grainpack::Spectra::default();
    /// spectra.modes = Some(vibrations.lowest_modes(10, &Default::default(), |_| std::ops::ControlFlow::Continue(()))?);
    /// let files = vibrations.save_spectra(folder.join("modes.mat"), &spectra)?;
    /// assert!(files[0].is_file());
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn save_spectra(&self, path: impl AsRef<Path>, spectra: &Spectra) -> Result<Vec<PathBuf>> {
        let path = path.as_ref();
        if is_mat(path)? {
            mat::save(path, &self.variables(spectra)).map(|()| vec![path.to_owned()])
        } else {
            save_tables(path, spectra)
        }
    }

    fn variables(&self, Spectra { modes, density, damped }: &Spectra) -> Fields {
        let mut file = self.description();
        let column = |values: &[f64]| Value::column(values.iter().copied());
        if let Some(modes) = modes {
            file.set("vecOmegaSquared", column(&modes.omega_squared));
            file.set("matModes", Value::matrix(modes.omega_squared.len(), modes.vectors.iter().copied()));
            file.set("vecParticipation", column(&modes.participation));
            file.set("vecResidual", column(&modes.residuals));
            file.set("strSolver", modes.solver.to_owned());
        }
        if let Some(density) = density {
            file.set("vecDosOmega", column(&density.omega));
            file.set("vecDos", column(&density.density));
            file.set("vecDosError", column(&density.error));
            file.set("scalOmegaStar", density.omega_star.unwrap_or(f64::NAN));
        }
        if let Some(first) = damped.first() {
            let size = self.masses().len();
            let count = first.re.len();
            file.set("vecGamma", Value::column(damped.iter().map(|modes| modes.gamma)));
            let joined = |part: fn(&DampedModes) -> &[f64]| damped.iter().flat_map(part).copied().collect();
            let parts = [joined(|modes| &modes.re), joined(|modes| &modes.im)];
            file.set("matDampedEigenValues", Value::Complex { shape: vec![count, damped.len()], parts });
            if damped.iter().all(|modes| modes.vectors.is_some()) {
                let parts = [0, 1].map(|part| {
                    damped.iter().flat_map(|modes| &modes.vectors).flat_map(|parts| &parts[part]).copied().collect()
                });
                file.set("matDampedModes", Value::Complex { shape: vec![size, count, damped.len()], parts });
            }
        }
        file
    }
}

pub(super) fn is_mat(path: &Path) -> Result<bool> {
    match extension(path).as_str() {
        "mat" => Ok(true),
        "csv" => Ok(false),
        _ => Err(bad_input!("these results are saved as .mat or .csv", "give one of these").in_file(path)),
    }
}

fn save_tables(path: &Path, Spectra { modes, density, damped }: &Spectra) -> Result<Vec<PathBuf>> {
    let tables = [
        (modes.is_some(), ".csv", ""),
        (density.is_some(), "_dos.csv", "omega,density,error"),
        (!damped.is_empty(), "_damped.csv", "gamma,re,im"),
    ];
    let further = tables.into_iter().filter(|table| table.0).skip(1);
    let further: Vec<_> = further.map(|(_, suffix, header)| (beside(path, suffix), Claim::Kind(header))).collect();
    require_replaceable(&further, &[], None)?;
    let mut files = Vec::new();
    let mut save = |suffix: &str, columns: &[(&str, &[f64])]| {
        // The first table takes the name that was given.
        let file = if files.is_empty() { path.to_owned() } else { beside(path, suffix) };
        super::csv::save_columns(&file, columns).map(|()| files.push(file))
    };
    if let Some(Modes { omega_squared, participation, residuals, .. }) = modes {
        save(".csv", &[("omega_squared", omega_squared), ("participation", participation), ("residual", residuals)])?;
    }
    if let Some(states @ DensityOfStates { omega, density, error, .. }) = density {
        save(
            "_dos.csv",
            &[("omega", omega), ("density", density), ("error", error), ("cumulative", &states.cumulative())],
        )?;
    }
    if !damped.is_empty() {
        let gammas: Vec<f64> = damped.iter().flat_map(|modes| modes.re.iter().map(|_| modes.gamma)).collect();
        let (re, im): (Vec<f64>, Vec<f64>) = damped.iter().flat_map(|modes| modes.re.iter().zip(&modes.im)).unzip();
        save("_damped.csv", &[("gamma", &gammas), ("re", &re), ("im", &im)])?;
    }
    Ok(files)
}
