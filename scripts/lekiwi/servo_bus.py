"""A stand-in for Feetech's STS3215 servos, on a pseudo-terminal. It shares no code with Clutch's driver."""

import math
import os
import select
import threading
import time
import tty
from collections.abc import Callable, Iterator
from dataclasses import dataclass

MODEL, ID, MIN_POSITION, MAX_POSITION, P_GAIN, HOMING_OFFSET, MODE = 3, 5, 9, 11, 21, 31, 33
TORQUE_ENABLE, GOAL_POSITION, GOAL_SPEED, TORQUE_LIMIT, LOCK = 40, 42, 46, 48, 55
POSITION, SPEED, VOLTAGE, TEMPERATURE, STATUS = 56, 58, 62, 63, 65
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
HEADER = b"\xff\xff"
BROADCAST = 0xFE
STEPS = 4096
STEP_ANGLE = math.tau / STEPS
# The controller reads its servos once in so many seconds.
CONTROL_PERIOD = 0.02


class Servo:
    """One servo's memory, and the angle of its shaft."""

    def __init__(self, servo_id: int, shaft_steps: float = STEPS / 2) -> None:
        self.shaft_steps = shaft_steps
        self.is_connected = True
        self.memory = bytearray(71)
        for address, value in [(MODEL, 777), (MAX_POSITION, STEPS - 1)]:
            self.set_word(address, value)
        self.memory[ID] = servo_id
        self.memory[P_GAIN] = 32
        # What outlasts a power cut.
        self.stored = self.memory[:TORQUE_ENABLE]
        self.cut_power()

    def cut_power(self) -> None:
        self.memory = self.stored + bytearray(len(self.memory) - len(self.stored))
        self.set_word(TORQUE_LIMIT, 1000)
        self.memory[LOCK] = 1
        self.memory[VOLTAGE] = 120
        self.memory[TEMPERATURE] = 30

    def word(self, address: int, sign_bit: int = 15) -> int:
        bits = int.from_bytes(self.memory[address : address + 2], "little")
        return -(bits ^ 1 << sign_bit) if bits >> sign_bit & 1 else bits

    def set_word(self, address: int, value: int, sign_bit: int = 15) -> None:
        self.memory[address : address + 2] = (abs(value) | (value < 0) << sign_bit).to_bytes(2, "little")

    def store_calibration(self, homing_offset: int, low: int, high: int) -> None:
        """Does what LeRobot's calibration does."""
        self.set_word(HOMING_OFFSET, homing_offset, sign_bit=11)
        self.set_word(MIN_POSITION, low)
        self.set_word(MAX_POSITION, high)
        self.stored = self.memory[:TORQUE_ENABLE]

    @property
    def id(self) -> int:
        return self.memory[ID]

    @property
    def position(self) -> int:
        return round(self.shaft_steps - self.word(HOMING_OFFSET, sign_bit=11)) % STEPS

    @property
    def is_on(self) -> bool:
        return self.memory[TORQUE_ENABLE] != 0

    @property
    def wheel_speed(self) -> int:
        """In steps a second."""
        return self.word(GOAL_SPEED) if self.is_on and self.memory[MODE] == 1 else 0

    @property
    def error_steps(self) -> int:
        """How far its loop wants to turn the shaft."""
        goal = min(max(self.word(GOAL_POSITION), self.word(MIN_POSITION)), self.word(MAX_POSITION))
        return goal - self.position if self.is_on and self.memory[MODE] == 0 else 0

    def read(self, address: int, length: int) -> bytes:
        self.set_word(POSITION, self.position)
        self.set_word(SPEED, self.wheel_speed)
        return bytes(self.memory[address : address + length])

    def write(self, address: int, data: bytes) -> None:
        written = range(address, address + len(data))
        self.memory[written.start : written.stop] = data
        if written.stop <= TORQUE_ENABLE and self.memory[LOCK] == 0:
            self.stored[written.start : written.stop] = data
        if GOAL_POSITION in written:
            self.memory[TORQUE_ENABLE] = 1


@dataclass(frozen=True)
class Request:
    """One packet from the host, and when it came."""

    time: float
    servo_id: int
    instruction: int
    parameters: bytes

    @property
    def is_tick(self) -> bool:
        """Whether it is the read of the arm's feedback, with which each of the controller's periods begins."""
        return any(servo_id == 1 and address == TORQUE_ENABLE and size > 1 for servo_id, address, size in self.reads())

    def writes(self) -> Iterator[tuple[int, int, bytes]]:
        """Each id that it writes to, with the address and the data."""
        if self.instruction == WRITE:
            yield self.servo_id, self.parameters[0], self.parameters[1:]
        elif self.instruction == SYNC_WRITE:
            address, length, *_ = self.parameters
            for start in range(2, len(self.parameters), length + 1):
                yield self.parameters[start], address, self.parameters[start + 1 : start + 1 + length]

    def reads(self) -> Iterator[tuple[int, int, int]]:
        """Each id that must answer, with the address and the length."""
        if self.instruction == SYNC_READ:
            yield from ((servo_id, self.parameters[0], self.parameters[1]) for servo_id in self.parameters[2:])
        elif self.instruction == READ:
            yield self.servo_id, self.parameters[0], self.parameters[1]
        elif self.instruction in (PING, WRITE) and self.servo_id != BROADCAST:
            yield self.servo_id, 0, 0


def checksum(body: bytes) -> int:
    return ~sum(body) & 0xFF


class ServoBus:
    """Answers on `port` until it is closed. `move_joints` turns the joints' shafts before each answer."""

    def __init__(self, servos: list[Servo], move_joints: Callable[[Request], None] | None = None) -> None:
        self.servos = servos
        self.requests: list[Request] = []
        # If it is not 0, one reply in so many is damaged.
        self.damage_interval = 0
        self._move_joints = move_joints or self._jump_to_goals
        self._replies = 0
        self._last_time = time.monotonic()
        # The other end is kept open too, so that the port outlasts each program that uses it.
        self._own_end, self._other_end = os.openpty()
        tty.setraw(self._other_end)
        self.port = os.ttyname(self._other_end)
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._thread.join()
        os.close(self._own_end)
        os.close(self._other_end)

    def _jump_to_goals(self, _request: Request) -> None:
        for servo in self.servos:
            servo.shaft_steps += servo.error_steps

    def _serve(self) -> None:
        received = b""
        while not self._is_closed:
            if select.select([self._own_end], [], [], 0.05)[0]:
                received = self._take_packets(received + os.read(self._own_end, 4096))

    def _take_packets(self, received: bytes) -> bytes:
        """Answers each whole packet, and returns what is left."""
        while len(received) >= 4:
            end = 4 + received[3]
            if received.startswith(HEADER) and len(received) < end:
                break
            if received.startswith(HEADER) and end >= 6 and checksum(received[2 : end - 1]) == received[end - 1]:
                self._answer(Request(time.monotonic(), received[2], received[4], received[5 : end - 1]))
                received = received[end:]
            else:
                received = received[1:]
        return received

    def _answer(self, request: Request) -> None:
        for servo in self.servos:
            servo.shaft_steps += servo.wheel_speed * (request.time - self._last_time)
        self._last_time = request.time
        self._move_joints(request)
        by_id = [(servo.id, servo) for servo in self.servos if servo.is_connected]
        for servo_id, address, data in request.writes():
            for own_id, servo in by_id:
                if servo_id in (own_id, BROADCAST):
                    servo.write(address, data)
        replies = b""
        for servo_id, address, length in request.reads():
            if answering := [servo for own_id, servo in by_id if own_id == servo_id]:
                body = bytes([servo_id, length + 2, answering[0].memory[STATUS]]) + answering[0].read(address, length)
                self._replies += 1
                is_noisy = self.damage_interval > 0 and self._replies % self.damage_interval == 0
                # Servos that share an id talk over each other.
                is_damaged = is_noisy or len(answering) > 1
                replies += HEADER + body + bytes([checksum(body) ^ is_damaged])
        os.write(self._own_end, replies)
        self.requests.append(request)
