"""A picture of the parts: fitted to the base, and one by one as they are printed."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from trimesh import Trimesh

from . import stand_ins
from .catalogue import SOFT, STIFF, Printable, to_mesh

Colour = tuple[int, int, int]

COLOURS: dict[str, Colour] = {STIFF: (90, 150, 220), SOFT: (250, 170, 60)}
BOUGHT: Colour = (205, 205, 205)
# In pixels.
CELL = 190
LABEL_HEIGHT = 42
COLUMNS = 4
ASSEMBLY_WIDTH = 720
OVERSAMPLING = 2
# The rows point right, down and towards the viewer, who is ahead of the robot, to its left, and above it.
VIEW = np.array([[-0.5736, 0.8192, 0], [0.4698, 0.329, -0.8192], [0.671, 0.4698, 0.5736]])
LIGHT = np.array([0.5, 0.15, 0.853])
# Where depth jumps by more than this many pixels, an outline is drawn.
OUTLINE_STEP = 7


def render(meshes: list[tuple[Trimesh, Colour]], width: int, height: int) -> Image.Image:
    """An orthographic view that fills the image, drawn with a depth buffer."""
    size = np.array([width, height]) * OVERSAMPLING
    triangles = np.concatenate([mesh.triangles for mesh, _ in meshes]) @ VIEW.T
    shades = np.concatenate([np.outer(0.65 + 0.35 * mesh.face_normals @ LIGHT, colour) for mesh, colour in meshes])
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    triangles = (triangles - (low + high) / 2) * 0.92 * min(size / (high - low)[:2]) + [*size / 2, 0]
    pixels = np.full((size[1], size[0], 3), 255.0)
    depths = np.full((size[1], size[0]), -1e6)
    for corners, shade in zip(triangles, shades, strict=True):
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = corners.tolist()
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area > -1e-9:
            continue
        window = np.s_[int(min(ay, by, cy)) : int(max(ay, by, cy)) + 1, int(min(ax, bx, cx)) : int(max(ax, bx, cx)) + 1]
        y, x = np.ogrid[window]
        b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
        c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
        depth = az + b * (bz - az) + c * (cz - az)
        is_seen = (b >= -1e-9) & (c >= -1e-9) & (b + c <= 1 + 1e-9) & (depth > depths[window])
        depths[window][is_seen] = depth[is_seen]
        pixels[window][is_seen] = shade
    bend = np.maximum(*(np.abs(np.roll(depths, 1, axis) + np.roll(depths, -1, axis) - 2 * depths) for axis in (0, 1)))
    pixels[bend > OUTLINE_STEP] = 60
    return Image.fromarray(pixels.astype(np.uint8)).reduce(OVERSAMPLING)


def picture(parts: list[Printable]) -> Image.Image:
    row_height = CELL - 30 + LABEL_HEIGHT
    height = -(-len(parts) // COLUMNS) * row_height
    image = Image.new("RGB", (ASSEMBLY_WIDTH + COLUMNS * CELL, height), "white")
    draw = ImageDraw.Draw(image)

    def label(text: str, x: float, y: float) -> None:
        draw.text((x, y), text, "black", ImageFont.load_default(15), anchor="ma", align="center")

    bought = [*stand_ins.plates(), *stand_ins.wheels(), stand_ins.jetson(), stand_ins.camera()]
    fitted = [(to_mesh(place * part.solid), COLOURS[part.material]) for part in parts for place in part.places]
    image.paste(render(fitted + [(to_mesh(solid), BOUGHT) for solid in bought], ASSEMBLY_WIDTH, height - 2 * CELL // 3))
    caption = f"On a LeKiwi, without the arm.\nBlue is {STIFF}, orange is {SOFT}, and grey is bought."
    label(caption, ASSEMBLY_WIDTH / 2, height - CELL)
    for index, part in enumerate(parts):
        x, y = ASSEMBLY_WIDTH + index % COLUMNS * CELL, index // COLUMNS * row_height
        mesh = to_mesh(part.on_bed())
        image.paste(render([(mesh, COLOURS[part.material])], CELL, row_height - LABEL_HEIGHT), (x, y))
        size = " x ".join(f"{side:.0f}" for side in mesh.extents)
        label(f"{part.name} ({part.count})\n{size} mm", x + CELL / 2, y + row_height - LABEL_HEIGHT)
    return image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
