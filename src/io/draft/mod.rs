//! What a file says about a packing, and how the user's options complete it.

mod extensions;
mod material;
mod space;

use rayon::slice::ParallelSliceMut;

pub(super) use self::extensions::Extensions;
pub(super) use self::space::Bounds;
use super::ReadOptions;
use super::reading::{Reading, Source};
use crate::error::{Result, bad_input, require, require_unit};
use crate::message::{Key, Message, message};
use crate::model::contact::{Law, Tangential};
use crate::model::network::require_memory_to_analyse;
use crate::model::packing::Packing;
use crate::model::record::{Origin, Record, Target};
use crate::model::space::{Space, Vector};
use crate::model::springs::Spring;

const MOST_TYPES: f64 = 1e6;

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub format: String,
    pub dim: Option<usize>,
    pub sides: [Option<f64>; 3],
    /// xy, xz and yz, as the file has them.
    pub tilt: [f64; 3],
    /// What the format calls the sides, for a message about one that is missing.
    pub side_names: Option<[&'static str; 3]>,
    /// The lowest corner of the box in the file's coordinates. It has been taken off the positions.
    pub corner: Option<[f64; 3]>,
    pub walls: Option<[bool; 3]>,
    pub law: Option<Law>,
    pub exponent: Option<f64>,
    pub stiffness: Option<f64>,
    pub friction: Option<f64>,
    pub tangential: Option<Tangential>,
    pub positions: Vec<[f64; 3]>,
    /// Empty only if the options give a diameter. The next four lists may be empty too.
    pub radii: Vec<f64>,
    pub masses: Vec<f64>,
    pub densities: Vec<f64>,
    pub ids: Vec<f64>,
    /// NaN for one that is no number.
    pub types: Vec<f64>,
    /// The names of what the file holds for each grain, and no record does.
    pub unread: Vec<String>,
    pub poisson_ratio: Option<f64>,
    pub sheared: f64,
    /// Whether the densities are those of spheres even in 2D, as LAMMPS has them.
    pub weighs_spheres: bool,
    /// Each with its torque in place of its couple.
    pub springs: Vec<Spring>,
    pub extensions: Extensions,
    /// The line of each grain in a text file.
    pub lines: Vec<usize>,
    /// The arrays that hold the grains in a binary file.
    pub arrays: String,
    /// The spacing of the coordinates that the file can express, where that is coarser than f64's.
    pub resolution: Option<f64>,
    pub target: Option<Target>,
    pub tolerance: Option<f64>,
    pub is_unjammed: bool,
    /// Whether the format leaves any walls out of a virial target.
    pub target_omits_walls: bool,
    pub min_contacts: Option<u32>,
    /// With the next, the rule for the masses that a file of ours states.
    pub mass: Option<f64>,
    pub mass_by_volume: bool,
    pub fixed_axes: [bool; 3],
    pub independent_sides: bool,
    pub shear_stabilized: bool,
    /// In a format that holds trajectories: the frame that was read, and how many there are.
    pub frame: Option<(usize, usize)>,
    pub origin: Origin,
    pub warnings: Vec<Message>,
    pub reading: Reading,
    /// Whether an option has contradicted the file.
    pub is_overridden: bool,
}

impl Draft {
    pub fn of_format(format: &str) -> Self {
        Self { format: format.into(), ..Self::default() }
    }

    /// Takes the frame that the user wants from those of a trajectory.
    pub fn choose_frame(&mut self, count: usize, options: &ReadOptions) -> Result<usize> {
        require!(count > 0, "the file holds no frame");
        let frame = options.frame.unwrap_or(count - 1);
        require!(
            frame < count,
            "there is no frame {frame}",
            message!("give ", Key("frame"), format!(" 0 to {}", count - 1))
        );
        if count > 1 && options.frame.is_none() {
            self.warnings.push(message!("this is the last of {count} frames; ", Key("frame"), " chooses another"));
        }
        self.frame = Some((frame, count));
        Ok(frame)
    }

    /// The same among the whole frames of a file whose run may have been killed. `broken` is the first line of a frame
    /// that is not whole.
    pub fn choose_whole_frame(&mut self, whole: usize, broken: Option<usize>, options: &ReadOptions) -> Result<usize> {
        if let Some(line) = broken {
            require!(
                whole > 0,
                "the frame that starts on line {line} was cut short, and there is no whole one",
                "copy the file again, or if only the ending of its last line is missing, add one"
            );
            self.warnings.push(format!(
                "the frame that starts on line {line} was cut short, as by a killed run, so only whole frames are counted; if \
                 just the ending of its last line is missing, add one"
            ).into());
        }
        self.choose_frame(whole, options)
    }

    /// Moves the grains out into a record. The warnings, the ids and the reading stay.
    pub fn complete(&mut self, options: &ReadOptions) -> Result<Record> {
        require!(!self.positions.is_empty(), "the file holds no grains");
        require!(
            self.frame.is_some() || options.frame.unwrap_or(0) == 0,
            "the file holds one packing",
            message!("leave out ", Key("frame"))
        );
        let (frame, frames) = self.frame.unwrap_or((0, 1));
        self.reading.note("format", &self.format, Source::File);
        self.reading.note("frames", frames, Source::File);
        self.reading.note("frame", frame, Source::of(options.frame.is_some(), frames == 1));
        let types = self.whole_types();
        self.settle_sizes(options, &types)?;
        let space = self.space(options)?;
        let model = self.model(options)?;
        let gravity = self.settle_gravity(options);
        if self.is_overridden {
            // What the file certifies is another system.
            self.target = None;
            self.tolerance = None;
            self.min_contacts = None;
            self.independent_sides = false;
            self.shear_stabilized = false;
            self.is_unjammed = false;
            self.origin = Origin::default();
        }
        require_memory_to_analyse(self.radii.len(), space.dim, &model)?;
        self.check_grains(&space)?;
        let mut packing = Packing::new(space, &std::mem::take(&mut self.positions), &self.radii, model)?;
        packing.makeup.materials = self.materials(options, &types)?;
        if let Some(materials) = &packing.makeup.materials {
            packing.model = materials.bounding(packing.model).checked()?;
        }
        if packing.model.friction.is_some() {
            packing.set_torqued_springs(std::mem::take(&mut self.springs))?;
        }
        self.fixed_axes[..2].iter_mut().for_each(|is_fixed| *is_fixed |= space.tube_diameter().is_some());
        let has_materials = packing.makeup.materials.is_some();
        let Self {
            target, tolerance, is_unjammed, min_contacts, fixed_axes, independent_sides, shear_stabilized, ..
        } = *self;
        let origin = std::mem::take(&mut self.origin);
        let mut record = Record {
            target,
            tolerance,
            is_unjammed,
            target_omits_walls: self.target_omits_walls
                && packing.space.has_walls()
                && matches!(target, Some(Target::VirialPressure(_))),
            min_contacts,
            fixed_axes,
            independent_sides,
            shear_stabilized,
            origin,
            types: if !has_materials && types.iter().all(|&own| own == 1) { Vec::new() } else { types },
            ids: self.ids.clone(),
            poisson_ratio: self.poisson_ratio,
            sheared: self.sheared,
            ..packing.into()
        };
        self.weigh(&mut record, options)?;
        record.set_gravity(gravity)?;
        record.movement = self.movement(record.packing.len())?;
        Ok(record)
    }

    /// One for each grain, or none.
    fn whole_types(&mut self) -> Vec<u32> {
        let is_whole = |&own: &f64| (0.0..=MOST_TYPES).contains(&own) && own.fract() == 0.0;
        if self.types.len() == self.positions.len() && self.types.iter().all(is_whole) {
            return self.types.iter().map(|&own| own as u32).collect();
        }
        self.unread.extend((!self.types.is_empty()).then(|| "type".into()));
        Vec::new()
    }

    fn size_by_type(&mut self, diameters: &[(u32, f64)], types: &[u32]) -> Result<()> {
        require!(
            !types.is_empty(),
            "the file has no types that are whole numbers",
            message!("give one ", Key("diameter"), " for all")
        );
        diameters.iter().try_for_each(|&(_, diameter)| require_unit(Key("diameter"), diameter))?;
        let radius_of = |own: &u32| {
            let mut given = diameters.iter().filter(|entry| entry.0 == *own);
            match (given.next(), given.next()) {
                (Some((_, diameter)), None) => Ok(diameter / 2.0),
                _ => Err(bad_input!(
                    "the file has grains of type {own}",
                    message!("give that type one ", Key("diameter"), ", as {own}=D")
                )),
            }
        };
        let radii = types.iter().map(radius_of).collect::<Result<Vec<f64>>>()?;
        if !self.radii.is_empty() && self.radii != radii {
            self.overrule(message!(Key("diameter"), " overrides the sizes in the file"));
        }
        self.radii = radii;
        let listed: Vec<String> = diameters.iter().map(|(own, diameter)| format!("{own}={diameter}")).collect();
        self.reading.note("diameter", listed, Source::Flag);
        Ok(())
    }

    fn settle_sizes(&mut self, options: &ReadOptions, types: &[u32]) -> Result<()> {
        if !options.diameter_by_type.is_empty() {
            require!(options.diameter.is_none(), "there is a diameter for all grains and one by type", "give one");
            return self.size_by_type(&options.diameter_by_type, types);
        }
        let Some(diameter) = options.diameter else {
            return Ok(());
        };
        require_unit(Key("diameter"), diameter)?;
        if self.radii.iter().any(|radius| 2.0 * radius != diameter) {
            self.overrule(message!(Key("diameter"), " overrides the sizes in the file"));
        }
        self.radii = vec![diameter / 2.0; self.positions.len()];
        self.reading.note("diameter", diameter, Source::Flag);
        Ok(())
    }

    /// The grains in the order of their ids.
    pub(super) fn order_by_id(&self) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.ids.len() as u32).collect();
        order.sort_by(|&a, &b| self.ids[a as usize].total_cmp(&self.ids[b as usize]));
        order
    }

    /// Two grains that have one id.
    pub(super) fn repeated_id(&self) -> Option<[usize; 2]> {
        let order = self.order_by_id();
        let mut pairs = order.windows(2).map(|pair| [pair[0] as usize, pair[1] as usize]);
        pairs.find(|&[first, second]| self.ids[first] == self.ids[second])
    }

    fn overrule(&mut self, warning: Message) {
        self.warnings.push(warning);
        self.is_overridden = true;
    }

    fn prefer<T: PartialEq + std::fmt::Debug>(
        &mut self,
        key: &'static str,
        given: Option<T>,
        stated: Option<T>,
    ) -> Option<T> {
        if let (Some(given), Some(stated)) = (&given, &stated)
            && given != stated
        {
            self.overrule(message!(Key(key), " overrides the file, which says {stated:?}"));
        }
        given.or(stated)
    }

    pub(super) fn place(&self, grain: usize) -> String {
        self.lines
            .get(grain)
            .map_or_else(|| format!("entry {} of {}", grain + 1, self.arrays), |line| format!("line {line}"))
    }

    fn check_grains(&self, space: &Space) -> Result<()> {
        for (grain, (position, &radius)) in self.positions.iter().zip(&self.radii).enumerate() {
            let finite = position.iter().all(|coordinate| coordinate.is_finite());
            require!(
                finite,
                format!("{}: the centre {position:?} is not finite", self.place(grain)),
                "mend or remove that grain"
            );
            require!(
                radius.is_finite() && radius > 0.0,
                format!("{}: the radius is {radius:?}, but must be above 0", self.place(grain)),
                "mend or remove that grain"
            );
        }
        // Adding 0 turns −0 into 0.
        let bits =
            |&position: &[f64; 3]| space.wrap(Vector::from(position)).map(|value| (value + 0.0).to_bits()).into();
        let mut centres: Vec<([u64; 3], usize)> = self.positions.iter().map(bits).zip(0..).collect();
        centres.par_sort_unstable();
        match centres.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(bad_input!(
                format!(
                    "{} and {} have the same centre, so their force has no direction",
                    self.place(pair[0].1),
                    self.place(pair[1].1)
                ),
                "remove or move one"
            )),
            None => Ok(()),
        }
    }
}

/// The spacing of f32 numbers as large as these coordinates.
pub(super) fn single_resolution(positions: &[[f64; 3]]) -> f64 {
    f64::from(f32::EPSILON) * positions.as_flattened().iter().fold(0.0, |largest, value| value.abs().max(largest))
}
