"""`clutch.Detector`, against what `clutch detect` prints and writes."""

import json
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import ExifTags, Image

import clutch
from lekiwi.program import Clutch

CAMERA = "[camera]\nfield_of_view_deg = 70\n[mount]\nheight_m = 0.2\npitch_deg = 15\n"


@pytest.fixture
def detector() -> clutch.Detector:
    return clutch.Detector()


def read(file: Path) -> NDArray[np.uint8]:
    with Image.open(file) as image:
        return np.asarray(image)


def detect_with_program(cli: Clutch, file: Path, flags: str = "") -> str:
    status, output = cli.run(f"detect --json {flags}", file)
    assert status == 0, output
    return next(line for line in output.splitlines() if line.startswith("{"))


def assert_same(result: clutch.Result, expected: clutch.Result) -> None:
    assert expected.eggs
    assert result.to_dict() | {"source": ""} == expected.to_dict() | {"source": ""}
    assert np.array_equal(result.plot(), expected.plot())


@pytest.mark.parametrize("is_tiled", [False, True])
def test_results_are_the_bytes_of_the_program(cli: Clutch, scene: NDArray[np.uint8], is_tiled: bool) -> None:
    file = cli.folder / "scene.jpg"
    Image.fromarray(scene).resize((1280, 960) if is_tiled else (640, 480)).save(file, quality=95)
    cli.config.write_text(CAMERA)
    line = detect_with_program(cli, file, "--masks masks --floor floor --overlay overlays")

    result = clutch.Detector(config=cli.config)(file)
    assert result.to_json() == line
    assert result.mask.dtype == np.uint8 and set(np.unique(result.mask)) == {0, 1, 2}
    assert np.array_equal(result.mask, read(cli.folder / "masks/scene.png"))
    assert result.floor is not None and result.floor.dtype == bool
    assert np.array_equal(255 * result.floor, read(cli.folder / "floor/scene.png"))
    # The program's overlay is a JPEG file, so it is only near.
    overlay = read(cli.folder / "overlays/scene.jpg").astype(int)
    assert abs(overlay - result.plot()).mean() < 0.3 * abs(overlay - read(file)).mean()

    report = json.loads(line)
    assert any(egg.position for egg in result.eggs) and result.chickens and not result.others
    for found, entry in zip(result.eggs + result.chickens, report["eggs"] + report["chickens"], strict=True):
        entry.pop("rejected", None)
        assert json.loads(json.dumps({key: getattr(found, key) for key in entry})) == entry


def test_model_and_conf_are_those_of_the_program(cli: Clutch, repository: Path, photo: Path) -> None:
    usual = clutch.Detector()(photo).to_json()
    eager = clutch.Detector(conf=0.05)
    assert eager.thresholds == {"chicken": 0.05, "egg": 0.05}
    assert usual != eager(photo).to_json() == detect_with_program(cli, photo, "--conf 0.05")

    earlier = repository / "perception/inference/model/bundled-1.onnx"
    result = clutch.Detector(earlier)(photo)
    assert result.floor is None
    assert cli.run("model use", earlier)[0] == 0
    assert usual != clutch.Detector()(photo).to_json() == result.to_json() == detect_with_program(cli, photo)


def test_a_frame_is_searched_as_a_replay_searches_it(cli: Clutch, scene: NDArray[np.uint8], photo: Path) -> None:
    file = cli.folder / "scene.png"
    Image.fromarray(scene).save(file)
    status, output = cli.run("replay --json --no-view --listen tcp/127.0.0.1:0", file)
    assert status == 0, output
    replayed = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    detector = clutch.Detector(config=cli.config)
    eggs = detector(file, photo=False).eggs
    assert [[list(egg.bbox), egg.score] for egg in eggs] == [[egg["bbox"], egg["score"]] for egg in replayed["eggs"]]
    assert eggs
    assert len(detector(photo, photo=False).eggs) < len(detector(photo).eggs)


def test_an_array_may_have_any_strides(detector: clutch.Detector, scene: NDArray[np.uint8], tmp_path: Path) -> None:
    Image.fromarray(scene).save(tmp_path / "scene.png")
    expected = detector(str(tmp_path / "scene.png"))
    for view in [
        scene,
        np.asfortranarray(scene),
        scene[..., ::-1].copy()[..., ::-1],
        scene[::-1].copy()[::-1],
        np.pad(scene, [(1, 1), (2, 2), (0, 0)])[1:-1, 2:-2],
        np.dstack([scene, scene[..., 0]])[..., :3],
    ]:
        assert_same(detector(view), expected)


def test_a_result_does_not_change_afterwards(detector: clutch.Detector, scene: NDArray[np.uint8]) -> None:
    buffer = scene.copy()
    result = detector(buffer)
    buffer[:] = 0
    assert not detector(buffer).eggs
    result.plot()[:] = 0
    result.to_dict().clear()
    assert_same(result, detector(scene))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pil_image_is_turned_as_its_file_is(scene: NDArray[np.uint8], tmp_path: Path, orientation: int) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = tmp_path / "turned.png"
    Image.fromarray(scene[::4, ::4]).save(file, exif=exif)
    detector = clutch.Detector()
    with Image.open(file) as image:
        plot = detector(image, photo=False).plot()
    assert (plot.shape[0] > plot.shape[1]) == (orientation >= 5)
    assert np.array_equal(plot, detector(file, photo=False).plot())


@pytest.mark.parametrize("mode", ["RGBA", "L", "P", "I;16"])
def test_a_pil_image_may_have_another_mode(scene: NDArray[np.uint8], tmp_path: Path, mode: str) -> None:
    deep = scene[..., 0].astype(np.uint16) * 256 + scene[..., 1]
    image = Image.fromarray(deep) if mode == "I;16" else Image.fromarray(scene).convert(mode)
    image.save(tmp_path / "scene.png")
    detector = clutch.Detector()
    assert np.array_equal(detector(image, photo=False).plot(), detector(tmp_path / "scene.png", photo=False).plot())


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (3, 3), (2, 400_000)])
def test_an_image_may_have_any_size(detector: clutch.Detector, size: tuple[int, int]) -> None:
    result = detector(np.zeros((*size, 3), np.uint8))
    assert result.floor is not None
    assert result.mask.shape == result.floor.shape == result.plot().shape[:2] == size


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (None, TypeError, "of type NoneType"),
        ([[[0, 0, 0]]], TypeError, "of type list"),
        (np.zeros((8, 8, 3)), TypeError, r"float64.*255 \* image"),
        (np.zeros((8, 8), np.uint8), ValueError, "dstack"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, "transpose"),
        (np.zeros((8, 8, 4), np.uint8), ValueError, "rgba"),
        (np.zeros((1, 8, 8, 3), np.uint8), ValueError, "one image at a time"),
        (np.zeros((0, 8, 3), np.uint8), ValueError, "from 1 pixel"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)), ValueError, "200 megapixels"),
        (Image.new("F", (8, 8)), ValueError, "mode F"),
        ("missing.jpg", FileNotFoundError, "missing.jpg.*check the path"),
        (Path(__file__).parent, IsADirectoryError, "cannot be read"),
        (__file__, ValueError, "is not a JPEG"),
    ],
)
def test_a_wrong_image_is_explained(detector: clutch.Detector, image: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        detector(image)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"model": "missing.onnx"}, FileNotFoundError, "missing.onnx.*check the path"),
        ({"model": __file__}, ValueError, "test_detector.py"),
        ({"model": 3}, TypeError, "model is of type int"),
        ({"config": "missing.toml"}, FileNotFoundError, "missing.toml"),
        ({"config": __file__}, ValueError, "not a usable configuration"),
        ({"engine": "gpu"}, ValueError, "one of auto, cpu, cuda"),
        ({"threads": -1}, ValueError, "threads is -1"),
        ({"threads": 1.5}, TypeError, "whole number"),
        ({"conf": float("nan")}, ValueError, "from 0 to 1"),
    ],
)
def test_a_wrong_argument_is_explained(arguments: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        clutch.Detector(**arguments)


def test_engines_are_chosen_and_logged(cli: Clutch, repository: Path, caplog: pytest.LogCaptureFixture) -> None:
    cli.config.write_text('[perception]\nengine = "onnxruntime"\n')
    with caplog.at_level(logging.INFO, "clutch"):
        detector = clutch.Detector(config=cli.config)
    assert detector.engine.startswith("onnxruntime") and f"engine: {detector.engine}" in caplog.messages
    assert "1 thread" in clutch.Detector(config=cli.config, engine="cpu", threads=1).engine
    with pytest.raises(clutch.EngineError, match="cannot run an imported network"):
        clutch.Detector(repository / "tests/fixtures/model-v2-imported.onnx", engine="cpu")


def test_telemetry_is_switched_off(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    clutch.Detector()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_threads_may_share_a_detector(detector: clutch.Detector, scene: NDArray[np.uint8]) -> None:
    images = [scene, scene[:, ::-1], scene[20:], scene[:, 20:]]
    with ThreadPoolExecutor(len(images)) as pool:
        results = list(pool.map(detector, images))
    for result, image in zip(results, images, strict=True):
        assert_same(result, detector(image))


def test_other_threads_run_during_a_detection(detector: clutch.Detector, photo: Path) -> None:
    results: list[clutch.Result] = []
    worker = threading.Thread(target=lambda: results.append(detector(str(photo))))
    # With so long an interval, this thread runs again only if the worker gives the GIL up, or ends.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        assert not results
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert "eggs" in repr(results[0])
