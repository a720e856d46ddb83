// SPDX-License-Identifier: GPL-2.0 OR MIT
// An I2C bus with the reference robot's three chips, since Debian's arm64 kernel has no i2c-stub.
// Each is a page of plain registers, filled as after power-on: servos off, the IMU level, the battery charged.
#include <linux/i2c.h>
#include <linux/module.h>

static struct chip {
	u16 address;
	u8 pointer, registers[256];
} chips[] = {
	{ .address = 0x40, .registers = { [0x00] = 0x11, [0x06 ... 0x45] = 0x10 } },
	{ .address = 0x41, .registers = { [0x02] = 0x3e } },
	{ .address = 0x68, .registers = { [0x3f] = 0x20, [0x75] = 0x68 } },
};

static void exchange(struct chip *chip, struct i2c_msg *message)
{
	u8 *byte = message->buf, *end = byte + message->len;
	bool reads = message->flags & I2C_M_RD;

	if (!reads && byte < end)
		chip->pointer = *byte++;
	for (; byte < end; byte++, chip->pointer++)
		if (reads)
			*byte = chip->registers[chip->pointer];
		else
			chip->registers[chip->pointer] = *byte;
}

static int transfer(struct i2c_adapter *adapter, struct i2c_msg *messages, int count)
{
	int chip, index;

	for (chip = 0; chip < ARRAY_SIZE(chips); chip++)
		if (chips[chip].address == messages->addr) {
			for (index = 0; index < count; index++)
				exchange(&chips[chip], &messages[index]);
			return count;
		}
	return -ENXIO;
}

static u32 abilities(struct i2c_adapter *adapter)
{
	return I2C_FUNC_I2C | I2C_FUNC_SMBUS_EMUL;
}

static const struct i2c_algorithm algorithm = { .master_xfer = transfer, .functionality = abilities };
static struct i2c_adapter robot = { .owner = THIS_MODULE, .algo = &algorithm, .name = "robot" };

module_driver(robot, i2c_add_adapter, i2c_del_adapter);
MODULE_LICENSE("Dual MIT/GPL");
