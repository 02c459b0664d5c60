#pragma once

// Registers a RoCE device on eth0 and eth1, or returns an error pointer.
struct ib_device* add_roce_device(void);
