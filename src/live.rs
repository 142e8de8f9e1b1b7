//! Shows a run as it goes: in a window, or else in a PNG, and as an animation. It only ever reads the state, and none of
//! its failures ends the run.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use minifb::{ScaleMode, Window, WindowOptions};

use crate::config::Config;
use crate::error::Result;
use crate::event::{Event, Progress, Watcher};
use crate::io::{atomic, beside};
use crate::packing::Packing;
use crate::plot::Figure;

const WINDOW_PIXELS: f32 = 640_000.0;
const ANIMATION_PIXELS: f32 = 300_000.0;
const BETWEEN_WINDOW_FRAMES: Duration = Duration::from_millis(40);
const BETWEEN_FILES: Duration = Duration::from_secs(1);
/// The run gets at least this many times as long as its pictures take.
const RUN_SHARE: u32 = 4;
/// A small packing is done before the eye has found the window.
const LINGER: Duration = Duration::from_secs(2);
/// At this many, every other frame is dropped, and the rest come half as often.
const MOST_FRAMES: usize = 96;
/// In hundredths of a second.
const FRAME_DELAY: u16 = 8;
const LAST_DELAY: u16 = 200;

enum Screen {
    Unopened,
    Window(Box<Window>),
    File,
    None,
}

pub(crate) struct LiveView {
    result: PathBuf,
    screen: Screen,
    next_showing: Instant,
    /// `None` if no animation is wanted.
    frames: Option<Vec<gif::Frame<'static>>>,
    steps_between_frames: u64,
    next_frame: u64,
    /// Of the first picture. Later ones are fitted into it.
    aspect: Option<f32>,
}

impl LiveView {
    pub fn new(config: &Config, result: &Path) -> Option<Self> {
        (config.plot || config.animation).then(|| Self {
            result: result.to_owned(),
            screen: if config.plot { Screen::Unopened } else { Screen::None },
            next_showing: Instant::now(),
            frames: config.animation.then(Vec::new),
            steps_between_frames: 100,
            next_frame: 0,
            aspect: None,
        })
    }

    pub fn is_due(&self, steps: u64) -> bool {
        let screen_is_due = !matches!(self.screen, Screen::None) && Instant::now() >= self.next_showing;
        screen_is_due || (self.frames.is_some() && steps >= self.next_frame)
    }

    pub fn show(&mut self, packing: &Packing, progress: &Progress, is_last: bool, watcher: &mut Watcher) {
        let Progress { phase, steps, pressure_ratio, residual, .. } = *progress;
        let title = format!("P/Pt = {pressure_ratio:.4}    residual {residual:.1e}    step {steps}, {phase}");
        let outcome = Figure::of_frame(packing, &title).and_then(|figure| {
            if is_last || steps >= self.next_frame {
                self.record(&figure, steps)?;
            }
            if is_last || Instant::now() >= self.next_showing { self.display(&figure, watcher) } else { Ok(()) }
        });
        if let Err(error) = outcome {
            self.screen = Screen::None;
            let _ = watcher(Event::Warning(format!("the live view stops, and the run goes on: {error}")));
        }
    }

    fn size(&mut self, figure: &Figure, pixels: f32) -> [u32; 2] {
        let aspect = *self.aspect.get_or_insert(figure.aspect());
        [(pixels * aspect).sqrt(), (pixels / aspect).sqrt()].map(|length| length as u32)
    }

    fn picture_path(&self) -> PathBuf {
        beside(&self.result, "_live.png")
    }

    fn display(&mut self, figure: &Figure, watcher: &mut Watcher) -> Result<()> {
        let (started, size) = (Instant::now(), self.size(figure, WINDOW_PIXELS));
        let [width, height] = size.map(|length| length as usize);
        if let Screen::Unopened = self.screen {
            let options =
                WindowOptions { resize: true, scale_mode: ScaleMode::AspectRatioStretch, ..Default::default() };
            self.screen = Window::new("grainpack", width, height, options).map_or(Screen::File, |mut window| {
                window.set_target_fps(0);
                window.set_background_color(255, 255, 255);
                Screen::Window(window.into())
            });
            if let Screen::File = self.screen {
                let path = self.picture_path();
                let _ = watcher(Event::Warning(format!(
                    "there is no display, so {} shows the run instead",
                    path.display()
                )));
            }
        }
        let mut pause = BETWEEN_FILES;
        match &mut self.screen {
            Screen::Window(window) => {
                let as_word = |pixel: &tiny_skia::PremultipliedColorU8| {
                    u32::from_be_bytes([0, pixel.red(), pixel.green(), pixel.blue()])
                };
                let words: Vec<u32> = figure.to_pixels(size)?.pixels().iter().map(as_word).collect();
                if window.update_with_buffer(&words, width, height).is_err() || !window.is_open() {
                    self.screen = Screen::None;
                    let _ = watcher(Event::Notice("the window was closed; the run goes on".into()));
                }
                pause = BETWEEN_WINDOW_FRAMES;
            }
            Screen::File => figure.save(&self.picture_path(), Some(size[0]))?,
            Screen::Unopened | Screen::None => {}
        }
        self.next_showing = Instant::now() + pause.max(RUN_SHARE * started.elapsed());
        Ok(())
    }

    fn record(&mut self, figure: &Figure, steps: u64) -> Result<()> {
        let size = self.size(figure, ANIMATION_PIXELS);
        let Some(frames) = &mut self.frames else { return Ok(()) };
        if frames.len() == MOST_FRAMES {
            *frames = frames.drain(..).step_by(2).collect();
            self.steps_between_frames *= 2;
        }
        let mut frame =
            gif::Frame::from_rgba_speed(size[0] as u16, size[1] as u16, figure.to_pixels(size)?.data_mut(), 30);
        (frame.delay, self.next_frame) = (FRAME_DELAY, steps + self.steps_between_frames);
        frames.push(frame);
        Ok(())
    }

    /// Saves the animation, and returns the files that it leaves.
    pub fn close(mut self, is_done: bool, watcher: &mut Watcher) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> =
            matches!(self.screen, Screen::File).then(|| self.picture_path()).into_iter().collect();
        if let Some(last) = self.frames.as_mut().and_then(|frames| frames.last_mut()) {
            last.delay = LAST_DELAY;
            let (path, [width, height]) = (beside(&self.result, ".gif"), [last.width, last.height]);
            let encode = |out: &mut dyn std::io::Write| {
                let mut encoder = gif::Encoder::new(out, width, height, &[])?;
                encoder.set_repeat(gif::Repeat::Infinite)?;
                self.frames.iter().flatten().try_for_each(|frame| encoder.write_frame(frame))?;
                encoder.into_inner().map(drop)
            };
            match atomic::write(&path, |out| encode(out).map_err(std::io::Error::other)) {
                Ok(()) => files.push(path),
                Err(error) => _ = watcher(Event::Warning(error.to_string())),
            }
        }
        let until = Instant::now() + LINGER;
        while let Screen::Window(window) = &mut self.screen
            && is_done
            && window.is_open()
            && Instant::now() < until
        {
            window.update();
            std::thread::sleep(BETWEEN_WINDOW_FRAMES);
        }
        files
    }
}
