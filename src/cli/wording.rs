//! The library's messages name keys, such as `max_steps` or `backend = cpu`. The command's name flags.

use std::sync::atomic::{AtomicBool, Ordering};

/// The keys that messages recommend, and their flags. Other words in backticks stay as they are.
const FLAGS: &[(&str, &str)] = &[
    ("adapter", "--adapter"),
    ("arrows", "--arrows"),
    ("aspect", "--aspect"),
    ("axial", "--axial"),
    ("backend", "--backend"),
    ("box", "--box"),
    ("by", "--by"),
    ("color_by", "--color-by"),
    ("color_range", "--color-range"),
    ("columns", "--columns"),
    ("cycles", "--cycles"),
    ("damping", "--damping"),
    ("data", "--data"),
    ("density", "--density"),
    ("density_of_states", "modes --dos"),
    ("diameter", "--diameter"),
    ("dim", "--dim"),
    ("far_end", "--far-end"),
    ("field", "--field"),
    ("fixed_sides", "--fixed-sides"),
    ("force", "--force"),
    ("format", "--format"),
    ("frame", "--frame"),
    ("frames", "--frames"),
    ("friction", "--friction"),
    ("gap", "--gap"),
    ("hold", "--hold"),
    ("independent_sides", "--independent-sides"),
    ("keep_every", "--keep-every"),
    ("kt_ratio", "--kt-ratio"),
    ("largest", "--largest"),
    ("law", "--law"),
    ("lowest", "modes --lowest"),
    ("mass", "--mass"),
    ("max_steps", "--max-steps"),
    ("merge", "--merge"),
    ("method", "--method"),
    ("omega", "--omega"),
    ("origin", "--origin"),
    ("out", "--out"),
    ("packing_fraction", "--packing-fraction"),
    ("poisson_ratio", "--poisson-ratio"),
    ("polarization", "--polarization"),
    ("pressure", "--pressure"),
    ("pressures", "--pressures"),
    ("profile", "--profile"),
    ("protocol", "--protocol"),
    ("relative_rate", "--relative-rate"),
    ("shard", "--shard"),
    ("shear", "--shear"),
    ("shear_stabilized", "--shear-stabilized"),
    ("sieve", "--sieve"),
    ("sieve_columns", "--sieve-columns"),
    ("sieve_kind", "--sieve-kind"),
    ("sieve_unit", "--sieve-unit"),
    ("skip_rows", "--skip-rows"),
    ("slice", "--slice"),
    ("smallest", "--smallest"),
    ("step", "--step"),
    ("stiffness", "--stiffness"),
    ("threads", "--threads"),
    ("tilt", "--tilt"),
    ("tol", "--tol"),
    ("unstressed", "--unstressed"),
    ("virial_pressure", "--virial-pressure"),
    ("virial_pressures", "--virial-pressures"),
    ("void_ratio", "--void-ratio"),
    ("walls", "--walls"),
    ("x_range", "--x-range"),
    ("y_range", "--y-range"),
    ("youngs_modulus", "--youngs-modulus"),
];

static KEEPS_KEYS: AtomicBool = AtomicBool::new(false);

/// For messages about settings that stand in a file.
pub fn keep_keys() {
    KEEPS_KEYS.store(true, Ordering::Relaxed);
}

pub fn with_flags(message: &str) -> String {
    let mut message = message.to_owned();
    if !KEEPS_KEYS.load(Ordering::Relaxed) {
        for (key, flag) in FLAGS {
            message = message.replace(&format!("`{key}`"), &format!("`{flag}`"));
            message = message.replace(&format!("`{key} = "), &format!("`{flag} "));
        }
    }
    message
}
