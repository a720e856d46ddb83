//! The whole way from an image to its instances.

use std::ops::Range;

use clutch_image::{Image, RawFrame, Size};

use crate::imported::Ensemble;
use crate::instances::InstanceSplitter;
use crate::preprocess::{InputImage, Preprocessor, working_size};
use crate::second_look::{self, SecondLook};
use crate::segment::{SegmentRequest, classify, quantised_logit_biases};
use crate::tiles::{Area, Tile, Tiling, reduction};
use crate::{Class, Detections, EGG, Engine, EngineError, FloorOutput, ImportedModel, Model, Provider};

/// Finds a model's classes in images. On our own engines it allocates nothing, once it has seen an image's size.
pub struct Detector {
    classes: Vec<Class>,
    network: Network,
    /// The pixels of the last band that was searched.
    band_bytes: Vec<u8>,
}

enum Network {
    Native(Box<NativeNetwork>),
    Imported(Box<Ensemble>),
}

/// One of our networks, and the steps around it.
struct NativeNetwork {
    /// The number of pixels that the network should see.
    input_area: usize,
    /// The sides of the network's input are multiples of this.
    alignment: usize,
    logit_biases: Vec<i8>,
    floor: Option<FloorOutput>,
    takes_second_look: bool,
    preprocessor: Preprocessor,
    engine: Box<dyn Engine>,
    splitter: InstanceSplitter,
}

impl NativeNetwork {
    fn detect(&mut self, source: InputImage, detections: &mut Detections) -> Result<(), EngineError> {
        // `SegmentRequest::run_on` does the preprocessing and runs the engine. Only CUDA does both on its own device.
        self.engine.segment(SegmentRequest {
            source,
            input_size: working_size(source.size(), self.input_area, self.alignment),
            logit_biases: &self.logit_biases,
            preprocessor: &mut self.preprocessor,
            detections,
        })?;
        detections.size = source.size();
        detections.min_floor_logit = self.floor.map(FloorOutput::min_logit);
        self.splitter.split(detections);
        Ok(())
    }

    /// Searches one window of a second look.
    fn detect_window(&mut self, photo: &Image, window: Area) -> Result<Tile, EngineError> {
        let side = second_look::INPUT_SIDE.next_multiple_of(self.alignment);
        let input = self.preprocessor.prepare_unclipped(&window.crop(photo), Size::new(side, side));
        let logits = second_look::run_mirrored(&mut *self.engine, input)?;
        let mut detections = Detections { size: window.size, logits, ..Detections::default() };
        classify(&self.logit_biases, &mut detections.logits, &mut detections.labels);
        self.splitter.split(&mut detections);
        Ok(Tile { origin: window.origin, detections })
    }
}

impl Detector {
    /// A detector for `model`, on an engine that runs the same model.
    pub fn new(model: &Model, engine: Box<dyn Engine>) -> Self {
        let classes = model.metadata().classes.clone();
        let network = NativeNetwork {
            input_area: model.input_size().area(),
            alignment: model.plan().alignment(),
            logit_biases: quantised_logit_biases(&classes),
            floor: model.metadata().floor,
            takes_second_look: model.metadata().second_look,
            preprocessor: Preprocessor::default(),
            engine,
            splitter: InstanceSplitter::new(&classes),
        };
        Self { classes, network: Network::Native(Box::new(network)), band_bytes: Vec::new() }
    }

    /// A detector for third-party networks. It fails if ONNX Runtime or the provider does not load.
    pub fn imported(model: &ImportedModel, provider: Provider) -> Result<Self, EngineError> {
        let ensemble = Ensemble::new(model, provider)?;
        Ok(Self {
            classes: model.classes().into(),
            network: Network::Imported(Box::new(ensemble)),
            band_bytes: Vec::new(),
        })
    }

    /// The classes that it finds. [`Instance::class`](crate::Instance::class) is an index into them.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// Whether it tells floor from obstacles.
    pub fn sees_floor(&self) -> bool {
        matches!(&self.network, Network::Native(network) if network.floor.is_some())
    }

    /// The index of the class with this name.
    pub fn class_index(&self, name: &str) -> Option<usize> {
        self.classes.iter().position(|class| class.name == name)
    }

    /// Overrides the model's score threshold for the class with this name.
    pub fn set_threshold(&mut self, name: &str, threshold: f32) {
        for class in &mut self.classes {
            if class.name == name {
                class.threshold = threshold;
            }
        }
        match &mut self.network {
            Network::Native(network) => network.splitter.set_classes(&self.classes),
            Network::Imported(ensemble) => ensemble.set_classes(&self.classes),
        }
    }

    /// The engine that runs the network.
    pub fn engine(&self) -> &dyn Engine {
        match &self.network {
            Network::Native(network) => &*network.engine,
            Network::Imported(ensemble) => &**ensemble,
        }
    }

    /// Replaces `detections` with what is in the image.
    pub fn detect(&mut self, image: &Image, detections: &mut Detections) -> Result<(), EngineError> {
        self.detect_source(InputImage::Image(image), detections)
    }

    /// Like [`detect`](Self::detect), for a frame in a camera's own format. A GPU converts the frame itself.
    pub fn detect_raw(&mut self, frame: RawFrame, detections: &mut Detections) -> Result<(), EngineError> {
        self.detect_source(InputImage::Raw(frame), detections)
    }

    /// Like [`detect`](Self::detect), but a large photo is also searched for small eggs, in up to nine tiles.
    /// Each takes as long as the whole photo. If the model asks for it, small eggs then get a second look.
    pub fn detect_photo(&mut self, photo: &Image, detections: &mut Detections) -> Result<(), EngineError> {
        self.detect(photo, detections)?;
        let egg_class = self.class_index(EGG);
        let (Network::Native(network), Some(egg_class)) = (&mut self.network, egg_class) else { return Ok(()) };
        let tiling = Tiling::new(photo.size(), network.input_area);
        let mut candidates = network.splitter.rejected().to_vec();
        for area in tiling.areas() {
            let mut tile = Tile { origin: area.origin, detections: Detections::default() };
            network.detect(InputImage::Image(&area.crop(photo)), &mut tile.detections)?;
            detections.merge(tile, egg_class, tiling.max_egg_length);
        }
        if network.takes_second_look {
            candidates.extend(detections.instances());
            candidates.retain(|instance| instance.class == egg_class);
            let look = SecondLook::plan(candidates, photo.size(), reduction(photo.size(), network.input_area));
            let searched = look.windows.iter().map(|&window| network.detect_window(photo, window));
            look.apply(searched.collect::<Result<_, _>>()?, egg_class, detections);
        }
        Ok(())
    }

    /// Like [`detect_raw`](Self::detect_raw), but in a large frame these rows are also searched for small eggs.
    /// That takes as long as the whole frame. Both ends of the range must be even.
    pub fn detect_with_band(
        &mut self,
        frame: RawFrame,
        rows: Range<usize>,
        detections: &mut Detections,
    ) -> Result<(), EngineError> {
        // The last frame's band has the memory for this one.
        let last_band = detections.tiles.pop();
        self.detect_raw(frame, detections)?;
        let egg_class = self.class_index(EGG);
        let (Network::Native(network), Some(egg_class)) = (&mut self.network, egg_class) else { return Ok(()) };
        let tiling = Tiling::new(frame.layout().size, network.input_area);
        if tiling.gains_from_band(rows.len()) {
            let mut band = last_band.unwrap_or_default();
            band.origin = [0, rows.start];
            network.detect(InputImage::Raw(frame.copy_rows(rows, &mut self.band_bytes)), &mut band.detections)?;
            detections.merge(band, egg_class, tiling.max_egg_length);
        }
        Ok(())
    }

    fn detect_source(&mut self, source: InputImage, detections: &mut Detections) -> Result<(), EngineError> {
        match &mut self.network {
            Network::Native(network) => network.detect(source, detections),
            Network::Imported(ensemble) => ensemble.detect(source, detections),
        }
    }
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Detector({})", self.engine().description())
    }
}
