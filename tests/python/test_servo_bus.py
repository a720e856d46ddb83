"""The servos' stand-in against Feetech's own SDK, so that it and Clutch's driver cannot share a misreading."""

from collections.abc import Iterator

import pytest
import scservo_sdk as sdk

from lekiwi.arm import Kit
from lekiwi.program import MAX_WAIT
from lekiwi.servo_bus import STATUS, ServoBus

OK = (sdk.COMM_SUCCESS, 0)


@pytest.fixture
def host(bus: ServoBus, monkeypatch: pytest.MonkeyPatch) -> Iterator[sdk.sms_sts]:
    # The SDK's own 50 ms are too few on a busy machine.
    monkeypatch.setattr("scservo_sdk.port_handler.LATENCY_TIMER", 1000 * MAX_WAIT)
    port = sdk.PortHandler(bus.port)
    assert port.openPort()
    yield sdk.sms_sts(port)
    port.closePort()


def answering_ids(host: sdk.sms_sts, packets: list[bytes]) -> list[int]:
    """Sends the packets and then a ping to servo 9, whose reply ends the wait."""
    host.portHandler.writePort(b"".join(packets) + bytes.fromhex("ff ff 09 02 01 f3"))
    host.portHandler.setPacketTimeout(0)
    ids: list[int] = []
    while 9 not in ids:
        reply, result = host.rxPacket()
        assert result == sdk.COMM_SUCCESS
        ids.append(reply[sdk.PKT_ID])
    return ids[:-1]


def test_each_servo_answers_a_ping_with_its_model(host: sdk.sms_sts) -> None:
    assert [host.ping(servo_id) for servo_id in range(1, 10)] == [(777, *OK)] * 9


def test_a_bad_checksum_an_unknown_id_and_an_unplugged_servo_get_no_reply(host: sdk.sms_sts, kit: Kit) -> None:
    kit.servos[2].is_connected = False
    pings = ["ff ff 01 02 01 fa", "ff ff 0a 02 01 f2", "ff ff 03 02 01 f9", "ff ff 02 02 01 fa"]
    assert answering_ids(host, [bytes.fromhex(ping) for ping in pings]) == [2]


def test_a_joint_goes_to_its_goal_within_its_limits(host: sdk.sms_sts, kit: Kit) -> None:
    kit.servos[1].store_calibration(0, 1000, 3000)
    for goal, reached in [(2345, 2345), (3500, 3000)]:
        assert host.WritePosEx(2, goal, 500, 50) == OK
        assert host.ReadPos(2) == (reached, *OK)


@pytest.mark.parametrize("speed", [1234, -1234])
def test_a_wheel_turns_either_way(host: sdk.sms_sts, kit: Kit, speed: int) -> None:
    assert host.WheelMode(8) == OK
    assert host.WriteSpec(8, speed, 50) == OK
    assert kit.wheel_speeds == [0, speed, 0]
    assert host.ReadSpeed(8) == (speed, *OK)


@pytest.mark.parametrize("offset", [300, -300])
def test_the_homing_offset_is_subtracted_from_the_position(host: sdk.sms_sts, kit: Kit, offset: int) -> None:
    kit.servos[0].shaft_steps = 2000
    assert host.write2ByteTxRx(1, sdk.SMS_STS_OFS_L, host.scs_toscs(offset, 11)) == OK
    assert host.ReadPos(1) == (2000 - offset, *OK)


def test_a_sync_read_finds_what_a_sync_write_gave_each_servo(host: sdk.sms_sts) -> None:
    goals = {1: 1000, 4: 255, 6: 4095}
    reader = sdk.GroupSyncRead(host, sdk.SMS_STS_PRESENT_POSITION_L, 15)
    for servo_id, goal in goals.items():
        assert host.SyncWritePosEx(servo_id, goal, 500, 50)
        assert reader.addParam(servo_id)
    assert host.groupSyncWrite.txPacket() == sdk.COMM_SUCCESS
    assert reader.txRxPacket() == sdk.COMM_SUCCESS
    for servo_id, goal in goals.items():
        assert reader.getData(servo_id, sdk.SMS_STS_PRESENT_POSITION_L, 2) == goal
        assert reader.getData(servo_id, sdk.SMS_STS_PRESENT_VOLTAGE, 1) == 120
        assert reader.getData(servo_id, sdk.SMS_STS_PRESENT_TEMPERATURE, 1) == 30


def test_a_damaged_reply_fails_its_checksum(host: sdk.sms_sts, bus: ServoBus) -> None:
    bus.damage_interval = 2
    assert [host.ReadPos(1)[1] for _ in range(4)] == [sdk.COMM_SUCCESS, sdk.COMM_RX_CORRUPT] * 2


def test_a_fault_comes_with_each_reply(host: sdk.sms_sts, kit: Kit) -> None:
    kit.servos[0].memory[STATUS] = 32
    assert host.ReadPos(1)[1:] == (sdk.COMM_SUCCESS, sdk.ERRBIT_OVERLOAD)


@pytest.mark.parametrize(("is_unlocked", "lasting_id"), [(True, 11), (False, 1)])
def test_a_new_id_outlasts_a_power_cut_only_if_unlocked(
    host: sdk.sms_sts, kit: Kit, is_unlocked: bool, lasting_id: int
) -> None:
    if is_unlocked:
        assert host.unLockEprom(1) == OK
    assert host.write1ByteTxRx(1, sdk.SMS_STS_ID, 11) == OK
    assert host.LockEprom(11) == OK
    assert answering_ids(host, [bytes.fromhex("ff ff 01 02 01 fb")]) == []
    kit.servos[0].cut_power()
    assert host.ping(lasting_id) == (777, *OK)
