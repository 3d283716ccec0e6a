"""Every use of aiokafka's private names. A test fails when an upgrade moves one."""
