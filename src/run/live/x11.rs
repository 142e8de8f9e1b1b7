//! A window on X11, through the protocol itself. Xlib would end the whole process when its server goes away.

use x11rb::connection::Connection;
use x11rb::image::{BitsPerPixel, Image, ImageOrder, ScanlinePad};
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, ConnectionExt, CreateGCAux, CreateWindowAux, EventMask, PropMode, WindowClass,
};
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;

use super::TITLE;

/// Eight bits for each colour.
const DEPTH: u8 = 24;

type Attempt<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) struct Window {
    connection: RustConnection,
    id: u32,
    context: u32,
    /// The message by which a window manager asks to close it.
    delete_message: u32,
    size: [u16; 2],
}

impl Window {
    /// `None` without a display.
    pub fn open(size: [u32; 2]) -> Option<Self> {
        Self::create(size.map(|length| length as u16)).ok()
    }

    fn create(size: [u16; 2]) -> Attempt<Self> {
        let (connection, screen) = x11rb::connect(None)?;
        let screen = &connection.setup().roots[screen];
        let id = connection.generate_id()?;
        let context = connection.generate_id()?;
        let look = CreateWindowAux::new().background_pixel(screen.white_pixel).event_mask(EventMask::STRUCTURE_NOTIFY);
        let class = WindowClass::INPUT_OUTPUT;
        let visual = screen.root_visual;
        connection.create_window(DEPTH, id, screen.root, 0, 0, size[0], size[1], 0, class, visual, &look)?.check()?;
        connection.create_gc(context, id, &CreateGCAux::new())?;
        let atom = |name: &str| Attempt::Ok(connection.intern_atom(false, name.as_bytes())?.reply()?.atom);
        let delete_message = atom("WM_DELETE_WINDOW")?;
        connection.change_property32(
            PropMode::REPLACE,
            id,
            atom("WM_PROTOCOLS")?,
            AtomEnum::ATOM,
            &[delete_message],
        )?;
        connection.change_property8(PropMode::REPLACE, id, AtomEnum::WM_NAME, AtomEnum::STRING, TITLE.as_bytes())?;
        connection.map_window(id)?.check()?;
        Ok(Self { connection, id, context, delete_message, size })
    }

    /// The size to draw at, or `None` once the window is closed or its server is lost.
    pub fn size(&mut self) -> Option<[u32; 2]> {
        while let Some(event) = self.connection.poll_for_event().ok()? {
            match event {
                Event::ConfigureNotify(change) => self.size = [change.width, change.height],
                Event::ClientMessage(message) if message.data.as_data32()[0] == self.delete_message => return None,
                Event::DestroyNotify(_) => return None,
                _ => {}
            }
        }
        Some(self.size.map(u32::from))
    }

    /// Takes rows of 0RGB words, of the last `size`. Returns whether they could be shown.
    pub fn show(&mut self, pixels: &[u32]) -> bool {
        self.put(pixels).is_ok()
    }

    fn put(&self, pixels: &[u32]) -> Attempt<()> {
        let [width, height] = self.size;
        let bytes = pixels.iter().flat_map(|pixel| pixel.to_le_bytes()).collect();
        let image =
            Image::new(width, height, ScanlinePad::Pad32, DEPTH, BitsPerPixel::B32, ImageOrder::LsbFirst, bytes)?;
        image.put(&self.connection, self.id, self.context, 0, 0)?;
        Ok(self.connection.flush()?)
    }
}
