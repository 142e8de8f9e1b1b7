//! What the lines above a table's rows state, in our words or in another program's.

use super::rows::{Separator, starts_with_numbers};
use crate::error::Result;
use crate::io::draft::Draft;
use crate::io::notes;
use crate::io::text::{Text, TextLine};
use crate::message::{Key, Message, message};

const YADE_FORMAT: &str = "#format ";
const YADE_PERIODIC: &str = "##PERIODIC::";

/// Takes the box and the model from a line.
pub(super) fn apply(line: TextLine, draft: &mut Draft) -> Result<()> {
    let TextLine { place, text } = line;
    let numbers = |value: &str| notes::items(value).map(|item| item.parse().ok()).collect::<Option<Vec<f64>>>();
    if let Some(sides) = text.strip_prefix(YADE_PERIODIC).and_then(numbers) {
        draft.sides = std::array::from_fn(|axis| sides.get(axis).copied());
        draft.walls = Some([false; 3]);
    }
    // The two vectors of jambashbulk's box.
    let vector = |key: &str| notes::value_of(text, key).and_then(numbers).filter(|vector| vector.len() == 2);
    if let Some((first, second)) = vector("l1").zip(vector("l2")) {
        draft.set_lattice(&[first, second].concat(), &format!("line {place}"))?;
    }
    match notes::apply_above_table(text, draft) {
        Err(error) if text.trim_start_matches('"').starts_with('#') => {
            return Err(error.about(format!("line {place}")));
        }
        Err(_) => {
            draft.warnings.push(format!("line {place} is taken for a title, though it looks like a setting").into())
        }
        Ok(()) => {}
    }
    Ok(())
}

/// A name for each column, if YADE has written the file.
pub(super) fn yade_names(text: Text) -> Option<Vec<String>> {
    let row = text.lines().take(super::LONGEST_TITLE).find(|line| starts_with_numbers(line.text))?;
    let mut comments = text.lines().take_while(|line| line.place < row.place);
    let format = comments.find_map(|TextLine { text, .. }| {
        text.strip_prefix(YADE_FORMAT).or(text.starts_with(YADE_PERIODIC).then_some("x_y_z_r_clumpId"))
    })?;
    let mut names: Vec<String> = format.trim().split('_').map(str::to_owned).collect();
    let width = Separator::ALL.into_iter().map(|separator| separator.split(row.text).len()).find(|&cells| cells > 1)?;
    // The user's own names for further attributes stand in a second comment.
    let mut legends = comments.map(|line| line.text.trim_start_matches('#').split_whitespace().collect::<Vec<&str>>());
    if let Some(legend) = legends.find(|legend| legend.len() == width && legend.starts_with(&["x", "y", "z", "r"])) {
        names = legend.into_iter().map(str::to_owned).collect();
    }
    names.resize(width, String::new());
    names.iter().any(|name| name == "r").then_some(names)
}

/// A lone number above the rows is most likely their count.
pub(super) fn doubt_of_count(above: &[TextLine], grains: usize) -> Option<Message> {
    let counts: Vec<(usize, usize)> =
        above.iter().filter_map(|line| Some((line.place, line.text.trim().parse().ok()?))).collect();
    let &(place, count) = counts.iter().max_by_key(|(_, count)| *count)?;
    (counts.iter().all(|&(_, count)| count != grains) && count.abs_diff(grains) < grains / 2).then(|| {
        message!(
            "line {place} states {count}, but {grains} rows are read as grains; ",
            Key("skip_rows"),
            " leaves out a header"
        )
    })
}
