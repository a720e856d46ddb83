//! Calibration files as each tool writes them.

use clutch_geometry::Distortion;
use rand::{Rng, SeedableRng};

use super::*;

const FIRST_FORMAT: &str = include_str!("../../../../tests/fixtures/calibration-v1.yaml");

const OPENCV_XML: &str = r#"<?xml version="1.0"?><opencv_storage><!-- flags: +fix_k4 -->
    <image_Width>640</image_Width><image_Height>480</image_Height>
    <Camera_Matrix type_id="opencv-matrix"><rows>3</rows><cols>3</cols><dt>d</dt>
      <data>440. 0. 322. 0.
      4.41e+02 236. 0. 0. 1.</data></Camera_Matrix>
    <Distortion_Coefficients type_id="opencv-matrix"><data>-0.33 0.11 0. 0. 0.</data></Distortion_Coefficients>
    </opencv_storage>"#;
const KALIBR: &str = "cam0:\n  camera_model: pinhole\n  distortion_coeffs: [-0.33, 0.11, 0.0, 0.0]\n  \
    distortion_model: radtan\n  intrinsics: [440.0, 441.0, 322.0, 236.0]\n  resolution: [640, 480]\ncam1: {}";

fn parse(text: &str, model: Option<LensModel>) -> Result<Intrinsics, String> {
    LensFile { path: "it".as_ref(), resolution: None, model }.parse(text)
}

#[test]
fn the_first_format_opens_whole_and_every_model_reads_back() {
    let lens = |distortion| Intrinsics::with_distortion([640, 480], [530.0, 531.5], [321.0, 238.5], distortion);
    let plumb_bob = Distortion::PlumbBob([-0.26, 0.05, 0.001, -0.002, 0.01]);
    assert_eq!(parse(FIRST_FORMAT, None), Ok(lens(plumb_bob)));
    for distortion in [plumb_bob, Distortion::Rational([0.125; 8]), Distortion::Fisheye([0.5, -0.25, 0.0, 1e-6])] {
        assert_eq!(parse(&to_ros_yaml(&lens(distortion)), None), Ok(lens(distortion)));
    }
}

#[test]
fn every_tools_file_gives_the_same_lens() {
    let expected = Intrinsics::calibrated([640, 480], [440.0, 441.0], [322.0, 236.0], [-0.33, 0.11, 0.0, 0.0, 0.0]);
    let interactive = OPENCV_XML
        .replace(
            "<image_Width>640</image_Width><image_Height>480</image_Height>",
            "<cameraResolution>640 480</cameraResolution>",
        )
        .replace("Camera_Matrix", "cameraMatrix")
        .replace("Distortion_Coefficients", "dist_coeffs");
    let echoed = "height: 1200\nwidth: 1600\ndistortion_model: plumb_bob\nd: [-0.33, 0.11, 0, 0, 0]\n\
        k: [880, 0, 744, 0, 882, 672, 0, 0, 1]\nbinning_x: 2\nbinning_y: 2\n\
        roi: {x_offset: 100, y_offset: 200, height: 960, width: 1280}\n---";
    for text in [OPENCV_XML, &interactive, KALIBR, echoed] {
        assert_eq!(parse(text, None), Ok(expected), "{text}");
    }
    let fisheye = parse(&KALIBR.replace("radtan", "equidistant"), None).unwrap();
    assert_eq!(fisheye.distortion(), Distortion::Fisheye([-0.33, 0.11, 0.0, 0.0]));
}

#[test]
fn what_is_unclear_or_wrong_is_refused_with_its_remedy() {
    let four = "%YAML:1.0\nresolution: [64, 48]\nK: [[50, 0, 32], [0, 50, 24], [0, 0, 1]]\nD: !!opencv-matrix\n  data: [1., 2., 3., 4.]";
    assert_eq!(parse(four, Some(LensModel::Fisheye)).unwrap().distortion(), Distortion::Fisheye([1.0, 2.0, 3.0, 4.0]));
    for (text, expected) in [
        (four.into(), "set `lens_model`"),
        (four.replace("resolution", "x"), "set `resolution`"),
        (four.replace("4.]", "4, 5, 6, 7, 8, 9, 10, 11, 12]"), "12 coefficients"),
        (four.replace("32", "320"), "a centre that no camera has"),
        (FIRST_FORMAT.replace("plumb_bob", "omni"), "\"omni\" is not"),
        (FIRST_FORMAT.replace("format: 1", "format: 2"), "upgrade Clutch"),
        ("a: &a [1, 1]\nb: [*a, *a]".into(), "alias"),
        ("[".repeat(100), "nested"),
        (KALIBR.replace("pinhole", "ds"), "\"ds\" is not"),
        (KALIBR.replace("radtan", "fov"), "\"fov\" is not"),
        (OPENCV_XML.replace("<!--", "<xi>1.2</xi><!--"), "omnidirectional"),
        (OPENCV_XML.replace("opencv_storage", "calibration"), "is XML of <calibration>"),
        ("<a>".repeat(100_000), "nested"),
        (String::new(), "holds no calibration"),
    ] {
        let error = parse(&text, None).expect_err(&text);
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_possible_lens() {
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let mut refused = 0;
    for text in [FIRST_FORMAT, OPENCV_XML, KALIBR].into_iter().cycle().take(3000) {
        let mut bytes = text.as_bytes().to_vec();
        bytes[rng.random_range(0..text.len())] = b"-,.:[]0e\n #<"[rng.random_range(0..12)];
        match parse(&encoding_rs::UTF_8.decode(&bytes).0, None) {
            Ok(lens) => {
                let [focal_x, _] = lens.focal();
                let [width, _] = lens.resolution();
                assert!(focal_x >= 1.0);
                assert!(lens.centre().x <= width as f64 + 0.5);
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 500);
}
