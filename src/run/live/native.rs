//! A window on macOS and Windows.

use minifb::{ScaleMode, WindowOptions};

use super::TITLE;

pub(super) struct Window {
    window: minifb::Window,
    /// Of the pictures, which the system stretches to the window.
    size: [u32; 2],
}

impl Window {
    /// `None` without a display, and on macOS in any thread but the main one, for which a window would wait.
    pub fn open(size: [u32; 2]) -> Option<Self> {
        #[cfg(target_os = "macos")]
        objc2::MainThreadMarker::new()?;
        let options = WindowOptions { resize: true, scale_mode: ScaleMode::AspectRatioStretch, ..Default::default() };
        let mut window = minifb::Window::new(TITLE, size[0] as usize, size[1] as usize, options).ok()?;
        window.set_target_fps(0);
        window.set_background_color(255, 255, 255);
        Some(Self { window, size })
    }

    /// The size to draw at, or `None` once the window is closed.
    pub fn size(&mut self) -> Option<[u32; 2]> {
        self.window.update();
        self.window.is_open().then_some(self.size)
    }

    /// Takes rows of 0RGB words, of the last `size`. Returns whether they could be shown.
    pub fn show(&mut self, pixels: &[u32]) -> bool {
        self.window.update_with_buffer(pixels, self.size[0] as usize, self.size[1] as usize).is_ok()
    }
}
