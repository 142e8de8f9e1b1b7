//! Colours that readers with any colour vision can tell apart: Okabe and Ito's for categories, and viridis for amounts.

/// Red, green, blue and opacity.
pub(super) type Colour = [u8; 4];

pub(super) const CLEAR: Colour = [0; 4];
pub(super) const WHITE: Colour = [255; 4];
pub(super) const INK: Colour = [34, 34, 34, 255];
pub(super) const GRID: Colour = [222, 222, 222, 255];
pub(super) const PALE: Colour = [236, 236, 236, 255];
pub(super) const BLUE: Colour = [0, 114, 178, 255];
pub(super) const SKY: Colour = [86, 180, 233, 255];
pub(super) const ORANGE: Colour = [230, 159, 0, 255];
pub(super) const VERMILION: Colour = [213, 94, 0, 255];
pub(super) const CATEGORIES: [Colour; 7] =
    [BLUE, VERMILION, [0, 158, 115, 255], ORANGE, [204, 121, 167, 255], SKY, INK];

/// For a share from 0 to 1.
pub(super) fn amount(share: f64) -> Colour {
    let colorous::Color { r, g, b } = colorous::VIRIDIS.eval_continuous(share);
    [r, g, b, 255]
}

pub(super) fn with_opacity([red, green, blue, _]: Colour, opacity: f32) -> Colour {
    [red, green, blue, (255.0 * opacity) as u8]
}
