//! For a build without the feature `window`, in which none ever opens.

pub(super) enum Window {}

impl Window {
    pub fn open(_size: [u32; 2]) -> Option<Self> {
        None
    }

    pub fn size(&mut self) -> Option<[u32; 2]> {
        match *self {}
    }

    pub fn show(&mut self, _pixels: &[u32]) -> bool {
        match *self {}
    }
}
