//! Shows a run as it goes: in a window, or else in a PNG, and as an animation. It only ever reads the state, and none
//! of its failures ends the run.

mod animation;
#[cfg_attr(not(feature = "window"), path = "no_window.rs")]
#[cfg_attr(all(feature = "window", any(target_os = "macos", windows)), path = "native.rs")]
#[cfg_attr(all(feature = "window", not(any(target_os = "macos", windows))), path = "x11.rs")]
mod window;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::animation::Animation;
use self::window::Window;
use crate::config::Config;
use crate::error::Result;
use crate::event::{Progress, Watcher, notify, warn};
use crate::io::beside;
use crate::model::packing::Packing;
use crate::plot::Figure;

#[cfg(feature = "window")]
const TITLE: &str = "grainpack";
const WINDOW_PIXELS: f32 = 640_000.0;
const ANIMATION_PIXELS: f32 = 300_000.0;
const BETWEEN_WINDOW_FRAMES: Duration = Duration::from_millis(40);
const BETWEEN_FILES: Duration = Duration::from_secs(1);
/// The run gets at least this many times as long as its pictures take.
const RUN_SHARE: u32 = 4;
/// A small packing is done before the eye has found the window.
const LINGER: Duration = Duration::from_secs(2);

enum Screen {
    Unopened,
    Window(Box<Window>),
    File,
    None,
}

pub(crate) struct LiveView {
    /// The PNG that stands in for a window.
    picture_path: PathBuf,
    screen: Screen,
    next_showing: Instant,
    animation: Option<Animation>,
    /// Of the first picture. Later ones are fitted into it.
    aspect: Option<f32>,
}

impl LiveView {
    /// `None` if the settings ask for no view.
    pub fn new(config: &Config, result: &Path) -> Result<Option<Self>> {
        let identity = config.animation.then(|| config.identity().to_ron()).transpose()?;
        Ok((config.plot || config.animation).then(|| Self {
            picture_path: beside(result, "_live.png"),
            screen: if config.plot { Screen::Unopened } else { Screen::None },
            next_showing: Instant::now(),
            animation: identity.map(|identity| Animation::new(result, &identity)),
            aspect: None,
        }))
    }

    /// For a run that starts from a checkpoint of this step.
    pub fn resume(&mut self, step: u64, watcher: &mut Watcher) {
        if step > 0 && self.animation.as_mut().is_some_and(|animation| !animation.resume(step)) {
            warn(watcher, format!("no earlier frames are kept, so the animation starts at step {step}"));
        }
    }

    /// For when a checkpoint has been written.
    pub fn store(&self, watcher: &mut Watcher) {
        if let Some(Err(error)) = self.animation.as_ref().map(Animation::store) {
            warn(watcher, error.problem().message());
        }
    }

    pub fn is_due(&self, steps: u64) -> bool {
        let screen_is_due = !matches!(self.screen, Screen::None) && Instant::now() >= self.next_showing;
        screen_is_due || self.animation.as_ref().is_some_and(|animation| animation.is_due(steps))
    }

    pub fn show(&mut self, packing: &Packing, progress: &Progress, is_last: bool, watcher: &mut Watcher) {
        let Progress { phase, steps, pressure_ratio, residual, .. } = *progress;
        let has_target = pressure_ratio != 1.0;
        let pressure = if has_target { format!("P/Pt = {pressure_ratio:.4}    ") } else { String::new() };
        let title = format!("{pressure}residual {residual:.1e}    step {steps}, {phase}");
        let outcome = Figure::of_frame(packing, &title).and_then(|figure| {
            let first_size = self.size(&figure, ANIMATION_PIXELS);
            if let Some(animation) = self.animation.as_mut().filter(|animation| is_last || animation.is_due(steps)) {
                animation.record(steps, figure.to_pixels(animation.size().unwrap_or(first_size))?);
            }
            if is_last || Instant::now() >= self.next_showing { self.display(&figure, watcher) } else { Ok(()) }
        });
        if let Err(error) = outcome {
            self.screen = Screen::None;
            warn(watcher, error.problem().after("the live view stops, and the run goes on: ").message());
        }
    }

    fn size(&mut self, figure: &Figure, pixels: f32) -> [u32; 2] {
        let aspect = *self.aspect.get_or_insert(figure.aspect());
        [(pixels * aspect).sqrt(), (pixels / aspect).sqrt()].map(|length| length as u32)
    }

    fn display(&mut self, figure: &Figure, watcher: &mut Watcher) -> Result<()> {
        let started = Instant::now();
        let size = self.size(figure, WINDOW_PIXELS);
        if let Screen::Unopened = self.screen {
            self.screen = Window::open(size).map_or(Screen::File, |window| Screen::Window(window.into()));
            if let Screen::File = self.screen {
                let path = self.picture_path.display();
                warn(watcher, format!("there is no display, so {path} shows the run instead"));
            }
        }
        let mut pause = BETWEEN_FILES;
        match &mut self.screen {
            Screen::Window(window) => {
                let as_word = |pixel: &tiny_skia::PremultipliedColorU8| {
                    u32::from_be_bytes([0, pixel.red(), pixel.green(), pixel.blue()])
                };
                let picture = window.size().map(|size| figure.to_pixels(size)).transpose()?;
                let words = picture.map(|picture| picture.pixels().iter().map(as_word).collect::<Vec<u32>>());
                if !words.is_some_and(|words| window.show(&words)) {
                    self.screen = Screen::None;
                    notify(watcher, "the window was closed, or its display lost; the run goes on");
                }
                pause = BETWEEN_WINDOW_FRAMES;
            }
            Screen::File => figure.save(&self.picture_path, Some(size[0]))?,
            Screen::Unopened | Screen::None => {}
        }
        self.next_showing = Instant::now() + pause.max(RUN_SHARE * started.elapsed());
        Ok(())
    }

    /// Saves the animation, and returns the files that it leaves.
    pub fn close(mut self, is_done: bool, can_resume: bool, watcher: &mut Watcher) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> =
            matches!(self.screen, Screen::File).then_some(self.picture_path).into_iter().collect();
        match self.animation.map_or(Ok(None), |animation| animation.close(can_resume)) {
            Ok(path) => files.extend(path),
            Err(error) => warn(watcher, error.problem().message()),
        }
        let until = Instant::now() + LINGER;
        while let Screen::Window(window) = &mut self.screen
            && is_done
            && window.size().is_some()
            && Instant::now() < until
        {
            std::thread::sleep(BETWEEN_WINDOW_FRAMES);
        }
        files
    }
}
