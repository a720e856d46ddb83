"""Writes an STL and a STEP file of each part, in millimetres and as it lies on the bed, and parts.png."""

import argparse
from pathlib import Path

from build123d import export_step

from .catalogue import Printable, catalogue, to_mesh
from .picture import picture


def write_files(parts: list[Printable], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for part in parts:
        solid = part.on_bed()
        mesh = to_mesh(solid)
        mesh.export(directory / f"{part.name}.stl")
        export_step(solid, directory / f"{part.name}.step")
        size = " x ".join(f"{side:.0f}" for side in mesh.extents)
        print(f"{part.count} x {part.name:<20}{part.material:<6}{size} mm")
    picture(parts).save(directory / "parts.png", optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="parts", description=__doc__)
    parser.add_argument("directory", type=Path, help="where the files go")
    write_files(catalogue(), parser.parse_args().directory)


if __name__ == "__main__":
    main()
