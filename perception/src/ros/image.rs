//! `sensor_msgs/msg/Image` and `CompressedImage`, in the encodings that cameras publish.

use clutch_bus::messages::{CompressedImage, Header};
use clutch_bus::ros2::messages::Image as RawImage;
use clutch_image::{BayerPattern, Image, MAX_PIXELS, PixelFormat, PixelLayout, RawFrame, Size};

const DEPTH_ENCODINGS: [&str; 2] = ["16UC1", "32FC1"];
const VIDEO_CODECS: [&str; 5] = ["h264", "h265", "hevc", "av1", "vp9"];
/// The depths of sensors whose values come in 16 bits. A driver may leave them in the lower bits.
const SENSOR_BITS: [u32; 4] = [10, 12, 14, 16];

/// A picture that is not yet decoded.
pub enum ImageMessage {
    /// Pixels.
    Raw(RawImage),
    /// An image file.
    Compressed(CompressedImage),
}

/// What the samples of one pixel are.
#[derive(Clone, Copy)]
enum Channels {
    /// There are `count`, with red, green and blue at these positions.
    Colour {
        count: usize,
        positions: [usize; 3],
    },
    Bayer(BayerPattern),
}

impl Channels {
    /// `name` is an encoding without its number of bits.
    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "mono" => Self::Colour { count: 1, positions: [0; 3] },
            "rgb" => Self::Colour { count: 3, positions: [0, 1, 2] },
            "bgr" => Self::Colour { count: 3, positions: [2, 1, 0] },
            "rgba" => Self::Colour { count: 4, positions: [0, 1, 2] },
            "bgra" => Self::Colour { count: 4, positions: [2, 1, 0] },
            _ => Self::Bayer(BayerPattern::from_name(name.strip_prefix("bayer_")?)?),
        })
    }

    fn of_encoding(encoding: &str) -> Option<Self> {
        Self::from_name(encoding.strip_suffix("8").or(encoding.strip_suffix("16"))?)
    }

    fn count(self) -> usize {
        match self {
            Self::Colour { count, .. } => count,
            Self::Bayer(_) => 1,
        }
    }
}

impl ImageMessage {
    /// When it was taken.
    pub fn header(&self) -> &Header {
        match self {
            Self::Raw(image) => &image.header,
            Self::Compressed(image) => &image.header,
        }
    }

    /// Whether it holds distances, and no colours.
    pub fn is_depth(&self) -> bool {
        let encoding = match self {
            Self::Raw(image) => &image.encoding,
            Self::Compressed(image) => &image.format,
        };
        DEPTH_ENCODINGS.iter().any(|depth| encoding.starts_with(depth))
    }

    /// The error says what is wrong with the picture's source.
    pub fn decode(&self, image: &mut Image) -> Result<(), String> {
        match self {
            Self::Raw(raw) => decode_raw(raw, image),
            Self::Compressed(compressed) => decompress(compressed).map(|decoded| *image = decoded),
        }
    }
}

/// `image_transport` writes the format as `rgb8; jpeg compressed bgr8`: the camera's encoding, the codec, and the
/// encoding that went into OpenCV's encoder. It leaves the last out if it made no conversion.
fn decompress(message: &CompressedImage) -> Result<Image, String> {
    let format = message.format.to_lowercase();
    if VIDEO_CODECS.iter().any(|codec| format.contains(codec)) {
        return Err(format!("has pictures in {format:?}, which is video; republish them as JPEG or raw images"));
    }
    // A calibration counts the sensor's own pixels, so an EXIF tag must not turn them.
    let mut image = Image::decode_as_stored(&message.data, "a picture").map_err(|error| error.to_string())?;
    let original = format.split(';').next().unwrap_or_default().trim();
    let converted = format.split_once("compressed").map_or("", |(_, encoding)| encoding.trim());
    let is_grey = || image.pixels().iter().all(|&[red, green, blue]| red == green && green == blue);
    if let Some(Channels::Bayer(pattern)) = Channels::of_encoding(original)
        && is_grey()
    {
        return Ok(pattern.demosaic(image.size(), |x, y| image.row(y)[x][0]));
    }
    // That encoder takes blue first, so what it was given with red first has the two exchanged.
    if converted.starts_with("rgb") {
        for pixel in image.pixels_mut() {
            pixel.reverse();
        }
    }
    Ok(image)
}

fn decode_raw(raw: &RawImage, image: &mut Image) -> Result<(), String> {
    let encoding = raw.encoding.to_lowercase();
    let decoded = match encoding.as_str() {
        "rgb8" => convert(raw, PixelFormat::Rgb, image),
        "mono8" | "8uc1" => convert(raw, PixelFormat::Grey, image),
        "yuv422" | "uyvy" => convert(raw, PixelFormat::Uyvy, image),
        "yuv422_yuy2" | "yuyv" => convert(raw, PixelFormat::Yuyv, image),
        "nv12" => convert(raw, PixelFormat::Nv12, image),
        other => {
            // OpenCV's own types have blue first.
            let other = other.replace("8uc3", "bgr8").replace("8uc4", "bgra8");
            let channels = Channels::of_encoding(&other).ok_or_else(|| {
                format!("has pictures in {other:?}; record them as rgb8, bgr8, mono8, Bayer, yuv422 or JPEG")
            })?;
            gather(raw, channels, if other.ends_with("16") { 2 } else { 1 }).map(|decoded| *image = decoded)
        }
    };
    decoded
        .ok_or_else(|| format!("has a picture of {} in only {} bytes; record it again", raw_size(raw), raw.data.len()))
}

fn raw_size(raw: &RawImage) -> Size {
    Size::new(raw.width as usize, raw.height as usize)
}

/// Decodes a format that cameras also give. `None` if the data is too short.
fn convert(raw: &RawImage, format: PixelFormat, image: &mut Image) -> Option<()> {
    let stride = raw.step as usize;
    if raw.data.len() < stride * raw_size(raw).height {
        return None;
    }
    RawFrame::new(PixelLayout { stride, ..PixelLayout::packed(format, raw_size(raw)) }, &raw.data).ok()?.convert(image);
    Some(())
}

/// Takes each pixel's colour from its samples. `None` if the data is too short.
fn gather(raw: &RawImage, channels: Channels, bytes_per_sample: usize) -> Option<Image> {
    let size = raw_size(raw);
    let stride = raw.step as usize;
    let row_bytes = size.width * channels.count() * bytes_per_sample;
    if !(1..=MAX_PIXELS).contains(&size.area()) || stride < row_bytes || raw.data.len() < stride * size.height {
        return None;
    }
    let rows = raw.data.chunks(stride).take(size.height);
    let bytes: Vec<u8> = rows.flat_map(|row| &row[..row_bytes]).copied().collect();
    let samples = if bytes_per_sample == 2 { to_8_bits(raw, &bytes) } else { bytes };
    Some(match channels {
        Channels::Bayer(pattern) => pattern.demosaic(size, |x, y| samples[y * size.width + x]),
        Channels::Colour { count, positions } => {
            Image::from_fn(size, |x, y| positions.map(|position| samples[(y * size.width + x) * count + position]))
        }
    })
}

/// Keeps the top 8 bits of the least sensor depth that holds every sample.
fn to_8_bits(raw: &RawImage, bytes: &[u8]) -> Vec<u8> {
    let from_bytes = if raw.is_bigendian == 0 { u16::from_le_bytes } else { u16::from_be_bytes };
    let samples = bytes.as_chunks().0.iter().copied().map(from_bytes);
    let used_bits = u16::BITS - samples.clone().max().unwrap_or(0).leading_zeros();
    let depth = SENSOR_BITS.into_iter().find(|&bits| bits >= used_bits).unwrap_or(u16::BITS);
    samples.map(|sample| (sample >> (depth - 8)) as u8).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size::new(4, 4);
    const ORANGE: [u8; 3] = [240, 120, 16];

    fn assert_is_orange(message: ImageMessage, name: &str) {
        let mut image = Image::default();
        message.decode(&mut image).unwrap();
        assert_eq!(image.pixels(), [ORANGE; 16], "{name}");
    }

    fn raw(encoding: &str, is_bigendian: u8, data: Vec<u8>) -> ImageMessage {
        let step = data.len() as u32 / 4;
        let header = Header::default();
        ImageMessage::Raw(RawImage { header, height: 4, width: 4, encoding: encoding.into(), is_bigendian, step, data })
    }

    #[test]
    fn every_encoding_keeps_red_and_blue_apart() {
        let [red, green, blue] = ORANGE;
        let mosaic = [[green, blue, green, blue], [red, green, red, green]].repeat(2).concat();
        let ten_bits = mosaic.iter().flat_map(|&value| (u16::from(value) << 2).to_le_bytes()).collect();
        assert_is_orange(raw("8UC3", 0, [blue, green, red].repeat(16)), "8UC3");
        assert_is_orange(raw("rgb16", 1, [red, 0, green, 0, blue, 0].repeat(16)), "big-endian");
        assert_is_orange(raw("bayer_gbrg16", 0, ten_bits), "10 bits");

        let filled = |colour| Image::from_fn(SIZE, |_, _| colour).to_png();
        for (format, data) in [
            ("png", filled(ORANGE)),
            ("rgb8; png compressed bgr8", filled(ORANGE)),
            ("rgb8; png compressed rgb8", filled([blue, green, red])),
            ("bayer_gbrg8; png compressed ", clutch_image::encode_grey_png(&mosaic, SIZE)),
            ("bayer_gbrg8; png compressed bgr8", filled(ORANGE)),
        ] {
            let message = CompressedImage { header: Header::default(), format: format.into(), data };
            assert_is_orange(ImageMessage::Compressed(message), format);
        }
    }

    #[test]
    fn too_few_bytes_are_refused_in_every_encoding() {
        for encoding in ["rgb8", "bgra8", "mono16", "bayer_rggb8", "nv12", "yuv422"] {
            let error = raw(encoding, 0, vec![0; 12]).decode(&mut Image::default()).unwrap_err();
            assert!(error.contains("in only 12 bytes"), "{encoding}: {error}");
        }
    }
}
