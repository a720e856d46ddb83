"""`clutch calibrate grip` on the makers' model of the arm in MuJoCo. `lekiwi.grasps` does the same with many eggs."""

from pathlib import Path

import pytest

from lekiwi.grasps import MAX_FORCE, fill_basket
from lekiwi.physics import MODEL_FILE

# An egg that is carried is pressed with more than this many newtons.
MIN_FORCE = 2.0


@pytest.mark.skipif(not MODEL_FILE.exists(), reason=f"the makers' model is not at {MODEL_FILE}")
def test_two_eggs_are_stowed_gently_and_nothing_is_struck(program: Path) -> None:
    attempts = fill_basket(program, seed=1, egg_count=2)
    assert len(attempts) == 2
    for attempt in attempts:
        assert attempt.is_stowed and attempt.is_claimed, attempt
        assert MIN_FORCE < attempt.peak_force < MAX_FORCE, attempt
        assert not attempt.strikes, attempt
