"""The parts to print for a LeKiwi with an SO-101, as build123d solids.

Lengths are in millimetres. A part is modelled where it is fitted: from the middle of the deck's top, with x forward,
y left and z up. Only the pads have frames of their own.
"""
